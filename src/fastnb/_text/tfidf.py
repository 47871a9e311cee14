"""TfidfVectorizer: counts, weighed by how rare their tokens are."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fastnb._base.attributes import read_only
from fastnb._base.parameters import one_of, read_flag
from fastnb._inputs.tokenization import SKLEARN_PATTERN
from fastnb._kernels.dictionary import Dictionary
from fastnb._kernels.text import Weighting
from fastnb._statistics.lexicon import Lexicon
from fastnb._statistics.vocabulary import inverse_frequencies
from fastnb._storage.classes import public
from fastnb._text.analysis import Step
from fastnb._text.vectorizers import CountVectorizer
from fastnb._typing import Array
from fastnb._warn import warn


@public
class TfidfVectorizer(CountVectorizer):
    """Turns documents into a sparse matrix of TF-IDF weights, as scikit-learn's does.

    It also takes every parameter of :class:`CountVectorizer`.

    Parameters
    ----------
    dtype : {np.float64, np.float32}, default=np.float64
    norm : {"l2", "l1", None}, default="l2"
        Scale each row so that its squares, or its values, sum to 1.
    use_idf : bool, default=True
        Multiply a token's count by 1 + log(documents / documents that hold it).
    smooth_idf : bool, default=True
        Add 1 to both of those numbers.
    sublinear_tf : bool, default=False
        First replace each count with 1 + log(count).

    Attributes
    ----------
    vocabulary_, fixed_vocabulary_ : as for :class:`CountVectorizer`
    idf_ : ndarray of shape (n_tokens,)
        Each column's weight, with ``use_idf``. It can be assigned.

    Examples
    --------
    >>> from fastnb import TfidfVectorizer
    >>> TfidfVectorizer().fit_transform(["to be", "to"]).toarray().round(2)
    array([[0.81, 0.58],
           [0.  , 1.  ]])
    """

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
        analyzer: str | Step = "word",
        stop_words: Iterable[str] | None = None,
        token_pattern: str | None = SKLEARN_PATTERN,
        ngram_range: tuple[int, int] = (1, 1),
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Any = None,
        binary: bool = False,
        dtype: Any = np.float64,
        norm: str | None = "l2",
        use_idf: bool = True,
        smooth_idf: bool = True,
        sublinear_tf: bool = False,
        n_threads: int | None = None,
    ) -> None:
        super().__init__(
            input=input,
            encoding=encoding,
            decode_error=decode_error,
            strip_accents=strip_accents,
            lowercase=lowercase,
            preprocessor=preprocessor,
            tokenizer=tokenizer,
            stop_words=stop_words,
            token_pattern=token_pattern,
            ngram_range=ngram_range,
            analyzer=analyzer,
            max_df=max_df,
            min_df=min_df,
            max_features=max_features,
            vocabulary=vocabulary,
            binary=binary,
            dtype=dtype,
            n_threads=n_threads,
        )
        self.norm = norm
        self.use_idf = use_idf
        self.smooth_idf = smooth_idf
        self.sublinear_tf = sublinear_tf

    @property
    def idf_(self) -> Array:
        """The weight of each column."""
        if (idf := self._fitted().idf) is None:
            raise self._not_fitted(" Only use_idf=True gives it an idf_.")
        return read_only(idf)

    @idf_.setter
    def idf_(self, value: Any) -> None:
        if not self.use_idf:  # the misspelling is in scikit-learn's message too
            raise ValueError("`idf_` cannot be set when `user_idf=False`.")
        idf = np.array(value, dtype=self._output_dtype())
        if idf.ndim != 1 or not np.isfinite(idf).all():
            raise ValueError("idf_ must be a flat array of finite numbers.")
        if self.__sklearn_is_fitted__() or self.vocabulary is not None:
            lexicon = self._lexicon()
            if len(idf) != len(lexicon.terms):
                raise ValueError(
                    f"idf_ must have {len(lexicon.terms)} values, not {len(idf)}."
                )
        else:  # vocabulary_ is still to be assigned
            lexicon = self._completed(Lexicon(Dictionary(), np.zeros(0, np.int32)))
        self._fit = replace(lexicon, idf=idf)

    def to_sklearn(self) -> Any:
        """Return scikit-learn's ``TfidfVectorizer``, fitted as this one is.

        Examples
        --------
        >>> from fastnb import TfidfVectorizer
        >>> TfidfVectorizer().fit(["to be", "to"]).to_sklearn().idf_.round(2)
        array([1.41, 1.  ])
        """
        from sklearn.feature_extraction.text import TfidfTransformer

        twin, lexicon = super().to_sklearn(), self._lexicon()
        self._weighting(lexicon)  # which refuses one that has no idf_ yet
        names = TfidfTransformer().get_params()
        twin._tfidf = TfidfTransformer(**{name: getattr(twin, name) for name in names})
        twin._tfidf.n_features_in_ = len(lexicon.terms)
        if lexicon.idf is not None:
            twin._tfidf.idf_ = lexicon.idf.copy()
        return twin

    def _check_parameters(self) -> None:
        super()._check_parameters()
        read_flag(self, "smooth_idf")
        self._weighting_settings()
        if self._output_dtype() != self.dtype:
            warn(f"A float 'dtype' should be used. {self.dtype} becomes np.float64.")

    def _weighting_settings(self) -> dict[str, Any]:
        flags = {name: read_flag(self, name) for name in ("use_idf", "sublinear_tf")}
        return flags | {"norm": one_of("l1", "l2", None)(self, "norm")}

    def _completed(self, lexicon: Lexicon) -> Lexicon:
        return replace(super()._completed(lexicon), settings=self._weighting_settings())

    def _weighed(self, lexicon: Lexicon, holding: Array, n_documents: int) -> Lexicon:
        if not self.use_idf:
            return lexicon
        smooth, dtype = bool(self.smooth_idf), self._output_dtype()
        idf = inverse_frequencies(holding, n_documents, smooth, dtype)
        return replace(lexicon, idf=idf)

    def _weighting(self, lexicon: Lexicon) -> Weighting:
        own = lexicon.settings
        if own["use_idf"] and lexicon.idf is None:
            raise self._not_fitted(" Or assign idf_.")
        return Weighting(self.binary, own["sublinear_tf"], lexicon.idf, own["norm"])

    def _output_dtype(self) -> np.dtype[Any]:
        return np.dtype(
            np.float32 if np.dtype(self.dtype) == np.float32 else np.float64
        )
