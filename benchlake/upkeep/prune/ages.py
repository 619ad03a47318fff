"""How old a run is. Any one clock may be wrong, so a run is as young as the youngest of them says."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import median_low

from benchlake.lake import Store
from benchlake.lake.journal import collection_ids, read_collection
from benchlake.nights.times import LONGEST_PAUSE, ZONE_SLACK
from benchlake.tables.runs import RUNS, Run

_RESET_BEFORE = datetime(2002, 1, 1, tzinfo=UTC)
"""A clock that has lost its time starts from 1970, 1980, 2000 or 2001."""
_JUMP = timedelta(days=30)
"""A pause between two runs that is this much longer than usual may be the jump of a clock."""


class Ages:
    def __init__(self, store: Store, runs: Sequence[Run]) -> None:
        now, times = datetime.now(UTC), store.times(RUNS.name)
        stored = {run.run_id: min(times.get(f"{run.run_id}.parquet", now), now) for run in runs}
        self._arrivals = sorted(stored.values())
        self.present = max(self._arrivals, default=now)
        """When the newest run was stored. This machine's clock can only make it earlier."""
        self._times: dict[str, datetime] = {}
        vouched, latest = _dated_by_the_user(store), _RESET_BEFORE
        for run in sorted(runs, key=lambda run: (stored[run.run_id], run.collected_at)):
            was_behind = run.collected_at < latest - ZONE_SLACK  # of the runs that were stored before it
            latest = max(latest, run.collected_at)
            arrival = stored[run.run_id] if was_behind else run.collected_at
            measured = max(run.started_at, run.commit_time or run.started_at)
            is_doubtful = was_behind or measured <= _RESET_BEFORE
            is_believed = run.run_id in vouched and not is_doubtful
            time = measured if is_believed else max(measured, arrival)
            self._times[run.run_id] = time if time > _RESET_BEFORE else self.present

    def of(self, run: Run) -> datetime:
        """The time that its age counts from."""
        return self._times[run.run_id]

    def old_before(self, days: int | None) -> datetime:
        if not days:
            return datetime.min.replace(tzinfo=UTC)
        limit = self.present - timedelta(days=days)
        pauses = [(later, later - earlier) for later, earlier in pairwise(reversed(self._arrivals))]
        usual = median_low([timedelta(days=1), *(pause for _, pause in pauses if pause > LONGEST_PAUSE)])
        for end, pause in pauses:
            if end > limit and pause > usual + _JUMP:
                limit -= pause - usual
        return limit


def _dated_by_the_user(store: Store) -> set[str]:
    """The runs that came in a backfill or with `--at`."""
    collections = (read_collection(store, night_id) for night_id in collection_ids(store))
    return {run_id for one in collections if one.kind == "backfill" or one.at for run_id in one.run_ids}
