"""Google Benchmark's console table and CSV, and the banner that it prints above either."""

import re
from itertools import takewhile
from typing import Any

from benchlake.readers.formats.google_benchmark.rows import NOT_METRICS, Entry, EntryColumns, mark_aggregates
from benchlake.readers.formats.reader import Reader, each
from benchlake.readers.parsing import cells
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.shapes import BadContent
from benchlake.readers.parsing.sheets import Sheet, SheetReader
from benchlake.results import Problem, Result

_RUN_ON = re.compile(r"Run on \((\d+) X ([\d.,]+) MHz CPU")
_CACHE = re.compile(r"\s*L(\d) (\w+) (\d+) ?K")
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:Z|[-+]\d\d:?\d\d)?|\d\d/\d\d/\d\d \d\d:\d\d:\d\d")
_FACT = re.compile(r"([\w.-]+): (.*)")


def _context_of(lines: list[str]) -> dict[str, Any]:
    """As in the JSON. Empty if the banner, which goes to standard error, was not kept."""
    lines = [line.rstrip(" \t,;").strip('"') for line in lines if line.strip()]  # a spreadsheet pads them
    starts = [(at, match) for at, line in enumerate(lines) if (match := _RUN_ON.search(line))]
    if not starts:
        return {}
    at, run_on = starts[-1]
    context: dict[str, Any] = {"num_cpus": run_on[1], "mhz_per_cpu": run_on[2]}
    for line in lines[max(at - 2, 0) : at + 2]:
        if _DATE.fullmatch(line):
            context["date"] = line
        elif line.startswith("Running "):
            context["executable"] = line.removeprefix("Running ")
    for line in lines[at + 1 :]:
        if cache := _CACHE.match(line):
            described = {"level": cache[1], "type": cache[2], "size": int(cache[3]) * 1024}
            context.setdefault("caches", []).append(described)
        elif line.startswith("Load Average: "):
            context["load_avg"] = " ".join(re.findall(r"\d+\.\d+", line))
        elif "CPU scaling is enabled" in line:
            context["cpu_scaling_enabled"] = True
        elif "built as DEBUG" in line:
            context["library_build_type"] = "debug"
        elif fact := _FACT.fullmatch(line):  # --benchmark_context
            context.setdefault(fact[1], fact[2])
    return context


def _mark_cut(rows: list[Entry]) -> None:
    """Text has no last line. But under `--benchmark_repetitions`, every benchmark ends in aggregates."""
    if not rows or "run_type" in rows[-1] or "real_time" not in rows[-1]:
        return
    earlier = (row for row in reversed(rows) if row.get("name") != rows[-1].get("name"))
    before = next((row for row in earlier if row.get("aggregate_name") not in ("BigO", "RMS")), {})
    if "aggregate_name" in before and "/repeats:" not in before["name"]:
        rows[-1].update(error_occurred=True, error_message="the output ends within its repetitions")


# Google Benchmark's console table. Its times have three digits; prefer JSON where there is a choice.

_NUMBER = r"-?(?:\d+(?:[.,]\d+)?(?:e[-+]?\d+)?|nan|inf)"
_HEADER = re.compile(
    r"^[ \t]*Benchmark[ \t]+Time(\(ns\))?[ \t]+CPU(?:\(ns\))?[ \t]+Iterations(.*)", re.MULTILINE
)
_TIMES = re.compile(rf"(?<=\S)\s+({_NUMBER}) (ns|us|ms|s|%)\s+({_NUMBER}) \2\s+(\d+)(?!\S)")
# Up to 1.0 the unit stood in the header.
_BARE_TIMES = re.compile(r"(?<=\S)( +\d+)( +\d+)(?= +\d+(?!\S))")
_MISHAP = re.compile(r"(?<=\S)\s+(ERROR OCCURRED|SKIPPED): '(.*?)'?\s*$")
_COUNTER = re.compile(rf"({_NUMBER})(?:([kKMGTPEZYmunpfazy])(i)?)?(?:/s|s|%)?")
_OLD_RATE = re.compile(r"(?<![=\S])(\d[\d.]*[kMGT]?)(B| items)/s")
_RATES = {"B": "bytes_per_second", " items": "items_per_second"}


def _is_console(document: Document) -> bool:
    return document.mentions("Iterations", "CPU") and _HEADER.search(document.text) is not None


def _read_console(document: Document) -> list[Result]:
    runs: list[tuple[list[str], list[Entry]]] = []
    rows: list[Entry] = []
    others: list[str] = []
    columns, bare = "", False
    lines = document.text.split("\n")
    for line in lines:
        if header := _HEADER.match(line):
            if not runs or any(map(_RUN_ON.search, others)):
                runs.append((others, rows := []))
            columns = "" if "UserCounters..." in line else header[2].rstrip()
            bare = bool(header[1])
            others = []
        elif runs and (row := _row(_BARE_TIMES.sub(r"\1 ns\2 ns", line, 1) if bare else line, columns)):
            rows.append(row)
            others = []
        else:
            others.append(line)
    if rows and others == lines[-1:] and re.match(r"\S+ {2,}\d[^%N]*$", lines[-1]):
        raise document.error("the output is cut short within a row", f"line {len(lines)}")
    return [_from_table(banner, rows, document) for banner, rows in runs]


def _row(line: str, columns: str) -> Entry | None:
    if mishap := _MISHAP.search(line):
        name = line[: mishap.start()].strip()
        if mishap[1] == "SKIPPED":
            return {"name": name, "skipped": True, "skip_message": mishap[2]}
        return {"name": name, "error_occurred": True, "error_message": mishap[2]}
    times = _TIMES.search(line)
    if not times:
        return None
    row: Entry = {"name": line[: times.start()].strip(), "iterations": int(times[4])}
    if times[2] == "%":
        return row  # a ratio of two statistics
    real, cpu = (float(times[at].replace(",", ".")) for at in (1, 3))
    counters = _counters(line[times.end() :], columns)
    return {**counters, **row, "real_time": real, "cpu_time": cpu, "time_unit": times[2]}


def _counters(text: str, columns: str) -> dict[str, float]:
    # Before 1.5 the two rates stood unnamed at the end, both in powers of 1024.
    counters = {_RATES[kind]: _value(word, binary=True) for word, kind in _OLD_RATE.findall(text)}
    words = _OLD_RATE.sub("", text).split()
    for name, word in _tabular(words, columns) if columns else _named(words):
        counters[name] = _value(word, binary=name == "bytes_per_second")
    return {name: value for name, value in counters.items() if value is not None and name not in NOT_METRICS}


def _tabular(words: list[str], columns: str) -> list[tuple[str, str]]:
    """A name may hold spaces; then its padding to ten characters tells where it starts."""
    values = list(takewhile(_COUNTER.fullmatch, words))
    for names in (columns.split(), [name.strip() for name in re.findall(r" (.{10}\S*)", columns)]):
        if len(names) <= len(values):
            return list(zip(names, values, strict=False))
    return []


def _named(words: list[str]) -> list[tuple[str, str]]:
    """Counters come in the order of their names, so one that breaks the order is part of the label."""
    pairs: list[tuple[str, str]] = []
    start: list[str] = []
    for word in words:
        name, equals, value = word.rpartition("=")
        if not equals:
            start.append(word)  # of a name with spaces, or of the label
            continue
        name, start = " ".join([*start, name]), []
        if not _COUNTER.fullmatch(value) or (pairs and name <= pairs[-1][0]):
            break
        pairs.append((name, value))
    return pairs


def _value(word: str, binary: bool) -> float | None:
    match = _COUNTER.fullmatch(word)
    if not match:
        return None
    prefix = (match[2] or " ").replace("K", "k")
    power = "yzafpnum kMGTPEZY".index(prefix) - 8
    return float(float(match[1].replace(",", ".")) * (1024.0 if binary or match[3] else 1000.0) ** power)


def _from_table(banner: list[str], rows: list[Entry], document: Document) -> Result:
    mark_aggregates(rows)
    _mark_cut(rows)
    rounded = []
    for row in rows:
        for metric in ("real_time", "cpu_time"):
            if row.get(metric) == 0 and row.get("aggregate_name") in (None, "median", "mean"):
                del row[metric]
                message = f"{metric} is printed as 0, so it gives no sample"
                rounded.append(Problem("warning", row["name"], message))
    collector = EntryColumns()
    collector.add_rows(rows)
    result = collector.result(CONSOLE.FORMAT, _context_of(banner), document.settings)
    result.problems += rounded
    return result


CONSOLE = Reader("google-benchmark-console", _is_console, _read_console)


# Google Benchmark's CSV (`--benchmark_format=csv`).

_STANDARD = frozenset(("real_time", "cpu_time", "bytes_per_second", "items_per_second")) | NOT_METRICS


def _key(name: str) -> str:
    standard = name.lower().replace(" ", "_")
    return standard if standard in _STANDARD else name


def _is_header(names: list[str]) -> bool:
    return {"name", "iterations", "real_time", "cpu_time"} <= set(map(_key, names))


def _from_sheet(sheet: Sheet, document: Document) -> Result:
    keys = list(map(_key, sheet.header))
    counted = [at for at, key in enumerate(keys) if key and key not in NOT_METRICS]
    columns = ([row[at] for row in sheet.rows] for at in counted)
    found = cells.decimal_marks(columns, sheet.separator, document.settings.decimal)
    marks = {keys[at]: mark for at, mark in zip(counted, found, strict=True)}
    rows = []
    for position, line in enumerate(sheet.rows):
        row: Entry = {key: cell for key, cell in zip(keys, line, strict=True) if key and cell}
        with document.at(sheet.place(position)):
            rows.append(_typed(row, marks, "time_unit" in keys))
    rows = [row for row in rows if row]
    mark_aggregates(rows)
    _mark_cut(rows)
    collector = EntryColumns()
    collector.add_rows(rows)
    return collector.result(CSV.FORMAT, _context_of(sheet.above), document.settings)


def _typed(row: Entry, marks: dict[str, str], has_units: bool) -> Entry:
    """With numbers for text; empty for a row that is no measurement, such as a complexity or a total."""
    flag = row.pop("error_occurred", "").lower()
    if flag in ("true", "wahr", "vrai", "1"):
        return {"name": row.get("name"), "error_occurred": True, "error_message": row.get("error_message")}
    if flag and "real_time" not in row:  # a skipped benchmark has `false` there
        return {"name": row.get("name"), "skipped": True, "skip_message": row.get("error_message")}
    if "iterations" not in row or (has_units and "time_unit" not in row):
        return {"name": row["name"]} if "name" in row else {}
    if "name" not in row:
        raise BadContent("the row has no name")
    row["time_unit"] = row.get("time_unit", "ns").lower()  # 1.0 has no such column
    for key in row.keys() - NOT_METRICS:
        if key in _STANDARD or cells.is_number(row[key]):
            row[key], unit = cells.parse_number(row[key], marks[key])
            if unit and unit != row["time_unit"] and key in _STANDARD:
                raise BadContent(f"{key} has the unit {unit!r} in its cell")
    return row


CSV = SheetReader("google-benchmark-csv", _is_header, each(_from_sheet))
