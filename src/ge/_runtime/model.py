"""`Model`: what `ge.compile` and `ge.load` give."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, Protocol

import numpy as np

from ge._runtime.boundary import Boundary, presented
from ge._runtime.engine import Engine
from ge._runtime.executable import Executable
from ge._runtime.explanation import Explanation
from ge._runtime.extras import RANDOM_STATE, Extras, Variables, described
from ge._runtime.signature import (
    Feeds,
    KernelInfo,
    TensorInfo,
    bind_symbols,
    carried_name,
    in_order,
    unequal_symbols,
)
from ge._runtime.state import Carried, State, advance, make_room, parts_of, refill, views_of
from ge._runtime.variants import Code, Further, Loaded, Question, Variants
from ge.error import CapacityError, GeError, InputError, ShapeError, UnsupportedError

if TYPE_CHECKING:
    from ge._base.types import Array
    from ge._runtime.description import Description
    from ge._runtime.limits import Limits
    from ge._runtime.om.offline import OfflineModel
    from ge._runtime.profile import Peaks, Profile

    _Observation = tuple[Code, dict[str, int], Profile | None]


def expect_device(device: str) -> None:
    if device not in ("cpu", "cuda"):
        raise UnsupportedError(f'there is no device "{device}": choose "cpu" or "cuda"')


class Compiler(Protocol):
    """What a model needs of the compiler now and then. This package does not import it."""

    target: str

    def first_question(self, further: Further) -> Question: ...
    def page(self, code: Code, sizes: Mapping[str, int], profile: Profile | None) -> str: ...
    def peaks(self, threads: int, footprint: int) -> Peaks: ...


class Model:
    """A compiled graph. Any number of threads may run it at once."""

    def __init__(
        self,
        offline: OfflineModel,
        code: Code | None,
        engine: Engine,
        compiler: Compiler,
        extras: Extras | None,
        variables: Variables,
    ) -> None:
        """Calls that `code` cannot serve, or all if there is none, get a variant."""
        self.threads, self._engine, self._accept = engine.threads, engine, engine.accept
        self._offline, self._inputs, self._compiler = offline, offline.inputs, compiler
        self._extras, self._variables = extras, variables
        usual = None if code is None else engine.load(code, is_variant=False)
        self._variants = Variants(
            usual,
            offline.further or (),
            extras.optional.values() if extras else (),
            compiler.first_question,
            partial(engine.load, is_variant=True),
        )
        self._native = usual if isinstance(usual, Executable) else None
        self._carried, self._written = None, list[str]()
        if self._native:
            own, binary = self._native.compiled.inputs, self._native.compiled.binary
            self._written = [own[position].name for _, position in binary.in_place]
        names, self._code = set(offline.options.get("carry", {}).values()), code
        self._fed = tuple(info for info in offline.inputs if info.name not in names)
        if names:
            held = [info for info in offline.inputs if info.name in names]
            self._carried = Carried(
                held, self._fed, self._native.compiled if self._native else None
            )
            self._inputs = tuple(x for x in offline.inputs if x.name not in self._carried.growing)
        self._description, self._boundary = offline.description, None
        if offline.description.strings or offline.description.structured_ports:
            self._boundary = Boundary(offline.description, self._fed, offline.outputs)

    @property
    def inputs(self) -> list[TensorInfo]:
        return list(self._boundary.inputs if self._boundary else self._fed)

    @property
    def state_inputs(self) -> list[TensorInfo]:
        """Those to which outputs are carried. A state holds them, so a call does not give them."""
        return list(self._carried.inputs.values()) if self._carried else []

    @property
    def outputs(self) -> list[TensorInfo]:
        latest, declared = self._variants.latest, self._offline.outputs
        tensors = latest.compiled.outputs[: len(declared)] if latest else declared
        return [info for info, _ in presented(tensors, self._description.outputs)]

    @property
    def metadata(self) -> dict[str, str]:
        """What the author of an ONNX file stored in it by name, such as the names of classes."""
        return dict(self._description.metadata)

    @property
    def target(self) -> str:
        """What its code is for, such as "avx2" or "cuda". Of several, it is the one that runs."""
        return self._compiler.target

    @property
    def limits(self) -> Limits:
        return self._offline.limits

    @property
    def kernels(self) -> list[KernelInfo]:
        """What one run launches, in order."""
        return list(self._latest_code().kernels)

    @property
    def arena_bytes(self) -> int | None:
        """The memory planned for intermediate tensors. If sizes are symbolic it is that of the
        latest run, and None before the first."""
        return latest.arena_bytes if (latest := self._variants.latest) else None

    @property
    def weight_bytes(self) -> int:
        """The memory that the weights take, in the form in which kernels read them."""
        return latest.weight_bytes if (latest := self._variants.latest) else 0

    def new_state(
        self, first_values: Mapping[str, Any] | None = None, sizes: Mapping[str, int] | None = None
    ) -> State:
        """The state of one conversation or stream, for a model that was compiled with `carry`.

        A tensor that has no first value is zeros. It starts empty if runs append to it, and as a
        batch of one unless `sizes` says otherwise.
        """
        if self._carried is None:
            raise InputError("the model carries nothing: compile it with carry={output: input}")
        if not isinstance(given := {} if first_values is None else first_values, Mapping):
            raise InputError(
                f"a state's first values go by name: {', '.join(self._carried.inputs)}"
            )
        return State(self._carried, self._carried.first_values(given, sizes or {}, self._code))

    def run(
        self, inputs: Feeds, sizes: Mapping[str, int] | None = None, *, state: State | None = None
    ) -> list[Any]:
        """The outputs, as new arrays, for inputs given by name or in order.

        A sequence is a list, a map is a dict, and an absent optional value is None. The `state`
        gives the inputs that are carried, and takes their next values if the run succeeds.
        """
        run = self._run_tensors
        if self._carried or state is not None:
            run = partial(self._run_carrying, state)
        return self._boundary.around(run, inputs, sizes) if self._boundary else run(inputs, sizes)

    def _run_tensors(self, inputs: Feeds, sizes: Mapping[str, int] | None) -> list[Array]:
        if self._extras is None:
            arrays = list(map(self._accept, in_order(inputs, self._inputs), self._inputs))
            return self._variants.run((), arrays, sizes or {})[1]
        return self._run_whole(inputs, sizes or {})[1][: len(self._offline.outputs)]

    def _run_whole(self, inputs: Feeds, sizes: Mapping[str, int]) -> tuple[Loaded, list[Array]]:
        """The code that served the call, and all of its outputs."""
        extras, variables = self._extras, self._variables
        with variables.lock if extras and extras.initial else nullcontext():
            if extras:
                extras.make_private(variables, self._written)
            given, further, arrays = self._call(inputs)
            loaded, results = self._variants.run(further, arrays, sizes)
            if extras:
                first = len(self._offline.outputs) + len(self.state_inputs)
                assigned = list(zip(loaded.compiled.outputs, results, strict=True))[first:]
                extras.commit(variables, given, assigned, self._engine.on_host)
        return loaded, results

    def _run_carrying(
        self, state: State | None, inputs: Feeds, sizes: Mapping[str, int] | None
    ) -> list[Array]:
        if self._carried is None:
            raise InputError("the model carries nothing, so it takes no state")
        feeds, count = self._by_name(inputs), len(self._offline.outputs)
        with self._carried.lock_of(state):
            assert state is not None
            while True:
                try:
                    code, results = self._run_with(state, feeds, sizes)
                    break
                except CapacityError as error:
                    make_room(state, error)
                except ShapeError:
                    if (copied := self._run_copying(state, feeds, sizes or {})) is None:
                        raise
                    return copied[:count]
            advance(state, code.outputs, results, self._engine.on_host)
        return results[:count]

    def _run_with(
        self, state: State, feeds: Mapping[str, Any], sizes: Mapping[str, int] | None
    ) -> tuple[Code, list[Array]]:
        held, own, addresses = parts_of(state)
        feeds, sizes = {**feeds, **held} if held else feeds, {**sizes, **own} if sizes else own
        if addresses and (native := self._native):  # such code serves every call
            arrays = list(map(self._accept, in_order(feeds, self._inputs), self._inputs))
            return native.compiled, native.run(arrays, sizes, addresses)
        loaded, results = self._run_whole(feeds, sizes)
        return loaded.compiled, results

    def _run_copying(
        self, state: State, feeds: Mapping[str, Any], sizes: Mapping[str, int]
    ) -> list[Array] | None:
        """The code that appends in place takes one size for each name. If the call gives a name
        several, a variant serves it."""
        assert self._carried
        inputs = self._offline.inputs
        if not self._carried.growing:
            return None
        arrays = list(map(self._accept, in_order({**feeds, **views_of(state)}, inputs), inputs))
        if not unequal_symbols(inputs, [array.shape for array in arrays]):
            return None
        variant = self._variants.choose((), arrays, sizes)
        results = variant.run(arrays, sizes)
        named = {x.name: y for x, y in zip(variant.compiled.outputs, results, strict=True)}
        refill(state, {name: named[carried_name(name)] for name in state})
        return results

    def _by_name(self, inputs: Feeds) -> Mapping[str, Any]:
        """The inputs of a call that has a state."""
        assert self._carried
        if type(inputs) is not dict and not isinstance(inputs, Mapping):
            return {x.name: y for x, y in zip(self._fed, in_order(inputs, self._fed), strict=True)}
        if twice := inputs.keys() & self._carried.inputs.keys():
            raise InputError(f'input "{min(twice)}" comes from the state: give it to new_state')
        return inputs

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """`run` with inputs as arguments. One output comes bare, and several as a tuple."""
        state = named.pop("state") if isinstance(named.get("state"), State) else None
        feeds: Feeds = inputs
        if named:
            if len(inputs) > len(self.inputs):
                raise InputError(f"expected {len(self.inputs)} inputs but got {len(inputs)}")
            leading = {info.name: x for info, x in zip(self.inputs, inputs, strict=False)}
            if twice := leading.keys() & named.keys():
                raise InputError(f'input "{min(twice)}" is given twice')
            feeds = leading | named
        outputs = self.run(feeds, state=state)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def explain(
        self,
        inputs: Feeds | None = None,
        sizes: Mapping[str, int] | None = None,
        seconds: float = 1,
        *,
        state: State | None = None,
    ) -> Explanation:
        """What each kernel computes, and why it was not fused with the next.

        It is a string, and a page in a notebook. With `inputs`, the page has their sizes and times.
        """
        known = dict(sizes or {})
        if inputs is None:
            code, profile = self._latest_code(), None
        else:
            code, known, profile = self._observe(inputs, known, seconds, state)
        return Explanation.of(code.explanation, partial(self._compiler.page, code, known, profile))

    def profile(
        self,
        inputs: Feeds,
        sizes: Mapping[str, int] | None = None,
        seconds: float = 1,
        *,
        state: State | None = None,
    ) -> Profile:
        """Run for about that long, and time each kernel against the machine's measured peaks.

        The variables and the state keep their values.
        """
        if (profile := self._observe(inputs, sizes or {}, seconds, state)[2]) is None:
            raise UnsupportedError(
                'a model on device "cuda" has no profile of its own'
                "\n  hint: torch.profiler and Nsight show its kernels by name"
            )
        return profile

    def save(self, path: str | os.PathLike[str], external_weight: int = 0) -> None:
        """Write an .om file, which `ge.load` reads. Variables are saved as they started."""
        self._offline.save(path, external_weight)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(str, each)) for each in (self.inputs, self.outputs))
        return f"<Model ({inputs}) -> ({outputs})>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Model cannot be pickled or copied: use its `save`, and `ge.load`")

    def _call(self, inputs: Feeds) -> tuple[Sequence[Any], Further, list[Array]]:
        """The required inputs as given, the `Further` inputs, and all of them as kernel arrays."""
        more: dict[str, Array] = {}
        if self._extras:
            inputs, more = self._extras.separate(inputs)
            more |= self._extras.held(self._variables)
        given, further = in_order(inputs, self._inputs), described(more)
        arrays = map(self._accept, [*given, *more.values()], [*self._inputs, *further])
        return given, further, list(arrays)

    def _observe(
        self, inputs: Feeds, sizes: Mapping[str, int], seconds: float, state: State | None
    ) -> _Observation:
        """Run without changing variables. It shows which variant serves the call, and its times."""

        def observe(tensors: Feeds, sizes: Mapping[str, int], growing: Sequence[int] = ()) -> Any:
            _, further, arrays = self._call(tensors)
            names = [info.name for info in (*self._inputs, *further)]
            arrays = [
                x.copy() if name in self._written else x
                for name, x in zip(names, arrays, strict=True)
            ]
            loaded = (
                self._native
                if growing and self._native
                else self._variants.run(further, arrays, sizes)[0]
            )
            profile, shapes = None, [tuple(array.shape) for array in arrays]
            if isinstance(loaded, Executable):
                profile = loaded.profile(arrays, sizes, seconds, self._compiler.peaks, growing)
            return (
                loaded.compiled,
                bind_symbols(loaded.compiled.inputs[: len(shapes)], shapes, sizes),
                profile,
            )

        def with_state(tensors: Feeds, sizes: Mapping[str, int]) -> Any:
            if self._carried is None:
                return observe(tensors, sizes)
            trial = self.new_state() if state is None else state
            with self._carried.lock_of(trial):
                trial = trial.copy()
            while True:
                held, own, addresses = parts_of(trial)
                try:
                    return observe({**self._by_name(tensors), **held}, {**sizes, **own}, addresses)
                except CapacityError as error:
                    make_room(trial, error)

        found: _Observation = (
            self._boundary.within(with_state, inputs, sizes)
            if self._boundary
            else with_state(inputs, sizes)
        )
        return found

    def _latest_code(self) -> Code:
        if (latest := self._variants.latest) is None:
            raise GeError("this model compiles at its first run, which shows what it must know")
        return latest.compiled


def source_description(model: Model) -> Description:
    return model._description


def contents_of(model: Model) -> tuple[OfflineModel, Variables]:
    return model._offline, model._variables


def seed_model(model: Model, seed: int) -> None:
    """Decide what its random operators draw, where they have no seed of their own."""
    model._variables.values[RANDOM_STATE] = np.array([0, seed % 2**63], np.uint64)
