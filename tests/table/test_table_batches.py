"""NaiveBayes learns the same from batches, streams and merges as from one fit."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from table_samples import mixed_table

from fastnb import NaiveBayes

BATCHES = [
    {"a": [None, None], "b": [None, None], "c": [0, 1], "d": [1, 2], "y": ["m", "m"]},
    {"a": [], "b": [], "c": [], "d": [], "y": []},
    {"a": ["u", "v"], "b": [4, 6], "c": [1, 1], "d": [2.5, 0.5], "y": ["z", "m"]},
    {"a": ["w", None], "b": [None, 7.5], "c": [0, 5], "d": [3, 3], "y": ["aa", "z"]},
    {"a": [None, None], "b": [1, 0], "c": [0, 1], "d": [None, None], "y": ["aa", "m"]},
]


@pytest.mark.parametrize("hold", [dict, pd.DataFrame, pa.table])
@pytest.mark.parametrize("params", [{}, {"distributions": {"d": "categorical"}}])
def test_any_batching_gives_what_fit_gives(hold, params):
    whole = {name: [v for batch in BATCHES for v in batch[name]] for name in "abcdy"}
    expected = NaiveBayes(**params).fit(whole, "y")
    batches = [hold(batch) for batch in BATCHES]
    stepwise, merged = NaiveBayes(**params), NaiveBayes(**params).fit(batches[-1], "y")
    for batch in batches:
        stepwise.partial_fit(batch, "y").predict(batches[0])
    for batch in BATCHES[0], *BATCHES[2:-1]:
        reordered = hold(dict(reversed(batch.items())))
        merged = merged.merge(NaiveBayes(**params).fit(reordered, "y"))
    for model in stepwise, merged, NaiveBayes(**params).fit(iter(batches), "y"):
        assert model.classes_.tolist() == ["aa", "m", "z"]
        assert model.distributions_ == expected.distributions_
        np.testing.assert_allclose(
            model.predict_joint_log_proba(whole),
            expected.predict_joint_log_proba(whole),
        )


def test_a_record_batch_reader(rng):
    frame, y = mixed_table(rng, 300, 3)
    reader = pa.table(frame.assign(y=y)).to_reader(max_chunksize=70)
    np.testing.assert_allclose(
        NaiveBayes().fit(reader, "y").predict_proba(frame),
        NaiveBayes().fit(frame, y).predict_proba(frame),
        atol=1e-8,
    )


def test_merge_shares_nothing_with_its_inputs():
    first = NaiveBayes().fit({"a": ["u", "v"], "b": [None, None]}, [0, 1])
    second = NaiveBayes().fit({"a": ["w", "v"], "b": ["s", "t"]}, [2, 1])
    before = pickle.dumps((first, second))
    first.merge(second).partial_fit({"a": ["new"], "b": ["new"]}, [3])
    assert pickle.dumps((first, second)) == before


@pytest.mark.parametrize(
    ("params", "X", "y", "message"),
    [
        ({"alpha": 2}, {"a": [1.5]}, [0], "alpha"),
        ({}, {"b": [1.5]}, [0], "'a'.*'b'"),
        ({}, {"a": ["x"]}, [0], "'a' holds text"),
        ({}, pd.DataFrame({"a": pd.Categorical([2])}), [0], "'a' is a category"),
        ({}, {"a": [1.5]}, ["0"], "label input types"),
    ],
)
def test_merge_names_the_difference(params, X, y, message):
    with pytest.raises(ValueError, match=message):
        NaiveBayes().fit({"a": [2.5]}, [0]).merge(NaiveBayes(**params).fit(X, y))
