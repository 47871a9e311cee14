"""Gaussian kernel densities: condensing a sample, and the log-density that results."""

cimport cython
cimport numpy as cnp
from libc.math cimport M_PI, copysign, exp, fabs, floor, isnan, log, pow, sqrt

from fastnb._kernels.jobs cimport Job

import numpy as np

cnp.import_array()

include "array_data.pxi"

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


@cython.final
cdef class Sample:
    """Sorted values, with or without weights, and the kernels that replace them."""

    cdef const double* values
    cdef double* weights
    # The weight before each value, and of all.
    cdef double* before
    cdef Py_ssize_t size
    cdef double* centres
    cdef double* shares
    cdef Py_ssize_t n_kernels

    cdef void prepare(self) noexcept nogil:
        """Leave out NaN, which sorts last, and add up the weights."""
        cdef Py_ssize_t at
        cdef double total = 0
        while self.size and isnan(self.values[self.size - 1]):
            self.size -= 1
        if self.weights:
            for at in range(self.size):
                total += self.weights[at]
            # A weight counts as that many rows, but small ones get a mean of 1.
            for at in range(self.size):
                self.weights[at] /= min(total / self.size, 1.0)
                self.before[at + 1] = self.before[at] + self.weights[at]

    cdef inline double weight(self, Py_ssize_t at) noexcept nogil:
        return self.weights[at] if self.weights else 1.0

    cdef double deviation(self) noexcept nogil:
        """Return the standard deviation, in two passes that cannot overflow."""
        cdef double origin = self.values[self.size // 2], n = self.mass(0, self.size)
        cdef double span = self.values[self.size - 1] - self.values[0]
        cdef double offset, mean = 0, squares = 0
        cdef Py_ssize_t at
        if not span > 0:
            return 0
        for at in range(self.size):
            mean += self.weight(at) * (self.values[at] - origin)
        mean /= n
        for at in range(self.size):
            offset = (self.values[at] - origin - mean) / span
            squares += self.weight(at) * offset * offset
        return span * sqrt(squares / (n - 1))

    cdef double ranked(self, double rank) noexcept nogil:
        """Return the value of this whole rank, were rows repeated by their weights."""
        if self.weights:
            rank = count_up_to(self.before + 1, self.size, rank)
        return self.values[<Py_ssize_t>min(rank, self.size - 1.0)]

    cdef double quantile(self, double share) noexcept nogil:
        cdef double rank = share * (self.mass(0, self.size) - 1), whole = floor(rank)
        cdef double below = self.ranked(whole)
        return below + (rank - whole) * (self.ranked(whole + 1) - below)

    cdef double bandwidth(self, bint silverman) noexcept nogil:
        """Apply Silverman's rule of thumb, or else Scott's."""
        cdef double spread = self.deviation(), quartiles
        if silverman:
            quartiles = self.quantile(0.75) - self.quantile(0.25)
            spread = min(spread, quartiles / 1.34) or spread
        spread = spread or fabs(self.values[0]) or 1
        return (0.9 if silverman else 1) * spread * pow(self.mass(0, self.size), -0.2)

    cdef double mass(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        return self.before[stop] - self.before[start] if self.weights else stop - start

    cdef double mass_between(self, double low, double high) noexcept nogil:
        return self.mass(
            count_up_to(self.values, self.size, low),
            count_up_to(self.values, self.size, high),
        )

    cdef Py_ssize_t end_group(
        self, Py_ssize_t start, double width, double shell
    ) noexcept nogil:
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

    cdef void add_kernel(self, double centre, double mass) noexcept nogil:
        """Keep the kernels sorted, which rounding could otherwise undo."""
        cdef Py_ssize_t at = self.n_kernels
        while at and self.centres[at - 1] > centre:
            self.centres[at] = self.centres[at - 1]
            self.shares[at] = self.shares[at - 1]
            at -= 1
        self.centres[at], self.shares[at] = centre, mass / self.mass(0, self.size)
        self.n_kernels += 1

    cdef void summarise(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Add one or two kernels with the group's first three moments."""
        cdef double origin = self.values[(start + stop) // 2]
        cdef double unit = self.values[stop - 1] - self.values[start] or 1.0
        cdef double offset, weight, mass = 0, mean = 0, second = 0, third = 0
        cdef Py_ssize_t at
        for at in range(start, stop):
            offset = (self.values[at] - origin) / unit
            weight = self.weight(at)
            mass += weight
            mean += weight * offset
            second += weight * offset * offset
            third += weight * offset * offset * offset
        mean /= mass
        cdef double variance = second / mass - mean * mean
        if stop - start < 2 or not variance > 1e-12:
            self.add_kernel(origin + unit * mean, mass)
            return
        # Two-point Gaussian quadrature: the far node lies on the side of the skew.
        third = third / mass - mean * (3 * variance + mean * mean)
        cdef double skew = third / variance
        cdef double far = (skew + copysign(sqrt(skew * skew + 4 * variance), skew)) / 2
        cdef double near = -variance / far
        self.add_kernel(origin + unit * (mean + near), mass * far / (far - near))
        self.add_kernel(origin + unit * (mean + far), mass * near / (near - far))

    cdef void condense(self, double bandwidth) noexcept nogil:
        cdef double span = self.values[self.size - 1] - self.values[0]
        cdef double width = min(WIDEST * bandwidth, span / FEWEST_GROUPS)
        cdef Py_ssize_t stop, start = 0
        while start < self.size:
            stop = self.end_group(start, width, SHELL * bandwidth)
            self.summarise(start, stop)
            start = stop


def condense(values, weights, starts, rule, double adjust):
    """Return kernels with the same density as the values of each class.

    Class ``k`` has the sorted ``values`` from ``starts[k]`` to the next, and kernels
    likewise: the result is their centres, shares and starts, and a bandwidth a class.
    ``weights`` are positive, or None. ``rule`` is "nrd0", "scott" or a bandwidth.
    """
    values, starts = flat(values, np.float64), flat(starts, np.intp).copy()
    cdef Py_ssize_t k, n_values = len(values), n_classes = len(starts) - 1
    if (np.diff(starts, prepend=0, append=n_values) < 0).any():
        raise ValueError("The classes must start in order, within the values.")
    cdef Sample sample = Sample()
    cdef double* all_weights = NULL
    if weights is not None:
        weights = np.array(np.broadcast_to(weights, n_values), np.float64)
        before = np.zeros(n_values + 1)
        all_weights, sample.before = doubles(weights), doubles(before)
    centres, shares = np.empty(n_values), np.empty(n_values)
    bandwidths = np.ones(n_classes)
    sample.centres, sample.shares = doubles(centres), doubles(shares)
    cdef const double* all_values = doubles(values)
    cdef double* widths = doubles(bandwidths)
    cdef Py_ssize_t* edges = <Py_ssize_t*>cnp.PyArray_DATA(starts)
    cdef double width = 0 if isinstance(rule, str) else rule
    cdef bint by_rule = isinstance(rule, str), silverman = rule == "nrd0"
    cdef Py_ssize_t done = 0
    with nogil:
        for k in range(n_classes):
            sample.values, sample.size = all_values + edges[k], edges[k + 1] - edges[k]
            sample.weights = all_weights + edges[k] if all_weights else NULL
            sample.prepare()
            edges[k], sample.n_kernels = done, 0
            if sample.size:
                width = sample.bandwidth(silverman) if by_rule else width
                # So that its inverse is finite too.
                widths[k] = min(max(width * adjust, 1e-300), 1e300)
                sample.condense(widths[k])
            sample.centres += sample.n_kernels
            sample.shares += sample.n_kernels
            done += sample.n_kernels
        edges[n_classes] = done
    return centres[:done].copy(), shares[:done].copy(), starts, bandwidths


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
        cdef const double* centres = doubles(self.centres) + starts[0]
        cdef const double* shares = doubles(self.shares) + starts[0]
        cdef double bandwidth = doubles(self.bandwidths)[label]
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
        job.points = doubles(points)
        job.result = doubles(result)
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
