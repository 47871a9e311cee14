"""Random jobs for every model: each method, size, dtype, layout and label."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

MODELS = ["Gaussian", "Multinomial", "Complement", "Bernoulli", "Categorical"]
VECTORIZERS = ["CountVectorizer", "TfidfVectorizer"]
MODELS += ["NaiveBayes", "Text", *VECTORIZERS]
METHODS = [
    *("fit", "fit", "partial_fit", "fit+predict", "predict", "predict_proba"),
    *("predict_log_proba", "predict_joint_log_proba", "score", "predict_one"),
    *("predict_top", "predict_proba_one"),
]
VECTORIZER_METHODS = ["fit", "fit_transform", "transform"]
DTYPES = ["float64", "float64", "float32", "int64", "uint8", "bool"]
DENSE = ["C", "C", "F", "strided", "pandas", "polars"]
SPARSE = ["csr", "csr", "csc", "coo"]
DOCUMENTS = ["list", "pandas", "polars"]
LABELS = ["int", "int", "str", "object"]
BALANCES = ["balanced", "skewed", "sorted"]
# Roughly, in seconds for scikit-learn to fit and predict: what its rows may take, or
# else it gets a share of them; and what the smallest batch of a large model may take.
PEER_SECONDS, MODEL_SECONDS = 0.3, 1.5
# Limits on a whole job: values read or written, words, and values times classes.
MOST_VALUES, MOST_WORDS, MOST_PRODUCTS = 2e7, 1e6, 4e9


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
        """Draw sizes evenly on a log scale, until the job is within the limits."""

        def pick(options):
            return options[rng.integers(len(options))]

        def size(least, most):
            return round(np.exp(rng.uniform(np.log(least), np.log(most))))

        model = pick(MODELS)
        method = pick(VECTORIZER_METHODS if model in VECTORIZERS else METHODS)
        is_text = model in ("Text", *VECTORIZERS)
        dense_only = model in ("Gaussian", "Categorical", "NaiveBayes")
        layout = pick(DENSE if dense_only else DENSE + SPARSE)
        if is_text:
            layout = pick(DOCUMENTS)
        elif method.endswith("_one"):
            layout = "C"
        while True:
            n_features = size(1, 100_000)
            case = cls(
                model,
                method,
                size(1, 10_000_000),
                n_features,
                2 if model in VECTORIZERS else size(2, pick([20, 5000])),
                "words" if is_text else pick(DTYPES),
                layout,
                pick(LABELS),
                pick(BALANCES),
                method in ("fit", "partial_fit", "score")
                and model not in VECTORIZERS
                and rng.random() < 0.3,
                pick([1, None]),
                size(1, min(max(n_features // 4, 1), 300)),
                rng.integers(2**32),
            )
            if case.is_within_limits():
                return replace(case, n_rows=1) if method.endswith("_one") else case

    @property
    def is_text(self):
        return self.dtype == "words"

    @property
    def is_sparse(self):
        return self.layout in SPARSE or self.is_text

    @property
    def width(self):
        return self.row_entries if self.is_sparse else self.n_features

    @property
    def fewest_rows(self):
        """Enough to train on, with two rows of each class."""
        return 2 * self.n_classes

    def is_within_limits(self):
        n_rows = max(self.n_rows, self.fewest_rows)
        n_written = n_rows * (self.n_classes if "proba" in self.method else 4)
        return (
            n_rows * self.width < (MOST_WORDS if self.is_text else MOST_VALUES)
            and n_written < MOST_VALUES
            and n_rows * (self.width + 10) * self.n_classes < MOST_PRODUCTS
            and self.rough_seconds(self.fewest_rows) < MODEL_SECONDS
        )

    def peer_rows(self):
        """Return how many of the rows scikit-learn is timed on."""
        fixed = self.rough_seconds(0)
        each = self.rough_seconds(1) - fixed
        enough = max(int(max(PEER_SECONDS, fixed) / each), 2 * self.fewest_rows)
        return self.n_rows if self.n_rows < 2 * enough else enough

    def rough_seconds(self, n_rows):
        cells, table = n_rows * self.width, self.n_features * self.n_classes
        slow = self.model in ("Gaussian", "Categorical", "NaiveBayes")
        per_cell = (1000 if self.is_text else 8) + self.n_classes * (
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
        if self.is_text:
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
