"""From a model's fitted distributions to their ``Evidence``."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fastnb._distributions import bernoulli, columnwise
from fastnb._distributions.counts import Counts
from fastnb._distributions.gaussian import WEIGHT
from fastnb._distributions.levels import smoothed
from fastnb._distributions.multinomial import Multinomial, without_certainty
from fastnb._distributions.statistics import Array
from fastnb._distributions.text import TextEvidence
from fastnb._inputs.categories import categories_of
from fastnb._inputs.columns import BOOLEANS, DATES, DURATIONS
from fastnb._inspection.bins import BinEvidence
from fastnb._inspection.description import Part
from fastnb._inspection.discrete import (
    BernoulliEvidence,
    BinaryEvidence,
    CategoryEvidence,
    ComplementEvidence,
    MultinomialEvidence,
)
from fastnb._inspection.evidence import Evidence
from fastnb._inspection.numeric import (
    DensityEvidence,
    GaussianEvidence,
    PoissonEvidence,
    as_time,
)


def count_evidence(
    names: Sequence[Any],
    distribution: Multinomial,
    counts: Counts,
    n_threads: int | None,
    assigned: Array | None = None,
) -> Evidence:
    """Describe smoothed counts, or the ``feature_log_prob_`` that was assigned."""
    if assigned is None:
        weights = distribution.weights(counts, n_threads)
    else:
        weights = assigned.T.copy()
    if not distribution.complement:
        return MultinomialEvidence(
            names, without_certainty(weights, counts.class_count)
        )
    if distribution.norm and assigned is None:
        logs = -Multinomial(distribution.alpha, True).weights(counts, n_threads)
    else:
        logs = -weights
    return ComplementEvidence(
        names, logs, without_certainty(weights, counts.class_count)
    )


def text_part(
    text: TextEvidence,
    words: list[str],
    ids: Array,
    settings: dict[str, Any],
    n_threads: int | None,
) -> Part:
    """Describe a text model whose columns are these sorted words, with these ids."""
    scored, counts = text.by_column()
    order = ids.argsort()
    columns = order[ids[order].searchsorted(scored)]
    names, alpha = [words[j] for j in columns.tolist()], settings["alpha"]
    evidence: Evidence
    if settings["model"] == "bernoulli":
        tables = bernoulli.log_probabilities(counts, alpha, n_threads)
        evidence = BernoulliEvidence(names, *tables, 0.0)
    else:
        distribution = Multinomial(alpha, settings["model"] == "complement")
        evidence = count_evidence(names, distribution, counts, n_threads)
    return Part(evidence, columns, np.ones(1))


def table_part(group: columnwise.Distribution) -> Part:
    """Describe one group of a table's columns."""
    statistics, columns = group.statistics, group.columns
    names = [statistics.names[j] for j in columns.tolist()]
    evidence, counted = _DESCRIBERS[type(group)](group, names)
    part = Part(evidence, columns, counted / statistics.class_count.sum())
    if group.weights is not None:  # the words of a text column share one
        part.weights = np.broadcast_to(group.weights, len(evidence.names))
    return part


def _holds(group: columnwise.Distribution) -> list[str]:
    return [group.statistics.holds[j] for j in group.columns.tolist()]


def _times(group: columnwise.Distribution) -> dict[int, str]:
    return {j: own for j, own in enumerate(_holds(group)) if own in (DATES, DURATIONS)}


def _counted(group: columnwise.Distribution) -> Array:
    """Return the weight of the rows that had a number in each column."""
    return group.statistics.moments.cells[:, WEIGHT].sum(axis=0)[group.columns]


def _gaussian(group: columnwise.Gaussian, names: list[Any]) -> tuple[Evidence, Array]:
    mean, variance = group.mean_and_variance()
    return GaussianEvidence(names, mean.T, variance.T, _times(group)), _counted(group)


def _poisson(group: columnwise.Poisson, names: list[Any]) -> tuple[Evidence, Array]:
    return PoissonEvidence(names, group.rate().T), _counted(group)


def _density(
    group: columnwise.Distribution, names: list[Any]
) -> tuple[Evidence, Array]:
    shape = columnwise.Gaussian(group.statistics, group.settings, group.columns)
    mean, variance = shape.mean_and_variance()
    evidence = DensityEvidence(
        names, mean.T, variance.T, _times(group), group.details()
    )
    return evidence, _counted(group)


@np.errstate(divide="ignore")
def _binary(group: columnwise.Binary, names: list[Any]) -> tuple[Evidence, Array]:
    counts, holds = group.counts(), _holds(group)
    logs = np.log(smoothed(counts, group.settings["alpha"]))
    totals = counts.sum(axis=2)
    evidence = BinaryEvidence(
        names,
        logs.reshape(-1, logs.shape[2]),
        np.full(len(names), 2),
        partial(_labels, None, totals, holds),
    )
    return evidence, _counted(group)


def _categorical(
    group: columnwise.Categorical, names: list[Any]
) -> tuple[Evidence, Array]:
    details, holds = group.details(), _holds(group)
    # An update grows the levels in place, so what is kept for later is copied.
    dictionaries = [levels.dictionary.copy() for levels in details]
    totals = [levels.counts.sum(axis=1) for levels in details]
    evidence = CategoryEvidence(
        names,
        group.log_table(),
        np.array(list(map(len, totals))),
        partial(_labels, dictionaries, totals, holds),
    )
    return evidence, np.array([total.sum() for total in totals])


def _binned(group: columnwise.Binned, names: list[Any]) -> tuple[Evidence, Array]:
    cuts = [bins.cuts for bins in group.details()]
    return BinEvidence(names, group.log_table(), cuts, _times(group)), _counted(group)


def _text(group: columnwise.Text, names: list[Any]) -> tuple[Evidence, Array]:
    words, counts = group.details()[0].vocabulary.keys(), group.evidence.by_column()[1]
    evidence = count_evidence(words, Multinomial(group.settings["alpha"]), counts, 1)
    evidence.owner, evidence.kind = names[0], "text"
    return evidence, group.details()[0].counts.totals.sum(keepdims=True)


def _labels(
    dictionaries: list[Any] | None, totals: Any, holds: list[str], j: int
) -> list[Any]:
    """Return column j's categories, 0 and 1 by default, with None for those unseen."""
    found = categories_of(dictionaries[j]) if dictionaries else [0, 1]
    if holds[j] == BOOLEANS:
        found = list(map(bool, found))
    elif holds[j] in (DATES, DURATIONS):
        found = [as_time(seconds, holds[j]) for seconds in found]
    return [c if total else None for c, total in zip(found, totals[j], strict=True)]


# Each gives the evidence, and how many values each column had in training.
_DESCRIBERS: dict[type, Callable[[Any, list[Any]], tuple[Evidence, Array]]] = {
    columnwise.Gaussian: _gaussian,
    columnwise.Poisson: _poisson,
    columnwise.KernelDensity: _density,
    columnwise.Binary: _binary,
    columnwise.Categorical: _categorical,
    columnwise.Binned: _binned,
    columnwise.Text: _text,
}
