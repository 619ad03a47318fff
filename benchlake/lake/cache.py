"""The one way in which derived data is kept and trusted.

A cache is a Parquet file that names its sources, each with the version that it was made from. What came
from a source may be used only while that version is the present one. A missing or damaged file has no
sources, so a cache can cost time but never changes an answer.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec
import pyarrow as pa

from benchlake.errors import InputError
from benchlake.lake.parquet import encode, metadata_of, read_file, read_metadata
from benchlake.lake.store import Store
from benchlake.tables.runs import Run

Sources = dict[str, str]
"""The version of each source, by its name."""


@dataclass(frozen=True)
class Cache:
    store: Store
    path: str

    def sources(self) -> Sources:
        """Reads none of the rows."""
        return _parsed(read_metadata(self.store, self.path), "sources")

    def read(
        self, columns: Sequence[str] | None = None, series_ids: Sequence[str] | None = None
    ) -> tuple[Sources, pa.Table]:
        """The sources and the rows. Without sources the table is empty, and has no columns."""
        with suppress(FileNotFoundError, InputError):
            data = read_file(self.store, self.path, columns, series_ids)
            metadata = metadata_of(data.schema)
            written = _parsed(metadata, "columns")  # a second copy, since not every read checks the seal
            intact = _types(data) == {name: written.get(name) for name in columns or written}
            if intact and (sources := _parsed(metadata, "sources")):
                return sources, data.replace_schema_metadata()
        return {}, pa.table({})

    def write(
        self, sources: Sources, data: pa.Table | None = None, row_group_size: int | None = None
    ) -> None:
        """Without `data` the file is an index, which vouches for other files."""
        rows = pa.table({}) if data is None else data
        metadata = {"sources": to_text(sources), "columns": to_text(_types(rows))}
        self.store.write(self.path, encode(rows, metadata, row_group_size))


def revisions(runs: Iterable[Run]) -> Sources:
    return {run.run_id: run.revision for run in runs}


def still_valid(held: Mapping[str, str], present: Mapping[str, str]) -> set[str]:
    """The sources that a cache holds in their present version."""
    return {name for name, version in held.items() if present.get(name) == version}


def to_text(sources: Sources) -> str:
    return msgspec.json.encode(sources).decode()


def from_text(text: str) -> Sources:
    return msgspec.json.decode(text, type=Sources)


def _types(data: pa.Table) -> dict[str, str]:
    return {field.name: str(field.type.id) for field in data.schema}


def _parsed(metadata: Mapping[str, str], key: str) -> dict[str, str]:
    with suppress(msgspec.DecodeError):
        return from_text(metadata.get(key, "{}"))
    return {}
