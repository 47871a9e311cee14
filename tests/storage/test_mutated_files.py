"""A model file with one random change is refused, or gives a model that works."""

import contextlib
import copy
import io

import numpy as np
import pytest
from samples import rows_of
from scipy import sparse
from stored_models import CASES, LABELS, TEXTS, fitted

import fastnb
from fastnb._matrix.discrete import CountModel
from fastnb._statistics import count_tables
from fastnb._storage.archive import read_tree, write_tree

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore")]

N_MUTATIONS = 200


def places(node):
    """Yield the parent and the key of every node below this one."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


STRANGERS = [None, True, -1, 0, 3, 2**40, 2**70, 0.0, -0.5, 1e300, "", "kde", [], {}]
NUMBERS = [0, -1, 1, 1e-320, 1e-200, 1e18, 1e160, 1e308, -1e308, np.nan, np.inf]


def mutate(tree, rng):
    def pick(options):
        return options[rng.integers(len(options))]

    everywhere = list(places(tree))
    arrays = [(p, key) for p, key in everywhere if isinstance(p[key], np.ndarray)]
    parent, key = pick(pick([everywhere, arrays]))
    node, how = parent[key], rng.integers(4)
    if how == 0 and rng.random() < 0.3:
        del parent[key]
    elif how == 0:
        donor, name = pick(everywhere)
        parent[key] = copy.deepcopy(donor[name])
    elif not isinstance(node, np.ndarray) or not node.ndim:
        parent[key] = pick(STRANGERS)
    elif how == 1 or node.dtype.kind not in "fiu":
        shapes = [node[1:], node[..., :0], node.T, node[None], node[::-1], node != 0]
        parent[key] = pick(shapes)
    elif node.size:
        with np.errstate(all="ignore"):
            node.flat[rng.integers(node.size)] = np.array(pick(NUMBERS)).astype(
                node.dtype
            )


def survivors(model, rng):
    """Yield the changed copies of the model that load."""
    model.save(file := io.BytesIO())
    original, refused = read_tree(file), 0
    for _ in range(N_MUTATIONS):
        mutate(tree := copy.deepcopy(original), rng)
        write_tree(tree, file := io.BytesIO())
        try:
            loaded = fastnb.load(file)
        except ValueError:
            refused += 1
        else:
            yield loaded
    assert N_MUTATIONS / 2 < refused < N_MUTATIONS


def assert_works(model, X, y):
    try:
        proba = model.predict_proba(X)
    except ValueError as error:
        if "olumn" in str(error):  # a sound model, of other columns than these
            return
        raise
    np.testing.assert_allclose(proba.sum(axis=1), 1, 1e-6)
    assert np.isin(model.predict(X), model.classes_).all()
    assert model.predict_one(rows_of(X)[0]) in model.classes_
    model.save(io.BytesIO())
    for use in model.explain, lambda X: model.partial_fit(X, y).predict(X):
        with contextlib.suppress(ValueError):  # its counts may overflow, for example
            use(X)


@pytest.mark.parametrize("case", CASES)
def test_models(case, rng):
    original, X = fitted(case)
    for model in survivors(original, rng):
        assert_works(model, X, LABELS)


RARE = np.arange(120) * 7 % 101
MANY_LABELS = np.arange(120) % 40
RARE_COUNTS = sparse.csr_array((RARE % 3 + 1.0, RARE, np.arange(121)))
RARE_WORDS = [f"w{word} only{at}" for at, word in enumerate(RARE)]


@pytest.mark.parametrize(
    ("original", "X"),
    [
        (fastnb.MultinomialNB(), RARE_COUNTS),
        (fastnb.ComplementNB(), RARE_COUNTS),
        (fastnb.BernoulliNB(), RARE_COUNTS),
        (fastnb.NaiveBayes(), {"code": RARE.astype(str)}),
        (fastnb.TextNB(), RARE_WORDS),
        (fastnb.TextNB.auto(), RARE_WORDS),
    ],
    ids=["multinomial", "complement", "bernoulli", "table", "text", "refined"],
)
def test_lists_of_counts(original, X, rng, monkeypatch):
    monkeypatch.setattr(count_tables, "FEW_CELLS", 0)
    monkeypatch.setattr(CountModel, "_most_tabulated", 0)
    original.fit(X, MANY_LABELS).save(file := io.BytesIO())
    assert b'"lengths"' in file.getvalue()
    for model in survivors(original, rng):
        assert_works(model, X, MANY_LABELS)


@pytest.mark.parametrize(
    "original",
    [
        fastnb.CountVectorizer(ngram_range=(1, 2), stop_words="english", min_df=2),
        fastnb.TfidfVectorizer(analyzer="char_wb", max_features=20, dtype=np.float32),
        fastnb.TfidfVectorizer(vocabulary=["the", "end", "no"], token_pattern=r"\S+"),
    ],
    ids=["counts", "characters", "given words"],
)
def test_vectorizers(original, rng):
    for vectorizer in survivors(original.fit(TEXTS), rng):
        if getattr(vectorizer, "use_idf", False) and not hasattr(vectorizer, "idf_"):
            continue  # as one that was given words, and is not fitted yet
        matrix = vectorizer.transform(TEXTS)
        matrix.check_format()
        assert matrix.shape == (len(TEXTS), len(vectorizer.get_feature_names_out()))
