"""learn_weights and calibrate: what they find, and that everything else follows."""

import io
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special
from sklearn import clone
from sklearn.model_selection import StratifiedKFold

import fastnb
from fastnb import NaiveBayes, TextNB, evaluate
from fastnb._kernels import simd
from fastnb._kernels.descent import minimise
from fastnb._validation import tuning

# The id column is there to be given no weight.
pytestmark = pytest.mark.filterwarnings("ignore:Column 'id' .* never repeat")

N = 600
RNG = np.random.default_rng(0)
Y = np.sort(RNG.integers(0, 3, N))
SIGNAL = RNG.normal(Y, 1)
TEXTS = [" ".join([f"w{w}" for w in RNG.integers(k, 12 + k, 3)] * 5) for k in Y]
TABLE = pd.DataFrame(
    {
        "gaussian": np.where(RNG.random(N) < 0.1, np.nan, SIGNAL),
        "kde": SIGNAL + RNG.normal(0, 0.3, N),
        "binned": RNG.normal(Y, 1),
        "poisson": RNG.poisson(Y),
        "binary": RNG.random(N) < Y / 3,
        "categorical": (Y + RNG.integers(0, 4, N)).astype(str),
        "id": np.arange(N).astype(str),
        "text": TEXTS,
    }
)
KINDS = {name: name for name in ("kde", "binned", "poisson", "text")}
BOTH = {"learn_weights": True, "calibrate": True}
MODELS = {
    "weights": (NaiveBayes(distributions=KINDS, learn_weights=True), TABLE),
    "both": (NaiveBayes(distributions=KINDS, priors=[1, 2, 3], **BOTH), TABLE),
    "unsmoothed": (
        NaiveBayes(distributions=KINDS, alpha=0, **BOTH),
        TABLE.drop(columns="id"),
    ),
    "calibrated": (NaiveBayes(calibrate=True), np.tile(SIGNAL[:, None], 5)),
    "multinomial": (TextNB(calibrate=True, min_df=0.1), TEXTS),
    "complement": (TextNB(model="complement", calibrate=True), TEXTS),
    "bernoulli": (TextNB(model="bernoulli", calibrate=True), TEXTS),
}
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def rows_of(X, rows):
    return X.iloc[rows] if hasattr(X, "iloc") else np.asarray(X)[rows]


def log_loss(model, X, y):
    return evaluate(model, X, y, cv=FOLDS).table["log_loss"][0]


def test_loss_and_gradient(rng):
    n_rows = 3 * simd.LOSS_BLOCK_ROWS
    evidence = rng.normal(0, 2, (5, 7, n_rows)).astype(np.float32)
    evidence[:, 2] = 0  # the true class
    weights, row_weights = rng.random(4), rng.random(n_rows)

    def expected(weights):
        scores = np.einsum("j,jki->ki", np.append(1, weights), evidence)
        return special.logsumexp(scores, axis=0) @ row_weights

    blocks = evidence.reshape(5, 7, 3, -1).transpose(2, 0, 1, 3)
    value, slope = simd.Loss(blocks, row_weights).at(weights, None)
    assert value == pytest.approx(expected(weights))
    assert slope == pytest.approx(optimize.approx_fprime(weights, expected), rel=1e-5)


def test_descent_solves_non_negative_least_squares(rng):
    A, b = rng.normal(0.5, 1, (60, 25)) * 2.0 ** rng.integers(-3, 3, 25), rng.random(60)

    def squares(x):
        return (A @ x - b) @ (A @ x - b), 2 * A.T @ (A @ x - b)

    found = minimise(squares, np.ones(25), (A**2).sum(axis=0), 1e-13, np.zeros(25))
    np.testing.assert_allclose(found, optimize.nnls(A, b)[0], atol=1e-5)
    assert (found == 0).any()


def test_copies_share_one_vote(rng):
    y = rng.integers(0, 2, 20_000)
    first, second, noise = rng.normal([y, y, 0 * y])
    X = {"a": first, "b": first, "c": first, "d": first, "own": second}
    X["id"] = np.char.add("id", (noise * 1000).astype(int).astype(str))
    weights = NaiveBayes(learn_weights=True).fit(X, y).weights_
    assert list(weights) == list(X)
    assert list(weights.values()) == pytest.approx([0.25] * 4 + [1, 0], abs=0.06)
    del X["id"], X["own"]
    assert NaiveBayes(calibrate=True).fit(X, y).temperature_ == pytest.approx(
        4, abs=0.2
    )


def test_what_never_helps_gets_no_weight():
    model = NaiveBayes(learn_weights=True).fit(TABLE.assign(constant=5), Y)
    assert [model.weights_["id"], model.weights_["constant"]] == pytest.approx(
        [0, 0], abs=1e-3
    )
    assert model.feature_importances_[TABLE.columns.get_loc("id")] < 0.01


def test_calibration_minimises_out_of_fold_loss():
    texts, priors, evidence = np.array(TEXTS), np.empty((N, 3)), np.empty((N, 3))
    folds = StratifiedKFold(tuning.N_FOLDS, shuffle=True, random_state=0)
    for train, test in folds.split(Y, Y):
        inner = TextNB().fit(texts[train], Y[train])
        priors[test] = inner.class_log_prior_
        evidence[test] = inner.predict_joint_log_proba(texts[test]) - priors[test]

    def loss(point):
        logs = special.log_softmax(priors + evidence / point[0] + point[1:], axis=1)
        return -logs[np.arange(N), Y].sum()

    best = optimize.minimize(loss, [5, 0, 0, 0]).x
    model = TextNB(calibrate=True).fit(TEXTS, Y)
    assert model.temperature_ == pytest.approx(best[0], rel=0.01)
    expected = special.softmax(model.class_log_prior_ + best[1:])
    np.testing.assert_allclose(model.predict_proba([""])[0], expected, atol=0.003)


@pytest.mark.parametrize("case", ["weights", "both"])
def test_scores_are_the_weighted_columns(case):
    model = clone(MODELS[case][0]).fit(TABLE, Y)
    queries = pd.concat([TABLE, TABLE[:2].assign(kde=[-40, 40])])  # off the tables too
    nothing = [dict.fromkeys(TABLE)]
    expected = model.predict_joint_log_proba(nothing) * model.temperature_
    for name, weight in model.weights_.items():
        alone = NaiveBayes(distributions=KINDS.get(name)).fit(TABLE[[name]], Y)
        own = alone.predict_joint_log_proba(queries) - np.log(alone.class_prior_)
        expected = expected + weight * own
    expected = special.log_softmax(expected / model.temperature_, axis=1)
    np.testing.assert_allclose(model.predict_log_proba(queries), expected, atol=1e-9)


@pytest.mark.parametrize("case", MODELS)
def test_every_way_out_agrees(case):
    model, X = clone(MODELS[case][0]), MODELS[case][1]
    logs = model.fit(X, Y).predict_log_proba(X)
    joint = model.predict_joint_log_proba(X)
    np.testing.assert_allclose(special.log_softmax(joint, axis=1), logs, atol=1e-9)
    one = model.predict_proba_one(rows_of(X, 7))
    assert list(one.values()) == pytest.approx(np.exp(logs[7]))

    explanation, rows = model.explain(X), np.arange(N)
    odds = logs[rows, explanation.predicted] - logs[rows, explanation.against]
    np.testing.assert_allclose(explanation.log_odds, odds, atol=1e-9)
    assert (explanation.predicted == model.predict(X)).all()

    model.save(file := io.BytesIO())
    threaded = clone(model).set_params(n_threads=3).fit(X, Y)
    for twin in fastnb.load(file), pickle.loads(pickle.dumps(model)), threaded:
        assert (twin.predict_log_proba(X) == logs).all()


@pytest.mark.parametrize("case", MODELS)
def test_evaluate_equals_refitting(case):
    model, X = MODELS[case]
    grid, losses = {"alpha": [model.alpha, 3]}, []
    splits = list(FOLDS.split(Y, Y))[:2]
    for alpha in grid["alpha"]:
        for train, test in splits:
            fitted = (
                clone(model).set_params(alpha=alpha).fit(rows_of(X, train), Y[train])
            )
            shares = fitted.predict_proba(rows_of(X, test))[
                np.arange(len(test)), Y[test]
            ]
            losses.append(-np.log(shares.clip(2**-52)).mean())
    report = evaluate(model, X, Y, cv=splits, grid=grid)
    np.testing.assert_allclose(report.folds["log_loss"], losses, rtol=1e-6)


@pytest.mark.parametrize("case", ["both", "calibrated", "multinomial", "complement"])
def test_priors_shift_a_calibrated_model_and_do_not_enter_its_fit(case):
    model, X = MODELS[case]
    usual = clone(model).set_params(priors=None).fit(X, Y)
    given = clone(model).set_params(priors=[8, 1, 1]).fit(X, Y)
    assert given.temperature_ == usual.temperature_ != 1
    shifted = usual.predict_log_proba(X) + np.log([8, 1, 1] / usual.class_count_)
    np.testing.assert_allclose(
        given.predict_log_proba(X), special.log_softmax(shifted, axis=1), atol=1e-9
    )


@pytest.mark.parametrize("shares", [[0.9, 0.1], [0.02, 0.78, 0.2]])
def test_calibration_keeps_the_base_rate(shares, rng):
    y = rng.choice(len(shares), 4000, p=shares)
    X = np.tile(rng.normal(0.6 * y)[:, None], 8)
    mean = NaiveBayes(calibrate=True).fit(X, y).predict_proba(X).mean(axis=0)
    np.testing.assert_allclose(mean, np.bincount(y) / len(y), atol=0.003)


def test_rare_classes_do_not_upset_the_folds():
    X = np.tile(SIGNAL[:, None], 5)
    # Classes of one row and of three, two of them so close that a fold is sure of them.
    more = np.repeat([[9], [20], [20 + 1e-6], [21]], 5, axis=1)
    rare = np.vstack([X, more]), np.append(Y, [3, 4, 4, 4])
    usual = NaiveBayes(calibrate=True).fit(X, Y).temperature_
    assert NaiveBayes(calibrate=True).fit(*rare).temperature_ == pytest.approx(
        usual, rel=0.1
    )
    weights = NaiveBayes(learn_weights=True).fit(*rare).weights_
    assert sum(weights.values()) == pytest.approx(5 / usual, rel=0.1)


@pytest.mark.parametrize("y", [[0], [0, 1], [0, 0, 0], [0, 1, 2], [0, 0, 1, 1]])
def test_hardly_any_rows(y):
    for model, X in (
        (NaiveBayes(**BOTH), 2.0 + np.array(y)[:, None]),
        (TextNB(calibrate=True), [f"word{label}" for label in y]),
    ):
        assert model.fit(X, y).predict(X).tolist() == y
        assert 0.1 < model.temperature_ < 10


@pytest.mark.parametrize("case", ["both", "multinomial"])
def test_a_row_of_weight_zero_does_not_exist(case):
    (model, X), weights = MODELS[case], np.arange(N) % 3
    kept = np.flatnonzero(weights)
    expected = clone(model).fit(rows_of(X, kept), Y[kept], weights[kept])
    found = clone(model).fit(X, Y, weights)
    np.testing.assert_allclose(
        found.predict_proba(X), expected.predict_proba(X), atol=1e-6
    )


@pytest.mark.parametrize("case", ["weights", "multinomial"])
def test_tuning_on_a_sample(case, monkeypatch):
    model, X = MODELS[case]
    whole = log_loss(model, X, Y)
    monkeypatch.setattr(tuning, "_FEWEST_ROWS", 300)
    monkeypatch.setattr(tuning, "_MOST_ROWS", 300)
    monkeypatch.setattr(tuning, "_MOST_SCORED", 240)
    assert whole != log_loss(model, X, Y) == pytest.approx(whole, rel=0.1)


@pytest.mark.once
def test_memory_does_not_grow_with_the_evidence(rng):
    y = rng.integers(0, 20, 2_000_000).astype(np.int8)
    X = rng.random((len(y), 12), np.float32) + y[:, None] / np.float32(20)
    tracemalloc.start()
    NaiveBayes(numeric="binned", learn_weights=True).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # all the rows' evidence is 3.8 GB


@pytest.mark.parametrize(
    ("model", "X", "option"),
    [
        (NaiveBayes(numeric="binned"), TABLE, "numeric"),
        (NaiveBayes(distributions={"kde": "binned"}), TABLE, "distributions"),
        (NaiveBayes(learn_weights=True), TABLE, "learn_weights"),
        (NaiveBayes(calibrate=True), TABLE, "calibrate"),
        (TextNB(calibrate=True), TEXTS, "calibrate"),
    ],
)
def test_options_that_need_all_the_rows(model, X, option):
    model = clone(model).fit(X, Y)
    for call in (
        lambda: model.partial_fit(X, Y),
        lambda: model.merge(model),
        lambda: model.fit(iter([X]), "binary"),
        lambda: model.set_params(**type(model)().get_params()).partial_fit(X, Y),
    ):
        with pytest.raises(ValueError, match=option):
            call()


@pytest.mark.parametrize(
    ("name", "target", "khiops"),
    [
        ("adult_train.csv.gz", -1, 0.288),
        ("german_credit.csv.gz", -1, 0.525),
        ("mushroom.csv.gz", 0, 0.010),
        ("penguins.csv", 0, 0.094),
    ],
)
def test_log_loss_is_no_worse_than_khiops(data_dir, name, target, khiops):
    uci = {"header": None, "skipinitialspace": True, "na_values": "?"}
    X = pd.read_csv(data_dir / "tables" / name, **(uci if ".gz" in name else {}))
    y = X.pop(X.columns[target])
    assert log_loss(NaiveBayes(numeric="binned", learn_weights=True), X, y) <= khiops


def test_calibrating_real_text(data_dir):
    sms = pd.read_csv(
        data_dir / "text/sms_spam.tsv.gz", sep="\t", header=None, quoting=3
    )
    banking = pd.read_csv(data_dir / "text/banking77_train.csv.gz")
    nusax = pd.read_csv(data_dir / "text/nusax_mt_train.csv.gz", index_col=0).melt()
    for X, y in (sms[1], sms[0]), banking.to_numpy().T, (nusax.value, nusax.variable):
        assert log_loss(TextNB(calibrate=True), X, y) < log_loss(TextNB(), X, y)


def test_a_column_that_rules_classes_out_keeps_its_weight():
    y = np.arange(90) % 3
    noise = np.random.default_rng(0).normal(size=90)
    X = {"exact": np.array(list("abc"))[y], "noise": noise}
    model = NaiveBayes(alpha=0, learn_weights=True).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), y)
