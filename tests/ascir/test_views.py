"""Strides, offsets and size variables: what is read and written, and what is refused."""

import numpy as np
import pytest
from fences import fenced, run_fenced
from support import assert_same, random

import ge
import ge.es.all
from ge.ascir import Kernel, ops
from ge.error import InputError, ShapeError


def positions(repeats, strides, offset):
    return offset + sum(i * s for i, s in zip(np.indices(repeats), strides, strict=True))


def run(model, x, **sizes):
    """With the input against a page that cannot be touched."""
    (feed := fenced(x.shape, x.dtype, at_end=True))[...] = x
    return model.run([feed], sizes)[0]


def test_a_load_reads_any_view_that_stays_inside():
    kernel = Kernel()
    flat, row, column = kernel.axes(flat="n", row="r", column="c")
    a, b, start = map(kernel.size, ("a", "b", "start"))
    kernel.output("y", kernel.buffer("x", [flat]).load([row, column], [a - 3, b - 3], start - 2))
    model, x, generator = ge.compile(kernel), random(12), np.random.default_rng(0)
    for r, c, a, b, start in generator.integers(0, [4, 4, 8, 8, 16], (1000, 5)).tolist():
        at, sizes = positions((r, c), (a - 3, b - 3), start - 2), dict(r=r, c=c, a=a, b=b)  # noqa: C408
        if ((at >= 0) & (at < 12)).all():
            assert_same(run(model, x, start=start, **sizes), x[at])
        else:
            with pytest.raises(ShapeError, match=r'Load "Load_1": it reaches element -?\d+'):
                run(model, x, start=start, **sizes)


@pytest.mark.parametrize("backwards", [False, True])
def test_a_store_writes_its_view_and_zeros_between(backwards):
    kernel = Kernel()
    a, b, start = map(kernel.size, ("a", "b", "start"))
    x = kernel.input("x", kernel.axes(row="r", column="c"))
    kernel.output("y", x, [a, -b if backwards else b], start)
    model, generator, outcomes = ge.compile(kernel), np.random.default_rng(0), set()
    for r, c, a, b, start in generator.integers(0, [4, 4, 12, 4, 7], (1000, 5)).tolist():
        x, at = random(r, c), positions((r, c), (a, -b if backwards else b), start)
        is_nested = (c == 1 or b > 0) and (r == 1 or a > (c - 1) * b)
        outcomes.add(is_valid := not x.size or (is_nested and at.min() >= 0))
        if is_valid:
            want = np.zeros(at.max(initial=-1) + 1, np.float32)
            want[at] = x
            assert_same(run(model, x, a=a, b=b, start=start), want)
        else:
            with pytest.raises(ShapeError, match=r'Store "Store_2": .*(overlap|before its buffer)'):
                run(model, x, a=a, b=b, start=start)
    assert outcomes == {False, True}


def test_strides_transpose():
    kernel = Kernel()
    row, column = kernel.axes(row="m", column="n")
    x = kernel.buffer("x", [row, column])
    kernel.output("loaded", x.load([column, row]))
    kernel.output("stored", x.load([row, column]), [1, row.size])
    model = ge.compile(kernel)
    for x in (random(5, 37), random(1, 3), random(0, 3)):
        assert_same(run_fenced(model, [x]), [x.T, x.T.ravel()])


def shared_output(gap):
    """Two Stores side by side in the rows of one Output."""
    kernel = Kernel()
    row, left, right = kernel.axes(row="m", left="a", right="b")
    wide = kernel.axis("wide", left.size + right.size + 1)
    stores = []
    for name, axis, offset in (("first", left, 0), ("second", right, left.size + gap)):
        stores.append(store := ops.Store(f"store_{name}"))
        store.x, store.y.strides = kernel.input(name, [row, axis]).result, [wide.size, 1]
        store.attr.ir_attr.offset = offset
    output = ops.Output("y")
    output.x, output.y.axis, output.attr.ir_attr.index = stores, [row, wide], 0
    return kernel


def test_stores_share_an_output():
    model = ge.compile(shared_output(1))
    for m, a, b in ((3, 5, 19), (2, 0, 4), (2, 3, 0), (0, 1, 1)):
        first, second = random(m, a), random(m, b, seed=1)
        want = np.hstack([first, np.zeros((m, 1), np.float32), second])
        assert_same(run_fenced(model, [first, second]), want)
    with pytest.raises(ShapeError, match='Store "store_second" reaches element'):
        ge.compile(shared_output(2))


@pytest.mark.parametrize(
    ("strides", "offset", "message"),
    [
        (None, 1, "reaches element .* of a buffer of"),
        (None, -1, "reaches element -1, before its buffer"),
        ([2**48, 1], 2**48, "reaches element"),
    ],
)
@pytest.mark.parametrize("rows", [4, "m"])
def test_a_load_that_is_never_inside_does_not_compile(rows, strides, offset, message):
    kernel = Kernel()
    axes = kernel.axes(row=rows, column=8)
    kernel.output("y", kernel.buffer("x", axes).load(axes, strides, offset))
    with pytest.raises(ShapeError, match=f'(?s)Load "Load_1": it {message}.*test_views.py'):
        ge.compile(kernel)


@pytest.mark.parametrize("strides", [[4, 1], [0, 1], [8, 0]])
def test_a_store_that_overlaps_itself_does_not_compile(strides):
    kernel = Kernel()
    kernel.output("y", kernel.input("x", kernel.axes(row=4, column=8)), strides)
    with pytest.raises(ShapeError, match='Store "Store_2": its writes overlap'):
        ge.compile(kernel)


def test_strides_that_overflow_are_an_error():
    kernel = Kernel()
    flat, row = kernel.axes(flat="n", row=3)
    step = kernel.size("step")
    kernel.output("y", kernel.buffer("x", [flat]).load([row], [step * step]))
    with pytest.raises(InputError, match="too large"):
        run(ge.compile(kernel), random(9), step=2**32)


def differences():
    kernel = Kernel()
    kernel.size("unused")
    flat = kernel.axis("flat", "n")
    x, short = kernel.buffer("x", [flat]), kernel.axis("short", flat.size - kernel.size("lag"))
    kernel.output("y", x.load([short], [1], kernel.size("lag")) - x.load([short], [1]))
    return kernel


def test_a_size_that_no_shape_gives_is_stated():
    model, x = ge.compile(differences()), random(40)
    for lag in (1, 7, 40):
        assert_same(run(model, x, lag=lag), x[lag:] - x[: 40 - lag])
    assert_same(run(model, x, lag=1, n=40, unused=5), np.diff(x))
    with pytest.raises(InputError, match='size "lag" does not follow from the shapes'):
        model(x)
    with pytest.raises(ShapeError, match="its size along short is -1"):
        run(model, x, lag=41)
    with pytest.raises(ShapeError, match="n is 39 in sizes"):
        run(model, x, lag=1, n=39)
    with pytest.raises(InputError, match='there is no size "gap"'):
        run(model, x, gap=1)


def halves():
    kernel = Kernel("halves")
    half = kernel.axis("half", "n")
    whole = kernel.axis("whole", 2 * half.size)
    first, second = kernel.input("x", [whole]).split(whole, [half, half])
    kernel.output("y", first * second)
    return kernel


@pytest.mark.parametrize("shapes", [None, {"x": [14]}])
def test_a_size_is_solved_for(shapes):
    model, x = ge.compile(halves(), shapes), random(14)
    assert_same(model(x), x[:7] * x[7:])


def test_a_solved_size_is_checked():
    model, x = ge.compile(halves()), random(14)
    assert str(model.inputs[0]) == "x: float32[2*n]"
    assert_same(run(model, x, n=7), x[:7] * x[7:])
    for feed, sizes in ((x, {"n": 8}), (x[:13], {})):
        with pytest.raises(ShapeError, match=r'Data "x": it is given a size of 1\d where'):
            model.run([feed], sizes)


def test_one_kernel_serves_tensors_of_different_sizes():
    builder, text = ge.es.GraphBuilder(), halves().as_graph().nodes["halves"].get_attr("ascgraph")
    inputs = [builder.create_input(n, shape=[name]) for n, name in enumerate("ab")]
    outputs = [ge.es.all.AscGraph([x], 1, ascgraph=text)[0] + 1 for x in inputs]
    model, a, b = ge.compile(builder.build_and_reset(outputs)), random(4), random(10)
    assert_same(model.run([a, b]), [a[:2] * a[2:] + 1, b[:5] * b[5:] + 1])
    assert len(model.kernels) == 2
