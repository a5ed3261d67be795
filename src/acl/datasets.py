"""Datasets and the sizes of their tensors, which `acl.mdl` exports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from acl.buffers import BUFFERS, DATASETS, TENSORS, Dataset, item_at, shape_of
from acl.codes import gives_code, gives_value, gives_value_and_code
from acl.models import MODELS
from ge.error import InputError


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


# Sizes that a model leaves open. A model has one gear input, so the last three ignore its `index`.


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
    model = MODELS[model_id]
    model.choose_for(DATASETS[dataset], model.shapes_with("batch", shape_of([batch_size])))


@gives_code
def set_dynamic_hw_size(model_id: int, dataset: int, index: int, height: int, width: int) -> None:
    model = MODELS[model_id]
    model.choose_for(DATASETS[dataset], model.shapes_with("image", shape_of([height, width])))


@gives_code
def set_input_dynamic_dims(
    model_id: int, dataset: int, index: int, dims: Mapping[str, Sequence[int]]
) -> None:
    """`dims["dims"]` lists every size of every input, in order."""
    if not isinstance(dims, Mapping) or "dims" not in dims:
        raise InputError('dims must be a dict with the key "dims"')
    model = MODELS[model_id]
    model.choose_for(DATASETS[dataset], model.shapes_listed(shape_of(dims["dims"])))
