"""Odd shapes, weights and batchings give the reference's answer."""

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import MODELS, assert_best, assert_close, each, fit_in_batches, sample
from scipy import sparse

FORMS = [np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_array]


def check(Model, X, y, weight, queries, forms, cuts=()):
    joint = reference.JOINT_LOG_PROBA[Model.__name__](
        X, y, np.ones(len(y)) if weight is None else weight, queries
    )
    log_proba = reference.log_proba(joint)
    for form in forms:
        if cuts:
            model = fit_in_batches(Model(), form(X), y, cuts, weight)
        else:
            model = Model().fit(form(X), y, weight)
        asked = form(queries)
        assert_close(model.predict_joint_log_proba(asked), joint)
        # A difference of two joint terms is no more exact than they are.
        tolerance = max(1e-9, 1e-14 * np.abs(joint.max(axis=1)).max())
        assert_close(model.predict_log_proba(asked), log_proba, tolerance)
        assert_close(model.predict_proba(asked), np.exp(log_proba), tolerance)
        assert_best(model.predict(asked), joint)


@each(MODELS)
@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(
    n_features=st.integers(1, 300),
    n_classes=st.integers(1, 70),
    spare_rows=st.integers(20, 200),
    n_queries=st.integers(1, 100),
    n_cuts=st.integers(0, 4),
    weighted=st.booleans(),
    form=st.sampled_from(FORMS),
)
def test_odd_shapes(
    Model, n_features, n_classes, spare_rows, n_queries, n_cuts, weighted, form
):
    rng = np.random.default_rng([n_features, n_classes, spare_rows])
    n_rows = n_classes + spare_rows
    X, y = sample(Model, rng, n_rows, n_features, n_classes)
    queries, _ = sample(Model, rng, n_queries, n_features, n_classes)
    weight = rng.uniform(0.1, 3, n_rows) if weighted else None
    cuts = sorted(set(rng.integers(1, n_rows, n_cuts)))
    check(Model, X, y, weight, queries, [form], cuts)


@each(MODELS)
def test_every_remainder_of_the_vector_width(Model, rng):
    for n_classes in range(2, 35):
        X, y = sample(Model, rng, 5 * n_classes + 1, 36 - n_classes, n_classes)
        check(Model, X, y, None, X, [np.asarray, sparse.csr_array])


@each(MODELS)
@pytest.mark.parametrize(
    "shape",
    [(70_001, 3, 2), (20_011, 37, 7), (203, 5_003, 13), (3_001, 11, 601)],
    ids=["tall", "threaded", "wide", "many classes"],
)
def test_large_shapes(Model, shape, rng):
    X, y = sample(Model, rng, *shape)
    check(Model, X, y, None, X, FORMS[:3])
    order = np.argsort(y)  # so that most tasks see few of the classes
    check(Model, X[order], y[order], rng.uniform(0.1, 3, len(y)), X[:65], FORMS[::3])
