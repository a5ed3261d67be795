/* Nodes that are made on their own, and join others and then a graph as they are connected.
 *
 * Connected nodes share one builder. When two groups meet, one builder inherits the other's nodes
 * and memory, so no node ever owns another and no cycle can leak.
 */
#include "internal.h"

void es_mark_edited(EsCGraphBuilder *builder) { builder->is_edited = builder->has_changed = true; }

bool es_check_present(const EsCNode *node) {
    return es_check_node(node) &&
           ES_REQUIRE(!node->body->is_removed, "%s \"%s\" has been removed from its graph",
                      node->body->type, node->body->name);
}

static bool check_graph(const EsCGraph *graph) {
    return ES_REQUIRE(graph && graph->body && !graph->body->is_loose, "the graph is null");
}

EsCNode *EsCreateNode(const EsPrototype *prototype, const char *name, EsCGraph *keeper) {
    static int64_t counter;
    if (!ES_REQUIRE(prototype && keeper, "the prototype or the keeper is null") ||
        !es_check_text(prototype->type, "the node's type") ||
        !es_check_list(prototype->arguments, prototype->count, "the list of arguments"))
        return NULL;
    EsCGraphBuilder *builder = (EsCGraphBuilder *)es_zeros(0, sizeof *builder);
    if (!builder) return NULL;
    builder->handle.body = builder;
    builder->references = 1;
    builder->is_loose = true;
    builder->name = "";
    if (!name || !*name)
        name = es_join(builder, prototype->type, "_",
                       __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED));
    es_node *node = name ? es_declare_node(builder, prototype->type, name, prototype->arguments,
                                           prototype->count)
                         : NULL;
    if (node) EsShareGraph(keeper, &builder->handle);
    EsDestroyGraphBuilder(builder);
    return node ? &node->handle : NULL;
}

void EsKeepNode(const EsCNode *node, EsCGraph *keeper) {
    EsShareGraph(keeper, node && node->body ? &node->body->builder->handle : NULL);
}

void EsSpoilGraph(const EsCGraph *graph) {
    if (!graph || !graph->body || graph->body->problem) return;
    const char *copy = es_join(graph->body, EsGetLastError(), "", -1);
    graph->body->problem = copy ? copy : "there is not enough memory";
    es_mark_edited(graph->body);
}

void EsSpoilNode(const EsCNode *node) {
    if (node && node->body) EsSpoilGraph(&node->body->builder->handle);
}

static bool give_unused_name(EsCGraphBuilder *graph, es_node *node) {
    const char *first = node->name, *name = first;
    while (name && *es_place_of(graph, name)) name = es_join(graph, first, "_", ++graph->counter);
    if (!name) return false;
    node->name = name;
    /* Variables of one name are one variable. */
    const EsArgument shared = {"shared_name", ES_STRING, &first, 1, NULL};
    return name == first || strcmp(node->type, "Variable") ||
           es_value_of(node->attributes, shared.name).size ||
           es_set_attribute(graph, &node->attributes, &shared, NULL);
}

static void inherit(EsCGraphBuilder *heir, EsCGraphBuilder *loose) {
    for (es_node *node = loose->first, *next; node; node = next) {
        next = node->next;
        if (!heir->is_loose && !give_unused_name(heir, node)) EsSpoilGraph(&heir->handle);
        es_append_node(heir, node);
    }
    while (loose->allocations) {
        void **block = loose->allocations;
        loose->allocations = (void **)block[0];
        block[0] = heir->allocations;
        heir->allocations = block;
    }
    while (loose->all_attributes) {
        es_attribute *each = loose->all_attributes;
        loose->all_attributes = each->next_of_builder;
        each->next_of_builder = heir->all_attributes;
        heir->all_attributes = each;
    }
    if (!heir->problem) heir->problem = loose->problem;
    loose->first = loose->last = NULL;
    loose->heir = heir;
    __atomic_add_fetch(&heir->references, 1, __ATOMIC_RELAXED);
}

bool es_bring_together(EsCGraphBuilder *builder, es_node *node) {
    EsCGraphBuilder *own = node->builder;
    if (own != builder) {
        if (!ES_REQUIRE(own->is_loose || builder->is_loose,
                        "%s \"%s\" is in graph \"%s\", so it cannot be in graph \"%s\" too",
                        node->type, node->name, own->name, builder->name))
            return false;
        const bool is_heir =
            !own->is_loose || (builder->is_loose && own->node_count > builder->node_count);
        inherit(is_heir ? own : builder, is_heir ? builder : own);
    }
    es_mark_edited(node->builder);
    return true;
}

/* The source's holder, if both ports exist. */
static EsCTensorHolder *start_of(const EsCNode *source, int64_t output, const EsCNode *target,
                                 int64_t input) {
    if (!es_check_present(source) || !es_check_present(target)) return NULL;
    const es_node *node = target->body;
    if (!ES_REQUIRE(output == -1 ? input == -1 : input >= 0 && input < node->input_count,
                    "%s \"%s\" has no input %lld for this edge", node->type, node->name,
                    (long long)input))
        return NULL;
    return EsGetNodeOutput(source, output);
}

static es_link **find_control_edge(es_node *target, const EsCTensorHolder *holder) {
    es_link **link = &target->runs_after;
    while (*link && (*link)->holder->node != holder->node) link = &(*link)->next;
    return link;
}

uint32_t EsAddEdge(const EsCNode *source, int64_t output, const EsCNode *target, int64_t input) {
    EsCTensorHolder *holder = start_of(source, output, target, input);
    if (!holder || !es_bring_together(target->body->builder, source->body)) return ES_FAILED;
    if (input >= 0) return target->body->inputs[input].source = holder, 0;
    es_link **link = find_control_edge(target->body, holder);
    return *link || es_add_link(link, holder, -1) ? 0 : ES_FAILED;
}

uint32_t EsRemoveEdge(const EsCNode *source, int64_t output, const EsCNode *target, int64_t input) {
    EsCTensorHolder *holder = start_of(source, output, target, input);
    if (!holder) return ES_FAILED;
    es_node *node = target->body;
    es_link **link = find_control_edge(node, holder);
    if (input >= 0 ? node->inputs[input].source != holder : !*link)
        return es_fail("there is no such edge from \"%s\" to \"%s\"", source->body->name,
                       node->name);
    if (input >= 0) node->inputs[input].source = NULL;
    if (input < 0) *link = (*link)->next;
    es_mark_edited(node->builder);
    return 0;
}

uint32_t EsAddNode(EsCGraph *graph, const EsCNode *node) {
    bool is_added =
        check_graph(graph) && es_check_present(node) && es_bring_together(graph->body, node->body);
    return is_added ? 0 : ES_FAILED;
}

uint32_t EsRemoveNode(EsCGraph *graph, const EsCNode *node) {
    if (!check_graph(graph) || !es_check_present(node)) return ES_FAILED;
    EsCGraphBuilder *builder = graph->body;
    es_node *gone = node->body;
    if (gone->builder != builder)
        return es_fail("graph \"%s\" has no such node \"%s\"", builder->name, gone->name);
    builder->last = NULL;
    for (es_node **place = &builder->first, *each; (each = *place);) {
        if (each == gone) {
            *place = each->next;
            continue;
        }
        for (es_input *input = each->inputs; input < each->inputs + each->input_count; input++)
            if (input->source && input->source->node == gone) input->source = NULL;
        for (es_link **link; *(link = find_control_edge(each, gone->outputs[0]));)
            *link = (*link)->next;
        builder->last = each;
        place = &each->next;
    }
    *es_place_of(builder, gone->name) = gone->next_in_bucket;
    for (int64_t n = 0; n < gone->subgraph_count; n++) {
        EsDestroyGraphBuilder(gone->subgraphs[n]);
        gone->subgraphs[n] = NULL;
    }
    if (builder->output_node == gone) builder->output_node = NULL;
    gone->is_removed = true;
    builder->node_count--;
    es_mark_edited(builder);
    return 0;
}

EsCNode *EsFindNode(const EsCGraph *graph, const char *name) {
    const bool has_names = graph && graph->body && graph->body->buckets;
    es_node *node = has_names && name ? *es_place_of(graph->body, name) : NULL;
    return node ? &node->handle : NULL;
}

EsCNode *EsGetFirstNode(const EsCGraph *graph) {
    const EsCGraphBuilder *builder = graph ? graph->body : NULL;
    return builder && builder->first ? &builder->first->handle : NULL;
}

EsCNode *EsGetNextNode(const EsCNode *node) {
    return node && node->body && node->body->next ? &node->body->next->handle : NULL;
}
