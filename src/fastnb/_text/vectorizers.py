"""CountVectorizer: documents in, a sparse matrix of counts out."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from fastnb._base.attributes import read_only
from fastnb._base.parameters import InvalidParameterError, one_of, read_flag
from fastnb._base.stored import Stored
from fastnb._inputs.tokenization import SKLEARN_PATTERN
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.jobs import count_threads
from fastnb._kernels.text import (
    Counter,
    KeptRows,
    MatrixWriter,
    TokenIds,
    TokenRows,
    Weighting,
    WordRows,
)
from fastnb._statistics.lexicon import Aliases, Lexicon
from fastnb._statistics.vocabulary import (
    columns_for,
)
from fastnb._storage.classes import public
from fastnb._text.analysis import Analyzing, Step
from fastnb._text.csr import scipy_sparse, sorted_csr
from fastnb._text.terms import TermChoice, lexicon_of
from fastnb._typing import Array
from fastnb._warn import warn


@public
class CountVectorizer(Analyzing, Stored[Lexicon]):
    """Turns documents into a sparse matrix of token counts, as scikit-learn's does.

    Strings in a list, array, series or Arrow array are read in place, on all threads.
    Your own pattern or callable runs in Python, and feeds the same counting.

    Parameters
    ----------
    input : {"content", "file", "filename"}, default="content"
        What each document is: its text, an open file, or a path.
    encoding, decode_error : str, default="utf-8" and "strict"
        For ``bytes.decode``.
    strip_accents : {None, "unicode", "ascii"} or callable, default=None
    lowercase : bool, default=True
    preprocessor : callable, optional
        Takes the place of lowercasing and stripping accents.
    tokenizer : callable, optional
        Takes the place of ``token_pattern``.
    stop_words : "english" or collection of str, optional
        Words to drop before n-grams are made. The English list is scikit-learn's.
    token_pattern : str, default=r"(?u)\\\\b\\\\w\\\\w+\\\\b"
        A regular expression for words. If it has a group, that is the word.
    ngram_range : (int, int), default=(1, 1)
        The shortest and longest runs of words or characters that count as tokens.
    analyzer : {"word", "char", "char_wb"} or callable, default="word"
        A callable takes a decoded document, and returns all its tokens.
    max_df, min_df : int or float, default=1.0 and 1
        Keep the tokens that are in at most and at least this number of documents or,
        for a float, this share.
    max_features : int, optional
        Of those, keep this many of the most frequent.
    vocabulary : dict from token to column, or collection of tokens, optional
        The columns, instead of learning them.
    binary : bool, default=False
        Count a token once in a document.
    dtype : dtype, default=np.int64
    n_threads : int, optional
        By default, as many as OpenMP, the CPU affinity and a container's quota allow.

    Attributes
    ----------
    vocabulary_ : dict
        Each token's column. It can be assigned, but not changed in place.
    fixed_vocabulary_ : bool
        Whether it was given.

    Examples
    --------
    >>> from fastnb import CountVectorizer
    >>> vectorizer = CountVectorizer()
    >>> vectorizer.fit_transform(["To be, or not to be", "Not so"]).toarray()
    array([[2, 1, 1, 0, 2],
           [0, 1, 0, 1, 0]])
    >>> vectorizer.get_feature_names_out()
    array(['be', 'not', 'or', 'so', 'to'], dtype=object)
    """

    # For a subclass whose constructor, written for scikit-learn, does not set it.
    n_threads: int | None = None

    def __init__(
        self,
        *,
        input: str = "content",
        encoding: str = "utf-8",
        decode_error: str = "strict",
        strip_accents: str | Step | None = None,
        lowercase: bool = True,
        preprocessor: Step | None = None,
        tokenizer: Step | None = None,
        stop_words: Iterable[str] | None = None,
        token_pattern: str | None = SKLEARN_PATTERN,
        ngram_range: tuple[int, int] = (1, 1),
        analyzer: str | Step = "word",
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Any = None,
        binary: bool = False,
        dtype: Any = np.int64,
        n_threads: int | None = None,
    ) -> None:
        self.input = input
        self.encoding = encoding
        self.decode_error = decode_error
        self.strip_accents = strip_accents
        self.lowercase = lowercase
        self.preprocessor = preprocessor
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.token_pattern = token_pattern
        self.ngram_range = ngram_range
        self.analyzer = analyzer
        self.max_df = max_df
        self.min_df = min_df
        self.max_features = max_features
        self.vocabulary = vocabulary
        self.binary = binary
        self.dtype = dtype
        self.n_threads = n_threads

    def fit(self, raw_documents: Any, y: Any = None) -> Self:
        """Learn the vocabulary of the documents, and return self. ``y`` is ignored.

        Examples
        --------
        >>> from fastnb import CountVectorizer
        >>> CountVectorizer().fit(["to be"]).vocabulary_
        {'to': 1, 'be': 0}
        """
        self._keep(self._learn(raw_documents, False)[0])
        return self

    def fit_transform(self, raw_documents: Any, y: Any = None) -> Any:
        """Do :meth:`fit` and :meth:`transform`, reading the documents once.

        Examples
        --------
        >>> from fastnb import CountVectorizer
        >>> CountVectorizer().fit_transform(["to be, to"]).toarray()
        array([[1, 2]])
        """
        lexicon, rows = self._learn(raw_documents, True)
        matrix = self._matrix(rows, lexicon)
        self._keep(lexicon)
        return matrix

    def transform(self, raw_documents: Any) -> Any:
        """Return a CSR matrix, with a row a document and a column a known token.

        Examples
        --------
        >>> from fastnb import CountVectorizer
        >>> CountVectorizer().fit(["to be"]).transform(["be, be gone"]).toarray()
        array([[2, 0]])
        """
        lexicon, reading = self._lexicon(), self._reading()
        tokenizer, terms = reading.tokenizer, lexicon.terms
        rows = (
            TokenRows(tokenizer, documents, terms, lexicon.columns, len(terms))
            for documents in reading.batches(raw_documents, lexicon.spell)
        )
        return self._matrix(rows, lexicon)

    def inverse_transform(self, X: Any) -> list[Array]:
        """Return, for each row of a matrix, the tokens whose value is not 0.

        Examples
        --------
        >>> from fastnb import CountVectorizer
        >>> CountVectorizer().fit(["to be"]).inverse_transform([[0, 3]])
        [array(['to'], dtype='<U2')]
        """
        lexicon = self._lexicon()
        names, matrix = lexicon.names(), scipy_sparse().csr_array(X)
        if matrix.ndim != 2 or matrix.shape[1] != len(names):
            raise ValueError(f"X must have {len(names)} columns; got {matrix.shape}.")
        names = names if lexicon.aliases else names.astype(str)
        rows, columns = matrix.nonzero()
        found = np.split(names[columns], rows.searchsorted(range(1, matrix.shape[0])))
        return found[: matrix.shape[0]]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the token of each column. ``input_features`` is ignored.

        Examples
        --------
        >>> from fastnb import CountVectorizer
        >>> CountVectorizer().fit(["to be"]).get_feature_names_out()
        array(['be', 'to'], dtype=object)
        """
        return self._lexicon().names()

    def to_sklearn(self) -> Any:
        """Return scikit-learn's vectoriser of the same name, fitted as this one is.

        Examples
        --------
        >>> from fastnb import CountVectorizer
        >>> twin = CountVectorizer().fit(["to be"]).to_sklearn()
        >>> type(twin).__module__, twin.transform(["to"]).toarray()
        ('sklearn.feature_extraction.text', array([[0, 1]]))
        """
        from sklearn.feature_extraction import text

        lexicon = self._lexicon()
        if type(self) is not self._public:
            raise TypeError(f"scikit-learn has no twin of {type(self).__name__}.")
        twin = getattr(text, type(self).__name__)()
        own = {name: getattr(self, name) for name in twin.get_params()}
        if not isinstance(self.stop_words, str | None):
            own["stop_words"] = list(self.stop_words)
        twin.set_params(**copy.deepcopy(own | lexicon.settings))
        twin.vocabulary_ = dict(lexicon.mapping)
        twin.fixed_vocabulary_ = self.vocabulary is not None
        return twin

    @property
    def vocabulary_(self) -> dict[Any, int]:
        """Each token's column."""
        if not self.__sklearn_is_fitted__():
            raise self._not_fitted()
        return self._fitted().mapping

    @vocabulary_.setter
    def vocabulary_(self, value: Any) -> None:
        new, old = self._completed(Lexicon.given(value)), self._fit
        if old is not None:
            new = replace(
                old, terms=new.terms, columns=new.columns, aliases=new.aliases
            )
        self._fit = new

    def _keep(self, lexicon: Lexicon) -> None:
        self._fit, self.fixed_vocabulary_ = lexicon, self.vocabulary is not None

    def _lexicon(self) -> Lexicon:
        """Return what was learned or, failing that, what was given."""
        if not self.__sklearn_is_fitted__():
            self.fixed_vocabulary_ = self.vocabulary is not None
            if not self.fixed_vocabulary_:
                raise self._not_fitted(" Or give it a vocabulary.")
            self.vocabulary_ = self.vocabulary
        return self._fitted()

    def _english(self) -> tuple[str, ...]:
        return (self._fit and self._fit.english) or super()._english()

    def _completed(self, lexicon: Lexicon) -> Lexicon:
        """Add what the lexicon keeps of the parameters."""
        named = isinstance(self.stop_words, str) and self.stop_words == "english"
        return replace(lexicon, english=self._english()) if named else lexicon

    def _weighed(self, lexicon: Lexicon, holding: Array, n_documents: int) -> Lexicon:
        """Add what follows from how many documents hold each column's term."""
        return lexicon

    def _weighting(self, lexicon: Lexicon) -> Weighting:
        return Weighting(self.binary)

    def _output_dtype(self) -> np.dtype[Any]:
        return np.dtype(self.dtype)

    def _check_parameters(self) -> None:
        self._check_transform()
        self._warn_of_unused()

    def _check_transform(self) -> None:
        """Check the parameters that ``transform`` reads, as a model file must."""
        one_of("content", "file", "filename")(self, "input")
        one_of("strict", "ignore", "replace")(self, "decode_error")
        read_flag(self, "lowercase")
        read_flag(self, "binary")
        for name in "preprocessor", "tokenizer":
            if not (getattr(self, name) is None or callable(getattr(self, name))):
                raise InvalidParameterError.of(self, name, "a callable or None")
        if isinstance(self.vocabulary, str):
            raise InvalidParameterError.of(self, "vocabulary", "a dict or collection")
        count_threads(self.n_threads)
        self._reading()
        self._output_dtype()

    def _learn(self, X: Any, keep: bool) -> tuple[Lexicon, list[WordRows]]:
        """Return the lexicon and, if ``keep`` is true, the documents' rows."""
        self._check_parameters()
        choice, reading = TermChoice.of(self), self._reading()
        self._warn_of_stop_words()
        given = None if self.vocabulary is None else self._given()
        words = given.terms.copy() if given else Dictionary()
        aliases = Aliases(given.aliases if given else {})
        tokenizer, found = reading.tokenizer, TokenIds(keep)
        for documents in reading.batches(X, aliases.__getitem__):
            codes = np.zeros(documents.n_rows, np.int32)
            found.add(Counter(tokenizer, documents, words, codes, None, self.n_threads))
        if given:
            lexicon, ordered = given, given.columns.argsort()
            holding = found.frequencies()[0]
            holding = np.pad(holding, (0, len(words) - len(holding)))[ordered]
        else:
            ordered, holding = choice.choose(words, aliases, found)
            lexicon = lexicon_of(words, ordered, aliases)
        lexicon = self._weighed(self._completed(lexicon), holding, found.n_rows)
        if not keep or not found.n_rows:
            return lexicon, []
        columns = columns_for(ordered, len(words))
        return lexicon, [KeptRows(found, columns, len(ordered))]

    def _given(self) -> Lexicon:
        lexicon = Lexicon.given(self.vocabulary)
        if self.lowercase and any(map(str.isupper, "".join(lexicon.terms.keys()))):
            warn(
                "Upper case characters found in vocabulary while 'lowercase' is True. "
                "These entries will not be matched with any documents."
            )
        return lexicon

    def _matrix(self, batches: Iterable[WordRows], lexicon: Lexicon) -> Any:
        dtype, weighting = self._output_dtype(), self._weighting(lexicon)
        writer = MatrixWriter(dtype, self.n_threads)
        for rows in batches:
            writer.add(rows.weighed(weighting))
        data, indices, indptr = writer.arrays()
        if data.dtype != dtype:
            data = (data if dtype.kind == "f" else data.astype(np.int64)).astype(dtype)
        return sorted_csr(data, indices, indptr, len(lexicon.terms))

    @classmethod
    def _restored(cls, stored: dict[str, Any]) -> Lexicon:
        return Lexicon(**stored | {"idf": read_only(stored["idf"])})

    @classmethod
    def _loaded(cls, parameters: dict[str, Any], stored: dict[str, Any]) -> Self:
        vectorizer = cls(**parameters)
        vectorizer._keep(cls._restored(stored))
        vectorizer._check_transform()
        return vectorizer

    def _parameters_to_save(self) -> dict[str, Any]:
        self._check_transform()
        parameters = super()._parameters_to_save()
        for name, value in parameters.items():
            if callable(value) and name != "dtype":
                raise TypeError(
                    f"A model file holds no code, so it cannot hold this {name}. Use "
                    "pickle for it."
                )
        return parameters

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None and len(self._fit.terms) > 0

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            input_tags=InputTags(string=True, two_d_array=False),
        )
