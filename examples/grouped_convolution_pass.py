"""A decompose pass that turns a grouped convolution into one plain convolution for each group.

Run this file, or put it on ASCEND_GE_PY_PASS_PATH to apply the pass to every build.
"""

import numpy as np

import ge
from ge import passes
from ge.es import GraphBuilder
from ge.es.math import ConcatV2, Split
from ge.es.nn import Conv2D
from ge.graph import Format

MOST_GROUPS = 8
KEPT = ("strides", "pads", "dilations")


def layouts(node):
    """Of the image and the filter. A format at a port overrides the attribute."""
    image, weights = (node.get_input_desc(n).format.name.removeprefix("FORMAT_") for n in (0, 1))
    if image == "ND":
        image = node.get_attr("data_format") if node.has_attr("data_format") else "NHWC"
    if weights == "ND":
        weights = "HWCN" if image == "NHWC" else "NCHW"
    return image, weights


@passes.register_decompose_pass(
    name="SplitGroupedConvolution", stage=passes.PassStage.AFTER_INFER_SHAPE, op_types=["Conv2D"]
)
class SplitGroupedConvolution(passes.DecomposePass):
    def meet_requirements(self, node, context):
        groups = node.get_attr("groups") if node.has_attr("groups") else 1
        context.set_error_message(f"groups is {groups}, and not 2 to {MOST_GROUPS}")
        return 2 <= groups <= MOST_GROUPS

    def replacement(self, node):
        groups, (image, weights) = node.get_attr("groups"), layouts(node)
        attributes = {name: node.get_attr(name) for name in KEPT if node.has_attr(name)}
        builder = GraphBuilder("groups")

        # The replacement has one input for each distinct tensor that enters the node.
        sources = [port.source for port in node.inputs if port.source]
        distinct = list(dict.fromkeys(sources))
        inputs = builder.create_inputs(len(distinct))
        x, filter, *bias = (inputs[distinct.index(source)] for source in sources)

        images = Split(image.index("C"), x, groups)
        filters = Split(weights.index("N"), filter, groups)
        biases = Split(0, bias[0], groups) if bias else [None] * groups
        for each in filters:
            each.set_format(Format[f"FORMAT_{weights}"])
        parts = [
            Conv2D(*operands, None, data_format=image, **attributes)
            for operands in zip(images, filters, biases, strict=True)
        ]
        # An imported node may have these, which decide its pads for images of open size.
        for name in ("auto_pad", "padding"):
            for part in parts if node.has_attr(name) else ():
                builder.set_node_attr_string(part, name, node.get_attr(name))
        graph = builder.build_and_reset([ConcatV2(parts, image.index("C"))])
        passes.infer_shape(graph, node)
        return graph


def with_numpy(x, filter, bias, groups):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))
    pairs = zip(np.split(windows, groups, 1), np.split(filter, groups), strict=True)
    parts = [np.einsum("nchwij,ocij->nohw", *pair) for pair in pairs]
    return np.concatenate(parts, 1) + bias[:, None, None]


def main():
    random = np.random.default_rng(0)
    shapes = (1, 6, 7, 7), (9, 2, 3, 3), (9,)
    x, filter, bias = (random.standard_normal(shape, np.float32) for shape in shapes)

    builder = GraphBuilder("grouped")
    image = builder.create_input(0, shape=x.shape)
    y = Conv2D(
        image, filter, bias, None, strides=[1] * 4, pads=[1] * 4, groups=3, data_format="NCHW"
    )
    graph = builder.build_and_reset([y])

    report = passes.verify(SplitGroupedConvolution, graph)
    print(report)
    assert report.ok
    assert [node.type for node in report.result.graph.get_all_nodes()].count("Conv2D") == 3

    np.testing.assert_allclose(ge.compile(graph)(x), with_numpy(x, filter, bias, 3), 1e-4, 1e-4)


if __name__ == "__main__":
    main()
