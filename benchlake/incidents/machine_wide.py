"""Whether an incident moved most of what its machine or its suite measures."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from benchlake.changes.episodes import Point, Step, is_most
from benchlake.incidents.grouping import Incident
from benchlake.lake.history import positions
from benchlake.lake.parquet import among
from benchlake.nights.times import SAME_NIGHT
from benchlake.tables.runs import Run, Track


class Machines:
    """Benchmarks are counted, not series: a slow machine does not move a count of bytes."""

    def __init__(self, series: pa.Table, runs: Mapping[str, Run]) -> None:
        self._series, self._runs = series, runs

    def moved_whole(self, incident: Incident) -> bool:
        steps, first_bad = [one.first for one in incident.leading], incident.anchor.first_bad
        elsewhere = sum(step.first_bad.machine != first_bad.machine for step in steps)
        # If other machines moved at the same commit, the code is to blame.
        return 10 * elsewhere <= len(steps) and self._are_most(steps, first_bad, ["machine"])

    def moved_whole_suite(self, incident: Incident) -> bool:
        first_bad = incident.anchor.first_bad
        steps = [one.first for one in incident.leading if one.first.first_bad.track_id == first_bad.track_id]
        return self._are_most(steps, first_bad, Track._fields)

    def _are_most(self, steps: Sequence[Step], at: Point, labels: Sequence[str]) -> bool:
        moved = len({(step.first_bad.track_id, step.benchmark) for step in steps})
        return is_most(moved, moved) and is_most(moved, self._measured_beside(self._runs[at.run_id], labels))

    def _measured_beside(self, run: Run, labels: Sequence[str]) -> int:
        """How many benchmarks shared those labels with the run at the time."""
        own = self._lives
        for label in labels:
            own = among(own, label, [getattr(run, label)])
        at, margin = run.ordered_at.timestamp(), SAME_NIGHT.total_seconds()
        begun = own["first_min"].to_numpy() <= at + margin
        not_ended = own["last_max"].to_numpy() >= at - margin
        return int(np.sum(begun & not_ended))

    @cached_property
    def _lives(self) -> pa.Table:
        """When each benchmark was first and last measured."""
        times = np.array([run.ordered_at.timestamp() for run in self._runs.values()])
        ends = {
            end: times[positions(self._series[f"{end}_run_id"], list(self._runs))]
            for end in ("first", "last")
        }
        keys = ["machine", "branch", "suite", "variant", "benchmark"]
        table = pa.table({**{key: self._series[key] for key in keys}, **ends})
        return table.group_by(keys, use_threads=False).aggregate([("first", "min"), ("last", "max")])
