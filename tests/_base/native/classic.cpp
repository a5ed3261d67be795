// The classic builder, the parsers and GE's internal classes. It is C++11, as most such programs
// are.
#include <future>

#include "all_ops.h"
#include "common/checker.h"
#include "expect.h"
#include "ge/ge_api.h"
#include "ge/ge_ir_build.h"
#include "graph/operator_factory.h"
#include "graph/utils/graph_utils_ex.h"
#include "parser/onnx_parser.h"

namespace ge {
REG_OP(Mine)
    .DYNAMIC_INPUT(x, "T")
    .INPUT(z, TensorType({DT_FLOAT32, no such type}))
    .OUTPUT(y, "T")
    .DATATYPE(T, TensorType::ALL())
    .ATTR(scale, Float, 1E-8)
    .ATTR(to, Int, DT_INT32)
    .ATTR(names, ListString, {"a", "b"})
    .ATTR(rows, ListListInt, {{1}, {}})
    .ATTR(raw, Bytes, {})
    .REQUIRED_ATTR(flags, ListBool)
    .OP_END_FACTORY_REG(Mine);
} // namespace ge

using namespace ge;
using Floats = vector<float>;
using Sizes = vector<int64_t>;

Tensor Of(const Sizes &dims, const Floats &numbers, Format format = FORMAT_ND) {
    return Tensor(TensorDesc(Shape(dims), format, DT_FLOAT),
                  reinterpret_cast<const uint8_t *>(numbers.data()), 4 * numbers.size());
}

Floats In(const Tensor &tensor) {
    const float *numbers = reinterpret_cast<const float *>(tensor.GetData());
    return Floats(numbers, numbers + tensor.GetSize() / 4);
}

op::Data Input(const char *name, const Sizes &dims) {
    op::Data data(name);
    data.update_input_desc_x(TensorDesc(Shape(dims)));
    return data;
}

void Attributes() {
    op::Mine mine;
    EXPECT(mine.get_attr_scale() == 1e-8f && mine.get_attr_to() == 3);
    EXPECT(mine.get_attr_names() == vector<string>({"a", "b"}));
    EXPECT(mine.get_attr_rows() == vector<Sizes>({{1}, {}}));
    mine.set_attr_flags({true, false}).set_attr_names(vector<string>{"c"}).SetAttr("more", {1, 2});
    Operator same = mine;
    vector<bool> flags;
    vector<AscendString> names;
    Sizes more;
    EXPECT(!same.GetAttr("flags", flags) && flags == vector<bool>({true, false}));
    EXPECT(!mine.get_attr_names(names) && names.size() == 1 && names[0] == "c");
    EXPECT(!same.GetAttr("more", more) && more == Sizes({1, 2}));
    FAILS(same.GetAttr("more", flags), "has another type");
    FAILS(same.GetAttr("less", flags), "has no attribute less");
    EXPECT(OperatorFactory::IsExistOp("Mine") && op::Conv2D().get_attr_data_format() == "NHWC");
    EXPECT_ERROR(OperatorFactory::CreateOperator("n", "Absent").IsEmpty(), "no prototype");

    auto x = Input("x", {2});
    mine.create_dynamic_input_x(1).set_input_z(x).set_dynamic_input_x(0, x);
    Graph graph("mine"), copy;
    EXPECT(!copy.CopyFrom(graph.SetInputs({x})) && !copy.SaveToFile("mine.air"));
}

// Its ports state the layouts, and carry the blank shapes and wrong types that real programs give.
void Convolution() {
    auto x = Input("x", {1, 2, 1, 2});
    auto w = op::Const("same").set_attr_value(Of({1, 1, 2, 1}, {1, 10}));
    auto conv = op::Conv2D("same").set_input_x(x).set_input_filter(w);
    conv.set_attr_strides({1, 1, 1, 1}).set_attr_pads({0, 0, 0, 0});
    Graph graph("convolution");
    graph.SetInputs({x}).SetOutputs({{conv, {0}}});
    conv.update_input_desc_x(TensorDesc(Shape(), FORMAT_NCHW, DT_INT8));
    TensorDesc filter = conv.get_input_desc_filter();
    EXPECT(filter.GetShape().GetDims() == Sizes({1, 1, 2, 1}));
    filter.SetOriginFormat(FORMAT_HWCN);
    conv.update_input_desc_filter(filter);
    conv.update_output_desc_y(TensorDesc(Shape(), FORMAT_NCHW, DT_INT8));
    EXPECT(!graph.SaveToFile("convolution.air"));
}

Graph Branch(const char *name, const char *type) {
    op::Data x;
    auto y = OperatorFactory::CreateOperator("y", type).SetInput("x", x);
    return Graph(name).SetInputs({x}).SetOutputs({y});
}

// The inputs have no index, and the outputs are those that nothing reads.
void ControlFlow() {
    op::Data x("x"), flag("flag");
    auto halves = op::SplitD("halves").set_input_x(x).set_attr_split_dim(0).set_attr_num_split(2);
    halves.create_dynamic_output_y(2);
    auto choice = op::If("choice").create_dynamic_input_input(1).create_dynamic_output_output(1);
    choice.set_dynamic_input_input(0, halves, "y1").set_input_cond(flag);
    choice.set_subgraph_builder_then_branch([] { return Branch("then", "Neg"); })
        .set_subgraph_builder_else_branch([] { return Branch("else", "Square"); });
    Graph graph("flow"), loaded;
    graph.SetInputs({flag, x});
    EXPECT(!graph.SaveToFile("first.air") && !loaded.LoadFromFile("first.air"));
    EXPECT(loaded.GetAllNodes().size() == 11 && !loaded.SaveToFile("flow.air"));
}

void Misuse() {
    auto x = Input("x", {2});
    auto bias = op::MatMul("product").set_input_x1(x).set_input_x2(x).set_input_bias(x, "z");
    FAILS(Graph("typo").SetInputs({x}).SaveToFile("no.air"), "Data \"x\" has no output z");
    FAILS(Graph("again").SetInputs({x}).SaveToFile("no.air"), "\"x\" is in graph \"typo\"");
    op::Data y;
    op::AddN().set_dynamic_input_x(0, y);
    FAILS(Graph("uncreated").SetInputs({y}).SaveToFile("no.air"), "create them first");
    FAILS(Graph("empty").SetOutputs({Operator()}).SaveToFile("no.air"), "empty Operator");
    FAILS(Graph("branchless").SetInputs({op::If()}).SaveToFile("no.air"),
          "no subgraph then_branch");
    op::If looped;
    Graph own = Graph("own").SetInputs({looped});
    looped.set_subgraph_builder_then_branch([&] { return own; });
    FAILS(own.SaveToFile("no.air"), "would run itself");
    op::If gap;
    gap.set_subgraph_builder_then_branch(
        [] { return Graph("gap").SetInputs({op::Data().set_attr_index(1)}); });
    FAILS(Graph("outer").SetInputs({gap}).SaveToFile("no.air"), "indexes from 0");
    FAILS(Operator().UpdateInputDesc("x", TensorDesc()), "node is null");
}

void Variables(Session &session) {
    const TensorDesc pair(Shape({2}));
    op::Variable first("total"), second("total"), twin("total");
    for (auto each : {first, second, twin}) each.update_output_desc_y(pair);
    auto start = op::Assign().set_input_ref(first).set_input_value(
        op::Const().set_attr_value(Of({2}, {1, 2})));
    op::Data step;
    auto add = op::AssignAdd().set_input_ref(second).set_input_value(step);
    auto after = op::Identity().set_input_x(twin).AddControlInput(add);
    vector<Tensor> outputs;
    EXPECT(!session.AddGraph(1, Graph("start").SetInputs({first}).SetTargets({start})));
    EXPECT(!session.RunGraph(1, {}, outputs) && outputs.empty());
    EXPECT(!session.AddGraphWithCopy(2, Graph("step").SetInputs({step}).SetOutputs({after})));
    EXPECT(!session.BuildGraph(2, {Tensor(pair)}));

    // The callback may take a lock that the caller holds for a while.
    std::mutex lock;
    std::promise<Floats> last;
    lock.lock();
    EXPECT(!session.RunGraphAsync(2, {Of({2}, {10, 10})}, [&](Status, vector<Tensor> &) {
        const std::lock_guard<std::mutex> guard(lock);
    }));
    EXPECT(!session.RunGraphAsync(2, {Of({2}, {5, 0})}, [&](Status status, vector<Tensor> &given) {
        last.set_value(status ? Floats() : In(given.at(0)));
    }));
    lock.unlock();
    EXPECT(last.get_future().get() == Floats({16, 12}));

    Floats mine(2);
    outputs = {Tensor()};
    outputs[0].SetData(reinterpret_cast<uint8_t *>(mine.data()), 8, nullptr);
    EXPECT(!session.RunGraphWithStreamAsync(2, nullptr, {Of({2}, {1, 1})}, outputs));
    EXPECT(mine == Floats({17, 13}));
}

// An Abs takes the place of the model's Relu.
void Parsing() {
    Graph graph;
    FAILS(aclgrphParseCaffe("net.prototxt", "net.caffemodel", graph), "Caffe");
    EXPECT(!aclgrphParseONNX("net.onnx", {{ir_option::OUTPUT, "edited"}}, graph));
    Operator relu, leaky;
    float slope = 0;
    EXPECT(graph.GetName() == "edited" && !graph.FindOpByName("lit", relu));
    EXPECT(!graph.FindOpByName("leaky", leaky) &&
           !leaky.GetNode().GetInDataNodesAndPortIndexs(0).second);
    EXPECT(!leaky.GetAttr("negative_slope", slope) && slope == 0.25f);
    const GNode old = relu.GetNode(), added = graph.AddNodeByOp(op::Abs("abs"));
    const auto source = old.GetInDataNodesAndPortIndexs(0);
    EXPECT(!graph.AddDataEdge(*source.first, source.second, added, 0));
    for (const auto &reader : old.GetOutDataNodesAndPortIndexs(0))
        EXPECT(!graph.RemoveEdge(old, 0, *reader.first, reader.second) &&
               !graph.AddDataEdge(added, 0, *reader.first, reader.second));
    EXPECT(!graph.RemoveNode(old));
    FAILS(graph.AddDataEdge(old, 0, added, 0), "has been removed");
    ModelBufferData model;
    EXPECT(!aclgrphBuildModel(graph, std::map<string, string>(), model));
    EXPECT(!aclgrphSaveModel(string("edited"), model));
}

ComputeGraphPtr Narrowed(const Graph &graph, const char *name) {
    auto compute = GraphUtilsEx::GetComputeGraph(graph);
    GE_ASSERT_NOTNULL(compute);
    auto node = compute->FindNode(name);
    GE_ASSERT_NOTNULL(node, "no node %s", name);
    node->GetOpDesc()->MutableOutputDesc(0)->SetDataType(DT_FLOAT16);
    node->GetOpDesc()->MutableInputDesc(0)->SetShape(GeShape({-1, 3}));
    node->GetOpDesc()->MutableOutputDesc(0)->SetOriginShape(GeShape({-1, 3}));
    compute->GetOrUpdateNetOutputNode()->GetOpDesc()->MutableInputDesc(0)->SetDataType(DT_FLOAT16);
    return compute;
}

Status Checked(bool is_true) {
    GE_ASSERT_TRUE(is_true);
    return SUCCESS;
}

void Internals() {
    EsCGraphBuilder *builder = EsCreateGraphBuilder("internal");
    EsCTensorHolder *x = EsCreateNamedGraphInput(builder, 0, "data0", nullptr);
    const char *sizes[] = {"s0", "3"};
    EXPECT(!EsSetOriginSymbolShape(x, sizes, 2) && !EsSetGraphOutput(x, 0));
    std::unique_ptr<Graph> graph(static_cast<Graph *>(EsBuildGraphAndReset(builder)));
    EsDestroyGraphBuilder(builder);
    NO_RESULT(Narrowed(*graph, "data1"), "classic.cpp:");
    EXPECT(Checked(false) == FAILED);
    const ComputeGraphPtr compute = Narrowed(*graph, "data0");
    graph.reset();
    EXPECT(!GraphUtilsEx::CreateGraphFromComputeGraph(compute).SaveToFile("internal.air"));
}

int main() {
    EsSetLogging(false);
    Attributes();
    Convolution();
    ControlFlow();
    Misuse();
    Parsing();
    Internals();
    GEInitialize(std::map<string, string>{{OPTION_EXEC_DEVICE_ID, "0"}});
    Session session(std::map<string, string>{});
    Variables(session);
    return int(GEFinalize());
}
