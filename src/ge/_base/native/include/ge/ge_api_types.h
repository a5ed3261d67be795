// The constants in which GE's programs name the keys of options.
#ifndef GE_API_TYPES_H
#define GE_API_TYPES_H

#include <functional>

#include "../graph/tensor.h"

namespace ge {

using RunAsyncCallback = std::function<void(Status, std::vector<Tensor> &)>;

#define GE_KEY_(name, key) constexpr const char *name = key;

GE_KEY_(OPTION_EXEC_DEVICE_ID, "ge.exec.deviceId")
GE_KEY_(OPTION_EXEC_RANK_ID, "ge.exec.rankId")
GE_KEY_(OPTION_EXEC_RANK_TABLE_FILE, "ge.exec.rankTableFile")
GE_KEY_(OPTION_GRAPH_RUN_MODE, "ge.graphRunMode")

namespace ir_option {

GE_KEY_(SOC_VERSION, "ge.socVersion")
GE_KEY_(INPUT_FORMAT, "input_format")
GE_KEY_(INPUT_SHAPE, "input_shape")
GE_KEY_(INPUT_SHAPE_RANGE, "input_shape_range")
GE_KEY_(INPUT_FP16_NODES, "ge.INPUT_NODES_SET_FP16")
GE_KEY_(DYNAMIC_BATCH_SIZE, "ge.dynamicBatchSize")
GE_KEY_(DYNAMIC_IMAGE_SIZE, "ge.dynamicImageSize")
GE_KEY_(DYNAMIC_DIMS, "ge.dynamicDims")
GE_KEY_(INSERT_OP_FILE, "ge.insertOpFile")
GE_KEY_(OUT_NODES, "ge.outputNodeName")
GE_KEY_(OUTPUT, "output")
GE_KEY_(OUTPUT_TYPE, "ge.outputDatatype")
GE_KEY_(PRECISION_MODE, "ge.exec.precision_mode")
GE_KEY_(PRECISION_MODE_V2, "ge.exec.precision_mode_v2")
GE_KEY_(LOG_LEVEL, "log")
GE_KEY_(FUSION_SWITCH_FILE, "ge.fusionSwitchFile")
GE_KEY_(EXEC_DISABLE_REUSED_MEMORY, "ge.exec.disableReuseMemory")
GE_KEY_(ENABLE_SINGLE_STREAM, "ge.enableSingleStream")
GE_KEY_(EXTERNAL_WEIGHT, "ge.externalWeight")
GE_KEY_(AICORE_NUM, "ge.aicoreNum")
GE_KEY_(AUTO_TUNE_MODE, "ge.autoTuneMode")
GE_KEY_(BUFFER_OPTIMIZE, "ge.bufferOptimize")
GE_KEY_(CORE_TYPE, "ge.engineType")
GE_KEY_(DEBUG_DIR, "ge.debugDir")
GE_KEY_(ENABLE_SMALL_CHANNEL, "ge.enableSmallChannel")
GE_KEY_(OP_DEBUG_LEVEL, "ge.opDebugLevel")
GE_KEY_(OP_SELECT_IMPL_MODE, "ge.opSelectImplmode")
GE_KEY_(OPTYPELIST_FOR_IMPLMODE, "ge.optypelistForImplmode")

} // namespace ir_option

#undef GE_KEY_

} // namespace ge

#endif
