"""Element types under upstream's names. Any `DataType` or NumPy type serves as well."""

from ge.graph import DataType

float16 = DataType.DT_FLOAT16
bfloat16 = bf16 = DataType.DT_BF16
float32 = DataType.DT_FLOAT
float64 = double = DataType.DT_DOUBLE
int8 = DataType.DT_INT8
int16 = DataType.DT_INT16
int32 = DataType.DT_INT32
int64 = DataType.DT_INT64
uint8 = DataType.DT_UINT8
uint16 = DataType.DT_UINT16
uint32 = DataType.DT_UINT32
uint64 = DataType.DT_UINT64
bool = DataType.DT_BOOL
