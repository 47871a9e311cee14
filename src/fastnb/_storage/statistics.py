"""The file format's record for each kind of statistics, and what must be true of it.

A function's arguments name the lengths that its record shares with others.
"""

from __future__ import annotations

from math import inf
from typing import Any

import numpy as np

from fastnb._distributions.binned import Bins
from fastnb._distributions.cubics import Density
from fastnb._distributions.refined import Refinement
from fastnb._distributions.registry import DISTRIBUTIONS
from fastnb._inputs import columns
from fastnb._inputs.categories import categories_of, key_of
from fastnb._inputs.tokenization import Tokenization, tokenizer_for
from fastnb._kernels.lists import from_entries
from fastnb._statistics.categories import CategoryCounts
from fastnb._statistics.count_tables import (
    MOST_TABULATED,
    CountTable,
    ListTable,
    suits_lists,
)
from fastnb._statistics.counts import Counts
from fastnb._statistics.moments import Moments
from fastnb._statistics.table import TableStatistics
from fastnb._statistics.tallies import Tallies
from fastnb._statistics.words import WordCounts
from fastnb._storage.kinds import (
    FLAG,
    Choice,
    Count,
    ListOf,
    Loading,
    Named,
    Narrowed,
    Numbers,
    OneOf,
    Optional,
    Record,
    Strings,
    require,
)
from fastnb._storage.values import NAME, Value

# Sums of the same numbers in two orders differ by less than this share.
ROUNDING = 1e-6


class Cells(Numbers):
    """A ``CountTable``. One that ``grows`` is loaded with room for more columns."""

    def __init__(
        self, classes: str | int, columns: str, least: float = 0, grows: bool = False
    ) -> None:
        super().__init__(classes, columns, least=least)
        self.grows = grows

    def write(self, value: CountTable) -> Any:
        return super().write(value.dense())

    def read(self, node: Any, loading: Loading) -> CountTable:
        cells = super().read(node, loading)
        # A pickle's arrays may be mapped from a file, for processes to share.
        if self.grows and not loading.trusted:
            return CountTable.with_room(cells)
        return CountTable(cells)


class CellsOrLists(Cells):
    """A ``CountTable`` that may be listed. Each column's entries follow the last's."""

    def __init__(
        self, classes: str, columns: str, least: float = 0, grows: bool = False
    ) -> None:
        super().__init__(classes, columns, least, grows)
        self.lists = Record(
            lengths=Narrowed(columns, dtype="i4"),
            classes=Narrowed("entries", dtype="i4"),
            counts=Narrowed("entries", least=least),
        )

    def write(self, value: CountTable) -> Any:
        if not value.is_listed:
            return super().write(value)
        entries = value.lists().entries()
        return self.lists.write(dict(zip(self.lists.fields, entries, strict=True)))

    def read(self, node: Any, loading: Loading) -> CountTable:
        if type(node) is not dict:
            return super().read(node, loading)
        lengths, classes, counts = self.lists.read(node, loading.nested()).values()
        loading.match(self.shape[1], len(lengths))
        n_classes = loading.lengths["classes"]
        return ListTable(from_entries(n_classes, lengths, classes, counts))


def _within_classes(weights: Any, statistics: Any) -> None:
    most = statistics.class_count[:, None] * (1 + ROUNDING)
    require((weights <= most).all(), "a column has more rows than its class")


def _check_moments(moments: Moments) -> None:
    weight, centre, linear, square = moments.cells.transpose(1, 0, 2)
    require((weight >= 0).all(), "a weight is negative")
    _within_classes(weight, moments)
    margin = ROUNDING * (square + ROUNDING * weight * (1 + centre**2))
    least = linear / np.where(weight > 0, weight, 1) * linear
    require((least < inf).all(), "a mean overflows")
    require(not (square + margin < least).any(), "a variance is negative")


def moments(classes: str | int, columns: str | int) -> Record:
    return Record(
        Moments,
        class_count=Numbers(classes),
        cells=Numbers(classes, 4, columns, least=-inf),
        peaks=Optional(Numbers(classes, columns)),
        check=_check_moments,
    )


def _adds_up(counts: Counts) -> bool:
    error = abs(counts.table.by_class() - counts.totals)
    return bool((error <= ROUNDING * (counts.class_count + abs(counts.totals))).all())


def _check_counts(counts: Counts) -> None:
    scale = counts.class_count + abs(counts.totals)
    require(scale.sum() < inf, "the totals overflow")
    require(_adds_up(counts), "totals are not the sums of cells")


def _added_up(own: Counts) -> Counts:
    """Renew totals that have lost their digits to rows which were then forgotten."""
    return own if _adds_up(own) else Counts.of_table(own.class_count, own.table)


def _listed_if_smaller(own: Counts) -> Counts:
    """List a matrix model's counts, where that changes no bit of its scores."""
    shape = own.table.n_classes, own.table.n_columns
    if (
        not own.table.is_listed
        and shape[0] * shape[1] <= MOST_TABULATED
        and suits_lists(*shape, 0, 3)  # before a pass to count the non-zeros
        and suits_lists(*shape, own.table.count_entries(), 3)
    ):
        return Counts(own.class_count, ListTable(own.table.lists()), own.totals)
    return own


def counts(columns: str, least: float = 0, of_matrix: bool = True) -> Record:
    return Record(
        Counts,
        tidy=lambda own: _added_up(_listed_if_smaller(own) if of_matrix else own),
        class_count=Numbers("classes"),
        cells=CellsOrLists("classes", columns, least, grows=not of_matrix),
        totals=Numbers("classes", least=least),
        renamed={"cells": "table"},
        check=_check_counts,
    )


def _check_tallies(tallies: Tallies) -> None:
    n_levels = tallies.n_levels.sum(dtype=float)
    require(
        n_levels == tallies.table.n_columns, "n_levels does not add up to the cells"
    )
    _within_classes(tallies.totals, tallies)


def tallies(columns: str) -> Record:
    return Record(
        Tallies,
        class_count=Numbers("classes"),
        cells=CellsOrLists("classes", "levels"),
        n_levels=Numbers(columns, dtype="i8", least=1),
        renamed={"cells": "table"},
        check=_check_tallies,
    )


def _without_forgotten(own: WordCounts | CategoryCounts) -> Any:
    if isinstance(own, CategoryCounts):
        return own.kept(np.arange(own.table.n_classes)) if own.n_forgotten else own
    # Forgetting a document's weight in parts takes it from n_documents each time.
    is_tidy = own.document_counts.max(initial=0) <= own.n_documents
    if is_tidy and not own.n_forgotten:
        return own
    return own.kept(np.arange(len(own.class_count)))


def _check_words(words: WordCounts) -> None:
    most = words.document_counts.max(initial=0)
    require(most <= words.n_documents, "a word is in more documents than there are")
    require(words.document_counts.min(initial=1) >= 1, "a word is in no document")
    if (pattern := words.tokenization.token_pattern) is not None:
        require(type(pattern) is str, "token_pattern must be a string")
    if words.tokenization.binary:
        held, classes, _ = words.counts.table.entries()
        most = words.class_count[classes] * (1 + ROUNDING)
        require((held <= most).all(), "a column has more rows than its class")


WORDS = Record(
    WordCounts,
    tokenization=Record(
        Tokenization,
        analyzer=Choice("word", "char", "char_wb"),
        ngram_range=Value(),
        lowercase=FLAG,
        strip_accents=Choice(None, "unicode", "ascii"),
        stop_words=Value(),
        binary=FLAG,
        token_pattern=Value(),
        reads=Choice(None, "strings", "tokens", "either"),
        check=tokenizer_for,
    ),
    vocabulary=Strings("words"),
    counts=counts("words", of_matrix=False),
    documents=Cells(1, "words", grows=True),
    n_documents=Count(),
    pruned=FLAG,
    tidy=_without_forgotten,
    check=_check_words,
)


def _check_refinement(own: Refinement) -> None:
    require(type(own.alpha) is float and 0 < own.alpha < inf, "alpha must be above 0")
    weights = own.weights.entries()[0]
    largest = max(abs(weights).max(initial=0), abs(own.offsets).max())
    require(largest < 1e100, "a weight is too large")


REFINEMENT = Record(
    Refinement,
    alpha=Value(),
    weights=CellsOrLists("classes", "words", least=-inf),
    offsets=Numbers("classes", least=-inf),
    check=_check_refinement,
)


def _check_categories(own: CategoryCounts) -> None:
    keys = list(map(key_of, categories_of(own.dictionary)))
    require(keys == own.dictionary.keys(), "a number is not written as fastnb does")


LEVELS = Record(
    CategoryCounts,
    categories=Strings("categories"),
    cells=CellsOrLists("classes", "categories", grows=True),
    order=Optional(ListOf("ordered", NAME)),
    tidy=_without_forgotten,
    renamed={"categories": "dictionary", "cells": "table"},
    check=_check_categories,
)


def _check_density(density: Density) -> None:
    starts = density.starts
    require(
        len(starts) == len(density.bandwidths) + 1
        and (starts[0], starts[-1]) == (0, len(density.centres))
        and (np.diff(starts) > 0).all(),
        "starts must give each class its own kernels",
    )
    falls = np.flatnonzero(np.diff(density.centres) < 0) + 1
    require(np.isin(falls, starts).all(), "a class's centres are not sorted")
    sums = np.add.reduceat(density.shares, starts[:-1])
    require((abs(sums - 1) < ROUNDING).all(), "a class's shares do not sum to 1")
    require(density.bandwidths.all(), "a bandwidth is 0")


DENSITY = Record(
    Density,
    centres=Numbers("kernels", least=-inf),
    shares=Numbers("kernels"),
    starts=Numbers("starts", dtype="i8"),
    bandwidths=Numbers("classes"),
    check=_check_density,
)


def _check_bins(bins: Bins) -> None:
    require(
        bins.table.n_columns == len(bins.cuts) + 1, "the cuts do not match the bins"
    )
    require((bins.cuts[1:] > bins.cuts[:-1]).all(), "the cuts do not rise")


BINS = Record(
    Bins,
    cuts=Numbers("cuts", least=-inf),
    cells=Cells("classes", "bins"),
    renamed={"cells": "table"},
    check=_check_bins,
)


def _check_table(table: TableStatistics) -> None:
    require(0 < len(set(table.names)) == len(table.names), "names must be distinct")
    for holds, own in zip(table.holds, table.details, strict=True):
        coded = isinstance(own, CategoryCounts | WordCounts)
        text = holds in (columns.STRINGS, columns.MIXED)
        require(coded or not text, "a column of text has no categories or words")
        if isinstance(own, CategoryCounts | Bins):
            _within_classes(own.table.by_class()[:, None], table)


TABLE = Record(
    TableStatistics,
    names=ListOf("columns", NAME),
    named=FLAG,
    by_formula=FLAG,
    requested=ListOf("columns", Choice(None, *DISTRIBUTIONS)),
    holds=ListOf(
        "columns",
        Named(
            nothing=columns.EMPTY,
            numbers=columns.NUMBERS,
            booleans=columns.BOOLEANS,
            dates=columns.DATES,
            durations=columns.DURATIONS,
            text=columns.STRINGS,
            mixed=columns.MIXED,
        ),
    ),
    moments=moments("classes", "columns"),
    non_binary=Numbers("columns", dtype="?"),
    details=ListOf(
        "columns",
        Optional(
            OneOf(
                levels=LEVELS,
                density=DENSITY,
                words=WORDS,
                bins=BINS,
                moments=moments("classes", 1),
            )
        ),
    ),
    check=_check_table,
)
