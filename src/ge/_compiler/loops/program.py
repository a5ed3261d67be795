"""A program under construction: its stages, and what must hold of its sizes when it runs."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from ge._base.symbolic import Shape, Size, Symbol, equality, estimate, nonnegative, product
from ge._base.types import Array, DType
from ge._compiler.loops.calls import Call, Callee, Result
from ge._compiler.loops.folding import SMALL, fold
from ge._compiler.loops.requirements import Requirement, escaped
from ge._compiler.loops.stages import Constant, Input, Measured, Reduction, Stage
from ge._compiler.loops.values import Load, Source, Value, next_serial
from ge.error import ShapeError


@dataclass(frozen=True)
class Origin:
    """The graph node that is being lowered, as errors name it."""

    name: str = ""
    title: str = ""
    place: str = ""

    def template(self, problem: str) -> str:
        """A run-time message. Only the `{}` of `problem` remain fields: names are just text."""
        title, place = escaped(self.title), escaped(self.place)
        return f"{title}: {problem}" + (f"\n  {place}" if place else "")


@dataclass
class Decisions:
    """The outcomes that ranks depend on: see `decisions.py`. Nested programs share them."""

    answers: Iterator[int] | None = None  # in the order of their questions; None before any call
    made: dict[Size, int] = field(default_factory=dict)
    has_guessed: bool = False
    calls_host: bool = False


@dataclass
class Program:
    """Operator definitions add to the current program; the compiler takes it from there."""

    inputs: list[Input] = field(default_factory=list)
    outputs: list[Source] = field(default_factory=list)
    requirements: dict[Size, Requirement] = field(default_factory=dict)
    measured: dict[Measured, Stage] = field(default_factory=dict)  # each with what defines it
    variables: dict[str, Source] = field(default_factory=dict)  # their values at this point
    # Sizes that a call may state, each with the value that it has otherwise, if there is one.
    open_sizes: dict[Symbol, Size | None] = field(default_factory=dict)
    writable: set[Source] = field(default_factory=set)  # inputs that outputs may take the place of
    origin: Origin = Origin()
    outer: Program | None = None  # the one whose branch or loop body it is
    decisions: Decisions = field(default_factory=Decisions)
    loop_depth: int = 0
    must_run: bool = False  # it calls the host or checks data: itself, or in a branch or a loop
    winograd: bool = True  # convolutions may trade some rounding error for speed
    first_serial: int = field(default_factory=next_serial)  # older sources belong to outer programs
    _sources: ChainMap[Hashable, Source] = field(default_factory=ChainMap)
    # Checks of one index share the first one's message, so that equal layers share stages.
    culprits: dict[Hashable, str] = field(default_factory=dict)
    _sizes: ChainMap[Source, list[Size]] = field(default_factory=ChainMap)

    def nested(self) -> Program:
        """A program for a branch or for a loop's body. It may read all that this one has."""
        return Program(
            variables=dict(self.variables),
            open_sizes=self.open_sizes,
            origin=self.origin,
            outer=self,
            decisions=self.decisions,
            loop_depth=self.loop_depth,
            winograd=self.winograd,
            _sources=self._sources.new_child(),
            _sizes=self._sizes.new_child(),
        )

    @contextmanager
    def lowering(self, origin: Origin) -> Iterator[None]:
        """Make this the current program, and attribute what is added to `origin`."""
        outer, self.origin, token = self.origin, origin, _current.set(self)
        try:
            yield
        finally:
            self.origin = outer
            _current.reset(token)

    def stage(self, shape: Shape, body: Value, reduction: Reduction | None = None) -> Source:
        """A stage, constant-folded if possible. Common subexpressions give the same stage."""
        key = (shape, body, reduction)
        if key not in self._sources:
            stage = Stage(shape, body, reduction)
            stage.nodes = (self.origin.name,)
            if _is_identity(stage):
                return stage.loads[0].source
            folded = fold(stage)
            is_array = isinstance(folded, Constant)
            self._sources[key] = self._shared(folded) if is_array else folded
        return self._sources[key]

    def constant(self, array: Array, dtype: DType) -> Source:
        return self._shared(Constant(array, dtype))

    def _shared(self, constant: Source) -> Source:
        assert isinstance(constant, Constant)
        if estimate(product(constant.shape)) > SMALL:
            return constant
        key = (constant.shape, constant.dtype, constant.storage_type, constant.array.tobytes())
        return self._sources.setdefault(key, constant)

    def measure(self, source: Source, count: int) -> list[Size]:
        """The elements of an int64 tensor as sizes, which a kernel defines at run time."""
        if source not in self._sizes:
            stage = Stage.copy_of(source)
            stage.nodes = stage.nodes or (self.origin.name,)
            symbols = [Measured.fresh(f"{stage.nodes[0]}[{n}]", True) for n in range(count)]
            self.measured |= dict.fromkeys(symbols, stage)
            self._sizes[source] = [*symbols]
        return self._sizes[source]

    def call(
        self, callee: Callee, arguments: Sequence[Source], defines: Iterable[Measured] = ()
    ) -> list[Result]:
        call = Call(callee, arguments).named([self.origin.name])
        self.measured |= dict.fromkeys(defines, call)
        return [Result(call, position) for position in range(len(callee.results))]


def _is_identity(stage: Stage) -> bool:
    body = stage.body
    return (
        stage.reduction is None
        and isinstance(body, Load)
        and (body.sizes, body.source.shape) == (stage.indices, stage.shape)
    )


_current: ContextVar[Program] = ContextVar("program")


def current_program() -> Program:
    return _current.get()


def require(margin: Size, problem: str, *values: Size, hint: str = "") -> None:
    """`margin >= 0` must hold: an error now if it cannot, a check at run time if it may not."""
    if nonnegative(-1 - margin):
        error = ShapeError(problem.format(*values))
        if hint:
            error.add_note(f"hint: {hint}")
        raise error
    if not nonnegative(margin):
        program = current_program()
        requirement = Requirement(margin, program.origin.template(problem), values)
        program.requirements.setdefault(margin, requirement)


def require_equal(left: Size, right: Size, problem: str, hint: str = "") -> Size:
    """Two sizes must be equal. Gives the simpler one, to stand for both."""
    if left != right:
        require(equality(left, right), problem, left, right, hint=hint)
    return right if isinstance(right, int) else left
