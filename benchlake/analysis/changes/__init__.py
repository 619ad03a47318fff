"""Change points in a series, found as a nightly job meets them: one point at a time.

Feeding a series whole or in pieces gives the same state, so a backfill equals its nights.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from benchlake.analysis.changes.fold import MARK, ROOM, WATCH, fold
from benchlake.analysis.changes.kernels import Floats, Records, compiled_fold
from benchlake.analysis.changes.tuning import WINDOW

_PATIENCE = 2.0
"""Seconds of plain Python that are better spent than on loading or compiling machine code."""
_LARGEST = 1e150


@dataclass(frozen=True)
class State:
    """All that the detector remembers of a series."""

    points: int = 0
    tail: Floats = field(default_factory=lambda: np.empty(0))
    watch: Records = field(default_factory=lambda: np.zeros(1, WATCH))
    marks: Records = field(default_factory=lambda: np.zeros(0, MARK))


def advance(state: State, values: Floats, run: Callable[..., tuple[int, int]] = fold) -> State:
    """The state after `values`, which must be finite."""
    window = np.concatenate([state.tail, np.clip(values, -_LARGEST, _LARGEST)])
    first, done = state.points - len(state.tail), len(state.tail)
    watch, marks, count = state.watch.copy(), state.marks, len(state.marks)
    while done < len(window):
        grown = np.zeros(2 * count + 2 * ROOM, MARK)
        grown[:count] = marks[:count]
        marks = grown
        done, count = run(window, first, done, watch, marks, count)
    return State(first + done, window[-WINDOW:].copy(), watch, marks[:count].copy())


def advance_all(states: Sequence[State], additions: Sequence[Floats]) -> Iterator[State]:
    """`advance` for each series, in plain Python for as long as that looks quicker."""
    run: Callable[..., tuple[int, int]] = fold
    left = sum(map(len, additions))
    started, taken = time.process_time(), 0
    for state, values in zip(states, additions, strict=True):
        if run is fold:
            spent = time.process_time() - started
            if left > 50_000 or (spent > _PATIENCE / 10 and spent * left > _PATIENCE * taken):
                run = compiled_fold()
        yield advance(state, values, run)
        left, taken = left - len(values), taken + len(values)
