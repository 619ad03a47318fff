"""The phases of an I/O run with each rank's steps, completed with what the steps imply."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from benchlake.io.figures import Scope, coded, floats, length, seconds
from benchlake.results import Columns
from benchlake.stats.summary import Floats

RATES = (("samples_per_second", "1/s", "samples"), ("bytes_per_second", "bytes/s", "bytes"))
"""Each rate of a workload: its metric, its unit, and the amount that it divides by time."""
CHECKPOINTS = ("save", "load")
FIGURES = ("samples_per_second", "bytes_per_second", "utilisation")


class Steps(NamedTuple):
    step: Floats
    samples: Floats
    bytes: Floats
    loading: Floats
    compute: Floats
    processing: Floats


NO_STEPS = Steps(*np.empty((len(Steps._fields), 0)))


@dataclass(kw_only=True)
class Stretch:
    """A stretch of work. What is unknown is NaN."""

    start: float = math.nan
    end: float = math.nan
    figures: dict[str, float] = field(default_factory=dict)

    def figure(self, name: str) -> float:
        return self.figures.get(name, math.nan)

    def complete(self, name: str, value: float) -> None:
        if math.isnan(self.figure(name)):
            self.figures[name] = value

    @property
    def duration(self) -> float:
        return self.end - self.start


@dataclass
class RankPart(Stretch):
    """A rank's part in a phase."""

    rank: int
    host: str | None = None
    steps: Steps = NO_STEPS

    @cached_property
    def totals(self) -> dict[str, float]:
        """The seconds spent loading and processing, where known."""
        columns = {"loading": self.steps.loading, "processing": self.steps.processing}
        known = {name: values[np.isfinite(values)] for name, values in columns.items()}
        return {name: float(values.sum()) for name, values in known.items() if len(values)}


@dataclass
class Phase(Stretch):
    epoch: int
    name: str
    kind: str
    parts: dict[int, RankPart] = field(default_factory=dict)

    @cached_property
    def steps(self) -> Steps:
        columns = zip(NO_STEPS, *(part.steps for part in self.parts.values()), strict=True)
        return Steps(*map(np.concatenate, columns))

    @property
    def has_every_rank(self) -> bool:
        """Whether the steps add up to the whole workload's."""
        return len(self.steps.step) > 0 and not self.figure("ranks") > len(self.parts)


def weighted(spans: Iterable[RankPart | Phase], name: str) -> float:
    """The mean of a figure, weighted by steps, as DLIO joins the blocks of an epoch."""
    figures = ((span.figure(name), len(span.steps.step) or 1) for span in spans)
    known = [(value, weight) for value, weight in figures if math.isfinite(value)]
    if len(known) < 2:
        return known[0][0] if known else math.nan
    return sum(value * weight for value, weight in known) / sum(weight for _, weight in known)


def scopes(phases: list[Phase]) -> dict[Scope, list[Phase]]:
    """The run, its kinds, and then each epoch with its kinds and phases."""
    found: dict[Scope, list[Phase]] = defaultdict(list)
    for phase in phases:
        found[Scope()].append(phase)
        found[Scope(kind=phase.kind)].append(phase)
    for phase in phases:
        found[Scope(phase.epoch)].append(phase)
        found[Scope(phase.epoch, phase.kind)].append(phase)
        found[Scope(phase.epoch, phase.kind, phase.name)].append(phase)
    return dict(found)


def phases_of(tables: Mapping[str, Columns]) -> list[Phase]:
    phases: dict[tuple[int, str], Phase] = {}

    def phase_at(epoch: int, name: str, kind: str = "train") -> Phase:
        return phases.setdefault((int(epoch), str(name)), Phase(int(epoch), str(name), str(kind)))

    table = tables.get("io_phases", {})
    names = (*FIGURES, "ranks", "hosts", "threshold", "reported_samples_per_second")
    for index, span in enumerate(_spans(table, names)):
        phase = phase_at(table["epoch"][index], table["phase"][index], table["kind"][index])
        phase.start, phase.end, phase.figures = span.start, span.end, span.figures
    table = tables.get("io_ranks", {})
    for index, span in enumerate(_spans(table, FIGURES)):
        rank, host = int(table["rank"][index]), table["host"][index] if "host" in table else None
        phase = phase_at(table["epoch"][index], table["phase"][index])
        phase.parts[rank] = RankPart(rank, host, start=span.start, end=span.end, figures=span.figures)
    for epoch, name, rank, steps in _grouped_steps(tables.get("io_steps", {})):
        phase_at(epoch, name).parts.setdefault(rank, RankPart(rank)).steps = steps
    for phase in phases.values():
        _complete(phase)
    return sorted(phases.values(), key=lambda phase: phase.epoch)


def _spans(table: Columns, names: tuple[str, ...]) -> Iterator[Stretch]:
    columns = [seconds(table, "started_at"), seconds(table, "ended_at"), *(floats(table, n) for n in names)]
    for start, end, *values in np.column_stack(columns).tolist():
        yield Stretch(start=start, end=end, figures=dict(zip(names, values, strict=True)))


def _grouped_steps(table: Columns) -> Iterator[tuple[int, str, int, Steps]]:
    if not length(table):
        return
    names, codes = coded(table, "phase")
    keys = np.array([table["rank"], codes, table["epoch"]], dtype=np.int64)
    order = np.lexsort([floats(table, "step"), *keys])
    keys = keys[:, order]
    values = np.array([floats(table, name)[order] for name in Steps._fields])
    starts = [0, *(np.flatnonzero(np.diff(keys).any(axis=0)) + 1).tolist()]
    for start, end in zip(starts, [*starts[1:], len(order)], strict=True):
        rank, code, epoch = keys[:, start].tolist()
        yield epoch, names[code], rank, Steps(*values[:, start:end])


def _complete(phase: Phase) -> None:
    working = [part for part in phase.parts.values() if len(part.steps.step)]
    for part in working:
        steps = part.steps
        measured = (time for time in (part.duration, phase.duration) if time > 0)
        wall = next(measured, np.nansum(steps.processing))
        if wall > 0:
            part.complete("samples_per_second", float(steps.samples.sum() / wall))
            part.complete("bytes_per_second", float(steps.bytes.sum() / wall))
        # As in MLPerf Storage, the first step, which fills the pipeline, does not count.
        if len(steps.step) > 1 and wall > steps.processing[0]:
            part.complete("utilisation", float(100 * steps.compute[1:].sum() / (wall - steps.processing[0])))
    if phase.has_every_rank:
        for name in FIGURES:
            total = sum(part.figure(name) for part in working)
            phase.complete(name, total / len(working) if name == "utilisation" else total)
