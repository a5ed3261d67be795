"""Object files become one image, which runs wherever it is put."""

import ctypes
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from llvmlite import binding
from support import graph_of

import ge
from ge._compiler.cpu.linker import link
from ge._compiler.cpu.llvm import object_code
from ge._runtime.features import host_features
from ge._runtime.image import HEADER, LoadedImage, tables_of
from ge._runtime.target import TARGETS, find_target
from ge.error import FileError, UnsupportedError

CALLER = """
declare dso_local void @fill(ptr, i64)
define void @entry(ptr %out, i64 %count) nounwind {
  call void @fill(ptr %out, i64 %count)
  store ptr @fill, ptr %out
  ret void
}"""
CALLEE = """
@table = private constant [3 x i64] [i64 5, i64 6, i64 7]
declare ptr @memcpy(ptr, ptr, i64)
define void @fill(ptr %out, i64 %count) nounwind {
  %rest = getelementptr i64, ptr %out, i64 1
  call ptr @memcpy(ptr %rest, ptr @table, i64 %count)
  ret void
}"""


def linked(*texts, target=None, exports=("entry",)):
    return link([object_code(text, find_target(target).processor) for text in texts], exports)


def test_calls_constants_and_addresses_hold_in_each_copy():
    image = linked(CALLER, CALLEE, exports=["entry", "fill"])
    assert tables_of(image)[1] == ["memcpy"]
    for copy in [LoadedImage(image), LoadedImage(image)]:
        copy.function("entry")(out := (ctypes.c_int64 * 4)(), ctypes.c_int64(16))
        assert out[:] == [copy.address("fill"), 5, 6, 0]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_code_is_not_writable_and_goes_with_its_image():
    def access(address):
        for line in Path("/proc/self/maps").read_text().splitlines():
            start, end = (int(x, 16) for x in line.split()[0].split("-"))
            if start <= address < end:
                return line.split()[1]
        return ""

    image = LoadedImage(linked(CALLER, CALLEE))
    assert access(address := image.address("entry")) == "r-xp"
    del image
    assert "x" not in access(address)


@pytest.mark.parametrize("target", ["x86-64", "neon"])
@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([CALLER], 'calls "fill"'),
        ([CALLER.replace("dso_local", ""), CALLEE], "relocation of R_.*GOT"),
        ([CALLER, CALLEE.replace("constant", "global")], r"section \.data"),
    ],
)
def test_what_an_image_cannot_hold_is_refused_by_name(texts, message, target):
    with pytest.raises(UnsupportedError, match=message):
        linked(*texts, target=target)


def test_malformed_tables_are_refused():
    image = linked(CALLER, CALLEE)
    far = image[: HEADER.size + 24] + b"\xff" * 8 + image[HEADER.size + 32 :]
    for damaged in (b"", image[:-1], b"x" + image[1:], far, image.replace(b"memcpy", b"memcpz")):
        with pytest.raises(FileError, match="damaged"):
            LoadedImage(damaged)


def test_a_stored_model_runs_without_llvm(tmp_path):
    ge.compile(graph_of(lambda x: x * 2, np.ones(2, np.float32))).save(tmp_path / "net.om")
    program = "import ge, sys; print(ge.load('net.om')([1, 2]), 'llvmlite' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed == "[2. 4.] False\n"


@pytest.mark.skipif(platform.machine() == "arm64", reason="LLVM lists none for Apple's CPUs")
def test_the_cpus_features_are_those_that_llvm_finds():
    known = frozenset().union(*(target.needs for target in TARGETS.values()))
    present = {name for name, is_there in binding.get_host_cpu_features().items() if is_there}
    assert host_features() == present & known
