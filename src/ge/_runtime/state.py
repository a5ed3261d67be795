"""`State`: the tensors that a model carries from one run to the next, such as a cache of keys."""

from __future__ import annotations

import math
import operator
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, cast

import numpy as np

from ge._base.arrays import ALIGNMENT, aligned_zeros
from ge._runtime.formulas import evaluate
from ge._runtime.signature import (
    CAPACITY,
    TensorInfo,
    as_array,
    bind_symbols,
    carried_name,
    expect_inputs,
    expect_sizes,
)
from ge.error import CapacityError, GeError, InputError

if TYPE_CHECKING:
    from ge._base.types import Array
    from ge._runtime.executable import Compiled
    from ge._runtime.variants import Code

_SPARE_ROOM = 64  # beyond half as much again
_LONG = 2**16


class Carried:
    """What one model carries. Of those tensors that grow in place, it has the code's own form."""

    def __init__(
        self, inputs: Sequence[TensorInfo], fed: Sequence[TensorInfo], compiled: Compiled | None
    ) -> None:
        growths = compiled.binary.growths if compiled else ()
        buffers = compiled.inputs[-len(growths) :] if compiled and growths else ()
        self.inputs, self._fed = {info.name: info for info in inputs}, fed
        self.growing = {x.name: (x, growth) for x, growth in zip(buffers, growths, strict=True)}
        self.markers = {(growth.length, growth.marker) for growth in growths}

    def lock_of(self, state: object) -> threading.RLock:
        if not isinstance(state, State) or state._carried is not self:
            problem = "needs a state" if state is None else "was given a state that is not its own"
            hint = "model.run(feeds, state=model.new_state())"
            raise InputError(f"the model {problem}\n  hint: {hint}")
        return state._lock

    def first_values(
        self, given: Mapping[str, Any], sizes: Mapping[str, int], code: Code | None
    ) -> dict[str, Array]:
        """What is not given is zeros. Its open sizes follow from the others, or are stated, or
        follow from what the `code` makes of them."""
        expect_inputs(given, list(self.inputs))
        shapes = [info.shape or () for info in self.inputs.values()]
        expect_sizes(sizes, sorted({n for shape in shapes for n in shape if isinstance(n, str)}))
        values = {name: as_array(value, self.inputs[name]) for name, value in given.items()}
        declared = [self.inputs[name] for name in values if self.inputs[name].shape is not None]
        known = bind_symbols(declared, [values[info.name].shape for info in declared], sizes)
        for name, (buffer, growth) in self.growing.items():
            pairs = zip(self.inputs[name].shape or (), buffer.shape or (), strict=True)
            known = {
                growth.length: 0,
                **{str(x): n for x, n in pairs if isinstance(n, int)},
                **known,
            }
        known = self._usual_sizes(code) | known
        for name, info in self.inputs.items():
            if name not in values:
                values[name] = np.zeros(_shape_of(info, known), info.dtype)
        return values

    def _usual_sizes(self, code: Code | None) -> dict[str, int]:
        """0 for a size that runs add to, and 1 for a batch. Any other size is not guessed, since
        a row of zeros too many would change the answers."""
        fed = [info.shape for info in self._fed if info.shape]
        batches, usual = {shape[0] for shape in fed}, dict[str, int]()
        following = {info.name: info.shape for info in code.outputs} if code else {}
        shapes = [info.shape or () for info in self.inputs.values()]
        symbols = [n for shape in (*fed, *shapes) for n in shape if isinstance(n, str)]
        for name, shape in zip(self.inputs, shapes, strict=True):
            later = following.get(carried_name(name))
            for axis, size in ((a, n) for a, n in enumerate(shape) if isinstance(n, str)):
                # After the first axis, only a size that follows the inputs' batch is one.
                sources = [x for x in symbols if not axis or x == size or x in batches]
                if later and _grows(size, later[axis], symbols):
                    usual[size] = 0
                elif size in batches or (later and _is_one_of(later[axis], sources)):
                    usual.setdefault(size, 1)
        return usual


def _grows(size: str, later: int | str, symbols: Sequence[str]) -> bool:
    """Whether the formula adds something to the size, tried with short and with long inputs."""
    trials = (dict.fromkeys(symbols, others) for others in (1, _LONG))
    pairs = ([evaluate(later, trial | {size: n}) for n in (0, 2)] for trial in trials)
    return any(0 < from_nothing < from_two for from_nothing, from_two in pairs)


def _is_one_of(size: int | str, symbols: Sequence[str]) -> bool:
    return all(evaluate(size, dict.fromkeys(symbols, n)) in (1, n) for n in (1, _LONG))


def _shape_of(info: TensorInfo, known: Mapping[str, int]) -> list[int]:
    if info.shape is None:
        raise InputError(f'the state "{info.name}" has no declared shape: give its first value')
    for size in (n for n in info.shape if isinstance(n, str) and n not in known):
        raise InputError(f'the state {info} needs a first value, or a size for "{size}"')
    return [size if isinstance(size, int) else known[size] for size in info.shape]


class State(Mapping[str, "Array"]):
    """One conversation or stream. `Model.new_state` makes it, and each run with it advances it.

    As a mapping, it gives a copy of each tensor by the name of its input.
    """

    def __init__(self, carried: Carried, values: Mapping[str, Array]) -> None:
        self._carried, self._lock = carried, threading.RLock()
        self._arrays = {
            x: np.array(values[x], order="C") for x in carried.inputs if x not in carried.growing
        }
        self._buffers: dict[str, Array] = {}
        self._addresses: list[int] = []
        self._sizes: dict[str, int] = {}  # the symbols of the tensors that grow
        if carried.growing:
            held = {name: values[name] for name in carried.growing}
            shapes = [array.shape for array in held.values()]
            self._sizes = bind_symbols([carried.inputs[name] for name in held], shapes, {})
            self._move(held, 0)

    def __getitem__(self, name: str) -> Array:
        with self._lock:
            return self._view(name).copy()

    def __iter__(self) -> Iterator[str]:
        return iter(self._carried.inputs)

    def __len__(self) -> int:
        return len(self._carried.inputs)

    def __contains__(self, name: object) -> bool:
        return name in self._carried.inputs

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __repr__(self) -> str:
        return f"<State of {len(self)} tensors{f', length {self.length}' * bool(self._buffers)}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a State cannot be pickled: keep dict(state), which new_state takes")

    @property
    def length(self) -> int:
        """Of the longest axis that runs append to in place, or 0."""
        return max((self._sizes[name] for name, _ in self._carried.markers), default=0)

    def copy(self) -> State:
        """A state that goes on from here by itself."""
        with self._lock:
            return State(self._carried, {name: self._view(name) for name in self})

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> State:
        return self.copy()

    def truncate(self, length: int, axis: int | None = None) -> None:
        """Forget all after the first `length` positions. Tensors that are not appended to in place
        can be cut only along a given `axis`."""
        with self._lock:
            if self._arrays and axis is None:
                name = next(iter(self._arrays))
                raise InputError(
                    f'"{name}" is not appended to in place, so cutting it needs an axis'
                )
            lengths = [self._sizes[name] for name, _ in self._carried.markers]
            for name, array in self._arrays.items():
                if not -array.ndim <= (axis or 0) < array.ndim:
                    raise InputError(f'"{name}" has no axis {axis}')
                lengths.append(array.shape[axis or 0])
            if not 0 <= operator.index(length) <= min(lengths, default=0):
                raise InputError(
                    f"a state of length {min(lengths, default=0)} cannot be cut to {length}"
                )
            self._arrays = {name: x.take(range(length), axis) for name, x in self._arrays.items()}
            self._sizes |= {name: int(length) for name, _ in self._carried.markers}

    def _view(self, name: str) -> Array:
        if name not in self._buffers:
            return self._arrays[name]
        axis, length, _ = self._carried.growing[name][1]
        return self._buffers[name][(slice(None),) * axis + (slice(self._sizes[length]),)]

    def _move(self, held: Mapping[str, Array], needed: int) -> None:
        """Into one new block with room to spare. Pages that are never reached take no memory."""
        capacity = max(needed, self.length) * 3 // 2 + _SPARE_ROOM
        forms, buffers, end = {}, {}, 0
        for name, array in held.items():
            axis = self._carried.growing[name][1].axis
            forms[name] = (shape := (*array.shape[:axis], capacity, *array.shape[axis + 1 :])), end
            end += -(-math.prod(shape) * array.itemsize // ALIGNMENT) * ALIGNMENT
        try:
            block = aligned_zeros(end)
        except (MemoryError, ValueError):
            raise GeError(f"there is not enough memory for a state of {end:,} bytes") from None
        for name, array in held.items():
            buffers[name] = np.ndarray(forms[name][0], array.dtype, block, forms[name][1])
            buffers[name][tuple(map(slice, array.shape))] = array
        addresses = [block.ctypes.data + start for _, start in forms.values()]
        self._buffers, self._addresses, self._sizes = (
            buffers,
            addresses,
            self._sizes | {CAPACITY: capacity},
        )


# A model calls these while it holds the state's lock.


def parts_of(state: State) -> tuple[dict[str, Array], dict[str, int], list[int]]:
    """The tensors that do not grow, and the sizes and the addresses of those that do."""
    return state._arrays, state._sizes, state._addresses


def make_room(state: State, error: CapacityError) -> None:
    needed = cast(int, error.context["needed"])
    state._move({name: state._view(name) for name in state._buffers}, needed)


def views_of(state: State) -> dict[str, Array]:
    return {name: state._view(name) for name in state}


def refill(state: State, values: Mapping[str, Array]) -> None:
    """Take the next values from code that did not write them in place."""
    new = State(state._carried, values)
    vars(state).update(vars(new), _lock=state._lock)


def advance(
    state: State,
    outputs: Sequence[TensorInfo],
    results: Sequence[Array],
    on_host: Callable[[Array, TensorInfo], Array],
) -> None:
    """Take the next values from all of the results of a run."""
    sizes = state._sizes.copy()
    lengths: dict[str, int] = {}
    for name, marker in state._carried.markers:
        sizes[name] = length = len(results[marker])
        if lengths.setdefault(name, length) != length:
            raise InputError("tensors of the state that share a length would get different ones")
    if state._arrays:
        named = {info.name: (array, info) for info, array in zip(outputs, results, strict=False)}
        state._arrays = {name: on_host(*named[carried_name(name)]) for name in state._arrays}
    state._sizes = sizes
