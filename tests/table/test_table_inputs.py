"""However a table is held, the model is the same; what is ambiguous is refused."""

import collections
import datetime
import decimal
import enum
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastnb import NaiveBayes
from fastnb._inputs import tables

DAY = datetime.datetime(2020, 1, 1)
DATA = {
    "real": [0.5, None, 1.25, 3.0, 2.5, 4.0, None, 3.5],
    "whole": [3, 5, None, 4, 9, 7, 8, 12],
    "word": [None, "é", "a", "a", "b", "b", "é", None],
    "flag": [True, None, True, False, False, False, True, False],
    "when": [*(DAY + datetime.timedelta(d) for d in (0, 2, 3, 1, 9, 6, 7)), None],
    "wait": [None, *(datetime.timedelta(seconds=s) for s in (4, 1, 2, 8, 5, 9, 7))],
    "nothing": [None] * 8,
}
Y = list("nnnnyyyy")
RECORDS = [
    dict(zip(DATA, row, strict=True)) for row in zip(*DATA.values(), strict=True)
]


def zoned(frame):
    when = frame.when.dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata")
    return frame.assign(when=when)


FORMS = {
    "pandas": lambda: pd.DataFrame(DATA),
    "pandas objects": lambda: pd.DataFrame(DATA, dtype=object),
    "pandas nullable": lambda: pd.DataFrame(DATA).convert_dtypes(),
    "pandas arrow": lambda: pa.table(DATA).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas python strings": lambda: pd.DataFrame(DATA).astype(
        {"word": "string[python]", "when": "M8[s]", "wait": "m8[ns]"}
    ),
    "pandas categories": lambda: pd.DataFrame(DATA).astype(
        {"word": pd.CategoricalDtype(["unused", "é", "b", "a"]), "flag": "category"}
    ),
    "pandas zoned": lambda: zoned(pd.DataFrame(DATA)),
    "pandas records": lambda: zoned(pd.DataFrame(DATA)).to_dict("records"),
    "pandas series": lambda: dict(pd.DataFrame(DATA).convert_dtypes().items()),
    "polars": lambda: pl.DataFrame(DATA),
    "polars chunks": lambda: pl.concat(
        [pl.DataFrame(DATA)[:3], pl.DataFrame(DATA)[3:]], rechunk=False
    ),
    "polars other types": lambda: pl.DataFrame(DATA).cast(
        {"word": pl.Categorical, "when": pl.Date, "real": pl.Decimal(9, 2)}
    ),
    "polars enum": lambda: pl.DataFrame(DATA).cast(
        {
            "word": pl.Enum(["b", "z", "é", "a"]),
            "nothing": pl.String,
            "real": pl.Float32,
        }
    ),
    "polars zoned": lambda: pl.from_pandas(zoned(pd.DataFrame(DATA))),
    "arrow": lambda: pa.table(DATA),
    "arrow batch": lambda: pa.record_batch(DATA),
    "arrow arrays": lambda: {name: pa.array(values) for name, values in DATA.items()},
    "arrow dictionary": lambda: pa.table(
        DATA | {"word": pa.array(DATA["word"]).dictionary_encode()}
    ),
    "arrow views": lambda: pa.table(
        DATA | {"word": pa.array(DATA["word"], pa.string_view())}
    ),
    "records": lambda: RECORDS,
    "sparse records": lambda: [
        RECORDS[0],
        *({k: v for k, v in row.items() if v is not None} for row in RECORDS[1:]),
    ],
    "rows": lambda: [list(row.values()) for row in RECORDS],
    "object array": lambda: pd.DataFrame(DATA).to_numpy(object),
    "structured array": lambda: pd.DataFrame(DATA).to_records(index=False),
}


@pytest.fixture(scope="module")
def model():
    return NaiveBayes().fit(DATA, Y)


@pytest.mark.parametrize("batch_rows", [3, 100])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model(model, form, batch_rows, monkeypatch):
    expected, table = model.predict_joint_log_proba(DATA), FORMS[form]()
    monkeypatch.setattr(tables, "BATCH_CELLS", 0)
    monkeypatch.setattr(tables, "FEWEST_BATCH_ROWS", batch_rows)
    np.testing.assert_allclose(model.predict_joint_log_proba(table), expected)
    fitted = NaiveBayes().fit(table, Y)
    np.testing.assert_allclose(fitted.predict_joint_log_proba(DATA), expected)


def test_the_choice_of_distributions(model):
    assert model.distributions_ == dict.fromkeys(DATA, "gaussian") | {
        "word": "categorical",
        "flag": "categorical",
    }
    frame = pd.DataFrame(
        {"a": [0, 1, 1], "b": [0, 1, 2], "c": pd.Categorical([5, 6, 7])}
    )
    chosen = NaiveBayes(numeric="poisson").fit(frame, [0, 0, 1]).distributions_
    assert chosen == {"a": "categorical", "b": "poisson", "c": "categorical"}


def test_columns_match_by_name(model):
    shuffled = {"extra": [[1]] * 8, **dict(reversed(DATA.items()))}
    for table in shuffled, pd.DataFrame(shuffled), pl.DataFrame(shuffled):
        np.testing.assert_allclose(
            model.predict_proba(table), model.predict_proba(DATA)
        )
    numbered = pd.DataFrame([[0.0, 5], [1.5, 6], [4, 0], [6, 2]])
    fitted = NaiveBayes().fit(numbered, [0, 0, 1, 1])
    assert fitted.predict(numbered[[1, 0]]).tolist() == [0, 0, 1, 1]


def test_keys_and_fields_are_never_taken_by_position():
    data = {"a": [1, 2, 8, 9], "b": [8, 9, 1, 2], "y": [0, 0, 1, 1]}
    fitted = NaiveBayes().fit(data, "y")
    assert fitted.predict_one(collections.namedtuple("Row", "b a")(8, 1)) == 0
    assert fitted.score(data, "y") == 1
    with pytest.raises(ValueError, match="no column 0, 1"):
        NaiveBayes().fit(np.eye(2), [0, 1]).predict_one({"b": 1, "a": 0})


def test_one_record_is_one_row_of_the_batch(model):
    odd = [
        RECORDS[0] | {"word": "unseen", "nothing": "anything", "extra": object()},
        RECORDS[1] | {"real": np.float32(2), "whole": np.int8(3), "flag": np.True_},
        RECORDS[2] | {"word": np.nan, "real": pd.NA, "when": pd.NaT, "flag": 7},
        RECORDS[3] | {"word": np.str_("b"), "real": decimal.Decimal("1.5")},
        RECORDS[4] | {"word": 3, "when": np.datetime64("2020-01-04")},
        dict.fromkeys(DATA),
    ]
    for record in RECORDS + odd:
        columns = {name: [value] for name, value in record.items()}
        expected = dict(zip("ny", model.predict_proba(columns)[0], strict=True))
        row = [record[name] for name in DATA]
        for form in record, row, np.array(row, object), pd.Series(record)[::-1]:
            assert model.predict_proba_one(form) == pytest.approx(expected, rel=1e-12)
            assert model.predict_one(form) == model.predict(columns)[0]
    assert model.predict_proba_one(dict.fromkeys(DATA)) == {"n": 0.5, "y": 0.5}


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("real", "tall", "'real' holds text"),
        ("real", "1.5", "'real' holds text"),
        ("real", np.inf, "'real' contains infinity"),
        ("real", 1e300, "'real' holds values so large"),
        ("flag", -np.inf, "'flag' contains infinity"),
        ("whole", 10**400, "'whole' holds a number beyond"),
        ("whole", DAY, "'whole' holds dates"),
        ("when", 1.6e9, "'when' holds numbers"),
        ("word", [1], "'word' holds values of type list"),
        ("real", 1j, "Complex data not supported, in column 'real'"),
    ],
)
def test_bad_values_name_their_column(model, name, value, message):
    record = RECORDS[3] | {name: value}
    for call in (
        lambda: model.predict_one(record),
        lambda: model.predict([record]),
        lambda: model.predict({key: [cell] for key, cell in record.items()}),
        lambda: model.partial_fit([record], ["new"]),
    ):
        with pytest.raises((ValueError, TypeError), match=re.escape(message)):
            call()
    fresh = NaiveBayes().fit(DATA, Y)
    np.testing.assert_array_equal(model.predict_proba(DATA), fresh.predict_proba(DATA))


def test_an_absent_column_is_named(model):
    record = {name: value for name, value in RECORDS[0].items() if name != "word"}
    for call, data in (
        (model.predict_one, record),
        (model.predict, pl.DataFrame([record])),
    ):
        with pytest.raises(ValueError, match="no column 'word'"):
            call(data)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ({"a": [1, "?"]}, [0, 1], "'a' holds both text and other values"),
        ({"a": ["?", 1]}, [0, 1], "'a' holds both text and other values"),
        (pl.DataFrame({"a": [[1], [2]]}), [0, 1], "'a' holds values of type list"),
        ({"a": [1e200, -1e200]}, [0, 0], "'a' holds values so large"),
        ({"a": [1, 2], "b": [1]}, [0, 1], "'b' has 1 rows"),
        ({"a": 1}, [0], "predict_one"),
        ({"a": [1, 2], "y": ["u", None]}, "y", "'y'.*missing"),
        ({"a": [1, 2]}, "y", "no column 'y'"),
        ({"a": [1, 2]}, [0, 1, 1], "inconsistent numbers of samples"),
        (pl.LazyFrame({"a": [1, 2]}), [0, 1], "Collect it"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], "'a' 2 times"),
        (iter([]), "y", "no rows"),
        (iter([{"a": [1]}]), [0], "name of the target column"),
    ],
)
def test_bad_tables_are_refused(X, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        NaiveBayes().fit(X, y)


def test_categories_match_by_value():
    large = 2**60
    frame = pd.DataFrame({"id": pd.array([large, large + 1, None, 7], "Int64")})
    fitted = NaiveBayes(distributions="categorical", alpha=0).fit(frame, [0, 1, 1, 1])
    for ids in [large, 7], np.array([large, 7.0]), pd.Categorical([large, 7]):
        assert fitted.predict({"id": ids}).tolist() == [0, 1]
    assert fitted.predict({"id": [large + 1, None, large]}).tolist() == [1, 1, 0]
    assert fitted.predict_one({"id": large + 1}) == 1
    with pytest.raises(ValueError, match="holds '7', but was fitted with 7"):
        fitted.predict_one({"id": "7"})
    with pytest.raises(ValueError, match="holds 1, but was fitted with 'TRUE'"):
        NaiveBayes().fit({"a": ["TRUE", "?"]}, [0, 1]).predict({"a": [True]})


def test_other_objects_that_name_categories():
    colour = enum.Enum("Colour", ["red", "blue"])
    for values in (
        pd.cut(pd.Series([1, 2, 8, 9]), 2),
        [colour.red, colour.red, colour.blue, colour.blue],
        np.array([b"\xff", b"\xff", b"b", b"b"]),
        pa.array([5, 5, 9, 9]).dictionary_encode(),
    ):
        fitted = NaiveBayes().fit({"a": values}, [0, 0, 1, 1])
        proba = fitted.predict_proba({"a": values})[:, 0]
        np.testing.assert_allclose(proba, [0.75, 0.75, 0.25, 0.25])


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame])
def test_a_short_frame_of_numbers_is_read_whole(hold):
    data = {"real": DATA["real"], "whole": [*range(8)], "flag": [True, False] * 4}
    expected, frame = NaiveBayes().fit(data, Y), hold({"y": Y, **data})
    assert tables.read_table(frame).select(["flag", "real"]).stacked()
    fitted = NaiveBayes().fit(frame, "y")
    assert list(map(type, fitted.tables()["flag"]["category"])) == [bool, bool]
    np.testing.assert_allclose(
        fitted.predict_proba(frame[frame.columns[::-1]]), expected.predict_proba(data)
    )


def test_masked_cells_are_missing(rng):
    X, y = rng.integers(0, 9, (40, 3)), np.arange(40) % 2
    masked, gapped = np.ma.masked_equal(X, 4), np.where(X == 4, np.nan, X)
    np.testing.assert_allclose(
        NaiveBayes().fit(masked, y).predict_proba(masked),
        NaiveBayes().fit(gapped, y).predict_proba(gapped),
    )
    fitted = NaiveBayes().fit(X, y)
    assert fitted.predict_proba_one(np.ma.masked_all(3)) == {0: 0.5, 1: 0.5}


@pytest.mark.parametrize("n_rows", [50, 700, 20_000])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_frames_of_plain_numbers_match_their_columns(library, n_rows, rng):
    y = rng.integers(0, 3, n_rows)
    columns = {
        "real": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(y)),
        "flag": rng.random(n_rows) < (y + 1) / 4,
        "small": rng.integers(0, 5 + y).astype(np.uint8),
        "one-hot": rng.integers(0, 2, n_rows),
        "single": rng.normal(y).astype(np.float32),
    }
    expected = NaiveBayes().fit(columns, y)
    model = NaiveBayes().fit(library(columns), y)
    assert model.distributions_ == expected.distributions_
    reordered = library({"extra": y, **dict(reversed(columns.items()))})
    np.testing.assert_allclose(
        model.predict_proba(reordered), expected.predict_proba(columns), atol=1e-12
    )


def test_64_bit_hashes_stay_apart_as_categories_and_as_labels():
    hashes = [5, 2**63 + 1, 2**63 + 2]
    whole = NaiveBayes(distributions="categorical").fit({"id": hashes}, hashes)
    stepwise = NaiveBayes(distributions="categorical")
    for each in hashes:
        stepwise.partial_fit({"id": [each]}, [each], classes=[])
    for model in whole, stepwise:
        assert model.predict({"id": hashes}).tolist() == hashes
        assert [model.predict_one({"id": each}) for each in hashes] == hashes


@pytest.mark.parametrize("hold", [pd.Categorical, pd.CategoricalIndex])
def test_a_pandas_category_of_numbers_needs_no_series(hold):
    model = NaiveBayes().fit({"zone": hold([7, 3, None, 5])}, [0, 0, 1, 1])
    np.testing.assert_allclose(model.predict_proba({"zone": [5]}), [[2 / 7, 5 / 7]])


@pytest.mark.parametrize("names", [[0, 1], [False, True]])
def test_columns_named_by_numbers_match_by_name_in_frames_and_rows(names):
    frame = pd.DataFrame([[1.0, 7], [2, 5], [5, 2], [7, 1]], columns=names)
    y, turned = [0, 0, 1, 1], frame.iloc[:, ::-1]
    for training in frame, frame.to_numpy():
        model = NaiveBayes().fit(training, y)
        assert model.predict(turned).tolist() == y
        assert [model.predict_one(row) for _, row in turned.iterrows()] == y


def test_a_category_is_not_learned_twice_in_two_types():
    # As from a CSV file whose chunks were each given their own types.
    first, second = {"code": [1, 2]}, {"code": ["1", "x"]}
    model, other = (
        NaiveBayes(distributions="categorical").fit(X, [0, 1]) for X in (first, second)
    )
    for learn in (
        lambda: model.partial_fit(second, [0, 1]),
        lambda: other.merge(model),
        lambda: model.fit({"code": [1, 2, "1", "x"]}, [0, 1, 0, 1]),
    ):
        with pytest.raises(ValueError, match=r"'code' holds .* same type everywhere"):
            learn()
    assert model.class_count_.tolist() == [1, 1]
