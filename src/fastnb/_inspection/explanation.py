"""What ``explain`` returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from operator import index
from typing import Any

import numpy as np

from fastnb._distributions.evidence import unseen
from fastnb._inspection.contributions import ABSENT, Contributions, Pairs
from fastnb._inspection.description import Description, Part, read_count
from fastnb._inspection.display import Displayed, ResultTable, label
from fastnb._inspection.drawing import draw_contributions
from fastnb._typing import Array

_SHOWN_ROWS = 5
_SHOWN_FEATURES = 10


class Explanation(Displayed):
    """Why a model predicted what it did, for each of some rows.

    ``explanation[i]`` is row i's table: the prior, then each feature, strongest first.
    Its ``contribution`` column sums to ``log_odds[i]``.

    Attributes
    ----------
    predicted, against : ndarray of shape (n_samples,)
        The two classes that each row compares.
    log_odds : ndarray of shape (n_samples,)
        log P(predicted | x) - log P(against | x).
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
        pairs: Pairs,
        prior: Array,
        entries: list[Contributions],
        ruled_out: Array,
        typed: Callable[[int, Array], Array],
    ) -> None:
        self._parts, self._entries, self._ruled_out = model.parts, entries, ruled_out
        self._unit = model.unit
        self._unnamed = [
            _unnamed(*each, typed) for each in zip(model.parts, entries, strict=True)
        ]
        self.predicted, self.against = (model.classes[codes] for codes in pairs)
        self.prior = prior
        self.log_odds = prior + sum(
            np.bincount(own.rows, own.contributions, len(prior)) for own in entries
        )

    def __len__(self) -> int:
        return len(self.prior)

    def __getitem__(self, row: int) -> ResultTable:
        row = self._checked(row)
        columns = self._lines(row, row + 1)
        del columns["row"]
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
        'spam against ham: log-odds 1.39'
        """
        row = self._checked(row)
        return draw_contributions(
            self._shortened(row, read_count(n)),
            self._verdict(row),
            (self.predicted[row], self.against[row]),
            self._unit == "word",
            ax,
        )

    def _checked(self, row: int) -> int:
        if not -len(self) <= index(row) < len(self):
            raise IndexError(f"There is no row {row} among the {len(self)} explained.")
        return index(row) % len(self)

    def _lines(self, start: int, stop: int) -> dict[str, Array]:
        rows = np.arange(start, stop)
        names, values = (np.full(len(rows), v, object) for v in ("(prior)", None))
        pieces = [(rows, names, values, self.prior[start:stop])]
        parts = zip(self._parts, self._entries, self._unnamed, strict=True)
        for part, entries, (places, cells) in parts:
            within = slice(
                *entries.rows.searchsorted(np.array([start, stop], entries.rows.dtype))
            )
            own = Contributions(*(column[within] for column in entries))
            names = part.names(own.features)
            values = part.evidence.shown(own.features, own.values)
            some = slice(*places.searchsorted([within.start, within.stop]))
            values[places[some] - within.start] = cells[some]
            names[own.features == ABSENT] = f"(absent {self._unit}s)"
            values[own.features == ABSENT] = None
            pieces.append((own.rows, names, values, own.contributions))
        rows, names, values, added = map(np.concatenate, zip(*pieces, strict=True))
        strengths = abs(added)
        strengths[: stop - start] = np.inf
        order = np.lexsort((-strengths, rows))
        columns = {
            "row": rows,
            "feature": names,
            "value": values,
            "contribution": added,
        }
        return {name: column[order] for name, column in columns.items()}

    def _verdict(self, row: int) -> str:
        predicted, against = (
            label(self.predicted[row], 30),
            label(self.against[row], 30),
        )
        verdict = f"{predicted} against {against}: log-odds {self.log_odds[row]:.3g}"
        if self._ruled_out[row]:
            return f"{verdict} (every class is ruled out, so the prior decides)"
        return verdict

    def _title(self, row: int) -> str:
        return f"Row {row}, {self._verdict(row)}"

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
    part: Part, entries: Contributions, typed: Callable[[int, Array], Array]
) -> tuple[Array, Array]:
    """Return the places of the entries that had no category, and how to show them."""
    mask = part.evidence.unnamed(entries.features, entries.values)
    places = np.zeros(0, np.intp) if mask is None else np.flatnonzero(mask)
    cells, features = np.empty(len(places), object), entries.features[places]
    for feature in np.unique(features).tolist():
        own = features == feature
        given = typed(part.columns[feature], entries.rows[places[own]])
        cells[own] = ["(missing)" if cell is None else unseen(cell) for cell in given]
    return places, cells
