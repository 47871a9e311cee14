"""What a vectoriser learns: its terms, their columns, and their weights."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fastnb._kernels.dictionary import Dictionary
from fastnb._typing import Array

# No decoded text holds a lone surrogate, so no term of the user's begins with one.
UNKNOWN = "\ud800"


class Aliases(dict[Any, str]):
    """Makes up a spelling for each term that is not a string, such as a number."""

    def __missing__(self, term: Any) -> str:
        return self.setdefault(term, f"{UNKNOWN}{len(self)}")


class ReadOnlyDict(dict[Any, int]):
    """A dict that refuses changes, which its owner would not notice."""

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("This dict is read-only. Assign the whole attribute instead.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


@dataclass(eq=False)
class Lexicon:
    """It never changes: a fit or an assignment makes a new one."""

    # In order of first sight, and the column of each.
    terms: Dictionary
    columns: Array
    aliases: dict[Any, str] = field(default_factory=dict)
    # The words that ``stop_words="english"`` stood for.
    english: tuple[str, ...] | None = None
    # For TF-IDF: the weight of each column, and ``norm`` and ``sublinear_tf`` at fit.
    idf: Array | None = None
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def given(cls, vocabulary: Mapping[Any, int] | Iterable[Any]) -> Lexicon:
        """Take a mapping from term to column, or the terms in their order."""
        if isinstance(vocabulary, Mapping):
            terms, columns = list(vocabulary), _checked_columns(vocabulary.values())
        else:
            unordered = isinstance(vocabulary, set | frozenset)
            terms = sorted(vocabulary) if unordered else list(vocabulary)
            columns = np.arange(len(terms), dtype=np.int32)
        if not terms:
            raise ValueError("Got an empty vocabulary. It needs at least one term.")
        aliases, dictionary = Aliases(), Dictionary()
        for count, term in enumerate(terms):
            if dictionary.add(term if isinstance(term, str) else aliases[term]) < count:
                raise ValueError(f"Duplicate term in vocabulary: {term!r}")
        return cls(dictionary, columns, dict(aliases))

    def spell(self, term: Any) -> str:
        return self.aliases.get(term, UNKNOWN)

    def names(self) -> Array:
        """Return the term of each column."""
        terms = spelled_out(self.terms, self.aliases)
        names = np.empty(len(terms), object)
        names[self.columns] = np.fromiter(terms, object, len(terms))
        return names

    @cached_property
    def mapping(self) -> dict[Any, int]:
        terms = spelled_out(self.terms, self.aliases)
        return ReadOnlyDict(zip(terms, self.columns.tolist(), strict=True))


def spelled_out(terms: Dictionary, aliases: Mapping[Any, str]) -> list[Any]:
    """Return the terms as the user's analyser gave them."""
    keys, originals = terms.keys(), {alias: term for term, alias in aliases.items()}
    return list(map(originals.get, keys, keys)) if originals else keys


def _checked_columns(values: Iterable[int]) -> Array:
    columns = list(values)
    if len(distinct := set(columns)) < len(columns):
        raise ValueError("Vocabulary contains repeated indices.")
    if absent := set(range(len(columns))) - distinct:
        raise ValueError(
            f"The vocabulary has {len(columns)} terms, but doesn't contain index "
            f"{min(absent)}."
        )
    return np.array(columns, np.int32)
