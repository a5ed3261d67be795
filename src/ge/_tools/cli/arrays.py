"""The arrays of a run: inputs from files or at random, and outputs to a file."""

from __future__ import annotations

import math
import os
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ge._base.arrays import is_float, storable
from ge._base.files import replacing
from ge._base.paths import path_of
from ge._runtime.description import STRING, Form, Port
from ge._runtime.signature import TensorInfo, expect_inputs
from ge._tools.cli.outputs import is_for_one_array
from ge._tools.cli.values import arrays_of, gather, is_text
from ge.error import FileError, InputError

if TYPE_CHECKING:
    from ge._base.types import Array

Input: TypeAlias = tuple[TensorInfo, Port | None]  # a plain tensor has no port

_RANDOM_ITEMS = 3
_UNNAMED = "arr_0"  # what `np.savez` calls an array that was given without a name


def read_inputs(texts: Sequence[str], ports: Sequence[Input]) -> dict[str, Any]:
    """Each text is `name=file.npy`, an .npz of named arrays, or an .npy named after its input."""
    names = [info.name for info, _ in ports]
    arrays: dict[str, Any] = {}
    for text in texts:
        is_named = "=" in text and not os.path.exists(text)
        name, _, file = text.partition("=") if is_named else ("", "", text)
        loaded = _load(path := path_of(file))
        if isinstance(loaded, dict) and list(loaded) == [_UNNAMED] and _UNNAMED not in names:
            loaded = loaded[_UNNAMED]
        if not isinstance(loaded, dict):
            loaded = {name or (names[0] if len(names) == 1 else path.stem): loaded}
        elif name:
            raise InputError(f"{path} names its own arrays, so give it without {name}=")
        for key, array in loaded.items():
            if key in arrays:
                raise InputError(f'input "{key}" is given twice')
            arrays[key] = array
    for port in (port for _, port in ports if port):
        gather(arrays, port, names)
    expect_inputs(arrays, names)
    return arrays


def _load(path: Path) -> Array | dict[str, Array]:
    try:
        with path.open("rb") as file:
            if isinstance(loaded := np.load(file), np.ndarray):
                return loaded
            arrays = dict(loaded)
            if all(isinstance(array, np.ndarray) for array in arrays.values()):
                return arrays
    except OSError as problem:
        raise FileError(f"cannot read {path}: {problem.strerror or problem}") from None
    except Exception:  # NumPy lets the errors of its parsers and decompressors through
        pass
    raise FileError(f"{path} is not a whole .npy or .npz file of numbers or strings")


def random_input(
    port: Input, shape: tuple[int, ...], random: np.random.Generator, strings: Sequence[str]
) -> Any:
    """`shape` is that of a sequence's items, or the number of a map's keys.

    Strings are drawn from the model's own, since those are what it looks up.
    """
    info, form = port[0], port[1].form if port[1] else Form()
    words = np.array([text for text in strings if text] or ["0", "1"], object)

    def tensor(shape: tuple[int, ...]) -> Array:
        return _random_array(info, shape, random, words)

    if form.kind == "map":
        count = math.prod(shape)
        keys = random.permutation(words)[:count].tolist() if form.key == STRING else range(count)
        return dict(zip(keys, tensor((count,)).tolist(), strict=False))
    return (
        [tensor(shape) for _ in range(_RANDOM_ITEMS)] if form.kind == "sequence" else tensor(shape)
    )


def _random_array(
    info: TensorInfo, shape: tuple[int, ...], random: np.random.Generator, words: Array
) -> Array:
    """Normal floats. Integers are 0 or 1, which suits indices, masks and segment numbers alike."""
    is_real = info.dtype is not None and is_float(info.dtype)
    try:
        if info.dtype is not None and is_text(info.dtype):
            return np.asarray(random.choice(words, shape), object)
        numbers = random.normal(size=shape) if is_real else random.integers(0, 2, shape)
    except (MemoryError, ValueError):
        raise InputError(f'there is not enough memory for input "{info.name}"') from None
    return np.asarray(numbers).astype(info.dtype)


def save_arrays(values: Mapping[str, Any], path: Path) -> None:
    named = {key: x for name, value in values.items() for key, x in arrays_of(value, name).items()}
    if is_for_one_array(path) and list(named) != list(values):
        problem = f'holds one array, but output "{next(iter(values))}" is not a tensor'
        raise InputError(f"{path} {problem}\n  hint: an .npz file holds its parts")
    with replacing(path) as file:
        if is_for_one_array(path):
            (array,) = named.values()
            np.save(file, storable(array))
            return
        # `np.savez` cannot save arrays that are named like its own parameters, such as "file".
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in named.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, storable(array))
