"""Every model that learns in batches, with random data to suit it.

An entry in ``SUBJECTS`` puts a model through the contract, and through the tests of
threads, interruptions, renamed classes and empty batches.
"""

from dataclasses import dataclass, field

import numpy as np
import pytest
from samples import MODELS, assert_close
from scipy import sparse

from fastnb import CategoricalNB, ComplementNB, NaiveBayes, TextNB

CLASSES = ["b", "d", "f"]


@dataclass
class Subject:
    """A class and its parameters. A subclass says what its rows are like."""

    Model: type
    params: dict = field(default_factory=dict)

    takes_new_classes = True

    def row(self, rng, code, reach):
        """Draw a row of class ``code``. A larger ``reach`` brings new values."""
        raise NotImplementedError

    def spoil(self, row):
        """Return a row that the model refuses."""
        raise NotImplementedError

    def hold(self, rows):
        """Return a list of rows as the model's ``X``."""
        return list(rows)

    def new(self, **params):
        return self.Model(**self.params | params)

    def draw(self, rng, labels, reach=0):
        return [self.row(rng, sum(str(label).encode()) % 5, reach) for label in labels]

    def batch(self, rng, labels, reach=0):
        """Return ``X`` and ``y``."""
        return self.hold(self.draw(rng, labels, reach)), list(labels)

    def fitted(self, seed=0, **params):
        """Return a model of ``CLASSES``, the same for the same seed."""
        batch = self.batch(np.random.default_rng(seed), CLASSES * 8 + CLASSES[1:])
        return self.new(**params).fit(*batch)

    def queries(self):
        return self.batch(np.random.default_rng(99), CLASSES * 3, reach=3)[0]


class Matrix(Subject):
    takes_new_classes = False
    width = 40
    shown = ("x0", "x1")

    def row(self, rng, code, reach):
        row = rng.binomial(3 + reach, 0.15 + code / 20, self.width).astype(float)
        if self.Model is CategoricalNB:
            return row
        return row * rng.uniform(0.5, 1.5, self.width)

    def spoil(self, row):
        return np.append(row[:-1], np.nan)

    def hold(self, rows):
        return np.reshape(rows, (-1, self.width))


class SparseMatrix(Matrix):
    def row(self, rng, code, reach):
        return super().row(rng, code, reach) * (rng.random(self.width) < 0.1)

    def hold(self, rows):
        return sparse.csr_array(super().hold(rows))


class Text(Subject):
    def row(self, rng, code, reach):
        rare = rng.integers(0, 60 * (1 + reach), 4)
        words = [*rng.integers(0, 3 + code, 3), *rare]
        return " ".join(["often"] * rng.integers(3) + [f"w{word}" for word in words])

    def spoil(self, row):
        return 7


class Table(Subject):
    names = ("size", "price", "calls", "bit", "colour", "shape", "note")
    shown = names[:-1]

    def row(self, rng, code, reach):
        values = [
            rng.normal(code),
            rng.lognormal(code / 2),
            int(rng.poisson(1 + code)),
            int(rng.random() < (1 + code) / 7),
            f"c{rng.integers(2 + code + reach)}",
            f"s{rng.integers(3 + reach)}",
            Text(TextNB).row(rng, code, reach),
        ]
        return {
            name: None if rng.random() < 0.1 else value
            for name, value in zip(self.names, values, strict=True)
        }

    def spoil(self, row):
        return row | {"size": np.inf}

    def hold(self, rows):
        return {name: [row[name] for row in rows] for name in self.names}


KINDS = {"calls": "poisson", "note": "text"}
SUBJECTS = {
    **{Model.__name__: Matrix(Model) for Model in MODELS},
    "table": Table(NaiveBayes, {"distributions": KINDS}),
    "table-gaps": Table(NaiveBayes, {"distributions": KINDS, "missing": "evidence"}),
    "table-lognormal": Table(
        NaiveBayes, {"distributions": KINDS | {"price": "lognormal"}, "ddof": 1}
    ),
    **{
        f"text-{model}-{min_df}": Text(TextNB, {"model": model, "min_df": min_df})
        for model, least in [("multinomial", 2), ("complement", 0.03), ("bernoulli", 2)]
        for min_df in (1, least)
    },
    "text-binary": Text(TextNB, {"binary": True}),
    "text-sublinear": Text(TextNB, {"sublinear_tf": True, "min_df": 2}),
}
every_subject = pytest.mark.parametrize("subject", SUBJECTS.values(), ids=SUBJECTS)
# These differ from the others only in how they follow an update.
VARIANTS = SUBJECTS | {
    **{f"sparse-{Model.__name__}": SparseMatrix(Model) for Model in MODELS},
    "sparse-normed": SparseMatrix(ComplementNB, {"norm": True}),
    "text-capped": Text(TextNB, {"max_df": 0.4}),
    "table-plain": Table(NaiveBayes, {"distributions": {"note": "ignore"}}),
}
every_variant = pytest.mark.parametrize("subject", VARIANTS.values(), ids=VARIANTS)


def state(model, X):
    """Return what tells one state of a model from another."""
    scores = model.predict_joint_log_proba(X)
    return model.classes_.tolist(), np.vstack([model.class_count_, scores])


def same_state(actual, expected):
    return actual[0] == expected[0] and np.allclose(actual[1], expected[1], 1e-9, 1e-9)


def assert_same_state(actual, expected):
    assert actual[0] == expected[0]
    assert_close(actual[1], expected[1])
