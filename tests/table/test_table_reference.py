"""Random tables, options and batchings give the plain NumPy model's answer."""

import numpy as np
import pytest
import reference
from samples import assert_close, rows_of

from fastnb import NaiveBayes

# By column: its distribution, and its values for the class codes y. A larger reach
# brings categories and words that a smaller one lacks.
COLUMNS = {
    "real": ("gaussian", lambda rng, y, reach: rng.normal(100 + y, 1 + y / 3)),
    "count": ("poisson", lambda rng, y, reach: rng.poisson(1 + y)),
    "bit": ("categorical", lambda rng, y, reach: rng.binomial(reach, 1 / (y + 2))),
    "flag": ("categorical", lambda rng, y, reach: rng.random(len(y)) < 1 / (y + 2)),
    "code": ("categorical", lambda rng, y, reach: rng.integers(0, 4 * reach + y)),
    "colour": (
        "categorical",
        lambda rng, y, reach: np.char.mod("c%d", rng.integers(0, 5 * reach + y)),
    ),
    "note": (
        "text",
        lambda rng, y, reach: np.char.mod("Some w%d!", rng.integers(0, 5 * reach + y)),
    ),
    "price": ("lognormal", lambda rng, y, reach: rng.lognormal(y, 1 + y / 5)),
}
INFERRED = {"real", "bit", "flag", "colour"}


def draw(rng, names, y, reach, n_complete):
    missing = rng.choice([0, 0.3])
    return {
        name: [
            None if row >= n_complete and rng.random() < missing else value
            for row, value in enumerate(COLUMNS[name][1](rng, y, reach).tolist())
        ]
        for name in names
    }


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("extra", [[], ["price"]], ids=["plain", "lognormal"])
def test_random_tables(seed, extra):
    rng = np.random.default_rng(seed)
    others = [name for name in COLUMNS if name != "price"]
    names = rng.permutation(others)[: rng.integers(1, 8)].tolist() + extra
    n_classes = rng.choice([2, 3, 9])
    n_complete = 3 * n_classes  # so that every class varies in every column
    y = np.arange(n_complete + rng.choice([1, 40, 300])) % n_classes
    weight = rng.uniform(0.5, 3, len(y)) if seed % 2 else np.ones(len(y))
    weight[n_complete::7] *= seed % 3
    X = draw(rng, names, y, 1, n_complete)
    queries = draw(rng, names, rng.integers(0, n_classes, 20), 2, 1)
    options = {
        "alpha": rng.choice([0.01, 1, 2.5]),
        "ddof": int(rng.integers(2)),
        "priors": rng.uniform(1, 5, n_classes).tolist() if seed % 4 > 1 else None,
    }
    kinds = {name: COLUMNS[name][0] for name in names}
    joint = reference.table(X, y, weight, queries, kinds, **options)

    options["distributions"] = {n: kinds[n] for n in names if n not in INFERRED}
    whole, batched = NaiveBayes(**options).fit(X, y, weight), NaiveBayes(**options)
    cut = rng.integers(1, len(y))
    for rows in slice(cut), slice(cut, None):
        batch = {name: values[rows] for name, values in X.items()}
        batched.partial_fit(batch, y[rows], sample_weight=weight[rows])
    for model in whole, batched:
        assert model.distributions_ == kinds
        assert_close(model.predict_joint_log_proba(queries), joint)
        assert_close(model.predict_log_proba(queries), reference.log_proba(joint))
        one_by_one = [[*model.predict_proba_one(x).values()] for x in rows_of(queries)]
        assert_close(one_by_one, np.exp(reference.log_proba(joint)))
