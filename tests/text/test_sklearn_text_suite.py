"""scikit-learn's own tests of its vectorisers, as installed, run on fastnb's."""

import importlib
from unittest import mock

import pytest
from sklearn.feature_extraction import text

import fastnb

pytestmark = [
    pytest.mark.once,
    # The suite draws these from scikit-learn's own classes too.
    pytest.mark.filterwarnings(
        "ignore:The least populated class",
        "ignore:The parameter 'token_pattern' will not be used",
        "ignore:matching against an empty string",
    ),
]

LEFT_OUT = {
    # This uses no vectoriser, and pytest warns of how it is parametrised.
    "test_tfidf_transformer_sparse",
    # These use private members.
    "test_tfidf_vectorizer_setters",
    "test_tfidfvectorizer_export_idf",
    "test_vectorizer_stop_words_inconsistent",
    "test_stop_word_validation_custom_preprocessor",
    "test_countvectorizer_sort_features_64bit_sparse_indices",
}
OURS = {name: getattr(fastnb, name) for name in ("CountVectorizer", "TfidfVectorizer")}

with mock.patch.multiple(text, **OURS):
    suite = vars(importlib.import_module("sklearn.feature_extraction.tests.test_text"))

globals().update(
    (name, test)
    for name, test in suite.items()
    if name.startswith("test_") and name not in LEFT_OUT
)


@pytest.fixture
def global_random_seed():
    return 42


def test_the_suite_runs_on_our_classes():
    assert suite.items() >= OURS.items()
