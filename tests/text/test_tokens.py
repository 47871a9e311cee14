"""Given scikit-learn's pattern, TextNB cuts text as CountVectorizer does."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from text_samples import awkward_texts

from fastnb import TextNB


def assert_same_counts(texts, holders, **options):
    vectorizer = CountVectorizer(**options)
    counts = vectorizer.fit_transform(texts).sum(axis=0)
    for hold in holders:
        model = TextNB(**options).set_params(token_pattern=vectorizer.token_pattern)
        model.fit(hold(texts), np.zeros(len(texts)))
        assert model.vocabulary_ == vectorizer.vocabulary_
        assert_array_equal(model.feature_count_, counts)


@pytest.mark.parametrize("analyzer", ["word", "char", "char_wb"])
@pytest.mark.parametrize("ngram_range", [(1, 1), (1, 2), (4, 6)])
@pytest.mark.parametrize("lowercase", [True, False])
@pytest.mark.parametrize("strip_accents", [None, "unicode", "ascii"])
def test_tokens_match(analyzer, ngram_range, lowercase, strip_accents):
    assert_same_counts(
        awkward_texts(120),
        [list, pa.array],
        analyzer=analyzer,
        ngram_range=ngram_range,
        lowercase=lowercase,
        strip_accents=strip_accents,
    )


@pytest.mark.once
@pytest.mark.parametrize("strip_accents", [None, "unicode", "ascii"])
def test_every_character_matches(strip_accents):
    # Beyond these lie only ideographs, private use and unassigned code points.
    points = [*range(0x20100), *range(0x2F800, 0x2FB00), *range(0xE0000, 0xE0200)]
    texts = [
        " ".join(f"aΣ{chr(point)}a {chr(point)}Σ" for point in block)
        for block in np.array_split([*points, 0x10FFFF], 500)
    ]
    assert_same_counts(texts, [list], strip_accents=strip_accents)


def test_tokens_are_taken_as_they_are():
    model = TextNB(stop_words={"the"}).fit([["A", "the", "New York"], ["!"]], [0, 1])
    assert list(model.vocabulary_) == ["!", "A", "New York"]
    assert model.predict_one(["!"]) == 1
    with pytest.raises(ValueError, match="analyzer='word'"):
        TextNB(analyzer="char").fit([["ab", "cd"]], [0])


def test_long_documents_and_tokens():
    token = "x" * 1_000_000
    model = TextNB().fit([f"{token} {token}y", "ﷺ ab " * 100_000], [0, 1])
    assert model.feature_count_.tolist() == [[0, 1, 1], [100_000, 0, 0]]
    assert model.predict([token, "ab"]).tolist() == [0, 1]


@pytest.mark.parametrize("pattern", [r"\S+", r"(?u)\b\w+\b", r"(\w)\.", r"\w{2,}"])
@pytest.mark.parametrize("strip_accents", [None, "unicode", "ascii"])
def test_other_patterns_match(pattern, strip_accents):
    texts = awkward_texts(60)
    options = {"ngram_range": (1, 2), "stop_words": ["aa"], "token_pattern": pattern}
    assert_same_counts(texts, [list, pa.array], strip_accents=strip_accents, **options)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("(", "regular expression"), ("(a)(b)", "group"), (1, "str")],
)
def test_bad_patterns(pattern, message):
    with pytest.raises(ValueError, match=message):
        TextNB(token_pattern=pattern).fit(["ab"], [0])
