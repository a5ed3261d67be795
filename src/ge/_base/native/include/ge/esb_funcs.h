/* GE's C API for building graphs. A builder owns its holders until it is destroyed. */
#ifndef ESB_FUNCS_H
#define ESB_FUNCS_H

#include "es_base.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

EsCGraphBuilder *EsCreateGraphBuilder(const char *name);
void EsDestroyGraphBuilder(EsCGraphBuilder *graph);
/* It works once. The caller owns the graph, which outlives the builder. */
EsCGraph *EsBuildGraphAndReset(EsCGraphBuilder *graph);
/* Beyond GE: the same, with these as the first outputs. */
EsCGraph *EsBuildGraphWithOutputs(EsCGraphBuilder *graph, EsCTensorHolder *const *outputs,
                                  int64_t output_num);

/* A float input, whose shape is that of the tensor that is fed. */
EsCTensorHolder *EsCreateGraphInput(EsCGraphBuilder *graph, int64_t index);
/* Beyond GE: the same, with a name and a node type, each of which may be null. */
EsCTensorHolder *EsCreateNamedGraphInput(EsCGraphBuilder *graph, int64_t index, const char *name,
                                         const char *type);
EsCTensorHolder *EsCreateGraphInputWithDetails(EsCGraphBuilder *graph, int64_t index,
                                               const char *name, const char *type,
                                               C_DataType data_type, C_Format format,
                                               const int64_t *shape, int64_t dim_num);
EsCTensorHolder *EsCreateVariable(EsCGraphBuilder *graph, int32_t index, const char *name);

/* Beyond GE: a constant of any type. Every constant's data is copied. */
EsCTensorHolder *EsCreateConstOfType(EsCGraphBuilder *graph, const void *value, const int64_t *dims,
                                     int64_t dim_num, C_DataType data_type, C_Format format);
/* Beyond GE: int64_t or double numbers which, like a Python literal, follow the type of the other
 * operand. */
EsCTensorHolder *EsCreateLiteral(EsCGraphBuilder *graph, const void *value, const int64_t *dims,
                                 int64_t dim_num, bool is_double);

/* EsCreateConstInt64, EsCreateVectorInt64, EsCreateScalarInt64 and so on. GE has the first five. */
#define ES_CONSTANT_TYPES(X)         \
    X(Int64, int64_t, C_DT_INT64)    \
    X(Int32, int32_t, C_DT_INT32)    \
    X(UInt64, uint64_t, C_DT_UINT64) \
    X(UInt32, uint32_t, C_DT_UINT32) \
    X(Float, float, C_DT_FLOAT)      \
    X(Double, double, C_DT_DOUBLE)   \
    X(Int16, int16_t, C_DT_INT16)    \
    X(Int8, int8_t, C_DT_INT8)       \
    X(UInt16, uint16_t, C_DT_UINT16) X(UInt8, uint8_t, C_DT_UINT8) X(Bool, bool, C_DT_BOOL)
#define ES_DECLARE(Name, Type, data_type)                                                          \
    EsCTensorHolder *EsCreateConst##Name(EsCGraphBuilder *graph, const Type *value,                \
                                         const int64_t *dims, int64_t dim_num);                    \
    EsCTensorHolder *EsCreateVector##Name(EsCGraphBuilder *graph, const Type *value, int64_t dim); \
    EsCTensorHolder *EsCreateScalar##Name(EsCGraphBuilder *graph, Type value);
ES_CONSTANT_TYPES(ES_DECLARE)
#undef ES_DECLARE

uint32_t EsSetDataType(EsCTensorHolder *tensor, C_DataType data_type);
uint32_t EsSetFormat(EsCTensorHolder *tensor, C_Format format);
uint32_t EsSetShape(EsCTensorHolder *tensor, const int64_t *shape, int64_t dim_num);
/* A size is a number, a symbol's name, or a formula of those such as "2 * s0". */
uint32_t EsSetOriginSymbolShape(EsCTensorHolder *tensor, const char *const *shape, int64_t dim_num);
uint32_t EsSetGraphOutput(EsCTensorHolder *tensor, int64_t output_index);
uint32_t EsAddControlEdge(EsCTensorHolder *dest_ctrl_tensor, EsCTensorHolder **src_ctrl_tensors,
                          int64_t ctrl_tensors_num);

uint32_t EsSetInt64AttrForGraph(EsCGraphBuilder *graph, const char *attr_name, int64_t value);
uint32_t EsSetStringAttrForGraph(EsCGraphBuilder *graph, const char *attr_name, const char *value);
uint32_t EsSetBoolAttrForGraph(EsCGraphBuilder *graph, const char *attr_name, bool value);
uint32_t EsSetInt64AttrForTensor(EsCTensorHolder *tensor, const char *attr_name, int64_t value);
uint32_t EsSetStringAttrForTensor(EsCTensorHolder *tensor, const char *attr_name,
                                  const char *value);
uint32_t EsSetBoolAttrForTensor(EsCTensorHolder *tensor, const char *attr_name, bool value);
uint32_t EsSetInt64AttrForNode(EsCTensorHolder *tensor, const char *attr_name, int64_t value);
uint32_t EsSetStringAttrForNode(EsCTensorHolder *tensor, const char *attr_name, const char *value);
uint32_t EsSetBoolAttrForNode(EsCTensorHolder *tensor, const char *attr_name, bool value);

EsCGraphBuilder *EsGetOwnerBuilder(EsCTensorHolder *tensor);
EsCNode *EsGetProducer(EsCTensorHolder *tensor);

/* The caller owns the tensor until it becomes an operator's attribute. */
EsCTensor *EsCreateEsCTensor(const void *data, const int64_t *dim, int64_t dim_num,
                             C_DataType data_type, C_Format format);
EsCTensor *EsCreateEsCTensorFromFile(const char *data_file_path, const int64_t *dim,
                                     int64_t dim_num, C_DataType data_type, C_Format format);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
