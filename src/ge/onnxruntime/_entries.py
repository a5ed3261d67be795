"""Which configuration entries we accept: those that we obey, and those that change no answer."""

from __future__ import annotations

from fnmatch import fnmatchcase

from ge.onnxruntime._refused import refuse

DATA_FOLDER = "session.model_external_initializers_file_folder_path"
SAVED_DATA_NAME = "session.optimized_model_external_initializers_file_name"
THREADS = "session.intra_op_num_threads"

# ONNX Runtime reads no other keys, so programs may keep their own values under them.
_READ = "session.* optimization.* mlas.* memory.* ep.context_* ep.cpu.* ep.share_*"
_HARMLESS = {
    "threads": """
        session.int??_op[._]* session.force_spinning_stop session.dynamic_block_base
        session.use_per_session_threads session.execution_mode session.use_deterministic_compute
    """,
    "memory": """
        memory.* session.use_env_allocators session.use_device_allocator_for_initializers
        session.enable_cpu_mem_arena session.enable_mem_pattern session.*prepack*
        session.use_ort_model_bytes_* session.use_memory_mapped_ort_model
        session.use_external_initializer_file_buffers_directly session.external_data_loader.*
        session.optimized_model_external_initializers_min_size_in_bytes ep.share_*
    """,
    "which of its rewrites and kernels ONNX Runtime uses": """
        session.graph_optimization* session.*qdq* session.disable_aot_function_inlining
        session.x64quantprecision session.enable_dq_matmulnbits_fusion session.disable_model_compile
        optimization.disable_specified_optimizers optimization.constant_folding_*
        optimization.minimal_build_optimizations mlas.disable_* mlas.nchwc_* mlas.kleidiai.*
        mlas.qnbit.force_fp32
    """,
    "what it checks and logs": """
        session.strict_* session.allow_released_opsets_only session.function_expansion_*
        session.log_* session.debug_layout_transformation
    """,
    "details of what ep.context_enable would write": """
        ep.context_embed_mode ep.context_file_path ep.context_node_name_prefix
        ep.context_model_external_initializers_file_name
    """,
}
_ACCEPTED = " ".join([DATA_FOLDER, SAVED_DATA_NAME, *_HARMLESS.values()])
_OFF = (
    "",
    "0",
    "ONNX",
)  # a switch that is off, or the format that is the default, asks for nothing


def expect_supported(key: str, value: str) -> None:
    if _matches(key, _READ) and not _matches(key, _ACCEPTED) and value not in _OFF:
        refuse(f'the configuration entry {key}="{value}"', "ignoring it could change the result")


def _matches(key: str, patterns: str) -> bool:
    return any(fnmatchcase(key, pattern) for pattern in patterns.split())
