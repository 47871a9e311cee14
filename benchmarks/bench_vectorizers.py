"""A whole scikit-learn program, before and after its imports change to fastnb's.

It vectorises four fifths of about 20 MB of text, fits, and predicts the rest.
"""

import itertools
from functools import partial

from sklearn.feature_extraction import text
from sklearn.naive_bayes import MultinomialNB

import fastnb
from benchmarks.bench_text import PRUNED, STATUS, compare_memory, corpus

CORPORA = {"SMS": "sms", "articles": "articles"}
OPTIONS = {"defaults": {}, "pruned bigrams": PRUNED}


def program(Vectorizer, Classifier, options, texts, y):
    cut, vectorizer = len(texts) * 4 // 5, Vectorizer(**options)
    model = Classifier().fit(vectorizer.fit_transform(texts[:cut]), y[:cut])
    return model.predict_proba(vectorizer.transform(texts[cut:]))


def programs(kind, options):
    return {
        "fastnb": partial(
            program, getattr(fastnb, kind), fastnb.MultinomialNB, options
        ),
        "scikit-learn": partial(program, getattr(text, kind), MultinomialNB, options),
    }


def compare(report, case, name, kind, options, goal):
    both = programs(kind, options)
    if report.wants(f"{case}: program"):
        calls = {who: partial(own, *corpus(name)) for who, own in both.items()}
        report.compare(f"{case}: program", calls, targets={"scikit-learn": goal})


def run(report):
    kinds = "CountVectorizer", "TfidfVectorizer"
    for title, kind, chosen in itertools.product(CORPORA, kinds, OPTIONS):
        case, name, options = (
            f"{title}, {kind}, {chosen}",
            CORPORA[title],
            OPTIONS[chosen],
        )
        compare(report, case, name, kind, options, 15)
        if report.wants(f"{case}: memory") and STATUS.exists():
            compare_memory(report, case, name, programs(kind, options).values())
    for name, options in (
        ("own token_pattern", {"token_pattern": r"[a-z]+"}),
        ("own analyzer", {"analyzer": str.split}),
    ):
        compare(report, f"SMS, {name}", "sms", kinds[1], options, 1)
