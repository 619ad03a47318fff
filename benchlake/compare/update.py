"""Keeps the table `comparisons`, one file for each side, equal to what a rebuild would give."""

from collections.abc import Collection, Iterable

from benchlake.compare.baselines import Planner, timelines_of
from benchlake.compare.comparer import Comparer
from benchlake.config import Config
from benchlake.history.reader import History
from benchlake.lake.cache import Cache
from benchlake.lake.packs import packs_of
from benchlake.lake.parquet import names_in, path_of, read_rows
from benchlake.lake.runs import Side
from benchlake.lake.store import Store
from benchlake.tables.comparisons import COMPARISONS, ComparisonRow
from benchlake.tables.runs import Run
from benchlake.workers import Workers

_INDEX = "rollups/comparisons-index.parquet"
"""The version of each side's file."""
_BATCH = 50
_WORTH_WORKERS = 300


def update_comparisons(store: Store, config: Config, rebuild: bool = False) -> list[str]:
    """Compare every side whose inputs changed with its baseline and its base variants; give their ids."""
    with store.lock("comparisons"):
        comparer = Comparer(History(store, config))
        index, files = Cache(store, _INDEX), names_in(store, COMPARISONS)
        held = index.sources()
        trusted = set() if rebuild else held.keys() & files.keys()
        valid = {
            side_id: held[side_id]
            for side_id, side in comparer.sides.items()
            if side_id in trusted and comparer.is_current(side, held[side_id])
        }
        stale = [side_id for side_id in comparer.sides if side_id not in valid]
        # The index forgets a file before the file changes, so that a crash never leaves a false entry.
        if valid != held:
            index.write(valid)
        for name in files.keys() - comparer.sides.keys():
            store.delete(path_of(COMPARISONS, name))
        batches = [stale[start : start + _BATCH] for start in range(0, len(stale), _BATCH)]
        with Workers(worthwhile=len(stale) >= _WORTH_WORKERS) as workers:
            for batch in workers.map(comparer.compare_all, batches):
                for compared in batch:  # only the holder of the lock writes
                    store.write(path_of(COMPARISONS, compared.side_id), compared.file)
                    valid[compared.side_id] = compared.version
                index.write(valid)
        packs_of(store, COMPARISONS).update(names_in(store, COMPARISONS))
        return stale


def read_comparisons(store: Store, side_ids: Iterable[str]) -> list[ComparisonRow]:
    """The stored rows of the sides. `compare.verdicts` orders them and gives their totals."""
    return read_rows(store, COMPARISONS, side_ids)


def waiting_sides(runs: Iterable[Run], side_ids: Collection[str], config: Config) -> list[Side]:
    """The latest sides of other variants that are compared with one of `side_ids`, but came before it."""
    timelines = timelines_of(runs) if config.compare.variants else {}
    planner = Planner(timelines, (), config)
    latest = (line.sides[-1] for line in timelines.values())
    return [
        side
        for side in latest
        if side.side_id not in side_ids
        and any(base.side_id in side_ids for plan in planner.plans(side) for base, _ in plan.offers)
    ]
