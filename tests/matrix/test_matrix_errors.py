"""Bad input to a matrix model raises the kind of error that scikit-learn raises."""

import numpy as np
import pandas as pd
import pytest
from samples import (
    METHODS,
    MODELS,
    counts,
    each,
)
from twins import assert_same_error, frame, theirs


def with_cell(X, value):
    X = X.astype(type(value) if isinstance(value, complex) else float)
    X[-1, -1] = value
    return X


BAD_X = {
    "NaN": lambda X: with_cell(X, np.nan),
    "inf": lambda X: with_cell(X, np.inf),
    "-inf": lambda X: with_cell(X, -np.inf),
    "float32 NaN": lambda X: with_cell(X, np.nan).astype("f4"),
    "complex": lambda X: with_cell(X, 1j),
    "words": lambda X: np.full(X.shape, "word"),
    "objects": lambda X: np.full(X.shape, {}),
    "1-D": lambda X: X[:, 0],
    "3-D": lambda X: X[:, :, None],
    "scalar": lambda X: 1.0,
    "no rows": lambda X: X[:0],
    "no columns": lambda X: X[:, :0],
    "ragged": lambda X: [*X[1:].tolist(), [1.0]],
    "pandas NA": lambda X: pd.DataFrame(with_cell(X, np.nan)).astype("Float64"),
}


@each(MODELS)
@pytest.mark.parametrize("fault", BAD_X)
@pytest.mark.filterwarnings("ignore::RuntimeWarning:sklearn")
def test_bad_X(Model, fault, rng):
    X, y = counts(rng)
    bad = BAD_X[fault](X)
    models = Model().fit(X, y), theirs(Model).fit(X, y)
    for method in METHODS:
        assert_same_error(lambda model, m=method: getattr(model, m)(bad), *models)
    assert_same_error(lambda model: model.partial_fit(bad, y), *models)
    assert_same_error(lambda model: model.fit(bad, y), *models)


BAD_CALLS = {
    "short y": lambda m, X, y: m.fit(X, y[1:]),
    "no y": lambda m, X, y: m.fit(X, None),
    "wide y": lambda m, X, y: m.fit(X, np.column_stack([y, y])),
    "continuous y": lambda m, X, y: m.fit(X, y + 0.5),
    "short weights": lambda m, X, y: m.fit(X, y, np.ones(len(y) - 1)),
    "2-D weights": lambda m, X, y: m.fit(X, y, np.ones((len(y), 2))),
    "NaN weights": lambda m, X, y: m.fit(X, y, np.where(y, 1, np.nan)),
    "not fitted": lambda m, X, y: m.predict(X),
    "no classes": lambda m, X, y: m.partial_fit(X, y),
    "other classes": lambda m, X, y: m.fit(X, y).partial_fit(X, y, [0, 1, 2, 3]),
    "narrower batch": lambda m, X, y: m.fit(X, y).partial_fit(X[:, 1:], y),
    "narrower query": lambda m, X, y: m.fit(X, y).predict(X[:, 1:]),
    "wider query": lambda m, X, y: m.fit(X[:, 1:], y).predict(X),
    "renamed": lambda m, X, y: m.fit(frame(X), y).predict(frame(X).add_prefix("a")),
    "reordered": lambda m, X, y: m.fit(frame(X), y).predict(frame(X).iloc[:, ::-1]),
    "unknown parameter": lambda m, X, y: m.set_params(beta=1),
}


@pytest.mark.once
@each(MODELS)
@pytest.mark.parametrize("fault", BAD_CALLS)
def test_bad_call(Model, fault, rng):
    X, y = counts(rng)
    assert_same_error(lambda m: BAD_CALLS[fault](m, X, y), Model(), theirs(Model))
