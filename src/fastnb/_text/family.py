"""How TextNB reads, counts and scores documents: the hooks that ``Model`` calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastnb._base.costs import scorer_costs
from fastnb._base.fit import Fit
from fastnb._base.learning import Batch, Followers, Increment
from fastnb._base.model import Model
from fastnb._base.priors import calibrated, prior_weights
from fastnb._base.views import Pieces, Views
from fastnb._distributions.bag import BagDistribution
from fastnb._distributions.refined import Refined
from fastnb._distributions.word_census import WordCensus, common_words
from fastnb._distributions.word_weights import RecentWords, WordWeights
from fastnb._inputs.documents import (
    is_streamed,
    read_documents,
    read_labelled_stream,
    read_stream,
)
from fastnb._inputs.labels import check_lengths, encode_labels
from fastnb._inputs.progress import with_progress
from fastnb._inputs.weights import read_weights
from fastnb._kernels import simd
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.small import log_shares
from fastnb._kernels.text import sort_words
from fastnb._statistics.protocol import Change, Grouping
from fastnb._statistics.words import WordCounts
from fastnb._text.settings import TextSettings
from fastnb._text.weighing import weighed_counts
from fastnb._typing import Array
from fastnb._warn import warn

if TYPE_CHECKING:
    from fastnb._base.frozen import RowLayout
    from fastnb._inspection.description import Part
    from fastnb._validation.folds import FoldData

# A Bernoulli model of so few words is explained by its absent words too, which only
# the scoring tables can list.
_FEW_WORDS = 100
# A change to any of these makes the census that an update hands on useless.
_SMOOTHED_BY = "alpha", "model", "min_df", "max_df", "binary"


class TextFamily(Model):
    """The private half of ``TextNB``."""

    _unit, _samples = "word", "documents"
    _settings_type = TextSettings

    def _read_batch(self, X: Any, y: Any, sample_weight: Any) -> Batch | None:
        documents = read_documents(X)
        classes, codes = encode_labels(list(y) if is_streamed(y) else y, self.n_threads)
        check_lengths(documents.n_rows, len(codes))
        weights = read_weights(sample_weight, len(codes))
        return Batch(documents, classes, codes, weights) if len(codes) else None

    def _read_stream(
        self, X: Any, y: Any, sample_weight: Any
    ) -> Iterator[Batch] | None:
        if not is_streamed(X):
            return None
        labelled = read_labelled_stream(X, y, sample_weight, self.n_threads)
        batches = map(Batch._make, labelled)
        return with_progress(batches, lambda batch: len(batch.codes), "documents")

    def _in_memory(self, X: Any, y: Any) -> tuple[Any, Any]:
        return (list(X) if is_streamed(X) else X), (list(y) if is_streamed(y) else y)

    def _summarise(
        self, batch: Batch, grouping: Grouping, settings: Any, known: Fit | None
    ) -> Increment:
        how = known.statistics.tokenization if known else settings.tokenization
        if settings.weighs:
            statistics, rows = weighed_counts(batch.data, grouping, how, settings)
            if not settings.learns_weights:
                return Increment(batch.classes, statistics)
            from fastnb._text.refinement import refined

            refinement = refined(rows, grouping, statistics, settings)
            return Increment(batch.classes, statistics, refinement=refinement)
        # A long batch of a stream is read faster if it starts from the words so far.
        # The model's own words cannot serve, since another thread may forget some.
        start = None
        if known and known is not self._fit and not known.outdated:
            words = known.statistics.vocabulary
            start = words.copy() if batch.data.size > 16 * len(words) else None
        statistics = WordCounts.of(batch.data, grouping, how, known is not None, start)
        return Increment(batch.classes, statistics)

    def _completed(self, fit: Fit, batch: Batch | None) -> Fit:
        if not self._n_columns(fit):
            warn(
                "The vocabulary is empty, so TextNB can predict only from the priors. "
                "Words need two characters, and must pass stop_words, min_df and "
                "max_df."
            )
        if not batch or not fit.settings.calibrate:
            return fit
        from fastnb._validation.tuning import tuned, tuning_rows

        if (rows := tuning_rows(batch.codes, batch.weights, 1)) is None:
            rows = np.arange(len(batch.codes))
        else:  # the others get no weight, which keeps them from being tokenised
            weights = np.zeros(len(batch.codes))
            weights[rows] = 1 if batch.weights is None else batch.weights[rows]
            batch = batch._replace(weights=weights)
        return tuned(fit, self, self._folds(batch), rows, fit.settings)

    def _folds(self, batch: Batch) -> FoldData:
        from fastnb._text.folds import TextFolds

        return TextFolds(batch, self.n_threads)

    def _follow(self, old: Fit, new: Fit, change: Change) -> Followers:
        if new.settings.difference(old.settings, _SMOOTHED_BY):
            return {}
        census = old.carried["census"]
        return {"census": census.follow(old.statistics, new.statistics, change)}

    def _table_cost(self, fit: Fit) -> int:
        distribution = fit.settings.distribution
        cost = distribution.table_cost(fit.statistics.counts.table)
        if cost and distribution.binary and _census(fit).census.n_columns <= _FEW_WORDS:
            return 0
        return cost

    def _prepare(self) -> None:
        super()._prepare()
        fit = self._fitted()
        if not fit.settings.needing_all_rows(fit.settings) and self._table_cost(fit):
            _census(fit)

    def _weights(self, fit: Fit) -> WordWeights:
        return fit.derived.get("weights") or fit.derive("weights", self._smooth)

    def _smooth(self, fit: Fit) -> WordWeights:
        own, words = fit.settings, fit.statistics
        weighting = own.weighting(words.document_counts, words.n_documents)
        if fit.allowance is not None:
            return RecentWords(words, own.distribution, _census(fit), weighting)
        return WordWeights(
            words, _distribution(fit), own.limits, self.n_threads, weighting
        )

    def _log_prior(self, fit: Fit) -> Array:
        assigned = fit.assigned.get("class_log_prior_")
        return log_shares(prior_weights(fit)) if assigned is None else assigned

    def _build_scorer(self, fit: Fit, whole: bool = False) -> simd.Scorer:
        weights, log_prior = self._weights(fit), self._effective_prior(fit)
        if fit.refinement:
            log_prior = log_prior + fit.refinement.offsets
        terms, bias = weights.smoothed
        start = weights.distribution.start(log_prior, fit.statistics.class_count)
        if fit.intercepts is not None:
            start = log_prior = calibrated(fit, log_prior)
        return simd.Scorer(
            fit.classes,
            start + bias,
            terms,
            log_prior,
            fit.temperature,
            costs=scorer_costs(fit),
        )

    def _read(self, X: Any, fit: Fit) -> Views | Pieces:
        weights = self._weights(fit)
        if type(X) is list or not is_streamed(X):
            return weights.rows(read_documents(X))
        pieces = map(weights.rows, read_stream(X))
        return Pieces(pieces, partial(_all_rows, weights, X))

    def _read_one(self, x: Any, fit: Fit) -> Views:
        return self._weights(fit).rows(read_documents((x,)))

    def _row_layout(self, fit: Fit, scorer: simd.Scorer) -> RowLayout:
        from fastnb._base.frozen import RowLayout, frozen_text

        text = frozen_text(self._weights(fit), fit.statistics.tokenization, "the model")
        return RowLayout(0, [0] * len(scorer.terms), texts=[text])

    def _is_one_sample(self, X: Any) -> bool:
        return isinstance(X, str)

    def _n_columns(self, fit: Fit) -> int:
        if fit.allowance is not None:
            return _census(fit).census.n_columns
        return len(common_words(fit.statistics, fit.settings.limits))

    def _parts(self, fit: Fit) -> list[Part]:
        from fastnb._inspection.description import Part, UnplacedPart

        if isinstance(weights := self._weights(fit), RecentWords):
            evidence, vocabulary = weights.evidence(), fit.statistics.vocabulary
            features = partial(_in_order, vocabulary, weights.counting())
            return [UnplacedPart(evidence, np.zeros(0), np.ones(1), features=features)]
        # The scorer has its words in order of id, and inspection in sorted order.
        words, ids = sorted_words(fit)
        scored, counts = weights.by_column()
        order = ids.argsort()
        columns = order[ids[order].searchsorted(scored)]
        names = [words[j] for j in columns.tolist()]
        evidence = _distribution(fit).described(names, counts, self.n_threads)
        return [Part(evidence, columns, np.ones(1))]


def _distribution(fit: Fit) -> BagDistribution:
    return Refined(fit.refinement) if fit.refinement else fit.settings.distribution


def _census(fit: Fit) -> WordCensus:
    if "census" not in fit.carried:
        own = fit.settings
        fit.carried["census"] = WordCensus.of(
            fit.statistics, own.distribution, own.limits
        )
    return fit.carried["census"]


def _in_order(vocabulary: Dictionary, counting: Array) -> Array:
    return sort_words(vocabulary, np.flatnonzero(counting), 1)


def sorted_words(fit: Fit) -> tuple[list[str], Array]:
    """Return the tokens that count, in sorted order, and their ids."""
    return fit.derive("sorted", _sort_words)


def _sort_words(fit: Fit) -> tuple[list[str], Array]:
    vocabulary = fit.statistics.vocabulary
    ids = sort_words(vocabulary, common_words(fit.statistics, fit.settings.limits), 1)
    return list(map(vocabulary.keys().__getitem__, ids.tolist())), ids


def _all_rows(weights: WordWeights, documents: Iterable[Any]) -> Views:
    return weights.rows(read_documents(list(documents)))
