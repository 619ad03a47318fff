"""Rounds of executions in random order, and when a base and a candidate have had enough of them."""

import random
import time
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import stdtrit

from benchlake.analysis.summary import summarize
from benchlake.config import Config
from benchlake.config.commands import CommandSettings
from benchlake.results import Params, Result

FEWEST_PAIRS = 5
"""With fewer runs a side, a comparison is provisional."""
_Side, _Outcome = TypeVar("_Side"), TypeVar("_Outcome")


class Series(NamedTuple):
    benchmark: str
    params: Params
    metric: str
    better: str | None

    def __str__(self) -> str:
        params = ", ".join(f"{name}={value}" for name, value in self.params)
        return " ".join(filter(None, (self.benchmark, params and f"({params})", self.metric)))


Figures = dict[Series, float]
"""One observation of each series: executions are independent, the samples within one are not."""


def figures(results: Iterable[Result], config: Config) -> Figures:
    found = {}
    for result in results:
        values = summarize(result.samples.values, result.samples.offsets)["value"]
        for measure, value in zip(result.samples.measures, values.tolist(), strict=True):
            better = config.direction(measure.benchmark, measure.metric, measure.better)
            found[Series(measure.benchmark, measure.params, measure.metric, better)] = value
    return found


def shuffled_round(
    sides: Sequence[_Side], execute: Callable[[_Side], _Outcome], order: random.Random
) -> list[_Outcome]:
    """One outcome for each side, listed like `sides`. The random order turns drift into noise."""
    outcomes = {index: execute(sides[index]) for index in order.sample(range(len(sides)), len(sides))}
    return [outcomes[index] for index in range(len(sides))]


class StoppingRule:
    """Stops on the width of the intervals or on the budget, never on where the intervals lie.

    Stopping at the first significant look would multiply false alarms. The width depends on the
    scatter alone, which for symmetric noise says nothing of the difference.
    """

    def __init__(self, settings: CommandSettings, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings, self._clock = settings, clock
        self._deadline = clock() + settings.budget
        self._values: dict[Series, tuple[list[float], list[float]]] = {}
        self._tight: list[bool] = []

    def add(self, base: Figures, candidate: Figures) -> None:
        for series in base.keys() & candidate.keys():
            sides = self._values.setdefault(series, ([], []))
            sides[0].append(base[series])
            sides[1].append(candidate[series])
        self._tight.append(self._widest() <= self._settings.precision)

    def satisfied(self) -> bool:
        pairs = len(self._tight)
        if pairs < max(FEWEST_PAIRS, self._settings.repetitions):
            return False
        spent = pairs >= self._settings.max_repetitions or self._clock() >= self._deadline
        # Three looks in a row, because a few runs can agree closely by luck.
        return spent or all(self._tight[-3:])

    def _widest(self) -> float:
        """The largest half-width of a 95% interval of the change (Yuen's test on the runs' figures)."""
        judged = [sides for series, sides in self._values.items() if series.better]
        rows = [side for sides in judged or self._values.values() for side in sides]
        if not rows:
            return 0.0
        summary = summarize(np.concatenate(rows), np.cumsum([0, *map(len, rows)]))
        with np.errstate(all="ignore"):
            relative = np.where(summary["error"] == 0, 0.0, summary["error"] / summary["value"])
            parts, df = relative.reshape(-1, 2) ** 2, summary["df"].reshape(-1, 2)
            variance = parts.sum(axis=1)
            widths = stdtrit(variance**2 / (parts**2 / df).sum(axis=1), 0.975) * np.sqrt(variance)
        return float(np.nan_to_num(np.where(variance == 0, 0.0, widths), nan=np.inf).max())
