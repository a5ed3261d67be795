/* Starting and ending, devices and contexts. A context only remembers its device's id. */
#include "private.h"

enum { MOST_DEVICES = 1024 };

static bool is_initialized;
static int32_t defaults[MOST_DEVICES]; /* each device's own context, which is never destroyed */
static __thread aclrtContext current;
static __thread int32_t current_device;

static const char no_dumps[] =
    "tensors are not dumped from C: run the model with pyACL or ais_bench";

aclError aclInit(const char *config_path) {
    es_buffer text = {NULL, 0, 0, false};
    const bool is_read = !config_path || !*config_path || es_read_file(config_path, &text);
    es_put(&text, "", 1);
    if (is_read && text.data && strstr((const char *)text.data, "\"dump_path\""))
        fprintf(stderr, "[WARNING] ES: %s: %s\n", config_path, no_dumps);
    free(text.data);
    if (!is_read) return ACL_ERROR_INVALID_FILE;
    ACL_EXPECT_AS(ACL_ERROR_REPEAT_INITIALIZE,
                  !__atomic_exchange_n(&is_initialized, true, __ATOMIC_RELAXED),
                  "aclInit has been called already");
    return ACL_SUCCESS;
}

/* Handles and memory stay valid, since destructors may come later. */
aclError aclFinalize(void) {
    __atomic_store_n(&is_initialized, false, __ATOMIC_RELAXED);
    return ACL_SUCCESS;
}

const char *aclGetRecentErrMsg(void) {
    static __thread char text[ES_LONGEST_ERROR];
    snprintf(text, sizeof text, "%s", EsGetLastError());
    es_mute(1);
    EsSetLastError("");
    es_mute(-1);
    return *text ? text : NULL;
}

aclError aclmdlInitDump(void) { return ACL_SUCCESS; }
aclError aclmdlFinalizeDump(void) { return ACL_SUCCESS; }

aclError aclmdlSetDump(const char *config_path) {
    es_fail("%s: %s", config_path ? config_path : "aclmdlSetDump", no_dumps);
    return ACL_ERROR_API_NOT_SUPPORT;
}

static aclError check_device(int32_t device) {
    ACL_EXPECT(device >= 0 && device < MOST_DEVICES, "there is no device %d", device);
    return ACL_SUCCESS;
}

static bool is_default(aclrtContext context) {
    return (uintptr_t)context - (uintptr_t)defaults < sizeof defaults;
}

aclError aclrtSetDevice(int32_t device) {
    ACL_TRY(check_device(device));
    return aclrtSetCurrentContext(&defaults[device]);
}

aclError aclrtResetDevice(int32_t device) { return check_device(device); }

aclError aclrtGetDevice(int32_t *device) {
    ACL_GIVEN(device);
    return *device = current_device, ACL_SUCCESS;
}

aclError aclrtGetDeviceCount(uint32_t *count) {
    ACL_GIVEN(count);
    return *count = 1, ACL_SUCCESS;
}

aclError aclrtGetRunMode(aclrtRunMode *mode) {
    ACL_GIVEN(mode);
    return *mode = ACL_HOST, ACL_SUCCESS;
}

aclError aclrtCreateContext(aclrtContext *context, int32_t device) {
    ACL_GIVEN(context);
    ACL_TRY(check_device(device));
    int32_t *made = acl_new(ACL_CONTEXT, sizeof *made);
    if (!made) return ACL_ERROR_BAD_ALLOC;
    *made = device;
    return aclrtSetCurrentContext(*context = made);
}

aclError aclrtDestroyContext(aclrtContext context) {
    if (is_default(context)) return ACL_SUCCESS;
    if (context == current) current = NULL;
    return acl_destroy(context, ACL_CONTEXT);
}

aclError aclrtSetCurrentContext(aclrtContext context) {
    if (!is_default(context)) ACL_LIVE(context, ACL_CONTEXT);
    const int32_t *own = current = context;
    current_device = is_default(context) ? (int32_t)(own - defaults) : *own;
    return ACL_SUCCESS;
}

aclError aclrtGetCurrentContext(aclrtContext *context) {
    ACL_GIVEN(context);
    return *context = current ? current : &defaults[current_device], ACL_SUCCESS;
}
