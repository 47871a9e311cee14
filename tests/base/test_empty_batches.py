"""A batch with no rows, or none of any weight, teaches nothing."""

import pytest
from samples import assert_same, snapshot
from subjects import CLASSES, assert_same_state, every_subject, state

pytestmark = pytest.mark.once

each_empty_batch = pytest.mark.parametrize(
    ("labels", "weights"),
    [([], None), ([], []), (["d"], [0]), (CLASSES * 10, [0.0] * 30)],
    ids=["no rows", "no weights", "a weightless row", "weightless rows"],
)


@every_subject
@each_empty_batch
def test_a_later_one_changes_nothing(subject, labels, weights, rng):
    model, twin, queries = subject.fitted(), subject.fitted(), subject.queries()
    X, y = subject.batch(rng, labels, reach=9)
    assert model.partial_fit(X, y, sample_weight=weights) is model
    assert_same(snapshot(model, queries), snapshot(twin, queries), 0)
    batch = subject.batch(rng, CLASSES)
    assert_same(*(snapshot(m.partial_fit(*batch), queries) for m in (model, twin)))


@every_subject
@each_empty_batch
def test_a_first_one_leaves_the_model_unfitted(subject, labels, weights, rng):
    model, (X, y) = subject.new(), subject.batch(rng, labels, reach=9)
    if subject.takes_new_classes and not labels:
        assert model.partial_fit(X, y, sample_weight=weights) is model
    else:
        with pytest.raises(ValueError, match=r"0 sample|weight"):
            model.partial_fit(X, y, CLASSES, weights)
    assert not hasattr(model, "classes_")
    batch, queries = subject.batch(rng, CLASSES * 8), subject.queries()
    model.partial_fit(*batch, CLASSES)
    assert_same_state(state(model, queries), state(subject.new().fit(*batch), queries))


@every_subject
@each_empty_batch
def test_fit_refuses_one(subject, labels, weights, rng):
    model, queries = subject.fitted(), subject.queries()
    with pytest.raises(ValueError, match=r"."):
        model.fit(*subject.batch(rng, labels), weights)
    assert_same_state(state(model, queries), state(subject.fitted(), queries))
