"""Dumping a graph as text, in GE's three forms and under GE's file names."""

from __future__ import annotations

import itertools
import os
import re
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING

from google.protobuf import text_format

from ge._base.files import make_folder, replacing
from ge._base.paths import path_of
from ge.graph.files.conventions import CONSTANT_TYPES
from ge.graph.files.encoding import Encoder, with_files_read
from ge.graph.files.readable import readable_text
from ge.graph.files.schema import Message
from ge.graph.files.writing import Writer
from ge.graph.types import DumpFormat

if TYPE_CHECKING:
    from ge.graph.graph import Graph


_FILE_NAMES = {
    DumpFormat.kOnnx: "ge_onnx_{}.pbtxt",
    DumpFormat.kTxt: "ge_proto_{}.txt",
    DumpFormat.kReadable: "ge_readable_{}.txt",
}
_FOLDER_VARIABLES = ("ASCEND_DUMP_PATH", "DUMP_GRAPH_PATH", "ASCEND_WORK_PATH")
_numbers = itertools.count()


class Detail(IntEnum):
    """The values of `DUMP_GE_GRAPH`."""

    ALL = 1
    NO_WEIGHTS = 2
    STRUCTURE = 3


def dump_text(graph: Graph, form: DumpFormat, detail: Detail = Detail.ALL) -> str:
    if form is DumpFormat.kReadable:
        return readable_text(graph, detail is Detail.ALL)
    if form is DumpFormat.kTxt:
        return text_format.MessageToString(model_of(graph, detail))
    from ge.graph.files.onnx_form import onnx_form  # importing onnx is slow

    return text_format.MessageToString(onnx_form(model_of(graph, max(detail, Detail.NO_WEIGHTS))))


def model_of(graph: Graph, detail: Detail) -> Message:
    if detail is Detail.ALL:
        return Encoder(Writer()).model(with_files_read(graph), {})
    model = model_without_data(graph)
    for op in (op for each in model.graph for op in each.op):
        if op.type in CONSTANT_TYPES:
            op.attr.pop("value", None)
        if detail is Detail.STRUCTURE:
            for field in ("attr", "input_desc", "output_desc"):
                op.ClearField(field)
    return model


def model_without_data(graph: Graph) -> Message:
    return Encoder(Writer(set_aside=lambda _: 0)).model(graph, {})


def write_dumps(
    graph: Graph,
    forms: list[DumpFormat],
    suffix: str,
    detail: Detail,
    graph_id: int = 0,
    writer: tuple[int, int] | None = None,
) -> None:
    """Write a file for each form. `writer` overrides the process id and counter in their paths."""
    folder, (process, number) = Path(), writer or (os.getpid(), next(_numbers))
    if chosen := next(filter(None, map(os.environ.get, _FOLDER_VARIABLES)), None):
        folder = path_of(chosen) / f"pid_{process}_deviceid_0"
        make_folder(folder)
    stem = f"{number:08}_graph_{graph_id}_" + re.sub(r"[/\\\0]", "_", suffix)
    for form in forms:
        text = dump_text(graph, form, detail)
        with replacing(folder / _FILE_NAMES[form].format(stem)) as file:
            file.write(text.encode(errors="backslashreplace"))
