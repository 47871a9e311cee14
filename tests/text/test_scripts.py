"""The default words, in every script, against a plain version of the rule."""

import itertools
import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from stored_models import FOLDER, LABELS, TABLE, TEXTS

import fastnb
from fastnb import NaiveBayes, TextNB

pytestmark = pytest.mark.once

UNSPACED = "中文好カかなー々กขเ𠀀豈"
# Marks that compose, reorder or do neither; letters that NFC replaces; Hangul's parts.
MARKS = "\u0301\u0323\u0302\u0307\u0344ािं़्ாௌัุ้\u3099"
OTHERS = "aeêoAΩ\u2126नकक़\u0958ஒக가한\u1100\u1161\u11a8_1 .=\u0338❤\ufe0f"


def plain_words(text):
    letters = []
    for character in unicodedata.normalize("NFC", text).lower():
        if unicodedata.category(character)[0] == "M" and character != "\ufe0f":
            if letters and letters[-1] != " ":
                letters[-1] += character
        else:
            letters.append(
                character if character.isalnum() or character == "_" else " "
            )

    def kind(letter):
        unspaced = unicodedata.normalize("NFC", UNSPACED) + "がガ"
        return letter != " " and ("unspaced" if letter[0] in unspaced else "spaced")

    for script, run in itertools.groupby(letters, kind):
        run = list(run)
        if script == "unspaced":
            yield from run if len(run) == 1 else map("".join, itertools.pairwise(run))
        elif script and len("".join(run)) > 1:
            yield "".join(run)


def counted(texts, **options):
    model = TextNB(**options).fit(texts, np.zeros(len(texts)))
    return dict(zip(model.vocabulary_, model.feature_count_[0], strict=True))


@pytest.mark.parametrize("hold", [list, pa.array])
def test_random_text_follows_the_rule(hold, rng):
    alphabet = list(UNSPACED + MARKS + OTHERS)
    texts = ["".join(rng.choice(alphabet, n)) for n in rng.integers(0, 12, 4000)]
    expected = Counter()
    for words in map(list, map(plain_words, texts)):
        expected.update([*words, *map(" ".join, itertools.pairwise(words))])
    assert counted(hold(texts), ngram_range=(1, 2)) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("यह पानी मीठा है", "यह पानी मीठा है"),
        ("தமிழ் மொழி", "தமிழ் மொழி"),
        ("我爱iPhone手机。好", "我爱 iphone 手机 好"),
        ("東京タワー", "東京 京タ タワ ワー"),
        ("สวัสดี", "สวั วัส สดี"),
        ("한국어 문장", "한국어 문장"),
        ("❤️love 1️⃣0", "love"),
    ],
)
def test_examples(text, words):
    assert counted([text]) == Counter(words.split())


@pytest.mark.parametrize("analyzer", ["word", "char"])
def test_every_decomposed_character_is_composed(analyzer):
    points = [*range(0xD800), *range(0xF900, 0x1F000), *range(0x2F800, 0x2FA20)]
    texts = [c + c for c in map(chr, points) if unicodedata.normalize("NFD", c) != c]
    composed = [unicodedata.normalize("NFC", text) for text in texts]
    decomposed = [unicodedata.normalize("NFD", text) for text in texts]
    expected = counted(composed, analyzer=analyzer)
    assert counted(texts, analyzer=analyzer) == expected
    assert counted(decomposed, analyzer=analyzer) == expected


def test_composed_european_text_has_scikit_learns_words():
    characters = map(chr, [*range(0x530), *range(0x1E00, 0x2000)])
    texts = [
        f"ab{c}de {c}"
        for c in characters
        if unicodedata.category(c)[0] != "M" and unicodedata.is_normalized("NFC", c)
    ]
    assert counted(texts).keys() == CountVectorizer().fit(texts).vocabulary_.keys()


def test_text_columns_follow_it():
    texts = ["这部电影非常好看", "这部电影非常无聊"]
    model = NaiveBayes(distributions="text").fit({"review": texts}, [0, 1])
    assert model.predict({"review": ["好看", "很无聊"]}).tolist() == [0, 1]


def test_stored_models_keep_their_rule():
    model = fastnb.load(FOLDER / "format-1/text.fnb").partial_fit(["非常好看"], ["ant"])
    assert model.token_pattern == CountVectorizer().token_pattern
    assert {"猫0", "非常好看"} <= model.vocabulary_.keys()
    assert "猫0" in model.fit(TEXTS, LABELS).vocabulary_

    table = fastnb.load(FOLDER / "format-1/table_chosen.fnb")
    old = table._fit.statistics.details[list(TABLE).index("review")]
    new = NaiveBayes(distributions="text").fit({"review": TEXTS}, LABELS)
    assert "猫0" in old.vocabulary.keys()  # noqa: SIM118
    with pytest.raises(ValueError, match="different rules"):
        old.tokenization.joined(new._fit.statistics.details[0].tokenization)
