"""The shapes that `--shape` states, and those that follow from them."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ge._runtime.signature import TensorInfo, bind_symbols, unequal_symbols
from ge.error import InputError

_NUMBER = re.compile(r"[0-9]{1,15}")
_PRODUCT = re.compile(r"[0-9xX ]*")


def parse_shapes(texts: Sequence[str]) -> dict[str, tuple[int | str, ...]]:
    """Each text is like `name=1,128` or `name:batch,-1`. Brackets, spaces and `1x128` are fine."""
    shapes: dict[str, tuple[int | str, ...]] = {}
    for text in texts:
        name, _, listed = (part.strip() for part in text.rpartition("=" if "=" in text else ":"))
        listed = listed.strip("()[] ").removesuffix(",")
        separator = "[xX]" if _PRODUCT.fullmatch(listed) and not listed.isidentifier() else ","
        sizes = [size.strip() for size in re.split(separator, listed)] if listed else []
        if not name or not all(
            x.isidentifier() or _NUMBER.fullmatch(x) or x == "-1" for x in sizes
        ):
            raise InputError(f'--shape takes a name and sizes, such as ids=1,128, not "{text}"')
        if name in shapes:
            raise InputError(f'--shape names "{name}" twice')
        shapes[name] = tuple(size if size.isidentifier() else int(size) for size in sizes)
    return shapes


def parse_fixed_shapes(texts: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """As `parse_shapes`, but each size must be a number, because the model will be run."""
    shapes = parse_shapes(texts)
    for text, shape in zip(texts, shapes.values(), strict=True):
        if any(isinstance(size, str) or size < 0 for size in shape):
            raise InputError(f'a run needs a number for each size, unlike in --shape "{text}"')
    return {name: tuple(map(int, shape)) for name, shape in shapes.items()}


def _with_own_symbols(info: TensorInfo, names: Collection[str]) -> TensorInfo:
    sizes = enumerate(info.shape or ())
    return replace(
        info, shape=tuple(f"{info.name}.{axis}" if n in names else n for axis, n in sizes)
    )


def settle_shapes(
    inputs: Sequence[TensorInfo], known: Mapping[str, tuple[int, ...]], loose: Collection[str]
) -> dict[str, tuple[int, ...]]:
    """Every input's shape, with its symbols resolved.

    A symbol takes its value from the `known` shapes, or else is 1. The known shapes may disagree
    about the `loose` symbols.
    """
    declared = [each for each in inputs if each.name in known and each.shape is not None]
    fed = [known[each.name] for each in declared]
    apart = unequal_symbols(declared, fed).intersection(loose)
    symbols = bind_symbols([_with_own_symbols(each, apart) for each in declared], fed, {})
    shapes = dict(known)
    for each in (each for each in inputs if each.name not in known):
        if each.shape is None:
            raise InputError(f"the rank of {each} is open: give it as --shape {each.name}=SIZES")
        shapes[each.name] = tuple(
            symbols.get(n, 1) if isinstance(n, str) else n for n in each.shape
        )
        if unfixed := [n for n in each.shape if isinstance(n, str) and n not in symbols]:
            symbols |= dict.fromkeys(unfixed, 1)
            notice = f"taking 1 for {', '.join(unfixed)}: --shape {each.name}=SIZES gives others"
            print(notice, file=sys.stderr)
    return shapes
