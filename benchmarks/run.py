"""Race anyge against the installed peers, and check every answer.

    make benchmarks
    python benchmarks/run.py [GROUP | NAME ...] [--threads N] [--target avx2] [--chart FILE]

The groups are published, models, small, fusion and operators. It prints the tables of
docs/performance.md. Exported models are kept in the user's cache folder.
"""

import argparse
import html
import os
import statistics
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import onnx
import platformdirs
from operators import OPERATORS
from published import PUBLISHED

import ge
from ge._tools.cli import job, peers, reports, timing

CACHE = platformdirs.user_cache_path("anyge-benchmarks")
REAL_MODELS = "published", "models"
PUBLISHED_TOLERANCE = 1e-3  # on some of these the peers differ from each other by more than 1e-4


def export_module(workload, folder):
    import torch
    from huggingface_hub import hf_hub_download

    torch.manual_seed(0)
    (module, inputs), path = workload.build(), folder / "model.onnx"
    if workload.hub_onnx:
        path.write_bytes(Path(hf_hub_download(*workload.hub_onnx)).read_bytes())
    else:
        torch.onnx.export(module.eval(), inputs, path, external_data=False, verbose=False)
    names = [value.name for value in onnx.load(path).graph.input]
    np.savez(folder / "inputs.npz", **{n: x.numpy() for n, x in zip(names, inputs, strict=True)})


def export_operator(build, folder):
    model, random = build(), np.random.default_rng(0)
    onnx.save(model, folder / "model.onnx")
    shapes = {
        x.name: [n.dim_value for n in x.type.tensor_type.shape.dim] for x in model.graph.input
    }
    arrays = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    np.savez(folder / "inputs.npz", **arrays)


def export_published(read, feeds, folder):
    (folder / "model.onnx").write_bytes(read())
    np.savez(folder / "inputs.npz", **feeds)


def workloads():
    """The group, the name and the exporter of each."""
    from modules import WORKLOADS

    for name, (read, feeds) in PUBLISHED.items():
        yield "published", name, partial(export_published, read, feeds)
    yield from ((each.group, each.name, partial(export_module, each)) for each in WORKLOADS)
    for name, build in OPERATORS.items():
        yield "operators", name, partial(export_operator, build)


def start(name, export, threads, target):
    if not (folder := CACHE / name).exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        export(unfinished := Path(tempfile.mkdtemp(dir=CACHE)))
        unfinished.rename(folder)
    files = str(folder / "model.onnx"), [str(folder / "inputs.npz")]
    choices = {"options": {"target": target}, "open_sizes": name in PUBLISHED}
    return job.start_job(*files, [], threads, 0, str, **choices)


def race(name, started, rivals, seconds):
    """Prints a row, and gives the ratio to the fastest peer whose answer agrees."""
    engines = reports.race_report(started, rivals, seconds, str)
    most = PUBLISHED_TOLERANCE if name in PUBLISHED else 0
    right = {
        key: each
        for key, each in engines.items()
        if each.get("agrees", key == "ge") or (each.get("difference") or 1) < most
    }
    ratio = min((each["ratio"] for key, each in right.items() if key != "ge"), default=0)
    cells = (f"{right[key]['milliseconds']:.4g}" if key in right else "differs" for key in engines)
    profile = started.model.profile(started.feeds, None, seconds / 4)
    rate = sum(x.gigaflops * x.milliseconds for x in profile.kernels) / profile.milliseconds
    share = rate / profile.peaks.gigaflops
    print(f"| {name} | {' | '.join(cells)} | {ratio:.2f} | {share:.0%} |", flush=True)
    return ratio


def gain_from_streams(started, seconds):
    single = ge.compile(started.path, threads=started.model.threads, options={"streams": False})
    models = {"streams": started.model, "one": single}
    runs = {key: partial(model.run, started.feeds) for key, model in models.items()}
    times = timing.time_in_turns(runs, seconds, str)
    return times["one"] / times["streams"]


def chart(ratios):
    """Bars in SVG. The line marks the speed of the fastest peer."""
    left, scale, height = 170, 400 / max(*ratios.values(), 1), 20 * len(ratios) + 30
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    for row, (name, ratio) in enumerate(ratios.items()):
        y, colour = 20 * row + 8, "#2b6cb0" if ratio >= 1 else "#c05621"
        parts += [
            f'<text x="{left - 8}" y="{y + 11}" text-anchor="end">{html.escape(name)}</text>',
            f'<rect x="{left}" y="{y}" width="{ratio * scale:.0f}" height="14" fill="{colour}"/>',
            f'<text x="{left + ratio * scale + 5:.0f}" y="{y + 11}">{ratio:.2f}</text>',
        ]
    line = f"{left + scale:.0f}"
    parts.append(f'<path d="M{line} 4V{height - 20}" stroke="black" stroke-dasharray="3"/>')
    parts.append(f'<text x="{line}" y="{height - 6}" text-anchor="middle">fastest peer</text>')
    head = f'xmlns="http://www.w3.org/2000/svg" width="620" height="{height}"'
    return "\n".join([f'<svg {head} font-family="sans-serif" font-size="12">', *parts, "</svg>\n"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("only", nargs="*", help="groups or workloads; by default, all")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--seconds", type=float, default=1.5, help="for each engine and workload")
    parser.add_argument("--chart", type=Path, help="write the models' and fusions' ratios as SVG")
    parser.add_argument("--target", choices=["avx2"], help="hold anyge and OpenVINO to this")
    arguments, rivals = parser.parse_args(), peers.installed_peers()
    if arguments.target:  # onnxruntime has no such switch, so it sits out
        os.environ["ONEDNN_MAX_CPU_ISA"] = arguments.target.upper()
        rivals = [name for name in rivals if name == "openvino"]
    groups = {}
    for group, name, export in workloads():
        if not arguments.only or {group, name} & set(arguments.only):
            groups.setdefault(group, {})[name] = export
    if not groups or not rivals:
        parser.error("no workload has that name" if rivals else "no peer is installed")
    print(", ".join(f"{peer} {version(peer)}" for peer in rivals))
    charted, real = {}, []
    for group, exports in groups.items():
        print(f"\n| {group}, ms | anyge | {' | '.join(rivals)} | ratio | FMA peak |")
        print("|---" + "|--:" * (len(rivals) + 3) + "|")
        ratios, notes = {}, []
        for name, export in exports.items():
            started = start(name, export, arguments.threads, arguments.target)
            ratios[name] = race(name, started, rivals, arguments.seconds)
            if group == "operators" and any(
                event[1] for event in started.model.profile(started.feeds, None, 0).timeline
            ):
                gain = gain_from_streams(started, arguments.seconds)
                notes.append(f"Streams make {name} {gain:.2f} times as fast as one stream.")
        mean = statistics.geometric_mean(ratios.values()) if all(ratios.values()) else 0
        print(f"\nThe geometric mean is {mean:.2f}.", *notes)
        charted |= ratios if group in (*REAL_MODELS, "fusion") else {}
        real += ratios.values() if group in REAL_MODELS else ()
    if real and all(real):
        print(f"\nOver the {len(real)} real models it is {statistics.geometric_mean(real):.2f}.")
    if arguments.chart and charted:
        arguments.chart.write_text(chart(charted), encoding="utf-8")


if __name__ == "__main__":
    main()
