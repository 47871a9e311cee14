"""Predicting among many classes, and the other shapes where screening counts.

The genes come from the folder that FASTNB_DATA names; without it they are generated.
"""

import functools

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.naive_bayes import MultinomialNB

import fastnb
from benchmarks.bench_core import SKLEARN, TUNED, Work, contenders, make_data
from benchmarks.harness import OURS, Call, peak_megabytes, timed
from benchmarks.numpy_models import Tuned
from benchmarks.quality_data import FOLDER

GENES = FOLDER / "sequences" / "rdp_trainset18.csv.xz"
N_READS, READ_LENGTH, TOP = 2_000, 250, 5
SEVEN_MERS = {"analyzer": "char", "ngram_range": (7, 7)}
SMOOTHING = {"alpha": 0.001}
HASHED, WHOLE = "DNA, hashed 7-mers", "DNA, reads in and taxa out"
DNA_ROWS = [f"{HASHED}: predict{suffix}" for suffix in ("", "_proba", "_top")]
# Each with its peer, and the speed-up wanted.
WORKS = {
    Work("Multinomial", "sparse", (150_000, 70_000, 13)): (SKLEARN, 7),
    Work("Multinomial", "sparse", (20_000, 20_000, 1_500)): (SKLEARN, 8),
    Work("Multinomial", "dense", (400_000, 90, 7)): (SKLEARN, 6),
    Work("Categorical", "codes", (400_000, 23, 7)): (SKLEARN, 30),
    Work("Gaussian", "normal", (60_000, 170, 61)): (TUNED, 3),
}
# Fits into an array and into lists, with the speed-up wanted.
FITS = {
    Work("Multinomial", "sparse", (150_000, 70_000, 13)): 10,
    Work("Multinomial", "sparse", (100_000, 1 << 20, 50)): 10,
}


def generated_genes(rng, n_taxa=3_000, genes_each=3, length=1_400):
    """Return genes that descend from one by mutation, and their taxa."""

    def mutated(parents, n_children, rate):
        children = np.repeat(parents, n_children, axis=0)
        changed = rng.random(children.shape) < rate
        children[changed] = rng.integers(0, 4, changed.sum())
        return children

    families = mutated(rng.integers(0, 4, (1, length)), n_taxa // 10, 0.15)
    genes = mutated(mutated(families, 10, 0.05), genes_each, 0.01)
    letters = np.frombuffer(b"acgt", np.uint8)[genes]
    taxa = [f"taxon {i // genes_each}" for i in range(len(genes))]
    return [gene.tobytes().decode() for gene in letters], taxa


def genes_taxa_and_reads():
    rng = np.random.default_rng(0)
    if GENES.exists():
        table = pd.read_csv(GENES)
        genes, taxa = table["sequence"].tolist(), table["taxonomy"].tolist()
    else:
        genes, taxa = generated_genes(rng)
    reads = []
    for at in rng.integers(len(genes), size=N_READS):
        start = rng.integers(max(len(genes[at]) - READ_LENGTH, 1))
        reads.append(genes[at][start : start + READ_LENGTH])
    return genes, np.array(taxa, object), reads


def compare_labels(report, name, model, who, peer, X, goal):
    """Add a row for ``predict``, with the call that builds the narrow table apart."""
    model.predict(X[:1])
    first, _ = timed(lambda: model.predict(X))
    calls = {OURS: lambda: model.predict(X), who: lambda: peer.predict(X)}
    row = report.compare(name, calls, targets={who: goal})
    row.figures["first call, ms"] = first * 1e3


def top_by_partition(peer, X):
    probabilities = peer.predict_proba(X)
    codes = np.argpartition(probabilities, -TOP, axis=1)[:, -TOP:]
    return np.sort(np.take_along_axis(probabilities, codes, axis=1))[:, ::-1]


def measure_dna(report):
    genes, taxa, reads = genes_taxa_and_reads()
    hasher = HashingVectorizer(**SEVEN_MERS, n_features=8192, alternate_sign=False)
    model = fastnb.MultinomialNB(**SMOOTHING, fit_prior=False)
    peer = model.fit(hasher.transform(genes), taxa).to_sklearn()
    X = hasher.transform(reads)
    predict, proba, top = DNA_ROWS
    compare_labels(report, predict, model, SKLEARN, peer, X, 15)
    report.compare(
        proba,
        {OURS: lambda: model.predict_proba(X), SKLEARN: lambda: peer.predict_proba(X)},
        targets={SKLEARN: 5},
    )
    ours = functools.partial(model.predict_top, X, TOP)
    row = report.compare(
        top,
        {
            OURS: Call(ours, lambda top: top[1]),
            SKLEARN: lambda: top_by_partition(peer, X),
        },
    )
    row.figures["peak MB"] = peak_megabytes(ours)

    # The two models differ: ours counts each 7-mer, and theirs hashes and normalises.
    text = fastnb.TextNB(**SEVEN_MERS, **SMOOTHING).fit(genes, taxa)
    calls = {
        OURS: Call(lambda: text.predict(reads), None),
        SKLEARN: Call(lambda: peer.predict(hasher.transform(reads)), None),
    }
    row = report.compare(WHOLE, calls)
    row.figures["same taxon"] = (
        f"{np.mean(text.predict(reads) == model.predict(X)):.1%}"
    )


def run(report):
    if report.wants(*DNA_ROWS, WHOLE):
        measure_dna(report)
    for work, (who, goal) in WORKS.items():
        if report.wants(name := work.name("predict")):
            X, y = make_data(work.form, work.shape)
            model = getattr(fastnb, f"{work.kind}NB")().fit(X, y)
            peer = Tuned(work.kind).fit(X, y) if who == TUNED else model.to_sklearn()
            compare_labels(report, name, model, who, peer, X, goal)
    for work, goal in FITS.items():
        if report.wants(name := work.name("fit")):
            models = {OURS: fastnb.MultinomialNB(), SKLEARN: MultinomialNB()}
            calls = contenders(models, "fit", *make_data(work.form, work.shape))
            report.compare(name, calls, targets={SKLEARN: goal})
    make_data.cache_clear()
    report.notes.append(
        f"DNA: {N_READS:,} reads of {READ_LENGTH} letters, cut from "
        f"{'the RDP training set' if GENES.exists() else 'generated genes'}. "
        "scikit-learn's models come from to_sklearn, which spares its slow fit."
    )
