/* Running a model on datasets, at once or on a stream. */
#include "private.h"

/* A buffer as it was when the run was asked for. */
typedef struct argument {
    aclDataBuffer held;
    bool is_described;
    aclTensorDesc desc;
} argument;

typedef struct call {
    acl_model *model;
    aclmdlDataset *results;
    acl_gear gear;
    const void *late_gear; /* its input, if no setter wrote that: the stream may yet copy into it */
    argument *inputs, *outputs;
    ge_tensor *fed, *given;
} call;

static aclError copy_dataset(const aclmdlDataset *dataset, size_t count, argument *arguments) {
    for (size_t n = 0; n < count; n++) {
        const acl_entry *entry = &dataset->entries[n];
        ACL_LIVE(entry->buffer, ACL_BUFFER);
        arguments[n].held = *entry->buffer;
        if ((arguments[n].is_described = entry->is_described)) arguments[n].desc = *entry->desc;
    }
    return ACL_SUCCESS;
}

static aclError note_gear(call *own, const aclmdlDataset *inputs) {
    const acl_model *model = own->model;
    own->gear = inputs->gear;
    if (inputs->count == (size_t)model->fed_count) return ACL_SUCCESS;
    const aclDataBuffer *buffer = inputs->entries[model->fed_count].buffer;
    const size_t size = (size_t)es_member(&model->inputs->items[model->fed_count], "size")->integer;
    ACL_LIVE(buffer, ACL_BUFFER);
    ACL_EXPECT(buffer->data && buffer->size >= size && size <= sizeof own->gear.sizes,
               "input \"%s\" needs %zu bytes", ACL_DYNAMIC_TENSOR_NAME, size);
    if (!own->gear.count || memcmp(buffer->data, own->gear.sizes, size)) {
        own->gear = (acl_gear){(int64_t)(size / sizeof(int32_t)), {0}};
        own->late_gear = buffer->data;
    }
    return ACL_SUCCESS;
}

static bool is_open(const ge_port *port) {
    for (int axis = 0; axis < port->rank; axis++)
        if (port->shape[axis] < 0) return true;
    return false;
}

static aclError check_room(const char *side, const ge_port *port, const int64_t *shape,
                           const aclDataBuffer *held) {
    size_t bytes = (size_t)port->element_bytes;
    for (int axis = 0; axis < port->rank; axis++)
        ACL_EXPECT(shape[axis] >= 0 && !__builtin_mul_overflow(bytes, shape[axis], &bytes),
                   "%s \"%s\" has size %lld on axis %d", side, port->name, (long long)shape[axis],
                   axis);
    ACL_EXPECT(bytes <= held->size, "%s \"%s\" needs %zu bytes, but its buffer has %zu", side,
               port->name, bytes, held->size);
    return ACL_SUCCESS;
}

/* A described shape must lie in the ranges, or be one of the gears, that the model was built for.
 */
static aclError check_limits(const acl_model *model, int position, const aclTensorDesc *desc) {
    const ge_port *port = &model->program.ports[position];
    const es_json *ranges =
        es_member(es_member(es_member(model->manifest, "limits"), "shapes"), port->name);
    for (int axis = 0; axis < desc->rank && axis < ranges->count; axis++) {
        const es_json *low = es_item(&ranges->items[axis], 0),
                      *high = es_item(&ranges->items[axis], 1);
        const int64_t size = desc->dims[axis];
        ACL_EXPECT(
            size >= low->integer && (high->kind != '0' || size <= high->integer),
            "input \"%s\" has size %lld on axis %d, outside the range that the model was built for",
            port->name, (long long)size, axis);
    }
    bool is_allowed = !model->gears->count;
    for (int64_t n = 0; !is_allowed && n < model->gears->count; n++) {
        aclTensorDesc own;
        acl_read_dims(es_item(es_member(&model->gears->items[n], "inputs"), position), &own);
        is_allowed = own.rank == desc->rank &&
                     !memcmp(own.dims, desc->dims, (size_t)own.rank * sizeof(int64_t));
    }
    ACL_EXPECT(is_allowed, "no gear of the model has that shape for input \"%s\"", port->name);
    return ACL_SUCCESS;
}

/* `gear` is found when an input first needs it. Inputs past those with buffers have no elements. */
static aclError feed(call *own, int position, const es_json **gear) {
    const acl_model *model = own->model;
    const ge_port *port = &model->program.ports[position];
    const es_json *stated = position < model->fed_count ? &model->inputs->items[position] : NULL;
    const argument *input = &own->inputs[position];
    aclTensorDesc desc = {.rank = port->rank};
    memcpy(desc.dims, port->shape, sizeof desc.dims);
    if (es_member(stated, "aipp")->integer == ACL_DATA_WITH_DYNAMIC_AIPP) {
        const size_t most = (size_t)es_member(stated, "size")->integer;
        desc.dims[0] = (int64_t)(input->held.size < most ? input->held.size : most);
    } else if (input->is_described) {
        desc = input->desc;
        ACL_EXPECT(
            desc.type == ACL_DT_UNDEFINED || desc.type == es_member(stated, "data_type")->integer,
            "input \"%s\" must be %s, not of type %d", port->name, port->type, desc.type);
        ACL_EXPECT(desc.rank == port->rank, "input \"%s\" has rank %d where %d is expected",
                   port->name, desc.rank, port->rank);
        ACL_TRY(check_limits(model, position, &desc));
    } else if (is_open(port)) {
        ACL_EXPECT(model->gears->count,
                   "the shape of input \"%s\" is open: give it with aclmdlSetDatasetTensorDesc",
                   port->name);
        if (!*gear && !(*gear = acl_find_gear(model, &own->gear))) return ACL_ERROR_INVALID_PARAM;
        acl_read_dims(es_item(es_member(*gear, "inputs"), position), &desc);
    }
    own->fed[position].data = input->held.data;
    own->fed[position].rank = desc.rank;
    memcpy(own->fed[position].shape, desc.dims, sizeof desc.dims);
    return check_room("input", port, desc.dims, &input->held);
}

/* What can be checked before the run is, so that a refused call changes no variable. */
static aclError bind(call *own) {
    const ge_program *program = &own->model->program;
    const ge_port *outputs = program->ports + program->input_count + program->variable_count;
    const es_json *gear = NULL;
    if (own->late_gear)
        memcpy(own->gear.sizes, own->late_gear, (size_t)own->gear.count * sizeof(int32_t));
    for (int n = 0; n < program->input_count; n++) ACL_TRY(feed(own, n, &gear));
    for (int n = 0; n < program->output_count; n++)
        if (own->outputs[n].held.data && !is_open(&outputs[n]))
            ACL_TRY(check_room("output", &outputs[n], outputs[n].shape, &own->outputs[n].held));
    return ACL_SUCCESS;
}

/* Whether the code may write an output straight into the caller's buffer. */
static bool can_lend(const call *own, const ge_port *port, const aclDataBuffer *held) {
    const uintptr_t start = (uintptr_t)held->data;
    if (port->detail != GE_MEMORY_OF_MODEL || is_open(port) || !start || start % GE_ALIGNMENT)
        return false;
    for (int n = 0; n < own->model->fed_count; n++) {
        const uintptr_t input = (uintptr_t)own->inputs[n].held.data;
        if (input <= start + held->size && start < input + own->inputs[n].held.size) return false;
    }
    return true;
}

static aclError run_code(call *own) {
    ge_model *runner = &own->model->runner;
    const ge_program *program = runner->program;
    const int first = program->input_count + program->variable_count;
    for (int n = 0; n < program->output_count; n++) {
        const ge_port *port = &program->ports[first + n];
        if (!can_lend(own, port, &own->outputs[n].held)) continue;
        free(runner->memory[first + n]);
        runner->memory[first + n] = own->outputs[n].held.data;
        runner->capacity[first + n] =
            ge_bytes_(port, port->shape) + 1; /* so it is never replaced */
    }
    const bool has_failed = ge_run(runner, own->fed, own->given);
    for (int n = 0; n < program->output_count; n++)
        if (runner->memory[first + n] == own->outputs[n].held.data) {
            runner->memory[first + n] = NULL;
            runner->capacity[first + n] = 0;
        }
    ACL_EXPECT(!has_failed, "%s", runner->error);
    return ACL_SUCCESS;
}

static aclError deliver(call *own, int position) {
    acl_model *model = own->model;
    const ge_program *program = &model->program;
    const ge_port *port =
        &program->ports[program->input_count + program->variable_count + position];
    const ge_tensor *result = &own->given[position];
    const size_t bytes = (size_t)ge_bytes_(port, result->shape);
    aclDataBuffer *held = &own->outputs[position].held;
    if (!held->data && bytes) {
        aclDataBuffer *buffer = own->results->entries[position].buffer;
        ACL_LIVE(buffer, ACL_BUFFER);
        ACL_TRY(aclrtMallocHost(&held->data, held->size = bytes));
        *buffer = *held;
    }
    ACL_TRY(check_room("output", port, result->shape, held));
    if (bytes && held->data != result->data) memcpy(held->data, result->data, bytes);
    const es_json *stated = &model->outputs->items[position];
    aclTensorDesc desc = {.type = (aclDataType)es_member(stated, "data_type")->integer,
                          .format = (aclFormat)es_member(stated, "format")->integer,
                          .rank = result->rank};
    memcpy(desc.dims, result->shape, sizeof desc.dims);
    pthread_mutex_lock(&model->current_lock);
    model->current[position] = desc;
    pthread_mutex_unlock(&model->current_lock);
    return acl_describe_entry(own->results, (size_t)position, &desc);
}

const char *acl_reference_in(const char *name) {
    static const char start[] = "\xC0\x80input "; /* as reference_name of ge.ops.core.state */
    return strncmp(name, start, strlen(start)) ? NULL : name + strlen(start);
}

/* A RefData input gets the value that the run has assigned to it. */
static aclError write_back(const call *own, int port) {
    const ge_model *runner = &own->model->runner;
    const ge_port *ports = runner->program->ports;
    const char *name = acl_reference_in(ports[port].name);
    for (int n = 0; name && n < own->model->fed_count; n++)
        if (!strcmp(ports[n].name, name))
            return aclrtMemcpy(own->inputs[n].held.data, own->inputs[n].held.size,
                               runner->memory[port],
                               (size_t)ge_bytes_(&ports[port], ge_output_shape_(runner, port)),
                               ACL_MEMCPY_DEFAULT);
    return ACL_SUCCESS;
}

static aclError run(call *own) {
    const ge_program *program = &own->model->program;
    const int end = ge_port_count_(program);
    ACL_TRY(run_code(own));
    for (int port = end - program->assigned_count; port < end; port++)
        ACL_TRY(write_back(own, port));
    for (int n = 0; n < program->output_count; n++) ACL_TRY(deliver(own, n));
    return ACL_SUCCESS;
}

static uint32_t perform(void *context) {
    call *own = context;
    acl_model *model = own->model;
    pthread_mutex_t *lock = model->program.variable_count ? &model->variables->lock : &model->lock;
    aclError code = own->late_gear ? bind(own) : ACL_SUCCESS;
    pthread_mutex_lock(lock);
    if (!code) code = run(own);
    pthread_mutex_unlock(lock);
    acl_release_dataset(own->results);
    acl_release_model(model);
    free(own);
    return (uint32_t)code;
}

static aclError prepare(acl_model *model, const aclmdlDataset *inputs, aclmdlDataset *outputs,
                        call **made) {
    const ge_program *program = &model->program;
    const size_t count = (size_t)(program->input_count + program->output_count);
    ACL_LIVE(inputs, ACL_DATASET);
    ACL_LIVE(outputs, ACL_DATASET);
    ACL_EXPECT(
        inputs->count == (size_t)model->inputs->count || inputs->count == (size_t)model->fed_count,
        "the model has %lld inputs, but their dataset %zu buffers", (long long)model->inputs->count,
        inputs->count);
    ACL_EXPECT(outputs->count == (size_t)program->output_count,
               "the model has %d outputs, but their dataset %zu buffers", program->output_count,
               outputs->count);
    call *own = *made = es_zeros(0, sizeof *own + count * (sizeof(argument) + sizeof(ge_tensor)));
    if (!own) return ACL_ERROR_BAD_ALLOC;
    own->model = model;
    own->results = outputs;
    own->outputs = (own->inputs = (argument *)(own + 1)) + program->input_count;
    own->given = (own->fed = (ge_tensor *)(own->inputs + count)) + program->input_count;
    ACL_TRY(copy_dataset(inputs, (size_t)model->fed_count, own->inputs));
    ACL_TRY(copy_dataset(outputs, outputs->count, own->outputs));
    ACL_TRY(note_gear(own, inputs));
    return own->late_gear ? ACL_SUCCESS : bind(own);
}

aclError aclmdlExecuteAsync(uint32_t id, const aclmdlDataset *inputs, aclmdlDataset *outputs,
                            aclrtStream stream) {
    acl_model *model = acl_find_model(id);
    call *own = NULL;
    if (!model) return ACL_ERROR_INVALID_MODEL_ID;
    aclError code = prepare(model, inputs, outputs, &own);
    if (code) return free(own), acl_release_model(model), code;
    __atomic_add_fetch(&outputs->references, 1, __ATOMIC_RELAXED);
    if (!(code = acl_submit(stream, perform, own)) || !stream) return code;
    acl_release_dataset(outputs);
    return acl_release_model(model), code;
}

aclError aclmdlExecute(uint32_t id, const aclmdlDataset *inputs, aclmdlDataset *outputs) {
    return aclmdlExecuteAsync(id, inputs, outputs, NULL);
}
