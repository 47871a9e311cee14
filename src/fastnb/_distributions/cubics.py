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
PROBES = -np.cos(np.linspace(0, np.pi, 6)) / 2
POWERS = np.vander(PROBES, 4, increasing=True)
FITTING = np.linalg.pinv(POWERS)
# An interval is halved only if the rows it sends to the kernels exceed this share.
WORTH_HALVING = 3e-6
MOST_PIECES = MOST_CELLS = 4096
MOST_CUBICS = 1 << 15
# A cubic's coefficients on [-0.5, 0.5], times these, are its coefficients on each half.
HALVES = [
    np.array([[64, 0, 0, 0], [16 * s, 32, 0, 0], [4, 16 * s, 16, 0], [s, 6, 12 * s, 8]])
    / 64
    for s in (-1, 1)
]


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
    """Return the table that scores a column: cubics, and a grid to find them."""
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
        step, first, pieces = _grid(knots, shares)
        # From each piece's own width to the grid's step, as the unit.
        units = (step / np.diff(knots))[:, None, None] ** np.arange(4)[:, None]
        cubics = cubics.transpose(0, 2, 1) * units
        usable = (np.isfinite(cubics) & (units > 1e-290)).all(axis=1)
        cubics[:, 0][~usable] = np.nan
        if mixtures.n_classes > 4:
            cubics = _packed(cubics, units, shares)
    return simd.Curves(mixtures, knots, cubics, pieces, step, first, weight)


def _grid(knots: Array, shares: Array) -> tuple[float, float, Array]:
    """Return the step and first cell of a grid that serves most rows, and its pieces.

    ``shares`` are those of the rows between the knots. A cell with no one piece has -1.
    """
    widths, ranks, plans = np.diff(knots), shares.cumsum(), []
    for tail in 1e-3, 1e-2, 0.1, 0.4:
        start, stop = ranks.searchsorted(ranks[-1] * np.array([tail, 1 - tail]))
        span = knots[stop + 1] - knots[start]
        step = max(widths.min(), 2 ** np.ceil(np.log2(span / MOST_CELLS * 2)))
        low = max(knots[0], knots[start] - step * MOST_CELLS / 4)
        size = np.fmin((knots[-1] - low) / step, MOST_CELLS)
        edges = (low // step + np.arange(size + 1)) * step
        served = (widths >= step) & (edges[0] <= knots[:-1]) & (knots[1:] <= edges[-1])
        plans.append((shares[served].sum(), step, low // step, edges))
    _, step, first, edges = max(plans, key=lambda plan: plan[0])
    pieces = knots.searchsorted(edges[:-1], "right")
    inside = (pieces == knots.searchsorted(edges[1:])) & (pieces < len(knots))
    return step, first, np.where(inside, pieces - 1, -1)


def _packed(cubics: Array, units: Array, shares: Array) -> Array:
    """Return two coefficients in each float64, unless that would cost too many digits.

    Scoring many classes is bound by reading the table, and this halves it. The leading
    24 bits of c3 replace the last of c0, and the leading 32 of c2 the last of c1.
    """
    bits, kept = cubics.view(np.uint64), np.array([[24], [32]], np.uint64)
    low = (bits[:, [3, 2]] + (1 << 63 - kept)) >> 64 - kept
    pairs = (bits[:, :2] - low + (1 << kept - 1)) >> kept << kept | low
    read = np.concatenate([pairs, (low << 64 - kept)[:, ::-1]], axis=1).view(float)
    error = np.einsum("pck,c->pk", abs(read - cubics) / units, POWERS[-1])
    close = error < TOLERANCE / 4
    if shares @ (~close & ~np.isnan(cubics[:, 0])).mean(axis=1) > TOLERANCE:
        return cubics
    read[:, 0][~close] = np.nan
    return read[:, :2]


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
    """Return knots, and each class's log-density between them on [-0.5, 0.5].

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
    points = lows[pieces, None] + (highs - lows)[pieces, None] * (PROBES + 0.5)
    exact = mixtures.log_density(labels[:, None], points, n_threads)
    fitted = np.einsum("ip,cp->ic", exact - exact[:, :1], FITTING)
    fitted[:, 0] += exact[:, 0]
    error = abs(np.einsum("ic,pc->ip", fitted, POWERS) - exact)
    close = (error < TOLERANCE + 1e-14 * abs(exact).min(axis=1)[:, None]).all(axis=1)
    cubics[pieces[close], labels[close]] = fitted[close]
