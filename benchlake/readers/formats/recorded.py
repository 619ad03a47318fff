"""The files that `benchlake.record` saves."""

from typing import Any

from benchlake.metrics.recording import LABELS, MARK, VERSION
from benchlake.readers.formats.figures import Figures
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import moment
from benchlake.readers.parsing.quantities import parse_unit
from benchlake.readers.parsing.shapes import BadContent, shape
from benchlake.results import Better, Problem, Result

FORMAT = "benchlake-record"
_SERIES = {"name": str, "metric": str, "values": list, "unit": str, "better": Better, "params": {str: str}}
_SHAPE = shape({**_SERIES, "time": str, "host": str, "labels": {str: str}, "environment": {str: str}})


def fits(value: Any) -> bool:
    return isinstance(value, dict) and MARK in value


def recognise(document: Document) -> bool:
    return document.holds_json(fits, f'"{MARK}"')


def read(document: Document) -> list[Result]:
    if any(fits(value) and value[MARK] not in (VERSION, str(VERSION)) for value in document.json_documents):
        raise BadContent("its format needs a newer benchlake", MARK)
    return [_result(saved, document) for saved in document.json_of(fits, _SHAPE)]


def _result(saved: dict[str, Any], document: Document) -> Result:
    figures, name, unit = Figures(), saved["name"], parse_unit(saved["unit"])
    unit = unit._replace(better=saved["better"] or unit.better)
    figures.repetitions(name, saved["params"], saved["metric"], saved["values"], unit)
    samples = figures.build()
    problems = [] if samples.measures else [Problem("failed", name, "none of its values is finite")]
    return Result(
        FORMAT,
        samples,
        moment(saved["time"], document.settings, problems),
        labels={label: value for label, value in saved["labels"].items() if label in LABELS},
        host=saved["host"] or None,
        environment=saved["environment"],
        problems=problems,
    )
