"""airspeed velocity's results. Units and parameter names come from its `benchmarks.json`."""

import math
import re
from itertools import product
from typing import Any

from benchlake.readers.formats.reader import JsonReader, each
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import facts, first_row, moment, number, numbers
from benchlake.readers.parsing.quantities import Unit, parse_unit
from benchlake.readers.parsing.shapes import BadContent, check, shape
from benchlake.results import Problem, Result, SampleBuilder

FORMAT = "asv"
_BY_PREFIX = {
    "time": ("time", "seconds"),
    "timeraw": ("time", "seconds"),
    "mem": ("memory", "bytes"),
    "peakmem": ("peakmemory", "bytes"),
}
_SHA256 = re.compile("[0-9a-f]{64}")
_BY_BENCHMARK = {"started_at?": dict, "benchmark_version?": dict}
_SHAPE = shape({"params?": dict, "env_vars?": dict, "result_columns?": [str]} | _BY_BENCHMARK)
_COLUMNS = shape({"result?": list, "params?": [list], "samples?": list})
_DESCRIPTION = shape({"type?": str, "unit?": str, "param_names?": [str]})


def fits(value: Any) -> bool:
    return isinstance(value, dict) and "commit_hash" in value and isinstance(value.get("results"), dict)


def _columns(report: dict[str, Any], name: str) -> dict[str, Any]:
    entry = report["results"][name]
    if names := report.get("result_columns"):
        return dict(zip(names, check(entry, list), strict=False))
    columns = dict(entry) if isinstance(entry, dict) else {"result": entry}  # version 1
    if not columns.get("params"):
        for key in ("result", "samples"):
            value = columns.get(key)
            listed = isinstance(value, list) and (key == "result" or all(isinstance(v, list) for v in value))
            columns[key] = value if listed or value is None else [value]
    started_at, version = ((report.get(key) or {}).get(name) for key in ("started_at", "benchmark_version"))
    return {"started_at": started_at, "version": version, **columns}


def _result(report: dict[str, Any], document: Document) -> Result:
    companion = document.companions.get("benchmarks.json")
    described = first_row(companion.json_documents if companion else [])
    builder = SampleBuilder()
    problems: list[Problem] = []
    entries = {}
    for name in sorted(report["results"]):
        with document.at(name):
            entries[name] = check(_columns(report, name), _COLUMNS)
            problems += _add(builder, name, entries[name], check(described.get(name) or {}, _DESCRIPTION))
    if not described and any(columns.get("params") for columns in entries.values()):
        message = "benchmarks.json was not found one folder up, so parameters are named param1, param2..."
        problems.append(Problem("warning", "", message))
    starts = [
        number(columns["started_at"], name) for name, columns in entries.items() if columns.get("started_at")
    ]
    machine = report.get("params") or {}
    labels = {
        "commit": report["commit_hash"],
        "machine": machine.get("machine"),
        "variant": report.get("env_name"),
    }
    return Result(
        FORMAT,
        builder.build(),
        started_at=moment(min(starts, default=None), document.settings, problems),
        labels=facts(labels),
        commit_time=moment(report.get("date"), document.settings, problems),
        environment=facts(machine, machine.keys() - {"machine"}),
        config=facts(report.get("env_vars") or {}),
        problems=problems,
    )


def _meaning(name: str, description: dict[str, Any]) -> tuple[str, Unit]:
    kind, unit = _BY_PREFIX.get(name.rpartition(".")[2].partition("_")[0], ("track", ""))
    unit = description.get("unit", unit)
    return description.get("type") or kind, parse_unit("" if unit in ("unit", None) else unit)


def _add(
    builder: SampleBuilder, name: str, columns: dict[str, Any], description: dict[str, Any]
) -> list[Problem]:
    results, axes = columns.get("result"), columns.get("params") or []
    if results is None:
        return [Problem("failed", name, "asv recorded a failure")]
    if len(results) != math.prod(map(len, axes)):
        raise BadContent(f"it has {len(results)} results, which is not one for each set of parameters")
    metric, unit = _meaning(name, description)
    names = description.get("param_names") or []
    names = names if len(names) == len(axes) else [f"param{at + 1}" for at in range(len(axes))]
    all_samples = columns.get("samples") or []
    # The version is a hash of the benchmark's own code. asv never compares results of two versions.
    version = str(columns.get("version") or "")
    own = {"benchmark_version": version[:8] if _SHA256.fullmatch(version) else version} if version else {}
    problems = []
    for at, (value, chosen) in enumerate(zip(results, product(*axes), strict=True)):
        shown = f"{name}({', '.join(map(str, chosen))})" if chosen else name
        if value is None:
            problems.append(Problem("failed", name, f"asv recorded a failure of {shown}"))
        elif math.isnan(number(value, shown)):
            problems.append(Problem("skipped", name, f"asv skipped {shown}"))
        else:
            samples = all_samples[at] if at < len(all_samples) else None
            values = numbers(samples or [value], shown, unit.factor)
            params = dict(zip(names, chosen, strict=True)) | own
            builder.add(
                name, metric, values, unit.name, unit.better, params, metric == "time" and not samples
            )
    return problems


READER = JsonReader(FORMAT, [('"commit_hash"', '"results"')], fits, _SHAPE, each(_result))
