"""Comparing a case's compiled model, and onnxruntime, with the values that NumPy gave."""

import contextlib
from collections import Counter

import numpy as np
from arm import emulating
from fences import buffers_apart, run_fenced

import ge
from fuzz import peer
from fuzz.cases import is_float
from fuzz.growing import ROUNDING, evaluate_node, finite_part

# onnxruntime's polynomials and transforms are coarser, and some hold only float32's digits.
ROUNDINGS_ALLOWED = {"anyge": 32, "onnxruntime": 256}
SHAKES = 13


def check(case, graph=None, device="cpu"):
    """Raises an AssertionError at a wrong answer. Otherwise it counts what it compared."""
    counts = Counter(graphs=1, nodes=len(case.nodes))
    with buffers_apart(case.apart == "end") if case.apart else contextlib.nullcontext():
        model = ge.compile(graph or case.graph(), None, 3, device, case.options)
        for call in case.calls:
            feeds = [x.arrays[call] for x in case.inputs]
            results = run_fenced(model, feeds, at_end=True)
            counts["outputs judged by their conditioning"] += compare(case, call, results, "anyge")
            if device == "cpu":
                for first, again in zip(results, run_fenced(model, feeds, False), strict=True):
                    assert first.tobytes() == again.tobytes(), "a second run gave other bits"
    part, answers = peer.portable_part(case)
    for call, results in zip(case.calls, answers, strict=True):
        compare(part, call, results, "onnxruntime")
    counts["nodes compared with onnxruntime"] = len(part.nodes)
    counts["graphs compared with onnxruntime whole"] = len(part.nodes) == len(case.nodes)
    counts["graphs with every buffer fenced"] = bool(case.apart)
    counts["graphs with symbolic sizes"] = any(
        len(set(n)) > 1 for x in case.inputs for n in x.shape
    )
    return counts


def check_emulated(case, target):
    """As `check`, for AArch64 code under QEMU. onnxruntime has no say in that."""
    counts = Counter({"graphs": 1, "nodes": len(case.nodes), f"graphs for {target}": 1})
    with emulating(target):
        model = ge.compile(case.graph(), None, 3, options=case.options | {"target": target})
        for call in case.calls:
            results = model.run(feeds := [x.arrays[call] for x in case.inputs])
            counts["outputs judged by their conditioning"] += compare(case, call, results, "anyge")
            for first, again in zip(results, model.run(feeds), strict=True):
                assert first.tobytes() == again.tobytes(), "a second run gave other bits"
    return counts


def compare(case, call, results, engine):
    """Gives the number of outputs that only their sensitivity to rounding excuses."""
    excused, variants = 0, None
    of_loops = [x for node in case.nodes if node.proto.op_type == "Loop" for x in node.outputs]
    has_empty_stack = any(x.arrays[call].shape[:1] == (0,) for x in of_loops)
    for tensor, got in zip(case.outputs, results, strict=True):
        want, where = tensor.arrays[call], f"{engine}, {tensor.name} in call {call}"
        if has_empty_stack and not want.size and got.ndim == want.ndim:
            # With no trip, the sizes that depend on data are 0, and more of them do if symbolic.
            want = want[tuple(slice(None if size else 0) for size in got.shape)]
        assert (got.shape, got.dtype) == (want.shape, want.dtype), (
            f"{where}: {got.shape} {got.dtype}"
        )
        wrong = differences(got, want, tensor.error, engine)
        if tensor.error and any(node.proto.op_type in ("DFT", "STFT") for node in case.nodes):
            # Whether an infinity ends as NaN depends on how a length is factored.
            wrong &= np.isfinite(got) | np.isfinite(want)
        if wrong.any() and tensor.error:
            variants = variants or [shaken(case, call, seed) for seed in range(SHAKES)]
            with np.errstate(all="ignore"):
                others = np.array([values[tensor] for values in variants], np.float64)
                spread = abs(others - want.astype(np.float64)).max(0)
                is_stable = (others == want) | np.isnan(others) & np.isnan(want)
                wrong &= is_stable.all(0) | np.isfinite(spread)
                wrong &= ~(abs(got.astype(np.float64) - want.astype(np.float64)) <= 4 * spread)
            excused += 1
        if wrong.any():
            at = tuple(np.argwhere(wrong)[0].tolist())
            raise AssertionError(
                f"{where}: {wrong.sum()} of {wrong.size} differ, {got[at]} for {want[at]} at {at}"
            )
    return excused


def differences(got, want, error, engine):
    if want.dtype.kind in "biu":
        return np.asarray(got != want)
    got, want = got.astype(np.float64), want.astype(np.float64)
    sizes = abs(finite_part(want))
    typical = np.median(sizes) if sizes.size else 0
    if engine == "onnxruntime" and error:
        error, typical = max(error, ROUNDING["float32"]), sizes.max(initial=0.01)
    relative = min(ROUNDINGS_ALLOWED[engine] * error, 0.03)
    return ~np.asarray(np.isclose(got, want, relative, relative * typical, equal_nan=True))


def shaken(case, call, seed):
    """Each tensor's value if all that may round does so a little differently."""
    numbers, values = np.random.default_rng(seed), {x: x.arrays[call] for x in case.leaves}

    def noisy(array, error):
        wide = array.astype(np.float64)
        scale = abs(wide) + np.nan_to_num(abs(finite_part(array)).mean() if array.size else 0)
        reach = 8 * error * np.where(np.isfinite(wide), scale, 0)
        noise = numbers.uniform(-1, 1, array.shape) * reach
        if seed == SHAKES - 1:  # noise all but never hits zero, where 1 / x has its pole
            noise = np.where(abs(wide) < reach, -wide, 0)
        return np.asarray(wide + noise).astype(array.dtype)

    for node in case.nodes:
        operands = {x: values[x] for x in node.inputs}
        if is_inexact := any(x.error for x in node.outputs):
            for x in node.inputs[:2]:
                if is_float(x.dtype) and not (x.is_constant and x.size < 9):
                    operands[x] = noisy(operands[x], ROUNDING[x.dtype.name])
        results = evaluate_node(node, operands) if is_inexact else None
        for n, x in enumerate(node.outputs):
            # Unique finds fewer values if noise makes two equal.
            is_shaken = x.error and results[n].shape == x.arrays[call].shape
            values[x] = noisy(results[n], x.error) if is_shaken else x.arrays[call]
    return values
