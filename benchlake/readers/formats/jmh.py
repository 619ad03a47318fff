"""JMH's JSON (`-rf json`)."""

from typing import Any

from benchlake.readers.formats.reader import JsonReader, each
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import facts, first_row, number, numbers
from benchlake.readers.parsing.quantities import Unit, counter_direction, parse_unit
from benchlake.readers.parsing.shapes import BadContent, check, shape
from benchlake.readers.settings import config_of, without
from benchlake.results import Result, SampleBuilder

FORMAT = "jmh"
_ENVIRONMENT = ("jmhVersion", "jdkVersion", "vmName", "vmVersion")
_NO_CONFIG = ("benchmark", "mode", "threads", "params", "primaryMetric", "secondaryMetrics", *_ENVIRONMENT)
_SCORES = {"scoreUnit": str, "rawData?": list, "rawDataHistogram?": [[list[tuple[Any, Any]] | None]]}
_ROW = {"benchmark": str, "mode": str, "params?": dict, "primaryMetric": _SCORES}
_SHAPE = shape([{**_ROW, "secondaryMetrics?": {str: _SCORES}}])
_SUMMARY = shape({"score": Any})


def fits(value: Any) -> bool:
    return "primaryMetric" in first_row(value)


def _result(rows: list[dict[str, Any]], document: Document) -> Result:
    builder = SampleBuilder()
    for row in rows:
        name, params = row["benchmark"], dict(row.get("params") or {})
        if (threads := number(row.get("threads", 1), name)) > 1:
            params.setdefault("threads", f"{threads:.0f}")
        _add(builder, name, row["mode"], row["primaryMetric"], params)
        # The mode is the primary metric's name. The others need it as a parameter to stay apart.
        params = {"mode": row["mode"], **params}
        for metric, scores in sorted((row.get("secondaryMetrics") or {}).items()):
            _add(builder, name, metric.replace("·", ""), scores, params)  # before 1.37, names had this dot
    config = config_of(*(without(row, _NO_CONFIG) for row in rows))
    return Result(FORMAT, builder.build(), environment=facts(rows[0], _ENVIRONMENT), config=config)


def _unit(metric: str, text: str) -> Unit:
    if metric.startswith("gc.") and text == "MB/sec":
        # These MB are MiB. Faster code allocates at a higher rate, so neither way is better.
        return Unit("bytes/s", 2.0**20)
    unit = parse_unit(text)
    return unit._replace(better=unit.better or counter_direction(metric))


def _add(
    builder: SampleBuilder, name: str, metric: str, scores: dict[str, Any], params: dict[str, Any]
) -> None:
    unit = _unit(metric, scores["scoreUnit"])
    if histograms := scores.get("rawDataHistogram"):
        values = [_mean(iteration, name) for fork in histograms for iteration in fork if iteration]
    else:
        values = [value for fork in scores.get("rawData") or [] for value in numbers(fork, name)]
    scaled = numbers(values or [check(scores, _SUMMARY)["score"]], name, unit.factor)
    builder.add(name, metric, scaled, unit.name, unit.better, params, aggregated=not values)


def _mean(histogram: list[Any], name: str) -> float:
    """An iteration of sample mode is one sample: its calls are not independent of each other."""
    bins = [numbers(pair, name) for pair in histogram]
    if not (calls := sum(count for _, count in bins)):
        raise BadContent(f"{name} has a histogram that counts no calls")
    return sum(value * count for value, count in bins) / calls


READER = JsonReader(FORMAT, [('"primaryMetric"',), ('"jmhVersion"',)], fits, _SHAPE, each(_result))
