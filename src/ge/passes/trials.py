"""Trying one pass on one graph: what it does there, and whether the results stay the same."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ge._base.types import FLOATS, Array
from ge._build.inputs import describe_inputs, output_names
from ge._build.opening import open_model
from ge._build.road import offline_model
from ge._compiler.options import Options
from ge._runtime.extras import Variables
from ge._runtime.signature import Feeds, TensorInfo, as_array, in_order
from ge._runtime.threads import default_threads
from ge.error import GeError, InputError
from ge.frontends import read_graph
from ge.graph import Graph
from ge.passes.base import FusionBasePass, PassStage
from ge.passes.bootstrap import load_pass_plugins
from ge.passes.context import PassError, PassResult
from ge.passes.pipeline import Step, run_steps
from ge.passes.registry import REGISTERED

PassLike: TypeAlias = type[FusionBasePass] | FusionBasePass | str

_OPEN_SIZE = 3  # one for all symbols, since sizes with different names may have to agree


@dataclass
class Explanation(PassResult):
    graph: Graph | None = None  # as the pass left it


@dataclass(frozen=True)
class Verification:
    """True if no result changed. That says little if `result.effect_times` is 0."""

    result: Explanation
    differences: list[str]

    @property
    def ok(self) -> bool:
        return not self.differences

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return "\n  ".join([str(self.result), *(self.differences or ["the results are the same"])])


def explain(fusion_pass: PassLike, graph: object, inputs: Feeds | None = None) -> Explanation:
    """Run only this pass, on a copy, and tell what it rewrote and why it left the rest.

    The pass is a class, an instance or a registered name, and the graph anything that
    `ge.compile` takes. The shapes of `inputs`, if given, replace the declared ones.
    """
    source = read_graph(graph)
    return _tried(fusion_pass, source, _inputs(source, inputs)[0])


def verify(
    fusion_pass: PassLike,
    graph: object,
    inputs: Feeds | None = None,
    *,
    tolerance: float | None = None,
    seed: int = 0,
) -> Verification:
    """Run the graph without any pass and with this one, and compare outputs and variables.

    Without `inputs` it is fed normal floats, and integers that are 0 or 1. Floats may differ by
    `tolerance` times the sum of their own size and their tensor's mean size. It defaults to 1e-4,
    and to 1e-2 for narrower types than float32.
    """
    source, random = read_graph(graph), np.random.default_rng(seed)
    infos, arrays = _inputs(source, inputs)
    arrays = arrays or [_random(info, random) for info in infos]
    result, variables = _tried(fusion_pass, source, infos), Variables()
    assert result.graph
    wanted = _results(source, infos, arrays, variables)
    try:
        found = _results(result.graph, infos, arrays, variables)
    except GeError as problem:
        return Verification(result, [f"with the pass, the graph fails: {problem}"])
    differences = [
        f"{name} {difference}"
        for name in {**wanted, **found}
        if (difference := _difference(found.get(name), wanted.get(name), tolerance))
    ]
    return Verification(result, differences)


def _tried(given: PassLike, graph: Graph, inputs: Sequence[TensorInfo]) -> Explanation:
    graph, (result,) = run_steps([_step(given)], graph, inputs, {})
    return Explanation(**vars(result), graph=graph)


def _step(given: PassLike) -> Step:
    if isinstance(given, str):
        load_pass_plugins()
        if given not in REGISTERED:
            raise PassError(f'there is no pass "{given}": there are {list(REGISTERED) or "none"}')
        return Step(given, REGISTERED[given].stage, REGISTERED[given].cls)
    cls = given if isinstance(given, type) else type(given)
    if not issubclass(cls, FusionBasePass):
        raise TypeError(f"expected a pass, its class or its name, not {given!r}")
    make = cls if isinstance(given, type) else lambda: given
    if descriptor := vars(cls).get("__ge_pass_descriptor__"):
        return Step(descriptor.pass_name, descriptor.stage, make)
    return Step(cls.__name__, PassStage.AFTER_INFER_SHAPE, make)


def _inputs(graph: Graph, feeds: Feeds | None) -> tuple[list[TensorInfo], list[Array]]:
    infos = describe_inputs(graph, {})
    if feeds is None:
        return infos, []
    arrays = list(map(as_array, in_order(feeds, infos), infos))
    return [replace(x, shape=y.shape) for x, y in zip(infos, arrays, strict=True)], arrays


def _random(info: TensorInfo, random: np.random.Generator) -> Array:
    if info.shape is None:
        raise InputError(f'the rank of input "{info.name}" is not declared: give verify the inputs')
    shape = [size if isinstance(size, int) else _OPEN_SIZE for size in info.shape]
    numbers = random.normal(size=shape) if info.dtype in FLOATS else random.integers(0, 2, shape)
    return np.asarray(numbers).astype(info.dtype)


def _results(
    graph: Graph, inputs: Sequence[TensorInfo], arrays: Sequence[Array], variables: Variables
) -> dict[str, Array]:
    """The outputs of one run, and the variables that it changes, by how a message names them.

    `variables` keeps the first values, so that both runs draw the same random numbers.
    """
    offline = offline_model(graph, inputs, Options(), variables)
    variables.values |= offline.extras.held(variables) if offline.extras else {}
    own, feeds = Variables(dict(variables.values)), [array.copy() for array in arrays]
    model = open_model(offline, default_threads(), own)
    outputs = enumerate(zip(model.run(feeds), output_names(graph), strict=True))
    results = {f'output {position} ("{name}")': array for position, (array, name) in outputs}
    references = offline.extras.references if offline.extras else {}
    assigned = {name: x for name, x in own.values.items() if x is not variables.values.get(name)}
    assigned |= {name: feeds[position] for name, position in references.items()}
    return results | {f'variable "{name.strip(chr(0))}"': x for name, x in assigned.items()}


def _difference(found: Array | None, wanted: Array | None, tolerance: float | None) -> str | None:
    if found is None or wanted is None:
        return f"is assigned only {'without' if found is None else 'with'} the pass"
    if (found.dtype, found.shape) != (wanted.dtype, wanted.shape):
        return f"is {found.dtype}{list(found.shape)}, and was {wanted.dtype}{list(wanted.shape)}"
    differs = found != wanted
    if wanted.dtype in FLOATS:
        share = (1e-4 if wanted.itemsize >= 4 else 1e-2) if tolerance is None else tolerance
        new, old = found.astype(np.float64), wanted.astype(np.float64)
        sizes = np.abs(old[np.isfinite(old)])
        differs = ~np.isclose(new, old, share, share * sizes.mean() if sizes.size else 0, True)
    if not differs.any():
        return None
    first = tuple(map(int, np.unravel_index(np.argmax(differs), wanted.shape)))
    return (
        f"differs in {np.count_nonzero(differs)} of {wanted.size} elements: "
        f"at {list(first)} it is {found[first]}, and was {wanted[first]}"
    )
