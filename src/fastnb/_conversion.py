"""Takes over a fitted scikit-learn model, vectoriser or text pipeline."""

from __future__ import annotations

import copy
from typing import Any

from fastnb._matrix.conversion import twin_of, twins
from fastnb._storage.classes import CLASSES
from fastnb._text.model import TextNB

_FOR_TEXT = "MultinomialNB", "ComplementNB", "BernoulliNB"


def from_sklearn(model: Any) -> Any:
    """Return the fastnb twin of a fitted scikit-learn model.

    Parameters
    ----------
    model : Naive Bayes classifier, vectoriser or pipeline
        One of the five classes of ``sklearn.naive_bayes``; a ``CountVectorizer`` or
        ``TfidfVectorizer``; or a ``Pipeline`` of a vectoriser, an optional
        ``TfidfTransformer`` and a classifier. It is not changed, and nothing is shared
        with it.

    Returns
    -------
    The fastnb class of the same name, or for a pipeline a ``TextNB``. It gives the same
    answers. A classifier's edited attributes are kept, and it can go on learning.

    Raises
    ------
    ValueError
        If a pipeline has an option that ``TextNB`` lacks. The message names it.

    Examples
    --------
    >>> import fastnb
    >>> from sklearn.naive_bayes import MultinomialNB
    >>> fitted = MultinomialNB().fit([[2, 0], [0, 2]], ["a", "b"])
    >>> fastnb.from_sklearn(fitted).predict_proba([[1, 0]])
    array([[0.75, 0.25]])
    """
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
    from sklearn.pipeline import Pipeline

    # By exact type, since a subclass may answer in a way of its own.
    if type(model) in twins():
        return twin_of(model)
    if type(model) in (CountVectorizer, TfidfVectorizer):
        return _vectorizer(model)
    if type(model) is Pipeline:
        return _text_model(model)
    raise TypeError(
        "from_sklearn takes one of the five classes of sklearn.naive_bayes, a "
        f"vectoriser or a text Pipeline, not {type(model).__module__}."
        f"{type(model).__name__}. From a search, pass best_estimator_."
    )


def _vectorizer(model: Any) -> Any:
    model.get_feature_names_out()  # which refuses one that is not fitted
    twin = CLASSES[type(model).__name__](**copy.deepcopy(model.get_params()))
    if weigher := getattr(model, "_tfidf", None):  # it has the parameters as at fit
        twin.set_params(**weigher.get_params())
    twin.vocabulary_ = model.vocabulary_
    twin.fixed_vocabulary_ = model.vocabulary is not None
    if getattr(twin, "use_idf", False):
        twin.idf_ = model.idf_
    return twin


def _text_model(pipeline: Any) -> TextNB:
    from sklearn.feature_extraction import text

    from fastnb._text.pipelines import fit_of, parameters_of

    steps = [
        step.to_sklearn() if type(step) in CLASSES.values() and _is_twin(step) else step
        for _, step in pipeline.steps
        if step not in (None, "passthrough")
    ]
    *before, last = [type(step) for step in steps] or [object]
    if not (last in twins() and last.__name__ in _FOR_TEXT) or before not in (
        [text.CountVectorizer],
        [text.TfidfVectorizer],
        [text.CountVectorizer, text.TfidfTransformer],
    ):
        raise TypeError(
            "A Pipeline must be a CountVectorizer or TfidfVectorizer, an optional "
            f"TfidfTransformer and one of {', '.join(_FOR_TEXT)}, not "
            f"{', '.join(type(step).__name__ for step in steps)}. Otherwise, pass the "
            "Naive Bayes step alone."
        )
    vectorizer, classifier = steps[0], steps[-1]
    matrix = twin_of(classifier)._fitted()
    words = vectorizer.get_feature_names_out().tolist()
    weigher = steps[1] if len(steps) == 3 else getattr(vectorizer, "_tfidf", None)
    parameters = copy.deepcopy(parameters_of(vectorizer, weigher, classifier))
    model = TextNB(alpha=matrix.settings.alpha, **parameters)
    idf = getattr(weigher, "idf_", None) if model.tfidf else None
    return model._adopt(fit_of(matrix, model._settings(), words, idf))


def _is_twin(step: Any) -> bool:
    """Say whether one of fastnb's estimators stands in for scikit-learn's."""
    return type(step).__name__ in ("CountVectorizer", "TfidfVectorizer", *_FOR_TEXT)
