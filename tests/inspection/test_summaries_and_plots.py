"""Tables, summaries, importances and plots of fitted models."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from samples import LINEAR, MODELS, counts, each
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.metrics import mutual_info_score
from table_samples import KINDS, mixed

import fastnb
from fastnb import CategoricalNB, GaussianNB, MultinomialNB, NaiveBayes, TextNB

pytestmark = pytest.mark.once

TEXTS = ["win cash now", "win a prize now", "see you now", "you and me", "see me"]
LABELS = ["spam", "spam", "ham", "ham", "ham"]
TEXT_MODELS = pytest.mark.parametrize(
    "kind", ["multinomial", "complement", "bernoulli"]
)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def planted(rng):
    """Columns 2 and 5 are high in classes 0 and 1; the others are noise."""
    y = np.arange(900) % 3
    X = rng.binomial(3, 0.2, (900, 8))
    X[y == 0, 2] += 2
    X[y == 1, 5] += 2
    return X, y


def by_label(table):
    first, *classes = table.columns
    return {row[first]: [row[name] for name in classes] for row in table}


@each([*MODELS, NaiveBayes])
def test_selectors_find_the_informative_columns(Model, rng):
    X, y = planted(rng)
    for selector in SelectFromModel(Model()), RFE(Model(), n_features_to_select=2):
        assert list(selector.fit(X, y).get_support(indices=True)) == [2, 5]
    assert Model().fit(X, y).feature_importances_.sum() == pytest.approx(1)
    assert not hasattr(Model(), "feature_importances_")


@each([*LINEAR, GaussianNB])
def test_top_features_mark_their_class(Model, rng):
    top = Model().fit(*planted(rng)).top_features(1)
    assert [list(top[k]["feature"]) for k in (0, 1)] == [["x2"], ["x5"]]
    assert top[0]["value"][0] == ("high" if Model is GaussianNB else "present")
    assert list(top.to_pandas()) == ["class", "feature", "value", "score"]


def test_importances_are_shares_of_mutual_information(rng):
    X, y = planted(rng)
    expected = np.array([mutual_info_score(column, y) for column in X.T])
    found = CategoricalNB(alpha=0).fit(X, y).feature_importances_
    assert_allclose(found, expected / expected.sum(), atol=1e-12)


@pytest.mark.parametrize("numeric", ["gaussian", "kde", "poisson"])
def test_importances_compare_across_distributions(numeric, rng):
    y = np.arange(20_000) % 2
    number = rng.poisson(20 + 5 * y)
    data = {"number": number, "category": (number // 2).astype(str), "same": y * 0 + 3}
    data["gappy"] = np.where(rng.random(len(y)) < 0.5, number, np.nan)
    kinds = {"category": "categorical"}
    model = NaiveBayes(numeric=numeric, distributions=kinds).fit(data, y)
    assert_allclose(model.feature_importances_, [0.4, 0.4, 0, 0.2], atol=0.03)


def test_nearly_constant_pixels_do_not_outrank_the_others():
    X, y = load_digits(return_X_y=True)
    best = GaussianNB().fit(X, y).feature_importances_.argsort()[-16:]
    assert X[:, best].std(axis=0).min() > 3


def test_spread_alone_is_informative_and_units_are_not(rng):
    y = np.arange(2000) % 2
    X = rng.normal(size=(2000, 2)) * np.c_[1 + 3 * y, np.full(2000, 1e6)]
    model = NaiveBayes().fit(X, y)
    assert model.feature_importances_[0] > 0.98
    assert [t["value"][0] for t in model.top_features().values()] == [
        "central",
        "extreme",
    ]


@TEXT_MODELS
@pytest.mark.parametrize("min_df", [1, 2])
def test_text_is_inspected_as_its_counts_are(kind, min_df):
    model = TextNB(model=kind, min_df=min_df).fit(TEXTS, LABELS)
    vectorizer = CountVectorizer(min_df=min_df)
    X = vectorizer.fit_transform(TEXTS).toarray()
    Model = next(M for M in LINEAR if M.__name__.lower().startswith(kind))
    twin = Model().fit(
        pd.DataFrame(X, columns=vectorizer.get_feature_names_out()), LABELS
    )
    assert_allclose(model.feature_importances_, twin.feature_importances_)
    pd.testing.assert_frame_equal(model.tables().to_pandas(), twin.tables().to_pandas())
    assert model.top_features()["spam"]["feature"][0] == "win"
    assert "win" not in model.top_features()["ham"]["feature"]
    assert str(model.tables(["win", "me"])).split()[-6::3] == ["win", "me"]


def test_tables_print_as_r_does():
    data = {"x": [1, 3, 4, 8], "w": list("baab"), "f": [True, True, True, False]}
    tables = NaiveBayes().fit(data, list("nnyy")).tables()
    assert by_label(tables["x"]) == {"mean": [2, 6], "sd": [1, 2]}
    assert list(tables["w"]["category"]) == ["a", "b"]
    assert list(map(type, tables["f"]["category"])) == [bool, bool]
    assert str(tables).endswith(
        "f (categorical)\ncategory     n    y\nFalse     0.25  0.5\nTrue      0.75  0.5"
    )
    assert tables.priors.to_dict()["prior"] == [0.5, 0.5]
    assert tables.to_pandas().shape == (6, 4)


def test_tables_follow_the_fitted_and_assigned_attributes(rng):
    X, y = counts(rng)
    gaussian = GaussianNB().fit(X, y)
    before = gaussian.feature_importances_
    gaussian.theta_, gaussian.class_prior_ = gaussian.theta_ * 3, [0.5, 0.3, 0.2]
    assert_allclose(by_label(gaussian.tables()["x1"])["mean"], gaussian.theta_[:, 1])
    assert_allclose(gaussian.tables().priors["prior"], [0.5, 0.3, 0.2])
    assert not np.allclose(gaussian.feature_importances_, before)
    model = MultinomialNB().fit(X, y)
    model.feature_log_prob_ = model.feature_log_prob_[::-1]
    found = model.tables().to_pandas()[[0, 1, 2]]
    assert_allclose(found, np.exp(model.feature_log_prob_.T))
    model = CategoricalNB().fit(X, y)
    found = list(by_label(model.tables()["x3"]).values())
    assert_allclose(found, np.exp(model.feature_log_prob_[3].T))


def show_everything(model, X):
    shown = [model.summary(), model.tables(), model.top_features(), model.explain(X)]
    for each_one in shown[1:]:
        each_one.to_pandas()
    for axes in model.plot(), shown[-1].plot():
        np.ravel(axes)[0].figure.draw_without_rendering()
    assert np.isfinite(model.feature_importances_).all()
    return "".join(map(str, shown)), "".join(s._repr_html_() for s in [model, *shown])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("alpha", [0, 1])
def test_a_table_with_every_distribution(alpha, rng):
    frame, y = mixed(rng)
    model = NaiveBayes(distributions=KINDS, alpha=alpha).fit(frame, y)
    text, _ = show_everything(model, frame)
    assert all(f"{name} ({kind}" in text for name, kind in KINDS.items())
    assert list(model.tables()) == list(frame)
    assert_array_equal(model.feature_importances_[-2:], 0)
    assert len(pickle.dumps(model)) == len(pickle.dumps(model.fit(frame, y)))


@each([*MODELS, NaiveBayes])
@pytest.mark.filterwarnings("error")
def test_one_row_and_classes_without_rows(Model):
    model = Model().partial_fit([[1, 2]], [0], classes=[0, 1])
    text, _ = show_everything(model, [[1, 2]])
    assert "nan" not in text
    assert len(model.top_features()[1]) == 0


def test_names_show_as_typed():
    names = ["<b>", "$5 or $6", "Sí", "$\\oops{$", "_x"]
    model = NaiveBayes().fit(dict.fromkeys(names, names), names)
    text, page = show_everything(model, dict.fromkeys(names, names))
    assert all(name in text for name in names)
    assert "<b>" not in page
    axes = model.plot(names)
    assert [ax.get_title() for ax in axes] == names
    assert [t.get_text() for t in axes[0].figure.legends[0].get_texts()] == sorted(
        names
    )


def test_a_notebook_shows_an_unfitted_model():
    page = NaiveBayes(distributions={"<b>": "kde"})._repr_html_()
    assert "Not fitted" in page
    assert "<b>" not in page


def test_plot_draws_on_the_given_axes_the_most_informative_first(rng):
    X, y = planted(rng)
    X[y == 0, 2] += 5
    model = GaussianNB().fit(X, y)
    ax = pyplot.subplots()[1]
    assert model.plot(ax=ax) is ax
    assert ax.get_title() == "x2"
    for line in ax.lines:
        assert np.trapezoid(*line.get_data()[::-1]) == pytest.approx(1, abs=0.01)
    axes = pyplot.subplots(2)[1]
    assert model.plot(ax=axes, classes=[1]) is axes
    assert [(ax.get_title(), len(ax.lines)) for ax in axes] == [("x2", 1), ("x5", 1)]
    assert model.explain(X).plot(3, ax=ax) is ax
    with pytest.raises(ValueError, match="no feature 'y'"):
        model.plot("y")
    with pytest.raises(ValueError, match="at least 1"):
        model.top_features(0)


def test_a_wide_model_prints_briefly(rng):
    X = sparse.random_array((400, 20_000), density=1e-3, rng=rng)
    model = MultinomialNB().fit(X, np.arange(400) % 200)
    text, page = show_everything(model, X)
    assert len(text) < 30_000
    assert len(page) < 300_000
    assert len(model.tables()) == 20_000


def test_long_names_leave_room_for_the_axes(rng):
    X, y = planted(rng)
    names = np.char.add("a very long name " * 4, y.astype(str))
    grid = {"priors": [None, [1 / 3] * 3]}
    axes = fastnb.evaluate(GaussianNB(), X, names, cv=2, grid=grid).plot()
    axes[0].figure.draw_without_rendering()
    assert min(min(ax.bbox.size) / ax.figure.dpi for ax in axes) > 2.5


def test_many_classes_have_their_own_colours_and_a_whole_legend(rng):
    model = GaussianNB().fit(rng.normal(size=(300, 1)), np.arange(300) % 30)
    ax = model.plot(classes=model.classes_)
    ax.figure.draw_without_rendering()
    assert len({tuple(line.get_color()) for line in ax.lines}) == 30
    assert ax.figure.legends[0].get_window_extent().y0 >= 0
