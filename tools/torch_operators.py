"""Run PyTorch's OpInfo database through `torch.compile(backend="ge")` in strict mode, and count.

    python tools/torch_operators.py [NAME ...] [--inputs KIND ...] [--dtype TYPE ...]
                                    [--samples N] [--gradients] [--dynamic]

It takes every entry that supports the type on the CPU, and a few of its samples, spread evenly from
the first to the last. `torch_cases.py` makes the other kinds of input from those. Each is compiled
with `fullgraph=True`, and its results are copied inside the graph, so that a view is compiled too.
They must have eager's types and shapes, and its values to 1e-4, absolute and relative, or to four
units in the last place of a 16-bit float. What eager rejects must raise. An entry counts as the
worst of its calls. It needs `expecttest`.
"""

import argparse
import collections
import logging
import os
import sys
import warnings

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, UnaryUfuncInfo
from torch.utils._pytree import tree_leaves, tree_map_only
from torch_cases import KINDS, tensors_of
from torch_differences import find_excuse

from ge.error import UnsupportedError

# From the best to the worst.
VERDICTS = {
    "pass": "agree with eager",
    "drawn": "agree with eager, with random numbers from PyTorch's generator",
    "precise": "agree with eager in float64, where it rounds or overflows in the type itself",
    "known": "differ only in one of the ways that `torch_differences.py` lists",
    "untraced": "cannot be traced by PyTorch itself, as with backend='aot_eager'",
    "refused": "are refused by name",
    "accepted": "give an answer for an input that eager rejects",
    "failed": "raise another error",
    "wrong": "give a wrong answer",
}
FAULTS = ("accepted", "failed", "wrong")
TOLERANCE = 1e-4


def evaluate(function, call, with_gradients):
    """The results and then any gradients, or else the error; and whether numbers were drawn."""
    torch.default_generator.manual_seed(0)
    before = torch.get_rng_state()
    try:
        results = tree_leaves(function(*call))
        has_drawn = not torch.equal(before, torch.get_rng_state())
        sources, ends = (
            [x for x in tensors_of(each) if x.requires_grad] for each in (call, results)
        )
        if with_gradients and sources and ends:
            torch.default_generator.manual_seed(1)
            weights = [(torch.randint(1, 64, x.shape) / 64).to(x.dtype) for x in ends]
            results += torch.autograd.grad(ends, sources, weights, materialize_grads=True)
    except Exception as problem:
        return getattr(problem, "inner_exception", problem), False
    return results, has_drawn


def difference(entry, results, expected, call):
    """What is wrong with the results, if anything."""
    types = {x.dtype for x in tensors_of((call, expected)) if x.is_floating_point()}
    tolerance = max([TOLERANCE, *(4 * torch.finfo(dtype).eps for dtype in types)])
    try:
        torch.testing.assert_close(
            results, expected, atol=tolerance, rtol=tolerance, equal_nan=True
        )
    except (AssertionError, TypeError) as problem:
        return " ".join(str(problem).split())
    if isinstance(entry, UnaryUfuncInfo | BinaryUfuncInfo):
        ours, theirs = results[0], expected[0]
        if ((ours == 0) & (theirs == 0) & (ours.signbit() != theirs.signbit())).any():
            return "a zero has the other sign"
    return None


def in_float64(function, call, expected, with_gradients):
    """Eager's results without its roundings and overflows on the way, or None."""

    def widened(x):
        is_float = x.is_floating_point()
        return x.detach().double().requires_grad_(x.requires_grad) if is_float else x

    wide, _ = evaluate(function, tree_map_only(torch.Tensor, widened, call), with_gradients)
    if isinstance(wide, Exception) or len(wide) != len(expected):
        return None
    return [x.to(y.dtype) if torch.is_tensor(y) else x for x, y in zip(wide, expected, strict=True)]


def agrees_with_either(entry, results, expected, precise, call):
    """Whether each element is eager's, in its own types or in float64."""

    def nearer(ours, theirs, other):
        if not (torch.is_tensor(ours) and ours.shape == theirs.shape == other.shape):
            return theirs
        gap, other_gap = (
            torch.where((ours == x) | (ours.isnan() & x.isnan()), 0, (ours.double() - x).abs())
            for x in (theirs, other)
        )
        return torch.where((other_gap < gap) | gap.isnan(), other, theirs)

    return not difference(entry, results, list(map(nearer, results, expected, precise)), call)


def judge_call(entry, eager, compiled, call, arguments):
    """A verdict, and what led to it."""
    expected, has_drawn = evaluate(eager, call, arguments.gradients)
    results, _ = evaluate(compiled, call, arguments.gradients)
    if isinstance(expected, Exception):
        if isinstance(results, Exception):
            return "pass", ""
        if excuse := find_excuse(entry, results, expected, call):
            return "known", excuse
        return "accepted", " ".join(str(expected).split())
    if isinstance(results, UnsupportedError):
        return "refused", " ".join(line.strip() for line in str(results).splitlines()[1:])
    if isinstance(results, Exception):
        if excuse := find_excuse(entry, results, expected, call):
            return "known", excuse
        return "failed", f"{type(results).__name__}: {' '.join(str(results).split())}"
    if "empty" in entry.name:  # its elements are unspecified
        results, expected = tree_map_only(torch.Tensor, torch.zeros_like, (results, expected))
    if problem := difference(entry, results, expected, call):
        precise = in_float64(eager, call, expected, arguments.gradients)
        if precise and agrees_with_either(entry, results, expected, precise, call):
            return "precise", problem
        if excuse := find_excuse(entry, results, expected, call):
            return "known", excuse
        if arguments.verbose:
            print(f"{entry.full_name}{call}\n  gives {results}\n  eager {expected}")
        return "wrong", problem
    return "drawn" if has_drawn else "pass", ""


def judge(entry, case, arguments, **compiling):
    """The worst verdict on the calls of a case."""
    # The database wraps some operators to reset the seed, which cannot be traced.
    function = unseeded(entry.op)

    def copied(positional, named):
        return tree_map_only(torch.Tensor, torch.clone, function(*positional, **named))

    torch._dynamo.reset_code_caches()
    compiled = torch.compile(copied, fullgraph=True, dynamic=arguments.dynamic, **compiling)
    found = {}
    for call in case:
        verdict, reason = judge_call(entry, copied, compiled, call, arguments)
        found.setdefault(verdict, f"{reason[:200]} {described(call)}" if reason else "")
        if verdict in ("refused", "failed") or (verdict == "wrong" and arguments.verbose):
            break
    return worst(found.items())


def described(call):
    def summary(x):
        is_plain = x.layout == torch.strided and x.numel()
        ends = x.detach().flatten()[[0, -1]].tolist() if is_plain else []
        return f"{x.dtype}{list(x.shape)}={'..'.join(f'{end:.3g}' for end in ends)}"

    text = str(tree_map_only(torch.Tensor, summary, call))
    return text.replace("torch.", "").replace("'", "")


def worst(verdicts):
    return max(verdicts, key=lambda verdict: list(VERDICTS).index(verdict[0]))


def unseeded(function):
    if "wrapper_set_seed" not in getattr(getattr(function, "__code__", None), "co_names", ()):
        return function
    names = function.__globals__ | {"wrapper_set_seed": lambda op, *a, **k: op(*a, **k)}
    return type(function)(
        function.__code__, names, None, function.__defaults__, function.__closure__
    )


def judge_entry(entry, arguments):
    """A verdict on each case, up to the first that is refused or cannot be traced."""
    needs_gradients = arguments.gradients and entry.supports_autograd
    types = [dtype for dtype in arguments.dtype if dtype in entry.supported_dtypes("cpu")]
    for dtype in types:
        for kind in arguments.inputs:
            torch.manual_seed(0)
            for case in KINDS[kind](entry, dtype, arguments.samples, needs_gradients):
                options = {"strict": True, "threads": 1}
                verdict = judge(entry, case, arguments, backend="ge", options=options)
                if verdict[0] == "failed":
                    control = judge(entry, case, arguments, backend="aot_eager")
                    verdict = ("untraced", control[1]) if control[0] == "failed" else verdict
                yield verdict
                if verdict[0] == "refused":
                    return


def parse(words=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="entries of the database; by default, all")
    parser.add_argument("--inputs", nargs="+", choices=KINDS, default=["samples"])
    parser.add_argument("--samples", type=int, default=3, help="the most for each entry and kind")
    parser.add_argument("--gradients", action="store_true", help="compare those too")
    parser.add_argument("--dynamic", action="store_true", help="make every size symbolic")
    parser.add_argument("--dtype", nargs="+", type=vars(torch).get, default=[torch.float32])
    parser.add_argument("--verbose", action="store_true", help="print the tensors that differ")
    return parser.parse_args(words)


def chosen_entries(names):
    return [x for x in op_db if not names or {x.name, x.full_name} & set(names)]


def main():
    arguments, counts, cases = parse(), collections.Counter(), 0
    os.environ["GE_CACHE_BYTES"] = "0"
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    for entry in chosen_entries(arguments.names):
        if found := list(judge_entry(entry, arguments)):
            counts[worst(found)[0]] += 1
            cases += len(found)
            for verdict, reason in [x for x in found if x[0] in FAULTS] or [worst(found)]:
                print(f"{verdict:9}{entry.full_name}  {reason[:400]}", flush=True)
    print(f"\nOf {counts.total()} entries in PyTorch {torch.__version__}, with {cases} cases:")
    for verdict, meaning in VERDICTS.items():
        print(f"{counts[verdict]:5} {meaning}")
    return any(counts[verdict] for verdict in FAULTS)


if __name__ == "__main__":
    sys.exit(main())
