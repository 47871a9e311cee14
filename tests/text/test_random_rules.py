"""Random options on random text, against scikit-learn and the rule in plain Python."""

import itertools
import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction import text
from text_samples import AWKWARD

import fastnb

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("ignore::UserWarning")]

each_seed = pytest.mark.parametrize("seed", range(120))
# Latin and its marks, Greek to Arabic, India, Thailand to Korea, accents, symbols,
# Japan and China, Hangul, compatibility forms, and scripts beyond 16 bits.
BLOCKS = [
    *[(0x131, 0x370), (0x370, 0x700), (0x900, 0xE00), (0xE00, 0x1200)],
    *[(0x1780, 0x2000), (0x2000, 0x2200), (0x3000, 0x3500), (0xAC00, 0xAC40)],
    *[(0xF900, 0x10000), (0x11000, 0x11400), (0x1D100, 0x1D500)],
]
UNSPACED = (
    *("CJK ", "IDEOGRAPHIC ", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA"),
    *("BOPOMOFO ", "YI ", "THAI ", "LAO ", "KHMER ", "MYANMAR ", "TAI ", "NEW TAI "),
    *("JAVANESE ", "BALINESE "),
)


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_texts(rng):
    """Runs of ASCII, which is read many bytes at a time, between other characters."""
    blocks = [pick(rng, BLOCKS) for _ in range(3)]
    others = [chr(rng.integers(*block)) for block in blocks for _ in range(8)]
    # İ is cut as scikit-learn cuts it, which the plain rule below does not know.
    others += [*pick(rng, ["", AWKWARD.replace("İ", "")]), " ", "\u0301"]
    pieces = [*others, "ab", "Ab ", " c_1", "abcdefg" * 3, "ab cd, " * 9]
    return [
        "".join(pick(rng, pieces) for _ in range(length))
        for length in rng.geometric(0.08, 40) - 1
    ]


def random_options(rng):
    return {
        "analyzer": pick(rng, ["word", "word", "char", "char_wb"]),
        "ngram_range": pick(rng, [(1, 1), (1, 2), (2, 3)]),
        "lowercase": pick(rng, [True, False]),
        "strip_accents": pick(rng, [None, None, "unicode", "ascii"]),
        "stop_words": pick(rng, [None, ["ab", "c_1"]]),
    }


def words_in_every_script(cleaned):
    letters = [" "]  # each with its marks
    for character in cleaned:
        name = unicodedata.name(character, "")
        if unicodedata.category(character) in ("Mn", "Mc") and "SELECTOR" not in name:
            letters[-1] += character * (letters[-1] != " ")
        else:
            letters += character if character.isalnum() or character == "_" else " "

    def script(letter):
        first = letter[0]
        named = first.isalpha() and unicodedata.name(first, "").startswith(UNSPACED)
        return letter != " " and ("unspaced" if named or first == "〇" else "spaced")

    words = []
    for kind, run in itertools.groupby(letters, script):
        run = list(run)
        if kind == "unspaced":
            words += run if len(run) == 1 else map("".join, itertools.pairwise(run))
        elif kind and len("".join(run)) > 1:
            words.append("".join(run))
    return words


@each_seed
def test_the_default_rule(seed):
    rng = np.random.default_rng(seed)
    texts, options = random_texts(rng), random_options(rng)
    analyse = text.CountVectorizer(
        tokenizer=words_in_every_script, **options
    ).build_analyzer()
    expected = Counter(
        token for each in texts for token in analyse(unicodedata.normalize("NFC", each))
    )
    model = fastnb.TextNB(**options)
    model.fit(pick(rng, [list, pa.array])(texts), np.zeros(len(texts)))
    found = zip(model.vocabulary_, model.feature_count_[0], strict=True)
    assert dict(found) == expected


@each_seed
def test_a_vectorizer(seed):
    rng = np.random.default_rng([seed, 1])
    texts, hold = random_texts(rng), pick(rng, [list, pa.array, iter])
    texts[:2] = ["to be"] * 2  # so that some term is always left
    options = random_options(rng) | {
        "token_pattern": pick(rng, [r"(?u)\b\w\w+\b", r"\w{2,}", r"\S+"]),
        "min_df": pick(rng, [1, 2]),
        "max_df": pick(rng, [1.0, 0.6]),
        "max_features": pick(rng, [None, 30]),
        "binary": pick(rng, [False, True]),
        "sublinear_tf": pick(rng, [False, True]),
        "norm": pick(rng, ["l1", "l2", None]),
    }
    ours, theirs = fastnb.TfidfVectorizer(**options), text.TfidfVectorizer(**options)
    for method, some in ("fit_transform", texts[:30]), ("transform", texts[25:]):
        expected = getattr(theirs, method)(some).toarray()
        assert_allclose(getattr(ours, method)(hold(some)).toarray(), expected, 1e-12)
    assert ours.vocabulary_ == theirs.vocabulary_
