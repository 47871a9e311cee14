"""The tables that quality is measured on, each as ``(X, y)``.

Those from the folder that FASTNB_DATA names are left out without it.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

FOLDER = Path(os.environ.get("FASTNB_DATA", "no data"))


def from_file(name, target, **options):
    def read():
        X = pd.read_csv(FOLDER / "tables" / name, **options)
        y = X.pop(X.columns[target])
        return X.rename(columns=lambda name: f"c{name}"), y.to_numpy(str)

    return read


def bundled(load):
    def read():
        X, y = load(return_X_y=True)
        return pd.DataFrame(X).add_prefix("c"), y.astype(str)

    return read


def with_gaps(read):
    def read_with_gaps():
        X, y = read()
        return X.mask(np.random.default_rng(0).random(X.shape) < 0.2), y

    return read_with_gaps


def generated(n_rows, n_classes, rounded=False):
    def read():
        X, y = datasets.make_classification(
            n_rows,
            24,
            n_informative=10,
            n_redundant=8,
            n_classes=n_classes,
            n_clusters_per_class=1,
            random_state=0,
        )
        X = (X / 2).round().clip(-2, 2) if rounded else X
        return pd.DataFrame(X).add_prefix("c"), y.astype(str)

    return read


def diabetes():
    X, y = datasets.load_diabetes(return_X_y=True, as_frame=True)
    return X, pd.qcut(y, 4, labels=False).to_numpy().astype(str)


def relationship():
    X, income = TABLES["Adult"]()
    X = X.assign(income=income)[:6000]
    return X.drop(columns="c7"), X["c7"].to_numpy(str)


UCI = {"header": None, "skipinitialspace": True, "na_values": "?"}
TABLES = {
    "Iris": bundled(datasets.load_iris),
    "Wine": bundled(datasets.load_wine),
    "Breast cancer": bundled(datasets.load_breast_cancer),
    "Breast cancer, a fifth missing": with_gaps(bundled(datasets.load_breast_cancer)),
    "Diabetes, by quartile": diabetes,
    "Digits": bundled(datasets.load_digits),
    "Digits, a fifth missing": with_gaps(bundled(datasets.load_digits)),
    "Generated, 26 classes": generated(8000, 26),
    "Generated, small integers": generated(2000, 6, rounded=True),
}
if FOLDER.is_dir():
    TABLES = {
        "Adult": from_file("adult_train.csv.gz", -1, **UCI),
        "Adult's relationship column": relationship,
        "German credit": from_file("german_credit.csv.gz", -1, **UCI),
        "Mushroom": from_file("mushroom.csv.gz", 0, **UCI),
        "Penguins": from_file("penguins.csv", 0),
        "Customers": from_file("dp_entr.csv", -1),
        "Synthetic": from_file("synthetic.csv", -1),
    } | TABLES


def as_categories(X, y):
    """Return a table as LightGBM needs it: category dtypes, plain names and codes."""
    texts = X.select_dtypes(exclude=["number", "bool"])
    X = X.astype(dict.fromkeys(texts, "category"))
    X = X.set_axis([f"c{j}" for j in range(X.shape[1])], axis=1)
    return X, np.unique(y, return_inverse=True)[1]


def for_accuracy(name):
    def read():
        X = pd.read_csv(FOLDER / "accuracy" / f"{name}.csv.gz")
        return X.drop(columns="y"), X["y"].to_numpy(str)

    return read


# The constants of auto() were chosen on the first half, and never on the second.
HALVES = {
    "tuned on": [
        *("car", "kr-vs-kp", "vehicle", "phoneme", "sonar", "pima", "sick", "heart"),
        *("segment", "Adult", "Penguins", "Wine"),
    ],
    "held out": [
        *("nursery", "spambase", "tictactoe", "ionosphere", "splice", "cmc"),
        *("pageblocks", "German credit", "Customers", "Breast cancer", "Digits"),
        "Diabetes, by quartile",
    ],
}


def tables_of(half):
    """Yield the name and reader of each table in one half that is at hand."""
    for name in HALVES[half]:
        if name in TABLES:
            yield name, TABLES[name]
        elif (FOLDER / "accuracy" / f"{name}.csv.gz").exists():
            yield name, for_accuracy(name)
