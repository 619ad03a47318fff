"""What an incident's card shows: its leading series, those that follow it, and a small plot.

The plot is SVG, so that the front page needs no script and no chart library for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchlake.changes.blocks import levels_of, words_of
from benchlake.judge.view import LakeView
from benchlake.lake.parquet import among, rows
from benchlake.plumbing.units import format_value
from benchlake.render.names import benchmark_name
from benchlake.tables.changes import CHANGES, ChangeRow, IncidentRow
from benchlake.tables.runs import Track

LEFT, RIGHT, TOP, BOTTOM = 76, 454, 22, 150
_BEFORE, _AFTER = 40, 120
_MOST_FOLLOWERS = 3


def leading_changes(view: LakeView, incidents: pa.Table) -> dict[str, ChangeRow]:
    """By incident: the first change of its leading series, reaching the level that its title tells."""
    leaders = pc.list_flatten(pc.list_slice(incidents["series_ids"], 0, 1)).to_pylist()
    firsts: dict[tuple[str | None, str], ChangeRow] = {}
    for change in rows(CHANGES, among(view.changes, "series_id", leaders)):
        if not change["recovery"]:
            firsts.setdefault((change["incident_id"], change["series_id"]), change)
    found: dict[str, ChangeRow] = {}
    for incident in incidents.select(["incident_id", "series_ids", "size"]).to_pylist():
        leader, size = next(iter(incident["series_ids"]), ""), incident["size"]
        if first := firsts.get((incident["incident_id"], leader)):
            after = first["after"] if size is None else first["before"] + size * abs(first["before"])
            found[incident["incident_id"]] = {**first, "after": after}
    return found


@dataclass
class Follower:
    """A benchmark on one track, with those of its metrics that moved alike."""

    series_id: str
    name: str
    metrics: list[str]
    change: str
    where: str
    """Empty if the incident has only one track."""


def also_moved(view: LakeView, incident: IncidentRow) -> tuple[list[Follower], int]:
    """The first few after those that the title names, and how many series that leaves out."""
    several = len(view.tracks_of(incident)) > 1
    followers: dict[tuple[str, ...], Follower] = {}
    moves = view.moves_of(incident)
    named = stretch.series_ids if (stretch := view.stretch_of(moves)) else set(incident["series_ids"][:1])
    for move in moves:
        if move["series_id"] not in named:
            name, change = benchmark_name(move), words_of(move)
            where = view.name(Track.of(move)) if several else ""
            follower = Follower(move["series_id"], name, [], change, where)
            followers.setdefault((name, change, where), follower).metrics.append(move["metric"])
    shown = list(followers.values())[:_MOST_FOLLOWERS]
    return shown, len(incident["series_ids"]) - len(named) - sum(len(one.metrics) for one in shown)


@dataclass(frozen=True)
class Plot:
    series_id: str
    caption: str
    change: str
    before: str
    """The points up to the change, as `x,y x,y`."""
    after: str
    measured: str
    """A path of dots, where the runner was taken out of the points."""
    split: float
    levels: list[tuple[float, str]]
    days: tuple[str, str]


def incident_plot(view: LakeView, change: ChangeRow) -> Plot | None:
    """An incident's leading series around its `change`; None if the lake no longer holds that."""
    sides = view.tracks.get(Track.of(change), [])
    for at, side in enumerate(sides):
        if change["first_bad_run_id"] in side.run_ids:
            start = max(0, at - _BEFORE)
            (values,), (measured,) = view.fit(side.track).adjusted(start, at + _AFTER, [change["series_id"]])
            kept = np.flatnonzero(np.isfinite(values))
            days = [f"{sides[start + index].order[0]:%Y-%m-%d}" for index in kept]
            behind = measured[kept].tolist() if (measured != values)[kept].any() else []
            return _draw(change, values[kept].tolist(), behind, int((kept < at - start).sum()), days)
    return None


def _draw(
    change: ChangeRow, values: list[float], measured: list[float], first_bad: int, days: Sequence[str]
) -> Plot | None:
    if not 0 < first_bad < len(values):
        return None
    levels = [change["before"], change["after"]]
    low, high = min(*values, *measured, *levels), max(*values, *measured, *levels)

    def x(position: float) -> float:
        return round(LEFT + 6 + (RIGHT - LEFT - 12) * position / (len(values) - 1), 1)

    def y(value: float) -> float:
        share = (value / 2 - low / 2) / (high / 2 - low / 2) if high / 2 > low / 2 else 0.5
        return round(BOTTOM - 8 - (BOTTOM - TOP - 16) * share, 1)

    points = [f"{x(position)},{y(value)}" for position, value in enumerate(values)]
    before, after = (format_value(level, change["unit"], change["metric"]) for level in levels)
    apart = abs(y(levels[0]) - y(levels[1])) >= 14  # else the labels would overlap
    return Plot(
        change["series_id"],
        f"{benchmark_name(change)} {change['metric']}: {levels_of(change)}",
        words_of(change),
        " ".join(points[:first_bad]),
        " ".join(points[first_bad - 1 :]),
        "".join(f"M{x(position)} {y(value)}h0" for position, value in enumerate(measured)),
        x(first_bad - 0.5),
        [(y(levels[0]), before), (y(levels[1]), after if apart else "")],
        (days[0], days[-1]),
    )
