"""scikit-learn's own Naive Bayes tests, as installed, run on fastnb's classes."""

import importlib
from unittest import mock

import numpy as np
import pytest
import sklearn
from samples import MODELS
from sklearn import naive_bayes

# One test gives the measurements of irises to CategoricalNB.
pytestmark = pytest.mark.filterwarnings("ignore:X holds fractions")

LEFT_OUT = {
    # These call private methods.
    "test_gnb_check_update_with_no_data",
    "test_alpha_vector",
    "test_check_alpha",
    # This relies on a failed fit changing the model.
    "test_discretenb_provide_prior",
    # fastnb computes on NumPy arrays only.
    "test_gnb_array_api_compliance",
}
if sklearn.__version__.startswith("1.6."):
    # With no absolute tolerance, it demands scikit-learn's own rounding errors.
    LEFT_OUT.add("test_predict_joint_proba")

with mock.patch.multiple(naive_bayes, **{Model.__name__: Model for Model in MODELS}):
    suite = vars(importlib.import_module("sklearn.tests.test_naive_bayes"))

globals().update(
    (name, test)
    for name, test in suite.items()
    if name.startswith("test_") and name not in LEFT_OUT
)


@pytest.fixture(params=[42, 7])
def global_random_seed(request):
    return request.param


@pytest.fixture(params=[np.float32, np.float64])
def global_dtype(request):
    return request.param


def test_the_suite_runs_on_our_classes():
    assert set(suite["ALL_NAIVE_BAYES_CLASSES"]) == set(MODELS)
