"""The ONNX standard's cases and the fuzzer's graphs on device "cuda", one at a time.

Each check gives "right" or "refused", and raises at a wrong answer. The caller puts tests/ on the
path.
"""

import re
import warnings

import ge
from ge.error import GeError, UnsupportedError

CALLS_TO_REPLAY = 3  # a shape's first call launches, its second captures, and its third replays


def standard_cases(pattern=""):
    from frontends.onnx.test_standard import RANDOM, collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = [x for x in collect_testcases(None) if not RANDOM.search(x.name)]
    return sorted((x for x in cases if re.search(pattern, x.name)), key=lambda case: case.name)


def check_standard_case(case, calls=CALLS_TO_REPLAY):
    from frontends.onnx.test_standard import assert_right, plain

    for inputs, outputs in case.data_sets:
        try:
            model = ge.compile(case.model, device="cuda")
            for _ in range(calls):
                assert_right(case, model.run(plain(list(inputs))), plain(list(outputs)))
        except GeError as error:
            if is_refusal(error):
                return "refused"
            try:
                ge.compile(case.model).run(plain(list(inputs)))
            except type(error):
                return "refused on a CPU too"
            raise
    return "right"


def check_random_graph(seed, calls=CALLS_TO_REPLAY):
    from fuzz.checking import compare
    from fuzz.steps import FAMILIES, random_case

    # Nearly all of the other families' operators are refused.
    case = random_case(seed, [x for x in FAMILIES if x not in ("control", "ordering")])
    try:
        model = ge.compile(case.graph(), device="cuda", options=case.options)
        for call in [*case.calls] * calls:
            compare(case, call, model.run([x.arrays[call] for x in case.inputs]), "anyge")
    except GeError as error:
        if is_refusal(error):
            return "refused"
        raise
    return "right"


def is_refusal(error):
    """Whether it names an operator that a GPU lacks. A missing tool or memory is a failure."""
    return isinstance(error, UnsupportedError) and "cannot run this graph" in str(error)
