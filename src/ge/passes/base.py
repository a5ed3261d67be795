"""The three kinds of pass, and the stages at which they run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar

from ge.graph import Graph, Node
from ge.graph.checks import expect
from ge.graph.node import Endpoint
from ge.passes import hooks
from ge.passes.boundary import SubgraphBoundary, SubgraphInput, SubgraphOutput
from ge.passes.context import Miss, PassContext, PassError
from ge.passes.expressions import PatternInputs, ReplacementInputs
from ge.passes.match_result import MatchResult
from ge.passes.matcher_config import PatternMatcherConfig, PatternMatcherConfigBuilder
from ge.passes.matching import Matcher
from ge.passes.pattern import IS_PATTERN, Pattern
from ge.passes.region import Region
from ge.passes.replacement import SubgraphRewriter
from ge.passes.splicing import splice

# GE's scripts import these from here too.
__all__ = [
    "DecomposePass",
    "FusionBasePass",
    "MatchResult",
    "PassContext",
    "PassStage",
    "PatternFusionPass",
    "PatternMatcherConfig",
    "PatternMatcherConfigBuilder",
    "SubgraphBoundary",
    "SubgraphInput",
    "SubgraphOutput",
    "SubgraphRewriter",
]


class PassStage(str, Enum):  # noqa: UP042, since GE's is no StrEnum and prints otherwise
    """In the order in which they run. After the first, every port has its shape and type."""

    BEFORE_INFER_SHAPE = "BeforeInferShape"
    AFTER_INFER_SHAPE = "AfterInferShape"
    AFTER_BUILTIN_FUSION_PASS = "AfterBuiltinFusionPass"
    AFTER_ORIGIN_GRAPH_OPTIMIZE = "AfterOriginGraphOptimize"


@dataclass(frozen=True)
class PassDescriptor:
    descriptor_key: str
    pass_name: str
    module_name: str
    class_name: str
    stage: PassStage
    kind: str
    cls: type[FusionBasePass]
    op_types: tuple[str, ...] = ()


class FusionBasePass:
    """A pass that edits the graph as it likes."""

    __ge_pass_descriptor__: ClassVar[PassDescriptor]

    def run(self, graph: Graph, context: PassContext) -> bool | int | None:
        """Edit the graph in place. None, True and 0 are success."""
        raise PassError(f"{type(self).__name__} does not define run(self, graph, context)")


class RewritingPass(FusionBasePass):
    """A pass that is offered regions, and gives a replacement for those that it accepts."""

    _subject: ClassVar[str]

    if TYPE_CHECKING:  # each has several forms
        meet_requirements: Callable[..., object]
        replacement: Callable[..., object]
    else:

        def meet_requirements(self, subject):
            return True

        def replacement(self, subject):
            raise PassError(f"{type(self).__name__} does not define replacement")

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.run.__module__ != __name__:
            raise TypeError(
                f"{cls.__name__} cannot define run: derive from FusionBasePass for that"
            )
        for hook in ("meet_requirements", "replacement"):
            hooks.roles_of(cls, hook, cls._subject)

    def _offer(
        self,
        region: Region,
        subject: MatchResult | Node,
        slots: Sequence[Endpoint | list[Endpoint]],
        context: PassContext,
    ) -> str | None:
        """Rewrite the region, or give the reason why the pass declines."""
        context.set_error_message("")
        try:
            if not hooks.call(self, "meet_requirements", subject=subject, context=context):
                return context.get_error_message() or "meet_requirements declined"
            inputs = None
            if hooks.INPUTS in hooks.roles_of(type(self), "replacement"):
                inputs = ReplacementInputs(f"{type(self).__name__}_replacement", slots)
            result = hooks.call(
                self, "replacement", inputs=inputs, subject=subject, context=context
            )
            graph = inputs.replacement(result) if inputs else result
            splice(region, expect(graph, Graph, "the result of replacement"), context)
        except Exception as problem:
            problem.add_note(f"at {region.nodes[0]}")
            raise
        context.result.effect_times += 1
        return None


class PatternFusionPass(RewritingPass):
    """Replaces what its patterns match: those of `patterns`, or its `@pattern` methods."""

    _subject = "match_result"
    _matcher_config: PatternMatcherConfig | None = None
    _matchers: Sequence[Matcher] = ()
    _pattern_methods: ClassVar[Sequence[str]] = ()

    def __init__(self, matcher_config: PatternMatcherConfig | None = None) -> None:
        if matcher_config is not None:
            self._matcher_config = expect(matcher_config, PatternMatcherConfig, "matcher_config")

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        members = {name: x for base in reversed(cls.__mro__) for name, x in vars(base).items()}
        cls._pattern_methods = [name for name, x in members.items() if hasattr(x, IS_PATTERN)]
        if cls._pattern_methods and cls.patterns is not PatternFusionPass.patterns:
            raise TypeError(f"{cls.__name__} has both @pattern methods and patterns(): keep one")
        for hook in ("patterns", *cls._pattern_methods):
            hooks.roles_of(cls, hook)

    @property
    def matcher_config(self) -> PatternMatcherConfig | None:
        return self._matcher_config

    def patterns(self) -> Iterable[Pattern | Graph] | None:
        if not self._pattern_methods:
            raise PassError(f"{type(self).__name__} has neither @pattern methods nor patterns()")
        found = []
        for name in self._pattern_methods:
            inputs = PatternInputs(f"{type(self).__name__}_{name}_pattern")
            found.append(inputs.pattern(getattr(self, name)(inputs), name))
        return found

    def _make_matchers(self) -> list[Matcher]:
        if not isinstance(given := self.patterns() or (), Iterable):
            raise TypeError(f"patterns must return a list, not a {type(given).__name__}")
        patterns = (Pattern(each) if isinstance(each, Graph) else each for each in given)
        config = self.matcher_config or PatternMatcherConfig()
        return [Matcher(expect(each, Pattern, "each pattern"), config) for each in patterns]

    def run(self, graph: Graph, context: PassContext) -> None:
        self._matchers = self._matchers or self._make_matchers()  # once for all subgraphs
        for matcher in self._matchers:
            # Listed up front, so that a replacement which the pattern matches ends the search.
            for root in [node for node in graph.nodes.values() if node.type == matcher.root.type]:
                if root.graph is graph and (reason := self._rewrite_at(root, matcher, context)):
                    context.result.misses.append(Miss(matcher.name, root.name, reason))

    def _rewrite_at(self, root: Node, matcher: Matcher, context: PassContext) -> str | None:
        declined = refused = None
        for match in matcher.matches(root):
            try:
                if refusal := (region := match.region()).refusal():
                    refused = refused or refusal
                    continue
                context.result.match_times += declined is None
                if (reason := self._offer(region, match, match.slots(), context)) is None:
                    return None
                declined = declined or reason
            finally:
                match.close()
        return declined or refused or matcher.failure


class DecomposePass(RewritingPass):
    """Replaces single nodes of the types in `op_types`."""

    _subject = "node"
    op_types: ClassVar[Sequence[str]] = ()

    def run(self, graph: Graph, context: PassContext) -> None:
        if isinstance(self.op_types, str) or not self.op_types:
            raise PassError(f"{type(self).__name__}.op_types must list operator types")
        for node in [node for node in graph.nodes.values() if node.type in self.op_types]:
            region = Region.of_node(node)
            if (reason := region.refusal()) is None:
                context.result.match_times += 1
                reason = self._offer(region, node, region.inputs, context)
            if reason:
                context.result.misses.append(Miss("", node.name, reason))
