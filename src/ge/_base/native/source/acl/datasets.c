/* Buffers, descriptions of tensors, and the datasets that list them. */
#include "private.h"

aclDataBuffer *aclCreateDataBuffer(void *data, size_t size) {
    aclDataBuffer *buffer = acl_new(ACL_BUFFER, sizeof *buffer);
    if (buffer) *buffer = (aclDataBuffer){data, size};
    return buffer;
}

aclError aclUpdateDataBuffer(aclDataBuffer *buffer, void *data, size_t size) {
    ACL_LIVE(buffer, ACL_BUFFER);
    return *buffer = (aclDataBuffer){data, size}, ACL_SUCCESS;
}

aclError aclDestroyDataBuffer(const aclDataBuffer *buffer) {
    return acl_destroy(buffer, ACL_BUFFER);
}

void *aclGetDataBufferAddr(const aclDataBuffer *buffer) {
    return acl_is_live(buffer, ACL_BUFFER) ? buffer->data : NULL;
}

size_t aclGetDataBufferSizeV2(const aclDataBuffer *buffer) {
    return acl_is_live(buffer, ACL_BUFFER) ? buffer->size : 0;
}

uint32_t aclGetDataBufferSize(const aclDataBuffer *buffer) {
    const size_t size = aclGetDataBufferSizeV2(buffer);
    return ES_REQUIRE(size <= UINT32_MAX, "the size needs aclGetDataBufferSizeV2") ? (uint32_t)size
                                                                                   : 0;
}

aclTensorDesc *aclCreateTensorDesc(aclDataType type, int rank, const int64_t *dims,
                                   aclFormat format) {
    aclTensorDesc *desc =
        es_check_shape(dims, rank, true) ? acl_new(ACL_TENSOR, sizeof *desc) : NULL;
    if (desc) *desc = (aclTensorDesc){.type = type, .format = format, .rank = rank};
    for (int axis = 0; desc && axis < rank; axis++) desc->dims[axis] = dims[axis];
    return desc;
}

/* Some programs also destroy those that a dataset owns, which it then still has. */
void aclDestroyTensorDesc(const aclTensorDesc *desc) {
    if (desc && acl_is_live(desc, ACL_TENSOR) && !desc->is_owned) acl_destroy(desc, ACL_TENSOR);
}

aclDataType aclGetTensorDescType(const aclTensorDesc *desc) {
    return acl_is_live(desc, ACL_TENSOR) ? desc->type : ACL_DT_UNDEFINED;
}

aclFormat aclGetTensorDescFormat(const aclTensorDesc *desc) {
    return acl_is_live(desc, ACL_TENSOR) ? desc->format : ACL_FORMAT_UNDEFINED;
}

size_t aclGetTensorDescNumDims(const aclTensorDesc *desc) {
    return acl_is_live(desc, ACL_TENSOR) ? (size_t)desc->rank : 0;
}

size_t aclGetTensorDescElementCount(const aclTensorDesc *desc) {
    size_t count = acl_is_live(desc, ACL_TENSOR);
    for (int axis = 0; count && axis < desc->rank; axis++)
        if (desc->dims[axis] < 0 || __builtin_mul_overflow(count, desc->dims[axis], &count))
            return 0;
    return count;
}

size_t aclGetTensorDescSize(const aclTensorDesc *desc) {
    size_t size = aclGetTensorDescElementCount(desc);
    return !size || __builtin_mul_overflow(size, aclDataTypeSize(desc->type), &size) ? 0 : size;
}

aclError aclGetTensorDescDimV2(const aclTensorDesc *desc, size_t axis, int64_t *size) {
    ACL_LIVE(desc, ACL_TENSOR);
    ACL_GIVEN(size);
    ACL_EXPECT(axis < (size_t)desc->rank, "a tensor of rank %d has no axis %zu", desc->rank, axis);
    return *size = desc->dims[axis], ACL_SUCCESS;
}

int64_t aclGetTensorDescDim(const aclTensorDesc *desc, size_t axis) {
    int64_t size;
    return aclGetTensorDescDimV2(desc, axis, &size) ? -1 : size;
}

aclmdlDataset *aclmdlCreateDataset(void) {
    aclmdlDataset *dataset = acl_new(ACL_DATASET, sizeof *dataset);
    if (dataset) dataset->references = 1;
    return dataset;
}

void acl_release_dataset(aclmdlDataset *dataset) {
    if (__atomic_sub_fetch(&dataset->references, 1, __ATOMIC_ACQ_REL)) return;
    for (size_t n = 0; n < dataset->count; n++)
        if (dataset->entries[n].desc) acl_destroy(dataset->entries[n].desc, ACL_TENSOR);
    free(dataset->entries);
    free(dataset);
}

aclError aclmdlDestroyDataset(const aclmdlDataset *dataset) {
    if (!acl_forget(dataset, ACL_DATASET)) return ACL_ERROR_INVALID_PARAM;
    return acl_release_dataset((aclmdlDataset *)(uintptr_t)dataset), ACL_SUCCESS;
}

aclError aclmdlAddDatasetBuffer(aclmdlDataset *dataset, aclDataBuffer *buffer) {
    ACL_LIVE(dataset, ACL_DATASET);
    ACL_LIVE(buffer, ACL_BUFFER);
    acl_entry *entries = realloc(dataset->entries, (dataset->count + 1) * sizeof *entries);
    ACL_EXPECT_AS(ACL_ERROR_BAD_ALLOC, entries, "there is not enough memory");
    dataset->entries = entries;
    entries[dataset->count++] = (acl_entry){buffer, NULL, false};
    return ACL_SUCCESS;
}

static bool has_entry(const aclmdlDataset *dataset, size_t index) {
    return acl_is_live(dataset, ACL_DATASET) &&
           ES_REQUIRE(index < dataset->count, "a dataset of %zu buffers has none at index %zu",
                      dataset->count, index);
}

size_t aclmdlGetDatasetNumBuffers(const aclmdlDataset *dataset) {
    return acl_is_live(dataset, ACL_DATASET) ? dataset->count : 0;
}

aclDataBuffer *aclmdlGetDatasetBuffer(const aclmdlDataset *dataset, size_t index) {
    return has_entry(dataset, index) ? dataset->entries[index].buffer : NULL;
}

aclError acl_describe_entry(aclmdlDataset *dataset, size_t index, const aclTensorDesc *desc) {
    acl_entry *entry = &dataset->entries[index];
    if (!entry->desc && !(entry->desc = acl_new(ACL_TENSOR, sizeof *desc)))
        return ACL_ERROR_BAD_ALLOC;
    *entry->desc = *desc;
    entry->desc->is_owned = entry->is_described = true;
    return ACL_SUCCESS;
}

aclError aclmdlSetDatasetTensorDesc(aclmdlDataset *dataset, aclTensorDesc *desc, size_t index) {
    ACL_LIVE(desc, ACL_TENSOR);
    return has_entry(dataset, index) ? acl_describe_entry(dataset, index, desc)
                                     : ACL_ERROR_INVALID_PARAM;
}

aclTensorDesc *aclmdlGetDatasetTensorDesc(const aclmdlDataset *dataset, size_t index) {
    const bool is_described =
        has_entry(dataset, index) &&
        ES_REQUIRE(dataset->entries[index].is_described,
                   "nothing has described tensor %zu of the dataset yet", index);
    return is_described ? dataset->entries[index].desc : NULL;
}

aclError acl_write_entry(aclmdlDataset *dataset, size_t index, const void *data, size_t size) {
    if (!has_entry(dataset, index)) return ACL_ERROR_INVALID_PARAM;
    const aclDataBuffer *buffer = dataset->entries[index].buffer;
    ACL_LIVE(buffer, ACL_BUFFER);
    return aclrtMemcpy(buffer->data, buffer->size, data, size, ACL_MEMCPY_DEFAULT);
}
