"""Random jobs for every model: each method, size, dtype, layout and label."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

MODELS = ["Gaussian", "Multinomial", "Complement", "Bernoulli", "Categorical"]
MODELS += ["NaiveBayes", "Text"]
METHODS = [
    *("fit", "fit", "partial_fit", "fit+predict", "predict", "predict_proba"),
    *("predict_log_proba", "predict_joint_log_proba", "score", "predict_one"),
]
DTYPES = ["float64", "float64", "float32", "int64", "uint8", "bool"]
DENSE = ["C", "C", "F", "strided", "pandas", "polars"]
SPARSE = ["csr", "csr", "csc", "coo"]
DOCUMENTS = ["list", "pandas", "polars"]
LABELS = ["int", "int", "str", "object"]
BALANCES = ["balanced", "skewed", "sorted"]
MOST_SECONDS = 0.6  # roughly, for scikit-learn to fit and predict


@dataclass(frozen=True)
class Case:
    model: str
    method: str
    n_rows: int
    n_features: int
    n_classes: int
    dtype: str
    layout: str
    labels: str
    balance: str
    weighted: bool
    n_threads: int | None
    row_entries: int
    seed: int

    @classmethod
    def draw(cls, rng):
        """Draw sizes evenly on a log scale, until scikit-learn can do the job soon."""

        def pick(options):
            return options[rng.integers(len(options))]

        def size(least, most):
            return round(np.exp(rng.uniform(np.log(least), np.log(most))))

        model, method = pick(MODELS), pick(METHODS)
        dense_only = model in ("Gaussian", "Categorical", "NaiveBayes")
        layout = pick(DENSE if dense_only else DENSE + SPARSE)
        if model == "Text":
            layout = pick(DOCUMENTS)
        elif method == "predict_one":
            layout = "C"
        while True:
            n_features = size(1, 100_000)
            case = cls(
                model,
                method,
                size(1, 10_000_000),
                n_features,
                size(2, pick([20, 5000])),
                "words" if model == "Text" else pick(DTYPES),
                layout,
                pick(LABELS),
                pick(BALANCES),
                method in ("fit", "partial_fit", "score") and rng.random() < 0.3,
                pick([1, None]),
                size(1, min(max(n_features // 4, 1), 300)),
                rng.integers(2**32),
            )
            if case.rough_seconds() < MOST_SECONDS:
                return case

    @property
    def is_sparse(self):
        return self.layout in SPARSE or self.model == "Text"

    def rough_seconds(self):
        n_rows = max(self.n_rows, 2 * self.n_classes)
        width = self.row_entries if self.is_sparse else self.n_features
        cells, table = n_rows * width, self.n_features * self.n_classes
        slow = self.model in ("Gaussian", "Categorical", "NaiveBayes")
        per_cell = (1000 if self.model == "Text" else 8) + self.n_classes * (
            2 if slow else 0.05
        )
        nanoseconds = (
            cells * per_cell
            + n_rows * (10 * self.n_classes + (30 if self.labels == "int" else 500))
            + table * (10_000 if self.model == "Categorical" else 30)
            + self.n_features * 20_000 * (self.layout in ("pandas", "polars"))
        )
        return nanoseconds / 1e9

    def __str__(self):
        layout = self.layout + f"/{self.row_entries}" * self.is_sparse
        return (
            f"{self.model}.{self.method} {self.n_rows:,} × {self.n_features:,} × "
            f"{self.n_classes:,} {self.dtype} {layout} {self.labels} {self.balance}"
            + " weighted" * self.weighted
            + " one thread" * (self.n_threads == 1)
        )

    def data(self, n_rows):
        """Return X, y and weights; every class occurs if there are rows enough."""
        rng = np.random.default_rng([self.seed, n_rows])
        codes = rng.random(n_rows) ** (5 if self.balance == "skewed" else 1)
        codes = (codes * self.n_classes).astype(np.int64)
        codes[: 2 * self.n_classes] = np.arange(min(n_rows, 2 * self.n_classes)) // 2
        codes = np.sort(codes) if self.balance == "sorted" else rng.permutation(codes)
        names = np.arange(self.n_classes)
        if self.labels != "int":
            names = np.array([f"class {name}" for name in names], dtype=self.labels)
        weights = rng.uniform(0.5, 2, n_rows) if self.weighted else None
        return self.matrix(rng, n_rows), names[codes], weights

    def documents(self, rng, n_rows):
        words = rng.integers(0, self.n_features, (n_rows, self.row_entries)).tolist()
        texts = [" ".join(f"w{word:x}" for word in row) for row in words]
        return {"list": list, "pandas": pd.Series, "polars": pl.Series}[self.layout](
            texts
        )

    def matrix(self, rng, n_rows):
        if self.model == "Text":
            return self.documents(rng, n_rows)
        if self.layout in SPARSE:
            shape, span = (
                (n_rows, self.row_entries),
                self.n_features // self.row_entries,
            )
            columns = rng.integers(0, span, shape, np.int32)
            columns += np.arange(self.row_entries, dtype=np.int32) * span
            values = rng.integers(1, 4, columns.size, np.uint8).astype(self.dtype)
            starts = np.arange(n_rows + 1, dtype=np.int32) * self.row_entries
            X = sparse.csr_array(
                (values, columns.ravel(), starts), (n_rows, self.n_features)
            )
            return X.asformat(self.layout)
        levels = 2 if self.dtype == "bool" else 6
        step = 2 if self.layout == "strided" else 1
        X = rng.integers(0, levels, (n_rows, self.n_features * step), np.uint8)
        X[0] = levels - 1  # scikit-learn refuses a category above those of training
        X = X.astype(self.dtype, order="F" if self.layout == "F" else "C")[:, ::step]
        if self.layout == "pandas":
            return pd.DataFrame(X).add_prefix("x")
        return pl.DataFrame(X, orient="row") if self.layout == "polars" else X
