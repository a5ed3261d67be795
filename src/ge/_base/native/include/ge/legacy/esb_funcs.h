/* GE's older C API, over the same library. Two of its names clash with the current API's, so it
 * takes them over: a source file uses one API or the other. Operator functions serve both.
 */
#ifndef ESB_LEGACY_FUNCS_H
#define ESB_LEGACY_FUNCS_H

#include <stdio.h>

#include "../es_operator.h"

typedef EsCGraphBuilder EsbGraph;
typedef EsCTensorHolder EsbTensor;

static inline EsbGraph *EsCreateGraph(const char *name) {
    EsbGraph *graph = EsCreateGraphBuilder(name);
    if (graph) EsUseOlderNames(graph);
    return graph;
}

static inline void EsDestroyGraph(EsbGraph *graph) { EsDestroyGraphBuilder(graph); }
static inline EsbGraph *EsGetOwnerGraph(EsbTensor *tensor) { return EsGetOwnerBuilder(tensor); }
/* An EsCGraph, or a ge::Graph, which the caller owns. */
static inline void *EsBuildGraph(EsbGraph *graph) { return EsBuildGraphAndReset(graph); }

static inline int EsSetSymbolShape(EsbTensor *tensor, const char *const *shape, int64_t dim_num) {
    return (int)EsSetOriginSymbolShape(tensor, shape, dim_num);
}

static inline int EsSetInputSymbolShape(EsbTensor *tensor, const char *const *shape,
                                        int64_t dim_num) {
    return EsSetSymbolShape(tensor, shape, dim_num);
}

static inline int EsbSetShape(EsbTensor *tensor, const int64_t *shape, int64_t dim_num) {
    return (int)EsSetShape(tensor, shape, dim_num);
}

static inline int EsbSetGraphOutput(EsbTensor *tensor, int output_index) {
    return (int)EsSetGraphOutput(tensor, output_index);
}

static inline EsbTensor *EsbCreateVariable(EsbGraph *graph, int32_t index, const void *value,
                                           const int64_t *dims, int64_t dim_num, C_DataType type) {
    char name[32];
    EsCTensor *tensor = EsCreateEsCTensor(value, dims, dim_num, type, C_FORMAT_ND);
    const EsArgument first = {"value", ES_TENSOR, &tensor, 1, NULL};
    snprintf(name, sizeof name, "Variable%d", (int)index);
    EsbTensor *variable = tensor ? EsCreateVariable(graph, index, name) : NULL;
    if (variable && (EsSetDataType(variable, type) || EsSetShape(variable, dims, dim_num) ||
                     EsSetAttrForNode(EsGetProducer(variable), &first)))
        variable = NULL;
    EsFreeTensor(tensor);
    return variable;
}

/* As in GE, the last two arguments mean nothing. */
#define ES_DEFINE(Name, Type, data_type)                                                         \
    static inline EsbTensor *EsCreateVariable##Name(                                             \
        EsbGraph *graph, int32_t index, const Type *value, const int64_t *dims, int64_t dim_num, \
        const char *container, const char *shared_name) {                                        \
        (void)container, (void)shared_name;                                                      \
        return EsbCreateVariable(graph, index, value, dims, dim_num, data_type);                 \
    }
ES_CONSTANT_TYPES(ES_DEFINE)
#undef ES_DEFINE

#define EsCreateGraphInputWithDetails EsCreateNamedGraphInput
#define EsSetShape EsbSetShape
#define EsSetGraphOutput EsbSetGraphOutput

#endif
