"""From each released version of the stored state to the next.

A step works on the tree alone, so that it never depends on today's classes. The tree
may be damaged: the schema checks it afterwards.
"""

from __future__ import annotations

from typing import Any

from fastnb._inputs.categories import key_of
from fastnb._kernels.dictionary import Dictionary
from fastnb._storage.kinds import Loading, Strings
from fastnb._storage.values import BY_NAME, NAME, Value

Node = dict[str, Any]

# Version 1 had one rule for words, and did not say what a model had learned from.
_PATTERN_1 = {"token_pattern": r"(?u)\b\w\w+\b"}
_NEW_IN_3: dict[str, Node] = {"words": {"pruned": False}, "moments": {"peaks": None}}


def _from_version_1(model: str, state: Node) -> Node:
    state = {"column_weights": None, "temperature": 1.0} | state
    state |= dict.fromkeys(["former_names", "intercepts", "refinement", "grids"])
    assigned = BY_NAME.read(state["assigned"], Loading())
    if "classes_" in assigned:
        former_names = Value().read(state["classes"], Loading()).tolist()
        state["former_names"] = list(map(NAME.write, former_names))
        state["classes"] = Value().write(assigned.pop("classes_"))
        state["assigned"] = BY_NAME.write(assigned)
    if model in ("NaiveBayes", "TextNB"):
        state["settings"] = {"costs": None} | state["settings"]
    if model == "TextNB":
        off = dict.fromkeys(
            ("calibrate", "binary", "tfidf", "sublinear_tf", "refine"), False
        )
        limits = {"max_df": 1.0, "max_features": None}
        state["settings"] = off | limits | _PATTERN_1 | state["settings"]
        state["statistics"] = _details_1("words", state["statistics"])
    if model == "NaiveBayes":
        untuned: Node = {"learn_weights": False, "calibrate": False}
        untuned |= {"pairs": 0, "missing": "ignore", "refine": False}
        state["settings"] = untuned | state["settings"]
        state["statistics"] = _table_1(state["statistics"], state["settings"])
    return state


def _table_1(table: Node, settings: Node) -> Node:
    chosen = Value().read(settings["distributions"], Loading())
    names = Value().read(table["names"], Loading())
    by_name = chosen if isinstance(chosen, dict) else dict.fromkeys(names, chosen)
    details = [
        own and {tag: _details_1(tag, record) for tag, record in own.items()}
        for own in table["details"]
    ]
    requested = list(map(by_name.get, names))
    return table | {"requested": requested, "details": details, "by_formula": False}


def _details_1(tag: str, record: Node) -> Node:
    """Give every table of counts a row a class, and pack the categories."""
    record = dict(record)
    if tag == "words":
        rules = record["tokenization"] | _PATTERN_1
        record["tokenization"] = rules | {"reads": "either"}
        record["documents"] = record.pop("document_counts")[None]
    elif tag in ("levels", "bins"):
        record["cells"] = record.pop("counts" if tag == "bins" else "cells").T.copy()
    if tag == "levels":
        keys = Dictionary(key_of(own) or "" for own in record["categories"])
        record["order"] = None
        record["categories"] = Strings("categories").write(keys)
    return record


def _from_version_2(model: str, state: Node) -> Node:
    if model.endswith("Vectorizer"):
        return state
    # Whether a matrix model was told its classes is unknown, so it keeps them.
    state = state | {"declared": model not in ("NaiveBayes", "TextNB")}
    own = state["statistics"]
    if model == "TextNB":
        own = own | _NEW_IN_3["words"]
    if model == "GaussianNB":
        own = own | {n: own[n] | _NEW_IN_3["moments"] for n in ("by_class", "overall")}
    if model == "NaiveBayes":
        details = [
            each and {tag: each[tag] | _NEW_IN_3.get(tag, {}) for tag in each}
            for each in own["details"]
        ]
        own = own | {
            "details": details,
            "moments": own["moments"] | _NEW_IN_3["moments"],
        }
    return state | {"statistics": own}


# The first takes version 1 to version 2, and so on.
STEPS = [_from_version_1, _from_version_2]
