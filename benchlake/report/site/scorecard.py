"""The scorecard: each track's overall change since its pinned release, night by night.

Like a history it is kept in chunks, so one more night reads and writes only the last of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from benchlake.compare.pins import read_pins
from benchlake.history.fits import BLOCK
from benchlake.history.hardware import kind_of
from benchlake.judge.view import LakeView
from benchlake.lake.parquet import among, rows
from benchlake.lake.runs import Side
from benchlake.nights.times import SAME_NIGHT
from benchlake.plumbing.ids import digest
from benchlake.plumbing.units import plural
from benchlake.render.changes import change_text, is_speed
from benchlake.report.site.files import Site
from benchlake.report.site.history import side_columns
from benchlake.stats.overall import Overall, overall_change
from benchlake.stats.robust import median
from benchlake.stats.summary import Floats
from benchlake.tables.core import SERIES, SeriesRow

_WEEK = 7
Night = list[Side]
"""The sides of one commit and night: several where each binary has its own job."""


@dataclass(frozen=True)
class Score:
    """A row of the scorecard's table."""

    track: str
    name: str
    commit: str | None
    pinned_day: str
    note: str | None
    latest: str
    level: str
    """The median of the last nights, which one fast or slow machine does not move."""
    counted: str
    left_out: list[str]
    chunks: list[str]


def write_scorecard(site: Site, view: LakeView) -> list[Score]:
    """Where a track has several pins, the one that was made last counts, as it does for baselines."""
    events = read_pins(view.store, view.sides.values())
    pins = {side.track: (side, event.note) for side, event in reversed(events)}
    return [_score(site, view, *pins[track]) for track in view.shown if track in pins]


def _nights(sides: Sequence[Side]) -> Iterator[Night]:
    night: Night = []
    for side in sides:
        if night and not _is_same_night(night[0], side):
            yield night
            night = []
        night.append(side)
    yield night


def _is_same_night(first: Side, other: Side) -> bool:
    return first.commit == other.commit and abs(other.started_at - first.started_at) <= SAME_NIGHT


def _new_machines(view: LakeView, sides: Sequence[Side]) -> list[int]:
    """The positions at which a machine, or its recorded hardware, gave way for good to a new one."""
    runs = (view.history.stored[side.run_ids[0]] for side in sides)
    machines = [(run.machine, run.format, kind_of([run.environment])) for run in runs]
    first = {one: at for at, one in reversed(list(enumerate(machines)))}
    last = {one: at for at, one in enumerate(machines)}
    changes = (at for at in first.values() if at and last[machines[at - 1]] == at - 1)
    # Another tool words the same hardware otherwise.
    return sorted(
        at
        for at in changes
        if machines[at][1] == machines[at - 1][1] or machines[at][0] != machines[at - 1][0]
    )


class _Release:
    """The pinned night, and those of its series that can be scored."""

    def __init__(self, view: LakeView, night: Night) -> None:
        self._view, self._night = view, night
        run_ids = [run_id for side in night for run_id in side.run_ids]
        then = view.history.summaries(run_ids, ["series_id", "unit"]).to_pydict()
        units = dict(zip(then["series_id"], then["unit"], strict=True))
        self.measured = rows(SERIES, among(view.series, "series_id", units))
        better = {row["series_id"]: self._better(row) for row in self.measured}
        self.directed = [row for row in self.measured if better[row["series_id"]]]
        self.series = [row for row in self.directed if row["unit"] == units[row["series_id"]]]
        self._ids = [row["series_id"] for row in self.series]
        self._higher = np.array([better[series_id] == "higher" for series_id in self._ids], dtype=bool)
        self._is_speed = all(is_speed(row["unit"], better[row["series_id"]]) for row in self.series)
        self._fit = view.fit(night[0].track)
        self._position = {side.side_id: at for at, side in enumerate(self._fit.sides)}
        self._moves = [
            at for at in _new_machines(view, self._fit.sides) if at > self._position[night[-1].side_id]
        ]

    def version(self, nights: Sequence[Night]) -> str:
        """Changes with all that the scores of the nights depend on."""
        end = self._position[nights[-1][-1].side_id] + 1
        moves = [at for at in self._moves if at < end]
        last = max([end, *(at + _WEEK for at in moves)])
        sides = self._fit.version(self._fit.horizon(min(last, len(self._fit.sides)) - 1))
        return digest(sides, moves, self._night[0].side_id, self._ids, self._higher.tolist(), self._is_speed)

    def _better(self, row: SeriesRow) -> str | None:
        return self._view.config.direction(row["benchmark"], row["metric"], row["better"])

    def _values(self, nights: Sequence[Night]) -> Floats:
        start, end = self._position[nights[0][0].side_id], self._position[nights[-1][-1].side_id] + 1
        values = self._fit.adjusted(start, end, self._ids)[0]
        for at, gain in self._gains.items():
            values[:, max(at - start, 0) :] /= gain[:, None]
        parts = np.split(values, np.cumsum([len(night) for night in nights])[:-1], axis=1)
        return np.column_stack([median(part) if part.shape[1] > 1 else part for part in parts])

    @cached_property
    def _gains(self) -> dict[int, Floats]:
        """By position: the factor that a new machine put on each series, from the week on either side."""
        gains = {}
        for at in self._moves:
            before, after = (
                median(self._fit.adjusted(*span, self._ids)[0])
                for span in ((max(at - _WEEK, 0), at), (at, at + _WEEK))
            )
            with np.errstate(all="ignore"):
                gains[at] = np.where(after / before > 0, after / before, np.nan)
        return gains

    @cached_property
    def _base(self) -> Floats:
        return self._values([self._night])[:, 0]

    def change_in(self, nights: Sequence[Night]) -> Overall:
        return overall_change(self._base, self._values(nights), self._higher)

    def text(self, cost: float) -> str:
        """A suite of times and rates is slower or faster; any other is worse or better."""
        if np.isnan(cost):
            return "nothing to score"
        return change_text(1.0, round(cost, 9), "s" if self._is_speed else None, "lower")


def _score(site: Site, view: LakeView, pin: Side, note: str | None) -> Score:
    nights = list(_nights(view.tracks[pin.track]))
    start = next(at for at, night in enumerate(nights) if any(side is pin for side in night))
    nights = nights[start:]
    release = _Release(view, nights[0])
    recent = release.change_in(nights[1:][-_WEEK:] or nights)
    costs, counted = recent.cost[recent.counted > 0], int(recent.counted[-1])
    left_out = {
        "with no known better direction": len(release.measured) - len(release.directed),
        "whose unit has changed": len(release.directed) - len(release.series),
        "missing from the latest run, or not positive": len(release.series) - counted,
    }
    paths = []
    for own in (nights[first : first + BLOCK] for first in range(0, len(nights), BLOCK)):
        inputs = [(side.revision, side.commit, side.order) for night in own for side in night]
        paths.append(site.cached(("scores", release.version(own), inputs), partial(_chunk, release, own)))
    return Score(
        track=pin.track.track_id,
        name=view.name(pin.track),
        commit=pin.commit,
        pinned_day=f"{pin.started_at:%Y-%m-%d}",
        note=note,
        latest=release.text(float(recent.cost[-1])) if nights[1:] else "nothing measured since",
        level=release.text(float(np.median(costs))) if len(costs) > 2 else "",
        counted=plural(counted, "series", "series"),
        left_out=[f"{count:,} {why}" for why, count in left_out.items() if count],
        chunks=paths,
    )


def _chunk(release: _Release, nights: Sequence[Night]) -> dict[str, object]:
    costs, counts = (column.tolist() for column in release.change_in(nights))
    texts = [
        f"{release.text(cost)} over {plural(count, 'series', 'series')}"
        for cost, count in zip(costs, counts, strict=True)
    ]
    return side_columns([night[0] for night in nights]) | {"value": costs, "text": texts}
