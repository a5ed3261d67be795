"""The flags of `python -m ais_bench`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from ge._compat.building.values import switch


def _boolean(text: str) -> bool:
    try:
        return switch(text)
    except ValueError as problem:
        raise argparse.ArgumentTypeError(str(problem)) from None


def _count(text: str) -> int:
    if not text.strip().isdecimal():
        raise argparse.ArgumentTypeError(f'expected a whole number, not "{text}"')
    return int(text)


def _positive(text: str) -> int:
    if not _count(text):
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _counts(text: str) -> list[int]:
    return [_count(each) for each in text.split(",")]


def parse_flags(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "ais_bench", description="Runs an .om file on files or on made-up data, and times it."
    )
    add = parser.add_argument
    add("--model", "-m", required=True, help="the .om file")
    add("--input", "-i", help="files, or a folder for each input, joined by commas")
    add("--pure_data_type", choices=("zero", "random"), default="zero", help="without --input")
    add("--output", "-o", help="a folder for the results; without it nothing is written")
    add("--output_dirname", help="their folder within it (default: the date and the time)")
    add("--outfmt", type=str.upper, choices=("BIN", "NPY", "TXT"), default="BIN")
    add("--output_batchsize_axis", type=int, default=0, help="along which results are split")
    add("--device", "-d", type=_count, default=0, help="any number means this machine")
    add("--loop", "-l", type=_positive, default=1, help="how often each run is repeated")
    add("--warmup_count", type=_count, default=1, help="runs that are not timed")
    add("--batchsize", type=_positive, help="for the throughput (default: the model's)")
    sizes = parser.add_mutually_exclusive_group().add_argument
    sizes("--dymBatch", type=_count, default=0, help="the batch size")
    sizes("--dymHW", type=_counts, help="the height and the width, as 224,224")
    sizes("--dymDims", help='a gear, as "a:1,8;b:4"')
    sizes("--dymShape", help='the shapes, as "a:1,8;b:4"')
    add("--outputSize", type=_counts, help="not needed: outputs get the memory that they need")
    add("--acl_json_path", help="a JSON file that asks for dumps of tensors")
    for name, text in {
        "auto_set_dymshape_mode": "take each run's shapes from .npy files",
        "auto_set_dymdims_mode": "likewise, for a model with gears",
        "dump": "dump every tensor into the results' folder",
        "debug": "print the time of each run",
        "display_all_summary": "also print the times of joining and splitting files",
        "profiler": "refused: use `ge bench --profile`",
    }.items():
        add(f"--{name}", type=_boolean, default=False, metavar="0|1", help=text)
    flags = parser.parse_args(arguments)
    if flags.dymHW and len(flags.dymHW) != 2:
        parser.error("--dymHW takes a height and a width, as 224,224")
    for name in (name for name in ("dump", "output_dirname") if getattr(flags, name)):
        if not flags.output:
            parser.error(f"--{name} needs --output")
    return flags
