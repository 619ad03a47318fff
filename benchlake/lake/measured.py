"""The files of one run. Its `runs` row is written last and removed first: the row makes it count."""

from collections.abc import Callable, Container, Sequence

from benchlake.errors import StorageError
from benchlake.lake.events import record_event
from benchlake.lake.parquet import (
    encode,
    names_in,
    path_of,
    read_file,
    read_metadata,
    rows,
    to_arrow,
)
from benchlake.lake.runs import find_run_id, stored_runs, withdrawn_ids
from benchlake.lake.store import Store
from benchlake.tables import TABLES
from benchlake.tables.core import SAMPLES
from benchlake.tables.runs import RUNS, Run

MEASURED = [table for table in TABLES.values() if table.kind == "measured" and table is not RUNS]
_REPLACING = "replacing"


def stored_run(store: Store, run_id: str) -> Run | None:
    return _run_at(store, path_of(RUNS, run_id))


def _run_at(store: Store, path: str) -> Run | None:
    try:
        return next(iter(rows(RUNS, read_file(store, path))), None)
    except FileNotFoundError:
        return None


def complete_run(store: Store, run: Run) -> bool:
    """Write the `runs` row. False if another writer has collected the same run meanwhile."""
    if not store.exists(path_of(SAMPLES, run.run_id)):
        raise StorageError(f"{run.source}: its rows were removed while they were being stored; run again")
    return store.create(path_of(RUNS, run.run_id), encode(to_arrow(RUNS, [vars(run)])))


def remove_run(store: Store, run_id: str) -> None:
    """Take the run out of the tables. Its input stays in `raw/`."""
    for table in (RUNS, *MEASURED):
        store.delete(path_of(table, run_id))


def unfinished_ids(store: Store) -> set[str]:
    """The runs that have measured files and no `runs` row: being written or removed, or left by a crash."""
    measured = {name for table in MEASURED for name in names_in(store, table)}
    return measured - names_in(store, RUNS).keys() - {*waiting_ids(store)}


def make_way(store: Store, run: Run, successor_id: str, secure: Callable[[], None] = lambda: None) -> None:
    """Remove a run that is being replaced. Its row waits in `replacing/` until the successor is complete,
    so that an interruption loses none of its labels. `secure` is called before anything is removed."""
    row = encode(to_arrow(RUNS, [vars(run)]), {"successor": successor_id})
    store.write(waiting_path(run.run_id), row)
    secure()
    remove_run(store, run.run_id)


def waiting_path(run_id: str) -> str:
    return f"{_REPLACING}/{run_id}.parquet"


def waiting_ids(store: Store) -> list[str]:
    return [name.removesuffix(".parquet") for name in store.list(_REPLACING)]


def waiting_run(store: Store, run_id: str) -> Run | None:
    """The row that `make_way` kept."""
    return _run_at(store, waiting_path(run_id))


def end_replacements(store: Store, complete_ids: Container[str]) -> None:
    """Forget the runs whose successors are complete."""
    for path in map(waiting_path, waiting_ids(store)):
        if read_metadata(store, path).get("successor") in complete_ids:
            store.delete(path)


def withdraw_runs(store: Store, prefixes: Sequence[str], note: str, actor: str) -> list[str]:
    """Remove runs for good: the event keeps each from being collected again. Safe to repeat."""
    runs = {run.run_id: run for run in stored_runs(store)}
    known = runs.keys() | withdrawn_ids(store)
    run_ids = sorted({find_run_id(known, prefix) for prefix in prefixes})
    for run in filter(None, map(runs.get, run_ids)):
        data = {"source": run.source, "raw": run.raw or "", "started_at": run.started_at.isoformat()}
        record_event(store, "withdrawal", run.run_id, data, note=note, actor=actor, once="")
    for run_id in run_ids:
        remove_run(store, run_id)
    return run_ids
