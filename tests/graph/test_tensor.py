"""`Tensor`, `TensorDesc`, `Shape` and the enumerations."""

import copy
import importlib

import ml_dtypes
import numpy as np
import pytest

from ge.error import DataTypeError, FileError
from ge.es import GraphBuilder, TensorHolder
from ge.es.graph_builder import InputType
from ge.graph import (
    DataType,
    DumpFormat,
    Format,
    Graph,
    Node,
    Operator,
    Placement,
    Shape,
    Tensor,
    TensorDesc,
)
from ge.graph.types import AttrValueType
from ge.session import Session

EXPORTS = {
    "ge.error": "GeError get_ge_error_msg raise_ge_error",
    "ge.es": "GraphBuilder TensorHolder list_plugins get_plugin all math nn",
    "ge.es.graph_builder": "GraphBuilder InputType attr_scope control_dependency_scope",
    "ge.es.tensor_holder": "TensorHolder",
    "ge.es.tensor_like": "TensorLike convert_to_tensor_holder resolve_builder",
    "ge.ge_global": "GeApi",
    "ge.ge_global.geapi": "GeApi",
    "ge.graph.graph": "Graph DumpFormat",
    "ge.graph.node": "Node",
    "ge.graph.operator": "Operator",
    "ge.graph.tensor": "Tensor",
    "ge.graph.tensor_desc": "TensorDesc Shape UNKNOWN_DIM UNKNOWN_DIM_NUM",
    "ge.graph.types": "DataType Format Placement AttrValueType",
    "ge.session": "Session GeError",
    "ge.session.session": "Session",
}


@pytest.mark.parametrize("module", EXPORTS)
def test_import_paths(module):
    assert set(EXPORTS[module].split()) <= set(dir(importlib.import_module(module)))


def test_enumerations_have_the_numbers_of_ge():
    assert [int(each) for each in DataType if each <= DataType.DT_MAX] == [
        n for n in range(44) if n != 5
    ]
    assert [int(each) for each in Format] == list(range(54))
    assert (DataType.DT_INT64, DataType.DT_BOOL, DataType.DT_BF16) == (9, 12, 27)
    assert (Format.FORMAT_ND, Format.FORMAT_HWCN, Format.FORMAT_FRACTAL_NZ) == (2, 16, 29)
    for name in ("STRING", "FLOAT", "BOOL", "INT", "TENSOR", "GRAPH", "DATA_TYPE"):
        assert AttrValueType[f"VT_LIST_{name}"] == 1000 + AttrValueType[f"VT_{name}"]
    assert list(Placement) == [0, 1]
    assert [each.value for each in DumpFormat] == [0, 1, 2]
    assert [each.value for each in InputType] == ["Data", "RefData", "AippData", "AnyData"]


@pytest.mark.parametrize("copier", [copy.copy, copy.deepcopy])
def test_handles_cannot_be_copied(copier):
    builder = GraphBuilder()
    node = builder.create_input(0)._get_node_snapshot()
    for handle in (builder, Graph(), node, Tensor(), TensorDesc(), Operator.of(node), Session()):
        with pytest.raises(RuntimeError, match="cannot be copied"):
            copier(handle)


@pytest.mark.parametrize("kind", [TensorHolder, Node, Operator])
def test_some_classes_cannot_be_constructed(kind):
    with pytest.raises(RuntimeError, match="directly"):
        kind()


def test_six_positional_arguments():
    device = Placement.PLACEMENT_DEVICE
    tensor = Tensor([1.0, 2.9, 3, 4], None, DataType.DT_INT64, Format.FORMAT_NCHW, [2, 2], device)
    assert tensor.data == tensor.get_data() == [[1, 2], [3, 4]]
    assert tensor.shape == tensor.get_shape() == [2, 2]
    assert tensor.format is tensor.get_format() is Format.FORMAT_NCHW
    assert tensor.data_type is tensor.get_data_type() is DataType.DT_INT64
    assert tensor.placement is tensor.get_placement() is device
    description = tensor.get_tensor_desc()
    assert (description.shape, description.format, description.data_type) == ([2, 2], 0, 9)
    assert all(part in str(tensor) for part in ("NCHW", "INT64", "[2, 2]", "[[1, 2], [3, 4]]"))


def test_defaults():
    assert (Tensor([2]).data, Tensor([2]).shape, Tensor([2]).data_type) == (2.0, [], 0)
    assert (Tensor().data, Tensor().format, Tensor().placement) == ([], 2, 0)
    assert Tensor([[1, 2], [3, 4]]).shape == [2, 2]
    assert Tensor(np.ones(1)).shape == [1]


def test_data_keeps_every_digit_and_type():
    assert Tensor([1e-20]).data == float(np.float32(1e-20))
    assert Tensor([True, False], data_type=DataType.DT_BOOL, shape=[2]).data == [True, False]
    assert Tensor([0.1], data_type=DataType.DT_DOUBLE).data == 0.1
    assert Tensor([1.5], data_type=DataType.DT_BF16).numpy().dtype == ml_dtypes.bfloat16
    assert Tensor([2**64 - 1, 1], data_type=DataType.DT_UINT64).data == [2**64 - 1, 1]
    assert Tensor([], shape=[0, 3]).data == []


def test_arrays_are_shared_both_ways():
    array = np.arange(6, dtype=np.int16).reshape(2, 3).T
    tensor = Tensor(array)
    assert (tensor.shape, tensor.data_type) == ([3, 2], DataType.DT_INT16)
    assert np.shares_memory(np.asarray(tensor), array)
    assert np.shares_memory(np.from_dlpack(tensor), array)
    assert not np.shares_memory(np.array(tensor), array)

    class OnlyDLPack:
        __dlpack__, __dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    assert np.shares_memory(Tensor(OnlyDLPack()).numpy(), array)
    assert Tensor(array.astype(">i4")).data == array.tolist()
    assert Tensor((1, 2), shape=(np.int64(2), 1), data_type=np.int8).data == [[1], [2]]


def test_raw_file(tmp_path):
    np.arange(6, dtype=np.int32).tofile(path := tmp_path / "x.bin")
    assert Tensor(None, str(path), DataType.DT_INT32, shape=[2, 3]).data == [[0, 1, 2], [3, 4, 5]]
    with pytest.raises(RuntimeError, match="not both"):
        Tensor([1], path)
    with pytest.raises(FileError, match="No such file"):
        Tensor(file_path=tmp_path / "absent.bin")
    with pytest.raises(ValueError, match="6 elements"):
        Tensor(file_path=path, shape=[5])


@pytest.mark.parametrize(
    ("error", "arguments"),
    [
        (ValueError, {"data": [1, 2, 3], "shape": [2, 2]}),
        (ValueError, {"data": [1], "shape": [-1]}),
        (ValueError, {"data": [300], "data_type": DataType.DT_INT8}),
        (ValueError, {"data": [[1], [2, 3]]}),
        (TypeError, {"data": "12"}),
        (TypeError, {"data": [None]}),
        (TypeError, {"data_type": 0}),
        (TypeError, {"format": "ND"}),
        (TypeError, {"shape": [1.0]}),
        (TypeError, {"shape": 3}),
        (TypeError, {"placement": 0}),
        (RuntimeError, {"data": [1], "data_type": DataType.DT_RESOURCE}),
    ],
)
def test_bad_tensor_arguments(error, arguments):
    with pytest.raises(error):
        Tensor(**arguments)


def test_relabelling_does_not_convert():
    tensor = Tensor([1.0])
    assert tensor.set_format(Format.FORMAT_NHWC).set_data_type(DataType.DT_INT32) is tensor
    assert (tensor.format, tensor.data) == (Format.FORMAT_NHWC, 0x3F800000)
    with pytest.raises(DataTypeError, match="does not convert"):
        tensor.set_data_type(DataType.DT_INT64).numpy()


def test_moving_is_in_place():
    tensor = Tensor([1.0])
    with pytest.raises(ValueError, match="HOST"):
        tensor.to_host()
    assert tensor.to_device() is tensor and tensor.placement is Placement.PLACEMENT_DEVICE
    with pytest.raises(ValueError, match="DEVICE"):
        tensor.to_device()
    assert tensor.to_host().data == 1


def test_description():
    description = TensorDesc([2, -1], Format.FORMAT_NHWC, DataType.DT_INT8)
    assert description.origin_shape == description.get_origin_shape() == [2, -1]
    chained = description.set_shape((3,)).set_origin_shape([4]).set_format(Format.FORMAT_ND)
    assert chained.set_origin_format(Format.FORMAT_NC).set_data_type(np.uint8) is description
    assert (description.get_shape(), description.origin_shape) == ([3], [4])
    assert (description.get_format(), description.get_origin_format()) == (2, 35)
    assert description.get_data_type() is DataType.DT_UINT8
    assert (TensorDesc().shape, TensorDesc().format, TensorDesc().data_type) == ([], 2, 0)
    with pytest.raises(AttributeError):
        description.shape = [1]
    with pytest.raises(ValueError, match="may only hold"):
        description.set_shape([2, -2])


@pytest.mark.parametrize(
    ("dims", "size"), [(None, 0), ([2, 3], 6), ([2, 0], 0), ([2, -1], -1), ([-2], -1), (["n"], -1)]
)
def test_shape(dims, size):
    shape = Shape(dims)
    assert isinstance(shape, list)
    assert (shape.get_shape_size(), shape.is_unknown_shape()) == (size, size == -1)
