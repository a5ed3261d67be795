/* Reading and changing the nodes of any graph. GE's Operator, GNode and Graph are written over
 * this.
 *
 * A node from EsCreateNode is in no graph yet. Nodes that are connected stay together, so adding
 * one to a graph adds them all. A graph serves one thread at a time while it changes.
 */
#ifndef ES_EDITING_H
#define ES_EDITING_H

#include "es_operator.h"
#include "es_session.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Only the defaults among its arguments have values. A dynamic port or subgraph has count 0. */
typedef struct EsPrototype {
    const char *type;
    const EsArgument *arguments;
    int64_t count;
    const struct EsPrototype *earlier; /* set by registering */
} EsPrototype;

/* It must last as long as the process, and hides an earlier one of its type. */
void EsRegisterPrototype(EsPrototype *prototype);
/* Null is no error. */
const EsPrototype *EsFindPrototype(const char *type);

/* The node lasts while `keeper` or a copy of it does. A null name is a generated one. */
EsCNode *EsCreateNode(const EsPrototype *prototype, const char *name, EsCGraph *keeper);
void EsKeepNode(const EsCNode *node, EsCGraph *keeper);
/* For a failed call whose caller cannot say so: the last error returns when the graph is used. */
void EsSpoilNode(const EsCNode *node);
void EsSpoilGraph(const EsCGraph *graph);

/* Ports. A `side` is ES_INPUT, ES_OUTPUT or ES_SUBGRAPH, and -1 is the result of a failure. */

/* Of the dynamic port `group`, or if that is null, of the whole side. */
int64_t EsCountPorts(const EsCNode *node, int side, const char *group);
/* A member of the dynamic port `name`, or with member -1 any port, such as "x" or "y0". */
int64_t EsFindPort(const EsCNode *node, int side, const char *name, int64_t member);
uint32_t EsCreatePorts(const EsCNode *node, int side, const char *group, int64_t count);

/* An input that has no description of its own gives that of its source. */
uint32_t EsGetPortDesc(const EsCNode *node, int side, int64_t port, EsTensorDesc *desc);
/* Inference replaces a plain type, but a result is cast to a declared one. */
enum { ES_SHAPE = 1, ES_FORMAT = 2, ES_PLAIN_TYPE = 4, ES_DECLARED_TYPE = 8 };
uint32_t EsSetPortDesc(const EsCNode *node, int side, int64_t port, const EsTensorDesc *desc,
                       int parts);

/* An edge replaces the one that the input had. Ports -1 and -1 are those of control edges. */
uint32_t EsAddEdge(const EsCNode *source, int64_t output, const EsCNode *target, int64_t input);
uint32_t EsRemoveEdge(const EsCNode *source, int64_t output, const EsCNode *target, int64_t input);
/* Null, and no error, if the input is not connected. */
EsCNode *EsGetSource(const EsCNode *node, int64_t input, int64_t *output);
uint32_t EsSetSubgraph(const EsCNode *node, int64_t position, const EsCGraph *subgraph);
uint32_t EsGetSubgraph(const EsCNode *node, int64_t position, EsCGraph *subgraph);

/* Attributes */

uint32_t EsWriteAttr(const EsCNode *node, const EsArgument *attribute);
/* Whether it is set, or has a default in a registered prototype. */
bool EsHasAttr(const EsCNode *node, const char *name);
/* Lends each item to `take`. `length` is that of a string, or of a row of a list of lists. A tensor
 * comes as an EsCTensor. */
typedef void EsTakeItem(void *context, const void *item, size_t length);
uint32_t EsReadAttr(const EsCNode *node, const char *name, int kind, EsTakeItem *take,
                    void *context);

/* Graphs */

/* A node whose name the graph already has gets a number after it. */
uint32_t EsAddNode(EsCGraph *graph, const EsCNode *node);
uint32_t EsRemoveNode(EsCGraph *graph, const EsCNode *node);
/* Adds the nodes. Inputs take this order, unless their attributes `index` number them all. */
uint32_t EsSetGraphInputs(EsCGraph *graph, const EsCNode *nodes, int64_t count);
/* Without these two, the outputs are those of the nodes that nothing reads. */
uint32_t EsSetGraphOutputs(EsCGraph *graph, const EsCNode *nodes, const int64_t *outputs,
                           int64_t count);
uint32_t EsSetGraphTargets(EsCGraph *graph, const EsCNode *nodes, int64_t count);
/* The node that collects the outputs. */
EsCNode *EsGetOutputNode(const EsCGraph *graph);
/* For these three, null is no error. */
EsCNode *EsFindNode(const EsCGraph *graph, const char *name);
EsCNode *EsGetFirstNode(const EsCGraph *graph);
EsCNode *EsGetNextNode(const EsCNode *node);

/* The numbers of atc's --framework. */
enum { ES_CAFFE = 0, ES_AIR = 1, ES_TENSORFLOW = 3, ES_ONNX = 5 };
/* Starts `ge` to read the file. `graph` lets go of what it held. */
uint32_t EsReadGraph(EsCGraph *graph, int framework, const char *path, const EsOption *options,
                     int64_t option_num);
uint32_t EsCopyGraph(EsCGraph *target, const EsCGraph *source);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
