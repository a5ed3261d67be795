import dataclasses
import importlib
import json

import pytest
from pass_samples import AFTER, BEFORE, floats, graph_pass, register, rule

import ge
from ge import passes
from ge.es.all import Relu


def test_descriptors():
    edit = register(graph_pass(print), "Z", "BeforeInferShape")
    register(rule(print, print), "A")

    @passes.register_decompose_pass(name="M", stage=AFTER, op_types=("Relu", "Abs"))
    class Apart(passes.DecomposePass):
        pass

    first, second, third = passes.get_registered_passes()
    assert (first.pass_name, first.stage, first.cls) == ("Z", BEFORE, edit)
    assert [x.kind for x in (first, second, third)] == [
        "fusion_base",
        "pattern_fusion",
        "decompose",
    ]
    assert Apart.__ge_pass_descriptor__ is third and Apart.op_types == ["Relu", "Abs"]
    key = f"{__name__}:Apart:M"
    assert json.loads(json.dumps(passes.get_registered_pass_dicts()))[2] == {
        "descriptor_key": key,
        "pass_name": "M",
        "module_name": __name__,
        "class_name": "Apart",
        "stage": "AfterInferShape",
        "kind": "decompose",
        "op_types": ["Relu", "Abs"],
    }
    assert passes.get_registered_pass_by_descriptor_key(key) is third
    with pytest.raises(dataclasses.FrozenInstanceError):
        third.kind = "other"
    passes.clear_registered_passes()
    assert passes.get_registered_pass_by_descriptor_key(key) is None


def test_the_submodules_of_ge():
    for module, name in {
        "base": "PassContext",
        "pattern": "Pattern",
        "registry": "register_fusion_pass",
        "replacement": "create_replacement",
        "fuse_inspector": "can_fuse",
    }.items():
        assert getattr(importlib.import_module(f"ge.passes.{module}"), name) is getattr(
            passes, name
        )
    assert callable(ge.passes.pattern) and ge.passes.bootstrap.load_pass_plugins() == []


def test_bad_registrations():
    register(graph_pass(print), "Taken")
    with pytest.raises(ValueError, match='already a pass "Taken"'):
        register(graph_pass(print), "Taken")
    with pytest.raises(TypeError, match="subclass of FusionBasePass"):
        register(dict)
    with pytest.raises(ValueError, match='stage "Late" is not one of BeforeInferShape'):
        register(graph_pass(print), stage="Late")
    with pytest.raises(ValueError, match="needs a name"):
        register(graph_pass(print), "")
    with pytest.raises(TypeError, match="subclass of DecomposePass"):
        passes.register_decompose_pass(name="D", stage=AFTER, op_types=["Relu"])(graph_pass(print))
    for op_types, error in (
        ([], ValueError),
        ("Relu", TypeError),
        ([""], TypeError),
        ([1], TypeError),
    ):
        with pytest.raises(error, match="op_types"):
            passes.register_decompose_pass(name="D", stage=AFTER, op_types=op_types)
    assert len(passes.get_registered_passes()) == 1


@pytest.mark.parametrize(
    ("members", "problem"),
    [
        ({"run": lambda self, graph, context: 0}, "cannot define run"),
        ({"patterns": lambda self: []}, "both @pattern methods and patterns"),
        ({"only": passes.pattern(lambda self: 0)}, r"only must .* \(self, inputs\)"),
        ({"meet_requirements": lambda self: 0}, "meet_requirements must"),
        ({"meet_requirements": lambda self, a, b, c: 0}, "meet_requirements must"),
        ({"replacement": lambda self, match, context, more: 0}, "replacement must"),
        ({"replacement": lambda self, inputs, match, ctx: 0}, "replacement must"),
        ({"replacement": None}, "replacement must be a method"),
    ],
)
def test_a_bad_hook_fails_at_the_class_definition(members, problem):
    with pytest.raises(TypeError, match=problem):
        rule(print, print, **members)


def test_a_decompose_pass_cannot_define_run():
    with pytest.raises(TypeError, match="cannot define run"):
        type("Apart", (passes.DecomposePass,), {"run": lambda self, graph, context: 0})


def test_passes_run_once_by_stage_and_then_by_name():
    seen = []

    def note(graph, context):
        (relu, _), *_ = graph.outputs()
        seen.append((context.get_pass_name(), relu.get_output_desc(0).shape))

    for name, stage in zip("ACBZ", [*reversed(passes.PassStage)], strict=True):
        register(graph_pass(note), name, stage)
    register(graph_pass(note), "AA", AFTER)
    ge.compile(floats(Relu))
    assert seen == [("Z", []), *((name, [2, 3]) for name in ("AA", "B", "C", "A"))]
