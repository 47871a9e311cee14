"""A column that the model is told to pass over, such as an id."""

from __future__ import annotations

import numpy as np

from fastnb._distributions.column import AS_NOTHING
from fastnb._distributions.evidence import Evidence
from fastnb._distributions.gaussian import Gaussian, GaussianEvidence
from fastnb._typing import Array


class Ignored(Gaussian):
    """It keeps its place among the columns, as one in which every value is missing."""

    reads = AS_NOTHING

    def evidence(self) -> Evidence:
        zeros = np.zeros((len(self.columns), len(self.statistics.class_count)))
        return IgnoredEvidence(self.names, zeros, zeros)


class IgnoredEvidence(GaussianEvidence):
    kind = "ignore"

    def shown(self, features: Array, values: Array) -> Array:
        return np.full(len(values), "(ignored)", object)
