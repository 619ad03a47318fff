"""MLPerf training logs: the `:::MLLOG` lines (`:::MLL` in v0.6) among a job's other output."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any

from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import facts, moment, number
from benchlake.readers.parsing.jsontext import without_half_surrogates
from benchlake.readers.parsing.shapes import BadContent, check, shape
from benchlake.readers.settings import config_of
from benchlake.results import Better, Problem, Result, SampleBuilder

FORMAT = "mlperf-training"
_MARK = re.compile(r":::MLL(?:OG| (\d+(?:\.\d+)?) (\w+):)[ \t]+(?=\{)")
_DECODER = json.JSONDecoder()
# These log a word error rate, a loss or a perplexity as their eval_accuracy.
_LOWER_IS_BETTER = re.compile(r"rnnt|gpt|llama|llm|flux|cosmoflow|oc20|open_?catalyst|deepseek")
_HIGHER_IS_BETTER = re.compile(
    r"bert|dlrm|resnet|ssd|retinanet|maskrcnn|minigo|unet3d|gnmt|transformer|ncf|gnn|rgat|deepcam|openfold"
)
_SETTINGS = re.compile(r"opt_|global_batch_size|gradient_accumulation|submission_")
_EVENT = shape({"key": str})
Event = dict[str, Any]


def recognise(document: Document) -> bool:
    # LoadGen's detailed log has the same mark, but none of these events.
    keys = ("run_start", "init_start", "submission_benchmark")
    return any(
        document.mentions(":::MLLOG", f'"{key}"') or document.mentions(":::MLL ", f" {key}: {{")
        for key in keys
    )


def read(document: Document) -> list[Result]:
    broken: list[int] = []
    runs: list[list[Event]] = [[]]
    stopped = False
    for event in _events(document, broken):
        if stopped and event["key"] in ("cache_clear", "init_start", "run_start"):
            runs.append([])
            stopped = False
        stopped = stopped or event["key"] == "run_stop"
        runs[-1].append(event)
    # A job script may clear the caches once more after its last run.
    runs = [run for run in runs if any(event["key"] == "run_start" for event in run)] or runs[:1]
    results = [_result(run, document) for run in runs]
    if broken:
        message = f"{len(broken)} MLLOG lines are damaged and were left out; the first is line {broken[0]}"
        results[-1].problems.append(Problem("warning", "", message))
    return results


def _events(document: Document, broken: list[int]) -> Iterator[Event]:
    """Ranks write to one stream, so a line can hold two events or a torn one."""
    for at, line in enumerate(document.text.split("\n"), 1):
        pieces = _MARK.split(without_half_surrogates(line))
        for seconds, key, piece in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            try:
                event = _DECODER.raw_decode(piece)[0]
                if key:
                    event |= {"key": key, "time_ms": round(float(seconds) * 1000)}
                yield check(event, _EVENT)
            except (ValueError, OverflowError, RecursionError):
                broken.append(at)


def _result(events: list[Event], document: Document) -> Result:
    first = {event["key"]: event for event in reversed(events)}
    values = {key: event.get("value") for key, event in first.items()}
    name = str(values.get("submission_benchmark") or "training")
    start, stop = first.get("run_start"), first.get("run_stop")
    before = [event["key"] for event in takewhile(lambda event: event is not start, events)] if start else []
    builder = SampleBuilder()
    problems: list[Problem] = []
    status = stop and check(stop.get("metadata") or {}, dict).get("status")
    if not start or not stop:
        problems.append(Problem("failed", name, f"the log has no {'run_stop' if start else 'run_start'}"))
    elif str(status).lower() != "success":
        said = f"the status {status!r}" if status else "no status, so it may not have reached its target"
        problems.append(Problem("failed", name, f"the run stopped with {said}"))
    else:
        begun, ended = number(start.get("time_ms"), "run_start"), number(stop.get("time_ms"), "run_stop")
        if not 0 < begun <= ended:
            raise document.error(f"run_start ({begun:.0f}) and run_stop ({ended:.0f}) give no usable time_ms")
        builder.add(name, "time_to_train", [(ended - begun) / 1000], "s", "lower")
        _add_quality(builder, name, events)
    return Result(
        FORMAT,
        builder.build(),
        started_at=moment(start and start.get("time_ms"), document.settings, problems),
        config=config_of({key: values[key] for key in (*before, *filter(_SETTINGS.match, values))}),
        info=facts(values, ["seed"]),
        problems=problems,
    )


def _add_quality(builder: SampleBuilder, name: str, events: list[Event]) -> None:
    """The last evaluation is the result; the earlier ones are the way there."""
    lower, higher = _LOWER_IS_BETTER.search(name.lower()), _HIGHER_IS_BETTER.search(name.lower())
    accuracy: Better = "lower" if lower else "higher" if higher else None
    directions: dict[str, Better] = {"eval_accuracy": accuracy, "eval_error": "lower"}
    latest = {event["key"]: event.get("value") for event in events}
    for metric, better in directions.items():
        last = latest.get(metric)
        parts = {f".{key}": last[key] for key in sorted(last)} if isinstance(last, dict) else {"": last}
        for suffix, value in parts.items():
            with suppress(BadContent):  # a tensor's text or a list must not cost the time to train
                builder.add(name, metric + suffix, [number(value, metric)], None, better)
