"""Learning in service: one update and one prediction, on a large model just loaded."""

import io
import itertools
import os
import runpy
import time
from pathlib import Path

import numpy as np
import psutil
from scipy import sparse
from sklearn import naive_bayes

import fastnb
from benchmarks.bench_core import documents
from benchmarks.bench_text import generate
from benchmarks.harness import OURS, timed

SKLEARN = "scikit-learn"
EXAMPLE = Path(__file__).parent.parent / "examples" / "spam_service.py"


def reloaded(model):
    model.save(file := io.BytesIO())
    return fastnb.load(io.BytesIO(file.getvalue()))


def measure(report, name, step, count=300, most_ms=None):
    """Add a row with the median, the first and the worst time of ``step(i)``."""
    if report.wants(name):
        times = [timed(lambda i=i: step(i))[0] for i in range(count)]
        row = report.add(name)
        row.seconds[OURS] = float(np.median(times))
        row.figures |= {"first, ms": 1e3 * times[0], "worst, ms": 1e3 * max(times)}
        if most_ms:
            row.at_most("ms", 1e3 * row.seconds[OURS], most_ms)


def text(report):
    if not report.wants("TextNB"):
        return
    texts, y = generate(34_000, 50_000, 60)
    texts, y = list(texts), np.asarray(y).tolist()
    model = reloaded(fastnb.TextNB(ngram_range=(1, 2)).fit(texts, y))
    size = f"TextNB, {len(model._fit.statistics.vocabulary):,} n-grams × 60"

    def learn(i, label=None):
        model.partial_fit([f"{texts[i]} new{i}"], [y[i] if label is None else label])
        model.predict_one(texts[i + 1])

    def forget(i):
        model.forget([texts[i]], [y[i]]).predict_one(texts[i + 1])

    def explain(i):
        model.partial_fit([texts[i]], [y[i]]).explain(texts[i + 1])

    if hasattr(os, "fork") and report.wants(name := f"{size}: a forked worker"):
        report.add(name).figures["MB after 100 updates"] = forked_megabytes(learn)
    measure(report, f"{size}: a new class", lambda i: learn(i, -1 - i), 30, 2)
    measure(report, f"{size}: a new word", learn)
    measure(report, f"{size}: forget", forget)
    measure(
        report, f"{size}: decay and learn", lambda i: (model.decay(0.999), learn(i))
    )
    measure(report, f"{size}: learn and explain", explain, 100)


def forked_megabytes(step):
    """Return the memory that is a child's alone once it has learned."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        for i in range(100):
            step(i)
        os.write(writer, b"%d" % psutil.Process().memory_full_info().uss)
        os._exit(0)
    os.waitpid(child, 0)
    return int(os.read(reader, 32)) / 1e6


def tables(report):
    if not report.wants("NaiveBayes", "CategoricalNB"):
        return
    rng, count = np.random.default_rng(0), 900_000
    codes = np.column_stack([np.arange(count) % 300_000, rng.integers(9, size=count)])
    y = rng.integers(5, size=count)
    frame = {
        "user": [f"user {code}" for code in codes[:, 0]],
        "plan": [f"plan {code}" for code in codes[:, 1]],
        "age": rng.normal(40, 9, count).tolist(),
    }
    for names, more in (["user"], ""), (list(frame), " and two more columns"):
        model = reloaded(fastnb.NaiveBayes().fit({n: frame[n] for n in names}, y))
        rows = [{name: frame[name][i] for name in names} for i in range(301)]

        def learn(i, model=model, rows=rows):
            model.partial_fit([rows[i]], y[i : i + 1]).predict_one(rows[i + 1])

        name = f"NaiveBayes, 300,000 categories{more}: a known row"
        measure(report, name, learn, most_ms=0.2)
    coded = reloaded(fastnb.CategoricalNB().fit(codes, y))
    measure(
        report,
        "CategoricalNB, 300,000 codes: a new code",
        lambda i: coded.partial_fit([[300_000 + i, 0]], [0]).predict_one(codes[i]),
    )


def sparse_row(report, name="MultinomialNB, 2^17 × 30: a sparse row"):
    if not report.wants(name):
        return
    y = np.arange(2_000) % 30
    X = sparse.csr_matrix(documents(np.random.default_rng(0), y, 2**17))
    steps = [(X[i], y[i : i + 1], X[i + 1]) for i in range(200)]

    def stepper(model):
        model.fit(X, y).predict(X[0])
        stream = itertools.cycle(steps)

        def step():
            row, label, query = next(stream)
            return model.partial_fit(row, label).predict(query)

        return step

    models = {OURS: fastnb.MultinomialNB(), SKLEARN: naive_bayes.MultinomialNB()}
    calls = {who: stepper(model) for who, model in models.items()}
    report.compare(name, calls, targets={SKLEARN: 500})


def service(report, name="spam filter on four threads"):
    if not report.wants(name):
        return
    example = runpy.run_path(str(EXAMPLE))
    model = fastnb.TextNB(ngram_range=(1, 2), n_threads=1)
    model = reloaded(model.fit(*example["make_mail"](50_000, 0)))
    mail, start = example["make_mail"](40_000, 1), time.perf_counter()
    log = example["simulate"](example["SpamFilter"](model), mail)
    report.notes.append(
        f"The filter has {len(model._fit.statistics.vocabulary):,} n-grams, and served "
        f"{len(log) / (time.perf_counter() - start):,.0f} requests a second."
    )
    for kind in "classify", "report", "correct":
        row = report.add(f"{name}: {kind}")
        median, p99, worst = example["latencies"](log, kind)
        row.seconds[OURS] = median / 1e6
        row.figures |= {"p99, ms": p99 / 1e3, "worst, ms": worst / 1e3}


def run(report):
    for part in text, tables, sparse_row, service:
        part(report)
