"""TextNB.auto() against LinearSVC and, if it is installed, fastText."""

import numpy as np
from sklearn.metrics import log_loss

from benchmarks.harness import OURS, timed
from benchmarks.quality_data import FOLDER
from benchmarks.quality_texts import HELD_APART, TUNED_ON
from benchmarks.text_peers import PEERS
from fastnb import TextNB


def ours(documents, labels, queries):
    return TextNB.auto().fit(documents, labels).predict(queries)


def corpus(row, X, y, splits):
    """Fill in the row, and return each contender's accuracy in percent."""
    accuracies = {}
    for name, classify in ({OURS: ours} | PEERS).items():
        runs = [timed(lambda: classify(X[a], y[a], X[b])) for a, b in splits]  # noqa: B023
        right = [
            labels == y[b] for (_, labels), (_, b) in zip(runs, splits, strict=True)
        ]
        accuracies[name] = 100 * np.concatenate(right).mean()
        row.figures[f"{name}, %"] = f"{accuracies[name]:.1f}"
        row.seconds[name] = min(seconds for seconds, _ in runs)
        if len(splits) == 1 and name != "fastText":  # as many tries as folds give
            ((a, b),) = splits
            again = (timed(lambda: classify(X[a], y[a], X[b]))[0] for _ in range(2))  # noqa: B023
            row.seconds[name] = min(row.seconds[name], *again)
    truth = np.concatenate([y[b] for _, b in splits])
    for name, model in ("TextNB()", TextNB()), ("auto()", TextNB.auto()):
        found = np.vstack(
            [model.fit(X[a], y[a]).predict_proba(X[b]) for a, b in splits]
        )
        accuracy = np.mean(model.classes_[found.argmax(axis=1)] == truth)
        row.figures[name] = f"{100 * accuracy:.1f} / {log_loss(truth, found):.3f}"
    row.figures["mean confidence, %"] = f"{100 * found.max(axis=1).mean():.1f}"
    row.at_least("the quicker peer", min(map(row.speedup, PEERS)), 10)
    return accuracies


def generated(n_documents, n_classes):
    """Return documents of twelve common words and three that lean to their class."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_documents)
    common = rng.zipf(1.3, (n_documents, 12)) % 50_000
    leaning = 50_000 + 8 * y[:, None] + rng.integers(14, size=(n_documents, 3))
    words = np.array([f"w{i}" for i in range(leaning.max() + 1)], object)
    return list(map(" ".join, words[np.c_[common, leaning]].tolist())), y


def large(row, n_documents, n_classes):
    X, y = generated(n_documents, n_classes)
    row.seconds[OURS] = timed(lambda: TextNB.auto().fit(X, y))[0]


def run(report):
    for shape in (100_000, 10), (1_000_000, 10), (60_000, 3000):
        if report.wants(
            name := "Text auto, {:,} documents, {:,} classes".format(*shape)
        ):
            large(report.add(name), *shape)
    for half, corpora in ("tuned on", TUNED_ON), ("held apart", HELD_APART):
        names = {f"Text auto, {half}: {name}": read for name, read in corpora.items()}
        found = [
            corpus(report.add(name), *read())
            for name, read in names.items()
            if FOLDER.is_dir() and report.wants(name)
        ]
        if len(found) == len(corpora):
            row = report.add(f"Text auto, {half}: mean")
            means = {name: np.mean([own[name] for own in found]) for name in found[0]}
            row.figures |= {f"{name}, %": f"{mean:.1f}" for name, mean in means.items()}
            lead = means[OURS] - max(means[name] for name in PEERS)
            row.at_least("points above the better peer", lead, 0.5)
