"""An input that has grown since it was collected: it was still being copied or written."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from benchlake.errors import InputError
from benchlake.lake import Store
from benchlake.lake.raw import read_raw
from benchlake.nights.times import LONGEST_PAUSE
from benchlake.readers import Bundle
from benchlake.readers.inputs.archives import is_packed
from benchlake.results import Result
from benchlake.tables.runs import Run


@dataclass(frozen=True)
class Growth:
    raw: str
    """The kept input that was its beginning."""
    was_cut: bool
    """That ended within a line, so what was read of its end is wrong. Else it may have been a whole log."""

    def continues(
        self, run: Run, result: Result, labels: Mapping[str, str], at: datetime | None, now: datetime
    ) -> bool:
        """Whether `run` is a part of `result`, which has these `labels` and perhaps the time `at`."""
        if at or self.was_cut:
            return _has(run, result.labels) and at in (None, run.started_at)
        return _has(run, labels) and abs(now - run.collected_at) <= LONGEST_PAUSE


def _has(run: Run, labels: Mapping[str, str]) -> bool:
    """A file may shorten the commit's hash."""
    stored = {name: getattr(run, name) or "" for name in labels}
    if commit := labels.get("commit"):
        stored["commit"] = stored["commit"][: len(commit)]
    return stored == labels


def last_inputs(runs: Iterable[Run]) -> dict[str, str]:
    """By source, the kept input that was last collected from it."""
    return {run.source: run.raw for run in sorted(runs, key=lambda run: run.collected_at) if run.raw}


def growth_of(store: Store, bundle: Bundle, raw: str) -> Growth | None:
    """How `bundle` goes on from the kept input `raw`, if it does."""
    try:
        files = read_raw(store, raw)[0]
    except InputError:  # pruned or damaged
        return None
    if not all(name in bundle.files and bundle.files[name].startswith(data) for name, data in files.items()):
        return None
    return Growth(raw, any(_is_cut(bundle.files[name], len(data)) for name, data in files.items()))


def _is_cut(data: bytes, end: int) -> bool:
    around = data[max(end - 64, 0) : end], data[end : end + 64]
    before, after = (part.replace(b"\0", b"") for part in around)  # it may be UTF-16
    is_between_records = before[-1:] in b"\r\n}]" or after[:1] in b"\r\n"
    return not any((is_between_records, is_packed(data), _has_more_decimals(before, after)))


def _has_more_decimals(before: bytes, after: bytes) -> bool:
    """A file that has no last line end may hold 1.2 today and 1.25 tomorrow: two results."""
    if not (number := re.search(rb"\d[\d.]*\Z", before)):
        return False
    try:
        return not after[-1:].isspace() and float(number[0] + after) < 2 * float(number[0])
    except ValueError:
        return False
