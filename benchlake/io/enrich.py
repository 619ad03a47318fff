"""Adds the statistics and the timeline to a result that has I/O tables."""

from dataclasses import replace

from benchlake.config import Config
from benchlake.io.analysis import analyse
from benchlake.io.jobs import job_rows
from benchlake.io.phases import FIGURES
from benchlake.results import Better, Measure, Problem, Result, SampleBuilder, Samples, columns_of
from benchlake.tables.io import IoStat, Statistic

_INPUTS = ("io_phases", "io_ranks", "io_steps", "io_devices", "io_cpu")
_STEPS_FOR_A_TAIL = 200
"""In an epoch with fewer, the 99th percentile is the first step's wait or one hiccup."""


def enrich(result: Result, config: Config) -> Result:
    """`result` with `io_stats`, `io_timeline`, headline samples and warnings; unchanged without I/O tables.

    A result is one workload, and its first measure names it. Any of these tables will do (their columns
    are in `benchlake.tables.io`; times are aware datetimes or `datetime64` in UTC):

    - `io_phases`: epoch, phase, kind, started_at, ended_at. Rates and utilisation that are left out are
      worked out from the steps.
    - `io_steps`: rank, epoch, phase, step, samples, processing, and if known bytes, loading, compute.
    - `io_ranks`, if the tool knows more of a rank than its steps show.
    - `io_devices` and `io_cpu`: host, (device,) report, at, and whichever figures were measured.

    Throughput becomes a sample only if the result has no rate of its own. Epochs are the samples.
    The results of fio and IOR have no such tables, and get `io_stats` from their samples.
    """
    if "io_stats" in result.tables:
        return result
    if rows := list(job_rows(result)):
        return replace(result, tables={**result.tables, "io_stats": columns_of(rows)})
    if not any(name in result.tables for name in _INPUTS):
        return result
    stats, timeline, warnings = analyse(result.tables, config.io)
    tables = dict(result.tables)
    if stats:
        tables["io_stats"] = columns_of(stats)
    if len(timeline["at"]):
        tables["io_timeline"] = timeline
    return replace(
        result,
        samples=_with_headlines(result, stats),
        tables=tables,
        problems=[*result.problems, *(Problem("warning", "", warning) for warning in warnings)],
    )


def _with_headlines(result: Result, stats: list[IoStat]) -> Samples:
    """Loading times and disk figures stay out: prefetching and caches swing them while the run is as fast."""
    measures = result.samples.measures
    kinds = [row for row in stats if row["kind"] and not row["phase"]]
    epochs = [row for row in kinds if row["epoch"] is not None]
    if not epochs:
        return result.samples
    builder = SampleBuilder()
    for index, m in enumerate(measures):
        builder.add(
            m.benchmark, m.metric, result.samples.of(index), m.unit, m.better, dict(m.params), m.aggregated
        )
    first = measures[0] if measures else Measure(result.format, (), "", None, None)
    own, has_rate = {m.metric for m in measures}, any(m.unit in ("1/s", "bytes/s") for m in measures)

    def add(row: IoStat, statistic: Statistic, better: Better) -> None:
        metric = f"{row['kind']}_{row['metric']}_{statistic}".removesuffix("_mean")
        if metric not in own:
            builder.add(first.benchmark, metric, [row[statistic]], row["unit"], better, dict(first.params))

    for row in epochs:
        if row["metric"] == "sample_latency":
            add(row, "median", "lower")
            if row["count"] >= _STEPS_FOR_A_TAIL:
                add(row, "p99", "lower")
        elif row["metric"] in FIGURES and not has_rate:
            add(row, "mean", "higher")
    return builder.build()
