"""forget, decay and prune, where the contract's random histories do not reach."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from round_trips import through_file, through_pickle
from samples import assert_close
from scipy import sparse
from sizes import SIZES, pretend
from subjects import CLASSES, assert_same_state, every_subject, state

from fastnb import (
    BernoulliNB,
    CategoricalNB,
    GaussianNB,
    MultinomialNB,
    NaiveBayes,
    TextNB,
)

pytestmark = pytest.mark.once
every_size = pytest.mark.parametrize("size", SIZES)


def stored(model):
    model.save(file := io.BytesIO())
    return file.getvalue() + pickle.dumps(model)


@every_size
def test_what_is_forgotten_leaves_the_file(size, monkeypatch):
    pretend(size, monkeypatch)
    shop = pd.Categorical(["near", "far", "hideaway"], ordered=True)
    rows = pd.DataFrame({"shop": shop, "note": ["hi there", "hi", "hi password"]})
    for model, X in [
        (NaiveBayes(distributions={"note": "text"}), rows),
        (TextNB(), rows["note"]),
    ]:
        for last in "b", "secret":
            model.fit(X, ["a", "b", last])
            assert b"password" in stored(model)
            model.forget(X[2:], [last])
            assert model.classes_.tolist() == ["a", "b"]
            for word in b"password", b"hideaway", b"secret":
                assert word not in stored(model)
            assert b"password" not in stored(model.merge(model))


TEXTS, TAGS = ["win cash", "win now", "see you"], ["spam", "spam", "ham"]
PETS = {
    "kg": [3.0, 5, 20, 30],
    "fur": ["soft", None, "wiry", "soft"],
    "n": [1, 2, 0, 9],
}
KINDS = ["cat", "cat", "dog", "dog"]
CODES = [[0, 1], [1, 1], [2, 0], [2, 1]]


def pet(**changes):
    return [{"kg": 3.0, "fur": "soft", "n": 1} | changes]


@every_size
@pytest.mark.parametrize(
    ("model", "X", "y", "row", "label", "cause"),
    [
        (TextNB(), TEXTS, TAGS, ["win big"], "spam", "token 'big'"),
        (
            TextNB(),
            TEXTS,
            TAGS,
            ["win you"],
            "spam",
            "token 'you' for the class 'spam'",
        ),
        (TextNB(), TEXTS, TAGS, ["see"], "ham", "rows for the class 'ham'"),
        (TextNB(), TEXTS, TAGS, ["see you"], "eggs", "class 'eggs'"),
        (TextNB(model="bernoulli"), TEXTS, TAGS, ["cash"], "spam", "token 'win'"),
        (NaiveBayes(), PETS, KINDS, pet(fur="wiry"), "cat", "'wiry' in column 'fur'"),
        (NaiveBayes(), PETS, KINDS, pet(fur="bald"), "cat", "'bald' in column 'fur'"),
        (
            NaiveBayes(),
            PETS,
            KINDS,
            pet(kg=9),
            "cat",
            "column 'kg' for the class 'cat'",
        ),
        (NaiveBayes(), PETS, KINDS, pet(kg=None), "cat", "column 'kg'"),
        (NaiveBayes(), PETS, KINDS, pet(kg=20, fur=None), "dog", "column 'fur'"),
        (
            MultinomialNB(),
            CODES,
            KINDS,
            [[2, 0]],
            "cat",
            "column 0 for the class 'cat'",
        ),
        (BernoulliNB(), CODES, KINDS, [[1, 0]], "cat", "column 1"),
        (CategoricalNB(), CODES, KINDS, [[0, 0]], "cat", "code 0 in column 1"),
        (CategoricalNB(), CODES, KINDS, [[7, 1]], "cat", "column 0"),
        (GaussianNB(), CODES, KINDS, [[0, 2]], "cat", "column 1"),
    ],
)
def test_rows_that_were_not_learned(model, X, y, row, label, cause, size, monkeypatch):
    pretend(size, monkeypatch)
    before = stored(model.fit(X, y).decay(1))
    model.partial_fit(X, y, sample_weight=np.zeros(len(y)))
    with pytest.raises(ValueError, match=f"cannot have learned.*{cause}"):
        model.forget(row, [label])
    assert stored(model) == before


@every_subject
def test_forgetting_every_row_leaves_an_unfitted_model(subject, rng):
    batch = subject.batch(rng, CLASSES * 3)
    model = subject.new().fit(*batch).forget(*batch)
    with pytest.raises(ValueError, match="not fitted"):
        model.predict(batch[0])
    queries = subject.queries()
    expected = state(subject.new().fit(*batch), queries)
    assert_same_state(state(model.partial_fit(*batch, CLASSES), queries), expected)


def test_a_class_that_the_user_named_stays():
    told = through_file(MultinomialNB().partial_fit(CODES, KINDS, ["cat", "dog"]))
    for model in [
        told,
        MultinomialNB(class_prior=[0.5, 0.5]).fit(CODES, KINDS),
        NaiveBayes(costs={("cat", "dog"): 3}).fit(CODES, KINDS),
    ]:
        model.forget(CODES[2:], KINDS[2:])
        assert model.class_count_.tolist() == [2, 0]
        assert through_file(model).predict(CODES).tolist() == ["cat"] * 4
        assert model.partial_fit(CODES[2:], KINDS[2:]).class_count_.tolist() == [2, 2]
    model = through_file(MultinomialNB().fit(CODES, KINDS))
    assert model.forget(CODES[2:], KINDS[2:]).classes_.tolist() == ["cat"]


def test_costs_keep_only_the_classes_that_they_name():
    model = TextNB(costs={("a", "b"): 3}).fit(["aa", "bb", "cc"], ["a", "b", "c"])
    assert model.forget(["bb", "cc"], ["b", "c"]).classes_.tolist() == ["a", "b"]


def test_tiny_numbers_are_not_taken_for_zeros(rng):
    y = np.arange(40) % 2
    X = rng.normal(5 + 3 * y)[:, None] * 1e-11
    model, expected = NaiveBayes().fit(X, y), NaiveBayes().fit(X[1:], y[1:])
    assert_close(model.forget(X[:1], y[:1]).predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("stray", [0.5, -1, 99, 999_999])
def test_a_column_is_binary_again_without_its_stray_value(stray, rng):
    X, y = rng.integers(2, size=(200, 1)), np.arange(200) % 2
    model = NaiveBayes().fit(X, y).partial_fit([[stray]], [0]).forget([[stray]], [0])
    assert_close(model.predict_proba(X), NaiveBayes().fit(X, y).predict_proba(X))


@every_subject
def test_a_row_is_forgotten_from_a_class_that_had_all_but_decayed(subject, rng):
    model = subject.new().partial_fit(*subject.batch(rng, CLASSES * 4), CLASSES)
    kept, wrong = subject.batch(rng, CLASSES[1:] * 4), subject.batch(rng, CLASSES[:1])
    model.decay(1e-12).partial_fit(*kept).partial_fit(*wrong).forget(*wrong)
    assert_close(through_file(model).class_count_[::-1].cumsum()[[1, -1]], [8, 8])


def test_a_faded_class_may_have_had_the_only_spread():
    model = GaussianNB().fit([[1], [2], [0], [0]], [0, 0, 1, 1]).decay(1e-12)
    assert model.partial_fit([[0]], [0]).forget([[0]], [0]).classes_.tolist() == [1]


def test_a_model_is_saved_after_forgetting_a_heavy_row(rng):
    X, y = rng.random((4, 9)), [0, 0, 1, 1]
    model = MultinomialNB().fit(X, y).partial_fit(X[:1], [0], sample_weight=[7.1e11])
    model = through_file(model.forget(X[:1], [0], [7.1e11]))
    assert_close(np.exp(model.feature_log_prob_).sum(axis=1), [1, 1], 1e-6)


def test_rounding_does_not_become_a_missing_value(rng):
    X, y = {"c": rng.choice(list("abcdefg"), 60)}, np.arange(60) % 2
    light, heavy = rng.uniform(1, 2, 60), rng.uniform(1e7, 2e7, 60)
    model = NaiveBayes(missing="evidence").fit(X, y, light)
    model.partial_fit(X, y, sample_weight=heavy).forget(X, y, heavy)
    assert list(through_file(model).tables()) == ["c"]


@pytest.mark.parametrize("constant", [0, 7, 0.3, 1.7e9 + 0.1])
def test_rounding_does_not_become_evidence(constant, rng):
    """Once its odd values are forgotten, a column is constant in every class."""
    y, weights = np.arange(60) % 3, rng.uniform(0.1, 3, 60)
    X = np.column_stack([rng.normal(y), np.full(60, float(constant))])
    X[30:, 1] += rng.normal(0, 50, 30)
    model = NaiveBayes().fit(X, y, weights)
    for row in range(30, 60):
        model.forget(X[row, None], y[row, None], weights[row, None])
    expected = NaiveBayes().fit(X[:30], y[:30], weights[:30])
    assert model.distributions_ == expected.distributions_
    assert_close(through_file(model).predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("Model", [GaussianNB, NaiveBayes])
def test_an_outlier_is_forgotten_or_refused(Model, rng):
    X, y = rng.normal(size=(200, 2)), np.arange(200) % 2
    model = Model().fit(X, y)
    expected = model.predict_proba(X)
    model.partial_fit([[0, 1e5]], [1]).forget([[0, 1e5]], [1])
    assert_close(model.predict_proba(X), expected, 1e-6)
    with pytest.raises(ValueError, match=r"column 1 are so large.*Fit again"):
        model.partial_fit([[0, 1e10]], [1]).forget([[0, 1e10]], [1])


@pytest.mark.parametrize("Model", [GaussianNB, NaiveBayes])
@pytest.mark.parametrize("label", [0, 1])
def test_one_outlier_does_not_hide_the_loss_from_another(Model, label, rng):
    model = Model().fit(rng.normal(size=(200, 1)), np.arange(200) % 2)
    model.partial_fit([[1e10], [1e6]], [1, label]).forget([[1e10]], [1])
    for each in model, through_file(model), model.merge(model).decay(0.5):
        with pytest.raises(ValueError, match="lost in rounding"):
            each.forget([[1e6]], [label])


def test_whole_counts_are_exact_at_any_size():
    model = MultinomialNB().fit([[1e14, 1], [1, 1]], [0, 0]).forget([[1e14, 1]], [0])
    assert model.feature_count_.tolist() == [[1, 1]]


@pytest.mark.parametrize("Model", [CategoricalNB, GaussianNB])
def test_zeros_are_the_same_whether_stored_or_not(Model, rng):
    X, y = rng.binomial(3, 0.01, (30, 900)), np.arange(30) % 6
    expected = Model().fit(X[2:], y[2:]).predict_log_proba(X)
    for learned in np.asarray, sparse.csr_array:
        model = Model().fit(learned(X), y).forget(X[:1], y[:1])
        model.forget(sparse.csr_array(X[1:2]), y[1:2])
        assert_close(model.predict_log_proba(X), expected, 1e-6)


def test_forgotten_spelling_matches_loosely_again():
    model = NaiveBayes().fit({"c": ["red", "blue"]}, [0, 1])
    assert model.predict_one({"c": "RED"}) == 0
    with pytest.warns(UserWarning, match="both"):
        model.partial_fit([{"c": "Red"}], [1])
    assert model.predict_one({"c": "Red"}) == model.predict_one({"c": "RED"}) == 1
    model.forget([{"c": "Red"}], [1])
    assert model.predict({"c": ["Red", "RED", "BLUE"]}).tolist() == [0, 0, 1]


@every_size
def test_a_sliding_window_keeps_its_size(size, rng, monkeypatch):
    pretend(size, monkeypatch)
    texts = [f"id{i} w{i % 7} often" for i in range(300)]
    y, weights = np.arange(300) % 2, rng.uniform(0.1, 2, 300)
    model = TextNB().fit(texts[:10], y[:10], weights[:10])
    for new in range(10, 300):
        model.partial_fit([texts[new]], y[new, None], sample_weight=weights[new, None])
        model.forget([texts[new - 10]], y[new - 10, None], weights[new - 10, None])
        model.predict_one(texts[new])
    assert len(model._fit.statistics.vocabulary) < 50
    expected = TextNB().fit(texts[-10:], y[-10:], weights[-10:])
    assert model.vocabulary_ == expected.vocabulary_
    assert_same_state(state(model, texts[-16:]), state(expected, texts[-16:]))


def test_a_row_can_go_a_part_of_its_weight_at_a_time():
    model = TextNB().fit(["aa", "bb", "bb"], [0, 0, 1], [3, 1, 1])
    for left in 2, 1:
        model = through_file(model.forget(["aa"], [0]))
        assert model.feature_count_.tolist() == [[left, 1], [0, 1]]
    assert list(model.forget(["aa"], [0]).vocabulary_) == ["bb"]


@every_subject
@pytest.mark.parametrize("size", ["small", "listed"])
def test_decay_does_not_underflow(subject, size, rng, monkeypatch):
    pretend(size, monkeypatch)
    model, queries = subject.fitted(), subject.queries()
    shares = model.class_count_ / model.class_count_.sum()
    for _ in range(30):
        model.decay(1e-25)
    assert_close(model.class_count_ / model.class_count_.sum(), shares)
    for _ in range(15):  # now one class alone is kept fresh
        assert_close(model.predict_proba(queries).sum(axis=1), np.ones(9))
        model.decay(1e-25).partial_fit(*subject.batch(rng, CLASSES[:1] * 3))
    assert model.class_count_.all()
    assert_same_state(state(through_file(model), queries), state(model, queries))


def test_decay_alone_keeps_gaussians(rng):
    model = GaussianNB().fit(rng.normal(size=(50, 3)), np.arange(50) % 2)
    mean, variance = model.theta_, model.var_
    for _ in range(2000):
        model.decay(0.5)
    assert_close(model.theta_, mean)
    assert_close(model.var_, variance)


@pytest.mark.parametrize("factor", [0, -1, 1.5, np.nan, np.inf, "0.5", None, True])
def test_bad_factors(factor):
    with pytest.raises(ValueError, match="above 0 and at most 1"):
        TextNB().fit(TEXTS, TAGS).decay(factor)


@pytest.mark.parametrize("method", ["forget", "decay"])
def test_models_that_need_all_rows_refuse(method):
    for model in TextNB(tfidf=True), TextNB.auto(), NaiveBayes.auto():
        with pytest.raises(ValueError, match=f"{method} is not possible with"):
            getattr(model, method)
        assert not hasattr(model, method)


@every_size
def test_prune(size, monkeypatch):
    pretend(size, monkeypatch)
    texts = ["card 4111 the", "card lost the", "the lost dog", "the dog"]
    model = TextNB(min_df=2, max_df=0.9).fit(texts, [0, 0, 1, 1])
    expected = state(model, texts)
    assert b"4111" in stored(model)
    assert b"4111" not in stored(model.prune())
    for each in model, through_file(model), through_pickle(model):
        assert_same_state(state(each, texts), expected)
        # A message can still be corrected, though some of its tokens are gone.
        each.forget(texts[:1], [0]).partial_fit(texts[:1], [1])
        assert each.feature_count_.tolist() == [[1, 0, 1], [1, 2, 1]]


def test_a_pruned_token_that_returns_owes_nothing_to_its_old_document():
    model = TextNB(min_df=2).fit(["aa rare", "aa", "aa"], [0, 0, 1]).prune()
    model.partial_fit(["rare", "rare"], [1, 1]).forget(["aa rare"], [0])
    assert model.feature_count_.tolist() == [[1, 0], [1, 2]]
