"""Runs, and how they group into sides and tracks. Every read of measured data starts here."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from benchlake.errors import UsageError
from benchlake.ids import digest
from benchlake.lake.events import read_events
from benchlake.lake.parquet import rows
from benchlake.lake.small_tables import read_small_table
from benchlake.lake.store import Store
from benchlake.tables.core import RUNS

Order = tuple[datetime, int, datetime, str]


class Track(NamedTuple):
    """The labels that the series of one history share."""

    suite: str
    variant: str
    machine: str
    branch: str

    @property
    def track_id(self) -> str:
        return digest(*self)

    def __str__(self) -> str:
        return f"{self.suite}/{self.variant} on {self.machine}, branch {self.branch}"


@dataclass(frozen=True)
class Run:
    """A row of `runs`, which describes the fields."""

    run_id: str
    suite: str
    variant: str
    machine: str
    branch: str
    commit: str | None
    format: str
    started_at: datetime
    collected_at: datetime
    ordered_at: datetime
    commit_time: datetime | None = None
    commit_depth: int | None = None
    parents: list[str] = field(default_factory=list)
    merge_base: str | None = None
    merge_base_time: datetime | None = None
    merge_base_depth: int | None = None
    side_id: str = ""
    side_runs: list[str] = field(default_factory=list)
    versus: str | None = None
    source: str = ""
    raw: str | None = None
    log: str | None = None
    revision: str = ""
    tables: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    config: dict[str, str] = field(default_factory=dict)
    info: dict[str, str] = field(default_factory=dict)
    problems: list[dict[str, str]] = field(default_factory=list)

    @property
    def track(self) -> Track:
        return Track(self.suite, self.variant, self.machine, self.branch)

    @property
    def order(self) -> Order:
        """Commit order, else the time of measuring; never arrival."""
        return self.ordered_at, self.commit_depth or 0, self.started_at, self.run_id


@dataclass(frozen=True)
class Side:
    """Runs with the same labels, measured in one night and collected together: one point of history."""

    side_id: str
    runs: tuple[Run, ...]

    @property
    def track(self) -> Track:
        return self.runs[0].track

    @property
    def commit(self) -> str | None:
        return self.runs[0].commit

    @property
    def started_at(self) -> datetime:
        return self.runs[0].started_at

    @property
    def order(self) -> Order:
        return self.runs[0].order

    @property
    def run_ids(self) -> list[str]:
        return [run.run_id for run in self.runs]

    @cached_property
    def revision(self) -> str:
        """Changes whenever anything that is derived from the side could."""
        return digest(self.side_id, [(run.run_id, run.revision) for run in self.runs])


def withdrawn_ids(store: Store) -> set[str]:
    return {event.subject for event in read_events(store, "withdrawal")}


def read_runs(store: Store) -> list[Run]:
    """All complete runs that are not withdrawn, in history order."""
    withdrawn = withdrawn_ids(store)
    runs = (Run(**row) for row in rows(read_small_table(store, RUNS)) if row["run_id"] not in withdrawn)
    return sorted(runs, key=lambda run: run.order)


def group_sides(runs: Iterable[Run]) -> list[Side]:
    """In history order."""
    members: dict[str, list[Run]] = {}
    for run in sorted(runs, key=lambda run: run.order):
        members.setdefault(run.side_id, []).append(run)
    return [Side(side_id, tuple(group)) for side_id, group in members.items()]


def group_tracks(runs: Iterable[Run]) -> dict[Track, list[Side]]:
    """Each track's sides, in history order."""
    tracks: dict[Track, list[Side]] = {}
    for side in group_sides(runs):
        tracks.setdefault(side.track, []).append(side)
    return dict(sorted(tracks.items()))


def find_run(runs: Iterable[Run], prefix: str) -> Run:
    """The one run whose id starts with `prefix`."""
    found = [run for run in runs if prefix and run.run_id.startswith(prefix)]
    if len(found) != 1:
        cause = f"{len(found)} runs start so; give more digits" if found else "no such run in the lake"
        raise UsageError(f'"{prefix}": {cause}. List them with: benchlake query "from runs"')
    return found[0]
