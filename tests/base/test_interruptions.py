"""Wherever Ctrl-C strikes, the model is as before or as after, and goes on learning."""

import copy

import pytest
from interruptions import in_another_thread, interrupt, points
from subjects import CLASSES, SUBJECTS, assert_same_state, same_state, state

pytestmark = pytest.mark.once


def one_row(subject, rng):
    batch = subject.batch(rng, ["d"], reach=9)
    return lambda model: model.partial_fit(*batch)


def large_batch(subject, rng):
    labels = CLASSES + ["a"] * subject.takes_new_classes
    batch = subject.batch(rng, labels * 8, reach=9)
    return lambda model: model.partial_fit(*batch)


def refit(subject, rng):
    batch = subject.batch(rng, ["a", "d"] * 6, reach=9)
    return lambda model: model.fit(*batch)


def rename(subject, rng):
    return lambda model: setattr(model, "classes_", ["z", "d", "a"])


def merge(subject, rng):
    other = subject.new().fit(*subject.batch(rng, ["a", "d"] * 6, reach=9))
    return lambda model: model.merge(other)


# Every model takes a row in a way of its own. The rest is shared within a family.
CASES = [(name, one_row) for name in SUBJECTS] + [
    (name, change)
    for name in ("GaussianNB", "CategoricalNB", "table", "text-multinomial-2")
    for change in (large_batch, refit, rename, merge)
]


def first_and_last_visits(places):
    """The turns of a loop between its first and its last add nothing."""
    visits = list(enumerate(places))
    last = {place: n for n, place in visits}
    first = {place: n for n, place in reversed(visits)}
    return sorted({*first.values(), *last.values()})


@pytest.mark.parametrize(("name", "change"), CASES)
def test_a_change_is_all_or_nothing(name, change, rng):
    subject = SUBJECTS[name]
    apply, queries = change(subject, rng), subject.queries()
    original, later = subject.fitted(), subject.batch(rng, ["d"], reach=9)

    def in_service():
        model = copy.deepcopy(original)
        model.predict(queries)
        return model

    def now_and_later(model):
        return state(model, queries), state(model.partial_fit(*later), queries)

    apply(changed := in_service())
    before, after = now_and_later(in_service()), now_and_later(changed)
    model = in_service()
    places = points(lambda: apply(model))
    stopped = 0
    for n in first_and_last_visits(places):
        model = in_service()
        was_stopped = interrupt(lambda model=model: apply(model), n)
        stopped += was_stopped
        now, then = in_another_thread(lambda model=model: now_and_later(model))
        expected = before if was_stopped and same_state(now, before[0]) else after
        assert same_state(now, expected[0]), places[n]
        assert same_state(then, expected[1]), places[n]
    assert stopped


@pytest.mark.parametrize("name", ["GaussianNB", "table", "text-complement-0.03"])
def test_an_interrupted_prediction_leaves_no_half_built_table(name, rng):
    subject = SUBJECTS[name]
    update, queries, original = (
        one_row(subject, rng),
        subject.queries(),
        subject.fitted(),
    )

    def just_updated():
        model = copy.deepcopy(original)
        model.predict(queries)
        return update(model)

    model, expected = just_updated(), state(just_updated(), queries)
    for n in first_and_last_visits(points(lambda: model.predict(queries))):
        own = just_updated()
        interrupt(lambda own=own: own.predict(queries), n)
        found = in_another_thread(lambda own=own: state(own, queries))
        assert_same_state(found, expected)
