"""Whatever its history, a model answers every method as one fit on its rows does.

Each model in ``subjects.VARIANTS`` goes through a seeded sequence of ``STEPS``, and
after each is asked ``QUESTIONS``. A new method that changes a model needs a step, and
any other a question. ``base/test_interruptions.py`` tries every point for Ctrl-C.
"""

import copy
import os
from collections.abc import Mapping

import numpy as np
import pytest
from frozen_samples import answers
from interruptions import in_another_thread, interrupt, points
from matplotlib import pyplot
from round_trips import through_file, through_pickle
from samples import assert_close, attributes, rows_of
from sizes import SIZES, pretend
from subjects import CLASSES, VARIANTS, assert_same_state, every_variant, state

import fastnb


class History:
    """A model, and a plain record of all that it should know."""

    def __init__(self, subject, rng):
        self.subject, self.rng, self.model = subject, rng, subject.new()
        self.queries = subject.queries()
        self.reach = 0
        self.left_behind = []
        refit(self)

    def draw(self, labels, weighted=None):
        """Return rows, labels and weights. Later ones have new categories and words."""
        self.reach += int(self.rng.random() < 0.3)
        if weighted is None:
            weighted = self.rng.random() < 0.5
        weights = self.rng.uniform(0.5, 2, len(labels)) if weighted else None
        return self.subject.draw(self.rng, labels, self.reach), labels, weights

    def some_labels(self, n):
        return self.rng.choice(self.classes, n).tolist()

    def new_label(self):
        unused = [name for name in "abcdefghijklmnop" if name not in self.classes]
        return str(self.rng.choice(unused))

    def teach(self, model, rows, labels, weights):
        X = self.subject.hold(rows)
        assert model.partial_fit(X, labels, sample_weight=weights) is model

    def record(self, rows, labels, weights):
        self.rows += rows
        self.labels += labels
        self.weights += [1] * len(rows) if weights is None else list(weights)
        in_order = self.classes == sorted(self.classes)
        self.classes += sorted(set(labels) - set(self.classes))
        if in_order:
            self.classes.sort()

    def learn(self, *batch):
        self.teach(self.model, *batch)
        self.record(*batch)

    def forget(self, chosen):
        records = self.rows, self.labels, self.weights
        rows, labels, weights = ([own[i] for i in chosen] for own in records)
        assert self.model.forget(self.subject.hold(rows), labels, weights) is self.model
        for own in records:
            own[:] = [item for i, item in enumerate(own) if i not in chosen]
        self.classes = [label for label in self.classes if label in self.labels]

    def go_on_with(self, model):
        """Change models. Nothing that follows may alter the old one."""
        assert type(model) is type(self.model)
        assert model is not self.model
        self.leave(self.model)
        self.model = model

    def leave(self, model):
        self.left_behind.append((model, state(model, self.queries)))

    def one_fit(self):
        codes = [self.classes.index(label) for label in self.labels]
        X = self.subject.hold(self.rows)
        model = self.subject.new().fit(X, codes, self.weights)
        model.classes_ = self.classes
        return model


# Each step, and the public methods that it is the test of.
STEPS = {}


def step(*methods):
    def register(function):
        STEPS[function] = methods
        return function

    return register


@step("fit")
def refit(history):
    history.rows, history.labels, history.weights, history.classes = [], [], [], []
    rows, labels, weights = history.draw(CLASSES * 8, weighted=True)
    model = history.model
    assert model.fit(history.subject.hold(rows), labels, weights) is model
    history.record(rows, labels, weights)


@step("partial_fit")
def single_rows(history):
    for _ in range(3):
        history.learn(*history.draw(history.some_labels(1)))
        history.model.predict(history.queries)


@step("partial_fit")
def large_batch(history):
    history.learn(*history.draw(history.some_labels(100)))


@step("partial_fit")
def new_class(history):
    batch = history.draw([history.new_label()] * 8 + history.some_labels(2))
    if history.subject.takes_new_classes:
        history.learn(*batch)
    else:
        with pytest.raises(ValueError, match="class"):
            history.teach(history.model, *batch)


@step("partial_fit")
def empty_batch(history):
    history.teach(history.model, [], [], None)


@step("partial_fit")
def weightless_batch(history):
    rows, labels, _ = history.draw(history.some_labels(3))
    history.teach(history.model, rows, labels, [0, 0, 0])


@step("fit", "partial_fit")
def failing_batches(history):
    subject, labels = history.subject, history.some_labels(4)
    if subject.takes_new_classes:
        labels[0] = history.new_label()
    rows = subject.draw(history.rng, labels, history.reach + 5)
    for method in history.model.partial_fit, history.model.fit:
        for X, y, weights in [
            ([*rows[:-1], subject.spoil(rows[-1])], labels, None),
            (rows, labels[:-1], None),
            (rows, [*labels[:-1], None], None),
            (rows, labels, [1, 1, 1, -1]),
        ]:
            with pytest.raises((TypeError, ValueError)):
                method(subject.hold(X), y, sample_weight=weights)


@step("partial_fit")
def interrupted_batch(history):
    batch = history.draw(history.some_labels(history.rng.choice([1, 30])))
    model, twin = history.model, copy.deepcopy(history.model)
    before = model.class_count_.sum()
    n_points = len(points(lambda: history.teach(twin, *batch)))
    interrupt(lambda: history.teach(model, *batch), history.rng.integers(n_points))
    if in_another_thread(lambda: model.class_count_.sum()) != before:
        history.record(*batch)


@step("forget")
def forget_rows(history):
    for n_rows in 1, 1, 3:
        history.forget(history.rng.permutation(len(history.rows))[:n_rows].tolist())
        history.model.predict(history.queries)


@step("forget")
def forget_last_batch(history):
    history.reach += 3
    history.learn(*history.draw(history.some_labels(20)))
    history.model.predict(history.queries)
    history.forget(range(len(history.rows) - 20, len(history.rows)))


@step("forget")
def forget_class(history):
    if len(history.classes) > 2:
        label = history.some_labels(1)[0]
        history.forget([i for i, own in enumerate(history.labels) if own == label])


@step("forget")
def forget_too_much(history):
    X, weights = history.subject.hold(history.rows[:1]), [1e3]
    with pytest.raises(ValueError, match="cannot have learned"):
        history.model.forget(X, history.labels[:1], weights)


@step("decay")
def decay(history):
    assert history.model.decay(0.75) is history.model
    history.weights = [0.75 * weight for weight in history.weights]


@step("prune")
def prune_a_copy(history):
    if hasattr(history.model, "prune"):
        pruned, queries = copy.copy(history.model).prune(), history.queries
        assert_same_state(state(pruned, queries), state(history.model, queries))


@step("merge")
def merge(history):
    labels = [history.new_label(), *history.some_labels(2)] * 8
    rows, labels, weights = history.draw(labels)
    other = history.subject.new().fit(history.subject.hold(rows), labels, weights)
    history.leave(other)
    in_order = history.classes == sorted(history.classes)
    history.record(rows, labels, weights)
    if in_order and history.rng.random() < 0.5:
        history.go_on_with(other.merge(history.model))
    else:
        history.go_on_with(history.model.merge(other))


@step()
def rename(history):
    names = [history.new_label(), *history.classes[1:]]
    names = history.rng.permutation(names).tolist()
    if history.rng.random() < 0.3:
        names.sort()
    history.model.classes_ = names
    history.labels = [names[history.classes.index(old)] for old in history.labels]
    history.classes = list(names)


@step("save")
def save_and_load(history):
    history.go_on_with(through_file(history.model))


@step()
def pickle_and_unpickle(history):
    history.go_on_with(through_pickle(history.model))


@step()
def shallow_copy(history):
    history.go_on_with(copy.copy(history.model))


@step()
def deep_copy(history):
    history.go_on_with(copy.deepcopy(history.model))


@step("set_params")
def change_threads(history):
    assert history.model.set_params(n_threads=2) is history.model
    history.model.predict(history.queries)
    history.model.set_params(n_threads=None)


@step("set_fit_request", "set_partial_fit_request", "set_score_request")
def request_weights(history):
    import sklearn

    with sklearn.config_context(enable_metadata_routing=True):
        for method in "fit", "partial_fit", "score":
            request = getattr(history.model, f"set_{method}_request")
            assert request(sample_weight=True) is history.model
            routing = getattr(history.model.get_metadata_routing(), method)
            assert routing.requests["sample_weight"] is True
            request(sample_weight=None)


def explained(model, X, subject):
    found = model.explain(X)
    return found.predicted, found.against, found.log_odds, found.contributions


def shown(model, subject):
    """Return some of the model's columns or words."""
    if hasattr(model, "vocabulary_"):
        return list(model.vocabulary_)[:2]
    return list(subject.shown)


def tabulated(model, X, subject):
    return {
        name: {line[table.columns[0]]: dict(line) for line in table}
        for name, table in model.tables(shown(model, subject)).items()
    }


def top_scores(model, X, subject):
    """Leave out the names, since rounding decides between features that tie."""
    return {label: table["score"] for label, table in model.top_features(3).items()}


def plotted(model, X, subject):
    ax = pyplot.subplots()[1]
    try:
        model.plot(shown(model, subject)[0], ax=ax)
        bars = sorted(bar.get_width() * bar.get_height() for bar in ax.patches)
        # Rounding decides whether two of a curve's points are one.
        curves = [line.get_xydata() for line in ax.lines]
        apart = [abs(np.diff(xy[:, 0], prepend=np.inf)) > 1e-10 for xy in curves]
        return [xy[kept] for xy, kept in zip(curves, apart, strict=True)], bars
    finally:
        pyplot.close(ax.figure)


def scored(model, X, subject):
    return model.score(X, np.resize(model.classes_, len(rows_of(X))))


def top_probabilities(model, X, subject):
    """Leave out the labels, since rounding decides between classes that tie."""
    return model.predict_top(X, 2)[1]


def frozen(model, X, subject):
    rows = X.toarray() if hasattr(X, "toarray") else X
    shares = answers(model, model.predictor(), rows)[1]
    assert_close(shares, model.predict_proba(X))
    return shares


def of_batch(method):
    return lambda model, X, subject: getattr(model, method)(X)


def of_rows(method):
    return lambda model, X, subject: list(map(getattr(model, method), rows_of(X)))


# By public method: what to compare, given a model, some queries and its subject.
def last_step(twin):
    return twin[-1] if hasattr(twin, "steps") else twin


QUESTIONS = {
    "predict": of_batch("predict"),
    "predict_proba": of_batch("predict_proba"),
    "predict_log_proba": of_batch("predict_log_proba"),
    "predict_joint_log_proba": of_batch("predict_joint_log_proba"),
    "predict_top": top_probabilities,
    "predict_one": of_rows("predict_one"),
    "predict_proba_one": of_rows("predict_proba_one"),
    "predictor": frozen,
    "score": scored,
    "explain": explained,
    "tables": tabulated,
    "top_features": top_scores,
    "plot": plotted,
    "summary": lambda model, *_: str(model.summary()).splitlines()[1],
    "get_params": lambda model, *_: model.get_params(),
    "get_metadata_routing": lambda model, *_: str(model.get_metadata_routing()),
    "get_feature_names_out": lambda model, *_: model.get_feature_names_out(),
    "to_sklearn": lambda model, *_: attributes(last_step(model.to_sklearn())),
}
SLOW = {"plot"}  # asked only at the end of a history


def assert_alike(actual, expected, where):
    if isinstance(expected, Mapping):
        assert actual.keys() == expected.keys(), where
        for key, value in expected.items():
            assert_alike(actual[key], value, f"{where}[{key!r}]")
    elif isinstance(expected, list | tuple):
        assert len(actual) == len(expected), where
        for i, value in enumerate(expected):
            assert_alike(actual[i], value, f"{where}[{i}]")
    elif isinstance(expected, float):
        assert abs(actual - expected) <= 1e-7 * (1 + abs(expected)), where
    elif isinstance(expected, np.ndarray) and expected.dtype.kind == "f":
        assert_close(actual, expected, 1e-7, where)
    else:
        assert np.array_equal(actual, expected), where


def check(history, methods, where):
    model, expected = history.model, history.one_fit()
    assert model.classes_.tolist() == history.classes, where
    asked = history.queries, history.subject
    for method in methods:
        if hasattr(expected, method):
            given = (QUESTIONS[method](each, *asked) for each in (model, expected))
            assert_alike(*given, f"{where}: {method}")
    assert_alike(attributes(model), attributes(expected), f"{where}: attributes")


@every_variant
@pytest.mark.parametrize("size", SIZES)
def test_any_history_gives_what_one_fit_gives(subject, size, monkeypatch):
    pretend(size, monkeypatch)
    seed = SIZES.index(size) + int(os.environ.get("FASTNB_SEEDS", "0").split(":")[0])
    rng = np.random.default_rng([seed, list(VARIANTS.values()).index(subject)])
    history, where = History(subject, rng), "fit"
    quick = [method for method in QUESTIONS if method not in SLOW]
    for take in rng.permutation([*STEPS, single_rows, rename, interrupted_batch]):
        take(history)
        where += f", {take.__name__}"
        # Questions fill caches, so some steps must follow one another without any.
        if rng.random() < 0.6:
            check(history, rng.permutation(quick)[:5].tolist(), where)
    check(history, QUESTIONS, where)
    for model, expected in history.left_behind:
        assert_same_state(state(model, history.queries), expected)


@pytest.mark.once
def test_no_model_and_no_method_is_left_out():
    public = [getattr(fastnb, name) for name in fastnb.__all__]
    models = {Model for Model in public if hasattr(Model, "predict")}
    assert {subject.Model for subject in VARIANTS.values()} == models
    methods = {
        name
        for Model in models
        for name in dir(Model)
        if not name.startswith("_") and callable(getattr(Model, name, None))
    }
    # auto only chooses parameters, for models that cannot learn in steps.
    assert methods - {"auto"} == set(QUESTIONS).union(*STEPS.values())
