"""Expands the loop IR's math functions on tiles, so that a GPU is as accurate as a CPU."""

from __future__ import annotations

from collections.abc import Sequence

from ge._base.types import INT32, working_type
from ge._compiler.conversions import cast
from ge._compiler.gpu.emit.tiles import Tile
from ge._compiler.loops.arithmetic import where
from ge._compiler.loops.functions import DETOURS, EXPANSIONS, Formula, Placeholder, expansion
from ge._compiler.loops.values import Apply, Literal, Value, walk


def apply_primitive(value: Apply, operands: Sequence[Tile]) -> Tile:
    name, first = value.primitive, operands[0]
    if name == "cast":
        return cast(first, value.dtype)
    if name == "bitcast":
        return first.bitcast(working_type(value.dtype))
    if name not in EXPANSIONS:
        return Tile.apply(name, *operands)
    usual = expanded(EXPANSIONS[name], operands)
    if name not in DETOURS or first.dtype.kind != "f":
        return usual
    code, needed = first.code, expanded(DETOURS[name].is_needed, operands)
    result, count = code.variable(usual), cast(needed, INT32)
    with code.block(f"if {f'tl.max({count})' if count.axes else count} > 0"):
        exact = expanded(DETOURS[name].formula, [operand.now() for operand in operands])
        result.become(where(needed, exact, usual))
    return result


def expanded(formula: Formula, operands: Sequence[Tile]) -> Tile:
    code, dtype = operands[0].code, operands[0].dtype
    tiles: dict[Value, Tile] = {Placeholder(n, dtype): x for n, x in enumerate(operands)}

    def tile_of(value: Value) -> Tile:
        """Multiplications are emitted on demand, since an addition may fuse one into an FMA."""
        if value not in tiles:
            tiles[value] = Tile.apply("multiply", *map(tile_of, value.operands))
        return tiles[value]

    root = expansion(formula, dtype, len(operands))
    for value in walk(root):
        if isinstance(value, Literal):
            tiles[value] = code.constant(value.number, working_type(value.dtype))
        elif isinstance(value, Apply) and not _is_product(value):
            first, last = value.operands[0], value.operands[-1]
            if value.primitive == "add" and (_is_product(first) or _is_product(last)):
                factors, addend = (first, last) if _is_product(first) else (last, first)
                tiles[value] = Tile.apply("fma", *map(tile_of, (*factors.operands, addend)))
            else:
                tiles[value] = apply_primitive(value, list(map(tile_of, value.operands)))
    return tile_of(root)


def _is_product(value: Value) -> bool:
    return isinstance(value, Apply) and value.primitive == "multiply" and value.dtype.kind == "f"
