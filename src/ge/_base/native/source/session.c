/* Sessions. Each graph is compiled to a shared library for the inputs that it is fed. */
#include "internal.h"

#include <dlfcn.h>

#include "../include/ge_runtime.h"

enum { MOST_MODELS = 16 }; /* for one graph */

typedef struct compiled {
    ge_model model;
    C_Format *formats; /* of the inputs */
} compiled;

typedef struct added_graph {
    struct added_graph *next;
    uint32_t id;
    EsCGraph graph;
    es_buffer options;
    compiled models[MOST_MODELS];
    unsigned compilations;
} added_graph;

typedef struct variable {
    struct variable *next;
    const char *name; /* it lies in a library, and those are never unloaded */
    EsCTensor value;
} variable;

struct EsCSession {
    pthread_mutex_t lock;
    int threads;
    added_graph *graphs;
    variable *variables;
};

EsCSession *EsCreateSession(int threads) {
    if (!ES_REQUIRE(threads >= 0 && threads <= GE_MOST_THREADS,
                    "threads must be from 0 to %d, not %d", GE_MOST_THREADS, threads))
        return NULL;
    EsCSession *session = (EsCSession *)es_zeros(0, sizeof *session);
    if (!session) return NULL;
    pthread_mutex_init(&session->lock, NULL);
    session->threads = threads;
    return session;
}

static void clear_model(compiled *each) {
    ge_close(&each->model);
    free(each->formats);
    each->formats = NULL;
}

static void remove_graph(added_graph **place) {
    added_graph *added = *place;
    *place = added->next;
    for (int n = 0; n < MOST_MODELS; n++) clear_model(&added->models[n]);
    EsShareGraph(&added->graph, NULL);
    free(added->options.data);
    free(added);
}

void EsDestroySession(EsCSession *session) {
    if (!session) return;
    while (session->graphs) remove_graph(&session->graphs);
    for (variable *each; (each = session->variables); free(each)) {
        session->variables = each->next;
        EsShareTensor(&each->value, NULL);
    }
    pthread_mutex_destroy(&session->lock);
    free(session);
}

/* Locks the session, and gives the place of the graph, or that where it would be added. */
static added_graph **enter(EsCSession *session, uint32_t id, bool must_exist) {
    if (!ES_REQUIRE(session, "the session is null")) return NULL;
    pthread_mutex_lock(&session->lock);
    added_graph **place = &session->graphs;
    while (*place && (*place)->id != id) place = &(*place)->next;
    if (must_exist == (*place != NULL)) return place;
    pthread_mutex_unlock(&session->lock);
    es_fail(must_exist ? "no graph has id %u" : "graph id %u is in use", id);
    return NULL;
}

static uint32_t leave(EsCSession *session, bool has_worked) {
    pthread_mutex_unlock(&session->lock);
    return has_worked ? 0 : ES_FAILED;
}

uint32_t EsAddGraph(EsCSession *session, uint32_t id, const EsCGraph *graph,
                    const EsOption *options, int64_t option_num) {
    added_graph **place = es_check_built(graph) ? enter(session, id, false) : NULL;
    if (!place) return ES_FAILED;
    if (!(*place = (added_graph *)es_zeros(0, sizeof **place))) return leave(session, false);
    (*place)->id = id;
    if (!EsCopyGraph(&(*place)->graph, graph) && es_check_built(&(*place)->graph) &&
        es_print_options(&(*place)->options, options, option_num))
        return leave(session, true);
    remove_graph(place);
    return leave(session, false);
}

uint32_t EsRemoveGraph(EsCSession *session, uint32_t id) {
    added_graph **place = enter(session, id, true);
    if (!place) return ES_FAILED;
    remove_graph(place);
    return leave(session, true);
}

static variable *find_variable(const EsCSession *session, const char *name) {
    variable *each = session->variables;
    while (each && strcmp(each->name, name)) each = each->next;
    return each;
}

/* Takes over `value`. */
static bool set_variable(EsCSession *session, const char *name, EsCTensor *value) {
    variable *each = find_variable(session, name);
    if (!each && value && (each = (variable *)es_zeros(0, sizeof *each))) {
        each->name = name;
        each->next = session->variables;
        session->variables = each;
    }
    if (each && value) EsShareTensor(&each->value, value);
    EsFreeTensor(value);
    return each && value;
}

static EsCTensor *tensor_of(const ge_port *port, const void *data, const int64_t *shape) {
    const es_type *type = es_type_named(port->type);
    return type ? EsCreateEsCTensor(data, shape, port->rank, type->type, C_FORMAT_ND) : NULL;
}

static bool port_takes(const ge_port *port, const EsCTensor *tensor) {
    const EsTensorDesc *desc = &EsViewTensor(tensor)->desc;
    if (port->rank != desc->dim_num || strcmp(port->type, es_type_of(desc->data_type)->numpy_name))
        return false;
    for (int axis = 0; axis < port->rank; axis++)
        if (port->shape[axis] >= 0 && port->shape[axis] != desc->dims[axis]) return false;
    return true;
}

/* A program's ports are the inputs, the variables that it reads, the graph's outputs, and the new
 * values of variables. */
static bool model_serves(const EsCSession *session, const added_graph *added, const compiled *each,
                         EsCTensor *const *inputs) {
    const ge_program *program = each->model.program;
    if (!program) return false;
    const int first_output = program->input_count + program->variable_count;
    for (int n = 0; n < program->input_count; n++)
        if (!port_takes(&program->ports[n], inputs[n]) ||
            each->formats[n] != EsViewTensor(inputs[n])->desc.format)
            return false;
    for (int n = program->input_count; n < first_output; n++)
        if (!port_takes(&program->ports[n], &find_variable(session, program->ports[n].name)->value))
            return false;
    /* Code that gives a variable its first value does not check it against an earlier one. */
    for (int n = (int)added->graph.body->output_count; n < program->output_count; n++) {
        const char *name = program->ports[first_output + n].name;
        bool is_read = false;
        for (int k = program->input_count; k < first_output; k++)
            is_read |= !strcmp(program->ports[k].name, name);
        if (!is_read && find_variable(session, name)) return false;
    }
    return true;
}

static void print_tensor(es_buffer *text, const EsCTensor *tensor) {
    const EsTensorDesc *desc = &EsViewTensor(tensor)->desc;
    es_print(text, "[%d,%d", (int)desc->data_type, (int)desc->format);
    for (int axis = 0; axis < desc->dim_num; axis++)
        es_print(text, ",%lld", (long long)desc->dims[axis]);
    es_print(text, "]");
}

static void describe(es_buffer *text, const EsCSession *session, const added_graph *added,
                     EsCTensor *const *inputs) {
    es_print(text, ",\"interface\":%d,\"options\":[", GE_INTERFACE);
    es_put(text, added->options.data, added->options.size);
    es_print(text, "],\"variables\":{");
    for (const variable *each = session->variables; each; each = each->next) {
        es_print_quoted(text, each->name);
        es_print(text, ":");
        print_tensor(text, &each->value);
        if (each->next) es_print(text, ",");
    }
    es_print(text, "},\"inputs\":%s", inputs ? "[" : "null");
    for (int64_t n = 0; inputs && n < added->graph.body->input_count; n++) {
        if (n) es_print(text, ",");
        print_tensor(text, inputs[n]);
    }
    if (inputs) es_print(text, "]");
}

static bool load(EsCSession *session, es_request *request, ge_model *model) {
    /* It is never closed: the pool's threads may be running its code. */
    void *library = dlopen(es_request_path(request, "model.so"), RTLD_NOW | RTLD_LOCAL);
    if (!ES_REQUIRE(library, "%s", dlerror())) return false;
    const ge_program *program = *(const ge_program *const *)dlsym(library, "ge_program_address");
    if (!ES_REQUIRE(
            !ge_open(model, program, es_request_path(request, "model.weights"), session->threads),
            "%s", model->error))
        return false;
    for (int n = program->input_count; n < program->input_count + program->variable_count; n++) {
        const ge_port *port = &program->ports[n];
        if (!find_variable(session, port->name) &&
            !set_variable(session, port->name, tensor_of(port, model->memory[n], port->shape)))
            return false;
        free(model->memory[n]); /* each run lends it the session's value */
        model->memory[n] = NULL;
    }
    return true;
}

/* Without inputs, it compiles for the declared ones. */
static compiled *compile(EsCSession *session, added_graph *added, EsCTensor *const *inputs) {
    es_request request;
    const int64_t count = added->graph.body->input_count;
    compiled *slot = &added->models[added->compilations % MOST_MODELS];
    if (!es_open_request(&request, "load")) return NULL;
    describe(&request.text, session, added, inputs);
    clear_model(slot);
    bool is_loaded = (slot->formats = (C_Format *)es_zeros((size_t)count, sizeof *slot->formats)) &&
                     !EsSaveGraph(&added->graph, es_request_path(&request, "0.air")) &&
                     es_send_request(&request) && load(session, &request, &slot->model);
    es_close_request(&request);
    if (!is_loaded) {
        clear_model(slot);
        return NULL;
    }
    for (const es_node *node = added->graph.body->first; node; node = node->next)
        if (node->graph_input >= 0)
            slot->formats[node->graph_input] =
                inputs ? EsViewTensor(inputs[node->graph_input])->desc.format
                       : node->outputs[0]->format;
    added->compilations++;
    return slot;
}

uint32_t EsCompileGraph(EsCSession *session, uint32_t id) {
    added_graph **place = enter(session, id, true);
    if (!place) return ES_FAILED;
    for (const es_node *node = (*place)->graph.body->first; node; node = node->next) {
        const EsCTensorHolder *input = node->graph_input >= 0 ? node->outputs[0] : NULL;
        if (input && (!input->has_shape || (input->rank && input->dims[0] == -2)))
            return leave(session, true);
    }
    return leave(session, (*place)->compilations || compile(session, *place, NULL));
}

static compiled *model_for(EsCSession *session, added_graph *added, EsCTensor *const *inputs) {
    for (int n = 0; n < MOST_MODELS; n++)
        if (model_serves(session, added, &added->models[n], inputs)) return &added->models[n];
    return compile(session, added, inputs);
}

uint32_t EsCompileGraphFor(EsCSession *session, uint32_t id, EsCTensor *const *inputs,
                           int64_t input_num) {
    added_graph **place = enter(session, id, true);
    if (!place) return ES_FAILED;
    const EsCGraphBuilder *graph = (*place)->graph.body;
    bool is_valid =
        ES_REQUIRE(input_num == graph->input_count, "graph \"%s\" has %lld inputs, not %lld",
                   graph->name, (long long)graph->input_count, (long long)input_num) &&
        es_check_list(inputs, input_num, "the list of inputs");
    for (int64_t n = 0; is_valid && n < input_num; n++) {
        const EsTensorDesc *desc = &EsViewTensor(inputs[n])->desc;
        is_valid = es_check_shape(desc->dims, desc->dim_num, false);
    }
    return leave(session, is_valid && model_for(session, *place, inputs));
}

/* Gives a tensor for each of the program's outputs, or none. */
static bool run_model(const EsCSession *session, ge_model *model, EsCTensor *const *inputs,
                      EsCTensor **results) {
    const ge_program *program = model->program;
    const int first_output = program->input_count + program->variable_count;
    ge_tensor *fed =
        (ge_tensor *)es_zeros((size_t)(program->input_count + program->output_count), sizeof *fed);
    if (!fed) return false;
    ge_tensor *given = fed + program->input_count;
    for (int n = 0; n < program->input_count; n++) {
        const EsTensorView *view = EsViewTensor(inputs[n]);
        fed[n].data = view->data;
        fed[n].rank = (int)view->desc.dim_num;
        memcpy(fed[n].shape, view->desc.dims, sizeof fed[n].shape);
    }
    for (int n = program->input_count; n < first_output; n++)
        model->memory[n] =
            EsViewTensor(&find_variable(session, program->ports[n].name)->value)->data;
    bool has_run = ES_REQUIRE(!ge_run(model, fed, given), "%s", model->error);
    for (int n = program->input_count; n < first_output; n++) model->memory[n] = NULL;
    for (int n = 0; has_run && n < program->output_count; n++)
        has_run = (results[n] = tensor_of(&program->ports[first_output + n], given[n].data,
                                          given[n].shape)) != NULL;
    for (int n = 0; !has_run && n < program->output_count; n++) EsFreeTensor(results[n]);
    free(fed);
    return has_run;
}

static bool check_call(const EsCGraphBuilder *graph, EsCTensor *const *inputs, int64_t input_num,
                       EsCTensor **outputs, int64_t output_num) {
    if (!ES_REQUIRE(input_num == graph->input_count && output_num == graph->output_count,
                    "graph \"%s\" has %lld inputs and %lld outputs, not %lld and %lld", graph->name,
                    (long long)graph->input_count, (long long)graph->output_count,
                    (long long)input_num, (long long)output_num) ||
        !es_check_list(inputs, input_num, "the list of inputs") ||
        !es_check_list(outputs, output_num, "the list of outputs"))
        return false;
    for (int64_t n = 0; n < input_num; n++) {
        char what[32];
        snprintf(what, sizeof what, "input %lld", (long long)n);
        if (!es_check_tensor(inputs[n], what)) return false;
    }
    return true;
}

uint32_t EsRunGraph(EsCSession *session, uint32_t id, EsCTensor *const *inputs, int64_t input_num,
                    EsCTensor **outputs, int64_t output_num) {
    added_graph **place = enter(session, id, true);
    if (!place) return ES_FAILED;
    added_graph *added = *place;
    if (!check_call(added->graph.body, inputs, input_num, outputs, output_num))
        return leave(session, false);
    compiled *chosen = model_for(session, added, inputs);
    if (!chosen) return leave(session, false);
    const ge_program *program = chosen->model.program;
    const ge_port *ports = program->ports + program->input_count + program->variable_count;
    EsCTensor **results = (EsCTensor **)es_zeros((size_t)program->output_count, sizeof *results);
    const bool has_run = results && run_model(session, &chosen->model, inputs, results);
    bool is_kept = has_run;
    for (int n = 0; has_run && n < program->output_count; n++) {
        if (n < output_num) outputs[n] = results[n];
        if (n >= output_num) is_kept &= set_variable(session, ports[n].name, results[n]);
    }
    free(results);
    return leave(session, is_kept);
}
