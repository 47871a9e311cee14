"""Merged and streamed models are the model that one fit gives."""

import io
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from table_samples import mixed

from fastnb import GaussianNB, NaiveBayes, TextNB

pytestmark = pytest.mark.once

KINDS = {"calls": "poisson", "note": "text"}


def assert_alike(found, expected, X):
    assert found.distributions_ == expected.distributions_
    assert_allclose(
        found.predict_log_proba(X), expected.predict_log_proba(X), atol=1e-9
    )


def test_a_merged_table_shares_nothing_with_its_halves(rng):
    frame, y = mixed(rng)
    frame = frame.assign(y=y).sort_values("y")
    first, second, whole = (
        NaiveBayes(distributions=KINDS).fit(part, "y")
        for part in (frame[:3], frame[3:], frame)
    )
    before = pickle.dumps((first, second))
    for merged in first.merge(second), second.merge(first):
        assert_alike(merged, whole, frame)
        merged.partial_fit(frame, "y")
    assert pickle.dumps((first, second)) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda X: X.rename(columns={"c400": "z"}),
            r"first has \['c400'\], and only the second has \['z'\]\.$",
        ),
        (lambda X: X.iloc[:, ::-1], "another order"),
        (lambda X: X.to_numpy(), "500 named, and the second 500 unnamed"),
    ],
)
def test_different_columns_are_named(change, message):
    X = pd.DataFrame(np.eye(2, 500)).add_prefix("c")
    with pytest.raises(ValueError, match=message):
        GaussianNB().fit(X, [0, 1]).merge(GaussianNB().fit(change(X), [0, 1]))


def test_a_count_of_documents_is_not_a_share():
    first, second = (TextNB(min_df=one).fit(["aa"], [0]) for one in (1, 1.0))
    with pytest.raises(ValueError, match="different min_df"):
        first.merge(second)


def test_priors_must_suit_the_merged_classes():
    first, second = (NaiveBayes(priors=[1, 1]).fit([[0], [2]], [1, k]) for k in (0, 2))
    with pytest.raises(ValueError, match="2 priors for 3 classes"):
        first.merge(second)


def test_a_parquet_file_whose_first_batch_is_missing(rng, tmp_path):
    frame, y = mixed(rng)
    frame = frame.assign(y=y)
    frame.loc[:29, ["size", "colour", "note", "day"]] = None
    pq.write_table(pa.table(frame), tmp_path / "rows.parquet")
    batches = pq.ParquetFile(tmp_path / "rows.parquet").iter_batches(10)
    found = NaiveBayes(distributions=KINDS).fit(batches, "y")
    assert_alike(found, NaiveBayes(distributions=KINDS).fit(frame, "y"), frame)


@pytest.mark.parametrize("kinds", [None, "categorical"])
def test_a_csv_file_whose_types_drift(kinds):
    lines = ["late,fraction,binary at first,flag,y"]
    for i in range(40):
        cells = "uv"[i % 2] * (i > 9), i + 0.5 if i > 9 else i, i if i > 19 else i % 2
        lines.append(",".join(map(str, [*cells, "" if i == 15 else i > 5, i % 3])))
    whole, chunks = (
        pd.read_csv(io.StringIO("\n".join(lines)), chunksize=size)
        for size in (None, 10)
    )
    found = NaiveBayes(distributions=kinds).fit(chunks, "y")
    assert_alike(found, NaiveBayes(distributions=kinds).fit(whole, "y"), whole)
