/* Adding a node from a list of arguments. It joins the graph only once all of them are valid. */
#include "internal.h"

static bool is_input(int kind) { return kind >= ES_INPUT && kind <= ES_DYNAMIC_INPUT; }
static bool is_output(int kind) { return kind == ES_OUTPUT || kind == ES_DYNAMIC_OUTPUT; }
static bool is_dynamic(int kind) { return kind == ES_DYNAMIC_INPUT || kind == ES_DYNAMIC_OUTPUT; }
static bool is_subgraph(int kind) { return kind == ES_SUBGRAPH; }
static bool is_attribute(int kind) { return kind >= ES_INT; }

/* The arguments of one call, and the node that they are filling. */
typedef struct draft {
    es_node *node;
    const EsArgument *first, *end;
} draft;

#define FOR_ARGUMENTS(each, call, is_wanted)                                 \
    for (const EsArgument *each = (call)->first; each < (call)->end; each++) \
        if (is_wanted(each->kind))

static es_node **place_of(EsCGraphBuilder *builder, const char *name) {
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) hash = hash * 31 + (unsigned char)*letter;
    es_node **place = &builder->buckets[hash % ES_NAME_BUCKETS];
    while (*place && strcmp((*place)->name, name)) place = &(*place)->next_in_bucket;
    return place;
}

const char *EsGenerateNodeName(EsCGraphBuilder *graph, const char *type) {
    if (!es_check_open(graph) || !es_check_text(type, "the node's type")) return NULL;
    const char *name, *joint = graph->has_older_names && !strcmp(type, "Const") ? "" : "_";
    do name = es_join(graph, type, joint, graph->counter++);
    while (name && *place_of(graph, name));
    return name;
}

static bool count_ports(draft *call) {
    es_node *node = call->node;
    for (const EsArgument *each = call->first; each < call->end; each++) {
        if (!es_check_text(each->name, "an argument's name")) return false;
        if (each->kind >= ES_DEFAULT) continue;
        bool is_list = is_dynamic(each->kind) || is_subgraph(each->kind);
        if (!ES_REQUIRE(each->kind >= 0, "%s has kind %d", each->name, each->kind) ||
            !ES_REQUIRE(
                is_list ? each->count >= 0 && each->count <= ES_MOST_PORTS : each->count == 1,
                "%s has length %lld", each->name, (long long)each->count))
            return false;
        *(is_input(each->kind)    ? &node->input_count
          : is_output(each->kind) ? &node->output_count
                                  : &node->subgraph_count) += each->count;
    }
    return true;
}

/* An argument without values leaves its ports to EsConnectNodes. */
static bool connect_inputs(draft *call) {
    es_node *node = call->node;
    EsCTensorHolder **port = node->inputs =
        (EsCTensorHolder **)es_allocate(node->builder, (size_t)node->input_count, sizeof *port);
    if (!port) return false;
    FOR_ARGUMENTS (each, call, is_input) {
        for (int64_t n = 0; each->values && n < each->count; n++) {
            EsCTensorHolder *source = port[n] = ((EsCTensorHolder *const *)each->values)[n];
            if (!source && each->kind == ES_OPTIONAL_INPUT) continue;
            if (!ES_REQUIRE(source, "input %s is null", each->name) ||
                !ES_REQUIRE(source->node->builder == node->builder,
                            "input %s belongs to another builder, that of graph \"%s\"", each->name,
                            source->node->builder->name) ||
                !es_check_holder(source, true))
                return false;
        }
        port += each->count;
    }
    return true;
}

static bool make_outputs(es_node *node) {
    size_t count = (size_t)node->output_count + 1;
    EsCTensorHolder *holders =
        (EsCTensorHolder *)es_allocate(node->builder, count, sizeof *holders);
    node->outputs = (EsCTensorHolder **)es_allocate(node->builder, count, sizeof *node->outputs);
    if (!holders || !node->outputs) return false;
    for (int64_t n = 0; n <= node->output_count; n++) {
        holders[n].node = node;
        holders[n].index = n < node->output_count ? n : -1;
        holders[n].type = C_DT_FLOAT;
        holders[n].format = C_FORMAT_ND;
        node->outputs[n] = &holders[n];
    }
    return true;
}

static bool set_list(es_node *node, const char *stem, const char *end, int kind, const void *values,
                     int64_t count) {
    char name[64];
    snprintf(name, sizeof name, "%s%s", stem, end);
    const EsArgument attribute = {name, ES_LIST + kind, values, count, NULL};
    return es_set_attribute(node->builder, &node->attributes, &attribute, NULL);
}

/* GE's attributes for one side: each port's name, and the ports that the prototype declares. */
static bool name_ports(draft *call, bool is_inputs) {
    es_node *node = call->node;
    EsCGraphBuilder *builder = node->builder;
    bool (*is_wanted)(int) = is_inputs ? is_input : is_output;
    const char *ports = is_inputs ? "_input_name" : "_output_name";
    const char *declared = is_inputs ? "_ir_inputs" : "_ir_outputs";
    size_t room = (size_t)(node->input_count + node->output_count + (call->end - call->first));
    const char **names = (const char **)es_allocate(builder, room, sizeof *names);
    int64_t count = 0, *numbers = (int64_t *)es_allocate(builder, room, sizeof *numbers);
    if (!names || !numbers) return false;
    FOR_ARGUMENTS (each, call, is_wanted) {
        for (int64_t n = 0; n < each->count; n++, count++) {
            numbers[count] = count;
            names[count] =
                is_dynamic(each->kind) ? es_join(builder, each->name, "", n) : each->name;
        }
        if (!is_dynamic(each->kind)) continue;
        const char *stem = is_inputs ? "__dynamic_input_" : "__dynamic_output_";
        stem = es_join(builder, stem, each->name, -1);
        const EsArgument length = {stem ? es_join(builder, stem, "_cnt", -1) : NULL, ES_INT,
                                   &each->count, 1, NULL};
        if (!es_set_attribute(builder, &node->attributes, &length, NULL)) return false;
    }
    if (!set_list(node, ports, "_key", ES_STRING, names, count) ||
        !set_list(node, ports, "_value", ES_INT, numbers, count))
        return false;
    count = 0;
    FOR_ARGUMENTS (each, call, is_wanted) {
        numbers[count] = each->kind - (is_inputs ? ES_INPUT : ES_OUTPUT);
        names[count++] = each->name;
    }
    return set_list(node, declared, "_key", ES_STRING, names, count) &&
           set_list(node, declared, "_value", ES_INT, numbers, count);
}

static bool set_attributes(draft *call) {
    es_node *node = call->node;
    int64_t count = 0;
    const char **names =
        (const char **)es_allocate(node->builder, (size_t)(call->end - call->first), sizeof *names);
    if (!names) return false;
    FOR_ARGUMENTS (each, call, is_attribute) {
        const EsArgument *standard =
            each + 1 < call->end && each[1].kind == ES_DEFAULT ? each + 1 : NULL;
        if (!es_set_attribute(node->builder, &node->attributes, each, standard)) return false;
        names[count++] = each->name;
    }
    return set_list(node, "_ir_attr_names", "", ES_STRING, names, count);
}

static bool list_subgraphs(draft *call) {
    es_node *node = call->node;
    size_t room = (size_t)node->subgraph_count;
    if (!room) return true;
    const char **slots = (const char **)es_allocate(node->builder, room, sizeof *slots);
    node->subgraphs = (EsCGraphBuilder **)es_allocate(node->builder, room, sizeof *node->subgraphs);
    if (!slots || !node->subgraphs) return false;
    int64_t count = 0;
    bool is_counted = false; /* whether one dynamic output is all that the node gives */
    FOR_ARGUMENTS (each, call, is_output)
        is_counted = is_dynamic(each->kind) && each->count == node->output_count;
    FOR_ARGUMENTS (each, call, is_subgraph) {
        if (!es_check_list(each->values, each->count, each->name)) return false;
        for (int64_t n = 0; n < each->count; n++) {
            const EsCGraph *graph = ((EsCGraph *const *)each->values)[n];
            if (!ES_REQUIRE(graph && graph->body, "subgraph %s is null", each->name) ||
                !es_check_built(graph))
                return false;
            EsCGraphBuilder *body = graph->body;
            bool is_taken = body->is_subgraph;
            for (int64_t k = 0; k < count; k++) is_taken |= node->subgraphs[k] == body;
            if (!ES_REQUIRE(!is_taken, "graph \"%s\" is already a subgraph", body->name) ||
                !ES_REQUIRE(body->input_count <= node->input_count,
                            "subgraph \"%s\" has more inputs than the node", body->name) ||
                !ES_REQUIRE(body->depth + 1 < ES_DEEPEST_NESTING,
                            "subgraphs are nested more than %d deep", ES_DEEPEST_NESTING - 1))
                return false;
            body->is_condition = !strcmp(each->name, "cond");
            if (!ES_REQUIRE(
                    !is_counted || body->is_condition || body->output_count == node->output_count,
                    "subgraph \"%s\" has %lld outputs where the node has %lld", body->name,
                    (long long)body->output_count, (long long)node->output_count))
                return false;
            slots[count] = each->name;
            node->subgraphs[count++] = body;
        }
    }
    return set_list(node, "_anyge_subgraph_slots", "", ES_STRING, slots, count);
}

static void join_graph(const draft *call) {
    es_node *node = call->node;
    EsCGraphBuilder *builder = node->builder;
    int64_t listed = 0; /* as in parent_offset, of ge/graph/files/encoding.py */
    FOR_ARGUMENTS (each, call, is_input) listed = each->count ? each->count : listed;
    for (int64_t n = 0; n < node->subgraph_count; n++) {
        EsCGraphBuilder *subgraph = node->subgraphs[n];
        __atomic_add_fetch(&subgraph->references, 1, __ATOMIC_RELAXED);
        subgraph->is_subgraph = true;
        subgraph->parent_offset =
            node->input_count - (subgraph->input_count > listed ? subgraph->input_count : listed);
        if (builder->depth <= subgraph->depth) builder->depth = subgraph->depth + 1;
    }
    *place_of(builder, node->name) = node;
    *(builder->last ? &builder->last->next : &builder->first) = node;
    builder->last = node;
}

es_node *es_add_node(EsCGraphBuilder *builder, const char *type, const char *name,
                     const EsArgument *arguments, int64_t count) {
    if (!es_check_open(builder) || !es_check_text(type, "the node's type") ||
        (name && !es_check_text(name, "the node's name")))
        return NULL;
    es_node *node = (es_node *)es_allocate(builder, 1, sizeof *node);
    if (!node) return NULL;
    draft call = {node, arguments, count ? arguments + count : arguments};
    node->handle.body = node;
    node->builder = builder;
    node->graph_input = -1;
    node->type = es_join(builder, type, "", -1);
    node->name = name && *name ? es_join(builder, name, "", -1) : EsGenerateNodeName(builder, type);
    if (!node->type || !node->name ||
        !ES_REQUIRE(!*place_of(builder, node->name), "graph \"%s\" already has a node \"%s\"",
                    builder->name, node->name) ||
        !count_ports(&call) || !connect_inputs(&call) || !make_outputs(node) ||
        !name_ports(&call, true) || !name_ports(&call, false) || !set_attributes(&call) ||
        !list_subgraphs(&call))
        return NULL;
    join_graph(&call);
    return node;
}

/* Entry `n` of a list of graphs or of tensors, which the node takes over. */
static void *owned(const EsArgument *argument, int64_t n) {
    if (!argument->values || n >= argument->count || argument->count > ES_MOST_PORTS) return NULL;
    if (argument->kind == ES_SUBGRAPH) return ((EsCGraph *const *)argument->values)[n];
    return argument->kind == ES_TENSOR ? ((EsCTensor *const *)argument->values)[n] : NULL;
}

static bool owns(int kind) { return kind == ES_SUBGRAPH || kind == ES_TENSOR; }

static void free_handles(const draft *call) {
    FOR_ARGUMENTS (each, call, owns) {
        for (int64_t n = 0; n < each->count && n < ES_MOST_PORTS; n++) {
            void *handle = owned(each, n);
            /* One that is passed twice is freed once. */
            for (const EsArgument *other = call->first; handle && other <= each; other++)
                for (int64_t k = 0; owns(other->kind) && k < (other < each ? other->count : n) &&
                                    k < ES_MOST_PORTS;
                     k++)
                    if (owned(other, k) == handle) handle = NULL;
            if (each->kind == ES_SUBGRAPH) EsFreeGraph((EsCGraph *)handle);
            if (each->kind == ES_TENSOR) EsFreeTensor((EsCTensor *)handle);
        }
    }
}

static es_node *add_operator(EsCGraphBuilder *builder, const char *type, const char *name,
                             const EsArgument *arguments, int64_t count, bool is_bare) {
    if (!es_check_list(arguments, count, "the list of arguments")) return NULL;
    const draft call = {NULL, arguments, count ? arguments + count : arguments};
    bool is_valid = true;
    es_mute(1);
    FOR_ARGUMENTS (each, &call, is_input) {
        const char *port = each->name ? each->name : "an input";
        is_valid = is_valid && (is_bare || es_check_list(each->values, each->count, port));
        for (int64_t n = 0; is_valid && !is_bare && !builder && n < each->count; n++) {
            EsCTensorHolder *source = ((EsCTensorHolder *const *)each->values)[n];
            is_valid =
                ES_REQUIRE(source || each->kind == ES_OPTIONAL_INPUT, "input %s is null", port);
            builder = source ? source->node->builder : NULL;
        }
    }
    es_node *node = is_valid ? es_add_node(builder, type, name, arguments, count) : NULL;
    es_mute(-1);
    if (!node) es_fail("%s: %s", type ? type : "a node", EsGetLastError());
    free_handles(&call);
    return node;
}

EsCTensorHolder **EsApplyOperator(EsCGraphBuilder *graph, const char *type,
                                  const EsArgument *arguments, int64_t count) {
    es_node *node = add_operator(graph, type, NULL, arguments, count, false);
    return node ? node->outputs : NULL;
}

EsCNode *EsAddBareNode(EsCGraph *graph, const char *type, const char *name,
                       const EsArgument *arguments, int64_t count) {
    es_node *node = add_operator(graph ? graph->body : NULL, type, name, arguments, count, true);
    return node ? &node->handle : NULL;
}
