"""The matrix models take and refuse the parameters that scikit-learn's do."""

import numpy as np
import pytest
from samples import (
    DISCRETE,
    assert_same,
    counts,
    fit_in_batches,
    snapshot,
)
from scipy import sparse
from twins import assert_same_error, theirs

from fastnb import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB

PARAMETERS = [
    (GaussianNB, {"priors": [0.2, 0.3, 0.5]}),
    (GaussianNB, {"priors": [0, 0.5, 0.5]}),
    (GaussianNB, {"var_smoothing": 0.1}),
    (GaussianNB, {"var_smoothing": 0}),
    (MultinomialNB, {"alpha": np.linspace(0.1, 2, 7)}),
    (ComplementNB, {"alpha": np.linspace(0.1, 2, 7)}),
    (ComplementNB, {"norm": True}),
    (BernoulliNB, {"binarize": 1.0}),
    (BernoulliNB, {"binarize": 1.5}),
    (CategoricalNB, {"min_categories": 9}),
    (CategoricalNB, {"min_categories": [1, 9, 2, 8, 3, 7, 40]}),
] + [
    (Model, params)
    for Model in DISCRETE
    for params in [
        {"alpha": 0.01},
        {"fit_prior": False},
        {"class_prior": [0.2, 0.3, 0.5]},
        {"class_prior": [1, 2, 0]},
    ]
]


@pytest.mark.parametrize(("Model", "params"), PARAMETERS, ids=str)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_parameters(Model, params, form, rng):
    X, y = counts(rng)
    with np.errstate(divide="ignore"):
        expected = snapshot(theirs(Model, **params).fit(X, y), X)
    assert_same(snapshot(Model(**params).fit(form(X), y), form(X)), expected)
    batched = fit_in_batches(Model(**params), form(X), y, [30, 31])
    assert_same(snapshot(batched, form(X)), expected)


def test_bernoulli_takes_fractions_without_binarize(rng):
    X, y = counts(rng)
    X /= 4
    expected = snapshot(theirs(BernoulliNB, binarize=None).fit(X, y), X)
    assert_same(snapshot(BernoulliNB(binarize=None).fit(X, y), X), expected)


BAD_PARAMETERS = [
    (GaussianNB, {"priors": [0.5, 0.5]}),
    (GaussianNB, {"priors": [0.5, 0.5, 0.5]}),
    (GaussianNB, {"var_smoothing": -1}),
    (GaussianNB, {"var_smoothing": "small"}),
    (MultinomialNB, {"alpha": [1, 2]}),
    (ComplementNB, {"norm": "yes"}),
    (BernoulliNB, {"binarize": -1}),
    (CategoricalNB, {"alpha": [1] * 7}),
    (CategoricalNB, {"min_categories": 0}),
    (CategoricalNB, {"min_categories": [2.5] * 7}),
    (CategoricalNB, {"min_categories": [2, 3]}),
] + [
    (Model, params)
    for Model in DISCRETE
    for params in [
        *({"alpha": alpha} for alpha in (-1, np.nan, np.inf, None, "one")),
        {"fit_prior": "no"},
        {"force_alpha": None},
        {"class_prior": [0.5, 0.5]},
    ]
]


@pytest.mark.once
@pytest.mark.parametrize(("Model", "params"), BAD_PARAMETERS, ids=str)
def test_bad_parameter(Model, params, rng):
    X, y = counts(rng)
    assert_same_error(lambda m: m.fit(X, y), Model(**params), theirs(Model, **params))
