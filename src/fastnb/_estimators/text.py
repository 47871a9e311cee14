"""TextNB."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastnb._distributions import bernoulli
from fastnb._distributions.multinomial import Multinomial, complement_bias
from fastnb._distributions.priors import effective_log_prior, log_shares
from fastnb._distributions.statistics import Array
from fastnb._distributions.text import MODELS, TextEvidence, common_words
from fastnb._estimators.fit import Fit, FittedAttribute
from fastnb._estimators.mergeable import needs_mergeable, refuse_unmergeable
from fastnb._estimators.model import ONE_LABEL, Model
from fastnb._estimators.parameters import read_amount, read_flag
from fastnb._estimators.priors import (
    check_priors_so_far,
    checked_log_prior,
    class_priors,
    prior_weights,
    read_class_priors,
)
from fastnb._estimators.text_learning import learn, learn_more, read_batches
from fastnb._estimators.text_parameters import (
    SMOOTHING_SETTINGS,
    read_choice,
    read_min_df,
    read_ngram_range,
    read_stop_words,
)
from fastnb._inputs.documents import (
    is_stream,
    read_documents,
    read_stream,
)
from fastnb._inputs.labels import encode_labels
from fastnb._kernels import simd
from fastnb._kernels.text import ANALYZERS
from fastnb._warn import warn

if TYPE_CHECKING:
    from fastnb._inspection.description import Part
    from fastnb._kernels.rows import Rows


class TextNB(Model):
    """Naive Bayes on raw text: ``CountVectorizer`` and a classifier in one pass.

    Parameters
    ----------
    model : {"multinomial", "complement", "bernoulli"}, default="multinomial"
    alpha : float, default=1.0
        Added to every count.
    priors : sequence in the order of ``classes_``, or dict by class, optional
        Scaled to sum to 1. By default, the classes' shares of the data.
    analyzer : {"word", "char", "char_wb"}, default="word"
        Words are runs of two or more letters, digits or underscores. ``"char_wb"``
        takes characters from within each space-padded word.
    ngram_range : (int, int), default=(1, 1)
        The shortest and longest runs of words or characters that count as tokens.
    lowercase : bool, default=True
    strip_accents : {None, "unicode", "ascii"}, default=None
        ``"ascii"`` also drops every character that has no ASCII form.
    stop_words : collection of str, optional
        Words to drop before n-grams are made, for ``analyzer="word"``.
    min_df : int or float, default=1
        Ignore tokens in fewer documents than this number, or this share.
    calibrate : bool, default=False
        Divide the scores by the temperature that minimises out-of-fold log-loss. It
        changes probabilities, and no label.
    n_threads : int, optional
        By default, as many as OpenMP, the CPU affinity and a container's quota allow.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
        Assigning ``class_log_prior_`` changes predictions.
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

    _unit = "word"

    def __init__(
        self,
        *,
        model: str = "multinomial",
        alpha: float = 1.0,
        priors: Any = None,
        analyzer: str = "word",
        ngram_range: tuple[int, int] = (1, 1),
        lowercase: bool = True,
        strip_accents: str | None = None,
        stop_words: Iterable[str] | None = None,
        min_df: float = 1,
        calibrate: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self.model = model
        self.alpha = alpha
        self.priors = priors
        self.analyzer = analyzer
        self.ngram_range = ngram_range
        self.lowercase = lowercase
        self.strip_accents = strip_accents
        self.stop_words = stop_words
        self.min_df = min_df
        self.calibrate = calibrate
        self.n_threads = n_threads

    def _read_params(self) -> dict[str, Any]:
        return {
            "model": read_choice(self, "model", MODELS),
            "alpha": read_amount(self, "alpha"),
            "priors": read_class_priors(self),
            "analyzer": read_choice(self, "analyzer", ANALYZERS),
            "ngram_range": read_ngram_range(self),
            "lowercase": read_flag(self, "lowercase"),
            "strip_accents": read_choice(
                self, "strip_accents", (None, "unicode", "ascii")
            ),
            "stop_words": read_stop_words(self),
            "min_df": read_min_df(self),
            "calibrate": read_flag(self, "calibrate"),
        }

    def _check_settings(self, fit: Fit) -> None:
        check_priors_so_far(fit.settings["priors"], fit.classes)

    def _check_mergeable(self, mine: Fit, theirs: Fit) -> None:
        super()._check_mergeable(mine, theirs)
        refuse_unmergeable(mine.settings, "merge")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model afresh.

        Parameters
        ----------
        X : list, array, series, Arrow array or iterator of documents
            Strings, or lists of tokens. A missing document has no tokens.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            Not negative. A document of weight 0 is ignored. If ``X`` is an iterator,
            this and ``y`` may be too.

        Returns
        -------
        self
            Unchanged, if the call raises.

        Examples
        --------
        >>> from fastnb import TextNB
        >>> TextNB().fit(iter(["to be", "not to be"]), [0, 1]).vocabulary_
        {'be': 0, 'not': 1, 'to': 2}
        """
        settings = self._settings()
        if is_stream(X):
            refuse_unmergeable(settings, "Fitting on a stream")
        batches = read_batches(X, y, sample_weight, self.n_threads)
        fit = learn(batches, None, settings, self.n_threads)
        class_priors(settings["priors"], fit.classes)
        if settings["calibrate"]:
            from fastnb._estimators.tuning import tuned_on_text

            fit = tuned_on_text(fit, self, *next(iter(batches)))
        if not len(common_words(fit.statistics, settings["min_df"])):
            warn(
                "The vocabulary is empty, so TextNB can predict only from the priors. "
                "Words need two characters, and must pass stop_words and min_df."
            )
        return self._adopt(fit)

    @needs_mergeable
    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from more documents, which may bring new words and new classes.

        Parameters
        ----------
        X, y, sample_weight : as for :meth:`fit`
        classes : array-like, optional
            Labels to list in ``classes_`` before they occur.

        Returns
        -------
        self
            Unchanged, if the call raises.

        Examples
        --------
        >>> from fastnb import TextNB
        >>> model = TextNB().partial_fit(["see you"], ["ham"])
        >>> model.partial_fit(["win cash"], ["spam"]).predict_one("cash")
        'spam'
        """
        settings, old = self._settings(), self._fit
        if classes is not None:
            classes = encode_labels(classes, self.n_threads)[0]
        batches = read_batches(X, y, sample_weight, self.n_threads)
        if old is None:
            return self._adopt(learn(batches, classes, settings, self.n_threads))
        return self._adopt(learn_more(old, batches, classes, settings, self.n_threads))

    def _evidence(self, fit: Fit) -> TextEvidence:
        return fit.derived.get("evidence") or fit.derive("evidence", self._smooth)

    def _smooth(self, fit: Fit) -> TextEvidence:
        alpha, model, min_df = (fit.settings[name] for name in SMOOTHING_SETTINGS)
        return TextEvidence(fit.statistics, alpha, model, min_df, self.n_threads)

    def _build_scorer(self, fit: Fit) -> simd.Scorer:
        evidence, class_count = self._evidence(fit), fit.statistics.class_count
        bias = log_prior = effective_log_prior(self.class_log_prior_, class_count)
        if fit.settings["model"] == "complement":
            bias = complement_bias(log_prior, class_count)
        return simd.Scorer(
            self.classes_,
            bias + evidence.bias,
            evidence.terms,
            log_prior,
            fit.temperature,
        )

    def _read(self, X: Any, fit: Fit) -> Rows:
        return self._evidence(fit).rows(read_documents(X))

    def _read_one(self, x: Any, fit: Fit) -> Rows:
        return self._evidence(fit).rows(read_documents((x,)))

    def _run(self, X: Any, output: int) -> Any:
        if output >= ONE_LABEL or not is_stream(X):
            return Model._run(self, X, output)
        fit = self._fitted()
        scorer, evidence = self._scorer(fit), self._evidence(fit)
        parts = [
            scorer.run(evidence.rows(documents), output, self.n_threads)
            for documents in read_stream(X)
        ]
        return np.concatenate(parts) if parts else Model._run(self, [], output)

    def _is_one_sample(self, X: Any) -> bool:
        return isinstance(X, str)

    def _n_columns(self, fit: Fit) -> int:
        return len(common_words(fit.statistics, fit.settings["min_df"]))

    def _parts(self, fit: Fit) -> list[Part]:
        from fastnb._inspection.columns import text_part

        words, ids = fit.derive("sorted", _sort_words)
        return [
            text_part(self._evidence(fit), words, ids, fit.settings, self.n_threads)
        ]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the tokens that count, sorted. ``input_features`` is ignored.

        Examples
        --------
        >>> from fastnb import TextNB
        >>> TextNB(ngram_range=(1, 2)).fit(["to be"], [0]).get_feature_names_out()
        array(['be', 'to', 'to be'], dtype=object)
        """
        return np.array(self._fitted().derive("sorted", _sort_words)[0], dtype=object)

    @FittedAttribute
    def vocabulary_(self, fit: Fit) -> dict[str, int]:
        """Each token's column in ``feature_count_`` and ``feature_log_prob_``."""
        names = fit.derive("sorted", _sort_words)[0]
        return {name: column for column, name in enumerate(names)}

    @FittedAttribute
    def temperature_(self, fit: Fit) -> float:
        """What the scores are divided by; above 1, the model was overconfident."""
        return fit.temperature

    @FittedAttribute
    def class_log_prior_(self, fit: Fit) -> Array:
        """The log probability of each class."""
        return log_shares(prior_weights(fit))

    @class_log_prior_.assignable
    def _check_log_prior(self, value: Any) -> Array:
        return checked_log_prior(value, self.class_count_)

    @FittedAttribute
    def feature_count_(self, fit: Fit) -> Array:
        """The weighted count of each token in each class."""
        return fit.statistics.counts_of(fit.derive("sorted", _sort_words)[1]).cells

    @FittedAttribute
    def feature_log_prob_(self, fit: Fit) -> Array:
        """The weight of each token in each class."""
        counts = fit.statistics.counts_of(fit.derive("sorted", _sort_words)[1])
        alpha, model = fit.settings["alpha"], fit.settings["model"]
        if model == "bernoulli":
            return bernoulli.log_probabilities(counts, alpha, self.n_threads)[0].T
        return (
            Multinomial(alpha, model == "complement").weights(counts, self.n_threads).T
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


def _sort_words(fit: Fit) -> tuple[list[str], Array]:
    """Return the tokens that count, in sorted order, and their ids."""
    names = fit.statistics.vocabulary.keys()
    ids = common_words(fit.statistics, fit.settings["min_df"]).tolist()
    ids.sort(key=names.__getitem__)
    return [names[word] for word in ids], np.array(ids, dtype=np.intp)
