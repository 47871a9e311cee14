"""Fitting on Dask collections gives the model that one fit does."""

import os
import pickle
import signal
import time
import warnings

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from samples import MODELS, assert_same, counts, each, snapshot
from scipy import sparse
from table_samples import mixed

import fastnb
from fastnb import GaussianNB, MultinomialNB, NaiveBayes, TextNB
from fastnb.dask import fit, predict, predict_proba

pytestmark = pytest.mark.once

KINDS = {"calls": "poisson", "note": "text"}
# Enough for two levels of merging, and some of them empty.
SIZES = (0, 7, 1, 0, 12, 10, 10, 10, 10, 10, 20, 0)


def by_class(rng):
    """Rows sorted by class, so that most partitions have only one."""
    X, y = counts(rng)
    return X[y.argsort()], np.sort(y)


def in_parts(values, sizes):
    ends = np.cumsum(sizes)
    parts = [
        values.iloc[end - size : end] for end, size in zip(ends, sizes, strict=True)
    ]
    return dd.from_map(lambda at: parts[at], range(len(parts)), meta=values.iloc[:0])


def assert_predicts_as(found, expected, lazy, X):
    assert_array_equal(found.classes_, expected.classes_)
    labels, proba = predict(found, lazy), predict_proba(found, lazy)
    assert labels.dtype == labels.compute().dtype
    assert_array_equal(labels.compute(), expected.predict(X))
    assert_allclose(proba.compute(), expected.predict_proba(X), atol=1e-9)


@each([*MODELS, NaiveBayes])
@pytest.mark.parametrize("columns", [-1, 3])
def test_arrays(Model, columns, rng):
    X, y = by_class(rng)
    lazy, model = da.from_array(X, chunks=(SIZES, columns)), Model(n_threads=2)
    assert fit(model, lazy, da.from_array(y, chunks=(SIZES,))) is model
    assert model.n_threads == 2
    assert_same(snapshot(model, X), snapshot(Model().fit(X, y), X))
    assert_predicts_as(model, model, lazy, X)
    assert predict_proba(model, lazy).chunks == (SIZES, (3,))


@pytest.mark.parametrize("columns", [-1, 3])
def test_sparse_blocks(columns, rng):
    X, y = by_class(rng)
    lazy = da.from_array(X, chunks=(SIZES, columns)).map_blocks(sparse.csr_matrix)
    assert_predicts_as(
        fit(MultinomialNB(), lazy, y), MultinomialNB().fit(X, y), lazy, X
    )


FEATURES = {
    "array": lambda X: da.from_array(X, chunks=(SIZES, 4)),
    "unknown sizes": lambda X: in_parts(pd.DataFrame(X), SIZES).to_dask_array(),
    "frame": lambda X: dd.from_pandas(pd.DataFrame(X), npartitions=4),
    "unknown divisions": lambda X: in_parts(pd.DataFrame(X), SIZES),
}
LABELS = {
    "list": list,
    "pandas": lambda y: pd.Series(y, index=np.arange(len(y)) + 5),
    "array": lambda y: da.from_array(y, chunks=25),
    "column": lambda y: da.from_array(y[:, None], chunks=25),
    "unknown sizes": lambda y: in_parts(pd.Series(y), SIZES).map_partitions(np.asarray),
    "series": lambda y: dd.from_pandas(pd.Series(y), chunksize=25),
    "categories": lambda y: in_parts(pd.Series(y, dtype="category"), SIZES),
}


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("features", FEATURES)
def test_labels_are_matched_by_position(features, labels, rng):
    X, y = counts(rng)
    y, lazy = np.array(["a", "bb", "ccc"])[y], FEATURES[features](X)
    if hasattr(lazy, "index") and labels in ("list", "array", "column"):
        with pytest.raises(ValueError, match="no index"):  # the frame may be sorted
            fit(GaussianNB(), lazy, LABELS[labels](y))
        labels = "series"
    found = fit(GaussianNB(), lazy, LABELS[labels](y))
    assert_predicts_as(found, GaussianNB().fit(X, y), lazy, X)


@pytest.mark.parametrize("by_name", [False, True])
def test_a_mixed_table(by_name, rng):
    frame, y = mixed(rng, 90)
    frame.loc[:7, ["size", "colour", "note"]] = None
    frame = frame.assign(y=y).set_axis(np.arange(90) * 3)
    lazy = in_parts(frame, SIZES)
    inputs = (lazy, "y") if by_name else (lazy.drop(columns="y"), lazy["y"])
    found = fit(NaiveBayes(distributions=KINDS), *inputs)
    expected = NaiveBayes(distributions=KINDS).fit(frame, "y")
    assert found.distributions_ == expected.distributions_
    assert_predicts_as(found, expected, lazy, frame)
    proba = predict_proba(found, lazy).compute()
    assert (list(proba), list(proba.index)) == (list("abc"), list(frame.index))
    assert_array_equal(
        lazy.assign(p=predict(found, lazy)).p.compute(), found.predict(frame)
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["multinomial", "complement", "bernoulli"])
def test_texts(kind, rng):
    frame, y = mixed(rng, 90)
    frame = pd.DataFrame({"text": frame["note"] + " rare" + y, "y": y})
    lazy, model = in_parts(frame, SIZES), TextNB(model=kind, min_df=15)
    expected = TextNB(model=kind, min_df=15).fit(frame["text"], y)
    array = da.from_array(frame["text"].to_numpy(), chunks=20)
    for X, labels in (lazy["text"], lazy["y"]), (lazy, "y"), (array, y):
        assert fit(model, X, labels).vocabulary_ == expected.vocabulary_
    assert_predicts_as(model, expected, lazy["text"], frame["text"])
    assert_predicts_as(model, expected, array, frame["text"])


def test_shared_work_is_done_once(rng):
    X, y = counts(rng)
    frame, reads = pd.DataFrame(X).add_prefix("x").assign(y=y), []

    def read(at):
        reads.append(at)
        return frame[at::3].sample(frac=1)

    lazy = dd.from_map(read, range(3), meta=frame[:0])
    model = fit(GaussianNB(), lazy.drop(columns="y"), lazy["y"])
    assert sorted(reads) == [0, 1, 2]
    assert_allclose(model.theta_, GaussianNB().fit(X, y).theta_)


@pytest.mark.parametrize("shuffled", [False, True])
def test_dask_optimiser_does_not_part_rows_from_their_labels(shuffled, rng, tmp_path):
    """It joins the partitions of narrow reads, and can run a shuffle twice."""
    X, y = counts(rng, 2000)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    dd.from_pandas(frame, npartitions=8).to_parquet(tmp_path)
    lazy, used = dd.read_parquet(tmp_path), ["x0", "x1"]
    lazy = lazy.shuffle("x6") if shuffled else lazy
    inputs = [
        (lazy[[*used, "y"]], "y"),
        (lazy[used], lazy["y"]),
        (lazy.map_partitions(lambda part: part[used]), lazy["y"]),
    ]
    if not shuffled:
        inputs += [(lazy[used], pd.Series(y)), (lazy[used].to_dask_array(), lazy["y"])]
    for pair in inputs:
        assert_allclose(
            fit(GaussianNB(), *pair).theta_, GaussianNB().fit(X[:, :2], y).theta_
        )


@each([GaussianNB, MultinomialNB, NaiveBayes])
def test_priors_are_for_the_merged_classes(Model, rng):
    X, y = by_class(rng)
    name = "class_prior" if Model is MultinomialNB else "priors"
    lazy, model = da.from_array(X, chunks=10), Model(**{name: [0.7, 0.2, 0.1]})
    expected = Model(**model.get_params()).fit(X, y)
    assert_predicts_as(fit(model, lazy, y), expected, lazy, X)
    with pytest.raises(ValueError, match="priors"):
        fit(model, lazy, y % 2)
    assert_predicts_as(model, expected, lazy, X)


@pytest.mark.parametrize(
    "options",
    [
        {"numeric": "kde"},
        {"distributions": {0: "binned"}},
        {"learn_weights": True},
        {"calibrate": True},
    ],
    ids=str,
)
def test_options_that_need_all_the_rows_are_refused_by_name(options):
    with pytest.raises(
        ValueError, match=f"Dask is not possible with {next(iter(options))}"
    ):
        fit(NaiveBayes(**options), da.ones((4, 2)), [0, 0, 1, 1])


def test_bad_input_is_named():
    X, frame = da.ones((4, 2), chunks=2), pd.DataFrame({"x": [1.0, 2, 3, np.nan]})
    lazy = in_parts(frame, (1, 3))
    for error, message, inputs in [
        (TypeError, "must be a Dask array", (frame, [0] * 4)),
        (ValueError, "inconsistent numbers", (X, [0] * 5)),
        (ValueError, "no column of that name", (lazy, "y")),
        (ValueError, "same partitions", (lazy, in_parts(frame["x"], (2, 2)))),
        (ValueError, "one label a row", (X, X)),
        (ValueError, "contains NaN", (lazy, pd.Series([0] * 4))),
        (ValueError, "no rows", (X[:0], [])),
    ]:
        with pytest.raises(error, match=message):
            fit(GaussianNB(), *inputs)
    with pytest.raises(ValueError, match="not fitted"):
        predict(GaussianNB(), X)


@pytest.mark.parametrize("hold", [da.from_array, dd.from_array])
def test_the_graph_holds_the_model_once_and_as_it_was(hold, rng):
    X, y = counts(rng, 400, 200, 200)
    model = MultinomialNB().fit(X, y)
    expected, lazy = model.predict(X[:40]), hold(X[:40], 2)
    labels = predict(model, lazy)
    model.partial_fit(X[:1] * 1000, [7])
    assert len(pickle.dumps(dict(labels.dask))) < 2 * len(pickle.dumps(model))
    assert_array_equal(labels.compute(), expected)


def test_importing_fastnb_is_enough(run_python):
    code = "import sys, fastnb; print(fastnb.dask.fit.__name__, 'dask' in sys.modules)"
    assert run_python(code) == "fit False"


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_cluster_of_processes(client, rng):
    frame, y = mixed(rng, 90)
    lazy = dd.from_pandas(frame.assign(y=y), npartitions=10)
    found = fit(NaiveBayes(distributions=KINDS), lazy, "y")
    assert_predicts_as(
        found, NaiveBayes(distributions=KINDS).fit(frame, y), lazy, frame
    )
    found = fit(TextNB(), lazy["note"], lazy["y"])
    assert_predicts_as(
        found, TextNB().fit(frame["note"], y), lazy["note"], frame["note"]
    )


def test_workers_start_no_threads_of_their_own(client):
    class Watched(GaussianNB):
        def fit(self, X, y):
            assert self.n_threads == 1
            return super().fit(X, y)

        def predict(self, X):
            return np.full(len(X), self.n_threads)

    X = da.ones((40, 2), chunks=10)
    model = fit(Watched(n_threads=8), X, np.arange(40) % 2)
    assert_array_equal(predict(model, X).compute(), 1)


@pytest.mark.parametrize("hold", [da.from_array, dd.from_array])
def test_each_worker_receives_the_model_once(client, hold):
    class Marked(GaussianNB):
        def predict(self, X):
            return np.full(len(X), vars(self).setdefault("mark", time.time_ns()))

    X = np.ones((60, 2))
    marks = predict(Marked().fit(X, np.arange(60) % 2), hold(X, 2)).compute()
    assert len(set(marks)) <= 2


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_worker_that_is_killed_midway_costs_no_rows(client, rng, tmp_path):
    X, y = counts(rng, 400)
    workers = set(client.run(os.getpid).values())

    def read(block):
        """The worker that reads the twentieth block dies, with the models it holds."""
        with open(tmp_path / "reads", "ab", buffering=0) as reads:
            reads.write(b".")
            if reads.tell() == 20 and os.getpid() in workers:
                os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.005)
        return block

    lazy = da.from_array(X, chunks=(10, -1)).map_blocks(read, meta=X[:0])
    found = fastnb.dask.fit(GaussianNB(), lazy, y)
    assert (tmp_path / "reads").stat().st_size > 41  # lost work was done again
    assert not workers <= set(client.run(os.getpid, on_error="ignore").values())
    assert_same(snapshot(found, X), snapshot(GaussianNB().fit(X, y), X))


def test_labels_that_from_pandas_left_behind_are_refused(rng):
    X, y = counts(rng)
    shuffled = rng.permutation(len(y))  # as train_test_split leaves an index
    frame, labels = pd.DataFrame(X, shuffled), pd.Series(y, shuffled)
    with pytest.raises(ValueError, match="X is sorted by its index"):
        fit(GaussianNB(), dd.from_pandas(frame, npartitions=3), labels)
    found = fit(GaussianNB(), dd.from_pandas(frame, npartitions=3, sort=False), labels)
    assert_allclose(found.theta_, GaussianNB().fit(X, y).theta_)


def test_columns_are_reviewed_as_a_whole_and_the_target_is_left_out():
    frame = pd.DataFrame({"c": [f"v{i}" for i in range(40)] * 3, "y": [0, 1] * 60})
    lazy = dd.from_pandas(frame, npartitions=3)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        assert list(fit(NaiveBayes(), lazy, lazy["y"]).distributions_) == ["c"]
    with pytest.warns(UserWarning, match="never repeat"):
        fit(NaiveBayes(), dd.from_pandas(frame[:40], npartitions=4), "y")
