"""Text classifiers to compare with. Each goes from raw strings to test labels."""

import re
import tempfile
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.harness import optional

fasttext = optional("fasttext")
# Its default is 5 epochs at a rate of 0.1, which is far too little for small corpora.
# On those that TextNB was tuned on, it peaks at 25 epochs, or at 50 with many classes.
FASTTEXT = {"lr": 0.5, "wordNgrams": 2, "dim": 50, "bucket": 200_000}
# With two, it stops with NaN in a process that has already freed large arrays.
FASTTEXT_THREADS = 12


def linear_svc(documents, labels, queries):
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    model = make_pipeline(vectorizer, LinearSVC(random_state=0))
    return model.fit(documents, labels).predict(queries)


def spaced(document):
    """fastText splits at spaces alone, so set the punctuation apart."""
    return " ".join(re.findall(r"\w+|[^\w\s]", document.lower()))


def fast_text(documents, labels, queries):
    classes, codes = np.unique(labels, return_inverse=True)
    order = np.random.default_rng(0).permutation(len(codes))  # it does not shuffle
    lines = (f"__label__{codes[i]} {spaced(documents[i])}\n" for i in order)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        path.write_text("".join(lines), encoding="utf-8")
        epochs = 50 if len(classes) > 20 else 25
        model = fasttext.train_supervised(
            str(path), epoch=epochs, thread=FASTTEXT_THREADS, verbose=0, **FASTTEXT
        )
    found = model.predict([spaced(query) for query in queries])[0]
    return classes[[int(best.removeprefix("__label__")) for (best,) in found]]


PEERS = {"LinearSVC": linear_svc} | ({"fastText": fast_text} if fasttext else {})
