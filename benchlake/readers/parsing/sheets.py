"""Delimited text as a header and rows, whatever the separator and whatever stands above the header."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from benchlake.readers import memory
from benchlake.readers.parsing.cells import is_number
from benchlake.readers.parsing.document import Document
from benchlake.results import Result

_SEPARATORS = ",;\t|"
_RULE_OR_COMMENT = re.compile(r"[-=:+|,;\s]*|#.*")
_HEADER_WITHIN = 200
"""Lines of titles and logs that may come before the header."""


@dataclass
class Sheet:
    header: list[str]
    separator: str = ""
    rows: list[list[Any]] = field(default_factory=list)
    """Each as long as the header."""
    places: list[int] = field(default_factory=list)
    counted_in: str = "line"
    above: list[str] = field(default_factory=list)
    strays: list[int] = field(default_factory=list)
    """Lines among the rows that are no rows."""
    implied: set[int] = field(default_factory=set)
    """Columns that are not in the file, and hold what its headings say."""

    def add(self, cells: list[Any], place: int) -> None:
        """One row, which is cut or filled to the header's length."""
        width = len(self.header)
        memory.borrow(memory.ROW + width * memory.CELL)
        self.rows.append(cells if len(cells) == width else cells[:width] + [""] * (width - len(cells)))
        self.places.append(place)

    def place(self, row: int) -> str:
        return f"{self.counted_in} {self.places[row]}"


IsHeader = Callable[[list[str]], bool]


def _header(line: str, is_header: IsHeader) -> Sheet | None:
    for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
        if separator in line and len(line) < 100_000:
            row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            cells = [cell.strip() for cell in row]
            if is_header(cells):
                return Sheet(cells, separator)
    return None


def has_header(document: Document, is_header: IsHeader) -> bool:
    lines = document.text[: 1 << 18].split("\n")[:_HEADER_WITHIN]
    return any(_header(line, is_header) for line in lines if not line.lstrip().startswith(("{", "[{")))


def sheets(document: Document, is_header: IsHeader) -> Iterator[Sheet]:
    """Each table in the file. A repeated header starts the next one."""
    lines = document.text.split("\n")
    at, above = 0, []
    while at < len(lines):
        sheet = _header(lines[at], is_header)
        at += 1
        if sheet is None:
            above.append(lines[at - 1])
            continue
        sheet.above = above
        at, above = _fill(sheet, lines, at, document, is_header)
        yield sheet


@dataclass(eq=False)
class SheetReader:
    """Gives `results` the CSV tables whose header is the tool's own."""

    FORMAT: str
    is_header: IsHeader
    results: Callable[[Iterator[Sheet], Document], list[Result]]

    def recognise(self, document: Document) -> bool:
        return has_header(document, self.is_header)

    def read(self, document: Document) -> list[Result]:
        return self.results(sheets(document, self.is_header), document)


def _fill(
    sheet: Sheet, lines: list[str], start: int, document: Document, is_header: IsHeader
) -> tuple[int, list[str]]:
    """Reads rows up to the next header. Returns its position, and the other lines just before it."""
    rest = (lines[at] + "\n" for at in range(start, len(lines)))
    reader = csv.reader(rest, delimiter=sheet.separator, skipinitialspace=True)
    width, names = len(sheet.header), set(sheet.header) - {""}
    needed = max(at for at, name in enumerate(sheet.header) if name) + 1
    narrowest = needed
    others: list[str] = []
    at = start
    try:
        for cells in reader:
            first, at = at, start + reader.line_num
            cells = list(map(str.strip, cells))
            filled = len(cells) - cells.count("")
            if len(names.intersection(cells)) > 1 and is_header(cells):
                return first, others
            if not sheet.rows and not any(map(_is_figure, cells)) and _header(lines[first], is_header):
                return first, others  # what came before was a title
            if at == len(lines) and lines[-1].strip() and _is_cut(cells, narrowest, lines[first:]):
                raise document.error("the table is cut short within a row", f"line {first + 1}")
            if not filled or _RULE_OR_COMMENT.fullmatch(lines[first]):
                continue
            if (
                filled == 1
                or lines[first].startswith('{"')
                or (len(cells) < needed and _is_prose(cells, needed))
            ):
                others.append(lines[first])
                sheet.strays += [first + 1] * (len(cells) < needed)
            elif lines[first].lstrip('"').startswith("Load Average"):
                others.append(lines[first])
            elif any(cells[width:]):
                cause = f"{len(cells)} cells under {width} columns; quote cells that hold {sheet.separator!r}"
                raise document.error(cause, f"line {first + 1}")
            else:
                sheet.add(cells, first + 1)
                others, narrowest = [], min(narrowest, len(cells))
    except csv.Error as error:
        raise document.error(f"broken CSV: {error}", f"line {at + 1}") from error
    return len(lines), others


def _is_figure(cell: str) -> bool:
    return re.fullmatch(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?", cell) is not None


def _is_prose(cells: list[str], needed: int) -> bool:
    """A log line with a separator in it. A row that reports an error is short too, but has empty cells."""
    short = len(cells) * 2 <= needed or (len(cells) < needed and all(cells))
    return short and not any(map(is_number, cells[1:]))


def _is_cut(cells: list[str], needed: int, lines: list[str]) -> bool:
    """For a last line with no line end."""
    return (1 < len(cells) < needed and not lines[-1].endswith('"')) or "".join(lines).count('"') % 2 == 1
