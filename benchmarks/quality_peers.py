"""The classifiers that ``NaiveBayes.auto()`` is compared with. LightGBM is optional.

Each takes training rows and labels, and returns a function from rows to probabilities.
"""

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.harness import optional
from fastnb import NaiveBayes

LIGHTGBM = optional("lightgbm")


def auto(X, y):
    return NaiveBayes.auto(n_threads=1).fit(X, y).predict_proba


def bins_and_weights(X, y):
    model = NaiveBayes(numeric="binned", learn_weights=True, n_threads=1)
    return model.fit(X, y).predict_proba


def logistic(X, y):
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_exclude="category")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    return (
        make_pipeline(columns, LogisticRegression(max_iter=1000))
        .fit(X, y)
        .predict_proba
    )


def lightgbm(X, y):
    return LIGHTGBM.LGBMClassifier(n_jobs=1, verbose=-1).fit(X, y).predict_proba


def lightgbm_stopped(X, y):
    """Stop early, by every fifth row of each class."""
    held = np.zeros(len(y), bool)
    held[np.argsort(y, kind="stable")[2::5]] = True
    model = LIGHTGBM.LGBMClassifier(n_estimators=1000, n_jobs=1, verbose=-1)
    stop = [LIGHTGBM.early_stopping(20, verbose=False)]
    model.fit(X[~held], y[~held], eval_set=[(X[held], y[held])], callbacks=stop)
    return model.predict_proba


CONTENDERS = {"auto": auto, "bins, weights": bins_and_weights, "logistic": logistic}
if LIGHTGBM:
    CONTENDERS |= {"LightGBM": lightgbm, "LightGBM, stopped": lightgbm_stopped}
