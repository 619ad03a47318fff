"""pyperf's JSON, which pyperformance writes too."""

import re
from typing import Any

from benchlake.readers.formats.reader import JsonReader, each
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import facts, first_row, moment, numbers
from benchlake.readers.parsing.shapes import check, shape
from benchlake.readers.settings import config_of, without
from benchlake.results import Better, Problem, Result, SampleBuilder

FORMAT = "pyperf"
_UNITS: dict[str, tuple[str, str | None, Better]] = {
    "second": ("time", "s", "lower"),
    "byte": ("memory", "bytes", "lower"),
    "integer": ("value", None, None),
}
_ENVIRONMENT = (
    "aslr", "cpu_affinity", "cpu_config", "cpu_count", "cpu_model_name", "perf_version",
    "performance_version", "platform", "python_cflags", "python_compiler", "python_implementation",
    "python_version",
)  # fmt: skip
_NO_CONFIG = re.compile(
    r"name|unit|duration|uptime|loops|warmups|tags|hostname|runnable_threads|python_executable|cpu_(?:freq|temp)"
    r"|(?:boot|commit|load_avg|(?:re)?calibrate|mem)_\w+|command_max_rss"
)
_BENCHMARK = {"runs": [{"metadata?": dict}], "metadata?": dict, "common_metadata?": dict}
_SHAPE = shape({"benchmarks": [_BENCHMARK], "metadata?": dict})
_METADATA = shape({"name": str, "unit?": str})


def fits(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(first_row(value.get("benchmarks")).get("runs"), list)


def _result(suite: dict[str, Any], document: Document) -> Result:
    builder = SampleBuilder()
    runs: list[dict[str, Any]] = []
    for benchmark in suite["benchmarks"]:
        # Whatever all runs or all benchmarks share is written once, a level up.
        own = benchmark.get("common_metadata", benchmark.get("metadata"))
        shared = (suite.get("metadata") or {}) | (own or {})
        for run in benchmark["runs"]:
            runs.append(metadata := check(shared | (run.get("metadata") or {}), _METADATA))
            name, unit = metadata["name"], metadata.get("unit", "second")
            metric, base, better = _UNITS.get(unit, ("value", str(unit), None))
            builder.add(name, metric, numbers(run.get("values", run.get("samples", [])), name), base, better)
    first = runs[0] if runs else {}
    left_out = [*_ENVIRONMENT, *filter(_NO_CONFIG.fullmatch, set().union(*runs))]
    problems: list[Problem] = []
    labels = {"commit": first.get("commit_id"), "branch": first.get("commit_branch")}
    return Result(
        FORMAT,
        builder.build(),
        started_at=moment(first.get("date"), document.settings, problems),
        labels=facts(labels),
        commit_time=moment(first.get("commit_date"), document.settings, problems),
        host=facts(first, ["hostname"]).get("hostname"),
        environment=facts(first, _ENVIRONMENT),
        config=config_of(*(without(run, left_out) for run in runs)),
        info=facts(first, ("cpu_freq", "cpu_temp", "load_avg_1min", "python_executable")),
        problems=problems,
    )


READER = JsonReader(FORMAT, [('"benchmarks"', '"runs"')], fits, _SHAPE, each(_result))
