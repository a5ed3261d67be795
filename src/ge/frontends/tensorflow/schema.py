"""The messages of TensorFlow's `GraphDef`, declared here so that reading one needs no TensorFlow.

Fields that nothing reads are listed too: in a text file, an unknown field is an error.
"""

from __future__ import annotations

from typing import Any, TypeAlias

from ge.graph.files.messages import message_classes

Message: TypeAlias = Any  # the classes exist only at run time

_MESSAGES = {
    "GraphDef": """1 node *NodeDef, 2 library FunctionDefLibrary, 3 version int32,
        4 versions VersionDef, 5 debug_info GraphDebugInfo""",
    "VersionDef": "1 producer int32, 2 min_consumer int32, 3 bad_consumers *int32",
    "NodeDef": """1 name string, 2 op string, 3 input *string, 4 device string,
        5 attr string:AttrValue, 6 experimental_debug_info NodeDebugInfo,
        7 experimental_type FullTypeDef""",
    "AttrValue": """1 list ListValue, 2 s bytes, 3 i int64, 4 f float, 5 b bool, 6 type DataType,
        7 shape TensorShapeProto, 8 tensor TensorProto, 9 placeholder string,
        10 func NameAttrList""",
    "ListValue": """2 s *bytes, 3 i *int64, 4 f *float, 5 b *bool, 6 type *DataType,
        7 shape *TensorShapeProto, 8 tensor *TensorProto, 9 func *NameAttrList""",
    "NameAttrList": "1 name string, 2 attr string:AttrValue",
    "TensorShapeProto": "2 dim *Dim, 3 unknown_rank bool",
    "Dim": "1 size int64, 2 name string",
    "TensorProto": """1 dtype DataType, 2 tensor_shape TensorShapeProto, 3 version_number int32,
        4 tensor_content bytes, 5 float_val *float, 6 double_val *double, 7 int_val *int32,
        8 string_val *bytes, 9 scomplex_val *float, 10 int64_val *int64, 11 bool_val *bool,
        12 dcomplex_val *double, 13 half_val *int32, 16 uint32_val *uint32,
        17 uint64_val *uint64, 18 float8_val bytes""",
    "FunctionDefLibrary": """1 function *FunctionDef, 2 gradient *GradientDef,
        3 registered_gradients *RegisteredGradient""",
    "GradientDef": "1 function_name string, 2 gradient_func string",
    "RegisteredGradient": "1 gradient_func string, 2 registered_op_type string",
    "FunctionDef": """1 signature OpDef, 3 node_def *NodeDef, 4 ret string:string,
        5 attr string:AttrValue, 6 control_ret string:string, 7 arg_attr uint32:ArgAttrs,
        8 resource_arg_unique_id uint32:uint32""",
    "ArgAttrs": "1 attr string:AttrValue",
    "OpDef": """1 name string, 2 input_arg *ArgDef, 3 output_arg *ArgDef, 4 attr *AttrDef,
        5 summary string, 6 description string, 16 is_aggregate bool, 17 is_stateful bool,
        18 is_commutative bool, 19 allows_uninitialized_input bool, 20 control_output *string,
        21 is_distributed_communication bool""",
    "ArgDef": """1 name string, 2 description string, 3 type DataType, 4 type_attr string,
        5 number_attr string, 6 type_list_attr string, 7 handle_data *DtypeAndShape,
        16 is_ref bool, 17 experimental_full_type FullTypeDef""",
    "AttrDef": """1 name string, 2 type string, 3 default_value AttrValue, 4 description string,
        5 has_minimum bool, 6 minimum int64, 7 allowed_values AttrValue""",
    "DtypeAndShape": "1 dtype DataType, 2 shape TensorShapeProto",
    "FullTypeDef": "1 type_id FullTypeId, 2 args *FullTypeDef, 3 s string, 4 i int64",
    "NodeDebugInfo": "1 original_node_names *string, 2 original_func_names *string",
    "GraphDebugInfo": """1 files *string, 2 traces string:StackTrace,
        4 frames_by_id fixed64:FileLineCol, 5 name_to_trace_id string:fixed64,
        6 traces_by_id fixed64:StackTrace""",
    "StackTrace": "1 file_line_cols *FileLineCol, 2 frame_id *fixed64",
    "FileLineCol": "1 file_index int32, 2 line int32, 3 col int32, 4 func string, 5 code string",
}

_TYPES = """INVALID FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8 QUINT8
    QINT32 BFLOAT16 QINT16 QUINT16 UINT16 COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64
    FLOAT8_E5M2 FLOAT8_E4M3FN FLOAT8_E4M3FNUZ FLOAT8_E4M3B11FNUZ FLOAT8_E5M2FNUZ INT4 UINT4 INT2
    UINT2 FLOAT4_E2M1FN"""
_FULL_TYPES = """UNSET VAR ANY PRODUCT NAMED FOR_EACH CALLABLE TENSOR ARRAY OPTIONAL LITERAL ENCODED
    SHAPE_TENSOR BOOL UINT8 UINT16 UINT32 UINT64 INT8 INT16 INT32 INT64 HALF FLOAT DOUBLE BFLOAT16
    COMPLEX64 COMPLEX128 STRING DATASET RAGGED ITERATOR MUTEX_LOCK LEGACY_VARIANT"""

TYPE_NAMES = dict(enumerate(f"DT_{name}" for name in _TYPES.split()))
REFERENCE = 100
"""Added to the number of a type, it means a reference to a variable of that type."""

_ENUMS = {
    "DataType": TYPE_NAMES | {n + REFERENCE: f"{x}_REF" for n, x in TYPE_NAMES.items() if n},
    # Only the names matter, as nothing reads the values.
    "FullTypeId": dict(enumerate(f"TFT_{name}" for name in _FULL_TYPES.split())),
}
GraphDef = message_classes("tensorflow", _MESSAGES, _ENUMS, {"AttrValue"})["GraphDef"]
