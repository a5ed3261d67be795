"""GE's Python passes, which rewrite a graph before it is compiled. See docs/extending.md."""

from ge.passes import bootstrap
from ge.passes.base import (
    DecomposePass,
    FusionBasePass,
    PassDescriptor,
    PassStage,
    PatternFusionPass,
)
from ge.passes.boundary import SubgraphBoundary, SubgraphInput, SubgraphOutput
from ge.passes.context import Miss, PassContext, PassError, PassResult
from ge.passes.fuse_inspector import FuseCheckResult, can_fuse, report_fuse
from ge.passes.match_result import MatchResult
from ge.passes.matcher_config import PatternMatcherConfig, PatternMatcherConfigBuilder
from ge.passes.pattern import NodeIo, Pattern, create_pattern, pattern
from ge.passes.registry import (
    clear_registered_passes,
    get_registered_pass_by_descriptor_key,
    get_registered_pass_dicts,
    get_registered_passes,
    register_decompose_pass,
    register_fusion_pass,
)
from ge.passes.replacement import SubgraphRewriter, create_replacement, infer_shape
from ge.passes.trials import Explanation, Verification, explain, verify

__all__ = [
    "DecomposePass",
    "Explanation",
    "FuseCheckResult",
    "FusionBasePass",
    "MatchResult",
    "Miss",
    "NodeIo",
    "PassContext",
    "PassDescriptor",
    "PassError",
    "PassResult",
    "PassStage",
    "Pattern",
    "PatternFusionPass",
    "PatternMatcherConfig",
    "PatternMatcherConfigBuilder",
    "SubgraphBoundary",
    "SubgraphInput",
    "SubgraphOutput",
    "SubgraphRewriter",
    "Verification",
    "bootstrap",
    "can_fuse",
    "clear_registered_passes",
    "create_pattern",
    "create_replacement",
    "explain",
    "get_registered_pass_by_descriptor_key",
    "get_registered_pass_dicts",
    "get_registered_passes",
    "infer_shape",
    "pattern",
    "register_decompose_pass",
    "register_fusion_pass",
    "report_fuse",
    "verify",
]
