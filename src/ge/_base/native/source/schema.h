/* The fields of GE's messages. ge/graph/files/schema.py names them all, and conventions.py beside
 * it the attributes of ours. */
#ifndef ES_SCHEMA_H
#define ES_SCHEMA_H

#include "internal.h"

enum { MODEL_NAME = 1, MODEL_GRAPH = 7, MODEL_ATTRIBUTE = 11 };
enum { GRAPH_NAME = 1, GRAPH_NODE = 6, GRAPH_ATTRIBUTE = 11 };
enum { NODE_NAME = 1, NODE_TYPE = 2, NODE_EDGE = 5, NODE_ATTRIBUTE = 10 };
enum { NODE_INPUT = 33, NODE_OUTPUT = 34, NODE_SUBGRAPH = 35 };
enum { PORT_TYPE = 2, PORT_SHAPE = 3, PORT_LAYOUT = 4, PORT_ATTRIBUTE = 5 };
enum { TENSOR_PORT = 1, TENSOR_DATA = 2 };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };

/* Of an AttrDef. Those of plain values have the same numbers in its ListValue. */
enum {
    FIELD_LIST = 1,
    FIELD_STRING = 2,
    FIELD_INT = 3,
    FIELD_FLOAT = 4,
    FIELD_BOOL = 5,
    FIELD_TENSOR = 12,
    FIELD_TYPES_OF_LIST = 12,
    FIELD_LIST_LIST_INT = 14,
    FIELD_TYPE = 15,
    FIELD_KIND_OF_LIST = 20
};

#endif
