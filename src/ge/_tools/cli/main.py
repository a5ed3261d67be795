"""The `ge` command."""

from __future__ import annotations

import io
import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import typer

from ge._base.files import write_pieces
from ge._base.paths import expect_name_for, path_of
from ge._base.progress import report as progress_report
from ge._base.progress import showing_progress
from ge._base.version import VERSION
from ge._tools.cli.outputs import expect_arrays_file, refuse_replacing
from ge._tools.cli.text import (
    Report,
    check_text,
    file_text,
    generation_text,
    plain_warnings,
    run_text,
)
from ge.error import GeError, InputError, UnsupportedError

# The commands import the engine themselves, so that --help is quick.
app = typer.Typer(
    help="Compile models to machine code, run them and time them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

ModelName: TypeAlias = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="An ONNX, .pt2, .pb, .air or .om file, or hf://owner/repo/file."
    ),
]
Inputs: TypeAlias = Annotated[
    list[str] | None,
    typer.Option(
        "--input",
        "-i",
        help="An .npz of named arrays, or name=file.npy. Without any, the inputs are random.",
    ),
]
Shapes: TypeAlias = Annotated[
    list[str] | None, typer.Option("--shape", help="The shape of a random input: name=1,128.")
]
Threads: TypeAlias = Annotated[int | None, typer.Option(help="Default: one for each usable core.")]
Device: TypeAlias = Annotated[
    Literal["cpu", "cuda"], typer.Option(help="cuda needs the extra of that name.")
]
Seed: TypeAlias = Annotated[int, typer.Option(min=0, help="For the random inputs.")]
Output: TypeAlias = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        parser=path_of,
        metavar="FILE",
        help="An .npz file, or an .npy for one output.",
    ),
]
Target: TypeAlias = Annotated[
    str | None,
    typer.Option(help="Such as avx2, or a list: avx2,avx512vnni,neon. Default: this machine's."),
]
Narrow: TypeAlias = Literal["float16", "bfloat16", "int8", "int4"]
Precision: TypeAlias = Annotated[
    Narrow | None, typer.Option(help="Round the weights to this type. It changes the answers.")
]
Winograd: TypeAlias = Annotated[bool, typer.Option(help="Faster convolutions, which round more.")]
Json: TypeAlias = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"anyge {VERSION}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@app.command()
def compile(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL", help="An ONNX, .pt2, .pb or .air file, or hf://owner/repo/file."
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            parser=path_of,
            metavar="PATH",
            help="The .om file, or the folder for C.",
        ),
    ] = None,
    emit: Annotated[
        Literal["om", "c"], typer.Option(help="c: an object file, a header and the weights.")
    ] = "om",
    system: Annotated[
        Literal["linux", "macos", "windows"] | None,
        typer.Option(help="Of the object file for C. Default: this machine's."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="In C. Default: the model's file name.")] = None,
    shapes: Annotated[
        list[str] | None, typer.Option("--shape", help="An input's shape: name=batch,128.")
    ] = None,
    target: Target = None,
    external_weight: Annotated[
        int, typer.Option(min=0, max=2, help="1: a file for each weight. 2: one for them all.")
    ] = 0,
    winograd: Winograd = True,
    precision: Precision = None,
    carry: Annotated[
        list[str] | None,
        typer.Option(help="output=input ties one to the next run's other. A * matches any text."),
    ] = None,
    timings: Annotated[
        bool, typer.Option("--timings", help="Show the time of each step. It skips the cache.")
    ] = False,
) -> None:
    """Compile a model to an .om file, or for a C program."""
    from ge._compiler import timing
    from ge._compiler.options import Options
    from ge._tools.cli import compiling
    from ge.frontends import model_path

    if emit == "c" and external_weight:
        raise InputError("--external-weight is for .om files")
    if emit == "om" and system:
        raise InputError("--system is for --emit c: an .om file runs on every system")
    path, options = model_path(model), Options.of({"target": target, "winograd": winograd})
    options = replace(options, precision=precision, carry=compiling.parse_carry(carry or []))
    with _progress() as progress, ExitStack() as stack:
        seconds = stack.enter_context(timing.timings()) if timings else {}
        progress(f"Compiling {path.name}")
        if emit == "c":
            told = compiling.to_c(path, shapes or [], options, output, name, system)
        else:
            told = compiling.to_offline_model(path, shapes or [], options, output, external_weight)
    print(told)
    if timings:
        print(compiling.timings_text(seconds))


@app.command()
def run(
    model: ModelName,
    inputs: Inputs = None,
    shapes: Shapes = None,
    threads: Threads = None,
    seed: Seed = 0,
    output: Output = None,
    as_json: Json = False,
    explain: Annotated[bool, typer.Option("--explain", help="Also list the kernels.")] = False,
    device: Device = "cpu",
    precision: Precision = None,
) -> None:
    """Run a model once, and summarise its outputs."""
    from ge._tools.cli import job, reports

    refuse_replacing(model, output)
    expect_arrays_file(output)
    with _progress() as progress:
        started = job.start_job(
            model, inputs or [], shapes or [], threads, seed, progress, device, output, precision
        )
    if output:
        started.save_outputs(output)
    explanation = {"explanation": started.model.explain()} if explain else {}
    _print(reports.run_report(started) | explanation, as_json)


@app.command()
def bench(
    model: ModelName,
    inputs: Inputs = None,
    shapes: Shapes = None,
    threads: Threads = None,
    seed: Seed = 0,
    output: Output = None,
    as_json: Json = False,
    seconds: Annotated[float, typer.Option(min=0, help="How long to time each engine.")] = 2,
    compare: Annotated[
        bool, typer.Option("--compare", help="Also time the installed peers, and check answers.")
    ] = False,
    source: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="The ONNX file that the peers run. Default: the model, or its namesake beside it.",
        ),
    ] = None,
    target: Target = None,
    winograd: Winograd = True,
    open_sizes: Annotated[
        bool, typer.Option("--open-sizes", help="Compile for any sizes, not for the inputs' own.")
    ] = False,
    profile: Annotated[
        bool, typer.Option("--profile", help="Also time each layer, the slowest first.")
    ] = False,
    trace: Annotated[
        Path | None,
        typer.Option(
            parser=path_of,
            metavar="FILE",
            help="Write one run's timeline to this file, for Perfetto.",
        ),
    ] = None,
    device: Device = "cpu",
    precision: Precision = None,
) -> None:
    """Time a model. With --compare, the exit status is 1 if a peer's answer differs."""
    from ge._tools.cli import job, peers, reports

    refuse_replacing(model, output, trace)
    expect_arrays_file(output)
    if trace:
        expect_name_for("a timeline in JSON", trace, ".json", ".txt")
    rivals = peers.installed_peers() if compare else []
    if compare and not rivals:
        reasons = "".join(f"\n  {x}" for x in map(peers.absence_of, peers.PEERS) if x)
        advice = f"pip install {' '.join(peers.PEERS)}"
        raise UnsupportedError(f"--compare needs a peer: {advice}{reasons}")
    if source and not compare:
        raise InputError("--source names the file for the peers, so it needs --compare")
    theirs = peers.source_for(model, source) if compare else None
    options: dict[str, object] = {"target": target} if target else {}
    options |= {} if winograd else {"winograd": False}
    with _progress() as progress:
        given = inputs or [], shapes or [], threads, seed
        started = job.start_job(
            model, *given, progress, device, output, precision, options, open_sizes
        )
        engines = reports.race_report(started, rivals, seconds, progress, theirs)
        progress("Profiling")
        measured = started.model.profile(started.feeds, None, seconds) if profile or trace else None
    if output:
        started.save_outputs(output)
    if measured and trace:
        write_pieces(trace, [measured.trace().encode()])
    report = reports.run_report(started) | {"engines": engines}
    if measured and profile and as_json:
        report["profile"] = reports.profile_report(measured)
    elif measured and profile:
        print(measured.by_layer())
    _print(report, as_json)
    if not all(engine.get("agrees", True) for engine in engines.values()):
        raise typer.Exit(1)


@app.command()
def explain(
    model: ModelName,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            parser=path_of,
            metavar="FILE",
            help="The .html file. Default: print text.",
        ),
    ] = None,
    inputs: Inputs = None,
    shapes: Shapes = None,
    threads: Threads = None,
    seed: Seed = 0,
    seconds: Annotated[float, typer.Option(min=0, help="How long to time the kernels.")] = 1,
    device: Device = "cpu",
    precision: Precision = None,
) -> None:
    """Show what the compiler did: the graph by kernel, loops, assembly, memory and times."""
    from ge._tools.cli import job

    if output and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the page is HTML, so it cannot be written to {output}")
    with _progress() as progress:
        started = job.start_job(
            model, inputs or [], shapes or [], threads, seed, progress, device, precision=precision
        )
        if output:
            progress("Making the page")
            started.model.explain(started.feeds, None, seconds).save(output)
    print(output or started.model.explain())


@app.command()
def generate(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL", help="A hub name, a folder, or an ONNX or .om file beside a tokenizer."
        ),
    ],
    prompt: Annotated[str, typer.Argument(metavar="PROMPT")],
    max_tokens: Annotated[int, typer.Option(min=0, help="The most tokens to write.")] = 256,
    temperature: Annotated[float, typer.Option(min=0, help="0 takes the likeliest token.")] = 0,
    top_k: Annotated[int, typer.Option(min=0, help="Draw from so many tokens, or 0: all.")] = 50,
    top_p: Annotated[float, typer.Option(help="Draw from the likeliest, up to this share.")] = 1,
    seed: Annotated[int | None, typer.Option(min=0, help="Makes the draws repeatable.")] = None,
    chat: Annotated[bool, typer.Option(help="--no-chat continues the prompt as it is.")] = True,
    precision: Precision = None,
    threads: Threads = None,
) -> None:
    """Print a language model's answer as it is written, and then its speed."""
    from ge.text import LanguageModel

    with _progress() as progress:
        progress(f"Loading {model}")
        writer = LanguageModel(model, threads, precision)
    text = writer.generate(
        prompt, max_tokens, temperature=temperature, top_k=top_k, top_p=top_p, seed=seed, chat=chat
    )
    for piece in text:
        print(piece, end="", flush=True)
    print(flush=True)
    print(generation_text(text), file=sys.stderr)


@app.command()
def quantize(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="As for ge compile.")],
    samples: Annotated[
        list[str], typer.Option("--sample", help="An .npz of real inputs. Give a few.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", parser=path_of, metavar="FILE", help="The .om file."),
    ] = None,
    precision: Annotated[Narrow, typer.Option(help="The weights' new type.")] = "int8",
    max_error: Annotated[
        float | None,
        typer.Option(min=0, help="Relative. Layers stay in float32 until the samples meet it."),
    ] = None,
    shapes: Annotated[
        list[str] | None, typer.Option("--shape", help="An input's shape: name=batch,128.")
    ] = None,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Write a narrow model, and compare its error, size and speed with the original's."""
    from ge._compiler.options import Options
    from ge._tools.cli.quantising import quantise, quantising_text
    from ge.frontends import model_path

    given = model_path(model), output, samples, shapes or [], Options(precision=precision)
    with _progress() as progress:
        report = quantise(*given, math.inf if max_error is None else max_error, threads, progress)
    _print(report, as_json, quantising_text)


@app.command()
def check(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="An ONNX file, or hf://owner/repo/file.")
    ],
    inputs: Inputs = None,
    shapes: Shapes = None,
    threads: Threads = None,
    seed: Seed = 0,
    tolerance: Annotated[
        float | None, typer.Option(min=0, help="Default: 1e-3, or 2e-2 with 16-bit floats.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List all that cannot run in a model, or else compare every tensor with onnxruntime's."""
    from ge._tools.cli.checking import check_report

    with _progress() as progress:
        report = check_report(model, inputs or [], shapes or [], threads, seed, tolerance, progress)
    _print(report, as_json, check_text)
    if not report["passes"]:
        raise typer.Exit(1)


@app.command()
def inspect(
    file: Annotated[
        str, typer.Argument(help="An ONNX, .air or .om file, a text dump, or hf://owner/repo/file.")
    ],
    as_json: Json = False,
) -> None:
    """Show a model's inputs, outputs and operators, without compiling or running it."""
    from ge._tools.cli.inspection import describe_file
    from ge.frontends import model_path

    _print(describe_file(model_path(file, with_external_data=False)), as_json, file_text)


@app.command(no_args_is_help=True)
def config(
    cmake_dir: Annotated[bool, typer.Option("--cmake-dir", help="For CMAKE_MODULE_PATH.")] = False,
    include_dirs: Annotated[bool, typer.Option("--include-dirs", help="Of the headers.")] = False,
    sources: Annotated[bool, typer.Option("--sources", help="Of the ES base library.")] = False,
) -> None:
    """Print the paths that a C or C++ build needs, one to a line."""
    from ge._base import native

    paths = [native.CMAKE_FOLDER] * cmake_dir + [*native.INCLUDE_FOLDERS] * include_dirs
    print(*paths, *native.sources() * sources, sep="\n")


@app.command()
def toolkit(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", parser=path_of, metavar="FOLDER", help="Default: one in the cache."
        ),
    ] = None,
) -> None:
    """Print a folder that serves as ASCEND_HOME_PATH, after building it if need be."""
    from ge._tools.toolkit import toolkit

    with _progress() as progress:
        progress("Building the toolkit")
        folder = toolkit(output)
    print(folder)


@app.command(hidden=True)
def answer(folder: Path) -> None:
    """Compile for the C library."""
    from ge._tools.cli import requests

    requests.answer(folder)


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """Shows what is going on, if it takes long and standard error is a terminal."""
    with showing_progress("ge is working"):
        yield progress_report


def _print(report: Report, as_json: bool, as_text: Callable[[Report], str] = run_text) -> None:
    print(json.dumps(report, indent=2) if as_json else as_text(report))


def main() -> None:
    # A redirected output may have a narrow encoding, as on Windows, and a model writes anything.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with plain_warnings():
            app(prog_name="ge")
    except GeError as error:
        sys.exit(f"{type(error).__name__}: {error}")
    except MemoryError:
        sys.exit("MemoryError: there is not enough memory for this model")
