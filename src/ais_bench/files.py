"""The command's files: which make up each sample, how they are joined, and how results are kept."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ais_bench.infer.interface import TensorDesc
from ge._base.arrays import storable
from ge._base.files import replacing
from ge._base.paths import path_of
from ge._base.types import Array
from ge.error import DataTypeError, FileError, InputError, ShapeError

Sample = Sequence[Path]
"""A file for each input."""


def find_samples(text: str, count: int) -> list[Sample]:
    """`text` has a folder for each of `count` inputs, or files: the first input's, and so on."""
    paths = [path_of(each.strip()) for each in text.split(",") if each.strip()]
    for path in (path for path in paths if not path.exists()):
        raise FileError(f"--input: there is no file or folder {path}")
    if not (paths and count) or len(paths) % count:
        raise InputError(f"--input names {len(paths)} paths, but the model has {count} inputs")
    if not any(map(Path.is_dir, paths)):
        share = len(paths) // count
        return [paths[first::share] for first in range(share)]
    if len(paths) != count or not all(map(Path.is_dir, paths)):
        raise InputError(f"--input must name files, or one folder for each of {count} inputs")
    columns = list(map(_files_in, paths))
    if len(set(map(len, columns))) > 1:
        held = ", ".join(f"{x} has {len(files)}" for x, files in zip(paths, columns, strict=True))
        raise InputError(f"the folders of --input must have equally many files, but {held}")
    return list(zip(*columns, strict=True))


def _files_in(folder: Path) -> list[Path]:
    def natural(path: Path) -> tuple[list[int | str], str]:
        parts = re.split("([0-9]+)", path.name)
        return [int(part) if n % 2 else part for n, part in enumerate(parts)], path.name

    # Hidden files are such as macOS leaves beside each copied one.
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    if not (files := [path for path in visible if path.suffix.lower() in (".bin", ".npy")]):
        raise FileError(f"--input: {folder} has no .bin or .npy file")
    return sorted(files, key=natural)


def stem_of(sample: Sample) -> str:
    return sample[0].name.partition(".")[0]


def expect_distinct_stems(samples: Sequence[Sample]) -> None:
    firsts: dict[str, Sample] = {}
    for sample in samples:
        if [*(first := firsts.setdefault(stem_of(sample), sample))] != [*sample]:
            raise InputError(
                f"the results of {first[0]} and {sample[0]} would replace each other: "
                "their names must differ before the first dot"
            )


def is_npy(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def read_file(path: Path, port: TensorDesc) -> Array:
    try:
        array: Array = np.load(path) if is_npy(path) else np.fromfile(path, np.uint8)
    except (OSError, ValueError, EOFError) as problem:
        raise FileError(f"cannot read {path}: {problem}") from None
    if is_npy(path) and array.dtype.newbyteorder("=") != port.datatype:
        raise DataTypeError(f'{path} holds {array.dtype}, but "{port.name}" is {port.datatype}')
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def files_per_run(sample: Sample, port: TensorDesc) -> int:
    if (size := read_file(sample[0], port).nbytes) == port.realsize:
        return 1
    if not size or size > port.realsize or port.realsize % size:
        raise InputError(
            f'input "{port.name}" takes {port.realsize} bytes, '
            f"which is no multiple of the {size} in {sample[0]}"
        )
    return port.realsize // size


def joined(paths: Sequence[Path], port: TensorDesc, count: int) -> Array:
    """The bytes of `count` files. The first stands in for those that a last batch lacks."""
    parts = [read_file(path, port).reshape(-1).view(np.uint8) for path in paths]
    for path, part in zip(paths, parts, strict=True):
        if part.size * count != port.realsize:
            raise InputError(
                f'{path} has {part.size} bytes, but input "{port.name}" takes {port.realsize} '
                f"from {count} {'file' if count == 1 else 'files'}"
            )
    return np.concatenate(parts + parts[:1] * (count - len(parts)))


def split(result: Array, count: int, axis: int, name: str) -> list[Array]:
    if count == 1:
        return [result]
    if not -result.ndim <= axis < result.ndim or result.shape[axis] % count:
        raise ShapeError(
            f'output "{name}" of shape {[*result.shape]} does not split into {count} along axis '
            f"{axis}: choose another with --output_batchsize_axis"
        )
    return np.split(result, count, axis)


def write_result(path: Path, result: Array) -> None:
    with replacing(path, durable=False) as file:
        if path.suffix == ".bin":
            file.write(result.tobytes())
        elif path.suffix == ".npy":
            np.save(file, storable(result))
        elif result.size:
            rows = storable(result).reshape(-1, result.shape[-1] if result.ndim else 1)
            np.savetxt(file, rows, "%f" if rows.dtype.kind == "f" else "%d")
