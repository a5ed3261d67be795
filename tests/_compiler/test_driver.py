from dataclasses import replace

import numpy as np
import pytest
from support import graph_of, random, request_for

import ge
from ge._base.symbolic import Index
from ge._build.lowering import lower_graph
from ge._build.pipeline import CPU_STEPS, run_pipeline
from ge._compiler.driver import run_steps
from ge._compiler.loops.stages import Stage
from ge._compiler.loops.values import Apply, literal
from ge._compiler.options import Options
from ge._compiler.timing import timings
from ge.error import InputError
from ge.es import all as es

NAMES = [step.__name__ for step in CPU_STEPS]


def softmax(shape=(4, 8)):
    return graph_of(lambda x: es.SoftmaxV2(x) @ random(8, 8), (list(shape), "f4"))


def test_each_step_is_timed_even_if_the_cache_has_the_code(cache):
    ge.compile(softmax())
    with timings() as seconds:
        ge.compile(softmax())
    assert [name for name in seconds if name in NAMES] == NAMES


def test_the_program_is_printed_after_the_steps_that_are_named(monkeypatch, capsys):
    monkeypatch.setenv("GE_PRINT_AFTER", "inline_stages,emit_llvm")
    ge.compile(softmax())
    inlined, emitted = capsys.readouterr().err.split("# After ")[1:]
    assert inlined.startswith("inline_stages") and "exp(x0[i0, i1] - t1[i0])" in inlined
    assert emitted.startswith("emit_llvm") and "define void @run(" in emitted
    monkeypatch.setenv("GE_PRINT_AFTER", "all")
    ge.compile(graph_of(lambda x: es.Sort(x).y1, random(5)))
    assert capsys.readouterr().err.count("# After ") == len(NAMES)
    monkeypatch.setenv("GE_PRINT_AFTER", "inline")
    with pytest.raises(InputError, match=r'no step "inline".* inline_stages'):
        ge.compile(softmax())


def with_body(change):
    def faulty_step(plan, options):
        (old,) = plan.outputs
        return plan.replacing({old: Stage(old.shape, change(plan.inputs[0], *old.indices))})

    return faulty_step


@pytest.mark.parametrize("shape", [(4, 8), ("m", "n")])
@pytest.mark.parametrize(
    ("step", "problem"),
    [
        (lambda plan, _: replace(plan, stages=plan.stages[::-1]), "does not come before it"),
        (with_body(lambda x, i, j: x[i, Index(7, 8)]), "i7, which is not its own"),
        (with_body(lambda x, i, j: x[i, j + 1]), r"reads index i1 \+ 1"),
        (
            with_body(lambda x, i, j: Apply("add", x.dtype, x[i, j], literal(1, np.dtype("i4")))),
            "mixes the types",
        ),
    ],
)
def test_the_verifier_names_the_step_that_breaks_a_plan(shape, step, problem):
    plan = run_pipeline(request_for(graph_of(lambda x: -x * x, (list(shape), "f4"))), lower_graph)
    with pytest.raises(AssertionError, match=f"after {step.__name__}, .*{problem}"):
        run_steps([step], plan, Options())


def test_explain_gives_the_names_of_the_rules():
    graph = graph_of(
        lambda x: (y := es.Exp(x)) - es.ReduceSum(y, [0]) @ random(600, 600), random(900, 600)
    )
    text = ge.compile(graph).explain()
    assert "not inlined: computing it again would cost more than reading it" in text
    assert "not fused with its reader: " in text
