"""The benchmarks of vLLM and SGLang. The second began as a copy of the first, so they name figures alike."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from benchlake.errors import UnknownFormat
from benchlake.readers.formats.apart import VARIES
from benchlake.readers.formats.figures import MILLISECONDS, RATE, SECONDS, Figures, rough_length
from benchlake.readers.formats.naming import model_name, name_in_path
from benchlake.readers.formats.reader import Reader, RecordsReader, each
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import facts, first_record, moment, number
from benchlake.readers.parsing.quantities import Unit
from benchlake.readers.settings import Defaults, Settings, config_of, settings, split_settings, without
from benchlake.results import Result

# Which keys of a report are figures and in what units, and which are settings.

_UNITS = (
    # The first versions of SGLang wrote milliseconds without saying so.
    (re.compile(r"(?:mean|median|p[\d.]+)_(?:\w+_ms|ttft|itl|e2e_latency)"), MILLISECONDS),
    (re.compile(r"\w+_(?:throughput|goodput|per_second)"), RATE),
    (re.compile(r"(?:(?:avg|total|prefill|median_decode)_)?latency|elapsed_time|last_ttft"), SECONDS),
)
_LOAD = re.compile(
    r"num_(?:prompts|requests)|request_rate|max_concurrency|burstiness|best_of|use_beam_search|batch_size"
    r"|successful_requests|(?:in|out)put_len|(?:ramp_up|random|sharegpt|gsp|image|mooncake|speed_bench)_\w+"
)
_OUTCOME = re.compile(
    r"(?:benchmark_)?duration|completed|failed|errors|concurrency|max_concurrent_requests|rtfx|percentiles"
    r"|max_output_tokens_per_s|acc(?:ept)?_length|num_early_stopped|rps_change_events|[\w.]+_ms"
    r"|ttfts|itls|latencies|generated_texts|\w+_(?:lens|times)"
    r"|(?:total|std|spec_decode|diffusion|probe|steady_state|slo_attainment|cache_hit)(?:_\w+)?"
)
_LENGTHS = {"input_len": "total_input_tokens", "output_len": "total_output_tokens", "len": "total_num_tokens"}


def _unit_of(key: str) -> Unit | None:
    """None for what is no figure: settings, counts and spreads."""
    return next((unit for pattern, unit in _UNITS if pattern.fullmatch(key)), None)


def _result_of(format: str, report: Mapping[str, Any], name: str, setup: Settings) -> Result:
    figures, params = Figures(), setup.params
    for spelt, value in sorted(report.items()):
        key = spelt.removesuffix(":")  # some versions of vLLM wrote "request_goodput:"
        # They write 0 or -1 for what they could not measure, such as TPOT with one output token.
        unit = _unit_of(key)
        if unit and (number(value, key) > 0 or key.endswith("goodput")):
            figures.summary(name, params, key.removesuffix("_ms"), value, unit)
    if "avg_latency" in report:
        figures.repetitions(name, params, "latencies", report.get("latencies"), SECONDS)
    problems = figures.requests(name, params, *request_counts(report))
    return Result(format, figures.build(), config=setup.config | _fixed_lengths(report), problems=problems)


def request_counts(report: Mapping[str, Any]) -> tuple[float, float]:
    """Those that succeeded and those that failed. A small data set gives fewer than `num_prompts`."""
    completed, errors = number(report.get("completed"), "completed"), report.get("errors")
    if report.get("failed") is not None:
        return completed, number(report["failed"], "failed")
    if isinstance(errors, list):  # an entry for each request
        return completed, len(errors) - completed
    return completed, number(report.get("num_prompts"), "num_prompts") - completed


def _setup_of(report: Mapping[str, Any], defaults: Defaults, is_sweep: bool = False) -> Settings:
    """All that is no outcome. Outside a sweep, a number that is not known may be a new version's count."""
    chosen, others = {}, {}
    for key, value in report.items():
        is_measured = isinstance(value, float) and value != float(f"{value:.6g}")
        if _LOAD.fullmatch(key):
            chosen[key] = value
        elif not (is_measured or _OUTCOME.fullmatch(key) or _unit_of(key.removesuffix(":"))):
            if is_sweep or isinstance(value, str):
                chosen[key] = value
            elif isinstance(value, int | float):
                others[key] = value
    params, config = split_settings(chosen, defaults)
    return Settings(params, config | config_of(others))


def _totals(report: Mapping[str, Any]) -> Iterator[tuple[str, float, float]]:
    requests = number(report.get("completed", report.get("num_requests")), "completed")
    return ((name, number(report.get(key), key), requests) for name, key in _LENGTHS.items())


def _rough_lengths(report: Mapping[str, Any]) -> dict[str, str]:
    return settings({name: rough_length(tokens, requests) for name, tokens, requests in _totals(report)})


def _fixed_lengths(report: Mapping[str, Any]) -> dict[str, str]:
    """What the rough lengths hide, where every request seems to have had the same."""
    return {
        f"exact_{name}": VARIES if tokens % requests else f"{tokens / requests:.0f}"
        for name, tokens, requests in _totals(report)
        if tokens >= requests >= 1
    }


def _marks(modes: Sequence[Sequence[str]]) -> list[list[str]]:
    return [[f'"{key}"' for key in keys[:2]] for keys in modes]


# The JSON of `vllm bench serve`, `latency` and `throughput`, and of the scripts that came before them.

_SERVE = ("model_id", "tokenizer_id", "num_prompts")
_VLLM_MODES = (_SERVE, ("avg_latency", "latencies", "percentiles"), ("total_num_tokens", "elapsed_time"))
_VLLM_DEFAULTS = {
    "burstiness": ("1",), "best_of": ("1",), "use_beam_search": ("False",),
    "backend": ("vllm", "openai"),  # two names for one client
}  # fmt: skip
_NAMES = ("model_id", "tokenizer_id")
_WARM_UP = -1


def _is_vllms(value: Any) -> bool:
    return any(first_record(value).keys() >= set(keys) for keys in _VLLM_MODES)


def _from_vllm(reports: list[dict[str, Any]], document: Document) -> list[Result]:
    measured = [report for report in reports if report.get("run_number") != _WARM_UP]
    if not measured:
        raise UnknownFormat(document.name, "the warm-up of a vLLM sweep; read the runs beside it")
    return [_vllm_result(report, document) for report in measured]


def _vllm_result(report: dict[str, Any], document: Document) -> Result:
    given = _rough_lengths(report) | without(report, ("endpoint_type", *_NAMES))
    given["backend"] = report.get("backend") or report.get("endpoint_type")
    setup = _setup_of(given, _VLLM_DEFAULTS, is_sweep="run_number" in report)
    is_serving = report.keys() >= set(_SERVE)
    name = model_name(str(report["model_id"])) if is_serving else name_in_path(document)
    result = _result_of(VLLM.FORMAT, report, name, setup)
    result.config |= facts(report, _NAMES)
    date = re.sub(r"^(\d{8})-(\d{6})$", r"\1\2", str(report.get("date") or ""))
    result.started_at = moment(date, document.settings, result.problems)
    return result


VLLM = RecordsReader("vllm", _marks(_VLLM_MODES), _is_vllms, list[dict[str, Any]], _from_vllm)


# The JSON Lines of SGLang's serving, offline throughput and one-batch benchmarks. Each line is a run.

_SGLANG_MODES = (
    ("dataset_name", "total_output_tokens_retokenized"),
    ("dataset_name", "total_output_retokenized"),
    ("successful_requests", "total_latency", "total_throughput"),
    ("run_name", "overall_throughput", "batch_size"),
)
_SERVER_DEFAULTS = {
    **dict.fromkeys(("tp_size", "dp_size", "pp_size", "ep_size"), ("1",)),
    **dict.fromkeys(("model", "quantization", "speculative_algorithm"), ()),
}
_SERVER_STATE = (
    "internal_states", "status", "startup_time", "last_gen_throughput", "max_total_num_tokens",
    "max_req_input_len",
)  # fmt: skip


def _is_sglangs(value: Any) -> bool:
    present = first_record(value).keys()
    is_vllms = "tokenizer_id" in present
    return not is_vllms and any(present >= set(keys) for keys in _SGLANG_MODES)


def _from_sglang(report: dict[str, Any], document: Document) -> Result:
    server = report["server_info"] if isinstance(report.get("server_info"), dict) else {}
    server = without(server, _SERVER_STATE) | {"model": model_name(str(server.get("model_path") or ""))}
    served = split_settings(server, _SERVER_DEFAULTS, lists_all=True)
    load = _setup_of(without(report, ["dataset_name"]), {})
    setup = Settings(served.params | load.params, served.config | load.config)
    return _result_of(SGLANG.FORMAT, report, str(report.get("dataset_name") or name_in_path(document)), setup)


SGLANG = RecordsReader("sglang", _marks(_SGLANG_MODES), _is_sglangs, list[dict[str, Any]], each(_from_sglang))


# The summary that the serving benchmarks of vLLM and SGLang print. It does not name the model.

_TITLE = "= Serving Benchmark Result ="
_END = re.compile(r"^={20,} *$", re.MULTILINE)
_LINE = re.compile(r"^([A-Z][\w. ]*?)(?: \(([\w/]+)\))?: +(\S.*?) *$", re.MULTILINE)
# Older versions of vLLM name the load only before they start.
_ANNOUNCED = re.compile(
    r"^(Traffic request rate|Burstiness factor|Maximum request concurrency)(): +(\S+)", re.MULTILINE
)
_ARGUMENT = re.compile(r"(\w+)=('[^']*'|[\w.+-]+)")
_KEYS = {
    "successful_requests": "completed",
    "failed_requests": "failed",
    "total_generated_tokens": "total_output_tokens",
    "burstiness_factor": "burstiness",
    "input_token_throughput": "input_throughput",
    "output_token_throughput": "output_throughput",
    "traffic_request_rate": "request_rate",
    "request_rate_configured": "request_rate",
    "maximum_request_concurrency": "max_concurrency",
    "max_request_concurrency": "max_concurrency",
}


def _is_console(document: Document) -> bool:
    return document.mentions(_TITLE)


def _read_console(document: Document) -> list[Result]:
    printed = document.printed.replace("\\n", "\n")  # a script may have saved it as a string in JSON
    return [_from_summary(before, text, document) for before, text in pairwise(printed.split(_TITLE))]


def _from_summary(before: str, text: str, document: Document) -> Result:
    if not (end := _END.search(text)):
        raise document.error("the summary is cut short: it ends before its last line")
    report: dict[str, object] = {"request_rate": "inf"}  # which vLLM does not print here
    before = _END.split(before)[-1]
    for label, unit, value in [*_ANNOUNCED.findall(before), *_LINE.findall(text, 0, end.start())]:
        key = label.lower().replace(" ", "_") + "_ms" * (unit == "ms")
        if value not in ("not set", "None"):
            report[_KEYS.get(key, key)] = value
    load = {key: report.get(key) for key in ("backend", "request_rate", "max_concurrency", "burstiness")}
    setup = split_settings(load | _rough_lengths(report), {"burstiness": ("1",)})
    arguments = _ARGUMENT.findall(before.partition("Namespace(")[2].partition("\n")[0])
    setup.config.update(config_of({name: value.strip("'") for name, value in arguments}))
    return _result_of(CONSOLE.FORMAT, report, name_in_path(document), setup)


CONSOLE = Reader("serving-console", _is_console, _read_console)
