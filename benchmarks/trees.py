"""Tree ensembles as the usual converters write them, beside ONNX Runtime, at 1 row and 10,000.

    python benchmarks/trees.py [part of a name]

The models are trained here, on made-up rows of 40 features. Each answer is checked first.
"""

import sys
import warnings

import numpy as np
import onnxmltools
import onnxruntime
import skl2onnx
from lightgbm import LGBMClassifier, LGBMRegressor
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from xgboost import XGBClassifier, XGBRegressor

import ge
from ge._tools.cli.timing import time_in_turns

FEATURES, THREADS = 40, 2
MODELS = {  # each with its number of classes; a regressor's target has four levels
    "random_forest": (RandomForestClassifier(100, random_state=0), 3),
    "gradient_boosting": (GradientBoostingRegressor(max_features=6, random_state=0), 4),
    "xgboost_binary": (XGBClassifier(n_estimators=300), 2),
    "xgboost_classes": (XGBClassifier(n_estimators=50), 6),
    "xgboost_regressor": (XGBRegressor(n_estimators=100), 4),
    "lightgbm_binary": (LGBMClassifier(n_estimators=300, verbose=-1), 2),
    "lightgbm_regressor": (LGBMRegressor(n_estimators=100, verbose=-1), 4),
}


def converted(estimator, rows):
    package, types = type(estimator).__module__, [("X", FloatTensorType([None, FEATURES]))]
    if package.startswith("xgboost"):
        return onnxmltools.convert_xgboost(estimator, initial_types=types)
    if package.startswith("lightgbm"):
        return onnxmltools.convert_lightgbm(estimator, initial_types=types)
    return skl2onnx.to_onnx(estimator, rows[:1])


def as_array(output):
    return [[*row.values()] for row in output] if isinstance(output, list) else output


def race(name, estimator, classes):
    x, y = make_classification(
        14_000, FEATURES, n_informative=12, n_classes=classes, random_state=0
    )
    x = x.astype(np.float32)
    if "boost_" in name or "lightgbm" in name:  # these learn where missing values go
        x[np.random.default_rng(0).random(x.shape) < 0.02] = np.nan
    source = converted(estimator.fit(x[:4000], y[:4000]), x)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = THREADS, 3
    session = onnxruntime.InferenceSession(source.SerializeToString(), options)
    model, cells = ge.compile(source, threads=THREADS), []
    (*labels, scores), (*wanted_labels, wanted) = model.run([x]), session.run(None, {"X": x})
    np.testing.assert_allclose(as_array(scores), as_array(wanted), 1e-4, 1e-5)
    for ours, theirs in zip(labels, wanted_labels, strict=True):
        # Between classes with as many votes, the peer's choice depends on its number of threads.
        is_clear = np.diff(np.sort(as_array(wanted)))[:, -1] > 1e-5
        np.testing.assert_array_equal(ours[is_clear], theirs[is_clear])
    # Single rows take turns, or the processor would learn the branches of one.
    for calls in ([{"X": row[None]} for row in x[4000:4200]], [{"X": x[4000:]}]):
        runs = {
            "ge": lambda calls=calls: [model.run(feeds) for feeds in calls],
            "peer": lambda calls=calls: [session.run(None, feeds) for feeds in calls],
        }
        ours, theirs = (1e6 * t / len(calls) for t in time_in_turns(runs, 0.5, str).values())
        cells += f"{ours:,.0f}", f"{theirs / ours:.2f}"
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| | 1 row, µs | ratio | 10,000 rows, µs | ratio |\n|---|--:|--:|--:|--:|")
    for name, (estimator, classes) in MODELS.items():
        if "".join(sys.argv[1:]) in name:
            race(name, estimator, classes)
