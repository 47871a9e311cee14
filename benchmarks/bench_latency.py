"""What a service feels: one row, small batches, leaks, start-up."""

import itertools
import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import psutil
from sklearn import naive_bayes
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import fastnb
from benchmarks.bench_core import make_data
from benchmarks.bench_tables import mixed_frame
from benchmarks.bench_text import read_corpus
from benchmarks.harness import OURS, Call, best_time, optional

SKLEARN, ONNX = "scikit-learn", "ONNX Runtime"
skl2onnx, onnxruntime = optional("skl2onnx"), optional("onnxruntime")
FORMS = {
    "Gaussian": "normal",
    "Multinomial": "dense",
    "Complement": "dense",
    "Bernoulli": "dense",
    "Categorical": "codes",
}


def onnx_session(model, example):
    """Return a session on one thread, which is its quickest for small inputs."""
    options = {"zipmap": False}
    if isinstance(model, Pipeline) and isinstance(model[0], CountVectorizer):
        options = {type(model[-1]): options, CountVectorizer: {"locale": "C"}}
    graph = skl2onnx.to_onnx(model, example, options=options)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(graph.SerializeToString(), settings)


def onnx_call(session, output, feed, answer=lambda result: result[0]):
    name = session.get_outputs()[output].name
    return Call(partial(session.run, [name], feed), answer)


def agree(ours, theirs):
    """ONNX Runtime works in float32."""
    if ours.ndim == 2:
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
    else:
        assert np.mean(ours == theirs) > 0.995


def arrays(report, kind):
    sizes = [1, 10, 100, 1000] if kind in ("Gaussian", "Multinomial") else [1]
    methods = "predict", "predict_proba"
    names = {
        (n, method): f"{kind} {n:,} × 50 × 10: {method}"
        for n, method in itertools.product(sizes, methods)
    }
    if not report.wants(*names.values()):
        return
    X, y = make_data(FORMS[kind], (5_000, 50, 10))
    ours = getattr(fastnb, f"{kind}NB")().fit(X, y)
    theirs = getattr(naive_bayes, f"{kind}NB")().fit(X, y)
    narrow = X.astype(np.int64 if kind == "Categorical" else np.float32)
    session = skl2onnx and onnxruntime and onnx_session(theirs, narrow[:1])
    for (n, method), name in names.items():
        if not report.wants(name):
            continue
        calls = {
            OURS: partial(getattr(ours, method), X[:n]),
            SKLEARN: partial(getattr(theirs, method), X[:n]),
        }
        if session:
            calls[ONNX] = onnx_call(session, methods.index(method), {"X": narrow[:n]})
        goal = {ONNX: 8 if n == 1 else 2}
        row = report.compare(name, calls, targets=goal, check=agree)
        row.figures["µs a row"] = 1e6 * row.seconds[OURS] / n
        if n == 1:
            single = partial(getattr(ours, f"{method}_one"), X[0])
            row.figures["µs as _one"] = 1e6 * best_time(single)


def adult():
    """Return the Adult table, or one with the same kinds of column."""
    path = Path(os.environ.get("FASTNB_DATA", "no data"), "tables/adult_train.csv.gz")
    if not path.exists():
        X, y = mixed_frame(5_000, 6, 8)
        return X.to_pandas(), y
    X = pd.read_csv(path, header=None, skipinitialspace=True).add_prefix("x")
    return X, X.pop("x14")


def record(report, name="Adult record as a dict: predict_one"):
    if not report.wants(name):
        return
    X, y = adult()
    strings = list(X.select_dtypes(exclude="number"))
    X = X.astype({n: object if n in strings else np.float32 for n in X})
    encode = ColumnTransformer(
        [("codes", OrdinalEncoder(), strings)], remainder="passthrough"
    )
    theirs = make_pipeline(encode, naive_bayes.GaussianNB()).fit(X, y)
    ours, first = fastnb.NaiveBayes().fit(X, y), X[:1]
    calls = {
        OURS: partial(ours.predict_one, first.to_dict("records")[0]),
        SKLEARN: Call(partial(theirs.predict, first), None),
    }
    assert calls[OURS]() == ours.predict(first)[0]
    if skl2onnx and onnxruntime:
        feed = {column: first[[column]].to_numpy() for column in X}
        calls[ONNX] = onnx_call(onnx_session(theirs, first), 0, feed, None)
    row = report.compare(name, calls)
    row.at_most("µs", 1e6 * row.seconds[OURS], 2)


def message(report, name="SMS of median length: predict_one"):
    if not report.wants(name):
        return
    texts, y = read_corpus("sms")
    text = sorted(texts, key=len)[len(texts) // 2]
    theirs = make_pipeline(CountVectorizer(), naive_bayes.MultinomialNB()).fit(texts, y)
    ours = fastnb.TextNB().fit(texts, y)
    calls = {
        OURS: partial(ours.predict_one, text),
        SKLEARN: Call(partial(theirs.predict, [text]), lambda labels: labels[0]),
    }
    if skl2onnx and onnxruntime:
        feed = {"X": np.array([text])}
        session = onnx_session(theirs, feed["X"])
        calls[ONNX] = onnx_call(session, 0, feed, lambda result: result[0][0])
    row = report.compare(name, calls, targets={ONNX: 10})
    frozen = partial(ours.predictor().classify, text)
    row.figures["µs by a predictor"] = 1e6 * best_time(frozen)


def compiled(report):
    kinds = "GaussianNB", "CategoricalNB", "NaiveBayes", "mixed"
    for kind, n_classes in itertools.product(kinds, (2, 7, 26)):
        name = f"predictor in Numba, a row: {kind}, 19 × {n_classes}"
        if report.wants(name) and optional("numba"):
            from benchmarks.compiled_rows import compare

            compare(report, name, kind, n_classes)


def leaks(report):
    for name, model, data in [
        ("row", fastnb.GaussianNB(), list(np.eye(2))),
        ("dict", fastnb.NaiveBayes(), [{"n": 1.5, "s": "a"}, {"n": 2.5, "s": "b"}]),
        ("string", fastnb.TextNB(), ["see you", "win cash"]),
    ]:
        if not report.wants(name := f"leaks: a million calls on a {name}"):
            continue
        model.fit(data, ["a", "b"]).predict_one(data[0])
        resident = resident_kilobytes()
        tracemalloc.start()
        for _ in range(500_000):
            model.predict_one(data[0]), model.predict_proba_one(data[1])
        row = report.add(name)
        row.at_most("traced kB", tracemalloc.get_traced_memory()[0] / 1e3, 10)
        tracemalloc.stop()
        row.at_most("resident kB", resident_kilobytes() - resident, 500)


def resident_kilobytes():
    """Unlike tracemalloc, this sees what kernels take with malloc."""
    return psutil.Process().memory_info().rss / 1e3


def start_up(report, name="import, after NumPy"):
    if not report.wants(name):
        return
    row = report.add(name)
    modules = {OURS: "fastnb", SKLEARN: "sklearn.naive_bayes"}
    for who, module in (
        modules | ({ONNX: "onnxruntime"} if onnxruntime else {})
    ).items():
        code = (
            f"import numpy, timeit; print(timeit.timeit('import {module}', number=1))"
        )
        # An installed package has its bytecode, so let the first run write it.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        row.seconds[who] = min(
            float(
                subprocess.check_output([sys.executable, "-c", code], env=environment)
            )
            for _ in range(2 if who == SKLEARN else 7)
        )
    row.at_most("ms", 1e3 * row.seconds[OURS], 20)


def files(report, name="model file: Multinomial 100,000 × 20"):
    if not report.wants(name):
        return
    X, y = make_data("sparse", (20_000, 100_000, 20))
    ours, theirs = (
        fastnb.MultinomialNB().fit(X, y),
        naive_bayes.MultinomialNB().fit(X, y),
    )
    with tempfile.TemporaryDirectory() as folder:
        mine, other = Path(folder, "fastnb"), Path(folder, "joblib")
        calls = {
            OURS: Call(partial(ours.save, mine), None),
            SKLEARN: Call(partial(joblib.dump, theirs, other), None),
        }
        row = report.compare(f"{name}, save", calls)
        row.figures["MB"] = mine.stat().st_size / 1e6
        calls = {
            OURS: lambda: fastnb.load(mine).predict(X[:1]),
            SKLEARN: lambda: joblib.load(other).predict(X[:1]),
        }
        report.compare(f"{name}, load and predict", calls)


def run(report):
    for kind in FORMS:
        arrays(report, kind)
    for measure in record, message, compiled, leaks, start_up, files:
        measure(report)
    report.notes.append(
        "Shapes are rows × features × classes. '_one' is predict_one or "
        "predict_proba_one on the same row. Peers get their input ready made, as "
        "arrays or a frame, and ONNX Runtime works in float32. For Adult they run "
        "OrdinalEncoder into GaussianNB, another model, so those answers are not "
        "compared. scikit-learn's files are joblib's, which neither checks them nor "
        "waits for the disk. A predictor's time is the mean over 2,000 rows; "
        "'mixed' is NaiveBayes on 10 numbers and 9 categories."
    )
