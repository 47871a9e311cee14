"""Random damage to what fastnb parses gets a ValueError or a sound answer."""

import contextlib
import os

import numpy as np
import pyarrow as pa
import pytest
from samples import MODELS, assert_close, counts
from scipy import sparse

from fastnb import NaiveBayes, TextNB, naive_bayes

pytestmark = pytest.mark.once

# Set FASTNB_SEEDS=1000:2000, say, for a longer search.
SEEDS = range(*map(int, os.environ.get("FASTNB_SEEDS", "0:300").split(":")))
NUMBERS = [-(2**31), -1, 0, 1, 2, 5, 12, 13, 40, 2**31 - 1]


def generators():
    return map(np.random.default_rng, SEEDS)


def test_formula():
    data = {"y": [0, 0, 1, 1], "a": [1, 2, 3, 5], "b c": list("uuvv"), ".": [2] * 4}
    pieces = [*"yaa.~+++-`(): \n\0é", "`b c`", "`.`", "%in%", "``"]
    accepted = 0
    for rng in generators():
        text = rng.choice(["", "y~", "y~a"]) + "".join(rng.choice(pieces, 2))
        text += "".join(rng.choice(pieces, rng.integers(2) * rng.integers(9)))
        with contextlib.suppress(ValueError):
            names = naive_bayes(text, data).feature_names_in_
            assert set(names) < data.keys()
            accepted += 1
    assert 0 < accepted < len(SEEDS)


def test_sparse_structure():
    refused = 0
    for rng in generators():
        X, y = counts(rng, 12)
        matrix = sparse.csr_array(X).asformat(rng.choice(["csr", "csc", "coo"]))
        coo = matrix.format == "coo"
        part = (matrix.coords if coo else (matrix.indices, matrix.indptr))[
            rng.integers(2)
        ]
        part[rng.integers(len(part))] = rng.choice(NUMBERS)
        Model = MODELS[rng.integers(len(MODELS))]
        try:
            proba = Model().fit(matrix, y).predict_proba(matrix)
        except ValueError:
            refused += 1
            with pytest.raises(ValueError, match="malformed"):
                Model().fit(X, y).predict(matrix)
        else:
            X = matrix.toarray()
            assert_close(proba, Model().fit(X, y).predict_proba(X), 1e-6)
    assert 0 < refused < len(SEEDS)


def damaged_strings(rng):
    """Return an Arrow column with bad bytes, offsets, views or dictionary indices."""
    kinds = [pa.string(), pa.large_string(), pa.string_view()]
    texts = ["aé bb", None, "", "中文 and a longer tail 😀", "ΑΣ cc " * 9, "last é"]
    column = pa.array(texts, kinds[rng.integers(3)])
    buffers = [np.frombuffer(each, np.uint8).copy() for each in column.buffers()]
    column = pa.Array.from_buffers(column.type, 6, list(map(pa.py_buffer, buffers)))
    # Arrow gives no buffer's size, so the last offset has to be believed.
    targets = [buffers[1][:-8].view(np.int32), buffers[2]]
    if rng.random() < 0.3:
        targets.append(np.arange(6, dtype=np.int32))
        column = pa.DictionaryArray.from_arrays(targets[-1], column)
    for _ in range(rng.integers(1, 4)):
        target = targets[rng.integers(len(targets))]
        values = NUMBERS if target.itemsize > 1 else range(256)
        target[rng.integers(len(target))] = rng.choice(values)
    return column


def test_arrow_strings():
    y, refused = [0, 1, 0, 1, 0, 1], 0
    for rng in generators():
        column = damaged_strings(rng)
        analyzer = str(rng.choice(["word", "char", "char_wb"]))
        text = TextNB(analyzer=analyzer, ngram_range=(1, 3), strip_accents="unicode")
        for model, X in (text, column), (NaiveBayes(), {"x": column}):
            try:
                model.fit(X, y)
            except ValueError:
                refused += 1
                continue
            assert_close(model.predict_proba(X).sum(axis=1), np.ones(6))
            assert model.summary()  # whatever it has learned can be shown
    assert 0 < refused < 2 * len(SEEDS)
