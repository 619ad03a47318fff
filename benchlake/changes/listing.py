"""What `benchlake changes` lists: a lake's tables, or the changes in a CSV file of series."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, cast

import numpy as np
import pyarrow as pa

from benchlake.changes.columns import change_columns, noise_columns, steps_of
from benchlake.changes.series_csv import IndexedSeries, read_series_file
from benchlake.config import Config
from benchlake.lake import Store
from benchlake.lake.parquet import among, read_rows, read_table, records
from benchlake.plumbing.ids import digest
from benchlake.stats.arrays import Floats, Ints
from benchlake.stats.linear import one_blas_thread
from benchlake.stats.model.fit import Fit
from benchlake.stats.model.levels import Levels
from benchlake.tables.changes import CHANGES, NOISE, ChangeRow, NoiseRow
from benchlake.tables.columns import Named, Tracked
from benchlake.tables.core import SERIES

_LONE_SERIES = 10_000


class ListedChange(ChangeRow):
    series: str
    """The file's name for the series, or the lake's `series_id`."""


class NoisySeries(Named, Tracked, NoiseRow):
    """A series that is too noisy to judge."""


@dataclass(frozen=True)
class Listing:
    changes: list[ListedChange]
    noisy: list[NoisySeries]
    series: int


def of_lake(store: Store) -> Listing:
    changes: list[ListedChange] = [{"series": row["series_id"], **row} for row in read_rows(store, CHANGES)]
    changes.sort(key=lambda row: row["started_at"], reverse=True)
    noise = read_table(store, NOISE)
    return Listing(changes, noisy_among(read_table(store, SERIES), noise), len(noise))


def noisy_among(series: pa.Table, noise: pa.Table) -> list[NoisySeries]:
    """Those rows of `series` that are too noisy, each with its noise."""
    noisy = {row["series_id"]: row for row in records(noise.filter(noise["too_noisy"]))}
    named = records(among(series, "series_id", noisy))
    return cast(list[NoisySeries], [row | noisy[row["series_id"]] for row in named])


def of_file(path: str, config: Config, better: str | None) -> Listing:
    """The file's series go through the nightly model, point by point in the order of their index."""
    series, blank = read_series_file(path, config.read), dict.fromkeys(("series", *CHANGES.schema.names))
    changes, noisy = [], []
    for members, known in _fits(series):
        steps = steps_of(known.steps)
        directions = np.array(
            [better or config.direction(one.name, "value", None) for one in members], object
        )
        found = _rows(change_columns(known, steps, directions[steps["series"]]))
        places = steps[["series", "first_place", "bad_place", "left_place", "arrived_place"]].tolist()
        for (owner, first, index, good, bad), row in zip(places, found, strict=True):
            one = members[owner]
            names = {"series": one.name, "series_id": one.name, "benchmark": one.name, "params": {}}
            facts = {"change_id": digest(*filter(None, one[:2]), first), "better": directions[owner]}
            place = {"index": index, "last_good_index": good, "first_bad_index": bad}
            changes.append(blank | row | names | facts | place | {"suite": one.suite or None})
        noise = zip(members, _rows(noise_columns(known, config.changes.too_noisy)), strict=True)
        noisy += [
            row | {"benchmark": one.name, "params": {}, "metric": ""}
            for one, row in noise
            if row["too_noisy"]
        ]
    changes.sort(key=lambda row: (row["suite"] or "", row["series"]))
    return Listing(cast(list[ListedChange], changes), cast(list[NoisySeries], noisy), len(series))


def _fits(series: Sequence[IndexedSeries]) -> Iterator[tuple[list[IndexedSeries], Levels]]:
    """A fit for each suite. Series without one share fits only for speed, with those of a like length."""
    for suite, group in groupby(series, lambda one: one.suite):
        own = sorted(group, key=lambda one: 0 if one.suite else len(one.values))
        size = len(own) if suite else _LONE_SERIES
        for members in (own[start : start + size] for start in range(0, len(own), size)):
            fit = Fit(together=bool(suite))
            fit.grow(np.arange(len(members)))
            with one_blas_thread():
                for values, places in zip(*_grid(members), strict=True):
                    fit.add(values, places)
            yield members, fit.levels


def _grid(series: Sequence[IndexedSeries]) -> tuple[Floats, Ints]:
    """The values and indexes, with a row for each night. Only in a suite does an index name a night."""
    nights = np.unique(np.concatenate([one.indexes for one in series])) if series[0].suite else None
    shape = len(series[-1].values if nights is None else nights), len(series)
    values, indexes = np.full(shape, np.nan), np.zeros(shape, np.int64)
    for column, one in enumerate(series):
        rows = slice(len(one.values)) if nights is None else np.searchsorted(nights, one.indexes)
        values[rows, column], indexes[rows, column] = one.values, one.indexes
    return values, indexes


def _rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
    lists = ([None if item != item else item for item in column.tolist()] for column in columns.values())
    return [dict(zip(columns, values, strict=True)) for values in zip(*lists, strict=True)]
