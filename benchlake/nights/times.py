"""How far apart two things may be in time and still belong to one night.

Nights are not calendar days: jobs start at any hour and in any time zone, and run across midnight.
"""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import pairwise

LONGEST_PAUSE = timedelta(hours=8)
"""The steps of one night follow each other within this time: its runs, its shards, its fingerprints.
It allows for a long job or queue, and still keeps a morning's and an evening's results apart."""

SAME_NIGHT = timedelta(hours=12)
"""Two results this close are nearer to each other than to a result of the night before or after."""

LONGEST_NIGHT = 2 * LONGEST_PAUSE
"""Ends a side on a machine that measures round the clock, and so never pauses."""

LAST_NIGHT = timedelta(hours=20)
"""How far back the front page gathers results: a day, less room for a schedule that starts late."""

CLOCK_SLACK = timedelta(minutes=10)
"""How far one machine's clock may be ahead of another's before its dates count as in the future."""

ZONE_SLACK = timedelta(hours=15)
"""The same for the date of a result, which may be a local time that names no zone."""


def is_future(time: datetime) -> bool:
    return time > datetime.now(UTC) + CLOCK_SLACK


def usual_gap(times: Iterable[datetime]) -> timedelta:
    """The median time between the last ten results of a track; zero for a single one."""
    gaps = sorted(later - earlier for earlier, later in pairwise(sorted(times)[-10:])) or [timedelta(0)]
    return (gaps[(len(gaps) - 1) // 2] + gaps[len(gaps) // 2]) / 2
