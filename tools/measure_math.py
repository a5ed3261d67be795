"""Print the table of docs/reference/math.md: each math function's worst error, in generated code.

float32 is compared with float64 SciPy and NumPy, and float64 with mpmath. An error is the distance
from the exact result, in units of the last place of that result. A NaN, an infinity or a zero of
the wrong kind or sign counts as an infinite error. Each figure is the worse of two targets: this
machine's fastest, and x86-64, which has no fused multiply-add.
"""

import argparse
import itertools

import mpmath as mp
import numpy as np
from scipy import special

import ge
from ge._runtime.target import TARGETS, find_target
from ge.es import GraphBuilder
from ge.es import all as ops

CHUNK = 2**18
NEIGHBOURS = 2**11
PAIRS = 2**21
mp.mp.prec = 160


def log_gamma(x):
    return np.where(np.isinf(x), np.inf, special.gammaln(x))  # as in C


def exact_erfcx(x):
    if abs(x) < 1e9:
        return mp.erfc(x) * mp.exp(x * x)
    return (1 - 1 / (2 * x * x)) / x / mp.sqrt(mp.pi)


def exact_digamma(x):
    return mp.digamma(x) if x > 0 else mp.digamma(1 - x) - mp.pi * mp.cospi(x) / mp.sinpi(x)


# Each operator, with its reference in float64 and in mpmath.
UNARY = {
    "Exp": (np.exp, mp.exp),
    "Exp2": (np.exp2, lambda x: 2**x),
    "Expm1": (np.expm1, mp.expm1),
    "Log": (np.log, mp.log),
    "Log2": (np.log2, lambda x: mp.log(x, 2)),
    "Log10": (np.log10, mp.log10),
    "Log1p": (np.log1p, mp.log1p),
    "Sin": (np.sin, mp.sin),
    "Cos": (np.cos, mp.cos),
    "Tan": (np.tan, mp.tan),
    "Asin": (np.arcsin, mp.asin),
    "Acos": (np.arccos, mp.acos),
    "Atan": (np.arctan, mp.atan),
    "Sinh": (np.sinh, mp.sinh),
    "Cosh": (np.cosh, mp.cosh),
    "Tanh": (np.tanh, mp.tanh),
    "Asinh": (np.arcsinh, mp.asinh),
    "Acosh": (np.arccosh, mp.acosh),
    "Atanh": (np.arctanh, mp.atanh),
    "Erf": (special.erf, mp.erf),
    "Erfc": (special.erfc, mp.erfc),
    "Erfcx": (special.erfcx, exact_erfcx),
    "Lgamma": (log_gamma, lambda x: mp.re(mp.loggamma(x))),
    "Digamma": (special.digamma, exact_digamma),
}
BINARY = {
    "Pow": (np.power, mp.power),
    "Hypot": (np.hypot, mp.hypot),
    "Atan2": (np.arctan2, mp.atan2),
}
# Left of 0 their roots are differences of two terms, so in float64 an error is counted as at 1.
CANCELLING = {"Lgamma", "Digamma"}


def edges(dtype):
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, limits.tiny / 3, limits.tiny, 0.1, 0.5, 1, 2, 3, 2.0**60]
    sizes += [1 - limits.epsneg, 1 + limits.eps, limits.max / 1.5, limits.max, np.inf]
    return np.array([*sizes, *np.negative(sizes), np.nan], dtype)


def landmarks(dtype):
    """Roots, poles, the ends of ranges, and the places where a formula changes its branch."""
    limits = np.finfo(dtype)
    ends = np.array([limits.max, limits.tiny, limits.smallest_subnormal], float)
    logarithms = abs(np.log(ends))
    quarters = np.arange(1, 45) / 4
    sizes = [*ends, *logarithms, *np.sqrt(logarithms), *abs(np.log2(ends)), *quarters]
    sizes += [logarithms[0] + np.log(2), *(quarters * np.pi), 0.5**0.5, 2**0.5, 40, 2**24, 2**30]
    sizes += [1.4616321, 0.5040830, 1.5734985, 2.6107209, 3.6352934, 4.6532378]  # of digamma
    sizes += [2.4570247, 2.7476826, 3.1435809, 3.9552943, 4.0393618, 4.9915446]  # of lgamma
    return np.array([*sizes, *np.negative(sizes)], dtype)


def singles(step):
    """Chunks of every `step`-th float32, then of all those next to a landmark."""
    for start in range(0, 2**32, step * CHUNK):
        bits = np.arange(start, min(start + step * CHUNK, 2**32), step, np.uint64)
        yield [bits.astype(np.uint32).view(np.float32)]
    near = landmarks(np.float32).view(np.int32)[:, None] + np.arange(-NEIGHBOURS, NEIGHBOURS + 1)
    yield [np.concatenate([near.astype(np.int32).view(np.float32).ravel(), edges(np.float32)])]


def scattered(dtype, count, generator):
    """In equal parts: any bits, moderate exponents, small numbers, and those near a landmark."""
    count //= 4
    nudges = generator.choice([-1, 1], count) * 2.0 ** generator.uniform(-52, -2, count)
    with np.errstate(over="ignore"):
        parts = [
            np.frombuffer(generator.bytes(count * np.dtype(dtype).itemsize), dtype),
            generator.choice([-1, 1], count) * 2.0 ** generator.uniform(-12, 12, count),
            generator.uniform(-1, 1, count) * generator.choice([1, 4, 30], count),
            generator.choice(landmarks(dtype), count) * (1 + nudges),
        ]
        return np.concatenate([part.astype(dtype) for part in parts])


def pairs(dtype, count, generator):
    """Independent pairs, pairs whose power is finite, and every pair of edges."""
    x = scattered(dtype, count // 2, generator)
    yield [x, generator.permutation(scattered(dtype, count // 2, generator))]
    limits = np.finfo(dtype)
    with np.errstate(all="ignore"):
        wanted = generator.uniform(limits.minexp - limits.nmant, limits.maxexp, len(x))
        y = (wanted / np.log2(abs(x).astype(float))).astype(dtype)
    yield [x, np.where(x < 0, np.rint(y), y)]
    yield [*np.array(list(itertools.product(edges(dtype), repeat=2))).T.copy()]


def samples(name, dtype, step, count):
    generator = np.random.default_rng(0)
    if name in BINARY:
        return pairs(dtype, count, generator)
    if dtype == np.float32:
        return singles(step)
    return [[np.concatenate([scattered(dtype, count, generator), edges(dtype)])]]


def reference(name, inputs):
    """The exact results, as float64 and what that lacks of them, in its own last places."""
    rough, exact = (UNARY | BINARY)[name]
    with np.errstate(all="ignore"):
        heads = rough(*(x.astype(np.float64) for x in inputs))
    tails = np.zeros_like(heads)
    if inputs[0].dtype == np.float64:
        x, is_plain = inputs[0], np.isfinite(inputs).all(0) & np.not_equal(inputs, 0).all(0)
        is_ordinary = np.isfinite(heads) & (heads != 0)
        # SciPy gives up early where a result or an argument is subnormal, or nearly overflows.
        is_ordinary |= (name == "Erfc") & (abs(x) < 30)
        is_ordinary |= (name == "Lgamma") & ((x > 3) | (abs(x) < 1))
        for n in np.flatnonzero(is_plain & is_ordinary):
            value = mp.re(exact(*(mp.mpf(float(x[n])) for x in inputs)))
            heads[n] = float(value)
            if np.isfinite(heads[n]):
                tails[n] = (value - heads[n]) / unit(heads[n], np.float64)
    return heads, tails


def unit(exact, dtype):
    limits = np.finfo(dtype)
    exponent = np.clip(np.frexp(exact)[1] - 1, limits.minexp, limits.maxexp - 1)
    return np.ldexp(1.0, np.where(exact == 0, limits.minexp, exponent) - limits.nmant)


def errors(name, inputs, got, heads, tails):
    dtype, largest = got.dtype, float(np.finfo(got.dtype).max)
    with np.errstate(all="ignore"):
        rounded, own = heads.astype(dtype), unit(heads, dtype)
        # Next to the largest number, an infinity counts as the number after it.
        beyond = np.isinf(got) & np.isfinite(rounded)
        wide = np.where(beyond, np.copysign(largest, got), got).astype(np.float64)
        error = abs((wide - heads) / own - tails) + beyond
        if name in CANCELLING and dtype == np.float64:
            error *= np.where(inputs[0] < 0, np.minimum(own / unit(1.0, dtype), 1), 1)
    is_same = (got == rounded) & (np.signbit(got) == np.signbit(rounded))
    is_same |= np.isnan(got) & np.isnan(heads)
    is_edge = np.isnan(heads) | np.isinf(heads) | (heads == 0)
    error = np.where(is_same & (is_edge | np.isinf(got)), 0, np.where(is_edge, np.inf, error))
    return np.where(np.isnan(error), np.inf, error)


def compiled(name, dtype, target):
    builder = GraphBuilder(name)
    inputs = [
        builder.create_input(index, data_type=np.dtype(dtype), shape=["n"])
        for index in range(2 if name in BINARY else 1)
    ]
    graph = builder.build_and_reset([getattr(ops, name)(*inputs)])
    return ge.compile(graph, threads=1, options={"target": target})


def worst(name, dtype, models, step, count):
    """For each model: its largest error, and the arguments that give it."""
    found = [(0.0, ())] * len(models)
    for inputs in samples(name, dtype, step, count):
        exact = reference(name, inputs)
        for position, model in enumerate(models):
            error = errors(name, inputs, model(*inputs), *exact)
            if error[at := error.argmax()] > found[position][0]:
                found[position] = (float(error[at]), tuple(float(x[at]) for x in inputs))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="operators; all by default")
    parser.add_argument("--step", type=int, default=251, help="1 takes every float32")
    parser.add_argument("--doubles", type=int, default=20_000, help="float64 samples")
    parser.add_argument("--where", action="store_true", help="show the worst arguments and target")
    options = parser.parse_args()
    targets = [find_target().name, *["x86-64"] * TARGETS["x86-64"].runs_here()]
    print("| Operator | float32 | float64 |\n|---|--:|--:|")
    for name in options.names or [*UNARY, *BINARY]:
        cells = []
        for dtype, count in ((np.float32, PAIRS), (np.float64, options.doubles)):
            models = [compiled(name, dtype, target) for target in targets]
            found = worst(name, dtype, models, options.step, count)
            (error, at), target = max(zip(found, targets, strict=True))
            cells.append(f"{error:.2f}" + f" at {at} on {target}" * options.where)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
