"""hyperfine's `--export-json`."""

from typing import Any

from benchlake.readers.formats.reader import JsonReader, each
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import first_row, median_or_mean, number, numbers
from benchlake.readers.parsing.shapes import shape
from benchlake.results import Problem, Result, SampleBuilder

FORMAT = "hyperfine"
_MASKED = (
    "memory was left out where hyperfine repeats the peak of an earlier command; "
    "to follow a command's memory, give it a hyperfine run of its own"
)
_COMMAND = {"command": str, "parameters?": dict, "exit_codes?": list}
_SHAPE = shape({"results": [_COMMAND]})


def fits(value: Any) -> bool:
    row = first_row(value.get("results")) if isinstance(value, dict) else {}
    return not (row.keys().isdisjoint(("command", "exit_codes")) or row.keys().isdisjoint(("times", "mean")))


def _result(report: dict[str, Any], document: Document) -> Result:
    builder = SampleBuilder()
    problems = []
    most_memory: float | None = None
    for row in report["results"]:
        name, params = row["command"], row.get("parameters") or {}
        times, memory = (numbers(row.get(key) or [], name) for key in ("times", "memory_usage_byte"))
        # hyperfine reports the peak of all the commands that it has run so far.
        if most_memory in memory:
            problems.append(Problem("warning", "", _MASKED))
            most_memory, memory = max(memory), []
        most_memory = max(memory, default=most_memory)
        codes = row.get("exit_codes") or []
        if failed := sum(code not in (0, "0") for code in codes):
            problems.append(Problem("failed", name, f"{failed} of {len(codes)} runs exited with an error"))
            continue
        builder.add(name, "times", times, "s", "lower", params)
        builder.add(name, "memory_usage_byte", memory, "bytes", "lower", params)
        summaries = {"user": row.get("user"), "system": row.get("system")}
        if not row.get("times"):
            summaries["times"] = median_or_mean(row, name)
        for metric, value in summaries.items():
            builder.add(name, metric, [number(value, name)], "s", "lower", params, aggregated=True)
    return Result(FORMAT, builder.build(), problems=problems)


READER = JsonReader(FORMAT, [('"results"', '"command"')], fits, _SHAPE, each(_result))
