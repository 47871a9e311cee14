"""scikit-learn's estimator protocol, followed without depending on scikit-learn."""

from __future__ import annotations

import functools
import inspect
import sys
from abc import ABCMeta
from collections.abc import Callable
from typing import Any, Self

import numpy as np

_ROUTED_METHODS = "fit", "partial_fit", "score"
_UNCHANGED = "$UNCHANGED$"  # scikit-learn's own marker


class NotFittedError(ValueError, AttributeError):
    """Raised in place of scikit-learn's, when the program has not loaded that."""


@functools.cache
def parameter_defaults(constructor: Callable[..., None]) -> dict[str, Any]:
    """Return the constructor's parameters, sorted by name, with their defaults."""
    parameters = list(inspect.signature(constructor).parameters.items())[1:]
    return {
        name: parameter.default
        for name, parameter in sorted(parameters)
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }


class Estimator(metaclass=ABCMeta):  # noqa: B024
    """Parameters and metadata routing."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's parameters by name.

        Parameters
        ----------
        deep : bool, default=True
            Also those of any estimator that a subclass takes, as ``name__inner``.

        Examples
        --------
        >>> from fastnb import GaussianNB
        >>> GaussianNB().get_params()
        {'n_threads': None, 'priors': None, 'var_smoothing': 1e-09}
        """
        params = {}
        for name in parameter_defaults(type(self).__init__):
            params[name] = value = getattr(self, name)
            if deep and hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{k}": v for k, v in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, which take effect at the next fit, and return the model.

        Examples
        --------
        >>> from fastnb import MultinomialNB
        >>> MultinomialNB().set_params(alpha=0.5)
        MultinomialNB(alpha=0.5)
        """
        valid = list(self.get_params())
        for name in params:
            if name not in valid:
                raise ValueError(
                    f"Invalid parameter {name!r} for estimator {self}. "
                    f"Valid parameters are: {valid}."
                )
        for name in sorted(params):  # an estimator comes before its own parameters
            outer, _, inner = name.partition("__")
            if inner:
                getattr(self, outer).set_params(**{inner: params[name]})
            else:
                setattr(self, name, params[name])
        return self

    def __repr__(self) -> str:
        defaults = parameter_defaults(type(self).__init__)
        with np.printoptions(threshold=10):
            changed = [
                f"{name}={value!r}"
                for name, value in self.get_params(deep=False).items()
                if repr(value) != repr(defaults.get(name))
            ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_clone__(self) -> Self:
        """Clone as usual. Wrappers such as yellowbrick's need the method to exist."""
        from sklearn.base import BaseEstimator

        return BaseEstimator.__sklearn_clone__(self)

    def _not_fitted(self, more: str = "") -> Exception:
        exceptions = sys.modules.get("sklearn.exceptions")
        error = exceptions.NotFittedError if exceptions else NotFittedError
        return error(
            f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            + more
        )

    def get_metadata_routing(self) -> Any:
        """Return what scikit-learn's meta-estimators should pass to each method.

        Examples
        --------
        >>> from fastnb import GaussianNB
        >>> GaussianNB().get_metadata_routing().fit.requests
        {'sample_weight': None}
        """
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        chosen = getattr(self, "_metadata_request", None)
        for method in (name for name in _ROUTED_METHODS if hasattr(self, name)):
            requests = getattr(chosen, method).requests if chosen is not None else {}
            parameters = inspect.signature(getattr(self, method)).parameters
            for name, parameter in list(parameters.items())[2:]:
                if parameter.kind != parameter.VAR_KEYWORD:
                    getattr(routing, method).add_request(
                        param=name, alias=requests.get(name)
                    )
        return routing


class Classifier(Estimator):
    """A classifier's tags, and the metadata that its methods can ask for."""

    _estimator_type = "classifier"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
        )

    def _request(self, method: str, aliases: dict[str, Any]) -> Self:
        from sklearn import get_config

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "This method is only available when metadata routing is enabled: call "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        routing = self.get_metadata_routing()
        request = getattr(routing, method)
        if unknown := aliases.keys() - request.requests.keys():
            raise TypeError(f"Unexpected args: {unknown} in {method}.")
        for name, alias in aliases.items():
            if alias != _UNCHANGED:
                request.add_request(param=name, alias=alias)
        self._metadata_request = routing  # the name that sklearn.clone copies
        return self

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        """Say which metadata a meta-estimator should pass to ``fit``.

        Examples
        --------
        >>> import sklearn
        >>> from fastnb import GaussianNB
        >>> with sklearn.config_context(enable_metadata_routing=True):
        ...     model = GaussianNB().set_fit_request(sample_weight=True)
        >>> model.get_metadata_routing().fit.requests
        {'sample_weight': True}
        """
        return self._request("fit", aliases)

    def set_partial_fit_request(self, **aliases: bool | str | None) -> Self:
        """As :meth:`set_fit_request`, for ``partial_fit``.

        Examples
        --------
        >>> import sklearn
        >>> from fastnb import GaussianNB
        >>> with sklearn.config_context(enable_metadata_routing=True):
        ...     model = GaussianNB().set_partial_fit_request(sample_weight=True)
        >>> model.get_metadata_routing().partial_fit.requests["sample_weight"]
        True
        """
        return self._request("partial_fit", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        """As :meth:`set_fit_request`, for ``score``.

        Examples
        --------
        >>> import sklearn
        >>> from fastnb import GaussianNB
        >>> with sklearn.config_context(enable_metadata_routing=True):
        ...     model = GaussianNB().set_score_request(sample_weight=True)
        >>> model.get_metadata_routing().score.requests["sample_weight"]
        True
        """
        return self._request("score", aliases)
