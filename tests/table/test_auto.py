"""NaiveBayes.auto(), and pairs, missing and refine each alone."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from table_samples import KINDS, mixed

import fastnb
from fastnb import NaiveBayes

OPTIONS = {
    "auto": NaiveBayes.auto().get_params(),
    "pairs": {"pairs": 3},
    "refine": {"refine": True, "numeric": "lognormal", "distributions": {}},
    "missing": {"missing": "evidence"},
    "missing, weighed": {"missing": "evidence", "learn_weights": True},
    "all but refine": {"missing": "evidence", "pairs": "auto", "numeric": "binned"},
}
every_option = pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)


def crossed(rng, n=2000):
    """The label is whether size and colour agree. Neither says anything alone."""
    frame = pd.DataFrame(rng.normal(size=(n, 4)), columns=["size", "a", "b", "c"])
    frame["colour"] = rng.choice(["red", "blue"], n)
    agree = (frame["size"] > 0) == (frame["colour"] == "red")
    return frame, (agree ^ (rng.random(n) < 0.05)).to_numpy()


def fitted(options, rng):
    X, y = mixed(rng, 300)
    X.loc[(y == "a") & (rng.random(300) < 0.5), "size"] = np.nan
    X["size"] += 10
    model = NaiveBayes(**options | {"distributions": KINDS | {"day": "gaussian"}})
    return model.fit(X, y), X, y


@pytest.mark.parametrize("model", [NaiveBayes.auto(), NaiveBayes(pairs=1)], ids=repr)
def test_finds_the_pair_that_decides(model, rng):
    model.fit(*crossed(rng))
    assert model.score(*crossed(rng)) > 0.9
    assert model.top_features(1)[True]["feature"].tolist() == ["size & colour"]
    importances = model.feature_importances_
    assert importances.shape == (5,)
    assert importances.sum() == pytest.approx(1)
    assert importances[[0, 4]].sum() > 0.9


def test_a_pair_is_the_table_that_it_shows(rng):
    X, y = crossed(rng)
    X["size"] = np.where(X["size"] > 0, "big", "small")
    model = NaiveBayes(pairs=1).fit(X, y)
    assert list(model.tables()) == [*X, "size & colour"]
    table = model.tables()["size & colour"]
    odds = dict(zip(table["value"], table[True] - table[False], strict=True))
    why = model.explain(X[:20], label=True)
    expected = (X["size"] + " & " + X["colour"])[:20].map(odds)
    np.testing.assert_allclose(why.to_numpy()[:, -1], expected)
    assert odds["big & red"] > 1 > -1 > odds["big & blue"]


@every_option
def test_every_way_of_scoring_agrees(options, rng, tmp_path):
    model, X, _ = fitted(options, rng)
    X = X[:40].copy()
    X.loc[:5, "colour"], X.loc[3:8, "flag"] = "unheard of", 0.5
    logs = model.predict_log_proba(X)
    why = model.explain(X, label="a", against="c")
    np.testing.assert_allclose(why.log_odds, logs[:, 0] - logs[:, 2], atol=1e-9)
    sums = [own["contribution"].sum() for own in map(why.__getitem__, range(40))]
    np.testing.assert_allclose(sums, why.log_odds, atol=1e-9)
    rows = X.astype(object).where(X.notna(), None).to_dict("records")
    alone = [list(model.predict_proba_one(row).values()) for row in rows]
    np.testing.assert_allclose(alone, np.exp(logs), atol=1e-12)
    model.save(tmp_path / "model.fnb")
    for twin in fastnb.load(tmp_path / "model.fnb"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(twin.predict_log_proba(X), logs)


@pytest.mark.once
@every_option
def test_every_term_prints_and_plots(options, rng):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    model = fitted(options, rng)[0]
    tables = model.tables()
    assert set(tables.to_pandas()["feature"]) <= set(tables)
    assert all(str(name) in str(table) for name, table in tables.items())
    assert "300 rows" in str(model.summary())
    assert len(model.top_features(3).to_pandas()) == 9
    names = list(tables)[:4] + list(tables)[-2:]
    for name, ax in zip(names, model.plot(names), strict=True):
        assert bool(ax.images) == (" & " in name)
    pyplot.close("all")


@every_option
def test_evaluate_gives_what_refitting_does(options, rng):
    model, X, y = fitted(options, rng)
    splits = [(np.arange(200), np.arange(200, 300))]
    report = fastnb.evaluate(model, X, y, cv=splits)
    expected = log_loss(y[200:], model.fit(X[:200], y[:200]).predict_proba(X[200:]))
    assert report.table["log_loss"][0] == pytest.approx(expected, rel=1e-3)


def test_threads_do_not_change_a_bit(rng):
    X, y = crossed(rng, 20_000)
    one, two = (NaiveBayes.auto(n_threads=n).fit(X, y).predict_proba(X) for n in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_missing_as_evidence_multiplies_in_the_share_of_gaps(rng):
    X, y = mixed(rng)
    X = X[["size", "colour", "flag"]]
    plain, model = NaiveBayes().fit(X, y), NaiveBayes(missing="evidence").fit(X, y)
    by_class = X.isna().groupby(y)
    shares = ((by_class.sum() + 1) / (by_class.count() + 2)).to_numpy()
    X.loc[:9, "colour"] = "unheard of"  # which is not missing
    gaps = X.isna().to_numpy()
    added = gaps @ np.log(shares).T + ~gaps @ np.log(1 - shares).T
    np.testing.assert_allclose(
        model.predict_joint_log_proba(X), plain.predict_joint_log_proba(X) + added
    )


@pytest.mark.parametrize("values", [np.arange(900.0) % 7 + 0.5, ["x", "y", "z"] * 300])
def test_finds_that_being_missing_decides(values, rng):
    y = rng.random(900) < 0.3
    X = pd.DataFrame({"answer": values, "noise": rng.normal(size=900)})
    X["answer"] = X["answer"].mask(y)
    for model in NaiveBayes.auto(), NaiveBayes(missing="evidence"):
        assert model.fit(X[:600], y[:600]).score(X[600:], y[600:]) == 1


def test_reads_ids_sentences_and_codes_without_being_told(rng):
    n, risk = 6000, rng.choice([0.1, 0.9], 300)
    area, mood = rng.integers(0, 300, n), rng.random(n) < 0.5
    y = (rng.random(n) < risk[area]) & mood
    X = pd.DataFrame(
        {
            "id": [f"u-{i:x}k" for i in rng.permutation(n)],
            "number": rng.permutation(n),
            "postcode": rng.choice(90_000, 300, replace=False)[area] + 10_000,
            "note": [
                f"very {'glad' if m else 'cross'} w{i}" for i, m in enumerate(mood)
            ],
        }
    )
    model = NaiveBayes.auto().fit(X[:4500], y[:4500])
    assert model.score(X[4500:], y[4500:]) > 0.92
    assert [model.distributions_[name] for name in ("id", "note")] == ["ignore", "text"]
    assert model.weights_["id"] == model.weights_["number"] == 0
    assert not model.feature_importances_[:2].any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n", [600, 3000])
def test_an_id_counts_only_by_being_missing(n, rng, tmp_path):
    y = rng.random(n) < 0.3
    has_gap = y ^ (rng.random(n) < 0.1)
    ids = pd.Series([f"u-{i:x}k" for i in range(n)]).mask(has_gap)
    model = NaiveBayes.auto().fit({"id": ids}, y)
    model.save(tmp_path / "model.fnb")
    new = {"id": [None, ids.dropna().iloc[0], "new"]}
    found = fastnb.load(tmp_path / "model.fnb").predict_proba(new)[:, 1]
    assert found[:2] == pytest.approx([y[has_gap].mean(), y[~has_gap].mean()], abs=0.02)
    assert found[1] == found[2]
    assert model.weights_ == {"id": 0}
    np.testing.assert_allclose(
        model.explain(new).probability, np.maximum(found, 1 - found)
    )
    assert "(present)" in str(model.tables())


@pytest.mark.parametrize("seed", range(3))
def test_sharp_edges_in_few_rows_lose_nothing_to_bins(seed):
    X = np.random.default_rng(seed).normal(size=(2200, 4))
    y = np.sin(4 * X[:, 0]) > 0
    refined, binned = (
        log_loss(y[200:], model.fit(X[:200], y[:200]).predict_proba(X[200:]))
        for model in (
            NaiveBayes.auto(),
            NaiveBayes(numeric="binned", learn_weights=True),
        )
    )
    assert refined < binned + 0.03


def test_dates_as_text_still_warn(rng):
    days = pd.date_range("2020-01-01", periods=100).astype(str).tolist()
    with pytest.warns(UserWarning, match="almost never repeat"):
        NaiveBayes.auto().fit({"day": days}, rng.integers(0, 2, 100))


def test_probabilities_keep_the_base_rate_and_priors_shift_them(rng):
    X = rng.normal(size=(8000, 3)).repeat(3, axis=1)
    chance = 1 / (1 + np.exp(3 - X[:, 0] - X[:, 3] * X[:, 6]))
    y = rng.random(8000) < chance
    found = NaiveBayes.auto().fit(X[:5000], y[:5000]).predict_proba(X[5000:])[:, 1]
    assert found.mean() == pytest.approx(chance.mean(), abs=0.01)
    assert log_loss(y[5000:], found) < log_loss(y[5000:], chance[5000:]) + 0.02
    even = NaiveBayes.auto(priors=[1, 1]).fit(X[:5000], y[:5000])
    shift = np.diff(even.predict_log_proba(X[5000:]))[:, 0] - np.log(
        found / (1 - found)
    )
    np.testing.assert_allclose(shift, np.log(1 / y[:5000].mean() - 1))


def test_noise_earns_no_confidence(rng):
    X, y = rng.normal(size=(1300, 100)), rng.integers(0, 2, 1300)
    found = NaiveBayes.auto().fit(X[:300], y[:300]).predict_proba(X[300:])
    assert log_loss(y[300:], found) < np.log(2) + 0.03


def test_weights_count_and_weightless_rows_do_not(rng):
    X, y = crossed(rng)
    weights = np.where(y, 3.0, 1.0) * (np.arange(2000) < 1500)
    labels = np.where(weights > 0, y, 2)
    model = NaiveBayes.auto().fit(X, labels, weights)
    fewer = NaiveBayes.auto().fit(X[:1500], y[:1500], weights[:1500])
    found = model.predict_proba(X)
    np.testing.assert_allclose(found[:, :2], fewer.predict_proba(X), atol=1e-4)
    share = np.average(y, weights=weights)
    assert np.average(found[:, 1], weights=weights) == pytest.approx(share, abs=0.01)


@pytest.mark.parametrize("options", [OPTIONS["auto"], {"pairs": 2}, {"refine": True}])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ({"a": [1.5]}, ["x"]),
        ({"a": [1.5, 2.5, 3], "b": ["p", "q", None]}, ["x"] * 3),
        ({"a": [1.5, 2.5], "b": ["p", "q"]}, ["x", "y"]),
        ({"a": [None] * 6, "b": [7] * 6}, ["x", "y", "z"] * 2),
        ({"a": [None] * 6}, ["x", "y"] * 3),
        ({"a": np.arange(60), "b": np.arange(60) * 1e140}, np.arange(60)),
    ],
)
def test_degenerate_tables(options, X, y, tmp_path):
    model = NaiveBayes(**options).fit(X, y)
    model.save(tmp_path / "model.fnb")
    found = fastnb.load(tmp_path / "model.fnb").predict_proba(X)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert np.isfinite(model.explain(X).log_odds).all()
    assert "Priors" in str(model.tables())
    assert "Priors" in str(model.summary())


@pytest.mark.parametrize("options", [{"pairs": 2}, {"pairs": "auto"}, {"refine": True}])
def test_what_needs_all_rows_is_refused_by_name(options, rng):
    (X, y), (name,) = crossed(rng, 100), options
    model = NaiveBayes(**options).fit(X, y)
    for call in (
        lambda: model.partial_fit(X, y),
        lambda: model.merge(model),
        lambda: model.fit(iter([X.assign(y=y)]), "y"),
    ):
        with pytest.raises(ValueError, match=f"{name}=.*all the rows"):
            call()


@pytest.mark.parametrize(
    "options",
    [{"pairs": -1}, {"pairs": True}, {"pairs": "all"}, {"missing": 0}, {"refine": 1}],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=repr(*options)):
        NaiveBayes(**options).fit([[0], [1]], [0, 1])
