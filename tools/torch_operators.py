"""Run PyTorch's OpInfo database through `torch.compile(backend="ge")` in strict mode, and count.

    python tools/torch_operators.py [NAME ...] [--samples N] [--gradients] [--dynamic]

It takes every entry that supports float32 on the CPU, and a few of its samples, spread evenly from
the first to the last. Each is compiled with `fullgraph=True`, and its results are copied inside the
graph, so that a view is compiled too. They must have eager's types and shapes, and its values to
1e-4, absolute and relative. An entry counts as the worst of its samples. It needs `expecttest`.
"""

import argparse
import collections
import logging
import os
import sys
import warnings

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

from ge.error import UnsupportedError

# From the best to the worst.
VERDICTS = {
    "pass": "agree with eager",
    "drawn": "agree with eager, with random numbers from PyTorch's generator",
    "untraced": "cannot be traced by PyTorch itself, as with backend='aot_eager'",
    "refused": "are refused by name",
    "failed": "raise another error",
    "wrong": "give a wrong answer",
}
TOLERANCE = 1e-4


def spread(samples, count):
    if len(samples) <= count:
        return samples
    return [samples[round(n * (len(samples) - 1) / max(count - 1, 1))] for n in range(count)]


def evaluate(function, sample, with_gradients):
    """The results, then any gradients, and whether random numbers were drawn."""
    arguments = sample.input, sample.args, sample.kwargs
    torch.manual_seed(0)
    before = torch.get_rng_state()
    results = tree_leaves(function(*arguments))
    has_drawn = not torch.equal(before, torch.get_rng_state())
    sources, ends = (
        [x for x in tree_leaves(each) if isinstance(x, torch.Tensor) and x.requires_grad]
        for each in (arguments, results)
    )
    if with_gradients and sources and ends:
        torch.manual_seed(1)
        weights = [torch.rand(x.shape, dtype=x.dtype) for x in ends]
        results += torch.autograd.grad(ends, sources, weights, materialize_grads=True)
    return results, has_drawn


def judge(entry, sample, arguments, **compiling):
    """A verdict, and what led to it."""
    # The database wraps some operators to reset the seed, which cannot be traced.
    function = unseeded(entry.op)

    def copied(first, positional, named):
        return tree_map_only(torch.Tensor, torch.clone, function(first, *positional, **named))

    torch.compiler.reset()
    compiled = torch.compile(copied, fullgraph=True, dynamic=arguments.dynamic, **compiling)
    try:
        expected, has_drawn = evaluate(copied, sample, arguments.gradients)
    except Exception as problem:
        return "untraced", f"in eager mode: {problem}"
    try:
        results, _ = evaluate(compiled, sample, arguments.gradients)
    except Exception as problem:
        cause = getattr(problem, "inner_exception", problem)
        if isinstance(cause, UnsupportedError):
            return "refused", " ".join(line.strip() for line in str(cause).splitlines()[1:])
        return "failed", f"{type(cause).__name__}: {cause}"
    if "empty" in entry.name:  # its elements are unspecified
        results, expected = tree_map_only(torch.Tensor, torch.zeros_like, (results, expected))
    try:
        torch.testing.assert_close(
            results, expected, atol=TOLERANCE, rtol=TOLERANCE, equal_nan=True
        )
    except (AssertionError, TypeError) as problem:
        return "wrong", " ".join(str(problem).split())
    return "drawn" if has_drawn else "pass", ""


def unseeded(function):
    if "wrapper_set_seed" not in getattr(getattr(function, "__code__", None), "co_names", ()):
        return function
    names = function.__globals__ | {"wrapper_set_seed": lambda op, *a, **k: op(*a, **k)}
    return type(function)(
        function.__code__, names, None, function.__defaults__, function.__closure__
    )


def judge_entry(entry, arguments):
    torch.manual_seed(0)
    needs_gradients = arguments.gradients and entry.supports_autograd
    samples = list(entry.sample_inputs("cpu", arguments.dtype, requires_grad=needs_gradients))
    found = [] if samples else [("untraced", "it has no samples")]
    for sample in spread(samples, arguments.samples):
        options = {"strict": True, "threads": 1}
        verdict = judge(entry, sample, arguments, backend="ge", options=options)
        if verdict[0] == "failed":
            control = judge(entry, sample, arguments, backend="aot_eager")
            verdict = ("untraced", control[1]) if control[0] == "failed" else verdict
        found.append(verdict)
        if verdict[0] == "refused":
            break
    return max(found, key=lambda verdict: list(VERDICTS).index(verdict[0]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="entries of the database; by default, all")
    parser.add_argument("--samples", type=int, default=3, help="the most for each entry")
    parser.add_argument("--gradients", action="store_true", help="compare those too")
    parser.add_argument("--dynamic", action="store_true", help="make every size symbolic")
    parser.add_argument("--dtype", type=lambda name: getattr(torch, name), default=torch.float32)
    arguments, counts = parser.parse_args(), collections.Counter()
    os.environ["GE_CACHE_BYTES"] = "0"
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    for entry in op_db:
        is_chosen = not arguments.names or {entry.name, entry.full_name} & set(arguments.names)
        if is_chosen and arguments.dtype in entry.supported_dtypes("cpu"):
            verdict, reason = judge_entry(entry, arguments)
            counts[verdict] += 1
            print(
                f"{verdict:9}{entry.full_name}  {reason.partition(os.linesep)[0][:200]}", flush=True
            )
    print(f"\nOf {counts.total()} entries in PyTorch {torch.__version__}:")
    for verdict, meaning in VERDICTS.items():
        print(f"{counts[verdict]:5} {meaning}")
    return bool(counts["wrong"] or counts["failed"])


if __name__ == "__main__":
    sys.exit(main())
