"""Models of every kind, each with queries, and a predictor's answers to them."""

import functools

import numpy as np
from samples import MODELS, rows_of, sample
from scipy import sparse
from subjects import KINDS, Table

import fastnb
from fastnb import NaiveBayes, TextNB

# Marks out of order, Hangul in parts, sigmas, expansions, and scripts without spaces.
ODD_WORDS = [
    *("cafe\u0301", "café", "q\u0307\u0323x", "\u1112\u1161\u11ab\uae00", "한글"),
    *("ΟΔΟΣ", "İstanbul", "\ufdfa", "㎏㎏", "हिन्दी", "\u0958\u0958", "中文分词", "ไทย"),
    *("\U0001d160\U0001d160", "a\U000e0041b", "\U0010fffd\U00050000", "😀", "\t\n"),
]


def matrix_case(Model, n_classes=3, n_features=7, **params):
    rng = np.random.default_rng(n_classes)
    X, y = sample(Model, rng, 6 * n_classes, n_features, n_classes)
    queries = sample(Model, rng, 30, n_features)[0]
    return Model(**params).fit(X, y), np.vstack([X[:5], queries, 0 * X[0]])


def listed_case(Model, **params):
    rng = np.random.default_rng(0)
    # Not the keyword `rng`, which the SciPy of the check on musl is too old for.
    X = sparse.random(1300, 6000, 0.002, "csr", None, rng)
    model = Model(**params)
    model._most_tabulated = 0
    model.fit(X, np.arange(1300) % 203)
    assert model._fit.statistics.table.is_listed
    return model, X[:6].toarray()


def table_case(n_classes=3, **params):
    subject, rng = Table(NaiveBayes), np.random.default_rng(1)
    labels = list("bdfhjlnprtvx"[:n_classes]) * 60
    params["distributions"] = KINDS | params.get("distributions", {})
    model = NaiveBayes(**params).fit(*subject.batch(rng, labels))
    return model, subject.draw(rng, labels[:40], reach=3)


def many_categories_case():
    rows = [{"id": f"u{i % 9000}", "size": i % 7} for i in range(18_000)]
    model = NaiveBayes().fit(rows, np.arange(18_000) % 9000 % 300)
    assert model._fit.statistics.details[0].table.is_listed
    return model, [*rows[:9], {"id": "new", "size": 1}, {"id": None, "size": None}]


def documents(rng, labels, n_words=40):
    words = [*ODD_WORDS, "the", "a", *(f"W{j}" for j in range(n_words))]
    return [
        " ".join(
            words[j] for j in (rng.zipf(1.2, rng.integers(12)) + label) % len(words)
        )
        for label in labels
    ]


def text_case(n_classes=3, n_words=40, **params):
    rng, labels = np.random.default_rng(2), np.arange(20 * n_classes) % n_classes
    model = TextNB(**params).fit(documents(rng, labels, n_words), labels)
    queries = documents(rng, labels[:30], n_words)
    return model, [*queries, "", "".join(ODD_WORDS), " ".join(queries) * 30]


COSTS = [[0, 1, 1], [9, 0, 1], [1, 5, 0]]
TABLES = {
    "plain": {},
    "two classes": {"n_classes": 2},
    "many classes": {"n_classes": 11, "missing": "evidence"},
    "alpha=0": {"alpha": 0},
    "kde": {"numeric": "kde"},
    "kde of many classes": {"numeric": "kde", "n_classes": 9},
    "binned": {"numeric": "binned"},
    "lognormal": {"distributions": {"price": "lognormal"}, "pairs": 3},
    "numbers as categories": {"distributions": {"calls": "categorical"}},
    "ignored": {"distributions": {"size": "ignore", "shape": "ignore"}},
    "no text": {"distributions": {"note": "ignore"}},
    "two texts": {"distributions": {"colour": "text"}, "alpha": 0},
    "tuned": {"learn_weights": True, "calibrate": True, "costs": COSTS},
    "auto": NaiveBayes.auto().get_params() | {"distributions": {}},
}
TEXTS = {
    "plain": {},
    "complement": {"model": "complement", "min_df": 2},
    "bernoulli": {"model": "bernoulli", "max_df": 0.3},
    "bernoulli alpha=0": {"model": "bernoulli", "alpha": 0},
    "alpha=0": {"alpha": 0},
    "n-grams": {"ngram_range": (1, 3), "stop_words": ["the", "a"], "binary": True},
    "char": {"analyzer": "char", "ngram_range": (1, 4), "lowercase": False},
    "char_wb": {"analyzer": "char_wb", "ngram_range": (2, 3), "strip_accents": "ascii"},
    "accents": {"strip_accents": "unicode", "token_pattern": r"(?u)\b\w\w+\b"},
    "tfidf": {"tfidf": True, "sublinear_tf": True, "max_features": 30},
    "tuned": {"calibrate": True, "costs": COSTS},
    "auto": TextNB.auto().get_params(),
    "listed": {"n_classes": 200, "n_words": 30_000, "ngram_range": (1, 2)},
}
MATRICES = {
    **{f"{k} classes": {"n_classes": k} for k in (1, 2, 3, 7, 11, 37)},
    "wide": {"n_features": 1100},
}
CASES = {
    **{
        f"{Model.__name__}, {name}": functools.partial(matrix_case, Model, **params)
        for Model in MODELS
        for name, params in MATRICES.items()
    },
    **{
        f"{Model.__name__}, alpha=0": functools.partial(matrix_case, Model, alpha=0)
        for Model in MODELS[1:]
    },
    **{
        f"{Model.__name__}, listed, alpha={alpha}": functools.partial(
            listed_case, Model, alpha=alpha
        )
        for Model in MODELS[1:4]
        for alpha in (0, 1)
    },
    "BernoulliNB, threshold": lambda: matrix_case(fastnb.BernoulliNB, binarize=1.2),
    "ComplementNB, norm": lambda: matrix_case(fastnb.ComplementNB, norm=True),
    "table, listed": many_categories_case,
    **{f"table, {k}": functools.partial(table_case, **v) for k, v in TABLES.items()},
    **{f"text, {k}": functools.partial(text_case, **v) for k, v in TEXTS.items()},
}


@functools.cache
def case(name):
    """Return a model, which must not be changed, its predictor and some queries."""
    model, queries = CASES[name]()
    return model, model.predictor(), queries


def row_and_texts(model, predictor, x):
    """Return one of a model's samples in the two parts that a predictor takes."""
    if isinstance(model, TextNB):
        return np.zeros(0), (x,)
    if not isinstance(model, NaiveBayes):
        return np.asarray(x, float), ()
    kinds = model.distributions_
    row = np.array([predictor.code(name, x[name]) for name in kinds])
    return row, tuple(x[name] for name, kind in kinds.items() if kind == "text")


def answers(model, predictor, X):
    """Return the labels and probabilities that a predictor gives for a batch."""
    rows = rows_of(X)
    codes, shares = [], np.empty((len(rows), predictor.n_classes))
    for x, out in zip(rows, shares, strict=True):
        row, texts = row_and_texts(model, predictor, x)
        if len(row) and texts:
            codes.append(predictor.classify_mixed(row, texts, out))
            assert predictor.classify_mixed(row, texts) == codes[-1]
        else:
            codes.append(predictor.classify(texts[0] if texts else row, out))
            assert predictor.classify(texts[0] if texts else row) == codes[-1]
    return predictor.classes_[codes], shares
