"""Wherever Ctrl-C strikes, the model is as before or as after, and goes on learning."""

import copy

import numpy as np
import pytest
from interruptions import in_another_thread, interrupt, points
from sizes import pretend
from subjects import CLASSES, SUBJECTS, VARIANTS, assert_same_state, same_state, state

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
    names = ["z", "y", "d", "a"][not subject.takes_new_classes :]
    return lambda model: setattr(model, "classes_", names)


def merge(subject, rng):
    other = subject.new().fit(*subject.batch(rng, ["a", "d"] * 6, reach=9))
    return lambda model: model.merge(other)


def learned(subject, labels):
    """Return rows that ``in_use`` has learned."""
    return subject.batch(np.random.default_rng(len(labels)), labels, reach=5)


def forget_row(subject, rng):
    return lambda model: model.forget(*learned(subject, ["d"]))


def forget_class(subject, rng):
    return lambda model: model.forget(*learned(subject, ["c"] * 3))


def decay(subject, rng):
    return lambda model: model.decay(0.5)


def prune(subject, rng):
    return lambda model: model.prune()


def in_use(subject):
    model = subject.fitted()
    if subject.takes_new_classes:
        model.partial_fit(*learned(subject, ["c"] * 3))
    return model.partial_fit(*learned(subject, ["d"]))


# Every model takes a row in a way of its own. The rest is shared within a family.
CASES = [(name, one_row, "small") for name in SUBJECTS] + [
    (name, change, "small")
    for name in ("GaussianNB", "CategoricalNB", "table", "text-multinomial-2")
    for change in (large_batch, refit, rename, merge)
]
# A large model also hands on what it needs to score from its counts.
CASES += [
    ("sparse-BernoulliNB", forget_row, "listed"),
    ("CategoricalNB", forget_row, "large"),
    ("table", forget_row, "large"),
    ("table", decay, "listed"),
    ("text-bernoulli-2", one_row, "large"),
    ("text-complement-0.03", forget_row, "listed"),
    *(("text-multinomial-2", own, "large") for own in (forget_class, decay, prune)),
]


def first_and_last_visits(places):
    """The turns of a loop between its first and its last add nothing."""
    visits = list(enumerate(places))
    last = {place: n for n, place in visits}
    first = {place: n for n, place in reversed(visits)}
    return sorted({*first.values(), *last.values()})


@pytest.mark.parametrize(("name", "change", "size"), CASES)
def test_a_change_is_all_or_nothing(name, change, size, rng, monkeypatch):
    pretend(size, monkeypatch)
    subject = VARIANTS[name]
    apply, queries = change(subject, rng), subject.queries()
    original, later = in_use(subject), subject.batch(rng, ["d"], reach=9)

    def in_service():
        model = copy.deepcopy(original)
        if size != "small":
            model.partial_fit(*later)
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
        found = in_another_thread(lambda model=model: now_and_later(model))
        allowed = [before, after] if was_stopped else [after]
        assert any(all(map(same_state, found, own)) for own in allowed), places[n]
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
