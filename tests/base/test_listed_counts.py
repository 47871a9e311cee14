"""Models whose counts are mostly zeros: small, with the answers of dense ones."""

import io
import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from round_trips import through_file, through_pickle
from scipy import sparse
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer

import fastnb
from fastnb import BernoulliNB, ComplementNB, MultinomialNB, TextNB
from fastnb._matrix.discrete import CountModel
from fastnb._statistics import count_tables, words
from fastnb._storage.archive import read_tree, write_tree

N_CLASSES, N_COLUMNS = 203, 6000
ALPHAS = np.linspace(0.1, 2, N_COLUMNS)


def draw(n_rows, seed=0, length=12):
    """Return Zipf's columns, so that some are common to all classes, and labels."""
    rng = np.random.default_rng(seed)
    columns = (N_COLUMNS ** rng.random((n_rows, length))).astype(int)
    return columns, rng.permutation(n_rows) % N_CLASSES


def matrix(n_rows, seed=0):
    columns, y = draw(n_rows, seed)
    values = np.random.default_rng(seed).random(columns.size) / 12
    ends = np.arange(0, columns.size + 1, 12)
    X = sparse.csr_array((values, columns.ravel(), ends), (n_rows, N_COLUMNS))
    X.sum_duplicates()
    return X, y


def documents(n_rows, seed=0):
    columns, y = draw(n_rows, seed, 8)
    own = [f"only{seed}x{i} also{seed}x{i // 2}" for i in range(n_rows)]
    common = [" ".join(f"w{j}" for j in row) for row in columns.tolist()]
    return [f"{a} {b}" for a, b in zip(own, common, strict=True)], y


X, Y = matrix(1500)
WEIGHTS = np.random.default_rng(1).random(len(Y)) * (np.arange(len(Y)) % 50 > 0)
QUERIES = sparse.vstack([matrix(18, 1)[0], X[:19]], "csr")
TEXTS, LABELS = documents(3000)
ASKED = [*documents(20, 1)[0], *TEXTS[:20], "", " ".join(TEXTS[:40])]


def is_listed(model):
    own = model._fit.statistics
    return getattr(own, "counts", own).table.is_listed


def same_scores(model, other, queries):
    ours, theirs = (m.predict_joint_log_proba(queries) for m in (model, other))
    assert_allclose(ours, theirs, rtol=1e-10, atol=1e-9)


def same_bits(model, other, queries):
    assert_array_equal(*(m.predict_joint_log_proba(queries) for m in (model, other)))


@pytest.fixture
def densely(monkeypatch):
    """Run a function as if no table were large enough for lists."""

    def run(function):
        with monkeypatch.context() as patch:
            patch.setattr(count_tables, "FEW_CELLS", 1 << 60)
            return function()

    return run


@pytest.fixture(params=["table", "lists"])
def either_term(request, monkeypatch):
    if request.param == "lists":
        monkeypatch.setattr(CountModel, "_most_tabulated", 0)


MATRIX_MODELS = [
    (MultinomialNB, {}),
    (MultinomialNB, {"alpha": ALPHAS}),
    (MultinomialNB, {"alpha": 0}),
    (MultinomialNB, {"alpha": ALPHAS * (np.arange(N_COLUMNS) % 3 > 0)}),
    (ComplementNB, {"alpha": 0.01}),
    (ComplementNB, {"alpha": ALPHAS, "norm": True}),
    (ComplementNB, {"alpha": 0}),
    (BernoulliNB, {"binarize": 0.02}),
    (BernoulliNB, {"binarize": None}),
    (BernoulliNB, {"alpha": 0}),
    (BernoulliNB, {"alpha": ALPHAS}),
]


@pytest.mark.parametrize(("kind", "options"), MATRIX_MODELS)
def test_matrix_models_answer_as_dense_ones(kind, options, densely, either_term):
    model = kind(**options).fit(X, Y, WEIGHTS)
    dense = densely(lambda: kind(**options).fit(X, Y, WEIGHTS))
    assert is_listed(model)
    assert not is_listed(dense)
    for queries in QUERIES, QUERIES.tocsc(), QUERIES.toarray(), QUERIES[:1].toarray():
        same_scores(model, dense, queries)
    assert_allclose(model.feature_count_, dense.feature_count_)
    ours, theirs = (m.explain(QUERIES, against=3).table for m in (model, dense))
    assert_allclose(*(np.sort(t["contribution"]) for t in (ours, theirs)), atol=1e-9)
    same_bits(model, through_file(model), QUERIES)


@pytest.mark.parametrize("kind", [MultinomialNB, ComplementNB, BernoulliNB])
def test_matrix_updates_match_scikit_learn(kind, either_term):
    model = kind().partial_fit(X[:1], Y[:1], np.arange(N_CLASSES))
    for rows in [slice(1, 1400), *(slice(i, i + 10) for i in range(1400, 1500, 10))]:
        model.predict(QUERIES[:1])
        model.partial_fit(X[rows].toarray() if rows.start == 1450 else X[rows], Y[rows])
    theirs = getattr(naive_bayes, kind.__name__)().fit(X, Y)
    assert is_listed(model)
    same_scores(model, theirs, QUERIES)
    same_bits(model, through_pickle(model), QUERIES)
    assert_allclose(model.feature_log_prob_, theirs.feature_log_prob_)


@pytest.mark.parametrize("kind", [MultinomialNB, ComplementNB, BernoulliNB])
def test_an_array_of_few_counts_is_stored_as_lists(kind):
    model = kind().fit(X[:600].toarray(), Y[:600])
    assert not is_listed(model)
    assert len(pickle.dumps(model)) < 200_000
    same_bits(model, through_file(model), QUERIES)


@pytest.mark.once
def test_lists_that_fill_up_become_an_array(rng):
    model = MultinomialNB().fit(X, Y)
    full, y = rng.random((N_CLASSES, N_COLUMNS)), np.arange(N_CLASSES)
    model.partial_fit(full, y).partial_fit(X, Y)
    assert not is_listed(model)
    assert_allclose(model.feature_count_, full + 2 * (np.eye(N_CLASSES)[Y].T @ X))


@pytest.mark.once
@pytest.mark.parametrize(("bad", "message"), [(-1, "Negative"), (np.nan, "NaN")])
def test_bad_values_are_refused(bad, message, either_term):
    model, damaged = MultinomialNB().fit(X, Y), X.copy()
    damaged.data[-1] = bad
    before = model.predict_proba(QUERIES)
    for learn in model.fit, model.partial_fit:
        with pytest.raises(ValueError, match=message):
            learn(damaged, Y)
    assert_array_equal(model.predict_proba(QUERIES), before)
    damaged.data[-1] = np.inf
    for queries in damaged, damaged[-2:].toarray():
        with pytest.raises(ValueError, match="infinity"):
            model.predict(queries)


@pytest.mark.parametrize("min_df", [1, 2])
@pytest.mark.parametrize("name", ["multinomial", "complement", "bernoulli"])
def test_text_matches_scikit_learn_however_it_is_learned(name, min_df, monkeypatch):
    texts, y = documents(9000)
    vectorizer = CountVectorizer(min_df=min_df).fit(texts)
    theirs = getattr(naive_bayes, f"{name.title()}NB")(alpha=0.1)
    theirs.fit(vectorizer.transform(texts), y)
    expected = theirs.predict_joint_log_proba(vectorizer.transform(ASKED))

    def new():
        return TextNB(model=name, alpha=0.1, min_df=min_df)

    monkeypatch.setattr(words, "_BATCH_TOKENS", 1000)
    online = new().fit(texts[:5], y[:5]).partial_fit(texts[5:8980], y[5:8980])
    for i in range(8980, 9000, 2):
        online.predict_one("w1")
        online.partial_fit(texts[i : i + 2], y[i : i + 2])
    merged = new().fit(texts[:100], y[:100]).merge(new().fit(texts[100:], y[100:]))
    for model in new().fit(texts, y), new().fit(iter(texts), y), merged, online:
        assert is_listed(model)
        assert_allclose(model.predict_joint_log_proba(ASKED), expected, rtol=1e-10)
    same_bits(online, through_file(online), ASKED)
    assert_array_equal(online.feature_count_, theirs.feature_count_)


@pytest.mark.once
def test_many_small_updates_leave_a_copy_as_it_was():
    model = TextNB().fit(TEXTS, LABELS)
    model.classes_ = model.classes_[::-1]
    copy, before = through_pickle(model), model.predict_proba(ASKED)
    more, y = documents(300, 2)
    for text, label in zip(more, y, strict=True):  # enough to fill the heap
        model.partial_fit([text], [label]).predict_one(text)
    assert_array_equal(copy.predict_proba(ASKED), before)
    same_bits(model, copy.partial_fit(more, y), ASKED)


@pytest.mark.once
def test_threads_change_no_bit(rng):
    texts, y = documents(20_000)
    weights = rng.random(len(y))
    one, many = (TextNB(n_threads=n).fit(texts, y, weights) for n in (1, 5))
    same_bits(one, many, ASKED)


@pytest.mark.once
@pytest.mark.parametrize("name", ["multinomial", "complement", "bernoulli"])
def test_inspection_and_evaluation_agree_with_dense_counts(name, densely):
    def findings():
        model = TextNB(model=name).fit(TEXTS, LABELS)
        report = fastnb.evaluate(model, TEXTS, LABELS, cv=3, random_state=0)
        return (
            model.feature_importances_,
            model.top_features(3)[7]["score"],
            model.tables()["w1"][5],
            report.table["log_loss"],
        )

    for ours, theirs in zip(findings(), densely(findings), strict=True):
        assert_allclose(ours, theirs, rtol=1e-6, atol=1e-12)


@pytest.mark.once
@pytest.mark.parametrize(
    "model",
    [
        MultinomialNB(alpha=0.3),
        MultinomialNB(alpha=0),
        MultinomialNB(alpha=ALPHAS, fit_prior=False),
        ComplementNB(alpha=0.01),
        ComplementNB(alpha=ALPHAS, norm=True),
        BernoulliNB(alpha=0.5),
        BernoulliNB(binarize=None),
    ],
)
def test_the_best_features_may_be_zeros(model, densely):
    # Classes of little weight have few counts, and high probabilities for their zeros.
    weights = WEIGHTS * np.geomspace(1e-4, 30, N_CLASSES)[Y] * (Y != 5)

    def findings():
        top = model.fit(X, Y, weights).top_features(20).to_pandas()
        return is_listed(model), top, model.feature_importances_

    (listed, ours, shares), (_, theirs, expected) = findings(), densely(findings)
    assert listed
    assert_allclose(shares, expected, rtol=1e-6, atol=1e-12)
    assert_array_equal(ours["class"], theirs["class"])
    assert_allclose(ours["score"], theirs["score"], rtol=1e-5)
    assert (ours["feature"] == theirs["feature"]).mean() > 0.9  # but for near ties


@pytest.mark.once
def test_a_text_column_may_be_listed(densely):
    frame = {"text": [*TEXTS, ""], "size": np.arange(len(TEXTS) + 1.0)}

    def fitted():
        model = fastnb.NaiveBayes(distributions={"text": "text"})
        return model.fit(frame, [*LABELS, -1])

    asked = {"text": ASKED, "size": np.ones(len(ASKED))}
    same_scores(through_file(fitted()), densely(fitted), asked)


@pytest.mark.parametrize("options", [{}, {"alpha": 0}, {"learn_weights": True}])
def test_categories_answer_as_dense_ones(options, densely, rng):
    y = np.arange(12_000) % N_CLASSES
    shops = (y + N_CLASSES * rng.integers(0, 40, len(y))).astype(str).astype(object)
    shops[(y == 4) | (rng.random(len(y)) < 0.05)] = None  # one class has none at all
    frame = {"colour": np.array(list("rgb"))[y % 3], "shop": "s" + shops.astype(str)}
    frame["shop"] = np.where(shops == None, None, frame["shop"])  # noqa: E711
    weights = rng.random(len(y)) * (rng.random(len(y)) > 0.02)

    def rows(at):
        return {name: column[at] for name, column in frame.items()}

    def fitted():
        model = fastnb.NaiveBayes(**options)
        if "learn_weights" in options:
            return model.fit(frame, y, weights)
        for at in slice(3), slice(3, -1), slice(-1, None):
            model.partial_fit(rows(at), y[at], None, weights[at])
        return model

    model, dense, asked = fitted(), densely(fitted), rows(slice(301))
    assert model._fit.statistics.details[1].table.is_listed
    asked["shop"] = np.append(asked["shop"][:-1], "unseen")
    assert_allclose(model.predict_proba(asked), dense.predict_proba(asked), atol=1e-7)
    same_bits(model, through_file(model), asked)
    assert_allclose(model.feature_importances_, dense.feature_importances_, atol=1e-7)
    ours, theirs = (m.explain(asked, against=4).table for m in (model, dense))
    assert_allclose(*(np.sort(t["contribution"]) for t in (ours, theirs)), atol=1e-6)


def huge(kind, **options):
    """Return a model whose counts would take 32 GB as an array, and its rows."""
    n = 20_000
    rows = sparse.csr_array((np.ones(n), np.arange(n) * 10, np.arange(n + 1)))
    return kind(**options).fit(rows, np.arange(n)), rows


@pytest.mark.once
@pytest.mark.parametrize("kind", [MultinomialNB, ComplementNB, BernoulliNB])
def test_memory_follows_the_non_zeros(kind):
    tracemalloc.start()
    try:
        model, rows = huge(kind)
        model = model.merge(model).partial_fit(rows[:2], [0, 1], None, [1e-9, 1e-9])
        model = through_file(model)
        assert_array_equal(model.predict(rows[5:9]), [5, 6, 7, 8])
        assert len(model.explain(rows[:2])) == 2
        assert tracemalloc.get_traced_memory()[1] < 80e6
    finally:
        tracemalloc.stop()
    assert len(pickle.dumps(model)) < 1e6


@pytest.mark.once
def test_a_small_model_does_not_expand_without_bound():
    model, rows = huge(ComplementNB, alpha=0)
    with pytest.raises(MemoryError, match="alpha=0"):
        model.predict(rows[:1])


@pytest.mark.once
@pytest.mark.parametrize(
    ("field", "damage"),
    [
        ("classes", lambda a: a[::-1]),
        ("classes", lambda a: a.astype("i4") + 1),
        ("classes", lambda a: a.astype("f8")),
        ("lengths", lambda a: a + 1),
        ("lengths", lambda a: a.astype("u4") + np.uint32(2**31)),
        ("lengths", lambda a: a[:-1]),
        ("counts", lambda a: a * 0),
        ("counts", lambda a: -a),
        ("counts", lambda a: a[1:]),
    ],
)
def test_damaged_lists_are_refused(field, damage):
    MultinomialNB().fit(X, Y).save(file := io.BytesIO())
    tree = read_tree(file)
    cells = tree["state"]["statistics"]["cells"]
    cells[field] = damage(cells[field])
    write_tree(tree, file := io.BytesIO())
    with pytest.raises(ValueError, match="cells"):
        fastnb.load(file)
