"""`acl.mdl`: loading offline models, describing them, and running them on datasets."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import ge
from acl.buffers import BUFFERS, DATASETS, TENSORS, Dataset, Shape, item_at, shape_of
from acl.codes import gives_code, gives_value, gives_value_and_code
from ge._compat.device.handles import Handles
from ge._compat.device.streams import STREAMS
from ge.error import InputError

if TYPE_CHECKING:
    from acl.loaded import LoadedModel, Port
    from ge._runtime.model import Model

_GEAR_INPUT = "ascend_mbatch_shape_data"


@dataclass
class _Description:
    model: LoadedModel | None = None


_MODELS: Handles[LoadedModel] = Handles("model id")
_BUNDLES = Handles[list[int]]("bundle id")
_DESCRIPTIONS = Handles[_Description]("model description")

# Models and bundles


@gives_value_and_code(0)
def load_from_file(model_path: str | os.PathLike[str]) -> int:
    return _register(ge.load(os.fsdecode(model_path)))


@gives_code
def unload(model_id: int) -> None:
    if any(model_id in members for members in _BUNDLES.items.copy().values()):
        raise InputError(f"model {model_id} is part of a bundle: use bundle_unload")
    _MODELS.remove(model_id)


@gives_value_and_code(0)
def bundle_load_from_file(model_path: str | os.PathLike[str]) -> int:
    return _BUNDLES.add([_register(model) for model in ge.load_bundle(os.fsdecode(model_path))])


@gives_value_and_code(0)
def bundle_get_model_num(bundle_id: int) -> int:
    return len(_BUNDLES[bundle_id])


@gives_value_and_code(0)
def bundle_get_model_id(bundle_id: int, index: int) -> int:
    return item_at(_BUNDLES[bundle_id], index, "models")


@gives_code
def bundle_unload(bundle_id: int) -> None:
    for model_id in _BUNDLES.remove(bundle_id):
        _MODELS.remove(model_id)


@gives_code
def execute(model_id: int, input: int, output: int) -> None:
    _MODELS[model_id].prepare(DATASETS[input], DATASETS[output])()


@gives_code
def execute_async(model_id: int, input: int, output: int, stream: int) -> None:
    STREAMS[stream].submit(_MODELS[model_id].prepare(DATASETS[input], DATASETS[output]))


def _register(model: Model) -> int:
    from acl.loaded import LoadedModel

    return _MODELS.add(LoadedModel(model))


# Descriptions


@gives_value(0)
def create_desc() -> int:
    return _DESCRIPTIONS.add(_Description())


@gives_code
def get_desc(desc: int, model_id: int) -> None:
    _DESCRIPTIONS[desc].model = _MODELS[model_id]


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
    return _input(desc, index).info.name


@gives_value("")
def get_output_name_by_index(desc: int, index: int) -> str:
    return _output(desc, index).info.name


@gives_value_and_code(0)
def get_input_index_by_name(desc: int, name: str) -> int:
    """Scripts ask for GE's input that selects a gear. There is none, and its index is unused."""
    model = _described(desc)
    names = [port.info.name for port in model.inputs]
    if name not in (known := [*names, _GEAR_INPUT] if model.gears else names):
        raise InputError(f'there is no input "{name}": the model has {", ".join(names)}')
    return known.index(name)


@gives_value_and_code(None)
def get_input_dims(desc: int, index: int) -> dict[str, Any]:
    port = _input(desc, index)
    return _dims(port, port.dims)


@gives_value_and_code(None)
def get_output_dims(desc: int, index: int) -> dict[str, Any]:
    port = _output(desc, index)
    return _dims(port, port.dims)


@gives_value_and_code(None)
def get_cur_output_dims(desc: int, index: int) -> dict[str, Any]:
    """As of the model's latest run, or the latest choice of its open sizes."""
    return _dims(_output(desc, index), _described(desc).current[index])


def _described(desc: int) -> LoadedModel:
    if (model := _DESCRIPTIONS[desc].model) is None:
        raise InputError("the description is empty: call get_desc first")
    return model


def _input(desc: int, index: int) -> Port:
    return item_at(_described(desc).inputs, index, "inputs")


def _output(desc: int, index: int) -> Port:
    return item_at(_described(desc).outputs, index, "outputs")


def _dims(port: Port, shape: Shape) -> dict[str, Any]:
    return {"name": port.info.name, "dimCount": len(shape), "dims": list(shape)}


# Datasets


@gives_value(0)
def create_dataset() -> int:
    return DATASETS.add(Dataset())


@gives_value_and_code(0)
def add_dataset_buffer(dataset: int, data_buffer: int) -> int:
    BUFFERS[data_buffer]
    DATASETS[dataset].buffers.append(data_buffer)
    return dataset


@gives_value(0)
def get_dataset_num_buffers(dataset: int) -> int:
    return len(DATASETS[dataset].buffers)


@gives_value(0)
def get_dataset_buffer(dataset: int, index: int) -> int:
    return item_at(DATASETS[dataset].buffers, index, "buffers")


@gives_code
def destroy_dataset(dataset: int) -> None:
    """Its buffers stay the caller's."""
    for handle in DATASETS.remove(dataset).given_out.values():
        TENSORS.items.pop(handle, None)


# Sizes that a model leaves open. The `index` of the last three is that of GE's gear input.


@gives_value_and_code(0)
def set_dataset_tensor_desc(dataset: int, tensor_desc: int, index: int) -> int:
    item_at(DATASETS[dataset].buffers, index, "buffers")
    DATASETS[dataset].tensors[index] = TENSORS[tensor_desc]
    return dataset


@gives_value(0)
def get_dataset_tensor_desc(dataset: int, index: int) -> int:
    """What was set for an input, or what a run gave as an output. The dataset owns it."""
    found = DATASETS[dataset]
    if (tensor := found.tensors.get(index)) is None:
        raise InputError(f"nothing has described tensor {index} of the dataset yet")
    if found.given_out.get(index) not in TENSORS.items:
        found.given_out[index] = TENSORS.add(tensor)
    TENSORS.items[found.given_out[index]] = tensor
    return found.given_out[index]


@gives_code
def set_dynamic_batch_size(model_id: int, dataset: int, index: int, batch_size: int) -> None:
    _MODELS[model_id].fill_open_sizes(DATASETS[dataset], shape_of([batch_size]))


@gives_code
def set_dynamic_hw_size(model_id: int, dataset: int, index: int, height: int, width: int) -> None:
    _MODELS[model_id].fill_open_sizes(DATASETS[dataset], shape_of([height, width]))


@gives_code
def set_input_dynamic_dims(
    model_id: int, dataset: int, index: int, dims: Mapping[str, Sequence[int]]
) -> None:
    """`dims["dims"]` lists every size of every input, in order."""
    if not isinstance(dims, Mapping) or "dims" not in dims:
        raise InputError('dims must be a dict with the key "dims"')
    _MODELS[model_id].set_all_sizes(DATASETS[dataset], shape_of(dims["dims"]))
