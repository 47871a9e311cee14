"""What ``explain`` returns."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fastnb._distributions.evidence import unseen
from fastnb._inspection.contributions import ABSENT
from fastnb._inspection.description import Description, read_count
from fastnb._inspection.display import Displayed, ResultTable, label
from fastnb._inspection.drawing import draw_contributions
from fastnb._inspection.ledgers import DenseLedger, Ledger
from fastnb._inspection.verdicts import Verdicts
from fastnb._typing import Array

_SHOWN_ROWS = 5
_SHOWN_FEATURES = 10


class Explanation(Displayed):
    """Why a model predicted what it did, for each of some rows.

    ``explanation[i]`` is row i's table: the prior, then each feature, strongest first.
    Its ``contribution`` column sums to ``log_odds[i]``.

    Attributes
    ----------
    predicted : ndarray of shape (n_samples,)
    label, against : ndarray of shape (n_samples,)
        The two classes that each row compares. By default, ``label`` is ``predicted``.
    probability : ndarray of shape (n_samples,)
        P(label | x).
    log_odds : ndarray of shape (n_samples,)
        log P(label | x) - log P(against | x).
    index : ndarray of shape (n_samples,)
        The rows' labels in a pandas frame; otherwise their positions.
    features : ndarray of shape (n_features,)
        The names of the columns of ``to_numpy()``.
    prior : ndarray of shape (n_samples,)
        The log-odds before any feature is seen.
    contributions : list of dict
        For each row, what each feature adds to that, by name.
    table : ResultTable
        All the rows' tables, end to end.
    """

    def __init__(
        self,
        model: Description,
        verdicts: Verdicts,
        ledgers: list[Ledger],
        index: Array | None,
        typed: Callable[[int, Array], Array],
    ) -> None:
        self._model, self._ledgers, self._unit = model, ledgers, model.unit
        self._unnamed = [_unnamed(ledger, typed) for ledger in ledgers]
        self._ruled_out, self._has_index = verdicts.ruled_out, index is not None
        self.predicted = model.classes[verdicts.predicted]
        self.label, self.against = (model.classes[codes] for codes in verdicts.pairs)
        self.probability, self.prior = verdicts.probability, verdicts.prior
        self.log_odds = self.prior + sum(ledger.totals() for ledger in ledgers)
        self.index = np.arange(len(self)) if index is None else index

    @property
    def features(self) -> Array:
        return self._model.names.copy()

    def __len__(self) -> int:
        return len(self.prior)

    def __getitem__(self, row: int) -> ResultTable:
        row = self._checked(row)
        columns = self._lines(row, row + 1)
        del columns["row"]
        columns.pop("index", None)
        return ResultTable(columns, self._title(row))

    @cached_property
    def table(self) -> ResultTable:
        return ResultTable(self._lines(0, len(self)))

    @cached_property
    def contributions(self) -> list[dict[Any, float]]:
        names, added = (self.table[n].tolist() for n in ("feature", "contribution"))
        found: list[dict[Any, float]] = []
        for start, stop in pairwise(
            self.table["row"].searchsorted(range(len(self) + 1))
        ):
            own: dict[Any, float] = {}
            found.append(own)
            for at in range(start + 1, stop):  # a frame may repeat a column's name
                own[names[at]] = own.get(names[at], 0.0) + added[at]
        return found

    def to_numpy(self) -> Array:
        """Return the contributions as a read-only (n_samples, n_features) array.

        A row sums to ``log_odds - prior``. A table's text column has its words' sum.

        Examples
        --------
        >>> from fastnb import TextNB
        >>> model = TextNB().fit(["win cash", "see you"], ["spam", "ham"])
        >>> why = model.explain(["win win", "you"], label="spam")
        >>> why.features
        array(['cash', 'see', 'win', 'you'], dtype=object)
        >>> why.to_numpy().round(2).tolist()
        [[0.0, 0.0, 1.39, 0.0], [0.0, 0.0, 0.0, -0.69]]
        """
        first, order = self._ledgers[0], np.arange(self._model.n_terms)
        features, columns = first.part.placed()
        if np.array_equal(columns, order) and not first.part.is_one_column:
            matrix = first.matrix()[:, features]
        else:
            matrix = np.zeros((len(self), len(order)))
            for ledger in self._ledgers:
                part = ledger.part
                own = (
                    ledger.totals()[:, None] if part.is_one_column else ledger.matrix()
                )
                matrix[:, part.columns] = own
        matrix.flags.writeable = False
        return matrix

    def to_pandas(self) -> Any:
        """Return ``table`` as a pandas data frame."""
        return self.table.to_pandas()

    def plot(self, row: int = 0, *, n: int = 10, ax: Any = None) -> Any:
        """Draw a bar for the prior and each of one row's strongest features.

        Parameters
        ----------
        row : int, default=0
        n : int, default=10
            How many features get a bar. The others share one.
        ax : matplotlib axes, optional

        Returns
        -------
        The axes.

        Examples
        --------
        >>> from fastnb import TextNB
        >>> model = TextNB().fit(["win cash", "see you"], ["spam", "ham"])
        >>> model.explain(["win win"]).plot().get_title()
        'spam against ham: log-odds 1.39, probability 0.8'
        """
        row = self._checked(row)
        return draw_contributions(
            self._shortened(row, read_count(n)),
            self._verdict(row),
            (self.label[row], self.against[row]),
            self._unit == "word",
            ax,
        )

    def _checked(self, row: int) -> int:
        if not -len(self) <= operator.index(row) < len(self):
            raise IndexError(f"There is no row {row} among the {len(self)} explained.")
        return operator.index(row) % len(self)

    def _lines(self, start: int, stop: int) -> dict[str, Array]:
        rows = np.arange(start, stop)
        names, values = (np.full(len(rows), v, object) for v in ("(prior)", None))
        pieces = [(rows, names, values, self.prior[start:stop])]
        for ledger, (places, cells) in zip(self._ledgers, self._unnamed, strict=True):
            part, own = ledger.part, ledger.lines(start, stop)
            names = part.names(own.features)
            values = part.evidence.shown(own.features, own.values)
            first, last = (row * len(part.evidence.names) for row in (start, stop))
            some = slice(*places.searchsorted([first, last]))
            values[places[some] - first] = cells[some]
            names[own.features == ABSENT] = f"(absent {self._unit}s)"
            values[own.features == ABSENT] = None
            pieces.append((own.rows, names, values, own.contributions))
        rows, names, values, added = map(np.concatenate, zip(*pieces, strict=True))
        strengths = abs(added)
        strengths[: stop - start] = np.inf
        order = np.lexsort((-strengths, rows))
        columns = {
            "row": rows,
            **({"index": self.index[rows]} if self._has_index else {}),
            "feature": names,
            "value": values,
            "contribution": added,
        }
        return {name: column[order] for name, column in columns.items()}

    def _verdict(self, row: int) -> str:
        own, against = label(self.label[row], 30), label(self.against[row], 30)
        verdict = (
            f"{own} against {against}: log-odds {self.log_odds[row]:.3g}, "
            f"probability {self.probability[row]:.3g}"
        )
        if self._ruled_out[row]:
            return f"{verdict} (every class is ruled out, so the prior decides)"
        return verdict

    def _title(self, row: int) -> str:
        return f"Row {label(self.index[row], 30)}, {self._verdict(row)}"

    def _shortened(self, row: int, n: int) -> ResultTable:
        """Return a row's table with all but ``n`` features in one line."""
        table = self[row]
        if len(table) <= n + 2:
            return table
        rest = table["contribution"][n + 1 :]
        line = f"({len(rest):,} others)", None, rest.sum()
        columns = {
            name: np.append(table[name][: n + 1], np.array([cell], table[name].dtype))
            for name, cell in zip(table.columns, line, strict=True)
        }
        return ResultTable(columns, table.title)

    def _blocks(self) -> Iterator[str | ResultTable]:
        for row in range(min(len(self), _SHOWN_ROWS)):
            yield self._shortened(row, _SHOWN_FEATURES)
        if not 0 < len(self) <= _SHOWN_ROWS:
            yield f"[{min(len(self), _SHOWN_ROWS)} of {len(self):,} rows]"


def _unnamed(
    ledger: Ledger, typed: Callable[[int, Array], Array]
) -> tuple[Array, Array]:
    """Return the flat places of the cells that had no category, and their text."""
    part = ledger.part
    if not (part.evidence.hides_values and isinstance(ledger, DenseLedger)):
        return np.zeros(0, np.intp), np.zeros(0, object)
    rows, features = map(np.concatenate, zip(*ledger.unnamed(), strict=True))
    cells = np.empty(len(rows), object)
    for feature in np.unique(features).tolist():
        own = features == feature
        given = typed(part.columns[feature], rows[own])
        cells[own] = ["(missing)" if cell is None else unseen(cell) for cell in given]
    return rows * len(part.evidence.names) + features, cells
