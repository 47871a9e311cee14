"""Hands a table's matchers and word censuses on from one update to the next."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fastnb._base.fit import Fit
from fastnb._base.learning import Followers
from fastnb._inputs.matching import Matcher
from fastnb._statistics.categories import CategoryCounts
from fastnb._statistics.protocol import Change, Positions

# Up to this many categories, or a sixteenth of them all, an update beats a new start.
_FEW_CATEGORIES = 256


def follow_columns(old: Fit, new: Fit, change: Change) -> Followers:
    """As ``Learner._follow``, with an item for each column of categories or text."""
    batch = change.batch and change.batch.in_order(new.statistics.names)
    following: Followers = {}
    for j, carried in list(old.carried.items()):
        before, after = old.statistics.details[j], new.statistics.details[j]
        own = batch and batch.details[j]
        if type(carried) is Matcher:
            following[j] = _follow_matcher(carried, before, after, own, change.removes)
        elif new.settings.alpha == old.settings.alpha:
            following[j] = carried.follow(before, after, change._replace(batch=own))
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
