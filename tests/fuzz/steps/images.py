"""Convolutions, pooling and resampling."""

from fuzz.cases import is_static
from fuzz.growing import FLOAT32, ROUNDING, SMALL, Kind, need

SIDES = [1, 2, 3, 4, 5, 7, 8, 9, 14, 16, 17, 28]


def image(g, ranks=(1, 2, 2, 2, 2, 3)):
    """With channels first, and their number static."""
    latest = g.tensors[-1].rank - 2
    rank = latest if latest in ranks and g.coin(0.8) else g.choice(ranks)
    channels = g.same(g.choice([1, 3, 4, 8, 16, 17, 32, 64]))
    shape = [g.new_axis([1, 1, 2, 3]), channels, *(g.new_axis(SIDES) for _ in range(rank))]
    return g.shaped(shape, lambda x: is_static(x.shape[1]) and x.shape[1][0] and x.size < 100_000)


def window(g, x, dilates=True):
    """Its sizes, and attributes with which it fits the image."""
    is_plain, rank = g.coin(0.4), x.rank - 2
    sizes = [g.choice([1, 3])] * rank if is_plain else g.choices([1, 2, 3, 3, 5], k=rank)
    strides, dilations = ([1] * rank if is_plain else g.choices([1, 1, 2, 3], k=rank) for _ in "sd")
    dilations = dilations if dilates and g.coin() else [1] * rank
    pads = [n // 2 if is_plain else g.randrange(n) for n in 2 * sizes]
    for axis, (size, gap) in enumerate(zip(sizes, dilations, strict=True)):
        need(min(x.shape[2 + axis]) + pads[axis] + pads[rank + axis] > (size - 1) * gap)
    attributes = {"strides": strides, "pads": pads} | ({"dilations": dilations} if dilates else {})
    attributes |= {"auto_pad": ""} if g.coin(0.1) else {}
    return sizes, attributes


def filters(g, x):
    """The number of groups, and of results in each."""
    channels = x.shape[1][0]
    groups = g.choice([1, 1, channels, g.choice([n for n in range(1, 9) if channels % n == 0])])
    return groups, g.choice([1, 1, 2] if groups > 8 else [1, 2, 5, 16, 17, 32, 48, 64])


def convolve(g):
    x = image(g)
    (sizes, attributes), (groups, each) = window(g, x), filters(g, x)
    shape = [*map(g.same, [groups * each, x.shape[1][0] // groups, *sizes])]
    operands = [
        x,
        g.leaf(shape, x.dtype, constant=0.8),
        g.choice([None, g.leaf(shape[:1], x.dtype)]),
    ]
    if g.coin(0.15) and set(attributes["dilations"]) == {1}:
        attributes = {
            "strides": attributes["strides"],
            "auto_pad": g.choice(["SAME_UPPER", "SAME_LOWER"]),
        }
    may_be_winograd = set(sizes) != {1} and g.options["winograd"]
    kind = Kind.ROUNDS if may_be_winograd else Kind.SUMS
    allow_for_winograd(g, sizes, g.apply("Conv", operands, kind, group=groups, **attributes))


def allow_for_winograd(g, sizes, y):
    if set(sizes) != {1} and g.options["winograd"] and y.dtype == FLOAT32:
        y.error = max(y.error, 4 * ROUNDING["float32"])


def convolve_channels_last(g):
    x = g.apply("Transpose", [first := image(g, [2])], perm=[0, 2, 3, 1])
    sizes, attributes = window(g, first)
    weights = g.leaf([*map(g.same, sizes), x.shape[3], g.static_axis(33)], x.dtype, constant=0.8)
    strides, dilations = ([1, *attributes[name], 1] for name in ("strides", "dilations"))
    pads = [attributes["pads"][n] for n in (0, 2, 1, 3)]
    sliding = {"strides": strides, "pads": pads, "dilations": dilations}
    allow_for_winograd(g, sizes, g.apply_ge("Conv2D", [x, weights], Kind.ROUNDS, **sliding))


def convolve_transposed(g):
    x = image(g)
    (sizes, attributes), (groups, each) = window(g, x), filters(g, x)
    weights = g.leaf([x.shape[1], *map(g.same, [each, *sizes])], x.dtype, constant=0.8)
    extra = [g.randrange(stride) for stride in attributes["strides"]]
    may_be_winograd = set(sizes) != {1} and g.options["winograd"]
    kind = Kind.ROUNDS if 3 in sizes or may_be_winograd else Kind.SUMS
    y = g.apply(
        "ConvTranspose", [x, weights], kind, group=groups, output_padding=extra, **attributes
    )
    allow_for_winograd(g, sizes, y)


def pool(g):
    x, name = image(g), g.choice(["MaxPool", "MaxPool", "AveragePool", "AveragePool", "LpPool"])
    sizes, attributes = window(g, x, dilates=name == "MaxPool")
    attributes |= {"kernel_shape": sizes, "ceil_mode": g.coin(0.3)}
    if name != "MaxPool":
        attributes |= {"count_include_pad": g.coin()} if name == "AveragePool" else {"ceil_mode": 0}
        g.apply(name, [x], Kind.ROUNDS, **attributes)
    elif g.coin(0.2):
        g.apply(name, [x], Kind.JUMPS, 2, **attributes)
    else:
        g.apply(name, [x], **attributes)


def pool_globally(g):
    name, kind = g.choice([("GlobalMaxPool", Kind.MOVES), ("GlobalAveragePool", Kind.ROUNDS)])
    g.apply(name, [image(g)], kind)


def respond(g):
    g.apply("LRN", [image(g, [2])], Kind.ROUNDS, size=g.choice([1, 3, 5]), alpha=0.1)


def resize(g):
    x, mode = image(g, [2]), g.choice(["nearest", "linear", "cubic"])
    factors = [g.choice([1, 2, 2, 4, 0.5]) for _ in range(2)]
    transformation = g.choice(["half_pixel", "asymmetric", "pytorch_half_pixel"])
    attributes = {"mode": mode, "coordinate_transformation_mode": transformation}
    if mode != "nearest" and g.coin():
        sides = [g.new_axis(SIDES) for _ in range(2)]
        operands = [None, g.given([*zip(*x.shape[:2], *sides, strict=True)])]
        if g.coin(0.3):
            attributes["coordinate_transformation_mode"] = "align_corners"
    else:
        need(
            all(
                n % 2 == 0 or f >= 1
                for f, sizes in zip(factors, x.shape[2:], strict=True)
                for n in sizes
            )
        )
        operands = [g.constant([1, 1, *factors], FLOAT32)]
    need(g.flavour != "wild" or mode == "nearest")  # a weight of 0 may or may not meet a NaN
    kind = Kind.MOVES if mode == "nearest" else Kind.ROUNDS
    g.apply("Resize", [x, None, *operands], kind, **attributes)


def sample(g):
    x = image(g, [2])
    shape = [x.shape[0], g.new_axis(SMALL), g.new_axis(SIDES), g.same(2)]
    grid = g.given([(n - 10) / 8 for n in g.arrays(shape, FLOAT32, below=g.same(21))], x.dtype)
    mode, padding = g.choice(["linear", "nearest"]), g.choice(["zeros", "border", "reflection"])
    need(x.dtype.itemsize > 2)
    attributes = {"mode": mode, "padding_mode": padding, "align_corners": g.coin()}
    g.apply("GridSample", [x, grid], Kind.ROUNDS, **attributes)


def shuffle(g):
    x = image(g, [2])
    if x.shape[1][0] % 4 == 0:
        g.apply("DepthToSpace", [x], blocksize=2, mode=g.choice(["DCR", "CRD"]))
    else:
        g.apply("SpaceToDepth", [x], blocksize=2)


STEPS = [
    convolve, convolve, convolve, convolve_channels_last, convolve_transposed, pool, pool,
    pool_globally, respond, resize, sample, shuffle,
]  # fmt: skip
