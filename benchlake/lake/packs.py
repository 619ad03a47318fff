"""Packs: a few large files that hold the rows of a table's many small ones.

A small file is given to one pack, for good, and a pack is replaced in one step. So whoever reads all packs
while they change sees no row twice, and misses none that was there before. New files go to the last pack
until it is full, so that a night rewrites little.

Each pack is a cache whose sources are the small files. A reader takes from their own files those that the
packs lack, or hold in another version.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from benchlake.errors import InputError
from benchlake.lake.cache import Cache, Sources, from_text, still_valid, to_text
from benchlake.lake.parquet import among, moves_for, path_of, read_moved, read_table
from benchlake.lake.store import Store
from benchlake.tables.spec import AnyTable

_MOST_FILES = 1_000
_MOST_ROWS = 500_000
"""A pack is full at either limit."""
_ROW_GROUP = 131_072
_FILES_AT_ONCE = 16
_NAME = re.compile(r"part-(\d{6})\.parquet")
_GONE = ""
"""The version of a file whose rows have left. It keeps its pack, in case it comes back."""
_LEFT_OUT = "large:"
"""Marks the version of a file that is large enough to be read as it is."""
_LARGE = 5_000


class _File(NamedTuple):
    name: str
    version: str
    rows: pa.Table


@dataclass
class Packs:
    store: Store
    folder: str
    table: AnyTable
    """Its files are named by the first column of its key."""
    widen: Callable[[pa.Table], pa.Table] = lambda data: data
    """Adds columns to rows on their way into a pack."""
    largest: float = math.inf
    """A file with more rows is left out."""
    unreadable: list[InputError] = field(default_factory=list)
    """The damaged files that `update` met. What a pack had of them stays."""

    def held(self) -> dict[str, Sources]:
        """The sources of each pack, by its path. An index saves opening them all."""
        versions = self._versions()
        indexed, index = self._index.read() if versions else ({}, None)
        known = dict(zip(indexed, index["sources"].to_pylist(), strict=True)) if index else {}
        valid = still_valid(indexed, versions)
        return {
            path: from_text(known[path]) if path in valid else Cache(self.store, path).sources()
            for path in versions
        }

    def cover(self, wanted: Sources) -> dict[str, set[str]]:
        """Which of the `wanted` files each pack can stand in for."""
        found = {path: still_valid(sources, wanted) for path, sources in self.held().items()}
        return {path: names for path, names in found.items() if names}

    def read(self, wanted: Sources, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """The rows of the `wanted` files, in no order. `columns` must have the one that names the files."""
        lacking = dict(wanted)
        for path in self.cover(wanted):
            held, data = Cache(self.store, path).read(columns)
            is_whole = bool(columns) or data.num_columns >= len(
                self.table.schema
            )  # else of an earlier format
            if valid := still_valid(held if is_whole else {}, lacking):
                yield data if len(valid) == len(held) else among(data, self.table.key[0], valid)
            for name in valid:
                del lacking[name]
        yield from self.read_unpacked(list(lacking), columns)

    def read_unpacked(self, names: Sequence[str], columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """Gives at least one table."""
        for start in range(0, len(names) or 1, _FILES_AT_ONCE):
            data = self.widen(read_table(self.store, self.table, names[start : start + _FILES_AT_ONCE]))
            yield data.select(columns or data.column_names)

    def update(self, present: Sources, rebuild: bool = False) -> None:
        """Make the packs hold exactly the files that are `present`. The caller holds the lock."""
        before = self.held()
        packs = {}
        for path, held in before.items():
            is_current = held and not _changed(held, present)
            packs[path] = held if is_current and not rebuild else self._refresh(path, present, rebuild)
        placed = {name for held in packs.values() for name in held}
        packs |= self._append(
            [name for name in present if name not in placed], present, max(packs, default=None)
        )
        versions = self._versions() if packs else {}
        if versions and self._index.sources() != versions:
            self._index.write(versions, pa.table({"sources": [to_text(packs[path]) for path in versions]}))

    def _refresh(self, path: str, present: Sources, rebuild: bool) -> Sources:
        held, data = Cache(self.store, path).read()
        if not held:  # it is damaged, so its files are new to the packs
            self.store.delete(path)
            return {}
        stale = [name for name in (held if rebuild else _changed(held, present)) if name in present]
        fresh = list(self._load(stale, present))
        versions = {file.name: file.version for file in fresh}
        kept = among(data, self.table.key[0], (held.keys() & present.keys()) - versions.keys())
        sources = {name: version if name in present else _GONE for name, version in held.items()}
        self._write(path, sources | versions, [kept], (file.rows for file in fresh))
        return sources | versions

    def _append(self, names: Sequence[str], present: Sources, last: str | None) -> dict[str, Sources]:
        """Gives the sources of the packs that it wrote."""
        if not names:
            return {}
        number = int(_NAME.findall(last)[0]) if last else 0
        sources, data = Cache(self.store, self._path(number)).read()
        kept, rows = [data] if sources else [], len(data)
        fresh: list[pa.Table] = []
        written = {}
        for name, version, loaded in self._load(names, present):
            if len(sources) >= _MOST_FILES or rows >= _MOST_ROWS:
                if fresh:
                    self._write(self._path(number), sources, kept, fresh)
                number, sources, kept, fresh, rows = number + 1, {}, [], [], 0
            sources[name], rows = version, rows + len(loaded)
            fresh.append(loaded)
            written[self._path(number)] = sources
        if fresh:
            self._write(self._path(number), sources, kept, fresh)
        return written

    def _load(self, names: Sequence[str], present: Sources) -> Iterator[_File]:
        """Leaves out the files that are damaged, or were removed just now."""
        moves = moves_for(self.store, self.table)

        def load(name: str) -> _File | None:
            try:
                data = read_moved(self.store, path_of(self.table, name), moves)
            except InputError as error:
                self.unreadable.append(error)
                return None
            except FileNotFoundError:
                return None
            if len(data) > self.largest:
                return _File(name, _LEFT_OUT + present[name], data.schema.empty_table())
            return _File(name, present[name], data)

        with ThreadPoolExecutor(self.store.reads_at_once) as pool:
            for start in range(0, len(names), _FILES_AT_ONCE):
                yield from filter(None, pool.map(load, names[start : start + _FILES_AT_ONCE]))

    def _write(self, path: str, sources: Sources, kept: list[pa.Table], fresh: Iterable[pa.Table]) -> None:
        added = pa.concat_tables([self.table.empty, *fresh]).combine_chunks()
        Cache(self.store, path).write(sources, pa.concat_tables([*kept, self.widen(added)]), _ROW_GROUP)

    def _versions(self) -> Sources:
        files = self.store.list(self.folder).items()
        return {f"{self.folder}/{name}": version for name, version in files if _NAME.fullmatch(name)}

    def _path(self, number: int) -> str:
        return f"{self.folder}/part-{number:06d}.parquet"

    @property
    def _index(self) -> Cache:
        return Cache(self.store, f"rollups/packs/{self.table.name}-index.parquet")


def _changed(held: Sources, present: Sources) -> list[str]:
    return [
        name for name, version in held.items() if present.get(name, _GONE) != version.removeprefix(_LEFT_OUT)
    ]


def packs_of(store: Store, table: AnyTable) -> Packs:
    """Those that serve only as a cache."""
    return Packs(store, f"rollups/packs/{table.name}", table, largest=_LARGE)
