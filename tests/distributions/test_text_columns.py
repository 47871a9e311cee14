"""Text columns beside other columns."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fastnb import NaiveBayes, TextNB

DATA = {
    "review": ["Great tea, great price", None, "awful tea", "Awful, cold", "so so tea"],
    "stars": [5.0, 4.0, 1.0, 2.0, 3.0],
    "shop": ["a", "b", "b", "b", "a"],
}
Y = ["good", "good", "bad", "bad", "fair"]
TEXT = {"review": "text"}


@pytest.mark.parametrize("alpha", [0, 0.5])
@pytest.mark.parametrize("hold", [dict, pd.DataFrame, pl.DataFrame])
def test_a_text_column_adds_the_evidence_of_textnb(hold, alpha):
    model = NaiveBayes(distributions=TEXT, alpha=alpha).fit(hold(DATA), Y)
    others = NaiveBayes(alpha=alpha).fit(
        {"stars": DATA["stars"], "shop": DATA["shop"]}, Y
    )
    words = TextNB(alpha=alpha).fit(DATA["review"], Y)
    expected = words.predict_joint_log_proba(DATA["review"]) - np.log(
        model.class_prior_
    )
    expected += others.predict_joint_log_proba(DATA)
    np.testing.assert_allclose(model.predict_joint_log_proba(hold(DATA)), expected)
    records = pl.DataFrame(DATA).to_dicts()
    for rows in records, [list(record.values()) for record in records]:
        np.testing.assert_allclose(model.predict_joint_log_proba(rows), expected)
        assert list(map(model.predict_one, rows)) == Y
    great = next(row for row in model.tables()["review"] if row["word"] == "great")
    assert great[model.classes_[2]] == pytest.approx((2 + alpha) / (4 + 6 * alpha))


def test_text_is_learned_in_batches():
    frame = pl.DataFrame(DATA | {"y": Y})
    expected = NaiveBayes(distributions=TEXT).fit(frame, "y").predict_proba(frame)
    stepwise = NaiveBayes(distributions=TEXT)
    for row in 1, 0, 4, 2, 3:
        stepwise.partial_fit([frame.row(row, named=True)], "y").predict(frame)
    first, second = (
        NaiveBayes(distributions=TEXT).fit(f, "y") for f in (frame[:2], frame[2:])
    )
    for model in stepwise, first.merge(second):
        np.testing.assert_allclose(model.predict_proba(frame), expected)


def test_many_text_columns_and_lists_of_tokens():
    data = {f"t{j}": [["aa"], ["bb"]] for j in range(20)}
    model = NaiveBayes(distributions="text").fit(data, [0, 1])
    odds = model.predict_log_proba(data) @ [1, -1]
    np.testing.assert_allclose(odds, np.log(2) * np.array([20, -20]))


def test_a_class_with_no_words_takes_those_of_all_classes():
    model = NaiveBayes(distributions="text").fit(
        {"t": ["aa aa aa", "bb", ""]}, [0, 1, 2]
    )
    likelihood = np.exp(model.predict_joint_log_proba({"t": ["aa"]})) * 3
    np.testing.assert_allclose(likelihood, [[4 / 5, 1 / 3, 4 / 6]])


def test_what_is_not_text_is_refused_by_name():
    with pytest.raises(TypeError, match="'stars' cannot be read as text"):
        NaiveBayes(distributions="text").fit(DATA, Y)


def test_learning_one_row_does_not_copy_the_vocabulary():
    words = " ".join(f"w{i}" for i in range(100_000))
    model = NaiveBayes(distributions="text").fit({"t": [words, "w1"]}, [0, 1])
    model.partial_fit([{"t": "makes room"}], [0])
    tracemalloc.start()
    try:
        model.partial_fit([{"t": "w1 new"}], [1])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100_000
    likelihood = np.exp(model.predict_joint_log_proba([{"t": "w1"}])) * 2
    np.testing.assert_allclose(likelihood, [[2 / 200_005, 3 / 100_006]])


def test_a_batch_that_one_text_column_refuses_changes_no_other():
    data = {"a": ["aa", "bb"], "b": ["cc " * 100, "dd"]}
    model = NaiveBayes(distributions="text").fit(data, [0, 1], [1e306, 1])
    batch = {"a": ["aa new"], "b": ["cc " * 100]}
    before = model.predict_joint_log_proba(batch)
    with pytest.raises(ValueError, match="overflow"):
        model.partial_fit(batch, [0], sample_weight=[1e306])
    model.class_prior_ = model.class_prior_  # scores afresh from the counts
    np.testing.assert_array_equal(model.predict_joint_log_proba(batch), before)
