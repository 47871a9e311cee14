"""NaiveBayes on mixed frames, plain arrays, kernel densities and single records."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
from sklearn.compose import ColumnTransformer
from sklearn.naive_bayes import GaussianNB as TheirGaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from benchmarks.harness import OURS, Call, best_time, peak_megabytes
from fastnb import GaussianNB, NaiveBayes

PEER = "scikit-learn"
ARRAYS = [
    (1_000_000, 50, 10),
    (2_000_000, 10, 2),
    (100_000, 200, 100),
    (300_001, 23, 3),
]

STREAM = """
import re, sys, time
import pyarrow.parquet as pq
from fastnb import NaiveBayes

def peak():
    return int(re.search(r"VmHWM:(.*)kB", open("/proc/self/status").read())[1]) / 1e3

file, before, start = pq.ParquetFile(sys.argv[1]), peak(), time.perf_counter()
model = NaiveBayes().fit(map(file.read_row_group, range(file.num_row_groups)), "y")
print(time.perf_counter() - start, model.class_count_.sum(), peak() - before)
"""


def mixed_frame(n_rows, n_numbers, n_strings):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, n_rows)
    columns = {f"x{j}": rng.normal(y / 4, 1) for j in range(n_numbers)}
    for j in range(n_strings):
        words = pl.Series([f"{'category'[: 1 + k % 8]} {k}" for k in range(4 + 4 * j)])
        columns[f"s{j}"] = words.gather(rng.integers(0, len(words) - 2, n_rows) + y)
    return pl.DataFrame(columns), y


def pipeline(frame):
    """scikit-learn's fastest route. It treats codes as numbers, so answers differ."""
    strings = [name for name in frame.columns if name.startswith("s")]
    encode = ColumnTransformer(
        [("", OrdinalEncoder(), strings)], remainder="passthrough"
    )
    return make_pipeline(encode, TheirGaussianNB())


def frames(report, library):
    fit, predict = (f"{call}, {library} 1M × 20 mixed" for call in ("fit", "predict"))
    if not report.wants(fit, predict):
        return
    X, y = mixed_frame(1_000_000, 10, 10)
    X = X.to_pandas() if library == "pandas" else X
    ours, theirs = NaiveBayes(), pipeline(X)
    for name, call in (fit, lambda m: m.fit(X, y)), (predict, lambda m: m.predict(X)):
        contenders = {
            who: Call(lambda call=call, model=model: call(model), answer=None)
            for who, model in ((OURS, ours), (PEER, theirs))
        }
        row = report.compare(name, contenders, targets={PEER: 10})
        row.figures["peak MB"] = peak_megabytes(contenders[OURS].run)
    assert ours.score(X, y) >= theirs.score(X[:50_000], y[:50_000]) - 0.01


def beside(report, name, ours, baseline, call, goal=None):
    """Add a row that times one of our models against another of ours."""
    calls = {OURS: ours, "GaussianNB": baseline}
    row = report.compare(
        name, {who: Call(partial(call, own), None) for who, own in calls.items()}
    )
    if goal:
        row.at_most("over Gaussian", 1 / row.speedup("GaussianNB"), goal)


def arrays(report, n_rows, n_columns, n_classes, kind):
    name = f"{kind} {n_rows:,} × {n_columns} × {n_classes}"
    if not report.wants(f"fit, {name}", f"predict, {name}"):
        return
    rng = np.random.default_rng(0)
    y = rng.integers(0, n_classes, n_rows)
    X = rng.standard_normal((n_rows, n_columns))
    X += rng.normal(0, 0.3, (n_classes, n_columns))[y]
    if kind == "one-hot":
        X[:, 3:] = X[:, 3:] > 1
    ours = NaiveBayes(numeric="kde" if kind == "kde" else "gaussian").fit(X, y)
    baseline = GaussianNB().fit(X, y)
    assert ours.score(X[:9999], y[:9999]) > baseline.score(X[:9999], y[:9999]) - 0.02
    goals = (None, 6) if kind == "kde" else (1.3, 1.3)
    beside(report, f"fit, {name}", ours, baseline, lambda m: m.fit(X, y), goals[0])
    beside(report, f"predict, {name}", ours, baseline, lambda m: m.predict(X), goals[1])


def records(report):
    if not report.wants("records"):
        return
    X, y = mixed_frame(5000, 6, 8)  # the columns of an Adult record
    ours, theirs = NaiveBayes().fit(X, y), pipeline(X).fit(X.to_pandas(), y)
    record = X.row(0, named=True)
    assert ours.predict_one(record) == ours.predict(X)[0]
    row = report.add("records: predict_one, a dict of 14")
    row.seconds[OURS] = best_time(lambda: ours.predict_one(record))
    row.at_most("µs", 1e6 * row.seconds[OURS], 2)
    for n_rows in 1, 10, 100, 1000:
        dicts = X[:n_rows].to_dicts()
        frame = pd.DataFrame(dicts)
        for kind, data in ("dicts", dicts), ("pandas", frame):
            contenders = {
                OURS: Call(lambda data=data: ours.predict(data), answer=None),
                PEER: Call(lambda frame=frame: theirs.predict(frame), answer=None),
            }
            report.compare(f"records: predict, {n_rows} as {kind}", contenders)


def stream(report):
    """Fit a Parquet file in a process of its own, and see how much its peak grows."""
    name = "stream: fit, Parquet 8M × 20 mixed"
    if not report.wants(name) or sys.platform != "linux":
        return
    X, y = mixed_frame(100_000, 10, 10)
    batch = X.with_columns(y=y).to_arrow()
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/table.parquet"
        with pq.ParquetWriter(path, batch.schema) as writer:
            for _ in range(80):
                writer.write_table(batch)
        output = subprocess.check_output(
            [sys.executable, "-c", STREAM, path], text=True
        )
        file_size = os.path.getsize(path) / 1e6
    seconds, n_rows, growth = map(float, output.split())
    assert n_rows == 80 * len(X)
    row = report.add(name)
    row.seconds[OURS], row.figures["peak MB"] = seconds, growth
    row.at_least("file over peak", file_size / growth, 4)


def run(report):
    for library in "pandas", "polars":
        frames(report, library)
    for kind in "array", "one-hot", "kde":
        for shape in ARRAYS:
            arrays(report, *shape, kind)
    arrays(report, 60_000, 120, 47, "kde")
    records(report)
    stream(report)
    report.notes.append(
        "scikit-learn is OrdinalEncoder into GaussianNB, a different model, so only "
        'accuracy is compared. "Over Gaussian" is the time over fastnb.GaussianNB\'s.'
    )
