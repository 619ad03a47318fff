"""What the `triage` events mean for an incident."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime

from benchlake.changes.episodes import Episode
from benchlake.config.compare import CompareSettings
from benchlake.history.reader import History
from benchlake.incidents.ids import aliases_of
from benchlake.lake.events import read_events
from benchlake.tables.changes import ChangeRow, Triage
from benchlake.tables.core import Event
from benchlake.tables.runs import Run

ACTIONS: dict[str, Triage | None] = {
    "acknowledge": "acknowledged",
    "expected": "expected",
    "mute": "muted",
    "clear": None,
}
"""Each action, and the `triage` that it gives."""
_LEEWAY = 0.25
"""An accepted change may turn out larger by this share of itself, as more nights measure it."""


def limits_of(changes: Sequence[ChangeRow], settings: CompareSettings) -> str:
    """For a decision's event: how far each series may have moved, as a fraction of where it began."""
    limits: dict[str, float] = {}
    starts: dict[str, float] = {}
    for change in sorted(changes, key=lambda change: change["index"]):
        if start := abs(starts.setdefault(change["series_id"], change["before"])):
            size = abs(change["after"] - starts[change["series_id"]]) / start
            error = abs((change["size_high"] or 0.0) - (change["size"] or 0.0))
            threshold = settings.min_change_of(change["benchmark"], change["metric"])
            limits[change["series_id"]] = size + max(_LEEWAY * size, threshold, error)
    return json.dumps(limits)


class Decisions:
    """The latest decision on each incident. A mute also covers later changes of the incident's series.

    `alias` gives the id under which a series continues, since it may have been joined since the decision.
    """

    def __init__(self, events: Iterable[Event], alias: Callable[[str], str]) -> None:
        latest = {event.subject: event for event in events if event.kind == "triage"}
        self._latest = {name: event for name, event in latest.items() if event.data["action"] != "clear"}
        self._alias, self._mutes = alias, dict[str, list[Event]]()
        self._limits: dict[str, dict[str, float]] = {}
        for event in self._latest.values():
            if event.data["action"] == "mute":
                for series_id in event.data["series_ids"].split():
                    self._mutes.setdefault(alias(series_id), []).append(event)

    def on(self, incident_id: str) -> Event | None:
        return self._latest.get(incident_id)

    def muting(self, series_id: str, at: datetime) -> Event | None:
        """The mute that covers a change which was measured at `at`."""
        for event in self._mutes.get(series_id, ()):
            until = event.data.get("until")
            since = datetime.fromisoformat(event.data["since"])
            if since <= at and (not until or at <= datetime.fromisoformat(until)):
                return event
        return None

    def limit(self, decision: Event, series_id: str, collected_at: datetime) -> float | None:
        """How far the decision lets a series move; None if it does not cover the series.

        `collected_at` is when the series' move reached the lake. One that is found later to have moved
        with the others is covered up to the largest size. A decision that recorded no sizes covers any.
        """
        if decision.subject not in self._limits:
            recorded = json.loads(decision.data.get("limits", "{}"))
            self._limits[decision.subject] = {self._alias(name): limit for name, limit in recorded.items()}
        limits = self._limits[decision.subject]
        if series_id in limits:
            return limits[series_id]
        return max(limits.values(), default=math.inf) if collected_at <= decision.at else None

    def covers(self, decision: Event, episode: Episode, runs: Mapping[str, Run]) -> bool:
        """Not if it began after the decision, or has grown since."""
        first = episode.first
        limit = self.limit(decision, first.series_id, runs[first.first_bad.run_id].collected_at)
        return limit is not None and abs(episode.size or 0.0) <= limit


def read_decisions(history: History) -> Decisions:
    events = read_events(history.store)
    return Decisions(events, aliases_of(history, events))
