"""Inputs on which scikit-learn 1.9 goes wrong, and the right answer to each."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import (
    DISCRETE,
    LINEAR,
    METHODS,
    MODELS,
    assert_close,
    assert_same,
    counts,
    each,
    fit_in_batches,
    snapshot,
)
from scipy import sparse
from sklearn.datasets import load_digits

from fastnb import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB

Y = [0, 0, 1, 1]
LINE = [[0], [1], [2], [3]]
AT_TWO = [[0.017986, 0.982014]]  # LINE's classes, asked about 2: 1 / (1 + e^±4)
dense_and_sparse = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def with_priors(Model, priors):
    return Model(**{"priors" if Model is GaussianNB else "class_prior": priors})


@each(MODELS)
def test_one_row_at_a_time_gives_the_fitted_model(Model):
    X, y = load_digits(return_X_y=True)
    streamed = fit_in_batches(Model(), X, y, range(1, len(y)))
    assert_same(snapshot(streamed, X[:99]), snapshot(Model().fit(X, y), X[:99]))


@dense_and_sparse
@pytest.mark.parametrize(("dtype", "far"), [("f4", 1), ("f8", 1e5)])
@pytest.mark.parametrize("constant", [0, 0.1, 1000])
def test_constant_column_cancels(dtype, far, constant, form):
    X = np.column_stack([LINE, [constant] * 4]).astype(dtype)
    model = GaussianNB().fit(form(X), Y)
    query = form(np.array([[2, constant + far]], dtype))
    assert_close(model.predict_proba(query), AT_TWO, 1e-6)
    assert model.predict(query) == 1
    term = -0.5 * far**2 / 1.25e-9
    assert_close(model.predict_joint_log_proba(query), [[term, term]], 1e-5)


@dense_and_sparse
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("cuts", [[], [1, 7, 9_000]])
def test_constant_column_cancels_however_it_is_summed(form, weighted, cuts, rng):
    X, y = counts(rng, 30_001)
    weight = rng.uniform(0.1, 3, len(y)) if weighted else None
    expected = GaussianNB().fit(X, y, weight).predict_proba(X[:50])
    padded = np.hstack([X, np.full((len(y), 3), [0.1, 0, 1000.3])])
    model = fit_in_batches(GaussianNB(), form(padded), y, cuts, weight)
    padded[:, -3:] = 1e5
    assert_close(model.predict_proba(form(padded[:50])), expected)


def test_float32_is_summed_in_float64(rng):
    y = np.arange(2_000_000) % 2
    X = rng.standard_normal((len(y), 2), "f4") + (100 + y[:, None]).astype("f4")
    model = GaussianNB().fit(X, y)
    assert_close(model.theta_[1], X[1::2].mean(axis=0, dtype=float), 1e-6)
    assert_close(model.var_[1], X[1::2].var(axis=0, dtype=float), 1e-6)


@each([MultinomialNB, ComplementNB])
@dense_and_sparse
def test_float32_counts_are_summed_in_float64(Model, form):
    X = np.array([[2**24], [1], [1], [1]], "f4")
    assert Model().fit(form(X), Y).feature_count_[0, 0] == 2**24 + 1


def test_only_constant_columns_give_the_priors():
    model = GaussianNB().fit(np.ones((4, 1)), [0, 1, 1, 1])
    assert_close(model.predict_proba([[1], [7]]), [[0.25, 0.75]] * 2)
    assert_array_equal(model.predict([[1], [7]]), [1, 1])


@each(MODELS)
@dense_and_sparse
@pytest.mark.parametrize("place", [0, 4])
def test_row_of_weight_zero_does_not_exist(Model, form, place):
    X, y = np.insert(LINE, place, 1e6, axis=0), np.insert(Y, place, 1)
    model = Model().fit(form(X), y, np.insert(np.ones(4), place, 0))
    assert_same(snapshot(model, LINE), snapshot(Model().fit(LINE, Y), LINE))


def test_tiny_weights_count():
    model = GaussianNB().fit(LINE, Y, [1e-9] * 4)
    assert_close(model.predict_proba([[2]]), AT_TWO, 1e-6)


@each(MODELS)
@pytest.mark.parametrize("weight", [[0, 0, 0, 0], [1, -1, 1, 1], [1, np.inf, 1, 1]])
def test_impossible_weights(Model, weight):
    with pytest.raises(ValueError, match=r"(?i)weight"):
        Model().fit(LINE, Y, weight)


@each(MODELS)
@pytest.mark.parametrize("priors", [[-1, 2], [np.nan, 1], [0, 0], [np.inf, 1]])
def test_impossible_priors(Model, priors):
    with pytest.raises(ValueError, match=r"(?i)prior"):
        with_priors(Model, priors).fit(LINE, Y)


@each(MODELS)
def test_unknown_label_is_named_and_changes_nothing(Model):
    model = Model().partial_fit(LINE, Y, classes=[0, 1])
    before = snapshot(model, LINE)
    with pytest.raises(ValueError, match="7"):
        model.partial_fit([[1], [900], [3]], [1, 1, 7])
    assert_same(snapshot(model, LINE), before, 0)


@pytest.mark.parametrize(
    "make",
    [
        *MODELS,
        *(lambda Model=Model: with_priors(Model, [1 / 3] * 3) for Model in MODELS),
        *(lambda Model=Model: Model(fit_prior=False) for Model in DISCRETE),
    ],
)
@pytest.mark.parametrize("empty", [0, 2])
def test_class_without_rows_has_no_probability(make, empty):
    X, queries = [[1, 0], [2, 1], [5, 0], [6, 1]], [[0, 0], [0, 9], [3, 1]]
    y = np.add(Y, empty == 0)
    model = make().partial_fit(X, y, classes=[0, 1, 2])
    proba = model.predict_proba(queries)
    assert_array_equal(proba[:, empty], 0)
    assert_close(proba.sum(axis=1), np.ones(3))
    assert empty not in model.predict(queries)
    model.partial_fit([[0, 0]], [empty])
    assert model.predict_proba(queries)[0, empty] > 0


@dense_and_sparse
@pytest.mark.parametrize("unseen", [5, 255, 256, 2**31, 2**32 + 1, 2**62, 1e300])
def test_unseen_category_is_no_evidence(unseen, form, rng):
    X, y = counts(rng)
    queries = X.astype(type(unseen))
    queries[:, 0] = unseen
    expected = CategoricalNB().fit(X[:, 1:], y).predict_proba(X[:, 1:])
    assert_close(CategoricalNB().fit(X, y).predict_proba(form(queries)), expected)


@dense_and_sparse
def test_fractional_categories_are_truncated_with_a_warning(form):
    with pytest.warns(UserWarning, match="NaiveBayes"):
        model = CategoricalNB().fit(form([[0.1], [0.2], [0.8], [1.9]]), Y)
    assert_array_equal(model.category_count_[0], [[2, 0], [1, 1]])


@dense_and_sparse
@pytest.mark.parametrize("code", [1e10, 10**10, 2**63 - 1, 2**64 - 1, 1e300])
def test_huge_category_is_refused(code, form):
    with pytest.raises(ValueError, match="NaiveBayes"):
        CategoricalNB().fit(form(np.full((4, 1), code)), Y)


def test_categories_never_shrink():
    model = CategoricalNB().fit(LINE, Y).partial_fit([[0]], [0])
    assert_array_equal(model.n_categories_, [4])


@each(MODELS)
def test_duplicate_entries_are_one_cell(Model):
    X = sparse.csr_array(([1.0] * 6, [0, 0, 0, 1, 0, 1], [0, 3, 4, 5, 6]), (4, 2))
    expected = snapshot(Model().fit(X.toarray(), Y), X.toarray())
    assert_same(snapshot(Model().fit(X, Y), X), expected)


@each([GaussianNB, CategoricalNB])
def test_duplicate_booleans_are_one_true(Model):
    X = sparse.coo_array(([True] * 4, ([0, 0, 0, 2], [0] * 4)), (4, 1))
    expected = snapshot(Model().fit(X.toarray(), Y), X.toarray())
    assert_same(snapshot(Model().fit(X, Y), X), expected)


def test_duplicate_entries_are_summed_before_binarize():
    X = sparse.csr_array(([3.0, -3, 1, 1], [0, 0, 0, 0], [0, 2, 4]), (2, 1))
    model = BernoulliNB(binarize=1.5).fit(X, [0, 1])
    assert_array_equal(model.feature_count_, [[0], [1]])
    assert_array_equal(model.predict(X), [0, 1])


def test_bernoulli_has_one_alpha_a_feature():
    model = BernoulliNB(alpha=[1, 10]).fit([[1, 1], [1, 0], [0, 1], [0, 0]], Y)
    assert_close(np.exp(model.feature_log_prob_), [[0.75, 0.5], [0.25, 0.5]])


@dense_and_sparse
def test_bernoulli_without_binarize_refuses_counts(form):
    with pytest.raises(ValueError, match="binarize"):
        BernoulliNB(binarize=None).fit(form([[5], [9], [0], [1]]), Y)
    X = form([[1 + 2e-16], [1 + 2e-16], [0], [1]])
    assert_close(BernoulliNB(binarize=None).fit(X, Y).predict_proba(X)[0], [0.6, 0.4])


@each(DISCRETE)
@dense_and_sparse
def test_alpha_zero(Model, form):
    model = Model(alpha=0).fit(form([[1, 0], [0, 1]]), [0, 1])
    assert_close(model.predict_proba(form([[0, 1], [1, 0]])), [[0, 1], [1, 0]])
    assert_array_equal(model.predict(form([[0, 1], [1, 0]])), [1, 0])


@each([MultinomialNB, BernoulliNB, CategoricalNB])
@dense_and_sparse
def test_row_that_every_class_rules_out_gets_the_priors(Model, form):
    model = Model(alpha=0).fit([[1, 0], [0, 1], [0, 1], [0, 1]], [0, 1, 1, 1])
    assert_close(model.predict_proba(form([[1, 1]])), [[0.25, 0.75]])
    assert_close(model.predict_log_proba(form([[1, 1]])), np.log([[0.25, 0.75]]))
    assert model.predict(form([[1, 1]])) == 1


@each(MODELS)
@dense_and_sparse
def test_huge_counts_still_sum_to_one(Model, form):
    model = Model().fit([[2, 1], [3, 1], [1, 2], [1, 3]], Y)
    assert_close(model.predict_proba(form([[1e12, 1e12]])).sum(), 1, 1e-14)


@each(MODELS)
def test_masked_cells_are_refused(Model):
    X = np.ma.masked_equal(LINE, 3)
    with pytest.raises(ValueError, match="mask"):
        Model().fit(X, Y)
    with pytest.raises(ValueError, match="mask"):
        Model().fit(LINE, Y).predict(X)


@each(MODELS)
def test_permuted_integer_column_names_are_refused(Model, rng):
    X, y = counts(rng, 20, 3)
    frame = pd.DataFrame(X)
    model = Model().fit(frame, y)
    with pytest.raises(ValueError, match="order"):
        model.predict(frame[[2, 0, 1]])
    with pytest.raises(ValueError, match="order"):
        model.partial_fit(frame[[2, 0, 1]], y)


def test_float16_near_900():
    X = np.add(LINE, 900).astype("f2")
    assert_close(GaussianNB().fit(X, Y).predict_proba(X[2:3]), AT_TWO, 1e-6)


@dense_and_sparse
def test_squares_that_overflow_are_refused(form):
    with pytest.raises(ValueError, match=r"overflow|too large"):
        GaussianNB().fit(form(np.multiply(LINE, 1e200)), Y)


@each([MultinomialNB, ComplementNB])
def test_sums_that_overflow_are_refused(Model):
    with pytest.raises(ValueError, match=r"overflow|too large"):
        Model().fit(np.full((4, 2), 1e308), Y)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
def test_sparse_gaussian_does_not_cancel(form, rng):
    X, y = counts(rng)
    X[:, 0] = 1000
    X[:, 1] += 1e6
    X[y == 0, 2] = 1e4  # constant in one class only
    expected = snapshot(GaussianNB(var_smoothing=1e-15).fit(X, y), X)
    actual = snapshot(GaussianNB(var_smoothing=1e-15).fit(form(X), y), form(X))
    assert_same(actual, expected, 1e-8)


@each(MODELS)
@dense_and_sparse
@pytest.mark.parametrize("n_rows", [4, 50_001])
def test_nan_points_to_the_model_that_takes_it(Model, form, n_rows, rng):
    X, y = counts(rng, n_rows, 5, 2)
    model = Model().fit(X, y)
    X[-2, 3] = np.nan
    with pytest.raises(ValueError, match=r"(?s)NaN.*NaiveBayes"):
        Model().fit(form(X), y)
    for method in METHODS:
        with pytest.raises(ValueError, match=r"(?s)NaN.*NaiveBayes"):
            getattr(model, method)(form(X))


def test_nan_is_found_in_a_column_that_cancels():
    model = GaussianNB().fit(np.column_stack([LINE, [0] * 4]), Y)
    with pytest.raises(ValueError, match="NaN"):
        model.predict([[1, np.nan]])


@each([MultinomialNB, ComplementNB, CategoricalNB])
@dense_and_sparse
def test_negative_values_are_refused_in_fit(Model, form):
    with pytest.raises(ValueError, match="Negative values"):
        Model().fit(form([[5], [-1], [2], [3]]), Y)
    assert Model().fit(form([[-0.0], [1], [2], [3]]), Y).class_count_.sum() == 4


@each(LINEAR)
@dense_and_sparse
def test_negative_values_are_accepted_in_predict(Model, form):
    model = Model().fit([[3, 0], [2, 0], [0, 2], [0, 3]], Y)
    assert_array_equal(model.predict(form([[-1, 1], [1, -1]])), [1, 0])


@dense_and_sparse
def test_float32_meets_binarize_in_float32(form):
    X = form(np.array([[0.1], [0.1], [0.2], [0.1]], "f4"))  # float32(0.1) > 0.1
    model = BernoulliNB(binarize=0.1).fit(X, Y)
    assert_array_equal(model.feature_count_, [[0], [1]])
    assert_array_equal(model.predict(X), [0, 0, 1, 0])


@each(MODELS)
def test_no_decision_function(Model):
    assert not hasattr(Model().fit(LINE, Y), "decision_function")
