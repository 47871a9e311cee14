"""What a model file holds for each model, and what must be true of it.

Every name here and in ``statistics.py`` is part of the format in docs/file-format.md.
A change to either raises ``VERSION`` and adds a step to ``migrations.py``.
"""

from __future__ import annotations

from math import inf
from types import SimpleNamespace
from typing import Any

import numpy as np

from fastnb._distributions.bernoulli import check_probabilities
from fastnb._distributions.registry import DISTRIBUTIONS, choose
from fastnb._distributions.word_weights import MODELS as TEXT_MODELS
from fastnb._inputs.features import Features
from fastnb._inputs.labels import encode_labels
from fastnb._statistics.moments import GaussianStatistics
from fastnb._storage.grids import GRIDS, check_grids
from fastnb._storage.kinds import (
    FLAG,
    Choice,
    Count,
    ListOf,
    Loading,
    Numbers,
    Optional,
    Record,
    require,
)
from fastnb._storage.lexicon import lexicon
from fastnb._storage.statistics import (
    REFINEMENT,
    ROUNDING,
    TABLE,
    WORDS,
    counts,
    moments,
    tallies,
)
from fastnb._storage.values import BY_NAME, NAME, Value

# Raised whenever a released reader could not read a file that is written now.
VERSION = 3


class Classes(Value):
    def read(self, node: Any, loading: Loading) -> Any:
        classes = super().read(node, loading)
        flat = isinstance(classes, np.ndarray) and classes.ndim == 1
        require(flat and len(classes), "must be a flat array of labels")
        loading.match("classes", len(classes))
        return classes


class Temperature(Value):
    def read(self, node: Any, loading: Loading) -> float:
        require(type(node) is float and 1e-9 < node < 1e9, "must be from 1e-9 to 1e9")
        return node


class State(Record):
    """A model's ``Fit``, which is read as a dict of its fields."""

    def __init__(self, **fields: Any) -> None:
        shared: dict[str, Any] = {
            "classes": Classes(),
            "former_names": Optional(ListOf("classes", NAME)),
            "columns": Choice(None),
            "assigned": BY_NAME,
            "column_weights": Choice(None),
            "temperature": Choice(1.0),
            "intercepts": Choice(None),
            "refinement": Choice(None),
            "grids": Choice(None),
            "declared": FLAG,
        }
        super().__init__(**shared | fields)

    def read(self, node: Any, loading: Loading) -> Any:
        state = super().read(node, loading)
        weight = state["statistics"].class_count.sum()
        require(0 < weight < inf, "the classes' weight must be finite and above 0")
        if state["former_names"] is None:  # they must be what fit could have found
            codes = encode_labels(state["classes"], 1)[1]
            in_order = (codes == np.arange(len(codes))).all()
            require(in_order, "classes: must be sorted and distinct")
        return state


def settings(*names: str) -> Record:
    """Return the record of the parameters at fit, which the model itself checks."""
    fields: dict[str, Any] = dict.fromkeys(names, Value())
    return Record(**fields)


def _check_bernoulli(state: dict[str, Any]) -> None:
    counts, alpha = state["statistics"], state["settings"]["alpha"]
    sums, classes, columns = counts.table.entries()
    if np.ndim(alpha):
        require(len(alpha) == counts.table.n_columns, "alpha does not fit the columns")
        alpha = np.asarray(alpha)[columns]
    check_probabilities(sums, counts.class_count[classes], alpha)


def _with_every_category(fit: Any) -> Any:
    """Store all that min_categories asks for, so a small file loads no huge table."""
    filled = fit.statistics.completed(fit.settings.min_categories)
    return fit.changed(statistics=filled)


def _check_categorical(state: dict[str, Any]) -> None:
    fewest, n_levels = state["settings"]["min_categories"], state["statistics"].n_levels
    require((fewest <= n_levels).all(), "min_categories exceeds n_levels")


def _check_table(state: dict[str, Any]) -> None:
    table, options = state["statistics"], SimpleNamespace(**state["settings"])
    lowest = table.moments.mean_and_variance()[0].min(axis=0) + ROUNDING
    for j, name in enumerate(choose(table, options)):
        own, distribution = table.details[j], DISTRIBUTIONS[name]
        # A column of 0 and 1 may keep what the numeric distribution would need.
        keeper = DISTRIBUTIONS[table.requested[j] or options.numeric]
        suited = type(own) is distribution.details_type or (
            keeper.mergeable and type(own) is keeper.details_type
        )
        require(suited or own is None, "a column's details are not its distribution's")
        if distribution.excluded:
            outside = distribution.outside(lowest[j, None])
            require(not outside, f"a column holds {distribution.excluded}")
    check_grids(state["grids"], table, options)


def _check_text(state: dict[str, Any]) -> None:
    binary = (
        TEXT_MODELS[state["settings"]["model"]].binary or state["settings"]["binary"]
    )
    given = state["settings"] | {"binary": binary}
    used = state["statistics"].tokenization._asdict()
    del used["reads"]
    require(used.items() <= given.items(), "the tokenization is not the settings'")
    learned = given["refine"] is True or isinstance(given["alpha"], str)
    require(learned == bool(state["refinement"]), "the refinement is not the settings'")


FEATURES = Record(
    Features.of, count=Count("columns", 1), names=Optional(ListOf("columns", NAME))
)
SMOOTHING = "alpha", "fit_prior", "class_prior"

MODELS: dict[str, Record] = {
    "GaussianNB": State(
        columns=FEATURES,
        settings=settings("priors", "var_smoothing"),
        statistics=Record(
            GaussianStatistics,
            by_class=moments("classes", "columns"),
            overall=moments(1, "columns"),
            float32=FLAG,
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
            *("numeric", "distributions", "alpha", "priors", "costs"),
            *("ddof", "bandwidth", "adjust", "learn_weights", "calibrate"),
            *("pairs", "missing", "refine"),
        ),
        statistics=TABLE,
        column_weights=Optional(Numbers("columns")),
        temperature=Temperature(),
        intercepts=Optional(Numbers("classes", least=-inf)),
        grids=GRIDS,
        check=_check_table,
    ),
    "TextNB": State(
        settings=settings(
            *("model", "alpha", "priors", "costs", "analyzer", "ngram_range"),
            *("lowercase", "strip_accents", "stop_words", "min_df", "calibrate"),
            *("token_pattern", "max_df", "max_features"),
            *("binary", "tfidf", "sublinear_tf", "refine"),
        ),
        statistics=WORDS,
        refinement=Optional(REFINEMENT),
        temperature=Temperature(),
        intercepts=Optional(Numbers("classes", least=-inf)),
        check=_check_text,
    ),
    "CountVectorizer": lexicon(),
    "TfidfVectorizer": lexicon(
        use_idf=FLAG, sublinear_tf=FLAG, norm=Choice("l1", "l2", None)
    ),
}
