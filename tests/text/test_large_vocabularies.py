"""Threads add new words to the vocabulary together, and must give them the same ids."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastnb import TextNB

pytestmark = pytest.mark.once


@pytest.mark.parametrize("n_threads", [1, 2, 7])
def test_ids_are_in_order_of_first_sight(n_threads, rng):
    numbers = rng.integers(0, 150_000, (8000, 40))
    # Keys from 16 bytes up are stored apart from the shorter ones.
    texts = [
        " ".join("x" * (1 + n % 20) + str(n) for n in row) for row in numbers.tolist()
    ]
    model = TextNB(n_threads=n_threads).fit(texts, np.arange(len(texts)) % 2)
    seen = list(dict.fromkeys(" ".join(texts).split()))
    vocabulary = model._fit.statistics.vocabulary
    assert vocabulary.keys() == seen
    assert list(map(vocabulary.find, seen)) == list(range(len(seen)))
    expected = np.bincount(numbers.ravel())[[int(w.lstrip("x")) for w in sorted(seen)]]
    assert_array_equal(model.feature_count_.sum(axis=0), expected)
