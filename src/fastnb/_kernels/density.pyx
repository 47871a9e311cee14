"""Gaussian kernel densities: condensing a sample, and the log-density that results."""

cimport numpy as cnp
from libc.math cimport M_PI, copysign, exp, log, sqrt

from fastnb._kernels.jobs cimport Job

import numpy as np

cnp.import_array()

cdef enum:
    # A sample's range is cut into at least this many groups.
    FEWEST_GROUPS = 192
    POINTS_IN_A_TASK = 256

# In bandwidths: the widest group, and the width of a shell (see end_group).
cdef double WIDEST = 0.6, SHELL = 2.0
# Kernels whose sum cannot change a density by this fraction are left out.
cdef double NEGLIGIBLE = 1e-6


cdef cnp.ndarray flat(values, dtype):
    return np.require(np.ravel(values), dtype, ["C", "A"])


cdef class Sample:
    """Sorted values, with or without weights."""

    cdef const double* values
    cdef const double* weights
    # The weight before each value, and of all.
    cdef const double* before
    cdef Py_ssize_t size

    cdef double mass(self, Py_ssize_t start, Py_ssize_t stop) noexcept:
        return self.before[stop] - self.before[start] if self.weights else stop - start

    cdef double mass_between(self, double low, double high) noexcept:
        return self.mass(
            count_up_to(self.values, self.size, low),
            count_up_to(self.values, self.size, high),
        )

    cdef Py_ssize_t end_group(self, Py_ssize_t start, double width, double shell):
        """Return the end of the widest group of values that two kernels can replace.

        Two kernels match a group's density nearby, but not many bandwidths away. So a
        band of values on each side, a shell, must weigh enough to dominate that error.
        Groups thus shrink to single values at the edge of a tail or a gap.
        """
        cdef double high, mass, low = self.values[start]
        cdef Py_ssize_t stop = self.size
        while True:
            stop = start + count_up_to(self.values + start, stop - start, low + width)
            stop = max(stop, start + 1)
            high, mass = self.values[stop - 1], self.mass(start, stop)
            if not high > low:
                return stop
            width = 2 * (high - low)
            if (
                self.mass_between(low - width - shell, low - width) >= mass / 2
                and self.mass_between(high + width, high + width + shell) >= mass / 2
            ):
                return stop
            stop -= 1
            width /= 4

    cdef list summarise(self, Py_ssize_t start, Py_ssize_t stop):
        """Return one or two (centre, weight) with the group's first three moments."""
        cdef double origin = self.values[(start + stop) // 2]
        cdef double unit = self.values[stop - 1] - self.values[start] or 1.0
        cdef double offset, weight, mass = 0, mean = 0, second = 0, third = 0
        cdef Py_ssize_t at
        for at in range(start, stop):
            offset = (self.values[at] - origin) / unit
            weight = self.weights[at] if self.weights else 1.0
            mass += weight
            mean += weight * offset
            second += weight * offset * offset
            third += weight * offset * offset * offset
        mean /= mass
        cdef double variance = second / mass - mean * mean
        if not variance > 1e-12:
            return [(origin + unit * mean, mass)]
        # Two-point Gaussian quadrature: the far node lies on the side of the skew.
        third = third / mass - mean * (3 * variance + mean * mean)
        cdef double skew = third / variance
        cdef double far = (skew + copysign(sqrt(skew * skew + 4 * variance), skew)) / 2
        cdef double near = -variance / far
        return [
            (origin + unit * (mean + near), mass * far / (far - near)),
            (origin + unit * (mean + far), mass * near / (near - far)),
        ]


def condense(values, weights, double bandwidth):
    """Return sorted centres, and shares that sum to 1, with the same kernel density.

    ``values`` are sorted and finite; ``weights`` are positive, or None.
    """
    cdef Sample sample = Sample()
    values = flat(values, np.float64)
    sample.values, sample.size = <double*>cnp.PyArray_DATA(values), len(values)
    if weights is not None:
        weights = flat(np.broadcast_to(weights, len(values)), np.float64)
        before = np.concatenate([[0.0], weights.cumsum()])
        sample.weights = <double*>cnp.PyArray_DATA(weights)
        sample.before = <double*>cnp.PyArray_DATA(before)
    cdef double width = min(
        WIDEST * bandwidth, (values[sample.size - 1] - values[0]) / FEWEST_GROUPS
    )
    cdef Py_ssize_t stop, start = 0
    cdef list nodes = []
    while start < sample.size:
        stop = sample.end_group(start, width, SHELL * bandwidth)
        nodes += sample.summarise(start, stop)
        start = stop
    nodes.sort()
    centres, masses = np.array(nodes).T.copy()
    return centres, masses / masses.sum()


cdef class Mixtures:
    """One column's kernels for each class: those from ``starts[k]`` up to the next."""

    def __cinit__(self, centres, shares, starts, bandwidths):
        self.centres = flat(centres, np.float64)
        self.shares = flat(shares, np.float64)
        self.starts = flat(starts, np.intp).copy()
        self.bandwidths = flat(bandwidths, np.float64)
        self.n_classes = len(self.bandwidths)
        if not (
            len(self.starts) == self.n_classes + 1
            and self.starts[0] == 0
            and self.starts[self.n_classes] == len(self.centres) == len(self.shares)
            and (self.starts[1:] > self.starts[:self.n_classes]).all()
        ):
            raise ValueError("Each class of a kernel density needs its own kernels.")

    cdef double at(self, Py_ssize_t label, double x) noexcept nogil:
        """Return a class's log-density, summing outwards from the nearest kernel."""
        cdef Py_ssize_t* starts = <Py_ssize_t*>cnp.PyArray_DATA(self.starts) + label
        cdef const double* centres = <double*>cnp.PyArray_DATA(self.centres) + starts[0]
        cdef const double* shares = <double*>cnp.PyArray_DATA(self.shares) + starts[0]
        cdef double bandwidth = (<double*>cnp.PyArray_DATA(self.bandwidths))[label]
        cdef Py_ssize_t at, step, size = starts[1] - starts[0]
        cdef Py_ssize_t nearest = min(count_up_to(centres, size, x), size - 1)
        if nearest and x - centres[nearest - 1] < centres[nearest] - x:
            nearest -= 1
        cdef double inverse = 1 / bandwidth, total = shares[nearest]
        cdef double apart, height, distance = (centres[nearest] - x) * inverse
        for step in range(-1, 2, 2):
            at = nearest + step
            while 0 <= at < size:
                # Relative to the nearest kernel, so that no tail underflows.
                apart = (centres[at] - centres[nearest]) * inverse
                height = exp(-apart * (distance + apart / 2))
                if not height > NEGLIGIBLE * total:
                    break
                total += shares[at] * height
                at += step
        return log(total * inverse / sqrt(2 * M_PI)) - distance * distance / 2

    def log_density(self, labels, points, n_threads=None):
        """Return the log-density of class ``labels[i]`` at ``points[i]``."""
        labels, points = np.broadcast_arrays(labels, points)
        result = np.empty(points.shape)
        labels, points = flat(labels, np.intp), flat(points, np.float64)
        if not ((labels >= 0) & (labels < self.n_classes)).all():
            raise IndexError(f"The classes are numbered 0 to {self.n_classes - 1}.")
        cdef Evaluation job = Evaluation()
        job.mixtures, job.size = self, len(points)
        job.labels = <Py_ssize_t*>cnp.PyArray_DATA(labels)
        job.points = <double*>cnp.PyArray_DATA(points)
        job.result = <double*>cnp.PyArray_DATA(result)
        job.run(job.size // POINTS_IN_A_TASK + 1, 200.0 * job.size, 0, n_threads)
        return result


cdef class Evaluation(Job):
    cdef Mixtures mixtures
    cdef const Py_ssize_t* labels
    cdef const double* points
    cdef double* result
    cdef Py_ssize_t size

    cdef int run_task(self, Py_ssize_t task, char* scratch) noexcept nogil:
        cdef Py_ssize_t at, start = task * POINTS_IN_A_TASK
        for at in range(start, min(start + POINTS_IN_A_TASK, self.size)):
            self.result[at] = self.mixtures.at(self.labels[at], self.points[at])
        return 0
