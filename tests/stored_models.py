"""A small model of every kind, and the files of them that all later releases must open.

``python tests/stored_models.py`` writes the files of the current format version, with
their predictions. Never rewrite the folder of a version that has been released.
"""

import datetime
import json
import warnings
from pathlib import Path

import numpy as np

import fastnb
from fastnb._storage.schema import VERSION

FOLDER = Path(__file__).parent / "stored"

# Stored answers are for these inputs, so they must not change.
ROWS = np.arange(24)
MATRIX = (ROWS[:, None] * [3, 5, 7] + ROWS[:, None] // 3) % [4, 5, 2]
LABELS = np.array(["ant", "bee", "cow"])[ROWS % 3]
TEXTS = [f"word{i % 5} Café{i % 3} the 猫{i % 2} end" for i in ROWS]
TABLE = {
    "real": [None if i == 4 else i % 3 + i * 7 % 11 / 4 for i in range(24)],
    "skewed": (1.2**ROWS).round(3),
    "count": MATRIX[:, 1],
    "zero or one": MATRIX[:, 2],
    "flag": ROWS % 5 == 0,
    "colour": [["red", "grün", None, "blue"][i] for i in MATRIX[:, 0]],
    "day": [datetime.date(2020, 1, 1 + i) for i in range(24)],
    "wait": [datetime.timedelta(hours=i % 7) for i in range(24)],
    "empty": [None] * 24,
    "review": TEXTS,
}
CODED = TABLE | {"code": [[1, 2.5, "x", 10**15][i % 4] for i in ROWS]}
CHOSEN = {"skewed": "kde", "count": "poisson", "code": "categorical", "review": "text"}
TUNED = {"numeric": "binned", "learn_weights": True, "calibrate": True}

# By file name: the class, its parameters, and its input.
CASES = {
    "gaussian": ("GaussianNB", {"priors": [0.2, 0.3, 0.5]}, MATRIX),
    "multinomial": ("MultinomialNB", {"alpha": np.array([0.5, 1, 2])}, MATRIX),
    "complement": ("ComplementNB", {"norm": True}, MATRIX),
    "bernoulli": ("BernoulliNB", {"binarize": 0.5, "fit_prior": False}, MATRIX),
    "categorical": ("CategoricalNB", {"min_categories": 4}, MATRIX),
    "table": ("NaiveBayes", {"priors": {"cow": 2, "ant": 1, "bee": 1}}, TABLE),
    "table_chosen": ("NaiveBayes", {"distributions": CHOSEN, "ddof": 1}, CODED),
    "table_tuned": ("NaiveBayes", TUNED, TABLE | {"steps": ROWS % 3 * 10 + ROWS % 7}),
    "table_auto": (
        "NaiveBayes",
        TUNED | {"pairs": 2, "missing": "evidence", "refine": True},
        TABLE,
    ),
    "table_lognormal": (
        "NaiveBayes",
        {"distributions": {"skewed": "lognormal", "review": "ignore"}},
        TABLE,
    ),
    "table_costs": (
        "NaiveBayes",
        {"costs": {("cow", "ant"): 1e6}, "priors": "uniform"},
        TABLE,
    ),
    "text_costs": ("TextNB", {"costs": [[0, 9, 9], [1, 0, 1], [1, 1, -1]]}, TEXTS),
    "text_calibrated": ("TextNB", {"calibrate": True}, TEXTS),
    "text": ("TextNB", {"ngram_range": (1, 2), "stop_words": {"the"}}, TEXTS),
    "text_weighed": (
        "TextNB",
        {"tfidf": True, "sublinear_tf": True, "max_features": 6, "max_df": 0.9},
        TEXTS,
    ),
    "text_refined": ("TextNB", {"alpha": "auto", "refine": True}, TEXTS),
    "text_binary": ("TextNB", {"binary": True, "token_pattern": r"\S+"}, TEXTS),
    "text_pruned": ("TextNB", {"min_df": 6}, TEXTS),
    "gaussian_corrected": ("GaussianNB", {}, MATRIX),
    "categorical_declared": ("CategoricalNB", {}, MATRIX),
    "text_bernoulli": ("TextNB", {"model": "bernoulli", "min_df": 0.3}, TEXTS),
}


def fitted(case):
    """Return the model and its input."""
    name, params, X = CASES[case]
    with warnings.catch_warnings():  # the reviews are also used as categories
        warnings.filterwarnings("ignore", ".*never repeat")
        model = getattr(fastnb, name)(**params).fit(X, LABELS)
    if case == "multinomial":
        model.class_log_prior_ = np.log([0.1, 0.1, 0.8])
    if case == "text_pruned":
        model.prune()
    if case == "gaussian_corrected":
        model.partial_fit([[9, 9, 9]], ["ant"]).forget([[9, 9, 9]], ["ant"])
    if case == "categorical_declared":
        model = fastnb.CategoricalNB().partial_fit(X, LABELS, [*LABELS[:3]])
    return model, X


def answers(model, X):
    return {
        "parameters": {name: repr(value) for name, value in model.get_params().items()},
        "labels": model.predict(X).tolist(),
        "joint": model.predict_joint_log_proba(X)[:6].tolist(),
    }


if __name__ == "__main__":
    folder = FOLDER / f"format-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for case in CASES:
        model, X = fitted(case)
        model.save(folder / f"{case}.fnb")
        (folder / f"{case}.json").write_text(json.dumps(answers(model, X)) + "\n")
