"""A pattern pass that turns a matrix product and the Add after it into one GEMM.

Run this file, or put it on ASCEND_GE_PY_PASS_PATH to apply the pass to every build.
"""

import numpy as np

import ge
from ge import passes
from ge.es import GraphBuilder
from ge.es.math import GEMM, BatchMatMul, BatchMatMulV2, MatMul, MatMulV2
from ge.es.nn import Relu

# An imported model has the last two.
PRODUCTS = MatMul, BatchMatMul, MatMulV2, BatchMatMulV2


@passes.register_fusion_pass(name="MatMulAddToGemm", stage=passes.PassStage.AFTER_INFER_SHAPE)
class MatMulAddToGemm(passes.PatternFusionPass):
    def __init__(self):
        super().__init__(passes.PatternMatcherConfigBuilder().enable_commutative_match().build())

    def patterns(self):
        for product in PRODUCTS:
            builder = GraphBuilder(product.__name__)
            a, b, c = builder.create_inputs(3)
            graph = builder.build_and_reset([product(a, b) + c])
            yield passes.Pattern(graph).capture_tensor(a).capture_tensor(b).capture_tensor(c)

    def meet_requirements(self, match_result, context):
        tensors = map(match_result.get_captured_tensor, range(3))
        a, b, c = (each.node.get_output_desc(each.index) for each in tensors)
        if len(a.shape) != 2 or len(b.shape) != 2:
            context.set_error_message(f"GEMM takes matrices, not {a.shape} and {b.shape}")
        elif not a.data_type == b.data_type == c.data_type:
            context.set_error_message("the operands differ in type")
        return not context.get_error_message()

    def replacement(self, inputs, match_result):
        product = match_result.get_matched_nodes()[0]
        stem = "adj" if product.type.startswith("Batch") else "transpose"
        first, second = (
            product.has_attr(x) and product.get_attr(x) for x in (f"{stem}_x1", f"{stem}_x2")
        )
        return GEMM(*inputs[:3], 1, 1, transpose_a=first, transpose_b=second)


def main():
    random = np.random.default_rng(0)
    shapes = (5, 8), (8, 16), (16,), (4, 16), (4,)
    x, w1, b1, w2, b2 = (random.standard_normal(shape, np.float32) for shape in shapes)

    builder = GraphBuilder("two_layers")
    hidden = Relu(MatMul(builder.create_input(0, shape=["batch", 8]), w1) + b1)
    bias_first = builder.create_const(b2) + MatMul(hidden, w2, transpose_x2=True)
    graph = builder.build_and_reset([bias_first])

    report = passes.verify(MatMulAddToGemm, graph)
    print(report)
    assert report.ok and report.result.effect_times == 2

    model = ge.compile(graph)
    print(model.explain())
    assert any("GEMM" in node for kernel in model.kernels for node in kernel.nodes)
    np.testing.assert_allclose(model(x), np.maximum(x @ w1 + b1, 0) @ w2.T + b2, 1e-4, 1e-4)


if __name__ == "__main__":
    main()
