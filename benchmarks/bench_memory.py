"""Models of many classes: their memory, their files and their speed. Linux only."""

import csv
import lzma
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.bench_classes import GENES
from benchmarks.bench_text import STATUS, megabytes
from benchmarks.harness import best_time, timed
from fastnb import TextNB, load


def genes():
    with lzma.open(GENES, "rt") as file:
        rows = list(csv.DictReader(file))
    texts = [row["sequence"] for row in rows]
    reads = [gene[300:550] for gene in texts[::10]]
    model = TextNB(analyzer="char", ngram_range=(7, 7))
    return model, texts, [row["taxonomy"] for row in rows], reads


def zipf_texts(n_documents, length, n_words, skew):
    ranks = n_words ** (np.random.default_rng(0).random((n_documents, length)) ** skew)
    return [
        " ".join(f"w{rank:x}" for rank in row.tolist()) for row in ranks.astype(int)
    ]


def ngrams():
    texts = zipf_texts(54_000, 50, 30_000, 1.5)
    return TextNB(ngram_range=(1, 2)), texts, np.arange(len(texts)) % 50, texts[:2000]


def catalogue():
    texts = zipf_texts(200_000, 40, 2_000_000, 1)
    return TextNB(), texts, np.arange(len(texts)) % 50_000, texts[:2000]


def measure(case, path):
    """Return figures of a fit and a prediction, beyond the memory of their input."""
    model, texts, y, queries = case()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    fitting = timed(lambda: model.fit(texts, y))[0]
    model.predict(queries)
    peak = megabytes("VmHWM") - before
    model.save(path)
    table = model._fit.statistics.counts.table
    return {
        "classes": table.n_classes,
        "tokens": table.n_columns,
        "non-zeros": table.count_entries(),
        "peak MB": peak,
        "file MB": path.stat().st_size / 1e6,
        "fit, s": fitting,
        "predict, µs a row": 1e6
        * best_time(lambda: model.predict(queries))
        / len(queries),
    }


def resident(path):
    """Return what a model adds to a new process, once it has predicted."""
    before = megabytes("VmRSS")
    model = load(path)
    model.predict_one("ACGTACGT")
    return megabytes("VmRSS") - before


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def measured(report, name, case):
    if not report.wants(name):
        return None
    row = report.add(name)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.fnb")
        row.figures = in_new_process(measure, case, path)
        row.figures["resident MB"] = in_new_process(resident, path)
    return row


def run(report):
    if not STATUS.exists():
        return
    if GENES.exists() and (row := measured(report, "7-mers of genes", genes)):
        each = 1e6 / row.figures["non-zeros"]
        row.at_most("peak bytes a non-zero", row.figures["peak MB"] * each, 60)
        row.at_most("file bytes a non-zero", row.figures["file MB"] * each, 13)
    if row := measured(report, "a million n-grams × 50 classes", ngrams):
        row.at_most("file MB", row.figures["file MB"], 60)
        row.at_most("resident MB", row.figures["resident MB"], 150)
    if row := measured(report, "a million words × 50,000 classes", catalogue):
        row.at_most("peak MB", row.figures["peak MB"], 2000)
