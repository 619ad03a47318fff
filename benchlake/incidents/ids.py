"""Incident ids. An id is made from the incident's place, and an `announcement` event then pins it,
so that it survives growth, late runs and rebuilds, and with it the triage and the message sent."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, cast

from benchlake.changes.episodes import Episode
from benchlake.collect.identity import series_ids
from benchlake.history.joins import joined_track
from benchlake.history.reader import History
from benchlake.incidents.grouping import Incident
from benchlake.lake.events import record_event
from benchlake.lake.parquet import among, rows
from benchlake.lake.series import of_track
from benchlake.lake.store import Store
from benchlake.plumbing.ids import digest
from benchlake.tables.changes import ChangeVerdict, IncidentRow
from benchlake.tables.columns import key_of
from benchlake.tables.core import SERIES, Event
from benchlake.tables.runs import Run, Track

_LEAST_SHARE = 1 / 3
_REACH = 10
"""How many sides an announced incident's changes may have moved."""
_APART = 2
_MOST_SERIES = 50


class _Move(NamedTuple):
    """A series' part in an incident."""

    incident: int
    start: int
    end: int
    """The positions of its first and last side on the way, which differ for a drift."""
    rose: bool

    def nearness(self, place: int) -> int:
        return max(0, _REACH + 1 - max(self.start - place, place - self.end, 0))


def announce(store: Store, row: IncidentRow, first_bad: Run) -> None:
    data = {
        **Track.of(row)._asdict(),
        "title": row["title"],
        "verdict": row["verdict"],
        "last_good_run_id": row["last_good_run_id"],
        "first_bad_run_id": row["first_bad_run_id"],
        "last_good_commit": row["last_good_commit"] or "",
        "first_bad_commit": row["first_bad_commit"] or "",
        "series_ids": " ".join(row["series_ids"][:_MOST_SERIES]),
        "size": "" if row["size"] is None else repr(row["size"]),
        "ordered_at": first_bad.ordered_at.isoformat(),
        "commit_depth": str(first_bad.commit_depth or 0),
        "started_at": first_bad.started_at.isoformat(),
    }
    record_event(store, "announcement", row["incident_id"], data, once="")


def kept_whole(
    incidents: Sequence[Incident], events: Sequence[Event], history: History, alias: Callable[[str], str]
) -> list[Incident]:
    """What people were told of as one incident stays one, though its changes now lie a side or two apart.
    Else a part would be told again, and lose its triage."""
    heads, led = list(range(len(incidents))), defaultdict(list)
    for at, incident in enumerate(incidents):
        if incident.status == "open":
            lead = incident.leading[0].first
            led[lead.series_id, str(lead.verdict)].append((at, lead.first_bad.position))
    told = {event.subject for event in events if event.kind in ("notification", "triage")}
    for event in (event for event in events if event.kind == "announcement" and event.subject in told):
        place, verdict = _place(event, history, alias), event.data["verdict"]
        found = (one for name in event.data["series_ids"].split() for one in led[alias(name), verdict])
        if len(parts := {heads[at] for at, position in found if abs(position - place) <= _APART}) > 1:
            heads = [min(parts) if head in parts else head for head in heads]
    episodes: dict[int, list[Episode]] = defaultdict(list)
    for head, incident in zip(heads, incidents, strict=True):
        episodes[head] += incident.episodes
    return [Incident(own, incidents[head].bar) for head, own in episodes.items()]


def name_incidents(
    incidents: Sequence[Incident], events: Sequence[Event], history: History, alias: Callable[[str], str]
) -> tuple[list[str], list[IncidentRow]]:
    """An id for each incident, and a row for each announced one that is no longer found.

    Where announced incidents have merged, the id that people were told of, or triaged, lives on. One
    that they were told has gone away never displaces another.
    """
    by_series = _moves_of(incidents)
    known = {event.subject for event in events if event.kind in ("notification", "triage")}
    over = {event.subject.partition("-")[0] for event in events if event.data.get("about") == "gone"}
    announced = [event for event in events if event.kind == "announcement"]
    ids: dict[int, str] = {}
    gone = []
    for event in sorted(announced, key=lambda event: (event.subject in over, event.subject not in known)):
        match = _match(event, history, alias, by_series)
        if match is None or match in ids:
            gone.append(_gone(event, "" if match is None else ids[match]))
        else:
            ids[match] = event.subject
    taken = {event.subject for event in announced}
    for number, incident in enumerate(incidents):
        if number not in ids:
            ids[number] = _new_id(incident, taken)
            taken.add(ids[number])
    return [ids[number] for number in range(len(incidents))], gone


def aliases_of(history: History, events: Sequence[Event]) -> Callable[[str], str]:
    """Gives the id under which a series continues: after joins, and after its runs' labels were corrected."""
    announced = ((event, history.stored.get(event.data.get("first_bad_run_id", ""))) for event in events)
    moves = {(_track(one), run.track) for one, run in announced if run and one.kind == "announcement"}
    relabelled: dict[str, str] = {}
    for old, new in moves:
        if old != new:
            series = rows(SERIES, of_track(history.series, joined_track(new, history.config.joins)[0]))
            old_ids = series_ids(old, list(map(key_of, series)))
            relabelled |= zip(old_ids, (row["series_id"] for row in series), strict=True)
    for series_id in among(history.series, "series_id", relabelled)["series_id"].to_pylist():
        del relabelled[series_id]  # only some of its runs have moved
    return lambda series_id: relabelled.get(series_id) or history.alias(series_id)


def _track(event: Event) -> Track:
    return Track(*(event.data[name] for name in Track._fields))


def _moves_of(incidents: Sequence[Incident]) -> dict[str, list[_Move]]:
    by_series: dict[str, list[_Move]] = defaultdict(list)
    for number, incident in enumerate(incidents):
        for episode in incident.episodes:
            first = episode.first
            if first.status != "withdrawn" or incident.status == "withdrawn":
                start = first.left.position + 1 if first.gradual else first.first_bad.position
                move = _Move(number, start, episode.last.arrived.position, first.after > first.before)
                by_series[first.series_id].append(move)
    return by_series


def _place(event: Event, history: History, alias: Callable[[str], str]) -> int:
    """Today's position of the announced first bad run, or where it was."""
    data, leader = event.data, event.data["series_ids"].split()[0]
    run = history.stored.get(data["first_bad_run_id"])
    track = run.track if run and alias(leader) != history.alias(leader) else _track(event)
    sides = history.tracks.get(joined_track(track, history.config.joins)[0], [])
    ordered_at, started_at = (datetime.fromisoformat(data[name]) for name in ("ordered_at", "started_at"))
    order = run.order[:3] if run else (ordered_at, int(data["commit_depth"]), started_at)
    return bisect_left(sides, order, key=lambda side: side.runs[-1].order[:3])


def _match(
    event: Event, history: History, alias: Callable[[str], str], by_series: Mapping[str, list[_Move]]
) -> int | None:
    """The incident in which most of the announced series moved, at about the announced place.

    It must hold the leading series, or a good share of the others.
    """
    data, place = event.data, _place(event, history, alias)
    leader, *others = map(alias, data["series_ids"].split())
    moves = by_series.get(leader, [])
    if size := float(data.get("size") or 0):  # only the leading series' direction was announced
        moves = [move for move in moves if move.rose == (size > 0)]
    votes, voters = Counter[int](), Counter[int]()
    for move in (*moves, *(move for series_id in others for move in by_series.get(series_id, ()))):
        if nearness := move.nearness(place):
            votes[move.incident] += nearness**2
            voters[move.incident] += 1
    led = {move.incident for move in moves if move.nearness(place)}
    successors = (
        one for one, _ in votes.most_common() if one in led or voters[one] > _LEAST_SHARE * len(others)
    )
    return next(successors, None)


def _new_id(incident: Incident, taken: set[str]) -> str:
    first_bad, attempt = incident.anchor.first_bad, 0
    while (name := digest(first_bad.run_id, attempt)[:10]) in taken:
        attempt += 1
    return name


def _gone(event: Event, merged_into: str) -> IncidentRow:
    data = event.data
    why = f"now part of incident {merged_into}" if merged_into else "the history no longer shows it"
    return {
        "incident_id": event.subject,
        "title": f"{data['title']} ({why})",
        "status": "withdrawn",
        "triage": None,
        "triage_note": None,
        "verdict": cast(ChangeVerdict, data["verdict"]),
        "importance": 0.0,
        **_track(event).labels(),
        "series_ids": data["series_ids"].split(),
        "size": None,
        "last_good_run_id": data["last_good_run_id"],
        "first_bad_run_id": data["first_bad_run_id"],
        "last_good_commit": data.get("last_good_commit") or None,
        "first_bad_commit": data.get("first_bad_commit") or None,
        "started_at": datetime.fromisoformat(data["started_at"]),
        "recovered_at": None,
        "status_run_id": None,
        "notable": False,
        "machine_wide": False,
        "commits": [],
        "also_changed": [],
        "decision": "clear",
        "reason": "merged" if merged_into else "withdrawn",
        "cause": None,
    }
