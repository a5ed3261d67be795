/* Listing a model's gears, and choosing one. */
#include "private.h"

/* The model's gears if they are of that kind, and otherwise an empty list. */
static aclError gears_of(const aclmdlDesc *desc, const char *kind, const void *result,
                         const es_json **gears) {
    const acl_model *model = acl_described(desc);
    if (!model) return ACL_ERROR_INVALID_PARAM;
    ACL_EXPECT(result, "the place for the gears is null");
    *gears = strcmp(model->gear_kind, kind) ? es_member(NULL, "") : model->gears;
    ACL_EXPECT(!strcmp(kind, "dims") || (*gears)->count <= ACL_MAX_BATCH_NUM,
               "the model has more gears than the %d that fit", ACL_MAX_BATCH_NUM);
    return ACL_SUCCESS;
}

static uint64_t size_in(const es_json *gears, size_t gear, int position) {
    return (uint64_t)es_item(es_member(&gears->items[gear], "sizes"), position)->integer;
}

aclError aclmdlGetDynamicBatch(const aclmdlDesc *desc, aclmdlBatch *batch) {
    const es_json *gears;
    ACL_TRY(gears_of(desc, "batch", batch, &gears));
    batch->batchCount = (size_t)gears->count;
    for (size_t n = 0; n < batch->batchCount; n++) batch->batch[n] = size_in(gears, n, 0);
    return ACL_SUCCESS;
}

aclError aclmdlGetDynamicHW(const aclmdlDesc *desc, size_t index, aclmdlHW *sizes) {
    const es_json *gears;
    (void)index;
    ACL_TRY(gears_of(desc, "image", sizes, &gears));
    sizes->hwCount = (size_t)gears->count;
    for (size_t n = 0; n < sizes->hwCount; n++)
        for (int axis = 0; axis < 2; axis++) sizes->hw[n][axis] = size_in(gears, n, axis);
    return ACL_SUCCESS;
}

aclError aclmdlGetInputDynamicGearCount(const aclmdlDesc *desc, size_t index, size_t *count) {
    const es_json *gears;
    (void)index;
    ACL_TRY(gears_of(desc, "dims", count, &gears));
    return *count = (size_t)gears->count, ACL_SUCCESS;
}

/* Every size of every input, in a row. */
static aclError list_sizes(const es_json *gear, aclmdlIODims *dims) {
    const es_json *inputs = es_member(gear, "inputs");
    *dims = (aclmdlIODims){"", 0, {0}};
    for (int64_t n = 0; n < inputs->count; n++)
        for (int64_t axis = 0; axis < inputs->items[n].count; axis++) {
            ACL_EXPECT(dims->dimCount < ACL_MAX_DIM_CNT, "the inputs have too many sizes in all");
            dims->dims[dims->dimCount++] = inputs->items[n].items[axis].integer;
        }
    return ACL_SUCCESS;
}

aclError aclmdlGetInputDynamicDims(const aclmdlDesc *desc, size_t index, aclmdlIODims *dims,
                                   size_t count) {
    const es_json *gears;
    (void)index;
    ACL_TRY(gears_of(desc, "dims", count ? (const void *)dims : desc, &gears));
    ACL_EXPECT(count >= (size_t)gears->count, "the model has %lld gears, which do not fit in %zu",
               (long long)gears->count, count);
    for (int64_t n = 0; n < gears->count; n++) ACL_TRY(list_sizes(&gears->items[n], &dims[n]));
    return ACL_SUCCESS;
}

static void print_sizes(es_buffer *text, const acl_gear *gear) {
    for (int64_t n = 0; n < gear->count; n++) es_print(text, n ? ",%d" : "%d", gear->sizes[n]);
}

static acl_gear numbers_of(const es_json *gear) {
    const es_json *sizes = es_member(gear, "sizes");
    acl_gear numbers = {0, {0}};
    for (; numbers.count < sizes->count && numbers.count < ACL_MAX_DIM_CNT; numbers.count++)
        numbers.sizes[numbers.count] = (int32_t)sizes->items[numbers.count].integer;
    return numbers;
}

const es_json *acl_find_gear(const acl_model *model, const acl_gear *chosen) {
    for (int64_t n = 0; n < model->gears->count; n++) {
        const acl_gear own = numbers_of(&model->gears->items[n]);
        if (!memcmp(&own, chosen, sizeof own)) return &model->gears->items[n];
    }
    es_buffer text = {NULL, 0, 0, false};
    es_print(&text, chosen->sizes[0] ? "no gear of the model is " : "no gear has been set");
    if (chosen->sizes[0]) print_sizes(&text, chosen);
    for (int64_t n = 0; n < model->gears->count; n++) {
        const acl_gear own = numbers_of(&model->gears->items[n]);
        es_print(&text, n ? "; " : ": it has ");
        print_sizes(&text, &own);
    }
    es_fail("%.*s", (int)text.size, text.data ? (const char *)text.data : "");
    free(text.data);
    return NULL;
}

static const es_json *gear_with_dims(const acl_model *model, const aclmdlIODims *wanted) {
    aclmdlIODims own;
    for (int64_t n = 0; n < model->gears->count; n++)
        if (!list_sizes(&model->gears->items[n], &own) && own.dimCount == wanted->dimCount &&
            !memcmp(own.dims, wanted->dims, own.dimCount * sizeof *own.dims))
            return &model->gears->items[n];
    es_fail("no gear of the model has these sizes: list every size of every input, in order");
    return NULL;
}

/* The gear is that of `dims`, or without those, that of `numbers`. */
static aclError choose(acl_model *model, aclmdlDataset *inputs, const char *kind, acl_gear numbers,
                       const aclmdlIODims *dims) {
    ACL_LIVE(inputs, ACL_DATASET);
    ACL_EXPECT(model->gears->count && (dims || !strcmp(model->gear_kind, kind)),
               "the model has no %s gears: give its open sizes with aclmdlSetDatasetTensorDesc",
               kind);
    const size_t index = (size_t)model->fed_count;
    const es_json *gear = dims ? gear_with_dims(model, dims) : acl_find_gear(model, &numbers);
    if (!gear) return ACL_ERROR_INVALID_PARAM;
    numbers = numbers_of(gear);
    if (inputs->count > index)
        ACL_TRY(
            acl_write_entry(inputs, index, numbers.sizes, (size_t)numbers.count * sizeof(int32_t)));
    inputs->gear = numbers;
    for (size_t n = 0; n < inputs->count; n++) inputs->entries[n].is_described = false;
    pthread_mutex_lock(&model->current_lock);
    for (int64_t n = 0; n < model->outputs->count; n++)
        acl_read_dims(es_item(es_member(gear, "outputs"), n), &model->current[n]);
    pthread_mutex_unlock(&model->current_lock);
    return ACL_SUCCESS;
}

static aclError choose_by_id(uint32_t id, aclmdlDataset *inputs, const char *kind, acl_gear numbers,
                             const aclmdlIODims *dims) {
    acl_model *model = acl_find_model(id);
    if (!model) return ACL_ERROR_INVALID_MODEL_ID;
    const aclError code = choose(model, inputs, kind, numbers, dims);
    return acl_release_model(model), code;
}

static int32_t clamped(uint64_t size) { return size > INT32_MAX ? INT32_MAX : (int32_t)size; }

aclError aclmdlSetDynamicBatchSize(uint32_t id, aclmdlDataset *inputs, size_t index,
                                   uint64_t size) {
    (void)index;
    return choose_by_id(id, inputs, "batch", (acl_gear){1, {clamped(size)}}, NULL);
}

aclError aclmdlSetDynamicHWSize(uint32_t id, aclmdlDataset *inputs, size_t index, uint64_t height,
                                uint64_t width) {
    (void)index;
    return choose_by_id(id, inputs, "image", (acl_gear){2, {clamped(height), clamped(width)}},
                        NULL);
}

aclError aclmdlSetInputDynamicDims(uint32_t id, aclmdlDataset *inputs, size_t index,
                                   const aclmdlIODims *dims) {
    ACL_GIVEN(dims);
    (void)index;
    return choose_by_id(id, inputs, "dims", (acl_gear){0, {0}}, dims);
}
