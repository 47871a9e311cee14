"""TextNB."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastnb._base.attributes import FittedAttribute
from fastnb._base.costs import scorer_costs
from fastnb._base.fit import Fit
from fastnb._base.learning import Batch, Followers, Increment
from fastnb._base.model import Model
from fastnb._base.priors import calibrated, log_prior_attribute, prior_weights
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
from fastnb._statistics.counts import Counts
from fastnb._statistics.protocol import Change, Grouping, Positions
from fastnb._statistics.words import WordCounts
from fastnb._storage.classes import public
from fastnb._text.settings import TextSettings
from fastnb._text.weighing import weighed_counts
from fastnb._typing import Array
from fastnb._warn import warn

if TYPE_CHECKING:
    from fastnb._base.frozen import RowLayout
    from fastnb._inspection.description import Part
    from fastnb._validation.folds import FoldData

_FEW_WORDS = 100
_SMOOTHED_BY = "alpha", "model", "min_df", "max_df", "binary"
_MOST_ACCURATE: dict[str, Any] = {
    "alpha": "auto",
    "ngram_range": (1, 2),
    "tfidf": True,
    "sublinear_tf": True,
    "refine": True,
}


@public
class TextNB(Model):
    """Naive Bayes on raw text: ``CountVectorizer`` and a classifier in one pass.

    ``X`` is a list, array, series, Arrow array or iterator of documents: strings, or
    lists of tokens, whichever it was fitted on. A missing document has no tokens. If
    ``X`` is an iterator, ``y`` and ``sample_weight`` may be too.

    Parameters
    ----------
    model : {"multinomial", "complement", "bernoulli"}, default="multinomial"
    alpha : float or "auto", default=1.0
        Added to every count. ``"auto"`` scales the classes to one size, then chooses
        it, and how far to trust the evidence, by leave-one-out log-loss.
    priors : sequence in the order of ``classes_``, dict by class or "uniform", optional
        Scaled to sum to 1. By default, the classes' shares of the data.
    costs : matrix, true class by predicted, or dict by (true, predicted), optional
        ``predict`` then gives the class of least expected cost; probabilities do not
        change. A matrix is in the order of ``classes_``. Mistakes that a dict leaves
        out cost 1.
    analyzer : {"word", "char", "char_wb"}, default="word"
        ``"char_wb"`` takes characters from within each space-padded word.
    token_pattern : str, optional
        A regular expression for words, as scikit-learn's. By default, text is
        normalised to NFC, and a word is two or more letters, digits, underscores or
        combining marks, or a pair of characters in a script without spaces.
    ngram_range : (int, int), default=(1, 1)
        The shortest and longest runs of words or characters that count as tokens.
    lowercase : bool, default=True
    strip_accents : {None, "unicode", "ascii"}, default=None
        ``"ascii"`` also drops every character that has no ASCII form.
    stop_words : "english" or collection of str, optional
        Words to drop before n-grams are made, for ``analyzer="word"``.
    min_df, max_df : int or float, default=1 and 1.0
        Ignore tokens in fewer, or more, documents than this number or this share.
    max_features : int, optional
        Of the other tokens, keep this many of the most frequent.
    binary : bool, default=False
        Count a token once in a document.
    tfidf : bool, default=False
        Weigh the counts as ``TfidfVectorizer`` does. This, like ``max_features``,
        ``alpha="auto"``, ``refine`` and ``calibrate``, needs all the documents at once.
    sublinear_tf : bool, default=False
        Replace a token's count in a document with 1 + log(count).
    refine : bool, default=False
        Average the weights with those of a linear support vector machine. Like
        ``alpha="auto"``, it is for the multinomial model.
    calibrate : bool, default=False
        Divide the evidence by a temperature, and add an intercept for each class, so
        as to minimise out-of-fold log-loss. Labels may change.
    n_threads : int, optional
        By default, as many as OpenMP, the CPU affinity and a container's quota allow.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
        Assigning ``class_log_prior_`` changes predictions.
    alpha_ : float
        ``alpha``, or the number that was chosen.
    temperature_ : float
        1 without ``calibrate``.
    vocabulary_ : dict
        Each token's place in sorted order, as in ``get_feature_names_out()``.
    feature_count_, feature_log_prob_ : ndarray of shape (n_classes, n_tokens)

    Examples
    --------
    >>> from fastnb import TextNB
    >>> model = TextNB().fit(["Win cash!", "See you"], ["spam", "ham"])
    >>> model.predict_one("CASH, cash")
    'spam'
    >>> model.predict_proba(["CASH, cash"])  # (1/6)**2 against (2/6)**2
    array([[0.2, 0.8]])
    """

    _unit, _samples = "word", "documents"
    _settings_type = TextSettings
    class_log_prior_ = log_prior_attribute()

    def __init__(
        self,
        *,
        model: str = "multinomial",
        alpha: float | str = 1.0,
        priors: Any = None,
        costs: Any = None,
        analyzer: str = "word",
        token_pattern: str | None = None,
        ngram_range: tuple[int, int] = (1, 1),
        lowercase: bool = True,
        strip_accents: str | None = None,
        stop_words: Iterable[str] | None = None,
        min_df: float = 1,
        max_df: float = 1.0,
        max_features: int | None = None,
        binary: bool = False,
        tfidf: bool = False,
        sublinear_tf: bool = False,
        refine: bool = False,
        calibrate: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self.model = model
        self.alpha = alpha
        self.priors = priors
        self.costs = costs
        self.analyzer = analyzer
        self.token_pattern = token_pattern
        self.ngram_range = ngram_range
        self.lowercase = lowercase
        self.strip_accents = strip_accents
        self.stop_words = stop_words
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.binary = binary
        self.tfidf = tfidf
        self.sublinear_tf = sublinear_tf
        self.refine = refine
        self.calibrate = calibrate
        self.n_threads = n_threads

    @classmethod
    def auto(cls, **params: Any) -> Self:
        """Return an unfitted model with the most accurate settings.

        It weighs words and pairs of words by TF-IDF, chooses ``alpha`` and refines its
        weights. It needs all the documents at once.

        Parameters
        ----------
        **params
            Any of the class's parameters. They override those settings.

        Examples
        --------
        >>> from fastnb import TextNB
        >>> reviews = ["good", "not good", "bad", "not bad"] * 5
        >>> model = TextNB.auto().fit(reviews, ["up", "down", "down", "up"] * 5)
        >>> model.predict(["Not bad at all", "Bad"]).tolist()
        ['up', 'down']
        """
        return cls(**_MOST_ACCURATE | params)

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
        # A stream's own total, unlike the model, cannot lose words meanwhile. A long
        # batch is read faster by starting from them than by finding them again.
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
            return 0  # explain names so few even when they are absent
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
        words, ids = fit.derive("sorted", _sort_words)
        scored, counts = weights.by_column()
        order = ids.argsort()
        columns = order[ids[order].searchsorted(scored)]
        names = [words[j] for j in columns.tolist()]
        evidence = _distribution(fit).described(names, counts, self.n_threads)
        return [Part(evidence, columns, np.ones(1))]

    def prune(self) -> Self:
        """Drop for good the tokens that ``min_df`` and ``max_df`` exclude.

        Until then they are kept, in the saved file too, since later documents may bring
        them in. No prediction changes. A token that returns is counted from 0.

        Examples
        --------
        >>> import pickle
        >>> from fastnb import TextNB
        >>> model = TextNB(min_df=2).fit(["card 4111", "my card"], [0, 1])
        >>> b"4111" in pickle.dumps(model), b"4111" in pickle.dumps(model.prune())
        (True, False)
        """
        with self._lock():
            old = self._fitted()
            words, ids = (
                old.statistics,
                common_words(old.statistics, old.settings.limits),
            )
            if len(ids) < len(words.vocabulary):
                kept = words.kept(np.arange(len(old.classes)), ids)
                kept.pruned |= len(ids) < int(np.count_nonzero(words.document_counts))
                self._commit(old, old.changed(statistics=kept))
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the tokens that count, sorted. ``input_features`` is ignored.

        Examples
        --------
        >>> from fastnb import TextNB
        >>> TextNB(ngram_range=(1, 2)).fit(["to be"], [0]).get_feature_names_out()
        array(['be', 'to', 'to be'], dtype=object)
        """
        words = self._consistently(lambda fit: fit.derive("sorted", _sort_words))[0]
        return np.array(words, dtype=object)

    def to_sklearn(self) -> Any:
        """Return a fitted scikit-learn pipeline of a vectoriser and a classifier.

        Tools that know only scikit-learn's classes, such as skl2onnx, accept it. It
        has scikit-learn's rule for words: if the vocabulary has some that this rule
        cannot find, a few give a warning and more an error. A model of tokens, a
        calibrated one or one with costs is refused.

        Examples
        --------
        >>> from fastnb import TextNB
        >>> model = TextNB().fit(["Win cash!", "See you"], ["spam", "ham"])
        >>> model.to_sklearn().predict_proba(["CASH, cash"])
        array([[0.2, 0.8]])
        """
        from fastnb._text.pipelines import pipeline_of

        with self._borrowed() as fit:
            words, ids = fit.derive("sorted", _sort_words)
            return pipeline_of(fit, words, ids, self._effective_prior(fit))

    @FittedAttribute
    def vocabulary_(self, fit: Fit) -> dict[str, int]:
        """Each token's column in ``feature_count_`` and ``feature_log_prob_``."""
        names = fit.derive("sorted", _sort_words)[0]
        return {name: column for column, name in enumerate(names)}

    @FittedAttribute
    def alpha_(self, fit: Fit) -> float:
        """What is added to every count."""
        return (fit.refinement or fit.settings).alpha

    @FittedAttribute
    def temperature_(self, fit: Fit) -> float:
        """What the evidence is divided by; above 1, the model was overconfident."""
        return fit.temperature

    @FittedAttribute
    def feature_count_(self, fit: Fit) -> Array:
        """The weighted count of each token in each class."""
        return _sorted_counts(fit).table.dense()

    @FittedAttribute
    def feature_log_prob_(self, fit: Fit) -> Array:
        """The weight of each token in each class."""
        if fit.refinement:
            ids = fit.derive("sorted", _sort_words)[1]
            return fit.refinement.weights.take(Positions(None, ids)).dense()
        return fit.settings.distribution.weights(_sorted_counts(fit), self.n_threads).T

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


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


def _sort_words(fit: Fit) -> tuple[list[str], Array]:
    """Return the tokens that count, in sorted order, and their ids."""
    vocabulary = fit.statistics.vocabulary
    ids = sort_words(vocabulary, common_words(fit.statistics, fit.settings.limits), 1)
    return list(map(vocabulary.keys().__getitem__, ids.tolist())), ids


def _sorted_counts(fit: Fit) -> Counts:
    return fit.statistics.counts.of_columns(fit.derive("sorted", _sort_words)[1])


def _all_rows(weights: WordWeights, documents: Iterable[Any]) -> Views:
    return weights.rows(read_documents(list(documents)))
