"""What Google Benchmark's JSON, CSV and console output share: rows, aggregates, counters, context."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count, repeat
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchlake.config.reading import ReadSettings
from benchlake.readers import memory
from benchlake.readers.parsing.fields import moment
from benchlake.readers.parsing.quantities import counter_direction
from benchlake.readers.parsing.shapes import BadContent
from benchlake.results import Better, Measure, Problem, Result, Samples

Entry = dict[str, Any]
"""An item of the JSON's "benchmarks". CSV and console rows are brought into the same form."""
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, None: 1e-9}
_KNOWN: dict[str, tuple[str, Better]] = {
    "real_time": ("s", "lower"),
    "cpu_time": ("s", "lower"),
    "bytes_per_second": ("bytes/s", "higher"),
    "items_per_second": ("1/s", "higher"),
    # A memory manager's figures.
    "max_bytes_used": ("bytes", "lower"),
    "total_allocated_bytes": ("bytes", "lower"),
    "net_heap_growth": ("bytes", "lower"),
}
_FIRST = {name: position for position, name in enumerate(_KNOWN)}
NEEDED = frozenset((
    "name", "run_name", "run_type", "aggregate_name", "time_unit", "error_occurred", "error_message",
    "skipped", "skip_message",
))  # fmt: skip
NOT_METRICS = NEEDED | {
    "family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads", "iterations",
    "label", "aggregate_unit", "big_o", "cpu_coefficient", "real_coefficient", "rms",
}  # fmt: skip
_MISHAPS: tuple[tuple[Any, str, str], ...] = (
    ("failed", "error_occurred", "error_message"),
    ("skipped", "skipped", "skip_message"),
)
_BATCH = 2000
_STATISTICS = ("mean", "median", "stddev", "cv")
_SAMPLE, _MEDIAN, _MEAN, _NOTHING = range(4)
"""What a row is worth. A series takes the rows of the first of these kinds that its benchmark has."""
_WORTH = {None: _SAMPLE, "median": _MEDIAN, "mean": _MEAN}
_VARYING = frozenset(("date", "host_name", "executable", "load_avg", "mhz_per_cpu", "json_schema_version"))
_ENVIRONMENT = frozenset(
    ("num_cpus", "cpu_scaling_enabled", "aslr_enabled", "caches", "library_version", "library_build_type")
)
_OLD_DATE = re.compile(r"(?:0\d|1[012])/\d\d/\d\d \d\d:\d\d:\d\d$")
_OLDEST_DATE = re.compile(r"^(\d{4})/(\d\d)/(\d\d)-")
_LABELS = {
    "commit": ("commit", "git_commit", "commit_hash", "commit_sha", "git_sha", "git_hash"),
    "branch": ("branch", "git_branch"),
    "suite": ("suite",),
    "variant": ("variant",),
    "machine": ("machine",),
}


def mark_aggregates(rows: list[Entry]) -> None:
    """Gives `run_name` and `aggregate_name` to aggregates in output that does not mark them.

    Such a row extends the name of a benchmark that was repeated right above it. So `BM_rolling_mean`
    is a benchmark, even below `BM_rolling`.
    """
    names = [str(row.get("name")) for row in rows] + [""]
    base = ""
    for at, (row, name) in enumerate(zip(rows, names, strict=False)):
        stem, _, suffix = name.rpartition("_")
        if row.get("run_type") == "aggregate":
            row.setdefault("run_name", stem or name)
        if "run_type" in row:
            continue
        if suffix in _STATISTICS and _opens_aggregates(names, at, stem, suffix):
            base = stem
        elif not (base and name.startswith(base + "_") and _is_statistic(rows, at, name[len(base) + 1 :])):
            base = ""
        if suffix in ("BigO", "RMS") and (suffix == "BigO" or names[at - 1] == f"{stem}_BigO"):
            row.update(run_type="aggregate", run_name=stem, aggregate_name=suffix)
        elif base:
            row.update(run_type="aggregate", run_name=base, aggregate_name=name[len(base) + 1 :])


def _opens_aggregates(names: list[str], at: int, stem: str, suffix: str) -> bool:
    if at >= 2 and names[at - 1] == names[at - 2] == stem:
        return names[at + 1] != names[at]  # else it has repetitions of its own
    # With no repetitions above, only the library's own sequence of statistics gives them away.
    following = [name.removeprefix(f"{stem}_") for name in names[at + 1 : at + 3]]
    return suffix == "mean" and (following == ["median", "stddev"] or following[0] == "stddev")


def _is_statistic(rows: list[Entry], at: int, suffix: str) -> bool:
    """Among aggregates, tells the user's own (`_max`) from the next benchmark (`BM_Sort_Reversed`)."""
    name, following = rows[at].get("name"), str(rows[at + 1].get("name")) if at + 1 < len(rows) else ""
    if following == name or following.startswith(f"{name}_mean"):
        return False
    # Aggregates all give the number of repetitions as their iterations (cv in CSV gives none).
    counts = {row.get("iterations") for row in rows[max(at - 3, 0) : at]}
    return suffix in _STATISTICS or (rows[at].get("iterations") in counts | {None} and "/" not in suffix)


class EntryColumns:
    """Turns batches of rows into samples column by column, which is what makes a large file fast."""

    def __init__(self) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._columns: defaultdict[str, list[tuple[NDArray[Any], ...]]] = defaultdict(list)
        self._best: list[tuple[NDArray[Any], NDArray[Any]]] = []
        self._problems: dict[Problem, None] = {}

    def add_rows(self, rows: list[Entry]) -> None:
        for at, row in enumerate(rows):
            if not isinstance(row, dict) or not isinstance(row.get("name", row.get("run_name")), str):
                raise BadContent(f"benchmark {at + 1} has no name")
        for start in range(0, len(rows), _BATCH):  # a batch has only its own rows' counters as columns
            batch = rows[start : start + _BATCH]
            keys = set().union(*batch) - (NOT_METRICS - NEEDED)
            self.add({key: list(map(methodcaller("get", key), batch)) for key in keys}, len(batch))

    def add(self, columns: Mapping[str, list[Any]], length: int) -> None:
        """`columns` holds None where a row lacks the key."""
        names = columns.get("run_name") or columns.get("name", [])
        if not all(names):
            names = [name or plain for name, plain in zip(names, columns.get("name", names), strict=True)]
            if None in names:
                raise BadContent("a benchmark has no name")
        numbers = np.fromiter(map(self._numbers.__getitem__, names), np.int64, length)
        worth = self._worth(columns, names)
        self._best.append((numbers, worth))
        seconds = self._seconds(columns.get("time_unit"), names)
        for metric in columns.keys() - NOT_METRICS:
            values = _floats(columns[metric], metric, names)
            if metric in ("real_time", "cpu_time"):
                values *= seconds
            kept = np.isfinite(values) & (worth != _NOTHING)
            memory.keep_samples(0, int(kept.sum()))
            self._columns[metric].append((numbers[kept], worth[kept], values[kept]))

    def _worth(self, columns: Mapping[str, list[Any]], names: list[str]) -> NDArray[np.int8]:
        statistics = columns.get("aggregate_name") or [None] * len(names)
        kinds, plain = columns.get("run_type", []), statistics.count(None)
        if kinds.count("aggregate") > len(names) - plain:
            plain = 0
            statistics = [
                statistic or (str(name).rpartition("_")[2] if kind == "aggregate" else None)
                for statistic, kind, name in zip(statistics, kinds, columns.get("name", names), strict=True)
            ]
        worth = np.full(len(names), _SAMPLE, np.int8)
        if plain < len(names):
            worth[:] = list(map(_WORTH.get, statistics, repeat(_NOTHING)))
        for kind, flag, text in _MISHAPS:
            flags = columns.get(flag, [])
            for at in (at for at, raised in enumerate(flags) if raised) if any(flags) else ():
                worth[at] = _NOTHING
                message = columns[text][at] if text in columns else None
                self._problems[Problem(kind, names[at], str(message or "no reason given"))] = None
        return worth

    @staticmethod
    def _seconds(units: list[Any] | None, names: list[str]) -> NDArray[np.float64] | float:
        if not units:
            return _SECONDS[None]
        if units.count(units[0]) == len(units) and units[0] in _SECONDS:
            return _SECONDS[units[0]]
        if unknown := set(units) - _SECONDS.keys():
            unit = min(unknown, key=units.index)
            raise BadContent(f"{names[units.index(unit)]} has the unknown time_unit {unit!r}")
        return np.fromiter(map(_SECONDS.__getitem__, units), np.float64, len(units))

    def result(self, format: str, context: Mapping[str, Any], settings: ReadSettings) -> Result:
        problems = sorted(self._problems, key=lambda problem: (self._numbers[problem.benchmark], problem))
        result = Result(format, self._samples(), problems=problems)
        _describe(result, context, settings)
        return result

    def _samples(self) -> Samples:
        names = list(self._numbers)
        if not all(map(isinstance, names, repeat(str))):
            raise BadContent("a benchmark has no name")
        metrics = sorted(self._columns, key=lambda metric: (_FIRST.get(metric, len(_FIRST)), metric))
        if not metrics:
            return Samples([], np.zeros(1, np.int64), np.zeros(0))
        best = np.full(len(names), _NOTHING, np.int8)
        numbers, worth = map(np.concatenate, zip(*self._best, strict=True))
        np.minimum.at(best, numbers, worth)
        # The repetitions that worked, and their statistics, do not stand for a benchmark that failed.
        best[[self._numbers[name] for kind, name, _ in self._problems if kind == "failed"]] = _NOTHING
        keys, values = [], []
        for position, metric in enumerate(metrics):
            numbers, worth, found = map(np.concatenate, zip(*self._columns[metric], strict=True))
            kept = worth == best[numbers]
            keys.append(numbers[kept] * len(metrics) + position)
            values.append(found[kept])
        key = np.concatenate(keys)
        order = np.argsort(key, kind="stable")
        key = key[order]
        starts = np.flatnonzero(np.diff(key, prepend=-1))
        memory.keep_samples(len(starts), 0)
        measures = _measures(names, metrics, *np.divmod(key[starts], len(metrics)), best != _SAMPLE)
        return Samples(measures, np.append(starts, len(key)), np.concatenate(values)[order])


def _measures(
    names: list[str],
    metrics: list[str],
    benchmark: NDArray[Any],
    metric: NDArray[Any],
    aggregated: NDArray[Any],
) -> list[Measure]:
    meanings = [_KNOWN.get(name) or (None, counter_direction(name)) for name in metrics]

    def pick(items: Iterable[Any], positions: NDArray[Any]) -> Any:
        return np.array(list(items), object)[positions].tolist()

    fields = zip(
        pick(names, benchmark),
        repeat(()),
        pick(metrics, metric),
        pick((unit for unit, _ in meanings), metric),
        pick((better for _, better in meanings), metric),
        aggregated[benchmark].tolist(),
    )
    return list(map(tuple.__new__, repeat(Measure), fields))


def _floats(column: list[Any] | NDArray[np.float64], metric: str, names: list[str]) -> NDArray[np.float64]:
    """NaN where there is no number. Text is a mistake in a time, and a remark in any other field."""
    if isinstance(column, np.ndarray):
        return column
    if set(map(type, column)) <= {float, int, type(None)}:
        with suppress(OverflowError):
            return np.array(column, np.float64)
    values = np.full(len(column), np.nan)
    for at, value in enumerate(column):
        is_remark = isinstance(value, str) and metric not in _KNOWN
        if value is None or isinstance(value, bool) or is_remark:
            continue
        try:
            values[at] = float(value)
        except (TypeError, ValueError, OverflowError):
            if metric in _KNOWN:
                raise BadContent(f"{metric} of {names[at]} is {value!r}, not a number") from None
    return values


def _describe(result: Result, context: Mapping[str, Any], settings: ReadSettings) -> None:
    facts = {key: _fact(key, value) for key, value in sorted(context.items()) if value is not None}
    for label, keys in _LABELS.items():
        if key := next((key for key in keys if facts.get(key)), None):
            result.labels[label] = facts.pop(key)
    result.host = facts.pop("host_name", None) or None
    date = _OLDEST_DATE.sub(r"\1-\2-\3 ", facts.pop("date", ""))
    order = "month-first" if _OLD_DATE.match(date) else "auto"  # before 1.4 it wrote the C locale's date
    result.started_at = moment(date, settings, result.problems, order)
    for key, value in facts.items():
        steady = result.environment if key in _ENVIRONMENT else result.config
        (result.info if key in _VARYING else steady)[key] = value
    if facts.get("library_build_type") == "debug":
        message = "Google Benchmark was built for debugging; timings may be affected"
        result.problems.append(Problem("warning", "", message))


def _fact(key: str, value: Any) -> str:
    if key == "caches" and isinstance(value, list) and all(isinstance(cache, dict) for cache in value):
        return ", ".join(f"L{c.get('level')} {c.get('type')} {c.get('size')}" for c in value)
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
