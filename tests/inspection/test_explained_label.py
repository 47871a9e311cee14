"""Explanations of a chosen class, as arrays, and of many rows at once."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import MODELS, each, sample
from scipy import sparse

from fastnb import GaussianNB, NaiveBayes
from fastnb._inspection import ledgers


@each(MODELS)
@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, np.float32, sparse.csr_array]
)
@pytest.mark.parametrize("shape", [(40, 7), (5003, 9), (61, 2001)])
def test_every_row_points_to_the_label(Model, form, shape, rng):
    X, y = sample(Model, rng, *shape)
    model = Model().fit(X, y)
    why = model.explain(form(X), label=1)
    exact = np.float64(np.float32(X)) if form is np.float32 else X
    logs = model.predict_log_proba(exact)
    others = np.delete(logs, 1, axis=1).max(axis=1)
    assert (why.label == 1).all()
    assert_array_equal(why.predicted, model.predict(exact))
    assert_allclose(why.probability, np.exp(logs[:, 1]), 1e-5, 1e-9)
    assert_allclose(
        why.prior + why.to_numpy().sum(axis=1), logs[:, 1] - others, 1e-7, 1e-7
    )
    few = model.explain(exact[-3:], label=1)  # too few for the kernel
    assert_allclose(why.to_numpy()[-3:], few.to_numpy(), 1e-9, 1e-9)


@pytest.fixture
def customers(rng):
    y = rng.integers(2, size=400)
    return pd.DataFrame(
        {
            "note": rng.choice(["will call back", "not now", "call me"], 400),
            "age": rng.normal(40 + 20 * y, 5).round(),
            "job": rng.choice(["a", "b", None], 400),
            "y": y,
        },
        index=[f"c{i}" for i in range(400)],
    )


def test_a_frame_keeps_its_index_and_columns(customers):
    model = NaiveBayes(numeric="binned", distributions={"note": "text"})
    why = model.fit(customers, "y").explain(customers, label=1)
    assert why.features.tolist() == ["note", "age", "job"]
    assert_array_equal(why.index, customers.index)
    assert_allclose(why.to_numpy().sum(axis=1) + why.prior, why.log_odds)
    assert_allclose(why.to_numpy()[:, 1], [row["age"] for row in why.contributions])
    assert why.to_pandas()["index"].unique().tolist() == customers.index.tolist()
    assert str(why[7]).startswith("Row c7, 1 against 0")
    assert f"probability {model.predict_proba(customers)[7, 1]:.3g}" in str(why[7])
    age = next(line["value"] for line in why[7] if line["feature"] == "age")
    assert age.startswith(f"{customers.age.iloc[7]:.0f} ")
    assert any(level in age for level in model.tables()["age"].to_pandas().iloc[:, 0])
    assert model.explain(customers.iloc[7]).index.tolist() == ["c7"]


def test_a_label_must_be_a_class(customers):
    model = NaiveBayes().fit(customers, "y")
    with pytest.raises(ValueError, match="yes"):
        model.explain(customers, label="yes")
    with pytest.raises(ValueError, match="label must be one class, or one for each"):
        model.explain(customers, label=[0, 1])


def test_rows_that_were_not_copied_must_not_change(monkeypatch, rng):
    monkeypatch.setattr(ledgers, "_MOST_COPIED", 0)
    X, y = sample(GaussianNB, rng, 40, 7)
    why = GaussianNB().fit(X, y).explain(X)
    shown, stored = str(why[3]), pickle.loads(pickle.dumps(why))
    X[3] += 1
    assert str(stored[3]) == shown
    with pytest.raises(RuntimeError, match="X has changed"):
        why[3]
