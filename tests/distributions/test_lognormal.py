"""Log-normal columns, against SciPy."""

import numpy as np
import pytest
from matplotlib import pyplot
from round_trips import through_file, through_pickle
from samples import assert_close
from scipy import special, stats

from fastnb import NaiveBayes

Y = np.arange(90) % 3
PRICE = np.random.default_rng(0).lognormal(Y, 0.4 + Y / 4)
QUERIES = np.array([1e-30, 0.02, 1, 2.5, 40, 1e30])
CHOICES = [
    {"numeric": "lognormal"},
    {"distributions": "lognormal"},
    {"distributions": {"price": "lognormal"}},
]


def fitted(price=PRICE, y=Y, **params):
    return NaiveBayes(numeric="lognormal", **params).fit({"price": price}, y)


def parameters(price=PRICE, ddof=0):
    """Return the mean and the standard deviation of each class's logarithms."""
    logs = np.log(price).reshape(-1, 3)
    return np.nanmean(logs, axis=0), np.nanstd(logs, axis=0, ddof=ddof)


def scipy_joint(meanlog, sdlog):
    densities = stats.lognorm.logpdf(QUERIES[:, None], sdlog, scale=np.exp(meanlog))
    return densities + np.log(1 / 3)


def joint(model):
    return model.predict_joint_log_proba({"price": QUERIES})


@pytest.mark.parametrize("params", CHOICES, ids=str)
@pytest.mark.parametrize("ddof", [0, 1])
def test_densities_are_scipys(params, ddof):
    model = NaiveBayes(ddof=ddof, **params).fit({"price": PRICE}, Y)
    expected = scipy_joint(*parameters(ddof=ddof))
    proba = special.softmax(expected, axis=1)
    assert model.distributions_ == {"price": "lognormal"}
    assert_close(joint(model), expected)
    assert_close(model.predict_proba({"price": QUERIES}), proba)
    assert_close([[*model.predict_proba_one([x]).values()] for x in QUERIES], proba)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "u1"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_an_array_is_read_in_float64_and_left_alone(dtype, order, rng):
    X = np.array(rng.integers(1, 200, (90, 20)), dtype, order=order)
    before, logs = X.copy(), np.log(X.astype(float))
    kinds = dict.fromkeys(range(1, 20), "lognormal")
    plain = np.column_stack([X[:, 0], logs[:, 1:]])
    expected = NaiveBayes().fit(plain, Y).predict_joint_log_proba(plain)
    found = NaiveBayes(distributions=kinds).fit(X, Y).predict_joint_log_proba(X)
    assert_close(found, expected - logs[:, 1:].sum(axis=1, keepdims=True))
    assert np.array_equal(X, before)


def test_missing_values_are_skipped():
    price = np.where(np.arange(90) % 7, PRICE, np.nan)
    model = fitted(price)
    assert_close(joint(model), scipy_joint(*parameters(price)))
    unknown = model.predict_joint_log_proba({"price": [None, np.nan]})
    assert_close(unknown, np.full((2, 3), np.log(1 / 3)))


def test_weights_count_rows(rng):
    weights = rng.integers(0, 4, len(Y))
    model = NaiveBayes(numeric="lognormal", ddof=1).fit({"price": PRICE}, Y, weights)
    repeated = fitted(PRICE.repeat(weights), Y.repeat(weights), ddof=1)
    assert_close(joint(model), joint(repeated))


@pytest.mark.parametrize("params", CHOICES, ids=str)
@pytest.mark.parametrize("value", [0, -0.0, -2.5])
def test_values_that_are_not_positive_are_refused_by_name(params, value):
    model = NaiveBayes(**params).fit({"price": PRICE}, Y)
    bad, before = {"price": [3.5, None, value]}, joint(model)
    for call in (
        lambda: model.fit(bad, [0, 1, 2]),
        lambda: model.partial_fit(bad, [0, 1, 2]),
        lambda: model.predict(bad),
        lambda: model.predict_one({"price": value}),
        lambda: model.explain(bad),
    ):
        with pytest.raises(ValueError, match="'price'"):
            call()
        assert_close(joint(model), before, 0)


def test_batches_merges_and_files_give_what_fit_gives():
    first, second = Y == 1, Y != 1
    stepwise = NaiveBayes(numeric="lognormal")
    for rows in np.split(np.arange(90), [1, 2, 40, 89]):
        stepwise.partial_fit({"price": PRICE[rows]}, Y[rows]).predict({"price": [2]})
    merged = fitted(PRICE[first], Y[first]).merge(fitted(PRICE[second], Y[second]))
    resumed = through_file(fitted(PRICE[first], Y[first]))
    resumed.partial_fit({"price": PRICE[second]}, Y[second])
    for model in stepwise, merged, resumed, through_pickle(merged):
        assert_close(joint(model), scipy_joint(*parameters()))
    assert_close(joint(through_file(fitted())), joint(fitted()), 0)


def test_an_explanation_sums_to_the_log_odds_and_shows_the_value_as_typed():
    explanation = fitted().explain({"price": QUERIES})
    ranked = np.sort(scipy_joint(*parameters()))
    assert_close(explanation.log_odds, ranked[:, -1] - ranked[:, -2])
    sums = [table["contribution"].sum() for table in explanation]
    assert_close(sums, explanation.log_odds)
    assert [table["value"][1] for table in explanation] == QUERIES.tolist()


@pytest.mark.once
def test_the_table_holds_the_parameters_of_the_logarithms():
    table = fitted().tables()["price"]
    assert table["parameter"].tolist() == ["meanlog", "sdlog"]
    assert_close(np.transpose([table[k] for k in range(3)]), parameters())


@pytest.mark.once
def test_the_plot_shows_densities_of_the_values():
    ax = pyplot.subplots()[1]
    fitted().plot(ax=ax)
    pyplot.close(ax.figure)
    assert ax.get_title() == "price"
    for line, meanlog, sdlog in zip(ax.lines, *parameters(), strict=True):
        x, density = line.get_data()
        assert_close(density, stats.lognorm.pdf(x, sdlog, scale=np.exp(meanlog)), 1e-6)


def test_a_column_of_zeros_and_ones_stays_categorical():
    X = {"price": PRICE, "bit": (PRICE > 2).astype(int)}
    model = NaiveBayes(numeric="lognormal").fit(X, Y)
    assert model.distributions_ == {"price": "lognormal", "bit": "categorical"}
    named = NaiveBayes(distributions={"price": "lognormal"}).fit(X, Y)
    assert_close(model.predict_joint_log_proba(X), named.predict_joint_log_proba(X))
    with pytest.raises(ValueError, match="'bit'"):
        model.partial_fit({"price": [2.0], "bit": [5]}, [0])  # its zeros would count
