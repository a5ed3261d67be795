/* Compiling and running graphs from C, which GE offers only in C++.
 *
 * Compiling starts the command that the variable GE_COMMAND names, or else `ge`. A session's
 * graphs then run in this process.
 */
#ifndef ES_SESSION_H
#define ES_SESSION_H

#include "es_base.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* One of GE's options. After one with a null key come those that override the earlier ones. */
typedef struct EsOption {
    const char *key, *value;
} EsOption;

/* Its graphs share variables by name. Threads may share it, and take turns. */
typedef struct EsCSession EsCSession;

/* 0 threads is one for each core. */
EsCSession *EsCreateSession(int threads);
void EsDestroySession(EsCSession *session);

/* The session keeps a copy of the graph. */
uint32_t EsAddGraph(EsCSession *session, uint32_t id, const EsCGraph *graph,
                    const EsOption *options, int64_t option_num);
uint32_t EsRemoveGraph(EsCSession *session, uint32_t id);
/* Compiles for the declared shapes, if every input has one, so that the first run need not. */
uint32_t EsCompileGraph(EsCSession *session, uint32_t id);
/* Compiles for the inputs' shapes, types and formats. They need no data. */
uint32_t EsCompileGraphFor(EsCSession *session, uint32_t id, EsCTensor *const *inputs,
                           int64_t input_num);
/* Compiles for the inputs if it has not yet. The caller frees each output. */
uint32_t EsRunGraph(EsCSession *session, uint32_t id, EsCTensor *const *inputs, int64_t input_num,
                    EsCTensor **outputs, int64_t output_num);

/* Jobs that run in order, on a thread of their own. An aclrtStream is one. */
typedef struct EsCQueue EsCQueue;

EsCQueue *EsCreateQueue(void);
/* It first waits for the jobs. */
void EsDestroyQueue(EsCQueue *queue);
uint32_t EsSubmit(EsCQueue *queue, uint32_t (*work)(void *), void *context);
/* Waits for the jobs so far, but not in one of them. Gives the status of the first that failed. */
uint32_t EsWaitForQueue(EsCQueue *queue);

typedef struct EsGraphWithOptions {
    const EsCGraph *graph;
    const EsOption *options;
    int64_t option_num;
} EsGraphWithOptions;

/* The bytes of an .om file, which the caller passes to `free`. Several graphs make a bundle. */
void *EsBuildModel(const EsGraphWithOptions *graphs, int64_t graph_num, size_t *bytes);
/* Writes a dump into the working folder. `format` is 0 for ONNX, 1 for text and 2 for readable. */
uint32_t EsDumpGraph(const EsCGraph *graph, uint32_t format, const char *suffix);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
