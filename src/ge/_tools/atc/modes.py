"""What each `--mode` does, and which flags it needs. Build options are in `_compat.building`."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from ge._base.files import make_folder, write_pieces
from ge._base.paths import expect_name_for, path_of
from ge._compat.building import KEYS, coded
from ge._tools.atc.command_line import parse_flags
from ge._tools.atc.frameworks import CHOICES, find_framework
from ge._tools.atc.precheck import check_model
from ge._tools.cli.inspection import describe_file, model_as_json
from ge._tools.cli.outputs import refuse_replacing
from ge._tools.cli.text import file_text
from ge.error import GeError, InputError, UnsupportedError
from ge.frontends import model_path
from ge.generator import GeGenerator, read_single_operators
from ge.graph import Graph

Flags: TypeAlias = Mapping[str, str]


@dataclass(frozen=True)
class Mode:
    action: Callable[[Flags, GeGenerator], None]
    needs: tuple[str, ...]
    takes: tuple[str, ...] = ()


def _build(flags: Flags, generator: GeGenerator) -> None:
    graph = find_framework(flags["framework"]).read(_source(flags["model"]), flags)
    _display([generator.generate_offline_model(graph, flags["output"])], flags)


def _build_single_operators(flags: Flags, generator: GeGenerator) -> None:
    operators = read_single_operators(flags["singleop"])
    _display(generator.build_single_op_files(operators, flags["output"]), flags)


def _convert_to_json(flags: Flags, generator: GeGenerator) -> None:
    output = _json_path(flags["json"], flags["om"])
    source: Path | Graph = (path := _source(flags["om"]))
    adds_shapes = flags.get("dump_mode") == "1"
    if "framework" in flags:
        graph = find_framework(flags["framework"]).read(path, flags)
        source = generator.generate_infershape_graph(graph) if adds_shapes else graph
    elif adds_shapes:
        raise InputError("E10007: --dump_mode=1 needs an original model, and so --framework")
    with coded("E10041"):
        text = model_as_json(source)
    _write(output, text)


def _precheck(flags: Flags, generator: GeGenerator) -> None:
    output = _json_path(flags.get("check_report", "check_result.json"), flags["model"])
    report = check_model(
        _source(flags["model"]), find_framework(flags["framework"]), flags, generator
    )
    _write(output, json.dumps(report, indent=2))
    if "error" in report:
        raise GeError(report["error"])


def _describe(flags: Flags, generator: GeGenerator) -> None:
    _display([_source(flags["om"])], {"display_model_info": "1"})


def _display(paths: Iterable[Path], flags: Flags) -> None:
    for path in paths if flags.get("display_model_info") == "1" else ():
        with coded("E10041"):
            print(file_text(describe_file(path)))


def _source(text: str) -> Path:
    with coded("E10041"):
        return model_path(text)


def _json_path(text: str, source: str) -> Path:
    with coded("E10001"):
        refuse_replacing(source, path := path_of(text))
        expect_name_for("JSON", path, ".json", ".txt")
    return path


def _write(path: Path, text: str) -> None:
    with coded("E10001"):
        make_folder(path.parent)
        write_pieces(path, [text.encode()])


_MODES = {
    "0": Mode(_build, ("model", "framework", "output"), ("display_model_info",)),
    "1": Mode(_convert_to_json, ("om", "json"), ("framework", "dump_mode")),
    "3": Mode(_precheck, ("model", "framework"), ("check_report",)),
    "5": Mode(_convert_to_json, ("om", "json")),
    "6": Mode(_describe, ("om",)),
}
_SINGLE_OPERATORS = Mode(_build_single_operators, ("singleop", "output"), ("display_model_info",))
_REFUSED_MODES = {"7": "OM2 files", "30": "Ascend .exeom files"}
_REFUSED_FLAGS = {
    "raw_ge_options": "pass each option as its own flag",
    "raw_ge_options_ignore_unsupported": "pass each option as its own flag",
}
_SWITCHES = ("dump_mode", "display_model_info")
_OWN_FLAGS = {name for x in (*_MODES.values(), _SINGLE_OPERATORS) for name in (*x.needs, *x.takes)}
_OWN_FLAGS.add("weight")  # only Caffe has a use for it
_OPTION_FLAGS = {key.flag for key in KEYS if not key.flag.startswith("ge.")}
FLAGS = {"mode", *_OWN_FLAGS, *_REFUSED_FLAGS, *_OPTION_FLAGS}


def run(arguments: Sequence[str]) -> None:
    flags = parse_flags(arguments, FLAGS)
    framework = find_framework(flags["framework"]).name if "framework" in flags else None
    mode = _mode_of(flags)
    _check_flags(flags, mode)
    options = {name: value for name, value in flags.items() if name in _OPTION_FLAGS}
    # GE's atc has this default too. Nothing is written unless a pass runs.
    if "output" in mode.needs:
        options.setdefault("export_compile_stat", "1")
    if framework == "TensorFlow" and options.keys() & {"dynamic_image_size", "insert_op_conf"}:
        options.setdefault("input_format", "NHWC")
    generator = GeGenerator(options, framework)
    idle = [name for name in flags if name in _OWN_FLAGS.difference(mode.needs, mode.takes)]
    if idle:
        warnings.warn(f"this mode has no use for --{', --'.join(idle)}", stacklevel=1)
    mode.action({name: flags[name] for name in flags if name not in idle}, generator)


def _mode_of(flags: Flags) -> Mode:
    if (number := flags.get("mode", "0")) in _REFUSED_MODES:
        raise UnsupportedError(
            f"E10001: --mode={number}: {_REFUSED_MODES[number]} are not supported. "
            "Mode 0 builds an .om"
        )
    if number not in _MODES:
        raise InputError(f'E10001: --mode must be one of {", ".join(_MODES)}, not "{number}"')
    if "singleop" not in flags:
        return _MODES[number]
    if number != "0" or "model" in flags:
        other = "--model" if number == "0" else f"--mode={number}"
        raise InputError(f"E10047: --singleop and {other} exclude each other")
    return _SINGLE_OPERATORS


def _check_flags(flags: Flags, mode: Mode) -> None:
    for name, value in flags.items():
        if name in _REFUSED_FLAGS:
            raise UnsupportedError(f"E10001: --{name} is refused: {_REFUSED_FLAGS[name]}")
        if name in _SWITCHES and value not in ("0", "1"):
            raise InputError(f'E10005: --{name} must be 0 or 1, not "{value}"')
    for name in (name for name in mode.needs if name not in flags):
        if name == "framework":
            raise InputError(f"E10007: --framework is required: {CHOICES}")
        raise InputError(f"E10004: --{name} is required. --help explains the flags")
