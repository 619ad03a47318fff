"""The detector's state for each series of a track, kept so that a night reads only its new sides.

It is a cache, with the settled state and what was found on the last night. When the sides that the settled
state rests on are no longer the start of the track (a late, withdrawn or replaced run), the track is analysed
again from its first side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from benchlake import __version__
from benchlake.changes.detector.kernels import Records, source_digest
from benchlake.changes.detector.marks import MARK, WATCH
from benchlake.changes.detector.state import State, expect_points
from benchlake.changes.together import Round, advance_rows, rounds, take_in
from benchlake.history.reader import History, kinds_of, suite_of
from benchlake.ids import digest
from benchlake.lake.cache import Cache, Sources
from benchlake.lake.runs import Side
from benchlake.stats.suite.luck import can_have_luck

FOLDER = "rollups/changes"
_MOST_CELLS = 4_000_000
"""Series times sides that are read at once."""
_FOUND = ("state.watch", "state.marks", "mark_places")
_SETTLED = (*_FOUND, "state.tail", "tail_places")
Places = NDArray[np.int32]
"""Runs, as positions among the runs of the track's sides."""


@dataclass(frozen=True)
class Detections:
    """What the detector has found in a track, with its series in the given order."""

    points: NDArray[np.int64]
    watches: Records
    marks: Records
    series: NDArray[np.int64]
    """For each mark, the position of its series."""
    places: Places
    """For each mark: the runs before and at its `index`, and those at `decided`, `left` and `arrived`."""


@dataclass(frozen=True)
class _Memory:
    state: State = field(default_factory=State)
    tail_places: Places = field(default_factory=lambda: np.empty(0, np.int32))
    mark_places: Places = field(default_factory=lambda: np.empty((0, 5), np.int32))

    def moved_to(self, state: State, added: Places) -> "_Memory":
        places = np.concatenate([self.tail_places, added])
        mark_places = self.mark_places
        if len(state.marks):
            index = state.marks["index"]
            others = [state.marks[name] for name in ("decided", "left", "arrived")]
            at = np.stack([index - 1, index, *others], axis=1) - (state.points - len(places))
            mark_places = np.concatenate([mark_places, np.empty((len(at) - len(mark_places), 5), np.int32)])
            mark_places[at >= 0] = places[at[at >= 0]]
        return _Memory(state, places[len(places) - len(state.tail) :].copy(), mark_places)


def detect_in_track(history: History, sides: Sequence[Side], series: pa.Table, rebuild: bool) -> Detections:
    """Bring the track's state up to `sides`. The caller holds the lock."""
    cache, track = (
        Cache(history.store, f"{FOLDER}/{sides[0].track.track_id}.parquet"),
        _Track(history, sides, series),
    )
    held, table = ({}, pa.table({})) if rebuild else cache.read()
    if list(held.items()) == list(track.sources.items()):
        return _detections(table)
    memories, settled = track.resume(held, table)
    *settling, tonight = track.rounds(len(sides), settled)
    expect_points(len(series) * sum(part.stop - part.first for part in settling[1:]))
    for part in settling:
        memories = track.take_in(memories, part)
    found = track.take_in(memories, tonight)
    columns = {"series_id": series["series_id"], "higher": track.suite.higher}
    columns |= _encode(memories, _SETTLED) | _encode(found, _FOUND, "found_")
    table = pa.table(columns)
    cache.write(track.sources, table)
    return _detections(table)


class _Track:
    def __init__(self, history: History, sides: Sequence[Side], series: pa.Table) -> None:
        self._history, self._sides, self._series_ids = history, sides, series["series_id"].to_pylist()
        self.suite = suite_of(series)
        self._together = can_have_luck(self.suite, kinds_of(sides))
        self._first_runs = np.cumsum([0, *(len(side.runs) for side in sides)], dtype=np.int32)
        method = (__version__, source_digest(), self._together)
        self.sources: Sources = {side.side_id: digest(method, side.revision) for side in sides}

    def rounds(self, nights: int, settled: int = 0) -> list[Round]:
        """Those after the first `settled` nights. Without luck to learn, every night settles at once."""
        if self._together:
            return [part for part in rounds(nights) if part.first >= settled]
        stride = max(1, _MOST_CELLS // max(1, len(self._series_ids)))
        spans = [(start, min(start + stride, nights)) for start in range(settled, nights, stride)]
        return [Round(start, start, end, end) for start, end in (*spans, (nights, nights))]

    def resume(self, held: Sources, table: pa.Table) -> tuple[list[_Memory], int]:
        """The cached memories and how many sides they have settled, if they still hold."""
        nothing, settling = _Memory(), self.rounds(len(held))[:-1]
        used = settling[-1].end if settling else 0
        if used and list(held.items())[:used] == list(self.sources.items())[:used]:
            known = _decode(table)
            higher = dict(zip(table["series_id"].to_pylist(), table["higher"].to_pylist(), strict=True))
            directions = zip(self._series_ids, self.suite.higher.tolist(), strict=True)
            if all(higher.get(series_id, now) == now for series_id, now in directions):
                return [known.get(series_id, nothing) for series_id in self._series_ids], settling[-1].stop
        return [nothing] * len(self._series_ids), 0

    def take_in(self, memories: list[_Memory], part: Round) -> list[_Memory]:
        if part.first == part.stop:
            return memories
        sides, states = self._sides[part.start : part.end], [memory.state for memory in memories]
        points = self._history.points(sides, self._series_ids)
        if self._together:
            states = take_in(states, points.values, part, self.suite, kinds_of(sides))
        else:
            states = advance_rows(states, points.values)
        runs = points.run_index[:, part.first - part.start : part.stop - part.start]
        places = self._first_runs[part.first : part.stop] + runs
        return [
            memory if state is memory.state else memory.moved_to(state, own[measured])
            for memory, state, own, measured in zip(memories, states, places, runs >= 0, strict=True)
        ]


def _encode(memories: Sequence[_Memory], fields: Sequence[str], prefix: str = "") -> dict[str, pa.Array]:
    columns = {f"{prefix}points": pa.array([memory.state.points for memory in memories], pa.int64())}
    for name in fields:
        arrays = map(attrgetter(name), memories)
        column = prefix + name.removeprefix("state.")
        columns[column] = pa.array([array.tobytes() for array in arrays], pa.large_binary())
    return columns


def _decode(table: pa.Table) -> dict[str, _Memory]:
    names = ("series_id", "points", *(name.removeprefix("state.") for name in _SETTLED))
    return {
        series_id: _Memory(
            State(points, np.frombuffer(tail), np.frombuffer(watch, WATCH), np.frombuffer(marks, MARK)),
            np.frombuffer(tail_places, np.int32),
            np.frombuffer(mark_places, np.int32).reshape(-1, 5),
        )
        for series_id, points, watch, marks, mark_places, tail, tail_places in zip(
            *(table[name].to_pylist() for name in names), strict=True
        )
    }


def _detections(table: pa.Table) -> Detections:
    def joined(name: str, kind: Any) -> NDArray[Any]:
        return np.frombuffer(b"".join(table[f"found_{name}"].to_pylist()), kind)

    counts = [len(marks) // MARK.itemsize for marks in table["found_marks"].to_pylist()]
    marks, series = joined("marks", MARK), np.repeat(np.arange(len(table)), counts)
    order = np.lexsort((marks["index"], series))
    places = joined("mark_places", np.int32).reshape(-1, 5)
    return Detections(
        table["found_points"].to_numpy(), joined("watch", WATCH), marks[order], series[order], places[order]
    )
