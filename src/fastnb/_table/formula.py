"""R's formula interface: column names joined by ``+`` and ``-``, never evaluated."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from fastnb._inputs.tables import is_table_stream, read_table
from fastnb._table.model import NaiveBayes

TOKEN = r"`(?P<quoted>[^`]+)`|(?P<call>[\w.]+\s*\()|(?P<name>[\w.]+)|%in%|\S"
INTERACTIONS = (":", "*", "^", "/", "%in%")


@dataclass(frozen=True)
class Formula:
    """A target, and terms to add (``+``) or drop (``-``); ``None`` is R's dot."""

    target: str
    terms: list[tuple[str, str | None]]

    def select(self, columns: Sequence[Any]) -> list[Any]:
        """Return the predictors among ``columns``, then the target."""
        by_text = {str(column): column for column in columns}
        chosen: dict[str, None] = {}
        for sign, name in [*self.terms, ("-", self.target)]:
            if name is not None and name not in by_text:
                raise ValueError(
                    f"The formula names {name!r}, which is not a column of the data. "
                    f"Its columns are {list(columns)[:30]}."
                )
            for text in by_text if name is None else [name]:
                if sign == "+":
                    chosen[text] = None
                else:
                    chosen.pop(text, None)
        if not chosen:
            raise ValueError("The formula leaves no column to predict from.")
        return [by_text[text] for text in [*chosen, self.target]]


def parse_formula(text: str) -> Formula:
    if not isinstance(text, str):
        raise TypeError(
            f"The formula must be a string such as 'y ~ .', not {type(text).__name__}."
        )
    tokens = list(re.finditer(TOKEN, text))
    for position, token in enumerate(tokens):
        if token["call"]:
            raise ValueError(
                f"The formula has the transform {token[0]}...), and formulas are never "
                "evaluated. Add the result to the data as a column. If it is part of a "
                "column's name, put the name in backticks."
            )
        if token[0] in INTERACTIONS:
            around = tokens[max(position - 1, 0) : position + 2]
            raise ValueError(
                "The formula has the interaction "
                f"{text[around[0].start() : around[-1].end()]!r}, but Naive Bayes "
                "models each column alone. Join columns with '+', or add the "
                "combination to the data as a column."
            )

    names, signs = tokens[::2], [token[0] for token in tokens[1::2]]
    if (
        len(names) != len(signs) + 1
        or signs[:1] != ["~"]
        or not set(signs[1:]) <= {"+", "-"}
        or not all(token["quoted"] or token["name"] for token in names)
        or names[0][0] == "."
    ):
        raise ValueError(
            f"Cannot read the formula {text!r}. Write 'y ~ .', 'y ~ a + b' or "
            "'y ~ . - id', with backticks around names that hold spaces or symbols."
        )
    target, *predictors = (token["quoted"] or token["name"] for token in names)
    terms = [
        (sign, None if token[0] == "." else name)
        for sign, token, name in zip(
            ["+", *signs[1:]], names[1:], predictors, strict=True
        )
    ]
    return Formula(target, terms)


def naive_bayes(formula: str, data: Any, **params: Any) -> NaiveBayes:
    """Fit a :class:`NaiveBayes` on the columns that an R-style formula names.

    Parameters
    ----------
    formula : str
        ``"y ~ ."`` for all other columns, ``"y ~ a + b"`` for some, or
        ``"y ~ . - id"`` for all but some. Names with spaces or symbols go in backticks.
    data : table, or iterator of tables
        Anything that :meth:`NaiveBayes.fit` takes, with the target as a column.
    **params
        The parameters of :class:`NaiveBayes`.

    Returns
    -------
    NaiveBayes
        The fitted model. It keeps to these columns when it is fitted again, cloned,
        evaluated or saved.

    Examples
    --------
    >>> from fastnb import naive_bayes
    >>> pets = {
    ...     "id": [1, 2, 3, 4],
    ...     "weight (kg)": [4.0, 5.0, 22.0, 30.0],
    ...     "pet": ["cat", "cat", "dog", "dog"],
    ... }
    >>> naive_bayes("pet ~ . - id", pets).predict_one({"weight (kg)": 25})
    'dog'
    """
    parsed = parse_formula(formula)
    streamed = is_table_stream(data)
    rest = map(read_table, data if streamed else [data])
    if (first := next(rest, None)) is None:
        raise ValueError("The data has no rows.")
    names = parsed.select(first.names)
    model = NaiveBayes(**params)
    model._predictors = names[:-1]
    return model.fit(chain([first], rest) if streamed else first, names[-1])
