"""Groups new runs into sides: the same labels, measured in one night, collected together.

A crash may leave a side half stored, and the rerun must complete it. So of the runs that enter a side
together, the first to be written lists them all in `side_runs`, and each of the others names that first one.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from benchlake.nights.times import LONGEST_NIGHT, LONGEST_PAUSE
from benchlake.plumbing.ids import digest
from benchlake.tables.runs import Run, Track


@dataclass
class _Span:
    """When a side's runs were measured."""

    side_id: str
    first: datetime
    last: datetime

    def admits(self, time: datetime) -> bool:
        is_near = self.first - LONGEST_PAUSE <= time <= self.last + LONGEST_PAUSE
        return is_near and max(self.last, time) - min(self.first, time) <= LONGEST_NIGHT


class SideMaker:
    """Lasts for one collection, which may complete its runs in several batches."""

    def __init__(self, stored_run: Callable[[str], Run | None]) -> None:
        self._stored_run = stored_run
        self._spans: dict[str, _Span] = {}
        self._nearby: dict[tuple[Track, str | None, int], list[_Span]] = {}
        """By track, commit and day, the sides that may admit a run. A night is shorter than a day."""
        self._lists_read: set[str] = set()
        self._promised: dict[str, Run] = {}
        """For each run that a stored one lists, that stored one."""

    def meet(self, run: Run, reopen: bool) -> None:
        """Note a stored run that was met again. After a crash its side may still lack members.

        A backfill reopens the side too, as it may have been stopped between two batches.
        """
        if run.side_runs and (first_id := run.side_runs[0]) not in self._lists_read:
            self._lists_read.add(first_id)
            first = run if first_id == run.run_id else self._stored_run(first_id)
            lister = first if first and first.side_id == run.side_id else run
            self._promised.update(dict.fromkeys(lister.side_runs, lister))
        if reopen:
            self._enter(run)

    def assign(self, runs: Iterable[Run]) -> list[Run]:
        """The runs with their sides, oldest first, which is the order to write them in."""
        placed = []
        newcomers: dict[str, list[str]] = {}
        for run in sorted(runs, key=lambda run: (run.started_at, run.run_id)):
            if not run.side_id:  # else it has the side of the run that it replaces
                run = self._as_promised(run) or self._as_newcomer(run, newcomers)
            self._enter(run)
            placed.append(run)
        return placed

    def _as_promised(self, run: Run) -> Run | None:
        lister = self._promised.get(run.run_id)
        if lister and (lister.track, lister.commit) == (run.track, run.commit):
            self._enter(lister)  # the side began with it, and must end where it would have
            return replace(run, side_id=lister.side_id, side_runs=lister.side_runs[:1])
        return None

    def _as_newcomer(self, run: Run, newcomers: dict[str, list[str]]) -> Run:
        """The first one is given the list itself, which grows as the others come."""
        side_id = self._side_for(run)
        members = newcomers.setdefault(side_id, [])
        members.append(run.run_id)
        return replace(run, side_id=side_id, side_runs=members if len(members) == 1 else members[:1])

    def _side_for(self, run: Run) -> str:
        for span in reversed(self._nearby.get((run.track, run.commit, run.started_at.toordinal()), [])):
            if span.admits(run.started_at):
                return span.side_id
        return digest(run.track, run.commit, run.started_at, run.run_id)

    def _enter(self, run: Run) -> None:
        time = run.started_at
        if span := self._spans.get(run.side_id):
            span.first, span.last = min(span.first, time), max(span.last, time)
            return
        span = self._spans[run.side_id] = _Span(run.side_id, time, time)
        for day in range(time.toordinal() - 1, time.toordinal() + 2):
            self._nearby.setdefault((run.track, run.commit, day), []).append(span)
