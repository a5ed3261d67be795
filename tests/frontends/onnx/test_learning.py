"""ai.onnx.ml, against onnxruntime: what skl2onnx writes, and the cases that it never does."""

import warnings

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from skl2onnx import to_onnx
from skl2onnx.common import data_types
from sklearn import ensemble, impute, linear_model, naive_bayes, pipeline, preprocessing, svm, tree
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from support import check_onnx_model, random

import ge
from ge.error import GraphError, InputError
from ge.frontends.onnx.forests import MODES

X = random(150, 6)
SIGNAL = X[:, 0] + X[:, 1] * X[:, 2]
TARGETS = {
    "two": (SIGNAL > 0).astype(np.int64) * 5,
    "names": np.array(["low", "middle", "high"])[np.digitize(SIGNAL, [-0.5, 0.5])],
    "number": SIGNAL,
    "numbers": np.stack([SIGNAL, X[:, 3]], 1),
}


def converted(estimator, x, y=None, **arguments):
    with warnings.catch_warnings(action="ignore"):
        example = None if "initial_types" in arguments else x[:1]
        return to_onnx(
            estimator.fit(x, y), example, target_opset={"": 18, "ai.onnx.ml": 3}, **arguments
        )


@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (tree.DecisionTreeClassifier(), "two"),
        (ensemble.RandomForestClassifier(11, random_state=0), "two"),
        (ensemble.RandomForestClassifier(19, max_depth=4, random_state=0), "names"),
        (ensemble.ExtraTreesRegressor(9), "numbers"),
        (ensemble.GradientBoostingClassifier(n_estimators=8), "two"),
        (ensemble.GradientBoostingClassifier(n_estimators=5), "names"),
        (ensemble.GradientBoostingRegressor(n_estimators=17), "number"),
        (linear_model.LogisticRegression(), "two"),
        (linear_model.LogisticRegression(), "names"),
        (linear_model.Ridge(), "numbers"),
        (naive_bayes.GaussianNB(), "names"),
        (svm.LinearSVC(), "names"),
        (svm.SVC(), "two"),
        (svm.SVC(probability=True), "two"),
        (svm.SVC(kernel="poly", probability=True), "names"),
        (svm.SVC(kernel="sigmoid"), "names"),
        (svm.SVR(), "number"),
        (svm.OneClassSVM(), "number"),
        (pipeline.make_pipeline(preprocessing.StandardScaler(), preprocessing.Normalizer()), "two"),
        (preprocessing.Normalizer("l1"), "two"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_models_of_scikit_learn(estimator, target):
    calls = ({"X": random(rows, 6, seed=1)} for rows in (1, 131))
    check_onnx_model(converted(estimator, X, TARGETS[target]), *calls, tolerance=1e-4)


def test_encoders_of_scikit_learn():
    gaps = np.where(X > 1, np.nan, X)
    check_onnx_model(converted(impute.SimpleImputer(), gaps), {"X": gaps})
    words = np.array([["a", "x"], ["b", "y"], ["c", "x"]], object)
    types = [("X", data_types.StringTensorType([None, 2]))]
    encoder = converted(
        preprocessing.OneHotEncoder(handle_unknown="ignore"), words, initial_types=types
    )
    check_onnx_model(encoder, {"X": np.array([["c", "?"], ["x", "y"]], object)})
    encoder = converted(preprocessing.OrdinalEncoder(), words, initial_types=types)
    check_onnx_model(encoder, {"X": words[::-1]})
    kinds = data_types.StringTensorType([1]), data_types.FloatTensorType([1])
    types = [("X", data_types.DictionaryType(*kinds))]
    encoder = converted(DictVectorizer(), [{"a": 1.0, "b": 2.0}, {"c": 3.0}], initial_types=types)
    check_onnx_model(encoder, {"X": {"c": 0.5, "?": 7.0, "a": 2.0}})


def test_a_classifier_of_text():
    words = np.random.default_rng(0).choice([f"word{n}" for n in range(30)], (40, 9))
    lines = np.array([" ".join(row[: n % 9 + 1]).title() for n, row in enumerate(words)], object)
    steps = TfidfVectorizer(ngram_range=(1, 3)), linear_model.LogisticRegression()
    types, options = (
        [("X", data_types.StringTensorType([None]))],
        {TfidfVectorizer: {"locale": "C"}},
    )
    source = converted(
        pipeline.make_pipeline(*steps),
        lines[:30],
        np.arange(30) % 3,
        initial_types=types,
        options=options,
    )
    check_onnx_model(source, {"X": lines}, {"X": lines[:1]})


def node_model(op_type, declared, version=3, outputs=("y",), **attributes):
    node = helper.make_node(op_type, ["x"], outputs, domain="ai.onnx.ml", **attributes)
    given = onnx.parser.parse_graph(f"g ({declared} x) => (y) {{ y = Identity(x) }}").input
    graph = helper.make_graph([node], "g", given, map(helper.make_empty_tensor_value_info, outputs))
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", version)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


EDGES = np.array([-np.inf, -1, -0.0, 0, 1e-45, 0.5, np.inf, np.nan], np.float32)


def stumps(**changes):
    """A tree of one test for each mode, threshold and way of NaN, with a target of its own."""
    cases = [(mode, float(x), tracks) for mode in MODES for x in EDGES for tracks in (0, 1)]
    trees = range(len(cases))
    attributes = {
        "n_targets": len(cases),
        "nodes_treeids": [n for n in trees for _ in range(3)],
        "nodes_nodeids": [0, 1, 2] * len(cases),
        "nodes_featureids": [0, 0, 0] * len(cases),
        "nodes_modes": [each for mode, _, _ in cases for each in (mode, "LEAF", "LEAF")],
        "nodes_values": [each for _, x, _ in cases for each in (x, 0.0, 0.0)],
        "nodes_missing_value_tracks_true": [each for *_, x in cases for each in (x, 0, 0)],
        "nodes_truenodeids": [1, 0, 0] * len(cases),
        "nodes_falsenodeids": [2, 0, 0] * len(cases),
        "target_treeids": [n for n in trees for _ in range(2)],
        "target_nodeids": [1, 2] * len(cases),
        "target_ids": [n for n in trees for _ in range(2)],
        "target_weights": [1.0, -2.0] * len(cases),
    }
    changed = {name: change(attributes.get(name)) for name, change in changes.items()}
    return node_model("TreeEnsembleRegressor", "float[n, 1]", **attributes | changed)


def test_every_mode_on_every_edge_value():
    check_onnx_model(stumps(), {"x": EDGES[:, None]}, {"x": EDGES[:1, None]})


@pytest.mark.parametrize(
    ("function", "transform"),
    [("MIN", "SOFTMAX"), ("MAX", "LOGISTIC"), ("AVERAGE", "PROBIT"), ("SUM", "SOFTMAX_ZERO")],
)
def test_aggregates_and_transforms(function, transform):
    source = stumps(
        target_ids=lambda ids: [n % 5 for n in ids],
        target_weights=lambda weights: np.linspace(0.1, 0.9, len(weights)).tolist(),
        n_targets=lambda _: 5 if transform == "PROBIT" else 6,
        aggregate_function=lambda _: function,
        post_transform=lambda _: transform,
    )
    check_onnx_model(source, {"x": EDGES[:, None]}, tolerance=1e-4)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"nodes_truenodeids": lambda ids: [0] * len(ids)}, "has a cycle"),
        ({"nodes_truenodeids": lambda ids: [9] * len(ids)}, "a node that is not there"),
        ({"nodes_nodeids": lambda ids: [0] * len(ids)}, "two nodes of one number"),
        ({"nodes_values": lambda values: values[1:]}, "have 287 to 288 entries"),
        ({"n_targets": lambda _: 3}, "votes for none of the 3 targets"),
    ],
)
def test_a_malformed_tree_is_refused(changes, problem):
    with pytest.raises(GraphError, match=problem):
        ge.compile(stumps(**changes))


def test_a_feature_that_the_input_lacks_is_an_error():
    model = ge.compile(stumps(nodes_featureids=lambda ids: [4] * len(ids)))
    with pytest.raises(InputError, match="index 4 is out of range for size 1"):
        model(EDGES[:, None])


NUMBERS, WORDS = np.array([[3, 9, -1], [7, 3, 0]]), np.array(["b", "", "?"], object)
CATEGORIES = {"cats_int64s": [7, 3], "cats_strings": ["a", "b"]}
FLOAT_KEYS = {"keys_floats": [0.5, np.nan, 0.0], "values_strings": ["half", "none", "zero"]}


@pytest.mark.parametrize(
    ("op_type", "declared", "x", "attributes"),
    [
        ("CategoryMapper", "int64[2, 3]", NUMBERS, CATEGORIES),
        ("CategoryMapper", "string[3]", WORDS, CATEGORIES),
        ("LabelEncoder", "string[3]", WORDS, {"version": 1, "classes_strings": ["a", "b"]}),
        ("LabelEncoder", "float[8]", EDGES, {"version": 4, **FLOAT_KEYS}),
        (
            "LabelEncoder",
            "int64[2, 3]",
            NUMBERS,
            {"keys_int64s": [9, 3], "values_floats": [1.5, 2.5]},
        ),
        ("OneHotEncoder", "int64[2, 3]", NUMBERS, {"cats_int64s": [3, 0, 8]}),
        (
            "Imputer",
            "int64[2, 3]",
            NUMBERS,
            {"imputed_value_int64s": [4, 5, 6], "replaced_value_int64": 3},
        ),
        ("Normalizer", "int64[2, 3]", NUMBERS - 8, {"norm": "MAX"}),
        ("FeatureVectorizer", "int64[2, 3]", NUMBERS, {"inputdimensions": [5]}),
        ("FeatureVectorizer", "int64[2, 3]", NUMBERS, {"inputdimensions": [2]}),
        ("ZipMap", "float[3]", random(3), {"classlabels_int64s": [5, 1, 2]}),
        ("CastMap", "map(int64, float)", {5: 1.5, 2: -1.0}, {}),
        (
            "CastMap",
            "map(int64, float)",
            {9: 1.0, 2: 4.0},
            {"cast_to": "TO_INT64", "map_form": "SPARSE", "max_map": 4},
        ),
        ("DictVectorizer", "map(int64, float)", {9: 1.0, 2: 4.0}, {"int64_vocabulary": [2, 3]}),
        (
            "LinearClassifier",
            "float[n, 2]",
            random(9, 2),
            {
                "outputs": "yz",
                "coefficients": [1.0, 2.0],
                "intercepts": [0.5],
                "classlabels_ints": [4, 8],
            },
        ),
    ],
)
def test_single_operators(op_type, declared, x, attributes):
    check_onnx_model(node_model(op_type, declared, **attributes), {"x": x})


def test_membership_in_double_precision():
    def tensor(values, dtype=np.float64):
        return numpy_helper.from_array(np.array(values, dtype))

    source = node_model(
        "TreeEnsemble",
        "double[n, 1]",
        5,
        n_targets=2,
        tree_roots=[0],
        nodes_modes=tensor([6, 1], np.uint8),
        nodes_featureids=[0, 0],
        nodes_splits=tensor([0, 0.1]),
        nodes_truenodeids=[0, 1],
        nodes_trueleafs=[1, 1],
        nodes_falsenodeids=[1, 2],
        nodes_falseleafs=[0, 1],
        membership_values=tensor([3, 7, 1, np.nan]),
        leaf_targetids=[0, 1, 1],
        leaf_weights=tensor([0.1, 0.2, 0.3]),
    )
    x = np.array([[3], [7], [1], [2], [0.1], [np.nextafter(0.1, 0)], [np.nan]])
    want = [[0.1, 0]] * 3 + [[0, 0.3], [0, 0.3], [0, 0.2], [0, 0.3]]
    assert ge.compile(source)(x).tolist() == want
