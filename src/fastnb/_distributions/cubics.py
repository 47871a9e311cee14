"""A kernel density as a table of cubics, which is far quicker to score than kernels.

It is adaptive piecewise-polynomial approximation: intervals are halved until a cubic
fits the log-density on each.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastnb._kernels import simd
from fastnb._kernels.density import Mixtures
from fastnb._typing import Array

# A cubic stands for a log-density only where it is this close at each of the probes.
TOLERANCE = 1e-4
PROBES = (1 - np.cos(np.linspace(0, np.pi, 6))) / 2
# An interval is halved only if the rows it sends to the kernels exceed this share.
WORTH_HALVING = 2e-5
WORTH_A_FINER_GRID = 3e-3
MOST_PIECES = 4096
MOST_CUBICS = 1 << 15
MOST_STEPS = 48
# A cubic's coefficients on [0, 1], times these, are its coefficients on each half.
HALVES = (
    np.array(
        [
            [[8, 0, 0, 0], [0, 4, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1]],
            [[8, 0, 0, 0], [4, 4, 0, 0], [2, 4, 2, 0], [1, 3, 3, 1]],
        ]
    )
    / 8.0
)


@dataclass
class Density:
    """One column's kernels: class ``k`` has those from ``starts[k]`` to the next."""

    centres: Array
    shares: Array
    starts: Array
    bandwidths: Array

    def mixtures(self) -> Mixtures:
        return Mixtures(self.centres, self.shares, self.starts, self.bandwidths)


def curves_of(density: Density, n_threads: int | None, weight: float = 1.0) -> Any:
    """Return the table that scores a column: cubics on knots and on a grid."""
    mixtures = density.mixtures()
    order = density.centres.argsort()
    places = density.centres[order]
    ranks = density.shares[order].cumsum() / mixtures.n_classes
    # Where rows will fall: as in training, and a thousandth of them beyond it.
    margin = 4 * density.bandwidths.max()
    places = np.concatenate([[places[0] - margin], places, [places[-1] + margin]])
    ranks = np.concatenate([[-5e-4], ranks, [1 + 5e-4]])
    with np.errstate(all="ignore"):  # what overflows is NaN, and so is not tabulated
        knots, cubics = _tabulate(density, mixtures, places, ranks, n_threads)
        shares = np.diff(np.interp(knots, places, ranks))
        step, first, size = _plan_grid(knots, shares, MOST_CUBICS // mixtures.n_classes)
        cells = _on_grid(knots, cubics, (first + np.arange(size)) * step, step)
    return simd.Curves(mixtures, knots, cubics, cells, step, first, weight)


def _plan_grid(knots: Array, shares: Array, most: int) -> tuple[float, float, int]:
    """Return the step, first cell and size of the least grid that serves most rows.

    ``shares`` are those of the rows between the knots.
    """
    widths = np.diff(knots)
    best, plan = -1.0, (1.0, 0.0, 0)
    for step in np.unique(widths)[:MOST_STEPS][::-1]:
        served = np.append(0, np.where(widths >= step, shares, 0).cumsum())
        ends = knots.searchsorted(knots + most * step, "right") - 1
        start = (served[ends] - served).argmax()
        low, high = served[start], served[ends[start]]
        if high - low > best + WORTH_A_FINER_GRID:
            best = high - low
            start, stop = served.searchsorted([low + 1e-5, high - 1e-5]) - [1, 0]
            size = (knots[stop] - knots[start]) / step
            plan = step, np.floor(knots[start] / step), int(np.clip(size + 1, 0, most))
    return plan


def _on_grid(knots: Array, cubics: Array, lows: Array, step: float) -> Array:
    """Return the cubics on [-0.5, 0.5] for even cells; NaN where one holds a knot."""
    pieces = (knots.searchsorted(lows, "right") - 1).clip(0, len(cubics) - 1)
    left, right = knots[pieces], knots[pieces + 1]
    inside = (left <= lows) & (lows + step <= right)
    ratio = np.where(inside, step / (right - left), np.nan)[:, None]
    t = ((lows - left + step / 2) / (right - left))[:, None]
    c0, c1, c2, c3 = np.moveaxis(cubics[pieces], -1, 0)
    value = ((c3 * t + c2) * t + c1) * t + c0
    slope = (3 * c3 * t + 2 * c2) * t + c1
    powers = value, slope * ratio, (3 * c3 * t + c2) * ratio**2, c3 * ratio**3
    return np.stack(powers, axis=-1)


def _first_knots(places: Array, ranks: Array, bandwidth: float) -> Array:
    """Return even knots over most rows, then ever wider ones out to the last.

    All widths are powers of two, so that halving keeps knots on the grid's edges.
    """
    low, high = np.interp([0.05, 0.95], ranks, places)
    width = max((high - low) / 8, bandwidth, np.spacing(max(-low, high)))
    width = 2 ** np.ceil(np.log2(width))
    knots = list(np.arange(low // width, high // width + 2) * width)
    for end, sign in (places[-1], 1), (places[0], -1):
        step = width
        while sign * knots[-1] < sign * end:
            knots.append(knots[-1] + sign * step)
            step *= 2
        knots.reverse()
    return np.unique(knots)


def _tabulate(
    density: Density,
    mixtures: Mixtures,
    places: Array,
    ranks: Array,
    n_threads: int | None,
) -> tuple[Array, Array]:
    """Return knots, and each class's log-density between them as cubics on [0, 1].

    Intervals are halved until the cubics fit. Where too few rows fall to repay that, a
    class's cubic stays NaN, and scoring sums its kernels: the table only saves time.
    """
    knots = _first_knots(places, ranks, density.bandwidths.min())
    lows, highs = knots[:-1], knots[1:]
    cubics = np.full((len(lows), mixtures.n_classes, 4), np.nan)
    room = min(MOST_PIECES, MOST_CUBICS // mixtures.n_classes)
    settled = []
    while len(lows):
        _fit_cubics(density, mixtures, lows, highs, cubics, n_threads)
        middles = lows + (highs - lows) / 2
        gain = np.interp(highs, places, ranks) - np.interp(lows, places, ranks)
        gain *= np.isnan(cubics[:, :, 0]).mean(axis=1)
        halve = (gain > WORTH_HALVING) & (lows < middles) & (middles < highs)
        halve[np.argsort(-gain, kind="stable")[room:]] = False
        room -= halve.sum()
        settled.append((lows[~halve], cubics[~halve]))
        lows = np.concatenate([lows[halve], middles[halve]])
        highs = np.concatenate([middles[halve], highs[halve]])
        cubics = np.concatenate([cubics[halve] @ half for half in HALVES])
    lows, cubics = map(np.concatenate, zip(*settled, strict=True))
    order = lows.argsort()
    return np.append(lows[order], knots[-1]), cubics[order]


def _fit_cubics(
    density: Density,
    mixtures: Mixtures,
    lows: Array,
    highs: Array,
    cubics: Array,
    n_threads: int | None,
) -> None:
    """Fill in those missing cubics that are within the tolerance."""
    # Probes could miss a narrow bump, so a wide interval must hold no kernel's centre.
    trusted = (highs - lows)[:, None] <= 4 * density.bandwidths
    for label, centres in enumerate(np.split(density.centres, density.starts[1:-1])):
        trusted[:, label] |= centres.searchsorted(lows) == centres.searchsorted(highs)
    pieces, labels = np.nonzero(trusted & np.isnan(cubics[:, :, 0]))
    points = lows[pieces, None] + (highs - lows)[pieces, None] * PROBES
    exact = mixtures.log_density(labels[:, None], points, n_threads)
    powers = np.vander(PROBES, 4, increasing=True)
    fitted = np.einsum("ip,cp->ic", exact - exact[:, :1], np.linalg.pinv(powers))
    fitted[:, 0] += exact[:, 0]
    error = abs(np.einsum("ic,pc->ip", fitted, powers) - exact)
    close = (error < TOLERANCE + 1e-14 * abs(exact).min(axis=1)[:, None]).all(axis=1)
    cubics[pieces[close], labels[close]] = fitted[close]
