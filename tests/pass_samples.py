"""Small passes and graphs for the tests of `ge.passes`."""

import numpy as np
from support import graph_of

from ge import passes

BEFORE, AFTER = passes.PassStage.BEFORE_INFER_SHAPE, passes.PassStage.AFTER_INFER_SHAPE


def floats(function, count=1, shape=(2, 3)):
    return graph_of(function, *[(shape, np.float32)] * count)


def types(graph):
    """Of the operators, in the graph's order."""
    every = (node.type for node in graph.get_all_nodes())
    return [each for each in every if each not in ("Data", "Const", "NetOutput")]


def node_of(graph, op_type):
    (node,) = (node for node in graph.get_all_nodes() if node.type == op_type)
    return node


def rule(before, after, *switches, **methods):
    """A pattern pass from two functions of `inputs`. A switch is such as "commutative"."""
    config = passes.PatternMatcherConfigBuilder()
    for switch in switches:
        getattr(config, f"enable_{switch}_match")()
    members = {
        "__init__": lambda self: passes.PatternFusionPass.__init__(self, config.build()),
        "only": passes.pattern(lambda self, inputs: before(inputs)),
        "replacement": lambda self, inputs: after(inputs),
    }
    return type("Rule", (passes.PatternFusionPass,), members | methods)


def graph_pass(run):
    members = {"run": lambda self, graph, context: run(graph, context)}
    return type("Edit", (passes.FusionBasePass,), members)


def register(cls, name="Sample", stage=AFTER):
    return passes.register_fusion_pass(name=name, stage=stage)(cls)


def reasons(fusion_pass, graph):
    """Of a pass that must leave the graph as it is."""
    result = passes.explain(fusion_pass, graph)
    assert (result.effect_times, types(result.graph)) == (0, types(graph))
    return [miss.reason for miss in result.misses]


def verified(fusion_pass, graph, inputs=None):
    """The graph after a pass that must change it, but not its results."""
    report = passes.verify(fusion_pass, graph, inputs)
    assert report.ok and report.result.effect_times, report
    return report.result.graph
