/* Element types, shapes, and tensors that hold data. */
#include "internal.h"

struct EsTensorBody {
    EsTensorView view;
    long references;
    void (*release)(void *);
    void *context;
};

#define ES_ROW(name, number, wire_number, bytes, numpy_name) \
    {C_##name, #name, wire_number, bytes, numpy_name},
static const es_type types[] = {ES_DATA_TYPES(ES_ROW)};
#undef ES_ROW

static const EsTensorView blank = {{C_DT_FLOAT, C_FORMAT_ND, 0, 0, {0}}, NULL, 0};

const es_type *es_type_of(C_DataType type) {
    for (size_t n = 0; n < sizeof types / sizeof *types; n++)
        if (types[n].type == type && type != C_DT_MAX) return &types[n];
    es_fail("there is no data type %d", (int)type);
    return NULL;
}

const es_type *es_type_named(const char *numpy_name) {
    for (size_t n = 0; n < sizeof types / sizeof *types; n++)
        if (!strcmp(types[n].numpy_name, numpy_name)) return &types[n];
    es_fail("there is no data type %s", numpy_name);
    return NULL;
}

bool EsCheckElementSize(C_DataType data_type, size_t bytes) {
    const es_type *type = es_type_of(data_type);
    return type && ES_REQUIRE(type->bytes == bytes, "an element of %s has %zu bytes, not %zu",
                              type->name, type->bytes, bytes);
}

const char *es_format_name(C_Format format) {
#define ES_ROW(name, number, layout) \
    if (format == number) return layout;
    ES_FORMATS(ES_ROW)
#undef ES_ROW
    es_fail("there is no format %d", (int)format);
    return NULL;
}

bool es_check_shape(const int64_t *dims, int64_t count, bool may_be_unknown) {
    if (!es_check_list(dims, count, "the shape") ||
        !ES_REQUIRE(count <= ES_MOST_AXES, "a shape may have at most %d sizes", ES_MOST_AXES))
        return false;
    const int64_t least = !may_be_unknown ? 0 : count == 1 ? -2 : -1;
    for (int axis = 0; axis < count; axis++)
        if (!ES_REQUIRE(dims[axis] >= least, "size %d of the shape is %lld", axis,
                        (long long)dims[axis]))
            return false;
    return true;
}

static bool measure(const EsTensorDesc *desc, size_t *bytes) {
    const es_type *type = es_type_of(desc->data_type);
    if (!type || !ES_REQUIRE(type->bytes, "a tensor cannot hold %s data", type->name) ||
        !es_check_shape(desc->dims, desc->dim_num, false))
        return false;
    bool overflows = false;
    *bytes = type->bytes;
    for (int axis = 0; axis < desc->dim_num; axis++)
        overflows |= __builtin_mul_overflow(*bytes, desc->dims[axis], bytes);
    return ES_REQUIRE(!overflows && *bytes <= (uint64_t)1 << 40, "the tensor is larger than 1 TiB");
}

bool es_check_tensor(const EsCTensor *tensor, const char *what) {
    const EsTensorView *view = EsViewTensor(tensor);
    size_t bytes = 0;
    return ES_REQUIRE(tensor, "%s is null", what) && measure(&view->desc, &bytes) &&
           ES_REQUIRE(view->bytes == bytes, "%s has %zu bytes of data where its shape needs %zu",
                      what, view->bytes, bytes);
}

const EsTensorView *EsViewTensor(const EsCTensor *tensor) {
    return tensor && tensor->body ? &tensor->body->view : &blank;
}

static bool give_body(EsCTensor *tensor) {
    if (!ES_REQUIRE(tensor, "the tensor is null")) return false;
    if (tensor->body) return true;
    tensor->body = (struct EsTensorBody *)calloc(1, sizeof *tensor->body);
    if (!ES_REQUIRE(tensor->body, "there is not enough memory")) return false;
    tensor->body->view = blank;
    tensor->body->references = 1;
    return true;
}

uint32_t EsDescribeTensor(EsCTensor *tensor, const EsTensorDesc *desc) {
    if (!ES_REQUIRE(desc, "the description is null") || !es_type_of(desc->data_type) ||
        !es_format_name(desc->format) || !es_check_shape(desc->dims, desc->dim_num, true) ||
        !give_body(tensor))
        return ES_FAILED;
    tensor->body->view.desc = *desc;
    return 0;
}

uint32_t EsSetTensorData(EsCTensor *tensor, const void *data, size_t bytes, void (*release)(void *),
                         void *context) {
    if (!ES_REQUIRE(data || !bytes, "the data is null") || !give_body(tensor)) return ES_FAILED;
    if (!release) {
        if (!(context = malloc(bytes ? bytes : 1))) return es_fail("there is not enough memory");
        data = bytes ? memcpy(context, data, bytes) : context;
        release = free;
    }
    struct EsTensorBody *body = tensor->body;
    if (body->release) body->release(body->context);
    body->view.data = (void *)(uintptr_t)data;
    body->view.bytes = bytes;
    body->release = release;
    body->context = context;
    return 0;
}

void EsShareTensor(EsCTensor *target, const EsCTensor *source) {
    if (!target) return;
    struct EsTensorBody *old = target->body;
    if ((target->body = source ? source->body : NULL))
        __atomic_add_fetch(&target->body->references, 1, __ATOMIC_RELAXED);
    if (!old || __atomic_sub_fetch(&old->references, 1, __ATOMIC_ACQ_REL)) return;
    if (old->release) old->release(old->context);
    free(old);
}

void EsFreeTensor(EsCTensor *tensor) {
    EsShareTensor(tensor, NULL);
    free(tensor);
}

/* A tensor that has no data yet, and how many bytes it needs. */
static EsCTensor *described(const int64_t *dims, int64_t count, C_DataType type, C_Format format,
                            size_t *bytes) {
    EsTensorDesc desc = {type, format, 0, count, {0}};
    if (!es_check_shape(dims, count, false)) return NULL;
    for (int axis = 0; axis < count; axis++) desc.dims[axis] = dims[axis];
    if (!measure(&desc, bytes)) return NULL;
    EsCTensor *tensor = (EsCTensor *)calloc(1, sizeof *tensor);
    if (ES_REQUIRE(tensor, "there is not enough memory") && !EsDescribeTensor(tensor, &desc))
        return tensor;
    free(tensor);
    return NULL;
}

EsCTensor *EsCreateEsCTensor(const void *data, const int64_t *dim, int64_t dim_num,
                             C_DataType data_type, C_Format format) {
    size_t bytes = 0;
    EsCTensor *tensor = described(dim, dim_num, data_type, format, &bytes);
    if (tensor && !EsSetTensorData(tensor, data, bytes, NULL, NULL)) return tensor;
    EsFreeTensor(tensor);
    return NULL;
}

EsCTensor *EsCreateEsCTensorFromFile(const char *data_file_path, const int64_t *dim,
                                     int64_t dim_num, C_DataType data_type, C_Format format) {
    const char *path = data_file_path;
    size_t bytes = 0;
    if (!ES_REQUIRE(path, "the path is null")) return NULL;
    EsCTensor *tensor = described(dim, dim_num, data_type, format, &bytes);
    if (!tensor) return NULL;
    void *data = malloc(bytes + 1);
    FILE *file = fopen(path, "rb");
    bool is_read = ES_REQUIRE(file, "cannot read %s: %s", path, strerror(errno)) &&
                   ES_REQUIRE(data, "there is not enough memory") &&
                   ES_REQUIRE(fread(data, 1, bytes, file) == bytes,
                              "%s does not hold the %zu bytes of the tensor", path, bytes);
    if (file) fclose(file);
    if (is_read && !EsSetTensorData(tensor, data, bytes, free, data)) return tensor;
    free(data);
    EsFreeTensor(tensor);
    return NULL;
}
