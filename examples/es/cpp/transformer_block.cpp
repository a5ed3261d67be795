// A transformer block from C++, checked against plain loops and saved as an offline model.
#include "../check.h"
#include "es_all_ops.h"
#include "ge/ge_api.h"
#include "ge/ge_ir_build.h"

using namespace ge::es;

std::unique_ptr<ge::Graph> Build(const block &data) {
    EsGraphBuilder builder("transformer_block");
    auto linear = [&](EsTensorHolder x, int matrix) {
        std::vector<float> weights(data.matrices[matrix], data.matrices[matrix] + WIDTH * WIDTH);
        return MatMul(x, builder.CreateConst(weights, {WIDTH, WIDTH}));
    };
    auto norm = [](EsTensorHolder x) {
        std::vector<float> gain(WIDTH, 1), bias(WIDTH, 0);
        auto [y, mean, variance] = LayerNorm(x, gain, bias, -1, -1, 1e-5f);
        return y;
    };
    auto heads = [](EsTensorHolder x) {
        return Transpose(Reshape(x, std::vector<int>{-1, HEADS, HEAD}), {1, 0, 2});
    };

    auto x = builder.CreateInput(0, "x").SetOriginSymbolShape({"tokens", "16"});
    auto normal = norm(x);
    auto scores =
        BatchMatMul(heads(linear(normal, QUERY)), heads(linear(normal, KEY)), false, true);
    auto mixed = BatchMatMul(SoftmaxV2(scores / sqrtf(HEAD)), heads(linear(normal, VALUE)));
    x = x + linear(Reshape(Transpose(mixed, {1, 0, 2}), std::vector<int>{-1, WIDTH}), MIX);
    return builder.BuildAndReset({x + linear(Relu(linear(norm(x), UP)), DOWN)});
}

int main() {
    static block data;
    make_block(&data);
    auto graph = Build(data);
    require(graph != nullptr, "building");

    ge::GEInitialize({});
    ge::Session session({});
    ge::Tensor input(ge::TensorDesc(ge::Shape({TOKENS, WIDTH}), ge::FORMAT_ND, ge::DT_FLOAT));
    input.SetData(reinterpret_cast<const uint8_t *>(data.x), sizeof data.x);
    std::vector<ge::Tensor> outputs;
    require(session.AddGraph(1, *graph) == ge::SUCCESS, "adding");
    require(session.RunGraph(1, {input}, outputs) == ge::SUCCESS, "running");
    compare("transformer block", &outputs[0], data.y, TOKENS * WIDTH);
    ge::GEFinalize();

    ge::ModelBufferData model;
    require(ge::aclgrphBuildModel(*graph, {}, model) == ge::GRAPH_SUCCESS, "compiling");
    require(ge::aclgrphSaveModel("transformer_block", model) == ge::GRAPH_SUCCESS, "saving");
    puts("saved transformer_block.om, for any number of tokens");
}
