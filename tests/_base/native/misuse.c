/* Every misuse is an error with a reason, and leaves the graph as it was. It is C and C++. */
#include "es_all_ops_c.h"
#include "es_session.h"
#include "expect.h"

static EsCGraph *passing(const char *name, EsCGraph *inner) {
    EsCGraphBuilder *b = EsCreateGraphBuilder(name);
    EsCTensorHolder *x = EsCreateGraphInput(b, 0);
    EsCTensorHolder **y =
        inner ? EsCase(EsCreateScalarInt32(b, 0), &x, 1, 1, &inner, 1).output : &x;
    EsCGraph *graph = y && !EsSetGraphOutput(*y, 0) ? EsBuildGraphAndReset(b) : NULL;
    EsDestroyGraphBuilder(b);
    return graph;
}

int main(void) {
    const int64_t two = 2, bad = -3, huge[] = {1LL << 40, 1LL << 40}, many[33] = {0};
    const float numbers[] = {1, 2};
    const char *no_text = NULL;
    EsSetLogging(false);
    EsCGraphBuilder *b = EsCreateGraphBuilder(NULL), *other = EsCreateGraphBuilder("other");
    EsCTensorHolder *x = EsCreateGraphInput(b, 0), *foreign = EsCreateGraphInput(other, 1),
                    *none = NULL;

    NO_RESULT(EsCreateGraphBuilder("\xb2\xe2\xca\xd4"), "not UTF-8");
    NO_RESULT(EsCreateGraphInput(NULL, 0), "builder is null");
    NO_RESULT(EsCreateGraphInput(b, 0), "already in use");
    NO_RESULT(EsCreateGraphInput(b, -1), "negative");
    NO_RESULT(EsCreateNamedGraphInput(b, 1, "input_0", NULL), "already has a node");
    NO_RESULT(EsCreateNamedGraphInput(b, 1, NULL, "Const"), "not Const");
    NO_RESULT(EsCreateGraphInputWithDetails(b, 1, NULL, NULL, (C_DataType)5, C_FORMAT_ND, NULL, 0),
              "type 5");
    NO_RESULT(EsCreateVariable(b, 0, NULL), "name is null");
    NO_RESULT(EsCreateConstFloat(b, NULL, &two, 1), "data is null");
    NO_RESULT(EsCreateConstFloat(b, numbers, NULL, 1), "shape is null");
    NO_RESULT(EsCreateConstFloat(b, numbers, huge, 2), "larger than");
    NO_RESULT(EsCreateVectorFloat(b, numbers, -1), "is -1");
    NO_RESULT(EsCreateScalarFloat(NULL, 1), "builder is null");
    NO_RESULT(EsCreateLiteral(NULL, &two, NULL, 0, true), "builder is null");
    NO_RESULT(EsCreateConstOfType(b, "a", NULL, 0, C_DT_STRING, C_FORMAT_ND), "DT_STRING");
    NO_RESULT(EsCreateEsCTensorFromFile("absent", &two, 1, C_DT_FLOAT, C_FORMAT_ND),
              "cannot read absent");
    EXPECT(!EsSaveBytes(numbers, 7, "short"));
    NO_RESULT(EsCreateEsCTensorFromFile("short", &two, 1, C_DT_FLOAT, C_FORMAT_ND), "8 bytes");

    FAILS(EsSetDataType(NULL, C_DT_FLOAT), "holder is null");
    FAILS(EsSetFormat(x, (C_Format)-7), "no format");
    FAILS(EsSetShape(x, &bad, 1), "is -3");
    FAILS(EsSetShape(x, many, 33), "at most 32");
    FAILS(EsSetShape(x, &two, -1), "length -1");
    FAILS(EsSetOriginSymbolShape(x, &no_text, 1), "is null");
    FAILS(EsSetGraphOutput(NULL, 0), "holder is null");
    FAILS(EsSetStringAttrForNode(x, "note", NULL), "attribute note: a string is null");
    FAILS(EsSetInt64AttrForTensor(x, NULL, 1), "name is null");
    FAILS(EsSetBoolAttrForGraph(NULL, "flag", true), "builder is null");
    FAILS(EsAddControlEdge(x, &foreign, 1), "another builder");
    FAILS(EsAddControlEdge(x, &none, 1), "holder is null");
    FAILS(EsAddControlEdge(x, NULL, 1), "is null");
    NO_RESULT(EsGetOwnerBuilder(NULL), "null");
    NO_RESULT(EsGetProducer(NULL), "null");

    NO_RESULT(EsAdd(x, NULL), "Add: input x2 is null");
    NO_RESULT(EsAdd(NULL, NULL), "Add: input x1 is null");
    NO_RESULT(EsAdd(x, foreign), "input x2 belongs to another builder");
    NO_RESULT(EsMatMul(x, x, foreign, false, false), "input bias belongs to another builder");
    NO_RESULT(EsAddN(NULL, 2, 2), "x is null but has length 2");
    NO_RESULT(EsAddN(&x, -1, 1), "length -1");
    NO_RESULT(EsSoftmaxV2(x, NULL, 1, false), "SoftmaxV2: attribute axes");
    NO_RESULT(EsSplit(x, x, INT64_MAX, 2).y, "y has length");
    NO_RESULT(EsNoOp(NULL), "builder is null");
    NO_RESULT(EsRelu(EsNoOp(other)), "has no output");

    /* The node frees its subgraphs even when it fails, or the leak checker would say so. */
    EsCGraph *twice = passing("twice", NULL);
    NO_RESULT(EsIf(x, &x, 1, 1, twice, twice).output, "already a subgraph");
    NO_RESULT(EsIf(x, &x, 1, 1, passing("alone", NULL), NULL).output, "else_branch is null");
    NO_RESULT(EsIf(NULL, &x, 1, 1, passing("a", NULL), passing("b", NULL)).output, "cond is null");
    NO_RESULT(EsIf(x, &x, 1, 2, passing("a", NULL), passing("b", NULL)).output, "has 1 outputs");
    EsCGraph *deep = NULL;
    int depth = 0;
    do {
        char name[32];
        snprintf(name, sizeof name, "level%d", depth++);
        deep = passing(name, deep);
    } while (deep);
    EXPECT(depth == 257 && strstr(EsGetLastError(), "nested more than"));

    NO_RESULT(EsBuildGraphAndReset(other), "input indexes must run from 0");
    EXPECT(EsCreateGraphInput(other, 0));
    EXPECT(EsIf(foreign, &foreign, 1, 1, passing("same", NULL), passing("same", NULL)).output);
    NO_RESULT(EsBuildGraphAndReset(other), "two subgraphs \"same\"");
    EsDestroyGraphBuilder(other);

    EXPECT(!EsSetGraphOutput(x, 1));
    FAILS(EsSetGraphOutput(x, 1), "already in use");
    NO_RESULT(EsBuildGraphAndReset(b), "output indexes must run from 0");
    EXPECT(!EsSetGraphOutput(x, 0));
    EsCGraph *graph = EsBuildGraphAndReset(b);
    NO_RESULT(EsBuildGraphAndReset(b), "has been built");
    NO_RESULT(EsRelu(x), "has been built");
    FAILS(EsSetShape(x, &two, 1), "has been built");
    EsDestroyGraphBuilder(b);
    FAILS(EsSaveGraph(NULL, "graph.air"), "graph is null");
    FAILS(EsSaveGraph(graph, NULL), "null");
    FAILS(EsSaveGraph(graph, "absent/graph.air"), "cannot write absent/graph.air");
    EXPECT(!EsSaveGraph(graph, "graph.air"));

    EsCSession *session = EsCreateSession(1);
    EsCTensor *absent = NULL, *outputs[2];
    const EsOption blank = {"key", NULL};
    FAILS(EsAddGraph(NULL, 1, graph, NULL, 0), "session is null");
    FAILS(EsAddGraph(session, 1, graph, &blank, 1), "key is null");
    EXPECT(!EsAddGraph(session, 1, graph, NULL, 0));
    FAILS(EsAddGraph(session, 1, graph, NULL, 0), "in use");
    FAILS(EsRunGraph(session, 2, NULL, 0, NULL, 0), "no graph has id 2");
    FAILS(EsRunGraph(session, 1, NULL, 0, outputs, 2), "has 1 inputs and 2 outputs");
    FAILS(EsRunGraph(session, 1, &absent, 1, outputs, 2), "input 0 is null");
    EsCTensor *input = EsCreateEsCTensor(numbers, &two, 1, C_DT_FLOAT, C_FORMAT_ND);
    FAILS(EsRunGraph(session, 1, &input, 1, outputs, 2), "set GE_COMMAND");
    EXPECT(!EsSetTensorData(input, numbers, 4, NULL, NULL));
    FAILS(EsRunGraph(session, 1, &input, 1, outputs, 2), "4 bytes of data where its shape needs 8");
    EsFreeTensor(input);
    EsDestroySession(session);
    EsFreeGraph(graph);

    EsFreeGraph(NULL);
    EsFreeTensor(NULL);
    EsDestroyGraphBuilder(NULL);
    EsDestroySession(NULL);
    return 0;
}
