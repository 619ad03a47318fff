"""The I/O runs under a path, read and analysed without a lake."""

from collections.abc import Sequence
from datetime import datetime
from typing import TypedDict

from benchlake import readers
from benchlake.config import Config
from benchlake.errors import InputError, UnknownFormat
from benchlake.io.enrich import enrich
from benchlake.results import Result
from benchlake.tables.io import IoStat
from benchlake.tables.runs import ProblemRow


class IoRun(TypedDict):
    source: str
    format: str
    host: str | None
    benchmark: str | None
    params: dict[str, str]
    started_at: datetime | None
    stats: list[IoStat]
    problems: list[ProblemRow]


def read_io_runs(
    location: str, config: Config, devices: Sequence[str] = ()
) -> tuple[list[IoRun], list[InputError]]:
    """The runs as `benchlake io --json` prints them, and the inputs that failed. Raises if no run is left."""
    if devices:
        config = config.model_copy(update={"io": config.io.model_copy(update={"devices": list(devices)})})
    runs: list[IoRun] = []
    failures: list[InputError] = []
    found = readers.discover(location, config.read)
    for item in [item for item in found if item.named] or found:
        try:
            results = readers.read(readers.load(item, config.read), config.read)
        except InputError as error:
            results = readers.salvage(error)
            if item.named or not isinstance(error, UnknownFormat):
                failures.append(error)
        enriched = (enrich(result, config) for result in results)
        runs += [_described(item.location, result) for result in enriched if "io_stats" in result.tables]
    if not runs:
        raise failures[0] if failures else InputError(location, "holds no output of DLIO, fio, IOR or iostat")
    return runs, failures


def _described(source: str, result: Result) -> IoRun:
    measures = result.samples.measures if "io_phases" in result.tables else []
    return {
        "source": source,
        "format": result.format,
        "host": result.host,
        "benchmark": measures[0].benchmark if measures else None,
        "params": dict(measures[0].params) if measures else {},
        "started_at": result.started_at,
        "stats": result.rows("io_stats"),
        "problems": [
            ProblemRow(kind=kind, benchmark=name, message=text) for kind, name, text in result.problems
        ],
    }
