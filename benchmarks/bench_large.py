"""Beyond memory and beyond one process: Dask beside dask-ml, and a capped stream."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster, wait
from sklearn import naive_bayes

import fastnb
from benchmarks.harness import Call, optional, timed

N_CLASSES = 10
CLASSES = np.arange(N_CLASSES)
KINDS = "Gaussian", "Multinomial"
PEER_ROWS, PEER_COLUMNS, PEER_PARTITION = 4_000_000, 30, 500_000
SCALES, SCALE_COLUMNS, SCALE_PARTITION = (10, 30, 100), 10, 1_000_000
CAP_MEGABYTES = 256
STREAM = f"Parquet under a cap of {CAP_MEGABYTES} MB"


def run(report):
    peers = {
        kind: [f"{kind} {step} 4M × 30" for step in ("fit", "predict")]
        for kind in KINDS
    }
    scales = [f"Gaussian fit {millions}M × {SCALE_COLUMNS}" for millions in SCALES]
    if report.wants(*peers["Gaussian"], *peers["Multinomial"], *scales):
        options = {"host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(**options) as cluster, Client(cluster):
            report.notes.append(f"Dask: {len(cluster.workers)} worker processes.")
            for kind, names in peers.items():
                if report.wants(*names):
                    beside_dask_ml(report, kind, *names)
            if report.wants(*scales):
                scaling(report, scales)
    if report.wants("bytes sent"):
        bytes_sent(report)
    if report.wants(STREAM) and sys.platform == "linux":
        capped_stream(report)


def labels_of(block_id, size):
    return np.random.default_rng(block_id[0]).integers(0, N_CLASSES, size)


def rows_of(y, n_columns, dtype, block_id=None):
    X = np.random.default_rng([1, block_id[0]]).random((len(y), n_columns), dtype)
    X[np.arange(len(y)), y] += 1
    return X


def generated(n_rows, n_columns, size, dtype):
    chunks = (size,) * (n_rows // size)
    y = da.map_blocks(labels_of, size=size, chunks=(chunks,), meta=CLASSES[:0])
    X = y.map_blocks(
        rows_of,
        n_columns,
        dtype,
        new_axis=1,
        chunks=(chunks, n_columns),
        meta=np.empty((0, 0), dtype),
    )
    return X, y


def fit_peer(kind, X, y):
    from dask_ml.naive_bayes import GaussianNB
    from dask_ml.wrappers import Incremental

    if kind == "Multinomial":
        model = Incremental(naive_bayes.MultinomialNB(), predict_meta=CLASSES[:1])
        return model.fit(X, y, classes=CLASSES)
    model = GaussianNB(classes=CLASSES).fit(X, y)  # lazy until its arrays are computed
    names = "theta_", "sigma_", "class_prior_"
    values = dask.compute(*(getattr(model, name) for name in names))
    vars(model).update(zip(names, values, strict=True))
    return model


def beside_dask_ml(report, kind, fit_name, predict_name):
    """The data is in the workers' memory, so that only the libraries are timed."""
    X, y = dask.persist(*generated(PEER_ROWS, PEER_COLUMNS, PEER_PARTITION, np.float64))
    wait([X, y])
    ours, theirs = getattr(fastnb, f"{kind}NB")(), []
    learned = "theta_" if kind == "Gaussian" else "feature_log_prob_"

    def answer(model):
        return getattr(model, learned)

    def fit_theirs():
        theirs[:] = [fit_peer(kind, X, y)]
        return theirs[0]

    fits = {"fastnb": Call(lambda: fastnb.dask.fit(ours, X, y), answer)}
    predictions = {"fastnb": on_workers(lambda: fastnb.dask.predict(ours, X))}
    fastnb.dask.fit(ours, X, y)  # the workers import each library before it is timed
    if optional("dask_ml"):
        fit_peer(kind, X[::1000], y[::1000])
        fits["dask-ml"] = Call(fit_theirs, answer)
        predictions["dask-ml"] = on_workers(lambda: theirs[0].predict(X))
    report.compare(fit_name, fits, targets={"dask-ml": 5})
    if report.wants(predict_name):
        report.compare(predict_name, predictions, targets={"dask-ml": 5}, check=agree)


def on_workers(predict):
    """Time until the labels are in the workers' memory, where large results stay."""

    def run():
        wait(labels := predict().persist())
        return labels

    return Call(run, lambda labels: labels.compute())


def agree(ours, theirs):
    """dask-ml has no floor on variances, which can tip a near tie."""
    assert np.mean(ours != theirs) < 1e-6


def scaling(report, names):
    """Each partition is drawn when it is needed, and the time includes drawing it."""
    rates = []
    for millions, name in zip(SCALES, names, strict=True):
        X, y = generated(millions * 10**6, SCALE_COLUMNS, SCALE_PARTITION, np.float32)
        fit = partial(fastnb.dask.fit, fastnb.GaussianNB(), X, y)
        (first, _), (second, model) = timed(fit), timed(fit)
        assert np.allclose(model.theta_, 0.5 + np.eye(N_CLASSES), atol=0.01)
        row = report.add(name)
        row.seconds["fastnb"] = min(first, second)
        rates.append(min(first, second) / millions * 1e3)
        row.figures["ns a row"] = rates[-1]
    row.at_most("time a row, against 10M", rates[-1] / rates[0], 1.2)


def bytes_sent(report):
    """A partition's model is what a worker sends to the task that merges it."""
    rng = np.random.default_rng(0)
    y = labels_of([0], 100_000)
    X = rows_of(y, 30, np.float64, [0])
    table = pd.DataFrame(X[:, :20]).add_prefix("x")
    for j in range(10):
        table[f"c{j}"] = np.char.add("level ", rng.integers(0, 20, len(y)).astype(str))
    words = np.char.add("w", (rng.zipf(1.2, (len(y), 20)) % 50_000).astype(str))
    texts = pd.Series(map(" ".join, words.tolist()))
    for name, model, data in [
        ("GaussianNB, 30 columns", fastnb.GaussianNB(), X),
        ("MultinomialNB, 30 columns", fastnb.MultinomialNB(), X),
        ("NaiveBayes, 20 numbers and 10 categories", fastnb.NaiveBayes(), table),
        ("TextNB, 50,000 words", fastnb.TextNB(), texts),
    ]:
        row = report.add(f"bytes sent for 100k rows: {name}")
        row.figures["partition kB"] = len(pickle.dumps(data)) / 1e3
        row.figures["sent kB"] = len(pickle.dumps(model.fit(data, y))) / 1e3


def write_parquet(path, megabytes):
    """Write numbers that do not compress; return the rows in each class."""
    y = labels_of([0], 200_000)
    X = rows_of(y, 20, np.float64, [0])
    columns = {f"x{j}": np.ascontiguousarray(X[:, j]) for j in range(20)}
    table = pa.table(
        columns | {"shop": np.char.add("shop ", (y // 2).astype(str)), "y": y}
    )
    n_groups = int(megabytes * 2**20 / X.nbytes) + 1
    with pq.ParquetWriter(path, table.schema, use_dictionary=["shop", "y"]) as writer:
        for _ in range(n_groups):
            writer.write_table(table)
    return np.bincount(y) * n_groups


CAPPED = """
import json, resource, sys, time
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[2]) << 20,) * 2)
import fastnb, pyarrow.parquet as pq

start, file = time.perf_counter(), pq.ParquetFile(sys.argv[1], pre_buffer=False)
model = fastnb.NaiveBayes().fit(file.iter_batches(use_threads=False), "y")
seconds = time.perf_counter() - start
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
try:
    file.read(use_threads=False)
except MemoryError:
    print(json.dumps([seconds, int(peak.split()[1]), model.class_count_.tolist()]))
else:
    sys.exit("The whole file was read, so the cap does not hold.")
"""


def capped_stream(report):
    """The system refuses the process more memory, so it cannot read the whole file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.parquet")
        counts = write_parquet(path, 4 * CAP_MEGABYTES)
        command = [sys.executable, "-c", CAPPED, path, str(CAP_MEGABYTES)]
        # Pools of threads and of memory reserve much that they never touch.
        lean = {
            "OPENBLAS_NUM_THREADS": "1",
            "OMP_NUM_THREADS": "2",
            "ARROW_DEFAULT_MEMORY_POOL": "system",
        }
        output = subprocess.check_output(command, env=os.environ | lean)
        megabytes = path.stat().st_size / 2**20
    seconds, kilobytes, found = json.loads(output)
    np.testing.assert_array_equal(found, counts)
    row = report.add(STREAM)
    row.seconds["fastnb"] = seconds
    row.figures |= {"file MB": megabytes, "peak MB": kilobytes / 1024}
    row.at_least("file / cap", megabytes / CAP_MEGABYTES, 4)
    row.at_most("peak MB", kilobytes / 1024, CAP_MEGABYTES)
