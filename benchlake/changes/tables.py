"""The tables `changes` and `noise`, from the detector's findings in each track of the lake."""

from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from benchlake.changes.branches import Branches
from benchlake.changes.detector.columns import change_columns, noise_columns
from benchlake.changes.episodes import Point, Step
from benchlake.changes.states import FOLDER, Detections, detect_in_track
from benchlake.config import Config
from benchlake.history.reader import History
from benchlake.ids import digest
from benchlake.lake.parquet import to_arrow
from benchlake.lake.python_values import to_python
from benchlake.lake.runs import Side
from benchlake.tables.changes import CHANGES, NOISE
from benchlake.tables.runs import Track

_WITHDRAWN_FOR = 7
"""A withdrawn suspicion stays among the incidents for this many sides, and in `changes` for good."""


_STEP_COLUMNS = ("series_id", "index", "status", "verdict", "before", "after", "score", "gradual")
Tracks = dict[Track, list[Side]]


class Analysis(NamedTuple):
    changes: pa.Table
    """Without `incident_id` and `recovery`, which the incidents decide."""
    noise: pa.Table
    steps: list[Step]
    """The changes that may open incidents: those of the default branch."""


def find_changes(history: History, rebuild: bool) -> Analysis:
    """The caller holds the lock."""
    store, config, tracks = history.store, history.config, history.tracks
    branches = Branches(history, rebuild)
    changes, noise = [branches.changes], [branches.noise]
    steps: list[Step] = []
    for sides, own in _by_track(tracks, history.series, leave_out=branches.unchanged):
        found = detect_in_track(history, sides, own, rebuild)
        figures = noise_columns(found.points, found.watches, config.changes.too_noisy)
        noise.append(to_arrow(NOISE, {"series_id": own["series_id"], **figures}))
        if len(found.marks):
            table = _changes(config, sides, own, found)
            if config.is_default_branch(sides[0].track.branch):
                steps += _steps(sides, table, found, sum(map(len, changes)))
            changes.append(table)
    for name in store.list(FOLDER).keys() - {f"{track.track_id}.parquet" for track in tracks}:
        store.delete(f"{FOLDER}/{name}")
    analysis = Analysis(pa.concat_tables(changes), pa.concat_tables(noise), steps)
    branches.keep(analysis.changes, analysis.noise)
    return analysis


def _by_track(
    tracks: Tracks, series: pa.Table, leave_out: Container[Track]
) -> Iterator[tuple[list[Side], pa.Table]]:
    rows: dict[Track, list[int]] = {}
    for row, labels in enumerate(zip(*(to_python(series[name]) for name in Track._fields), strict=True)):
        rows.setdefault(Track(*labels), []).append(row)
    for track, sides in tracks.items():
        if track not in leave_out:
            yield sides, series.take(np.array(rows.get(track, []), dtype=np.int64))


def _changes(config: Config, sides: Sequence[Side], own: pa.Table, found: Detections) -> pa.Table:
    described = own.take(found.series)
    better = described["better"].to_pylist()
    if config.better:
        names = zip(described["benchmark"].to_pylist(), described["metric"].to_pylist(), better, strict=True)
        better = [config.direction(*name) for name in names]
    runs = [run for side in sides for run in side.runs]
    _, begun, decided, good, bad = found.places.T.tolist()
    first_bad = [runs[at] for at in bad]
    ids = zip(described["series_id"].to_pylist(), (runs[at] for at in begun), strict=True)
    columns: dict[str, Any] = {
        "change_id": [digest(series_id, run.run_id) for series_id, run in ids],
        **{
            name: described[name]
            for name in ("series_id", *Track._fields, "benchmark", "params", "metric", "unit")
        },
        **change_columns(found.marks, np.array(better, dtype=object)),
        "better": better,
        "last_good_run_id": [runs[at].run_id for at in good],
        "last_good_commit": [runs[at].commit for at in good],
        "first_bad_run_id": [run.run_id for run in first_bad],
        "first_bad_commit": [run.commit for run in first_bad],
        "started_at": pa.array([run.started_at for run in runs]).take(begun),
        "status_run_id": [runs[at].run_id for at in decided],
    }
    return to_arrow(CHANGES, columns)


def _steps(sides: Sequence[Side], table: pa.Table, found: Detections, first_row: int) -> Iterator[Step]:
    track = sides[0].track
    labels = (track.track_id, track.machine, track.branch)
    runs = [(position, run) for position, side in enumerate(sides) for run in side.runs]

    def point(place: int) -> Point:
        position, run = runs[place]
        return Point(position, run.run_id, run.commit, run.started_at, *labels)

    columns = [table[name].to_pylist() for name in _STEP_COLUMNS]
    described = zip(*columns, found.marks["place_error"].tolist(), strict=True)
    for row, (figures, places) in enumerate(zip(described, found.places.tolist(), strict=True), first_row):
        step = Step._make((row, *figures, *map(point, places)))
        if step.status != "withdrawn" or step.decided.position >= len(sides) - _WITHDRAWN_FOR:
            yield step
