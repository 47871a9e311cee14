"""scikit-learn's twin of each matrix model, and frames to give to both."""

import pandas as pd
import pytest
from sklearn import naive_bayes


def theirs(Model, **params):
    return getattr(naive_bayes, Model.__name__)(**params)


def names(X):
    return [f"x{column}" for column in range(X.shape[1])]


def frame(X):
    return pd.DataFrame(X, columns=names(X))


def assert_same_error(call, ours, reference):
    with pytest.raises((ValueError, TypeError)) as expected:
        call(reference)
    kinds = [kind for kind in (ValueError, TypeError) if expected.errisinstance(kind)]
    with pytest.raises(kinds[0]) as actual:
        call(ours)
    assert all(map(actual.errisinstance, kinds))
