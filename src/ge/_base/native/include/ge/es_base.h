/* What the C APIs share, and what they have beyond GE's: errors, tensors and graph files.
 *
 * A function that fails gives null or ES_FAILED, changes nothing, and logs one line on standard
 * error. A builder and its holders serve one thread at a time.
 */
#ifndef ES_BASE_H
#define ES_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../graph/c_types.h"

#ifdef __cplusplus
extern "C" {
#endif

#define ES_FAILED 0xFFFFFFFFu
#define ES_MOST_AXES 32

typedef struct EsCGraphBuilder EsCGraphBuilder;
typedef struct EsCTensorHolder EsCTensorHolder;

/* Handles. ge::Graph, ge::Tensor and ge::GNode add no field, so GE's casts and `delete` work. */
typedef struct EsCGraph {
    EsCGraphBuilder *body;
} EsCGraph;
typedef struct EsCTensor {
    struct EsTensorBody *body;
} EsCTensor;
typedef struct EsCNode {
    struct EsNodeBody *body;
} EsCNode;

#pragma GCC visibility push(default)

/* Why this thread's last failed call failed, or "". */
const char *EsGetLastError(void);
/* Makes `text` the last error, and gives ES_FAILED. */
uint32_t EsSetLastError(const char *text);
/* Whether errors are logged, in all threads. */
void EsSetLogging(bool is_on);

typedef struct EsTensorDesc {
    C_DataType data_type;
    C_Format format;
    int placement;
    int64_t dim_num;
    int64_t dims[ES_MOST_AXES];
} EsTensorDesc;

/* The data is dense and row-major. A type of fewer than 8 bits takes a byte for each element. */
typedef struct EsTensorView {
    EsTensorDesc desc;
    void *data;
    size_t bytes;
} EsTensorView;

/* It lasts until the tensor changes. A null or blank tensor is a float scalar without data. */
const EsTensorView *EsViewTensor(const EsCTensor *tensor);
uint32_t EsDescribeTensor(EsCTensor *tensor, const EsTensorDesc *desc);
/* Without `release` the data is copied. With it, it is used in place until `release(context)`. */
uint32_t EsSetTensorData(EsCTensor *tensor, const void *data, size_t bytes, void (*release)(void *),
                         void *context);
void EsFreeTensor(EsCTensor *tensor);
/* Whether an element of the type has so many bytes. It is an error if not. */
bool EsCheckElementSize(C_DataType data_type, size_t bytes);

/* Writes an .air file, whole or not at all. */
uint32_t EsSaveGraph(const EsCGraph *graph, const char *path);
uint32_t EsSaveBytes(const void *data, size_t bytes, const char *path);
const char *EsGetGraphName(const EsCGraph *graph);
int64_t EsGetGraphOutputCount(const EsCGraph *graph);
void EsFreeGraph(EsCGraph *graph);

/* `target` lets go of what it held, and shares what `source` holds, if that is not null. */
void EsShareTensor(EsCTensor *target, const EsCTensor *source);
void EsShareGraph(EsCGraph *target, const EsCGraph *source);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
