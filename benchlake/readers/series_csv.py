"""A CSV file of `series,index,value`, for `benchlake changes --series`. It is no result format."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from benchlake.config.reading import ReadSettings
from benchlake.errors import InputError
from benchlake.readers import archives, places
from benchlake.readers.base import Document

_COLUMNS = ("series", "index", "value")
_PLAIN_HEADER = re.compile(rb"series,index,value\r?\n")


class Series(NamedTuple):
    name: str
    indexes: NDArray[np.int64]
    """Rising, and as the file gives them."""
    values: NDArray[np.float64]


class _Cells(NamedTuple):
    names: list[str]
    series: NDArray[np.int32]
    """For each row, a position in `names`."""
    indexes: NDArray[np.int64]
    values: NDArray[np.float64]


def read_series_file(path: str, settings: ReadSettings) -> list[Series]:
    """Sorted by name. Rows come in any order; a missing value is a gap; repeats of an index give their median."""
    with places.reaching(path), places.open_file(path) as file:
        data = file.read()
    if archives.is_packed(data):
        data = archives.decompress(path, data, archives.Budget(path, len(data), settings))
    cells = _read_plain(data) or _read_any(Document(path, data, settings))
    del data
    return _gather(cells)


def _read_plain(data: bytes) -> _Cells | None:
    """Millions of rows a second, for a file as a program writes it; None for any other."""
    if not _PLAIN_HEADER.match(data):
        return None
    types = dict(
        zip(_COLUMNS, (pa.dictionary(pa.int32(), pa.string()), pa.int64(), pa.float64()), strict=True)
    )
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            read_options=pyarrow.csv.ReadOptions(use_threads=False),
            convert_options=pyarrow.csv.ConvertOptions(column_types=types, null_values=[""]),
        ).unify_dictionaries()
    except pa.ArrowInvalid:
        return None
    if not len(table) or table["index"].null_count:
        return None
    named = table["series"].combine_chunks()
    names = named.dictionary.to_pylist()
    if not all(name and name == name.strip() for name in names):
        return None
    return _Cells(names, named.indices.to_numpy(), table["index"].to_numpy(), table["value"].to_numpy())


def _read_any(document: Document) -> _Cells:
    raise InputError(document.name, "expected the columns series,index,value", "line 1")


def _gather(cells: _Cells) -> list[Series]:
    measured = np.isfinite(cells.values)
    series, indexes, values = (column if measured.all() else column[measured] for column in cells[1:])
    same = series[1:] == series[:-1]
    if not np.all((series[1:] > series[:-1]) | (same & (indexes[1:] > indexes[:-1]))):
        order = np.lexsort((values, indexes, series))
        series, indexes, values = series[order], indexes[order], values[order]
        starts = np.flatnonzero(np.r_[True, (series[1:] != series[:-1]) | (indexes[1:] != indexes[:-1])])
        ends = np.r_[starts[1:], len(series)]
        middle = values[(starts + ends - 1) // 2] / 2 + values[(starts + ends) // 2] / 2
        series, indexes, values = series[starts], indexes[starts], middle
    bounds = np.searchsorted(series, np.arange(len(cells.names) + 1)).tolist()
    spans = zip(cells.names, bounds, bounds[1:], strict=False)
    return [Series(name, indexes[start:end], values[start:end]) for name, start, end in sorted(spans)]
