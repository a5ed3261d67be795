"""C programs for several CPUs at once, and for macOS and Windows."""

import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from fences import HOST_TARGETS
from support import assert_same, graph_of, random
from toolchain import LANGUAGES, STRICT

import ge
from ge._build.inputs import describe_inputs
from ge._compiler.options import Options
from ge._tools.deploy import emit_c
from ge.error import InputError, UnsupportedError
from ge.es import all as es

X = random(40, 256)
CODES = np.random.default_rng(0).integers(0, 256, (72, 256), np.uint8)
DRIVER, WINDOWS_COMPILER = Path(__file__).with_name("driver.c"), "x86_64-w64-mingw32-gcc"


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"it needs {missing}")


def network(x):
    total = x.get_owner_builder().create_variable(0, "total").set_shape([10])
    in_blocks = {"depth": 256, "columns": 72, "block_size": 32, "accuracy_level": 4}
    return [
        es.SoftmaxV2(x @ random(256, 300)),
        es.AssignAdd(total, es.ReduceSum(x @ random(256, 10), [0])),
        es.MatMulNBits(x, CODES, random(72, 8), bits=8, **in_blocks),
        es.NonZero(x > 3),
    ]


def graph():
    return graph_of(network, (["n", 256], "f4"))


def emitted(folder, target, system=None):
    options = Options.of({"target": target})
    emit_c(source := graph(), describe_inputs(source, {}), options, folder, "net", system=system)
    driver = DRIVER.read_text().replace(
        "    ge_close(", "    if (!status) fputs(model.program->target, stderr);\n    ge_close("
    )
    (folder / "driver.c").write_text(driver)
    X.tofile(folder / "x")
    return (folder / "net.o").read_bytes()


def answers(folder, *command, **variables):
    """The target that ran, and the outputs of its second run."""
    words = [*command, "net.weights", "3", "2", "2", *map(str, X.shape), "x"]
    done = subprocess.run(
        words, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=True
    )
    lines = enumerate(line.split() for line in done.stdout.splitlines())
    return done.stderr.splitlines()[-1], [
        np.fromfile(folder / str(n), dtype).reshape([*map(int, shape)])
        for n, (*shape, dtype) in lines
    ]


def pythons(target=None):
    model = ge.compile(graph(), options={"target": target})
    model(X)
    return model(X)


@pytest.mark.skipif(len(HOST_TARGETS) < 2, reason="this CPU runs one target")
def test_the_fastest_target_runs_with_pythons_bits(tmp_path):
    emitted(tmp_path, [HOST_TARGETS[-1], HOST_TARGETS[0]])
    sources = ["driver.c", "net.o", "-pthread"]
    subprocess.run([*LANGUAGES["c"], *STRICT, *sources], cwd=tmp_path, check=True)
    target, results = answers(tmp_path, "./a.out")
    assert target == HOST_TARGETS[0]
    assert_same(results, pythons(), 0)
    held = 4 * 256 * 310 + CODES.nbytes
    assert held < (tmp_path / "net.weights").stat().st_size < 1.1 * held


@pytest.mark.parametrize(
    ("architecture", "targets", "cores"),
    [
        ("x86_64", "avx512,avx2,x86-64", {"Haswell": "avx2", "Nehalem": "x86-64"}),
        ("aarch64", "neondot,neon", {"neoverse-n1": "neondot", "cortex-a72": "neon"}),
    ],
)
def test_older_cpus_take_slower_targets(architecture, targets, cores, tmp_path):
    compiler, emulator = f"{architecture}-linux-gnu-gcc", f"qemu-{architecture}"
    if not all(map(shutil.which, (compiler, emulator))):
        pytest.skip(f"it needs {compiler} and {emulator}")
    emitted(tmp_path, targets, "linux")
    subprocess.run([compiler, "-static", "driver.c", "net.o", "-pthread"], cwd=tmp_path, check=True)
    want = pythons()
    for core, expected in cores.items():
        target, results = answers(tmp_path, emulator, "-cpu", core, "./a.out")
        assert target == expected
        assert_same(results, want, 1e-3)


def test_what_no_program_could_link_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"one architecture.*avx2, neon"):
        emitted(tmp_path, "avx2,neon")
    with pytest.raises(UnsupportedError, match="on Windows, only x86-64"):
        emitted(tmp_path, "neon", "windows")
    assert not any(tmp_path.iterdir())


def declared(folder):
    return set(re.findall(r"^void \*?(\w+)\(", (folder / "net.h").read_text(), re.MULTILINE))


def text_at(data, start):
    return data[start : data.index(0, start)].decode()


def test_an_object_for_macos_on_arm(tmp_path):
    code = emitted(tmp_path, "neondot,neon", "macos")
    magic, cpu, _, kind, count = struct.unpack_from("<5I", code)
    assert (magic, cpu, kind) == (0xFEEDFACF, 0x0100000C, 1)  # 64-bit Mach-O, arm64, an object
    commands, start = {}, 32
    for _ in range(count):
        command, size = struct.unpack_from("<II", code, start)
        commands[command], start = start + 8, start + size
    assert struct.unpack_from("<II", code, commands[0x32]) == (1, 11 << 16)  # for macOS 11
    table, symbols, names = struct.unpack_from("<3I", code, commands[0x02])
    entries = struct.iter_unpack("<IB11x", code[table : table + 16 * symbols])
    external = {text_at(code, names + name): kind & 0x0E for name, kind in entries if kind & 1}
    assert {x for x, home in external.items() if home} == {f"_{x}" for x in declared(tmp_path)}
    needed = {x for x, home in external.items() if not home and not x.startswith("_pthread_")}
    assert needed <= {"_bzero", "_clock_gettime", "_memcpy", "_memmove", "_memset", "_sched_yield"}
    assert len(declared(tmp_path)) == 8


def test_an_object_for_windows(tmp_path):
    code = emitted(tmp_path, "avx2,x86-64", "windows")
    machine, sections, _, table, count = struct.unpack_from("<HHIII", code)
    assert machine == 0x8664
    assert b".pdata\0\0" in [code[20 + 40 * n :][:8] for n in range(sections)]  # for unwinding
    external, number = {}, 0
    while number < count:
        name, home, kind, extra = struct.unpack_from("<8s4xh2xBB", code, table + 18 * number)
        long_name = table + 18 * count + int.from_bytes(name[4:], "little")
        if kind == 2:
            external[text_at(name + b"\0", 0) or text_at(code, long_name)] = home
        number += 1 + extra
    assert {name for name, home in external.items() if home} == declared(tmp_path)
    needed = {name for name, home in external.items() if not home}
    assert needed - {"___chkstk_ms", "memcpy", "memmove", "memset"} == {
        "AcquireSRWLockExclusive", "QueryPerformanceCounter", "QueryPerformanceFrequency",
        "ReleaseSRWLockExclusive", "SleepConditionVariableSRW", "SwitchToThread",
        "WakeConditionVariable",
    }  # fmt: skip


@needs(WINDOWS_COMPILER, "wine", "wineserver")
@pytest.mark.skipif("x86-64" not in HOST_TARGETS, reason="Wine does not emulate the CPU")
def test_a_program_for_windows_runs_under_wine(tmp_path):
    emitted(tmp_path, ["x86-64", HOST_TARGETS[0]], "windows")
    (tmp_path / "other.c").write_text('#include "net.h"\n')  # the two files share the pool
    command = [WINDOWS_COMPILER, "-std=c11", "-Wall", "-Wextra", "-Werror", "driver.c", "other.c"]
    subprocess.run([*command, "net.o"], cwd=tmp_path, check=True)
    variables = {"WINEPREFIX": str(tmp_path / "wine"), "WINEDEBUG": "-all"}
    variables["WINEDLLOVERRIDES"] = "mscoree,mshtml="  # or Wine offers to download them
    try:
        target, results = answers(tmp_path, "wine", "a.exe", **variables)
    finally:
        subprocess.run(["wineserver", "--wait"], env=os.environ | variables, check=True)
        shutil.rmtree(tmp_path / "wine")  # it takes 700 MB
    assert target == HOST_TARGETS[0]
    assert_same(results, pythons(), 0)
