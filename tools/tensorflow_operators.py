"""Runs every TensorFlow operator that is imported against TensorFlow itself.

    python tools/tensorflow_operators.py [NAME ...]

Each call must give TensorFlow's answer, or raise a GeError where TensorFlow raises. The reference
is TensorFlow's own CPU kernels, without Grappler and, unless TF_ENABLE_ONEDNN_OPTS is 1, without
oneDNN. It fails if a call differs, or if a converter has no case.
"""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("GE_CACHE_BYTES", "0")

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow_cases import FLOATS, Case, single_operators
from tensorflow_differences import excused_values, is_excused_error, is_undefined
from tensorflow_programs import programs

import ge
from ge.error import GeError, UnsupportedError
from ge.frontends.tensorflow import import_object
from ge.frontends.tensorflow.converters import CONVERTERS

v1 = tf.compat.v1
TOLERANCES = dict(zip(FLOATS, (1e-5, 1e-12, 4e-3, 3e-2), strict=True))
NO_KERNEL = ("No OpKernel", "No registered", "only supports NHWC", "Only NHWC", "not supported on")
NO_KERNEL += ("Number of channels in filter", "same number of channels")  # for groups in a volume
SHAPED = {("SpaceToBatchND", 1), ("BatchToSpaceND", 1)}  # inputs that TensorFlow needs a shape for
MOST_STATIC_SHAPES = 100
Answer = list[np.ndarray] | Exception


def graph_of(case: Case) -> tuple[v1.GraphDef, list[str]]:
    """Its inputs have no shapes, so that it is TensorFlow's kernels that reject them."""
    specifications = [
        tf.TensorSpec(x.shape if (case.name, n) in SHAPED else None, x.dtype, f"x{n}")
        for n, x in enumerate(case.feeds[0])
    ]

    def results(*inputs: tf.Tensor) -> list[tf.Tensor]:
        return [tf.identity(y, f"y{n}") for n, y in enumerate(tf.nest.flatten(case.build(*inputs)))]

    if case.form in ("function", "lowered"):
        traced = tf.function(results, autograph=False).get_concrete_function(*specifications)
        traced = convert_variables_to_constants_v2(traced) if case.form == "lowered" else traced
        definition, outputs = traced.graph.as_graph_def(), traced.outputs
    else:
        (v1.disable_control_flow_v2 if case.form == "v1" else v1.enable_control_flow_v2)()
        try:
            with tf.Graph().as_default() as graph:
                outputs = results(
                    *(v1.placeholder(x.dtype, x.shape, x.name) for x in specifications)
                )
        finally:
            v1.enable_control_flow_v2()
        definition = graph.as_graph_def()
    if case.form == "old":
        definition.versions.producer = 22  # the last that has PlaceholderV2
        definition.node[0].op = "PlaceholderV2"
    return definition, [y.op.name for y in outputs]


def their_answers(case: Case, definition: v1.GraphDef, outputs: Sequence[str]) -> Iterator[Answer]:
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(definition, name="")
    with v1.Session(graph=graph, config=config) as session:
        for feed in case.feeds:
            try:
                named = {f"x{n}:0": x for n, x in enumerate(feed)}
                yield [*map(np.asarray, session.run([f"{y}:0" for y in outputs], named))]
            except tf.errors.OpError as problem:
                yield problem


def specialised(case: Case, definition: v1.GraphDef, feed: Sequence, static: bool) -> v1.GraphDef:
    """With the constants in place, and the ranks or the shapes of the other inputs."""
    copy = v1.GraphDef.FromString(definition.SerializeToString())
    nodes = {node.name: node for node in copy.node}
    for position, array in enumerate(feed):
        node = nodes[f"x{position}"]
        if position in case.constants:
            node.op = "Const"
            del node.attr["shape"]
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(array))
        else:
            # A vector of sizes needs a known length.
            is_fixed = static or (case.name.startswith("Resize") and position == 1)
            shape = tf.TensorShape(array.shape if is_fixed else [None] * array.ndim)
            node.attr["shape"].shape.CopyFrom(shape.as_proto())
    return copy


def our_answer(definition: v1.GraphDef, outputs: Sequence[str], feed: list, models: dict) -> Answer:
    try:
        if (key := definition.SerializeToString(deterministic=True)) not in models:
            models[key] = ge.compile(import_object(definition, outputs=outputs), threads=1)
        return models[key].run({x.name: feed[int(x.name[1:])] for x in models[key].inputs})
    except GeError as problem:
        return problem


def mismatches(ours: np.ndarray, theirs: np.ndarray, is_elementwise: bool) -> np.ndarray:
    """One element alone must also be right near zero, and in the sign of a zero."""
    if theirs.dtype not in FLOATS:
        return np.asarray(ours != theirs)
    tolerance, found, wanted = TOLERANCES[theirs.dtype], ours.astype(float), theirs.astype(float)
    floor = tolerance * (0.02 if is_elementwise else 4)
    wrong = ~np.isclose(found, wanted, tolerance, floor, equal_nan=True)
    zeros = (found == 0) & (wanted == 0) & is_elementwise
    return np.asarray(wrong | (zeros & (np.signbit(found) != np.signbit(wanted))))


def reason_of(error: tf.errors.OpError) -> str:
    return next((x for x in error.message.strip().splitlines()[::-1] if x and "[[" not in x), "")


def verdict(case: Case, feed: Sequence, ours: Answer, theirs: Answer) -> tuple[str, str]:
    if isinstance(theirs, Exception):
        if isinstance(ours, Exception):
            return "rejected by both", ""
        return "wrong", f"accepted, but TensorFlow says: {reason_of(theirs)[-130:]}"
    if isinstance(ours, Exception):
        if is_excused_error(case, feed, theirs):
            return "differ as documented", ""
        kind = "refused by name" if isinstance(ours, UnsupportedError) else "wrong"
        return kind, f"raised {str(ours).splitlines()[0][-130:]}"
    if is_undefined(case, feed):
        return "differ as documented", ""
    if (forms := [(x.dtype.name, x.shape) for x in ours]) != (
        wanted := [(x.dtype.name, x.shape) for x in theirs]
    ):
        return "wrong", f"gave {forms}, not {wanted}"
    return _compared(case, feed, ours, theirs)


def _compared(case: Case, feed: Sequence, ours: list, theirs: list) -> tuple[str, str]:
    kind, is_elementwise = "agree", case.detail.startswith("edges")
    for found, wanted in zip(ours, theirs, strict=True):
        if (wrong := mismatches(found, wanted, is_elementwise)).any():
            kind, wrong = "differ as documented", wrong & ~excused_values(case, feed, found, wanted)
        if wrong.any():
            shown = [*(feed if is_elementwise else ()), found, wanted]
            rows = zip(*(np.broadcast_to(x, wrong.shape)[wrong][:5] for x in shown), strict=True)
            examples = "; ".join(" ".join(map(str, row)) for row in rows)
            return "wrong", f"{wrong.sum()} of {wrong.size} (ours, then theirs): {examples}"
    return kind, ""


def lacks_kernel(answer: Answer) -> bool:
    return isinstance(answer, tf.errors.UnimplementedError) or (
        isinstance(answer, Exception) and any(x in answer.message for x in NO_KERNEL)
    )


def answers(case: Case, static: bool, covered: set[str]) -> Iterator[tuple[Answer | None, Answer]]:
    """Ours and TensorFlow's for each feed. The operators that ran are added to `covered`."""
    if case.form == "live":
        yield from _live_answers(case, covered)
        return
    (definition, outputs), models = graph_of(case), {}
    static = case.is_static or (static and len(case.feeds) <= MOST_STATIC_SHAPES)
    for feed, theirs in zip(case.feeds, their_answers(case, definition, outputs), strict=True):
        if lacks_kernel(theirs):
            yield None, theirs
            continue
        covered |= _operators_in(definition)
        special = specialised(case, definition, feed, static)
        yield our_answer(special, outputs, feed, models), theirs


def _live_answers(case: Case, covered: set[str]) -> Iterator[tuple[Answer, Answer]]:
    """A tf.function is called, and compiled, as the object that it is."""
    specifications = [tf.TensorSpec([None] * x.ndim, x.dtype) for x in case.feeds[0]]
    function = tf.function(case.build, specifications, autograph=False).get_concrete_function()
    covered |= _operators_in(function.graph.as_graph_def())
    model = ge.compile(function, threads=1)
    for feed in case.feeds:
        try:
            theirs = [np.asarray(y) for y in tf.nest.flatten(function(*feed))]
        except tf.errors.OpError as problem:
            theirs = problem
        try:
            yield model.run(feed), theirs
        except GeError as problem:
            yield problem, theirs


def _operators_in(definition: v1.GraphDef) -> set[str]:
    inner = (node for each in definition.library.function for node in each.node_def)
    return {node.op for node in (*definition.node, *inner)}


def is_writable(case: Case) -> bool:
    """TensorFlow refuses some calls as it builds their graph, so no file can hold them."""
    try:
        return case.name.islower() or bool(graph_of(case))
    except ValueError:
        return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="operators or programs; all by default")
    parser.add_argument("--static", action="store_true", help="compile for each shape: slower")
    arguments = parser.parse_args()
    counts, covered = Counter[str](), set[str]()
    for case in (*single_operators(), *programs()):
        if (arguments.names and case.name not in arguments.names) or not is_writable(case):
            continue
        pairs, reported = answers(case, arguments.static, covered), set()
        for feed, (ours, theirs) in zip(case.feeds, pairs, strict=True):
            lacking = "have no kernel in TensorFlow", ""
            kind, why = lacking if ours is None else verdict(case, feed, ours, theirs)
            counts[kind] += 1
            if why and why[:6] not in reported:
                reported.add(why[:6])
                shapes = " ".join(str(x.tolist() if x.ndim == 0 else [*x.shape]) for x in feed)
                print(f"{kind}: {case.name}({case.detail}) on {shapes}: {why}", flush=True)
    missing = [] if arguments.names else sorted(CONVERTERS.keys() - covered)
    print(f"TensorFlow {tf.__version__}, {len(CONVERTERS)} converters, {counts.total()} calls:")
    print(*(f"{count:7} {kind}" for kind, count in counts.most_common()), sep="\n")
    if missing:
        print("without a case:", *missing)
    return int(bool(counts["wrong"] or missing or not counts))


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        sys.exit(main())
