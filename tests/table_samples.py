"""Random tables with columns of every kind."""

import numpy as np
import pandas as pd

POISSON = {"count": "poisson"}


def mixed_table(rng, n, n_classes):
    y = rng.integers(0, n_classes, n)
    frame = pd.DataFrame(
        {
            "real": 1e6 + rng.normal(y, 1 + y / 4),
            "word": rng.choice(list("abcdef"), n),
            "bit": (rng.random(n) < 0.2 + y / 30).astype(int),
            "count": rng.poisson(2 + y),
            "other": rng.normal(0, 1e-3, n),
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.1), y


def mixed(rng, n_rows=120):
    y = rng.integers(0, 3, n_rows)
    words = np.array(["red", "green", "blue", "grey", "pink"])
    frame = pd.DataFrame(
        {
            "size": rng.normal(y),
            "wait": rng.exponential(y + 1),
            "calls": rng.poisson(y).astype(float),
            "colour": words[y + rng.integers(0, 2, n_rows)],
            "flag": (rng.random(n_rows) < (y + 1) / 4).astype(float),
            "day": pd.to_datetime(rng.integers(0, 99, n_rows) + 30 * y, unit="D"),
            "note": [" ".join(rng.choice(words[k : k + 3], 3)) for k in y],
            "same": 7.0,
            "void": np.nan,
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.1), np.array(list("abc"))[y]


KINDS = {"wait": "kde", "calls": "poisson", "note": "text"}
