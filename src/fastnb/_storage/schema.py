"""What a model file holds for each model, and what must be true of it.

Every name here and in ``statistics.py`` is part of the format, which docs/embedding.md
describes. A released name keeps its meaning: see ``Record`` for how to rename a field
in Python or add one.
"""

from __future__ import annotations

from dataclasses import asdict, replace
from math import inf
from typing import Any

import numpy as np

from fastnb._distributions import columnwise
from fastnb._distributions.bernoulli import check_probabilities
from fastnb._distributions.bins import Bins
from fastnb._distributions.gaussian import GaussianStatistics
from fastnb._distributions.kde import Density
from fastnb._distributions.levels import Levels
from fastnb._distributions.words import WordCounts
from fastnb._inputs.features import Features
from fastnb._inputs.labels import encode_labels
from fastnb._storage.kinds import (
    FLAG,
    Choice,
    Count,
    ListOf,
    Numbers,
    Optional,
    Record,
    Sizes,
    require,
)
from fastnb._storage.statistics import ROUNDING, TABLE, WORDS, counts, moments, tallies
from fastnb._storage.values import BY_NAME, NAME, Value

# Raised whenever a released reader could not read a file that is written now.
VERSION = 1

# The class of a table column's ``details``, by distribution, if it can have any.
DETAILS = {"categorical": Levels, "kde": Density, "text": WordCounts, "binned": Bins}


class Classes(Value):
    """Labels that ``fit`` could have found: sorted, distinct and at least one."""

    def read(self, node: Any, sizes: Sizes) -> Any:
        classes = super().read(node, sizes)
        flat = isinstance(classes, np.ndarray) and classes.ndim == 1
        require(flat and len(classes), "must be a flat array of labels")
        sizes["classes"] = len(classes)
        codes = encode_labels(classes, 1)[1]
        require((codes == np.arange(len(codes))).all(), "must be sorted and distinct")
        return classes


class Temperature(Value):
    def read(self, node: Any, sizes: Sizes) -> float:
        require(type(node) is float and 1e-9 < node < 1e9, "must be from 1e-9 to 1e9")
        return node


class State(Record):
    """A model's ``Fit``, which is read as a dict of its fields."""

    def __init__(self, **fields: Any) -> None:
        fields = {"classes": Classes(), "columns": Choice(None)} | fields
        untuned = {"column_weights": None, "temperature": 1.0}
        for name, value in untuned.items():
            fields.setdefault(name, Choice(value))
        super().__init__(**fields, assigned=BY_NAME, defaults=untuned)

    def read(self, node: Any, sizes: Sizes) -> Any:
        state = super().read(node, sizes)
        weight = state["statistics"].class_count.sum()
        require(0 < weight < inf, "the classes' weight must be finite and above 0")
        return state


def settings(*names: str, **added: Any) -> Record:
    """Return the record of the parameters at fit, which the model itself checks.

    ``added`` are those that older files lack, each with what they then meant.
    """
    fields: dict[str, Any] = dict.fromkeys([*names, *added], Value())
    return Record(**fields, defaults=added)


def _check_bernoulli(state: dict[str, Any]) -> None:
    check_probabilities(state["statistics"], state["settings"]["alpha"])


def _with_every_category(fit: Any) -> Any:
    """Store all that min_categories asks for, so that a small file is a small model."""
    filled = fit.statistics.with_zeros().widened(fit.settings["min_categories"])
    return replace(fit, statistics=filled)


def _check_categorical(state: dict[str, Any]) -> None:
    fewest, n_levels = state["settings"]["min_categories"], state["statistics"].n_levels
    require((fewest <= n_levels).all(), "min_categories exceeds n_levels")


def _check_table(state: dict[str, Any]) -> None:
    table = state["statistics"]
    chosen = columnwise.choose(table, state["settings"])
    lowest = table.moments.mean_and_variance()[0].min(axis=0)
    for name, own, mean in zip(chosen, table.details, lowest, strict=True):
        suited = own is None or type(own) is DETAILS.get(name)
        require(suited, "a column's details are not those of its distribution")
        require(name != "poisson" or mean > -ROUNDING, "a Poisson's rate is negative")


def _check_text(state: dict[str, Any]) -> None:
    given = state["settings"] | {"binary": state["settings"]["model"] == "bernoulli"}
    used = asdict(state["statistics"].tokenization)
    require(used.items() <= given.items(), "the tokenization is not the settings'")


FEATURES = Record(
    Features.of, count=Count("columns", 1), names=Optional(ListOf("columns", NAME))
)
SMOOTHING = "alpha", "fit_prior", "class_prior"

MODELS = {
    "GaussianNB": State(
        columns=FEATURES,
        settings=settings("priors", "var_smoothing"),
        statistics=Record(
            GaussianStatistics,
            by_class=moments("classes", "columns"),
            overall=moments(1, "columns"),
            float32=FLAG,
            renamed={"float32": "single"},
            check=lambda statistics: statistics.by_class.pooled(),  # must not overflow
        ),
    ),
    "MultinomialNB": State(
        columns=FEATURES, settings=settings(*SMOOTHING), statistics=counts("columns")
    ),
    "ComplementNB": State(
        columns=FEATURES,
        settings=settings(*SMOOTHING, "norm"),
        statistics=counts("columns"),
    ),
    "BernoulliNB": State(
        columns=FEATURES,
        settings=settings(*SMOOTHING, "binarize"),
        statistics=counts("columns", least=-inf),
        check=_check_bernoulli,
    ),
    "CategoricalNB": State(
        columns=FEATURES,
        settings=settings(*SMOOTHING, "min_categories"),
        statistics=tallies("columns"),
        tidy=_with_every_category,
        check=_check_categorical,
    ),
    "NaiveBayes": State(
        settings=settings(
            *("numeric", "distributions", "alpha", "priors"),
            *("ddof", "bandwidth", "adjust"),
            learn_weights=False,
            calibrate=False,
        ),
        statistics=TABLE,
        column_weights=Optional(Numbers("columns")),
        temperature=Temperature(),
        check=_check_table,
    ),
    "TextNB": State(
        settings=settings(
            *("model", "alpha", "priors", "analyzer", "ngram_range"),
            *("lowercase", "strip_accents", "stop_words", "min_df"),
            calibrate=False,
        ),
        statistics=WORDS,
        temperature=Temperature(),
        check=_check_text,
    ),
}
