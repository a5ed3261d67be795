/* Writing a graph as GE's ModelDef. */
#include "schema.h"

typedef struct open_entry {
    size_t entry, value;
} open_entry;

static open_entry begin_attribute(es_buffer *buffer, int field, const char *name) {
    open_entry starts;
    starts.entry = es_begin(buffer, field);
    es_put_text(buffer, ENTRY_KEY, name);
    starts.value = es_begin(buffer, ENTRY_VALUE);
    return starts;
}

static void end_attribute(es_buffer *buffer, open_entry starts) {
    es_end(buffer, starts.value);
    es_end(buffer, starts.entry);
}

static void put_attributes(es_buffer *buffer, int field, const es_attribute *list) {
    for (; list; list = list->next) {
        open_entry starts = begin_attribute(buffer, field, list->name);
        es_put(buffer, list->value.data, list->value.size);
        end_attribute(buffer, starts);
    }
}

static void put_integer(es_buffer *buffer, int field, const char *name, int64_t value) {
    open_entry starts = begin_attribute(buffer, field, name);
    es_put_number(buffer, FIELD_INT, value);
    end_attribute(buffer, starts);
}

static void put_port(es_buffer *buffer, const EsCTensorHolder *port) {
    const es_type *type = es_type_of(port->type);
    es_put_number(buffer, PORT_TYPE, type->wire_number < 0 ? 0 : type->wire_number);
    es_put_text(buffer, PORT_LAYOUT, es_format_name(port->format));
    if (port->has_shape) {
        size_t shape = es_begin(buffer, PORT_SHAPE);
        for (int axis = 0; axis < port->rank; axis++) es_put_number(buffer, 1, port->dims[axis]);
        es_end(buffer, shape);
    }
    put_attributes(buffer, PORT_ATTRIBUTE, port->attributes);
    open_entry starts = begin_attribute(buffer, PORT_ATTRIBUTE, "_anyge");
    size_t json = es_begin(buffer, FIELD_STRING);
    es_print(buffer, "{\"declared\":%s", port->has_type ? "true" : "false");
    if (type->wire_number < 0) es_print(buffer, ",\"type\":\"%s\"", type->name);
    for (int axis = 0; port->symbols && axis < port->rank; axis++) {
        es_print(buffer, "%s", axis ? "," : ",\"shape\":[");
        if (port->symbols[axis]) es_print_quoted(buffer, port->symbols[axis]);
        if (!port->symbols[axis]) es_print(buffer, "%lld", (long long)port->dims[axis]);
        if (axis == port->rank - 1) es_print(buffer, "]");
    }
    es_print(buffer, "}");
    es_end(buffer, json);
    end_attribute(buffer, starts);
}

void es_put_tensor(es_buffer *buffer, const EsTensorView *tensor) {
    EsTensorDesc desc = tensor->desc;
    const EsCTensorHolder port = {NULL,         0,         true, true, desc.data_type, desc.format,
                                  desc.dim_num, desc.dims, NULL, NULL};
    size_t start = es_begin(buffer, TENSOR_PORT);
    put_port(buffer, &port);
    es_end(buffer, start);
    es_put_bytes(buffer, TENSOR_DATA, tensor->data, tensor->bytes);
}

static void put_edge(es_buffer *buffer, const EsCTensorHolder *source, int64_t index) {
    size_t start = es_begin(buffer, NODE_EDGE);
    if (source) {
        es_put(buffer, source->node->name, strlen(source->node->name));
        es_print(buffer, ":%lld", (long long)index);
    }
    es_end(buffer, start);
}

/* What one of a node's lists holds. */
typedef enum { PORT_NAMES, PORT_NUMBERS, SLOT_NAMES, SLOT_KINDS } listing;

static void put_list(es_buffer *buffer, const es_node *node, const char *name, int side,
                     listing what) {
    enum { LIST_OF_STRINGS = 1, LIST_OF_INTS = 2 };
    const bool has_names = what == PORT_NAMES || what == SLOT_NAMES;
    open_entry starts = begin_attribute(buffer, NODE_ATTRIBUTE, name);
    size_t list = es_begin(buffer, FIELD_LIST);
    int64_t position = 0;
    for (const es_slot *slot = node->slots; slot < node->slots + node->slot_count; slot++) {
        const int64_t count = es_side_of(slot->kind) != side ? 0
                              : what < SLOT_NAMES            ? slot->count
                                                             : 1;
        for (int64_t n = 0; n < count; n++, position++) {
            if (!has_names) {
                es_put_number(buffer, FIELD_INT, what == SLOT_KINDS ? slot->kind - side : position);
                continue;
            }
            size_t start = es_begin(buffer, FIELD_STRING);
            es_put(buffer, slot->name, strlen(slot->name));
            if (what == PORT_NAMES && es_is_dynamic(slot->kind))
                es_print(buffer, "%lld", (long long)n);
            es_end(buffer, start);
        }
    }
    es_put_number(buffer, FIELD_KIND_OF_LIST, has_names ? LIST_OF_STRINGS : LIST_OF_INTS);
    es_end(buffer, list);
    end_attribute(buffer, starts);
}

/* GE's attributes for each port's name, and for what the prototype declares. */
static void put_slots(es_buffer *buffer, const es_node *node) {
    put_list(buffer, node, "_input_name_key", ES_INPUT, PORT_NAMES);
    put_list(buffer, node, "_input_name_value", ES_INPUT, PORT_NUMBERS);
    put_list(buffer, node, "_output_name_key", ES_OUTPUT, PORT_NAMES);
    put_list(buffer, node, "_output_name_value", ES_OUTPUT, PORT_NUMBERS);
    if (node->subgraph_count)
        put_list(buffer, node, "_anyge_subgraph_slots", ES_SUBGRAPH, PORT_NAMES);
    for (const es_slot *slot = node->slots; slot < node->slots + node->slot_count; slot++) {
        if (!es_is_dynamic(slot->kind)) continue;
        es_buffer name = {NULL, 0, 0, false};
        es_print(&name, "__dynamic_%s_", slot->kind == ES_DYNAMIC_INPUT ? "input" : "output");
        es_put(&name, slot->name, strlen(slot->name));
        es_put(&name, "_cnt", sizeof "_cnt");
        if (!(buffer->has_failed |= name.has_failed))
            put_integer(buffer, NODE_ATTRIBUTE, (const char *)name.data, slot->count);
        free(name.data);
    }
    if (node->is_from_file) return; /* it has these, or did without them */
    put_list(buffer, node, "_ir_inputs_key", ES_INPUT, SLOT_NAMES);
    put_list(buffer, node, "_ir_inputs_value", ES_INPUT, SLOT_KINDS);
    put_list(buffer, node, "_ir_outputs_key", ES_OUTPUT, SLOT_NAMES);
    put_list(buffer, node, "_ir_outputs_value", ES_OUTPUT, SLOT_KINDS);
    put_list(buffer, node, "_ir_attr_names", -1, SLOT_NAMES);
}

static void put_input(es_buffer *buffer, const es_node *node, const es_input *input) {
    if (es_declares(node) || (input->source && input->description)) {
        put_port(buffer, es_declares(node) ? node->outputs[0] : input->description);
        return;
    }
    if (input->source) es_put_number(buffer, PORT_TYPE, es_type_of(C_DT_FLOAT)->wire_number);
    es_put_text(buffer, PORT_LAYOUT,
                es_format_name(input->source ? C_FORMAT_ND : C_FORMAT_RESERVED));
}

/* `nested` is null for a node of the root. */
static void put_node(es_buffer *buffer, const es_node *node, const es_nested *nested) {
    es_put_text(buffer, NODE_NAME, node->name);
    es_put_text(buffer, NODE_TYPE, node->type);
    put_attributes(buffer, NODE_ATTRIBUTE, node->attributes);
    put_slots(buffer, node);
    /* Of two entries with one key, the later counts. */
    if (node->graph_input >= 0 && node->builder->is_edited)
        put_integer(buffer, NODE_ATTRIBUTE, "index", node->graph_input);
    if (node->graph_input >= 0 && nested)
        put_integer(buffer, NODE_ATTRIBUTE, "_parent_node_index",
                    nested->offset + node->graph_input);
    for (int64_t n = 0; n < node->input_count; n++) {
        const EsCTensorHolder *source = node->inputs[n].source;
        put_edge(buffer, source, source ? source->index : 0);
        size_t start = es_begin(buffer, NODE_INPUT);
        put_input(buffer, node, &node->inputs[n]);
        if (nested && !nested->is_condition && node == node->builder->output_node)
            put_integer(buffer, PORT_ATTRIBUTE, "_parent_node_index", n);
        es_end(buffer, start);
    }
    for (const es_link *link = node->runs_after; link; link = link->next)
        put_edge(buffer, link->holder, -1);
    for (int64_t n = 0; n < node->output_count; n++) {
        size_t start = es_begin(buffer, NODE_OUTPUT);
        put_port(buffer, node->outputs[n]);
        es_end(buffer, start);
    }
    for (int64_t n = 0; n < node->subgraph_count; n++)
        es_put_text(buffer, NODE_SUBGRAPH, node->subgraphs[n]->name);
}

static void put_graph(es_buffer *buffer, const EsCGraphBuilder *graph, const es_nested *nested) {
    size_t whole = es_begin(buffer, MODEL_GRAPH);
    es_put_text(buffer, GRAPH_NAME, graph->name);
    put_attributes(buffer, GRAPH_ATTRIBUTE, graph->attributes);
    open_entry starts = begin_attribute(buffer, GRAPH_ATTRIBUTE, "_anyge");
    es_put_text(buffer, FIELD_STRING, "{}");
    end_attribute(buffer, starts);
    for (const es_node *node = graph->first; node; node = node->next) {
        size_t start = es_begin(buffer, GRAPH_NODE);
        put_node(buffer, node, nested);
        es_end(buffer, start);
    }
    es_end(buffer, whole);
}

bool es_put_model(es_buffer *buffer, const EsCGraph *graph) {
    es_buffer listed = {NULL, 0, 0, false};
    const bool is_valid = es_check_built(graph) && es_list_nested(graph->body, &listed);
    const es_nested *nested = (const es_nested *)(void *)listed.data;
    if (is_valid) {
        es_put_text(buffer, MODEL_NAME, graph->body->name);
        put_attributes(buffer, MODEL_ATTRIBUTE, graph->body->model_attributes);
        put_graph(buffer, graph->body, NULL);
        for (size_t n = 0; n < listed.size / sizeof *nested; n++)
            put_graph(buffer, nested[n].graph, &nested[n]);
    }
    free(listed.data);
    return is_valid && !buffer->has_failed;
}

uint32_t EsSaveGraph(const EsCGraph *graph, const char *path) {
    es_buffer buffer = {NULL, 0, 0, false};
    uint32_t status =
        es_put_model(&buffer, graph) ? EsSaveBytes(buffer.data, buffer.size, path) : ES_FAILED;
    free(buffer.data);
    return status;
}
