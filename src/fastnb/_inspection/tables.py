"""A fitted model in print: its conditional tables, top features and summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from fastnb._distributions.grid_evidence import GridEvidence
from fastnb._inputs.frames import as_objects
from fastnb._inspection.description import Description, Part, largest, read_count
from fastnb._inspection.display import Displayed, ResultTable, counted, label
from fastnb._typing import Array

_MOST_TABLES = 30
_SUMMARY_ROWS = 10
# Candidates for the top features pile up at least this far before they are cut down.
_FEWEST_CANDIDATES = 1 << 14
_FURTHER_TERMS = {"pair": "pair", "missing": "gap term", "refined": "refinement"}


class TableSet(Displayed, Mapping[Any, ResultTable]):
    """A read-only dict of tables, each made when it is asked for."""

    def __init__(self, positions: Mapping[Any, int]) -> None:
        self._positions = positions

    def _table(self, position: int) -> ResultTable:
        raise NotImplementedError

    def __getitem__(self, name: Any) -> ResultTable:
        return self._table(self._positions[name])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)

    def _shown(self, positions: Iterable[int]) -> Iterator[str | ResultTable]:
        yield from map(self._table, positions)
        if len(self) > _MOST_TABLES:
            yield f"[{_MOST_TABLES} of {len(self):,} tables; index by name for others]"


class ConditionalTables(TableSet):
    """Each column's table by its name, with a column a class.

    Attributes
    ----------
    priors : ResultTable
    """

    def __init__(self, model: Description, columns: Any = None) -> None:
        self._model, self.priors = model, priors_table(model)
        self._chosen = columns is not None
        if self._chosen:
            super().__init__({model.names[j]: j for j in model.find(columns).tolist()})
        else:
            super().__init__(model.positions)

    def _by_class(self, values: Array) -> Iterable[tuple[Any, Array]]:
        return zip(self._model.labels, values.T, strict=True)

    def _table(self, position: int) -> ResultTable:
        name, part, features = self._model.column(position)
        if part.is_one_column:
            return self._bag(part, features, f"{label(name)} (text)", ranked=True)
        evidence = part.evidence
        _, labels, values = evidence.parameters(features)
        return ResultTable(
            [(evidence.label_heading, labels), *self._by_class(values)],
            f"{label(name)} ({evidence.title(features[0])})",
            digits=7 if evidence.label_heading == "parameter" else 5,
        )

    def _bag(
        self, part: Part, features: Array, title: str, ranked: bool
    ) -> ResultTable:
        if ranked:
            information = self._model.information[part][features]
            features = features[largest(information, len(features))]
        values = part.evidence.parameters(features).values
        unit = "word" if part.is_one_column else self._model.unit
        columns = [(unit, part.evidence.names[features]), *self._by_class(values)]
        return ResultTable(columns, title, digits=5)

    def _blocks(self) -> Iterator[str | ResultTable]:
        model, positions = self._model, np.fromiter(self._positions.values(), np.intp)
        yield self.priors
        if len(positions) > _MOST_TABLES and not self._chosen:
            positions = positions[largest(model.importances[positions], _MOST_TABLES)]
        part: Any = model.parts[0]
        if part.is_one_column or not part.evidence.is_bag:
            yield from self._shown(positions[:_MOST_TABLES].tolist())
            return
        title = f"{part.evidence.meaning}, {part.evidence.kind}"
        yield self._bag(part, model.features(positions), title, ranked=False)
        if len(positions) < len(self):
            yield f"[the {len(positions)} most informative of {len(self):,}]"

    def to_pandas(self) -> Any:
        """Return all the tables as one frame: feature, parameter, and the classes."""
        wanted = np.zeros(self._model.n_terms, bool)
        wanted[list(self._positions.values())] = True
        pieces = [
            (np.zeros(0, np.intp), as_objects([]), np.zeros((0, len(self.priors))))
        ]
        for part in self._model.parts:
            own, taken = part.evidence, wanted[part.columns]
            if not taken.any():
                continue
            if part.is_one_column:
                values = own.parameters(np.arange(len(own.names))).values
                pieces.append((part.columns.repeat(len(values)), own.names, values))
            else:
                features, labels, values = own.parameters(np.flatnonzero(taken))
                pieces.append((part.columns[features], labels, values))
        positions, labels, values = map(np.concatenate, zip(*pieces, strict=True))
        order = positions.argsort(kind="stable")
        heads = {
            "feature": self._model.names[positions[order]],
            "parameter": labels[order],
        }
        return ResultTable([*heads.items(), *self._by_class(values[order])]).to_pandas()


class TopFeatures(TableSet):
    """For each class, a table of its ``feature``, ``value`` and ``score``."""

    def __init__(self, model: Description, n: int) -> None:
        super().__init__({name: code for code, name in enumerate(model.labels)})
        self._model, self._n = model, read_count(n)
        self._best = [self._best_of(part) for part in model.parts]

    def _best_of(self, part: Part) -> list[tuple[Array, Array]]:
        """Return each class's best features in one part, and their scores."""
        model, n = self._model, self._n
        # What a class's candidates must reach: at first, anything above 0.
        least = np.where(model.class_count > 0, 1e-45, np.inf).astype(np.float32)
        pile = [(np.zeros(0, np.intp), np.zeros(0, np.intp), least[:0])]
        room = most = max(_FEWEST_CANDIDATES, 2 * n * len(least))
        for features, codes, scores in model.divergences(part, n):
            scores = scores.astype(np.float32)
            at = np.nonzero(scores >= least[codes])
            cells = np.broadcast_arrays(features, codes, scores)
            pile.append((cells[0][at], cells[1][at], scores[at]))
            if (room := room - len(at[0])) < 0:
                pile, room = [_leaders(pile, n, least)], most
        features, codes, scores = _leaders(pile, n, least)
        starts = codes.searchsorted(np.arange(len(least) + 1)).tolist()
        return [(features[a:b], scores[a:b]) for a, b in pairwise(starts)]

    def _table(self, position: int) -> ResultTable:
        model = self._model
        found = [
            (score, part, feature)
            for part, best in zip(model.parts, self._best, strict=True)
            for feature, score in zip(
                *(a.tolist() for a in best[position]), strict=True
            )
        ]
        found = sorted(found, key=lambda each: -each[0])[: self._n]
        columns = {
            "feature": as_objects(
                [part.names(np.array([j]))[0] for _, part, j in found]
            ),
            "value": as_objects(
                [part.evidence.trait(j, position, model.shares) for _, part, j in found]
            ),
            "score": np.array([score for score, _, _ in found]),
        }
        title = label(model.labels[position])
        return ResultTable(columns, title, digits=3, most_rows=self._n)

    def _blocks(self) -> Iterator[str | ResultTable]:
        return self._shown(range(min(len(self), _MOST_TABLES)))

    def to_pandas(self) -> Any:
        """Return all the tables as one frame: class, feature, value and score."""
        tables = list(self.values())
        columns = {n: np.concatenate([t[n] for t in tables]) for n in tables[0].columns}
        classes = as_objects(list(self)).repeat(list(map(len, tables)))
        return ResultTable({"class": classes, **columns}).to_pandas()


def _leaders(
    pile: list[tuple[Array, Array, Array]], n: int, least: Array
) -> tuple[Array, Array, Array]:
    """Keep each class's ``n`` best candidates, in order. The last sets ``least``."""
    features, codes, scores = map(np.concatenate, zip(*pile, strict=True))
    order = np.lexsort((features, -scores, codes))
    sizes = np.bincount(codes, minlength=len(least))
    ranks = np.arange(len(order)) - (sizes.cumsum() - sizes).repeat(sizes)
    last = order[ranks == n - 1]
    least[codes[last]] = scores[last]
    kept = order[ranks < n]
    return features[kept], codes[kept], scores[kept]


class Summary(Displayed):
    """A few lines on a model.

    Attributes
    ----------
    priors : ResultTable
    features : ResultTable
        The most informative columns, with their distributions and importances.
    """

    def __init__(self, heading: str, model: Description) -> None:
        self.priors = priors_table(model, _SUMMARY_ROWS)
        sizes = [
            counted(round(float(model.class_count.sum()), 2), "row"),
            counted(len(model.classes), "class", "classes"),
            counted(model.n_columns, model.unit),
        ]
        self._shown: list[str | ResultTable] = [self.priors]
        if model.parts:
            kinds: Counter[str] = Counter()
            further: Counter[str] = Counter()
            for part in model.parts:
                if not isinstance(part.evidence, GridEvidence):
                    kinds[part.evidence.kind] += len(part.columns)
                    continue
                for kind, position in zip(
                    part.evidence.kinds, part.columns, strict=True
                ):
                    (further if position in part.sources else kinds)[kind] += 1
            each = [f"{n:,} {kind}" for kind, n in kinds.most_common()]
            sizes[-1] += f" ({', '.join(each if len(kinds) > 1 else kinds)})"
            sizes += [counted(n, _FURTHER_TERMS[kind]) for kind, n in further.items()]
            self.features = _importance_table(model)
            self._shown.append(self.features)
        self._shown.insert(0, f"{heading}\n{', '.join(sizes)}")

    def _blocks(self) -> list[str | ResultTable]:
        return self._shown


class Unfitted(Displayed):
    def __init__(self, heading: str, parameters: Mapping[str, Any]) -> None:
        values = [repr(value) for value in parameters.values()]
        table = ResultTable({"parameter": list(parameters), "value": values})
        self._shown: list[str | ResultTable] = [f"{heading}\nNot fitted", table]

    def _blocks(self) -> list[str | ResultTable]:
        return self._shown


def priors_table(model: Description, most_rows: int = 60) -> ResultTable:
    columns = {
        "class": as_objects(model.labels),
        "rows": model.class_count.copy(),
        "prior": model.shares.copy(),
    }
    return ResultTable(columns, "Priors", most_rows=most_rows)


def _importance_table(model: Description) -> ResultTable:
    best = largest(model.importances, _SUMMARY_ROWS)
    columns = {
        model.unit: model.names[best],
        "distribution": [
            own.part.evidence.kind_of(own.features[0] if len(own.features) else 0)
            for own in map(model.column, best)
        ],
        "importance": model.importances[best],
    }
    return ResultTable(columns, f"Most informative {model.unit}s", digits=3)
