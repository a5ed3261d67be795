"""anyge's own generated sources: the modules of `ge.es`, and the enumerations of the C API."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ge._tools.esgen.python import python_module
from ge._tools.esgen.sources import collect
from ge.error import DataTypeError
from ge.es.plugins import BUILT_IN
from ge.graph import DataType, Format
from ge.graph.files.schema import WIRE_TYPES
from ge.graph.files.writing import layout_of

PACKAGE = Path(__file__).parents[2]

# GE's scripts do not agree on which package holds an operator, so each holds them all.
_ALIAS = '''"""Every operator function, as GE's `{}` package. Made by `make generate`."""

from ge.es.all import *  # noqa: F403
'''
_ENUMERATIONS = """\
/* Made by `make generate`. */
#ifndef GRAPH_ENUMERATIONS_H
#define GRAPH_ENUMERATIONS_H

/* Name, number, number in descriptors, bytes, NumPy's name */
#define ES_DATA_TYPES(X){}

/* Name, number, name in descriptors */
#define ES_FORMATS(X){}

#endif
"""


def built_in_files() -> dict[str, str]:
    types = _rows(f"{each.name}, {each.value}, {_storage(each)}" for each in DataType)
    formats = _rows(f'{each.name}, {each.value}, "{layout_of(each)}"' for each in Format)
    return {
        **{f"es/{name}.py": _ALIAS.format(name) for name in BUILT_IN},
        "es/all.py": python_module(collect([])),
        "_base/native/include/graph/enumerations.h": _ENUMERATIONS.format(types, formats),
    }


def _rows(rows: Iterable[str]) -> str:
    return "".join(f" \\\n    X({row})" for row in rows)


def _storage(data_type: DataType) -> str:
    number = WIRE_TYPES.index(data_type) if data_type in WIRE_TYPES else -1
    try:
        return f'{number}, {data_type.dtype.itemsize}, "{data_type.dtype.name}"'
    except DataTypeError:
        return f'{number}, 0, ""'
