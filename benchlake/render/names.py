"""How series and commits are named in text."""

import re
from collections.abc import Container, Iterable, Sequence

from benchlake.tables.changes import ChangeRow, IncidentRow
from benchlake.tables.columns import Named, Tracked
from benchlake.tables.comparisons import ComparisonRow
from benchlake.tables.core import SeriesRow
from benchlake.tables.runs import Track

_LONGEST_NAME = 60
_WORD_START = re.compile(r"(?<=\W)\w")
_PLAIN_METRICS = ("time", "value")


def full_name(row: Named) -> str:
    """`BM_Sort size=8 real_time`."""
    params = (f"{name}={value}" for name, value in row["params"].items())
    return " ".join(filter(None, (row["benchmark"], *params, row["metric"])))


def title_name(row: Named) -> str:
    """As `full_name`, without a metric that says nothing: `value`, or the benchmark's name again."""
    is_idle = row["metric"] in ("value", row["benchmark"])
    return full_name(row).removesuffix(f" {row['metric']}") if is_idle else full_name(row)


def benchmark_name(row: Named, leave_out: Container[tuple[str, str]] = ()) -> str:
    """`BM_Sort (size=8)`, for tables that give the metric a column of its own."""
    params = listed_params(pair for pair in row["params"].items() if pair not in leave_out)
    return f"{row['benchmark']} ({params})" if params else row["benchmark"]


def named(row: ChangeRow | ComparisonRow | SeriesRow) -> dict[str, object]:
    """A series in JSON."""
    names = {"benchmark": row["benchmark"], "params": row["params"], "metric": row["metric"]}
    return {"series_id": row["series_id"], "name": full_name(row), **names, **Track.of(row).labels()}


def short_name(row: Named) -> str:
    """For a sentence. A long one loses its parameters, and then words from its start."""
    metric = "" if row["metric"] in _PLAIN_METRICS else f" {row['metric']}"
    if len(name := benchmark_name(row) + metric) <= _LONGEST_NAME:
        return name
    return last_words(row["benchmark"], _LONGEST_NAME - len(metric)) + metric


def last_words(name: str, room: int = _LONGEST_NAME) -> str:
    """As many whole words from the end of `name` as fit, and at least one."""
    starts = [0, *(word.start() for word in _WORD_START.finditer(name))]
    start = next((at for at in starts if len(name) - at <= room), starts[-1])
    return f"…{name[start:]}" if start else name


def place_name(row: Tracked) -> str:
    """The labels that say something, but for the branch: `storage, nvme on node-1`."""
    what = ", ".join(label for label in (row["suite"], row["variant"]) if label != "default")
    return f"{what} on {row['machine']}" if what else row["machine"]


def distinct_places(tracks: Iterable[Track]) -> dict[Track, str]:
    """For each track, only the labels in which they differ."""
    distinct = set(tracks)
    differing = [at for at, labels in enumerate(zip(*distinct, strict=True)) if len(set(labels)) > 1]
    return {track: ", ".join(filter(None, (track[at] for at in differing))) for track in distinct}


def few(names: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    return separator.join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def few_lines(lines: Sequence[str], most: int) -> list[str]:
    return [*lines[:most], f"and {len(lines) - most:,} more"] if lines[most:] else list(lines)


def listed_params(params: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{name}={value}" for name, value in params)


def commit_range(row: ChangeRow | IncidentRow) -> str:
    good, bad = row["last_good_commit"], row["first_bad_commit"]
    if not good or not bad:
        return "no commits known"
    return f"same commit {bad[:10]}" if good == bad else f"{good[:10]}..{bad[:10]}"
