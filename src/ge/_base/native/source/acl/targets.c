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

/* As Layout of ge._runtime.layouts. */
typedef struct layout {
    int64_t matrices, rows, columns, cell_bytes, width, terms, flip, size;
} layout;

static bool read_layout(const es_json *listed, layout *own) {
    int64_t *numbers[] = {&own->matrices, &own->rows,  &own->columns, &own->cell_bytes,
                          &own->width,    &own->terms, &own->flip};
    for (int n = 0; n < 7; n++)
        if ((uint64_t)(*numbers[n] = es_item(listed, n)->integer) > (uint64_t)1 << 48) return false;
    return own->width && own->terms && own->rows % own->terms == 0 &&
           !__builtin_mul_overflow((own->columns + own->width - 1) / own->width * own->width,
                                   own->matrices, &own->size) &&
           !__builtin_mul_overflow(own->size, own->rows, &own->size) &&
           !__builtin_mul_overflow(own->size, own->cell_bytes, &own->size) && own->size < 1LL << 48;
}

static int64_t offset_of(const layout *own, int64_t matrix, int64_t row, int64_t column) {
    const int64_t panel =
        matrix * ((own->columns + own->width - 1) / own->width) + column / own->width;
    const int64_t group = panel * (own->rows / own->terms) + row / own->terms;
    return ((group * own->width + column % own->width) * own->terms + row % own->terms) *
           own->cell_bytes;
}

static void rearrange(const unsigned char *source, const layout *from, unsigned char *target,
                      const layout *to) {
    const int64_t cell = to->cell_bytes;
    for (int64_t matrix = 0; matrix < to->matrices; matrix++)
        for (int64_t row = 0; row < to->rows; row++)
            for (int64_t column = 0, run; column < to->columns; column += run) {
                /* So many columns lie in one panel of each. */
                run = to->columns - column;
                if (run > to->width - column % to->width) run = to->width - column % to->width;
                if (run > from->width - column % from->width)
                    run = from->width - column % from->width;
                const unsigned char *given = source + offset_of(from, matrix, row, column);
                unsigned char *made = target + offset_of(to, matrix, row, column);
                if (from->terms == 1 && to->terms == 1 && from->flip == to->flip) {
                    memcpy(made, given, (size_t)(run * cell));
                    continue;
                }
                for (int64_t n = 0; n < run; n++)
                    for (int64_t byte = 0; byte < cell; byte++)
                        made[n * to->terms * cell + byte] =
                            (unsigned char)(given[n * from->terms * cell + byte] ^ from->flip ^
                                            to->flip);
            }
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
        memcmp(&from, to, offsetof(layout, width)) || start > model->block.size ||
        (uint64_t)from.size > model->block.size - start)
        return false;
    rearrange(model->block.data + start, &from, target, to);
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
