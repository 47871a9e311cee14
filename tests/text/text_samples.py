"""Random documents, and the scikit-learn pipeline that TextNB must agree with."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

MODELS = ["multinomial", "complement", "bernoulli"]
# Case that depends on context or changes length, marks, ligatures, and odd spaces.
AWKWARD = "aab  B_1.'\t\n\0\x1c\x85\xa0\u2003ΣΣσAİßéÅ\u0301\u0345\xadﷺﬁ½中한😀¨ǅ"


def awkward_texts(n, seed=0):
    rng = np.random.default_rng(seed)
    return [
        "".join(AWKWARD[i] for i in rng.integers(0, letters, rng.integers(0, 90)))
        for letters in rng.integers(3, len(AWKWARD) + 1, n)
    ]


def corpus(n, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, n)
    texts = [
        " ".join(f"wé{i + label}" for i in rng.zipf(1.4, rng.integers(0, 20)))
        for label in y
    ]
    return texts, y


TEXTS, Y = corpus(300)
QUERIES = [*corpus(40, seed=1)[0], "", "wé3 " * 5000]


def pipeline(model="multinomial", alpha=1.0, priors=None, **options):
    classifier = getattr(naive_bayes, f"{model.title()}NB")
    return make_pipeline(
        CountVectorizer(**options), classifier(alpha=alpha, class_prior=priors)
    )


def assert_same(model, reference, queries=QUERIES):
    assert_array_equal(model.classes_, reference.classes_)
    assert_allclose(
        model.predict_log_proba(queries),
        reference.predict_log_proba(queries),
        rtol=1e-9,
        atol=1e-9,
    )
