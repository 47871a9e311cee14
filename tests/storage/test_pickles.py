"""Pickles, copies and skops files carry the whole model, under its public name."""

import copy
import enum
import pickle

import pandas as pd
import pytest
from round_trips import through_joblib, through_pickle
from samples import assert_same, snapshot
from stored_models import CASES, LABELS, MATRIX, fitted
from subjects import CLASSES, assert_same_state, every_subject, state

import fastnb
from fastnb import GaussianNB, MultinomialNB, NaiveBayes, TextNB

pytestmark = pytest.mark.once

each_duplicate = pytest.mark.parametrize(
    "duplicate", [through_pickle, through_joblib, copy.copy, copy.deepcopy]
)


class Field(enum.Enum):
    WIDTH, HEIGHT, DEPTH = range(3)


class Word(enum.StrEnum):
    THE = "the"


class Tagged:
    def __init__(self, *, tag="none"):
        super().__init__()
        self.tag = tag


class TaggedGaussian(Tagged, GaussianNB):
    pass


class AnnotatedTable(NaiveBayes):
    pass


class AnnotatedText(TextNB):
    pass


@pytest.mark.parametrize("case", CASES)
def test_skops_needs_to_trust_only_the_public_name(case):
    skops = pytest.importorskip("skops.io")
    model, X = fitted(case)
    data = skops.dumps(model)
    untrusted = skops.get_untrusted_types(data=data)
    common = ("builtins.", "numpy.", "datetime.")
    own = [name for name in untrusted if not name.startswith(common)]
    assert own == [f"fastnb.{type(model).__name__}"]
    twin = skops.loads(data, trusted=untrusted)
    assert repr(twin) == repr(model)
    assert_same(snapshot(twin, X), snapshot(model, X), 0)
    if hasattr(model, "partial_fit"):
        learned = (each.partial_fit(X, LABELS[::-1]) for each in (twin, model))
        assert_same(*(snapshot(each, X) for each in learned), 0)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_a_pickle_names_no_private_module(case, protocol):
    model, X = fitted(case)
    model.explain(X)  # whatever this caches must stay behind
    assert type(model).__module__ == "fastnb"
    for each in model, type(model)(**model.get_params()):
        assert b"fastnb._" not in pickle.dumps(each, protocol)
    twin = pickle.loads(pickle.dumps(model, protocol))
    assert_same(snapshot(twin, X), snapshot(model, X), 0)


@each_duplicate
@pytest.mark.parametrize(
    ("Model", "case"),
    [(TaggedGaussian, "gaussian"), (AnnotatedTable, "table"), (AnnotatedText, "text")],
)
@pytest.mark.filterwarnings("ignore:.*never repeat")
def test_a_subclass_keeps_its_own_attributes(Model, case, duplicate):
    X = CASES[case][2]
    model = Model().fit(X, LABELS)
    model.tag, model.notes_, model._private = "tagged", {Field.WIDTH: [1]}, 7
    twin = duplicate(model)
    assert type(twin) is Model
    assert (twin.tag, twin.notes_, twin._private) == ("tagged", {Field.WIDTH: [1]}, 7)
    assert_same(snapshot(twin, X), snapshot(model, X), 0)
    assert twin.partial_fit(X, LABELS).class_count_.sum() == 2 * len(LABELS)


@each_duplicate
@pytest.mark.parametrize("case", CASES)
@pytest.mark.filterwarnings("ignore:.*never repeat")
def test_an_unfitted_model(case, duplicate):
    name, params, X = CASES[case]
    model = getattr(fastnb, name)(**params)
    twin = duplicate(model)
    assert repr(twin) == repr(model)
    twin.fit(X, LABELS)
    assert not hasattr(model, "classes_")
    assert_same(snapshot(twin, X), snapshot(model.fit(X, LABELS), X), 0)


@each_duplicate
@pytest.mark.parametrize(
    ("Model", "params"),
    [(GaussianNB, {}), (NaiveBayes, {"distributions": {Field.HEIGHT: "poisson"}})],
)
def test_column_names_that_no_model_file_holds(Model, params, duplicate):
    X = pd.DataFrame(MATRIX, columns=list(Field))
    model = Model(**params).fit(X, LABELS)
    twin = duplicate(model)
    assert twin.get_params() == model.get_params()
    record = dict(reversed(X.iloc[1].to_dict().items()))
    assert twin.predict_proba_one(record) == model.predict_proba_one(record)
    learned = (each.partial_fit(X, LABELS[::-1]) for each in (twin, model))
    assert_same(*(snapshot(each, X) for each in learned), 0)


@each_duplicate
def test_parameters_and_labels_that_no_model_file_holds(duplicate):
    model = MultinomialNB().fit(MATRIX, LABELS).set_params(alpha=Field.DEPTH)
    model.classes_ = list(Field)
    twin = duplicate(model)
    assert twin.alpha is Field.DEPTH
    assert twin.predict(MATRIX).tolist() == model.predict(MATRIX).tolist()
    text = duplicate(TextNB(stop_words=[Word.THE]).fit(["the end", "go"], [0, 1]))
    assert text.stop_words[0] is Word.THE
    assert list(text.partial_fit(["the cat"], [0]).vocabulary_) == ["cat", "end", "go"]


@every_subject
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
@pytest.mark.parametrize("changed", [0, 1], ids=["source", "copy"])
def test_a_copy_shares_nothing_with_its_source(subject, duplicate, changed, rng):
    source, queries = subject.fitted(), subject.queries()
    before = state(source, queries)
    pair = [source, duplicate(source)]
    one, other = pair[changed], pair[1 - changed]
    for labels in ["d"], CLASSES * 10:
        one.partial_fit(*subject.batch(rng, labels, reach=9)).predict(queries)
        assert_same_state(state(other, queries), before)
    one.set_params(n_threads=1).classes_ = ["x", "y", "z"]
    assert other.n_threads is None
    batch = subject.batch(rng, ["b"], reach=9)
    expected = state(subject.fitted().partial_fit(*batch), queries)
    assert_same_state(state(other.partial_fit(*batch), queries), expected)
