"""The rows of `incidents`: steps are grouped, named, described and triaged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby

import pyarrow as pa

from benchlake.changes.episodes import Episode, Step, episodes_of
from benchlake.collect.marks import edited_run_ids
from benchlake.history.reader import History
from benchlake.incidents.causes import Causes, Suspects
from benchlake.incidents.dating import date_behind
from benchlake.incidents.decisions import ACTIONS, Decisions
from benchlake.incidents.grouping import Bar, Incident, group
from benchlake.incidents.ids import aliases_of, announce, kept_whole, name_incidents
from benchlake.incidents.investigations import Investigations
from benchlake.incidents.machine_wide import Machines
from benchlake.incidents.sweeps import Sweeps
from benchlake.lake.parquet import among, rows
from benchlake.render.changes import change_text, is_quality, is_speed, trade_text
from benchlake.render.names import benchmark_name, title_name
from benchlake.tables.changes import INCIDENT_DECISIONS, Cause, IncidentRow, reason_of
from benchlake.tables.core import SERIES, Event, SeriesRow
from benchlake.tables.runs import Run

_BREADTH = {
    (False, False): "",
    (False, True): "Shift of the whole suite: ",
    (True, False): "Machine-wide shift: ",
    (True, True): "Machine-wide shift of the whole suite: ",
}


@dataclass
class Grouped:
    rows: list[IncidentRow]
    incident_of: dict[int, str] = field(default_factory=dict)
    """By row of `changes`."""
    recoveries: set[int] = field(default_factory=set)


def derive_incidents(
    history: History, steps: Sequence[Step], events: Sequence[Event], rebuild: bool
) -> Grouped:
    """Announces the incidents that are newly open. `steps` are sorted by series and place."""
    store, config = history.store, history.config
    branches = filter(config.is_default_branch, {track.branch for track in history.tracks})
    watched = among(history.series, "branch", branches)
    moved = among(watched, "series_id", {step.series_id for step in steps})
    names, episodes = {row["series_id"]: row for row in rows(SERIES, moved)}, []
    for series_id, own in groupby(steps, lambda step: step.series_id):
        series = names[series_id]
        episodes += episodes_of(own, config.compare.min_change_of(series["benchmark"], series["metric"]))
    causes, alias = Causes(store, history.runs, rebuild), aliases_of(history, events)
    describer = _Describer(history, watched, names, causes)
    incidents = group(episodes, Bar(len(watched)), lambda one: describer.between(one)["also_changed"])
    incidents = kept_whole(incidents, events, history, alias)
    described = list(map(describer.describe, incidents))
    causes.save()
    ids, gone = name_incidents(incidents, events, history, alias)
    announced = {event.subject for event in events if event.kind == "announcement"}
    decisions, investigations = Decisions(events, alias), Investigations(history)
    grouped = Grouped([*described, *gone])
    for incident, row, incident_id in zip(incidents, described, ids, strict=True):
        row["incident_id"] = incident_id
        _apply_triage(incident, row, decisions, describer.runs)
        investigations.apply(row, is_large := any(one.is_large for one in incident.leading))
        row["reason"] = "minor" if reason_of(row) == "unconfirmed" and not is_large else reason_of(row)
        row["decision"] = INCIDENT_DECISIONS.get(row["reason"], "clear")
        if row["status"] == "open" and incident_id not in announced:
            announce(store, row, describer.runs[row["first_bad_run_id"]])
        _link(incident, incident_id, grouped)
    grouped.rows.sort(key=lambda row: (-row["importance"], row["incident_id"]))
    return grouped


def _link(incident: Incident, incident_id: str, grouped: Grouped) -> None:
    for episode in incident.episodes:
        if episode.first.status != "withdrawn" or incident.status == "withdrawn":
            grouped.incident_of |= {step.row: incident_id for step in (*episode.steps, *episode.returns)}
            grouped.recoveries |= {step.row for step in episode.returns}


def _apply_triage(
    incident: Incident, row: IncidentRow, decisions: Decisions, runs: Mapping[str, Run]
) -> None:
    """Fill in `notable` and the triage. A decision lapses once what it did not cover is notable."""
    mutes = [decisions.muting(one.first.series_id, one.first.first_bad.time) for one in incident.leading]
    heard = [one for one, mute in zip(incident.leading, mutes, strict=True) if not mute]
    decision = decisions.on(row["incident_id"])
    speaking = incident.leading if decision else heard
    row["notable"] = row["status"] in ("open", "recovered") and incident.bar.is_cleared_by(speaking)
    beyond = [one for one in heard if decision and not decisions.covers(decision, one, runs)]
    if decision and incident.bar.is_cleared_by(beyond):
        row["triage_note"] = f"It was {ACTIONS[decision.data['action']]}, but has grown since."
    elif decision := decision or (None if heard else mutes[0]):
        row["triage"], row["triage_note"] = ACTIONS[decision.data["action"]], decision.note


class _Describer:
    def __init__(
        self, history: History, series: pa.Table, names: Mapping[str, SeriesRow], causes: Causes
    ) -> None:
        self._history, tracks = history, history.tracks
        self._sides = {run.run_id: side for sides in tracks.values() for side in sides for run in side.runs}
        self.runs: dict[str, Run] = {run.run_id: run for side in self._sides.values() for run in side.runs}
        self._names, self._causes = names, causes
        self._machines, self._sweeps = Machines(series, self.runs), Sweeps(history)

    def between(self, incident: Incident) -> Suspects:
        return self._causes.between(*(self._sides[point.run_id] for point in incident.range))

    def describe(self, incident: Incident) -> IncidentRow:
        """The id, the triage, `notable` and the decision are filled in later."""
        # While it is open, it goes by the series that are not back.
        leading = sorted(incident.leading, key=lambda one: incident.status == "open" and bool(one.recovery))
        lead, (good, bad) = leading[0], incident.range
        others = [one for one in incident.episodes if one.first.status != "withdrawn"]
        ranked = (*leading, *incident.members, *others)
        series_ids = list(dict.fromkeys(one.first.series_id for one in ranked))
        machine_wide = self._machines.moved_whole(incident)
        sides = self._history.tracks[self.runs[lead.first.first_bad.run_id].track]
        date = date_behind(lead.first, sides, self._history) if incident.status == "open" else None
        whole_suite = self._machines.moved_whole_suite(incident)
        cause, suspects = self._suspects(incident, date)
        return {
            "incident_id": "",
            "triage": None,
            "triage_note": None,
            "notable": False,
            "decision": "unknown",
            "reason": "unconfirmed",
            "title": _BREADTH[machine_wide, whole_suite]
            + self._title(leading, others or incident.members, len(series_ids)),
            "status": incident.status,
            "verdict": lead.first.verdict,
            "importance": incident.importance,
            **self.runs[bad.run_id].track.labels(),
            "series_ids": series_ids,
            "size": lead.size,
            "last_good_run_id": good.run_id,
            "first_bad_run_id": bad.run_id,
            "last_good_commit": good.commit,
            "first_bad_commit": bad.commit,
            "started_at": date or incident.anchor.since,
            "recovered_at": incident.recovery.since if incident.recovery else None,
            "status_run_id": incident.decided.run_id,
            "machine_wide": machine_wide,
            "cause": cause,
            **suspects,
        }

    def _suspects(self, incident: Incident, date: datetime | None) -> tuple[Cause | None, Suspects]:
        """`date` is given if the incident follows the date of measuring."""
        step, found = incident.leading[0].first, self.between(incident)
        seams = self._history.seams.get(step.series_id, [])
        at_seam = (seam for seam in seams if seam.last_run_id in self._sides[step.last_good.run_id].run_ids)
        found["also_changed"][:0] = [f"the history was joined here: {seam.what}" for seam in at_seam]
        if date:
            why = f"it follows the date of measuring, not the commit: runs from {date:%Y-%m-%d} have it"
            return "date", Suspects(commits=[], also_changed=[why, *found["also_changed"]])
        if edited := edited_run_ids(self.runs[point.run_id] for point in incident.range):
            why = f"run {min(edited)[:8]} had uncommitted edits, so no commit is blamed"
            return "edits", Suspects(commits=[], also_changed=[why, *found["also_changed"]])
        return None, found

    def _title(self, leading: Sequence[Episode], members: Sequence[Episode], series: int) -> str:
        lead, named = leading[0], 1
        alike = [*leading, *(one for one in members if one.first.verdict == lead.first.verdict)]
        moved = {one.first.series_id: self._names[one.first.series_id] for one in alike}
        sizes = {one.first.series_id: one.size for one in alike[::-1]}
        run = self.runs[lead.first.first_bad.run_id]
        if what := self._trade(lead, members):
            named = 2
        elif stretch := self._sweeps.around(run.track, run.run_id, moved, sizes):
            what, named = stretch.finding.title, len(stretch.series_ids)
        else:
            what = f"{title_name(moved[lead.first.series_id])} {self._change(lead)}"
        drifted = " (drifted)" if lead.drifted else ""
        return what + drifted + (f", and {series - named:,} more series" if series > named else "")

    def _trade(self, lead: Episode, members: Sequence[Episode]) -> str:
        """Empty unless the leading benchmark gained speed and lost quality."""
        case = self._names[lead.first.series_id]
        named = ((one, self._names[one.first.series_id]) for one in members)
        own = [(one, row) for one, row in named if benchmark_name(row) == benchmark_name(case)]
        found = [
            next((one for one, row in own if one.first.verdict == verdict and fits(*self._kind(row))), None)
            for verdict, fits in (("improvement", is_speed), ("regression", is_quality))
        ]
        parts = [(self._names[one.first.series_id]["metric"], self._change(one)) for one in found if one]
        return f"{benchmark_name(case)} {trade_text(*parts)}" if len(parts) == 2 else ""

    def _kind(self, series: SeriesRow) -> tuple[str | None, str | None]:
        better = self._history.config.direction(series["benchmark"], series["metric"], series["better"])
        return series["unit"], better

    def _change(self, episode: Episode) -> str:
        kind = self._kind(self._names[episode.first.series_id])
        return change_text(episode.first.before, episode.last.after, *kind)
