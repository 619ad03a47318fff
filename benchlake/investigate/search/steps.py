"""The search: measure where the doubt is, until no step is suspected any more.

The survey of all rounds points at a place. Small rounds around it halve the doubt, until two neighbours are
left. A trial of those two then decides, on fresh rounds. So noise can cost time, but cannot name a revision.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
from scipy.special import ndtri

from benchlake.investigate.search.breaks import Breaks
from benchlake.investigate.search.disturbed import undisturbed
from benchlake.investigate.search.evidence import RISK, Estimate
from benchlake.investigate.search.rounds import Revision, Round, Unusable
from benchlake.investigate.search.survey import Survey, Suspect
from benchlake.investigate.search.trials import FEWEST_ROUNDS, Aim, Contrast, Trials
from benchlake.measure.interleave import SeriesKey

_FALSE_SUSPICION = 0.002
"""The chance that noise makes one execution look like a step, in any series."""
_SURE, _PLACED = 0.8, 0.9
"""A trial is due when the score is so far beyond the bar, and one place has so much of the chance."""
_MOST_VISITS = 5
_MOST_REFUTED = 4
"""A search that only follows a known change takes it for gradual after so many trials in vain."""
_BLOCK, _MOST_SWEPT = 6, 256
_MOST_SWEEPS, _MOST_AT_ENDS = 16, 40
_SMALL, _LARGE = 0.1, 0.3
"""Sweeps go on until a lasting step of the first size would show, and the second in a single revision."""
_POWER = 2.0
"""A step that lies so many standard errors beyond the bar shows 98 times in 100."""


@dataclass(frozen=True)
class Step:
    before: Revision
    candidates: Sequence[Revision]
    """One of them made it. All but the last could not be measured."""
    contrast: Contrast

    @property
    def after(self) -> Revision:
        return self.candidates[-1]


class Search:
    """With `follow`, it places the steps of those series, which are known to differ between the ends of the
    chain. Without, it sweeps the whole chain for steps of any series."""

    def __init__(
        self, chain: Sequence[Revision], trials: Trials, follow: Mapping[SeriesKey, Aim] | None = None
    ) -> None:
        self.chain, self._trials, self._rounds, self._follow = chain, trials, trials.rounds, follow
        self.breaks = Breaks(chain, trials.rounds)
        self.steps: list[Step] = []
        self.refuted: list[Step] = []
        self.unclear: list[Step] = []
        self._visits: Counter[tuple[SeriesKey, int]] = Counter()
        self._place = {revision: at for at, revision in enumerate(chain)}

    def run(self, with_breaks: bool = False) -> None:
        """If it raises `OutOfTime`, what it has found stands."""
        ends = (self.chain[0], self.chain[-1])
        while self._follow is None and self._usable(0) and self._usable(-1):
            if len(self._rounds.between(ends, is_trial=False)) >= FEWEST_ROUNDS:
                break
            self._rounds.measure(ends)
        while self._follow is None or len(self.refuted) < _MOST_REFUTED * max(1, len(self._follow)):
            surveys = self.surveys()
            suspects = {
                series: found for series, one in surveys.items() if (found := one.suspect(self._owed(series)))
            }
            bar, sweep = self._bar(len(surveys)), self._sweep(surveys) if self._follow is None else []
            if with_breaks and (revisions := self.breaks.next_round()):
                self._rounds.measure(revisions)
            elif suspects:
                series = max(suspects, key=lambda series: suspects[series].score)
                if suspects[series].score < bar + _SURE and set(sweep) & set(self.untried()):
                    # Most are wild values, which one more execution in a round that is due anyway dismisses.
                    doubted = (surveys[each].places[one.chances.argmax()] for each, one in suspects.items())
                    self._measure([*sweep, *doubted])
                else:
                    self._pursue(series, suspects[series], surveys[series], bar)
            elif sweep:
                self._measure(sweep)
            else:
                return

    def surveys(self) -> dict[SeriesKey, Survey]:
        rows: dict[SeriesKey, list[tuple[int, int, float]]] = {}
        for number, one in enumerate(self._rounds.all):
            for revision in self._inside(one):
                for series, value in one.seen[revision].values.items():
                    if self._follow is None or series in self._follow:
                        rows.setdefault(series, []).append((number, self._place[revision], value))
        known: dict[SeriesKey, list[int]] = {series: [] for series in rows}
        # What a refuted step does have, such as its part of a drift, must not raise further suspicions.
        for step in (*self.steps, *(one for one in self.refuted if not self._owed(one.contrast.series))):
            known.setdefault(step.contrast.series, []).append(self._place[step.after])
        surveys = {}
        for series, row in rows.items():
            threshold = self._trials.threshold(series)
            numbers, places, values = zip(*compress(row, undisturbed(row, series, threshold)), strict=True)
            surveys[series] = Survey(numbers, places, values, known[series], threshold, self._bar(len(rows)))
        return {series: survey for series, survey in surveys.items() if len(survey.places) > 1}

    def untried(self, start: int = 0, end: int | None = None) -> list[int]:
        """The places that have not yet run beside another."""
        tried = {revision for one in self._rounds.all for revision in self._inside(one)}
        places = range(start, len(self.chain) if end is None else end)
        return [at for at in places if self._usable(at) and self.chain[at] not in tried]

    def resolution(self, surveys: Mapping[SeriesKey, Survey]) -> float:
        """How large a lasting step must be to show anywhere, in three series of four."""
        reach = self._bar(len(surveys)) + _POWER
        sizes = [max(one.threshold, reach * one.errors().max(initial=0)) for one in _typical(surveys)]
        return max(sizes, default=math.inf)

    def levels(self, series: SeriesKey) -> dict[Revision, Estimate]:
        """Each measured revision against the first."""
        if not (survey := self.surveys().get(series)):
            return {}
        levels, counts = survey.levels()
        errors = survey.noise * np.sqrt(1 / counts + 1 / counts[0])
        return {
            self.chain[at]: Estimate(level, error, counts.sum() / 2, count)
            for at, level, error, count in zip(
                *(one.tolist() for one in (survey.places, levels, errors, counts)), strict=True
            )
        }

    def drift(self, series: SeriesKey) -> Estimate | None:
        """What the ends differ by beyond the steps, if that is clear and matters."""
        if not any(one.contrast.series == series for one in self.refuted) or not (
            levels := self.levels(series)
        ):
            return None
        whole = list(levels.values())[-1]
        steps = [one.contrast.estimate for one in self.steps if one.contrast.series == series]
        rest = whole.centre - sum(one.centre for one in steps)
        found = replace(whole, centre=rest, error=math.hypot(whole.error, *(one.error for one in steps)))
        return found if abs(rest) - found.margin(RISK) > self._trials.threshold(series) else None

    def _owed(self, series: SeriesKey) -> float:
        """The sign of a change that the ends have shown, and that no step accounts for yet."""
        sign = self._follow[series].sign if self._follow else 0
        is_placed = any(one.contrast.series == series and one.contrast.sign == sign for one in self.steps)
        return 0 if is_placed else sign

    def _pursue(self, series: SeriesKey, suspect: Suspect, survey: Survey, bar: float) -> None:
        places, likeliest = survey.places.tolist(), int(suspect.chances.argmax())
        before, after = places[likeliest - 1], places[likeliest]
        self._visits[series, after] += 1
        is_placed, is_sure = suspect.chances[likeliest] >= _PLACED, suspect.score >= bar + _SURE
        is_due = (is_placed and is_sure) or self._visits[series, after] > _MOST_VISITS
        if not is_due:
            low, middle, high = np.searchsorted(suspect.chances.cumsum(), [0.1, 0.5, 0.9]).tolist()
            # A sweep builds every revision anyway. Else a build is dear, and waits until its gap is likely.
            may_build = self._follow is None or is_placed
            inner = self._inner(places[middle - 1], places[middle]) if may_build else []
            inner = inner or places[middle - 1 : middle + 1]
            chosen = {places[low - 1], *inner, places[high]}
            # Of two values that differ, only a third shows which is wild.
            third = [*places[high + 1 :], *places[: low - 1]][:1] if len(chosen) < 3 else []
            self._measure([*chosen, *third])
        elif inner := self._inner(before, after):
            self._measure([before, *inner, after])
        else:
            self._try(series, suspect, before, after)

    def _inner(self, before: int, after: int) -> list[int]:
        """The untried place between two that is farthest from them and from those that failed, whose
        neighbours tend to fail too."""
        untried = self.untried(before + 1, after)
        marks = np.setdiff1d(np.arange(before, after + 1), untried)
        return [max(untried, key=lambda at: np.abs(marks - at).min())] if untried else []

    def _try(self, series: SeriesKey, suspect: Suspect, before: int, after: int) -> None:
        aim = Aim(least=min(abs(suspect.size), _SMALL) / 2)
        old, new = self.chain[before], self.chain[after]
        step = partial(Step, old, self.chain[before + 1 : after + 1])
        self._rounds.say(f"checking {series} across {new.commit[:10]}")
        try:
            found = self._trials.run(old, new, {series: aim}, RISK / (1 + len(self.refuted)))
        except Unusable:  # it ran before; the survey now leaves it out
            return
        known = {one.contrast.series for one in self.steps if one.after == new}
        for one in found.values():
            if one.moved and one.series not in known and (self._follow is None or one.series in self._follow):
                self.steps.append(step(one))
        if series not in found or not found[series].moved:
            refuted = step(found.get(series) or Contrast.unknown(series))
            self.refuted.append(refuted)
            if not self._trials.rules_out(refuted.contrast, aim):
                self.unclear.append(refuted)
        else:
            self._rounds.say(f"{new.commit[:10]} changes {series}: {found[series]}")

    def _sweep(self, surveys: Mapping[SeriesKey, Survey]) -> list[int]:
        """The next round that looks for what no survey suspects; nothing when the chain is covered."""
        wanted = np.unique(np.linspace(0, len(self.chain) - 1, _MOST_SWEPT).round().astype(int)).tolist()
        untried = set(self.untried())
        counts = {
            at: 0 if at in untried else len(self._rounds.seen[self.chain[at]])
            for at in wanted
            if self._usable(at)
        }
        if len(counts) < 2:
            return []
        fewest, first, last = min(counts.values()), min(counts), max(counts)
        rarest = [at for at, count in counts.items() if count == fewest]
        # Spread over the whole chain, so that a budget that ends early leaves only narrow gaps.
        block = rarest[:: math.ceil(len(rarest) / _BLOCK)]
        block += [first, last] if len(block) < _BLOCK / 2 else []
        if not fewest:
            return block
        reach = self._bar(len(surveys)) + _POWER
        for survey in _typical(surveys):
            aim, errors = max(_SMALL, survey.threshold), survey.errors()
            is_coarse = (reach * errors > aim).sum() > _BLOCK / 2
            is_coarse |= reach * survey.noise > _LARGE * math.sqrt(fewest)
            if is_coarse and fewest < _MOST_SWEEPS:
                return block
            if reach * errors.max(initial=0) > aim and min(counts[first], counts[last]) < _MOST_AT_ENDS:
                return [first, last]
        return []

    def _inside(self, one: Round) -> list[Revision]:
        """The usable revisions of the chain that a round compares with each other."""
        inside = [each for each in one.seen if each in self._place and each not in self._rounds.faults]
        return inside if len(inside) > 1 else []

    def _measure(self, places: Sequence[int]) -> None:
        self._rounds.measure(self.chain[at] for at in places)

    def _usable(self, at: int) -> bool:
        return self.chain[at] not in self._rounds.faults

    @staticmethod
    def _bar(series: int) -> float:
        return -float(ndtri(_FALSE_SUSPICION / max(1, series)))


def _typical(surveys: Mapping[SeriesKey, Survey]) -> list[Survey]:
    """The one that is noisier than three in four of those with a direction. A few are always hopeless."""
    directed = [survey for series, survey in surveys.items() if series.better] or list(surveys.values())
    return sorted(directed, key=lambda survey: survey.noise)[3 * len(directed) // 4 :][:1]
