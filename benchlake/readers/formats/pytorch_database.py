"""Records for PyTorch's benchmark database, schema v3, as a list or one on each line."""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Any

from benchlake.readers.formats.figures import LOWER, Figures
from benchlake.readers.formats.naming import model_name
from benchlake.readers.formats.reader import RecordsReader
from benchlake.readers.formats.serving import request_counts
from benchlake.readers.formats.table import names
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import facts, first_record, first_row, moment
from benchlake.readers.parsing.quantities import Unit, parse_unit
from benchlake.readers.parsing.shapes import shape
from benchlake.readers.settings import Settings, settings, split_settings, without
from benchlake.results import Problem, Result

FORMAT = "pytorch-database"
_PART = {"name?": str, "extra_info?": dict}
_METRIC = {"name": str, "benchmark_values?": list, "extra_info?": dict}
_RECORD = {"benchmark": _PART, "model?": _PART, "metric": _METRIC, "inputs?": {str: _PART}}
_SHAPE = shape([{**_RECORD, "dependencies?": {str: dict}}])
# vLLM lists all of its arguments in a record, and ExecuTorch its device.
_NESTED = dict.fromkeys((
    "batch_size", "input_len", "output_len", "num_prompts", "request_rate", "max_concurrency", "dataset_name",
    "random_input_len", "random_output_len", "tensor_parallel_size", "dtype", "quantization", "device_name",
), ())  # fmt: skip
_JOB = ("head_sha", "workflow_id", "job_id", "run_attempt")


def fits(value: Any) -> bool:
    record = first_record(value)
    return isinstance(record.get("benchmark"), dict) and isinstance(record.get("metric"), dict)


def _results(records: list[dict[str, Any]], document: Document) -> list[Result]:
    jobs = defaultdict(list)
    for record in records:
        params, config = _setup(record)
        jobs[str(facts(record, _JOB)), tuple(config.items())].append((record, params))
    return [_result(job, dict(config), document) for (_, config), job in jobs.items()]


def _unit(metric: dict[str, Any]) -> Unit:
    """The schema has no place for one, so writers put it in the name or in `extra_info`."""
    meaning = names.meaning_of(metric["name"])
    unit = parse_unit(str((metric.get("extra_info") or {}).get("unit") or meaning.unit))
    if metric["name"].endswith("instruction_count"):
        return LOWER
    return unit._replace(better=meaning.better if meaning.unit else unit.better or meaning.better)


def _setup(record: dict[str, Any]) -> Settings:
    benchmark, model = record["benchmark"], record.get("model") or {}
    given: dict[str, Any] = {}
    listed: dict[str, Any] = {}
    for key, value in ((benchmark.get("extra_info") or {}) | (model.get("extra_info") or {})).items():
        with suppress(TypeError, ValueError, RecursionError):
            value = json.loads(value) if str(value).startswith("{") else value
        if isinstance(value, dict):
            listed |= value
        else:
            given[key] = value
    if "args" not in (benchmark.get("extra_info") or {}):  # else it is vLLM's, and holds more results
        notes = without(record["metric"].get("extra_info") or {}, ["unit"])
        given |= {key: value for key, value in notes.items() if isinstance(value, str | int)}
    for name, one in (record.get("inputs") or {}).items():
        described = {"dtype": one.get("dtype"), **(one.get("extra_info") or {})}
        given |= {f"{name} {key}": str(value or "") for key, value in described.items()}
    given |= settings({key: benchmark.get(key) for key in ("mode", "dtype")})
    given |= settings({"benchmark": benchmark.get("name"), "backend": model.get("backend")})
    nested, own = split_settings(listed, _NESTED, lists_all=True), split_settings(given, {})
    return Settings(nested.params | own.params, nested.config | own.config)


def _failure(metric: dict[str, Any]) -> str:
    """PyTorch's dynamo suite writes a crashed model as zeros, and the verdict on its accuracy as text."""
    name, values = metric["name"], metric.get("benchmark_values") or []
    if name in ("speedup", "abs_latency") and 0 in values:
        return f"its {name} is 0, as for a model that crashed"
    if name == "accuracy":
        verdicts = str((metric.get("extra_info") or {}).get("benchmark_values") or "pass").strip("[]'")
        return "" if verdicts.startswith("pass") else f"its accuracy check says {verdicts[:100]}"
    return "its job reports a failure" if name == "FAILURE_REPORT" else ""  # ExecuTorch's


def _result(job: list[tuple[Any, dict[str, str]]], config: dict[str, str], document: Document) -> Result:
    figures, first = Figures(), job[0][0]
    problems: list[Problem] = []
    failed, served = [], {}
    for record, params in job:
        metric = record["metric"]
        name = model_name((record.get("model") or {}).get("name") or record["benchmark"].get("name") or "")
        if why := _failure(metric):
            problems.append(Problem("failed", name, why))
            failed.append((name, params))
        elif not names.is_spread(metric["name"]):
            values = metric.get("benchmark_values") or []
            figures.repetitions(name, params, metric["name"], values, _unit(metric))
        if "args" in (record["benchmark"].get("extra_info") or {}):
            served[name, tuple(params.items())] = request_counts(metric.get("extra_info") or {})
    for (name, pairs), counts in served.items():
        problems += figures.requests(name, dict(pairs), *counts)
    for name, params in failed:
        figures.drop(name, params)
    runner, dependencies = first_row(first.get("runners")), first.get("dependencies") or {}
    versions = {name: one.get("version") or one.get("sha") for name, one in dependencies.items()}
    return Result(
        FORMAT,
        figures.build(),
        moment(first.get("timestamp"), document.settings, problems),
        labels=settings({"commit": first.get("head_sha"), "branch": _branch(first.get("head_branch"))}),
        environment=facts(runner, ("type", "cpu_info", "gpu_info", "gpu_count")) | facts(versions),
        config=config,
        problems=problems,
    )


def _branch(reference: Any) -> str:
    return str(reference or "").removeprefix("refs/heads/")


READER = RecordsReader(FORMAT, [('"benchmark"', '"benchmark_values"')], fits, _SHAPE, _results)
