"""Screened labels are the argmax of the float64 scores, whatever the input."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastnb
from fastnb._kernels import simd

N_ROWS = 3001
# Widths that end a vector, a word of two and a strip at each SIMD level, or do not.
CLASS_COUNTS = [9, 23, 41, 64, 133]
FORMS = ["sparse", "dense", "gaussian", "lookup"]
LEVELS = 3


def rows_of(X):
    if sparse.issparse(X):
        return simd.Sparse(X.data, X.indices, X.indptr, *X.shape)
    return simd.Dense(X)


def can_screen():
    """Builds with one lane never screen."""
    zeros = np.zeros(20)
    scorer = simd.Scorer(zeros, zeros, [simd.LinearTerm(np.zeros((50, 20)))], zeros)
    scorer.run(simd.Dense(np.zeros((20_000, 50))), simd.LABELS, 1)
    return bool(scorer.screenings)


CAN_SCREEN = can_screen()


def assert_screened(scorer):
    assert any(scorer.screenings.values()) == CAN_SCREEN


def twinned(rng, shape, gap):
    """Return a table in which classes come in pairs that differ by about ``gap``."""
    table = rng.normal(size=shape)
    table[:, 1::2] = table[:, :-1:2] + gap * table[:, 1::2]
    return table


def make_term(rng, form, n_columns, n_classes, gap):
    def table(n_lines=n_columns):
        return twinned(rng, (n_lines, n_classes), gap)

    if form == "gaussian":
        return simd.QuadraticTerm(table() + 50, -np.exp(table() / 4), table() / 9)
    if form == "lookup":
        lines = np.vstack([table(n_columns * LEVELS), np.zeros(n_classes)])
        return simd.LookupTerm(lines, np.full(n_columns, LEVELS))
    return simd.LinearTerm(table() - 9, table(1)[0] / 9)


def make_rows(rng, form, n_columns):
    if form == "lookup":
        return rng.integers(-1, LEVELS, (N_ROWS, n_columns))
    X = rng.normal(50 if form == "gaussian" else 0, 1, (N_ROWS, n_columns))
    if form == "sparse":
        return sparse.csr_array(X * (rng.random(X.shape) < rng.random((N_ROWS, 1))))
    return X


def make_scorer(terms, bias):
    return simd.Scorer(np.arange(len(bias)), bias, terms, np.zeros(len(bias)))


def assert_labels_are_argmax(scorer, views):
    expected = scorer.run(views, simd.JOINT, 1).argmax(axis=1)
    for n_threads in 1, 2, 1, 2:  # calls of this size earn a screening together
        assert_array_equal(scorer.run(views, simd.LABELS, n_threads), expected)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("n_classes", CLASS_COUNTS)
def test_ties_and_near_ties(rng, form, n_classes):
    X = make_rows(rng, form, 157)
    for gap in 0, 1e-15, 1e-7, 1e-5, 1e-3, 1:
        term = make_term(rng, form, 157, n_classes, gap)
        scorer = make_scorer([term], twinned(rng, (1, n_classes), gap)[0])
        assert_labels_are_argmax(scorer, rows_of(X))
        if form != "gaussian" or n_classes > 32:
            assert_screened(scorer)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("gap", [0, 3e-16, 1e-7, 1e-5])
def test_rare_ties_are_rescored_alone(rng, form, gap):
    """One pair of twins among many classes leaves too few doubts to stop screening."""
    weights = rng.normal(size=(200 * LEVELS + 1, 60))
    weights[:, 41] = weights[:, 7] * (1 + gap * rng.normal(size=len(weights)))
    weights[-1] = 0
    if form == "lookup":
        term = simd.LookupTerm(weights, np.full(200, LEVELS))
    elif form == "gaussian":
        term = simd.QuadraticTerm(
            weights[:200] / 9 + 50, -np.exp(weights[200:400] / 30), weights[400:600] / 9
        )
    else:
        term = simd.LinearTerm(weights[:200])
    scorer, rows = make_scorer([term], np.zeros(60)), rows_of(make_rows(rng, form, 200))
    assert_labels_are_argmax(scorer, rows)
    assert_screened(scorer)
    assert {7, 41} & set(scorer.run(rows, simd.LABELS, 1))


def test_rounding_errors_that_all_point_one_way():
    """The 16-bit weights favour class 0 in every column; the true ones, class 1."""
    weights = np.full((200, 20), -1.0)
    weights[0, 2] = 1  # this column's range makes a step 1 / 32,766
    step = 1 / 32_766
    weights[1:, 2], weights[1:, 3] = -20 * step, 20 * step
    weights[1:, 4:] = 0
    weights[1:, 0], weights[1:, 1] = 0.51 * step, 0.49 * step
    bias = np.array([0, 0.03 * 199 * step, *[-1] * 18])
    X = sparse.csr_array(np.tile(np.arange(200) > 0, (N_ROWS, 1)))
    scorer = make_scorer([simd.LinearTerm(weights)], bias)
    assert (scorer.run(rows_of(X), simd.LABELS, 1) == 1).all()
    assert_screened(scorer)


@pytest.mark.parametrize("form", FORMS[:3])
@pytest.mark.parametrize("scale", [1e-320, 1e-42, 1e-20, -1, 1e9, 1e25, -1e39, 1e140])
def test_extreme_values(rng, form, scale):
    X = make_rows(rng, form, 90)
    values = X.data if form == "sparse" else X.ravel()
    values[: len(values) // 4] *= scale
    values[rng.integers(len(values), size=20)] = scale
    scorer = make_scorer([make_term(rng, form, 90, 40, 1)], np.zeros(40))
    assert_labels_are_argmax(scorer, rows_of(X))
    assert_screened(scorer)


@pytest.mark.parametrize("form", FORMS[:2])
@pytest.mark.parametrize(
    ("scale", "shift"), [(0, 0), (1e-44, 0), (1e-9, 1e6), (1e11, 0), (1e200, 0)]
)
def test_extreme_weights_and_biases(rng, form, scale, shift):
    rows = rows_of(make_rows(rng, form, 90))
    term = simd.LinearTerm(rng.normal(size=(90, 40)) * scale + shift)
    for size in 0, 1e11, 1e300:
        bias = np.where(rng.random(40) < 0.2, -np.inf, -size)
        assert_labels_are_argmax(make_scorer([term], bias), rows)


def test_several_terms_with_and_without_screens(rng):
    terms = [make_term(rng, form, 80, 35, 1e-2) for form in FORMS]
    views = [rows_of(make_rows(rng, form, 80)) for form in FORMS]
    scorer = make_scorer(terms, np.zeros(35))
    assert_labels_are_argmax(scorer, tuple(views))
    assert_screened(scorer)
    counts = simd.PoissonTerm(*rng.normal(size=(2, 80, 35)))
    scorer = make_scorer([*terms, counts], np.zeros(35))
    views.append(rows_of(rng.poisson(1, (N_ROWS, 80))))
    assert_labels_are_argmax(scorer, tuple(views))


def training_data(rng, name, n_classes=35):
    y = np.arange(N_ROWS) % n_classes
    X = rng.poisson(rng.random((n_classes, 150))[y] ** 4).clip(0, 3).astype(float)
    return (X + rng.random(X.shape) if name in ("GaussianNB", "NaiveBayes") else X), y


MODELS = ["MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB", "GaussianNB"]
LAYOUTS = [
    np.asfortranarray,
    lambda X: np.repeat(X, 2, axis=1)[::-1, ::2],
    lambda X: X.astype(np.uint8),
    sparse.csr_array,
    sparse.csc_array,
]


@pytest.mark.parametrize("name", [*MODELS, "NaiveBayes"])
def test_every_model_in_every_layout(rng, name):
    X, y = training_data(rng, name)
    model = getattr(fastnb, name)().fit(X, y.astype(str).astype(object))
    if name == "NaiveBayes":
        X[rng.integers(N_ROWS, size=9), 5] = np.nan
    for layout in [np.asarray] * 2 + LAYOUTS[: 2 if name == "NaiveBayes" else None]:
        queries = layout(X)
        best = model.predict_joint_log_proba(queries).argmax(axis=1)
        assert_array_equal(model.predict(queries), model.classes_[best])
    assert_screened(model._fit.scorer)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS[:4])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_alpha_of_zero(rng, name, layout):
    X, y = training_data(rng, name)
    model = getattr(fastnb, name)(alpha=0).fit(X, y)
    expected = model.predict_joint_log_proba(layout(X)).argmax(axis=1)
    for _ in range(3):
        assert_array_equal(model.predict(layout(X)), expected)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_bad_values_are_still_refused(rng, name, layout):
    X, y = training_data(rng, name)
    model = getattr(fastnb, name)().fit(X, y)
    for _ in range(4):
        model.predict(layout(X))
    bad = {"CategoricalNB": [-1], "BernoulliNB": [], "ComplementNB": []}
    for value in np.nan, np.inf, -np.inf, *bad.get(name, [1.7e308]):
        for at in (0, 0), (1500, 77), (-1, -1):
            spoiled = X.copy()
            spoiled[at] = value
            with pytest.raises((ValueError, IndexError)) as exact:
                model.predict_proba(layout(spoiled))
            with pytest.raises(exact.type) as screened:
                model.predict(layout(spoiled))
            assert str(screened.value) == str(exact.value)


@pytest.mark.parametrize("form", FORMS)
def test_small_calls_build_nothing(rng, form):
    scorer = make_scorer([make_term(rng, form, 100, 70, 1)], np.zeros(70))
    rows = rows_of(make_rows(rng, form, 100)[:20])
    for _ in range(300):
        scorer.run(rows, simd.LABELS, 1)
    assert not scorer.screenings


def test_updates_are_seen_and_threads_share_a_screening(rng):
    X, y = training_data(rng, "MultinomialNB", 80)
    X = sparse.csr_array(X)
    model = fastnb.MultinomialNB().fit(X, y)
    for label in range(3):
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(model.predict, [X] * 4))
        assert_screened(model._fit.scorer)
        expected = model.predict_joint_log_proba(X).argmax(axis=1)
        assert_array_equal(answers, [expected] * 4)
        model.partial_fit(X[[50]] * 1000, [label])


@pytest.mark.parametrize("n_classes", [65, 203])
def test_strips_of_classes_with_rows_of_any_length(rng, n_classes):
    """Some rows are empty, some fill a batch together, and one exceeds it alone."""
    lengths = rng.integers(0, 1500, 300) * (rng.random(300) < 0.9)
    lengths[133] = 140_000
    starts = np.concatenate([[0], lengths.cumsum()])
    columns = rng.integers(0, 3000, starts[-1])
    X = sparse.csr_array((rng.normal(size=starts[-1]), columns, starts), (300, 3000))
    weights, bias = rng.normal(size=(3000, n_classes)), rng.normal(size=n_classes)
    scorer = make_scorer([simd.LinearTerm(weights)], bias)
    joint = scorer.run(rows_of(X), simd.JOINT, 1)
    assert_allclose(joint, X @ weights + bias, atol=1e-9)
    assert_array_equal(scorer.run(rows_of(X), simd.JOINT, 3), joint)
    assert_labels_are_argmax(scorer, rows_of(X))
    assert_screened(scorer)
    for i in range(0, 300, 19):
        assert_array_equal(scorer.run(rows_of(X[[i]]), simd.JOINT, 1)[0], joint[i])
        assert scorer.run(rows_of(X[[i]]), simd.ONE_LABEL, 1) == joint[i].argmax()


@pytest.mark.parametrize("array", ["indices", "indptr"])
@pytest.mark.parametrize("value", [-(2**31), -1, 2**31 - 1])
def test_csr_arrays_that_change_after_their_first_check(rng, array, value):
    X = make_rows(rng, "sparse", 100)
    scorer = make_scorer([make_term(rng, "sparse", 100, 20, 1)], np.zeros(20))
    rows = rows_of(X)
    getattr(rows, array)[1500] = value
    for output in simd.LABELS, simd.PROBA:
        with pytest.raises(ValueError, match="malformed"):
            scorer.run(rows, output, 2)
