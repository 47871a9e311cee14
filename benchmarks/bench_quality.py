"""Held-out accuracy and log-loss of auto(), bins, learned weights and calibration.

LightGBM is a peer if it is installed.

Khiops brings its own MPI, so it has its own environment. To include it::

    uv venv build/khiops && uv pip install -p build/khiops khiops
    KHIOPS_PYTHON=build/khiops/bin/python python -m benchmarks quality
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

from benchmarks import quality_large, quality_text_auto
from benchmarks.bench_text import read_corpus
from benchmarks.harness import OURS, best_time, timed
from benchmarks.quality_data import HALVES, TABLES, as_categories, tables_of
from benchmarks.quality_peers import CONTENDERS
from fastnb import NaiveBayes, TextNB, evaluate

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
TIMED_PEER = "LightGBM's time"
BEST = {"numeric": "binned", "learn_weights": True}
OPTIONS = {
    "default": {},
    "calibrate": {"calibrate": True},
    "binned": {"numeric": "binned"},
    "binned, weights": BEST,
}
TEXTS = {
    "SMS": ("sms", {}),
    "Banking77": ("banking", {}),
    "NusaX languages": ("nusax", {"analyzer": "char", "ngram_range": (1, 3)}),
}


def khiops(python, X, y):
    """Return the mean accuracy and log-loss, and the best time to fit a fold."""
    splits, classes, scores = list(FOLDS.split(X, y)), np.unique(y), []
    script = Path(__file__).with_name("khiops_peer.py")
    path = f"{Path(python).absolute().parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder:
        for fold, (train, test) in enumerate(splits):
            labelled = X.assign(label=y).iloc[train]
            labelled.to_csv(Path(folder, f"{fold}.train"), index=False)
            X.iloc[test].to_csv(Path(folder, f"{fold}.test"), index=False)
        environment = os.environ | {"PATH": path}
        subprocess.run([python, script, folder], check=True, env=environment)
        for fold, (_, test) in enumerate(splits):
            result = json.loads(Path(folder, f"{fold}.json").read_text())
            shares = np.array(result["probabilities"])
            shares /= shares.sum(axis=1, keepdims=True)
            accuracy = np.mean(classes[shares.argmax(axis=1)] == y[test])
            scores.append((accuracy, log_loss(y[test], shares), result["seconds"]))
    accuracies, losses, seconds = np.transpose(scores)
    return accuracies.mean(), losses.mean(), seconds.min()


def measure(row, name, model, X, y):
    (scores,) = evaluate(model, X, y, cv=FOLDS).table
    row.figures[name] = shown(scores["accuracy"], scores["log_loss"])
    return scores["log_loss"]


def shown(accuracy, loss):
    return f"{100 * accuracy:.1f} / {loss:.4f}"


def table(row, X, y):
    losses = {
        name: measure(row, name, NaiveBayes(**options), X, y)
        for name, options in OPTIONS.items()
    }
    train = next(FOLDS.split(X, y))[0]
    fold = X.iloc[train], y[train]
    row.seconds[OURS] = best_time(lambda: NaiveBayes(**BEST).fit(*fold))
    if python := os.environ.get("KHIOPS_PYTHON"):
        accuracy, loss, row.seconds["Khiops"] = khiops(python, X, y)
        row.figures["Khiops's scores"] = shown(accuracy, loss)
        row.at_most("log-loss over Khiops's", losses["binned, weights"] / loss, 1)
        row.at_least("Khiops", row.speedup("Khiops"), 20)


def text(row, corpus, options):
    X, y = read_corpus(corpus)
    model = TextNB(**options, calibrate=True)
    plain = measure(row, "default", TextNB(**options), X, y)
    calibrated = measure(row, "calibrate", model, X, y)
    row.seconds[OURS] = best_time(lambda: model.fit(X, y))
    row.at_most("log-loss over the default's", calibrated / plain, 1)


def contest(row, X, y):
    """Return each contender's accuracy and log-loss, and time ours and LightGBM."""
    X, y = as_categories(X, y)
    splits = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    found = {name: [] for name in CONTENDERS}
    for train, test in splits[: 1 if len(y) > 1500 else 3]:
        known, new = X.iloc[train], X.iloc[test]
        for name, fit in CONTENDERS.items():
            shares = fit(known, y[train])(new)
            right = np.mean(shares.argmax(axis=1) == y[test])
            found[name].append((right, log_loss(y[test], shares)))
    means = {name: np.mean(own, axis=0) for name, own in found.items()}
    row.figures |= {name: shown(*own) for name, own in means.items()}
    for name, who in ("auto", OURS), ("LightGBM", TIMED_PEER):
        if fit := CONTENDERS.get(name):
            tries = [timed(lambda: fit(known, y[train])(new)) for _ in range(3)]
            row.seconds[who] = min(seconds for seconds, _ in tries)
    excess = means["auto"][1] - means["bins, weights"][1]
    row.at_most("log-loss above bins and weights", excess, 0.03)
    return means, row


def summarise(row, contests):
    found = {name: np.array([own[name] for own, _ in contests]) for name in CONTENDERS}
    row.figures |= {name: shown(*own.mean(axis=0)) for name, own in found.items()}
    if "LightGBM" in found:
        ours, theirs = found["auto"], found["LightGBM"]
        accuracy, loss = (ours - theirs).mean(axis=0)
        row.at_least("points above LightGBM", 100 * accuracy, 0)
        row.at_most("log-loss above LightGBM", loss, 0)
        speedups = [own.speedup(TIMED_PEER) for _, own in contests]
        row.at_least("its time over ours", np.exp(np.log(speedups).mean()), 5)


def run(report):
    for half in HALVES:
        contests = [
            contest(report.add(f"auto: {name}"), *read())
            for name, read in tables_of(half)
            if report.wants(f"auto: {name}")
        ]
        if contests:
            summarise(report.add(f"auto: mean, {half}"), contests)
    for name, read in TABLES.items():
        if report.wants(name):
            table(report.add(name), *read())
    for name, case in TEXTS.items():
        if report.wants(name):
            text(report.add(name), *case)
    quality_large.run(report)
    quality_text_auto.run(report)
    report.notes.append(
        "Accuracy in percent / log-loss, over five stratified folds. Times are for "
        "fitting one fold with bins and weights, or all the text with calibrate. "
        "Khiops builds no trees. The rows for auto use one thread and three folds, or "
        "the first of them above 1,500 rows."
    )
