"""The header that describes one model to ge_runtime.h."""

from __future__ import annotations

import string
from collections.abc import Iterable, Iterator, Sequence

from ge._runtime.context import FAILURE_VALUES, INTERFACE
from ge._runtime.executable import Compiled
from ge._runtime.signature import TensorInfo, carried_name
from ge._runtime.state import Carried
from ge._runtime.target import TARGETS, fastest_first
from ge._tools.deploy.weights import Arrangement, Move, WeightsFile
from ge.error import CapacityError, InputError

_PLAIN = frozenset((string.ascii_letters + string.digits + " _.,:;-+/=()[]<>").encode())
# `__builtin_cpu_supports` may not know these features, which the others imply.
_UNKNOWN_TO_COMPILERS = {"cx16", "f16c", "lzcnt", "movbe", "sahf"}
_MEMORY_OF_CODE, _MEMORY_OF_VARIABLE = 1, 2

_TEMPLATE = """\
/* Written by `ge compile --emit c`. Link {name}.o, and pass {name}_program to ge_open. */
#ifndef GE_MODEL_{name}_H
#define GE_MODEL_{name}_H

#include "ge_runtime.h"

#if GE_INTERFACE != {interface}
#error "ge_runtime.h is from another release than this model"
#endif

{programs}
#endif
"""
_PROGRAM = """\
#ifdef __cplusplus
extern "C" {{
#endif
void {prefix}measure(int64_t *, int64_t *);
void {prefix}run(int64_t *, int64_t *, int64_t *);
void {prefix}dispatch(void);
void *{prefix}work(void *);
#ifdef __cplusplus
}}
#endif

static inline int {name}_runs_here(void) {{ return {runs_here}; }}

/* Each list has one more entry, since C has no empty ones. */
static const ge_port {name}_ports[] = {{{ports}}};
static const int {name}_assigned[] = {{{assigned}}};
static const char *const {name}_symbols[] = {{{symbols}}};
static const char *const {name}_failures[][5] = {{{failures}}};
static const char {name}_needs_room[] = {{{needs_room}}};
static const ge_carried {name}_carried[] = {{{carried}}};
static const ge_move {name}_moves[] = {{{moves}}};

__attribute__((unused)) static const ge_program {name}_program = {{
    {counts},
    {name}_ports, {name}_assigned, {name}_symbols, {name}_failures,
    "{identity}", {size}, "{target}",
    {name}_runs_here,
    {prefix}measure, {prefix}run, {prefix}dispatch, {prefix}work,
    UINT64_C({checksum:#x}),
    {carried_count}, {name}_carried, {name}_needs_room,
    {slower}, {move_count}, {name}_moves, {arranged_bytes},
}};
"""


def c_string(text: str) -> str:
    """A C string literal, with every byte that could be special escaped."""
    data = text.encode(errors="replace")
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in data) + '"'


def model_header(
    name: str, prefix: str, weights: WeightsFile, state: Sequence[TensorInfo], output_count: int
) -> str:
    """A program for each target. The fastest has the model's name, and each leads to the next."""
    by_target = {each.compiled.binary.target: each for each in weights.arrangements}
    fastest, *others = fastest_first(by_target)
    programs, slower = [], "NULL"
    for target in [*reversed(others), fastest]:
        suffix = f"{TARGETS[target].c_name}_"
        own = name if target == fastest else f"{name}_for_{TARGETS[target].c_name}"
        fields = _fields(by_target[target], state, output_count)
        fields |= {"identity": weights.identity, "size": weights.size, "checksum": weights.checksum}
        programs.append(_PROGRAM.format(name=own, prefix=prefix + suffix, slower=slower, **fields))
        slower = f"&{own}_program"
    return _TEMPLATE.format(name=name, interface=INTERFACE, programs="\n".join(programs))


def _fields(
    arrangement: Arrangement, state: Sequence[TensorInfo], output_count: int
) -> dict[str, object]:
    compiled, offsets, moves, arranged_bytes = arrangement
    binary = compiled.binary
    input_count = len(compiled.inputs) - len(offsets) - len(state)
    variables = [info.name for info in compiled.inputs[input_count:]]
    homes = {x: n for n, each in enumerate(variables) for x in (each, carried_name(each))}
    assigned = [homes.get(info.name, -1) for info in compiled.outputs[output_count:]]
    details = [0] * input_count + [offsets.get(variable, 0) for variable in variables]
    ports = [_port(x, binary.symbols, n) for x, n in zip(compiled.inputs, details, strict=True)]
    grown = range(len(compiled.outputs))[len(compiled.outputs) - len(binary.growths) :]
    memories = dict.fromkeys(binary.late_outputs, _MEMORY_OF_CODE)
    memories |= dict.fromkeys([*dict(binary.in_place), *grown], _MEMORY_OF_VARIABLE)
    ports += (_port(x, (), memories.get(n, 0)) for n, x in enumerate(compiled.outputs))
    features = sorted(TARGETS[binary.target].needs - _UNKNOWN_TO_COMPILERS)
    counts = input_count, len(variables), output_count, len(assigned), len(binary.symbols)
    return dict(  # noqa: C408
        runs_here=" &&\n    ".join(map(_feature_test, features)) or 1,
        ports=_lines([*ports, "{NULL, NULL, 0, 0, {0}, 0}"]),
        assigned=", ".join(map(str, [*assigned, -1])),
        symbols=", ".join([*map(c_string, binary.symbols), "NULL"]),
        failures=_lines([*(_failure(each.message) for each in binary.failures), _failure("")]),
        needs_room=", ".join([*(str(int(x.kind is CapacityError)) for x in binary.failures), "0"]),
        carried=_lines([*_carried(compiled, state), "{0, 0, 0, 0, 0, {0}}"]),
        carried_count=len(state),
        counts=", ".join(map(str, [*counts, binary.slot_count])),
        moves=_lines(map(_move, [*moves, Move.plain(0, 0, 0)])),
        move_count=len(moves),
        arranged_bytes=arranged_bytes,
        target=binary.target,
    )


def _carried(compiled: Compiled, state: Sequence[TensorInfo]) -> Iterator[str]:
    """The entries of type `ge_carried`."""
    fed = [info for info in compiled.inputs if all(info.name != x.name for x in state)]
    carried, first = Carried(state, fed, compiled), len(compiled.inputs)
    names = [info.name for info in (*compiled.inputs, *compiled.outputs)]
    try:
        shapes = {
            name: value.shape for name, value in carried.first_values({}, {}, compiled).items()
        }
    except InputError:
        shapes = {info.name: (-1,) for info in state}
    for name, shape in shapes.items():
        growth = -1, 0, 0
        if name in carried.growing:
            axis, length, marker = carried.growing[name][1]
            growth = axis, compiled.binary.symbols.index(length), first + marker
        numbers = names.index(name), names.index(carried_name(name)), *growth
        yield f"{{{', '.join(map(str, numbers))}, {{{', '.join(map(str, shape or [0]))}}}}}"


def _move(move: Move) -> str:
    given, made = (", ".join(map(str, layout)) for layout in (move.given, move.made))
    return f"{{{move.source}, {{{given}}}, {move.place}, {{{made}}}}}"


def _feature_test(name: str) -> str:
    return "ge_has_dot_product_()" if name == "dotprod" else f'__builtin_cpu_supports("{name}")'


def _lines(entries: Iterable[str]) -> str:
    return "".join(f"\n    {entry}," for entry in entries) + "\n"


def _port(info: TensorInfo, symbols: Sequence[str], detail: int) -> str:
    assert info.dtype is not None and info.shape is not None
    sizes = [
        n if isinstance(n, int) else -1 - (symbols.index(n) if symbols else 0) for n in info.shape
    ]
    shape = ", ".join(map(str, sizes or [0]))
    kind = f'"{info.dtype.name}", {info.dtype.itemsize}'
    return f"{{{c_string(info.name)}, {kind}, {len(sizes)}, {{{shape}}}, {int(detail)}}}"


def _failure(message: str) -> str:
    texts = [""]
    for text, field, _, _ in string.Formatter().parse(message):
        texts[-1] += text
        texts += [""] * (field is not None)
    unused = ["NULL"] * (1 + FAILURE_VALUES - len(texts))
    return "{" + ", ".join([*map(c_string, texts), *unused]) + "}"
