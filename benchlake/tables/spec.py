"""How a table is described: one definition gives its Arrow schema and its documentation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import pyarrow as pa

TEXT = pa.string()
FLOAT = pa.float64()
INT = pa.int64()
BOOL = pa.bool_()
TIME = pa.timestamp("us", "UTC")
MAP = pa.map_(TEXT, TEXT)
TEXTS = pa.list_(TEXT)


class Column(NamedTuple):
    name: str
    type: pa.DataType
    doc: str
    unit: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    kind: Literal["measured", "events", "derived"]
    row: str
    """What one row is."""
    key: tuple[str, ...]
    columns: tuple[Column, ...]

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([(column.name, column.type) for column in self.columns])


RUN_ID = Column("run_id", TEXT, "The run; joins `runs`.")
SERIES_ID = Column("series_id", TEXT, "The series; joins `series`.")
TRACK = (
    Column("suite", TEXT, "The group of benchmarks; `default` unless given."),
    Column("variant", TEXT, "What is set side by side, such as a compiler; `default` unless given."),
    Column("machine", TEXT, "Where it was measured."),
    Column("branch", TEXT, "The branch of the measured code."),
)
MEASURE = (
    Column("benchmark", TEXT, "The benchmark, as its tool names it."),
    Column("params", MAP, "What else picks the series, with sorted keys."),
    Column("metric", TEXT, "What was measured."),
    Column("unit", TEXT, "`s`, `bytes`, `bytes/s`, `1/s` or `%`; else the tool's own unit, or null."),
    Column("better", TEXT, "`lower`, `higher`, or null when unknown."),
)
