/* acl.h. `models` runs the scenarios on the files of test_acl.py; `models FILE` runs one model on
 * the bytes of in.bin, and writes out.bin; `models --halves` converts those bytes to float16. */
#include <pthread.h>

#include "acl/acl.h"
#include "expect.h"
#include "ge/es_base.h"

#define OK(call) EXPECT((call) == ACL_SUCCESS)
#define SAME(memory, ...) \
    EXPECT(!memcmp(memory, (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__})))

typedef struct net {
    uint32_t id;
    aclmdlDesc *desc;
    aclmdlDataset *inputs, *outputs;
} net;

static void *at(const aclmdlDataset *dataset, size_t index) {
    return aclGetDataBufferAddr(aclmdlGetDatasetBuffer(dataset, index));
}

static void attach(aclmdlDataset *dataset, size_t size) {
    void *memory = NULL;
    if (size) OK(aclrtMalloc(&memory, size, ACL_MEM_MALLOC_HUGE_FIRST));
    OK(aclmdlAddDatasetBuffer(dataset, aclCreateDataBuffer(memory, size)));
}

static net with_id(uint32_t id) {
    net own = {id, aclmdlCreateDesc(), aclmdlCreateDataset(), aclmdlCreateDataset()};
    OK(aclmdlGetDesc(own.desc, id));
    for (size_t n = 0; n < aclmdlGetNumInputs(own.desc); n++)
        attach(own.inputs, aclmdlGetInputSizeByIndex(own.desc, n));
    for (size_t n = 0; n < aclmdlGetNumOutputs(own.desc); n++)
        attach(own.outputs, aclmdlGetOutputSizeByIndex(own.desc, n));
    return own;
}

static net load(const char *path) {
    uint32_t id;
    OK(aclmdlLoadFromFile(path, &id));
    return with_id(id);
}

static void release(net own) {
    for (aclmdlDataset *each = own.inputs; each; each = each == own.inputs ? own.outputs : NULL) {
        for (size_t n = 0; n < aclmdlGetDatasetNumBuffers(each); n++) {
            if (at(each, n)) OK(aclrtFree(at(each, n)));
            OK(aclDestroyDataBuffer(aclmdlGetDatasetBuffer(each, n)));
        }
        OK(aclmdlDestroyDataset(each));
    }
    aclmdlUnload(own.id); /* one of a bundle is not unloaded alone */
    OK(aclmdlDestroyDesc(own.desc));
}

static aclError execute(net own) { return aclmdlExecute(own.id, own.inputs, own.outputs); }

/* gears.om doubles x of [1, 2 or 4, 2]. */
static void gears_on_a_stream(void) {
    net own = load("gears.om");
    aclmdlBatch batch;
    aclmdlIODims dims;
    aclrtStream stream;
    aclrtEvent start, end;
    size_t index;
    float x[] = {1, 2, 3, 4, 5, 6, 7, 8}, y[8] = {0}, milliseconds = -1;
    const int32_t four = 4;
    OK(aclmdlGetInputIndexByName(own.desc, ACL_DYNAMIC_TENSOR_NAME, &index));
    OK(aclmdlGetDynamicBatch(own.desc, &batch));
    EXPECT(index == 1 && batch.batchCount == 3 && batch.batch[2] == 4);
    FAILS(execute(own), "no gear has been set: it has 1; 2; 4");
    FAILS(aclmdlSetDynamicBatchSize(own.id, own.inputs, index, 3), "no gear of the model is 3");
    FAILS(aclmdlSetDynamicHWSize(own.id, own.inputs, index, 2, 2), "no image gears");
    OK(aclmdlSetDynamicBatchSize(own.id, own.inputs, index, 2));
    OK(aclmdlGetCurOutputDims(own.desc, 0, &dims));
    EXPECT(dims.dimCount == 2 && dims.dims[0] == 2);

    OK(aclrtCreateStream(&stream) || aclrtCreateEvent(&start) || aclrtCreateEvent(&end));
    OK(aclrtRecordEvent(start, stream));
    OK(aclrtMemcpyAsync(at(own.inputs, 0), 32, x, 32, ACL_MEMCPY_HOST_TO_DEVICE, stream));
    OK(aclrtMemsetAsync(at(own.outputs, 0), 32, 0, 32, stream));
    OK(aclmdlExecuteAsync(own.id, own.inputs, own.outputs, stream));
    OK(aclrtMemcpyAsync(y, 32, at(own.outputs, 0), 32, ACL_MEMCPY_DEVICE_TO_HOST, stream));
    OK(aclrtRecordEvent(end, stream) || aclrtSynchronizeEvent(end));
    OK(aclrtEventElapsedTime(&milliseconds, start, end));
    SAME(y, 2, 4, 6, 8, 0, 0, 0, 0);
    EXPECT(milliseconds >= 0);

    /* A gear may also be copied in, and a bad one is reported when the stream is synchronised. */
    OK(aclrtMemcpy(at(own.inputs, 1), 4, &four, 4, ACL_MEMCPY_HOST_TO_DEVICE) || execute(own));
    SAME((float *)at(own.outputs, 0) + 6, 14, 16);
    OK(aclrtMemset(at(own.inputs, 1), 4, 1, 4));
    OK(aclmdlExecuteAsync(own.id, own.inputs, own.outputs, stream) || aclmdlUnload(own.id));
    FAILS(aclrtSynchronizeDevice(), "no gear of the model is 16843009");
    OK(aclrtDestroyEvent(start) || aclrtDestroyEvent(end) || aclrtDestroyStream(stream));
    FAILS(aclrtSynchronizeStream(stream), "is no stream");
    release(own);
}

/* open.om gives the positions of what is not zero in x of [1~8], and x[2]. */
static void open_sizes(void) {
    net own = load("open.om");
    int64_t size = 4;
    EXPECT(aclmdlGetInputSizeByIndex(own.desc, 0) == 32 &&
           !aclmdlGetOutputSizeByIndex(own.desc, 0));
    memcpy(at(own.inputs, 0), (float[]){0, 5, 7, 0}, 16);
    FAILS(execute(own), "give it with aclmdlSetDatasetTensorDesc");
    const char *problems[] = {"outside the range", "Gather", NULL};
    for (int n = 0; n < 3; n++) {
        size = n == 0 ? 9 : 2 * n;
        aclTensorDesc *desc = aclCreateTensorDesc(ACL_FLOAT, 1, &size, ACL_FORMAT_ND);
        OK(aclmdlSetDatasetTensorDesc(own.inputs, desc, 0));
        aclDestroyTensorDesc(desc);
        if (problems[n]) FAILS(execute(own), problems[n]);
    }
    OK(execute(own));
    const aclTensorDesc *found = aclmdlGetDatasetTensorDesc(own.outputs, 0);
    OK(aclGetTensorDescDimV2(found, 1, &size));
    EXPECT(size == 2 && aclGetTensorDescSize(found) == 16 &&
           ((int64_t *)at(own.outputs, 0))[1] == 2);
    SAME(at(own.outputs, 1), 7);
    aclDestroyTensorDesc(found);
    memcpy(at(own.inputs, 0), (float[]){1, 5, 7, 0}, 16);
    FAILS(execute(own), "needs 24 bytes, but its buffer has 16");
    release(own);
}

/* The first sets row 1 of a variable that starts as 0 to 199, and the second sums its columns. */
static void a_bundle_shares_variables(void) {
    uint32_t bundle, first, second, id;
    FAILS(aclmdlLoadFromFile("bundle.om", &id), "use aclmdlBundleLoadFromFile");
    OK(aclmdlBundleLoadFromFile("bundle.om", &bundle));
    OK(aclmdlBundleGetModelId(bundle, 0, &first) || aclmdlBundleGetModelId(bundle, 1, &second));
    net set = with_id(first), sum = with_id(second);
    OK(execute(sum));
    SAME(at(sum.outputs, 0), 9900, 10000);
    memcpy(at(set.inputs, 0), (float[]){102, 3}, 8);
    OK(execute(set) || execute(sum));
    SAME(at(sum.outputs, 0), 10000, 10000);
    release(set), release(sum);
    OK(aclmdlBundleUnload(bundle));
    EXPECT(aclmdlUnload(first) == ACL_ERROR_INVALID_MODEL_ID);
}

/* It adds 1 to a RefData input, and draws numbers. */
static void references_and_random_numbers(void) {
    net own = load("draws.om");
    memcpy(at(own.inputs, 0), (float[]){1, 2}, 8);
    OK(execute(own));
    const float earlier = *(float *)at(own.outputs, 1);
    OK(execute(own));
    SAME(at(own.inputs, 0), 3, 4);
    EXPECT(earlier != *(float *)at(own.outputs, 1));
    release(own);
}

/* The network passes on a picture of 1 by 2 pixels. */
static void dynamic_aipp(void) {
    net own = load("aipp.om");
    aclmdlInputAippType type;
    size_t index;
    aclmdlAIPP *aipp = aclmdlCreateAIPP(1);
    memcpy(at(own.inputs, 0), "\1\2\3\4\5\6\7\10\11", 9);
    OK(aclmdlGetAippType(own.id, 0, &type, &index));
    EXPECT(type == ACL_DATA_WITH_DYNAMIC_AIPP && index == 1);
    FAILS(aclmdlSetInputAIPP(own.id, own.inputs, 1, aipp), "first");
    OK(aclmdlSetAIPPInputFormat(aipp, ACL_RGB888_U8) || aclmdlSetAIPPSrcImageSize(aipp, 3, 1));
    OK(aclmdlSetAIPPRbuvSwapSwitch(aipp, 1) || aclmdlSetAIPPCropParams(aipp, 1, 2, 0, 1, 1, 0));
    OK(aclmdlSetAIPPPaddingParams(aipp, 1, 0, 0, 1, 0, 0));
    OK(aclmdlSetAIPPDtcPixelMean(aipp, 1, 0, 0, 0, 0) ||
       aclmdlSetAIPPDtcPixelMin(aipp, 0, .5f, 0, 0, 0));
    OK(aclmdlSetAIPPPixelVarReci(aipp, 1, 1, 2, 1, 0));
    FAILS(aclmdlSetAIPPCropParams(aipp, 1, 0, 0, 1, 1, 1), "none at index 1");
    OK(aclmdlSetAIPPByInputIndex(own.id, own.inputs, 0, aipp) || execute(own));
    SAME(at(own.outputs, 0), 0, 8, 0, 7.5f, 0, 14);
    OK(aclmdlDestroyAIPP(aipp));
    release(own);
}

static void count(void *counter) { ++*(int *)counter; }

static void *serve(void *unused) {
    OK(aclrtProcessReport(-1));
    EXPECT(aclrtProcessReport(1) == ACL_ERROR_RT_REPORT_TIMEOUT);
    return unused;
}

static void callbacks(void) {
    aclrtStream stream;
    pthread_t thread;
    int counter = 0;
    OK(aclrtCreateStream(&stream) || pthread_create(&thread, NULL, serve, NULL));
    EXPECT(aclrtLaunchCallback(count, &counter, ACL_CALLBACK_BLOCK, stream) == 107015);
    OK(aclrtSubscribeReport((uint64_t)thread, stream));
    OK(aclrtLaunchCallback(count, &counter, ACL_CALLBACK_BLOCK, stream) ||
       aclrtSynchronizeStream(stream));
    EXPECT(counter == 1);
    OK(pthread_join(thread, NULL) || aclrtUnSubscribeReport((uint64_t)thread, stream));
    OK(aclrtDestroyStream(stream));
}

static void misuse(void) {
    net own = load("draws.om");
    void *memory;
    aclmdlIODims dims;
    EXPECT(aclInit(NULL) == ACL_ERROR_REPEAT_INITIALIZE && aclGetRecentErrMsg() &&
           !aclGetRecentErrMsg());
    FAILS(aclrtMalloc(&memory, 0, ACL_MEM_MALLOC_HUGE_FIRST), "size 0");
    FAILS(aclrtFree(&memory), "is no block of memory");
    FAILS(aclrtMemcpy(&memory, 4, &dims, 8, ACL_MEMCPY_DEFAULT), "8 bytes do not fit in 4");
    FAILS(aclmdlGetOutputDims(own.desc, 2, &dims), "2 outputs, and none at index 2");
    FAILS(aclmdlExecute(own.id, own.outputs, own.outputs), "1 inputs, but their dataset 2");
    FAILS(aclmdlExecute(own.id, NULL, own.outputs), "the dataset is null");
    FAILS(aclmdlExecute(0, own.inputs, own.outputs), "no model has id 0");
    FAILS(aclmdlExecuteAsync(own.id, own.inputs, own.outputs, &memory), "is no stream");
    OK(aclUpdateDataBuffer(aclmdlGetDatasetBuffer(own.inputs, 0), at(own.inputs, 0), 7));
    FAILS(execute(own), "needs 8 bytes, but its buffer has 7");
    release(own);
    FAILS(aclmdlDestroyDataset(own.inputs), "has been released");
}

static int run_file(const char *path) {
    uint32_t id;
    FILE *in = fopen("in.bin", "rb"), *out = fopen("out.bin", "wb");
    for (float x; !strcmp(path, "--halves");) {
        if (!fread(&x, sizeof x, 1, in)) return 0;
        x = aclFloat16ToFloat(aclFloatToFloat16(x));
        fwrite(&x, sizeof x, 1, out);
    }
    const aclError code = aclmdlLoadFromFile(path, &id);
    if (code) return printf("%d %s\n", code, aclGetRecentErrMsg()), 1;
    net own = with_id(id);
    EXPECT(fread(at(own.inputs, 0), aclmdlGetInputSizeByIndex(own.desc, 0), 1, in));
    OK(execute(own));
    fwrite(at(own.outputs, 0), aclmdlGetOutputSizeByIndex(own.desc, 0), 1, out);
    return release(own), 0;
}

int main(int count, char **words) {
    EsSetLogging(false);
    OK(aclInit(NULL) || aclrtSetDevice(0));
    if (count > 1) return run_file(words[1]);
    gears_on_a_stream();
    open_sizes();
    a_bundle_shares_variables();
    references_and_random_numbers();
    dynamic_aipp();
    callbacks();
    misuse();
    return aclrtResetDevice(0) || aclFinalize();
}
