"""ComplementNB."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from fastnb._base.attributes import FittedAttribute
from fastnb._base.fit import Fit
from fastnb._base.parameters import read_flag, setting
from fastnb._distributions.multinomial import Complement
from fastnb._matrix.discrete import CountModel, DiscreteSettings
from fastnb._storage.classes import public
from fastnb._typing import Array


@dataclass(eq=False)
class ComplementSettings(DiscreteSettings):
    norm: bool = setting(read_flag)


@public
class ComplementNB(CountModel):
    """Naive Bayes for counts in imbalanced classes (Rennie et al., 2003).

    A sample goes to the class whose complement, all the other classes, fits it worst.
    The prior is used only if there is one class, or every class is ruled out.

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
    norm : bool, default=False
        Whether each class's weights are scaled to sum to 1.
    n_threads : int, optional
        By default, as many as OpenMP, the CPU affinity and a container's quota allow.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    feature_count_, feature_log_prob_ : ndarray of shape (n_classes, n_features)
        Assigning ``feature_log_prob_`` or ``class_log_prior_`` changes predictions.
    feature_all_ : ndarray of shape (n_features,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)

    Examples
    --------
    >>> from fastnb import ComplementNB
    >>> model = ComplementNB().fit([[2, 0], [0, 2]], ["a", "b"])
    >>> model.predict_proba([[1, 0]])  # 1 / (1/4) against 1 / (3/4)
    array([[0.75, 0.25]])
    """

    _settings_type = ComplementSettings

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        norm: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.norm = norm
        self.n_threads = n_threads

    def _distribution(self, settings: ComplementSettings) -> Complement:
        return Complement(
            settings.alpha, settings.norm, most_tabulated=self._most_tabulated
        )

    @FittedAttribute
    def feature_all_(self, fit: Fit) -> Array:
        """The weighted sum of each feature over all classes."""
        return fit.statistics.table.by_column()
