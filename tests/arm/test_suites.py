"""The ONNX standard's cases and the random graphs, as AArch64 code under QEMU."""

import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from frontends.onnx.test_standard import cases, is_refused  # noqa: F401  # `cases` is a fixture
from fuzz.checking import check_emulated
from fuzz.steps import random_case
from support import graph_of

import ge
from arm import CORES, IS_INSTALLED, emulating
from ge._compiler.cpu import linker

pytestmark = pytest.mark.skipif(not IS_INSTALLED, reason="it needs QEMU and a cross compiler")


@pytest.mark.parametrize("seed", range(16))
def test_a_random_graph_agrees_with_numpy(seed):
    print(case := random_case(seed))
    check_emulated(case, [*CORES][seed % 2])


def test_a_slice_of_the_standards_cases(cases):  # noqa: F811
    special = ("test_string_concat", "test_nonzero_example", "test_loop11", "test_matmulinteger")
    chosen = [*cases[::100], *(case for case in cases if case.name in special)]
    with emulating("neondot"):
        assert [case.name for case in chosen if is_refused(case)] == []


def test_a_fault_in_the_linker_is_noticed():
    astray = {283: lambda target, place: 2**25}
    with emulating("neon"), mock.patch.dict(linker._RELOCATIONS[183], astray):
        model = ge.compile(graph_of(lambda x: x * 2, x := np.ones(3, np.float32)))
        with pytest.raises(AssertionError, match="the emulated process ended"):
            model(x)


@pytest.mark.long
def test_every_case_of_the_standard(cases):  # noqa: F811
    refused = []
    for number, target in enumerate(CORES):
        with emulating(target):
            refused += (case.name for case in cases[number::2] if is_refused(case))
    print(f"{len(cases) - len(refused)} right, {len(refused)} refused: {refused}")
    assert len(refused) < len(cases) / 150


@pytest.mark.long
def test_two_thousand_random_graphs():
    command = [sys.executable, "-m", "fuzz", "0", "2000", "--arm"]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
