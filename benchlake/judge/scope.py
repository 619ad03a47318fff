"""Which results are judged together: those of one collection, or the present state of the lake."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import islice

from benchlake.judge.failures import standing_failures
from benchlake.judge.findings import Findings
from benchlake.judge.selection import Selection
from benchlake.judge.view import LakeView
from benchlake.lake.journal import join_shards, newest_first
from benchlake.lake.runs import Side
from benchlake.nights.collection import Collection, Failure
from benchlake.nights.times import LAST_NIGHT, usual_gap
from benchlake.tables.runs import Track

_RETIRED_AFTER = timedelta(days=14)
_MOST_COLLECTIONS = 100


def of_collection(view: LakeView, collection: Collection) -> Findings:
    sides = [view.sides[side_id] for side_id in collection.side_ids if side_id in view.sides]
    places = {(side.track.machine, side.track.branch) for side in sides}
    overdue = [track for track in _overdue(view, sides) if (track.machine, track.branch) in places]
    return Findings(view, collection, sides, overdue)


def of_lake(view: LakeView, collection: Collection) -> Findings:
    """The present state of the default branch, whichever machines and jobs measured it."""
    tracks = [track for track in view.shown if view.config.is_default_branch(track.branch)] or view.shown

    def brought(one: Collection) -> set[Track]:
        return {view.sides[side_id].track for side_id in one.side_ids if side_id in view.sides}

    # A pull request's collection, failures included, says nothing about the default branch.
    recent = [
        one for one in _recent_collections(view, collection) if not brought(one) or brought(one) & {*tracks}
    ]
    failures = standing_failures(view, recent)
    recent = [one for one in recent if collection.started_at - one.started_at <= LAST_NIGHT]
    last = next(filter(None, map(brought, recent)), set())
    fresh = last | ({track for one in recent for track in brought(one)} - {*_overdue(view, [])})
    late = _lateness(view, tracks)
    current = [track for track in tracks if track in fresh or late[track] <= timedelta(0)]
    sides = [side for track in current for side in view.latest[track]]
    if not recent:
        run_ids = [run_id for side in sides for run_id in side.run_ids]
        recent = [Collection(collection.night_id, collection.started_at, run_ids=run_ids)]
    return Findings(view, _merge(view, recent, failures), sides, _overdue(view, sides), whole_lake=True)


def of_selection(view: LakeView, collection: Collection, selection: Selection) -> Findings:
    found, tracks = of_lake(view, collection), set(map(Track.of, selection.series))
    sides = [side for side in found.sides if side.track in tracks]
    overdue = sorted(tracks.intersection(found.overdue))
    return replace(found, sides=sides, overdue=overdue, selection=selection)


def _lateness(view: LakeView, tracks: Sequence[Track]) -> dict[Track, timedelta]:
    """How long each track is past its next result, going by its own rhythm and the newest of them all."""
    least = timedelta(hours=view.config.pages.stale_after_hours)
    newest = max((view.measured_at[track] for track in tracks), default=None)
    late = {}
    for track in tracks:
        times = [side.started_at for side in view.tracks[track]]
        late[track] = (newest or max(times)) - max(times) - max(least, 1.5 * usual_gap(times))
    return late


def _overdue(view: LakeView, present: Sequence[Side]) -> list[Track]:
    """One-off tracks are never overdue, and in the end a silent one counts as retired."""
    tracks = [track for track in view.tracks if view.config.is_default_branch(track.branch)]
    here = {side.track for side in present}
    late = (track for track, by in _lateness(view, tracks).items() if timedelta(0) < by <= _RETIRED_AFTER)
    return [track for track in late if track not in here and len(view.tracks[track]) >= 3]


def _recent_collections(view: LakeView, collection: Collection) -> list[Collection]:
    """Newest first, back to where a machine that has been silent since counts as missing."""
    reach = max(LAST_NIGHT, timedelta(hours=view.config.pages.stale_after_hours))
    recent = islice(newest_first(view.store, collection.started_at - reach), _MOST_COLLECTIONS)
    found = [collection, *(other for other in recent if other.night_id != collection.night_id)]
    return sorted(found, key=lambda one: one.started_at, reverse=True)


def _merge(view: LakeView, collections: Sequence[Collection], failures: list[Failure]) -> Collection:
    newest = collections[0]
    merged = Collection(
        newest.night_id, newest.started_at, failures=failures, skipped=newest.skipped, notes=newest.notes
    )
    for collection in collections:
        merged.side_ids += collection.side_ids
        merged.run_ids = merged.run_ids or collection.run_ids
    if sharded := next((collection for collection in collections if collection.shards > 1), None):
        merged.shards, merged.missing_shards = sharded.shards, join_shards(view.store, sharded).missing_shards
    return merged
