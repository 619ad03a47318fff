"""`benchlake show`: all that is known of an incident or a benchmark, on one screen."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchlake.changes.blocks import levels_of, words_of
from benchlake.compare.budgets import limits_of
from benchlake.incidents.blocks import cause_lines, investigation_lines, span_of, suspected_commits
from benchlake.incidents.table import find_incident, read_incidents
from benchlake.judge.attention import is_active, is_minor, needs_attention
from benchlake.judge.selection import Selection
from benchlake.judge.view import LakeView
from benchlake.lake.parquet import among, rows
from benchlake.plumbing.units import format_value
from benchlake.render.blocks import Block, Bullets, Grid, Heading, Paragraph
from benchlake.render.changes import format_share
from benchlake.render.names import distinct_places, few, full_name, named, title_name
from benchlake.render.plots import sparkline, text_plot
from benchlake.render.tables import trimmed
from benchlake.tables.changes import NOISE, ChangeRow, IncidentRow
from benchlake.tables.core import SeriesRow
from benchlake.tables.runs import Track

_BEFORE, _POINTS, _SPARK = 24, 60, 24
_MOST_SERIES, _MOST_LINES = 12, 3
_SHORTEST_ID = 4


class Story(NamedTuple):
    blocks: list[Block]
    details: dict[str, Any]
    """For JSON."""


def story_of(view: LakeView, name: str, since: str = "", machine: str = "") -> Story:
    """A benchmark's story is that of the incident which most needs attention, if it has any."""
    incidents = read_incidents(view.store)
    is_id = len(name) >= _SHORTEST_ID and any(one["incident_id"].startswith(name) for one in incidents)
    if is_id and not len(among(view.series, "benchmark", [name])):
        return _of_incident(view, find_incident(view.store, name))
    chosen = Selection(view.history, since, name, machine)
    series = [row for row in chosen.series if view.config.is_default_branch(row["branch"])] or chosen.series
    own = [one for one in incidents if chosen.has_incident(one) and one["status"] != "withdrawn"]
    own.sort(
        key=lambda one: (not needs_attention(one), is_minor(one), not is_active(one), -one["importance"])
    )
    details = {"series": list(map(named, series)), "incidents": list(map(view.named, own))}
    if not own:
        when = f" since {chosen.since:%Y-%m-%d}" if chosen.since else ""
        blocks = [Heading(f"{name}: no incident{when}"), *_levels(view, series)]
        return Story(blocks, {"incident": None, **details})
    story = _of_incident(view, own[0], chosen.series_ids)
    others = [
        f"{one['incident_id']} {one['title']} ({one['status']}, {one['started_at']:%Y-%m-%d})"
        for one in own[1:]
    ]
    more = [Paragraph(f"Also: {few(others, _MOST_LINES)}")] if others else []
    return Story([*story.blocks, *more], story.details | details)


def _of_incident(view: LakeView, incident: IncidentRow, wanted: set[str] | None = None) -> Story:
    """It plots the first of its series that is `wanted`."""
    moves, found = view.moves_of(incident), view.investigations.of(incident)
    lead = next((move for move in moves if wanted is None or move["series_id"] in wanted), None)
    since, until, commits = span_of(incident)
    log = suspected_commits(incident, found)
    facts = [
        "Incident {incident_id}: {status} {verdict} ({where})".format(**incident, where=view.where(incident)),
        *([f"{title_name(lead)}: {levels_of(lead)}, {words_of(lead)}"] if lead else []),
        f"Since {since}" + (commits and f", {commits}") + (until and f"; back since {until}"),
        *([f"Commits: {few(log, _MOST_LINES)}"] if log else []),
        *(cause_lines(incident, _MOST_LINES) or ["Also changed: nothing else that was recorded"]),
        *(investigation_lines(found) if found else ["Not investigated"]),
        view.triage_text(incident),
    ]
    command = view.next_command(incident) if needs_attention(incident) else None
    facts += [f"Next: {command}"] if command else []
    points = _points(view, lead) if lead else []
    details = {"incident": view.named(incident), "changes": moves, "investigation": found, "points": points}
    plot = _plot(lead, points) if lead and points else []
    return Story([Heading(incident["title"], 3), *plot, Bullets(facts)], details | {"next": command})


def _points(view: LakeView, move: ChangeRow) -> list[dict[str, Any]]:
    """Around the change, net of the runner."""
    sides = view.tracks[Track.of(move)]
    at = next((at for at, side in enumerate(sides) if move["first_bad_run_id"] in side.run_ids), len(sides))
    start = max(0, min(at - _BEFORE, len(sides) - _POINTS))
    (values,), _ = view.fit(Track.of(move)).adjusted(start, start + _POINTS, [move["series_id"]])
    return [
        {"at": side.order[0], "commit": side.commit, "value": value, "after_change": place >= at}
        for place, (side, value) in enumerate(zip(sides[start:], values.tolist(), strict=False), start)
        if np.isfinite(value)
    ]


def _plot(move: ChangeRow, points: Sequence[dict[str, Any]]) -> list[Block]:
    marks = ["●" if point["after_change"] else "·" for point in points]
    label = partial(format_value, unit=move["unit"], metric=move["metric"])
    ends = f"{points[0]['at']:%Y-%m-%d}", f"{points[-1]['at']:%Y-%m-%d}"
    return [text_plot([point["value"] for point in points], marks, label, ends)]


def _levels(view: LakeView, series: Sequence[SeriesRow]) -> list[Block]:
    shown = sorted(series, key=lambda row: (Track.of(row), full_name(row)))[:_MOST_SERIES]
    noise = {
        row["series_id"]: row
        for row in rows(NOISE, among(view.noise, "series_id", (row["series_id"] for row in shown)))
    }
    places, lines = distinct_places(map(Track.of, shown)), []
    for row in shown:
        track, figure = Track.of(row), partial(format_value, unit=row["unit"], metric=row["metric"])
        end, known = len(view.tracks[track]), noise.get(row["series_id"])
        (values,), _ = view.fit(track).adjusted(max(0, end - _SPARK), end, [row["series_id"]])
        shares = [format_share(known and known[name]) for name in ("noise", "smallest_change")]
        budgets = ", ".join(figure(limit.value) for limit in limits_of(row, view.config.budgets))
        lines.append(
            [full_name(row), sparkline(values), figure(row["last_value"]), *shares, budgets, places[track]]
        )
    header = ("series", "of late", "latest", "noise", "smallest step it can show", "budget", "where")
    more = [Paragraph(f"And {len(series) - len(shown):,} more series.")] if series[len(shown) :] else []
    return [trimmed(Grid(header, lines, numeric=(2, 3, 4, 5))), *more]
