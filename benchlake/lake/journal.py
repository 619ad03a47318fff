"""What each collection did, and which sources failed."""

from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta

import msgspec

from benchlake.errors import InputError
from benchlake.ids import digest
from benchlake.lake.parquet import encode, path_of, to_arrow
from benchlake.lake.store import Store
from benchlake.nights import Failure, Night
from benchlake.tables.core import FAILURES

_FOLDER = "nights"
_SHARDS_START_WITHIN = timedelta(hours=8)
_LOOK_BACK = timedelta(hours=36)


def record_night(store: Store, night: Night) -> None:
    for failure in night.failures:
        _record_failure(store, failure)
    store.write(f"{_FOLDER}/{night.night_id}.json", msgspec.json.encode(night))


def _record_failure(store: Store, failure: Failure) -> None:
    row = {**asdict(failure), "log": failure.log or None}
    failure_id = digest(row)
    data = to_arrow(FAILURES, [{**row, "failure_id": failure_id, "at": datetime.now(UTC)}])
    store.create(path_of(FAILURES, failure_id), encode(data))


def night_ids(store: Store) -> list[str]:
    """Oldest first: an id starts with its time."""
    return [name.removesuffix(".json") for name in store.list(_FOLDER) if name.endswith(".json")]


def read_night(store: Store, night_id: str) -> Night:
    path = f"{_FOLDER}/{night_id}.json"
    try:
        return msgspec.json.decode(store.read(path), type=Night)
    except msgspec.DecodeError as error:
        raise InputError(store.address(path), f"the record is damaged ({error}); delete it") from error


def latest_night(store: Store) -> Night | None:
    """The last night, with its shards joined. Fingerprinting by hand does not take a real night's place."""
    night = None
    for night_id in reversed(night_ids(store)):
        earlier = read_night(store, night_id)
        if earlier.kind != "fingerprint":
            return join_shards(store, earlier)
        night = night or earlier
    return night


def _sharded_like(store: Store, night: Night) -> list[Night]:
    """The recent nights with as many shards, `night` among them, oldest first."""
    found = {night.night_id: night}
    for night_id in reversed(night_ids(store)):
        other = read_night(store, night_id)
        if night.started_at - other.started_at > _LOOK_BACK:
            break
        if other.shards == night.shards:
            found.setdefault(night_id, other)
    return [found[night_id] for night_id in sorted(found)]


def _round_of(night: Night, nights: list[Night]) -> dict[int, Night]:
    """Each shard's part in the round of `night`. A shard that comes again with new runs opens the next
    round, unless it is making up for a failure."""
    shares: dict[int, Night] = {}
    for other in nights:
        before = shares.get(other.shard)
        again = before and before.run_ids and other.run_ids and not before.failures
        if again or any(other.started_at - one.started_at > _SHARDS_START_WITHIN for one in shares.values()):
            if other.night_id > night.night_id:
                break
            shares = {}
        shares[other.shard] = other
    return shares | {night.shard: night}


def join_shards(store: Store, night: Night) -> Night:
    """`night` together with what the other shards did in the same night; names those that did nothing."""
    if night.shards == 1:
        return night
    shares = _round_of(night, _sharded_like(store, night))
    parts = [shares[shard] for shard in sorted(shares)]
    return replace(
        night,
        run_ids=[run_id for part in parts for run_id in part.run_ids],
        side_ids=list(dict.fromkeys(side_id for part in parts for side_id in part.side_ids)),
        failures=[failure for part in parts for failure in part.failures],
        skipped=[skipped for part in parts for skipped in part.skipped],
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        missing_shards=[shard for shard in range(night.shards) if shard not in shares],
    )
