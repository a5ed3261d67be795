/* Adding a node from a list of arguments. It joins the graph only once all of them are valid. */
#include "internal.h"

static bool is_input(int kind) { return kind >= ES_INPUT && kind <= ES_DYNAMIC_INPUT; }
static bool is_output(int kind) { return kind == ES_OUTPUT || kind == ES_DYNAMIC_OUTPUT; }
static bool is_subgraph(int kind) { return kind == ES_SUBGRAPH; }
static bool is_attribute(int kind) { return kind >= ES_INT; }

bool es_is_dynamic(int kind) { return kind == ES_DYNAMIC_INPUT || kind == ES_DYNAMIC_OUTPUT; }

int es_side_of(int kind) {
    if (is_input(kind)) return ES_INPUT;
    return is_output(kind) ? ES_OUTPUT : is_subgraph(kind) ? ES_SUBGRAPH : -1;
}

bool es_is_input_type(const char *type) {
    return !strcmp(type, "Data") || !strcmp(type, "RefData") || !strcmp(type, "AippData") ||
           !strcmp(type, "AnyData");
}

bool es_declares(const es_node *node) {
    return node->output_count && (es_is_input_type(node->type) || !strcmp(node->type, "Variable"));
}

bool es_check_node(const EsCNode *node) {
    return ES_REQUIRE(node && node->body, "the node is null");
}

/* The arguments of one call, and the node that they are filling. */
typedef struct draft {
    es_node *node;
    const EsArgument *first, *end;
} draft;

#define FOR_ARGUMENTS(each, call, is_wanted)                                 \
    for (const EsArgument *each = (call)->first; each < (call)->end; each++) \
        if (is_wanted(each->kind))

es_node **es_place_of(const EsCGraphBuilder *builder, const char *name) {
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
    while (name && *es_place_of(graph, name));
    return name;
}

static bool list_slots(draft *call) {
    es_node *node = call->node;
    node->slots = (es_slot *)es_allocate(node->builder, (size_t)(call->end - call->first),
                                         sizeof *node->slots);
    if (!node->slots) return false;
    for (const EsArgument *each = call->first; each < call->end; each++) {
        if (!es_check_text(each->name, "an argument's name")) return false;
        if (each->kind >= ES_DEFAULT && !is_attribute(each->kind)) continue;
        const es_slot slot = {es_join(node->builder, each->name, "", -1), each->kind, each->count};
        if (!slot.name) return false;
        node->slots[node->slot_count++] = slot;
        if (is_attribute(each->kind)) continue;
        bool is_list = es_is_dynamic(each->kind) || is_subgraph(each->kind);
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

EsCTensorHolder *es_new_holders(es_node *node, int64_t count) {
    EsCTensorHolder *holders =
        (EsCTensorHolder *)es_allocate(node->builder, (size_t)count, sizeof *holders);
    for (int64_t n = 0; holders && n < count; n++) {
        holders[n].node = node;
        holders[n].type = C_DT_FLOAT;
        holders[n].format = C_FORMAT_ND;
    }
    return holders;
}

static bool make_ports(es_node *node) {
    EsCGraphBuilder *builder = node->builder;
    const int64_t count = node->output_count + 1;
    EsCTensorHolder *holders = es_new_holders(node, count);
    node->inputs = (es_input *)es_allocate(builder, (size_t)node->input_count, sizeof(es_input));
    node->outputs = (EsCTensorHolder **)es_allocate(builder, (size_t)count, sizeof(void *));
    node->subgraphs =
        (EsCGraphBuilder **)es_allocate(builder, (size_t)node->subgraph_count, sizeof(void *));
    if (!holders || !node->inputs || !node->outputs || !node->subgraphs) return false;
    for (int64_t n = 0; n < count; n++) {
        holders[n].index = n < node->output_count ? n : -1;
        node->outputs[n] = &holders[n];
    }
    return true;
}

/* An argument without values leaves its ports to EsConnectNodes. */
static bool connect_inputs(draft *call) {
    es_node *node = call->node;
    es_input *port = node->inputs;
    FOR_ARGUMENTS (each, call, is_input) {
        for (int64_t n = 0; each->values && n < each->count; n++) {
            EsCTensorHolder *source = port[n].source = ((EsCTensorHolder *const *)each->values)[n];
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

static bool set_attributes(draft *call) {
    es_node *node = call->node;
    FOR_ARGUMENTS (each, call, is_attribute) {
        const EsArgument *standard =
            each + 1 < call->end && each[1].kind == ES_DEFAULT ? each + 1 : NULL;
        if (!es_set_attribute(node->builder, &node->attributes, each, standard)) return false;
    }
    return true;
}

static bool list_subgraphs(draft *call) {
    es_node *node = call->node;
    int64_t count = 0;
    bool is_counted = false; /* whether one dynamic output is all that the node gives */
    FOR_ARGUMENTS (each, call, is_output)
        is_counted = es_is_dynamic(each->kind) && each->count == node->output_count;
    FOR_ARGUMENTS (each, call, is_subgraph) {
        if (!es_check_list(each->values, each->count, each->name)) return false;
        for (int64_t n = 0; n < each->count; n++) {
            const EsCGraph *graph = ((EsCGraph *const *)each->values)[n];
            if (!ES_REQUIRE(graph && graph->body, "subgraph %s is null", each->name) ||
                !es_check_built(graph))
                return false;
            EsCGraphBuilder *body = graph->body;
            bool is_taken = body->is_subgraph, is_condition = !strcmp(each->name, "cond");
            for (int64_t k = 0; k < count; k++) is_taken |= node->subgraphs[k] == body;
            if (!ES_REQUIRE(!is_taken, "graph \"%s\" is already a subgraph", body->name) ||
                !ES_REQUIRE(body->input_count <= node->input_count,
                            "subgraph \"%s\" has more inputs than the node", body->name) ||
                !ES_REQUIRE(body->depth + 1 < ES_DEEPEST_NESTING,
                            "subgraphs are nested more than %d deep", ES_DEEPEST_NESTING - 1) ||
                !ES_REQUIRE(!is_counted || is_condition || body->output_count == node->output_count,
                            "subgraph \"%s\" has %lld outputs where the node has %lld", body->name,
                            (long long)body->output_count, (long long)node->output_count))
                return false;
            node->subgraphs[count++] = body;
        }
    }
    return true;
}

void es_append_node(EsCGraphBuilder *builder, es_node *node) {
    node->builder = builder;
    node->next = NULL;
    if (!builder->is_loose) *es_place_of(builder, node->name) = node;
    *(builder->last ? &builder->last->next : &builder->first) = node;
    builder->last = node;
    builder->node_count++;
}

/* The node, with its ports unconnected, but not yet among those of its builder. */
static bool start_node(draft *call, EsCGraphBuilder *builder, const char *type, const char *name) {
    static int64_t serial;
    if (!es_check_text(type, "the node's type") ||
        (name && !es_check_text(name, "the node's name")))
        return false;
    es_node *node = call->node = (es_node *)es_allocate(builder, 1, sizeof *node);
    if (!node) return false;
    node->handle.body = node;
    node->builder = builder;
    node->serial = __atomic_add_fetch(&serial, 1, __ATOMIC_RELAXED);
    node->graph_input = -1;
    node->type = es_join(builder, type, "", -1);
    node->name = name && *name ? es_join(builder, name, "", -1) : EsGenerateNodeName(builder, type);
    return node->type && node->name &&
           ES_REQUIRE(builder->is_loose || !*es_place_of(builder, node->name),
                      "graph \"%s\" already has a node \"%s\"", builder->name, node->name) &&
           list_slots(call) && make_ports(node);
}

es_node *es_declare_node(EsCGraphBuilder *builder, const char *type, const char *name,
                         const EsArgument *arguments, int64_t count) {
    draft call = {NULL, arguments, count ? arguments + count : arguments};
    if (!start_node(&call, builder, type, name)) return NULL;
    es_append_node(builder, call.node);
    return call.node;
}

es_node *es_add_node(EsCGraphBuilder *builder, const char *type, const char *name,
                     const EsArgument *arguments, int64_t count) {
    draft call = {NULL, arguments, count ? arguments + count : arguments};
    if (!es_check_open(builder) || !start_node(&call, builder, type, name) ||
        !connect_inputs(&call) || !set_attributes(&call) || !list_subgraphs(&call))
        return NULL;
    for (int64_t n = 0; n < call.node->subgraph_count; n++) {
        EsCGraphBuilder *subgraph = call.node->subgraphs[n];
        __atomic_add_fetch(&subgraph->references, 1, __ATOMIC_RELAXED);
        subgraph->is_subgraph = true;
        if (builder->depth <= subgraph->depth) builder->depth = subgraph->depth + 1;
    }
    es_append_node(builder, call.node);
    return call.node;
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
