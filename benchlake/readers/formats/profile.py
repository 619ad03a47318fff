"""The JSON file that a pipeline profile or the built-in suite saves."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec

from benchlake.readers.formats.reader import has_keys
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.shapes import BadContent, convert, shape
from benchlake.results import Columns, Problem, Result, SampleBuilder, Saved

FORMAT = "benchlake-profile"
_MARK = "benchlake_profile"
_is_profile = has_keys(_MARK)
_VERSION = 1
_LABELS = ("suite", "variant", "commit", "branch", "machine", "versus")
_TABLES = ("latencies", "fingerprints", "io_phases", "io_steps", "io_devices", "io_cpu")
_TIMES = ("at", "started_at", "ended_at")
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
_Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e12)]


class _SavedEdge(msgspec.Struct):
    """Checked in full, because reports draw from these rows."""

    pipeline: str
    stage: str
    position: _Count
    op: str
    inputs: list[str]
    parallel: _Count
    background: bool
    count: _Count
    bytes: _Count
    mean: _Seconds | None
    p50: _Seconds | None
    p90: _Seconds | None
    p99: _Seconds | None
    max: _Seconds | None
    own_mean: _Seconds | None
    own_total: _Seconds
    share: Annotated[float, msgspec.Meta(ge=0, le=1)]
    bottleneck: bool


_LATENCIES = shape({"tables": {"latencies?": [_SavedEdge]}})


def recognise(document: Document) -> bool:
    return document.holds_json(_is_profile, f'"{_MARK}"')


def read(document: Document) -> list[Result]:
    return [_result(content, document) for content in filter(_is_profile, document.json_documents)]


def _result(content: dict[str, Any], document: Document) -> Result:
    if content[_MARK] != _VERSION:
        raise document.error(f"profile format {content[_MARK]!r} needs a newer benchlake", _MARK)
    try:
        file = convert(content, Saved)
        _check_order(convert(content, _LATENCIES)["tables"].get("latencies") or [])
    except BadContent as error:
        raise document.error(f"not a valid profile: {error}", error.place) from error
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


def _check_order(edges: list[_SavedEdge]) -> None:
    seen: set[tuple[str, str]] = set()
    for edge in sorted(edges, key=lambda edge: edge.position):
        inputs = {(edge.pipeline, name) for name in edge.inputs}
        if (edge.pipeline, edge.stage) in seen or not inputs <= seen:
            cause = f'the stage "{edge.stage}" is there twice, or before its inputs'
            raise BadContent(cause, "tables.latencies")
        seen.add((edge.pipeline, edge.stage))


def _columns(rows: Sequence[Mapping[str, Any]], table: str, document: Document) -> Columns:
    names = sorted({name for row in rows for name in row})
    columns = {name: [row.get(name) for row in rows] for name in names}
    for name in columns.keys() & _TIMES:
        with document.at(f"tables.{table}, {name}"):
            times = convert(columns[name], list[datetime | None])
        columns[name] = [time and _aware(time) for time in times]
    return columns


def _aware(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)
