"""The budgets that a series is drifting towards."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from benchlake.compare.budgets import Spending
from benchlake.judge.view import LakeView
from benchlake.stats.trend import time_to_reach
from benchlake.tables.runs import Track

_SPANS = (64, 32, 16)
"""In points. A drift that began of late shows only in the shorter ones."""
_FURTHEST = timedelta(days=365)


class Approach(NamedTuple):
    spending: Spending
    reached_at: datetime

    def __str__(self) -> str:
        return f"{self.spending}, and at its present drift reaches it about {self.reached_at:%Y-%m-%d}"


def approaches(view: LakeView, spendings: Iterable[Spending]) -> list[Approach]:
    """On the default branch; the soonest first."""
    by_track: dict[Track, list[Spending]] = {}
    for one in spendings:
        if not one.is_breach and view.config.is_default_branch(one.row["branch"]):
            by_track.setdefault(Track.of(one.row), []).append(one)
    found = (one for track in sorted(by_track) for one in _of_track(view, track, by_track[track]))
    return sorted(found, key=lambda one: one.reached_at)


def _of_track(view: LakeView, track: Track, spendings: list[Spending]) -> Iterator[Approach]:
    sides = view.tracks[track]
    start = max(0, len(sides) - _SPANS[0])
    values = view.fit(track).adjusted(start, len(sides), [one.row["series_id"] for one in spendings])[0]
    times = np.array([side.order[0].timestamp() for side in sides[start:]])
    for one, own in zip(spendings, values, strict=True):
        waits = (time_to_reach(times[-span:], own[-span:], one.limit.value) for span in _SPANS)
        wait = next((wait for wait in waits if wait is not None), np.inf)
        if wait <= _FURTHEST.total_seconds():
            yield Approach(one, sides[-1].order[0] + timedelta(seconds=wait))
