"""A seeded draw of jobs against scikit-learn, the worst ratios first."""

import warnings

import numpy as np
import sklearn.naive_bayes
from threadpoolctl import threadpool_limits

import fastnb
from benchmarks.harness import OURS, best_time
from benchmarks.sweep_cases import Case

PEER = "scikit-learn"
SHOWN = 30


def calls(case):
    """Yield each library's timed call, and a function from its result to an answer."""
    X, y, weights = case.data(case.n_rows)
    enough = case.n_rows >= 2 * case.n_classes
    training = (X, y) if enough else case.data(2 * case.n_classes)[:2]
    for library, params in (
        (fastnb, {"n_threads": case.n_threads}),
        (
            sklearn.naive_bayes,
            {},
        ),
    ):
        model = getattr(library, f"{case.model}NB")(**params)
        if case.method != "fit":
            model.fit(*training)
        method = getattr(model, case.method, None)
        if (
            case.method == "fit+predict"
        ):  # fastnb builds its tables at the first predict
            yield lambda m=model: m.fit(*training).predict(X), None
        elif case.method.endswith("fit"):
            yield lambda m=method: m(X, y, sample_weight=weights), learned
        elif case.method == "score":
            yield lambda m=method: m(X, y, weights), None
        elif case.method == "predict":
            yield lambda m=method: m(X), lambda _, m=model: m.predict_proba(X[:100])
        else:
            yield lambda m=method: m(X), lambda scores: scores[:100]


def learned(model):
    if hasattr(model, "category_count_"):
        return np.hstack(model.category_count_)
    return np.array(model.theta_ if hasattr(model, "theta_") else model.feature_count_)


def measure(case, row):
    answers = []
    for who, (call, answer) in zip((OURS, PEER), calls(case), strict=True):
        result = call()
        answers.append(answer and answer(result))
        del result
        row.seconds[who] = best_time(call, 0.01)
    # In float32 scikit-learn's Gaussian is only rough, and with no variance it is NaN.
    rough = case.model == "Gaussian" and case.dtype == "float32"
    if answers[0] is not None and not rough and np.isfinite(answers[1]).all():
        np.testing.assert_allclose(*answers, rtol=1e-4, atol=1e-4, err_msg=str(case))


def run(report):
    rng = np.random.default_rng(report.options.seed)
    for case in [Case.draw(rng) for _ in range(report.options.cases)]:
        if report.wants(str(case)):
            with threadpool_limits(case.n_threads), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                measure(case, report.add(str(case)))
    if not report.rows:
        return
    report.rows.sort(key=lambda row: row.speedup(PEER))
    ratios = np.array([row.speedup(PEER) for row in report.rows])
    del report.rows[SHOWN:]
    report.notes.append(
        f"The worst of {len(ratios)} jobs drawn with seed {report.options.seed}. Over "
        f"all: geometric mean {np.exp(np.log(ratios).mean()):.1f}× (target 20×), "
        f"{(ratios < 3).sum()} under 3× (target 0). Shapes are rows × features × "
        "classes; a number after a sparse format is the entries in a row. 'one thread' "
        "limits both libraries."
    )
