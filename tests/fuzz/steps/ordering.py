"""Sorts, searches and running totals."""

from fuzz.growing import Kind, need


def argument(g):
    x = g.number(1)
    attributes = {"axis": g.axis_of(x), "keepdims": g.coin(), "select_last_index": g.coin(0.3)}
    g.apply(g.choice(["ArgMax", "ArgMin"]), [x], Kind.JUMPS, **attributes)


def hardmax(g):
    x = g.real(1)
    g.apply("Hardmax", [x], Kind.JUMPS, axis=g.axis_of(x))


def top(g):
    x = g.number(1, lambda x: x.size < 200)
    axis = g.axis_of(x)
    need(size := min(x.shape[axis]))
    count = g.given([[g.choice([1, size, size // 2 + 1])]] * g.calls)
    g.apply("TopK", [x, count], Kind.JUMPS, 2, axis=axis, largest=g.coin())


def sort(g):
    x = g.number(1, lambda x: x.size < 200)
    g.apply_ge("Sort", [x], Kind.JUMPS, 2, axis=g.axis_of(x), descending=g.coin() > 0, stable=True)


def unique(g):
    x = g.number(1, lambda x: x.size < 100)
    attributes = {"axis": g.axis_of(x)} if g.coin(0.3) else {}
    g.apply("Unique", [x], Kind.JUMPS, g.choice([1, 4]), sorted=g.coin(), **attributes)


def running_sum(g):
    x = g.number(1, lambda x: x.size < 2000)
    g.apply("CumSum", [x, g.axis_of(x)], Kind.SUMS, exclusive=g.coin(), reverse=g.coin())


STEPS = [argument, argument, hardmax, top, sort, unique, running_sum]
