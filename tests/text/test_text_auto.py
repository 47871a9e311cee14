"""TextNB.auto(), and its two parts: alpha="auto" and refine."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from round_trips import through_file, through_pickle
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict

import fastnb
from fastnb import TextNB, evaluate
from fastnb._inputs.documents import read_documents
from fastnb._kernels.refinement import Cells, Examples, LeavingOut, Machine
from fastnb._statistics.protocol import Grouping
from fastnb._text.weighing import weighed_counts

pytestmark = pytest.mark.once


def topics(n, n_classes=3, seed=0):
    """Draw documents of common words, and a few that lean towards their class."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n)
    common = rng.zipf(1.3, (n, 8)) % 5000
    leaning = 8 * y[:, None] + rng.integers(14, size=(n, 3))
    texts = [
        " ".join([*(f"w{i}" for i in a), *(f"t{i}" for i in b)])
        for a, b in zip(common.tolist(), leaning.tolist(), strict=True)
    ]
    return texts, y


TEXTS, Y = topics(400)
QUERIES = [*topics(30, seed=1)[0], "", "unknown"]
OPTIONS = [{}, {"refine": False}, {"alpha": 0.5, "tfidf": False}, {"calibrate": True}]
every_option = pytest.mark.parametrize("options", OPTIONS, ids=str)


def cells_of(texts, y, weights):
    """Return the kernel, scikit-learn's matrix, and its classes' sums and scales."""
    settings = TextNB(tfidf=True)._settings()
    grouping = Grouping(y.astype(np.int32), y.max() + 1, weights, 1)
    how = settings.tokenization
    words, rows = weighed_counts(read_documents(texts), grouping, how, settings)
    X = TfidfVectorizer(vocabulary=words.vocabulary.keys()).fit_transform(texts)
    sums = (X.T @ (np.eye(y.max() + 1)[y] * weights[:, None])).T
    scales = sums.sum(axis=1).mean() / sums.sum(axis=1)
    examples = Examples(rows, np.arange(len(y)), X.nnz)
    return Cells(examples, y, weights, scales), X, sums, scales


def test_leaving_out_is_counting_without_the_row():
    texts, y = topics(120, 9)
    weights = 1.0 + np.arange(120) % 3
    cells, X, sums, _ = cells_of(texts, y, weights)
    totals = sums.sum(axis=1)
    is_shared = X.getnnz(axis=0) > 1
    leaving = LeavingOut(cells, np.arange(10), totals.mean(), is_shared)
    found = leaving.evidence(alphas := [0.01, 0.3, 1, 20], None)
    for i, x in enumerate(X[:10].toarray()):
        rest = sums.copy()
        rest[y[i]] -= weights[i] * x
        rest *= totals.mean() / rest.sum(axis=1, keepdims=True)
        logs = np.log1p(rest[..., None] / alphas)
        assert_allclose(found[i], (x * is_shared) @ logs, atol=1e-4)


def test_the_machine_reaches_the_minimum_of_its_loss():
    texts, y = topics(40, 2)
    weights = 1.0 + np.arange(40) % 3
    cells, X, sums, scales = cells_of(texts, y, weights)
    sums *= scales[:, None]
    machine = Machine(cells)
    machine.scale_words(0.1, np.arange(0))
    for _ in range(300):
        biases = machine.train(np.arange(40))
    scaled = X.toarray() * np.log((sums[1] + 0.1) / (sums[0] + 0.1))
    scaled /= np.sqrt(np.square(scaled).sum(axis=1).mean())
    signed = np.c_[scaled, np.full(40, 0.3)] * (2 * y - 1)[:, None]

    def loss(w):
        short = np.maximum(2 - signed @ w, 0)
        return w @ w / 2 + weights @ short**2, w - 2 * (weights * short) @ signed

    start = np.zeros(signed.shape[1])
    best = minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-14).x
    lengths, classes, values = cells.blend(1.0, 0.0, machine, 1.0).entries()
    table = np.zeros((X.shape[1], 2))
    table[np.arange(len(table)).repeat(lengths), classes] = values
    margins = np.diff(X @ table + biases)[:, 0] * (2 * y - 1)
    assert_allclose(margins, signed @ best, atol=1e-4)


@pytest.mark.parametrize("n_classes", [3, 9, 40])
def test_the_table_has_the_machine_s_weights(n_classes):
    texts, y = topics(600, n_classes)
    cells, X, *_ = cells_of(texts, y, np.ones(600))
    machine, rows = Machine(cells), np.arange(600)
    machine.scale_words(0.1, rows[:50])
    for _ in range(5):
        biases = machine.train(rows)
    cells.blend(1.0, 0.0, machine, 1.0).add_to(
        table := np.zeros((n_classes, X.shape[1]))
    )
    assert_allclose(machine.margins(rows), X @ table.T, atol=1e-4)
    assert np.mean((X @ table.T + biases).argmax(axis=1) == y) > 0.95


def test_chosen_alpha_gives_a_multiple_of_the_smoothed_logs():
    model = TextNB(alpha="auto").fit(TEXTS, Y)
    counts = model.feature_count_
    totals = counts.sum(axis=1, keepdims=True)
    logs = np.log1p(counts * totals.mean() / totals / model.alpha_)
    trust = model.feature_log_prob_.sum() / logs.sum()
    assert_allclose(model.feature_log_prob_, trust * logs)
    again = TextNB(alpha=0.25).fit(TEXTS, Y)
    assert again.alpha_ == 0.25


@pytest.mark.parametrize("n_classes", [2, 12])
@pytest.mark.parametrize("noise", [None, "to one class", "to any"])
def test_probabilities_are_calibrated(n_classes, noise):
    X, y = topics(8000, n_classes)
    rng = np.random.default_rng(1)
    wrong = rng.integers(n_classes, size=len(y)) * (noise == "to any")
    y = np.where(rng.random(len(y)) < 0.5 * bool(noise), wrong, y)
    found, y = TextNB.auto().fit(X[:5000], y[:5000]).predict_proba(X[5000:]), y[5000:]
    assert abs(found[:, 0].mean() - np.mean(y == 0)) < 0.04
    assert abs(found.max(axis=1).mean() - np.mean(found.argmax(axis=1) == y)) < 0.045
    # No other temperature does much better.
    losses = [log_loss(y, softmax(np.log(found) * t, axis=1)) for t in (1, 0.8, 1.25)]
    assert losses[0] < (1.1 if noise else 1.05) * min(losses)


def test_refining_learns_what_counts_cannot():
    # Three words that always come together outvote the one that is never wrong.
    y = np.arange(400) % 2
    echo = np.where(np.arange(400) % 10 < 2, 1 - y, y)
    texts = [
        f"aa{e} bb{e} cc{e} " * 4 + f"dd{own}" for e, own in zip(echo, y, strict=True)
    ]
    assert TextNB().fit(texts, y).score(texts, y) == 0.8
    assert TextNB(refine=True).fit(texts, y).score(texts, y) == 1


def test_scores_are_a_sum_of_look_ups():
    model = TextNB.auto().fit(TEXTS, Y)
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(TEXTS)
    scores = vectorizer.transform(QUERIES) @ model.feature_log_prob_.T
    expected = softmax(scores + model.predict_log_proba([""]), axis=1)
    assert_allclose(model.predict_proba(QUERIES), expected)


@every_option
@pytest.mark.parametrize("n_classes", [3, 300])
def test_inspection_and_storage(options, n_classes):
    model = TextNB.auto(**options).fit(*topics(max(400, 3 * n_classes), n_classes))
    logs = model.predict_log_proba(QUERIES)
    best = np.sort(logs, axis=1)
    assert_allclose(model.explain(QUERIES).log_odds, best[:, -1] - best[:, -2], 0, 1e-9)
    assert [model.predict_one(x) for x in QUERIES] == model.predict(QUERIES).tolist()
    assert model.top_features(1)[1]["feature"][0].startswith(("t", "w"))
    assert "w1" in str(model.tables("w1"))
    for through in through_file, through_pickle:
        assert_array_equal(through(model).predict_log_proba(QUERIES), logs)


@every_option
def test_evaluate_equals_refitting(options):
    texts, y = topics(240, 9)
    y[0] = 9  # a class that one fold's training rows lack
    weights = np.arange(240) % 4 + (y == 9) * 1.0
    model, folds = TextNB.auto(**options), KFold(3)
    found = evaluate(model, texts, y, cv=folds, sample_weight=weights).probabilities
    with pytest.warns(RuntimeWarning, match="Number of classes"):
        expected = cross_val_predict(
            model,
            texts,
            y,
            cv=folds,
            method="predict_proba",
            params={"sample_weight": weights},
        )
    assert_allclose(found, expected, atol=1e-4)


def test_threads_give_the_same_bits():
    data = topics(20_000, 5)
    one, many = (TextNB.auto(n_threads=n).fit(*data) for n in (1, 4))
    assert_array_equal(one.predict_proba(QUERIES), many.predict_proba(QUERIES))


@every_option
@pytest.mark.parametrize(
    ("texts", "y"),
    [
        (["win cash", "see you"], [0, 1]),
        (["win cash", "see you"], [0, 0]),
        (["win cash"], [0]),
        (["win cash", "win more", "win big", "see you"], [0, 0, 0, 1]),
        (["win cash", "win more", "", None], [0, 0, 1, 1]),
    ],
)
def test_tiny_inputs(options, texts, y):
    model = TextNB.auto(**options).fit(texts, y)
    assert_allclose(through_file(model).predict_proba(texts).sum(axis=1), 1)
    if "calibrate" not in options:
        assert model.predict(texts[:2]).tolist() == y[:2]


def test_an_empty_vocabulary_predicts_from_the_priors():
    with pytest.warns(UserWarning, match="vocabulary is empty"):
        model = TextNB.auto().fit(["a", "", "b", "c"], [0, 1, 1, 1])
    assert_allclose(through_file(model).predict_proba(["any"]), [[0.25, 0.75]])


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_weights_have_no_unit_and_zero_drops_a_row(unit):
    weights = np.arange(len(Y)) % 3
    kept = np.flatnonzero(weights)
    model = TextNB.auto().fit(TEXTS, Y, weights * unit)
    alone = TextNB.auto().fit([TEXTS[i] for i in kept], Y[kept], weights[kept])
    assert_allclose(model.predict_proba(QUERIES), alone.predict_proba(QUERIES), 1e-5)


def test_priors_move_the_odds_by_bayes_rule():
    priors = np.array([0.7, 0.2, 0.1])
    usual = TextNB.auto().fit(TEXTS, Y).predict_proba(QUERIES)
    expected = softmax(np.log(usual * priors / np.bincount(Y)), axis=1)
    found = TextNB.auto(priors=priors).fit(TEXTS, Y).predict_proba(QUERIES)
    assert_allclose(found, expected)


def test_memory_follows_the_non_zeros():
    texts, y = topics(6000, 2000)
    tracemalloc.start()
    try:
        model = TextNB.auto().fit(texts, y)
        model.predict(texts[:10])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * len(model.classes_) * len(model.vocabulary_) / 5


@pytest.mark.parametrize("options", [{"refine": True}, {"alpha": "auto"}], ids=str)
def test_what_cannot_work_is_refused_by_name(options):
    (name,), model = options, TextNB(**options).fit(TEXTS, Y)
    assert not hasattr(model, "partial_fit")
    for call in (
        lambda: model.partial_fit(TEXTS, Y),
        lambda: model.merge(model),
        lambda: model.fit(iter(TEXTS), Y),
        model.to_sklearn,
        lambda: TextNB(model="bernoulli", **options).fit(TEXTS, Y),
        lambda: model.set_params(alpha=1, refine=False).partial_fit(TEXTS, Y),
    ):
        with pytest.raises(ValueError, match=name):
            call()


def test_dask_is_refused_by_name():
    array = pytest.importorskip("dask.array")
    X, y = array.from_array(np.array(TEXTS, object), 100), array.from_array(Y, 100)
    with pytest.raises(ValueError, match="refine=True"):
        fastnb.dask.fit(TextNB.auto(), X, y)


@pytest.mark.parametrize("alpha", [0, "best"])
def test_a_bad_alpha_is_refused(alpha):
    with pytest.raises(ValueError, match="alpha"):
        TextNB.auto(alpha=alpha).fit(TEXTS, Y)
