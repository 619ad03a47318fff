"""fio's `json` and `json+` output, of local jobs or of several clients: a value for each job and figure."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from benchlake.readers.formats.fio.clones import DIRECTIONS, LATENCIES, Block, figure, job_figures
from benchlake.readers.formats.reader import JsonReader, has_keys
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import messages
from benchlake.readers.parsing.shapes import BadContent, shape
from benchlake.results import Problem, Result, SampleBuilder

FORMAT = "fio"
_LATEST_SECOND = 1e11
_DIRECTION = {f"{key}?": {"percentile?": dict} for key in LATENCIES}
_JOB = {"jobname": str, "job options?": dict, **{f"{name}?": _DIRECTION for name in DIRECTIONS}}
_SHAPE = shape({"jobs?": [_JOB], "client_stats?": [_JOB], "global options?": dict})
_MESSAGE = re.compile(r"^(?:<\S+> )?(?:fio|note): (?!\(g(?:roupid)?=).*", re.MULTILINE)
_TOTAL = "All clients"
# Job names are often just "test", so the shape of the load is part of the series.
_LOAD = ("rw", "bs", "iodepth", "numjobs")
_ERRORS = ("error", "first_error")  # the second under continue_on_error
_ALIASES = {"readwrite": "rw", "blocksize": "bs"}


def _entries(report: Block) -> list[Block]:
    """One for each clone, or with `group_reporting` for each group."""
    return (report.get("jobs") or []) + (report.get("client_stats") or [])


def result_of(format: str, report: Block, started_at: datetime | None, document: Document) -> Result:
    builder = SampleBuilder()
    problems = [Problem("warning", "", message) for message in messages(_MESSAGE, document)]
    stopped = re.search(r"fio: terminating on signal \d+", document.text)
    shared = _options(report.get("global options"))
    config = dict(shared)
    for clones, params in _jobs(_entries(report), shared):
        name = clones[0]["jobname"].strip()
        config |= {f"{name}.{key}": value for key, value in _options(clones[0].get("job options")).items()}
        with document.at(f"job {name}"):
            figures = list(job_figures(clones))
            code = next(filter(None, (figure(clone, key) for clone in clones for key in _ERRORS)), 0)
        if code:  # the other clones are not the job
            where = f" on {params['hostname']}" if "hostname" in params else ""
            meaning = os.strerror(int(code)) if abs(code) < 2**31 else "unknown"
            problems.append(Problem("failed", name, f"fio error {code:.0f}{where}: {meaning}"))
        elif stopped:
            problems.append(Problem("failed", name, stopped[0]))
        elif not figures:
            problems.append(Problem("skipped", name, "the job did no I/O"))
        else:
            for metric, value, unit, better in figures:
                builder.add(name, metric, [value], unit, better, params)
    version = str(report["fio version"]).removeprefix("fio-")
    return Result(
        format,
        builder.build(),
        started_at=started_at,
        environment={"fio_version": version} if version else {},
        config=config,
        problems=problems,
    )


def _options(*levels: Block | None) -> dict[str, str]:
    return {_ALIASES.get(key, key): str(value) for level in levels if level for key, value in level.items()}


def _jobs(entries: list[Block], shared: dict[str, str]) -> Iterator[tuple[list[Block], dict[str, str]]]:
    """Each job's clones, with its params. Namesakes get the options that tell them apart."""
    namesakes: dict[str, list[tuple[Block, dict[str, str]]]] = defaultdict(list)
    for entry in entries:
        client: Block = {key: entry[key] for key in ("hostname", "port") if key in entry}
        namesakes[entry["jobname"]].append((entry, _options(shared, entry.get("job options"), client)))
    for name, members in namesakes.items():
        if name == _TOTAL and "hostname" in members[-1][0]:
            yield [members[-1][0]], {}  # it bears the name of whichever client finished last
            continue
        keys = {key for _, options in members for key in options}
        differing = {key for key in keys if len({options.get(key) for _, options in members}) > 1}
        jobs = defaultdict(list)
        for entry, options in members:
            params = {key: options[key] for key in {*_LOAD, "hostname", *differing} if key in options}
            # The same job in a later group ran afterwards, and is a repetition.
            jobs[frozenset(params.items()), str(entry.get("groupid"))].append(entry)
        yield from ((clones, dict(pairs)) for (pairs, _), clones in jobs.items())


def _results(reports: list[Block], document: Document) -> list[Result]:
    runs: list[Block] = []
    for report in reports:
        if runs and _continues(runs[-1], report):
            runs.pop()
        if _entries(report):
            runs.append(report)
    if not runs:
        raise document.error(" ".join(["fio ran no job.", *messages(_MESSAGE, document)]))
    return [result_of(FORMAT, report, _started_at(report), document) for report in runs]


def _continues(earlier: Block, later: Block) -> bool:
    """Whether two documents are one run's (`--status-interval`, cumulative) and not two appended runs."""
    before, after = _entries(earlier), _entries(later)
    if not after or not {job["jobname"] for job in before} <= {job["jobname"] for job in after}:
        return False
    moved_before = sum(_across(before, "io_bytes"))
    moved = sum(_across(after, "io_bytes")) - moved_before
    if moved < 0 or after[0].get("job options") != before[0].get("job options"):
        return False
    if "timestamp" not in earlier or not moved_before:
        return moved > 0
    # A new run would have had to fit between the two timestamps. `elapsed` is up to two seconds off.
    runtime = max(_across(after, "runtime"))
    lasted = max(runtime / 1000, figure(after[0], "elapsed") - 2)
    passed = _time(later) - _time(earlier)
    if passed < 0:
        return False
    if "timestamp_ms" not in later and not moved:
        passed += 1
    return bool(lasted > passed)


def _across(jobs: list[Block], key: str) -> list[float]:
    return [figure(job.get(direction), key) for job in jobs for direction in DIRECTIONS]


def _time(report: Block) -> float:
    """Its size tells the unit: a file that passed through a script may have seconds under either key."""
    stamp = figure(report, "timestamp_ms") or figure(report, "timestamp")
    seconds = stamp / 1000 if stamp > _LATEST_SECOND else stamp
    if not 0 <= seconds <= _LATEST_SECOND:
        raise BadContent(f"the timestamp {stamp:g} is not a time")
    return seconds


def _started_at(report: Block) -> datetime | None:
    return datetime.fromtimestamp(_time(report), UTC) if "timestamp" in report else None


READER = JsonReader(FORMAT, [('"fio version"',)], has_keys("fio version"), _SHAPE, _results)
