"""MultinomialNB."""

from __future__ import annotations

from typing import Any

from fastnb._distributions.multinomial import Multinomial
from fastnb._matrix.discrete import CountModel, DiscreteSettings
from fastnb._storage.classes import public


@public
class MultinomialNB(CountModel):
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

    def _distribution(self, settings: DiscreteSettings) -> Multinomial:
        return Multinomial(settings.alpha, most_tabulated=self._most_tabulated)
