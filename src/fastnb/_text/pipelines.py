"""Between TextNB and scikit-learn's pipelines of a vectoriser and a classifier."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from fastnb._base.fit import Fit
from fastnb._base.priors import given_priors
from fastnb._inputs.tokenization import SKLEARN_PATTERN, Tokenization, tokenizer_for
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.text import STRINGS, TOKENS, Documents, list_tokens
from fastnb._statistics.count_tables import CountTable
from fastnb._statistics.counts import Counts
from fastnb._statistics.vocabulary import inverse_frequencies
from fastnb._statistics.words import WordCounts
from fastnb._text.settings import TextSettings, english_stop_words
from fastnb._typing import Array
from fastnb._warn import warn

# The parameters that TextNB and the vectorisers have alike.
_SHARED = (
    *("analyzer", "token_pattern", "ngram_range", "lowercase", "strip_accents"),
    *("min_df", "max_df", "max_features", "binary"),
)
# The share of all counts that may be of words which scikit-learn cannot find.
_MOST_LOST = 0.01


def pipeline_of(fit: Fit, words: list[str], ids: Array, log_prior: Array) -> Any:
    """Return the pipeline for a fit, given its sorted words and their ids."""
    from sklearn import naive_bayes
    from sklearn.pipeline import make_pipeline

    own, counts = fit.settings, fit.statistics.counts.of_columns(ids)
    for obstacle, reason in (
        (fit.statistics.tokenization.reads == TOKENS, "it learned from tokens"),
        (own.refine, "it was fitted with refine=True"),
        (own.alpha == "auto", "it was fitted with alpha='auto'"),
        (fit.temperature != 1, "it was fitted with calibrate=True"),
        (own.costs is not None, "it has costs"),
        (not words, "its vocabulary is empty"),
        (
            own.model == "complement" and not counts.class_count.all(),
            "a class is empty",
        ),
    ):
        if obstacle:
            raise ValueError(f"scikit-learn cannot express this model: {reason}.")
    if own.analyzer == "word" and own.token_pattern is None:
        _check_words(words, counts)
    priors = given_priors(fit)
    classifier = getattr(naive_bayes, f"{own.model.title()}NB")(
        alpha=own.alpha, class_prior=None if priors is None else priors / priors.sum()
    )
    classifier.classes_, classifier.n_features_in_ = fit.classes.copy(), len(words)
    classifier.class_count_ = counts.class_count.copy()
    classifier.class_log_prior_ = log_prior.copy()
    classifier.feature_count_ = counts.table.dense().copy()
    classifier.feature_log_prob_ = own.distribution.weights(counts, 1).T.copy()
    if own.model == "complement":
        classifier.feature_all_ = counts.table.by_column()
    return make_pipeline(_vectorizer(fit, words, ids), classifier)


def _vectorizer(fit: Fit, words: list[str], ids: Array) -> Any:
    from fastnb._text.tfidf import TfidfVectorizer
    from fastnb._text.vectorizers import CountVectorizer

    own, statistics = fit.settings, fit.statistics
    options = {name: getattr(own, name) for name in _SHARED}
    if own.analyzer != "word" or own.token_pattern is None:
        options["token_pattern"] = SKLEARN_PATTERN
    if own.analyzer == "word" and own.stop_words:
        english = own.stop_words == english_stop_words()
        options["stop_words"] = "english" if english else list(own.stop_words)
    if own.tfidf or own.sublinear_tf:
        options |= {"use_idf": own.tfidf, "sublinear_tf": own.sublinear_tf}
        vectorizer: Any = TfidfVectorizer(norm="l2" if own.tfidf else None, **options)
    else:
        vectorizer = CountVectorizer(**options)
    vectorizer.vocabulary_ = words
    if own.tfidf:
        holding = statistics.document_counts[ids]
        vectorizer.idf_ = inverse_frequencies(holding, statistics.n_documents)
    return vectorizer.to_sklearn()


def _check_words(words: list[str], counts: Counts) -> None:
    """Look for the words that only the rule for every script finds."""
    rules = [Tokenization(token_pattern=rule) for rule in (None, SKLEARN_PATTERN)]
    ours, theirs = map(tokenizer_for, rules)

    def is_lost(word: str) -> bool:
        joined = Documents([f"aa{word}aa"])
        return list_tokens(ours, joined) != list_tokens(theirs, joined)

    lost = [j for j, word in enumerate(words) if not word.isascii() and is_lost(word)]
    if lost:
        problem = (
            f"scikit-learn's rule for words cannot find {len(lost)} of this model's, "
            f"such as {words[lost[0]]!r}. For the same answers on such text, fit with "
            f"analyzer='char_wb' or token_pattern=r'{SKLEARN_PATTERN}'."
        )
        if counts.table.by_column()[lost].sum() > _MOST_LOST * counts.totals.sum():
            raise ValueError(problem)
        warn(problem)


def parameters_of(vectorizer: Any, weigher: Any, classifier: Any) -> dict[str, Any]:
    """Return TextNB's parameters for scikit-learn's steps, or name what it lacks.

    ``weigher`` is the step that has TF-IDF's parameters, if there is one.
    """
    own = {name: getattr(vectorizer, name) for name in (*_SHARED, "stop_words")}
    lacking = {
        name: getattr(vectorizer, name)
        for name in ("preprocessor", "tokenizer", "analyzer", "strip_accents")
        if callable(getattr(vectorizer, name))
    }
    if vectorizer.input != "content":
        lacking["input"] = vectorizer.input
    if vectorizer.vocabulary is not None:
        lacking["vocabulary"] = ...
    if np.dtype(vectorizer.dtype).itemsize < 4:  # whose counts wrap round
        lacking["dtype"] = vectorizer.dtype
    own["token_pattern"] = own["token_pattern"] or SKLEARN_PATTERN
    if weigher is not None:
        own |= {"tfidf": weigher.use_idf, "sublinear_tf": weigher.sublinear_tf}
        if weigher.norm != ("l2" if weigher.use_idf else None):
            lacking |= {"norm": weigher.norm, "use_idf": weigher.use_idf}
        if weigher.use_idf and not weigher.smooth_idf:
            lacking["smooth_idf"] = False
    if getattr(classifier, "norm", False):
        lacking["norm"] = True
    if np.ndim(classifier.alpha):
        lacking["alpha"] = classifier.alpha
    threshold = getattr(classifier, "binarize", 0)
    if threshold != 0 and (threshold is not None or weigher or not vectorizer.binary):
        lacking["binarize"] = threshold
    if lacking:
        named = (f"{k}={'...' if v is ... else repr(v)}" for k, v in lacking.items())
        raise cannot_carry(", ".join(named))
    priors = classifier.class_prior
    if priors is None and not classifier.fit_prior:
        priors = [1.0] * len(classifier.classes_)
    model = type(classifier).__name__.removesuffix("NB").lower()
    return own | {"model": model, "priors": priors}


def cannot_carry(what: str) -> ValueError:
    return ValueError(
        f"TextNB cannot carry {what}. Keep the pipeline, and pass its vectoriser and "
        "its classifier to from_sklearn one at a time."
    )


def fit_of(matrix: Fit, settings: TextSettings, words: list[str], idf: Any) -> Fit:
    """Return TextNB's fit, given the classifier's and the words of its columns."""
    counts = matrix.statistics
    if counts.table.n_columns != len(words):
        raise ValueError("The classifier was not fitted on this vectoriser's columns.")
    if "feature_log_prob_" in matrix.assigned:
        raise cannot_carry("an edited feature_log_prob_")
    # scikit-learn does not keep how many documents held each word. Without an idf, the
    # words' counts stand in; with one, we make up numbers that give the same idf.
    n_documents = max(1, round(counts.class_count.sum()))
    if idf is None:
        holding = counts.table.by_column()
    else:
        rarity = np.exp(np.asarray(idf, float) - 1)
        if not 1 <= rarity.min() <= rarity.max() < 2**60:
            raise cannot_carry("an edited idf_")
        n_documents = max(n_documents, math.ceil(2 * rarity.max()))
        holding = (n_documents + 1) / rarity - 1
    if not settings.prunes and repr(settings.limits) != repr((1, 1.0)):
        # The words that were dropped are gone, so the model cannot go on learning.
        settings = replace(settings, max_features=len(words))
    statistics = WordCounts(
        settings.tokenization._replace(reads=STRINGS),
        Dictionary(words),
        counts,
        CountTable(np.clip(holding, 1, n_documents)[None]),
        n_documents,
    )
    return matrix.changed(
        statistics=statistics, settings=settings, columns=None, declared=False
    )
