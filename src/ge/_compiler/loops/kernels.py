"""What the compiler hands to a back end: the stages that need memory, grouped into kernels."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from ge._base.concurrency import cached_property
from ge._base.symbolic import Index, Shape, Size, Symbol, product, stride_along, variables_of
from ge._base.types import INT32
from ge._compiler.loops.calls import Call
from ge._compiler.loops.decodings import Decoding, as_held, code_bits, decoding_of
from ge._compiler.loops.primitives import PRIMITIVES
from ge._compiler.loops.reaches import SAME, Reach
from ge._compiler.loops.requirements import Requirement
from ge._compiler.loops.stages import Constant, Measured, Reduction, Stage
from ge._compiler.loops.values import Apply, Load, Source, Value, loads_in, rewrite, walk
from ge._runtime.signature import Growth
from ge._runtime.target import DotStep


class Contraction(Stage):
    """A sum of `left * right` that back ends schedule as a matrix product.

    `left` is strided and the same for every column. Of the other axes, those that `right` does
    not depend on are rows, and the rest are batch axes.

    With a `dot` step both operands are bytes. The left `factor` is then the cast of `left`, perhaps
    with a scale for each of its blocks, whose sums it may also read.
    """

    def __init__(
        self, shape: Shape, depths: Shape, factor: Value, right: Value, dot: DotStep | None = None
    ) -> None:
        super().__init__(shape, Value.apply("multiply", factor, right), Reduction("add", depths))
        self.depths, self.depth, self.right, self.dot = depths, product(depths), right, dot
        self.factor, (self.left, *self.left_blocks) = factor, loads_in(factor)
        *others, self.column = (a for a, i in enumerate(self.indices) if isinstance(i, Index))
        self.batch = [axis for axis in others if self.indices[axis] in right.variables]
        self.rows = [axis for axis in others if axis not in self.batch]

    @cached_property
    def decoding(self) -> Decoding | None:
        """That of a constant right operand which stays codes in memory."""
        is_formula = not isinstance(self.right, Load) and self.has_constant_right
        return decoding_of(self.right) if is_formula else None

    @cached_property
    def right_bits(self) -> int:
        """What an element of the right operand takes when it is packed."""
        if self.decoding:
            return 8 if self.dtype == INT32 else code_bits(self.decoding.codes)
        return 8 * max(as_held(self.right)[1].itemsize, 2)

    @property
    def right_bytes(self) -> Size:
        """The size of one matrix of the right operand."""
        return self.depth * self.shape[self.column] * self.right_bits // 8

    @property
    def has_constant_right(self) -> bool:
        return all(isinstance(load.source, Constant) for load in loads_in(self.right))

    def spans_rows_of(self, source: Source) -> bool:
        """Whether `left` reshapes `source`, and so is strided only if `source` has no padding."""
        strides = (
            stride_along(size, index) for size in self.left.sizes for index in self.variables
        )
        return self.left.source is source and None in strides

    def rewritten(self, load: Callable[[Source, Shape], Value]) -> Stage:
        factor, right = rewrite(self.factor, load=load), rewrite(self.right, load=load)
        return Contraction(self.shape, self.depths, factor, right, self.dot).named(self.nodes)


class Partial(Stage):
    """One result for each chunk of a reduction."""


@dataclass(eq=False)
class Kernel:
    """Stages that are computed together, one tile of their shared axes at a time.

    `axes` holds the stages in running order, each with its own positions of the shared axes. Its
    other axes are private: a tile spans them. A stage that is not `stored` lives for one tile.
    Such a stage may have `reaches`, one for each shared axis; the others have the tile's own range.
    """

    axes: dict[Stage, tuple[int, ...]]
    stored: set[Stage] = field(default_factory=set)
    reaches: dict[Stage, tuple[Reach, ...]] = field(default_factory=dict)
    # Why a stage is not part of the first kernel that reads it.
    refusals: dict[Stage, str] = field(default_factory=dict)
    # Why a stage is not part of another kernel that reads the same data.
    sibling_refusals: dict[Stage, str] = field(default_factory=dict)
    blocks: Sequence[Plan] = ()  # the plans of its branches or its body, if it is control flow

    @classmethod
    def of(cls, stage: Stage) -> Kernel:
        """The kernel of one stage."""
        return cls({stage: tuple(stage.divisible_axes)}, {stage})

    @property
    def call(self) -> Call | None:
        """The call, if this kernel is one. Its only other stages are the results, in order."""
        first = next(iter(self.axes))
        return first if isinstance(first, Call) else None

    @property
    def shared(self) -> Shape:
        stage = next(stage for stage in self.axes if stage not in self.reaches)
        return tuple(stage.shape[axis] for axis in self.axes[stage])

    @property
    def periods(self) -> list[int]:
        """For each shared axis, the number of which a tile's start must be a multiple."""
        each = zip([SAME] * len(self.shared), *self.reaches.values(), strict=True)
        return [math.lcm(*(reach.period for reach in reaches)) for reaches in each]

    def reaches_of(self, stage: Stage) -> tuple[Reach, ...]:
        return self.reaches.get(stage) or (SAME,) * len(self.axes[stage])

    @property
    def nodes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for stage in self.axes for name in stage.nodes))

    @property
    def operations(self) -> Size:
        """The count of arithmetic operations. A function such as `exp` counts as its expansion."""

        def of(stage: Stage) -> Size:
            if isinstance(stage, Contraction):
                return 2 * stage.volume
            applied = (x for x in walk(stage.body, rare=False) if isinstance(x, Apply))
            cost = sum(PRIMITIVES[x.primitive].cost for x in applied) + bool(stage.reduction)
            return stage.volume // product(case.extent for case in stage.cases) * cost

        return sum(map(of, self.axes))

    @property
    def traffic(self) -> Size:
        """The bytes that it reads and writes, each counted once. A gather reads only a part."""
        elements: dict[Source, Size] = {stage: product(stage.shape) for stage in self.stored}
        for stage in self.axes:
            for load in (
                load for load in loads_in(stage.body, rare=False) if load.source not in self.axes
            ):
                elements[load.source] = stage.volume if load.lookups else product(load.source.shape)
        bits = {source: 8 * source.storage_type.itemsize for source in elements}
        for stage in self.axes:
            if isinstance(stage, Contraction) and stage.has_constant_right:
                bits |= {load.source: stage.right_bits for load in loads_in(stage.right)[:1]}
        return sum(count * bits[source] // 8 for source, count in elements.items())

    def must_be_dense(self, stage: Stage) -> bool:
        return any(isinstance(x, Contraction) and x.spans_rows_of(stage) for x in self.axes)

    def private_size(self, stage: Stage) -> Size:
        """How many elements a stage has for each point of the shared axes."""
        return product(n for axis, n in enumerate(stage.shape) if axis not in self.axes[stage])


@dataclass(frozen=True)
class Plan:
    """A program on its way through the compiler. `stages` lists producers before consumers."""

    inputs: Sequence[Source]
    stages: Sequence[Stage]
    outputs: Sequence[Stage]
    measured: Mapping[Measured, Stage]
    requirements: Sequence[Requirement]
    kernels: Sequence[Kernel] = ()
    open_sizes: Mapping[Symbol, Size | None] = field(default_factory=dict)  # as in `Program`
    output_names: Sequence[str] = ()  # a block's outputs have none
    # By output: the input that it replaces in the next run; and then, the input that it lies in.
    carried: Mapping[int, int] = field(default_factory=dict)
    in_place: Mapping[int, int] = field(default_factory=dict)
    may_grow: bool = False  # whether the caller can give a carried input room beyond its end
    growths: Sequence[Growth] = ()  # of the last inputs, in which the last outputs lie

    @property
    def symbols(self) -> list[Symbol]:
        """The sizes that a call gives: by the shapes of its inputs, or by name."""
        variables = variables_of(*(size for source in self.inputs for size in source.shape))
        return sorted({*(x for x in variables if isinstance(x, Symbol)), *self.open_sizes}, key=str)

    @property
    def roots(self) -> set[Stage]:
        """The stages that are read from outside the kernels."""
        return {*self.outputs, *self.measured.values()}

    def is_stale(self, stage: Stage, successors: Mapping[Stage, Stage]) -> bool:
        """Whether a pass that has replaced some earlier stages must make this one anew too.

        Stages run in order of creation, and nothing else keeps a stage after those that define its
        sizes, or keeps calls to Python in order. So if the plan has such sizes, replacing one stage
        means recreating all later ones.
        """
        if self.measured:
            return bool(successors)
        return any(producer in successors for producer in stage.producers)

    def every_kernel(self) -> Iterator[Kernel]:
        """Each kernel, followed by those of its blocks."""
        for kernel in self.kernels:
            yield kernel
            for block in kernel.blocks:
                yield from block.every_kernel()

    def reading(self, substitutes: Mapping[Source, Source]) -> Plan:
        """The plan with other sources in place of some that it reads."""
        successors = dict(substitutes)
        for stage in self.stages:
            successors[stage] = stage.rewritten(lambda old, at: successors.get(old, old)[at])
        return self.replacing(cast("dict[Stage, Stage]", successors))

    def mapped(self, change: Callable[[Stage], Stage]) -> Plan:
        """The plan with `change(stage)` in place of each stage, which reads the new ones."""
        successors: dict[Source, Stage] = {}
        for stage in self.stages:
            successors[stage] = change(stage.rewritten(lambda x, at: successors.get(x, x)[at]))
        return self.replacing(cast("dict[Stage, Stage]", successors))

    def replacing(self, successors: Mapping[Stage, Stage]) -> Plan:
        """The plan with its roots replaced by their successors, and dead stages removed."""
        outputs = [successors.get(stage, stage) for stage in self.outputs]
        measured = {symbol: successors.get(old, old) for symbol, old in self.measured.items()}
        stages = needed_stages([*outputs, *measured.values()])
        return replace(self, stages=stages, outputs=outputs, measured=measured)


def needed_stages(roots: Sequence[Stage], first_serial: int = 0) -> list[Stage]:
    """The roots and every stage from `first_serial` on that they read, oldest first."""
    seen, pending = set(roots), list(roots)
    while pending:
        fresh = {each for each in pending.pop().producers if each.serial >= first_serial} - seen
        seen |= fresh
        pending += fresh
    return sorted(seen, key=lambda stage: stage.serial)
