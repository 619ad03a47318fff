"""github-action-benchmark. Its custom JSON has no direction, which is a setting of the workflow."""

import re
from collections.abc import Iterator
from typing import Any

from benchlake.readers.formats.reader import JsonReader, each
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import facts, first_row, moment, number
from benchlake.readers.parsing.quantities import parse_unit
from benchlake.readers.parsing.shapes import shape
from benchlake.results import Better, Problem, Result, SampleBuilder

_OF_A_TABLE = ("metric", "date", "timestamp", "commit", "better", "params")
_ROWS = shape([{"name": str, "unit": str | None, "value": Any}])


def _is_custom(value: Any) -> bool:
    keys = first_row(value).keys()
    return keys >= {"name", "unit", "value"} and keys.isdisjoint(_OF_A_TABLE)


def _from_rows(rows: list[dict[str, Any]], document: Document) -> Result:
    builder = SampleBuilder()
    units: dict[str, str | None] = {}
    for row in rows:
        name, unit = row["name"], parse_unit(row["unit"] or "")
        value = number(row["value"], name) * unit.factor
        builder.add(name, _metric_for(name, unit.name, units), [value], unit.name)
    return Result(CUSTOM.FORMAT, builder.build())


def _metric_for(name: str, unit: str | None, first_units: dict[str, str | None]) -> str:
    """`value`, unless the name came before in another kind of unit: seconds and bytes must stay apart."""
    return "value" if first_units.setdefault(name, unit) == unit else f"value ({unit or 'no unit'})"


_CUSTOM_MARKS = [("[", '"name"', '"unit"', '"value"')]
CUSTOM = JsonReader("github-action-benchmark-custom", _CUSTOM_MARKS, _is_custom, _ROWS, each(_from_rows))


# Its history (`data.js`, or its external JSON file): one result for each entry.

_STATED: dict[str, Better] = {"customBiggerIsBetter": "higher", "customSmallerIsBetter": "lower"}
_ENTRY = {"benches": [{"name": str, "unit?": str, "value": Any}], "commit?": dict, "tool?": str}
_HISTORY = shape({"entries": {str: [_ENTRY]}})


def _is_history(value: Any) -> bool:
    entries = value.get("entries") if isinstance(value, dict) else None
    return isinstance(entries, dict) and ("lastUpdate" in value or "benches" in str(entries)[:100_000])


def _from_histories(histories: list[dict[str, Any]], document: Document) -> list[Result]:
    return [
        _from_entry(suite, entry, document)
        for history in histories
        for suite, entries in sorted(history["entries"].items())
        for entry in entries
    ]


def _measurements(entry: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], bool]]:
    """Each bench with its benchmark's name, and whether it is an aggregate.

    Google Benchmark's aggregates are listed among the repetitions. Its median counts only in their absence.
    """
    names = {bench["name"] for bench in entry["benches"]}
    for bench in entry["benches"]:
        name = bench["name"]
        stem, _, ending = name.rpartition("_")
        has_aggregates = {f"{stem}_mean", f"{stem}_stddev"} <= names
        if entry.get("tool") != "googlecpp":
            yield name, bench, False
        elif has_aggregates and ending == "median" and stem not in names:
            yield stem, bench, True
        elif not (ending in ("BigO", "RMS") or (has_aggregates and f"{name}_mean" not in names)):
            yield name, bench, False


def _from_entry(suite: str, entry: dict[str, Any], document: Document) -> Result:
    builder = SampleBuilder()
    units: dict[str, str | None] = {}
    problems: list[Problem] = []
    stated = _STATED.get(entry.get("tool", ""))
    for name, bench, aggregated in _measurements(entry):
        # A Go line with several metrics keeps the others inside the first one's unit.
        unit = parse_unit(re.split(r"\t|\s+(?=[\d.]+ )", bench.get("unit") or "")[0])
        value = number(bench["value"], f"{name} in {suite}") * unit.factor
        # The workflow states one direction for the whole file, so a unit knows better.
        better = unit.better or stated
        if stated not in (None, better):
            message = f"{entry['tool']} contradicts the unit {bench['unit']}, so {better} counts as better"
            problems.append(Problem("warning", name, f"{message}; [better] overrules that"))
        metric = _metric_for(name, unit.name, units)
        builder.add(name, metric, [value], unit.name, better, {"suite": suite}, aggregated)
    commit = entry.get("commit") or {}
    labels = {"suite": suite, "commit": commit.get("id")}
    return Result(
        HISTORY.FORMAT,
        builder.build(),
        started_at=moment(entry.get("date"), document.settings, problems),
        labels=facts(labels),
        commit_time=moment(commit.get("timestamp"), document.settings, problems),
        info=facts(entry, ["tool"]),
        problems=problems,
    )


_HISTORY_MARKS = [('"entries"', '"benches"'), ("BENCHMARK_DATA", '"lastUpdate"')]
HISTORY = JsonReader("github-action-benchmark", _HISTORY_MARKS, _is_history, _HISTORY, _from_histories)
