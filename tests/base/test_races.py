"""Any threads may call any method, with no lock of the user's."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from operator import methodcaller
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from round_trips import through_file, through_pickle
from samples import assert_close, rows_of
from sizes import SIZES, pretend
from subjects import (
    CLASSES,
    SUBJECTS,
    VARIANTS,
    assert_same_state,
    every_subject,
    state,
)

from fastnb import TextNB
from fastnb._kernels import simd

pytestmark = pytest.mark.once

FAMILIES = ["GaussianNB", "CategoricalNB", "table", "text-multinomial-1"]


@pytest.fixture(autouse=True)
def eager_switching():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def together(*calls):
    """Start the calls at once, each in a thread, and return their results."""
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def some_batches(subject, rng, n):
    """Return rows and labels: mostly single rows, with ever new values and classes."""
    batches = []
    for i in range(n):
        labels = rng.choice(CLASSES, 1 if i % 4 else 20).tolist()
        if i % 16 == 8 and subject.takes_new_classes:
            labels += [f"c{i}"] * 8
        batches.append((subject.draw(rng, labels, reach=i // 4), labels))
    return batches


@every_subject
def test_concurrent_updates_lose_nothing(subject, rng):
    batches, queries = some_batches(subject, rng, 120), subject.queries()
    model = subject.new()  # so that the first calls race too
    classes = None if subject.takes_new_classes else CLASSES

    def learn(share):
        for rows, labels in share:
            model.partial_fit(subject.hold(rows), labels, classes)

    together(*(lambda i=i: learn(batches[i::4]) for i in range(4)))
    rows, labels = ([x for batch in batches for x in batch[i]] for i in (0, 1))
    expected = state(subject.new().fit(subject.hold(rows), labels), queries)
    assert_same_state(state(model, queries), expected)
    assert_same_state(state(through_file(model), queries), expected)


def some_updates(subject, rng):
    """Return calls that learn, and now and then forget, decay or prune."""
    updates = []
    for i, (rows, labels) in enumerate(some_batches(subject, rng, 18)):
        updates.append(methodcaller("partial_fit", subject.hold(rows), labels))
        if i % 3 == 2:
            updates.append(methodcaller("forget", subject.hold(rows), labels))
        elif i % 6 == 0:
            updates.append(methodcaller("decay", 0.8))
        elif i % 12 == 4 and subject.Model is TextNB:
            updates.append(methodcaller("prune"))
    return updates


# Large models do all that small ones do, and more.
@pytest.mark.parametrize(("name", "size"), [*zip(VARIANTS, cycle(SIZES[1:]))])
def test_a_reader_sees_the_model_before_or_after_an_update(
    name, size, rng, monkeypatch
):
    pretend(size, monkeypatch)
    updates = some_updates(subject := VARIANTS[name], rng)
    X, other = subject.queries(), subject.fitted(seed=1)
    reads = {
        "predict": lambda m: np.array([ord(label[0]) for label in m.predict(X)]),
        "predict_proba": lambda m: m.predict_proba(X),
        "one row": lambda m: np.array([*m.predict_proba_one(rows_of(X)[0]).values()]),
        "explain": lambda m: m.explain(X).log_odds,
        "pickle": lambda m: through_pickle(m).predict_joint_log_proba(X),
        "save": lambda m: through_file(m).predict_joint_log_proba(X),
        "merge": lambda m: m.merge(other).predict_joint_log_proba(X),
        "be merged": lambda m: other.merge(m).predict_joint_log_proba(X),
    }
    twin = subject.fitted()
    allowed = {name: [read(twin)] for name, read in reads.items()}
    for update in updates:
        update(twin)
        for name, read in reads.items():
            allowed[name].append(read(twin))

    model, finished = subject.fitted(), threading.Event()
    turns = threading.Semaphore(0)  # or the updates might end before any read begins

    def learn():
        try:
            for update in updates:
                turns.acquire()
                update(model)
        finally:
            finished.set()

    def watch(name):
        seen = []
        try:
            while not (seen and finished.is_set()):
                seen.append(reads[name](model))
                turns.release()
        finally:
            turns.release(len(updates))
        return seen

    _, *seen = together(learn, *(lambda name=name: watch(name) for name in reads))
    for name, answers in zip(reads, seen, strict=True):
        for answer in {each.tobytes(): each for each in answers}.values():
            assert any(
                answer.shape == each.shape and np.allclose(answer, each, 1e-9, 1e-9)
                for each in allowed[name]
            ), name
    assert_close(model.predict_proba(X), twin.predict_proba(X))


@pytest.mark.parametrize("name", [*FAMILIES, "sparse-MultinomialNB"])
def test_a_model_may_forget_all_while_a_batch_is_read(name, rng, monkeypatch):
    pretend("large", monkeypatch)
    subject, queries = VARIANTS[name], VARIANTS[name].queries()
    old, new = subject.batch(rng, CLASSES), subject.batch(rng, ["d"])
    model = subject.new().fit(*old)

    def summarise_then_forget(*arguments):
        del model._summarise_input
        summary = model._summarise_input(*arguments)
        model.forget(*old)  # as another thread might
        return summary

    model._summarise_input = summarise_then_forget
    expected = subject.new().partial_fit(*new, CLASSES).partial_fit(*old)
    model.partial_fit(*new, CLASSES).partial_fit(*old)
    assert_same_state(state(model, queries), state(expected, queries))


@pytest.mark.parametrize("name", FAMILIES)
def test_two_models_may_merge_each_other_at_once(name):
    first, second = (SUBJECTS[name].fitted(seed) for seed in (0, 1))

    def merge(one, other):
        return {one.merge(other).class_count_.sum() for _ in range(30)}

    totals = together(lambda: merge(first, second), lambda: merge(second, first))
    assert totals == [{2 * first.class_count_.sum()}] * 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("name", FAMILIES)
def test_a_fork_during_an_update_leaves_the_child_a_whole_model(name, run_python):
    code = f"""
        import os, signal, sys, threading, numpy as np
        sys.path.insert(0, {str(Path(__file__).parents[1])!r})
        from subjects import SUBJECTS, assert_same_state, state

        subject, rng = SUBJECTS[{name!r}], np.random.default_rng(0)
        model, queries = subject.fitted(), subject.queries()
        batch, n_rows = subject.batch(rng, ["b", "d"], 9), model.class_count_.sum()
        learning, finished = threading.Event(), threading.Event()

        def learn():
            while not finished.is_set():
                model.partial_fit(*batch)
                learning.set()

        def check():
            found, twin = state(model, queries), subject.fitted()
            for _ in range(int(model.class_count_.sum() - n_rows) // 2):
                twin.partial_fit(*batch)
            assert_same_state(found, state(twin, queries))
            found, expected = (m.partial_fit(*batch) for m in (model, twin))
            assert_same_state(state(found, queries), state(expected, queries))

        sys.setswitchinterval(1e-5)
        model.predict(queries)
        (thread := threading.Thread(target=learn, daemon=True)).start()
        for _ in range(12):
            learning.clear()
            assert learning.wait(60)
            if os.fork() == 0:
                signal.alarm(60)
                check()
                os._exit(0)
        finished.set()
        thread.join()
        assert [os.wait()[1] for _ in range(12)] == [0] * 12
        check()
        print("whole")
    """
    assert run_python(code) == "whole"


@pytest.mark.parametrize(
    ("Model", "hold"), [("TextNB", "words"), ("NaiveBayes", "{'word': words}")]
)
def test_no_reader_touches_memory_that_an_update_has_freed(Model, hold, run_python):
    code = f"""
        import sys, numpy as np, fastnb
        from concurrent.futures import ThreadPoolExecutor

        def batch(start, size):
            words = np.char.add("a_rather_long_word_", numbers[start:][:size])
            return {hold}, np.arange(size) % 2

        def learn():
            for _ in range(5):
                model.fit(*batches[0])
                for each in batches:
                    model.predict(batches[0][0])
                    model.partial_fit(*each)

        def predict():
            while not all(learner.done() for learner in learners):
                model.predict(queries)

        numbers = np.arange(40_000).astype(str)
        batches = [batch(size, size) for size in (10, 100, 1000, 5000, 20_000)]
        model, queries = fastnb.{Model}().fit(*batches[0]), batch(0, 40_000)[0]
        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(4) as pool:
            learners = [pool.submit(learn) for _ in range(2)]
            for task in learners + [pool.submit(predict) for _ in range(2)]:
                task.result()
        print("alive")
    """
    # glibc then unmaps or scribbles on what is freed, so that a stale read shows.
    allocator = {"MALLOC_MMAP_THRESHOLD_": "4096", "MALLOC_PERTURB_": "85"}
    assert run_python(code, **allocator) == "alive"


def test_a_reader_keeps_the_vocabulary_that_it_began_with():
    model = TextNB().fit(["aa bb", "bb cc"], [0, 1])
    queries = ["aa word7", "cc word8"]
    expected = model.predict(queries)
    scorer, rows = model._fit.scorer, model._read(queries, model._fit)
    model.partial_fit([" ".join(f"word{n}" for n in range(5000))], [0])
    assert_array_equal(scorer.run(rows, simd.LABELS, 1), expected)
    assert len(model.vocabulary_) == 5003
