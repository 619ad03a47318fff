"""What else changed between the two sides of an incident: commits, environment, configuration, models."""

from collections.abc import Sequence
from typing import TypedDict

import pyarrow as pa

from benchlake.compare.settings import changed_settings
from benchlake.lake.cache import Cache, Sources
from benchlake.lake.parquet import read_rows
from benchlake.lake.runs import Side
from benchlake.lake.store import Store
from benchlake.models.history import Models
from benchlake.plumbing.ids import code_digest, digest
from benchlake.tables.core import COMMITS
from benchlake.tables.runs import Run

_CACHE = "rollups/causes.parquet"


class Suspects(TypedDict):
    """Two columns of `incidents`."""

    commits: list[str]
    also_changed: list[str]


class Causes:
    """Caches its answers, since a night would else open files for every incident there ever was."""

    def __init__(self, store: Store, runs: Sequence[Run], rebuild: bool) -> None:
        self._store, self._models, self._cache = store, Models(store, runs), Cache(store, _CACHE)
        self._held, cached = ({}, pa.table({})) if rebuild else self._cache.read()
        self._answers: dict[str, Suspects] = dict(zip(self._held, cached.to_pylist(), strict=True))
        self._asked: Sources = {}

    def between(self, before: Side, after: Side) -> Suspects:
        name = f"{before.side_id} {after.side_id}"
        version = digest(code_digest("compare", "environment", "incidents"), before.revision, after.revision)
        if name not in self._asked and self._held.get(name) != version:
            settings = list(changed_settings(before.runs, after.runs))
            self._answers[name] = {"commits": _commits(self._store, before, after), "also_changed": settings}
        self._asked[name] = version
        # Models are not cached: their fingerprints can arrive after both sides.
        known, models = self._answers[name], self._models.between(before, after)
        return Suspects(commits=known["commits"], also_changed=[*known["also_changed"], *map(str, models)])

    def save(self) -> None:
        if self._asked != self._held:
            answers = [self._answers[name] for name in self._asked]
            self._cache.write(self._asked, pa.Table.from_pylist(answers))


def _commits(store: Store, before: Side, after: Side) -> list[str]:
    """Like `git log before..after`, as far as the commits that were stored with the runs go."""
    if not before.commit or not after.commit or before.commit == after.commit:
        return []
    old, new = (read_rows(store, COMMITS, side.run_ids) for side in (before, after))
    log = {row["commit"]: row for row in sorted(new, key=lambda row: row["position"])}
    parents = {row["commit"]: row["parents"] for row in (*old, *new)}
    reached = {commit for commit in parents if commit.startswith(before.commit)}
    waiting = list(reached)
    while waiting:
        fresh = set(parents.get(waiting.pop()) or ()) - reached
        reached |= fresh
        waiting += fresh
    return [f"{commit} {row['subject']}" for commit, row in log.items() if commit not in reached]
