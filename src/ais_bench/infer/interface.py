"""`InferSession`: an .om file that takes and gives arrays."""

from __future__ import annotations

import math
import os
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import ge
from acl import dumps
from acl.buffers import shape_of
from acl.loaded import LoadedModel
from ge._base.arrays import array_of
from ge._base.types import Array
from ge._compat.building import values
from ge._compat.device.handles import whole_number
from ge._runtime.aipp import AippType
from ge._runtime.buffers import UNDEFINED, Buffer
from ge._runtime.formulas import dims_of
from ge._runtime.signature import expect_inputs
from ge.error import DataTypeError, GeError, InputError, ShapeError
from ge.graph import DataType

__all__ = ["InferSession", "Summary", "Tensor", "TensorDesc"]

_MODES = "static", "dymbatch", "dymhw", "dymdims", "dymshape"


@dataclass(frozen=True)
class TensorDesc:
    """`size` is the most bytes that the tensor takes, and `realsize` those of its current shape."""

    name: str
    datatype: np.dtype[Any] | None
    format: int
    shape: list[int]
    size: int
    realsize: int


@dataclass
class Summary:
    exec_time_list: list[float] = field(default_factory=list)  # milliseconds, for each run


class Tensor:
    """A result as if it were on the device. `np.array` converts it, and a run takes it."""

    def __init__(self, array: Array) -> None:
        self._array, self.shape = array, list(array.shape)

    def to_host(self) -> None:
        """It is there already."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype, copy=copy)


class InferSession:
    def __init__(
        self,
        device_id: int,
        model_path: str | os.PathLike[str],
        acl_json_path: str | os.PathLike[str] | None = None,
        debug: bool = False,
        loop: int = 1,
    ) -> None:
        """Every device id means this machine. `loop` repeats each run, for timing."""
        self.device_id = whole_number(device_id, "device_id")
        self.model_path, self.loop, self._debug = os.fsdecode(model_path), loop, debug
        if not whole_number(loop, "loop"):
            raise InputError("loop must be at least 1")
        self.dump_requests = dumps.read_requests(acl_json_path) if acl_json_path else ()
        name = Path(self.model_path).name.removesuffix(".om")
        self._model: LoadedModel | None = LoadedModel(ge.load(self.model_path), name, device_id)
        self._shapes: Sequence[Sequence[int]] | None = None  # of the inputs, once they are chosen
        self._summary = Summary()

    @property
    def _loaded(self) -> LoadedModel:
        if self._model is None:
            raise GeError("the session's model is unloaded: free_resource was called")
        return self._model

    def get_inputs(self) -> list[TensorDesc]:
        """All but the gear input."""
        ports = self._loaded.fed
        return list(map(_described, ports, self._shapes or [x.stored_dims for x in ports]))

    def get_outputs(self) -> list[TensorDesc]:
        return list(map(_described, self._loaded.outputs, self._loaded.current))

    # Choosing the open sizes by hand

    def set_staticbatch(self) -> None:
        self._shapes = None

    def set_dynamic_batchsize(self, dym_batch: int) -> None:
        self._choose(self._loaded.shapes_with("batch", shape_of([dym_batch])))

    def set_dynamic_hw(self, h: int, w: int) -> None:
        self._choose(self._loaded.shapes_with("image", shape_of([h, w])))

    def set_dynamic_shape(self, dym_shape: str) -> None:
        """`a:1,8;b:4`. An input whose shape is fixed may be left out."""
        try:
            given = values.shapes(dym_shape)
        except ValueError as problem:
            raise InputError(f'"{dym_shape}": {problem}') from None
        expect_inputs(given, [port.name for port in self._loaded.fed])
        shapes = [given.get(info.name, dims_of(info, {})) for info in self._loaded.infos]
        for info, shape in zip(self._loaded.infos, shapes, strict=True):
            if not all(isinstance(size, int) and size >= 0 for size in shape):
                raise ShapeError(f'"{dym_shape}" must give every size of input {info}')
        self._choose([[size for size in shape if isinstance(size, int)] for shape in shapes])

    def set_dynamic_dims(self, dym_dims: str) -> None:
        self.set_dynamic_shape(dym_dims)

    def set_custom_outsize(self, custom_sizes: int | Sequence[int]) -> None:
        """Outputs get the memory that they need, so these sizes are not used."""

    def _choose(self, shapes: Sequence[Sequence[int]]) -> None:
        self._loaded.choose(shapes)
        self._shapes = shapes

    # Running

    def run(self, feeds: Iterable[Any], out_array: bool = False) -> list[Any]:
        """For the sizes that were last chosen."""
        return self.infer(feeds, out_array=out_array)

    def infer(
        self,
        feeds: Iterable[Any],
        mode: str = "static",
        custom_sizes: int | Sequence[int] = 100000,
        out_array: bool = True,
    ) -> list[Any]:
        """In mode `static` only the feeds' bytes count. The others take the sizes from them."""
        if mode not in _MODES:
            raise InputError(f'mode must be one of {", ".join(_MODES)}, not "{mode}"')
        loaded, arrays = self._loaded, [_dense(feed) for feed in feeds]
        if len(arrays) != len(loaded.fed):
            listed = "".join(f"\n  takes {info}" for info in loaded.infos[: len(loaded.fed)])
            raise InputError(f"expected {len(loaded.fed)} feeds but got {len(arrays)}{listed}")
        declared = [dims_of(info, {}) for info in loaded.infos]
        is_open = loaded.gears or any(min(x.stored_dims, default=0) < 0 for x in loaded.fed)
        if is_open and (mode != "static" or self._shapes is None):
            self._choose(self._shapes_of(arrays, declared, mode))
        shapes = self._shapes or declared
        arrays += [np.empty(0, np.uint8)] * (len(shapes) - len(arrays))
        arrays = [self._as_input(n, x, shapes[n], mode) for n, x in enumerate(arrays)]
        for _ in range(self.loop):
            started = time.perf_counter()
            results = loaded.runner.run(arrays, self.dump_requests)
            self._summary.exec_time_list.append(1000 * (time.perf_counter() - started))
            if self._debug:
                print(f"[DEBUG] ran in {self._summary.exec_time_list[-1]} ms", file=sys.stderr)
        loaded.current = [result.shape for result in results]
        return results if out_array else list(map(Tensor, results))

    def infer_pipeline(
        self,
        feeds_list: Iterable[Iterable[Any]],
        mode: str = "static",
        custom_sizes: int | Sequence[int] = 100000,
    ) -> list[list[Any]]:
        return [self.infer(feeds, mode, custom_sizes) for feeds in feeds_list]

    def _shapes_of(
        self, arrays: Sequence[Array], declared: Sequence[Sequence[int]], mode: str
    ) -> Sequence[Sequence[int]]:
        loaded = self._loaded
        opened = [n for n, x in enumerate(loaded.fed) if min(x.stored_dims, default=0) < 0]
        if opened and mode == "dymbatch":
            return loaded.shapes_with("batch", arrays[opened[0]].shape[:1])
        if len(declared) > len(arrays):
            raise ShapeError("with dynamic AIPP, set the gear by hand and use mode static")
        shapes = [*declared]
        for position in opened:
            # A picture with one byte to a pixel may come without that last axis.
            is_flat = loaded.fed[position].aipp and arrays[position].ndim == 3
            shapes[position] = arrays[position].shape + (1,) * is_flat
        return shapes

    def _as_input(self, position: int, array: Array, shape: Sequence[int], mode: str) -> Array:
        loaded = self._loaded
        info, port = loaded.infos[position], [*loaded.fed[position:], None][0]
        assert info.dtype is not None
        if mode != "static" and array.dtype != info.dtype:
            raise DataTypeError(f'input "{info.name}" must be {info.dtype}, not {array.dtype}')
        if port and port.aipp == AippType.DYNAMIC:
            shape = [array.nbytes]
        # A feed may also fill the largest gear's buffer, of which a smaller one reads the start.
        size = math.prod(shape) * info.dtype.itemsize
        if array.nbytes != size and not (loaded.gears and port and array.nbytes == port.size):
            raise InputError(
                f'input "{info.name}" takes the {size} bytes of {info.dtype}{[*shape]}, but its '
                f"feed has {array.nbytes}, as {array.dtype}{[*array.shape]}"
            )
        return np.ndarray(shape, info.dtype, array.reshape(-1).view(np.uint8))

    # The rest

    def summary(self) -> Summary:
        return self._summary

    sumary = summary  # as earlier releases of ais_bench spelt it

    def batch_size(self) -> int:
        """The first size of the first input, as it was last chosen."""
        shapes = self._shapes or [port.dims for port in self._loaded.fed]
        return next((shape[0] for shape in shapes[:1] if shape), 1)

    def reset_summaryinfo(self) -> None:
        self._summary = Summary()

    def free_resource(self) -> None:
        self._model = None

    @staticmethod
    def finalize() -> None:
        """There is no device to give back."""


def _dense(feed: Any) -> Array:
    if not hasattr(feed, "__array__"):
        raise InputError(f"each feed must be an array or a tensor, not {type(feed).__name__}")
    if (array := array_of(feed)).dtype.hasobject:
        raise InputError("each feed must hold numbers, not Python objects")
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def _described(port: Buffer, current: Sequence[int]) -> TensorDesc:
    dtype = None if port.data_type == UNDEFINED else DataType(port.data_type).dtype
    is_known = dtype is not None and min(current, default=0) >= 0
    realsize = math.prod(current) * dtype.itemsize if dtype is not None and is_known else port.size
    return TensorDesc(port.name, dtype, port.format, list(port.dims), port.size, realsize)
