/* The bounded copies of Huawei's library c_sec that GE's programs use. */
#ifndef SECUREC_H
#define SECUREC_H

#include <errno.h>
#include <string.h>

#define EOK 0

typedef int errno_t;

static inline errno_t memmove_s(void *target, size_t room, const void *source, size_t count) {
    if (!target || !source) return EINVAL;
    return count > room ? ERANGE : (memmove(target, source, count), EOK);
}

static inline errno_t memcpy_s(void *target, size_t room, const void *source, size_t count) {
    return memmove_s(target, room, source, count);
}

static inline errno_t memset_s(void *target, size_t room, int value, size_t count) {
    if (!target) return EINVAL;
    return count > room ? ERANGE : (memset(target, value, count), EOK);
}

static inline errno_t strcpy_s(char *target, size_t room, const char *source) {
    return memmove_s(target, room, source, source ? strlen(source) + 1 : 0);
}

#endif
