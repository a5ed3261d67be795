"""Operators whose indices are data."""

import numpy as np

from fuzz.cases import is_float
from fuzz.growing import BOOL, INT32, INT64, Kind, need


def gather(g):
    x = g.pick(lambda x: x.rank)
    axis = g.axis_of(x)
    shape, dtype = g.choices(g.axes, k=g.choice([0, 1, 1, 2])), g.choice([INT32, INT64])
    g.apply("Gather", [x, g.leaf(shape, dtype, below=x.shape[axis])], axis=axis)


def computed_gather(g):
    """By indices that a kernel computes, some of them negative."""
    x = g.pick(lambda x: x.rank)
    axis = g.axis_of(x)
    need(size := min(x.shape[axis]))
    if g.coin():
        g.tensors.append(g.leaf(g.choices(g.axes, k=g.randint(1, 2)), INT32))
    at = g.pick(lambda at: at.dtype in (INT32, INT64))
    if not all(((array >= -size) & (array < size)).all() for array in at.arrays):
        at = g.apply("Mod", [at, g.constant(size, at.dtype)], fmod=g.coin())
    g.apply("Gather", [x, at], axis=axis)


def gather_elements(g):
    x = g.pick(lambda x: x.rank)
    axis = g.axis_of(x)
    at = g.leaf([*x.shape[:axis], g.new_axis(), *x.shape[axis + 1 :]], INT64, below=x.shape[axis])
    g.apply("GatherElements", [x, at], axis=axis)


def tuples(g, x, shape, axes):
    """Indices along the last axis, one for each of `axes`."""
    columns = [g.arrays(shape, INT64, below=x.shape[axis]) for axis in axes]
    return g.given([np.stack(each, -1) for each in zip(*columns, strict=True)])


def gather_tuples(g):
    x = g.pick(lambda x: x.rank)
    batch = g.coin(0.3) * (x.rank > 1)
    at = tuples(g, x, [*x.shape[:batch], g.new_axis()], range(batch, g.randint(batch + 1, x.rank)))
    g.apply("GatherND", [x, at], batch_dims=batch)


def _reduction(g):
    reduction = g.choice(["add", "max", "min"])
    return {"kind": Kind.SUMS if reduction == "add" else Kind.MOVES, "reduction": reduction}


def scatter_elements(g):
    x = g.number(1, lambda x: x.size < 1500)
    axis = g.axis_of(x)
    shape = [*x.shape[:axis], g.new_axis([0, 1, 2, 5, 17]), *x.shape[axis + 1 :]]
    operands = [x, g.leaf(shape, INT64, below=x.shape[axis]), g.leaf(shape, x.dtype)]
    g.apply("ScatterElements", operands, axis=axis, **_reduction(g))


def scatter_tuples(g):
    x = g.number(1, lambda x: x.size < 3000)
    depth, replaces = g.randint(1, x.rank), g.coin(0.4)
    count = g.new_axis([0, 1] if replaces else [1, 2, 9])  # which of two equal indices wins is open
    operands = [x, tuples(g, x, [count], range(depth)), g.leaf([count, *x.shape[depth:]], x.dtype)]
    g.apply("ScatterND", operands, **{} if replaces else _reduction(g))


def one_hot(g):
    x = g.pick(lambda x: x.dtype in (INT32, INT64))
    values = g.constant([1, 3], g.dtype)
    g.apply("OneHot", [x, g.choice([1, 3, 17]), values], axis=g.randint(-1, x.rank))


def nonzero(g):
    x = g.pick(lambda x: x.rank and x.size < 600)
    g.apply("NonZero", [x], Kind.JUMPS)


def compress(g):
    x = g.pick(lambda x: x.rank)
    axis = g.axis_of(x)
    g.apply("Compress", [x, g.leaf([x.shape[axis]], BOOL)], axis=axis)


def reverse_sequences(g):
    x = g.pick(lambda x: x.rank > 1 and is_float(x.dtype))
    time = g.coin()
    lengths = g.leaf([x.shape[1 - time]], INT64, below=[n + 1 for n in x.shape[time]])
    g.apply("ReverseSequence", [x, lengths], time_axis=time, batch_axis=1 - time)


STEPS = [
    gather, gather, computed_gather, gather_elements, gather_tuples, scatter_elements,
    scatter_tuples, one_hot, nonzero, compress, reverse_sequences,
]  # fmt: skip
