"""evaluate gives what refitting on each training set gives, and caret's figures."""

import io
import pickle
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib import pyplot
from scipy import sparse
from sklearn import clone
from sklearn import model_selection as selection
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import cohen_kappa_score, confusion_matrix, log_loss
from sklearn.pipeline import make_pipeline

import fastnb
from fastnb import GaussianNB, MultinomialNB, NaiveBayes, TextNB, evaluate
from fastnb._validation import merging

N = 150
RNG = np.random.default_rng(0)
# The last row is a class of its own, and has a category and a word of its own.
CODES = np.append(RNG.integers(0, 3, N - 1), 3)
Y = np.array(["bee", "cow", "dog", "ant"])[CODES]
COUNTS = RNG.poisson(0.5 + (CODES[:, None] == np.arange(6) % 3), (N, 6))
COUNTS[-1, 0] = 40
REAL = RNG.normal(CODES[:, None] / 2, 1, (N, 4)) + 1000
TEXTS = [" ".join(f"w{w}" for w in RNG.zipf(1.5, 6) % 60 + 3 * k) for k in CODES]
TEXTS[3], TEXTS[-1] = "", "lonely lonely w3"
TABLE = pd.DataFrame(
    {
        "real": np.where(RNG.random(N) < 0.1, np.nan, REAL[:, 0]),
        "count": COUNTS[:, 0],
        "0 or 1 but once": np.append(COUNTS[:-1, 1] > 0, 2),
        "known once": [np.nan] * (N - 1) + [3.5],
        "named once": ["x"] + [None] * (N - 1),
        "colour": [None if c == 3 else f"c{c}" for c in COUNTS[:, 0]],
        "declared": pd.Categorical(COUNTS[:, 2]),
        "flag": COUNTS[:, 3] > 0,
        "gappy": pd.array(np.where(COUNTS[:, 4] == 2, None, COUNTS[:, 4]), "Int64"),
    }
)
ALPHAS = {"alpha": [0, 0.5]}
CASES = {
    "gaussian": (GaussianNB(), REAL, {"var_smoothing": [1e-9, 0.1]}),
    "multinomial": (MultinomialNB(fit_prior=False), sparse.csc_array(COUNTS), ALPHAS),
    "complement": (fastnb.ComplementNB(), COUNTS, {"norm": [False, True]}),
    "bernoulli": (fastnb.BernoulliNB(alpha=0.3), COUNTS, {"binarize": [0, 1]}),
    "categorical": (fastnb.CategoricalNB(), pd.DataFrame(COUNTS), ALPHAS),
    "table": (NaiveBayes(), TABLE, {"numeric": ["gaussian", "poisson"], **ALPHAS}),
    "array": (NaiveBayes(ddof=1), COUNTS, {"distributions": [None, "categorical"]}),
    "kde": (NaiveBayes(numeric="kde"), TABLE[["real", "flag"]], {"adjust": [1, 2]}),
    "text column": (
        NaiveBayes(distributions={"review": "text"}),
        TABLE[["real", "colour"]].assign(review=TEXTS),
        ALPHAS,
    ),
    "text": (
        TextNB(alpha=0.3),
        TEXTS,
        [
            {"model": ["multinomial", "complement", "bernoulli"], "min_df": [1, 3]},
            {"ngram_range": [(1, 2)], "min_df": [0.05]},
        ],
    ),
    "pipeline": (
        make_pipeline(CountVectorizer(), MultinomialNB()),
        TEXTS,
        {"multinomialnb__alpha": [0.5]},
    ),
}
SPLITTERS = {
    "stratified": selection.StratifiedKFold(4, shuffle=True, random_state=1),
    "repeated": selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
    "partial": selection.ShuffleSplit(3, test_size=30, train_size=70, random_state=0),
    "overlapping": selection.ShuffleSplit(3, test_size=50, random_state=0),
    "time": selection.TimeSeriesSplit(3),
    "numbers": selection.PredefinedSplit(np.arange(N) % 5 * 2 - 1),
    "bootstrap": [(RNG.integers(0, N, N), RNG.integers(0, N, 40)) for _ in range(2)],
}


def rows_of(X, rows):
    if isinstance(X, list):
        return [X[row] for row in rows]
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def refitted(model, X, y, splits):
    """Return each fold's scores, and the confusion matrix, the slow way."""
    classes, scores, counts = np.unique(y), [], 0
    for train, test in splits:
        fitted = clone(model).fit(rows_of(X, train), y[train])
        said, whole = fitted.predict(rows_of(X, test)), np.zeros((len(test), 4))
        known = classes.searchsorted(fitted.classes_)
        whole[:, known] = fitted.predict_proba(rows_of(X, test))
        matrix = (said[:, None] == classes).T @ (1.0 * (y[test][:, None] == classes))
        accuracy = matrix.trace() / len(test)
        chance = matrix.sum(axis=0) @ matrix.sum(axis=1) / len(test) ** 2
        losses = -np.log(whole[y[test][:, None] == classes].clip(2**-52))
        scores.append([accuracy, (accuracy - chance) / (1 - chance), losses.mean()])
        counts += matrix
    return np.array(scores), 100 * counts / counts.sum()


def assert_honest(report, model, X, y, splits, tolerance=1e-7):
    metrics = ["accuracy", "kappa", "log_loss"]
    folds = np.column_stack([report.folds[name] for name in metrics])
    for at, own in enumerate(np.split(folds, len(report.table))):
        params = report._settings[at]
        scores, confusion = refitted(clone(model).set_params(**params), X, y, splits)
        np.testing.assert_allclose(own, scores, atol=tolerance, err_msg=str(params))
        for name, column in zip(metrics, scores.T, strict=True):
            found = report.table[name][at], report.table[f"{name}_sd"][at]
            expected = column.mean(), column.std(ddof=1)
            assert found == pytest.approx(expected, abs=tolerance)
        if at == report.best_index:
            np.testing.assert_allclose(report.confusion, confusion)


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("kind", SPLITTERS)
@pytest.mark.parametrize("case", CASES)
def test_equals_refitting(case, kind, monkeypatch):
    monkeypatch.setattr(merging, "_BYTES_A_VALUE", 1000)  # merge even so few rows
    (model, X, grid), cv = CASES[case], SPLITTERS[kind]
    splits = cv if kind == "bootstrap" else list(cv.split(REAL, Y))
    cv = {"stratified": 4, "numbers": getattr(cv, "test_fold", None)}.get(kind, cv)
    report = evaluate(model, X, Y, cv=cv, grid=grid, random_state=1)
    assert_honest(report, model, X, Y, splits)
    best = clone(model).set_params(**report.best_params).fit(X, Y)
    assert (report.best_model.predict_proba(X) == best.predict_proba(X)).all()


@pytest.mark.parametrize("case", ["gaussian", "categorical", "table", "text"])
def test_statistics_too_large_to_merge(case, monkeypatch):
    monkeypatch.setattr(merging, "_MOST_BYTES", 0)
    monkeypatch.setattr("fastnb._validation.outcome.MOST_CELLS", 0)
    model, X, _ = CASES[case]
    X, y = rows_of(X, np.arange(900) % N), np.tile(Y, 6)
    splits = list(selection.KFold(3).split(y))
    assert_honest(evaluate(model, X, y, cv=splits), model, X, y, splits)


def test_each_row_is_accumulated_once(monkeypatch, rng):
    seen, accumulate = [], GaussianNB._accumulate

    def spy(self, rows, *others):
        seen.append(rows.n_rows)
        return accumulate(self, rows, *others)

    monkeypatch.setattr(GaussianNB, "_accumulate", spy)
    X, y = rng.random((1000, 5)), np.arange(1000) % 2
    evaluate(GaussianNB(), X, y, grid={"var_smoothing": [0, 0.1, 1]})
    assert seen == [100] * 10 + [1000]  # and once more for the best model


def test_scores_are_scikit_learns():
    X, y, cv = REAL[:-1], Y[:-1], selection.PredefinedSplit(np.arange(N - 1) % 2 - 1)
    ((train, test),) = cv.split()
    model = GaussianNB().fit(X[train], y[train])
    report, said = evaluate(model, X, y, cv=cv.test_fold), model.predict(X[test])
    (row,) = report.table
    assert row["kappa"] == pytest.approx(cohen_kappa_score(y[test], said))
    loss = log_loss(y[test], model.predict_proba(X[test]))
    assert row["log_loss"] == pytest.approx(loss)
    assert np.isnan(row["accuracy_sd"])
    shares = confusion_matrix(y[test], said, normalize="all")
    np.testing.assert_allclose(report.confusion, 100 * shares.T)
    assert model.class_count_.sum() == len(train)


def test_leave_one_out_pools_kappa():
    X, y, cv = REAL[:40], Y[:40], selection.LeaveOneOut()
    said = selection.cross_val_predict(GaussianNB(), X, y, cv=cv)
    for folds in cv, 40:
        (row,) = evaluate(GaussianNB(), X, y, cv=folds).table
        assert row["accuracy"] == pytest.approx((said == y).mean())
        assert row["kappa"] == pytest.approx(cohen_kappa_score(y, said))


def test_carets_figures(data_dir):
    X = pd.read_csv(data_dir / "tables/dp_entr.csv")
    y, X = X.pop("CLS_PRO_pro13"), pd.get_dummies(X, drop_first=True)
    folds = pd.read_csv(data_dir / "caret/dp_entr_folds.csv").fold
    grid = {"distributions": ["gaussian", "kde"]}
    report = evaluate(NaiveBayes(ddof=1), X, y, cv=folds, grid=grid)
    assert report.table["accuracy"] == pytest.approx([0.8512662, 0.8512338], abs=1e-7)
    assert report.table["kappa"] == pytest.approx([0.7026716, 0.7025165], abs=1e-7)
    assert report.best_params == {"distributions": "gaussian"}
    assert report.classes.tolist() == ["N", "S"]
    assert report.confusion.round(1).tolist() == [[43.4, 8.2], [6.6, 41.8]]
    assert "558 rows, 18 predictors, 2 classes: N, S" in str(report)


def test_scoring_chooses():
    grid = {"var_smoothing": np.array([100, 0, 0, 1, 5])}
    for scoring, sign in ("accuracy", 1), ("kappa", 1), ("log_loss", -1):
        report = evaluate(
            GaussianNB(), REAL, Y, grid=grid, scoring=scoring, random_state=0
        )
        assert report.best_index == (sign * report.table[scoring]).argmax() > 0
        assert report.best_model.var_smoothing == report.best_params["var_smoothing"]


def test_classes_rarer_than_the_folds():
    y = np.arange(24) // 2
    with warnings.catch_warnings(action="error"):
        report = evaluate(MultinomialNB(), 9 * np.eye(12)[y], y)
    assert sorted(report.folds["rows"]) == [2] * 6 + [3] * 4
    assert report.table["accuracy"] == 1
    assert "Commonest mistakes" in str(report)


def test_input_as_users_hold_it():
    def losses(model, X, y=Y):
        return evaluate(model, X, y, cv=3, random_state=0).folds["log_loss"]

    plain = TABLE.drop(columns="declared")
    records = plain.astype(object).where(plain.notna(), None).to_dict("records")
    expected = losses(NaiveBayes(), plain)
    for X in pl.from_pandas(plain), pa.table(plain), records, plain.set_axis(Y):
        np.testing.assert_allclose(losses(NaiveBayes(), X), expected)
    np.testing.assert_allclose(losses(NaiveBayes(), plain.assign(y=Y), "y"), expected)

    expected, wide = losses(MultinomialNB(), COUNTS), COUNTS.repeat(2, axis=1)
    for X in (
        *(COUNTS.tolist(), np.asfortranarray(COUNTS), wide[:, ::2]),
        *(pl.DataFrame(COUNTS), sparse.coo_matrix(COUNTS)),
    ):
        np.testing.assert_allclose(losses(MultinomialNB(), X), expected)

    expected = losses(TextNB(), TEXTS)
    for X in iter(TEXTS), pl.Series(TEXTS), [text.split() for text in TEXTS]:
        np.testing.assert_allclose(losses(TextNB(), X, list(Y)), expected)


def test_no_words_at_all():
    with pytest.warns(UserWarning, match="vocabulary is empty"):
        report = evaluate(TextNB(), ["a"] * 9, [0] * 6 + [1] * 3, cv=3)
    assert report.table["accuracy"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"cv": 1}, "from 2 to"),
        ({"cv": N + 1}, "from 2 to"),
        ({"cv": "5"}, "number of folds"),
        ({"cv": 2.5}, "number of folds"),
        ({"cv": []}, "no folds"),
        ({"cv": [0, 1]}, "2 fold numbers"),
        ({"cv": [1] * N}, "one fold"),
        ({"cv": [np.nan] * N}, "never missing"),
        ({"cv": [([0, 1], [N])]}, "row numbers"),
        ({"cv": [([0, 1], [])]}, "no rows"),
        ({"scoring": "f2"}, "scoring must be"),
        ({"grid": {"alpha": [1]}}, "Invalid parameter 'alpha'"),
        ({"grid": {"var_smoothing": 1}}, "list of one or more"),
        ({"grid": {"var_smoothing": [1, -1]}}, "var_smoothing"),
        ({"grid": []}, "no settings"),
        ({"model": GaussianNB}, "Expected a model"),
        ({"y": Y[1:]}, "inconsistent"),
        ({"X": REAL * np.nan}, "NaN"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate(**{"model": GaussianNB(), "X": REAL, "y": Y} | arguments)


def test_malformed_sparse_input():
    X = sparse.csr_array(COUNTS)
    X.indptr[5] = 10**9
    with pytest.raises(ValueError, match=r"indptr|malformed"):
        evaluate(MultinomialNB(), X, Y)


def test_report_shows_names_as_typed():
    names = ["$5 or $6", "<b>", "Sí", r"$\bad$"]
    grid = {"alpha": [1, 2]}
    report = evaluate(MultinomialNB(), COUNTS, np.take(names, CODES), grid=grid)
    report = pickle.loads(pickle.dumps(report))
    assert all(name in str(report) for name in names)
    assert "&lt;b&gt;" in report._repr_html_()
    assert "<b>" not in report._repr_html_()
    axes = report.plot()
    axes[0].figure.canvas.draw()
    assert [tick.get_text() for tick in axes[2].get_yticklabels()] == sorted(names)
    assert [tick.get_text() for tick in axes[0].get_yticklabels()] == ["1", "2"]
    given = pyplot.subplots()[1]
    assert report.plot(given) is given
    assert len(given.patches) == 2
    pyplot.close("all")


def test_progress_only_on_a_terminal(monkeypatch, capsys):
    from tqdm import tqdm

    evaluate(GaussianNB(), REAL, Y)
    assert capsys.readouterr() == ("", "")
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr("tqdm.tqdm", lambda **given: tqdm(**given | {"delay": 0}))
    evaluate(GaussianNB(), REAL, Y, grid={"var_smoothing": [0.1, 1]})
    assert "Evaluating" in terminal.getvalue()
    assert "20/20" in terminal.getvalue()


@pytest.mark.once
def test_needs_neither_pandas_nor_scikit_learn(run_python):
    code = """
        import sys
        sys.modules.update(dict.fromkeys(["sklearn", "scipy", "pandas", "tqdm"]))
        import fastnb
        X, y = [[0], [1], [2], [7], [8], [9]], [0, 0, 0, 1, 1, 1]
        print(fastnb.evaluate(fastnb.NaiveBayes(), X, y, cv=3))
    """
    assert "6 rows, 1 predictor, 2 classes" in run_python(code)


def test_a_subclass_takes_the_target_by_name():
    frame = pd.DataFrame(COUNTS, columns=list("abcdef")).assign(y=Y)
    found, expected = (
        evaluate(Model(), frame, "y", cv=3, random_state=0).folds["log_loss"]
        for Model in (type("Mine", (NaiveBayes,), {}), NaiveBayes)
    )
    np.testing.assert_allclose(found, expected)


def test_a_frame_may_repeat_a_name_as_it_may_in_fit():
    found, expected = (
        evaluate(MultinomialNB(), X, Y, cv=3, random_state=0).confusion
        for X in (pd.DataFrame(COUNTS, columns=list("aabcde")), COUNTS)
    )
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("alphas", [[1, 0], [0, 1]])
def test_text_columns_with_and_without_smoothing(alphas):
    table = {"note": ["win cash", "see you"] * 12, "from": ["aa bb", "cc", "dd"] * 8}
    y, folds = [1, 0] * 12, np.arange(24) // 8
    model = NaiveBayes(distributions="text")
    both = evaluate(model, table, y, cv=folds, grid={"alpha": alphas})
    for alpha, loss in zip(alphas, both.table["log_loss"], strict=True):
        alone = evaluate(model.set_params(alpha=alpha), table, y, cv=folds)
        assert loss == alone.table["log_loss"][0]


def test_an_unsmoothed_text_column_that_earns_no_weight():
    # Each code is in two rows of different classes, so it misleads if one is held out.
    codes = [f"w{row // 2}" for row in range(120)]
    table, y = {"code": codes, "note": ["see you", "win cash"] * 60}, [0, 1] * 60
    model = NaiveBayes(distributions="text", alpha=0, learn_weights=True)
    report = evaluate(model, table, y, cv=3, random_state=0)
    assert report.best_model.weights_["code"] == 0
    assert report.table["accuracy"][0] == 1
