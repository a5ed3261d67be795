// Each kind of port and attribute, from C++. One graph holds them all, as an output each.
#include "../check.h"
#include "es_all_ops.h"
#include "ge/ge_api.h"

using namespace ge::es;

std::unique_ptr<ge::Graph> Scaling(const char *name, float factor) {
    EsGraphBuilder builder(name);
    return builder.BuildAndReset({builder.CreateInput(0) * factor});
}

int main() {
    EsGraphBuilder builder("tour");
    auto x = builder.CreateInput(0, "x", ge::DT_FLOAT, ge::FORMAT_ND, {2, 2});

    // A private attribute is kept in the graph's file, for passes and tools.
    auto leaky = LeakyRelu(x, 0.5f);
    require(leaky.SetAttrForNode("_layer", "activation") == ge::SUCCESS, "private attribute");

    // Without the control edge, the read could come before the assignment.
    auto variable = builder.CreateVariable(0, "latest").SetShape({2, 2});
    auto read = Identity(variable);
    require(read.AddControlEdge({Assign(variable, x)}) == ge::SUCCESS, "control edge");

    auto chosen =
        If(Less(ReduceSum(x, {0, 1}), 0), {x}, 1, Scaling("then", 2), Scaling("else", -1));

    const struct {
        const char *topic;
        EsTensorHolder holder;
        std::vector<float> want;
    } topics[] = {
        {"plain inputs", Add(x, x), {2, -4, 6, 8}},
        {"optional input, absent", MatMul(x, x), {-5, -10, 15, 10}},
        {"optional input, given", MatMul(x, x, {10.0, 20.0}), {5, 10, 25, 30}},
        {"dynamic inputs", AddN({x, x, x}, 3), {3, -6, 9, 12}},
        {"dynamic outputs", Split(0, x, 2, 2).at(1), {3, 4}},
        {"attributes", leaky, {1, -1, 3, 4}},
        {"control edges", read, {1, -2, 3, 4}},
        {"If", chosen.at(0), {-1, 2, -3, -4}},
        {"operator overloading", (x * x - 2 * x) / x + 1, {0, -3, 2, 3}},
    };
    int64_t count = 0;
    for (const auto &each : topics) builder.SetOutput(each.holder, count++);
    auto graph = builder.BuildAndReset();
    require(graph != nullptr, "building");

    ge::GEInitialize({});
    ge::Session session({});
    auto input = builder.CreateTensor<float>({1, -2, 3, 4}, {2, 2}, ge::DT_FLOAT);
    std::vector<ge::Tensor> outputs;
    require(session.AddGraph(1, *graph) == ge::SUCCESS, "adding");
    require(session.RunGraph(1, {*input}, outputs) == ge::SUCCESS, "running");
    for (int64_t n = 0; n < count; n++)
        compare(topics[n].topic, &outputs[n], topics[n].want.data(), topics[n].want.size());
    ge::GEFinalize();
}
