"""What a command is pointed at: the model's file, the shapes, and the input arrays."""

from __future__ import annotations

import difflib
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ge.error import FileError, InputError, UnsupportedError
from ge.executor.signature import TensorInfo, bind_symbols
from ge.loops.types import FLOATS, Array

_HUB = "hf://"
_SIZE = r"\d{1,15}"
_UNNAMED = "arr_0"  # what `np.savez` calls an array that was given without a name


def model_path(model: str) -> Path:
    """A local path as it is; `hf://owner/repo/file` is downloaded from the Hugging Face hub."""
    if not model.startswith(_HUB):
        return Path(model)
    parts = model.removeprefix(_HUB).split("/", 2)
    if len(parts) < 3 or not all(parts):
        raise InputError(f'"{model}" is not of the form {_HUB}owner/repo/file')
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise UnsupportedError(f'{_HUB} needs an extra: pip install "anyge[hub]"') from None
    try:
        return Path(hf_hub_download("/".join(parts[:2]), parts[2]))
    except Exception as problem:  # the client's errors have no common base
        raise FileError(f"cannot download {model}: {' '.join(str(problem).split())}") from None


def parse_shapes(texts: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """Each text is like `name=1,128` or `name:1,128`. Brackets, spaces and `1x128` are fine."""
    return {name: tuple(map(int, sizes)) for name, sizes in _split(texts, "[,xX]", _SIZE).items()}


def parse_open_shapes(texts: Sequence[str]) -> dict[str, tuple[int | str, ...]]:
    """As `parse_shapes`, with commas only. A size may also be -1 or the name of a symbol."""
    shapes = _split(texts, ",", rf"{_SIZE}|-1|[^\W\d]\w*")
    return {
        name: tuple(size if size.isidentifier() else int(size) for size in sizes)
        for name, sizes in shapes.items()
    }


def _split(texts: Sequence[str], separator: str, form: str) -> dict[str, list[str]]:
    shapes: dict[str, list[str]] = {}
    for text in texts:
        name, _, listed = (part.strip() for part in text.rpartition("=" if "=" in text else ":"))
        listed = listed.strip("()[] ").removesuffix(",")
        sizes = [size.strip() for size in re.split(separator, listed)] if listed else []
        if not name or not all(re.fullmatch(form, size) for size in sizes):
            raise InputError(f'--shape takes a name and sizes, such as ids=1,128, not "{text}"')
        if name in shapes:
            raise InputError(f'--shape names "{name}" twice')
        shapes[name] = sizes
    return shapes


def read_inputs(texts: Sequence[str], names: Sequence[str]) -> dict[str, Array]:
    """Each text is `name=file.npy`, an .npz of named arrays, or an .npy named after its input."""
    arrays: dict[str, Array] = {}
    for text in texts:
        is_named = "=" in text and not Path(text).exists()
        name, _, file = text.partition("=") if is_named else ("", "", text)
        loaded = _load(path := Path(file).expanduser())
        if isinstance(loaded, dict) and list(loaded) == [_UNNAMED] and _UNNAMED not in names:
            loaded = loaded[_UNNAMED]
        if not isinstance(loaded, dict):
            loaded = {name or (names[0] if len(names) == 1 else path.stem): loaded}
        elif name:
            raise InputError(f"{path} names its own arrays, so give it without {name}=")
        for key, array in loaded.items():
            if key in arrays:
                raise InputError(f'input "{key}" is given twice')
            if key not in names:
                hint = "".join(f' (is it "{x}"?)' for x in difflib.get_close_matches(key, names, 1))
                problem = f'there is no input "{key}"{hint}: the model has {", ".join(names)}'
                raise InputError(f"{path}: {problem}")
            arrays[key] = array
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


def settle_shapes(
    inputs: Sequence[TensorInfo], known: Mapping[str, tuple[int, ...]]
) -> dict[str, tuple[int, ...]]:
    """Every input's shape. A symbol that one known shape fixes holds for the other inputs too,
    and one that none fixes is 1."""
    declared = [each for each in inputs if each.name in known and each.shape is not None]
    symbols = bind_symbols(declared, [known[each.name] for each in declared], {})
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


def random_input(info: TensorInfo, shape: tuple[int, ...], random: np.random.Generator) -> Array:
    """Normal floats. Integers are 0 or 1, which suits indices, masks and segment numbers alike."""
    try:
        numbers = (
            random.normal(size=shape) if info.dtype in FLOATS else random.integers(0, 2, shape)
        )
    except (MemoryError, ValueError):
        raise InputError(f'there is not enough memory for input "{info.name}"') from None
    return np.asarray(numbers).astype(info.dtype)
