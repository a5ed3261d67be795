/* From a model's manifest to the ge_program that `ge compile --emit c` would have written. */
#include "private.h"

#define REFUSE_UNLESS(...) ACL_EXPECT_AS(ACL_ERROR_API_NOT_SUPPORT, __VA_ARGS__)
#define EXPECT_SOUND(condition) \
    ACL_EXPECT_AS(ACL_ERROR_INVALID_FILE, condition, "its manifest is malformed")
#define FOR_ITEMS(each, list)                 \
    for (const es_json *each = (list)->items; \
         (list)->count && each < (list)->items + (list)->count; each++)

void *acl_own(acl_model *model, void *memory) {
    es_put(&model->own_memory, &memory, sizeof memory);
    if (!model->own_memory.has_failed) return memory;
    return free(memory), NULL;
}

static void *own_zeros(acl_model *model, int64_t count, size_t size) {
    return acl_own(model, es_zeros((size_t)count, size));
}

void acl_read_dims(const es_json *sizes, aclTensorDesc *desc) {
    desc->rank = sizes->count < GE_MOST_AXES ? (int)sizes->count : GE_MOST_AXES;
    for (int axis = 0; axis < desc->rank; axis++) desc->dims[axis] = sizes->items[axis].integer;
}

static aclError refuse_structures(const es_json *ports) {
    FOR_ITEMS (port, ports) {
        const es_json *form = es_member(port, "form");
        REFUSE_UNLESS(!strcmp(es_member(form, "kind")->text, "tensor") &&
                          strcmp(es_member(form, "dtype")->text, "string") &&
                          !es_member(form, "is_optional")->integer,
                      "\"%s\" is no plain tensor of numbers, so no buffer holds it: use ge.load",
                      es_member(port, "name")->text);
    }
    return ACL_SUCCESS;
}

/* The code for the fastest target that this CPU runs, unless the model needs Python. */
static aclError choose_code(const es_json *manifest, const es_json **chosen) {
    const es_json *first = es_member(manifest, "compiled");
    const es_json *others = es_member(manifest, "alternatives");
    ACL_TRY(refuse_structures(es_member(es_member(manifest, "description"), "inputs")));
    ACL_TRY(refuse_structures(es_member(es_member(manifest, "description"), "outputs")));
    REFUSE_UNLESS(first->kind == '{',
                  "it has no stored code, since it compiles at its first run, which needs Python: "
                  "give atc the rank of each input, and make axes and other such values constants");
    REFUSE_UNLESS(es_member(first, "interface")->integer == GE_INTERFACE &&
                      es_member(manifest, "buffers")->kind == '{',
                  "its code is from another release: load it in Python and save it once");
    FOR_ITEMS (call, es_member(first, "host_calls"))
        REFUSE_UNLESS(false, "%s: it is a host call, which runs Python",
                      es_member(call, "title")->text);
    FOR_ITEMS (pair, es_member(es_member(manifest, "options"), "carry"))
        REFUSE_UNLESS(false,
                      "it has carried state (\"%s\"), which ACL has no calls for: compile it "
                      "without carry, or with `ge compile --emit c`",
                      pair->key);
    char listed[256] = "";
    int best = -1;
    for (int64_t n = -1; n < others->count; n++) {
        const es_json *code = n < 0 ? first : &others->items[n];
        const char *target = es_member(code, "target")->text;
        const int rank = acl_rank_of_target(target);
        if (rank >= 0 && (best < 0 || rank < best)) best = rank, *chosen = code;
        snprintf(listed + strlen(listed), sizeof listed - strlen(listed), n < 0 ? "%s" : ", %s",
                 target);
    }
    REFUSE_UNLESS(best >= 0,
                  "it has no stored code for this CPU, only for %s: build it again here, "
                  "or add this CPU's target to atc's --target",
                  listed);
    return ACL_SUCCESS;
}

static int position_of(const es_json *names, const char *name) {
    for (int n = 0; n < names->count; n++)
        if (!strcmp(names->items[n].text, name)) return n;
    return -1;
}

/* `symbols` is null for an output. */
static aclError read_port(const es_json *tensor, const es_json *symbols, ge_port *port) {
    const es_type *type = es_type_named(es_item(tensor, 1)->text);
    const es_json *shape = es_item(tensor, 2);
    EXPECT_SOUND(type && type->bytes && shape->kind == '[' && shape->count <= GE_MOST_AXES);
    *port = (ge_port){es_item(tensor, 0)->text,
                      type->numpy_name,
                      (int64_t)type->bytes,
                      (int)shape->count,
                      {0},
                      0};
    for (int axis = 0; axis < port->rank; axis++) {
        const es_json *size = &shape->items[axis];
        const int symbol = symbols && size->kind == '"' ? position_of(symbols, size->text) : 0;
        EXPECT_SOUND(symbol >= 0 && size->integer >= 0);
        port->shape[axis] = size->kind == '"' ? -1 - symbol : size->integer;
    }
    return ACL_SUCCESS;
}

/* The variable that an output is the next value of. -1 is for one that stands for an input. */
static aclError find_home(const ge_program *program, const ge_port *next, int *home) {
    for (*home = program->variable_count - 1; *home >= 0; --*home) {
        const ge_port *held = &program->ports[program->input_count + *home];
        if (!strcmp(held->name, next->name) && !strcmp(held->type, next->type) &&
            held->rank == next->rank && !memcmp(held->shape, next->shape, sizeof held->shape))
            return ACL_SUCCESS;
    }
    REFUSE_UNLESS(acl_reference_in(next->name),
                  "variable \"%s\" needs a first value, and must keep its shape and type, in C",
                  next->name);
    return ACL_SUCCESS;
}

static aclError read_ports(acl_model *model, const es_json *code) {
    ge_program *program = &model->program;
    const es_json *inputs = es_member(code, "inputs"), *outputs = es_member(code, "outputs");
    program->input_count = (int)es_member(model->manifest, "inputs")->count;
    program->variable_count = (int)inputs->count - program->input_count;
    program->output_count = (int)model->outputs->count;
    program->assigned_count = (int)outputs->count - program->output_count;
    EXPECT_SOUND(program->variable_count >= 0 && program->assigned_count >= 0 &&
                 model->fed_count >= 0 && model->fed_count <= program->input_count);
    ge_port *ports = own_zeros(model, inputs->count + outputs->count, sizeof *ports);
    int *assigned = own_zeros(model, program->assigned_count, sizeof *assigned);
    if (!(program->ports = ports) || !(program->assigned = assigned)) return ACL_ERROR_BAD_ALLOC;
    FOR_ITEMS (tensor, inputs) {
        ACL_TRY(read_port(tensor, es_member(code, "symbols"), ports));
        ports++->detail = 1; /* if it is a variable, it is none of a state */
    }
    for (int n = 0; n < outputs->count; n++)
        ACL_TRY(read_port(&outputs->items[n], NULL, &ports[n]));
    for (int n = 0; n < program->assigned_count; n++)
        ACL_TRY(find_home(program, &ports[program->output_count + n], &assigned[n]));
    FOR_ITEMS (late, es_member(code, "late_outputs")) {
        EXPECT_SOUND(late->integer >= 0 && late->integer < outputs->count);
        ports[late->integer].detail = GE_MEMORY_OF_CODE;
    }
    FOR_ITEMS (pair, es_member(code, "in_place")) {
        const int64_t output = es_item(pair, 0)->integer, number = output - program->output_count;
        EXPECT_SOUND(number >= 0 && output < outputs->count && assigned[number] >= 0);
        ports[output].detail = GE_MEMORY_OF_VARIABLE;
    }
    return ACL_SUCCESS;
}

/* The texts around each {} of a Python template, in which a brace is doubled. */
static aclError split_message(acl_model *model, const char *message, const char **texts) {
    char *out = own_zeros(model, (int64_t)strlen(message), 1);
    if (!(*texts = out)) return ACL_ERROR_BAD_ALLOC;
    for (int count = 1; *message; message++) {
        const bool is_field = message[0] == '{' && message[1] == '}' && count < 5;
        *out++ = is_field ? '\0' : *message;
        if (is_field) texts[count++] = out;
        message += is_field || (strchr("{}", *message) && message[1] == *message);
    }
    return ACL_SUCCESS;
}

static aclError read_texts(acl_model *model, const es_json *code) {
    const es_json *symbols = es_member(code, "symbols"), *failures = es_member(code, "failures");
    const char **names = own_zeros(model, symbols->count, sizeof *names);
    void *messages = own_zeros(model, failures->count, sizeof *model->program.failures);
    if (!names || !messages) return ACL_ERROR_BAD_ALLOC;
    for (int n = 0; n < symbols->count; n++) names[n] = symbols->items[n].text;
    for (int n = 0; n < failures->count; n++)
        ACL_TRY(split_message(model, es_item(&failures->items[n], 1)->text,
                              (const char **)messages + 5 * n));
    model->program.symbols = names;
    model->program.symbol_count = (int)symbols->count;
    model->program.failures = messages;
    return ACL_SUCCESS;
}

/* The first model's image of the pool serves them all, since its threads never end. */
static aclError link_code(acl_model *model, const es_json *code) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static acl_image pool;
    ge_program *program = &model->program;
    es_span own, shared;
    if (!acl_slice(model->file.parts[PART_CODE], es_member(code, "code"), &own) ||
        !acl_slice(model->file.parts[PART_POOL_CODE], es_member(code, "pool_code"), &shared))
        return ACL_ERROR_INVALID_FILE;
    ACL_TRY(acl_map_image(&model->image, own));
    pthread_mutex_lock(&lock);
    const aclError problem = pool.start ? ACL_SUCCESS : acl_map_image(&pool, shared);
    if (problem) acl_unmap_image(&pool);
    pthread_mutex_unlock(&lock);
    if (problem) return problem;
    program->measure = (void (*)(int64_t *, int64_t *))acl_export(&model->image, "measure");
    program->run = (void (*)(int64_t *, int64_t *, int64_t *))acl_export(&model->image, "run");
    program->dispatch = (void (*)(void))acl_export(&pool, "dispatch");
    program->work = (void *(*)(void *))acl_export(&pool, "work");
    const bool is_whole = program->measure && program->run && program->dispatch && program->work;
    return is_whole ? ACL_SUCCESS : ACL_ERROR_INVALID_FILE;
}

static aclError find_block(acl_model *model) {
    const es_json *files = es_member(model->manifest, "weight_files");
    const es_span part = model->file.parts[PART_WEIGHTS];
    const size_t padding = -(uintptr_t)part.data % GE_ALIGNMENT;
    EXPECT_SOUND(part.data && padding <= part.size);
    model->block = (es_span){part.data + padding, part.size - padding};
    if (files->kind == '[') {
        es_span read = {NULL, 0};
        const aclError code = acl_read_weight_files(model->file.path, files, &read);
        if (!acl_own(model, (void *)(uintptr_t)read.data) || code)
            return code ? code : ACL_ERROR_BAD_ALLOC;
        model->block = read;
    }
    EXPECT_SOUND((uint64_t)es_member(model->manifest, "packed_bytes")->integer <=
                 model->block.size);
    return ACL_SUCCESS;
}

aclError acl_open_model(acl_model *model) {
    const es_json *code = NULL;
    const void *weights;
    if (!(model->manifest = es_parse_json(model->file.parts[PART_MANIFEST])))
        return ACL_ERROR_INVALID_FILE;
    ACL_TRY(choose_code(model->manifest, &code));
    const es_json *buffers = es_member(model->manifest, "buffers");
    model->inputs = es_member(buffers, "inputs");
    model->outputs = es_member(buffers, "outputs");
    model->gears = es_member(buffers, "gears");
    model->gear_kind = es_member(buffers, "gear_kind")->text;
    model->fed_count = (int)model->inputs->count - (model->gears->count > 0);
    model->program.slot_count = (int)es_member(code, "slot_count")->integer;
    model->current = own_zeros(model, model->outputs->count, sizeof *model->current);
    if (!model->current) return ACL_ERROR_BAD_ALLOC;
    for (int n = 0; n < model->outputs->count; n++)
        acl_read_dims(es_member(&model->outputs->items[n], "dims"), &model->current[n]);
    ACL_TRY(read_ports(model, code));
    ACL_TRY(read_texts(model, code));
    ACL_TRY(find_block(model));
    ACL_TRY(acl_arrange_weights(model, code, &weights));
    ACL_TRY(link_code(model, code));
    model->runner.program = &model->program;
    ACL_EXPECT_AS(ACL_ERROR_BAD_ALLOC, !ge_prepare_(&model->runner, weights, ge_usable_cores_()),
                  "%s", model->runner.error);
    return acl_share_variables(model);
}

void acl_close_model(acl_model *model) {
    const ge_program *program = &model->program;
    for (int n = 0; model->runner.memory && n < program->variable_count; n++)
        model->runner.memory[program->input_count + n] = NULL; /* they are only lent */
    ge_close(&model->runner);
    acl_unmap_image(&model->image);
    for (size_t n = 0; n < model->own_memory.size / sizeof(void *); n++)
        free(((void **)(void *)model->own_memory.data)[n]);
    free(model->own_memory.data);
    es_free_json(model->manifest);
    free(model->file.data);
}
