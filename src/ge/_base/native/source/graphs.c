/* A builder's life: its memory, its outputs, and the graph that it becomes. */
#include "internal.h"

/* Zeros that last as long as the graph. Each block starts with the address of the one before. */
void *es_allocate(EsCGraphBuilder *builder, size_t count, size_t size) {
    void **block = (void **)calloc(1, sizeof(void *) + count * size);
    if (!ES_REQUIRE(block, "there is not enough memory")) return NULL;
    block[0] = builder->allocations;
    builder->allocations = block;
    return block + 1;
}

/* A negative number is left out. */
char *es_join(EsCGraphBuilder *builder, const char *stem, const char *middle, int64_t number) {
    size_t size = strlen(stem) + strlen(middle) + 24;
    char *text = (char *)es_allocate(builder, size, 1);
    if (text && number < 0) snprintf(text, size, "%s%s", stem, middle);
    if (text && number >= 0) snprintf(text, size, "%s%s%lld", stem, middle, (long long)number);
    return text;
}

bool es_check_open(const EsCGraphBuilder *builder) {
    return ES_REQUIRE(builder, "the builder is null") &&
           ES_REQUIRE(!builder->is_built, "graph \"%s\" has been built, so its builder is finished",
                      builder->name);
}

bool es_check_built(const EsCGraph *graph) {
    return ES_REQUIRE(graph && graph->body, "the graph is null") &&
           ES_REQUIRE(graph->body->is_built || graph->body->is_edited,
                      "graph \"%s\" has not been built, nor given inputs", graph->body->name) &&
           es_settle(graph->body);
}

bool es_check_holder(const EsCTensorHolder *holder, bool needs_output) {
    return ES_REQUIRE(holder, "the holder is null") && es_check_open(holder->node->builder) &&
           ES_REQUIRE(holder->index >= 0 || !needs_output, "%s \"%s\" has no output",
                      holder->node->type, holder->node->name);
}

bool es_add_link(es_link **list, EsCTensorHolder *holder, int64_t number) {
    es_link *link = (es_link *)es_allocate(holder->node->builder, 1, sizeof *link);
    if (!link) return false;
    link->next = *list;
    link->holder = holder;
    link->number = number;
    *list = link;
    return true;
}

bool es_has_link(const es_link *list, int64_t number) {
    while (list && list->number != number) list = list->next;
    return list != NULL;
}

EsCGraphBuilder *EsCreateGraphBuilder(const char *name) {
    if (!name || !*name) name = "graph";
    if (!es_check_text(name, "the graph's name")) return NULL;
    EsCGraphBuilder *builder = (EsCGraphBuilder *)calloc(1, sizeof *builder);
    if (!ES_REQUIRE(builder, "there is not enough memory")) return NULL;
    builder->handle.body = builder;
    builder->references = 1;
    builder->buckets = (es_node **)es_allocate(builder, ES_NAME_BUCKETS, sizeof *builder->buckets);
    if (builder->buckets && (builder->name = es_join(builder, name, "", -1))) return builder;
    EsDestroyGraphBuilder(builder);
    return NULL;
}

void EsDestroyGraphBuilder(EsCGraphBuilder *graph) {
    if (!graph || __atomic_sub_fetch(&graph->references, 1, __ATOMIC_ACQ_REL)) return;
    for (es_node *node = graph->first; node; node = node->next)
        for (int64_t n = 0; n < node->subgraph_count; n++)
            EsDestroyGraphBuilder(node->subgraphs[n]);
    for (es_attribute *each = graph->all_attributes; each; each = each->next_of_builder)
        free(each->value.data);
    while (graph->allocations) {
        void **block = graph->allocations;
        graph->allocations = (void **)block[0];
        free(block);
    }
    EsDestroyGraphBuilder(graph->heir);
    free(graph);
}

void EsShareGraph(EsCGraph *target, const EsCGraph *source) {
    if (!target) return;
    EsCGraphBuilder *old = target->body;
    if ((target->body = source ? source->body : NULL))
        __atomic_add_fetch(&target->body->references, 1, __ATOMIC_RELAXED);
    EsDestroyGraphBuilder(old);
}

void EsFreeGraph(EsCGraph *graph) {
    if (!graph || (graph->body && graph == &graph->body->handle)) return; /* that one is lent */
    EsShareGraph(graph, NULL);
    free(graph);
}

EsCGraph *EsGetUnfinishedGraph(EsCGraphBuilder *graph) {
    return es_check_open(graph) ? &graph->handle : NULL;
}

const char *EsGetGraphName(const EsCGraph *graph) {
    return ES_REQUIRE(graph && graph->body, "the graph is null") ? graph->body->name : NULL;
}

int64_t EsGetGraphOutputCount(const EsCGraph *graph) {
    return es_check_built(graph) ? graph->body->output_count : -1;
}

void EsUseOlderNames(EsCGraphBuilder *graph) {
    if (es_check_open(graph)) graph->has_older_names = true;
}

uint32_t EsSetGraphOutput(EsCTensorHolder *tensor, int64_t output_index) {
    if (!es_check_holder(tensor, true)) return ES_FAILED;
    EsCGraphBuilder *builder = tensor->node->builder;
    if (output_index < 0 || es_has_link(builder->outputs, output_index))
        return es_fail("output index %lld is negative or already in use", (long long)output_index);
    if (!es_add_link(&builder->outputs, tensor, output_index)) return ES_FAILED;
    builder->output_count++;
    return 0;
}

/* The numbers differ, so they have no gap if each is below their count. */
static bool check_numbers(const es_link *list, int64_t count, const char *what) {
    for (; list; list = list->next)
        if (!ES_REQUIRE(list->number < count,
                        "%s indexes must run from 0 without gaps, but one of %lld is %lld", what,
                        (long long)count, (long long)list->number))
            return false;
    return true;
}

static int by_name(const void *one, const void *other) {
    return strcmp(((const es_nested *)one)->graph->name, ((const es_nested *)other)->graph->name);
}

static bool add_nested(const EsCGraphBuilder *builder, es_buffer *listed, int depth);

static bool add_subgraphs(const es_node *node, es_buffer *listed, int depth) {
    EsCGraphBuilder *const *member = node->subgraphs;
    int64_t last = 0; /* as in parent_offset, of ge/graph/files/encoding.py */
    for (const es_slot *slot = node->slots; slot < node->slots + node->slot_count; slot++)
        if (es_side_of(slot->kind) == ES_INPUT && slot->count) last = slot->count;
    for (const es_slot *slot = node->slots; slot < node->slots + node->slot_count; slot++)
        for (int64_t n = 0; slot->kind == ES_SUBGRAPH && n < slot->count; n++) {
            EsCGraphBuilder *graph = *member++;
            if (!ES_REQUIRE(graph, "%s \"%s\" has no subgraph %s", node->type, node->name,
                            slot->name) ||
                !es_check_built(&graph->handle) ||
                !ES_REQUIRE(!graph->has_stray_index,
                            "the inputs of subgraph \"%s\" must have indexes from 0, without gaps",
                            graph->name) ||
                !ES_REQUIRE(depth < ES_DEEPEST_NESTING, "subgraphs are nested more than %d deep",
                            ES_DEEPEST_NESTING - 1))
                return false;
            const int64_t taken = graph->input_count > last ? graph->input_count : last;
            const es_nested entry = {graph, node->input_count - taken, !strcmp(slot->name, "cond")};
            es_put(listed, &entry, sizeof entry);
            if (listed->has_failed || !add_nested(graph, listed, depth + 1)) return false;
        }
    return true;
}

static bool add_nested(const EsCGraphBuilder *builder, es_buffer *listed, int depth) {
    for (const es_node *node = builder->first; node; node = node->next)
        if (node->subgraph_count && !add_subgraphs(node, listed, depth)) return false;
    return true;
}

/* A file lists the subgraphs of every depth side by side, and finds them by name. */
bool es_list_nested(const EsCGraphBuilder *builder, es_buffer *listed) {
    if (!add_nested(builder, listed, 1)) return false;
    es_nested *nested = (es_nested *)(void *)listed->data;
    const size_t count = listed->size / sizeof *nested;
    if (count) qsort(nested, count, sizeof *nested, by_name);
    for (size_t n = 1; n < count; n++)
        if (!ES_REQUIRE(by_name(nested + n - 1, nested + n),
                        "graph \"%s\" has two subgraphs \"%s\"", builder->name,
                        nested[n].graph->name))
            return false;
    return true;
}

EsCGraph *EsBuildGraphAndReset(EsCGraphBuilder *graph) {
    if (!es_check_open(graph) || !check_numbers(graph->inputs, graph->input_count, "input") ||
        !check_numbers(graph->outputs, graph->output_count, "output"))
        return NULL;
    es_buffer nested = {NULL, 0, 0, false};
    const bool has_distinct_names = es_list_nested(graph, &nested);
    free(nested.data);
    if (!has_distinct_names) return NULL;
    EsCTensorHolder **outputs =
        (EsCTensorHolder **)es_allocate(graph, (size_t)graph->output_count, sizeof *outputs);
    const char *name = es_join(graph, "NetOutput_", graph->name, -1);
    if (!outputs || !name) return NULL;
    for (const es_link *link = graph->outputs; link; link = link->next)
        outputs[link->number] = link->holder;
    const EsArgument ports = {"x", ES_DYNAMIC_INPUT, outputs, graph->output_count, NULL};
    EsCGraph *built = (EsCGraph *)calloc(1, sizeof *built);
    if (!ES_REQUIRE(built, "there is not enough memory") ||
        !(graph->output_node = es_add_node(graph, "NetOutput", name, &ports, 1))) {
        free(built);
        return NULL;
    }
    graph->is_built = true;
    EsShareGraph(built, &graph->handle);
    return built;
}

EsCGraph *EsBuildGraphWithOutputs(EsCGraphBuilder *graph, EsCTensorHolder *const *outputs,
                                  int64_t output_num) {
    if (!es_check_open(graph) || !es_check_list(outputs, output_num, "the list of outputs"))
        return NULL;
    es_link *earlier = graph->outputs;
    const int64_t earlier_count = graph->output_count;
    bool is_set = true;
    for (int64_t n = 0; is_set && n < output_num; n++)
        is_set = ES_REQUIRE(!outputs[n] || outputs[n]->node->builder == graph,
                            "output %lld belongs to another builder", (long long)n) &&
                 !EsSetGraphOutput(outputs[n], n);
    EsCGraph *built = is_set ? EsBuildGraphAndReset(graph) : NULL;
    if (built) return built;
    graph->outputs = earlier;
    graph->output_count = earlier_count;
    return NULL;
}
