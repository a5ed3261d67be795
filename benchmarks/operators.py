"""Single operators and awkward sizes, as ONNX text. They show what whole models average away."""

import numpy as np
import onnx

SAME = "pads=[1,1,1,1]"


def _case(inputs, body, outputs="y", **weights):
    """`weights` gives the shape of each random constant."""

    def build():
        results = ", ".join(f"float[] {name}" for name in outputs.split())
        header = '<ir_version: 10, opset_import: ["" : 17]>'
        model = onnx.parser.parse_model(f"{header} g ({inputs}) => ({results}) {{ {body} }}")
        for output in model.graph.output:
            output.type.tensor_type.ClearField("shape")
        random = np.random.default_rng(0)
        for name, shape in weights.items():
            array = random.standard_normal(shape, np.float32) / 8
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        return model

    return build


def _suppression():
    """A detector's 8,400 boxes in 80 classes, of which about one score in a thousand counts."""
    limits = "most = Constant<value_ints=[100]>() overlap = Constant<value_floats=[0.5]>()"
    body = f"""{limits} least = Constant<value_floats=[3.1]>()
        kept = NonMaxSuppression(boxes, scores, most, overlap, least) y = Cast<to=1>(kept)"""
    return _case("float[1,8400,4] boxes, float[1,80,8400] scores", body)


def _branches(count):
    chains = (
        f"a{n} = Mul(x, w{n}) b{n} = CumSum(a{n}, zero) c{n}, i{n} = TopK(b{n}, many)"
        for n in range(count)
    )
    names = ", ".join(f"c{n}" for n in range(count))
    constants = "zero = Constant<value_int=0>() many = Constant<value_ints=[512]>()"
    body = f"{constants} {' '.join(chains)} y = Sum({names})"
    return _case("float[4096] x", body, **{f"w{n}": (4096,) for n in range(count)})


# fmt: off
OPERATORS = {
    "matmul_2048": _case("float[2048,2048] a, float[2048,2048] b", "y = MatMul(a, b)"),
    "matmul_odd": _case("float[333,1021] x", "y = MatMul(x, w)", w=(1021, 777)),
    "matmul_deep": _case("float[256,16384] x", "y = MatMul(x, w)", w=(16384, 512)),
    "matmul_transposed": _case("float[1024,512] a, float[768,1024] b", "y = Gemm<transA=1, transB=1>(a, b)"),
    "matmul_few_rows": _case("float[3,4096] x", "y = MatMul(x, w)", w=(4096, 4096)),
    "matmul_few_rows_fed": _case("float[4,2048] a, float[2048,2048] b", "y = MatMul(a, b)"),
    "matrix_vector": _case("float[4096,4096] a, float[4096] b", "y = MatMul(a, b)"),
    "conv_3x3_batch": _case("float[4,96,45,45] x", f"y = Conv<{SAME}>(x, w)", w=(96, 96, 3, 3)),
    "conv_5x5_strided": _case("float[1,24,99,99] x", "y = Conv<strides=[2,2]>(x, w)", w=(72, 24, 5, 5)),
    "conv_grouped": _case("float[1,256,28,28] x", f"y = Conv<group=32, {SAME}>(x, w)", w=(256, 8, 3, 3)),
    "conv_depthwise_7x7": _case("float[1,192,28,28] x", "y = Conv<group=192, pads=[3,3,3,3]>(x, w)", w=(192, 1, 7, 7)),
    "conv_1d": _case("float[1,256,2001] x", "y = Conv<strides=[2]>(x, w)", w=(256, 256, 3)),
    "conv_transposed": _case("float[1,128,32,32] x", f"y = ConvTranspose<strides=[2,2], {SAME}>(x, w)", w=(128, 64, 4, 4)),
    "max_pool": _case("float[1,64,112,112] x", f"y = MaxPool<kernel_shape=[3,3], strides=[2,2], {SAME}>(x)"),
    "average_pool": _case("float[1,192,35,35] x", f"y = AveragePool<kernel_shape=[3,3], {SAME}>(x)"),
    "mean_outer": _case("float[64,512,96] x", "y = ReduceMean<axes=[0,1]>(x)"),
    "mean_all": _case("float[4000037] x", "a = Abs(x) y = ReduceMean(a)"),
    "max_short_rows": _case("float[500000,3] x", "y = ReduceMax<axes=[1]>(x)"),
    "softmax_short_rows": _case("float[100000,10] x", "y = Softmax(x)"),
    "to_planes": _case("float[720,1280,3] x", "y = Transpose<perm=[2,0,1]>(x)"),
    "transpose": _case("float[1500,1500] x", "y = Transpose(x)"),
    "top_k": _case("float[8,50257] x", "k = Constant<value_ints=[50]>() y, i = TopK(x, k)"),
    "suppression": _suppression(),
    "branches": _branches(4),
}
# fmt: on
