"""The JSON file that a pipeline profile or the built-in suite saves."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from benchlake.readers.base import Document
from benchlake.results import Better, Columns, Problem, Result, SampleBuilder

FORMAT = "benchlake-profile"
_MARK = "benchlake_profile"
_VERSION = 1
_LABELS = ("suite", "variant", "commit", "branch", "machine", "versus")
_TABLES = ("latencies", "fingerprints", "io_phases", "io_steps", "io_devices", "io_cpu")
_TIMES = ("at", "started_at", "ended_at")


class _Series(msgspec.Struct):
    benchmark: str
    metric: str
    values: list[float | None]
    unit: str | None = None
    better: Better = None
    params: dict[str, str] = {}


class _Edge(msgspec.Struct):
    """Checked in full, because reports draw from these rows."""

    pipeline: str
    stage: str
    position: int
    op: str
    inputs: list[str]
    parallel: int
    background: bool
    count: int
    bytes: int
    mean: float | None
    p50: float | None
    p90: float | None
    p99: float | None
    max: float | None
    own_mean: float | None
    own_total: float
    share: float
    bottleneck: bool


class _Latencies(msgspec.Struct):
    latencies: list[_Edge] = []


class _Checked(msgspec.Struct):
    tables: _Latencies


class _File(msgspec.Struct):
    started_at: datetime
    series: list[_Series]
    tables: dict[str, list[dict[str, Any]]]
    labels: dict[str, str] = {}
    host: str = ""
    environment: dict[str, str] = {}
    config: dict[str, str] = {}
    info: dict[str, str] = {}
    warnings: list[str] = []


def recognise(document: Document) -> bool:
    return document.holds_json(_is_profile, f'"{_MARK}"')


def read(document: Document) -> list[Result]:
    return [_result(content, document) for content in filter(_is_profile, document.json_documents)]


def _is_profile(content: Any) -> bool:
    return isinstance(content, dict) and _MARK in content


def _result(content: dict[str, Any], document: Document) -> Result:
    if content[_MARK] != _VERSION:
        raise document.error(f"profile format {content[_MARK]!r} needs a newer benchlake", _MARK)
    try:
        file = msgspec.convert(content, _File)
        msgspec.convert(content, _Checked)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at ")
        raise document.error(f"not a valid profile: {cause}", place.strip("`$.")) from error
    samples = SampleBuilder()
    for series in file.series:
        samples.add(series.benchmark, series.metric, series.values, series.unit, series.better, series.params)
    return Result(
        FORMAT,
        samples.build(),
        started_at=_aware(file.started_at),
        labels={name: value for name, value in file.labels.items() if name in _LABELS},
        host=file.host or None,
        environment=file.environment,
        config=file.config,
        info=file.info,
        problems=[Problem("warning", "", warning) for warning in file.warnings],
        tables={name: _columns(rows, name, document) for name in _TABLES if (rows := file.tables.get(name))},
    )


def _columns(rows: list[dict[str, Any]], table: str, document: Document) -> Columns:
    names = sorted({name for row in rows for name in row})
    columns = {name: [row.get(name) for row in rows] for name in names}
    for name in columns.keys() & _TIMES:
        try:
            times = msgspec.convert(columns[name], list[datetime | None])
        except msgspec.ValidationError as error:
            raise document.error(f"not a valid profile: {error}", f"tables.{table}, {name}") from error
        columns[name] = [time and _aware(time) for time in times]
    return columns


def _aware(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)
