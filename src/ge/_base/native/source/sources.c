/* The nodes that a builder makes itself: inputs, variables and constants. */
#include "internal.h"

static EsCTensorHolder *add_indexed(EsCGraphBuilder *builder, const char *type, const char *name,
                                    int64_t index) {
    const EsArgument arguments[] = {
        {"x", ES_INPUT, NULL, 1, NULL},
        {"y", ES_OUTPUT, NULL, 1, NULL},
        {"index", ES_INT, &index, 1, NULL},
    };
    es_node *node = es_add_node(builder, type, name, arguments, 3);
    return node ? node->outputs[0] : NULL;
}

EsCTensorHolder *EsCreateNamedGraphInput(EsCGraphBuilder *graph, int64_t index, const char *name,
                                         const char *type) {
    if (!type) type = "Data";
    if (!es_check_open(graph) ||
        !ES_REQUIRE(index >= 0 && !es_has_link(graph->inputs, index),
                    "input index %lld is negative or already in use", (long long)index) ||
        !ES_REQUIRE(es_is_input_type(type),
                    "an input's type is Data, RefData, AippData or AnyData, not %s", type))
        return NULL;
    if (!name || !*name) name = es_join(graph, "input", "_", index);
    EsCTensorHolder *input = name ? add_indexed(graph, type, name, index) : NULL;
    if (!input || !es_add_link(&graph->inputs, input, index)) return NULL;
    input->node->graph_input = index;
    input->has_type = true;
    graph->input_count++;
    return input;
}

EsCTensorHolder *EsCreateGraphInput(EsCGraphBuilder *graph, int64_t index) {
    return EsCreateNamedGraphInput(graph, index, NULL, NULL);
}

static EsCTensorHolder *described(EsCTensorHolder *holder, C_DataType type, C_Format format,
                                  const int64_t *dims, int64_t dim_num) {
    bool has_failed = !holder || EsSetDataType(holder, type) || EsSetFormat(holder, format) ||
                      EsSetShape(holder, dims, dim_num);
    return has_failed ? NULL : holder;
}

EsCTensorHolder *EsCreateGraphInputWithDetails(EsCGraphBuilder *graph, int64_t index,
                                               const char *name, const char *type,
                                               C_DataType data_type, C_Format format,
                                               const int64_t *shape, int64_t dim_num) {
    if (!es_type_of(data_type) || !es_format_name(format) || !es_check_shape(shape, dim_num, true))
        return NULL;
    EsCTensorHolder *input = EsCreateNamedGraphInput(graph, index, name, type);
    return described(input, data_type, format, shape, dim_num);
}

EsCTensorHolder *EsCreateVariable(EsCGraphBuilder *graph, int32_t index, const char *name) {
    if (!es_check_text(name, "the variable's name")) return NULL;
    return add_indexed(graph, "Variable", name, index);
}

EsCTensorHolder *EsCreateConstOfType(EsCGraphBuilder *graph, const void *value, const int64_t *dims,
                                     int64_t dim_num, C_DataType data_type, C_Format format) {
    EsCTensor *tensor = EsCreateEsCTensor(value, dims, dim_num, data_type, format);
    const EsArgument arguments[] = {
        {"y", ES_OUTPUT, NULL, 1, NULL},
        {"value", ES_TENSOR, &tensor, 1, NULL},
    };
    es_node *node = tensor ? es_add_node(graph, "Const", NULL, arguments, 2) : NULL;
    EsFreeTensor(tensor);
    return described(node ? node->outputs[0] : NULL, data_type, format, dims, dim_num);
}

/* As in Python, the constant is float or int64, and an attribute keeps all of the digits. */
EsCTensorHolder *EsCreateLiteral(EsCGraphBuilder *graph, const void *value, const int64_t *dims,
                                 int64_t dim_num, bool is_double) {
    C_DataType type = is_double ? C_DT_DOUBLE : C_DT_INT64;
    EsCTensor *exact = EsCreateEsCTensor(value, dims, dim_num, type, C_FORMAT_ND);
    if (!exact) return NULL;
    size_t count = EsViewTensor(exact)->bytes / sizeof(double);
    float *rounded = is_double ? (float *)calloc(count + 1, sizeof(float)) : NULL;
    for (size_t n = 0; rounded && n < count; n++) rounded[n] = (float)((const double *)value)[n];
    EsCTensorHolder *constant =
        EsCreateConstOfType(graph, is_double ? rounded : value, dims, dim_num,
                            is_double ? C_DT_FLOAT : type, C_FORMAT_ND);
    const EsArgument digits = {"_exact_literal", ES_TENSOR, &exact, 1, NULL};
    if (constant && EsSetAttrForNode(&constant->node->handle, &digits)) constant = NULL;
    free(rounded);
    EsFreeTensor(exact);
    return constant;
}

#define ES_DEFINE(Name, Type, data_type)                                                 \
    EsCTensorHolder *EsCreateConst##Name(EsCGraphBuilder *graph, const Type *value,      \
                                         const int64_t *dims, int64_t dim_num) {         \
        return EsCreateConstOfType(graph, value, dims, dim_num, data_type, C_FORMAT_ND); \
    }                                                                                    \
    EsCTensorHolder *EsCreateVector##Name(EsCGraphBuilder *graph, const Type *value,     \
                                          int64_t dim) {                                 \
        return EsCreateConst##Name(graph, value, &dim, 1);                               \
    }                                                                                    \
    EsCTensorHolder *EsCreateScalar##Name(EsCGraphBuilder *graph, Type value) {          \
        return EsCreateConst##Name(graph, &value, NULL, 0);                              \
    }
ES_CONSTANT_TYPES(ES_DEFINE)
