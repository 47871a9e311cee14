"""Lowers the thresholds of size, so that small models take the paths of large ones."""

from fastnb._base import predicting
from fastnb._distributions import bag
from fastnb._matrix import categorical, model
from fastnb._statistics import count_tables, deferred, tallies

SIZES = ["small", "large", "listed"]


def pretend(size, monkeypatch):
    """A large model scores from its counts after updates; a listed one has lists."""
    if size == "small":
        return
    for module in count_tables, deferred:
        monkeypatch.setattr(module, "TINY_CELLS", 0)
    monkeypatch.setattr(tallies, "TINY_CELLS", -(10**9))
    monkeypatch.setattr(predicting, "_LARGE_TABLE", 0)
    monkeypatch.setattr(bag, "_WORTH_A_SUMMARY", 0)
    monkeypatch.setattr(model, "_SMALL_MODEL_CELLS", 0)
    if size == "listed":
        for module in count_tables, tallies:
            monkeypatch.setattr(module, "suits_lists", lambda *shape: True)
        monkeypatch.setattr(categorical, "MOST_TABULATED", 0)
        monkeypatch.setattr(
            bag.BagDistribution, "_is_large", lambda self, table, _: table.is_listed
        )
