/* The last error, and checks of what callers pass. */
#include "internal.h"

#include <stdarg.h>

static __thread char last_error[ES_LONGEST_ERROR];
static __thread int muted;
static bool is_silent;

const char *EsGetLastError(void) { return last_error; }

uint32_t EsSetLastError(const char *text) { return es_fail("%s", text ? text : ""); }

void EsSetLogging(bool is_on) { __atomic_store_n(&is_silent, !is_on, __ATOMIC_RELAXED); }

uint32_t es_fail(const char *format, ...) {
    char text[ES_LONGEST_ERROR]; /* an argument may be the last error */
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    memcpy(last_error, text, sizeof text);
    if (!muted && !__atomic_load_n(&is_silent, __ATOMIC_RELAXED))
        fprintf(stderr, "[ERROR] ES: %s\n", text);
    return ES_FAILED;
}

static bool is_utf8(const unsigned char *text) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    while (*text) {
        uint32_t point = *text++;
        if (point < 0x80) continue;
        if (point < 0xC0 || point >= 0xF8) return false;
        int further = point < 0xE0 ? 1 : point < 0xF0 ? 2 : 3;
        point &= 0x3Fu >> further;
        for (int n = 0; n < further; n++) {
            if ((*text & 0xC0) != 0x80) return false;
            point = point << 6 | (*text++ & 0x3F);
        }
        if (point < least[further] || point > 0x10FFFF || point >> 11 == 0x1B) return false;
    }
    return true;
}

/* Protobuf refuses a whole file for one name that is not UTF-8. */
bool es_check_text(const char *text, const char *what) {
    return ES_REQUIRE(text, "%s is null", what) &&
           ES_REQUIRE(is_utf8((const unsigned char *)text), "%s is not UTF-8", what);
}

bool es_check_list(const void *values, int64_t count, const char *what) {
    return ES_REQUIRE(count >= 0 && count <= INT32_MAX, "%s has length %lld", what,
                      (long long)count) &&
           ES_REQUIRE(values || !count, "%s is null but has length %lld", what, (long long)count);
}

void *es_zeros(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    return ES_REQUIRE(memory, "there is not enough memory") ? memory : NULL;
}

void es_mute(int change) { muted += change; }
