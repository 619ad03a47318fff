"""Reads sides and their history from the lake, and puts a plan's baseline together series by series."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from benchlake.compare.baselines import BaselinePlan, Past, Timeline, describe
from benchlake.compare.figures import Ints
from benchlake.compare.lookback import Lookback, TrackFigures
from benchlake.compare.noise import LEVEL_SIDES, Noise, between_runs
from benchlake.compare.pairing import Baseline, Catalogue, Measured, places
from benchlake.history.reader import History
from benchlake.lake.history import positions
from benchlake.lake.runs import Side
from benchlake.render.changes import size_text
from benchlake.tables.runs import Track

_KEYS = ("run_id", "series_id", "unit", "better")
_COLUMNS = (*_KEYS, "count", "value", "error", "df", "mean", "geomean", "std")
_FORK_SIDES = 3
"""A branch inherits what its base did last, so there a step counts as the level from its second night."""
_NOTABLE_PACE = 0.05


class Candidate(NamedTuple):
    measured: Measured
    formats: set[str]
    environments: Sequence[Mapping[str, str]]


class SideReader:
    def __init__(self, history: History) -> None:
        self.history, self.catalogue = history, Catalogue(history.config)
        self.timelines = {track: Timeline(track, sides) for track, sides in history.tracks.items()}
        self._figures = lru_cache(4)(self._read_figures)
        self._measured = lru_cache(2 * LEVEL_SIDES)(self._read_measured)

    def _read_figures(self, track: Track) -> TrackFigures:
        return TrackFigures(self.history, track, self.catalogue)

    def measured(self, side: Side) -> Measured:
        return self._measured(side.track, side.side_id, tuple(side.run_ids))

    def _read_measured(self, track: Track, side_id: str, run_ids: tuple[str, ...]) -> Measured:
        figures, data = self._figures(track), self.history.summaries(run_ids, _COLUMNS)
        rows = positions(data["series_id"], figures.series_ids)
        known = rows >= 0  # all, unless the run is being replaced just now
        columns = {name: data[name].to_numpy(zero_copy_only=False)[known] for name in _COLUMNS}
        return Measured.of_summaries(figures.codes[rows[known]], columns, side_id or None)

    def noise(self, candidate: Measured, *pasts: Past) -> tuple[Noise | None, int | None]:
        """For a base that somebody chose, which need not be at the usual level. Also gives the reach."""
        found = [self._figures(past.track).lookback(candidate.codes, past.end) for past in pasts]
        noise = None
        for lookback in found:
            own = between_runs(lookback.values).without("usual", "latest")
            noise = noise.or_noisier(own) if noise else own
        return noise, furthest([lookback.reach for lookback in found])

    def current(self, track: Track) -> Iterator[Side]:
        """Newest first, the sides that later ones have not superseded."""
        sides = self.timelines[track].sides
        latest, counts = np.unique(self._figures(track).last, return_counts=True)
        for at, count in zip(latest[::-1], counts[::-1], strict=True):
            if 2 * count > len(self.measured(sides[at]).codes):
                yield sides[at]

    def baseline(self, plan: BaselinePlan, candidate: Candidate) -> Baseline:
        """The base of each of the candidate's series, and the series that the candidate has lost."""
        measured = candidate.measured
        offers = [(side, why, self.measured(side)) for side, why in plan.offers]
        if plan.past:
            past = self._figures(plan.past.track).lookback(measured.codes, plan.past.end)
            offers += self._latest(plan.past, plan.why_past, past.positions[:, -1], candidate)
        base = self._combine(offers, measured, candidate.formats)
        base = self._without_other_shares(base, measured, plan.mates)
        if not plan.past or plan.offers:
            noise, reach = self.noise(measured, *plan.noise)
            return Baseline(base, noise, None, reach)
        if self.history.config.compare.baseline == "previous":
            return Baseline(base, between_runs(past.values).without("latest"), None, past.reach)
        return self._at_level(base, plan, past, candidate)

    def _at_level(
        self, latest: Measured, plan: BaselinePlan, past: Lookback, candidate: Candidate
    ) -> Baseline:
        """Replaces each series' latest side by the one at its present level, net of the machines' luck."""
        assert plan.past
        sides, codes = self.timelines[plan.past.track].sides, candidate.measured.codes
        luck = self._figures(plan.past.track).luck(
            past, plan.past.end, candidate.measured, candidate.environments
        )
        net = past._replace(values=past.values * np.exp(-luck.earlier))
        chosen = np.arange(len(codes)), net.typical(_FORK_SIDES if plan.forks else LEVEL_SIDES)
        base = self._gathered(sides, codes, past.positions[chosen])
        # A series whose unit was corrected goes on from its latest side, until its level has the new unit.
        units = candidate.measured.facts["unit"][places(base.codes, codes)]
        base = base.where(base.facts["unit"] == units)
        # A series that has gone is shown at its level too, since its successor is set against that.
        lost, reach = latest.codes[places(latest.codes, codes) < 0], past.reach
        if len(lost):
            ended = self._figures(plan.past.track).lookback(lost, plan.past.end)
            at_level = ended.positions[np.arange(len(lost)), ended.typical(LEVEL_SIDES)]
            base = base.completed_by(self._gathered(sides, lost, at_level))
            reach = furthest([reach, ended.reach])
        if (past.positions[:, -3] >= 0).any():
            why = f"the level up to {plan.why_past}: {describe(sides[past.positions.max()])}"
            latest = base.because(why + _machine_remark(luck.pace)).completed_by(latest)
        # The test sees the candidate as if the base's machine had measured it.
        on_base_machine = np.exp(luck.earlier[chosen])[:, None]
        noise = between_runs(net.values * on_base_machine)
        noise = noise if plan.forks else noise.without("usual", "latest")
        return Baseline(latest, noise, luck.candidate - luck.earlier[chosen], reach)

    def _gathered(self, sides: Sequence[Side], codes: Ints, positions: Ints) -> Measured:
        """Each series from the side at its position; -1 leaves it out."""
        parts = []
        for at in np.unique(positions[positions >= 0]).tolist():
            side = self.measured(sides[at])
            parts.append(side.where(places(side.codes, codes[positions == at]) >= 0))
        return Measured.nothing().joined(*parts)

    def _without_other_shares(self, base: Measured, candidate: Measured, mates: Sequence[Side]) -> Measured:
        """A mate with no series in common is another shard or job: what it measured was not removed."""
        for mate in mates:
            if (places(base.codes, candidate.codes) >= 0).all():
                break
            codes = self.measured(mate).codes
            if (places(codes, candidate.codes) < 0).all():
                base = base.where(places(base.codes, codes) < 0)
        return base

    def _latest(
        self, past: Past, why: str, latest: Ints, candidate: Candidate
    ) -> list[tuple[Side, str, Measured]]:
        """Newest first, the sides that some series was last measured in, cut down to such series."""
        sides = self.timelines[past.track].sides
        found = sorted(set(latest[latest >= 0].tolist()), reverse=True)
        if not found:  # every benchmark is new: either they were renamed, or this is another tool
            found = [at for at in range(past.end)[::-1] if _formats(sides[at]) == candidate.formats][:1]
        offers = []
        for at in found:
            measured = self.measured(sides[at])
            last_here = places(measured.codes, candidate.measured.codes) >= 0
            if not last_here.all():
                others = self._figures(past.track).lookback(measured.codes[~last_here], past.end, 1)
                last_here[~last_here] = others.positions[:, 0] == at
            offers.append((sides[at], why, measured.where(last_here)))
        return offers

    def _combine(
        self, offers: Sequence[tuple[Side, str, Measured]], candidate: Measured, formats: set[str]
    ) -> Measured:
        """One track may hold sides of different benchmarks, so a series counts as removed only from a side
        that the candidate succeeds: its main base, or one that it mostly repeats."""
        base, gains = Measured.nothing(), []
        for side, why, measured in offers:
            shared = measured.where(places(measured.codes, candidate.codes) >= 0)
            before, base = len(base.codes), base.completed_by(shared.because(f"{why}: {describe(side)}"))
            gains.append(len(base.codes) - before)
        for (side, why, measured), gain in zip(offers, gains, strict=True):
            main = gain == max(gains) and (gain > 0 or _formats(side) == formats)
            if main or 2 * gain > len(self.measured(side).codes):
                base = base.completed_by(measured.because(f"{why}: {describe(side)}"))
        return base


def furthest(reaches: Sequence[int | None]) -> int | None:
    return None if None in reaches else max(filter(None, reaches), default=0)


def _formats(side: Side) -> set[str]:
    return {run.format for run in side.runs}


def _machine_remark(pace: float) -> str:
    if abs(pace) < _NOTABLE_PACE:
        return ""
    how = size_text(float(np.expm1(pace)), "s", "lower")
    kind = "slow" if pace > 0 else "fast"
    return f"; this run was on a {kind} machine ({how} than usual), which the verdicts allow for"
