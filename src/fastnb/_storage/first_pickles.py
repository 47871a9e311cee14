"""Opens the pickles of release 0.1.0, which named private classes.

Nothing else knows those names. Each is given a stand-in that just holds the pickled
fields. The fit is then written as a tree of version 1, and read as any other is.
"""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

from fastnb._storage.classes import CLASSES

# By module, under ``fastnb``.
_MODELS = {
    "_estimators.bernoulli": "BernoulliNB",
    "_estimators.categorical": "CategoricalNB",
    "_estimators.complement": "ComplementNB",
    "_estimators.gaussian": "GaussianNB",
    "_estimators.multinomial": "MultinomialNB",
    "_estimators.naive_bayes": "NaiveBayes",
    "_estimators.text": "TextNB",
}
_RECORDS = {
    "_distributions.bins": ["Bins"],
    "_distributions.categorical": ["Tallies"],
    "_distributions.counts": ["Counts"],
    "_distributions.gaussian": ["Moments", "GaussianStatistics"],
    "_distributions.kde": ["Density"],
    "_distributions.levels": ["Levels"],
    "_distributions.table": ["TableStatistics"],
    "_distributions.words": ["Tokenization"],
    "_inputs.features": ["Features"],
}
# A setting that only one model had. With none of these, it was MultinomialNB.
_TELLING = {
    "var_smoothing": "GaussianNB",
    "norm": "ComplementNB",
    "binarize": "BernoulliNB",
    "min_categories": "CategoricalNB",
    "numeric": "NaiveBayes",
    "analyzer": "TextNB",
}
_TAGS = {"Levels": "levels", "Density": "density", "dict": "words", "Bins": "bins"}
_HOLDS = {"only missing values": "nothing", "both text and other values": "mixed"}


def _word_counts(*values: Any) -> dict[str, Any]:
    names = "tokenization", "vocabulary", "counts", "document_counts", "n_documents"
    return dict(zip(names, values, strict=True))


def _fit(*values: Any) -> Any:
    from fastnb._storage.state import read_state
    from fastnb._storage.values import Value

    classes, statistics, settings, columns, assigned, weights, temperature = values
    model = next((_TELLING[s] for s in settings if s in _TELLING), "MultinomialNB")
    state = {
        "classes": Value().write(classes),
        "statistics": _node(statistics),
        "settings": {name: Value().write(own) for name, own in settings.items()},
        "columns": columns and _node(columns),
        "assigned": Value().write(assigned),
        "column_weights": weights,
        "temperature": temperature,
    }
    tree = {"format": "fastnb", "version": 1, "model": model, "state": state}
    return CLASSES[model]._restored(read_state(tree, trusted=True))


def _node(old: Any) -> dict[str, Any]:
    """Return one of the old records as version 1 has it."""
    from fastnb._inputs.categories import categories_of
    from fastnb._storage.values import Value

    node = {}
    for name, value in (old if isinstance(old, dict) else vars(old)).items():
        if name == "vocabulary":
            value = dict(zip(("utf8", "offsets"), value.to_arrays(), strict=True))
        elif name == "details":
            value = [own and {_TAGS[type(own).__name__]: _node(own)} for own in value]
        elif name == "holds":
            value = [_HOLDS.get(own, own) for own in value]
        elif name in ("names", "ngram_range", "stop_words"):
            value = Value().write(value)
        elif type(value).__name__ in ("Moments", "Counts", "Tokenization"):
            value = _node(value)
        node["float32" if name == "single" else name] = value
    if "dictionary" in node:  # its cells had spare rows
        node["categories"] = categories_of(node.pop("dictionary"))
        node["cells"] = node["cells"][: len(node["categories"])]
    if "n_levels" in node:
        node.pop("starts", None)  # a cached property
    return node


def register() -> None:
    """Put the old names where pickle looks for them, once fastnb is imported."""
    names: list[tuple[str, str, Any]] = [
        ("_estimators.fit", "Fit", _fit),
        ("_distributions.words", "WordCounts", _word_counts),
        *((module, name, CLASSES[name]) for module, name in _MODELS.items()),
        *((m, name, type(name, (), {})) for m, own in _RECORDS.items() for name in own),
    ]
    sys.modules.setdefault("fastnb._estimators", ModuleType("fastnb._estimators"))
    for path, name, stand_in in names:
        module = sys.modules.setdefault(f"fastnb.{path}", ModuleType(f"fastnb.{path}"))
        # Where today's module has that name too, its class holds the fields as well.
        vars(module).setdefault(name, stand_in)
