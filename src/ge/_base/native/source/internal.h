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

#include "../include/ge/es_editing.h"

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

ES_HIDDEN void *es_zeros(size_t count, size_t size);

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

typedef struct es_span {
    const unsigned char *data;
    size_t size;
} es_span;

typedef struct es_field {
    int number; /* 0 if it is absent */
    int64_t value;
    es_span bytes; /* of a number, its encoding */
} es_field;

/* These take from the front of a span, and give false at its end or at a fault. */
ES_HIDDEN bool es_take_number(es_span *span, int64_t *number);
ES_HIDDEN bool es_take_field(es_span *message, int number, es_field *field); /* 0 is any */
ES_HIDDEN es_field es_field_of(es_span message, int number);
ES_HIDDEN bool es_spells(es_span span, const char *text);

#define FOR_FIELDS(field, message, number) \
    for (es_span rest_##field = (message); es_take_field(&rest_##field, number, &field);)

/* json.c */

typedef struct es_json {
    char kind;              /* '{', '[', '"', '0', 't', 'f', 'n', or 0 if it is absent */
    const char *key, *text; /* the text of any value but a string is "" */
    int64_t integer;        /* of a number or a truth */
    double real;
    int64_t count;
    struct es_json *items;
} es_json;

ES_HIDDEN es_json *es_parse_json(es_span text);
ES_HIDDEN void es_free_json(es_json *root);
/* Neither gives null. */
ES_HIDDEN const es_json *es_member(const es_json *table, const char *key);
ES_HIDDEN const es_json *es_item(const es_json *list, int64_t position);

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

/* What a prototype declares: a port, a dynamic port with its members, a subgraph or an attribute.
 */
typedef struct es_slot {
    const char *name;
    int kind;
    int64_t count;
} es_slot;

typedef struct es_input {
    EsCTensorHolder *source;
    EsCTensorHolder *description; /* null until it is given one */
} es_input;

typedef struct EsNodeBody {
    EsCNode handle;
    EsCGraphBuilder *builder;
    struct EsNodeBody *next, *next_in_bucket;
    const char *name, *type;
    int64_t serial;      /* side effects that no edge orders happen in this order */
    int64_t graph_input; /* its index, or -1 */
    int64_t place;       /* among the inputs that were listed, from 1 */
    bool is_read, is_removed, is_from_file;
    int64_t slot_count, input_count, output_count, subgraph_count;
    es_slot *slots;
    es_input *inputs;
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
    const char *problem;   /* why it cannot be used */
    EsCGraphBuilder *heir; /* which has taken over its nodes and their memory */
    bool is_loose;         /* it only keeps connected nodes that are in no graph yet */
    bool is_built, is_edited, has_changed, has_older_names, is_subgraph;
    bool has_default_outputs, has_stray_index;
    int64_t counter, node_count, input_count, output_count, depth;
    es_node *first, *last, *output_node, **buckets;
    es_link *inputs, *outputs;
    es_attribute *attributes, *model_attributes;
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

/* A subgraph at any depth. */
typedef struct es_nested {
    const EsCGraphBuilder *graph;
    int64_t offset; /* how many inputs of the node that runs it come before its own */
    bool is_condition;
} es_nested;

/* Fills the buffer with them, sorted by name. */
ES_HIDDEN bool es_list_nested(const EsCGraphBuilder *builder, es_buffer *listed);

/* nodes.c */

ES_HIDDEN bool es_check_node(const EsCNode *node);
ES_HIDDEN int es_side_of(int kind); /* ES_INPUT, ES_OUTPUT, ES_SUBGRAPH, or -1 for an attribute */
ES_HIDDEN bool es_is_dynamic(int kind);
ES_HIDDEN bool es_is_input_type(const char *type);
ES_HIDDEN bool es_declares(const es_node *node); /* whether it is an input or a variable */
ES_HIDDEN es_node **es_place_of(const EsCGraphBuilder *builder, const char *name);
ES_HIDDEN EsCTensorHolder *es_new_holders(es_node *node, int64_t count);
ES_HIDDEN void es_append_node(EsCGraphBuilder *builder, es_node *node);
ES_HIDDEN es_node *es_add_node(EsCGraphBuilder *builder, const char *type, const char *name,
                               const EsArgument *arguments, int64_t count);
/* The same for the arguments of a prototype. */
ES_HIDDEN es_node *es_declare_node(EsCGraphBuilder *builder, const char *type, const char *name,
                                   const EsArgument *arguments, int64_t count);

/* holders.c */

ES_HIDDEN bool es_set_shape(EsCTensorHolder *holder, const int64_t *shape, int64_t rank);

/* joining.c */

ES_HIDDEN void es_mark_edited(EsCGraphBuilder *builder);
ES_HIDDEN bool es_check_present(const EsCNode *node);
/* Puts the node, and all that are connected to it, in one builder with those of `builder`. */
ES_HIDDEN bool es_bring_together(EsCGraphBuilder *builder, es_node *node);

/* ends.c. After edits, it numbers the inputs and finds the outputs. */

ES_HIDDEN bool es_settle(EsCGraphBuilder *builder);

/* attributes.c. `standard` is the default, or null. */

ES_HIDDEN bool es_put_value(es_buffer *buffer, int kind, const EsArgument *attribute);
ES_HIDDEN bool es_set_attribute(EsCGraphBuilder *builder, es_attribute **list,
                                const EsArgument *attribute, const EsArgument *standard);
ES_HIDDEN es_attribute *es_entry_for(EsCGraphBuilder *builder, es_attribute **list,
                                     const char *name);
ES_HIDDEN void es_drop_attribute(es_attribute **list, const char *name);

/* values.c. The span is empty if there is no such attribute. */

ES_HIDDEN es_span es_value_of(const es_attribute *list, const char *name);

/* air.c and loading.c */

ES_HIDDEN void es_put_tensor(es_buffer *buffer, const EsTensorView *tensor);
ES_HIDDEN bool es_put_model(es_buffer *buffer, const EsCGraph *graph);
/* The value of the last entry with that key, in a field that is a table of attributes. */
ES_HIDDEN es_span es_entry_of(es_span message, int field, const char *key);
/* Gives the JSON of the descriptor's attribute of ours, which the caller frees, or null. */
ES_HIDDEN es_json *es_read_descriptor(es_span descriptor, EsTensorDesc *desc);
ES_HIDDEN bool es_read_model(EsCGraph *target, es_span model);

/* requests.c: a folder in which the `ge` command finds graphs and leaves its answers. */

typedef struct es_request {
    char folder[4096], path[4096 + 64];
    es_buffer text;
} es_request;

ES_HIDDEN bool es_open_request(es_request *request, const char *action);
ES_HIDDEN const char *es_request_path(es_request *request, const char *name);
ES_HIDDEN bool es_print_options(es_buffer *buffer, const EsOption *options, int64_t count);
ES_HIDDEN bool es_read_file(const char *path, es_buffer *buffer);
ES_HIDDEN bool es_send_request(es_request *request);
ES_HIDDEN void es_close_request(es_request *request);

#endif
