"""MultinomialNB, and what ComplementNB shares with it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fastnb._distributions.counts import Counts
from fastnb._distributions.multinomial import Multinomial, terms_for
from fastnb._distributions.statistics import Array, Positions
from fastnb._estimators.discrete import CountModel
from fastnb._estimators.fit import Fit
from fastnb._kernels import simd

if TYPE_CHECKING:
    from fastnb._inspection.evidence import Evidence
    from fastnb._kernels.rows import Rows


class MultinomialModel(CountModel):
    """A model that weighs counts with a ``Multinomial``."""

    def _distribution(self, fit: Fit) -> Multinomial:
        return Multinomial(fit.settings["alpha"])

    def _scorer_of(self, terms: list[simd.Term], fit: Fit) -> simd.Scorer:
        log_prior = self._log_prior(fit)
        return simd.Scorer(self.classes_, log_prior, terms, log_prior)

    def _accumulate(
        self,
        rows: Rows,
        codes: Array,
        n_classes: int,
        weights: Array | None,
        settings: dict[str, Any],
    ) -> Counts:
        return Counts.of(rows, codes, n_classes, weights, self.n_threads)

    def _feature_log_prob(self, fit: Fit) -> Array:
        return self._distribution(fit).weights(fit.statistics, self.n_threads)

    def _build_scorer(self, fit: Fit) -> simd.Scorer:
        if "feature_log_prob_" in fit.assigned:
            weights = simd.tabulate(self.feature_log_prob_, self.n_threads)
            terms = terms_for(weights, fit.statistics.class_count)
        else:
            terms = self._distribution(fit).terms(fit.statistics, self.n_threads)
        return self._scorer_of(terms, fit)

    def _evidence(self, fit: Fit, names: list[Any]) -> Evidence:
        from fastnb._inspection.columns import count_evidence

        distribution, table = (
            self._distribution(fit),
            fit.assigned.get("feature_log_prob_"),
        )
        return count_evidence(
            names, distribution, fit.statistics, self.n_threads, table
        )

    def _carry_scorer(self, old: Fit, new: Fit, at: Positions) -> None:
        if old.scorer is None or old.assigned or at.columns is None:
            return
        distribution = self._distribution(new)
        if distribution.is_local and distribution == self._distribution(old):
            term: Any = old.scorer.terms[0]
            terms = distribution.refreshed(
                term.weights, new.statistics, at, self.n_threads
            )
            new.scorer = self._scorer_of(terms, new)


class MultinomialNB(MultinomialModel):
    """Naive Bayes for counts, such as those of the words in a document.

    Parameters
    ----------
    alpha : float or array-like of shape (n_features,), default=1.0
        Added to every count.
    force_alpha : bool, default=True
        If false, an ``alpha`` below 1e-10 is raised to that, with a warning.
    fit_prior : bool, default=True
        Whether the prior is the classes' shares of the data, or uniform.
    class_prior : array-like of shape (n_classes,), optional
        Class probabilities, which override ``fit_prior``.
    n_threads : int, optional
        By default, as many as OpenMP, the CPU affinity and a container's quota allow.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    feature_count_, feature_log_prob_ : ndarray of shape (n_classes, n_features)
        Assigning ``feature_log_prob_`` or ``class_log_prior_`` changes predictions.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)

    Examples
    --------
    >>> from fastnb import MultinomialNB
    >>> model = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
    >>> model.predict_proba([[2, 0]])  # (3/4)**2 against (1/4)**2
    array([[0.9, 0.1]])
    """

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.n_threads = n_threads
