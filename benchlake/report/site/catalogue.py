"""The lists behind the site's search: every series, change and incident, as columns."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchlake.changes.blocks import interval_of, levels_of, words_of
from benchlake.compare.pins import read_pins
from benchlake.incidents.blocks import investigation_facts, investigation_lines
from benchlake.judge.view import LakeView
from benchlake.lake.history import positions
from benchlake.lake.parquet import among, rows
from benchlake.lake.series import of_track
from benchlake.plumbing.units import shown_unit
from benchlake.render.names import benchmark_name
from benchlake.report.site.cards import leading_changes
from benchlake.report.site.curves import drawn_limits, write_curves
from benchlake.report.site.files import Site
from benchlake.report.site.history import write_history
from benchlake.tables.changes import CHANGES, INCIDENTS
from benchlake.tables.core import SERIES
from benchlake.tables.investigations import HOLDS, Investigation
from benchlake.tables.runs import Track

_Lists = dict[str, list[Any]]
_CHANGE = (
    "series_id", "status", "verdict", "first_bad_run_id", "last_good_commit", "first_bad_commit",
    "started_at", "before", "after", "size", "change", "interval", "gradual", "recovery", "incident_id",
)  # fmt: skip
_INCIDENT = (
    "incident_id", "title", "status", "triage", "verdict", "size", "last_good_commit",
    "first_bad_commit", "started_at", "recovered_at", "machine_wide", "notable", "commits", "also_changed",
    "series_ids", "cause", "last_good_run_id", "first_bad_run_id",
)  # fmt: skip


def columns(data: pa.Table, *names: str) -> _Lists:
    """Times become milliseconds, as JavaScript counts them."""

    def plain(column: pa.ChunkedArray) -> list[Any]:
        timed = pa.types.is_timestamp(column.type)
        return list((pc.divide(column.cast(pa.int64()), 1000) if timed else column).to_pylist())

    return {name: plain(data[name]) for name in names}


def write_catalogue(site: Site, view: LakeView) -> tuple[str, bool]:
    """Its file, and whether any track has curves."""
    tracks, series = [], dict[str, list[Any]]()
    pinned = [side for side, _ in read_pins(view.store, view.sides.values())]
    settled = _as_investigated(view)
    for number, track in enumerate(view.shown):
        changes = _worded(of_track(settled, track))
        tracks.append(
            {
                **track._asdict(),
                "id": track.track_id,
                "name": view.name(track),
                "history": write_history(site, view, track),
                "curves": write_curves(site, of_track(view.series, track)),
                "pins": [side.run_ids[0] for side in pinned if side.track == track],
                "changes": site.data(columns(changes, *_CHANGE)),
            }
        )
        own = _series(view, track, changes)
        for name, values in {**own, "track": [number] * len(own["name"])}.items():
            series.setdefault(name, []).extend(values)
    return site.data({"tracks": tracks, "series": series}), any(track["curves"] for track in tracks)


def _as_investigated(view: LakeView) -> pa.Table:
    """The changes. Measuring again settles an incident while the history alone only suspects its steps."""
    changes, status = view.changes, view.changes["status"]
    waiting = among(changes, "status", ["suspected"])["incident_id"].drop_null().unique().to_pylist()
    for incident in rows(INCIDENTS, among(view.incidents, "incident_id", waiting)):
        found = view.investigations.of(incident)
        if found and found.status in (*HOLDS, "not_reproduced"):
            is_own = pc.fill_null(pc.equal(changes["incident_id"], incident["incident_id"]), False)
            is_step = pc.and_(pc.equal(status, "suspected"), pc.invert(changes["recovery"]))
            settled = "confirmed" if found.status in HOLDS else "withdrawn"
            status = pc.if_else(pc.and_(is_own, is_step), settled, status)
    return changes.set_column(changes.column_names.index("status"), "status", status)


def _worded(changes: pa.Table) -> pa.Table:
    """With the columns `change` and `interval`."""
    figures = rows(CHANGES, changes.select(["before", "after", "size_low", "size_high", "unit", "better"]))
    changes = changes.append_column("change", pa.array(list(map(words_of, figures)), pa.string()))
    return changes.append_column("interval", pa.array(list(map(interval_of, figures)), pa.string()))


def _series(view: LakeView, track: Track, changes: pa.Table) -> _Lists:
    series = of_track(view.series, track)
    latest = {run_id for side in view.latest[track] for run_id in side.run_ids}
    shown = ("status", "verdict", "size", "before", "after", "change", "started_at", "recovery")
    standing = among(changes.select(["series_id", *shown]), "status", ["confirmed", "suspected"])
    last_change = columns(_beside(series, standing[::-1]), *shown)
    last_change["changed_at"] = last_change.pop("started_at")
    return {
        **columns(series, "series_id", "metric", "better", "runs", "last_value"),
        **columns(_beside(series, view.noise), "level", "noise", "smallest_change", "too_noisy"),
        **last_change,
        "name": list(map(benchmark_name, rows(SERIES, series))),
        "unit": list(map(shown_unit, series["unit"].to_pylist(), series["metric"].to_pylist())),
        "seams": [view.history.seams.get(series_id) for series_id in series["series_id"].to_pylist()],
        "limits": drawn_limits(series, view.config),
        "current": [run_id in latest for run_id in series["last_run_id"].to_pylist()],
    }


def _beside(series: pa.Table, other: pa.Table) -> pa.Table:
    """For each series its first row in `other`, or nulls."""
    at = positions(series["series_id"], other["series_id"].combine_chunks())
    return other.take(pa.array(np.maximum(at, 0), mask=at < 0))


def write_incidents(site: Site, view: LakeView) -> str:
    """Open ones by importance, improvements last; then the rest, newest first."""
    active = among(view.incidents, "status", ["open", "suspected"])
    active = active.take(pc.sort_indices(pc.equal(active["verdict"], "improvement").combine_chunks()))
    ended = among(view.incidents, "status", ["recovered", "withdrawn"]).sort_by(
        [("started_at", "descending")]
    )
    incidents = pa.concat_tables([active, ended])
    needed = ["incident_id", "first_bad_run_id", "commits", "series_ids", "started_at"]
    labels = rows(INCIDENTS, incidents.select([*needed, "triage", "triage_note", *Track._fields]))
    leads = list(map(leading_changes(view, incidents).get, incidents["incident_id"].to_pylist()))
    investigations = list(map(view.investigations.of, labels))
    return site.data(
        {
            **columns(incidents, *_INCIDENT),
            "where": [view.where(row) for row in labels],
            "triaged": [(row["triage"] or row["triage_note"]) and view.triage_text(row) for row in labels],
            "tracks": [[track.track_id for track in view.tracks_of(row)] for row in labels],
            "change": [lead and words_of(lead) for lead in leads],
            "move": [lead and levels_of(lead) for lead in leads],
            "investigation": [_investigation(site, found) for found in investigations],
            "findings": [_findings(found) if found else [] for found in investigations],
            "culprit": [found and found.commit for found in investigations],
        }
    )


def _findings(found: Investigation) -> list[str]:
    """For the search, with the names for which the incident's page has no room."""
    functions = (f"Function: {row['name']}" for row in found.functions)
    return [*investigation_lines(found), *functions, *(f"Package: {row['name']}" for row in found.packages)]


def _investigation(site: Site, found: Investigation | None) -> str | None:
    """A file of its own, since only the incident's page needs the stacks."""
    if not found:
        return None
    return site.data({"facts": investigation_facts(found), "commit": found.commit, "stacks": found.stacks})
