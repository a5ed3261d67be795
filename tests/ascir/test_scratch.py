import numpy as np
import pytest
from support import assert_same, random

import ge
from ge import ascir
from ge.error import GraphError
from ge.graph import Graph
from ge.ops.ascir.files import read_kernel


def summing():
    kernel = ascir.Kernel("total")
    row, column = kernel.axes(row="m", column="n")
    kernel.output("y", kernel.input("x", [row, column]).sum(column))
    (node,) = (node for node in kernel.graph.nodes.values() if node.type == "Sum")
    return kernel, node, column


def test_buffers_are_kept_and_change_no_value(tmp_path):
    kernel, node, axis = summing()
    node.attr.tmp_buffers = [{"buf_desc": {"size": 8192}, "mem": {}, "id": 0}]
    node.attr.tmp_buffers.append(ascir.TmpBuffer(ascir.TmpBufDesc(axis.size * 4, axis.id), id=1))
    kernel.as_graph().save_to_air(tmp_path / "total.air")
    (graph := Graph()).load_from_air(tmp_path / "total.air")
    stored = read_kernel(graph.nodes["total"].get_attr("ascgraph"))
    assert [x.scratch for x in stored.nodes if x.scratch] == [
        ((8192, -1, 0), (axis.size * 4, 1, 1))
    ]
    assert_same(ge.compile(graph)(x := random(3, 5)), np.sum(x, 1))


@pytest.mark.parametrize(
    ("buffers", "message"),
    [
        ([{"size": 8}], "has no buf_desc"),
        ([{"buf_desc": {"size": "many"}}], "size must be"),
        ([{"buf_desc": {"size": 8, "life_time_axis_id": 2}}], "neither -1 nor"),
    ],
)
def test_a_malformed_buffer_names_its_node(buffers, message):
    kernel, node, _ = summing()
    node.attr.tmp_buffers = buffers
    with pytest.raises(GraphError, match=f"Sum .*tmp_buffers: .*{message}"):
        ge.compile(kernel)
