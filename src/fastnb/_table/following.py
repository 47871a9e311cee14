"""A fit's reader, and what of it is handed on from one update to the next."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from fastnb._base.fit import Fit
from fastnb._base.learning import Followers
from fastnb._distributions.registry import choose, group
from fastnb._inputs.matching import Matcher
from fastnb._statistics.categories import CategoryCounts
from fastnb._statistics.protocol import Change, Positions
from fastnb._table.reading import TableReader, matchers_for

# Up to this many categories, or a sixteenth of them all, an update beats a new start.
_FEW_CATEGORIES = 256
# An update never changes which class scores a column of one of these distributions.
_STEADY = {"gaussian", "categorical", "ignore"}


def reader_of(fit: Fit) -> TableReader:
    return fit.derived.get("reader") or fit.derive("reader", _new_reader)


def _new_reader(fit: Fit) -> TableReader:
    statistics, settings, carried = fit.statistics, fit.settings, fit.carried
    if fit.allowance is None:
        groups = group(statistics, settings, fit.column_weights, fit.grids)
        return TableReader(statistics, groups, carried=carried)
    if reader := carried.get("reader"):
        return reader
    # Other kinds of column may be scored in another way after any update.
    if {*choose(statistics, settings)} - _STEADY or settings.missing != "ignore":
        groups = group(statistics, settings, carried=carried)
        return TableReader(statistics, groups, carried=carried)
    matchers = matchers_for(statistics, carried)
    groups = group(statistics, settings, carried=matchers)
    return carried.setdefault(
        "reader", TableReader(statistics, groups, carried=matchers)
    )


def follow_columns(old: Fit, new: Fit, change: Change) -> Followers:
    """As ``Learner._follow``, with an item for each column of categories or text."""
    batch = change.batch and change.batch.in_order(new.statistics.names)
    following: Followers = {}
    items = dict(old.carried)
    reader = items.pop("reader", None)
    for j, carried in items.items():
        before, after = old.statistics.details[j], new.statistics.details[j]
        own = batch and batch.details[j]
        if type(carried) is Matcher:
            following[j] = _follow_matcher(carried, before, after, own, change.removes)
        elif new.settings.alpha == old.settings.alpha:
            following[j] = carried.follow(before, after, change._replace(batch=own))
    if (
        reader
        and new.settings is old.settings
        and new.statistics.holds is old.statistics.holds
        and new.statistics.non_binary.tobytes() == old.statistics.non_binary.tobytes()
    ):
        following["reader"] = partial(reader.following, new.statistics, new.carried)
    return following


def _follow_matcher(
    matcher: Matcher,
    before: CategoryCounts,
    after: CategoryCounts | None,
    batch: CategoryCounts | None,
    removes: bool,
) -> Callable[[], Matcher] | None:
    if after is None or after.dictionary is not before.dictionary:
        return None
    size = after.table.n_columns
    if batch and len(batch.dictionary) > max(_FEW_CATEGORIES, size // 16):
        return None

    def finish() -> Matcher:
        codes = np.zeros(0, np.intp)
        if batch:
            codes = after.dictionary.ids_of(batch.dictionary)[0]
        if not removes and matcher.uses(codes):
            return matcher
        codes = codes[codes < size]  # a dtype may list others, which were not added
        in_use = after.table.take(Positions(None, codes)).by_column() > 0
        return matcher.updated(codes, in_use, size)

    return finish
