"""`perf stat`: its text, `-x` and `-j`. Counts of several intervals, CPUs or threads are added up."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from benchlake.readers.formats.figures import LOWER, MILLISECONDS, NANOSECONDS, SECONDS, Figures
from benchlake.readers.formats.naming import name_in_path
from benchlake.readers.formats.reader import has_keys
from benchlake.readers.parsing.cells import decimal_mark, parse_number
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.fields import moment, number
from benchlake.readers.parsing.quantities import Unit, counter_direction
from benchlake.results import Problem, Result

FORMAT = "perf-stat"
_UNITS = {"msec": MILLISECONDS, "ns": NANOSECONDS, "seconds": SECONDS, "joules": Unit("J", 1.0, "lower")}
_GLANCE, _LONGEST_ROW = 1 << 16, 1000
_MORE_COSTS = ("faults", "cs", "migrations", "duration_time", "user_time", "system_time")
_STARTED = re.compile(r"# started on (.*\d{4})")
_TITLE = re.compile(r"Performance counter stats for (?:'(.*)'|.*?)(?: \(\d+ runs\))?: *$", re.MULTILINE)
_OTHER_OUTPUT = re.compile(r"(time elapsed.*(?:\s+\S+ seconds \w+)*)[\s\S]*")
_INTERVALS = re.compile(r"^# +time .*counts +unit +events", re.MULTILINE)
# An interval's time, and then a CPU, a group of CPUs with its size, or a thread. `~` is the separator.
_WHERE = r"^ *(?P<where>(?:\d+\.\d{9}~)?(?:CPU\d+~|[SN]\d+[-\w]*~\d+~|[-\w.:/]+-\d+~)?)"
_TEXT = re.compile(
    _WHERE.replace("~", " +") + r"(?P<value>\d+(?:[.,'’ \u00a0\u202f]\d+)*)(?: \+- [\d.,]+)? +"
    r"(?:(?P<unit>msec|ns|seconds|Joules|MiB) +)?"
    r"(?P<event>time elapsed|[^\W\d]\S*)(?P<old_unit> \(msec\))? *(?:$|[#(\[])",
    re.MULTILINE,
)
_CSV = re.compile(
    _WHERE
    + r"(?P<value>[<\d][^~]*)~(?P<unit>[A-Za-z]*)~(?P<event>[^\W\d]\S*?)~(?:[^~]+%~)?\d[^~]*~\d[^~]*(?:~|$)"
)
_INTERVAL = re.compile(r"\d[\d.e-]*[ ~]")
_CRASH = re.compile(
    r"^\S+: (?:Segmentation fault|Aborted|Killed|Bus error|Illegal instruction)$", re.MULTILINE
)
_JSON_WHERE = ("interval", "cpu", "core", "die", "socket", "node", "cache", "cluster", "thread", "cgroup")
_is_count = has_keys("counter-value", "event")


class _Count(NamedTuple):
    where: str
    event: str
    value: float
    unit: str


def recognise(document: Document) -> bool:
    if document.holds_json(_is_count, '"counter-value"') or document.mentions(
        "Performance counter stats for"
    ):
        return True
    head = document.text[:_GLANCE]
    return bool(_INTERVALS.search(head) or any(map(_is_perfs, _csv_rows(head))))


def _is_perfs(row: re.Match[str]) -> bool:
    """Another table could have cells of the same kinds, but not one of perf's units or events."""
    return row["unit"] == "msec" or _is_cost(row["event"])


def read(document: Document) -> list[Result]:
    first, *parts = _STARTED.split(document.printed)
    pieces = zip(["", *parts[::2]], [first, *parts[1::2]], strict=True)
    return [result for date, text in pieces for result in _results(date, text, document)]


def _is_cost(event: str) -> bool:
    """Whether it is one of perf's generic events, perhaps of one kind of core as in `cpu_core/cycles/u`."""
    name = re.sub(r"^\w+/([^/]+)/\w*$", r"\1", event)
    return name in _MORE_COSTS or counter_direction(name) is not None


def _printed_number(text: str, unit: str) -> float:
    """In any locale. Only seconds can have three decimals, so elsewhere three digits are thousands."""
    whole, fraction = text, ""
    if (decimals := re.fullmatch(r"(.*)[.,](\d+)", text)) and (len(decimals[2]) != 3 or unit == "seconds"):
        whole, fraction = decimals.groups()
    return float(re.sub(r"\D", "", whole) + "." + fraction)


def _printed_counts(text: str) -> Iterator[_Count]:
    for match in _TEXT.finditer(text):
        unit = "msec" if match["old_unit"] else match["unit"] or ""
        yield _Count(match["where"], match["event"], _printed_number(match["value"], unit), unit)


def _json_counts(document: Document) -> Iterator[_Count]:
    for row in filter(_is_count, document.json_items):
        if not (value := str(row["counter-value"])).startswith("<not "):
            where, event = " ".join(str(row.get(key)) for key in _JSON_WHERE), str(row["event"])
            yield _Count(where, event, number(value.replace(",", "."), event), str(row.get("unit") or ""))


def _csv_rows(text: str) -> Iterator[re.Match[str]]:
    """There is no header, and the user chooses the separator. It becomes `~` for the pattern."""
    for line in unicodedata.normalize("NFKC", text).splitlines():
        separator = max(";\t|,", key=line.count)
        if line.count(separator) >= 4 and len(line) < _LONGEST_ROW:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if row := _CSV.match("~".join(cell.strip() for cell in cells)):
                yield row


def _csv_counts(text: str, decimal: str) -> Iterator[_Count]:
    rows = [row for row in _csv_rows(text) if not row["value"].startswith("<not ")]
    mark = decimal_mark([row["value"] for row in rows], "", decimal)
    for row in rows:
        value, _ = parse_number(row["value"], mark)
        yield _Count(row["where"], row["event"].replace("~", ","), value, row["unit"])


def _results(date: str, text: str, document: Document) -> Iterator[Result]:
    first, *parts = _TITLE.split(text)
    commands = list(zip(parts[::2], parts[1::2], strict=True))
    for command, table in commands or [("", first)]:
        if commands and "time elapsed" not in table:
            raise document.error("the counters are cut short: they end before the elapsed time")
        name = command or name_in_path(document)
        if commands or _INTERVALS.search(table):
            counts = _printed_counts(_OTHER_OUTPUT.sub(r"\1", table))
        elif '"counter-value"' in table:
            counts = _json_counts(Document(document.name, table.encode()))
        else:
            counts = _csv_counts(table, document.settings.decimal)
        problems: list[Problem] = []
        started_at = moment(date, document.settings, problems)
        if crash := len(commands) < 2 and _CRASH.search(first):
            problems.append(Problem("failed", name, crash[0]))
            counts = iter(())
        yield Result(FORMAT, _added_up(name, counts).build(), started_at, problems=problems)


def _added_up(name: str, counts: Iterable[_Count]) -> Figures:
    """An event that is counted again in the same place is a repetition."""
    places: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for count in counts:
        places[count.event, count.unit][count.where].append(count.value)
    figures = Figures()
    for (event, spelt), values in places.items():
        unit = _UNITS.get(spelt.lower()) or (LOWER if _is_cost(event) else Unit(spelt or None))
        # `--summary` repeats the intervals' counts, in rows that lack only the time.
        parts = [own for where, own in values.items() if _INTERVAL.match(where)] or values.values()
        totals = [sum(repetition) for repetition in zip(*parts, strict=False)]
        figures.repetitions(name, {}, event, totals, unit)
    return figures
