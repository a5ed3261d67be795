/* The settings of dynamic AIPP, laid out as in docs/reference/files.md. The code checks that they
 * fit. */
#include "private.h"

enum { LARGEST_SIDE = 4096, WIDEST_PADDING = 32 };

typedef struct picture_settings {
    float mean[4], min[4], var_reci[4];
    int16_t crop[5], padding[5], resize[5], unused[9];
} picture_settings;

struct aclmdlAIPP {
    int16_t format, source[2], count, rbuv_swap, ax_swap, conversion[16], unused[10];
    picture_settings pictures[];
};

_Static_assert(sizeof(aclmdlAIPP) == 64 && sizeof(picture_settings) == 96,
               "as the code reads them");

aclmdlAIPP *aclmdlCreateAIPP(uint64_t batch_size) {
    if (!ES_REQUIRE(batch_size && batch_size <= INT16_MAX, "the batch size must be from 1 to %d",
                    INT16_MAX))
        return NULL;
    aclmdlAIPP *aipp = acl_new(ACL_SETTINGS, sizeof *aipp + batch_size * sizeof(picture_settings));
    for (; aipp && aipp->count < (int16_t)batch_size; aipp->count++)
        aipp->pictures[aipp->count] = (picture_settings){.var_reci = {1, 1, 1, 1}};
    return aipp;
}

aclError aclmdlDestroyAIPP(const aclmdlAIPP *aipp) { return acl_destroy(aipp, ACL_SETTINGS); }

static aclError check_picture(const aclmdlAIPP *aipp, uint64_t picture) {
    ACL_LIVE(aipp, ACL_SETTINGS);
    ACL_EXPECT(picture < (uint64_t)aipp->count, "settings for %d pictures have none at index %llu",
               aipp->count, (unsigned long long)picture);
    return ACL_SUCCESS;
}

static aclError check_pair(const char *what, int32_t one, int32_t other, int32_t low,
                           int32_t high) {
    ACL_EXPECT(one >= low && one <= high && other >= low && other <= high,
               "%s must be from %d to %d, unlike in %d and %d", what, low, high, one, other);
    return ACL_SUCCESS;
}

static aclError put_step(int16_t *step, bool is_on, int32_t a, int32_t b, int32_t c, int32_t d) {
    const int32_t numbers[] = {1, a, b, c, d};
    for (int n = 0; n < 5; n++) step[n] = is_on ? (int16_t)numbers[n] : 0;
    return ACL_SUCCESS;
}

static aclError put_channels(float *channels, float a, float b, float c, float d) {
    const float numbers[] = {a, b, c, d};
    for (int n = 0; n < 4; n++)
        ACL_EXPECT(fabsf(numbers[n]) < 1e30f, "%g is out of range", numbers[n]);
    return memcpy(channels, numbers, sizeof numbers), ACL_SUCCESS;
}

aclError aclmdlSetAIPPInputFormat(aclmdlAIPP *aipp, aclAippInputFormat format) {
    ACL_LIVE(aipp, ACL_SETTINGS);
    ACL_EXPECT_AS(ACL_ERROR_API_NOT_SUPPORT, format >= ACL_YUV420SP_U8 && format <= ACL_YUV400_U8,
                  "format %d is not supported: choose YUV420SP, XRGB8888, RGB888 or YUV400",
                  (int)format);
    return aipp->format = (int16_t)format, ACL_SUCCESS;
}

aclError aclmdlSetAIPPSrcImageSize(aclmdlAIPP *aipp, int32_t width, int32_t height) {
    ACL_LIVE(aipp, ACL_SETTINGS);
    ACL_TRY(check_pair("each side", width, height, 1, LARGEST_SIDE));
    aipp->source[0] = (int16_t)width;
    aipp->source[1] = (int16_t)height;
    return ACL_SUCCESS;
}

aclError aclmdlSetAIPPCscParams(aclmdlAIPP *aipp, int8_t is_on, int16_t r0c0, int16_t r0c1,
                                int16_t r0c2, int16_t r1c0, int16_t r1c1, int16_t r1c2,
                                int16_t r2c0, int16_t r2c1, int16_t r2c2, uint8_t output_bias0,
                                uint8_t output_bias1, uint8_t output_bias2, uint8_t input_bias0,
                                uint8_t input_bias1, uint8_t input_bias2) {
    ACL_LIVE(aipp, ACL_SETTINGS);
    const int16_t numbers[] = {is_on != 0,   r0c0,        r0c1,         r0c2,
                               r1c0,         r1c1,        r1c2,         r2c0,
                               r2c1,         r2c2,        output_bias0, output_bias1,
                               output_bias2, input_bias0, input_bias1,  input_bias2};
    return memcpy(aipp->conversion, numbers, sizeof numbers), ACL_SUCCESS;
}

aclError aclmdlSetAIPPRbuvSwapSwitch(aclmdlAIPP *aipp, int8_t is_on) {
    ACL_LIVE(aipp, ACL_SETTINGS);
    return aipp->rbuv_swap = is_on != 0, ACL_SUCCESS;
}

aclError aclmdlSetAIPPAxSwapSwitch(aclmdlAIPP *aipp, int8_t is_on) {
    ACL_LIVE(aipp, ACL_SETTINGS);
    return aipp->ax_swap = is_on != 0, ACL_SUCCESS;
}

aclError aclmdlSetAIPPCropParams(aclmdlAIPP *aipp, int8_t is_on, int32_t left, int32_t top,
                                 int32_t width, int32_t height, uint64_t picture) {
    ACL_TRY(check_picture(aipp, picture));
    if (is_on) ACL_TRY(check_pair("the start", left, top, 0, LARGEST_SIDE - 1));
    if (is_on) ACL_TRY(check_pair("each side", width, height, 1, LARGEST_SIDE));
    return put_step(aipp->pictures[picture].crop, is_on, left, top, width, height);
}

aclError aclmdlSetAIPPPaddingParams(aclmdlAIPP *aipp, int8_t is_on, int32_t top, int32_t bottom,
                                    int32_t left, int32_t right, uint64_t picture) {
    ACL_TRY(check_picture(aipp, picture));
    if (is_on) ACL_TRY(check_pair("padding", top, bottom, 0, WIDEST_PADDING));
    if (is_on) ACL_TRY(check_pair("padding", left, right, 0, WIDEST_PADDING));
    return put_step(aipp->pictures[picture].padding, is_on, top, bottom, left, right);
}

aclError aclmdlSetAIPPScfParams(aclmdlAIPP *aipp, int8_t is_on, int32_t input_width,
                                int32_t input_height, int32_t output_width, int32_t output_height,
                                uint64_t picture) {
    ACL_TRY(check_picture(aipp, picture));
    if (is_on) ACL_TRY(check_pair("each side", input_width, input_height, 1, LARGEST_SIDE));
    if (is_on) ACL_TRY(check_pair("each side", output_width, output_height, 1, LARGEST_SIDE));
    return put_step(aipp->pictures[picture].resize, is_on, input_width, input_height, output_width,
                    output_height);
}

aclError aclmdlSetAIPPDtcPixelMean(aclmdlAIPP *aipp, int16_t chn0, int16_t chn1, int16_t chn2,
                                   int16_t chn3, uint64_t picture) {
    ACL_TRY(check_picture(aipp, picture));
    return put_channels(aipp->pictures[picture].mean, chn0, chn1, chn2, chn3);
}

aclError aclmdlSetAIPPDtcPixelMin(aclmdlAIPP *aipp, float chn0, float chn1, float chn2, float chn3,
                                  uint64_t picture) {
    ACL_TRY(check_picture(aipp, picture));
    return put_channels(aipp->pictures[picture].min, chn0, chn1, chn2, chn3);
}

aclError aclmdlSetAIPPPixelVarReci(aclmdlAIPP *aipp, float chn0, float chn1, float chn2, float chn3,
                                   uint64_t picture) {
    ACL_TRY(check_picture(aipp, picture));
    return put_channels(aipp->pictures[picture].var_reci, chn0, chn1, chn2, chn3);
}

/* What an input has to do with AIPP. */
typedef struct role {
    int64_t type, settings, size;
} role;

static aclError role_of(uint32_t id, size_t index, role *found) {
    acl_model *model = acl_find_model(id);
    if (!model) return ACL_ERROR_INVALID_MODEL_ID;
    const es_json *port = acl_port(model->inputs, index);
    *found = (role){es_member(port, "aipp")->integer, es_member(port, "settings")->integer,
                    es_member(port, "size")->integer};
    return acl_release_model(model), port ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM;
}

aclError aclmdlSetInputAIPP(uint32_t id, aclmdlDataset *inputs, size_t index,
                            const aclmdlAIPP *aipp) {
    role input;
    ACL_LIVE(aipp, ACL_SETTINGS);
    ACL_TRY(role_of(id, index, &input));
    ACL_EXPECT(input.type == ACL_DYNAMIC_AIPP_NODE,
               "input %zu is not the one for the settings of dynamic AIPP", index);
    ACL_EXPECT(aipp->format && aipp->source[0],
               "call aclmdlSetAIPPInputFormat and aclmdlSetAIPPSrcImageSize first");
    const size_t size = sizeof *aipp + (size_t)aipp->count * sizeof(picture_settings);
    return acl_write_entry(inputs, index, aipp,
                           size < (size_t)input.size ? size : (size_t)input.size);
}

aclError aclmdlSetAIPPByInputIndex(uint32_t id, aclmdlDataset *inputs, size_t index,
                                   const aclmdlAIPP *aipp) {
    role input;
    ACL_TRY(role_of(id, index, &input));
    ACL_EXPECT(input.type == ACL_DATA_WITH_DYNAMIC_AIPP, "input %zu has no dynamic AIPP", index);
    return aclmdlSetInputAIPP(id, inputs, (size_t)input.settings, aipp);
}

aclError aclmdlGetAippType(uint32_t id, size_t index, aclmdlInputAippType *type,
                           size_t *settings_index) {
    role input;
    ACL_GIVEN(type);
    ACL_GIVEN(settings_index);
    ACL_TRY(role_of(id, index, &input));
    *type = (aclmdlInputAippType)input.type;
    *settings_index =
        *type == ACL_DATA_WITH_DYNAMIC_AIPP ? (size_t)input.settings : ACL_INVALID_NODE_INDEX;
    return ACL_SUCCESS;
}
