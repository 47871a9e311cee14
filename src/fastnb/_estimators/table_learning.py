"""One step of learning from a table: its target, its classes, and the new state."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastnb._distributions.statistics import Array
from fastnb._estimators.fit import Fit
from fastnb._estimators.priors import check_priors_so_far
from fastnb._estimators.table_parameters import check_columns
from fastnb._inputs.labels import check_lengths, encode_labels, unite_classes
from fastnb._inputs.tables import Table, read_table
from fastnb._inputs.weights import read_weights
from fastnb._tables.fitting import Fitting
from fastnb._tables.reading import match_columns


def learn(
    old: Fit | None,
    X: Any,
    y: Any,
    declared: Any,
    sample_weight: Any,
    settings: dict[str, Any],
    n_threads: int | None,
) -> Fit | None:
    """Return the state after one more table. Unless this raises, ``old`` is spent."""
    table = read_table(X)
    if not table.n_rows and (np.isscalar(y) or not np.size(y)):
        return old
    table, classes, codes = split_target(table, y, n_threads)
    if old is None:
        check_columns(table, settings)
    else:
        _check_same_choices(old.settings, settings)
        table = match_columns(table, old.statistics)
    check_lengths(table.n_rows, len(codes))
    weights = read_weights(sample_weight, table.n_rows, allow_all_zero=old is not None)
    fitting = Fitting(codes, len(classes), weights, settings, n_threads)
    batch = fitting.summarise(table, old.statistics if old else None)

    if declared is not None:
        classes, at, _ = unite_classes(classes, encode_labels(declared, n_threads)[0])
        batch = batch.spread(at, len(classes))
    if old is None:
        check_priors_so_far(settings["priors"], classes)
        return Fit(classes, batch, settings)
    classes, at, batch_at = unite_classes(old.labels, classes)
    check_priors_so_far(settings["priors"], classes)
    statistics = old.statistics
    if at.tolist() != list(range(len(classes))):
        statistics = statistics.spread(at, len(classes))
    statistics.absorb(batch, batch_at)
    return Fit(classes, statistics, settings)


def split_target(
    table: Table, y: Any, n_threads: int | None
) -> tuple[Table, Array, Array]:
    """Return the predictors, the classes and a code a row."""
    if not np.isscalar(y):
        return table, *encode_labels(y, n_threads)
    labels = table.select([y]).native(y)
    try:
        classes, codes = encode_labels(labels, n_threads)
    except ValueError as error:
        raise ValueError(f"Column {y!r} cannot be the target. {error}") from None
    return table.select([name for name in table.names if name != y]), classes, codes


def _check_same_choices(old: dict[str, Any], new: dict[str, Any]) -> None:
    for name in "numeric", "distributions", "learn_weights", "calibrate":
        if old[name] != new[name]:
            raise ValueError(
                f"The model was fitted with {name}={old[name]!r}, so it cannot go on "
                f"learning with {name}={new[name]!r}. Call fit."
            )
