"""What needs TensorFlow itself: its objects and folders, and its answer for each operator."""

import inspect

import numpy as np
import pytest

import ge
from ge.error import InputError, UnsupportedError
from ge.frontends.tensorflow import import_file, import_object, schema
from ge.frontends.tensorflow.converters import CONVERTERS
from ge.frontends.tensorflow.protos import attribute_value
from ge.frontends.tensorflow.scope import is_implied

tf = pytest.importorskip("tensorflow")
keras = pytest.importorskip("keras")
layers, raw, random = keras.layers, tf.raw_ops, np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape).astype(np.float32)


def agree(found, wanted):
    for ours, theirs in zip(found, tf.nest.flatten(wanted), strict=True):
        np.testing.assert_allclose(ours, np.asarray(theirs), 1e-4, 1e-4, strict=True)


def test_mobilenet():
    keras.utils.set_random_seed(0)
    model, x = keras.applications.MobileNet(weights=None), normal(2, 224, 224, 3)
    # With the initial statistics the activations vanish, and any engine would agree.
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(x, training=True)
    wanted = model(x).numpy()
    assert wanted.std() > 1e-4
    (found,) = ge.compile(model).run([x])
    np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-6)


RECURRENT = {
    "lstm": lambda: [layers.LSTM(16, return_sequences=True), layers.LSTM(8), layers.Dense(3)],
    "gru": lambda: [layers.Bidirectional(layers.GRU(8, return_sequences=True))],
    "masked": lambda: [layers.Masking(), layers.SimpleRNN(4), layers.Dropout(0.5)],
    "convolved": lambda: [layers.Conv1D(4, 3, padding="causal"), layers.LayerNormalization()],
}


@pytest.mark.parametrize("name", RECURRENT)
def test_sequences_of_any_length(name):
    model = keras.Sequential([keras.Input([None, 5]), *RECURRENT[name]()])
    compiled = ge.compile(model)
    for x in (normal(1, 1, 5), normal(3, 20, 5)):
        x[1:, 7:] = 0
        agree(compiled.run([x]), model(x))


def attention_model():
    tokens, extra = keras.Input([6], dtype="int32", name="tokens"), keras.Input([8], name="extra")
    x = layers.Embedding(20, 8)(tokens)
    x = layers.GlobalAveragePooling1D()(layers.MultiHeadAttention(2, 4)(x, x))
    outputs = {"z": layers.Dense(2, "gelu")(x + extra), "a": layers.Dense(3, "softmax")(x)}
    feeds = {"tokens": random.integers(0, 20, (2, 6), np.int32), "extra": normal(2, 8)}
    return keras.Model({"tokens": tokens, "extra": extra}, outputs), feeds


@pytest.mark.parametrize("form", ["object", "folder", "file", "loaded", "keras"])
def test_named_inputs_and_outputs(form, tmp_path):
    model, feeds = attention_model()
    model.export(tmp_path / "saved", verbose=False)
    model.save(tmp_path / "model.keras")
    compiled = ge.compile(
        {
            "object": lambda: model,
            "folder": lambda: tmp_path / "saved",
            "file": lambda: tmp_path / "saved/saved_model.pb",
            "loaded": lambda: tf.saved_model.load(tmp_path / "saved"),
            "keras": lambda: tmp_path / "model.keras",
        }[form]()
    )
    wanted = model(feeds)
    agree(compiled.run(feeds), [wanted[each.name] for each in compiled.outputs])


def test_a_saved_recurrent_model_and_its_signatures(tmp_path):
    model, x = keras.Sequential([keras.Input([4, 5]), layers.LSTM(3)]), normal(2, 4, 5)
    model.export(tmp_path, verbose=False)
    agree(ge.compile(import_file(tmp_path, signature="serve")).run([x]), model(x))
    with pytest.raises(InputError, match=r'no signature "other": it has .*serve'):
        import_file(tmp_path, signature="other")


def test_functions():
    weight, bias = tf.Variable(normal(3, 3)), tf.constant(normal(300, 3))

    def repeated(x, unused):
        for _ in tf.range(tf.shape(x)[0]):
            x = tf.tanh(x @ weight)
        return x + bias[0]

    specifications, x = [tf.TensorSpec([None, 3]), tf.TensorSpec([])], normal(4, 3)
    function = tf.function(repeated, input_signature=specifications)
    for source in (function, function.get_concrete_function()):
        agree(ge.compile(source).run({"x": x, "unused": np.float32(0)}), function(x, 0.0))
    with pytest.raises(InputError, match="input_signature"):
        ge.compile(tf.function(repeated))


def test_an_assignment_is_refused():
    total = tf.Variable(0.0)

    @tf.function(input_signature=[tf.TensorSpec([])])
    def count(x):
        total.assign_add(x)
        return x

    with pytest.raises(UnsupportedError, match="AssignAddVariableOp"):
        ge.compile(count)


@pytest.mark.parametrize("form", ["function", "graph", "saved", "frozen"])
def test_assertions_that_nothing_reads(form, tmp_path):
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    module = tf.Module()
    module.limit = tf.Variable(3.0)

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def bounded(x):
        for item in x:
            if item > 0:
                tf.debugging.assert_less(item, module.limit, message="too large")
        return -x

    module.bounded = bounded
    tf.saved_model.save(module, tmp_path, bounded)
    frozen = convert_variables_to_constants_v2(bounded.get_concrete_function())
    graph = import_object(frozen.graph, outputs=[frozen.outputs[0].name])
    sources = {"function": bounded, "graph": graph, "saved": tmp_path, "frozen": frozen}
    model, x = ge.compile(sources[form]), np.array([1, -9, 2], np.float32)
    with pytest.raises(InputError, match="too large"):
        model.run([x * 2])
    agree(model.run([x]), -x)


def test_graphs_as_objects_and_as_text(tmp_path):
    function = tf.function(lambda x: tf.map_fn(tf.reduce_sum, x))
    graph = function.get_concrete_function(tf.TensorSpec([2, 3])).graph
    tf.io.write_graph(graph, str(tmp_path), "graph.pbtxt")
    x = normal(2, 3)
    for source in (graph, graph.as_graph_def(), tmp_path / "graph.pbtxt"):
        agree(ge.compile(source).run([x]), x.sum(1))


UNARY = """Abs Acos Asin Asinh Atan Atanh Ceil Cos Cosh Digamma Elu Erf Erfc Exp Expm1 Floor Inv
    IsInf IsNan LeakyRelu Lgamma Log Log1p LogSoftmax Neg OnesLike Rank Reciprocal Relu Relu6 Rint
    Round Rsqrt Selu Shape Sigmoid Sign Sin Sinh Size Snapshot Softmax Softplus Softsign Sqrt Square
    Squeeze Tan Tanh ZerosLike LRN Acosh IsFinite"""
BINARY = """Add AddV2 Atan2 Div DivNoNan Equal FloorDiv FloorMod Greater GreaterEqual Less LessEqual
    Maximum Minimum Mod Mul MulNoNan NotEqual Pow RealDiv SquaredDifference Sub TruncateDiv
    TruncateMod"""
INTEGRAL = "BitwiseAnd BitwiseOr BitwiseXor Div FloorDiv FloorMod Mod TruncateDiv TruncateMod"


def by_position(name, *inputs):
    function = getattr(raw, name)
    return function(**dict(zip(inspect.signature(function).parameters, inputs, strict=False)))


def whole(x):
    return tf.cast(x * 9, tf.int32) * 2 + 1


CASES = {
    **{x: lambda a, b, x=x: by_position(x, a) for x in UNARY.split()},
    **{x: lambda a, b, x=x: by_position(x, a, b) for x in BINARY.split()},
    **{f"int {x}": lambda a, b, x=x: by_position(x, whole(a), whole(b)) for x in INTEGRAL.split()},
    "Digamma": lambda a, b: tf.math.digamma(abs(a) + 0.1),
    "reductions": lambda a, b: [
        *(by_position(x, a, [1, -1]) for x in ("Sum", "Mean", "Max", "Min", "Prod")),
        *(by_position(x, a > 0, 2, True) for x in ("All", "Any")),
        tf.argmin(a, 2, tf.int32),
        tf.reduce_mean(whole(a), 1),
        tf.cumsum(a, 1, exclusive=True, reverse=True),
        tf.math.cumprod(a, 2),
    ],
    "products": lambda a, b: [
        tf.matmul(a, b[0], adjoint_b=True),
        tf.einsum("abcd,abed->ace", a, b),
        tf.linalg.det(a[..., :4, :4]),
        tf.add_n([a, b, a]),
    ],
    "blocks": lambda a, b: [
        tf.nn.depth_to_space(a, 2),
        tf.nn.space_to_depth(a, 2),
        tf.nn.atrous_conv2d(a, b[:, :2], 2, "SAME"),
    ],
    "resizes": lambda a, b: [
        tf.image.resize(a, [7, 3]),
        tf.image.resize(a, [7, 3], "nearest"),
        raw.ResizeBilinear(images=a, size=[7, 3], align_corners=True),
        raw.ResizeNearestNeighbor(images=a, size=[7, 3]),
    ],
    "windows": lambda a, b: [
        tf.nn.conv2d_transpose(a, b[:1, :1], [2, 8, 8, 4], 2, "SAME"),
        tf.nn.conv2d_transpose(a, b, [2, 9, 11, 4], 2, "VALID"),
        tf.nn.conv3d_transpose(a[None], b[None], [1, 4, 8, 8, 4], 2, "SAME"),
        tf.nn.avg_pool3d(a[None], 3, 2, "SAME"),
        tf.nn.max_pool2d(a, 3, 2, "SAME"),
        tf.compat.v1.nn.fused_batch_norm(a, b[0, 0, 0], b[0, 0, 1]),
    ],
    "indexing": lambda a, b: [
        tf.gather(a, [[0, 1], [3, 2]], axis=2, batch_dims=1),
        tf.gather_nd(a, [[0, 1], [1, 3]]),
        tf.scatter_nd([[3], [3]], a, [5, 4, 4, 4]),
        tf.tensor_scatter_nd_update(a, [[1]], b[:1]),
        tf.boolean_mask(a, b > 0),
        tf.reverse_sequence(a, [2, 4], 1, 0),
        tf.math.unsorted_segment_sum(a, [2, 0], 3),
        tf.unique(whole(a[0, 0, 0] / 9)),
        tf.where(a > b, a, 0.0),
        raw.Select(condition=[True, False], x=a, y=b),
    ],
    "arrays": lambda a, b: [
        tf.pad(a, [[0, 0], [1, 2], [0, 0], [0, 1]], constant_values=3.0),
        tf.tile(a, [1, 2, 1, 1]),
        tf.slice(a, [0, 1, 0, 0], [-1, 2, 1, -1]),
        tf.clip_by_value(a, -0.5, 0.5),
        tf.shape_n([a, b[0]], tf.int64),
        tf.broadcast_to(a[:1], [3, 4, 4, 4]),
        tf.cast(a, tf.float16) + tf.constant([1.5] * 4, tf.float16),
        tf.bitwise.invert(whole(a)),
        tf.image.non_max_suppression(a[0, 0], b[0, 0, 0], 3),
    ],
    "lists": lambda a, b: [
        tf.scan(lambda total, x: total + x, a, reverse=True),
        tf.foldl(lambda total, x: total * x, a),
        tf.TensorArray(tf.float32, 3).scatter([2, 0], a).gather([0, 1]),
        tf.TensorArray(tf.float32, 2, element_shape=[3]).stack(),
    ],
}


@pytest.mark.parametrize("name", CASES)
def test_operator(name):
    function = tf.function(CASES[name], autograph=False)
    inputs = [normal(2, 4, 4, 4), normal(2, 4, 4, 4)]
    graph = import_object(
        function.get_concrete_function(*map(tf.TensorSpec.from_tensor, map(tf.constant, inputs)))
    )
    agree(ge.compile(graph).run(inputs), function(*inputs))


@pytest.mark.parametrize("op_type", sorted(CONVERTERS))
def test_a_converter_matches_tensorflows_definition(op_type):
    """Saving strips attributes that have their defaults, so ours must be the same."""
    from tensorflow.python.framework import op_def_registry

    definition, converter = op_def_registry.get(op_type), CONVERTERS[op_type]
    outputs = [each.name for each in definition.output_arg]
    assert len(outputs) < 2 or converter.outputs[: len(outputs)] == outputs
    for attribute in definition.attr:
        if not converter.takes(attribute.name):
            sample = tf.compat.v1.AttrValue(**{"type": 1} if "type" in attribute.type else {"i": 1})
            assert attribute.name in converter.hints or is_implied(attribute.name, sample)
        elif attribute.HasField("default_value"):
            ours = converter.signature.parameters[attribute.name].default
            theirs = attribute_value(attribute.default_value, str)
            if attribute.name == "dilations":
                assert (ours, set(theirs)) == ((), {1})
            else:
                assert (list(ours) if ours == () else ours) == pytest.approx(theirs), attribute.name


def test_the_schema_matches_tensorflows():
    pairs, seen = [(schema.GraphDef.DESCRIPTOR, tf.compat.v1.GraphDef.DESCRIPTOR)], set()
    for ours, theirs in pairs:
        for field in ours.fields:
            other = theirs.fields_by_name[field.name]
            assert (field.number, field.type) == (other.number, other.type)
            if field.enum_type:
                assert set(other.enum_type.values_by_name) == set(field.enum_type.values_by_name)
            if field.message_type and field.message_type.full_name not in seen:
                seen.add(field.message_type.full_name)
                pairs.append((field.message_type, other.message_type))
        missing = set(theirs.fields_by_name) - set(ours.fields_by_name)
        assert missing <= {"resource_handle_val", "variant_val", "deprecation"}
