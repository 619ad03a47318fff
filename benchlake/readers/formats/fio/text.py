"""fio's default output, as fio 3 prints it. It is given the shape of the JSON, and so its metrics."""

import re
from collections import Counter
from collections.abc import Iterator

from benchlake.readers.formats.fio.clones import Block, figure
from benchlake.readers.formats.fio.json import result_of
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import facts, moment
from benchlake.readers.parsing.shapes import BadContent
from benchlake.results import Problem, Result

FORMAT = "fio-text"
_ENTRY = re.compile(
    r"(?P<name>.+): \(groupid=(?P<group>\d+), jobs=(?P<jobs>\d+)\): +err= *(?P<error>\d+)"
    r".*?pid=\d+: (?P<time>.+)"
)
_SETUP = re.compile(
    r"(?P<name>.+): \(g=(?P<group>\d+)\): rw=(?P<rw>\w+), bs=\(R\) (?P<read>\S+), \(W\) (?P<write>\S+),"
    r".*?(?: ioengine=(?P<ioengine>[^\s,]+),)? iodepth=(?P<iodepth>\d+)"
)
_VERSION = re.compile(r"^fio-\d\S*", re.MULTILINE)
_DIRECTION = re.compile(r"(read|write|trim|mixed) *: (.*)")
_RATES = re.compile(r"IOPS=(\S+), BW=(\S+)/s \((\S+)/s\)\((\S+)/(\d+)msec\)")
_LATENCY = re.compile(r"(slat|clat|lat|sync) \((\w)sec\): min= *(\S+), max= *(\S+), avg= *(\S+),")
_PERCENTILES = re.compile(r"(slat|clat|lat|sync) percentiles \((\w)sec\):")
_PERCENTILE = re.compile(r"(\d+(?:\.\d+)?)th=\[ *([^\]]+)\]")
_CPU = re.compile(r"cpu *: usr=(\S+)%, sys=(\S+)%")
_ISSUED = re.compile(r"issued rwts?: total=([\d,]+)")
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?)(?:([kKMGTP])(i?))?B?")
_NANOSECONDS = {"n": 1.0, "u": 1e3, "m": 1e6}
_SUMMARY = "Run status group"


def recognise(document: Document) -> bool:
    return document.mentions("(groupid=", "err=") and any(_ENTRY.match(line) for line in _lines(document))


def read(document: Document) -> list[Result]:
    return [_result(run, document) for run in _runs(document)]


def _lines(document: Document) -> list[str]:
    return [line.strip() for line in document.printed.split("\n")]


class _FioRun:
    def __init__(self) -> None:
        self.options: dict[tuple[str, str], dict[str, str]] = {}
        """By job name and group."""
        self.entries: list[Block] = []
        self.finished = False
        self._direction: Block = {}
        self._percentiles: tuple[Block, float] = ({}, 1.0)
        """Where the lines of percentiles go, and their unit."""

    def add_entry(self, header: re.Match[str]) -> None:
        if self.finished:  # with --status-interval, a later report of the same run
            self.entries, self.finished = [], False
        job = {"jobname": header["name"], "groupid": header["group"], "error": int(header["error"])}
        self.entries.append({**job, "clones": int(header["jobs"]), "time": header["time"]})

    def add_figures(self, line: str) -> None:
        entry = self.entries[-1]
        if match := _DIRECTION.match(line):
            self._direction = entry[match[1]] = _rates(match[2])
            entry["job_runtime"] = self._direction["runtime"]
        elif line.startswith("fsync/"):
            self._direction = entry["sync"] = {}
        elif match := _LATENCY.match(line):
            times = (_amount(text) * _NANOSECONDS.get(match[2], 1e9) for text in match.groups()[2:])
            self._latency(match[1]).update(zip(("min", "max", "mean"), times, strict=True))
        elif match := _PERCENTILES.match(line):
            listed = self._latency(match[1]).setdefault("percentile", {})
            self._percentiles = listed, _NANOSECONDS.get(match[2], 1e9)
        elif line.startswith("|"):
            listed, unit = self._percentiles
            listed |= {f"{float(rank):.6f}": _amount(time) * unit for rank, time in _PERCENTILE.findall(line)}
        elif match := re.match(r"errors *: total=\d+, first_error=(\d+)", line):
            entry["first_error"] = int(match[1])
        elif match := _CPU.match(line):
            entry["usr_cpu"], entry["sys_cpu"] = map(_amount, match.groups())
        elif match := _ISSUED.match(line):
            for direction, count in zip(("read", "write", "trim", "sync"), match[1].split(","), strict=False):
                entry.get(direction, {})["total_ios"] = _amount(count)

    def _latency(self, kind: str) -> Block:
        latency: Block = self._direction.setdefault("lat_ns" if kind == "sync" else f"{kind}_ns", {})
        return latency


def _runs(document: Document) -> list[_FioRun]:
    runs = [_FioRun()]
    for number, line in enumerate(_lines(document), 1):
        with document.at(f"line {number}"):
            if setup := _SETUP.match(line):
                runs += [_FioRun()] if runs[-1].entries else []
                runs[-1].options[setup["name"], setup["group"]] = _options(setup)
            elif header := _ENTRY.match(line):
                runs[-1].add_entry(header)
            elif line.startswith(_SUMMARY):
                runs[-1].finished = True
            elif runs[-1].entries and not runs[-1].finished:
                runs[-1].add_figures(line)
    return [run for run in runs if run.entries]


def _options(setup: re.Match[str]) -> dict[str, str]:
    """Spelt as people type them. fio prints a depth of 1 whether or not it was given."""
    sizes = (dict.fromkeys(map(_as_typed, setup[way].split("-"))) for way in ("read", "write"))
    block_size = ",".join(dict.fromkeys(map("-".join, sizes)))
    depth = {} if setup["iodepth"] == "1" else {"iodepth": setup["iodepth"]}
    return {"rw": setup["rw"], "bs": block_size, **depth} | facts(setup.groupdict(), ["ioengine"])


def _as_typed(text: str) -> str:
    size = round(_amount(text))
    unit, letter = next(pair for pair in ((2**20, "m"), (2**10, "k"), (1, "")) if size % pair[0] == 0)
    return f"{size // unit}{letter}"


def _amount(text: str) -> float:
    """`12.5k`, `10.6MiB` or `11.2MB`."""
    if not (match := _AMOUNT.fullmatch(text.strip())):
        raise BadContent(f"{text[:40]!r} is not a number")
    power = "KMGTP".index(match[2].upper()) + 1 if match[2] else 0
    return float(match[1]) * float(1024 if match[3] else 1000) ** power


def _rates(text: str) -> Block:
    if not (match := _RATES.match(text)):
        raise BadContent("expected IOPS and BW as fio 3 prints them; use --output-format=json")
    iops, bandwidth, _, moved, runtime = map(_amount, match.groups())
    return {"iops": iops, "bw_bytes": bandwidth, "io_bytes": moved, "runtime": runtime}


def _with_options(run: _FioRun) -> Iterator[Block]:
    clones: Counter[tuple[str, str]] = Counter()
    for entry in run.entries:
        clones[entry["jobname"], entry["groupid"]] += entry["clones"]
    for entry in run.entries:
        job = entry["jobname"], entry["groupid"]
        numjobs = {"numjobs": str(clones[job])} if clones[job] > 1 else {}
        yield {**entry, "job options": run.options.get(job, {}) | numjobs}


def _result(run: _FioRun, document: Document) -> Result:
    if not run.finished and not any(figure(entry, "error") for entry in run.entries):
        raise document.error(f'it is cut off before "{_SUMMARY}", so jobs or clones may be missing')
    version, problems = _VERSION.search(document.text), list[Problem]()
    report = {"fio version": version[0] if version else "", "jobs": list(_with_options(run))}
    started_at = moment(run.entries[0]["time"], document.settings, problems)
    result = result_of(FORMAT, report, started_at, document)
    result.problems += problems
    return result
