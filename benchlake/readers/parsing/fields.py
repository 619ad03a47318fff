"""Small checks and conversions that the readers of JSON formats share."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from benchlake.config.reading import ReadSettings
from benchlake.readers.parsing.dates import parse_time
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.shapes import BadContent
from benchlake.results import Problem

_MOST_MESSAGES = 10


def number(value: Any, what: str) -> float:
    """NaN for null. Some tools quote their numbers, and JMH its `NaN`."""
    if value is None:
        return math.nan
    try:
        if isinstance(value, bool):
            raise TypeError
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise BadContent(f"{what} has {str(value)[:40]!r} where a number should be") from None


def numbers(values: Any, what: str, factor: float = 1.0) -> list[float]:
    if not isinstance(values, list):
        raise BadContent(f"{what} has {str(values)[:40]!r} where a list of numbers should be")
    return [(value if type(value) is float else number(value, what)) * factor for value in values]


def median_or_mean(statistics: Mapping[str, Any], what: str) -> float:
    """The one sample that stands for a benchmark whose repetitions were not saved."""
    if statistics.keys().isdisjoint(("median", "mean")):
        raise BadContent(f"{what} has no samples, median or mean")
    return number(statistics.get("median", statistics.get("mean")), what)


def first_row(rows: Any) -> dict[str, Any]:
    """The first object of a list, which shows its kind; else an empty one."""
    return rows[0] if isinstance(rows, list) and rows and isinstance(rows[0], dict) else {}


def first_record(value: Any) -> dict[str, Any]:
    """The object itself or the first of a list; else an empty one."""
    return first_row(value if isinstance(value, list) else [value])


def facts(source: Mapping[str, Any], keys: Iterable[str] | None = None) -> dict[str, str]:
    """Those of `keys` (by default, all) that have a value, as text."""
    keys = source if keys is None else keys
    return {key: str(source[key]) for key in sorted(keys) if source.get(key) not in (None, "", [], {})}


def messages(pattern: re.Pattern[str], document: Document) -> list[str]:
    """The first few different notes and errors that the tool printed among its results."""
    return list(dict.fromkeys(pattern.findall(document.text)))[:_MOST_MESSAGES]


def moment(
    value: Any, settings: ReadSettings, problems: list[Problem], order: str = "auto"
) -> datetime | None:
    """A time that the file gives. One that cannot be read costs a warning, not the measurements."""
    if not value:
        return None
    try:
        return parse_time(value, settings, order)
    except BadContent as error:
        problems.append(Problem("warning", "", f"a date was not used: {error}"))
        return None
