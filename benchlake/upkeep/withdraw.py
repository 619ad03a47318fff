"""Takes runs out of the lake, with their kept inputs and logs, and out of every summary and the site.

Traces that only a run's own rows name go before those rows. After an interruption the same call completes it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from benchlake.collect.upgrade.continuity import Continuity
from benchlake.config import Config
from benchlake.lake import MARKER, Store, open_store
from benchlake.lake.events import read_events
from benchlake.lake.journal import collection_ids, read_collection, record_collection
from benchlake.lake.measured import withdraw_runs
from benchlake.lake.pruned import Pruned, pruning, record_pruning
from benchlake.lake.runs import find_run_id, group_tracks, read_runs, stored_runs, withdrawn_ids
from benchlake.lake.series import read_series
from benchlake.lake.small_tables import erase_copies
from benchlake.nights.collection import Collection
from benchlake.report.publish import publish, redraw_forgotten
from benchlake.report.site import archive
from benchlake.tables.runs import RUNS, Run
from benchlake.upkeep.derived import update_derived


@dataclass(frozen=True)
class Withdrawal:
    run_ids: list[str]
    lost_input: list[str]
    """The other runs that were read from the same files. They keep their values."""


def withdraw(store: Store, config: Config, prefixes: Sequence[str], note: str, actor: str) -> Withdrawal:
    continuity = Continuity(store, config)  # an upgraded lake learns how its inputs read, while it has them
    runs = stored_runs(store)
    known = {run.run_id for run in runs} | withdrawn_ids(store)
    going = {find_run_id(known, prefix) for prefix in prefixes}
    _forget_summaries(store, going, runs)
    _delete_logs(store, going, runs)
    withdraw_runs(store, sorted(going), note, actor)
    with pruning(store):  # a writer that needs one of the files then writes it again
        lost_input = _delete_inputs(store, going)
    erase_copies(store, RUNS, going)
    update_derived(store, config)
    continuity.forget_ended()
    redraw_forgotten(store, config)
    if open_store(config.resolve(config.site)).exists(MARKER):
        publish(store, config, rebuild=True)
    return Withdrawal(sorted(going), lost_input)


def _nights(store: Store) -> list[Collection]:
    return [read_collection(store, night_id) for night_id in collection_ids(store)]


def _delete_logs(store: Store, going: set[str], runs: Sequence[Run]) -> None:
    needed = {run.log for run in runs if run.run_id not in going}
    for path in filter(None, {run.log for run in runs} - needed):
        store.delete(path)


def _delete_inputs(store: Store, gone: set[str]) -> list[str]:
    """Gives the other runs that were read from them."""
    others = {run.run_id: run for run in stored_runs(store)}
    inputs = {event.data.get("raw") for event in read_events(store, "withdrawal") if event.subject in gone}
    for night in _nights(store):  # a file that grows is kept again each night, with the runs that it had
        sources = {skipped.source for skipped in night.skipped if skipped.run_id in gone}
        inputs |= {run.raw for run in map(others.get, night.run_ids) if run and run.source in sources}
    shared = {run_id: run.raw for run_id, run in others.items() if run.raw and run.raw in inputs}
    record_pruning(store, Pruned(inputs=set(shared.values()), inputs_of=set(shared)), "withdrawn")
    for path in filter(None, inputs):
        store.delete(path)
    return sorted(shared)


def _forget_summaries(store: Store, going: set[str], runs: Sequence[Run]) -> None:
    """Those of the nights that brought the runs, compared with them next, or name what only they had."""
    sides = {run.side_id for run in runs if run.run_id in going}
    for track in group_tracks(read_runs(store)).values():
        sides |= {after.side_id for side, after in pairwise(track) if going.intersection(side.run_ids)}
    marks = _marks(store, going)
    for night in _nights(store):
        is_about = going.intersection(night.run_ids) or sides.intersection(night.side_ids)
        if is_about or archive.mentions(store, night.night_id, marks):
            archive.forget(store, night.night_id)
        notes = [note for note in night.notes if not any(mark in note for mark in marks)]
        if notes != night.notes:
            record_collection(store, replace(night, notes=notes))


def _marks(store: Store, going: set[str]) -> set[str]:
    """The ids, commits and names that no other run has."""
    counted = read_runs(store)
    remaining = [run for run in counted if run.run_id not in going]

    def texts(some: Sequence[Run]) -> set[str]:
        series = read_series(store, some)
        values = (value for params in series["params"].to_pylist() for _, value in params)
        ids = (text[:7] for run in some for text in (run.run_id, run.commit) if text)
        return {*series["benchmark"].to_pylist(), *values, *ids}

    return texts(counted) - texts(remaining) - {""}
