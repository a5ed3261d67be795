"""`ge toolkit`: a folder that serves as `ASCEND_HOME_PATH`, laid out as CANN's toolkit is."""

from __future__ import annotations

import hashlib
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ge._base import native
from ge._base.files import make_folder, write_pieces, writing
from ge._base.version import VERSION
from ge._build.cache import PACKAGE, Cache, compiler_version
from ge.error import InputError, UnsupportedError

LIBRARY = "libascendcl.so"

_STAMP, _MAKER = "version.info", "Maker=anyge"
_PROTOTYPES = "opp/built-in/op_proto/inc"
# Projects link these too. One library holds everything, so that a process has one pool of threads.
_LIBRARIES = """acl_rt acl_mdl acl_dvpp runtime graph graph_base ge_runner ge_runner_v2 ge_compiler
    ge_common register c_sec fmk_parser fmk_onnx_parser eager_style_graph_builder_base"""
_FAMILIES = """ops_proto_legacy array_ops control_flow_ops data_flow_ops elewise_calculation_ops
    functional_ops hcom_ops image_ops math_ops matrix_calculation_ops nn_batch_norm_ops
    nn_calculation_ops nn_norm_ops nn_ops nn_pooling_ops nonlinear_fuc_ops pad_ops quantize_ops
    random_ops reduce_ops rnn selection_ops split_combination_ops state_ops transformation_ops"""
# GE's names for headers whose content another one has here.
_HEADERS = {
    "include/graph/ascend_string.h": "types.h",
    "include/graph/ge_error_codes.h": "types.h",
    "include/graph/operator_factory.h": "operator.h",
    "include/graph/node.h": "compute_graph.h",
    "include/graph/op_desc.h": "compute_graph.h",
    "include/graph/ge_tensor.h": "compute_graph.h",
    "include/ge/ge_error_codes.h": "../graph/types.h",
    **{f"{_PROTOTYPES}/{name}.h": "all_ops.h" for name in _FAMILIES.split()},
}
_ABSENT = {
    "include/acl/ops/acl_dvpp.h": "DVPP needs an Ascend device: decode and resize with a library "
    "such as OpenCV, and leave cropping, colours and normalising to AIPP",
    "include/acl/acl_op_compiler.h": "single operators are absent from ACL here: build one into a "
    "model with atc --singleop",
    "include/register/register.h": "plug-ins in C++ are absent: write custom operators, passes and "
    "parsers in Python",
}
_COMMANDS = {
    "ge": "ge._tools.cli.main",
    "atc": "ge.pyatc",
    "pyatc": "ge.pyatc",
    "gen_esb": "ge._tools.esgen.command",
}
_ENVIRONMENT = """\
# Source this file. Made by `ge toolkit`.
export ASCEND_HOME_PATH={}
export ASCEND_TOOLKIT_HOME="$ASCEND_HOME_PATH"
export ASCEND_OPP_PATH="$ASCEND_HOME_PATH/opp"
export PATH="$ASCEND_HOME_PATH/bin${{PATH:+:$PATH}}"
export LD_LIBRARY_PATH="$ASCEND_HOME_PATH/lib64${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"
"""


def toolkit(folder: Path | None = None) -> Path:
    """Makes the folder, or brings it up to date. By default it is in the cache."""
    installation = hashlib.sha256(os.fsencode(f"{sys.executable}\0{PACKAGE}")).hexdigest()
    folder = (folder or Cache().folder / f"toolkit-{installation[:12]}").absolute()
    stamp = f"{_MAKER}\nVersion={VERSION}\nContent={_digest(folder)}\n"
    with writing(folder):
        if _stamp_in(folder) == stamp and (folder / "lib64" / LIBRARY).is_file():
            return folder
        make_folder(folder)
        # It could be CANN's own toolkit, whose files have the same names. The stamp is written
        # first and read last, in case another process is making the folder too.
        has_files = any(each.suffix != ".partial" for each in folder.iterdir())
        if has_files and not _stamp_in(folder).startswith(_MAKER):
            raise InputError(f"{folder} is not empty, and `ge toolkit` did not make it")
        write_pieces(folder / _STAMP, [f"{_MAKER}\n".encode()], durable=False)
        for name, content in _files(folder):
            _update(folder / name, content)
        for command in _COMMANDS:
            (folder / "bin" / command).chmod(0o755)
        for name, target in _links():
            _link(folder / name, target)
        _build_library(folder)
        write_pieces(folder / _STAMP, [stamp.encode()])
    return folder


def _stamp_in(folder: Path) -> str:
    return (folder / _STAMP).read_text("latin-1") if (folder / _STAMP).is_file() else ""


def _compiler() -> list[str]:
    return [*shlex.split(os.environ.get("CC") or "cc"), *shlex.split(os.environ.get("CFLAGS", ""))]


def _shipped(subfolder: str) -> list[Path]:
    return sorted(x for x in (native.FOLDER / subfolder).rglob("*") if x.is_file())


def _digest(folder: Path) -> str:
    digest = hashlib.sha256(compiler_version())
    digest.update(os.fsencode(repr((folder, sys.executable, _compiler()))))
    for path in (path for name in ("include", "source", "cmake") for path in _shipped(name)):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _files(folder: Path) -> Iterator[tuple[str, bytes]]:
    from ge._tools.esgen.classic import classes_header, classic_prototypes

    for path in _shipped("include"):
        yield path.relative_to(native.FOLDER).as_posix(), path.read_bytes()
    for path in _shipped("cmake"):
        yield f"include/ge/cmake/{path.name}", path.read_bytes()
    for name, other in _HEADERS.items():
        yield name, f'#include "{other}"\n'.encode()
    for name, problem in _ABSENT.items():
        yield name, f'#error "{problem}"\n'.encode()
    yield f"{_PROTOTYPES}/all_ops.h", classes_header(classic_prototypes()).encode()
    yield "set_env.sh", os.fsencode(_ENVIRONMENT.format(shlex.quote(str(folder))))
    for command, module in _COMMANDS.items():
        # With -P, a file in the user's folder cannot stand in for a module.
        words = [sys.executable, "-P", "-c", f"from {module} import main; main()"]
        yield f"bin/{command}", os.fsencode(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')


def _links() -> Iterator[tuple[str, str]]:
    yield from (("bin/setenv.bash", "../set_env.sh"), ("devlib", "lib64"))
    yield f"lib64/stub/{LIBRARY}", f"../{LIBRARY}"
    for name in _LIBRARIES.split():
        yield from ((f"lib64/lib{name}.so", LIBRARY), (f"lib64/stub/lib{name}.so", f"../{LIBRARY}"))
    for name in ("acl", "ge", "graph", "parser", "register"):
        yield f"include/external/{name}", f"../{name}"
    for part in (
        "runtime",
        "acllib",
        "compiler",
        "atc",
        "fwkacllib",
        f"{platform.machine()}-linux",
    ):
        yield from ((f"{part}/{name}", f"../{name}") for name in ("bin", "include", "lib64"))
    yield f"{platform.machine()}-linux/devlib", "../lib64"
    yield "opp/op_proto/built-in", "../built-in/op_proto"


def _update(path: Path, content: bytes) -> None:
    """Leaves a file that has not changed, so that projects are not built again."""
    if not path.is_file() or path.read_bytes() != content:
        make_folder(path.parent)
        write_pieces(path, [content], durable=False)


def _link(path: Path, target: str) -> None:
    make_folder(path.parent)
    with suppress(FileExistsError):
        path.symlink_to(target)


def _build_library(folder: Path) -> None:
    from ge._tools.deploy.header import c_string
    from ge._tools.esgen.classic import classic_prototypes, prototype_table

    with tempfile.TemporaryDirectory() as scratch:
        (table := Path(scratch, "prototypes.c")).write_text(
            prototype_table(classic_prototypes()), "utf-8"
        )
        compiler, *flags = _compiler()
        command: list[str | Path] = [
            *(compiler, "-std=c11", "-O1", "-shared", "-fPIC", f"-I{folder / 'include'}"),
            f"-DES_GE_COMMAND={c_string(str(folder / 'bin/ge'))}",
            # The pool's threads never end, so its code must never be unloaded.
            *(f"-Wl,-soname,{LIBRARY}", "-Wl,-z,nodelete", *flags, "-o", LIBRARY, str(table)),
            *(path for path in _shipped("source") if path.suffix == ".c"),
            *("-pthread", "-ldl", "-lm"),
        ]
        try:
            done = subprocess.run(command, cwd=scratch, capture_output=True, errors="replace")
        except OSError as problem:
            raise UnsupportedError(
                f"the toolkit's library needs a C compiler, but {compiler} cannot be started: "
                f"{problem.strerror}\n  hint: install one, or name it in CC"
            ) from None
        if done.returncode:
            raise UnsupportedError(f"{compiler} cannot build the toolkit's library:\n{done.stderr}")
        write_pieces(folder / "lib64" / LIBRARY, [Path(scratch, LIBRARY).read_bytes()])
