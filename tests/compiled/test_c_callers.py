"""``fastnb.h`` and its ``.pxd``, from extensions that are built as a user's are."""

import ctypes
import importlib
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from frozen_samples import CASES, ODD_WORDS, answers, case, row_and_texts
from numpy.testing import assert_allclose, assert_array_equal

import fastnb

HEADER = Path(fastnb.get_include(), "fastnb.h").read_text()
STATUS = SimpleNamespace(
    **{name: int(code) for name, code in re.findall(r"FASTNB_(\w+) = (-\d+)", HEADER)}
)
MAY_ALLOCATE = ctypes.c_size_t(-1).value
NO_PREDICTOR, WITHOUT_THE_GIL = 1, 2
GUARD = 256
TEXT = np.dtype([("data", "P"), ("length", "P"), ("width", "i")], align=True)
SETUP = """
import fastnb, os, setuptools
from Cython.Build import cythonize
flags = [] if os.name == "nt" else ["-O0", "-g0"]
strict = flags and [*flags, "-std=c11", "-Wall", "-Wextra", "-Werror"]
def extension(source, flags):
    return setuptools.Extension(
        source.partition(".")[0], [source], [fastnb.get_include()],
        extra_compile_args=flags,
    )
setuptools.setup(
    script_args=["build_ext", "--inplace"],
    ext_modules=[
        extension("c_caller.c", strict),
        *cythonize(extension("cython_caller.pyx", flags), language_level=3),
    ],
)
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    pytest.importorskip("setuptools"), pytest.importorskip("Cython")
    folder, names = tmp_path_factory.mktemp("callers"), ["c_caller", "cython_caller"]
    for source in "c_caller.c", "cython_caller.pyx":
        shutil.copy(Path(__file__).with_name(source), folder)
    done = subprocess.run(
        [sys.executable, "-c", SETUP], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return SimpleNamespace(**{n: importlib.import_module(n) for n in names})


def address(value):
    return value.ctypes.data if isinstance(value, np.ndarray) else value


@pytest.fixture
def call(built):
    def call(predictor, name, *given, buffers=(), how=0):
        given = [*map(address, given), 0, 0, 0][:4]
        lent = tuple(map(address, buffers))
        return built.c_caller.call(predictor, name, given, lent, how)

    return call


def utf8(text):
    data = text if isinstance(text, bytes) else (text or "").encode()
    return np.frombuffer(data, np.uint8).copy()


class Sample:
    """A function's name and arguments, and the length to ask scratch for."""

    def __init__(self, row, texts, as_sparse=False):
        self.kept = [utf8(text) for text in texts]
        self.length = sum(map(len, self.kept))
        if not len(row):
            self.arguments = "text", self.kept[0], self.length
        elif texts:
            listed = np.array([(address(t), len(t), 0) for t in self.kept], TEXT)
            self.arguments = "mixed", row, len(row), listed, len(listed)
        elif as_sparse:
            columns = row.nonzero()[0][::-1].astype(np.int32)
            self.arguments = "sparse", columns, row[columns], len(columns)
            self.length = len(columns)
        else:
            self.arguments = "dense", row, len(row)


def in_scratch(call, predictor, sample, n_bytes, offset=0, how=0):
    """Return the result and probabilities; nothing beside the buffers may change."""
    memory = np.full(n_bytes + 2 * GUARD, 0xA5, np.uint8)
    out, start = np.full(predictor.n_classes + 2, 7.0), GUARD - offset
    buffers = out[1:], predictor.n_classes, memory[start:], n_bytes
    found = call(predictor, *sample.arguments, buffers=buffers, how=how)
    assert (np.append(memory[:start], memory[start + n_bytes :]) == 0xA5).all()
    assert out[0] == out[-1] == 7
    assert found >= 0 or (out == 7).all()
    return found, out[1:-1]


@pytest.mark.parametrize("name", CASES)
def test_c_gets_the_answers_without_the_gil(name, call, rng):
    model, predictor, X = case(name)
    X = X[-4:]
    for i, (label, shares) in enumerate(
        zip(*answers(model, predictor, X), strict=True)
    ):
        sample = Sample(*row_and_texts(model, predictor, X[i]), "NB" in name and i % 2)
        enough = call(predictor, "size", sample.length)
        found, out = in_scratch(call, predictor, sample, enough, i, WITHOUT_THE_GIL)
        assert_allclose(out, shares, rtol=1e-9, atol=1e-12)
        assert predictor.classes_[found] == label or sample.arguments[0] == "sparse"
        either = found, STATUS.NEEDS_SCRATCH
        assert call(predictor, *sample.arguments) in either
        assert (
            call(predictor, *sample.arguments, buffers=(0, 0, 0, MAY_ALLOCATE)) == found
        )
        for n_bytes in 0, 1, *(enough ** rng.random(3)).astype(int).tolist():
            assert in_scratch(call, predictor, sample, n_bytes, i)[0] in either


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("text")])
def test_scratch_size_suffices_for_the_texts_that_grow_most(name, call):
    model, predictor, _ = case(name)
    for piece in *ODD_WORDS, "a ", "aa ", "\u0390\u0301", "\u0344", "中", "\t":
        for text in piece, piece * 300:
            sample = Sample((), [text])
            enough = call(predictor, "size", sample.length)
            out = in_scratch(call, predictor, sample, enough)[1]
            assert_array_equal(out, list(model.predict_proba_one(text).values()))


def test_ordinary_rows_need_no_scratch(call):
    for name in "GaussianNB, wide", "table, auto", "table, kde", "text, auto":
        model, predictor, X = case(name)
        sample = Sample(*row_and_texts(model, predictor, X[0]))
        assert call(predictor, *sample.arguments) >= 0
    assert call(predictor, *Sample((), ["w1 word " * 500]).arguments) >= 0
    long = Sample((), ["word " * 40_000])
    assert call(predictor, *long.arguments) == STATUS.NEEDS_SCRATCH


def test_each_mistake_has_its_status(call):
    matrix, text = case("CategoricalNB, 3 classes")[1], case("text, plain")[1]
    table, gaussian = case("table, plain")[1], case("GaussianNB, 3 classes")[1]
    row, columns, word = np.ones(7), np.int32([7, -1]), utf8("soft")
    texts = np.array([(address(word), 4, 0), (0, 1, 0), (address(word), 1, 3)], TEXT)
    expected = {
        "BAD_POINTER": [
            call(matrix, "dense", 0, 7),
            call(matrix, "sparse", 0, row, 1),
            call(matrix, "sparse", columns, 0, 1),
            call(text, "text", 0, 1),
            call(table, "mixed", row, 7, 0, 1),
            call(table, "mixed", 0, 7, texts, 1),
            call(table, "mixed", row, 7, texts[1:], 1),
            call(table, "code", 4, word, 4, 0),
            call(table, "code", 4, 0, 4, row),
            *(
                call(matrix, name, row, row, 1, row, how=NO_PREDICTOR)
                for name in ("dense", "sparse", "text", "mixed", "code")
            ),
        ],
        "WRONG_KIND": [
            call(text, "dense", row, 0),
            call(table, "dense", row, 7),
            call(table, "sparse", columns, row, 0),
            call(matrix, "text", word, 4),
            call(matrix, "mixed", row, 7, texts, 1),
            call(matrix, "code", 0, word, 4, row),
            call(table, "code", 0, word, 4, row),
        ],
        "WRONG_SIZE": [
            call(matrix, "dense", row, 6),
            call(matrix, "dense", row, 7, buffers=(row, 2, 0, 0)),
            call(matrix, "sparse", columns, row, 2**40),
            call(text, "text", word, MAY_ALLOCATE),
            call(table, "mixed", row, 7, texts, 2),
            call(table, "mixed", row, 7, texts[2:], 1),
        ],
        "BAD_INDEX": [
            call(matrix, "sparse", columns, row, 1),
            call(matrix, "sparse", columns[1:], row, 1),
            call(table, "code", 7, word, 4, row),
        ],
        "BAD_TEXT": [call(table, "code", 4, utf8(b"\xed\xa0\x801"), 4, row)],
        "BAD_CODE": [
            call(matrix, "dense", row / 2, 7),
            call(table, "mixed", row * 99, 7, texts, 1),
        ],
        "NAN": [call(gaussian, "dense", row * np.nan, 7)],
        "INFINITE": [call(matrix, "dense", row * np.inf, 7)],
        "TOO_LOW": [call(matrix, "dense", -row, 7)],
        "OVERFLOW": [call(gaussian, "dense", row * 1e200, 7)],
    }
    assert {*expected, "NEEDS_SCRATCH"} == {*vars(STATUS)}
    for name, found in expected.items():
        assert found == [getattr(STATUS, name)] * len(found), name
    assert min(call(matrix, "sparse", 0, 0, 0), call(text, "text", 0, 0)) >= 0
    assert call(text, "size", MAY_ALLOCATE) > 2**60
    with pytest.raises(TypeError, match="predictor"):
        call(case("text, plain")[0], "size", 0)


def test_c_looks_up_categories(call):
    predictor, out = case("table, plain")[1], np.zeros(1)
    for category, known in ("c1", 1), ("c0", 1), ("never seen at all", 0), ("", 0):
        assert call(predictor, "code", 4, utf8(category), len(category), out) == known
        assert_array_equal(out, predictor.code("colour", category))


def test_a_capsule_outlives_its_predictor_and_model(call):
    holder = SimpleNamespace(
        capsule=fastnb.TextNB().fit(["to be", "or not"], [0, 1]).predictor().capsule
    )
    assert call(holder, "text", utf8("not"), 3) == 1


@pytest.mark.parametrize("name", ["text, plain", "text, char", "text, accents"])
def test_fuzzed_bytes_are_refused_just_when_python_refuses_them(name, call, rng):
    model, predictor, _ = case(name)
    pieces = [word.encode() for word in ODD_WORDS] + [b" ", b"w1", b"\0"]
    edges = b"\x7f\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xed\xef\xf0\xf4\xf5\xff"
    for _ in range(700):
        data = bytearray(b"".join(pieces[j] for j in rng.integers(len(pieces), size=4)))
        for at in rng.integers(len(data), size=rng.integers(3)):
            data[at] = edges[rng.integers(len(edges))]
        data = bytes(data[: len(data) - rng.integers(2)])
        try:
            expected = model.predict_one(data.decode())
        except UnicodeDecodeError:
            expected = STATUS.BAD_TEXT
        assert call(predictor, "text", utf8(data), len(data)) == expected, data


@pytest.mark.filterwarnings("error::fastnb.FastNBWarning")
@pytest.mark.parametrize(
    "name", [name for name in CASES if re.search("table|3 classes|NB, alpha", name)]
)
def test_fuzzed_numbers_are_refused_when_predict_refuses_them(name, call, rng):
    model, predictor, X = case(name)
    odd = [np.nan, np.inf, -np.inf, 1e308, -1e308, 2.0**31, 5e-324, -0.0, -1, -2.5, 0.5]
    row, texts = row_and_texts(model, predictor, X[0])
    for trial in range(60):
        bad = row.copy()
        bad[rng.integers(len(row), size=2)] = rng.choice(odd, 2)
        sample = Sample(bad, texts, "NB" in name and trial % 2)
        enough = call(predictor, "size", sample.length)
        found, out = in_scratch(call, predictor, sample, enough)
        assert STATUS.NEEDS_SCRATCH != found < predictor.n_classes
        assert found < 0 or abs(out.sum() - 1) < 1e-9
        if sample.arguments[0] == "dense" and "NB" in name:
            try:
                expected = model.predict_proba([bad])[0]
            except (ValueError, fastnb.FastNBWarning):
                assert found < 0
            else:
                assert_allclose(out, expected, atol=1e-9)
        elif sample.arguments[0] == "sparse" and sample.length:
            sample.arguments[1][0] = rng.choice([-1, len(row), 2**31 - 1, -(2**31)])
            assert in_scratch(call, predictor, sample, enough)[0] == STATUS.BAD_INDEX


def test_cython_calls_through_the_pxd(built):
    model, predictor, X = case("GaussianNB, 7 classes")
    caller, shares = built.cython_caller, np.empty((len(X), 7))
    found = [
        caller.classify_row(predictor, address(x), address(out))
        for x, out in zip(X, shares, strict=True)
    ]
    assert_array_equal(found, model.predict(X))
    assert_allclose(shares, model.predict_proba(X), atol=1e-12)
    model, predictor, texts = case("text, plain")
    found = [caller.classify_text(predictor, text.encode()) for text in texts[:-1]]
    assert_array_equal(found, model.predict(texts[:-1]))
    with pytest.raises(TypeError, match="predictor"):
        caller.classify_text(model, b"")


def test_the_pxd_has_all_that_the_header_has():
    declared = Path(fastnb.__file__).with_name("predictor.pxd").read_text()
    names = r"FASTNB_[A-Z_]{2,}|\(\*\w+\)"
    assert set(re.findall(names, declared)) == set(re.findall(names, HEADER))
