"""The `gen_esb` command."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NoReturn

from ge._base.files import make_folder, write_pieces
from ge._base.paths import path_of
from ge._tools.esgen.changes import incompatibilities
from ge._tools.esgen.headers import Unusable
from ge._tools.esgen.history import Registry, Release, archive
from ge._tools.esgen.package import earlier_files, package_files, wheel
from ge._tools.esgen.signatures import WITHOUT_FUNCTIONS, why_unsupported
from ge._tools.esgen.sources import collect
from ge._tools.esgen.tokens import Setup
from ge.error import GeError, InputError
from ge.graph.prototype import Prototype


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def _names(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text)


def _identifier(text: str) -> str:
    if not re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]{0,63})?", text):
        raise argparse.ArgumentTypeError(f'"{text}" must be letters, digits and underscores')
    return text


def _date(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise argparse.ArgumentTypeError(f'"{text}" is no date of the form YYYY-MM-DD') from None


def _parser() -> _Parser:
    about = "Generate graph-building functions for Python, C and C++ from operator prototypes."
    parser = _Parser(prog="gen_esb", description=about, allow_abbrev=False)
    add = parser.add_argument
    add("--proto", type=path_of, action="append", default=[], metavar="PATH",
        help="a REG_OP header, a folder of them, or a release's operators.json; may be repeated; "
        "default: the built-in operators")  # fmt: skip
    add("--proto_include", type=path_of, action="append", default=[], metavar="FOLDER",
        help="where #include also looks")  # fmt: skip
    add("--proto_define", action="append", default=[], metavar="NAME[=TEXT]", help="as cc's -D")
    add("--es_mode", choices=("codegen", "extract_history"), default="codegen")
    add("--output_dir", type=path_of, default=Path(), help="default: the working folder")
    add("--module_name", type=_identifier, help="names the aggregate files; default: all")
    add("--h_guard_prefix", type=_identifier, default="", help="starts each include guard")
    add("--exclude_ops", type=_names, action="extend", default=[], help="names, joined by commas")
    add("--history_registry", help="the folder of the package's earlier releases")
    add("--release_version", help="the release to archive, or that whose year of history counts")
    add("--release_date", type=_date, help="of the archived release; default: today")
    add("--branch_name", help="recorded with the archived release")
    add("--keep_archived", action="store_true", help="a release that is there already is no error")
    add("--wheel_dir", type=path_of, help="also write a wheel of the Python functions there")
    add("--check", action="store_true", help="write nothing, but fail if a change breaks a release")
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        flags = _parser().parse_args(arguments)
        prototypes = _usable(flags)
        registry = Registry(path_of(flags.history_registry)) if flags.history_registry else None
        if flags.check:
            _check(prototypes, registry, flags)
        elif not prototypes and not (flags.es_mode == "codegen" and flags.module_name):
            print("gen_esb: found no operators, so nothing was written")
        elif flags.es_mode == "codegen":
            _generate(prototypes, registry, flags)
        elif not flags.release_version:
            raise InputError("extract_history needs --release_version")
        else:
            release = Release(flags.release_date or date.today(), flags.release_version)
            if archive(prototypes, flags.output_dir, release, flags.branch_name, registry):
                print(f"gen_esb: archived {len(prototypes)} operators in {flags.output_dir}")
            elif not flags.keep_archived:
                raise InputError(f'release "{release.version}" is already archived')
    except GeError as error:
        sys.exit(f"gen_esb: {error}")


def _usable(flags: argparse.Namespace) -> list[Prototype]:
    """The prototypes that can be read. The others are reported, each once."""
    unusable: list[Unusable] = []
    setup = Setup(flags.proto_include, flags.proto_define)
    prototypes = collect(flags.proto, setup, flags.exclude_ops, unusable.append)
    lines = [f"skipped {name or 'text that cannot be read'}: {why}" for name, why in unusable]
    lines += [
        f"no function for {each.name}: {why}"
        for each in prototypes
        if flags.proto and each.name not in WITHOUT_FUNCTIONS and (why := why_unsupported(each))
    ]
    for line in dict.fromkeys(lines):
        print(f"gen_esb: warning: {line}", file=sys.stderr)
    if unusable and not prototypes:
        raise InputError("no prototype can be used")
    return prototypes


def _check(
    prototypes: Sequence[Prototype], registry: Registry | None, flags: argparse.Namespace
) -> None:
    if not registry or not registry.releases:
        raise InputError("--check needs a --history_registry that holds a release")
    releases = (
        registry.window(flags.release_version or None, date.today()) or registry.releases[-1:]
    )
    current, problems = {each.name: each for each in prototypes}, []
    for release in releases:
        for old in (x for x in registry.prototypes(release) if x.name not in flags.exclude_ops):
            new = current.get(old.name)
            found = incompatibilities(old, new) if new else ["it is gone"]
            problems += [f"\n  {old.name}, since {release.version}: {each}" for each in found]
    if problems:
        raise InputError(f"these changes need an operator of a new name:{''.join(problems)}")
    print(f"gen_esb: compatible with {', '.join(release.version for release in releases)}")


def _generate(
    prototypes: Sequence[Prototype], registry: Registry | None, flags: argparse.Namespace
) -> None:
    history: dict[str, list[Prototype]] = {}
    for release in registry.window(flags.release_version or None, date.today()) if registry else ():
        for old in registry.prototypes(release) if registry else ():
            history.setdefault(old.name, []).append(old)
    module = flags.module_name or "all"
    files = package_files(prototypes, module, flags.h_guard_prefix, history)
    for name in set(earlier_files(flags.output_dir, module)) - files.keys():
        with suppress(OSError):
            (flags.output_dir / name).unlink()
    for name, text in files.items():
        _update(flags.output_dir / name, text.encode())
    if flags.wheel_dir:
        name, data = wheel(module, files[f"es_{module}_ops.py"])
        _update(flags.wheel_dir / name, data)
    count = sum(name.endswith(".cpp") for name in files)
    print(f"gen_esb: {flags.output_dir} has functions for {count} of {len(prototypes)} operators")


def _update(path: Path, data: bytes) -> None:
    """Write the file only if its content changes, so that builds stay incremental."""
    with suppress(OSError):
        if path.read_bytes() == data:
            return
    make_folder(path.parent)
    write_pieces(path, [data], durable=False)
