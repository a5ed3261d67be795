/* The record of the handles that callers hold. */
#include "private.h"

#include <search.h>

static const char *const names[] = {
    "block of memory", "context",           "stream",
    "event",           "data buffer",       "tensor description",
    "dataset",         "model description", "set of AIPP settings",
};
static void *trees[sizeof names / sizeof *names];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int by_address(const void *one, const void *other) {
    return ((uintptr_t)one > (uintptr_t)other) - ((uintptr_t)one < (uintptr_t)other);
}

void *acl_record(void *handle, acl_kind kind) {
    if (!handle) return NULL;
    pthread_mutex_lock(&lock);
    const bool is_recorded = tsearch(handle, &trees[kind], by_address);
    pthread_mutex_unlock(&lock);
    return ES_REQUIRE(is_recorded, "there is not enough memory") ? handle : NULL;
}

void *acl_new(acl_kind kind, size_t size) {
    void *handle = es_zeros(0, size);
    if (acl_record(handle, kind)) return handle;
    free(handle);
    return NULL;
}

static bool look_up(const void *handle, acl_kind kind, bool forgets) {
    pthread_mutex_lock(&lock);
    const bool is_live = tfind(handle, &trees[kind], by_address);
    if (is_live && forgets) tdelete(handle, &trees[kind], by_address);
    pthread_mutex_unlock(&lock);
    return ES_REQUIRE(handle, "the %s is null", names[kind]) &&
           ES_REQUIRE(is_live, "%p is no %s, or has been released", handle, names[kind]);
}

bool acl_is_live(const void *handle, acl_kind kind) { return look_up(handle, kind, false); }
bool acl_forget(const void *handle, acl_kind kind) { return look_up(handle, kind, true); }

aclError acl_destroy(const void *handle, acl_kind kind) {
    if (!acl_forget(handle, kind)) return ACL_ERROR_INVALID_PARAM;
    free((void *)(uintptr_t)handle);
    return ACL_SUCCESS;
}
