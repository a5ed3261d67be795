"""Running a graph on any target: on this CPU if it can, and else under QEMU, as a C program."""

import io
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import ge
from ge._api import build
from ge._build.inputs import describe_inputs
from ge._build.opening import open_model
from ge._compiler.options import Options
from ge._runtime.extras import Variables
from ge._runtime.target import find_target
from ge._tools.deploy import emit_c

TOOLS = {"aarch64": "aarch64-linux-gnu-gcc", "x86_64": "x86_64-linux-gnu-gcc"}
MAIN = """
#include "net.h"
int main(void) {
    ge_model model;
    ge_tensor inputs[64], outputs[64];
    for (int n = 0; n < net_program.input_count; n++) {
        const ge_port *port = &net_program.ports[n];
        size_t size = port->element_bytes;
        inputs[n].rank = port->rank;
        for (int axis = 0; axis < port->rank; axis++)
            size *= inputs[n].shape[axis] = port->shape[axis];
        void *data = malloc(size + 1);
        if (fread(data, 1, size, stdin) != size) return 2;
        inputs[n].data = data;
    }
    if (ge_open(&model, &net_program, "net.weights", 2) || ge_run(&model, inputs, outputs))
        return fputs(model.error, stderr), 1;
    for (int n = 0; n < net_program.output_count; n++) {
        size_t size = net_program.ports[net_program.input_count + n].element_bytes;
        for (int axis = 0; axis < outputs[n].rank; axis++) size *= outputs[n].shape[axis];
        fwrite(outputs[n].data, 1, size, stdout);
    }
    return 0;
}
"""


def run_on(name, graph, inputs, folder):
    """The graph's outputs. Its sizes must be numbers."""
    target = find_target(name)
    if target.runs_here():
        return ge.compile(graph, options={"target": name}).run(inputs)
    if "avxvnni" in target.needs and find_target("avx512vnni").runs_here():
        # QEMU lacks it, but AVX-512 has the same instruction in another encoding.
        features = target.processor._replace(features="+avx512vl,+avx512vnni")
        twin = replace(target, name="avx512vnni", processor=features)
        offline = build(graph, describe_inputs(graph, {}), Options(twin))
        return open_model(offline, 2, Variables()).run(inputs)
    compiler, emulator = TOOLS[target.architecture], f"qemu-{target.architecture}"
    if target.needs & {"avx512f", "avxvnni"} or not all(map(shutil.which, (compiler, emulator))):
        pytest.skip(f"neither this CPU nor an emulator runs {name}")
    emit_c(graph, describe_inputs(graph, {}), Options(target), folder, "net")
    (folder / "main.c").write_text(MAIN)
    subprocess.run(
        [compiler, "-static", "main.c", "net.o", "-lm", "-pthread"], cwd=folder, check=True
    )
    data = b"".join(np.ascontiguousarray(array).tobytes() for array in inputs)
    written = io.BytesIO(
        subprocess.check_output([emulator, "-cpu", "max", "./a.out"], input=data, cwd=folder)
    )
    forms = [np.empty(info.shape, info.dtype) for info in ge.compile(graph).outputs]
    return [np.frombuffer(written.read(x.nbytes), x.dtype).reshape(x.shape) for x in forms]
