"""What the workload did: throughput, latency and utilisation, for each part of the run and each rank."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from benchlake.io.figures import Scope, describe, stat_row
from benchlake.io.phases import CHECKPOINTS, FIGURES, RATES, Phase, RankPart, weighted
from benchlake.stats.summary import Floats
from benchlake.tables.io import IoStat

_UNITS = {
    "samples_per_second": "1/s",
    "reported_samples_per_second": "1/s",
    "bytes_per_second": "bytes/s",
    "utilisation": "%",
}
_TIE = 0.995
"""Ranks this close to the longest step may just have waited for another one at a barrier."""


def workload_rows(scope: Scope, phases: list[Phase]) -> list[IoStat]:
    if scope.kind is None:
        return [*_rows(scope, "duration", "phases", _elapsed(phases)), *_times_per_rank(scope, phases)]
    if scope.kind in CHECKPOINTS:
        sizes = np.round([phase.figure("bytes_per_second") * phase.duration for phase in phases])
        each = [[phase] for phase in phases]
        rows = iter([*_over_groups(scope, "phases", each), *_rows(scope, "size", "phases", sizes)])
    elif scope.epoch is None:
        rows = _over_groups(scope, "epochs", list(by_epoch(phases).values()))
    else:
        rows = _within_epoch(scope, phases)
    parts = [part for phase in phases for part in phase.parts.values()]
    found = [*rows, *_step_times(scope, parts), *_times_per_rank(scope, phases)]
    _judge(found, phases[0].figure("threshold"))
    return found + (_rank_rows(scope, phases) if scope.epoch is None else [])


def by_epoch(phases: list[Phase]) -> dict[int, list[Phase]]:
    epochs = defaultdict(list)
    for phase in phases:
        epochs[phase.epoch].append(phase)
    return epochs


def _by_rank(phases: list[Phase]) -> dict[int, list[RankPart]]:
    ranks = defaultdict(list)
    for phase in phases:
        for rank, part in phase.parts.items():
            ranks[rank].append(part)
    return dict(sorted(ranks.items()))


def _rows(scope: Scope, metric: str, over: str, values: ArrayLike, mean: float = math.nan) -> list[IoStat]:
    """One row, or none if nothing is known. `mean` replaces the plain mean of the values."""
    figures = describe(values)
    if figures is None and math.isfinite(mean):
        figures, over = describe(mean), "phases"
    if figures is None:
        return []
    if math.isfinite(mean):
        figures["mean"] = mean
    return [stat_row(scope, metric, "bytes" if metric == "size" else _UNITS.get(metric, "s"), over, figures)]


def _elapsed(phases: list[Phase]) -> float:
    timed = [phase for phase in phases if phase.duration >= 0]
    return max(p.end for p in timed) - min(p.start for p in timed) if timed else math.nan


def _time_in(phases: list[Phase]) -> float:
    durations = [phase.duration for phase in phases if phase.duration >= 0]
    return sum(durations) if durations else math.nan


def _over_groups(scope: Scope, over: str, groups: list[list[Phase]]) -> Iterator[IoStat]:
    yield from _rows(scope, "duration", over, [_time_in(group) for group in groups])
    for metric in _UNITS:
        yield from _rows(scope, metric, over, [weighted(group, metric) for group in groups])


def _within_epoch(scope: Scope, phases: list[Phase]) -> Iterator[IoStat]:
    yield from _rows(scope, "duration", "phases", _time_in(phases))
    for metric, _, amount in RATES:
        rates = [_step_rates(phase, amount) for phase in phases if phase.has_every_rank]
        yield from _rows(scope, metric, "steps", np.concatenate([[], *rates]), weighted(phases, metric))
    metric = "reported_samples_per_second"
    yield from _rows(scope, metric, "phases", weighted(phases, metric))
    ranks = [weighted(parts, "utilisation") for parts in _by_rank(phases).values()]
    yield from _rows(scope, "utilisation", "ranks", ranks, weighted(phases, "utilisation"))


def _step_rates(phase: Phase, amount: str) -> Floats:
    """The rate of each step, added over the ranks that took a step of that number."""
    steps = phase.steps
    timed = steps.processing > 0
    _, positions = np.unique(steps.step[timed], return_inverse=True)
    return np.bincount(positions, getattr(steps, amount)[timed] / steps.processing[timed]).astype(np.float64)


def _step_times(scope: Scope, parts: list[RankPart]) -> Iterator[IoStat]:
    for metric, column in (("sample_latency", "processing"), ("step_loading_time", "loading")):
        times = np.concatenate([np.empty(0), *(getattr(part.steps, column) for part in parts)])
        yield from _rows(scope, metric, "steps", times)


def _total(parts: list[RankPart], column: str) -> float:
    totals = [part.totals[column] for part in parts if column in part.totals]
    return sum(totals) if totals else math.nan


def _times_per_rank(scope: Scope, phases: list[Phase]) -> Iterator[IoStat]:
    ranks = _by_rank(phases).values()
    for column in ("loading", "processing"):
        yield from _rows(scope, f"{column}_time", "ranks", [_total(parts, column) for parts in ranks])


def _judge(rows: list[IoStat], threshold: float) -> None:
    for row in rows:
        if row["metric"] == "utilisation" and math.isfinite(threshold):
            row["threshold"], row["mark"] = threshold, "pass" if row["mean"] >= threshold else "fail"


def _rank_rows(scope: Scope, phases: list[Phase]) -> list[IoStat]:
    ranks: dict[int, list[IoStat]] = {}
    for rank, parts in _by_rank(phases).items():
        rows = [*_rows(scope, "duration", "phases", [p.duration for p in parts]), *_step_times(scope, parts)]
        for metric in FIGURES:
            rows += _rows(scope, metric, "phases", [part.figure(metric) for part in parts])
        for column in ("loading", "processing"):
            rows += _rows(scope, f"{column}_time", "ranks", _total(parts, column))
        ranks[rank] = [{**row, "rank": rank, "host": parts[0].host} for row in rows]
    for row in _slowest(list(ranks.values())):
        row["mark"] = "slowest"
    return [row for rows in ranks.values() for row in rows]


def _slowest(ranks: list[list[IoStat]]) -> list[IoStat]:
    """The rank with the longest mean step (or checkpoint); among near equals, the one that loaded longest."""
    if len(ranks) < 2:
        return []
    means = [{row["metric"]: row["mean"] for row in rows} for rows in ranks]
    metric = "sample_latency" if any("sample_latency" in mean for mean in means) else "duration"
    longest = max(mean.get(metric, 0) for mean in means)
    tied = [index for index, mean in enumerate(means) if mean.get(metric, 0) >= _TIE * longest > 0]
    if not tied:
        return []
    return ranks[max(tied, key=lambda at: (means[at].get("step_loading_time", 0), means[at][metric]))]
