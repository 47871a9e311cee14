"""TextNB against scikit-learn's CountVectorizer and its classifiers."""

import copy
import itertools
import pickle
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from fastnb import TextNB, load

MODELS = ["multinomial", "complement", "bernoulli"]
# Case that depends on context or changes length, marks, ligatures, and odd spaces.
AWKWARD = "aab  B_1.'\t\n\0\x1c\x85\xa0\u2003ΣΣσAİßéÅ\u0301\u0345\xadﷺﬁ½中한😀¨ǅ"


def awkward_texts(n, seed=0):
    rng = np.random.default_rng(seed)
    return [
        "".join(AWKWARD[i] for i in rng.integers(0, letters, rng.integers(0, 90)))
        for letters in rng.integers(3, len(AWKWARD) + 1, n)
    ]


def corpus(n, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, n)
    texts = [
        " ".join(f"wé{i + label}" for i in rng.zipf(1.4, rng.integers(0, 20)))
        for label in y
    ]
    return texts, y


TEXTS, Y = corpus(300)
QUERIES = [*corpus(40, seed=1)[0], "", "wé3 " * 5000]


def pipeline(model="multinomial", alpha=1.0, priors=None, **options):
    classifier = getattr(naive_bayes, f"{model.title()}NB")
    return make_pipeline(
        CountVectorizer(**options), classifier(alpha=alpha, class_prior=priors)
    )


def assert_same(model, reference, queries=QUERIES):
    assert_array_equal(model.classes_, reference.classes_)
    assert_allclose(
        model.predict_log_proba(queries),
        reference.predict_log_proba(queries),
        rtol=1e-9,
        atol=1e-9,
    )


def assert_same_counts(texts, holders, **options):
    vectorizer = CountVectorizer(**options)
    counts = vectorizer.fit_transform(texts).sum(axis=0)
    for hold in holders:
        model = TextNB(**options).fit(hold(texts), np.zeros(len(texts)))
        assert model.vocabulary_ == vectorizer.vocabulary_
        assert_array_equal(model.feature_count_, counts)


@pytest.mark.parametrize("analyzer", ["word", "char", "char_wb"])
@pytest.mark.parametrize("ngram_range", [(1, 1), (1, 2), (4, 6)])
@pytest.mark.parametrize("lowercase", [True, False])
@pytest.mark.parametrize("strip_accents", [None, "unicode", "ascii"])
def test_tokens_match(analyzer, ngram_range, lowercase, strip_accents):
    assert_same_counts(
        awkward_texts(120),
        [list, pa.array],
        analyzer=analyzer,
        ngram_range=ngram_range,
        lowercase=lowercase,
        strip_accents=strip_accents,
    )


@pytest.mark.once
@pytest.mark.parametrize("strip_accents", [None, "unicode", "ascii"])
def test_every_character_matches(strip_accents):
    # Beyond these lie only ideographs, private use and unassigned code points.
    points = [*range(0x20100), *range(0x2F800, 0x2FB00), *range(0xE0000, 0xE0200)]
    texts = [
        " ".join(f"aΣ{chr(point)}a {chr(point)}Σ" for point in block)
        for block in np.array_split([*points, 0x10FFFF], 500)
    ]
    assert_same_counts(texts, [list], strip_accents=strip_accents)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alpha": 0.1, "priors": [0.2, 0.3, 0.5]},
        {"min_df": 3},
        {"min_df": 0.02},
        {"ngram_range": (1, 3), "stop_words": ["wé2", "wé4"]},
        {"analyzer": "char_wb", "ngram_range": (2, 3)},
    ],
    ids=str,
)
def test_answers_match_the_pipeline(model, options, rng):
    weights = rng.uniform(0.1, 2, len(Y))
    theirs = pipeline(model, **options)
    theirs.fit(TEXTS, Y, **{f"{model}nb__sample_weight": weights})
    ours = TextNB(model=model, **options).fit(TEXTS, Y, weights)
    assert_same(ours, theirs)
    assert_array_equal(ours.get_feature_names_out(), theirs[0].get_feature_names_out())
    assert_allclose(ours.feature_log_prob_, theirs[1].feature_log_prob_)
    assert_allclose(
        ours.predict_joint_log_proba(QUERIES),
        theirs[1].predict_joint_log_proba(theirs[0].transform(QUERIES)),
    )
    assert [ours.predict_one(text) for text in QUERIES] == list(ours.predict(QUERIES))
    one_by_one = [list(ours.predict_proba_one(text).values()) for text in QUERIES]
    assert_allclose(one_by_one, ours.predict_proba(QUERIES), rtol=1e-12)


def test_sms_spam_matches_the_pipeline(data_dir):
    table = pd.read_csv(
        data_dir / "text/sms_spam.tsv.gz", sep="\t", header=None, quoting=3
    )
    texts, y = table[1][:4000], table[0][:4000]
    assert_same(TextNB().fit(texts, y), pipeline().fit(texts, y), table[1])


def tokenized(texts):
    return [(text and text.split()) or None for text in texts]


HOLDERS = {
    "tuple": tuple,
    "iterator": iter,
    "objects": lambda texts: np.array(texts, object),
    "U": lambda texts: np.array([text or "" for text in texts]),
    "column": lambda texts: np.array(texts, object)[:, None],
    "dict values": lambda texts: dict(enumerate(texts)).values(),
    "pandas": pd.Series,
    "pandas objects": lambda texts: pd.Series(texts, dtype=object),
    "pandas category": lambda texts: pd.Series(texts, dtype="category"),
    "pandas frame": lambda texts: pd.DataFrame({"text": texts}),
    "polars": pl.Series,
    "polars frame": lambda texts: pl.DataFrame({"text": texts}),
    "arrow": lambda texts: pa.chunked_array([texts[:9], texts[9:]]),
    "tokens": tokenized,
    "token iterator": lambda texts: iter(tokenized(texts)),
    "pandas tokens": lambda texts: pd.Series(tokenized(texts)),
    "polars tokens": lambda texts: pl.Series(tokenized(texts)),
    "arrow tokens": lambda texts: pa.array(tokenized(texts)),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_every_container_gives_the_same_bits(hold):
    gapped = [text or None for text in TEXTS]
    expected = TextNB(ngram_range=(1, 2)).fit(TEXTS, Y).predict_proba(TEXTS)
    model = TextNB(ngram_range=(1, 2)).fit(hold(gapped), Y)
    assert_array_equal(model.predict_proba(hold(gapped)), expected)


def test_tokens_are_taken_as_they_are():
    model = TextNB(stop_words={"the"}).fit([["A", "the", "New York"], ["!"]], [0, 1])
    assert list(model.vocabulary_) == ["!", "A", "New York"]
    assert model.predict_one(["!"]) == 1
    with pytest.raises(ValueError, match="analyzer='word'"):
        TextNB(analyzer="char").fit([["ab"]], [0])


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


def test_a_column_of_any_type_may_be_all_missing():
    model = TextNB(analyzer="char").fit(["a", "b", "b"], [0, 1, 1])
    assert model.predict(pl.Series([None], dtype=pl.Float64)).tolist() == [1]


def test_a_stream_is_read_in_batches(monkeypatch, rng):
    monkeypatch.setattr("fastnb._inputs.documents.BATCH_CHARACTERS", 2000)
    order, weights = np.argsort(-Y), rng.random(len(Y))
    texts, labels = itertools.tee((TEXTS[row], Y[row]) for row in order)
    streamed = TextNB().fit(
        (text for text, _ in texts), (label for _, label in labels), weights[order]
    )
    whole = TextNB().fit(TEXTS, Y, weights)
    assert_same(streamed, whole)
    assert_same(TextNB().fit(iter(TEXTS), Y, iter(weights)), whole)
    assert_array_equal(whole.predict(iter(TEXTS)), whole.predict(TEXTS))
    assert whole.predict_proba(iter([])).shape == (0, 3)


def test_a_stream_shows_progress_on_a_terminal(monkeypatch):
    counted = []
    monkeypatch.setattr("tqdm.tqdm.update", lambda bar, n: counted.append(n))
    TextNB().fit(iter(TEXTS), Y)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    TextNB().fit(iter(TEXTS), Y)
    assert counted == [len(TEXTS)]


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


def test_a_document_of_weight_zero_does_not_exist():
    model = TextNB(min_df=0.5).fit(["aa", "bb", "cc", "cc"], [0, 1, 1, 1], [1, 1, 0, 0])
    assert list(model.vocabulary_) == ["aa", "bb"]


@pytest.mark.parametrize("model", MODELS)
def test_degenerate_models_give_probabilities(model):
    unsmoothed = TextNB(model=model, alpha=0).fit(["aa", "bb"], [0, 1])
    assert_allclose(unsmoothed.predict_proba(["bb", "aa bb"]), [[0, 1], [0.5, 0.5]])
    with pytest.warns(UserWarning, match="vocabulary is empty"):
        empty = TextNB(model=model).fit(["a", None], [0, 1])
    assert_allclose(empty.predict_proba(["aa"]), [[0.5, 0.5]])
    assert empty.partial_fit(["aa", "bb"], [1, 0]).predict_one("aa") == 1


def test_long_documents_and_tokens():
    token = "x" * 1_000_000
    model = TextNB().fit([f"{token} {token}y", "ﷺ ab " * 100_000], [0, 1])
    assert model.feature_count_.tolist() == [[0, 1, 1], [100_000, 0, 0]]
    assert model.predict([token, "ab"]).tolist() == [0, 1]


BROKEN_UTF8 = pa.array([b"new \xff"]).view(pa.string())


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        ("new", [0], None, r"Pass \[text\]"),
        (b"new", [0], None, "Decode"),
        (["new", b"new"], [0, 1], None, "row 1, not bytes. Decode"),
        (["new", 7], [0, 1], None, "row 1, not int"),
        ([["new"], "new"], [0, 1], None, "list of tokens in row 1"),
        ([["new", 7]], [0], None, "Tokens must be str"),
        (np.ones((1, 2)), [0], None, "one column"),
        (None, [0], None, "collection of documents"),
        ({"text": ["new"]}, [0], None, "not dict"),
        (BROKEN_UTF8, [0], None, "UTF-8"),
        ([], [], None, "0 documents"),
        (["new"], [0, 1], None, "inconsistent numbers"),
        (iter(["new"]), [0, 1], None, "y has more"),
        (iter(["new"]), iter([]), None, "y has fewer"),
        (["new"], ["label"], None, "Mix of label"),
        (["new"], [0], [-1], "Negative"),
        (iter(["new"]), [0], [0], "non-zero"),
        (["new new"], [0], [1e308], "overflow"),
    ],
)
def test_bad_input_changes_nothing(X, y, weights, message):
    model = TextNB().fit(TEXTS, Y)
    before = pickle.dumps(model)
    with pytest.raises((TypeError, ValueError), match=message):
        model.partial_fit(X, y, sample_weight=weights)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("model", "gaussian"),
        ("alpha", -1),
        ("analyzer", str.split),
        ("ngram_range", (2, 1)),
        ("ngram_range", 2),
        ("strip_accents", True),
        ("stop_words", "english"),
        ("min_df", 0),
        ("min_df", 1.5),
        ("priors", [1]),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        TextNB(**{name: value}).fit(TEXTS, Y)


def test_parameters_take_effect_at_the_next_fit():
    model = TextNB().fit(TEXTS[1:], Y[1:]).set_params(alpha=5, lowercase=False)
    assert_same(model, pipeline().fit(TEXTS[1:], Y[1:]))
    with pytest.raises(ValueError, match="lowercase has changed"):
        model.partial_fit(TEXTS[:1], Y[:1])
    model.set_params(lowercase=True).partial_fit(TEXTS[:1], Y[:1])
    assert_same(model, pipeline(alpha=5).fit(TEXTS, Y))


def test_many_threads_predict_at_once():
    texts = awkward_texts(300)
    model = TextNB(analyzer="char").fit(texts, Y)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model.predict_proba, [texts] * 16))
    assert all(np.array_equal(result, results[0]) for result in results)


def test_model_selection():
    assert_allclose(
        cross_val_score(make_pipeline(TextNB()), TEXTS, Y, scoring="neg_log_loss"),
        cross_val_score(pipeline(), TEXTS, Y, scoring="neg_log_loss"),
    )
    search = GridSearchCV(TextNB(), {"min_df": [1, 100]}).fit(pd.Series(TEXTS), Y)
    assert search.best_estimator_.min_df == search.best_params_["min_df"]
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_spam_filter_example(tmp_path, monkeypatch, capsys):
    path = tmp_path / "messages.tsv"
    path.write_text("spam\twin cash\nham\tsee you\n\n" * 10)
    monkeypatch.setattr("sys.argv", ["spam_filter.py", str(path), "Cash!"])
    example = Path(__file__).parents[1] / "examples/spam_filter.py"
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [
        "Accuracy on 4 held-out messages: 100.0%",
        "spam (91.7%): Cash!",
    ]


def test_priors_in_order_are_scaled_and_wait_for_their_classes():
    model = TextNB(priors=[1, 3]).partial_fit(["see you"], ["b"])
    model.partial_fit(["you too"], ["b"]).partial_fit(["win cash"], ["a"])
    assert_allclose(np.exp(model.class_log_prior_), [0.25, 0.75])
    with pytest.raises(ValueError, match="2 priors for 1 classes"):
        model.fit(["see you"], ["b"])


def test_an_assigned_prior_changes_predictions_and_is_saved(tmp_path):
    model = TextNB().fit(["see you", "win cash"], [0, 1])
    model.predict([""])
    model.class_log_prior_ = np.log([0.9, 0.1])
    model.save(tmp_path / "model.fnb")
    for each in model, load(tmp_path / "model.fnb"):
        assert_allclose(each.predict_proba([""]), [[0.9, 0.1]])
