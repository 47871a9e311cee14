"""Learning from documents: afresh, by merging, or in place for a few messages."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from fastnb._distributions.statistics import Array
from fastnb._distributions.words import WordCounts
from fastnb._estimators.fit import Fit
from fastnb._estimators.mergeable import refuse_unmergeable
from fastnb._estimators.priors import check_priors_so_far
from fastnb._estimators.text_parameters import (
    SMOOTHING_SETTINGS,
    TOKEN_SETTINGS,
    tokenization_of,
)
from fastnb._inputs.documents import (
    BATCH_CHARACTERS,
    is_stream,
    read_documents,
    read_labelled_stream,
)
from fastnb._inputs.labels import check_lengths, encode_labels, unite_classes
from fastnb._inputs.progress import with_progress
from fastnb._inputs.weights import read_weights

if TYPE_CHECKING:
    from fastnb._inputs.documents import Batch


def read_batches(
    X: Any, y: Any, sample_weight: Any, n_threads: int | None
) -> Iterable[Batch]:
    """Return a list of one batch, or an iterator for a stream."""
    if is_stream(X):
        batches = read_labelled_stream(X, y, sample_weight, n_threads)
        return with_progress(batches, lambda batch: batch[0].n_rows, "documents")
    documents = read_documents(X)
    classes, codes = encode_labels(list(y) if is_stream(y) else y, n_threads)
    check_lengths(documents.n_rows, len(codes))
    weights = read_weights(sample_weight, len(codes))
    return [(documents, classes, codes, weights)] if len(codes) else iter(())


def learn(
    batches: Iterable[Batch],
    classes: Array | None,
    settings: dict[str, Any],
    n_threads: int | None,
) -> Fit:
    """Return the fit of these batches alone."""
    statistics = None
    for documents, found, codes, weights in batches:
        if statistics is None:
            classes = found if classes is None or not len(classes) else classes
            statistics = WordCounts.empty(len(classes), tokenization_of(settings))
        if classes is not None and found is not classes:
            classes, at, found_at = unite_classes(classes, found)
            codes = found_at.astype(np.int32)[codes]
            if len(classes) > len(at):
                statistics = statistics.spread(at, len(classes))
        statistics.learn(documents, codes, weights, n_threads)
    if classes is None or statistics is None:
        raise ValueError("Found 0 documents, while a minimum of 1 is required.")
    if not statistics.n_documents:
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return Fit(classes, statistics, settings)


def learn_more(
    old: Fit,
    batches: Iterable[Batch],
    declared: Array | None,
    settings: dict[str, Any],
    n_threads: int | None,
) -> Fit:
    """Return the state after more batches. Unless this raises, ``old`` is spent."""
    if old.settings["calibrate"]:
        refuse_unmergeable(old.settings, "partial_fit")
    if tokenization_of(settings) != old.statistics.tokenization:
        names = [*TOKEN_SETTINGS, "model"]
        name = next(n for n in names if settings[n] != old.settings[n])
        raise ValueError(
            f"{name} has changed since the model was fitted, so its counts no "
            "longer apply. Call fit to start afresh."
        )
    if isinstance(batches, list) and (
        updated := _update(old, batches[0], declared, settings, n_threads)
    ):
        return updated
    new = learn(batches, declared, settings, n_threads)
    known = old.labels
    classes, at, new_at = unite_classes(known, new.classes)
    statistics = old.statistics.spread(at, len(classes))
    statistics = statistics.plus(new.statistics.spread(new_at, len(classes)))
    return Fit(classes, statistics, settings)


def _update(
    old: Fit,
    batch: Batch,
    declared: Array | None,
    settings: dict[str, Any],
    n_threads: int | None,
) -> Fit | None:
    """Learn in place, if the batch is small and brings no new class."""
    documents, found, codes, weights = batch
    if documents.size > BATCH_CHARACTERS or old.assigned:
        return None
    places = old.derive("places", _class_places)
    at = [places.get(label) for label in found.tolist()]
    if None in at or not (declared is None or places.keys() >= {*declared.tolist()}):
        return None
    check_priors_so_far(settings["priors"], old.classes)
    new = Fit(old.classes, old.statistics, settings)
    codes = np.array(at, np.int32)[codes]
    evidence = old.derived.get("evidence")
    update = old.statistics.update(documents, codes, weights, n_threads)
    new.derived["places"] = places
    if (
        evidence is not None
        and update is not None
        and all(settings[name] == old.settings[name] for name in SMOOTHING_SETTINGS)
    ):
        with suppress(MemoryError):  # the update is made; this can be built later
            if evidence.refresh(update, n_threads):
                new.derived["evidence"] = evidence
    return new


def _class_places(fit: Fit) -> dict[Any, int]:
    return {label: code for code, label in enumerate(fit.classes.tolist())}
