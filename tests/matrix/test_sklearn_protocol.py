"""The five classes work wherever scikit-learn's do, and give the same results there."""

import inspect

import numpy as np
import pandas as pd
import pytest
import sklearn
from samples import LINEAR, MODELS, assert_close, counts, each
from sklearn import ensemble, naive_bayes
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted

from fastnb import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB

pytestmark = pytest.mark.once


def theirs(Model):
    return getattr(naive_bayes, Model.__name__)


@each(MODELS)
@pytest.mark.filterwarnings("ignore")
def test_check_estimator(Model):
    results = estimator_checks.check_estimator(Model(), on_fail=None)
    failed = {
        r["check_name"]: r["exception"] for r in results if r["status"] == "failed"
    }
    if Model is CategoricalNB and sklearn.__version__.startswith("1.6."):
        # The check itself breaks on the integers it makes, before it calls the model.
        del failed["check_positive_only_tag_during_fit"]
    assert not failed
    assert len(results) > 50


@each(MODELS)
@pytest.mark.filterwarnings("ignore:.*NaiveBayes")
def test_column_names_are_checked_as_scikit_learn_does(Model):
    estimator_checks.check_dataframe_column_names_consistency(Model.__name__, Model())


WRAPPERS = {
    "pipeline": lambda model: make_pipeline(SelectKBest(k=4), model),
    "calibrated": lambda model: CalibratedClassifierCV(model, cv=3),
    "bagging": lambda model: ensemble.BaggingClassifier(model, 4, random_state=0),
    "boosting": lambda model: ensemble.AdaBoostClassifier(model, n_estimators=4),
    "stacking": lambda model: ensemble.StackingClassifier([("nb", model)], cv=3),
    "voting": lambda model: ensemble.VotingClassifier([("nb", model)], voting="soft"),
    "one against the rest": OneVsRestClassifier,
}


def make(Class):
    """A fold may lack a category, which scikit-learn's class cannot take."""
    return Class(**{"min_categories": 5} if "Categorical" in Class.__name__ else {})


@each(MODELS)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_inside_a_meta_estimator(Model, wrapper, rng):
    X, y = counts(rng, 300)
    actual, expected = (
        WRAPPERS[wrapper](make(Class)).fit(X, y).predict_proba(X)
        for Class in (Model, theirs(Model))
    )
    assert_close(actual, expected, 1e-6)


@each(MODELS)
def test_grid_search_in_two_processes(Model, rng):
    X, y = counts(rng, 300)
    grid = {"var_smoothing" if Model is GaussianNB else "alpha": [0.01, 1, 100]}
    actual, expected = (
        GridSearchCV(make(Class), grid, scoring="neg_log_loss", cv=3, n_jobs=n_jobs)
        .fit(X, y)
        .cv_results_["mean_test_score"]
        for Class, n_jobs in [(Model, 2), (theirs(Model), 1)]
    )
    assert_close(actual, expected)


@each([GaussianNB, *LINEAR])
def test_text_pipeline(Model):
    texts = pd.Series(["free prize", "free money", "lunch today", "meeting today"])
    pipeline = make_pipeline(TfidfVectorizer(), Model())
    pipeline.fit(texts, ["spam", "spam", "ham", "ham"])
    assert pipeline.predict(["free", "today"]).tolist() == ["spam", "ham"]


@each(MODELS)
def test_metadata_routing(Model, rng):
    X, y = counts(rng, 300)
    params = {"w": rng.uniform(0.1, 9, len(y))}
    with sklearn.config_context(enable_metadata_routing=True):
        actual, expected = (
            cross_validate(
                make(Class)
                .set_fit_request(sample_weight="w")
                .set_partial_fit_request(classes=True, sample_weight=False)
                .set_score_request(sample_weight="w"),
                X,
                y,
                params=params,
            )["test_score"]
            for Class in (Model, theirs(Model))
        )
        with pytest.raises(UnsetMetadataPassedError):
            make_pipeline(Model()).fit(X, y, sample_weight=params["w"])
    assert_close(actual, expected)
    with pytest.raises(RuntimeError, match="routing"):
        Model().set_fit_request(sample_weight=True)


@each(MODELS)
def test_same_parameters_and_signatures(Model):
    assert Model().get_params() == theirs(Model)().get_params() | {"n_threads": None}
    for method in "fit", "partial_fit", "predict", "predict_proba", "score":
        ours, expected = (
            list(inspect.signature(getattr(Class, method)).parameters)
            for Class in (Model, theirs(Model))
        )
        assert ours == expected


@each(MODELS)
def test_clone_keeps_parameters_and_drops_the_fit(Model, rng):
    X, y = counts(rng)
    model = Model(n_threads=1).fit(X, y)
    check_is_fitted(model)
    twin = clone(model)
    assert is_classifier(twin)
    assert twin.get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        check_is_fitted(twin)
    with pytest.raises(NotFittedError):
        twin.predict(X)


def test_clone_sees_through_a_proxy():
    class Proxy:  # as yellowbrick wraps a model that is no BaseEstimator
        def __getattr__(self, name):
            return getattr(MultinomialNB(alpha=0.5), name)

    assert repr(clone(Proxy())) == "MultinomialNB(alpha=0.5)"


def test_repr_shows_what_was_changed():
    assert repr(GaussianNB()) == "GaussianNB()"
    for params in {"alpha": 0.5, "fit_prior": False}, {"alpha": np.array([1.0, 2.0])}:
        assert repr(MultinomialNB(**params)) == repr(theirs(MultinomialNB)(**params))
    pipeline = make_pipeline(MultinomialNB(alpha=2))
    assert "MultinomialNB(alpha=2)" in repr(pipeline)
    assert "MultinomialNB" in sklearn.utils.estimator_html_repr(pipeline)


@pytest.mark.parametrize("hook", ["_joint_log_likelihood", "_update_feature_log_prob"])
def test_a_private_override_is_refused_rather_than_ignored(hook):
    assert hasattr(naive_bayes.MultinomialNB, hook)
    with pytest.raises(TypeError, match=hook):
        type("Tempered", (MultinomialNB,), {hook: lambda self, X: X})


def test_a_subclass_with_its_own_constructor_and_an_inner_estimator(rng):
    class Selecting(GaussianNB):
        def __init__(self, selector=None, priors=None, var_smoothing=1e-9):
            self.selector = selector
            self.priors, self.var_smoothing = priors, var_smoothing

        def fit(self, X, y):
            return super().fit(self.selector.fit_transform(X, y), y)

    model = clone(Selecting(SelectKBest(k=1))).set_params(selector__k=2)
    assert model.get_params()["selector__k"] == 2
    assert model.fit(*counts(rng)).n_features_in_ == 2


def test_feature_names_can_be_deleted():
    model = GaussianNB().fit(pd.DataFrame({"a": [0, 1, 5, 6]}), [0, 0, 1, 1])
    del model.feature_names_in_
    assert not hasattr(model, "feature_names_in_")
    assert model.predict([[7]]) == 1


@each(MODELS)
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_string_labels_have_the_same_dtype(Model, dtype):
    X, y = [[0], [1], [2], [3]], pd.Series(["a", "a", "bb", "bb"], dtype=dtype)
    found, expected = (M().fit(X, y).partial_fit(X, y) for M in (Model, theirs(Model)))
    np.testing.assert_array_equal(found.predict(X), expected.predict(X), strict=True)


def test_an_impossible_bernoulli_table_is_refused_when_assigned():
    model = BernoulliNB().fit([[1, 0], [0, 1]], [0, 1])
    with pytest.raises(ValueError, match="probability above 1"):
        model.feature_log_prob_ = np.ones((2, 2))
    assert model.predict([[0, 1]]) == 1


def test_reading_an_attribute_again_does_not_rebuild_it():
    model = CategoricalNB().fit(pd.DataFrame({"a": [0, 1], "b": [1, 0]}), [0, 1])
    assert model.feature_log_prob_ is model.feature_log_prob_
    assert np.shares_memory(model.feature_names_in_, model.feature_names_in_)


@pytest.mark.parametrize("name", ["classes_", "feature_names_in_"])
def test_an_assignment_before_fit_is_named(name):
    with pytest.raises(NotFittedError, match=f"{name} cannot be assigned"):
        setattr(GaussianNB(), name, ["a"])
