"""The tables `changes` and `noise`, from the fit of each track of the lake."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from benchlake.changes.columns import change_columns, noise_columns, steps_of
from benchlake.changes.episodes import Point, Step, is_most
from benchlake.history.fits import PLACES, TrackFit, drop_needless
from benchlake.history.hardware import kind_of
from benchlake.history.reader import History
from benchlake.lake.cache import Cache, still_valid
from benchlake.lake.parquet import among, to_arrow
from benchlake.lake.runs import Side
from benchlake.plumbing.ids import digest
from benchlake.results import REQUEST_COUNTS
from benchlake.stats.arrays import Records
from benchlake.tables.changes import CHANGES, NOISE
from benchlake.tables.runs import Track

_WITHDRAWN_FOR = 7
"""A withdrawn suspicion stays among the incidents for this many sides, and in `changes` for good."""
_ALIKE = 1.5
"""A step so much larger than that of its suite has a cause of its own too."""
_SERIES_COLUMNS = ("series_id", *Track._fields, "benchmark", "params", "metric", "unit")
_STEP_COLUMNS = ("series_id", "benchmark", "index", "status", "verdict", "before", "after", "score")
_PLACES = [f"{name}_place" for name in ("good", "bad", "decided", "left", "arrived")]


class Analysis(NamedTuple):
    changes: pa.Table
    """Without `incident_id` and `recovery`, which the incidents decide."""
    noise: pa.Table
    steps: list[Step]
    """The changes that may open incidents: those of the default branch."""


def find_changes(history: History, method: str, rebuild: bool) -> Analysis:
    """`method` names the code and the settings. The caller holds the lock."""
    store, tracks, is_default = history.store, history.tracks, history.config.is_default_branch
    # Most other branches are never measured again, so their rows are kept from night to night.
    branches = {track.track_id: track for track in tracks if not is_default(track.branch)}
    sources = {
        name: digest(method, [side.revision for side in tracks[one]]) for name, one in branches.items()
    }
    caches = [Cache(store, f"rollups/branch-{table.name}.parquet") for table in (CHANGES, NOISE)]
    (held, old_changes), (noise_held, old_noise) = (cache.read() for cache in caches)
    unchanged = [branches[name] for name in still_valid(held, sources) if held == noise_held and not rebuild]
    changes = [_of(history, old_changes, unchanged) if unchanged else CHANGES.empty]
    noise = [_of(history, old_noise, unchanged) if unchanged else NOISE.empty]
    steps: list[Step] = []
    for track in sorted(tracks.keys() - set(unchanged)):
        fitted = TrackFit(history, track, keep=True, rebuild=rebuild)
        fit, rows = fitted.at(len(fitted.sides))
        series, found = fitted.series.take(rows), steps_of(fitted.steps())
        figures = noise_columns(fit.levels, history.config.changes.too_noisy)
        noise.append(to_arrow(NOISE, {"series_id": series["series_id"], **figures}))
        described = series.take(found["series"])
        names = zip(*(described[name].to_pylist() for name in ("benchmark", "metric", "better")), strict=True)
        better = np.array([history.config.direction(*name) for name in names], object)
        columns = {
            "better": better,
            **change_columns(fit.levels, found, better),
            **_runs(fitted.sides, found, described),
        }
        table = to_arrow(CHANGES, columns)
        if is_default(track.branch):
            benchmarks = len(series["benchmark"].unique())
            steps += _steps(history, fitted.sides, table, found, sum(map(len, changes)), benchmarks)
        changes.append(table)
    drop_needless(history)
    analysis = Analysis(pa.concat_tables(changes), pa.concat_tables(noise), steps)
    if len(unchanged) < len(branches) or held != sources:
        for cache, data in zip(caches, analysis, strict=False):
            cache.write(sources, _of(history, data, list(branches.values())))
    return analysis


def _of(history: History, data: pa.Table, tracks: Sequence[Track]) -> pa.Table:
    run_ids = (run_id for track in tracks for side in history.tracks[track] for run_id in side.run_ids)
    return among(data, "series_id", among(history.series, "last_run_id", run_ids)["series_id"].to_pylist())


def _runs(sides: Sequence[Side], steps: Records, series: pa.Table) -> dict[str, Any]:
    """The columns of `changes` that name series and runs."""
    first, before, at, decided, good, bad = (
        [sides[place // PLACES].runs[place % PLACES] for place in steps[name].tolist()]
        for name in ("first_place", *_PLACES)
    )
    ids = zip(series["series_id"].to_pylist(), first, strict=True)
    return {
        "change_id": [digest(series_id, run.run_id) for series_id, run in ids],
        **{name: series[name] for name in _SERIES_COLUMNS},
        "last_good_run_id": [run.run_id for run in good],
        "last_good_commit": [run.commit for run in good],
        "first_bad_run_id": [run.run_id for run in bad],
        "first_bad_commit": [run.commit for run in bad],
        "started_at": [
            new.ordered_at if new.commit_time and new.commit != old.commit else new.started_at
            for old, new in zip(before, at, strict=True)
        ],
        "status_run_id": [run.run_id for run in decided],
    }


def _steps(
    history: History, sides: Sequence[Side], table: pa.Table, found: Records, first_row: int, benchmarks: int
) -> Iterator[Step]:
    track, points = sides[0].track, {}
    labels = track.track_id, track.machine, track.branch
    for place in np.unique([found[name] for name in _PLACES]).tolist():
        run = sides[place // PLACES].runs[place % PLACES]
        points[place] = Point(place // PLACES, run.run_id, run.commit, run.started_at, *labels)
    names = (*_STEP_COLUMNS, "gradual", "started_at")
    columns = [*(table[name].to_pylist() for name in names), found["place_error"].tolist()]
    columns += [[points[place] for place in found[name].tolist()] for name in _PLACES]
    steps = [Step._make((row, *own, False)) for row, own in enumerate(zip(*columns, strict=True), first_row)]
    # More failed requests are a failure, and fewer need no incident.
    steps = list(compress(steps, (metric not in REQUEST_COUNTS for metric in table["metric"].to_pylist())))
    moves: dict[tuple[int, str], dict[str, float]] = defaultdict(dict)
    for step in (step for step in steps if step.status != "withdrawn"):
        moves[step.first_bad.position, step.verdict][step.benchmark] = step.magnitude
    usual = {place: median(own.values()) for place, own in moves.items() if is_most(len(own), benchmarks)}
    for step in steps:
        if step.status != "withdrawn" or step.decided.position >= len(sides) - _WITHDRAWN_FOR:
            is_broad = step.magnitude < _ALIKE * usual.get((step.first_bad.position, step.verdict), 0)
            yield step._replace(is_shared=is_broad or _is_on_new_machine(step, history, sides))


def _is_on_new_machine(step: Step, history: History, sides: Sequence[Side]) -> bool:
    """Hardware that soon comes back is only one of the runners."""
    was, now = (history.stored[point.run_id] for point in (step.last_good, step.first_bad))
    later = sides[step.first_bad.position : step.first_bad.position + _WITHDRAWN_FOR]
    kinds = {kind_of([run.environment]) for side in later for run in side.runs}
    return was.machine != now.machine or kind_of([was.environment]) not in kinds
