"""Compile kernels for GPUs down to cubins, which needs no GPU, and check what ptxas made of them.

    python benchmarks/cubins.py [suite] [cases] [workloads] [FOLDER ...] [--only PATTERN]

`suite` is the ONNX standard's cases, which also run in Triton's interpreter, since some compile
only once they are called. `cases` are those of tests/gpu_cases.py, and `workloads` are the modules
of benchmarks/run.py. A folder holds model.onnx and inputs.npz.

It fails if a kernel does not compile, spills registers or exceeds shared memory, or if a matrix
product has no tensor-core instruction. Equal kernels compile once, and Triton's cache keeps them.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple
from unittest import mock

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import numpy as np
from children import Failure, in_children
from gpu_checks import check_standard_case, standard_cases

import ge
from ge._compiler.loops.kernels import Contraction
from ge._compiler.loops.values import Literal

# The shared memory is the least of any card of that generation, such as an RTX 3090 among sm_8x.
SHARED_BYTES = {80: 99 * 1024, 90: 227 * 1024}


class Forms(NamedTuple):
    recipes: tuple
    is_product: bool


class Report(NamedTuple):
    position: int  # of the form that was chosen
    registers: int
    spilled_bytes: int
    shared_bytes: int
    instructions: frozenset  # those of tensor cores


def compile_folder(folder):
    shapes = {name: array.shape for name, array in np.load(folder / "inputs.npz").items()}
    ge.compile(folder / "model.onnx", shapes, device="cuda")


def compile_workload(workload):
    from run import export_module

    with tempfile.TemporaryDirectory() as folder:
        export_module(workload, Path(folder))
        compile_folder(Path(folder))


def compile_case(build):
    ge.compile(build()[0], device="cuda")


def models_of(source):
    """By name, a function that compiles each."""
    if source == "suite":
        return {x.name: partial(check_standard_case, x, 1) for x in standard_cases()}
    if source == "cases":
        from gpu_cases import CASES

        return {name: partial(compile_case, build) for name, build in CASES.items()}
    if source == "workloads":
        from modules import WORKLOADS

        return {x.name: partial(compile_workload, x) for x in WORKLOADS}
    return {Path(source).name: partial(compile_folder, Path(source))}


def is_matrix_product(stage):
    """Not a vector times a matrix, nor a filling times one, as in the DFT of a real signal."""
    if not (isinstance(stage, Contraction) and stage.rows):
        return False
    return not isinstance(getattr(stage.left.source, "body", None), Literal)


def kernels_of(work, wide):
    """What became of a model, and the forms of each kernel that it loaded."""
    from ge._compiler.gpu.run.engine import GpuEngine

    with mock.patch.object(GpuEngine, "load", autospec=True, side_effect=GpuEngine.load) as load:
        outcome = work() or "compiled"
    return outcome, [
        Forms(
            tuple(form.recipe for form in launch.forms(wide)),
            any(map(is_matrix_product, launch.kernel.axes)),
        )
        for call in load.call_args_list
        for launch in call.args[1].module.launches
    ]


def report_on(job):
    import triton

    from ge._compiler.gpu.run.kernels import Card, fitted

    (recipes, is_product), capability = job
    position, cubin = fitted(recipes, Card(capability, SHARED_BYTES[capability]))
    assembly = ""
    if is_product:
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(cubin.kernel.asm["cubin"])
            command = [triton.knobs.nvidia.nvdisasm.path, "--print-code", file.name]
            assembly = subprocess.check_output(command, text=True, stderr=subprocess.PIPE)
    return Report(position, *cubin[1:], frozenset(re.findall(r"\b[A-Z]+MMA\b", assembly)))


def problem_of(forms, report):
    if isinstance(report, Failure):
        return report.message
    if report.spilled_bytes:
        return f"it spills {report.spilled_bytes} bytes"
    return "it has no tensor-core instruction" * (forms.is_product and not report.instructions)


def summary(reports):
    sound = [report for report in reports if not isinstance(report, Failure)]
    instructions = Counter(x for report in sound for x in sorted(report.instructions))
    return (
        f"{len(sound)} of {len(reports)} compiled, "
        f"{sum(x.position > 0 for x in sound)} with smaller tiles than scheduled; "
        f"{sum(x.spilled_bytes > 0 for x in sound)} spill; "
        f"at most {max((x.registers for x in sound), default=0)} registers and "
        f"{max((x.shared_bytes for x in sound), default=0):,} bytes of shared memory; "
        f"tensor cores: {dict(instructions)}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sources", nargs="*", default=["cases", "workloads", "suite"])
    parser.add_argument("--only", default="", help="a regular expression for the models' names")
    parser.add_argument("--sm", type=int, nargs="+", choices=SHARED_BYTES, default=[*SHARED_BYTES])
    parser.add_argument("--wide", action="store_true", help="with the indices of huge tensors")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    models = {name: x for source in arguments.sources for name, x in models_of(source).items()}
    names = [name for name in models if re.search(arguments.only, name)]
    if not names:
        parser.error("no model has such a name")

    # Triton chooses its interpreter as it is imported, so only the children import it.
    os.environ["TRITON_INTERPRET"] = "1"
    outcomes, users, problems = Counter(), defaultdict(list), 0
    for name, found in in_children(
        lambda name: kernels_of(models[name], arguments.wide), names, arguments.workers
    ):
        if isinstance(found, Failure):
            print(f"{name}: {found.message}", flush=True)
            found, problems = ("failed", []), problems + 1
        outcomes[found[0]] += 1
        for forms in found[1]:
            users[forms].append(name)
    print(f"Triton {version('triton')}, {len(names)} models: {dict(outcomes)}")
    launches, products = sum(map(len, users.values())), sum(x.is_product for x in users)
    print(f"{launches} kernels, {len(users)} different, {products} matrix products", flush=True)

    os.environ["TRITON_INTERPRET"] = "0"
    for capability in arguments.sm:
        reports, jobs = [], [(forms, capability) for forms in users]
        for (forms, _), report in in_children(report_on, jobs, arguments.workers):
            reports.append(report)
            if problem := problem_of(forms, report):
                problems += 1
                name = forms.recipes[0].name
                print(f"sm_{capability}, {name} of {users[forms][0]}: {problem}", flush=True)
        print(f"sm_{capability}: {summary(reports)}", flush=True)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
