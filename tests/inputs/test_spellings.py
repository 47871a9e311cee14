"""A category typed another way is the same category, and near misses are warned of."""

import unicodedata
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import fastnb
from fastnb import FastNBWarning, GaussianNB, NaiveBayes, TextNB

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error")]

CITIES, Y = ["Köln", "Köln", "Málaga", "Málaga", "Oslo", None], [0, 0, 1, 1, 1, 0]
HOLDERS = {
    "dict": lambda cells: {"city": cells},
    "records": lambda cells: [{"city": cell} for cell in cells],
    "objects": lambda cells: pd.DataFrame({"city": cells}, dtype=object),
    "pandas": lambda cells: pd.DataFrame({"city": cells}),
    "category": lambda cells: pd.DataFrame({"city": cells}, dtype="category"),
    "polars": lambda cells: pl.DataFrame({"city": cells}),
    "categorical": lambda cells: pl.DataFrame({"city": cells}).cast(pl.Categorical),
    "arrow": lambda cells: pa.table({"city": cells}),
    "dictionary": lambda cells: pa.table({"city": pa.array(cells).dictionary_encode()}),
}
TIDYING = {
    "leading": " {}".format,
    "trailing": "{}\t".format,
    "no-break": "{}\xa0".format,
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
}
RETYPING = TIDYING | {"upper": str.upper, "lower": lambda text: f" {text.lower()}"}
each_holder = pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)


def clean():
    return NaiveBayes().fit({"city": CITIES}, Y)


@each_holder
@pytest.mark.parametrize("retype", RETYPING.values(), ids=RETYPING)
def test_prediction_finds_the_category(hold, retype):
    model, typed = clean(), [city and retype(city) for city in CITIES]
    expected = model.predict_proba({"city": CITIES})
    assert_allclose(model.predict_proba(hold(typed)), expected)
    assert model.explain(hold(typed))[4]["value"].tolist() == [None, "Oslo"]
    for cell, row in zip(typed, expected, strict=True):
        assert_allclose([*model.predict_proba_one({"city": cell}).values()], row)


@each_holder
@pytest.mark.parametrize("retype", TIDYING.values(), ids=TIDYING)
def test_fitting_keeps_one_tidy_category(hold, retype):
    typed = [retype(city or "") if at % 2 else city for at, city in enumerate(CITIES)]
    whole = NaiveBayes().fit(hold(typed), Y)
    parts = NaiveBayes().fit(hold(typed[:3]), Y[:3]).partial_fit(hold(typed[3:]), Y[3:])
    for model in whole, parts:
        assert model.tables()["city"].to_dict() == clean().tables()["city"].to_dict()


def test_evaluate_matches_as_refitting_does():
    X, y = (
        pd.DataFrame({"c": ["a ", "A", "b", " b"] * 3 + ["B"]}),
        [0, 0, 1, 1] * 3 + [1],
    )
    with pytest.warns(FastNBWarning, match="'a' and 'A'"):
        report = fastnb.evaluate(NaiveBayes(), X, y, cv=[0] * 12 + [1])
    assert report.folds["accuracy"][1] == 1


def test_case_twins_warn_and_match_only_exactly():
    with pytest.warns(FastNBWarning, match="'us' and 'US'"):
        model = NaiveBayes().fit({"c": ["us", "US", "de", "de"]}, [0, 1, 0, 1])
    rows = [{"c": cell} for cell in ("us", " US", "Us")]
    for X in rows, pd.DataFrame(rows):
        assert_allclose(model.predict_proba(X)[:, 0], [2 / 3, 1 / 3, 1 / 2])
    model.partial_fit({"c": ["fr"]}, [0])  # the old pair is not warned of again


def test_a_twin_in_a_later_batch_warns_and_as_an_error_changes_nothing():
    model, other = clean(), NaiveBayes().fit({"city": ["KÖLN"]}, [0])
    with pytest.raises(FastNBWarning, match="KÖLN"):
        model.partial_fit({"city": ["KÖLN"]}, [0])
    with pytest.raises(FastNBWarning, match="KÖLN"):
        model.merge(other)
    assert model.class_count_.sum() == len(Y)


def test_float32_categories_are_the_numbers_that_were_written():
    values, model = [0.1, 0.1, 0.7, 0.7], NaiveBayes(distributions="categorical")
    for first, second in (np.float32, np.float64), (np.float64, np.float32):
        model.fit({"x": first(values)}, [0, 0, 1, 1])
        assert model.predict({"x": second(values)}).tolist() == [0, 0, 1, 1]
        model.partial_fit({"x": second(values)}, [0, 0, 1, 1])
        assert model.tables()["x"]["category"].tolist() == [0.1, 0.7]


def test_an_empty_cell_is_missing():
    gaps, blanks = ([gap, 1.5, 2, gap, 7, 9] for gap in (None, " "))
    model, expected = (NaiveBayes().fit({"x": x}, Y) for x in (blanks, gaps))
    assert_allclose(
        model.predict_proba({"x": blanks}), expected.predict_proba({"x": gaps})
    )
    assert_allclose(model.predict_proba(pl.DataFrame({"x": ["", " "]})), 0.5)
    assert model.predict_proba_one({"x": ""}) == {0: 0.5, 1: 0.5}


@each_holder
def test_a_batch_with_nothing_known_warns(hold):
    model = clean()
    with pytest.warns(FastNBWarning, match="'city'.*'Cologne'.*'Köln'"):
        model.predict(hold(["Cologne", None, "Malaga"] * 5))
    for quiet in ["Cologne"], ["Cologne", "Paris", "Oslo"], ["Paris", None, " ", ""]:
        assert len(model.predict(hold(quiet))) == len(quiet)


@pytest.mark.parametrize("hold", [np.array, pd.DataFrame, list])
@pytest.mark.parametrize("chosen", [None, "categorical"])
def test_numbers_coded_another_way_warn(hold, chosen):
    model = NaiveBayes(distributions=chosen).fit(hold([[0], [1], [1]]), [0, 1, 1])
    with pytest.warns(FastNBWarning, match="No value of column 0"):
        model.predict(hold([[2], [3], [2]]))
    assert model.predict(hold([[2], [3], [1]]))[2] == 1


@pytest.mark.parametrize("twin", ["Spam", "spam ", unicodedata.normalize("NFD", "hám")])
def test_labels_that_may_be_one_warn(twin):
    with pytest.warns(FastNBWarning, match="two classes"):
        GaussianNB().fit([[0], [1], [2]], ["spam", "hám", twin])
    model = TextNB().fit(["aa", "bb"], ["spam", "hám"])
    with pytest.warns(FastNBWarning, match="two classes"):
        model.partial_fit(["cc"], [twin])
    assert len(model.partial_fit(["dd"], ["work"]).classes_) == 4


def test_a_score_with_no_label_in_common_warns():
    model = GaussianNB().fit([[0], [1], [8], [9]], ["low", "low", "high", "high"])
    with pytest.warns(FastNBWarning, match=r"'low\.'.*'high'"):
        assert model.score([[0]], ["low."]) == 0
    assert model.score([[0]], ["high"]) == 0


@pytest.mark.parametrize("form", ["A-{}", "note {} of many", "2024-01-01T{}"])
@pytest.mark.parametrize("weight", [None, 0.01, 100])
def test_values_that_never_repeat_warn_and_each_remedy_works(form, weight):
    X, y = {"c": [form.format(1000 + i) for i in range(60)]}, np.arange(60) % 2
    with pytest.warns(FastNBWarning, match="'c'.*'text'.*'ignore'"):
        model = NaiveBayes().fit(X, y, weight)
    if weight is None:  # then it is no surprise that later values are new
        assert len(model.predict({"c": ["x", "y"]})) == 2
    for remedy in "text", "ignore", "categorical":
        assert NaiveBayes(distributions={"c": remedy}).fit(X, y).distributions_ == {
            "c": remedy
        }


def test_a_stream_is_judged_as_a_whole():
    batch = pd.DataFrame({"c": [f"v{i}" for i in range(40)], "y": np.arange(40) % 2})
    assert NaiveBayes().fit(iter([batch] * 5), "y").class_count_.sum() == 200
    with pytest.warns(FastNBWarning, match="never repeat"):
        NaiveBayes().fit(iter([batch[:10], batch[10:]]), "y")


@pytest.mark.parametrize("form", ["{}", "{}.5"])
def test_numbers_as_text_name_the_odd_value(form):
    cells = [*map(form.format, range(500)), "n/a"] * 2
    with pytest.warns(FastNBWarning, match="'n/a'") as caught:
        NaiveBayes().fit({"c": cells}, np.arange(len(cells)) % 2)
    assert len(caught) == 1


def test_the_advice_for_a_column_of_mixed_types_works():
    y = [0, 1, 0, 1]
    with pytest.raises(ValueError, match="'categorical'"):
        NaiveBayes().fit({"ticket": [17, 18, "A5", 9]}, y)
    NaiveBayes(distributions="categorical").fit({"ticket": [17, 18, "A5", 9]}, y)
    frame = pd.DataFrame({"ticket": [17, "17", "A5", 9]})
    with pytest.raises(ValueError, match=r"\.map\(str\)") as caught:
        NaiveBayes().fit(frame, y)
    assert "categorical" not in str(caught.value)
    assert len(NaiveBayes().fit(frame.map(str), y).tables()["ticket"]) == 3


def test_every_warning_has_one_class():
    from sklearn.exceptions import DataConversionWarning

    for category in FastNBWarning, DataConversionWarning:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", category)
            assert len(GaussianNB().fit([[0], [1]], [[0], [1]]).classes_) == 2
