"""nccl-tests, and rccl-tests, which prints the same table."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import msgspec

from benchlake.environment.software import is_recorded
from benchlake.readers.formats.figures import MICROSECONDS, Figures
from benchlake.readers.formats.naming import name_in_path
from benchlake.readers.formats.reader import JsonReader, Reader, each, has_keys
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import number
from benchlake.readers.parsing.quantities import Unit
from benchlake.readers.parsing.shapes import BadContent, shape
from benchlake.readers.settings import settings, split_settings, without
from benchlake.results import Problem, Result

_BANDWIDTH = Unit("bytes/s", 1e9, "higher")
_UNITS = {"time": MICROSECONDS, "cputime": MICROSECONDS, "algbw": _BANDWIDTH, "busbw": _BANDWIDTH}
_DEFAULTS = {"graph": ("0",), "aggregated_iterations": ("1",), "blocking_collectives": ("False",)}
_UNUSED = {("redop", "none"), ("root", "-1")}


class _Rank(NamedTuple):
    host: str
    device: str
    group: str
    """`NCCL_TESTS_SPLIT` makes several, which each run the collective."""


class _Collective:
    """One run, from the log or the JSON file. `options` are named as in the JSON."""

    def __init__(self, name: str, ranks: Sequence[_Rank], options: Mapping[str, Any]) -> None:
        self.name, self._figures = name, Figures()
        self._layout, self._config = split_settings(options, _DEFAULTS, lists_all=True)
        groups = [rank.group for rank in ranks]
        if ranks:
            self._layout |= settings({"ranks": len(ranks), "nodes": len({rank.host for rank in ranks})})
        if len(set(groups)) > 1:
            stride = [*groups, groups[0]].index(groups[0], 1)
            self._layout |= settings({"groups": len(set(groups)), "group_stride": stride})
        self._devices = settings({"devices": ", ".join(sorted({rank.device for rank in ranks}))})

    def add(self, row: Mapping[str, Any], placement: str, values: Mapping[str, Any]) -> None:
        if not number(row.get("size"), "size"):  # too small to divide among the ranks: nothing was sent
            return
        given = settings({key: row.get(key) for key in ("size", "type", "redop", "root")})
        params = dict(given.items() - _UNUSED) | self._layout | {"placement": placement}
        for metric, unit in _UNITS.items():
            if value := number(values.get(metric), metric):  # a small bandwidth is printed as 0.00
                self._figures.summary(self.name, params, metric, value, unit)

    def result(self, format: str, average: Any, wrong: Any, version: Any) -> Result:
        if number(wrong, "the count of wrong values") > 0:
            return self.failure(format, f"{wrong} values were out of bounds")
        self._figures.summary(self.name, self._layout, "Avg bus bandwidth", average, _BANDWIDTH)
        environment = self._devices | settings({"nccl": version})
        return Result(format, self._figures.build(), environment=environment, config=self._config)

    def failure(self, format: str, message: str) -> Result:
        return Result(format, Figures().build(), problems=[Problem("failed", self.name, message[:200])])


# The file that the programs of nccl-tests write with `-J`.

_RESULTS = {"results?": [{"out_of_place?": dict, "in_place?": dict}], "args": [str], "env?": [str]}
_COUNT = Annotated[int, msgspec.Meta(ge=1, le=256)]
_CONFIG = {"devices?": [{"hostname": str, "device_info": str}], "nthreads?": _COUNT, "ngpus?": _COUNT}
_SHAPE = shape({**_RESULTS, "config?": _CONFIG, "out_of_bounds?": dict, "average_bus_bandwidth?": dict})
_METRICS = {"time": "time", "cputime": "cpu_time", "algbw": "alg_bw", "busbw": "bus_bw"}


def _from_json(report: dict[str, Any], document: Document) -> Result:
    config, program = report.get("config") or {}, "".join(report["args"][:1]).rpartition("/")[2]
    # It lists one device for each process.
    per_process = (config.get("nthreads") or 1) * (config.get("ngpus") or 1)
    ranks = [
        _Rank(one["hostname"], one["device_info"].strip(), str(one.get("group")))
        for one in config.get("devices") or []
        for _ in range(per_process)
    ]
    variables = (entry.partition("=") for entry in report.get("env") or [])
    options = without(config, ["devices"]) | {
        name: value for name, _, value in variables if is_recorded(name)
    }
    collective = _Collective(program, ranks, options)
    if "average_bus_bandwidth" not in report:  # after an error, it closes the JSON all the same
        return collective.failure(JSON.FORMAT, "it stopped before the average bus bandwidth")
    for row in report.get("results") or []:
        for placement in ("out-of-place", "in-place"):
            values = row.get(placement.replace("-", "_")) or {}
            collective.add(row, placement, {metric: values.get(key) for metric, key in _METRICS.items()})
    average = (report.get("average_bus_bandwidth") or {}).get("bandwidth")
    wrong = (report.get("out_of_bounds") or {}).get("count")
    return collective.result(JSON.FORMAT, average, wrong, report["nccl_version"])


_MARKS = [('"nccl_version"', '"args"')]
JSON = JsonReader("nccl-tests-json", _MARKS, has_keys("nccl_version", "args"), _SHAPE, each(_from_json))


# What the programs of nccl-tests print.

_LAUNCHER_PREFIX = re.compile(r"^(?:\[\d+,\d+\]<std\w+>:| *\d+: )", re.MULTILINE)  # mpirun's and srun's
# NCCL's own messages also land in the middle of a row.
_MESSAGE = re.compile(r"(?:^|(?<=\d)|(?<=N/A))[A-Za-z][\w.-]{0,99}:\d+:\d+ \[\d+\] .*\n", re.MULTILINE)
_HEADER = re.compile(r"^# +(size +count .*?) +((?:cpu)?time +algbw +busbw.*)$", re.MULTILINE)
_RANK = re.compile(r"^# +Rank +\d+ (?:Group +(\d+) )?.*? on +(\S+) +device +\d+ \[.*?\] (.*\S)", re.MULTILINE)
_OPTION = re.compile(r"([A-Za-z][A-Za-z ]*?):? (\d\S*)")
_OPTION_NAMES = {"agg iters": "aggregated_iterations"}
_ROW = re.compile(r"^ *\d+ +\d+ +[a-z]\w+(?: .*)?$", re.MULTILINE)
_END = re.compile(r"(?<=\n)# Avg bus bandwidth +: *(\S+).*")
_FAILURE = re.compile(r"Test (?:NCCL |CUDA )?(?:failure|timeout).*")


def _is_log(document: Document) -> bool:
    return document.mentions("algbw", "busbw", "(elements)") or document.mentions("# nThread ", "minBytes")


def _read_log(document: Document) -> list[Result]:
    *parts, rest = _END.split(_MESSAGE.sub("", _LAUNCHER_PREFIX.sub("", document.text)))
    logs = zip(parts[::2], parts[1::2], strict=True)
    results = [
        _collective(log, document).result(TEXT.FORMAT, average, *_remarks(log)) for log, average in logs
    ]
    if failure := _FAILURE.search(rest):
        results.append(_Collective(_name(rest, document), [], {}).failure(TEXT.FORMAT, failure[0]))
    elif "# nThread" in rest or _HEADER.search(rest):
        raise document.error("the log is cut short: it ends before the average bus bandwidth")
    return results


def _last(pattern: str, log: str) -> str | None:
    return [None, *re.findall(pattern, log)][-1]


def _name(log: str, document: Document) -> str:
    """Older versions do not say which collective they ran."""
    return _last(r"# Collective test starting: (\S+)", log) or name_in_path(document)


def _remarks(log: str) -> tuple[str | None, str | None]:
    return _last(r"Out of bounds values +: (\d+)", log), _last(r"(?:nccl-library=|NCCL version )(\S+)", log)


def _collective(log: str, document: Document) -> _Collective:
    headers = list(_HEADER.finditer(log))
    if len(headers) != 1 or "(us)" not in log:
        raise BadContent("a run is cut short, or its table lacks the heading with the size and the units")
    ranks = [_Rank(host, device, group) for group, host, device in _RANK.findall(log)]
    options: dict[str, object] = {"blocking_collectives": "# Blocking Enabled" in log}
    for label, value in _OPTION.findall(_last(r"# (nThread .*)", log) or ""):
        options[_OPTION_NAMES.get(label, label.lower())] = value
    collective = _Collective(_name(log, document), ranks, options)
    described, measured = headers[0][1].split(), headers[0][2].removesuffix("timestamp").split()
    measured = measured[: len(measured) // 2 * 2]
    half = len(measured) // 2
    for line in _ROW.findall(log, headers[0].end()):
        cells = re.sub(r"\d{4}-\d\d-\d\d.*", "", line).split()
        front, figures = cells[: -len(measured)], cells[-len(measured) :]
        # Old versions leave the last setting empty where the collective has no use for it.
        if len(front) != len(described) and (len(front), described[-1]) != (3, "redop"):
            raise BadContent(
                f"the row of size {cells[0]} has {len(cells)} cells, which do not fit the heading"
            )
        row = dict(zip(described, front, strict=False))
        collective.add(row, "out-of-place", dict(zip(measured, figures[:half], strict=False)))
        collective.add(row, "in-place", dict(zip(measured, figures[half:], strict=False)))
    return collective


TEXT = Reader("nccl-tests", _is_log, _read_log)
