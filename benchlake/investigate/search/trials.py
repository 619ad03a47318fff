"""Whether two revisions differ. They run in turns until that is clear, in rounds that serve nothing else."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from benchlake.config import Config
from benchlake.investigate.search.disturbed import fair_differences
from benchlake.investigate.search.evidence import (
    INTERVAL_RISK,
    RISK,
    Estimate,
    RelativeChange,
    estimates,
)
from benchlake.investigate.search.rounds import Revision, Round, Rounds, Unusable
from benchlake.measure.interleave import SeriesKey

FEWEST_ROUNDS = 5
LEAST_SHARE = 0.25
"""What made less of a change is not named as its cause."""
_GIVING_UP_RISK = 0.02
_PATIENT_ROUNDS = 12
"""Up to this many are spent on the size of a change that is certain."""


class Aim(NamedTuple):
    """The change of a series that a trial looks for."""

    sign: float = 0
    """1 for a rise, -1 for a fall, and 0 for either."""
    least: float = 0
    """The trial gives up once so large a difference, or the threshold if that is more, is ruled out."""

    @classmethod
    def part_of(cls, known: float) -> "Aim":
        """A change that could be the cause of the `known` difference."""
        return cls(math.copysign(1, known), LEAST_SHARE * abs(known))


@dataclass(frozen=True)
class Contrast:
    """What a trial has shown of one series."""

    series: SeriesKey
    estimate: Estimate
    reason: str

    @classmethod
    def unknown(cls, series: SeriesKey) -> "Contrast":
        return cls(series, Estimate(0.0, math.inf, 1.0, 0), "too_few_samples")

    @property
    def moved(self) -> bool:
        return self.reason in ("worse", "better", "moved")

    @property
    def change(self) -> RelativeChange:
        return self.estimate.as_change()

    @property
    def sign(self) -> float:
        return math.copysign(1, self.estimate.centre)

    def meets(self, aim: Aim) -> bool:
        return self.moved and aim.sign in (0, self.sign)

    def __str__(self) -> str:
        return self.change.text(self.series) if self.estimate.rounds else "too noisy to tell"


Contrasts = dict[SeriesKey, Contrast]


@dataclass(frozen=True)
class Trials:
    rounds: Rounds
    config: Config

    def threshold(self, series: SeriesKey) -> float:
        return self.config.compare.min_change_of(series.benchmark, series.metric)

    def run(
        self, before: Revision, after: Revision, aims: Mapping[SeriesKey, Aim], risk: float = RISK
    ) -> Contrasts:
        """Until one of the aims is met, or none can be. Gives every series that the two share."""
        for found in self.looks(before, after, lambda series: risk / len(aims) if series in aims else 0):
            shared = [(found[series], aim) for series, aim in aims.items() if series in found]
            if any(one.meets(aim) and is_well_known(one.estimate) for one, aim in shared):
                break
            if all(self.rules_out(one, aim) for one, aim in shared):
                break
        return found

    def met(self, before: Revision, after: Revision, aims: Mapping[SeriesKey, Aim]) -> list[Contrast]:
        """Of a trial, only the series that meet their aims."""
        found = self.run(before, after, aims)
        return [found[series] for series, aim in aims.items() if series in found and found[series].meets(aim)]

    def rules_out(self, found: Contrast, aim: Aim) -> bool:
        threshold, estimate = self.threshold(found.series), found.estimate
        if found.meets(aim):
            return False
        largest = (aim.sign or found.sign) * estimate.centre + estimate.margin(_GIVING_UP_RISK)
        return largest < max(aim.least, threshold) or estimate.margin(RISK) <= threshold / 2

    def looks(
        self, before: Revision, after: Revision, risk_of: Callable[[SeriesKey], float] = lambda _: 0
    ) -> Iterator[Contrasts]:
        """The evidence after each further round, within the limits of `[bisect]`. Raises `Unusable`.

        The series that have no risk of their own share one.
        """
        settings = self.config.bisect
        while True:
            if fault := self.rounds.faults.get(before) or self.rounds.faults.get(after):
                raise Unusable(fault)
            done = self.rounds.between((before, after), is_trial=True)
            if len(done) >= FEWEST_ROUNDS:
                yield self.contrasts(before, after, done, risk_of)
                spent = sum(one.seconds for one in done)
                if len(done) >= settings.max_repetitions or spent > settings.budget:
                    return
            self.rounds.measure((before, after), is_trial=True)

    def contrasts(
        self, before: Revision, after: Revision, done: list[Round], risk_of: Callable[[SeriesKey], float]
    ) -> Contrasts:
        pairs: dict[SeriesKey, list[tuple[float, float]]] = {}
        for one in done:
            old, new = one.seen[before].values, one.seen[after].values
            for series in filter(new.__contains__, old):
                pairs.setdefault(series, []).append((old[series], new[series]))
        rows = {
            series: fair_differences(row, series, self.threshold(series))
            for series, row in pairs.items()
            if len(row) >= FEWEST_ROUNDS
        }
        found = {series: Contrast.unknown(series) for series in rows}
        rows = {series: row for series, row in rows.items() if row}
        for series, estimate in zip(rows, estimates(list(rows.values())), strict=True):
            reason = estimate.reason(
                series.better, self.threshold(series), risk_of(series) or RISK / len(rows)
            )
            found[series] = Contrast(series, estimate, reason)
        return found


def is_well_known(estimate: Estimate) -> bool:
    return estimate.margin(INTERVAL_RISK) <= abs(estimate.centre) / 2 or estimate.rounds >= _PATIENT_ROUNDS
