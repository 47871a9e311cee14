"""A table of lists that is out of date, as a reader that takes no lock may hold it."""

import numpy as np
import pytest

from fastnb._kernels.edits import Edits
from fastnb._kernels.lists import from_dense

pytestmark = pytest.mark.once


def test_a_reader_passes_over_classes_that_came_with_an_update():
    cells = np.full((2, 1000), 0.3)
    old, edits, first = from_dense(cells), Edits(True), np.array([0])
    news = from_dense(np.full((20, 1), 0.7))
    old.with_classes(22).added(news, np.arange(2, 22), first, 1000, edits)
    edits.commit()
    assert old.lengths()[0] == 22

    old.add_to(read := np.zeros((2, 1000)))
    np.testing.assert_array_equal(read, cells)
    assert not len(old.above(np.full(2, 0.5))[0])

    more = old.added(from_dense(np.ones((2, 1))), None, first, 1000, Edits(False))
    _, classes, values = more.take(first).entries()
    assert (classes.tolist(), values.tolist()) == ([0, 1], [1.3, 1.3])
