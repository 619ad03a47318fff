"""pytest-benchmark's JSON (`--benchmark-json`, `--benchmark-save`)."""

from typing import Any

from benchlake.readers.formats.reader import JsonReader, each
from benchlake.readers.formats.table import names
from benchlake.readers.outputs import is_output
from benchlake.readers.parsing.cells import is_number
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import facts, first_row, median_or_mean, moment, numbers
from benchlake.readers.parsing.quantities import parse_unit
from benchlake.readers.parsing.shapes import check, shape
from benchlake.readers.settings import config_of, is_setting
from benchlake.results import UNCOMMITTED, Output, Problem, Result, SampleBuilder, output_tables

FORMAT = "pytest-benchmark"
_PLACEHOLDERS = (None, "", "unversioned", "unknown", "(unknown)", "(detached head)")
_MACHINE = ("machine", "python_compiler", "python_implementation", "python_version", "release", "system")
_BENCHMARK = {"name?": str, "fullname?": str, "stats": {"data?": list}, "options?": dict, "extra_info?": dict}
_SHAPE = shape({"benchmarks": [_BENCHMARK], "machine_info?": dict, "commit_info?": dict})
_NAMED = shape({"name": str})


def fits(value: Any) -> bool:
    return isinstance(value, dict) and (
        "stats" in first_row(value.get("benchmarks")) or {"machine_info", "benchmarks"} <= value.keys()
    )


def _result(report: dict[str, Any], document: Document) -> Result:
    builder = SampleBuilder()
    problems: list[Problem] = []
    outputs: list[Output] = []
    setups: list[dict[str, Any]] = []
    for row in report["benchmarks"]:
        name, stats = row.get("fullname") or check(row, _NAMED)["name"], row["stats"]
        data = stats.get("data")  # already per iteration
        if data and isinstance(data[-1], str) and not is_number(data[-1]):
            problems.append(Problem("warning", name, "its data was shortened by hand, so the median is used"))
            data = None
        values = numbers(data, name) if data else [median_or_mean(stats, name)]
        builder.add(name, "time", values, "s", "lower", aggregated=not data)
        others = {}
        for key, value in sorted((row.get("extra_info") or {}).items()):
            if is_output(key):
                outputs.append(Output(name, (), key, str(value)))
            elif not _add_extra(builder, name, key, value):
                others[key] = value
        setups += (row.get("options") or {}, others, _hidden_params(row))
    machine, commit = report.get("machine_info") or {}, report.get("commit_info") or {}
    cpu = machine["cpu"] if isinstance(machine.get("cpu"), dict) else {}
    cpu = {"cpu": cpu.get("brand_raw") or cpu.get("brand"), "cpu_count": cpu.get("count")}
    labels = {"commit": commit.get("id"), "branch": commit.get("branch")}
    if commit.get("dirty"):
        problems.append(Problem("warning", "", "the checkout had uncommitted changes"))
    return Result(
        FORMAT,
        builder.build(),
        started_at=moment(report.get("datetime"), document.settings, problems),
        labels={label: str(value) for label, value in labels.items() if value not in _PLACEHOLDERS},
        commit_time=moment(commit.get("time"), document.settings, problems),
        host=facts(machine, ["node"]).get("node"),
        environment={**facts(machine, _MACHINE), **facts(cpu), **facts(report, ["version"])},
        info=facts(commit, ["project"])
        | ({UNCOMMITTED: "says pytest-benchmark"} if commit.get("dirty") else {}),
        config=config_of(*setups),
        problems=problems,
        tables=output_tables(outputs),
    )


def _hidden_params(row: dict[str, Any]) -> dict[str, Any]:
    """The numbers that an id such as `small` stands for. Other values may be objects with their address."""
    given = row["params"] if isinstance(row.get("params"), dict) else {}
    shown = str(row.get("param"))
    return {key: one for key, one in given.items() if isinstance(one, int | float) and str(one) not in shown}


def _add_extra(builder: SampleBuilder, name: str, key: str, value: Any) -> bool:
    """False if this entry of `extra_info` is no figure. Its name gives the unit, as a table's column does."""
    meaning, values = names.meaning_of(key), value if isinstance(value, list) else [value]
    is_quoted = meaning.unit and str(value).replace(".", "", 1).isdecimal()
    if not (is_quoted or all(type(one) in (int, float) for one in values)) or not is_setting(key):
        return False
    if not names.is_spread(key):
        unit = parse_unit(meaning.unit)
        builder.add(name, f"extra_info.{key}", numbers(values, key, unit.factor), unit.name, meaning.better)
    return True


READER = JsonReader(FORMAT, [('"machine_info"',), ('"benchmarks"', '"stats"')], fits, _SHAPE, each(_result))
