"""The failures that still stand. Each is a machine's own: a source that works elsewhere does not clear it."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from benchlake.judge.view import LakeView
from benchlake.lake.runs import Side
from benchlake.nights.collection import Collection, Failure
from benchlake.nights.times import LAST_NIGHT
from benchlake.tables.comparisons import ComparisonRow
from benchlake.tables.runs import Run


def standing_failures(view: LakeView, collections: Sequence[Collection]) -> list[Failure]:
    """Those of each machine's last night whose source has not worked there since. Give the newest first."""
    failures: dict[tuple[str, str, str], Failure] = {}
    worked: set[tuple[str, str]] = set()
    last_began: dict[str, datetime] = {}
    for collection in collections:
        began = last_began.setdefault(collection.machine, collection.started_at)
        if began - collection.started_at > LAST_NIGHT:
            continue
        for failure in collection.failures:
            if collection.kind != "run" and failure.kind == "missing":  # somebody mistyped a path
                continue
            if not any(_clears(source, machine, failure) for source, machine in worked):
                failures.setdefault((failure.source, failure.machine, failure.kind), failure)
        worked.update(_worked(view, collection))
    return list(failures.values())


def lasting_problems(view: LakeView, side: Side, rows: Sequence[ComparisonRow]) -> set[tuple[str, str]]:
    """The kind and benchmark of the problems that are no news: a branch's base has them too, or the
    default branch has had them on every day."""
    if view.config.is_default_branch(side.track.branch):
        days: dict[object, list[Run]] = {}
        for earlier in view.tracks[side.track]:
            if earlier.order < side.order:
                days.setdefault(earlier.started_at.date(), []).extend(earlier.runs)
        groups = list(days.values()) or [list(side.runs)]
    else:
        bases = {view.sides[name].track for row in rows if (name := row["base_side_id"] or "") in view.sides}
        groups = [[run for track in bases for run in view.tracks[track][-1].runs]]
    return set.intersection(*map(_problems, groups))


def _problems(runs: Sequence[Run]) -> set[tuple[str, str]]:
    return {(problem["kind"], problem["benchmark"]) for run in runs for problem in run.problems}


def _worked(view: LakeView, collection: Collection) -> Iterator[tuple[str, str]]:
    """Each source that gave a result, with the machine that collected it and the one that measured it."""
    for run in filter(None, map(view.history.stored.get, collection.run_ids)):
        yield from ((run.source, collection.machine), (run.source, run.machine))
    for skipped in collection.skipped:
        if skipped.kind == "duplicate":
            yield skipped.source, collection.machine


def _clears(source: str, machine: str, failure: Failure) -> bool:
    """An earlier release noted no machine, so any clears its failures."""
    is_same_source = source == failure.source or source.startswith(f"{failure.source}/")
    return is_same_source and failure.machine in (machine, "")
