"""``predictor()`` from Python: its answers, its independence and its refusals."""

import datetime
import pickle
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from frozen_samples import CASES, ODD_WORDS, answers, case
from numpy.testing import assert_allclose, assert_array_equal
from samples import MODELS, each, sample
from scipy import sparse
from subjects import CLASSES, every_subject

from fastnb import CategoricalNB, GaussianNB, MultinomialNB, NaiveBayes, TextNB


def assert_answers(model, X, labels, shares):
    expected = model.predict_proba(X)
    assert_allclose(shares, expected, rtol=1e-9, atol=1e-12)
    # Rounding decides between classes that tie.
    tied = np.isclose(expected, expected.max(axis=1, keepdims=True)).sum(axis=1) > 1
    assert_array_equal(labels[~tied], model.predict(X)[~tied])


@pytest.mark.parametrize("name", CASES)
def test_answers_are_those_of_the_model(name):
    model, predictor, X = case(name)
    labels, shares = answers(model, predictor, X)
    assert_answers(model, X, labels, shares)
    assert labels.tolist() == list(map(model.predict_one, X))
    if "lognormal" not in name:  # NumPy's logarithm is not quite C's
        alone = [list(model.predict_proba_one(x).values()) for x in X]
        assert_array_equal(shares, alone)


@pytest.mark.parametrize("name", [name for name in CASES if "NB" in name])
def test_sparse_rows_in_any_order_and_with_repeats(name, rng):
    model, predictor, X = case(name)
    rows, shares = sparse.csr_array(X), np.empty((2, len(X), predictor.n_classes))
    codes = [predictor.classify(rows[[i]], out) for i, out in enumerate(shares[0])]
    assert_answers(model, rows, predictor.classes_[codes], shares[0])
    for x, out in zip(X, shares[1], strict=True):
        columns = rng.permutation(np.repeat(x.nonzero()[0], 2))
        predictor.classify_sparse(columns, x[columns] / 2, out)
    assert_allclose(shares[1], shares[0], rtol=1e-9, atol=1e-12)


@each(MODELS)
def test_agrees_with_scikit_learn(Model, rng):
    naive_bayes = pytest.importorskip("sklearn.naive_bayes")
    X, y = sample(Model, rng, 90, 19, 7)
    model, theirs = Model().fit(X, y), getattr(naive_bayes, Model.__name__)().fit(X, y)
    assert_answers(theirs, X, *answers(model, model.predictor(), X))


def test_the_first_class_wins_a_tie():
    predictor = MultinomialNB().fit([[0, 9]] + [[1, 1]] * 5, range(6)).predictor()
    assert predictor.classify([3, 0]) == 1


@every_subject
def test_stays_as_it_was_while_the_model_learns(subject, rng):
    model, X = subject.fitted(), subject.queries()
    model.predict(X)
    predictor = model.predictor()
    before = answers(model, predictor, X)
    assert not model._fit.borrowers  # which would make each update copy the model
    for labels in ["b"], ["d"], CLASSES * 30:
        model.partial_fit(*subject.batch(rng, labels, reach=3)).predict(X)
    model.classes_ = ["x", "y", "z"]
    for found, expected in zip(answers(model, predictor, X), before, strict=True):
        assert_array_equal(found, expected)
    assert_answers(model, X, *answers(model, model.predictor(), X))


def test_follows_assigned_attributes(rng):
    X, y = sample(GaussianNB, rng)
    model = GaussianNB().fit(X, y)
    model.theta_, model.class_prior_ = model.theta_[::-1], [0, 0.9, 0.1]
    assert_answers(model, X, *answers(model, model.predictor(), X))


def test_threads_share_one():
    model, predictor, X = case("text, n-grams")
    long = [text * 400 for text in X[:16]]  # long enough to release the GIL
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(predictor.classify, long)) == model.predict(long).tolist()


def test_code_matches_as_predict_does():
    day = datetime.datetime(1970, 1, 2)
    table = {
        "coat": ["Soft", "rough"] * 2,
        "dose": [0.1, 30, 0.1, 7],
        "serial": [2**60, 2**60 + 1] * 2,
        "either": [1, "one"] * 2,
        "born": [day, day, day, day + datetime.timedelta(1)],
    }
    kinds = {"dose": "categorical", "serial": "categorical", "either": "categorical"}
    model = NaiveBayes(distributions=kinds).fit(table, [0, 1, 0, 1])
    code = model.predictor().code
    assert code("coat", " soft ") == code("coat", "Soft") == code(0, "Soft") >= 0
    assert code("coat", "wiry") < 0
    assert np.isnan([code("coat", None), code("coat", ""), code("dose", None)]).all()
    assert (code("dose", 30), code("born", day)) == (30, 86400)
    assert code("serial", 2**60) != code("serial", 2**60 + 1)
    records = pd.DataFrame(table).astype(object).to_dict("records")
    records += [records[0] | {"dose": x} for x in (np.float32(0.1), 1, 99, None, "x")]
    assert_answers(model, records, *answers(model, model.predictor(), records))
    with pytest.raises(ValueError, match="no column 'fur'"):
        code("fur", "soft")
    with pytest.raises(TypeError, match="Only NaiveBayes"):
        case("text, plain")[1].code(0, "soft")


def test_numbers_that_are_categories_need_no_codes(rng):
    X, y = rng.choice([30, 2, 0.5, -7, np.nan], (60, 4)), np.arange(60) % 3
    model = NaiveBayes(distributions="categorical").fit(X, y)
    X[::7] = 1
    predictor, shares = model.predictor(), np.empty((60, 3))
    codes = np.array(list(map(predictor.classify, X, shares)))
    assert_answers(model, X, codes, shares)


@pytest.mark.once
def test_text_is_normalised_as_python_does(rng):
    """Only a word in its normal form is known, and each is its own class."""
    letters = "aeoAuqßκαωيהकडெேେᄀ하각か\u212b\u1e69\u1f82\u0958\ufb2c\U00011099"
    marks = (
        "\u0301\u0308\u0323\u0307\u0327\u031b\u0345\u0313\u0344\u05bc\u05c1\u0654"
        "\u093c\u094d\u0bbe\u0bd7\u0b3e\u1161\u11a8\u0f73\u0f71\U000110ba"
    )
    pieces = [*letters.replace("か", ""), *marks, *marks]
    words = ["xx" + "".join(rng.choice(pieces, rng.integers(1, 7))) for _ in range(999)]
    words.append("xxa" + "\u0301\u0323" * 300)
    normal = [unicodedata.normalize("NFC", word) for word in words]
    model = TextNB(lowercase=False, alpha=0).fit(words, normal)
    assert set(model.vocabulary_) == set(normal)
    predictor = model.predictor()
    found = [predictor.classify(word.encode()) for word in words]
    assert predictor.classes_[found].tolist() == normal


@pytest.mark.once
def test_any_character_is_read_as_it_was_before_a_predictor_existed(run_python):
    code = f"""
        import fastnb
        points = [*range(0x80, 0xD800, 409), *range(0xE000, 0x110000, 9001)]
        texts = [f"AΣ{{chr(point) * 2}}b" for point in points] + {ODD_WORDS!a}
        def learned():
            model = fastnb.TextNB(**options).fit(texts, [0] * len(texts))
            return ascii(list(model.vocabulary_))
        for options in {{}}, {{"analyzer": "char", "ngram_range": (2, 2)}}:
            BEFORE
            print(learned())
    """
    freeze = "fastnb.TextNB(**options).fit(['to be'], [0]).predictor()"
    lazily, at_once = (run_python(code.replace("BEFORE", s)) for s in ("pass", freeze))
    assert lazily == at_once


@pytest.mark.parametrize(
    ("Model", "row", "message"),
    [
        (GaussianNB, [np.nan, 0], "NaN"),
        (MultinomialNB, [np.inf, 0], "infinity"),
        (GaussianNB, [1e200, 0], "overflow"),
        (CategoricalNB, [-1, 0], "negative"),
        (CategoricalNB, [0.5, 0], "code"),
        (GaussianNB, [0, 0, 0], "Expected 2 columns"),
        (GaussianNB, [[0, 0]], "one row"),
        (GaussianNB, sparse.eye_array(2), "one row"),
    ],
)
def test_bad_values_raise(Model, row, message):
    predictor = Model().fit([[0, 1], [1, 2], [2, 0], [3, 1]], [0, 0, 1, 1]).predictor()
    with pytest.raises(ValueError, match=message):
        predictor.classify(row, out := np.zeros(2))
    assert not out.any()


def test_other_mistakes_raise():
    matrix, text = case("GaussianNB, 3 classes")[1], case("text, plain")[1]
    table, row = case("table, lognormal")[1], np.ones(7)
    for error, message, call in [
        (TypeError, "by position", lambda: matrix.classify(pd.Series(row))),
        (TypeError, "code", lambda: matrix.classify(["1"] * 7)),
        (ValueError, "out must", lambda: matrix.classify(row, np.zeros(2))),
        (ValueError, "out must", lambda: matrix.classify(row, np.zeros(3, "f4"))),
        (ValueError, "not have", lambda: matrix.classify_sparse([2**32], [1])),
        (ValueError, "not have", lambda: matrix.classify_sparse([7], [1])),
        (ValueError, "2 values", lambda: matrix.classify_sparse([1], [1, 1])),
        (TypeError, "integers", lambda: matrix.classify_sparse([0.5], [1])),
        (TypeError, "str or UTF-8", lambda: text.classify(["to", "be"])),
        (ValueError, "UTF-8", lambda: text.classify(b"\xff")),
        (TypeError, "sparse", lambda: table.classify_sparse([1], [1])),
        (ValueError, "classify_mixed", lambda: table.classify(row)),
        (ValueError, "lognormal", lambda: table.classify_mixed(0 * row, [""])),
        (ValueError, "code", lambda: table.classify_mixed(99 * row, [""])),
        (TypeError, "Send the model", lambda: pickle.dumps(matrix)),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_what_needs_python_is_refused_by_name():
    with pytest.raises(ValueError, match=r"token_pattern='[^']+', which needs Python"):
        TextNB(token_pattern=r"\S+").fit(["to be"], [0]).predictor()
    with pytest.raises(ValueError, match="the model learned from lists of tokens"):
        TextNB().fit([["to", "be"]], [0]).predictor()
    model = NaiveBayes(distributions={"tags": "text"})
    with pytest.raises(ValueError, match="column 'tags' learned from lists of tokens"):
        model.fit({"tags": [["to", "be"], ["or", "not"]]}, [0, 1]).predictor()
    with pytest.raises(ValueError, match="not fitted"):
        TextNB().predictor()
