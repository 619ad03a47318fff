"""AIPerf and GenAI-Perf, whose exports have one layout. A metric has one name in every export and version."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from benchlake.errors import UnknownFormat
from benchlake.readers.formats.figures import HIGHER, Figures, rough_length
from benchlake.readers.formats.naming import model_name, name_in_path, path_parts
from benchlake.readers.formats.reader import JsonReader, Reader, RecordsReader, each, has_keys
from benchlake.readers.parsing.cells import decimal_mark, parse_number
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import facts, first_record, moment, number
from benchlake.readers.parsing.quantities import Unit, parse_unit
from benchlake.readers.parsing.shapes import shape
from benchlake.readers.parsing.sheets import has_header, sheets
from benchlake.readers.settings import config_of, settings, split_settings, without
from benchlake.results import Problem, Result

_USUAL_FILE = "profile_export"
_STATISTICS = ("avg", "p50", "p90", "p95", "p99")
_RENAMED = {"ttft": "time_to_first_token", "ttst": "time_to_second_token"}


def _metric_name(tag_or_heading: str) -> str:
    name = re.sub(r"\W+", "_", tag_or_heading.lower()).strip("_")
    return _RENAMED.get(name, name)


def _unit_of(metric: str, spelt: str) -> Unit | None:
    """Times and rates are figures. Token counts, time stamps and the duration describe the load."""
    unit = parse_unit(spelt)
    describes_load = metric.endswith("timestamp") or metric == "benchmark_duration"
    return unit if unit.name in ("s", "1/s") and not describes_load else None


def _rough_lengths(means: Mapping[str, float]) -> dict[str, str]:
    """From the metrics' means, for an export that does not say which lengths were asked for."""
    lengths = {f"{way}_len": means.get(f"{way}_sequence_length", 0) for way in ("input", "output")}
    return settings({name: rough_length(mean) for name, mean in lengths.items()})


def _request_counts(means: Mapping[str, float]) -> tuple[float, float]:
    """Those that succeeded and those that failed or were cancelled. A count of 0 is not written."""
    failed = means.get("error_request_count", 0)
    none_succeeded = failed and "request_latency" not in means
    return means.get("request_count", 0 if none_succeeded else math.nan), failed


def _pass_over_phase(document: Document) -> None:
    """AIPerf also exports each phase, the warm-up too, and only the path says so."""
    *_, above, _, file = ("", "", *path_parts(document))
    if above == "phases" and file.startswith(_USUAL_FILE):
        raise UnknownFormat(document.name, "one phase of an AIPerf run; read the export beside phases/")


# `profile_export_aiperf.json` and `profile_export_genai_perf.json`.

_EXPORT = shape({"records?": dict, "input_config?": dict, "error_summary?": [dict]})
# Every version nests its settings differently. Each is found by how its path of keys ends.
_MODELS = ("model_names", "models.items.name", "input_config.model")
_PARAMS = {
    "endpoint": ("endpoint.type", "endpoint_type"),
    "concurrency": ("concurrency",),
    "request_rate": ("request_rate", "phases.rate"),
    "input_tokens": ("input_tokens.mean", "synthetic_tokens.mean", "synthetic_input_tokens_mean", "isl.mean"),
    "output_tokens": ("output_tokens.mean", "output_tokens_mean", "osl.mean"),
    "batch_size": ("batch_size",),
    "streaming": ("streaming",),
    "users": ("users", "num_users"),
    "arrival": ("phases.type", "request_rate_mode", "arrival_pattern"),
    "dataset": ("datasets.dataset", "public_dataset", "input_dataset"),
}
_DEFAULTS = {
    "arrival": ("concurrency", "concurrency_burst", "poisson"),
    "streaming": ("False",),
    "batch_size": ("1",),
}
_REPORTING = re.compile(
    r"\.(?:artifacts|output|logging|otel|mlflow|wandb|gpu_telemetry|server_metrics|headers?)\b"
    r"|\.(?:cli_command|benchmark_id|artifact_dir|profile_export_file|phases\.(?:name|kind))$"
)


def _is_export(value: Any) -> bool:
    if not isinstance(value, dict) or "input_config" not in value:
        return False
    return "records" in value or "request_latency" in value or "error_summary" in value


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    """Each single value with its path of keys. Warm-up phases are no part of the result."""
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item, path)
    elif not isinstance(value, dict):
        yield from settings({path: value}).items()
    elif not value.get("exclude_from_results") and "warmup" not in (value.get("name"), value.get("kind")):
        for key, item in sorted(value.items()):
            yield from _leaves(item, f"{path}.{key}")


def _from_export(export: dict[str, Any], document: Document) -> Result:
    leaves = list(_leaves(export["input_config"], ".input_config"))

    def take(endings: tuple[str, ...]) -> list[str]:
        dotted = tuple(f".{ending}" for ending in endings)
        taken = [value for path, value in leaves if path.endswith(dotted)]
        leaves[:] = [leaf for leaf in leaves if not leaf[0].endswith(dotted)]
        return list(dict.fromkeys(taken))

    models = take(_MODELS)
    name = ", ".join(map(model_name, models)) or name_in_path(document, _USUAL_FILE)
    params, _ = split_settings({param: take(endings) for param, endings in _PARAMS.items()}, _DEFAULTS)
    others = [
        {path.removeprefix(".input_config."): one} for path, one in leaves if not _REPORTING.search(path)
    ]
    records = export.get("records") or export
    metrics = {_metric_name(tag): one for tag, one in sorted(records.items()) if isinstance(one, dict)}
    means = {metric: number(one["avg"], metric) for metric, one in metrics.items() if "avg" in one}
    params |= without(_rough_lengths(means), (param.replace("_tokens", "_len") for param in params))
    figures = Figures()
    for metric, statistics in metrics.items():
        if unit := _unit_of(metric, str(statistics.get("unit"))):
            for statistic in _STATISTICS:
                figures.summary(name, params, f"{metric} {statistic}", statistics.get(statistic), unit)
    if errors := sum(number(error.get("count"), "errors") for error in export.get("error_summary") or []):
        means.setdefault("error_request_count", errors)
    problems = figures.requests(name, params, *_request_counts(means))
    if export.get("was_cancelled") or export.get("is_complete") is False:
        problems.append(Problem("invalid", name, "the run was stopped before its end"))
    return Result(
        JSON.FORMAT,
        figures.build(),
        moment(export.get("start_time"), document.settings, problems),
        environment=facts(export, ["aiperf_version"]),
        config=config_of({"models": models}, *others),
        problems=problems,
    )


class _ExportReader(JsonReader):
    def read(self, document: Document) -> list[Result]:
        _pass_over_phase(document)
        return super().read(document)


JSON = _ExportReader("aiperf", [('"unit"', '"avg"')], _is_export, _EXPORT, each(_from_export))


# `profile_export_aiperf.csv` and `profile_export_genai_perf.csv`: statistics, then a table of totals.

_HEADING = re.compile(r"(.*?)(?: ?\(([^()]*)\))?", re.DOTALL)


def _has_statistics(cells: list[str]) -> bool:
    return {"Metric", "avg", "p99"} <= set(cells)


def _is_header(cells: list[str]) -> bool:
    return "Metric" in cells


def _is_csv(document: Document) -> bool:
    if document.mentions("Metric,Value", "Error Request Count"):  # all that is left if every request failed
        return True
    return document.mentions("Request Latency (") and has_header(document, _has_statistics)


def _read_csv(document: Document) -> list[Result]:
    _pass_over_phase(document)
    means, timed = {}, []
    tables = [
        sheet
        for sheet in sheets(document, _is_header)
        if not any(column.startswith("GPU") for column in sheet.header)  # telemetry
    ]
    cells = [cell for sheet in tables for row in sheet.rows for cell in row]
    for sheet in tables:
        mark = decimal_mark(cells, sheet.separator, document.settings.decimal)
        for at, values in enumerate(sheet.rows):
            row = dict(zip(sheet.header, values, strict=True))
            row.setdefault("avg", row.get("Value"))
            heading, spelt = _HEADING.fullmatch(row["Metric"]).groups("")  # type: ignore[union-attr]
            metric = _metric_name(heading)
            with document.at(sheet.place(at)):
                if unit := _unit_of(metric, spelt.replace("per sec", "requests/sec")):
                    timed += [
                        (f"{metric} {key}", parse_number(row.get(key), mark)[0], unit) for key in _STATISTICS
                    ]
                if metric.endswith(("_count", "_length", "_latency")):
                    means[metric] = parse_number(row["avg"], mark)[0]
    name, params, figures = name_in_path(document, _USUAL_FILE), _rough_lengths(means), Figures()
    for metric, value, unit in timed:
        figures.summary(name, params, metric, value, unit)
    problems = figures.requests(name, params, *_request_counts(means))
    return [Result(CSV.FORMAT, figures.build(), problems=problems)]


CSV = Reader("aiperf-csv", _is_csv, _read_csv)


# AIPerf's `profile_export.jsonl`, with a line for each request.

_LENGTHS = ("input_sequence_length", "output_sequence_length")
_LOG = shape([{"metadata": dict, "metrics": {str: {"value": Any, "unit": str}}}])


def _is_request(value: Any) -> bool:
    record = first_record(value)
    return "metrics" in record and has_keys("record_processor_id")(record.get("metadata"))


def _is_warm_up(metadata: dict[str, Any]) -> bool:
    return "warmup" in (metadata.get("benchmark_phase"), metadata.get("credit_phase"))


def _mean(requests: list[dict[str, Any]], tag: str) -> float:
    values = [number(one["metrics"][tag]["value"], tag) for one in requests if tag in one["metrics"]]
    return sum(values) / max(len(values), 1)


def _from_log(every: list[dict[str, Any]], document: Document) -> list[Result]:
    name, figures = name_in_path(document, _USUAL_FILE), Figures()
    requests = [request for request in every if not _is_warm_up(request["metadata"])]
    succeeded = [request for request in requests if not request.get("error")]
    params = _rough_lengths({tag: _mean(succeeded, tag) for tag in _LENGTHS})
    for request in succeeded:
        for tag, figure in sorted(request["metrics"].items()):
            unit = _unit_of(metric := _metric_name(tag), figure["unit"])
            if unit and not isinstance(figure["value"], list):  # a list has a value for each chunk
                figures.repetitions(name, params, metric, [figure["value"]], unit)
    # The log has no last line, so only this shows that a run broke off.
    figures.summary(name, params, "logged_requests", len(requests), HIGHER)
    problems = figures.requests(name, params, len(succeeded), len(requests) - len(succeeded))
    first = every[0]["metadata"] if every else {}
    started_at = moment(
        first.get("request_start_ns") or first.get("timestamp_ns"), document.settings, problems
    )
    return [Result(REQUESTS.FORMAT, figures.build(), started_at, problems=problems)]


REQUESTS = RecordsReader("aiperf-requests", [('"record_processor_id"',)], _is_request, _LOG, _from_log)
