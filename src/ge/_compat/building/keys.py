"""Every option, and how it is treated. docs/reference/options.md has the same table."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from ge._compat.building import values
from ge._compat.building.aipp_files import read_aipp_file
from ge._compat.building.values import one_of, switch, words
from ge._compat.dumps.request import MODES
from ge._runtime.target import TARGETS
from ge.graph import Format


class Treatment(Enum):
    APPLIED = "sets the field of `Settings` that `Key.field` names"
    MET = "asks for what happens anyway"
    NOTED = "changes no result, and does nothing here but give a notice"
    REFUSED = "would change results, and is not implemented"


@dataclass(frozen=True)
class Key:
    names: tuple[str, ...]  # atc's flag if it has one, then GE's keys
    treatment: Treatment
    read: Callable[[str], object] = str
    harmless: tuple[str, ...] = ()  # values that are neither noted nor refused
    feature: str = ""  # what a refused key asks for
    instead: str = ""  # and what to do in its place

    @property
    def flag(self) -> str:
        return self.names[0]

    @property
    def field(self) -> str:
        """The flag as an identifier: `ge.exec.dumpPath` is `dump_path`."""
        return re.sub("[A-Z]", r"_\g<0>", self.flag.rpartition(".")[2]).lower()


def _applied(names: str, read: Callable[[str], object]) -> Key:
    return Key(tuple(names.split()), Treatment.APPLIED, read)


def _met(names: str, read: Callable[[str], object]) -> Key:
    return Key(tuple(names.split()), Treatment.MET, read)


def _noted(names: str, read: Callable[[str], object] = str, harmless: str = "") -> Key:
    return Key(tuple(names.split()), Treatment.NOTED, read, tuple(harmless.split()))


def _refused(names: str, feature: str, instead: str) -> Key:
    return Key(tuple(names.split()), Treatment.REFUSED, str, ("0", "false"), feature, instead)


_FORMATS = {name: Format[f"FORMAT_{name}"] for name in ("NCHW", "NHWC", "ND", "NCDHW", "NDHWC")}
_PRECISION_MODES = """force_fp16 force_fp32 cube_fp16in_fp32out must_keep_origin_dtype
    allow_fp32_to_fp16 allow_fp32_to_bf16
    allow_mix_precision allow_mix_precision_fp16 allow_mix_precision_bf16"""
_PRECISION_MODES_V2 = """fp16 origin cube_fp16in_fp32out
    mixed_float16 mixed_bfloat16 cube_hif8 mixed_hif8"""

_QUANTISING = "quantising while building", "build a model that is quantised, or use `ge quantize`"
_BLOCKED_LAYOUT = (
    "the NC1HWC0 layout",
    "drop the flag, and use the model's own layout in the program",
)

# One key to a line.
_ASCEND_ONLY = """
    ac_parallel_enable
    aicore_num ge.aicoreNum
    allow_hf32 ge.exec.allow_hf32
    atomic_clean_policy ge.exec.atomicCleanPolicy
    auto_tune_mode ge.autoTuneMode
    buffer_optimize ge.bufferOptimize
    build_config
    cluster_config
    compress_weight_conf
    core_type ge.engineType
    customize_dtypes ge.customizeDtypes
    debug_dir ge.debugDir
    deterministic_level ge.deterministicLevel
    enable_attr_compression
    enable_scope_fusion_passes
    enable_small_channel ge.enableSmallChannel
    h2d_overlapped_with_compute
    hccl_sub_comm_config
    host_env_cpu ge.host_env_cpu
    host_env_os ge.host_env_os
    input_hint_shape ge.inputHintShape
    is_weight_clip ge.is_weight_clip
    mdl_bank_path ge.mdl_bank_path
    modify_mixlist ge.exec.modify_mixlist
    multi_stream_parallel_mode
    op_bank_path ge.op_bank_path
    op_compiler_cache_dir ge.op_compiler_cache_dir
    op_compiler_cache_mode ge.op_compiler_cache_mode
    op_debug_config
    op_debug_level ge.opDebugLevel
    op_precision_mode ge.exec.op_precision_mode
    op_select_implmode ge.opSelectImplmode
    optypelist_for_implmode ge.optypelistForImplmode
    quant_dumpable ge.quant_dumpable
    save_original_model ge.saveOriginalModel
    soc_version ge.socVersion
    static_model_ops_lower_limit ge.exec.static_model_ops_lower_limit
    status_check ge.status_check
    tiling_schedule_optimize ge.tiling_schedule_optimize
    virtual_type ge.virtual_type
    ge.exec.exclude_engines
    ge.externalWeightDir
    ge.performance_mode
"""

KEYS = (
    _applied("input_shape ge.inputShape", values.shapes),
    _applied("input_shape_range", values.shapes),
    _applied("input_format", one_of(_FORMATS)),
    _applied("dynamic_batch_size ge.dynamicBatchSize", values.batch_gears),
    _applied("dynamic_image_size ge.dynamicImageSize", values.image_gears),
    _applied("dynamic_dims ge.dynamicDims", values.dimension_gears),
    _applied("out_nodes ge.outputNodeName", values.names),
    _applied("output_type ge.outputDatatype", values.output_types),
    _applied("input_fp16_nodes ge.INPUT_NODES_SET_FP16", values.names),
    _applied("insert_op_conf ge.insertOpFile", read_aipp_file),
    _applied("precision_mode ge.exec.precision_mode", words(_PRECISION_MODES)),
    _applied("precision_mode_v2 ge.exec.precision_mode_v2", words(_PRECISION_MODES_V2)),
    _applied("keep_dtype", values.lines_of_file),
    _applied("external_weight ge.externalWeight", one_of({"0": 0, "1": 1, "2": 2})),
    _applied("oo_level ge.oo.level", words("O1 O3")),
    _applied("optimization_switch ge.optimizationSwitch", values.pass_switches),
    _applied("fusion_switch_file ge.fusionSwitchFile", values.pass_switches_of_file),
    _applied("export_compile_stat ge.exportCompileStat", one_of({"0": 0, "1": 1, "2": 2})),
    _applied("disable_reuse_memory ge.exec.disableReuseMemory", switch),
    _applied("enable_single_stream ge.enableSingleStream", switch),
    _applied("jit_compile ge.jit_compile", one_of({"0": 0, "1": 1, "2": 2})),
    _applied("compile_dynamic_mode ge.compile_dynamic_mode", switch),
    _applied(
        "shape_generalized_build_mode ge.shape_generalized_build_mode",
        words("shape_precise shape_generalized"),
    ),
    _applied("graph_compiler_cache_dir ge.graph_compiler_cache_dir", str),
    _applied("ge.exec.enableDump", switch),
    _applied("ge.exec.dumpPath", str),
    _applied("ge.exec.dumpMode", words(" ".join(MODES))),
    _applied("ge.exec.dumpStep", values.dump_steps),
    _applied("ge.exec.dumpLayer", lambda text: tuple(text.split())),
    _applied("ge.exec.rankId", str),
    _applied("ge.exec.rankTableFile", str),
    _applied("log", words("debug info warning error null")),
    _applied("target", values.several(words(" ".join(TARGETS)))),
    _met("deterministic ge.deterministic", switch),
    _met("ge.dynamicNodeType", switch),
    _met("ge.graphRunMode", switch),
    _met("ge.graph_key", str),
    _noted("device_id ge.exec.deviceId", harmless="0"),
    _noted("oo_constant_folding ge.oo.constantFolding", switch, "1 true"),
    _noted("oo_dead_code_elimination ge.oo.deadCodeElimination", switch, "1 true"),
    _noted("topo_sorting_mode ge.topoSortingMode", words("0 1 2 3")),
    _noted("enable_compress_weight ge.enableCompressWeight", switch, "0 false"),
    _noted("sparsity ge.enableSparseMatrixWeight", switch, "0 false"),
    *map(_noted, _ASCEND_ONLY.strip().splitlines()),
    _refused("compression_optimize_conf ge.compressionOptimizeConf", *_QUANTISING),
    _refused("cal_conf", *_QUANTISING),
    _refused("is_input_adjust_hw_layout", *_BLOCKED_LAYOUT),
    _refused("is_output_adjust_hw_layout", *_BLOCKED_LAYOUT),
    _refused("op_name_map", "renaming operator types", "map them with ge.onnx_plugin or a pass"),
)

KEYS_BY_NAME = {name: key for key in KEYS for name in key.names}


def find_key(name: str) -> Key | None:
    return KEYS_BY_NAME.get(name)
