"""Graphs that TensorFlow wrote, against its answers. tools/tensorflow_fixtures.py makes both."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import ge
from ge.frontends.tensorflow import import_file
from ge.graph.files import air

FIXTURES = Path(__file__).parent / "fixtures"


def cases_of(path):
    cases = defaultdict(lambda: {"in": {}, "out": {}})
    with np.load(path.with_suffix(".npz")) as stored:
        for key, value in stored.items():
            number, side, name = key.split()
            cases[number][side][name] = value
    return list(cases.values())


def check(graph, cases):
    model = ge.compile(graph)
    for case in cases:
        for (name, wanted), found in zip(case["out"].items(), model.run(case["in"]), strict=True):
            np.testing.assert_allclose(found, wanted, 1e-5, 1e-5, err_msg=name, strict=True)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.pb")), ids=lambda path: path.stem)
def test_agrees_with_tensorflow(path):
    cases = cases_of(path)
    check(import_file(path, outputs=cases[0]["out"]), cases)


@pytest.mark.parametrize("name", ["branches_v1", "calls"])
def test_control_flow_survives_an_air_file(name, tmp_path):
    cases = cases_of(path := FIXTURES / f"{name}.pb")
    air.save_air(import_file(path, outputs=cases[0]["out"]), tmp_path / "saved.air")
    check(tmp_path / "saved.air", cases)


@pytest.mark.parametrize("form", ["v1", "v2", "lowered"])
def test_a_list_that_a_loop_only_writes_is_not_copied_in_each_trip(form):
    path = FIXTURES / f"loops_{form}.pb"
    graph = import_file(path, outputs=list(cases_of(path)[0]["out"])[:1])
    outside = [node.type for node in graph.get_direct_nodes()]
    assert "WriteRows" in outside
    assert [node.type for node in graph.get_all_nodes()].count("WriteRows") == outside.count(
        "WriteRows"
    )
