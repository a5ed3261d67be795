"""The arrays of a run: inputs from files or at random, and outputs to a file."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ge._base.arrays import is_float
from ge._base.files import replacing
from ge._base.paths import path_of
from ge._runtime.signature import TensorInfo, expect_inputs
from ge._tools.cli.outputs import is_for_one_array
from ge.error import FileError, InputError

if TYPE_CHECKING:
    from ge._base.types import Array

_UNNAMED = "arr_0"  # what `np.savez` calls an array that was given without a name


def read_inputs(texts: Sequence[str], names: Sequence[str]) -> dict[str, Array]:
    """Each text is `name=file.npy`, an .npz of named arrays, or an .npy named after its input."""
    arrays: dict[str, Array] = {}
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
    raise FileError(f"{path} is not a whole .npy or .npz file of numbers")


def random_input(info: TensorInfo, shape: tuple[int, ...], random: np.random.Generator) -> Array:
    """Normal floats. Integers are 0 or 1, which suits indices, masks and segment numbers alike."""
    is_real = info.dtype is not None and is_float(info.dtype)
    try:
        numbers = random.normal(size=shape) if is_real else random.integers(0, 2, shape)
    except (MemoryError, ValueError):
        raise InputError(f'there is not enough memory for input "{info.name}"') from None
    return np.asarray(numbers).astype(info.dtype)


def save_arrays(named: Mapping[str, Array], path: Path) -> None:
    with replacing(path) as file:
        if is_for_one_array(path):
            (array,) = named.values()
            np.save(file, _storable(array))
            return
        # `np.savez` cannot save arrays that are named like its own parameters, such as "file".
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in named.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, _storable(array))


def _storable(array: Array) -> Array:
    """Widen the types that .npy lacks, such as bfloat16, to one that holds each value exactly."""
    if array.dtype.type.__module__ == "numpy":
        return array
    from ge._base.types import working_type  # it imports ml_dtypes, which is slow

    return array.astype(working_type(array.dtype))
