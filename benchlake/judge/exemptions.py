"""What triage and measuring again mean for a row of a comparison, on whichever branch it was measured."""

from datetime import UTC, datetime
from functools import cached_property
from itertools import product

from benchlake.collect.identity import series_ids
from benchlake.history.reader import History
from benchlake.incidents.decisions import Decisions, read_decisions
from benchlake.incidents.investigations import Investigations
from benchlake.incidents.table import read_incidents
from benchlake.judge.attention import is_active
from benchlake.lake.parquet import among, read_table, rows
from benchlake.tables.changes import CHANGES, ChangeRow
from benchlake.tables.columns import key_of
from benchlake.tables.comparisons import ComparisonRow
from benchlake.tables.runs import Track

NOT_REPRODUCED = "not reproduced when it was measured again"


class Exemptions:
    def __init__(self, history: History) -> None:
        self._history = history
        self._runs = {run.run_id: run for run in history.runs}
        self._branches = {t.branch for t in history.tracks if history.config.is_default_branch(t.branch)}

    def __call__(self, row: ComparisonRow) -> str:
        """Why the row asks nothing of anyone; empty if it does."""
        if row["kind"] == "baseline" and self._refuted.get(row["series_id"]) in row["candidate_run_ids"]:
            return NOT_REPRODUCED
        run = self._runs.get(row["candidate_run_ids"][0])
        measured_at = run.started_at if run else datetime.now(UTC)
        for track in self._tracks(row):
            (series_id,) = series_ids(track, [key_of(row)])
            if mute := self._decisions.muting(series_id, measured_at):
                return f"muted with incident {mute.subject}"
            change, triage = self._accepted.get(series_id, (None, ""))
            if change and row["kind"] == "baseline" and _shows_only(row, change):
                return f"{triage} as incident {change['incident_id']}"
        return ""

    def _tracks(self, row: ComparisonRow) -> list[Track]:
        """Where the row's series has its incidents: on a default branch, and on the base's machine."""
        bases = (self._runs[run_id] for run_id in row["base_run_ids"] if run_id in self._runs)
        machines = sorted({row["machine"], *(run.machine for run in bases)})
        places = product(machines, sorted(self._branches))
        return [Track.of(row)._replace(machine=machine, branch=branch) for machine, branch in places]

    @cached_property
    def _refuted(self) -> dict[str, str | None]:
        """For each series of an incident that did not show again, the run that was doubted."""
        investigations = Investigations(self._history)
        return {
            series_id: found.last_run_id
            for incident in read_incidents(self._history.store)
            if (found := investigations.of(incident)) and found.status == "not_reproduced"
            for series_id in incident["series_ids"]
        }

    @cached_property
    def _decisions(self) -> Decisions:
        return read_decisions(self._history)

    @cached_property
    def _accepted(self) -> dict[str, tuple[ChangeRow, str]]:
        """The series whose latest change belongs to a triaged incident."""
        store = self._history.store
        triaged = [one for one in read_incidents(store) if is_active(one) and one["triage"]]
        triage = {one["incident_id"]: str(one["triage"]) for one in triaged}
        moved = {series_id for one in triaged for series_id in one["series_ids"]}
        changes = among(read_table(store, CHANGES), "series_id", moved)
        standing = rows(CHANGES, among(changes, "status", ["suspected", "confirmed"]).sort_by("index"))
        latest = {change["series_id"]: change for change in standing}
        return {
            series_id: (change, triage[incident_id])
            for series_id, change in latest.items()
            if (incident_id := change["incident_id"] or "") in triage and self._was_decided(change)
        }

    def _was_decided(self, change: ChangeRow) -> bool:
        """A change may join an incident after its triage."""
        decision = self._decisions.on(change["incident_id"] or "")
        run = self._runs.get(change["first_bad_run_id"])
        if not decision or not run:
            return False
        return self._decisions.limit(decision, change["series_id"], run.collected_at) is not None


def _shows_only(row: ComparisonRow, change: ChangeRow) -> bool:
    """Whether the row's base is from before the change, and its candidate no further than the change went."""
    base, least = row["base_mean"] or 0.0, -(row["interval_high"] or 0.0)
    from_before = abs(base - change["before"]) < abs(base - change["after"])
    return from_before and least * abs(base) <= 1.1 * abs(change["after"] - base)
