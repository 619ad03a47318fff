"""`torch.utils.benchmark`. Its only file format is pickle, which is never opened."""

import re
from typing import Any

from benchlake.readers.formats.figures import MICROSECONDS, MILLISECONDS, NANOSECONDS, SECONDS, Figures
from benchlake.readers.formats.reader import Reader, RecordsReader
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import facts, first_record, number
from benchlake.readers.parsing.shapes import BadContent, shape
from benchlake.readers.settings import config_of, settings
from benchlake.results import Result

# Measurements that a script saved with `json.dump([dataclasses.asdict(m) for m in measurements], file)`.

_TASK = {"stmt": str, "label?": str, "sub_label?": str, "description?": str}
_SHAPE = shape([{"number_per_run": Any, "raw_times": list, "task_spec": _TASK}])


def _is_measurement(value: Any) -> bool:
    return "number_per_run" in first_record(value)


def _from_json(measurements: list[dict[str, Any]], document: Document) -> list[Result]:
    figures = Figures()
    for measurement in measurements:
        task, calls = measurement["task_spec"], number(measurement["number_per_run"], "number_per_run")
        name = ": ".join(filter(None, [task.get("label"), task.get("sub_label") or task["stmt"]]))
        if not calls >= 1:
            raise BadContent(f"{name} has a number_per_run below 1")
        params = settings({key: task.get(key) for key in ("description", "env", "num_threads")})
        if task.get("sub_label") and not task.get("description"):
            params["stmt"] = task["stmt"]  # nothing else tells two statements on one input apart
        figures.repetitions(
            name, params, "time", measurement["raw_times"], SECONDS._replace(factor=1 / calls)
        )
    config = config_of(*(facts(one["task_spec"], ("stmt", "setup", "global_setup")) for one in measurements))
    return [Result(JSON.FORMAT, figures.build(), config=config)]


_MARKS = [('"number_per_run"', '"raw_times"')]
JSON = RecordsReader("torch-benchmark", _MARKS, _is_measurement, _SHAPE, _from_json)


# Printed `Compare` tables or, where there is none, printed measurements. Both give medians.

_UNITS = {"ns": NANOSECONDS, "us": MICROSECONDS, "ms": MILLISECONDS, "s": SECONDS}
_TITLE = re.compile(r"^\[-* (.*) -*\] *\n(.*\|.*)\n(?=\d+ threads: )", re.MULTILINE)
_FOOTER = re.compile(r"Times are in \w+ \(([num]?s)\)")
_MEASUREMENT = re.compile(r"<torch\.utils\.benchmark\.utils\.common\.Measurement object at \w+> *\n")
_SETUP = re.compile(r"^setup:(.*(?:\n  (?!Median:|[\d.]+ [num]?s).*)*)", re.MULTILINE)
_MEDIAN = re.compile(
    r"^ *(?:Median: )?([\d.]+) ([num]?s) *\n(?: *IQR:.*\n)? *\d+ measurements?, .* (\d+) thread", re.MULTILINE
)


def _is_console(document: Document) -> bool:
    if document.mentions(" threads: ") and _TITLE.search(document.text):
        return True
    return document.mentions("Measurement object") and _MEASUREMENT.search(document.text) is not None


def _read_console(document: Document) -> list[Result]:
    figures = Figures()
    _, *tables = _TITLE.split(document.text)
    for label, header, rest in zip(tables[::3], tables[1::3], tables[2::3], strict=True):
        _add_table(figures, label.strip(), [column.strip() for column in header.split("|")[1:]], rest)
    for printed in [] if tables else _MEASUREMENT.split(document.text)[1:]:
        _add_measurement(figures, printed)
    config = config_of(*({"setup": " ".join(code.split())} for code in _SETUP.findall(document.text)))
    return [Result(CONSOLE.FORMAT, figures.build(), config=config)]


def _add_table(figures: Figures, label: str, columns: list[str], text: str) -> None:
    if not (footer := _FOOTER.search(text)):
        raise BadContent(f"the table {label!r} is cut short: it ends before its unit")
    threads = env = row = ""
    for line in text[: footer.start()].split("\n"):
        if group := re.match(r"(\d+) threads: ", line):
            threads = group[1]
            continue
        start, *cells = line.rsplit("|", len(columns))
        if shown := re.match(r"  \((.*?)\)  ", start):  # only the first row of an environment names it
            env, start = shown[1], start[shown.end() :]
        row += f"{start}\n"  # a statement may have several lines
        if len(cells) == len(columns):
            name, row = ": ".join(filter(None, [label, row.strip()])), ""
            for column, cell in zip(columns, cells, strict=True):
                params = settings({"description": column, "env": env, "num_threads": threads})
                median = cell.partition("(!")[0].strip() or None
                figures.summary(name, params, "time", median, _UNITS[footer[1]])


def _add_measurement(figures: Figures, text: str) -> None:
    """Above the median stand a title, perhaps a description, and perhaps the setup."""
    if not (median := _MEDIAN.search(text)):
        raise BadContent("a measurement is cut short: it ends before its time")
    title, *more = text[: median.start()].partition("\nsetup:")[0].strip().split("\n")
    description = more.pop().strip() if more and not more[-1].startswith(" ") else ""
    name = " ".join(" ".join([title, *more]).split())
    params = settings({"description": description, "num_threads": median[3]})
    figures.summary(name, params, "time", median[1], _UNITS[median[2]])


CONSOLE = Reader("torch-benchmark-console", _is_console, _read_console)
