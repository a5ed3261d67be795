"""Every way of joining a kernel asks the rules, and `explain()` names the one that objects."""

import pytest
from support import assert_same, graph_of, random

import ge
from ge._compiler.cpu.capacity import CacheCapacity
from ge.es import all as es

WEIGHT = random(64, 64)


def it_would_have_two_reductions(join):
    return sum(bool(stage.reduction) for stage in join.joined.axes) > 1


@pytest.mark.parametrize(
    ("function", "other"),
    [
        (lambda x: [es.ReduceSum(x - es.ReduceMax(x, [1], keep_dims=True), [1])], "its reader"),
        (lambda x: [es.ReduceSum(x, [1]), es.ReduceMax(x, [1])], "a sibling"),
        (lambda x: [es.Relu(x @ WEIGHT), es.Tanh(x @ -WEIGHT)], "a sibling"),
    ],
    ids=["reader", "sibling", "twin products"],
)
def test_a_rule_keeps_kernels_apart(function, other, monkeypatch):
    x = random(128, 64)
    fused = ge.compile(graph_of(function, x))
    monkeypatch.setattr(CacheCapacity, "rules", (it_would_have_two_reductions,))
    apart = ge.compile(graph_of(function, x))
    assert (len(fused.kernels), len(apart.kernels)) == (1, 2)
    assert f"not fused with {other}: it would have two reductions" in apart.explain()
    assert_same(apart.run([x]), fused.run([x]), 1e-5)


def test_an_activation_stays_with_its_product_before_a_depthwise_convolution():
    def layers(x):
        x = es.Tanh(es.Conv2D(x, random(1, 1, 128, 64), strides=[1] * 4, pads=[0] * 4))
        return es.Conv2D(x, random(3, 3, 1, 64), strides=[1] * 4, pads=[1] * 4, groups=64)

    model = ge.compile(graph_of(layers, ((2, 28, 28, 128), "float32")))
    assert any("Tanh" in node for node in model.kernels[0].nodes)
    assert "computing the borders of tiles twice would cost more" in model.explain()


def test_a_large_and_cheap_layer_is_computed_with_its_border_and_never_stored():
    def bottleneck(x):
        x = es.Relu(es.Conv2D(x, random(1, 1, 16, 96), strides=[1] * 4, pads=[0] * 4))
        x = es.Conv2D(x, random(3, 3, 1, 96), strides=[1, 2, 2, 1], pads=[1] * 4, groups=96)
        return es.Conv2D(x, random(1, 1, 96, 24), strides=[1] * 4, pads=[0] * 4)

    graph, x = graph_of(bottleneck, ((1, 112, 112, 16), "float32")), random(1, 112, 112, 16)
    model = ge.compile(graph)
    assert (len(model.kernels), model.arena_bytes) == (1, 0)
    assert_same(model(x), ge.compile(graph, options={"fusion": False})(x), 1e-3)


def test_open_sizes_get_the_kernels_of_fixed_ones():
    def pyramid(x):
        levels = [x]
        for _ in range(6):
            levels.append(
                es.MaxPool(levels[-1], ksize=[1, 3, 3, 1], strides=[1, 2, 2, 1], padding="SAME")
            )
        return es.Tanh(levels[-1] * 3) + 1

    fixed, opened = ((1, 4096, 4096, 8), "float32"), ((1, "h", "w", 8), "float32")
    models = [ge.compile(graph_of(pyramid, x)) for x in (fixed, opened)]
    assert "grow too large" not in models[1].explain()
    assert len(models[1].kernels) <= len(models[0].kernels)
