"""GE's protobuf schema, package `ge.proto`, made into message classes from a table."""

from __future__ import annotations

from typing import Any, TypeAlias

from ge.graph.files.messages import message_classes
from ge.graph.types import DataType

Message: TypeAlias = Any  # the classes exist only at run time

_MESSAGES = {
    "ModelDef": """1 name string, 2 version uint32, 3 custom_version string, 7 graph *GraphDef,
        11 attr string:AttrDef, 12 attr_groups AttrGroups""",
    "GraphDef": """1 name string, 4 input *string, 5 output *string, 6 op *OpDef,
        11 attr string:AttrDef, 12 attr_groups AttrGroups""",
    "OpDef": """1 name string, 2 type string, 5 input *string, 10 attr string:AttrDef,
        11 attr_groups AttrGroups, 20 has_out_attr bool, 21 id int64, 22 stream_id int64,
        23 input_name *string, 24 src_name *string, 25 src_index *int64, 26 dst_name *string,
        27 dst_index *int64, 28 input_i *int64, 29 output_i *int64, 30 workspace *int64,
        31 workspace_bytes *int64, 32 is_input_const *bool, 33 input_desc *TensorDescriptor,
        34 output_desc *TensorDescriptor, 35 subgraph_name *string""",
    "TensorDescriptor": """1 name string, 2 dtype DataType, 3 shape ShapeDef, 4 layout string,
        5 attr string:AttrDef, 6 attr_groups AttrGroups, 9 has_out_attr bool, 10 size int64,
        11 weight_size int64, 12 reuse_input bool, 13 output_tensor bool, 14 device_type string,
        15 input_tensor bool, 16 real_dim_cnt int64, 17 reuse_input_index int64,
        18 data_offset int64, 19 cmps_size int64, 20 cmps_tab string, 21 cmps_tab_offset int64""",
    "ShapeDef": "1 dim *int64",
    "TensorDef": "1 desc TensorDescriptor, 2 data bytes",
    "AttrDef": """1 list ListValue, 2 s bytes, 3 i int64, 4 f float, 5 b bool, 7 bt bytes,
        10 func NamedAttrs, 11 td TensorDescriptor, 12 t TensorDef, 13 g GraphDef,
        14 list_list_int ListListInt, 15 dt int64, 16 list_list_float ListListFloat,
        17 expression bytes""",
    "ListValue": """2 s *bytes, 3 i *int64, 4 f *float, 5 b *bool, 7 bt *bytes,
        8 td *TensorDescriptor, 9 t *TensorDef, 10 g *GraphDef, 11 na *NamedAttrs, 12 dt *int64,
        20 val_type ListValueType""",
    "ListListInt": "1 list_list_i *ListInt",
    "ListInt": "1 list_i *int64",
    "ListListFloat": "1 list_list_f *ListFloat",
    "ListFloat": "1 list_f *float",
    "NamedAttrs": "1 name string, 2 attr string:AttrDef",
    "AttrGroups": "1 other_group_def OtherGroupDef, 2 attr_group_def *AttrGroupDef",
    "OtherGroupDef": "1 attr string:AttributeDef",
    "AttributeDef": "1 s bytes, 2 i int64, 3 f float, 4 b bool, 5 bt bytes",
    "AttrGroupDef": """3 tensor_attr_group TensorDescAttrGroupsDef,
        4 shape_env_attr_group ShapeEnvAttrGroupsDef""",
    "TensorDescAttrGroupsDef": "1 origin_symbol_shape *string, 2 symbolic_value *string",
    "ShapeEnvAttrGroupsDef": """1 symbol_to_value string:int64,
        2 value_to_symbol int64:SymbolInfoDef, 3 symbol_to_source string:InputSourceDef,
        4 replacements string:ReplacementDef, 5 symbol_check_infos *SymbolCheckInfoDef,
        6 symbol_assert_infos *SymbolCheckInfoDef, 7 shape_setting ShapeEnvSettingDef,
        8 unique_sym_id uint64""",
    "SymbolInfoDef": "1 symbols *string",
    "InputSourceDef": "1 input_data_idx int32, 2 dim_idx int64",
    "ReplacementDef": "1 replace_expr string, 2 rank int32",
    "SymbolCheckInfoDef": "1 expr string, 2 file string, 3 line int64, 4 dfx string",
    "ShapeEnvSettingDef": "1 specialize_zero_one bool, 2 dynamic_mode int32",
}
_ONE_OF = ("AttrDef", "AttributeDef", "AttrGroupDef")

_FIRST_TYPES = "UNDEFINED FLOAT FLOAT16 INT8 UINT8 INT16 UINT16 INT32 INT64 UINT32 UINT64 BOOL"
WIRE_TYPES = [DataType[f"DT_{name}"] for name in (*_FIRST_TYPES.split(), "DOUBLE")]
"""The types by their number in descriptors. Attributes use `DataType`'s own numbers instead."""
WIRE_TYPES += [each for each in DataType if each < DataType.DT_MAX and each not in WIRE_TYPES]

_LIST_KINDS = "NONE STRING INT FLOAT BOOL BYTES TENSOR_DESC TENSOR GRAPH NAMED_ATTRS DATA_TYPE"
LIST_FIELDS = ["", "s", "i", "f", "b", "bt", "td", "t", "g", "na", "dt"]
"""The field of a list that each `val_type` selects."""

_ENUMS = {
    "DataType": dict(enumerate(each.name for each in WIRE_TYPES)),
    "ListValueType": dict(enumerate(f"VT_LIST_{kind}" for kind in _LIST_KINDS.split())),
}
_CLASSES = message_classes("ge.proto", _MESSAGES, _ENUMS, _ONE_OF)
ModelDef, GraphDef, OpDef, AttrDef, TensorDescriptor, TensorDef = (
    _CLASSES[name]
    for name in ("ModelDef", "GraphDef", "OpDef", "AttrDef", "TensorDescriptor", "TensorDef")
)
