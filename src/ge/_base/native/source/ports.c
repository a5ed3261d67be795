/* Finding, adding and describing the ports of a node, and setting its subgraphs. */
#include "internal.h"

static const char *side_name(int side) {
    return side == ES_INPUT ? "input" : side == ES_OUTPUT ? "output" : "subgraph";
}

static bool check_side(const EsCNode *node, int side) {
    return es_check_node(node) &&
           ES_REQUIRE(side >= 0 && es_side_of(side) == side, "there is no side %d", side);
}

static int64_t count_of(const es_node *node, int side) {
    if (side == ES_SUBGRAPH) return node->subgraph_count;
    return side == ES_INPUT ? node->input_count : node->output_count;
}

static bool check_port(const EsCNode *node, int side, int64_t port) {
    return check_side(node, side) &&
           ES_REQUIRE(port >= 0 && port < count_of(node->body, side), "%s \"%s\" has no %s %lld",
                      node->body->type, node->body->name, side_name(side), (long long)port);
}

/* The slot of that name, and the position of its first port. */
static es_slot *find_slot(const es_node *node, int side, const char *name, size_t length,
                          int64_t *first) {
    *first = 0;
    for (es_slot *slot = node->slots; slot < node->slots + node->slot_count; slot++) {
        if (es_side_of(slot->kind) != side) continue;
        if (strlen(slot->name) == length && !strncmp(slot->name, name, length)) return slot;
        *first += slot->count;
    }
    return NULL;
}

static es_slot *expect_slot(const EsCNode *node, int side, const char *name, int64_t *first) {
    if (!check_side(node, side) || !ES_REQUIRE(name, "the port's name is null")) return NULL;
    es_slot *slot = find_slot(node->body, side, name, strlen(name), first);
    if (!slot)
        es_fail("%s \"%s\" has no %s %s", node->body->type, node->body->name, side_name(side),
                name);
    return slot;
}

int64_t EsCountPorts(const EsCNode *node, int side, const char *group) {
    int64_t first;
    if (!group) return check_side(node, side) ? count_of(node->body, side) : -1;
    const es_slot *slot = expect_slot(node, side, group, &first);
    return slot ? slot->count : -1;
}

int64_t EsFindPort(const EsCNode *node, int side, const char *name, int64_t member) {
    int64_t first;
    const es_slot *slot = NULL;
    if (!check_side(node, side) || !ES_REQUIRE(name, "the port's name is null")) return -1;
    /* A name may itself end in digits, so each place for the member's number is tried. */
    size_t length = strlen(name);
    bool is_member = member < 0 && !find_slot(node->body, side, name, length, &first);
    while (is_member && !slot && length && strchr("0123456789", name[--length])) {
        slot = find_slot(node->body, side, name, length, &first);
        if (slot && !es_is_dynamic(slot->kind)) slot = NULL;
        if (slot) member = strtoll(name + length, NULL, 10);
    }
    if (!slot && !(slot = expect_slot(node, side, name, &first))) return -1;
    if (member < 0) member = 0;
    if (member < slot->count) return first + member;
    es_fail("%s \"%s\" has no member %lld of its dynamic %s %s, which has %lld: create them first",
            node->body->type, node->body->name, (long long)member, side_name(side), slot->name,
            (long long)slot->count);
    return -1;
}

/* A copy of the list, with `count` zeroed items at `first`. */
static void *widened(es_node *node, const void *items, int64_t length, size_t size, int64_t first,
                     int64_t count) {
    char *wider = (char *)es_allocate(node->builder, (size_t)(length + count), size);
    if (!wider) return NULL;
    memcpy(wider, items, (size_t)first * size);
    memcpy(wider + (size_t)(first + count) * size, (const char *)items + (size_t)first * size,
           (size_t)(length - first) * size);
    return wider;
}

static bool add_outputs(es_node *node, int64_t first, int64_t count) {
    EsCTensorHolder *holders = es_new_holders(node, count);
    void *wider =
        widened(node, node->outputs, node->output_count + 1, sizeof(void *), first, count);
    if (!holders || !wider) return false;
    node->outputs = (EsCTensorHolder **)wider;
    node->output_count += count;
    for (int64_t n = 0; n < count; n++) node->outputs[first + n] = &holders[n];
    for (int64_t n = 0; n < node->output_count; n++) node->outputs[n]->index = n;
    return true;
}

uint32_t EsCreatePorts(const EsCNode *node, int side, const char *group, int64_t count) {
    int64_t first;
    es_slot *slot = expect_slot(node, side, group, &first);
    if (!slot) return ES_FAILED;
    es_node *body = node->body;
    if (count == slot->count) return 0;
    if (slot->count || count < 0 || count > ES_MOST_PORTS)
        return es_fail("%s %s of %s \"%s\" has %lld members, and cannot be given %lld",
                       side_name(side), group, body->type, body->name, (long long)slot->count,
                       (long long)count);
    if (side == ES_INPUT) {
        void *wider =
            widened(body, body->inputs, body->input_count, sizeof(es_input), first, count);
        if (!wider) return ES_FAILED;
        body->inputs = (es_input *)wider;
        body->input_count += count;
    } else if (side == ES_SUBGRAPH) {
        void *wider =
            widened(body, body->subgraphs, body->subgraph_count, sizeof(void *), first, count);
        if (!wider) return ES_FAILED;
        body->subgraphs = (EsCGraphBuilder **)wider;
        body->subgraph_count += count;
    } else if (!add_outputs(body, first, count)) {
        return ES_FAILED;
    }
    slot->count = count;
    es_mark_edited(body->builder);
    return 0;
}

static bool check_described(const EsCNode *node, int side, int64_t port, const EsTensorDesc *desc) {
    return check_port(node, side, port) &&
           ES_REQUIRE(desc && side != ES_SUBGRAPH, "there is no description");
}

/* Both ports of an input node or a variable are one tensor, and programs describe either. */
static EsCTensorHolder **description_of(es_node *node, int side, int64_t port) {
    if (es_declares(node)) return &node->outputs[0];
    return side == ES_OUTPUT ? &node->outputs[port] : &node->inputs[port].description;
}

uint32_t EsGetPortDesc(const EsCNode *node, int side, int64_t port, EsTensorDesc *desc) {
    if (!check_described(node, side, port, desc)) return ES_FAILED;
    const EsCTensorHolder *holder = *description_of(node->body, side, port);
    if (!holder) holder = node->body->inputs[port].source;
    *desc = EsViewTensor(NULL)->desc;
    if (!holder) return 0;
    desc->data_type = holder->type;
    desc->format = holder->format;
    desc->dim_num = holder->rank;
    for (int axis = 0; axis < holder->rank; axis++) desc->dims[axis] = holder->dims[axis];
    return 0;
}

uint32_t EsSetPortDesc(const EsCNode *node, int side, int64_t port, const EsTensorDesc *desc,
                       int parts) {
    if (!check_described(node, side, port, desc) || !es_type_of(desc->data_type) ||
        !es_format_name(desc->format) || !es_check_shape(desc->dims, desc->dim_num, true))
        return ES_FAILED;
    EsCTensorHolder **place = description_of(node->body, side, port);
    if (!*place && !(*place = es_new_holders(node->body, 1))) return ES_FAILED;
    EsCTensorHolder *holder = *place;
    if ((parts & ES_SHAPE) && !es_set_shape(holder, desc->dims, desc->dim_num)) return ES_FAILED;
    if (parts & ES_FORMAT) holder->format = desc->format;
    if (parts & (ES_PLAIN_TYPE | ES_DECLARED_TYPE)) {
        holder->type = desc->data_type;
        holder->has_type |= (parts & ES_DECLARED_TYPE) || es_declares(node->body);
    }
    return 0;
}

EsCNode *EsGetSource(const EsCNode *node, int64_t input, int64_t *output) {
    if (!check_port(node, ES_INPUT, input)) return NULL;
    EsCTensorHolder *source = node->body->inputs[input].source;
    if (output) *output = source ? source->index : -1;
    return source ? &source->node->handle : NULL;
}

static bool holds(const EsCGraphBuilder *graph, const EsCGraphBuilder *other, int depth) {
    if (graph == other || depth > ES_DEEPEST_NESTING) return true;
    for (const es_node *node = graph->first; node; node = node->next)
        for (int64_t n = 0; n < node->subgraph_count; n++)
            if (node->subgraphs[n] && holds(node->subgraphs[n], other, depth + 1)) return true;
    return false;
}

uint32_t EsSetSubgraph(const EsCNode *node, int64_t position, const EsCGraph *subgraph) {
    if (!es_check_present(node) || !check_port(node, ES_SUBGRAPH, position) ||
        !ES_REQUIRE(subgraph && subgraph->body, "the subgraph is null"))
        return ES_FAILED;
    EsCGraph held = {node->body->subgraphs[position]};
    if (held.body == subgraph->body) return 0;
    if (subgraph->body->is_subgraph)
        return es_fail("graph \"%s\" is already a subgraph", subgraph->body->name);
    if (holds(subgraph->body, node->body->builder, 1))
        return es_fail("graph \"%s\" would run itself, or is nested too deep",
                       subgraph->body->name);
    if (held.body) held.body->is_subgraph = false;
    EsShareGraph(&held, subgraph);
    node->body->subgraphs[position] = held.body;
    held.body->is_subgraph = true;
    return 0;
}

uint32_t EsGetSubgraph(const EsCNode *node, int64_t position, EsCGraph *subgraph) {
    if (!check_port(node, ES_SUBGRAPH, position)) return ES_FAILED;
    const EsCGraph held = {node->body->subgraphs[position]};
    EsShareGraph(subgraph, &held);
    return 0;
}
