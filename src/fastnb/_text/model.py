"""TextNB: its parameters, and the methods and attributes that only it has."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from fastnb._base.attributes import FittedAttribute
from fastnb._base.fit import Fit
from fastnb._base.priors import log_prior_attribute
from fastnb._distributions.word_census import common_words
from fastnb._inputs.documents import is_streamed
from fastnb._statistics.counts import Counts
from fastnb._statistics.protocol import Positions
from fastnb._storage.classes import public
from fastnb._text.family import TextFamily, sorted_words
from fastnb._typing import Array

_MOST_ACCURATE: dict[str, Any] = {
    "alpha": "auto",
    "ngram_range": (1, 2),
    "tfidf": True,
    "sublinear_tf": True,
    "refine": True,
}


@public
class TextNB(TextFamily):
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

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of :meth:`predict`. Any argument may be an iterator.

        Examples
        --------
        >>> from fastnb import TextNB
        >>> model = TextNB().fit(["Win cash!", "See you"], ["spam", "ham"])
        >>> model.score(iter(["cash", "you"]), iter(["spam", "spam"]), iter([3, 1]))
        0.75
        """
        y = list(y) if is_streamed(y) else y
        weights = list(sample_weight) if is_streamed(sample_weight) else sample_weight
        return super().score(X, y, weights)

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
            words = old.statistics
            ids = common_words(words, old.settings.limits)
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
        words = self._consistently(sorted_words)[0]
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
            words, ids = sorted_words(fit)
            return pipeline_of(fit, words, ids, self._effective_prior(fit))

    @FittedAttribute
    def vocabulary_(self, fit: Fit) -> dict[str, int]:
        """Each token's column in ``feature_count_`` and ``feature_log_prob_``."""
        names = sorted_words(fit)[0]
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
            ids = sorted_words(fit)[1]
            return fit.refinement.weights.take(Positions(None, ids)).dense()
        return fit.settings.distribution.weights(_sorted_counts(fit), self.n_threads).T

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


def _sorted_counts(fit: Fit) -> Counts:
    return fit.statistics.counts.of_columns(sorted_words(fit)[1])
