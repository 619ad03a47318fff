"""Warnings about dates in the future. The lake sets such dates aside when it is read."""

from collections.abc import Iterator, Sequence

from benchlake.lake import Store, journal, order
from benchlake.lake.events import read_events
from benchlake.lake.parquet import path_of
from benchlake.nights.times import is_future
from benchlake.tables.core import EVENTS
from benchlake.tables.runs import Run


def clock_warnings(store: Store, runs: Sequence[Run]) -> Iterator[str]:
    """For the new `runs`, and for the nights and decisions that the lake holds."""
    if results := [run for run in runs if order.is_dated_ahead(run)]:
        yield (
            f"{results[0].source}{_and_more(results)} is dated {results[0].started_at:%Y-%m-%d}, in the "
            "future, and counts as measured when it was collected. Correct it with --replace --at."
        )
    ahead = (run for run in runs if run.commit_time and is_future(run.commit_time))
    if commits := sorted({run.commit or "" for run in ahead}):
        yield f"Commit {commits[0][:12]}{_and_more(commits)} is dated in the future; its date is ignored."
    nights = filter(journal.is_dated_ahead, journal.collection_ids(store))
    decisions = (event for event in read_events(store) if event.kind in ("triage", "pin"))
    paths = [
        *map(journal.record_path, nights),
        *(path_of(EVENTS, event.event_id) for event in decisions if is_future(event.at)),
    ]
    if paths:
        yield (
            f"{store.address(paths[0])}{_and_more(paths)} is dated in the future, and counts as the oldest "
            "of its kind. Check the clocks, then delete it; a decision must then be made again."
        )


def _and_more(items: Sequence[object]) -> str:
    return f" (like {len(items) - 1:,} more)" if items[1:] else ""
