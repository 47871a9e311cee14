"""TextNB beside scikit-learn's CountVectorizer pipeline, on about 20 MB of text.

The corpora come from the folder that FASTNB_DATA names, repeated; without it they are
generated. "large vocabulary" and "articles" are always generated, and repeat nothing.
"""

import functools
import itertools
import multiprocessing
import os
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfVectorizer,
)
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from benchmarks.harness import Call, best_time, optional
from fastnb import TextNB

CHARACTERS = 20_000_000
LATIN = "etaoinshrdlcumwfgypb"
CYRILLIC = "оеаинтсрвлкмдпуяыьгз"
BIGRAMS = {"ngram_range": (1, 2)}
PRUNED = BIGRAMS | {"stop_words": "english", "max_features": 5000, "max_df": 0.5}
# Name: the corpus, the options, and the speed-up wanted.
CASES = {
    "SMS words": ("sms", {}, 25),
    "banking words": ("banking", {}, 25),
    "banking bigrams": ("banking", BIGRAMS, 25),
    "SMS TF-IDF": ("sms", {"tfidf": True}, 25),
    "SMS pruned TF-IDF bigrams": ("sms", PRUNED | {"tfidf": True}, 25),
    "articles TF-IDF": ("articles", {"tfidf": True}, 25),
    "Cyrillic words": ("cyrillic", {}, 20),
    "NusaX char 1-3": ("nusax", {"analyzer": "char", "ngram_range": (1, 3)}, 20),
    "NusaX char_wb 2-4": ("nusax", {"analyzer": "char_wb", "ngram_range": (2, 4)}, 20),
    "large vocabulary bigrams": ("large", BIGRAMS, 25),
}
STATUS = Path("/proc/self/status")


def generate(n_documents, n_words, n_classes, letters=LATIN, length=15):
    """Return documents of words drawn by Zipf's law, a tenth shifted by the class."""
    rng = np.random.default_rng(0)
    spellings = rng.choice(list(letters), (n_words, 12)).view("U12").ravel()
    lengths = 2 + rng.binomial(10, 0.3, n_words)
    words = np.array([w[:n] for w, n in zip(spellings, lengths, strict=True)], object)
    y = rng.integers(0, n_classes, n_documents)
    ranks = (n_words ** rng.random((n_documents, length))).astype(int)
    ranks += (rng.random(ranks.shape) < 0.1) * y[:, None] * 7
    return [" ".join(row).capitalize() + "." for row in words[ranks % n_words]], y


def read_corpus(name):
    folder = Path(os.environ.get("FASTNB_DATA", "no data"), "text")
    if name == "large":
        return generate(200_000, 50_000, 10)
    if name == "articles":
        return generate(4_000, 200_000, 20, length=700)
    if name == "cyrillic":
        return generate(20_000, 20_000, 2, CYRILLIC)
    if not folder.is_dir():
        return generate(5_000, 5_000, {"sms": 2, "banking": 77, "nusax": 12}[name])
    if name == "sms":
        table = pd.read_csv(
            folder / "sms_spam.tsv.gz", sep="\t", header=None, quoting=3
        )
        return table[1].tolist(), table[0].to_numpy(str)
    if name == "banking":
        table = pd.read_csv(folder / "banking77_train.csv.gz")
        return table.iloc[:, 0].tolist(), table.iloc[:, 1].to_numpy(str)
    table = pd.read_csv(folder / "nusax_mt_train.csv.gz", index_col=0).melt()
    return table["value"].tolist(), table["variable"].to_numpy(str)


@functools.lru_cache(maxsize=1)
def corpus(name):
    texts, y = read_corpus(name)
    copies = max(1, round(CHARACTERS / sum(map(len, texts))))
    # Copies of their own, as the same objects again would stay in cache.
    return [text.encode().decode() for text in texts * copies], np.tile(y, copies)


def pipeline(tfidf=False, **options):
    vectorizer = (TfidfVectorizer if tfidf else CountVectorizer)(**options)
    return make_pipeline(vectorizer, MultinomialNB())


def compare_case(report, case):
    name, options, goal = CASES[case]
    texts, y = corpus(name)
    # A few messages hold Chinese, which the default rule would cut differently.
    ours = TextNB(token_pattern=CountVectorizer().token_pattern, **options)
    theirs = pipeline(**options)
    sample, targets = texts[:500], {"scikit-learn": goal}

    def fit(model):
        # With one prediction, since TextNB smooths its counts only when first asked.
        return Call(
            lambda: model.fit(texts, y).predict(sample[:1]),
            lambda _: model.predict_proba(sample),
        )

    report.compare(
        f"{case}: fit",
        {"fastnb": fit(ours), "scikit-learn": fit(theirs)},
        targets=targets,
    )
    tenth = texts[: len(texts) // 10]
    row = report.compare(
        f"{case}: predict",
        {
            "fastnb": lambda: ours.predict(texts),
            "scikit-learn": Call(lambda: theirs.predict(tenth), share=0.1),
        },
        targets=targets,
    )
    arrow = pa.array(texts)
    row.figures["from Arrow, ms"] = 1e3 * best_time(lambda: ours.predict(arrow))


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", STATUS.read_text())[1]) / 1000


def fit_and_predict(make, options, texts, y):
    return make(**options).fit(texts, y).predict(texts)


def peak_of(program, texts, y):
    """Return how far a program raises the resident memory of a new process."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    program(texts, y)
    return megabytes("VmHWM") - before


def compare_memory(report, case, name, programs):
    row = report.add(f"{case}: memory")
    peaks = []
    for program in programs:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            peaks.append(process.submit(peak_of, program, *corpus(name)).result())
    row.figures["peak MB"], row.figures["scikit-learn's MB"] = peaks
    row.at_most("share", peaks[0] / peaks[1], 0.5)


def compare_one_message(report):
    texts, y = read_corpus("sms")
    ours, theirs = TextNB().fit(texts, y), pipeline().fit(texts, y)
    text = next(text for text in texts if 78 <= len(text) <= 82 and text.isascii())
    contenders = {
        "fastnb": lambda: ours.predict_one(text),
        "scikit-learn": lambda: theirs.predict([text])[0],
    }
    skl2onnx, runtime = optional("skl2onnx"), optional("onnxruntime")
    if skl2onnx and runtime:
        X = np.array([text], object)
        settings = {MultinomialNB: {"zipmap": False}, CountVectorizer: {"locale": "C"}}
        graph = skl2onnx.to_onnx(theirs, X, options=settings)
        session = runtime.InferenceSession(graph.SerializeToString())
        contenders["ONNX Runtime"] = lambda: session.run(["label"], {"X": X})[0][0]
    report.compare("one message: predict", contenders, targets={"ONNX Runtime": 10})


def compare_online(report):
    """Learn a message with a new word and predict it; the peer hashes its words."""
    texts, y = generate(100_000, 200_000, 10)
    hasher = HashingVectorizer(n_features=2**18, alternate_sign=False, norm=None)
    ours = TextNB().fit(texts, y)
    theirs = MultinomialNB().fit(hasher.transform(texts[:1000]), y[:1000])
    numbers = itertools.count()

    def step(model, transform):
        X = transform([f"{texts[0]} new{next(numbers)}"])
        return model.partial_fit(X, y[:1]).predict(X)

    report.compare(
        "one message: learn, then predict",
        {
            "fastnb": lambda: step(ours, list),
            "scikit-learn": Call(lambda: step(theirs, hasher.transform), None),
        },
    )


def measure_growth(report, name, unit, size):
    def seconds(size):
        texts = [unit * (size // len(unit))]
        return best_time(lambda: TextNB().fit(texts, [0]).predict(texts))

    row = report.add(name)
    row.seconds["fastnb"] = seconds(size)
    row.at_most("over a tenth's time", row.seconds["fastnb"] / seconds(size // 10), 20)


def run(report):
    for case in CASES:
        if report.wants(f"{case}: fit", f"{case}: predict"):
            compare_case(report, case)
        if "char" not in case and report.wants(f"{case}: memory") and STATUS.exists():
            name, options, _ = CASES[case]
            programs = [
                functools.partial(fit_and_predict, make, options)
                for make in (TextNB, pipeline)
            ]
            compare_memory(report, case, name, programs)
    if report.wants("one message: predict"):
        compare_one_message(report)
    if report.wants("one message: learn, then predict"):
        compare_online(report)
    for name, unit, size in (
        ("one 100 MB document", " ".join(generate(1000, 5000, 1)[0]), 10**8),
        ("one 10 MB token", "x", 10**7),
    ):
        if report.wants(name):
            measure_growth(report, name, unit, size)
