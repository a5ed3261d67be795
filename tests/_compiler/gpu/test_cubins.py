"""What needs Triton's compiler, which cannot share a process with its interpreter."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

CUBINS = Path(__file__).parents[3] / "benchmarks" / "cubins.py"
SLICE = "attention_of_a_square_to_itself|batch_of_one|narrow_products|long_sum"


def run(tmp_path, *arguments, **variables):
    environment = {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path), **variables}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_slice_fits_sm_80_and_sm_90(tmp_path):
    printed = run(tmp_path, CUBINS, "cases", "--only", f"^({SLICE})$", "--workers", "1")
    assert f"{len(SLICE.split('|'))} models" in printed
    for name in ("sm_80", "sm_90"):
        assert re.search(rf"{name}: (\d+) of \1 compiled.* 0 spill.*HMMA", printed)


@pytest.mark.long
@pytest.mark.parametrize("arguments", [["cases", "suite"], ["cases", "--wide", "--sm", "90"]])
def test_every_kernel_fits(tmp_path, arguments):
    assert " 0 spill" in run(tmp_path, CUBINS, *arguments)


def test_each_card_loads_its_own_kernel_and_gets_the_arguments_of_its_signature(tmp_path):
    """Triton's own compiler and launcher run, over a driver that records what it is asked."""
    script = """
from unittest import mock
import numpy as np, pytest, torch, triton
import ge
from ge._compiler.gpu.run import devices, engine, finding, kernels

driver, cuda = mock.MagicMock(), mock.MagicMock()
driver.utils.get_device_properties.return_value = {"max_shared_mem": 99 * 1024}
driver.utils.load_binary.return_value = "module", "function", 32, 0, 1024
driver.get_current_target.return_value.warp_size = 32
cuda.get_device_capability.return_value = 8, 6
cuda.is_current_stream_capturing.return_value = False
triton.runtime.driver.set_active(driver)

def card(index):
    with mock.patch.object(torch, "cuda", cuda):
        device = devices.Cuda(torch.device("cuda", index))
    device.place = torch.device("cpu", index)
    driver.get_current_device.return_value = index
    return device

builder = ge.es.GraphBuilder("g")
x = builder.create_input(0, shape=["n", 16])
graph = builder.build_and_reset([x @ np.ones((16, 16), np.float32)])
finding.find_device = lambda: torch.device("cpu")
for index in (0, 1, 1):
    engine.Device = lambda _: card(index)
    model = ge.compile(graph, device="cuda")
    for _ in range(3):
        model(np.ones((100, 16), np.float32))
    cuda.device.assert_called_with(index)
assert [call.args[3] for call in driver.utils.load_binary.call_args_list] == [0, 1]
launches, replays = driver.launcher_cls.return_value, cuda.CUDAGraph.return_value.replay
assert (launches.call_count, replays.call_count) == (6, 6)
types = {torch.float32: "*fp32", torch.int64: "*i64", 100: "i64"}
given = [types[getattr(x, "dtype", x)] for x in launches.call_args.args[9:]]
assert given == [*driver.launcher_cls.call_args.args[0].signature.values()]
assert all(x == 100 for x in launches.call_args.args[9:] if type(x) is int)

recipe = model._variants.latest.module.launches[0].emitted(False).recipe
assert kernels._compiled(recipe, 86, 32).spilled_bytes > kernels.compiled(recipe, 86).spilled_bytes

driver.utils.get_device_properties.return_value = {"max_shared_mem": 16}
with pytest.raises(ge.error.UnsupportedError, match="shared memory, but this GPU has 16"):
    ge.compile(graph, device="cuda")(np.ones((100, 16), np.float32))
print("launched")"""
    assert "launched" in run(tmp_path, "-c", script)


@pytest.mark.parametrize("compiler", [None, pytest.param("false", marks=pytest.mark.long)])
def test_the_error_names_the_missing_c_compiler(tmp_path, compiler):
    script = f"""
import os, torch, ge
torch.cuda.is_available = lambda: True
os.environ.pop("CC", None)
os.environ.update({ {"CC": compiler} if compiler else {"PATH": ""} })
builder = ge.es.GraphBuilder("g")
try:
    ge.compile(builder.build_and_reset([-builder.create_input(0, shape=[2])]), device="cuda")
except ge.error.UnsupportedError as error:
    print(error)"""
    printed = run(tmp_path, "-c", script, TRITON_LIBCUDA_PATH=str(tmp_path))
    assert 'device "cuda" needs a C compiler' in printed and "Python.h" in printed
