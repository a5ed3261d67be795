/* What the library's files share. They compile as C11 and as C++. */
#ifndef ES_INTERNAL_H
#define ES_INTERNAL_H

#if !defined(_GNU_SOURCE) && !defined(_DEFAULT_SOURCE)
#define _DEFAULT_SOURCE
#endif

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../include/ge/es_operator.h"
#include "../include/ge/es_session.h"

#define ES_HIDDEN __attribute__((visibility("hidden")))

enum {
    ES_MOST_PORTS = 1 << 20,
    ES_DEEPEST_NESTING = 256,
    ES_LONGEST_ERROR = 4096,
    ES_NAME_BUCKETS = 4096
};

/* errors.c. The checks give false after recording why. */

ES_HIDDEN __attribute__((format(printf, 1, 2))) uint32_t es_fail(const char *format, ...);
#define ES_REQUIRE(condition, ...) ((condition) || (es_fail(__VA_ARGS__), false))
ES_HIDDEN void es_mute(
    int change); /* 1 and then -1, around errors that the caller repeats with their place */
ES_HIDDEN bool es_check_text(const char *text, const char *what);
ES_HIDDEN bool es_check_list(const void *values, int64_t count, const char *what);

/* tensors.c */

typedef struct es_type {
    C_DataType type;
    const char *name;
    int wire_number; /* in descriptors, or -1 if GE lacks the type */
    size_t bytes;    /* 0 if a tensor cannot hold it */
    const char *numpy_name;
} es_type;

/* These give null after recording an error. */
ES_HIDDEN const es_type *es_type_of(C_DataType type);
ES_HIDDEN const es_type *es_type_named(const char *numpy_name);
ES_HIDDEN const char *es_format_name(C_Format format);
ES_HIDDEN bool es_check_shape(const int64_t *dims, int64_t count, bool may_be_unknown);
ES_HIDDEN bool es_check_tensor(const EsCTensor *tensor, const char *what);

/* wire.c: protobuf and JSON. A buffer that has failed ignores what follows. */

typedef struct es_buffer {
    unsigned char *data;
    size_t size, capacity;
    bool has_failed;
} es_buffer;

ES_HIDDEN void es_put(es_buffer *buffer, const void *data, size_t size);
ES_HIDDEN void es_put_number(es_buffer *buffer, int field, int64_t number);
ES_HIDDEN void es_put_bytes(es_buffer *buffer, int field, const void *data, size_t size);
ES_HIDDEN void es_put_text(es_buffer *buffer, int field, const char *text);
ES_HIDDEN size_t es_begin(es_buffer *buffer, int field);
ES_HIDDEN void es_end(es_buffer *buffer, size_t start);
ES_HIDDEN __attribute__((format(printf, 2, 3))) void es_print(es_buffer *buffer, const char *format,
                                                              ...);
ES_HIDDEN void es_print_quoted(es_buffer *buffer, const char *text);

/* The graph. A builder is also the body of its graph, and owns all of this memory. */

typedef struct es_attribute {
    struct es_attribute *next, *next_of_builder;
    const char *name;
    es_buffer value; /* an AttrDef */
} es_attribute;

struct EsCTensorHolder {
    struct EsNodeBody *node;
    int64_t index;
    bool has_type, has_shape;
    C_DataType type;
    C_Format format;
    int64_t rank;
    int64_t *dims;
    const char **symbols; /* null where a size has no name */
    es_attribute *attributes;
};

/* A numbered list of holders: control edges, or a graph's inputs or outputs. */
typedef struct es_link {
    struct es_link *next;
    EsCTensorHolder *holder;
    int64_t number;
} es_link;

typedef struct EsNodeBody {
    EsCNode handle;
    EsCGraphBuilder *builder;
    struct EsNodeBody *next, *next_in_bucket;
    const char *name, *type;
    int64_t graph_input; /* its index, or -1 */
    int64_t input_count, output_count, subgraph_count;
    EsCTensorHolder **inputs;
    EsCTensorHolder **outputs; /* and after them the holder for control edges */
    EsCGraphBuilder **subgraphs;
    es_link *runs_after;
    es_attribute *attributes;
} es_node;

struct EsCGraphBuilder {
    EsCGraph handle;
    long references;
    void **allocations;
    es_attribute *all_attributes; /* so that their buffers can be freed */
    const char *name;
    bool is_built, has_older_names, is_subgraph, is_condition;
    int64_t counter, input_count, output_count, depth;
    int64_t parent_offset; /* how many inputs of the node that runs it come before its own */
    es_node *first, *last, *buckets[ES_NAME_BUCKETS];
    es_link *inputs, *outputs;
    es_attribute *attributes;
    EsCGraphBuilder **nested; /* the subgraphs at every depth, once it is built */
    int64_t nested_count;
};

/* graphs.c */

ES_HIDDEN void *es_allocate(EsCGraphBuilder *builder, size_t count, size_t size);
ES_HIDDEN char *es_join(EsCGraphBuilder *builder, const char *stem, const char *middle,
                        int64_t number);
ES_HIDDEN bool es_check_open(const EsCGraphBuilder *builder);
ES_HIDDEN bool es_check_built(const EsCGraph *graph);
ES_HIDDEN bool es_check_holder(const EsCTensorHolder *holder, bool needs_output);
ES_HIDDEN bool es_add_link(es_link **list, EsCTensorHolder *holder, int64_t number);
ES_HIDDEN bool es_has_link(const es_link *list, int64_t number);

/* nodes.c */

ES_HIDDEN es_node *es_add_node(EsCGraphBuilder *builder, const char *type, const char *name,
                               const EsArgument *arguments, int64_t count);

/* attributes.c. `standard` is the default, or null. */

ES_HIDDEN bool es_set_attribute(EsCGraphBuilder *builder, es_attribute **list,
                                const EsArgument *attribute, const EsArgument *standard);

/* air.c */

ES_HIDDEN void es_put_tensor(es_buffer *buffer, const EsTensorView *tensor);

/* requests.c: a folder in which the `ge` command finds graphs and leaves its answers. */

typedef struct es_request {
    char folder[4096], path[4096 + 64];
    es_buffer text;
} es_request;

ES_HIDDEN bool es_open_request(es_request *request, const char *action);
ES_HIDDEN const char *es_request_path(es_request *request, const char *name);
ES_HIDDEN bool es_print_options(es_buffer *buffer, const EsOption *options, int64_t count);
ES_HIDDEN bool es_send_request(es_request *request);
ES_HIDDEN void es_close_request(es_request *request);

#endif
