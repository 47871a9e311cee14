"""TextNB learns the same from batches, merges and copies as from one fit."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from text_samples import (
    MODELS,
    TEXTS,
    Y,
    assert_same,
    corpus,
    pipeline,
)

from fastnb import TextNB


@pytest.mark.parametrize("model", MODELS)
def test_threads_and_batches_give_the_same_bits(model, rng):
    texts, y = corpus(3000)
    texts, y, weights = texts * 8, np.tile(y, 8), rng.random(24_000)
    options = {"model": model, "analyzer": "char", "ngram_range": (2, 4)}
    one, *others = (
        TextNB(**options, n_threads=n)
        .fit(texts, y, weights)
        .predict_proba(texts[:3000])
        for n in (1, 2, 5)
    )
    for other in others:
        assert_array_equal(other, one)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("min_df", [1, 2, 0.05])
def test_learning_between_predictions_equals_fit(model, min_df):
    options = {"model": model, "min_df": min_df}
    online = TextNB(**options)
    for row in range(80):
        online.partial_fit(TEXTS[row : row + 1], Y[row : row + 1]).predict_one("wé1")
        if row % 10 == 9:
            assert_same(online, TextNB(**options).fit(TEXTS[: row + 1], Y[: row + 1]))
    online.partial_fit(TEXTS[80:200], Y[80:200]).partial_fit(iter(TEXTS[200:]), Y[200:])
    assert_same(online, pipeline(**options).fit(TEXTS, Y))


def test_a_declared_class_without_documents_is_never_predicted():
    model = TextNB(priors=[0.5, 0.5]).partial_fit(
        ["see you"], ["b"], classes=["a", "b"]
    )
    assert model.predict_proba_one("cash") == {"a": 0, "b": 1}


def test_priors_by_class_wait_for_their_class():
    model = TextNB(priors={"b": 0.75, "a": 0.25}).partial_fit(["see you"], ["b"])
    assert model.predict_proba_one("") == {"b": 1}
    model.partial_fit(["cash"], ["a"])
    assert model.predict_proba_one("") == pytest.approx({"a": 0.25, "b": 0.75})


@pytest.mark.parametrize("model", MODELS)
def test_merge_unites_words_and_classes(model):
    texts = np.array(TEXTS, object)
    first, second = (
        TextNB(model=model, min_df=2).fit(texts[part], Y[part])
        for part in (Y == 1, Y != 1)
    )
    before = pickle.dumps((first, second))
    assert_same(first.merge(second), pipeline(model, min_df=2).fit(TEXTS, Y))
    assert pickle.dumps((first, second)) == before
    with pytest.raises(ValueError, match="different lowercase"):
        first.merge(TextNB(model=model, min_df=2, lowercase=False).fit(TEXTS, Y))


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_copy_learns_on_its_own(duplicate):
    model = TextNB().fit(TEXTS[:99], Y[:99]).partial_fit(TEXTS[99:100], Y[99:100])
    twin = duplicate(model).partial_fit(TEXTS[100:], Y[100:])
    assert_same(twin, pipeline().fit(TEXTS, Y))
    assert_same(model, pipeline().fit(TEXTS[:100], Y[:100]))


def test_parameters_take_effect_at_the_next_fit():
    model = TextNB().fit(TEXTS[1:], Y[1:]).set_params(alpha=5, lowercase=False)
    assert_same(model, pipeline().fit(TEXTS[1:], Y[1:]))
    with pytest.raises(ValueError, match="lowercase has changed"):
        model.partial_fit(TEXTS[:1], Y[:1])
    model.set_params(lowercase=True).partial_fit(TEXTS[:1], Y[:1])
    assert_same(model, pipeline(alpha=5).fit(TEXTS, Y))


def test_priors_in_order_are_scaled_and_wait_for_their_classes():
    model = TextNB(priors=[1, 3]).partial_fit(["see you"], ["b"])
    model.partial_fit(["you too"], ["b"]).partial_fit(["win cash"], ["a"])
    assert_allclose(np.exp(model.class_log_prior_), [0.25, 0.75])
    with pytest.raises(ValueError, match="2 priors for 1 classes"):
        model.fit(["see you"], ["b"])
