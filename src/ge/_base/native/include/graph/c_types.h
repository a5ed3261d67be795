/* GE's element types and formats, for C. */
#ifndef GRAPH_C_TYPES_H
#define GRAPH_C_TYPES_H

#include "enumerations.h"

#define ES_ENUMERATOR(name, number, ...) C_##name = number,
/* The last members give each type the range of an int, so that C++ can hold a bad number too. */
typedef enum { ES_DATA_TYPES(ES_ENUMERATOR) C_DT_INVALID = -0x7fffffff } C_DataType;
typedef enum { ES_FORMATS(ES_ENUMERATOR) C_FORMAT_INVALID = -0x7fffffff } C_Format;
#undef ES_ENUMERATOR

#endif
