/* What a model says of its inputs and outputs, from the `buffers` of its manifest. */
#include "private.h"

struct aclmdlDesc {
    acl_model *model;
};

aclmdlDesc *aclmdlCreateDesc(void) { return acl_new(ACL_DESCRIPTION, sizeof(aclmdlDesc)); }

aclError aclmdlGetDesc(aclmdlDesc *desc, uint32_t id) {
    ACL_LIVE(desc, ACL_DESCRIPTION);
    acl_model *model = acl_find_model(id);
    if (!model) return ACL_ERROR_INVALID_MODEL_ID;
    acl_release_model(desc->model);
    return desc->model = model, ACL_SUCCESS;
}

aclError aclmdlDestroyDesc(aclmdlDesc *desc) {
    if (!acl_forget(desc, ACL_DESCRIPTION)) return ACL_ERROR_INVALID_PARAM;
    acl_release_model(desc->model);
    return free(desc), ACL_SUCCESS;
}

acl_model *acl_described(const aclmdlDesc *desc) {
    const bool is_filled =
        acl_is_live(desc, ACL_DESCRIPTION) &&
        ES_REQUIRE(desc->model, "the description is empty: call aclmdlGetDesc first");
    return is_filled ? desc->model : NULL;
}

const es_json *acl_port(const es_json *side, size_t index) {
    const bool exists = side && ES_REQUIRE(index < (size_t)side->count,
                                           "the model has %lld %s, and none at index %zu",
                                           (long long)side->count, side->key, index);
    return exists ? &side->items[index] : NULL;
}

static const es_json *side_of(const aclmdlDesc *desc, bool is_input) {
    const acl_model *model = acl_described(desc);
    return !model ? NULL : is_input ? model->inputs : model->outputs;
}

static int64_t number_of(const es_json *side, size_t index, const char *key, int64_t otherwise) {
    const es_json *port = acl_port(side, index);
    return port ? es_member(port, key)->integer : otherwise;
}

static aclError find_index(const es_json *side, const char *name, size_t *index) {
    if (!side) return ACL_ERROR_INVALID_PARAM;
    ACL_EXPECT(name && index, "the name, or the place for its index, is null");
    /* An ONNX model's output, node:port:tensor, also answers to its tensor's name. */
    for (int is_whole = 1; is_whole >= 0; is_whole--)
        for (size_t n = 0; n < (size_t)side->count; n++) {
            const char *own = es_member(&side->items[n], "name")->text;
            const ptrdiff_t start = is_whole ? 0 : (ptrdiff_t)(strlen(own) - strlen(name));
            if ((is_whole || (start > 0 && own[start - 1] == ':')) && !strcmp(own + start, name))
                return *index = n, ACL_SUCCESS;
        }
    es_fail("none of the model's %s is named \"%s\"", side->key, name);
    return ACL_ERROR_INVALID_PARAM;
}

static aclError give_dims(const es_json *port, const aclTensorDesc *shape, aclmdlIODims *dims) {
    ACL_EXPECT(dims, "the place for the dims is null");
    *dims = (aclmdlIODims){"", (size_t)shape->rank, {0}};
    snprintf(dims->name, sizeof dims->name, "%s", es_member(port, "name")->text);
    memcpy(dims->dims, shape->dims, dims->dimCount * sizeof *dims->dims);
    return ACL_SUCCESS;
}

static aclError give_stated_dims(const es_json *port, const char *key, aclmdlIODims *dims) {
    aclTensorDesc shape;
    if (!port) return ACL_ERROR_INVALID_PARAM;
    acl_read_dims(es_member(port, key), &shape);
    return give_dims(port, &shape, dims);
}

#define DEFINE_SIDE(Side, is_input)                                                            \
    size_t aclmdlGetNum##Side##s(const aclmdlDesc *desc) {                                     \
        const es_json *side = side_of(desc, is_input);                                         \
        return side ? (size_t)side->count : 0;                                                 \
    }                                                                                          \
    size_t aclmdlGet##Side##SizeByIndex(const aclmdlDesc *desc, size_t index) {                \
        return (size_t)number_of(side_of(desc, is_input), index, "size", 0);                   \
    }                                                                                          \
    const char *aclmdlGet##Side##NameByIndex(const aclmdlDesc *desc, size_t index) {           \
        return es_member(acl_port(side_of(desc, is_input), index), "name")->text;              \
    }                                                                                          \
    aclError aclmdlGet##Side##IndexByName(const aclmdlDesc *desc, const char *name,            \
                                          size_t *index) {                                     \
        return find_index(side_of(desc, is_input), name, index);                               \
    }                                                                                          \
    aclDataType aclmdlGet##Side##DataType(const aclmdlDesc *desc, size_t index) {              \
        return (aclDataType)number_of(side_of(desc, is_input), index, "data_type", -1);        \
    }                                                                                          \
    aclFormat aclmdlGet##Side##Format(const aclmdlDesc *desc, size_t index) {                  \
        return (aclFormat)number_of(side_of(desc, is_input), index, "format", -1);             \
    }                                                                                          \
    aclError aclmdlGet##Side##Dims(const aclmdlDesc *desc, size_t index, aclmdlIODims *dims) { \
        return give_stated_dims(acl_port(side_of(desc, is_input), index), "dims", dims);       \
    }
DEFINE_SIDE(Input, true)
DEFINE_SIDE(Output, false)

aclError aclmdlGetInputDimsV2(const aclmdlDesc *desc, size_t index, aclmdlIODims *dims) {
    return give_stated_dims(acl_port(side_of(desc, true), index), "stored_dims", dims);
}

aclError aclmdlGetCurOutputDims(const aclmdlDesc *desc, size_t index, aclmdlIODims *dims) {
    const es_json *port = acl_port(side_of(desc, false), index);
    if (!port) return ACL_ERROR_INVALID_PARAM;
    pthread_mutex_lock(&desc->model->current_lock);
    const aclTensorDesc shape = desc->model->current[index];
    pthread_mutex_unlock(&desc->model->current_lock);
    return give_dims(port, &shape, dims);
}
