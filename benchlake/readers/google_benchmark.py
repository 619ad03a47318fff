"""Google Benchmark's JSON (`--benchmark_format=json`, `--benchmark_out`)."""

import re
from collections.abc import Mapping
from typing import Any

from benchlake.config.reading import ReadSettings
from benchlake.errors import InputError
from benchlake.readers.base import Document
from benchlake.readers.google_rows import Collector, mark_aggregates
from benchlake.results import Result

FORMAT = "google-benchmark"
# pytest-benchmark and pyperf have "benchmarks" too, but with objects and lists inside each.
_FLAT_FIRST_ROW = re.compile(
    rb'"benchmarks"\s*:\s*\[\s*\{(?=[^{}]{0,9999}?"name")(?:[^"{}\[]++|"(?:[^"\\]++|\\.)*+")*+\}'
)


def fits(value: Any) -> bool:
    rows = value.get("benchmarks") if isinstance(value, dict) else None
    if not isinstance(rows, list):
        return False
    first = rows[0] if rows and isinstance(rows[0], dict) else {}
    if "stats" in first or "runs" in first:
        return False
    return "context" in value or ("name" in first and any(type(v) in (int, float) for v in first.values()))


def recognise(document: Document) -> bool:
    head = document.utf8[: 1 << 16]
    if b'"context"' in head and (b'"num_cpus"' in head or b'"host_name"' in head):
        if _FLAT_FIRST_ROW.search(head):
            return True
        return document.holds_json(fits)
    if document.mentions('"machine_info"') or document.mentions('"runs"', '"metadata"'):
        return False
    return document.holds_json(fits, '"benchmarks"')


def read(document: Document) -> list[Result]:
    return [
        result
        for value in document.json_documents
        if fits(value)
        for result in results_from_dict(value, document.name, document.settings)
    ]


def results_from_dict(
    report: Mapping[str, Any], name: str = "report", settings: ReadSettings | None = None
) -> list[Result]:
    """The one result in a parsed report, which is left unchanged. Errors call it `name`."""
    rows = report.get("benchmarks") if isinstance(report, Mapping) else None
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError(name, 'a Google Benchmark report needs "benchmarks": a list of objects')
    context = report.get("context")
    collector = Collector()
    try:
        if not all("run_type" in row for row in rows):
            rows = [dict(row) for row in rows]
            mark_aggregates(rows)
        collector.add_rows(rows)
        return [
            collector.result(FORMAT, context if isinstance(context, dict) else {}, settings or ReadSettings())
        ]
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(name, str(error), "benchmarks") from error
