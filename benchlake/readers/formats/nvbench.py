"""NVBench's `--json`."""

import re
from typing import Any

from benchlake.readers.formats.figures import BYTES, RATE, SECONDS, Figures
from benchlake.readers.formats.reader import JsonReader, each
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import first_row, number
from benchlake.readers.parsing.quantities import Unit
from benchlake.readers.parsing.shapes import shape
from benchlake.readers.settings import config_of, settings, without
from benchlake.results import Problem, ProblemKind, Result

FORMAT = "nvbench"
_VALUES = [{"name": str, "type": str, "value": str | int | float}]
_STATE = {"axis_values?": _VALUES, "summaries?": [{"tag": str, "hint?": str, "data?": _VALUES}]}
_SHAPE = shape({"benchmarks": [{"name": str, "states?": [_STATE]}], "devices?": [{"id": Any, "name": str}]})
# Of NVBench's own summaries, the others are spreads, counts, clocks and sizes of inputs.
_FIGURE = re.compile(r"(?!nv/).*|nv/.*/(?:time/.*(?:mean|median)|bw/.*)|nv/cupti/(?!walltime|sample_size).*")
_NO_SETTINGS = ("name", "index", "devices", "axes", "states")
_UNITS = {
    "duration": SECONDS,
    "item_rate": RATE,
    "byte_rate": Unit("bytes/s", 1.0, "higher"),
    "bytes": BYTES._replace(better=None),
    "percentage": Unit("%", 100.0),
}


def fits(value: Any) -> bool:
    return isinstance(value, dict) and "states" in first_row(value.get("benchmarks"))


def _axis_value(axis: dict[str, Any]) -> Any:
    """Some versions write a float with 17 digits."""
    return number(axis["value"], axis["name"]) if axis["type"] == "float64" else axis["value"]


def _result(report: dict[str, Any], document: Document) -> Result:
    figures, problems = Figures(), []
    for benchmark in report["benchmarks"]:
        for state in benchmark.get("states") or []:
            if state.get("is_skipped"):
                reason = str(state.get("skip_reason"))
                kind: ProblemKind = "failed" if "Unexpected error" in reason else "skipped"
                problems.append(Problem(kind, benchmark["name"], f"{state.get('name')}: {reason}"))
            else:
                _add(figures, benchmark["name"], state)
    devices = {f"device {device['id']}": device["name"] for device in report.get("devices") or []}
    config = config_of(*(without(benchmark, _NO_SETTINGS) for benchmark in report["benchmarks"]))
    return Result(FORMAT, figures.build(), environment=devices, config=config, problems=problems)


def _add(figures: Figures, name: str, state: dict[str, Any]) -> None:
    axes = {axis["name"]: _axis_value(axis) for axis in state.get("axis_values") or []}
    params = settings({"Device": state.get("device"), **axes})
    for summary in state.get("summaries") or []:
        tag, unit = summary["tag"], _UNITS.get(summary.get("hint") or "", Unit(None))
        if tag.endswith("/bw/global/utilization"):
            unit = unit._replace(better="higher")
        for entry in summary.get("data") or [] if _FIGURE.fullmatch(tag) else []:
            if entry["name"] == "value" and entry["type"] != "string":
                figures.summary(name, params, tag, entry["value"], unit)


READER = JsonReader(FORMAT, [('"benchmarks"', '"states"')], fits, _SHAPE, each(_result))
