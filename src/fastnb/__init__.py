"""Naive Bayes on Cython kernels."""

from fastnb import dask as dask
from fastnb._config import show_config
from fastnb._estimators.bernoulli import BernoulliNB
from fastnb._estimators.categorical import CategoricalNB
from fastnb._estimators.complement import ComplementNB
from fastnb._estimators.gaussian import GaussianNB
from fastnb._estimators.multinomial import MultinomialNB
from fastnb._estimators.naive_bayes import NaiveBayes
from fastnb._estimators.text import TextNB
from fastnb._workflows.conversion import from_sklearn
from fastnb._workflows.evaluation import evaluate
from fastnb._workflows.formula import naive_bayes
from fastnb._workflows.loading import load

__version__ = "0.1.0"

__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "GaussianNB",
    "MultinomialNB",
    "NaiveBayes",
    "TextNB",
    "evaluate",
    "from_sklearn",
    "load",
    "naive_bayes",
    "show_config",
]
