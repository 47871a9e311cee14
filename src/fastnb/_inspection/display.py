"""Results that print in a terminal, and as escaped HTML in a notebook."""

from __future__ import annotations

import html
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fastnb._inputs.frames import as_objects
from fastnb._typing import Array

_MOST_COLUMNS = 12
_MOST_CHARACTERS = 60
_GAP = "..."


class Displayed:
    """Something shown as a run of paragraphs and tables."""

    def _blocks(self) -> Iterable[str | ResultTable]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(
            "\n".join(map(printable, block.split("\n")))
            if isinstance(block, str)
            else block._as_text()
            for block in self._blocks()
        )

    def _repr_html_(self) -> str:
        body = "".join(
            f'<p style="white-space: pre-wrap">{html.escape(block)}</p>'
            if isinstance(block, str)
            else block._as_html()
            for block in self._blocks()
        )
        # The classes keep a notebook from typesetting what lies between dollar signs.
        return f'<div class="fastnb tex2jax_ignore mathjax_ignore">{body}</div>'


class ResultTable(Displayed):
    """Named columns of one length. Printing shortens a large table; nothing else does.

    Parameters
    ----------
    columns : dict, or iterable of (name, values) pairs
    title : str, optional
    digits : int, default=4
        The significant digits that printing keeps.
    most_rows : int, default=60
        The most rows that printing shows.

    Examples
    --------
    >>> table = ResultTable({"class": ["ham", "spam"], "prior": [0.75, 0.25]})
    >>> table
    class  prior
    ham     0.75
    spam    0.25
    >>> table["prior"]
    array([0.75, 0.25])
    >>> table[1]
    Traceback (most recent call last):
    KeyError: "There is no column 1, only ['class', 'prior']."
    >>> list(table)[1]
    {'class': 'spam', 'prior': 0.25}
    """

    def __init__(
        self,
        columns: Mapping[Any, Any] | Iterable[tuple[Any, Any]],
        title: str = "",
        digits: int = 4,
        most_rows: int = 60,
    ) -> None:
        self.title, self._digits, self._most_rows = title, digits, most_rows
        self._columns: dict[Any, Array] = {}
        for name, values in (
            columns.items() if isinstance(columns, Mapping) else columns
        ):
            while name in self._columns:  # a class may be named like another column
                name = f"{name}_"
            self._columns[name] = _as_array(values)

    @property
    def columns(self) -> list[Any]:
        """The names of the columns."""
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def __getitem__(self, name: Any) -> Array:
        if name not in self._columns:
            raise KeyError(f"There is no column {name!r}, only {self.columns[:30]}.")
        return self._columns[name]

    def __contains__(self, name: Any) -> bool:
        return name in self._columns

    def __iter__(self) -> Any:
        """Yield each row as a dict."""
        for row in zip(*self.to_dict().values(), strict=True):
            yield dict(zip(self._columns, row, strict=True))

    def to_dict(self) -> dict[Any, list[Any]]:
        """Return a list for each column, as any data frame library takes them."""
        return {name: values.tolist() for name, values in self._columns.items()}

    def to_pandas(self) -> Any:
        """Return the table as a pandas data frame."""
        import pandas as pd

        return pd.DataFrame(self._columns).infer_objects()

    def to_polars(self) -> Any:
        """Return the table as a polars data frame."""
        import polars as pl

        columns = {str(name): values for name, values in self.to_dict().items()}
        return pl.DataFrame(columns, strict=False)

    def _blocks(self) -> list[ResultTable]:
        return [self]

    def _shown(self) -> list[tuple[list[str], bool]]:
        """Return each column's heading and cells, and whether it holds numbers."""
        rows, names, shown = _ends(len(self), self._most_rows), self.columns, []
        for at in _ends(len(names), _MOST_COLUMNS):
            if at is None:
                shown.append(([_GAP] * (len(rows) + 1), False))
                continue
            values = self._columns[names[at]]
            cells = _cells(values[[i for i in rows if i is not None]], self._digits)
            if None in rows:
                cells.insert(rows.index(None), _GAP)
            shown.append(([label(names[at]), *cells], values.dtype.kind in "fiu"))
        return shown

    def _footnote(self) -> str:
        if len(self) > self._most_rows or len(self._columns) > _MOST_COLUMNS:
            return f"[{len(self):,} rows, {len(self._columns):,} columns]"
        return ""

    def _as_text(self) -> str:
        columns = [_aligned(cells, right) for cells, right in self._shown()]
        lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        return "\n".join(
            filter(None, [printable(self.title), *lines, self._footnote()])
        )

    def _as_html(self) -> str:
        columns = [
            [
                f'<{tag} style="text-align: {"right" if right else "left"}; '
                f'white-space: pre">{html.escape(cell)}</{tag}>'
                for tag, cell in zip(["th"] + ["td"] * len(cells), cells, strict=False)
            ]
            for cells, right in self._shown()
        ]
        rows = [f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True)]
        title = self.title and f"<p><strong>{html.escape(self.title)}</strong></p>"
        footnote = self._footnote() and f"<p>{self._footnote()}</p>"
        return (
            f"{title}<table><thead>{''.join(rows[:1])}</thead>"
            f"<tbody>{''.join(rows[1:])}</tbody></table>{footnote}"
        )


def printable(text: str) -> str:
    """Spell out the characters that would move a cursor or command a terminal."""
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") else c
        for c in text
    )


def label(value: Any, most: int = _MOST_CHARACTERS) -> str:
    """Return a user's name or value as one line of bounded length."""
    text = str(value)
    if len(text) > most:  # long names often differ only at their ends
        text = text[: most * 2 // 3] + "…" + text[-(most // 3) + 1 :]
    return printable(f'"{text}"' if text != text.strip(" ") or not text else text)


def counted(count: float, one: str, many: str = "") -> str:
    """Return a number and its noun: "1 class", or "1,200 classes"."""
    return f"{count:,.15g} {one if count == 1 else many or one + 's'}"


def _as_array(values: Any) -> Array:
    if isinstance(values, np.ndarray):
        return values
    values = list(values)
    numbers = int | float | np.number
    if all(isinstance(v, numbers) and not isinstance(v, bool) for v in values):
        return np.array(values)
    return as_objects(values)


def _ends(count: int, most: int) -> list[int | None]:
    """Return the positions to show, with None for those left out."""
    if count <= most:
        return list(range(count))
    return [*range(most - most // 3), None, *range(count - most // 3, count)]


def _cells(values: Array, digits: int) -> list[str]:
    if values.dtype.kind != "f":
        return [_cell(value, digits + 2) for value in values]
    sizes = abs(values[np.isfinite(values) & (values != 0)]).astype(float)
    if len(sizes) and not 1e-4 <= sizes.max() < 1e15:
        return [f"{value:.{digits}g}" for value in values]
    # All cells get as many decimals, so that they line up: the fewest that will do.
    most = (
        max(digits - 1 - int(np.floor(np.log10(sizes.max()))), 0) if len(sizes) else 0
    )
    decimals = next(
        n for n in range(most + 1) if all(sizes.round(n) == sizes.round(most))
    )
    return [
        f"{value:.2g}" if 0 < abs(value) < 10.0**-most else f"{value + 0:.{decimals}f}"
        for value in values
    ]


def _cell(value: Any, digits: int) -> str:
    """Return the text of one value in a column of mixed types."""
    if isinstance(value, float):
        return _cells(np.array([value]), digits)[0]
    return "" if value is None else label(value)


def _aligned(cells: Sequence[str], right: bool) -> list[str]:
    widths = [sum(map(_width, cell)) for cell in cells]
    pads = [" " * (max(widths) - width) for width in widths]
    return [p + c if right else c + p for c, p in zip(cells, pads, strict=True)]


def _width(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
