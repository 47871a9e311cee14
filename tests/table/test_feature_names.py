"""NaiveBayes's column names can be dropped or changed, as the other models' can."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from round_trips import through_file, through_pickle
from samples import assert_close

from fastnb import NaiveBayes

pytestmark = pytest.mark.once

X = pd.DataFrame(
    {
        "size": [0.5, 1.5, 1.0, 4.0, 6.5, 5.0],
        "calls": [0.0, 2, 1, 3, 7, 2],
        "flag": [0.0, 0, 1, 1, 1, 0],
    }
)
Y = [0, 0, 0, 1, 1, 1]
NEW_NAMES = ["calls", "size", "on"]  # two columns swap theirs


def fitted():
    return NaiveBayes(distributions={"calls": "poisson"}).fit(X, Y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "drop",
    [
        lambda model: setattr(model, "feature_names_in_", None),
        lambda model: delattr(model, "feature_names_in_"),
    ],
    ids=["None", "del"],
)
def test_without_names_arrays_are_read_by_position(drop):
    model, array = fitted(), X.to_numpy()
    expected = model.predict_proba(X)
    drop(model)
    for each in through_file(model), through_pickle(model), model:
        assert getattr(each, "feature_names_in_", None) is None
        assert each.n_features_in_ == 3
        assert_array_equal(each.predict_proba(array), expected)
        assert_close([*each.predict_proba_one(array[1]).values()], expected[1])
        assert_close(
            each.partial_fit(array, Y[::-1]).predict_proba(array),
            fitted().partial_fit(X, Y[::-1]).predict_proba(X),
        )


def test_columns_match_by_their_new_names():
    model = fitted()
    expected = model.predict_proba(X)
    model.feature_names_in_ = NEW_NAMES
    frame = X.set_axis(NEW_NAMES, axis=1).iloc[:, ::-1]
    for each in through_file(model), through_pickle(model), model:
        assert each.feature_names_in_.tolist() == NEW_NAMES
        assert each.distributions_["size"] == "poisson"
        assert_array_equal(each.predict_proba(frame), expected)
        assert_array_equal(each.predict_proba(X.to_numpy()), expected)
        with pytest.raises(ValueError, match="'on'"):
            each.predict(X)
        assert_close(
            each.partial_fit(frame, Y[::-1]).predict_proba(frame),
            fitted().partial_fit(X, Y[::-1]).predict_proba(X),
        )


def test_names_can_be_put_back():
    model = fitted()
    names, model.feature_names_in_ = model.feature_names_in_, None
    model.feature_names_in_ = names
    assert_array_equal(model.predict_proba(X.iloc[:, ::-1]), fitted().predict_proba(X))


@pytest.mark.parametrize("names", [["a", "b"], ["a", "b", "a"]], ids=str)
def test_names_must_be_one_to_a_column(names):
    model = fitted()
    with pytest.raises(ValueError, match="name"):
        model.feature_names_in_ = names
    assert model.feature_names_in_.tolist() == list(X)


def test_shap_values_sum_to_the_probabilities():
    shap = pytest.importorskip("shap")
    model = fitted()
    explainer = shap.KernelExplainer(model.predict_proba, X)
    values = explainer.shap_values(X[:2], silent=True)
    total = explainer.expected_value + np.sum(values, axis=1)
    assert_close(total, fitted().predict_proba(X[:2]), 1e-6)
    assert model.feature_names_in_.tolist() == list(X)
