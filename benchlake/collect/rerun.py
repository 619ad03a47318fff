"""What a night takes over from one that broke off after storing runs and before judging them."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache

from benchlake.lake import Store
from benchlake.lake.journal import newest_first
from benchlake.lake.parquet import read_table
from benchlake.lake.runs import stored_runs
from benchlake.nights.times import SAME_NIGHT
from benchlake.tables.core import SUMMARIES
from benchlake.tables.runs import Run, Track

_RERUN_WITHIN = timedelta(days=7)
"""How long the runs of a night that broke off wait for its rerun."""
_Place = tuple[Track, str | None]
"""A track and a commit."""


def left_unjudged(store: Store, new: Sequence[Run], met: Sequence[Run]) -> tuple[list[Run], list[Run]]:
    """The unjudged runs that this night met again, and those that it measured again.

    The latter are the baselines of its own runs, which would otherwise hide their regression.
    """
    new_ids, met_ids = {run.run_id for run in new}, {run.run_id for run in met}
    tonight = _Tonight(store, new)
    earlier = (run for run in stored_runs(store) if run.run_id not in new_ids)
    left = _unjudged(store, (run for run in earlier if run.run_id in met_ids or tonight.may_repeat(run)))
    met_again = [run for run in left if run.run_id in met_ids]
    # A run that it neither met nor repeated is one that a parallel job is at work on.
    return met_again, [run for run in left if run.run_id not in met_ids and tonight.repeats(run)]


class _Tonight:
    """Says whether the new runs measure an earlier one again: on its track, and at its commit or, without a
    commit, in its night."""

    def __init__(self, store: Store, new: Sequence[Run]) -> None:
        self._store = store
        self._runs: dict[_Place, list[Run]] = {}
        for run in sorted(new, key=_time):
            self._runs.setdefault((run.track, run.commit), []).append(run)
        self._measuring = cache(lambda place: self._by_series(self._runs[place]))

    def may_repeat(self, run: Run) -> bool:
        """Reads no file."""
        return _any_near(self._runs.get((run.track, run.commit), []), run)

    def repeats(self, run: Run) -> bool:
        """Whether they also share a series with it."""
        measuring = self._measuring((run.track, run.commit))
        return any(_any_near(measuring.get(series_id, []), run) for series_id in self._by_series([run]))

    def _by_series(self, runs: Sequence[Run]) -> dict[str, list[Run]]:
        by_id = {run.run_id: run for run in runs}
        rows = read_table(self._store, SUMMARIES, by_id, ["series_id", "run_id"]).to_pydict()
        found: dict[str, list[Run]] = {}
        for series_id, run_id in zip(rows["series_id"], rows["run_id"], strict=True):
            found.setdefault(series_id, []).append(by_id[run_id])
        return found


def _time(run: Run) -> datetime:
    return run.started_at


def _any_near(alike: Sequence[Run], run: Run) -> bool:
    """`alike` have the run's track and commit, and are in order of time."""
    if run.commit:
        return bool(alike)
    at = bisect_left(alike, run.started_at - SAME_NIGHT, key=_time)
    return at < len(alike) and alike[at].started_at <= run.started_at + SAME_NIGHT


def _unjudged(store: Store, runs: Iterable[Run]) -> list[Run]:
    """Those that were stored lately, and that no finished collection names."""
    since = datetime.now(UTC) - _RERUN_WITHIN
    left = {run.run_id: run for run in runs if run.collected_at > since}
    if not left:
        return []
    for collection in newest_first(store, min(run.collected_at for run in left.values()) - _RERUN_WITHIN):
        for run_id in left.keys() & collection.run_ids if collection.finished else ():
            replaced_since = collection.stored_at and collection.stored_at < left[run_id].collected_at
            if not replaced_since:
                del left[run_id]
        if not left:
            break
    return sorted(left.values(), key=lambda run: run.order)
