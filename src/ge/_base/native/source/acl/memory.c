/* Memory, and the types of its elements. */
#include "private.h"

void *acl_aligned(size_t size) {
    const size_t rounded = (size / GE_ALIGNMENT + 1) * GE_ALIGNMENT;
    char *memory = size <= (uint64_t)1 << 48 ? aligned_alloc(GE_ALIGNMENT, rounded) : NULL;
    if (!ES_REQUIRE(memory, "there is not enough memory for %zu bytes", size)) return NULL;
    ge_prefer_large_pages_(memory, size);
    return memory;
}

aclError aclrtMallocHost(void **memory, size_t size) {
    ACL_GIVEN(memory);
    ACL_EXPECT(size, "a block of memory cannot have size 0");
    void *block = acl_aligned(size);
    if (!acl_record(block, ACL_MEMORY)) return free(block), ACL_ERROR_BAD_ALLOC;
    /* Old bytes could pass for a gear that was never set. */
    *memory = memset(block, 0, size < sizeof(acl_gear) ? size : sizeof(acl_gear));
    return ACL_SUCCESS;
}

aclError aclrtMalloc(void **memory, size_t size, aclrtMemMallocPolicy policy) {
    (void)policy;
    return aclrtMallocHost(memory, size);
}

aclError aclrtFree(void *memory) { return acl_destroy(memory, ACL_MEMORY); }
aclError aclrtFreeHost(void *memory) { return aclrtFree(memory); }

aclError aclrtGetMemInfo(aclrtMemAttr kind, size_t *free_bytes, size_t *total_bytes) {
    (void)kind;
    ACL_GIVEN(free_bytes);
    ACL_GIVEN(total_bytes);
    *free_bytes = (size_t)sysconf(_SC_AVPHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    *total_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return ACL_SUCCESS;
}

/* A copy, or without a source, a fill. */
typedef struct transfer {
    void *target;
    const void *source;
    size_t count;
    int value;
} transfer;

static uint32_t do_transfer(void *context) {
    const transfer *job = context;
    if (job->source) memmove(job->target, job->source, job->count);
    if (!job->source) memset(job->target, job->value, job->count);
    free(context);
    return 0;
}

static aclError submit_transfer(transfer job, size_t room, aclrtStream stream) {
    ACL_EXPECT(job.count <= room, "%zu bytes do not fit in %zu", job.count, room);
    if (!job.count) return ACL_SUCCESS;
    ACL_EXPECT(job.target, "the target is null");
    transfer *copy = es_zeros(0, sizeof *copy);
    if (!copy) return ACL_ERROR_BAD_ALLOC;
    *copy = job;
    return acl_submit(stream, do_transfer, copy);
}

aclError aclrtMemsetAsync(void *memory, size_t room, int32_t value, size_t count,
                          aclrtStream stream) {
    return submit_transfer((transfer){memory, NULL, count, value}, room, stream);
}

aclError aclrtMemcpyAsync(void *target, size_t room, const void *source, size_t count,
                          aclrtMemcpyKind kind, aclrtStream stream) {
    (void)kind;
    ACL_EXPECT(source || !count, "the source is null");
    return submit_transfer((transfer){target, source, count, 0}, room, stream);
}

aclError aclrtMemset(void *memory, size_t room, int32_t value, size_t count) {
    return aclrtMemsetAsync(memory, room, value, count, NULL);
}

aclError aclrtMemcpy(void *target, size_t room, const void *source, size_t count,
                     aclrtMemcpyKind kind) {
    return aclrtMemcpyAsync(target, room, source, count, kind, NULL);
}

size_t aclDataTypeSize(aclDataType type) {
    const es_type *found = type == ACL_DT_UNDEFINED ? NULL : es_type_of((C_DataType)type);
    return found ? found->bytes : 0;
}

float aclFloat16ToFloat(aclFloat16 value) {
    const int exponent = value >> 10 & 31, fraction = value & 1023;
    float size =
        ldexpf((float)(exponent ? fraction + 1024 : fraction), (exponent ? exponent : 1) - 25);
    if (exponent == 31) size = fraction ? NAN : INFINITY;
    return value >> 15 ? -size : size;
}

aclFloat16 aclFloatToFloat16(float value) {
    const int sign = signbit(value) ? 0x8000 : 0;
    const float size = fabsf(value);
    if (!(size < 65520)) return (aclFloat16)(sign | (isnan(value) ? 0x7E00 : 0x7C00));
    /* The leading bit adds one to the exponent's field, and so does rounding up to the next power.
     */
    const int exponent = size < 0x1p-14f ? -14 : ilogbf(size);
    return (aclFloat16)(sign | (((exponent + 14) << 10) + (int)rintf(ldexpf(size, 10 - exponent))));
}
