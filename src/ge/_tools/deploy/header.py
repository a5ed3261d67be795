"""The header that describes one model to ge_runtime.h."""

from __future__ import annotations

import string
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ge._runtime.context import FAILURE_VALUES, INTERFACE
from ge._runtime.executable import Compiled
from ge._runtime.signature import TensorInfo
from ge._runtime.target import TARGETS

_PLAIN = frozenset((string.ascii_letters + string.digits + " _.,:;-+/=()[]<>").encode())
# `__builtin_cpu_supports` may not know these features, which the others imply.
_UNKNOWN_TO_COMPILERS = {"cx16", "f16c", "lzcnt", "movbe", "sahf"}

_TEMPLATE = """\
/* Written by `ge compile --emit c`. Link {name}.o, and pass {name}_program to ge_open. */
#ifndef GE_MODEL_{name}_H
#define GE_MODEL_{name}_H

#include "ge_runtime.h"

#if GE_INTERFACE != {interface}
#error "ge_runtime.h is from another release than this model"
#endif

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

__attribute__((unused)) static const ge_program {name}_program = {{
    {counts},
    {name}_ports, {name}_assigned, {name}_symbols, {name}_failures,
    "{identity}", {size}, "{target}",
    {name}_runs_here,
    {prefix}measure, {prefix}run, {prefix}dispatch, {prefix}work,
    UINT64_C({checksum:#x}),
}};

#endif
"""


class Layout(NamedTuple):
    """The layout of the weights file."""

    identity: str
    size: int
    checksum: int
    variable_offsets: Sequence[int]


def c_string(text: str) -> str:
    """A C string literal, with every byte that could be special escaped."""
    data = text.encode(errors="replace")
    return '"' + "".join(chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in data) + '"'


def model_header(
    name: str, prefix: str, compiled: Compiled, output_count: int, layout: Layout
) -> str:
    binary, input_count = compiled.binary, len(compiled.inputs) - len(layout.variable_offsets)
    variables = [info.name for info in compiled.inputs[input_count:]]
    assigned = [variables.index(info.name) for info in compiled.outputs[output_count:]]
    details = zip(compiled.inputs, [0] * input_count + [*layout.variable_offsets], strict=True)
    ports = [_port(info, binary.symbols, detail) for info, detail in details]
    ports += (_port(x, (), n in binary.late_outputs) for n, x in enumerate(compiled.outputs))
    features = sorted(TARGETS[binary.target].needs - _UNKNOWN_TO_COMPILERS)
    counts = input_count, len(variables), output_count, len(assigned), len(binary.symbols)
    return _TEMPLATE.format(
        name=name,
        prefix=prefix,
        interface=INTERFACE,
        runs_here=" &&\n    ".join(map(_feature_test, features)) or 1,
        ports=_lines([*ports, "{NULL, NULL, 0, 0, {0}, 0}"]),
        assigned=", ".join(map(str, [*assigned, -1])),
        symbols=", ".join([*map(c_string, binary.symbols), "NULL"]),
        failures=_lines([*(_failure(each.message) for each in binary.failures), _failure("")]),
        counts=", ".join(map(str, [*counts, binary.slot_count])),
        identity=layout.identity,
        size=layout.size,
        checksum=layout.checksum,
        target=binary.target,
    )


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
