"""Change points in a series, found as a nightly job meets them: one point at a time.

Feeding a series whole or in pieces gives the same state, so a backfill equals its nights.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from benchlake.changes.detector.compiled import compiled_fold
from benchlake.changes.detector.fold import ROOM, fold
from benchlake.changes.detector.kernels import Records
from benchlake.changes.detector.marks import MARK, WATCH
from benchlake.changes.detector.tuning import FEWEST, FITTED, WINDOW, Weights
from benchlake.stats.summary import Floats

_PATIENCE = 4.0
"""Seconds of plain Python that are better spent than on loading or compiling machine code."""
_MOST_INTERPRETED = 20_000
_points_so_far = 0
"""The points that this process has been given. Many small jobs add up to one that is worth compiling."""
_WORTH_A_THREAD = 100
"""With fewer points a series, the time goes to Python, which threads cannot share."""
_MOST_THREADS = 4
_LARGEST = 1e150
_BLANK_MARKS = bytes(2 * ROOM * MARK.itemsize)


@dataclass(frozen=True)
class State:
    """All that the detector remembers of a series."""

    points: int = 0
    tail: Floats = field(default_factory=lambda: np.empty(0))
    watch: Records = field(default_factory=lambda: np.zeros(1, WATCH))
    marks: Records = field(default_factory=lambda: np.zeros(0, MARK))


def advance(state: State, values: Floats, run: Callable[..., int] = fold, weights: Weights = FITTED) -> State:
    """The state after `values`, which must be finite."""
    window = np.concatenate([state.tail, np.maximum(np.minimum(values, _LARGEST), -_LARGEST)])
    first, done = state.points - len(state.tail), len(state.tail)
    watch, marks = state.watch.copy(), state.marks
    while done < len(window):
        # NumPy copies records field by field, which would cost more than most nights do.
        marks = np.frombuffer(bytearray(marks.tobytes() + _BLANK_MARKS), MARK)
        done = run(window, first, done, watch, marks, weights)
        marks = marks[: np.count_nonzero(marks["index"])]
    return State(first + done, window[-WINDOW:].copy(), watch, marks)


def expect_points(count: int) -> None:
    """Work that comes in many small calls of `advance_all` is then compiled from its first call."""
    if count > _MOST_INTERPRETED:
        compiled_fold()


def advance_all(states: Sequence[State], additions: Sequence[Floats]) -> Iterator[State]:
    """`advance` for each series, in plain Python for as long as that looks quicker."""
    global _points_so_far
    # Nothing is done with a series' first points.
    work = [
        max(0, len(new) - max(0, FEWEST - old.points)) for old, new in zip(states, additions, strict=True)
    ]
    left, taken, spent = sum(work), 0, 0.0
    if left > max(_MOST_INTERPRETED, _WORTH_A_THREAD * len(work)):
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            yield from pool.map(partial(advance, run=compiled_fold()), states, additions)
        return
    _points_so_far += left
    compiled = _points_so_far > _MOST_INTERPRETED or compiled_fold.cache_info().currsize > 0
    for state, values, points in zip(states, additions, work, strict=True):
        started = time.thread_time()
        state = advance(state, values, compiled_fold() if compiled and points else fold)
        left, taken, spent = left - points, taken + points, spent + time.thread_time() - started
        rest_is_slow = spent > _PATIENCE / 10 and spent * left > _PATIENCE * taken
        compiled = compiled or rest_is_slow
        yield state
