/* Each kind of port and attribute, from C. One graph holds them all, as an output each. */
#include "../check.h"
#include "es_all_ops_c.h"
#include "es_session.h"

typedef EsCTensorHolder *Holder;

static EsCGraph *scaling(const char *name, float factor) {
    EsCGraphBuilder *builder = EsCreateGraphBuilder(name);
    EsSetGraphOutput(EsMul(EsCreateGraphInput(builder, 0), EsCreateScalarFloat(builder, factor)),
                     0);
    EsCGraph *graph = EsBuildGraphAndReset(builder);
    EsDestroyGraphBuilder(builder);
    return graph;
}

int main(void) {
    const int64_t square[] = {2, 2};
    EsCGraphBuilder *builder = EsCreateGraphBuilder("tour");
    Holder x =
        EsCreateGraphInputWithDetails(builder, 0, "x", NULL, C_DT_FLOAT, C_FORMAT_ND, square, 2);
    Holder zero = EsCreateScalarInt32(builder, 0);
    Holder bias = EsCreateVectorFloat(builder, (const float[]){10, 20}, 2);

    /* C has no defaults: an absent input is NULL, and every attribute is given. */
    Holder product = EsMatMul(x, x, NULL, false, false);
    Holder biased = EsMatMul(x, x, bias, false, false);
    Holder sum = EsAddN((Holder[]){x, x, x}, 3, 3);
    EsSplitOutput rows = EsSplit(zero, x, 2, 2);
    require(rows.y_num == 2, "Split");

    /* A private attribute is kept in the graph's file, for passes and tools. */
    Holder leaky = EsLeakyRelu(x, 0.5f);
    require(!EsSetStringAttrForNode(leaky, "_layer", "activation"), "private attribute");

    /* Without the control edge, the read could come before the assignment. */
    Holder variable = EsCreateVariable(builder, 0, "latest");
    EsSetShape(variable, square, 2);
    Holder read = EsIdentity(variable), assigned = EsAssign(variable, x, true, false);
    require(!EsAddControlEdge(read, &assigned, 1), "control edge");

    /* The node takes over its subgraphs. */
    Holder is_wanted = EsCreateScalarBool(builder, false);
    EsIfOutput chosen = EsIf(is_wanted, &x, 1, 1, scaling("then", 2), scaling("else", -1));
    require(chosen.output_num == 1, "If");

    const struct {
        const char *topic;
        Holder holder;
        size_t count;
        float want[4];
    } topics[] = {
        {"plain inputs", EsAdd(x, x), 4, {2, -4, 6, 8}},
        {"optional input, absent", product, 4, {-5, -10, 15, 10}},
        {"optional input, given", biased, 4, {5, 10, 25, 30}},
        {"dynamic inputs", sum, 4, {3, -6, 9, 12}},
        {"dynamic outputs", rows.y[1], 2, {3, 4}},
        {"attributes", leaky, 4, {1, -1, 3, 4}},
        {"control edges", read, 4, {1, -2, 3, 4}},
        {"If", chosen.output[0], 4, {-1, 2, -3, -4}},
        {"arithmetic", EsDiv(EsSub(EsMul(x, x), x), x), 4, {0, -3, 2, 3}},
    };
    enum { COUNT = sizeof topics / sizeof *topics };
    for (int n = 0; n < COUNT; n++) EsSetGraphOutput(topics[n].holder, n);
    EsCGraph *graph = EsBuildGraphAndReset(builder);
    EsDestroyGraphBuilder(builder);

    EsCSession *session = EsCreateSession(0);
    const float numbers[] = {1, -2, 3, 4};
    EsCTensor *input = EsCreateEsCTensor(numbers, square, 2, C_DT_FLOAT, C_FORMAT_ND),
              *outputs[COUNT];
    require(!EsAddGraph(session, 1, graph, NULL, 0), "adding");
    require(!EsRunGraph(session, 1, &input, 1, outputs, COUNT), "running");
    for (int n = 0; n < COUNT; n++) {
        compare(topics[n].topic, outputs[n], topics[n].want, topics[n].count);
        EsFreeTensor(outputs[n]);
    }
    EsFreeTensor(input);
    EsDestroySession(session);
    EsFreeGraph(graph);
    return 0;
}
