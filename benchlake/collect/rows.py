"""Writes a result's rows into the measured tables."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa

from benchlake.analysis.summary import summarize
from benchlake.collect.identity import series_ids
from benchlake.lake.history import positions
from benchlake.lake.parquet import encode, path_of, read_table, to_arrow, write_table
from benchlake.lake.runs import Run, Track
from benchlake.lake.store import Store
from benchlake.results import Measure, Params, Result, Samples
from benchlake.tables import TABLES
from benchlake.tables.core import SAMPLES, SUMMARIES
from benchlake.tables.spec import MAP, TEXT

_ROW_GROUP = 131_072


def tables_of(result: Result) -> list[str]:
    others = (name for name, columns in result.tables.items() if any(map(len, columns.values())))
    return [SAMPLES.name, SUMMARIES.name, *sorted(others)]


def write_rows(store: Store, run: Run, result: Result) -> None:
    """Everything but the `runs` row. Each file names the track that its series ids were made for."""
    samples, metadata = result.samples, {"track": run.track.track_id}
    described = _describe(run.run_id, run.track, samples.measures)
    store.write(path_of(SAMPLES, run.run_id), encode(_sample_rows(described, samples), metadata))
    write_table(
        store, SUMMARIES, run.run_id, described | summarize(samples.values, samples.offsets), metadata
    )
    for name in tables_of(result)[2:]:
        data = to_arrow(TABLES[name], result.tables[name])
        data = data.set_column(
            data.schema.get_field_index("run_id"), "run_id", pa.repeat(run.run_id, len(data))
        )
        write_table(store, TABLES[name], run.run_id, data)


def _sample_rows(described: dict[str, pa.Array], samples: Samples) -> Iterator[pa.Table]:
    owners = np.repeat(np.arange(len(samples.measures)), np.diff(samples.offsets))
    for start in range(0, len(owners) or 1, _ROW_GROUP):
        at = np.arange(start, min(start + _ROW_GROUP, len(owners)))
        owner = owners[at]
        columns = {name: column.take(owner) for name, column in described.items()}
        yield to_arrow(
            SAMPLES, columns | {"repetition": at - samples.offsets[owner], "value": samples.values[at]}
        )


def _describe(run_id: str, track: Track, measures: Sequence[Measure]) -> dict[str, pa.Array]:
    benchmark, params, metric, unit, better, aggregated = (
        zip(*measures, strict=True) if measures else [()] * 6
    )
    return {
        "run_id": pa.repeat(run_id, len(measures)),
        "series_id": pa.array(series_ids(track, measures), TEXT),
        "benchmark": pa.array(benchmark, TEXT),
        "params": _maps(params),
        "metric": pa.array(metric, TEXT),
        "unit": pa.array(unit, TEXT),
        "better": pa.array(better, TEXT),
        "aggregated": pa.array(aggregated, pa.bool_()),
    }


def _maps(params: Sequence[Params]) -> pa.Array:
    offsets = np.cumsum([0, *map(len, params)], dtype=np.int32)
    pairs = list(chain.from_iterable(params))
    keys, values = (pa.array([pair[side] for pair in pairs], TEXT) for side in (0, 1))
    return pa.MapArray.from_arrays(offsets, keys, values, MAP)


def relabel(store: Store, run: Run) -> None:
    """Give the run's stored rows the series ids of its own track."""
    for table in (SAMPLES, SUMMARIES):
        data = read_table(store, table, [run.run_id])
        old = data["series_id"].unique()
        first = data.take(positions(pa.chunked_array([old]), data["series_id"].combine_chunks()))
        measures = zip(*(first[name].to_pylist() for name in ("benchmark", "params", "metric")), strict=True)
        new = pa.array(series_ids(run.track, measures), TEXT).take(positions(data["series_id"], old))
        data = data.set_column(data.schema.get_field_index("series_id"), "series_id", new)
        write_table(store, table, run.run_id, data, {"track": run.track.track_id})
