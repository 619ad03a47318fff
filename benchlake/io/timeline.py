"""Throughput, disks and processors on one time axis, few enough points for a page."""

from typing import Any

import numpy as np

from benchlake.io.figures import moment
from benchlake.io.hosts import HostTrace
from benchlake.io.phases import RATES, Phase
from benchlake.stats.summary import Floats

MOST_SLICES = 600
_SLICES_WITHOUT_TRACE = 120
_HOSTS = {
    "disk_read_bytes_per_second": "bytes/s",
    "disk_write_bytes_per_second": "bytes/s",
    "cpu_user": "%",
    "cpu_system": "%",
    "cpu_iowait": "%",
}


def timeline(phases: list[Phase], traces: list[HostTrace]) -> dict[str, list[Any]]:
    """The columns of `io_timeline`."""
    columns: dict[str, list[Any]] = {"metric": [], "host": [], "at": [], "value": [], "unit": []}
    timed = [phase for phase in phases if phase.duration > 0]
    edges = _edges(timed, traces)
    middles = (edges[:-1] + edges[1:]) / 2

    def add(metric: str, host: str | None, unit: str, times: Floats, values: Floats) -> None:
        known = np.flatnonzero(np.isfinite(values))
        for name, text in (("metric", metric), ("host", host), ("unit", unit)):
            columns[name] += [text] * len(known)
        columns["at"] += map(moment, times[known].tolist())
        columns["value"] += values[known].tolist()

    if not len(middles):
        return columns
    for metric, unit, amount in RATES:
        add(metric, None, unit, middles, _workload(timed, metric, amount, edges))
    end = edges[-1] if timed else np.inf  # as in the statistics, a phase has the reports before its end
    for trace in traces:
        for metric, unit in _HOSTS.items():
            if (line := trace.line(metric)) is not None:
                add(metric, trace.host, unit, *_reports(trace.at, line, edges[0], end))
    return columns


def _edges(phases: list[Phase], traces: list[HostTrace]) -> Floats:
    stamps = [trace.times for trace in traces]
    times = np.concatenate([[time for p in phases for time in (p.start, p.end)], *([] if phases else stamps)])
    if not len(times) or times.min() == times.max():
        return np.empty(0)
    # As fine as the disks' lines, so that the two can be compared.
    interval = max((trace.interval for trace in traces), default=0.0)
    slices = np.ptp(times) // interval if interval else _SLICES_WITHOUT_TRACE
    return np.linspace(times.min(), times.max(), int(np.clip(slices, 1, MOST_SLICES)) + 1)


def _workload(phases: list[Phase], metric: str, amount: str, edges: Floats) -> Floats:
    """The rate in each slice, from how much was done by each edge."""
    done, known = np.zeros(len(edges)), False
    for phase in phases:
        for times, amounts in _progress(phase, metric, amount):
            if np.isfinite(amounts[-1]):
                done += np.interp(edges, times, amounts)
                known = True
            elif phase.kind in ("train", "eval") and np.isnan(phase.figure(metric)):
                done[(edges > phase.start) & (edges < phase.end)] = np.nan  # unknown is not zero
    return np.diff(done) / np.diff(edges) if known else np.empty(0)


def _progress(phase: Phase, metric: str, amount: str) -> list[tuple[Floats, Floats]]:
    """Times and the amounts done by then. Steps carry no clock, so they are spread over their phase."""
    if not phase.has_every_rank:
        return [(np.array([phase.start, phase.end]), np.array([0, phase.figure(metric) * phase.duration]))]
    curves = []
    for part in phase.parts.values():
        elapsed = np.nancumsum(np.append(0, part.steps.processing))
        if elapsed[-1] > 0:
            times = phase.start + elapsed * (phase.duration / elapsed[-1])
            curves.append((times, np.cumsum(np.append(0, getattr(part.steps, amount)))))
    return curves


def _reports(at: Floats, values: Floats, start: float, end: float) -> tuple[Floats, Floats]:
    """The reports themselves, since a mean would flatten a peak. Of too many, each stretch's extremes."""
    inside = np.flatnonzero(np.isfinite(values) & (at >= start) & (at < end))
    highest_first = inside[np.argsort(-values[inside], kind="stable")]
    kept = highest_first[np.unique(at[highest_first], return_index=True)[1]]  # one for each time, in order
    if len(kept) > MOST_SLICES:
        stretches = np.array_split(kept, MOST_SLICES // 2)
        extremes = [own[pick(values[own])] for own in stretches for pick in (np.argmin, np.argmax)]
        kept = kept[np.isin(kept, extremes)]
    return at[kept], values[kept]
