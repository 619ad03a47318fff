"""IOR. Its text, JSON and CSV share the header, a test's options and the meaning of its columns."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchlake.readers.formats.apart import differing
from benchlake.readers.formats.reader import JsonReader, Reader, each, has_keys
from benchlake.readers.parsing.cells import decimal_mark, parse_number
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import messages, moment, number
from benchlake.readers.parsing.shapes import check, shape
from benchlake.readers.parsing.sheets import Sheet, SheetReader
from benchlake.readers.settings import config_of, settings
from benchlake.results import Better, Problem, ProblemKind, Result, SampleBuilder, Samples

_BANDWIDTH = ("bw(MiB/s)", "bwMiB")
_TIMES = (
    "Latency(s)", "open(s)", "wr/rd(s)", "close(s)", "total(s)",
    "Latency", "latency", "openTime", "wrRdTime", "closeTime", "totalTime",
)  # fmt: skip
_COLUMNS: dict[str, tuple[float, str, Better]] = {
    **dict.fromkeys(_BANDWIDTH, (2.0**20, "bytes/s", "higher")),
    **dict.fromkeys(("IOPS", "iops"), (1.0, "1/s", "higher")),
    **dict.fromkeys(_TIMES, (1.0, "s", "lower")),
}
_PARAMS = ("api", "access", "type", "tasks", "segments", "blocksize", "xfersize")
_FAILURE = re.compile(r"^(?:ior )?ERROR|[Ii]ncorrect data")
_MESSAGE = re.compile(r"^(?:ior )?(?:WARNING|ERROR)\b.*", re.MULTILINE)


_Row = tuple[str, Mapping[str, Any], Mapping[str, Any]]
"""One iteration: its operation, its figures, and its test's options."""


def _samples(rows: Sequence[_Row], aggregated: bool) -> Samples:
    """Tests of one shape get the other options that tell them apart."""
    builder, alike = SampleBuilder(), defaultdict(list)
    for row in rows:
        alike[row[0], tuple(_params(row[2]).items())].append(row)
    for (operation, params), own in alike.items():
        further = differing([settings(options) for _, _, options in own])
        for (_, figures, _), more in zip(own, further, strict=True):
            for column, (factor, unit, better) in _COLUMNS.items():
                value = number(figures.get(column), column) * factor
                builder.add(operation, column, [value], unit, better, dict(params) | more, aggregated)
    return builder.build()


def _params(options: Mapping[str, Any]) -> dict[str, str]:
    params = {name: str(options[name]).removesuffix(".0") for name in _PARAMS if name in options}
    if "clients" in options:  # before 3.2: "16 (8 per node)"
        params["tasks"] = str(options["clients"]).partition(" ")[0]
    if "ordering in a file" in options:
        params["ordering"] = str(options["ordering in a file"]).partition(" ")[0]
    return params


def _result(
    format: str,
    rows: Sequence[_Row],
    head: Mapping[str, Any],
    document: Document,
    aggregated: bool = False,
) -> Result:
    said = messages(_MESSAGE, document)
    problems = [Problem("failed" if _FAILURE.search(one) else "warning", "", one) for one in said]
    samples = _samples(rows, aggregated)
    if not samples.measures and not any(map(_FAILURE.search, said)):
        raise document.error(" ".join(["IOR measured nothing.", *(problem.message for problem in problems)]))
    machine = str(head.get("Machine", "")).split()
    return Result(
        format,
        samples,
        started_at=moment(head.get("Began"), document.settings, problems),
        host=machine[1] if len(machine) > 1 else None,
        environment={"ior_version": str(head["Version"])} if "Version" in head else {},
        config=config_of(*(options for _, _, options in rows)),
        info={"command": str(head["Command line"])} if "Command line" in head else {},
        problems=problems,
    )


# IOR's default output. The summary table is used only if the iterations were not printed.

_TABLE = re.compile(r"^[ \t]*(?:access[ \t]+bw\(MiB/s\) |Operation[ \t]+Max ?\(MiB\) )", re.MULTILINE)
_BANNER = re.compile(r"IOR-(\S+): MPI Coordinated Test")
_SETTING = re.compile(r"([A-Za-z][\w ]{0,40})[:=](.*)")
_HEAD = {"Began": "Began", "Run began": "Began", "Machine": "Machine"} | dict.fromkeys(
    ("Command line", "Command line used"), "Command line"
)
_CELL = re.compile(r"-|NA|-?(?:nan|inf)|\d+(?:[.,]\d+)?")


@dataclass
class _IorRun:
    head: dict[str, str] = field(default_factory=dict)
    tests: list[dict[str, str]] = field(default_factory=lambda: [{}])
    rows: list[_Row] = field(default_factory=list)
    means: list[_Row] = field(default_factory=list)
    finished: bool = False
    header: list[str] = field(default_factory=list)
    in_options: bool = False


def _is_text(document: Document) -> bool:
    if document.mentions("(MiB") and _TABLE.search(document.text):
        return True
    return document.mentions("MPI Coordinated Test of Parallel I/O") and not document.mentions('"Began"')


def _read_text(document: Document) -> list[Result]:
    runs = [_IorRun()]
    lines = document.printed.rstrip().split("\n")
    for at, line in enumerate(lines, 1):
        if banner := _BANNER.match(line.strip()):
            runs.append(_IorRun({"Version": banner[1]}))
        elif (fault := _feed(runs[-1], line.strip())) and at < len(lines):
            raise document.error(fault, f"line {at}")
    return [_from_text(run, document) for run in [run for run in runs if run.rows or run.means] or runs[-1:]]


def _feed(run: _IorRun, line: str) -> str:
    """Takes a line in, or says what is wrong with it."""
    words = line.replace(" (", "(").split()
    if _TABLE.match(line):
        run.header, run.in_options = words, False
    elif line in ("Options:", "Summary:"):
        run.tests.append({})
        run.header, run.in_options = [], True
    elif line == "Results:":
        run.in_options = False
    elif run.header and words[1:] and words[0] in ("write", "read", "remove") and _CELL.fullmatch(words[1]):
        return _add_summary(run, words) if run.header[0] == "Operation" else _add_iteration(run, words)
    elif setting := _SETTING.match(line):
        key, value = setting[1].strip(), setting[2].strip()
        run.finished |= key in ("Finished", "Run finished", "Summary of all tests")
        if key in _HEAD:
            run.head[_HEAD[key]] = value
        elif run.in_options and not key.endswith(("WARNING", "ERROR")):
            run.tests[-1][key] = value
    return ""


def _add_iteration(run: _IorRun, words: list[str]) -> str:
    cells = [word.replace(",", ".") for word in words[1:] if word != "XXCEL"]  # IOR 2 tags its rows
    if odd := next((cell for cell in cells if not _CELL.fullmatch(cell)), None):
        return f"{odd!r} is not a number"
    if words[0] == "remove":  # its dashes do not always match the header
        row = {"total(s)": cells[-2]} if len(cells) > 2 else {}
    elif len(cells) != len(run.header) - 1:
        return f"the row has {len(cells) + 1} columns, its header {len(run.header)}"
    else:
        row = dict(zip(run.header[1:], cells, strict=True))
    run.rows.append((words[0], {k: v for k, v in row.items() if v not in ("-", "NA")}, run.tests[-1]))
    return ""


def _add_summary(run: _IorRun, words: list[str]) -> str:
    row = dict(zip(run.header, words, strict=False))
    if re.fullmatch(r"\d+[.,]\d+", mean := row.get("Mean(MiB)", "")):
        test = row.get("Test#", "")
        numbered = {str(at): options for at, options in enumerate(run.tests[1:])}
        options = numbered.get(test, run.tests[-1])
        run.means.append((words[0], {"bw(MiB/s)": mean.replace(",", ".")}, options))
    return ""


def _from_text(run: _IorRun, document: Document) -> Result:
    result = _result(TEXT.FORMAT, run.rows or run.means, run.head, document, aggregated=not run.rows)
    if not run.finished:
        kind: ProblemKind = "failed" if "Version" in run.head else "warning"  # else it is an excerpt
        result.problems.append(Problem(kind, "", "IOR did not finish; its whole iterations were kept."))
    return result


TEXT = Reader("ior-text", _is_text, _read_text)


# IOR with `-O summaryFormat=JSON`. The samples are the iterations, never the summary that repeats them.

_SHAPE = shape({"tests": [{"Options?": dict, "Results?": list}]})
_ROW = shape({"access": str})


def _from_json(run: dict[str, Any], document: Document) -> Result:
    rows: list[_Row] = []
    for test in run["tests"]:
        options = test.get("Options") or {}
        for entry in test.get("Results") or []:
            for row in entry if isinstance(entry, list) else [entry]:  # some versions nest each iteration
                with document.at(f"test {test.get('TestID', 0)}"):
                    rows.append((check(row, _ROW)["access"].strip().lower(), row, options))
    return _result(JSON.FORMAT, rows, run, document)


JSON = JsonReader("ior-json", [('"Began"', '"tests"')], has_keys("Began", "tests"), _SHAPE, each(_from_json))


# IOR with `-O summaryFormat=CSV`: the iterations alone, with no time, host or API.

_SIZES = {"block(KiB)": "blocksize", "xfer(KiB)": "xfersize"}
_SPELLINGS = {name.lower(): name for name in ("access", "numTasks", *_SIZES, *reversed(_COLUMNS))}


def _is_header(names: list[str]) -> bool:
    return {"access", "bw(mib/s)"} <= set(map(str.lower, names))


def _from_sheet(sheet: Sheet, document: Document) -> Result:
    rows: list[_Row] = []
    header = [_SPELLINGS.get(name.lower(), name) for name in sheet.header]
    everything = (cell for row in sheet.rows for cell in row)
    mark = decimal_mark(everything, sheet.separator, document.settings.decimal)
    for position, line in enumerate(sheet.rows):
        row = dict(zip(header, line, strict=True))
        if (operation := row["access"].lower()) == "total":  # a spreadsheet's
            continue
        with document.at(sheet.place(position)):
            figures = {key: parse_number(row[key], mark)[0] for key in row.keys() & {*_COLUMNS, *_SIZES}}
        options = {name: f"{figures[key]:.12g} KiB" for key, name in _SIZES.items() if key in figures}
        options |= {"tasks": row["numTasks"]} if "numTasks" in row else {}
        rows.append((operation, figures, options))
    return _result(CSV.FORMAT, rows, {}, document)


CSV = SheetReader("ior-csv", _is_header, each(_from_sheet))
