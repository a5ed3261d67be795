/* A transformer block from C, checked against plain loops. */
#include "../check.h"
#include "es_all_ops_c.h"
#include "es_session.h"

typedef EsCTensorHolder *Holder;

static block data;
static EsCGraphBuilder *builder;

static Holder linear(Holder x, int matrix) {
    Holder weights =
        EsCreateConstFloat(builder, data.matrices[matrix], (int64_t[]){WIDTH, WIDTH}, 2);
    return EsMatMul(x, weights, NULL, false, false);
}

static Holder norm(Holder x) {
    Holder gain = EsCreateVectorFloat(builder, data.ones, WIDTH);
    return EsLayerNorm(x, gain, EsCreateVectorFloat(builder, data.zeros, WIDTH), -1, -1, 1e-5f).y;
}

static Holder swap_first_axes(Holder x) { return EsTransposeD(x, (int64_t[]){1, 0, 2}, 3); }

static Holder reshape(Holder x, const int64_t *shape, int64_t rank) {
    return EsReshape(x, EsCreateVectorInt64(builder, shape, rank), 0, -1);
}

static Holder heads(Holder x) {
    return swap_first_axes(reshape(x, (int64_t[]){-1, HEADS, HEAD}, 3));
}

int main(void) {
    make_block(&data);
    builder = EsCreateGraphBuilder("transformer_block");
    Holder x = EsCreateGraphInput(builder, 0), normal = norm(x);
    Holder scores =
        EsBatchMatMul(heads(linear(normal, QUERY)), heads(linear(normal, KEY)), false, true);
    scores = EsMul(scores, EsCreateScalarFloat(builder, 1 / sqrtf(HEAD)));
    Holder shares = EsSoftmaxV2(scores, (int64_t[]){-1}, 1, false);
    Holder mixed =
        swap_first_axes(EsBatchMatMul(shares, heads(linear(normal, VALUE)), false, false));
    x = EsAdd(x, linear(reshape(mixed, (int64_t[]){-1, WIDTH}, 2), MIX));
    EsSetGraphOutput(EsAdd(x, linear(EsRelu(linear(norm(x), UP)), DOWN)), 0);
    EsCGraph *graph = EsBuildGraphAndReset(builder);
    EsDestroyGraphBuilder(builder);

    EsCSession *session = EsCreateSession(0);
    const int64_t shape[] = {TOKENS, WIDTH};
    EsCTensor *input = EsCreateEsCTensor(data.x, shape, 2, C_DT_FLOAT, C_FORMAT_ND), *output;
    require(!EsAddGraph(session, 1, graph, NULL, 0), "adding");
    require(!EsRunGraph(session, 1, &input, 1, &output, 1), "running");
    compare("transformer block", output, data.y, TOKENS * WIDTH);
    EsFreeTensor(input);
    EsFreeTensor(output);
    EsDestroySession(session);
    EsFreeGraph(graph);
    return 0;
}
