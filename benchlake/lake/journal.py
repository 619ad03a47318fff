"""What each collection did, and which sources failed."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime

import msgspec

from benchlake.lake.parquet import encode, path_of, to_arrow
from benchlake.lake.store import Store
from benchlake.nights.collection import Collection, Failure
from benchlake.nights.times import LAST_NIGHT, LONGEST_NIGHT, LONGEST_PAUSE, is_future
from benchlake.plumbing.ids import digest
from benchlake.tables.core import FAILURES

_FOLDER = "nights"
_LOOK_BACK = LAST_NIGHT + LONGEST_NIGHT
"""Far enough to see where the night before ended."""


def record_collection(store: Store, collection: Collection) -> None:
    for failure in collection.failures:
        _record_failure(store, failure)
    store.write(record_path(collection.night_id), msgspec.json.encode(collection))


def _record_failure(store: Store, failure: Failure) -> None:
    row = {**asdict(failure), "log": failure.log or None}
    del row["machine"]  # the table has no such column; the collection's record keeps it
    failure_id = digest(row)
    data = to_arrow(FAILURES, [{**row, "failure_id": failure_id, "at": datetime.now(UTC)}])
    store.create(path_of(FAILURES, failure_id), encode(data))


def _started_at(night_id: str) -> datetime:
    """An id starts with its time. Any other name counts as very old."""
    try:
        return datetime.strptime(night_id[:15], "%Y%m%dT%H%M%S").replace(tzinfo=UTC)
    except ValueError:
        return datetime.fromtimestamp(0, UTC)


def collection_ids(store: Store) -> list[str]:
    """Oldest first. One that is dated in the future counts as the oldest, or it would stay the latest."""
    ids = [name.removesuffix(".json") for name in store.list(_FOLDER) if name.endswith(".json")]
    return sorted(ids, key=lambda night_id: not is_dated_ahead(night_id))


def is_dated_ahead(night_id: str) -> bool:
    return is_future(_started_at(night_id))


def record_path(night_id: str) -> str:
    return f"{_FOLDER}/{night_id}.json"


def read_intact(store: Store, night_id: str) -> Collection | None:
    try:
        return msgspec.json.decode(store.read(record_path(night_id)), type=Collection)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def read_collection(store: Store, night_id: str) -> Collection:
    """A damaged record reads as a collection that did nothing. `benchlake check` names it."""
    return read_intact(store, night_id) or Collection(night_id, _started_at(night_id))


def newest_first(store: Store, since: datetime) -> Iterator[Collection]:
    """The intact records of the collections that started between `since` and now."""
    for night_id in reversed(collection_ids(store)):
        if _started_at(night_id) < since or is_dated_ahead(night_id):
            return
        if collection := read_intact(store, night_id):
            yield collection


def latest_collection(store: Store) -> Collection | None:
    """The last night, with its shards joined. Fingerprinting by hand does not take a real night's place."""
    collection = None
    for night_id in reversed(collection_ids(store)):
        earlier = read_intact(store, night_id)
        if earlier and earlier.kind != "fingerprint":
            return join_shards(store, earlier)
        collection = collection or earlier
    return collection


def _sharded_like(store: Store, collection: Collection) -> list[Collection]:
    """The recent nights with as many shards, `night` among them, oldest first."""
    found = {collection.night_id: collection}
    for other in newest_first(store, collection.started_at - _LOOK_BACK):
        if other.shards == collection.shards:
            found.setdefault(other.night_id, other)
    return [found[night_id] for night_id in sorted(found)]


def _did_its_share(collection: Collection) -> bool:
    went_well = collection.finished and not collection.failures
    return went_well and bool(collection.run_ids)


def _round_of(collection: Collection, collections: list[Collection]) -> dict[int, Collection]:
    """Each shard's part in the round of `night`. A shard that comes again with new runs opens the next
    round, unless it is making up for a failure."""
    shares: dict[int, Collection] = {}
    for other in collections:
        before = shares.get(other.shard)
        again = before and other.run_ids and _did_its_share(before)
        if again or any(other.started_at - one.started_at > LONGEST_PAUSE for one in shares.values()):
            if other.night_id > collection.night_id:
                break
            shares = {}
        shares[other.shard] = other
    return shares | {collection.shard: collection}


def join_shards(store: Store, collection: Collection) -> Collection:
    """`night` together with what the other shards did in the same night; names those that did nothing."""
    if collection.shards == 1:
        return collection
    shares = _round_of(collection, _sharded_like(store, collection))
    parts = [shares[shard] for shard in sorted(shares)]
    return replace(
        collection,
        run_ids=list(dict.fromkeys(run_id for part in parts for run_id in part.run_ids)),
        side_ids=list(dict.fromkeys(side_id for part in parts for side_id in part.side_ids)),
        failures=[failure for part in parts for failure in part.failures],
        skipped=[skipped for part in parts for skipped in part.skipped],
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        missing_shards=[shard for shard in range(collection.shards) if shard not in shares],
    )
