"""TextNB's options give the pipeline's answers, and it converts to and from one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from round_trips import through_file
from sklearn import naive_bayes
from sklearn.base import clone
from sklearn.feature_extraction import text
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from text_samples import MODELS, QUERIES, TEXTS, Y, assert_same

import fastnb
from fastnb import FastNBWarning, TextNB

pytestmark = pytest.mark.once

OPTIONS = [
    {},
    {"binary": True},
    {"max_df": 0.2, "min_df": 2},
    {"max_features": 100, "ngram_range": (1, 2)},
    {"max_features": 60, "binary": True, "max_df": 90},
    {"sublinear_tf": True, "min_df": 3},
    {"tfidf": True, "stop_words": "english", "token_pattern": r"\w+"},
    {"tfidf": True, "sublinear_tf": True, "max_features": 150, "max_df": 0.3},
    {"tfidf": True, "binary": True, "analyzer": "char_wb", "ngram_range": (2, 3)},
]
every_option = pytest.mark.parametrize("options", OPTIONS, ids=str)
every_model = pytest.mark.parametrize("model", MODELS)


def pipeline(model="multinomial", tfidf=False, sublinear_tf=False, **options):
    vectorizer = text.CountVectorizer(**options)
    if tfidf or sublinear_tf:
        weighing = {"use_idf": tfidf, "norm": "l2" if tfidf else None}
        vectorizer = text.TfidfVectorizer(
            sublinear_tf=sublinear_tf, **weighing, **options
        )
    return make_pipeline(vectorizer, getattr(naive_bayes, f"{model.title()}NB")())


@every_model
@every_option
def test_answers_match_and_convert(model, options, rng):
    weights = rng.uniform(0.01, 1, len(Y))
    ours, theirs = (
        TextNB(model=model, **options).fit(TEXTS, Y, weights),
        pipeline(model, **options),
    )
    theirs.fit(TEXTS, Y, **{f"{model}nb__sample_weight": weights})
    assert ours.vocabulary_ == theirs[0].vocabulary_
    assert_allclose(ours.feature_count_, theirs[-1].feature_count_)
    taken = fastnb.from_sklearn(theirs)
    for each in ours, through_file(ours), ours.to_sklearn(), through_file(taken):
        assert_same(each, theirs)
    assert_same(taken.to_sklearn(), theirs)
    assert_same(clone(taken).fit(TEXTS, Y, weights), theirs)


@every_model
@every_option
def test_cross_validation_matches(model, options):
    folds = KFold(3, shuffle=True, random_state=0)
    ours = TextNB(model=model, **options)
    report = fastnb.evaluate(ours, TEXTS, Y, cv=folds, scoring="log_loss")
    losses = cross_val_score(
        pipeline(model, **options), TEXTS, Y, cv=folds, scoring="neg_log_loss"
    )
    assert_allclose(report.table["log_loss"][0], -losses.mean())


@every_option
def test_explanations_add_up(options):
    model = TextNB(calibrate=True, **options).fit(TEXTS, Y)
    best = np.sort(model.predict_log_proba(QUERIES[:9]))
    assert_allclose(model.explain(QUERIES[:9]).log_odds, best[:, -1] - best[:, -2])


@every_option
def test_an_option_streams_or_is_refused_by_name(options):
    whole, model = TextNB(**options).fit(TEXTS, Y), TextNB(**options)
    if name := next((n for n in ("tfidf", "max_features") if n in options), None):
        for learn in lambda: model.fit(iter(TEXTS), Y), lambda: whole.merge(whole):
            with pytest.raises(ValueError, match=name):
                learn()
        with pytest.raises(ValueError, match=name):
            whole.set_params(tfidf=False, max_features=None).partial_fit(TEXTS, Y)
        return
    for rows in np.array_split(np.arange(len(Y)), 30):
        model.partial_fit([TEXTS[row] for row in rows], Y[rows]).predict(QUERIES[:1])
    assert_same(model, whole)


@pytest.mark.parametrize("name", ["binary", "sublinear_tf"])
def test_counts_of_two_kinds_do_not_mix(name):
    model = TextNB().fit(TEXTS, Y).set_params(**{name: True})
    with pytest.raises(ValueError, match=f"{name} has changed"):
        model.partial_fit(TEXTS, Y)


@pytest.mark.parametrize("texts", [["ab", "cd", "ef"], ["", "", None]])
def test_no_words_are_left(texts):
    with pytest.warns(FastNBWarning, match="empty"):
        model = TextNB(tfidf=True, min_df=2).fit(texts, [0, 1, 1])
    assert_allclose(through_file(model).predict_proba(["ab"]), [[1 / 3, 2 / 3]])


@pytest.mark.parametrize(
    "steps",
    [
        [text.CountVectorizer(), text.TfidfTransformer(), naive_bayes.ComplementNB()],
        [text.CountVectorizer(), None, naive_bayes.MultinomialNB(fit_prior=False)],
        [text.CountVectorizer(binary=True), naive_bayes.BernoulliNB(binarize=None)],
        [fastnb.TfidfVectorizer(), fastnb.MultinomialNB(class_prior=[0.1, 0.2, 0.7])],
    ],
)
def test_other_pipelines(steps):
    theirs = make_pipeline(*steps).fit(TEXTS, Y)
    theirs[-1].classes_ = np.array(["z", "y", "x"])
    ours = through_file(fastnb.from_sklearn(theirs))
    assert_same(ours, theirs)
    assert_same(ours.to_sklearn(), theirs)


def test_a_converted_model_learns_on_unless_words_were_dropped():
    ours = fastnb.from_sklearn(pipeline().fit(TEXTS[:99], Y[:99]))
    assert_same(ours.partial_fit(TEXTS[99:], Y[99:]), pipeline().fit(TEXTS, Y))
    with pytest.raises(ValueError, match="cannot go on learning"):
        fastnb.from_sklearn(pipeline(min_df=2).fit(TEXTS, Y)).partial_fit(TEXTS, Y)


@pytest.mark.parametrize(
    ("step", "name", "value"),
    [
        (0, "preprocessor", str.upper),
        (0, "vocabulary", ["wé1", "wé2"]),
        (0, "norm", "l1"),
        (0, "use_idf", False),
        (0, "smooth_idf", False),
        (1, "binarize", 0.3),
    ],
)
def test_what_cannot_be_carried_is_named_and_the_remedy_works(step, name, value):
    theirs = pipeline("bernoulli", tfidf=True)
    theirs[step].set_params(**{name: value})
    theirs.fit(TEXTS, Y)
    with pytest.raises(ValueError, match=f"cannot carry.*{name}="):
        fastnb.from_sklearn(theirs)
    assert_same(make_pipeline(*map(fastnb.from_sklearn, theirs)), theirs)


def test_what_scikit_learn_cannot_express_is_named():
    for model, message in (
        (TextNB(calibrate=True).fit(TEXTS, Y), "calibrate"),
        (TextNB().fit([["a", "b"]], [0]), "tokens"),
        (TextNB().fit(["非常好看"], [0]), "好看"),
        (TextNB().fit(["यह पानी"], [0]), "पानी"),
    ):
        with pytest.raises(ValueError, match=message):
            model.to_sklearn()
    with pytest.warns(FastNBWarning, match="1 of this model's"):
        TextNB().fit([*TEXTS, "好"], [*Y, 0]).to_sklearn()


@pytest.mark.parametrize("tfidf", [False, True])
def test_onnx(tfidf):
    skl2onnx, runtime = map(pytest.importorskip, ("skl2onnx", "onnxruntime"))
    X = np.array([document.replace("é", "e") or "none" for document in TEXTS], object)
    model = TextNB(tfidf=tfidf).fit(X, Y)
    twin = model.to_sklearn()
    options = {id(twin[-1]): {"zipmap": False}, id(twin[0]): {"locale": "C"}}
    graph = skl2onnx.to_onnx(twin, X[:1], options=options)
    labels, probabilities = runtime.InferenceSession(graph.SerializeToString()).run(
        None, {"X": X}
    )
    assert_array_equal(labels, model.predict(X))
    assert_allclose(probabilities, model.predict_proba(X), atol=1e-4)
