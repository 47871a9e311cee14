"""Random documents, options and batchings give the plain NumPy model's answer."""

import numpy as np
import pytest
import reference
from samples import assert_best, assert_close

from fastnb import TextNB

WORDS = ["the", "The", "a", "café", "CAFÉ", "x_1", "42", "it's", "straße", "мир"]
WORDS += [f"w{n}" for n in range(40)]
GAPS = [" ", " ", ", ", "\n", "-", "!  "]


def draw(rng, y, n_words):
    def document(code):
        words = (rng.zipf(1.3, rng.integers(0, 12)) + code) % n_words
        return "".join(WORDS[word] + rng.choice(GAPS) for word in words) or None

    return [document(code) for code in y]


@pytest.mark.parametrize("seed", range(18))
@pytest.mark.parametrize("kind", ["multinomial", "complement", "bernoulli"])
def test_random_documents(kind, seed):
    rng = np.random.default_rng(seed)
    n_classes = rng.choice([2, 3, 9])
    y = np.arange(rng.choice([60, 130])) % n_classes
    weight = rng.uniform(0.1, 3, len(y)) if seed % 2 else np.ones(len(y))
    weight[n_classes::7] *= rng.integers(2)
    X, queries = draw(rng, y, 30), draw(rng, y[:20], len(WORDS))
    tokens = {
        "ngram_range": [(1, 1), (1, 2), (2, 3)][seed % 3],
        "min_df": [1, 2, 0.021][seed // 3 % 3],
    }
    options = tokens | {
        "model": kind,
        "alpha": rng.choice([0.01, 1, 2.5]),
        "priors": rng.uniform(1, 5, n_classes).tolist() if seed % 4 > 1 else None,
    }
    joint = reference.text(X, y, weight, queries, **options)

    whole, batched = TextNB(**options).fit(X, y, weight), TextNB(**options)
    for rows in slice(50), slice(50, -1), slice(-1, None):
        batched.partial_fit(X[rows], y[rows], sample_weight=weight[rows])
        batched.predict(queries)
    for model in whole, batched:
        assert list(model.vocabulary_) == reference.vocabulary(X, weight, **tokens)
        assert_close(model.predict_joint_log_proba(queries), joint)
        assert_best(model.predict(queries), joint)
        one_by_one = [[*model.predict_proba_one(x).values()] for x in queries]
        assert_close(one_by_one, np.exp(reference.log_proba(joint)))
