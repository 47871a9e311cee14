"""A renamed class keeps its position, its evidence and its prior."""

import numpy as np
import pytest
from round_trips import through_file, through_pickle
from samples import assert_close
from subjects import CLASSES, SUBJECTS, assert_same_state, every_subject, state

pytestmark = pytest.mark.once

NAMES = ["z", "b", "m"]  # out of order, and "b" was the name of another class
PRIORS = [0.7, 0.2, 0.1]
GROWING = [name for name, subject in SUBJECTS.items() if subject.takes_new_classes]
BY_OLD_NAME = {"f": 0.1, "b": 0.7, "d": 0.2}


def renamed(model, names=NAMES):
    model.classes_ = names
    return model


def priors_of(model):
    if hasattr(model, "class_prior_"):
        return model.class_prior_
    return np.exp(model.class_log_prior_)


@every_subject
@pytest.mark.parametrize("names", [NAMES, [30, 10, 20]], ids=str)
def test_classes_keep_their_positions(subject, names, rng):
    model, twin = renamed(subject.fitted(), names), subject.fitted()
    queries = subject.queries()
    for codes in [0], [2, 1, 1, 0] * 10:
        X, y = subject.batch(rng, [CLASSES[code] for code in codes])
        model.partial_fit(X, [names[code] for code in codes])
        expected = state(twin.partial_fit(X, y), queries)[1]
        assert_same_state(state(model, queries), (names, expected))


@every_subject
def test_declared_classes_go_by_their_present_names(subject, rng):
    model = renamed(subject.fitted())
    model.partial_fit(*subject.batch(rng, ["z"]), classes=sorted(NAMES))
    assert model.classes_.tolist() == NAMES
    assert model.class_count_.tolist() == [9, 9, 9]


@pytest.mark.parametrize("name", GROWING)
@pytest.mark.parametrize(
    ("names", "classes", "counts"),
    [("amz", "acmz", [8, 2, 9, 9]), ("zbm", "zbmc", [8, 9, 9, 2])],
)
def test_a_new_class_goes_in_sorted_place_or_last(name, names, classes, counts, rng):
    model = renamed(SUBJECTS[name].fitted(), list(names))
    model.partial_fit(*SUBJECTS[name].batch(rng, ["c", "c"]))
    assert model.classes_.tolist() == list(classes)
    assert model.class_count_.tolist() == counts


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("GaussianNB", {"priors": PRIORS}),
        *(
            (f"{kind}NB", {"class_prior": PRIORS})
            for kind in ("Multinomial", "Complement", "Bernoulli", "Categorical")
        ),
        *(
            (name, {"priors": priors})
            for name in ("table", "text-multinomial-1", "text-bernoulli-2")
            for priors in (PRIORS, BY_OLD_NAME)
        ),
    ],
    ids=str,
)
@pytest.mark.parametrize("carry", [lambda model: model, through_file, through_pickle])
def test_priors_follow_their_class(name, params, carry, rng):
    subject = SUBJECTS[name]
    model, other = (carry(renamed(subject.fitted(seed, **params))) for seed in (0, 1))
    for change in (
        lambda model: model,
        lambda model: model.partial_fit(*subject.batch(rng, ["m"])),
        lambda model: model.merge(other),
        lambda model: model.partial_fit(*subject.batch(rng, NAMES * 10)),
    ):
        model = carry(change(model))
        assert model.classes_.tolist() == NAMES
        assert_close(priors_of(model), PRIORS)


@pytest.mark.parametrize("name", ["table", "text-multinomial-1"])
def test_priors_by_old_names_survive_two_renames_and_a_new_class(name, rng):
    subject = SUBJECTS[name]
    model = subject.fitted(priors=BY_OLD_NAME | {"c": 1.0})
    renamed(renamed(model), ["a", "x", "y"])
    model.partial_fit(*subject.batch(rng, ["c", "c"]))
    assert model.classes_.tolist() == ["a", "c", "x", "y"]
    assert_close(priors_of(model), [0.35, 0.5, 0.1, 0.05])


@every_subject
@pytest.mark.parametrize("names", [["low", "high", "low"], [1, 2, 1.0]], ids=str)
def test_equal_names_are_refused(subject, names):
    model, queries = subject.fitted(), subject.queries()
    with pytest.raises(ValueError, match="class"):
        model.classes_ = names
    assert_same_state(state(model, queries), state(subject.fitted(), queries))


@every_subject
def test_a_merge_matches_classes_by_their_present_names(subject, rng):
    first, second = (subject.draw(rng, CLASSES * 8) for _ in range(2))
    others, queries = ["m", "z", "b"], subject.queries()
    one, other = (
        renamed(subject.new().fit(subject.hold(rows), CLASSES * 8), names)
        for rows, names in [(first, NAMES), (second, others)]
    )
    whole = subject.new().fit(subject.hold(first + second), NAMES * 8 + others * 8)
    for merged in one.merge(other), other.merge(one):
        classes, values = state(merged, queries)
        in_order = sorted(classes), values[:, np.argsort(classes)]
        assert_same_state(in_order, state(whole, queries))


@every_subject
def test_a_refit_forgets_the_new_names(subject, rng):
    batch, queries = subject.batch(rng, NAMES * 8), subject.queries()
    model = renamed(subject.fitted()).fit(*batch)
    assert_same_state(state(model, queries), state(subject.new().fit(*batch), queries))
