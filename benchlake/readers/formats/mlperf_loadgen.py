"""MLPerf LoadGen's `mlperf_log_summary.txt`."""

import re
from collections.abc import Iterator

from benchlake.readers.formats.naming import lasting, path_parts
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import facts
from benchlake.readers.parsing.quantities import Unit, parse_unit
from benchlake.readers.parsing.shapes import check, shape
from benchlake.readers.settings import settings, split_settings
from benchlake.results import Problem, Result, SampleBuilder

FORMAT = "mlperf-loadgen"
_TITLE, _PARAMETERS = "MLPerf Results Summary", "Test Parameters Used"
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
_TEST = re.compile(r"performance|accuracy|TEST\d+")
_SHAPE = shape({"Scenario": str, "Result is": str})


def recognise(document: Document) -> bool:
    return document.mentions(_TITLE, "Scenario")


def read(document: Document) -> list[Result]:
    return [_result(summary, document) for summary in document.text.split(_TITLE)[1:]]


def _pairs(text: str) -> list[tuple[str, str]]:
    split = (line.partition(":") for line in text.split("\n"))
    return [(" ".join(key.split()), value.strip()) for key, colon, value in split if colon]


def _unit(key: str) -> Unit | None:
    if stated := re.search(r"\(([num]?s)\)$", key):
        return parse_unit(stated[1])
    if re.search(r"per second|\b[QT]PS\b", key):
        # What LoadGen scheduled is its own setting, not the system's doing.
        return Unit("1/s", 1.0, None if key.startswith("Scheduled") else "higher")
    if "percentile estimate" in key:
        return parse_unit("ns")
    return Unit(None, 1.0, "higher") if key == "Samples per query" else None


def _figures(results: str) -> Iterator[tuple[str, float, Unit]]:
    """A name that comes again is the headline repeated, unless a heading such as TPOT's sets it apart."""
    seen = set()
    for paragraph in re.split(r"\n[\s=]*\n", results):
        heading = ""
        for key, value in _pairs(paragraph):
            heading = heading if value else f"{key}: "
            metric = key.lstrip("* ")
            unit, metric = _unit(metric), heading + metric if metric in seen else metric
            if unit and _NUMBER.fullmatch(value) and metric not in seen:
                seen.add(metric)
                yield metric, float(value.replace(",", ".")), unit


def _named(scenario: str, document: Document) -> tuple[str, dict[str, str]]:
    """Only a submission's folders name the model: `SYSTEM/MODEL/SCENARIO/performance/run_1`."""
    folders = path_parts(document)[:-1]
    for at in range(2, len(folders) - 1):
        system, model, folder, test = folders[at - 2 : at + 2]
        if folder.lower() in (scenario.lower(), "interactive") and _TEST.fullmatch(test):
            audit = "" if test == "performance" else test
            return model, settings({"system": lasting(system), "scenario": folder, "test": audit})
    return scenario, {}


def _result(summary: str, document: Document) -> Result:
    results, whole, parameters = summary.partition(_PARAMETERS)
    if not whole and not summary.endswith("\n"):
        raise document.error(f"the summary is cut short: it ends before {_PARAMETERS!r}")
    pairs = _pairs(results)
    said = check(dict(pairs), _SHAPE)
    scenario = said["Scenario"].replace(" ", "")  # early versions wrote "Single Stream"
    name, params = _named(scenario, document)
    block = re.split(r"\n\s*\n", parameters.strip())[0]
    options = dict(_pairs(block)) | facts(said, ("SUT name", "Mode"))
    # A server's rate and latencies follow the target. Elsewhere that is only an estimate.
    load, config = split_settings(options, {"target_qps": ()} if scenario == "Server" else {}, lists_all=True)
    params |= load
    builder = SampleBuilder()
    for metric, value, unit in _figures(results):
        builder.add(name, metric, [value * unit.factor], unit.name, unit.better, params)
    validity = said["Result is"]
    problems = []
    if validity != "VALID":
        unmet = [key.removesuffix(" satisfied").lower() for key, value in pairs if value.upper() == "NO"]
        reason = f"; not satisfied: {', '.join(unmet)}" if unmet else ""
        problems.append(Problem("invalid", name, f"LoadGen says that the result is {validity}{reason}"))
    if errors := re.search(r"\b\d+ ERRORS? encountered", parameters):
        problems.append(Problem("invalid", name, f"{errors[0]}; see LoadGen's detailed log"))
    return Result(FORMAT, builder.build(), config=config, info={"validity": validity}, problems=problems)
