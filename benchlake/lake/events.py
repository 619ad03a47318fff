"""Decisions and announcements: appended, never rewritten or rebuilt."""

import getpass
import uuid
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime

from benchlake.lake.parquet import encode, path_of, to_arrow
from benchlake.lake.small_tables import read_small_rows
from benchlake.lake.store import Store
from benchlake.nights.times import is_future
from benchlake.plumbing.ids import digest
from benchlake.secrets import redact_result
from benchlake.tables.core import EVENTS, Event, EventKind


def record_event(
    store: Store,
    kind: EventKind,
    subject: str,
    data: Mapping[str, str] | None = None,
    note: str = "",
    actor: str = "",
    once: str | None = None,
) -> bool:
    """Append an event. With `once`, the same kind, subject and `once` are recorded only the first time."""
    event_id = digest(kind, subject, uuid.uuid4().hex if once is None else once)
    note = redact_result(note)
    event = Event(event_id, datetime.now(UTC), kind, subject, actor or None, note or None, dict(data or {}))
    return store.create(path_of(EVENTS, event_id), encode(to_arrow(EVENTS, [asdict(event)])))


def read_events(store: Store, kind: EventKind | None = None) -> list[Event]:
    """Oldest first. One that is dated in the future counts as the oldest, or it would stand for ever."""
    events = (event for event in read_small_rows(store, EVENTS) if kind in (None, event.kind))
    return sorted(events, key=lambda event: (not is_future(event.at), event.at, event.event_id))


def current_user() -> str:
    """The `actor` of a decision made from this process."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""
