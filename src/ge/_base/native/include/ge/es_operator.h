/* How operator functions add nodes. Each call describes its own prototype, so a program needs no
 * symbol that changes when an operator does. Nothing here may change its layout or its numbers.
 */
#ifndef ES_OPERATOR_H
#define ES_OPERATOR_H

#include <math.h>

#include "esb_funcs.h"

/* Generated functions are compiled into their callers. A library defines this to export them. */
#ifndef ES_OPERATOR
#define ES_OPERATOR static inline
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* What an argument is, and what its `values` points at. */
enum {
    ES_INPUT = 0, /* holders */
    ES_OPTIONAL_INPUT = 1,
    ES_DYNAMIC_INPUT = 2,
    ES_OUTPUT = 3, /* nothing */
    ES_DYNAMIC_OUTPUT = 4,
    ES_SUBGRAPH = 5, /* EsCGraph pointers */
    ES_DEFAULT = 6,  /* the default of the attribute before it, which is left unset if equal */
    ES_INT = 10,     /* int64_t */
    ES_FLOAT = 11,
    ES_BOOL = 12, /* bytes */
    ES_STRING = 13,
    ES_TYPE = 14,   /* C_DataType */
    ES_TENSOR = 15, /* an EsCTensor pointer, which may be null if there is a default */
    ES_LIST = 10,   /* added to one of the five plain kinds */
    ES_LIST_LIST_INT = 30
};

typedef struct EsArgument {
    const char *name;
    int kind;
    const void *values;
    int64_t count;
    const int64_t *lengths; /* of the rows of a list of lists */
} EsArgument;

/* Adds a node to `graph` or, if that is null, to the builder of its inputs. Gives its outputs in
 * order, or one holder for control edges if it has none. Even if it fails, it frees the subgraphs
 * and tensors among the arguments. */
EsCTensorHolder **EsApplyOperator(EsCGraphBuilder *graph, const char *type,
                                  const EsArgument *arguments, int64_t count);

/* The same for a node whose inputs are connected later. A null name is a generated one. */
EsCNode *EsAddBareNode(EsCGraph *graph, const char *type, const char *name,
                       const EsArgument *arguments, int64_t count);
uint32_t EsConnectNodes(const EsCNode *source, int64_t output, const EsCNode *target,
                        int64_t input);
uint32_t EsSetAttrForNode(const EsCNode *node, const EsArgument *attribute);

/* These lend what they give. Index -1 is the holder for control edges. */
EsCGraph *EsGetUnfinishedGraph(EsCGraphBuilder *graph);
const char *EsGenerateNodeName(EsCGraphBuilder *graph, const char *type);
EsCTensorHolder *EsGetNodeOutput(const EsCNode *node, int64_t index);
const char *EsGetNodeName(const EsCNode *node);
const char *EsGetNodeType(const EsCNode *node);
int64_t EsGetOutputIndex(const EsCTensorHolder *tensor);

/* Constants are then named Const0, as in the older API, and not Const_0. */
void EsUseOlderNames(EsCGraphBuilder *graph);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
