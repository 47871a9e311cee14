"""Any layout gives the reference's answer, and is read no further than its ends."""

import ctypes
import mmap
import os
import sys

import numpy as np
import pyarrow as pa
import pytest
import reference
from samples import MODELS, assert_best, assert_close, each, fit_in_batches
from scipy import sparse, stats
from sklearn.feature_extraction.text import CountVectorizer

from fastnb import NaiveBayes, TextNB

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")

# Set FASTNB_SEEDS=1000:2000, say, for a longer search.
SEEDS = range(*map(int, os.environ.get("FASTNB_SEEDS", "0:40").split(":")))
# On and beside the sizes at which kernels change course.
ROWS = [1, 2, 3, 4, 7, 8, 9, 31, 33, 255, 257, 513, 2049, 4100]
COLUMNS = [1, 2, 3, 5, 7, 8, 9, 17, 32, 33, 65, 129, 513, 4097]
CLASSES = [1, 2, 3, 4, 5, 8, 9, 17, 33, 65]
DTYPES = ["f8", "f8", "f8", "f4", "f2", ">f8", "g", "i8", "i4", ">i2", "u1"]


def pick(rng, options):
    return options[rng.integers(len(options))]


def fenced(array, rng):
    """Return a copy, perhaps misaligned, next to a page that it is fatal to touch."""
    page = mmap.PAGESIZE
    inside = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, inside + 2 * page), np.uint8)
    for start in 0, page + inside:
        address = ctypes.c_void_p(memory.ctypes.data + start)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    spare = inside - array.nbytes
    start = page + pick(rng, [0, spare, spare, min(spare, 1)])
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def dense_layout(X, rng):
    """Return X in either order, with gaps of NaN or 99 and either sign of stride."""
    by_column = rng.random() < 0.4
    X = X.T if by_column else X
    steps = [pick(rng, [1, 1, 1, 2, -1]) for _ in X.shape]
    skipped = pick(rng, [0, 0, 1, 9])
    shape = [(n - 1) * abs(step) + 1 for n, step in zip(X.shape, steps, strict=True)]
    filler = np.nan if X.dtype.kind == "f" else 99
    whole = fenced(np.full((shape[0], shape[1] + skipped), filler, X.dtype), rng)
    view = whole[:, skipped:][:: steps[0], :: steps[1]]
    view[...] = X
    return view.T if by_column else view


def sparse_layout(X, rng):
    """Return X as CSR, CSC or COO: perhaps shuffled, with duplicates and zeros."""
    rows, columns = np.nonzero((X != 0) | (rng.random(X.shape) < pick(rng, [0, 0.05])))
    data = X[rows, columns].astype(pick(rng, ["f8", "f4", "i8", "u1"]))
    if rng.random() < 0.4:
        split = np.flatnonzero(data > 1)
        data[split] -= 1
        rows, columns = np.r_[rows, rows[split]], np.r_[columns, columns[split]]
        data = np.r_[data, np.ones(len(split), data.dtype)]
    form = pick(rng, ["csr", "csc", "coo"])
    by_column = form == "csc" or (form == "coo" and rng.random() < 0.5)
    major, minor = (columns, rows) if by_column else (rows, columns)
    shuffled = rng.permutation(len(data))
    order = np.lexsort((pick(rng, [minor, shuffled]), major))
    order = pick(rng, [order, shuffled]) if form == "coo" else order
    index = pick(rng, [np.int32, np.int64])
    matrix = getattr(sparse, f"{form}_array")(X.shape)
    matrix.data = fenced(data[order], rng)
    if form == "coo":
        matrix.coords = [fenced(a[order].astype(index), rng) for a in (rows, columns)]
    else:
        starts = major[order].searchsorted(np.arange(X.shape[int(by_column)] + 1))
        matrix.indices = fenced(minor[order].astype(index), rng)
        matrix.indptr = fenced(starts.astype(index), rng)
    return matrix


def any_layout(X, rng):
    if rng.random() < 0.5:
        return sparse_layout(X, rng)
    return dense_layout(X.astype(pick(rng, DTYPES)), rng)


def draw_labels(rng, n_rows):
    n_classes = min(pick(rng, CLASSES), n_rows)
    y = rng.permutation(np.arange(n_rows) % n_classes)
    weight = pick(rng, [None, fenced(10 ** rng.uniform(-3, 3, n_rows), rng)])
    return fenced(pick(rng, [y, np.sort(y)]), rng), weight


def draw_counts(rng, n_rows, n_columns):
    rates = pick(rng, [0.003, 0.1, 0.9]) * rng.random(n_columns)
    return rng.binomial(pick(rng, [1, 4, 40]), rates, (n_rows, n_columns)).astype(float)


def draw_rows(rng, n_columns, most_cells=60_000):
    return pick(rng, [n for n in ROWS if n * n_columns <= most_cells])


def assert_scores(model, asked, joint, tolerance=1e-9):
    found = model.predict_joint_log_proba(asked)
    tolerance = max(tolerance, 1e-5 if found.dtype == np.float32 else 0)
    assert_close(found, joint, tolerance)
    assert_best(model.predict(asked), joint, tolerance)
    # A difference of two joint terms is no more exact than they are.
    tolerance = max(tolerance, 1e-13 * np.abs(joint.max(axis=1)).max())
    proba = np.exp(reference.log_proba(joint))
    assert_close(model.predict_proba(asked), proba, tolerance)


@each(MODELS)
@pytest.mark.parametrize("seed", SEEDS)
def test_matrix_models(Model, seed):
    rng = np.random.default_rng([seed, MODELS.index(Model)])
    n_columns = pick(rng, COLUMNS)
    X = draw_counts(rng, 1 + draw_rows(rng, n_columns), n_columns)
    X[0, 0] = X[1, 0] + 1  # a Gaussian needs some variance
    queries = draw_counts(rng, draw_rows(rng, n_columns, 20_000), n_columns)
    y, weight = draw_labels(rng, len(X))
    ones = np.ones(len(y))
    joint = reference.JOINT_LOG_PROBA[Model.__name__](
        X, y, ones if weight is None else weight, queries
    )
    model = Model(n_threads=pick(rng, [1, 2, 5]))
    cuts = np.unique([0, *rng.integers(1, len(X), pick(rng, [0, 0, 2])), len(X)])
    for rows in map(slice, cuts, cuts[1:]):
        own = None if weight is None else weight[rows]
        model.partial_fit(any_layout(X[rows], rng), y[rows], np.unique(y), own)
    single = getattr(model, "theta_", ones).dtype == np.float32
    for _ in range(2):
        assert_scores(model, any_layout(queries, rng), joint, 1e-4 if single else 1e-9)


def table_reference(X, y, weight, kinds):
    """Return NaiveBayes's joint log-probabilities of its own training rows."""
    joint = []
    for label in np.unique(y):
        total = np.log(weight[y == label].sum() / weight.sum())
        for x, kind in zip(X.T, kinds, strict=True):
            rows = (y == label) & ~np.isnan(x)
            own, w = x[rows], weight[rows]
            if kind == "gaussian":
                mean = np.average(own, weights=w)
                sd = np.average((own - mean) ** 2, weights=w) ** 0.5
                logs = stats.norm.logpdf(x, mean, sd)
            elif kind == "poisson":
                logs = stats.poisson.logpmf(x, (own @ w + 1) / w.sum())
            else:
                n_levels = len(np.unique(x[~np.isnan(x)]))
                logs = np.log(((x[:, None] == own) @ w + 1) / (w.sum() + n_levels))
            total = total + np.where(np.isnan(x), 0, logs)
        joint.append(total)
    return np.array(joint).T


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_tables(seed):
    rng = np.random.default_rng(seed)
    n_classes, n_columns = pick(rng, CLASSES[:7]), pick(rng, COLUMNS[:10])
    y = np.arange(2 * n_classes + pick(rng, ROWS[:11])) % n_classes
    X = rng.integers(0, 6, (len(y), n_columns)).astype(float)
    X[rng.random(X.shape) < pick(rng, [0, 0.01, 0.3])] = np.nan
    X[:n_classes], X[n_classes : 2 * n_classes] = 2, 3  # each class varies
    some = rng.choice(["gaussian", "poisson", "categorical", "bits"], 3)
    kinds = rng.choice(some, n_columns).tolist()
    X[:, np.equal(kinds, "bits")] %= 2
    weight = pick(rng, [np.ones(len(y)), rng.uniform(0.1, 3, len(y))])
    joint = table_reference(X, y, weight, kinds)
    chosen = {j: kind for j, kind in enumerate(kinds) if kind != "bits"}
    model = NaiveBayes(distributions=chosen)
    fit_in_batches(model, dense_layout(X, rng), y, pick(rng, [[], [1]]), weight)
    assert_scores(model, dense_layout(X, rng), joint)
    assert_scores(model, {j: fenced(x, rng) for j, x in enumerate(X.T)}, joint)


@pytest.mark.parametrize("numeric", ["kde", "binned"])
@pytest.mark.parametrize("seed", SEEDS[::4])
def test_densities_and_bins_do_not_depend_on_the_layout(numeric, seed):
    rng = np.random.default_rng(seed)
    y, weight = draw_labels(rng, pick(rng, ROWS[2:12]))
    X = rng.normal(y[:, None], 1, (len(y), pick(rng, COLUMNS[:7])))
    X[rng.random(X.shape) < 0.05] = np.nan
    queries = X * rng.choice([1, 1, 1, 30], X.shape)  # some far from the data
    plain = NaiveBayes(numeric=numeric).fit(X, y, weight)
    model = NaiveBayes(numeric=numeric).fit(dense_layout(X, rng), y, weight)
    joint = plain.predict_joint_log_proba(queries)
    assert_scores(model, dense_layout(queries, rng), joint)


def fenced_strings(texts, rng):
    kind = pick(rng, [pa.string(), pa.large_string(), pa.string_view(), None])
    if kind is None:
        return fenced(np.array(texts), rng)
    buffers = [
        each and pa.py_buffer(fenced(np.frombuffer(each, np.uint8), rng))
        for each in pa.array(texts, kind).buffers()
    ]
    return pa.Array.from_buffers(kind, len(texts), buffers)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.filterwarnings("ignore:.*never repeat")
def test_text(seed):
    rng = np.random.default_rng(seed)
    letters = list("ab  Cé\nΣ中😀ﷺ\u0301")[: rng.integers(3, 13)]
    longest = pick(rng, [3, 20, 70, 300])
    texts, queries = (
        ["".join(rng.choice(letters, n)) for n in rng.integers(0, longest, count)]
        for count in (pick(rng, ROWS[:9]), pick(rng, ROWS[:9]))
    )
    texts[0] += " aa bb aa"
    y, weight = draw_labels(rng, len(texts))
    options = {
        "analyzer": pick(rng, ["word", "char", "char_wb"]),
        "ngram_range": pick(rng, [(1, 1), (1, 2), (2, 3)]),
        "lowercase": pick(rng, [True, False]),
        "strip_accents": pick(rng, [None, "unicode", "ascii"]),
        # The default rule differs in other scripts, and composes accents.
        "token_pattern": CountVectorizer().token_pattern,
    }
    vectorizer = CountVectorizer(**options).fit(texts)
    X, asked = (vectorizer.transform(each).toarray() for each in (texts, queries))
    name = pick(rng, ["multinomial", "complement", "bernoulli"])
    ones = np.ones(len(y))
    joint = getattr(reference, name)(X, y, ones if weight is None else weight, asked)
    model = TextNB(model=name, **options).fit(fenced_strings(texts, rng), y, weight)
    assert_scores(model, fenced_strings(queries, rng), joint)

    as_categories = NaiveBayes().fit({"x": fenced_strings(texts, rng)}, y)
    expected = NaiveBayes().fit({"x": texts}, y).predict_proba({"x": texts})
    assert_close(
        as_categories.predict_proba({"x": fenced_strings(texts, rng)}), expected
    )
