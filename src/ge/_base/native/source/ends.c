/* The inputs and outputs of a graph that is put together, or changed, node by node. */
#include "schema.h"

#include <pthread.h>

static bool add_nodes(EsCGraph *graph, const EsCNode *nodes, int64_t count) {
    if (!ES_REQUIRE(graph && graph->body, "the graph is null") ||
        !es_check_list(nodes, count, "the list of nodes"))
        return false;
    for (int64_t n = 0; n < count; n++)
        if (EsAddNode(graph, &nodes[n])) return false;
    es_mark_edited(graph->body);
    return true;
}

uint32_t EsSetGraphInputs(EsCGraph *graph, const EsCNode *nodes, int64_t count) {
    if (!add_nodes(graph, nodes, count)) return ES_FAILED;
    for (es_node *node = graph->body->first; node; node = node->next) node->place = 0;
    for (int64_t n = count; n > 0; n--) nodes[n - 1].body->place = n;
    return 0;
}

/* The node that collects the outputs. It is given `count` unconnected inputs, unless that is -1. */
static es_node *collector(EsCGraphBuilder *builder, int64_t count) {
    const EsArgument ports = {"x", ES_DYNAMIC_INPUT, NULL, 0, NULL};
    if (!builder->output_node) {
        const char *name = es_join(builder, "NetOutput_", builder->name, -1);
        if (name && *es_place_of(builder, name))
            name = es_join(builder, name, "_", builder->node_count);
        builder->output_node = name ? es_declare_node(builder, "NetOutput", name, &ports, 1) : NULL;
    }
    es_node *node = builder->output_node;
    if (!node || count < 0) return node;
    es_input *inputs = (es_input *)es_allocate(builder, (size_t)count, sizeof *inputs);
    es_slot *slot = (es_slot *)es_allocate(builder, 1, sizeof *slot);
    if (!inputs || !slot) return NULL;
    const es_slot all = {ports.name, ports.kind, count};
    *slot = all;
    node->slots = slot;
    node->slot_count = 1;
    node->inputs = inputs;
    node->input_count = count;
    es_drop_attribute(&node->attributes, "output_names");
    return node;
}

uint32_t EsSetGraphOutputs(EsCGraph *graph, const EsCNode *nodes, const int64_t *outputs,
                           int64_t count) {
    if (!es_check_list(outputs, count, "the list of outputs") || !add_nodes(graph, nodes, count))
        return ES_FAILED;
    for (int64_t n = 0; n < count; n++)
        if (!ES_REQUIRE(outputs[n] >= 0, "an output's number is negative") ||
            !EsGetNodeOutput(&nodes[n], outputs[n]))
            return ES_FAILED;
    es_node *last = collector(graph->body, count);
    if (!last) return ES_FAILED;
    for (int64_t n = 0; n < count; n++) last->inputs[n].source = nodes[n].body->outputs[outputs[n]];
    graph->body->has_default_outputs = false;
    return 0;
}

uint32_t EsSetGraphTargets(EsCGraph *graph, const EsCNode *nodes, int64_t count) {
    if (!add_nodes(graph, nodes, count)) return ES_FAILED;
    if (!count) return 0;
    es_node *last = collector(graph->body, graph->body->has_default_outputs ? 0 : -1);
    graph->body->has_default_outputs = false;
    for (int64_t n = 0; last && n < count; n++)
        if (EsAddEdge(&nodes[n], -1, &last->handle, -1)) return ES_FAILED;
    return last ? 0 : ES_FAILED;
}

static bool collect_unread(EsCGraphBuilder *builder) {
    int64_t count = 0;
    for (es_node *node = builder->first; node; node = node->next)
        node->is_read = es_is_input_type(node->type);
    for (es_node *node = builder->first; node; node = node->next)
        for (int64_t n = 0; node != builder->output_node && n < node->input_count; n++)
            if (node->inputs[n].source) node->inputs[n].source->node->is_read = true;
    for (es_node *node = builder->first; node; node = node->next)
        count += node->is_read ? 0 : node->output_count;
    es_node *last = collector(builder, count);
    if (!last) return false;
    es_input *input = last->inputs;
    for (es_node *node = builder->first; node; node = node->next)
        for (int64_t n = 0; !node->is_read && n < node->output_count; n++)
            input++->source = node->outputs[n];
    return builder->has_default_outputs = true;
}

#define ES_ORDER(name, key)                                                        \
    static int name(const void *one, const void *other) {                          \
        const es_node *node = *(es_node *const *)one;                              \
        const int64_t first = (key), serial = node->serial;                        \
        node = *(es_node *const *)other;                                           \
        return first != (key) ? (first < (key) ? -1 : 1)                           \
                              : (serial > node->serial) - (serial < node->serial); \
    }
ES_ORDER(by_age, node == node->builder->output_node)
ES_ORDER(by_place, node->place ? node->place : INT64_MAX)
ES_ORDER(by_index, node->graph_input)

/* `nodes` has room for all of the graph's. */
static void number_inputs(EsCGraphBuilder *builder, es_node **nodes) {
    size_t count = 0;
    bool is_numbered = true, is_stated = false;
    for (es_node *node = builder->first; node; node = node->next) {
        if (!es_is_input_type(node->type)) continue;
        const es_field index = es_field_of(es_value_of(node->attributes, "index"), FIELD_INT);
        is_stated |= index.value != 0;
        node->graph_input = index.value;
        nodes[count++] = node;
    }
    qsort(nodes, count, sizeof *nodes, by_index);
    for (size_t n = 0; n < count; n++) is_numbered &= nodes[n]->graph_input == (int64_t)n;
    if (!is_numbered) qsort(nodes, count, sizeof *nodes, by_place);
    for (size_t n = 0; n < count; n++) nodes[n]->graph_input = (int64_t)n;
    builder->has_stray_index = is_stated && !is_numbered;
    builder->input_count = (int64_t)count;
}

static void sort_nodes(EsCGraphBuilder *builder, es_node **nodes) {
    size_t count = 0;
    for (es_node *node = builder->first; node; node = node->next) nodes[count++] = node;
    qsort(nodes, count, sizeof *nodes, by_age);
    nodes[count] = NULL;
    for (size_t n = 0; n < count; n++) nodes[n]->next = nodes[n + 1];
    builder->first = nodes[0];
    builder->last = count ? nodes[count - 1] : NULL;
}

static bool settle(EsCGraphBuilder *builder) {
    es_node **nodes = (es_node **)es_zeros((size_t)builder->node_count, sizeof *nodes);
    if (!nodes) return false;
    sort_nodes(builder, nodes);
    number_inputs(builder, nodes);
    free(nodes);
    if ((!builder->output_node || builder->has_default_outputs) && !collect_unread(builder))
        return false;
    builder->output_count = builder->output_node->input_count;
    builder->has_changed = false;
    return true;
}

bool es_settle(EsCGraphBuilder *builder) {
    static pthread_mutex_t lock =
        PTHREAD_MUTEX_INITIALIZER; /* threads may share a finished graph */
    if (!ES_REQUIRE(!builder->problem, "graph \"%s\" cannot be used, since a call failed: %s",
                    builder->name, builder->problem))
        return false;
    pthread_mutex_lock(&lock);
    const bool is_settled = !builder->has_changed || settle(builder);
    pthread_mutex_unlock(&lock);
    return is_settled;
}

EsCNode *EsGetOutputNode(const EsCGraph *graph) {
    return es_check_built(graph) ? &graph->body->output_node->handle : NULL;
}
