/* Which of a model's targets this CPU runs, and that target's weights. */
#include "private.h"

#ifdef __x86_64__
#include <cpuid.h>

/* For features that older compilers have no name for. */
static bool has_bit(unsigned subleaf, int word, int bit) {
    unsigned answer[4];
    return __get_cpuid_count(7, subleaf, answer, answer + 1, answer + 2, answer + 3) &&
           answer[word] >> bit & 1;
}
#endif

/* The chips' names of the targets that run here. As TARGETS of ge._runtime.target, the fastest is
 * first. The others are null. */
typedef struct chips {
    const char *names[6];
} chips;

#define CHIP(target, runs_here) ((runs_here) ? "cpu-" target : NULL)

static chips usable_chips(void) {
#ifdef __x86_64__
#define HAS __builtin_cpu_supports
    const bool sse4 = HAS("ssse3") && HAS("sse4.1") && HAS("sse4.2") && HAS("popcnt");
    const bool avx2 = sse4 && HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2");
    const bool avx512 = avx2 && HAS("avx512f") && HAS("avx512bw") && HAS("avx512cd") &&
                        HAS("avx512dq") && HAS("avx512vl");
    return (chips){{CHIP("avx512vnni", avx512 && has_bit(0, 2, 11)), CHIP("avx512", avx512),
                    CHIP("avx2vnni", avx2 && has_bit(1, 0, 4)), CHIP("avx2", avx2),
                    CHIP("sse4", sse4), CHIP("x86-64", true)}};
#elif defined(__aarch64__)
    return (chips){{CHIP("neondot", ge_has_dot_product_()), CHIP("neon", true)}};
#else
#error "anyge makes code only for x86-64 and AArch64"
#endif
}

int acl_rank_of_target(const char *name) {
    const chips usable = usable_chips();
    for (int rank = 0; rank < (int)(sizeof usable.names / sizeof *usable.names); rank++)
        if (usable.names[rank] && !strcmp(usable.names[rank] + strlen("cpu-"), name)) return rank;
    return -1;
}

const char *aclrtGetSocName(void) {
    const chips usable = usable_chips();
    const char *const *fastest = usable.names;
    while (!*fastest) fastest++;
    return *fastest;
}

typedef struct layout {
    ge_layout order;
    int64_t size;
} layout;

static bool read_layout(const es_json *listed, layout *read) {
    ge_layout *own = &read->order;
    int64_t *size = &read->size;
    int64_t *numbers[] = {&own->matrices, &own->rows,  &own->columns, &own->cell_bytes,
                          &own->width,    &own->terms, &own->flip};
    for (int n = 0; n < 7; n++)
        if ((uint64_t)(*numbers[n] = es_item(listed, n)->integer) > (uint64_t)1 << 48) return false;
    return own->width && own->terms && own->rows % own->terms == 0 &&
           !__builtin_mul_overflow((own->columns + own->width - 1) / own->width * own->width,
                                   own->matrices, size) &&
           !__builtin_mul_overflow(*size, own->rows, size) &&
           !__builtin_mul_overflow(*size, own->cell_bytes, size) && *size < 1LL << 48;
}

/* The sources are the first target's weights, and then the spare ones. */
static bool copy_weight(const acl_model *model, int64_t number, unsigned char *target,
                        const layout *to) {
    const es_json *first = es_member(model->manifest, "compiled");
    const es_json *offsets = es_member(first, "weight_offsets");
    const es_json *spare =
        es_item(es_member(model->manifest, "spare_weights"), number - offsets->count);
    const uint64_t start =
        (uint64_t)(spare->kind ? es_item(spare, 0) : es_item(offsets, number))->integer;
    layout from;
    if (!read_layout(
            spare->kind ? es_item(spare, 1) : es_item(es_member(first, "weight_layouts"), number),
            &from) ||
        memcmp(&from, to, offsetof(ge_layout, width)) || start > model->block.size ||
        (uint64_t)from.size > model->block.size - start)
        return false;
    ge_rearrange_((const char *)model->block.data + start, &from.order, (char *)target, &to->order);
    return true;
}

aclError acl_arrange_weights(acl_model *model, const es_json *code, const void **weights) {
    static const char misfit[] = "the weights of its target do not fit their sources";
    const es_json *sources = es_member(code, "weight_sources"),
                  *offsets = es_member(code, "weight_offsets");
    const es_json *layouts = es_member(code, "weight_layouts");
    *weights = model->block.data;
    if (!sources->kind) return ACL_SUCCESS;
    int64_t end = 8 * sources->count;
    layout own;
    for (int64_t n = 0; n < sources->count; n++) {
        end += -end & (GE_ALIGNMENT - 1);
        ACL_EXPECT_AS(ACL_ERROR_INVALID_FILE,
                      read_layout(es_item(layouts, n), &own) &&
                          es_item(offsets, n)->integer == end && (end += own.size) < 1LL << 48,
                      misfit);
    }
    unsigned char *block = acl_own(model, acl_aligned((size_t)end));
    if (!block) return ACL_ERROR_BAD_ALLOC;
    *weights = memset(block, 0, (size_t)(end / GE_ALIGNMENT + 1) * GE_ALIGNMENT);
    for (int64_t n = 0; n < sources->count; n++) {
        const int64_t start = ((int64_t *)(void *)block)[n] = offsets->items[n].integer;
        ACL_EXPECT_AS(ACL_ERROR_INVALID_FILE,
                      read_layout(&layouts->items[n], &own) &&
                          copy_weight(model, sources->items[n].integer, block + start, &own),
                      misfit);
    }
    return ACL_SUCCESS;
}
