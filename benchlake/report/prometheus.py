"""The latest figures in Prometheus's text format, for node_exporter's textfile collector or a scrape."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily

from benchlake.judge.findings import Findings
from benchlake.lake.parquet import among, records
from benchlake.tables.changes import ChangeVerdict, IncidentStatus
from benchlake.tables.comparisons import VERDICTS
from benchlake.tables.runs import Track

_STATUSES: tuple[IncidentStatus, ...] = ("open", "suspected")
_VERDICTS: tuple[ChangeVerdict, ...] = ("regression", "improvement", "changed")
_SERIES_LABELS = ("series_id", *Track._fields, "benchmark", "params", "metric", "unit")


def to_prometheus(found: Findings) -> bytes:
    return generate_latest(SimpleNamespace(collect=lambda: [*_overview(found), *_series(found)]))


def _gauge(
    name: str, meaning: str, labels: Sequence[str], samples: Iterable[tuple[Sequence[str], float]]
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"benchlake_{name}", meaning, labels=labels)
    for values, figure in samples:
        family.add_metric(values, figure)
    return family


def _overview(found: Findings) -> Iterator[GaugeMetricFamily]:
    view, collection = found.view, found.collection
    for name, meaning, figure in (
        ("regressions", "Regressions that await triage.", found.judgement.regressions),
        ("failed_sources", "Sources that gave no usable result.", len(collection.failures)),
        ("failed_benchmarks", "Benchmarks that did not work.", len(found.broken)),
        ("missing_shards", "Shards of the night that gave nothing.", len(collection.missing_shards)),
    ):
        yield _gauge(name, meaning, (), [((), figure)])
    times = ((track, view.measured_at[track].timestamp()) for track in view.shown)
    yield _gauge("last_result_timestamp_seconds", "When the track was last measured.", Track._fields, times)
    incidents = (
        ((status, verdict), len(found.active(status, verdict)))
        for status in _STATUSES
        for verdict in _VERDICTS
    )
    yield _gauge("incidents", "Incidents that are not muted or expected.", ("status", "verdict"), incidents)
    counts = Counter(
        (row["verdict"], bool(row["provisional"])) for row in found.rows if row["kind"] == "baseline"
    )
    verdicts = (
        ((verdict, str(provisional).lower()), counts[verdict, provisional])
        for verdict in VERDICTS
        for provisional in (False, True)
    )
    yield _gauge(
        "verdicts", "Series by their verdict against the baseline.", ("verdict", "provisional"), verdicts
    )


def _series(found: Findings) -> Iterator[GaugeMetricFamily]:
    """A series that the latest run lacks is left out, so that its old value does not pass for new."""
    latest = records(among(found.view.series, "last_run_id", (run.run_id for run in found.runs)))
    for row in latest:
        row["params"] = ",".join(f"{name}={value}" for name, value in row["params"].items())
    values = (([row[label] or "" for label in _SERIES_LABELS], row["last_value"]) for row in latest)
    yield _gauge("value", "The series' latest figure, in its base unit.", _SERIES_LABELS, values)
    improvements = {
        (row["series_id"],): row["improvement"]
        for row in found.rows
        if row["kind"] == "baseline" and row["better"] and row["improvement"] is not None
    }
    meaning = "Relative change against the baseline; positive is better."
    yield _gauge("improvement_ratio", meaning, ("series_id",), sorted(improvements.items()))
