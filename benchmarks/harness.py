"""What every suite shares: check the answers, time the calls, make the table."""

import importlib
import json
import re
import statistics
import sys
import time
import timeit
import tracemalloc
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

OURS = "fastnb"
BUDGET = 0.2  # seconds spent repeating a call
RUNS = 3  # a published time is the median of so many
SLOW = 1.0  # a first call that takes longer is a run too: a cold start matters little


@dataclass
class Call:
    """A contender that needs more than a plain function.

    ``answer`` turns the result into what is compared, outside the timing; None means
    there is nothing to compare. ``share`` is the leading part of the rows that ``run``
    works on: its time is scaled up, and marked ``~``.
    """

    run: Callable
    answer: Callable | None = lambda result: result
    share: float = 1.0


@dataclass
class Row:
    """One line of a table: times by contender, other figures, and targets."""

    name: str
    seconds: dict[str, float] = field(default_factory=dict)
    estimated: list[str] = field(default_factory=list)
    figures: dict[str, float | str] = field(default_factory=dict)
    targets: list[dict] = field(default_factory=list)

    def speedup(self, peer):
        return self.seconds[peer] / self.seconds[OURS]

    def at_least(self, what, value, goal):
        self._add_target(what, value, f"≥ {goal:g}", value >= goal)

    def at_most(self, what, value, goal):
        self._add_target(what, value, f"≤ {goal:g}", value <= goal)

    def _add_target(self, what, value, goal, met):
        self.targets.append(
            {"what": what, "value": float(value), "goal": goal, "met": bool(met)}
        )

    def cells(self):
        cells = {"work": self.name}
        for who, seconds in self.seconds.items():
            cells[who] = "~" * (who in self.estimated) + duration(seconds)
            if who != OURS and OURS in self.seconds:
                cells[who] += f" ({number(self.speedup(who))}×)"
        for what, value in self.figures.items():
            cells[what] = value if isinstance(value, str) else number(value)
        cells["targets"] = "; ".join(
            f"{target['what']} {number(target['value'])} {target['goal']}"
            + ("" if target["met"] else " MISSED")
            for target in self.targets
        )
        return cells


@dataclass
class Report:
    """One suite's results. ``notes`` go under the table, charts go in ``folder``."""

    suite: str
    only: re.Pattern
    folder: Path
    options: Namespace
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def wants(self, *names):
        """Whether ``--only`` selects any of these rows: ask before making data."""
        return any(map(self.only.search, names))

    def add(self, name):
        """Start a row that the suite fills itself."""
        print(f"{self.suite}: {name}", file=sys.stderr)
        self.rows.append(Row(name))
        return self.rows[-1]

    def compare(self, name, contenders, *, targets=None, check=None):
        """Add a row that times each contender, once its answer matches fastnb's.

        A time is the median of ``RUNS`` runs, each the best of some calls in a row.

        ``contenders`` maps names, "fastnb" first, to functions or ``Call``s.
        ``targets`` maps peers to the speed-up wanted; an absent peer's is dropped.
        ``check(ours, theirs)`` raises if two answers differ.
        """
        row, calls, times = self.add(name), {}, {}
        for who, contender in contenders.items():
            call = contender if isinstance(contender, Call) else Call(contender)
            first, result = timed(call.run)
            if who == OURS:
                ours = call.answer and call.answer(result)
            elif call.answer:
                theirs = call.answer(result)
                try:
                    (check or same_answer)(
                        ours if call.share == 1 else ours[: len(theirs)], theirs
                    )
                except AssertionError as error:
                    error.add_note(f"{name}: {who} and fastnb disagree")
                    raise
            del result
            calls[who], times[who] = call, [first] if first > SLOW else []
        for count in range(RUNS):  # in turns, so that all share a busy spell
            for who, call in calls.items():
                if len(times[who]) == count:
                    times[who].append(best_time(call.run, BUDGET / 2))
        for who, call in calls.items():
            row.seconds[who] = statistics.median(times[who]) / call.share
            if call.share != 1:
                row.estimated.append(who)
        for peer, goal in (targets or {}).items():
            if peer in row.seconds:
                row.at_least(peer, row.speedup(peer), goal)
        return row

    def markdown(self):
        rows = [row.cells() for row in self.rows]
        columns = dict.fromkeys(
            ["work"]
            + [who for row in self.rows for who in row.seconds]
            + [what for row in self.rows for what in row.figures]
            + ["targets" for row in self.rows if row.targets]
        )
        widths = {c: max(len(c), *(len(r.get(c, "")) for r in rows)) for c in columns}
        header = [{c: c for c in columns}, {c: "-" * widths[c] for c in columns}]
        table = [
            "| " + " | ".join(row.get(c, "").ljust(widths[c]) for c in columns) + " |"
            for row in header + rows
        ]
        return "\n\n".join([f"## {self.suite}", "\n".join(table), *self.notes]) + "\n"

    def save(self):
        path = self.folder / self.suite
        path.with_suffix(".md").write_text(self.markdown(), encoding="utf-8")
        rows = [asdict(row) for row in self.rows]
        path.with_suffix(".json").write_text(json.dumps(rows, indent=1, default=float))


def same_answer(ours, theirs):
    """Floats agree to 1e-6; anything else is equal."""
    if np.asarray(ours).dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-6)
    else:
        np.testing.assert_array_equal(ours, theirs)


def timed(call):
    """Return the seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def best_time(call, budget=BUDGET):
    """Return the best seconds a call; calls of microseconds are timed in loops."""
    timer = timeit.Timer(call)
    best = timer.timeit(1)
    loops = max(1, int(1e-3 / max(best, 1e-7)))
    deadline = time.perf_counter() + budget
    while best < budget and time.perf_counter() < deadline:
        best = min(best, timer.timeit(loops) / loops)
    return best


def alternating_times(calls, budget=BUDGET, rounds=3):
    """Return each call's best seconds. They take turns, and so share a busy spell.

    A call that has used ten times the ``budget`` sits out the later rounds.
    """
    times = [[] for _ in calls]
    for _ in range(rounds):
        for call, own in zip(calls, times, strict=True):
            if sum(own) < 10 * budget:
                own.append(best_time(call, budget / rounds))
    return list(map(min, times))


def peak_megabytes(call):
    """Return the most that Python and NumPy hold during a call, result included."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def optional(module):
    """Return a peer's module, or None where it is not installed."""
    try:
        return importlib.import_module(module)
    except ImportError:
        print(f"{module} is not installed: leaving it out", file=sys.stderr)
        return None


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{number(seconds / size)} {unit}"
    return f"{number(seconds * 1e6)} µs"
