"""TextNB against scikit-learn's CountVectorizer and its classifiers."""

import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from text_samples import MODELS, QUERIES, TEXTS, Y, assert_same, awkward_texts, pipeline

from fastnb import TextNB, load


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


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("model", "gaussian"),
        ("alpha", -1),
        ("analyzer", str.split),
        ("ngram_range", (2, 1)),
        ("ngram_range", 2),
        ("strip_accents", True),
        ("stop_words", "french"),
        ("min_df", 0),
        ("min_df", 1.5),
        ("priors", [1]),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        TextNB(**{name: value}).fit(TEXTS, Y)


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
    example = Path(__file__).parents[2] / "examples/spam_filter.py"
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [
        "Accuracy on 4 held-out messages: 100.0%",
        "spam (91.7%): Cash!",
    ]


def test_an_assigned_prior_changes_predictions_and_is_saved(tmp_path):
    model = TextNB().fit(["see you", "win cash"], [0, 1])
    model.predict([""])
    model.class_log_prior_ = np.log([0.9, 0.1])
    model.save(tmp_path / "model.fnb")
    for each in model, load(tmp_path / "model.fnb"):
        assert_allclose(each.predict_proba([""]), [[0.9, 0.1]])
