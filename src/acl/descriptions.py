"""Descriptions of models, which `acl.mdl` exports."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from acl.buffers import item_at
from acl.codes import gives_code, gives_value, gives_value_and_code
from acl.models import MODELS
from ge._compat.device.handles import Handles, whole_number
from ge._runtime.buffers import UNDEFINED, Buffer, Gear
from ge.error import InputError

if TYPE_CHECKING:
    from acl.loaded import LoadedModel


@dataclass
class _Description:
    model: LoadedModel | None = None


_DESCRIPTIONS = Handles[_Description]("model description")


def _described(desc: int) -> LoadedModel:
    if (model := _DESCRIPTIONS[desc].model) is None:
        raise InputError("the description is empty: call get_desc first")
    return model


def _input(desc: int, index: int) -> Buffer:
    return item_at(_described(desc).inputs, index, "inputs")


def _output(desc: int, index: int) -> Buffer:
    return item_at(_described(desc).outputs, index, "outputs")


def _dims(name: str, shape: Sequence[int]) -> dict[str, Any]:
    return {"name": name, "dimCount": len(shape), "dims": list(shape)}


def _position(name: str, names: Sequence[str], side: str) -> int:
    if name not in names:
        raise InputError(f'there is no {side} "{name}": the model has {", ".join(names)}')
    return names.index(name)


@gives_value(0)
def create_desc() -> int:
    return _DESCRIPTIONS.add(_Description())


@gives_code
def get_desc(desc: int, model_id: int) -> None:
    _DESCRIPTIONS[desc].model = MODELS[model_id]


@gives_code
def destroy_desc(desc: int) -> None:
    _DESCRIPTIONS.remove(desc)


@gives_value(0)
def get_num_inputs(desc: int) -> int:
    return len(_described(desc).inputs)


@gives_value(0)
def get_num_outputs(desc: int) -> int:
    return len(_described(desc).outputs)


@gives_value(0)
def get_input_size_by_index(desc: int, index: int) -> int:
    return _input(desc, index).size


@gives_value(0)
def get_output_size_by_index(desc: int, index: int) -> int:
    return _output(desc, index).size


@gives_value("")
def get_input_name_by_index(desc: int, index: int) -> str:
    return _input(desc, index).name


@gives_value("")
def get_output_name_by_index(desc: int, index: int) -> str:
    return _output(desc, index).name


@gives_value(UNDEFINED)
def get_input_data_type(desc: int, index: int) -> int:
    return _input(desc, index).data_type


@gives_value(UNDEFINED)
def get_output_data_type(desc: int, index: int) -> int:
    return _output(desc, index).data_type


@gives_value(UNDEFINED)
def get_input_format(desc: int, index: int) -> int:
    return _input(desc, index).format


@gives_value(UNDEFINED)
def get_output_format(desc: int, index: int) -> int:
    return _output(desc, index).format


@gives_value_and_code(0)
def get_input_index_by_name(desc: int, name: str) -> int:
    return _position(name, [port.name for port in _described(desc).inputs], "input")


@gives_value_and_code(0)
def get_output_index_by_name(desc: int, name: str) -> int:
    """By GE's name for the output, or by the tensor's own."""
    model = _described(desc)
    own, names = ([each.name for each in side] for side in (model.model.outputs, model.outputs))
    return _position(name, own if name in own else names, "output")


@gives_value_and_code(None)
def get_input_dims(desc: int, index: int) -> dict[str, Any]:
    port = _input(desc, index)
    return _dims(port.name, port.dims)


@gives_value_and_code(None)
def get_input_dims_v2(desc: int, index: int) -> dict[str, Any]:
    """For a picture these multiply out to its bytes."""
    port = _input(desc, index)
    return _dims(port.name, port.stored_dims)


@gives_value_and_code(None)
def get_output_dims(desc: int, index: int) -> dict[str, Any]:
    port = _output(desc, index)
    return _dims(port.name, port.dims)


@gives_value_and_code(None)
def get_cur_output_dims(desc: int, index: int) -> dict[str, Any]:
    """As of the model's latest run, or the latest choice of its open sizes."""
    return _dims(_output(desc, index).name, _described(desc).current[index])


# Gears. They are the same for all inputs, so `index` is always -1, and unused.


def _gears(desc: int, kind: str) -> Sequence[Gear]:
    model = _described(desc)
    return model.gears if model.gear_kind == kind else ()


@gives_value_and_code(None)
def get_dynamic_batch(desc: int) -> dict[str, Any]:
    batches = [gear.sizes[0] for gear in _gears(desc, "batch")]
    return {"batchCount": len(batches), "batch": batches}


@gives_value_and_code(None)
def get_dynamic_hw(desc: int, index: int = -1) -> dict[str, Any]:
    sizes = [list(gear.sizes) for gear in _gears(desc, "image")]
    return {"hwCount": len(sizes), "hw": sizes}


@gives_value_and_code(0)
def get_input_dynamic_gear_count(desc: int, index: int = -1) -> int:
    return len(_gears(desc, "dims"))


@gives_value_and_code(None)
def get_input_dynamic_dims(desc: int, index: int, gear_count: int) -> list[dict[str, Any]]:
    """For each gear, what `set_input_dynamic_dims` takes to choose it."""
    if whole_number(gear_count, "the count") < len(gears := _gears(desc, "dims")):
        raise InputError(f"the model has {len(gears)} gears, not {gear_count}")
    return [_dims("", [size for shape in gear.inputs for size in shape]) for gear in gears]
