// Sessions, offline models and hand-written nodes, from C++.
#include <thread>

#include "es_Assign.h"
#include "es_AssignAdd.h"
#include "es_GatherV2.h"
#include "expect.h"
#include "ge/compliant_node_builder.h"
#include "ge/ge_api.h"
#include "ge/ge_ir_build.h"

using namespace ge;
using namespace ge::es;
using Floats = std::vector<float>;

Tensor Vector(const Floats &numbers) {
    return *EsGraphBuilder::CreateTensor(numbers, {int64_t(numbers.size())}, DT_FLOAT);
}

Floats Run(Session &session, uint32_t id, const std::vector<Tensor> &inputs) {
    std::vector<Tensor> outputs;
    if (session.RunGraph(id, inputs, outputs) != SUCCESS) return {};
    const float *numbers = reinterpret_cast<const float *>(outputs.at(0).GetData());
    return Floats(numbers, numbers + outputs[0].GetSize() / sizeof(float));
}

void SharedVariables(Session &session) {
    EsGraphBuilder first("first"), step("step");
    auto total = Assign(first.CreateVariable(0, "总和"), first.CreateInput(0));
    EXPECT(!session.AddGraph(1, *first.BuildAndReset({total})));
    total = AssignAdd(step.CreateVariable(0, "总和"), 1);
    EXPECT(!session.AddGraph(2, *step.BuildAndReset({total})));
    EXPECT_ERROR(Run(session, 2, {}).empty(), "\"总和\" is read before it has a value");
    EXPECT(Run(session, 1, {Vector({1, 5})}) == Floats({1, 5}));
    EXPECT(Run(session, 2, {}) == Floats({2, 6}));
    std::thread other([&] {
        for (int n = 0; n < 50; n++) Run(session, 2, {});
    });
    for (int n = 0; n < 49; n++) Run(session, 2, {});
    other.join();
    EXPECT(Run(session, 2, {}) == Floats({102, 106}));
    EXPECT(!session.RemoveGraph(1));
    FAILS(session.RemoveGraph(1), "no graph has id 1");
}

void OneBuildForEverySize(Session &session) {
    EsGraphBuilder builder("pick");
    auto x = builder.CreateInput(0, "x", DT_FLOAT, FORMAT_ND, {-1});
    auto graph = builder.BuildAndReset({GatherV2(x, {2}, 0) * 2});
    EXPECT(!session.AddGraph(3, *graph, {{"ge.jit_compile", "0"}}) && !session.CompileGraph(3));
    const std::string command = getenv("GE_COMMAND");
    setenv("GE_COMMAND", "./absent", 1);
    EXPECT(Run(session, 3, {Vector({1, 2, 3})}) == Floats{6});
    EXPECT_ERROR(Run(session, 3, {Vector({1, 2})}).empty(), "GatherV2");
    EXPECT(Run(session, 3, {Vector({1, 2, 4, 8})}) == Floats{8});
    setenv("GE_COMMAND", command.c_str(), 1);

    ModelBufferData model;
    FAILS(aclgrphBuildModel(*graph, {{"input_shap", "x:3"}}, model), "is it \"input_shape\"");
    aclgrphBuildInitialize({{"output_type", "FP16"}});
    EXPECT(!aclgrphBundleBuildModel({{*graph, {{"input_shape", "x:3"}}}, {*graph, {}}}, model));
    EXPECT(!aclgrphBundleSaveModel("it's a bundle", model));
    aclgrphBuildFinalize();
    EXPECT(!graph->DumpToFile(Graph::DumpFormat::kReadable, "pick"));
}

void ByHand() {
    using Node = CompliantNodeBuilder;
    EsGraphBuilder builder("by_hand");
    EsCGraphBuilder *plain = builder.GetCGraphBuilder();
    auto [x, y] = builder.CreateInputs<2>();
    GNode node =
        Node(plain->GetGraph())
            .OpType("Mine")
            .Name(plain->GenerateNodeName("Mine").GetString())
            .IrDefInputsV2(
                {{"x", Node::kEsIrInputDynamic, ""}, {"mask", Node::kEsIrInputOptional, ""}})
            .IrDefOutputsV2({{"y", Node::kEsIrOutputDynamic, ""}})
            .IrDefAttrsV2({{"mode", Node::kEsAttrRequired, "String", CreateFrom("fast")},
                           {"rows", Node::kEsAttrOptional, "ListListInt",
                            CreateFrom(std::vector<std::vector<int64_t>>{{1, 2}, {}})},
                           {"table", Node::kEsAttrOptional, "Tensor", CreateFrom(Vector({7}))},
                           {"kind", Node::kEsAttrOptional, "Type", CreateFrom(DT_INT8)},
                           {"unset", Node::kEsAttrOptional, "Int", {}}})
            .InstanceDynamicInputNum("x", 2)
            .InstanceDynamicOutputNum("y", 2)
            .InstanceOutputDataType("y1", DT_INT32)
            .Build();
    EXPECT(!AddEdgeAndUpdatePeerDesc(*plain->GetGraph(), *x.GetProducer(), 0, node, 0));
    EXPECT(!AddEdgeAndUpdatePeerDesc(*plain->GetGraph(), y.GetCTensorHolder()->GetProducer(), 0,
                                     node, 1));
    FAILS(AddEdgeAndUpdatePeerDesc(*plain->GetGraph(), *x.GetProducer(), 0, node, 1),
          "no free input 1");
    builder.SetOutput(plain->GetTensorHolderFromNode(node, 1), 0);
    // As GE's programs do it.
    std::unique_ptr<Graph> graph(reinterpret_cast<Graph *>(EsBuildGraphAndReset(plain)));
    EXPECT(!graph->SaveToFile("by_hand.air"));
}

void Misuse(Session &session) {
    EsGraphBuilder builder("misuse"), other("other");
    NO_RESULT(builder.CreateTensor<float>({1, 2}, {3}, DT_FLOAT), "2 values do not fill");
    NO_RESULT(builder.CreateTensor<float>({1, 2}, {2}, DT_DOUBLE), "8 bytes, not 4");
    NO_RESULT((builder.CreateInput(0) + other.CreateInput(0)).GetCTensorHolder(),
              "another builder");
    NO_RESULT((EsTensorHolder() * 2).GetCTensorHolder(), "null");
    NO_RESULT(builder.BuildAndReset({other.CreateScalar(1)}), "another builder");
    auto flags = builder.CreateConst(std::vector<bool>{true}, {1}).SetShape(UNKNOWN_RANK);
    NO_RESULT(builder.BuildAndReset({flags, nullptr}), "holder is null");
    EXPECT(builder.BuildAndReset({flags, flags}));
    delete new (std::nothrow) Tensor();
    FAILS(session.AddGraph(9, Graph()), "graph is null");
    FAILS(session.AddGraph(9, Graph("empty")), "has not been built");
    int freed = 0;
    {
        uint8_t bytes[4] = {};
        Tensor tensor, copy = tensor;
        EXPECT(!tensor.SetData(bytes, 4, [&](uint8_t *) { freed++; }) && copy.GetData() == bytes);
    }
    EXPECT(freed == 1);
}

int main() {
    EsSetLogging(false);
    Session session({});
    FAILS(session.AddGraph(0, Graph()), "GEInitialize");
    GEInitialize({{"ge.exec.deviceId", "0"}});
    SharedVariables(session);
    OneBuildForEverySize(session);
    ByHand();
    Misuse(session);
}
