"""Puts runs in history order where a clock was wrong. The stored rows never change.

Two rules correct them as they are read. Nothing happened after it was collected, so a later date is no
evidence. And a commit never comes before an ancestor, as far as the stored commits tell.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from graphlib import TopologicalSorter
from itertools import accumulate

import pyarrow as pa

from benchlake.lake.cache import Cache, Sources, revisions, still_valid
from benchlake.lake.parquet import among, read_table, records
from benchlake.lake.store import Store
from benchlake.nights.times import CLOCK_SLACK, ZONE_SLACK
from benchlake.plumbing.ids import digest
from benchlake.tables.core import COMMITS
from benchlake.tables.runs import Run, Track

_UNKNOWN = datetime.min.replace(tzinfo=UTC)
_JUST_AFTER = timedelta(microseconds=1)
_LOGS = "rollups/commit-logs.parquet"
_LOG_COLUMNS = ("run_id", "commit", "parents", "commit_time")


def in_history_order(store: Store, runs: Sequence[Run]) -> list[Run]:
    """The runs with corrected times, sorted. A corrected run has a new revision, so that caches follow."""
    dated = _all_dated(runs)
    places = _places(store, _placed_by_git(dated))
    ordered = []
    for stored, run in zip(runs, dated, strict=True):
        run = _placed(run, places)
        if run is not stored:
            times = (run.started_at, run.ordered_at, run.merge_base_time)
            run = replace(run, revision=digest(run.revision, times))
        ordered.append(run)
    return sorted(ordered, key=lambda run: run.order)


def keep_commit_logs(store: Store, runs: Sequence[Run]) -> None:
    """Cache those that ordering reads, or every rebased branch would cost a read for ever."""
    doubtful = revisions(_doubtful_by_id(_placed_by_git(_all_dated(runs))).values())
    if doubtful and (cache := Cache(store, _LOGS)).sources() != doubtful:
        cache.write(doubtful, _commit_logs(store, doubtful))


def _commit_logs(store: Store, wanted: Sources) -> pa.Table:
    held, cached = Cache(store, _LOGS).read() if wanted else ({}, None)
    valid = still_valid(held, wanted)
    logs = read_table(store, COMMITS, sorted(wanted.keys() - valid), _LOG_COLUMNS)
    return pa.concat_tables([among(cached, "run_id", valid), logs]).sort_by("run_id") if valid else logs


def _all_dated(runs: Sequence[Run]) -> list[Run]:
    now = datetime.now(UTC)
    first = min((min(run.started_at, run.collected_at) for run in runs), default=now)
    return [_dated(run, now, first) for run in runs]


def _placed_by_git(runs: Sequence[Run]) -> list[Run]:
    return sorted((run for run in runs if run.is_placed_by_git), key=lambda run: run.order)


def is_dated_ahead(run: Run) -> bool:
    return run.started_at > run.collected_at + ZONE_SLACK


def _dated(run: Run, now: datetime, first: datetime) -> Run:
    """A result from the future takes the time of its collection. If that clock was wrong too, it takes the
    time of its commit, or else the `first` of the lake."""
    if run.collected_at > now + ZONE_SLACK:
        believable = (time for time in (run.started_at, run.ordered_at) if time <= now)
        run = replace(run, collected_at=next(believable, first))
    return replace(run, started_at=run.collected_at) if is_dated_ahead(run) else run


def _is_ahead(time: datetime, run: Run) -> bool:
    """Whether the time of a commit is later than the run that measured it can be."""
    return time > max(run.collected_at, run.started_at) + CLOCK_SLACK


def _placed(run: Run, places: dict[str, datetime]) -> Run:
    place = places.get(run.commit or "", _UNKNOWN) if run.is_placed_by_git else _UNKNOWN
    if place == _UNKNOWN:
        place = run.started_at if _is_ahead(run.ordered_at, run) else run.ordered_at
    if run.merge_base_time and _is_ahead(run.merge_base_time, run):
        run = replace(run, merge_base_time=places.get(run.merge_base or "", place))
    return run if place == run.ordered_at else replace(run, ordered_at=place)


def _places(store: Store, runs: Sequence[Run]) -> dict[str, datetime]:
    """Each commit's place: the latest believable time among it and its known ancestors. `runs` are sorted."""
    parents = {run.commit or "": run.parents for run in runs}
    times = {run.commit: run.ordered_at for run in runs if not _is_ahead(run.ordered_at, run)}
    doubtful = _doubtful_by_id(runs)
    for row in records(_commit_logs(store, revisions(doubtful.values()))):
        parents[row["commit"]] = parents.get(row["commit"]) or row["parents"]
        if not _is_ahead(row["commit_time"], doubtful[row["run_id"]]):
            times.setdefault(row["commit"], row["commit_time"])
    shallow = {run.commit for run in runs if run.commit_depth is None}
    places: dict[str, datetime] = {}
    for commit in TopologicalSorter(parents).static_order():
        inherited = max((places[parent] for parent in parents.get(commit, ())), default=_UNKNOWN)
        if commit in shallow and inherited != _UNKNOWN:
            inherited += _JUST_AFTER  # it has no depth to order equal times
        places[commit] = max(inherited, times.get(commit, _UNKNOWN))
    return {commit: place for commit, place in places.items() if place != _UNKNOWN}


def _doubtful_by_id(runs: Sequence[Run]) -> dict[str, Run]:
    """One run for each commit."""
    return {run.run_id: run for run in {run.commit: run for run in _doubtful(runs)}.values()}


def _doubtful(runs: Sequence[Run]) -> Iterator[Run]:
    """The runs whose commit logs are worth reading: their time is ahead, or disagrees with their depth."""
    tracks: dict[Track, list[Run]] = {}
    for run in runs:
        if _is_ahead(run.ordered_at, run):
            yield run
        elif run.commit_depth:
            tracks.setdefault(run.track, []).append(run)
    for track in tracks.values():
        depths = [run.commit_depth or 0 for run in track]
        deepest_before = accumulate(depths, max)
        shallowest_after = reversed(list(accumulate(reversed(depths), min)))
        for run, before, after in zip(track, deepest_before, shallowest_after, strict=True):
            if before > after:
                yield run
