"""Published figures, R's answers, and real files read as a new user reads them."""

import gzip
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import make_classification
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict, train_test_split

from fastnb import NaiveBayes, naive_bayes


def test_tennis():
    days = {
        "outlook": ["sunny"] * 2 + ["overcast"] * 4 + ["rain"] * 5 + ["sunny"] * 4,
        "humidity": ["high"] * 4 + ["low"] * 7 + ["high"] * 4,
        "wind": ["weak"] * 6 + ["strong"] * 7 + ["weak"] * 2,
    }
    model = NaiveBayes(alpha=0).fit(days, ["yes"] * 10 + ["no"] * 5)
    joint = np.exp(model.predict_joint_log_proba([["sunny", "high", "weak"]]))
    np.testing.assert_allclose(joint, [[0.0853, 0.0320]], atol=5e-5)
    assert model.predict_proba([["overcast", "high", "weak"]]).tolist() == [[0, 1]]


def test_make_classification():
    X, y = make_classification(n_samples=1000, n_features=10, random_state=123)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=123)
    assert NaiveBayes().fit(X, y).score(X_test, y_test) == 0.965


def test_carets_cross_validation(data_dir):
    X = pd.read_csv(data_dir / "tables/dp_entr.csv")
    y, dummies = X.pop("CLS_PRO_pro13"), pd.get_dummies(X, drop_first=True)
    caret = pd.read_csv(data_dir / "caret/dp_entr_folds.csv")
    folds = [caret.fold == fold for fold in range(1, 11)]

    def validate(table, **params):
        split, model = PredefinedSplit(caret.fold), NaiveBayes(**params)
        p = cross_val_predict(model, table, y, cv=split, method="predict_proba")[:, 1]
        said = np.where(p > 0.5, "S", "N")
        accuracy = np.mean([(said == y)[fold].mean() for fold in folds])
        kappa = np.mean([cohen_kappa_score(said[fold], y[fold]) for fold in folds])
        return p, (accuracy, kappa)

    gaussian = validate(dummies, distributions="gaussian")[1]
    assert gaussian == pytest.approx((0.8512662, 0.7026716), abs=1e-7)
    posteriors = validate(dummies, distributions="gaussian", ddof=1)[0]
    np.testing.assert_allclose(posteriors, caret.p_S_gaussian, atol=1e-9, rtol=0)
    kde = validate(dummies, distributions="kde")[1]
    assert kde == pytest.approx((0.8512338, 0.7025165), abs=1e-7)
    assert validate(X)[1][0] == pytest.approx(0.8548377, abs=1e-7)


@pytest.mark.parametrize(
    "read", [pd.read_csv, lambda path: pl.read_csv(path, null_values=["NA", ""])]
)
def test_rs_posteriors(data_dir, read):
    folder = data_dir / "r-naivebayes"
    for case in json.loads((folder / "cases.json").read_text()):
        table, expected = (
            read(folder / case["table"]),
            pd.read_csv(folder / case["expected"]),
        )
        rows = np.arange(len(table)) % 4 != 3
        training = (
            table.filter(rows) if isinstance(table, pl.DataFrame) else table[rows]
        )
        model = naive_bayes(f"{case['target']} ~ .", training, **case["params"])
        assert model.classes_.tolist() == expected.columns.tolist()
        np.testing.assert_allclose(
            model.predict_proba(table), expected, atol=case["tolerance"], rtol=0
        )
        assert (model.predict(table) == expected.idxmax(axis=1)).all()


def test_adult_and_one_hot_adult(data_dir):
    options = {"header": None, "skipinitialspace": True}
    train = pd.read_csv(data_dir / "tables/adult_train.csv.gz", **options)
    y = train.pop(14)
    assert NaiveBayes().fit(train, y).score(train, y) > 0.83
    one_hot = pd.get_dummies(train).to_numpy(float)
    assert NaiveBayes().fit(one_hot, y).score(one_hot, y) > 0.83
    assert NaiveBayes(distributions="gaussian").fit(one_hot, y).score(one_hot, y) < 0.81


def test_mushroom_from_pandas_and_polars(data_dir):
    path = data_dir / "tables/mushroom.csv.gz"
    first = pd.read_csv(path, header=None)
    second = pl.read_csv(gzip.decompress(path.read_bytes()), has_header=False)
    model = NaiveBayes().fit(first, 0)
    assert model.score(first, first[0]) > 0.95
    np.testing.assert_array_equal(
        model.predict_proba(first),
        NaiveBayes().fit(second, second.columns[0]).predict_proba(second),
    )


def test_raw_penguins_from_pandas_and_polars(data_dir):
    path = data_dir / "tables/penguins_raw.csv.gz"
    first = pd.read_csv(path, parse_dates=["Date Egg"])
    second = pl.read_csv(path, null_values="NA", try_parse_dates=True)
    model = naive_bayes("Species ~ .", first)
    assert model.score(second, second["Species"]) > 0.98
    np.testing.assert_allclose(
        model.predict_proba(first),
        naive_bayes("Species ~ .", second).predict_proba(first),
    )
    with pytest.warns(UserWarning, match="numbers as text.*'NA'") as caught:
        naive_bayes("Species ~ .", pl.read_csv(path))
    assert len(caught) == 6


@pytest.mark.parametrize("form", ["{:,}", "{},5", "${}", "{}%", "{}.5 kg"])
def test_formatted_numbers_that_repeat_get_a_warning(form):
    column = [form.format(900 + 50 * (i % 30)) for i in range(300)]
    with pytest.warns(UserWarning, match="numbers as text"):
        NaiveBayes().fit({"mass": column}, [0, 1] * 150)
