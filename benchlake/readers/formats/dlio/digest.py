"""The `results.csv` in which MLPerf Storage lists a submission's runs. Each row gives a sample."""

import re
from collections import defaultdict
from collections.abc import Iterable

from benchlake.readers.parsing import cells
from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.sheets import Sheet, SheetReader
from benchlake.readers.settings import config_of
from benchlake.results import Better, Result, SampleBuilder

FORMAT = "mlperf-storage-csv"
_PARAMS = ("num_processes", "accelerator")
_SETTING = re.compile(r"benchmark_type|system_info\.total_cores|(?:override_)?parameters\..+(?<!_folder)")
# By the end of a column's name. The other figures are spreads, lists and verdicts.
_UNITS: dict[str, tuple[float, str, Better]] = {
    "_mean_GB_per_second": (2.0**30, "bytes/s", "higher"),
    "_mean_MB_per_second": (2.0**20, "bytes/s", "higher"),
    "_mean_samples_per_second": (1.0, "1/s", "higher"),
    "_mean_seconds": (1.0, "s", "lower"),
    "_mean_percentage": (1.0, "%", "higher"),
    "_size_GB": (2.0**30, "bytes", None),
}


def _is_header(names: list[str]) -> bool:
    lowered = [name.lower() for name in names]
    return {"benchmark_type", "model"} <= set(lowered) and any(
        name.startswith("metrics.") for name in lowered
    )


def _results(sheets: Iterable[Sheet], document: Document) -> list[Result]:
    return [result for sheet in sheets for result in _of_sheet(sheet, document)]


def _of_sheet(sheet: Sheet, document: Document) -> list[Result]:
    """One, unless rows of the same series differ in their settings: those are no repetitions."""
    header = [name.lower() for name in sheet.header]
    units = {
        name: unit
        for name in header
        for ending, unit in _UNITS.items()
        if name.startswith("metrics.") and name.endswith(ending.lower())
    }
    rows = [dict(zip(header, line, strict=True)) for line in sheet.rows]
    figures = (row[name] for row in rows for name in units)
    mark = cells.decimal_mark(figures, sheet.separator, document.settings.decimal)
    groups: defaultdict[int, tuple[SampleBuilder, list[dict[str, str]]]]
    groups = defaultdict(lambda: (SampleBuilder(), []))
    setups: defaultdict[object, dict[str, int]] = defaultdict(dict)
    for position, row in enumerate(rows):
        params = {name: row[name].removesuffix(".0") for name in _PARAMS if row.get(name)}
        setup = config_of({name: row[name] for name in header if _SETTING.fullmatch(name)})
        filled = [name for name in units if row[name] and row["model"]]
        seen = setups[row["model"], *params.values(), *filled]
        builder, recorded = groups[seen.setdefault(repr(setup), len(seen))]
        recorded.append(setup)
        for name in filled:
            factor, unit, better = units[name]
            with document.at(f"{sheet.place(position)}, {name}"):
                values = [cells.parse_number(row[name], mark)[0] * factor]
            builder.add(row["model"], name.removeprefix("metrics."), values, unit, better, params)
    return [Result(FORMAT, builder.build(), config=config_of(*used)) for builder, used in groups.values()]


READER = SheetReader(FORMAT, _is_header, _results)
