"""NaiveBayes.auto() on large tables: a million predictions, and long and wide fits."""

import numpy as np
import pandas as pd

from benchmarks.harness import OURS, Call, peak_megabytes, timed
from benchmarks.quality_data import TABLES, as_categories, tables_of
from benchmarks.quality_peers import LIGHTGBM
from fastnb import NaiveBayes

N_PREDICTED = 1_000_000
# LightGBM predicts this share of them, and fits no more than this many values.
PEER_SHARE, MOST_PEER_VALUES = 0.05, 50_000_000
N_TESTED = 5000
PREDICTED = "Adult", "spambase", "kr-vs-kp", "Digits"
FITTED = (10_000_000, 10), (1_000_000, 50), (10_000, 2000)


def generated(n_rows, n_columns):
    """Return float32 columns, of which ten matter: two pairs, a wave and five lines."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    scores = X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] / 2 + np.sin(2 * X[:, 4])
    scores += 0.3 * X[:, 5:10].sum(axis=1)
    return X, (scores > rng.standard_normal(n_rows, np.float32) / 2).astype(int)


def framed():
    X, y = generated(20_000, 20)
    return pd.DataFrame(X).add_prefix("c"), y


def predicting(report, name, X, y):
    X, y = as_categories(X, y)
    new = X.sample(N_PREDICTED, replace=True, random_state=0)
    model = NaiveBayes.auto().fit(X, y)
    contenders = {OURS: lambda: model.predict(new)}
    if LIGHTGBM:
        peer = LIGHTGBM.LGBMClassifier(verbose=-1).fit(X, y)
        some = new.iloc[: int(PEER_SHARE * N_PREDICTED)]
        contenders["LightGBM"] = Call(lambda: peer.predict(some), None, PEER_SHARE)
    report.compare(name, contenders, targets={"LightGBM": 20})


def fitting(row, n_rows, n_columns):
    X, y = generated(N_TESTED + n_rows, n_columns)
    known = X[N_TESTED:], y[N_TESTED:]
    models = {OURS: NaiveBayes.auto()}
    if LIGHTGBM and X.size <= MOST_PEER_VALUES + N_TESTED * n_columns:
        models["LightGBM"] = LIGHTGBM.LGBMClassifier(verbose=-1)
    for name, model in models.items():
        row.seconds[name] = timed(lambda: model.fit(*known))[0]  # noqa: B023
        accuracy = model.score(X[:N_TESTED], y[:N_TESTED])
        row.figures[f"{name}, %"] = f"{100 * accuracy:.1f}"
    row.figures["peak MB"] = peak_megabytes(lambda: NaiveBayes.auto().fit(*known))
    row.at_most("seconds", row.seconds[OURS], 10)


def run(report):
    tables = TABLES | dict(tables_of("tuned on")) | dict(tables_of("held out"))
    chosen = {name: tables[name] for name in PREDICTED if name in tables}
    for table, read in ({"generated": framed} | chosen).items():
        if report.wants(name := f"auto, large: predict, {table}"):
            predicting(report, name, *read())
    for shape in FITTED:
        if report.wants(name := "auto, large: fit, {:,} × {:,}".format(*shape)):
            fitting(report.add(name), *shape)
