/* Models, their descriptions and datasets, gears, and dynamic AIPP. */
#ifndef ACL_ACL_MDL_H
#define ACL_ACL_MDL_H

#include "acl_rt.h"

ACL_BEGIN_

#define ACL_MAX_DIM_CNT 128
#define ACL_MAX_TENSOR_NAME_LEN 128
#define ACL_MAX_BATCH_NUM 128
#define ACL_MAX_HW_NUM 128
#define ACL_INVALID_NODE_INDEX 0xFFFFFFFF
#define ACL_DYNAMIC_TENSOR_NAME "ascend_mbatch_shape_data"
#define ACL_DYNAMIC_AIPP_NAME "ascend_dynamic_aipp_data"

typedef struct aclmdlDesc aclmdlDesc;
typedef struct aclmdlDataset aclmdlDataset;
typedef struct aclmdlAIPP aclmdlAIPP;

typedef struct aclmdlIODims {
    char name[ACL_MAX_TENSOR_NAME_LEN];
    size_t dimCount;
    int64_t dims[ACL_MAX_DIM_CNT];
} aclmdlIODims;

typedef struct aclmdlBatch {
    size_t batchCount;
    uint64_t batch[ACL_MAX_BATCH_NUM];
} aclmdlBatch;

typedef struct aclmdlHW {
    size_t hwCount;
    uint64_t hw[ACL_MAX_HW_NUM][2];
} aclmdlHW;

typedef enum {
    ACL_YUV420SP_U8 = 1,
    ACL_XRGB8888_U8 = 2,
    ACL_RGB888_U8 = 3,
    ACL_YUV400_U8 = 4,
    ACL_AIPP_RESERVED = 0xFFFF
} aclAippInputFormat;

typedef enum {
    ACL_DATA_WITHOUT_AIPP = 0,
    ACL_DATA_WITH_STATIC_AIPP = 1,
    ACL_DATA_WITH_DYNAMIC_AIPP = 2,
    ACL_DYNAMIC_AIPP_NODE = 3
} aclmdlInputAippType;

/* A model has memory of its own, so the blocks that a caller supplies are not used. */
aclError aclmdlLoadFromFile(const char *path, uint32_t *id);
aclError aclmdlLoadFromMem(const void *model, size_t size, uint32_t *id);
aclError aclmdlLoadFromFileWithMem(const char *path, uint32_t *id, void *work, size_t work_size,
                                   void *weights, size_t weights_size);
aclError aclmdlLoadFromMemWithMem(const void *model, size_t size, uint32_t *id, void *work,
                                  size_t work_size, void *weights, size_t weights_size);
aclError aclmdlQuerySize(const char *path, size_t *work_size, size_t *weights_size);
aclError aclmdlQuerySizeFromMem(const void *model, size_t size, size_t *work_size,
                                size_t *weights_size);
aclError aclmdlUnload(uint32_t id);

aclError aclmdlBundleLoadFromFile(const char *path, uint32_t *bundle);
aclError aclmdlBundleLoadFromMem(const void *model, size_t size, uint32_t *bundle);
aclError aclmdlBundleGetModelNum(uint32_t bundle, size_t *count);
aclError aclmdlBundleGetModelId(uint32_t bundle, size_t index, uint32_t *id);
aclError aclmdlBundleUnload(uint32_t bundle);

/* Calls for one model take turns. Load it again for each thread that must not wait. */
aclError aclmdlExecute(uint32_t id, const aclmdlDataset *inputs, aclmdlDataset *outputs);
aclError aclmdlExecuteAsync(uint32_t id, const aclmdlDataset *inputs, aclmdlDataset *outputs,
                            aclrtStream stream);

/* Tensors are dumped only from Python, so aclmdlSetDump fails. */
aclError aclmdlInitDump(void);
aclError aclmdlSetDump(const char *config_path);
aclError aclmdlFinalizeDump(void);

aclmdlDataset *aclmdlCreateDataset(void);
aclError aclmdlDestroyDataset(const aclmdlDataset *dataset);
aclError aclmdlAddDatasetBuffer(aclmdlDataset *dataset, aclDataBuffer *buffer);
size_t aclmdlGetDatasetNumBuffers(const aclmdlDataset *dataset);
aclDataBuffer *aclmdlGetDatasetBuffer(const aclmdlDataset *dataset, size_t index);
/* The description is copied. */
aclError aclmdlSetDatasetTensorDesc(aclmdlDataset *dataset, aclTensorDesc *desc, size_t index);
/* What was set for an input, or what a run gave as an output. The dataset owns it. */
aclTensorDesc *aclmdlGetDatasetTensorDesc(const aclmdlDataset *dataset, size_t index);

aclmdlDesc *aclmdlCreateDesc(void);
aclError aclmdlGetDesc(aclmdlDesc *desc, uint32_t id);
aclError aclmdlDestroyDesc(aclmdlDesc *desc);

#define ACL_DECLARE_SIDE_(Side)                                                     \
    size_t aclmdlGetNum##Side##s(const aclmdlDesc *desc);                           \
    size_t aclmdlGet##Side##SizeByIndex(const aclmdlDesc *desc, size_t index);      \
    const char *aclmdlGet##Side##NameByIndex(const aclmdlDesc *desc, size_t index); \
    aclError aclmdlGet##Side##IndexByName(const aclmdlDesc *desc, const char *name, \
                                          size_t *index);                           \
    aclDataType aclmdlGet##Side##DataType(const aclmdlDesc *desc, size_t index);    \
    aclFormat aclmdlGet##Side##Format(const aclmdlDesc *desc, size_t index);        \
    aclError aclmdlGet##Side##Dims(const aclmdlDesc *desc, size_t index, aclmdlIODims *dims);
ACL_DECLARE_SIDE_(Input)
ACL_DECLARE_SIDE_(Output)
#undef ACL_DECLARE_SIDE_

aclError aclmdlGetInputDimsV2(const aclmdlDesc *desc, size_t index, aclmdlIODims *dims);
/* Those of the model's latest run, or of the gear that was set after it. */
aclError aclmdlGetCurOutputDims(const aclmdlDesc *desc, size_t index, aclmdlIODims *dims);

/* Gears. No `index` is used, since a model has one gear input. */
aclError aclmdlGetDynamicBatch(const aclmdlDesc *desc, aclmdlBatch *batch);
aclError aclmdlGetDynamicHW(const aclmdlDesc *desc, size_t index, aclmdlHW *sizes);
aclError aclmdlGetInputDynamicGearCount(const aclmdlDesc *desc, size_t index, size_t *count);
aclError aclmdlGetInputDynamicDims(const aclmdlDesc *desc, size_t index, aclmdlIODims *dims,
                                   size_t count);
aclError aclmdlSetDynamicBatchSize(uint32_t id, aclmdlDataset *inputs, size_t index, uint64_t size);
aclError aclmdlSetDynamicHWSize(uint32_t id, aclmdlDataset *inputs, size_t index, uint64_t height,
                                uint64_t width);
aclError aclmdlSetInputDynamicDims(uint32_t id, aclmdlDataset *inputs, size_t index,
                                   const aclmdlIODims *dims);

/* Dynamic AIPP. `picture` is a place in the batch. */
aclmdlAIPP *aclmdlCreateAIPP(uint64_t batch_size);
aclError aclmdlDestroyAIPP(const aclmdlAIPP *aipp);
aclError aclmdlSetAIPPInputFormat(aclmdlAIPP *aipp, aclAippInputFormat format);
aclError aclmdlSetAIPPSrcImageSize(aclmdlAIPP *aipp, int32_t width, int32_t height);
aclError aclmdlSetAIPPCscParams(aclmdlAIPP *aipp, int8_t is_on, int16_t r0c0, int16_t r0c1,
                                int16_t r0c2, int16_t r1c0, int16_t r1c1, int16_t r1c2,
                                int16_t r2c0, int16_t r2c1, int16_t r2c2, uint8_t output_bias0,
                                uint8_t output_bias1, uint8_t output_bias2, uint8_t input_bias0,
                                uint8_t input_bias1, uint8_t input_bias2);
aclError aclmdlSetAIPPRbuvSwapSwitch(aclmdlAIPP *aipp, int8_t is_on);
aclError aclmdlSetAIPPAxSwapSwitch(aclmdlAIPP *aipp, int8_t is_on);
aclError aclmdlSetAIPPCropParams(aclmdlAIPP *aipp, int8_t is_on, int32_t left, int32_t top,
                                 int32_t width, int32_t height, uint64_t picture);
aclError aclmdlSetAIPPPaddingParams(aclmdlAIPP *aipp, int8_t is_on, int32_t top, int32_t bottom,
                                    int32_t left, int32_t right, uint64_t picture);
aclError aclmdlSetAIPPScfParams(aclmdlAIPP *aipp, int8_t is_on, int32_t input_width,
                                int32_t input_height, int32_t output_width, int32_t output_height,
                                uint64_t picture);
aclError aclmdlSetAIPPDtcPixelMean(aclmdlAIPP *aipp, int16_t chn0, int16_t chn1, int16_t chn2,
                                   int16_t chn3, uint64_t picture);
aclError aclmdlSetAIPPDtcPixelMin(aclmdlAIPP *aipp, float chn0, float chn1, float chn2, float chn3,
                                  uint64_t picture);
aclError aclmdlSetAIPPPixelVarReci(aclmdlAIPP *aipp, float chn0, float chn1, float chn2, float chn3,
                                   uint64_t picture);
/* The first takes the index of the input ACL_DYNAMIC_AIPP_NAME, and the second that of a picture.
 */
aclError aclmdlSetInputAIPP(uint32_t id, aclmdlDataset *inputs, size_t index,
                            const aclmdlAIPP *aipp);
aclError aclmdlSetAIPPByInputIndex(uint32_t id, aclmdlDataset *inputs, size_t index,
                                   const aclmdlAIPP *aipp);
aclError aclmdlGetAippType(uint32_t id, size_t index, aclmdlInputAippType *type,
                           size_t *settings_index);

ACL_END_

#endif
