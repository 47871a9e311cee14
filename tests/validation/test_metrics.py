"""Every score, weighted or not, is scikit-learn's for the same folds."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from scipy import sparse
from sklearn import clone, metrics
from sklearn import model_selection as selection
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastnb import BernoulliNB, GaussianNB, MultinomialNB, NaiveBayes, TextNB, evaluate

pytestmark = pytest.mark.once
FOLDS = selection.StratifiedKFold(3, shuffle=True, random_state=0)
NAMES = {
    "accuracy": "accuracy",
    "log_loss": "neg_log_loss",
    "roc_auc": "roc_auc_ovr",
    "average_precision": "average_precision",
    "f1": "f1",
    "f1_macro": "f1_macro",
    "balanced_accuracy": "balanced_accuracy",
    "brier": "neg_brier_score",
}


def coins(rng, labels, n_rows=300):
    """Return so few distinct rows that many probabilities tie."""
    codes = np.minimum(rng.geometric(0.6, n_rows), len(labels)) - 1
    X = rng.random((n_rows, 4)) < 0.25 + 0.5 * (codes[:, None] == np.arange(4) % 3)
    return X.astype(float), np.array([*labels])[codes], rng.integers(0, 4, n_rows) / 2


def held_out(model, X, y, weights, cv=FOLDS):
    """Return each row's probabilities, by refitting."""
    found = np.zeros((len(y), len(set(y))))
    for train, test in cv.split(X, y):
        fitted = clone(model).fit(X[train], y[train], sample_weight=weights[train])
        known = np.unique(y).searchsorted(fitted.classes_)
        found[np.ix_(test, known)] = fitted.predict_proba(X[test])
    return found


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("labels", [(0, 1), (1, 2), ("c", "a", "b")])
@pytest.mark.parametrize("name", NAMES)
def test_scores_and_baseline(name, labels, weighted, rng, monkeypatch):
    X, y, weights = coins(rng, labels)
    if weighted:  # and a part at a time, scored twice
        monkeypatch.setattr("fastnb._validation.trials.part_rows", lambda _: 40)
        monkeypatch.setattr("fastnb._validation.outcome.MOST_KEPT", 0)
    options = {"cv": FOLDS, "scoring": name, "grid": {"alpha": [300, 1]}}
    run = partial(evaluate, sample_weight=weights if weighted else None, **options)
    if name == "f1" and len(labels) > 2:
        with pytest.raises(ValueError, match="f1_macro"):
            run(BernoulliNB(), X, y)
        return
    report, scorer = run(BernoulliNB(), X, y), metrics.get_scorer(NAMES[name])
    if name == "average_precision":  # by probabilities, whatever else a model has
        scorer = metrics.make_scorer(
            metrics.average_precision_score, response_method="predict_proba"
        )
    weights, expected, guessed = weights if weighted else np.ones(len(y)), [], []
    dummy = DummyClassifier().fit(X, y, weights)
    for alpha in 300, 1:
        for train, test in FOLDS.split(X, y):
            model = BernoulliNB(alpha=alpha).fit(X[train], y[train], weights[train])
            rows = X[test], y[test]
            expected.append(scorer(model, *rows, sample_weight=weights[test]))
            guessed.append(scorer(dummy, *rows, sample_weight=weights[test]))
    np.testing.assert_allclose(report.folds[name], np.abs(expected), atol=1e-9)
    assert report.best_index == np.reshape(expected, (2, 3)).mean(1).argmax()
    assert f"{name} {abs(np.mean(guessed)):.4g}" in str(report)


@pytest.mark.parametrize("kept", [0, 10**6])
@pytest.mark.parametrize("kind", ["matrix", "table", "text", "pipeline"])
def test_probabilities_and_classes(kind, kept, rng, monkeypatch):
    for name in "_MOST_KEPT", "_MOST_KEPT_OF_REFITS":
        monkeypatch.setattr(f"fastnb._validation.probabilities.{name}", kept)
    X, y, weights = coins(rng, "abc")
    model = {"table": NaiveBayes(), "text": TextNB(min_df=2)}.get(kind, BernoulliNB())
    if kind == "text":
        words = [f"w{a}x w{b}y z{i // 2}" for i, (a, b) in enumerate(X[:, :2] > 0)]
        X = np.array(words, object)
    expected, grid = held_out(model, X, y, weights), {"alpha": [1e4, 1]}
    if kind == "pipeline":
        model, grid = make_pipeline(model), {"bernoullinb__alpha": [1e4, 1]}
    report = evaluate(
        model, X, y, cv=FOLDS, grid=grid, scoring="brier", sample_weight=weights
    )
    for each in pickle.loads(pickle.dumps(report)), report:
        np.testing.assert_allclose(each.probabilities, expected, atol=1e-12)
    said = report.classes[expected.argmax(1)]
    columns = metrics.precision_recall_fscore_support(
        y, said, sample_weight=weights, zero_division=0
    )
    for name, column in zip(report.by_class.columns[1:], columns, strict=True):
        np.testing.assert_allclose(report.by_class[name], column)
    shares = metrics.confusion_matrix(y, said, sample_weight=weights, normalize="all")
    np.testing.assert_allclose(report.confusion, 100 * shares.T)


def test_probabilities_are_not_made_from_changed_data(rng, monkeypatch):
    monkeypatch.setattr("fastnb._validation.probabilities._MOST_KEPT", 0)
    X, y, _ = coins(rng, "ab")
    report = evaluate(BernoulliNB(), X, y)
    X[:100] = 0
    with pytest.raises(ValueError, match="before changing X"):
        _ = report.probabilities
    assert pickle.loads(pickle.dumps(report)).best_params == {}


def test_rows_held_out_twice_or_never(rng):
    (X, y, _), rows = coins(rng, "ab"), np.arange(300)
    splits = [(rows[:100], rows[200:]), (rows[100:200], rows[200:])]
    found = evaluate(BernoulliNB(), X, y, cv=splits).probabilities
    each = [BernoulliNB().fit(X[a], y[a]).predict_proba(X[b]) for a, b in splits]
    np.testing.assert_allclose(found[200:], np.mean(each, axis=0))
    assert np.isnan(found[:200]).all()


def test_a_function_as_the_score(rng):
    X, y, weights = coins(rng, "ab")
    run = partial(evaluate, BernoulliNB(), X, y, cv=FOLDS, grid={"alpha": [300, 1]})
    report = run(scoring=lambda y, p: metrics.roc_auc_score(y == "b", p[:, 1]))
    report = pickle.loads(pickle.dumps(report))
    expected = run(scoring="roc_auc").folds["roc_auc"]
    np.testing.assert_allclose(report.folds["score"], expected)
    assert "score 0.5" in str(report)
    report = run(scoring=metrics.log_loss, sample_weight=weights)
    np.testing.assert_allclose(report.table["log_loss_"], report.table["log_loss"])
    assert report.best_index == 1
    for scoring, message in [
        (lambda y, p: 0, "sample_weight"),
        (lambda y, p, sample_weight: p, "one number"),
        (lambda y, p, sample_weight: np.nan, "undefined in every fold"),
        (metrics.get_scorer("f1"), "function of labels"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            run(scoring=scoring, sample_weight=weights)


def test_groups_stay_together_in_even_folds(rng):
    groups = (1200 * rng.random(3000) ** 2).astype(int)
    y = (rng.random(1200) < 0.2)[groups]
    X = sparse.eye_array(1200, format="csr")[groups]  # it names the group: a leak
    assert evaluate(MultinomialNB(alpha=0.01), X, y, cv=5).table["kappa"] > 0.7
    seen = []

    def score(labels, _):
        seen.append(labels.mean())
        return 0

    report = evaluate(
        MultinomialNB(alpha=0.01),
        X,
        y,
        cv=5,
        groups=groups,
        scoring=score,
        random_state=0,
    )
    assert report.table["kappa"] == pytest.approx(0)
    np.testing.assert_allclose(report.folds["rows"], 600, rtol=0.1)
    np.testing.assert_allclose(seen, y.mean(), rtol=0.25)

    cv = selection.GroupKFold(3)
    found = evaluate(MultinomialNB(), X, y, cv=cv, groups=groups.astype(str))
    scores = selection.cross_val_score(
        MultinomialNB(), X, y, cv=cv, groups=groups.astype(str)
    )
    np.testing.assert_allclose(found.folds["accuracy"], scores)
    for arguments, message in [
        ({"cv": np.arange(3000) % 3, "groups": groups}, "on one group"),
        ({"groups": groups % 3}, "only 3"),
        ({"groups": groups[1:]}, "2999 values"),
        ({"groups": "shop"}, "one group"),
        ({"sample_weight": np.zeros(3000)}, "no weight"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(MultinomialNB(), X, y, **arguments)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "model", [GaussianNB(), make_pipeline(StandardScaler(), GaussianNB())]
)
def test_any_model_takes_the_target_by_name(model, frame, rng):
    X, y = rng.normal(size=(60, 2)), np.arange(60) % 2
    report = evaluate(model, frame({"a": X[:, 0], "y": y, "b": X[:, 1]}), "y", cv=FOLDS)
    expected = evaluate(model, X, y, cv=FOLDS)
    np.testing.assert_allclose(report.probabilities, expected.probabilities)
    assert report.best_model.n_features_in_ == 2
    with pytest.raises(TypeError, match="data frame"):
        evaluate(model, X, "y")


@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize("numeric", ["gaussian", "binned", "kde"])
def test_tuning_with_a_class_absent_equals_refitting(numeric, calibrate, rng):
    y = np.append(0, rng.integers(1, 4, 199))
    X, cv = rng.normal(y[:, None] / 2, 1, (200, 5)), selection.KFold(3)
    model = NaiveBayes(numeric=numeric, learn_weights=True, calibrate=calibrate)
    expected = held_out(model, X, y, np.ones(200), cv)
    found = evaluate(model, X, y, cv=cv, sample_weight=np.ones(200)).probabilities
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_folds_in_threads_give_the_same_bits(rng, monkeypatch):
    monkeypatch.setattr("fastnb._threads._FEWEST_VALUES", 0)
    X, y, _ = coins(rng, "abc", 3000)
    one, many = (
        evaluate(
            NaiveBayes(n_threads=n),
            X,
            y,
            grid={"calibrate": [False, True]},
            scoring="roc_auc",
            random_state=0,
        )
        for n in (1, 6)
    )
    assert one.folds.to_dict() == many.folds.to_dict()
    np.testing.assert_array_equal(one.probabilities, many.probabilities)
    assert many.best_model.n_threads == 6


def test_thousands_of_classes(rng):
    y = np.arange(3000) // 2
    X = rng.normal(y[:, None], 1)
    report = evaluate(NaiveBayes(), X, y, cv=np.arange(3000) % 2, scoring="roc_auc")
    assert "Commonest mistakes" in str(report)
    assert len(report.by_class) == 1500
    assert len(report.plot()[2].get_xticklabels()) == 25
    assert not {"confusion", "probabilities"} & vars(report).keys()
    pyplot.close("all")


def test_curves_are_scikit_learns(rng):
    X, y, weights = coins(rng, "ab")
    report = evaluate(BernoulliNB(), X, y, cv=FOLDS, sample_weight=weights)
    roc, precision, calibration = (ax.lines[0].get_data() for ax in report.plot()[3:])
    given = y == "b", report.probabilities[:, 1]
    area = metrics.roc_auc_score(*given, sample_weight=weights)
    assert np.trapezoid(*roc[::-1]) == pytest.approx(area)
    area = metrics.average_precision_score(*given, sample_weight=weights)
    assert np.trapezoid(*precision[::-1]) == pytest.approx(area)
    low = given[1] < 0.1
    first = [np.average(values[low], weights=weights[low]) for values in given[::-1]]
    np.testing.assert_allclose(np.transpose(calibration)[0], first)
    pyplot.close("all")
