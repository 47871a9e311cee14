"""Naive Bayes on Cython kernels."""

from fastnb import dask as dask
from fastnb._base.freezing import get_include
from fastnb._config import show_config
from fastnb._conversion import from_sklearn
from fastnb._matrix.bernoulli import BernoulliNB
from fastnb._matrix.categorical import CategoricalNB
from fastnb._matrix.complement import ComplementNB
from fastnb._matrix.gaussian import GaussianNB
from fastnb._matrix.multinomial import MultinomialNB
from fastnb._storage import first_pickles as _first_pickles
from fastnb._storage.loading import load
from fastnb._table.formula import naive_bayes
from fastnb._table.model import NaiveBayes
from fastnb._text.model import TextNB
from fastnb._text.tfidf import TfidfVectorizer
from fastnb._text.vectorizers import CountVectorizer
from fastnb._validation.evaluation import evaluate
from fastnb._warn import FastNBWarning

_first_pickles.register()

__version__ = "0.2.0"

__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "CountVectorizer",
    "FastNBWarning",
    "GaussianNB",
    "MultinomialNB",
    "NaiveBayes",
    "TextNB",
    "TfidfVectorizer",
    "evaluate",
    "from_sklearn",
    "get_include",
    "load",
    "naive_bayes",
    "show_config",
]
