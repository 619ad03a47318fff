"""Numbers in the cells of a table, in either convention for decimal and thousands marks."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

_MISSING = re.compile(r"(?i)|n/?a|null|none|[-+]?nan|[-+]?inf(?:inity)?|[-–—?]+|#[a-z/0]+[!?]?")
_CELL = re.compile(
    r"(?P<sign>[-+]?)(?P<digits>[.,]?\d+(?:[.,]\d*|[ '’_]\d{3}(?!\d))*)(?P<power>[eE][-+]?\d+)?"
    r" ?(?P<unit>(?:[^\W\d]|%|/)[^\d]*)?"
)
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    mark: re.compile(rf"\d{{1,3}}(?:[{other} '’_]\d{{2,3}})*[{other} '’_]\d{{3}}")
    for mark, other in (".,", ",.")
}


def _tidy(cell: str) -> str:
    return cell.strip() if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-").strip()


def is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and _MISSING.fullmatch(_tidy(cell)) is not None)


def is_number(cell: Any) -> bool:
    """With or without a unit after it."""
    if isinstance(cell, str):
        return _CELL.fullmatch(_tidy(cell)) is not None
    return isinstance(cell, int | float) and not isinstance(cell, bool)


def decimal_mark(cells: Iterable[Any], separator: str, setting: str) -> str:
    """The mark that the cells prove, else the one that the separator implies; empty if neither tells."""
    if setting != "auto":
        return setting
    unsure, whole = set(), False
    for cell in cells:
        match = _CELL.fullmatch(_tidy(cell)) if isinstance(cell, str) else None
        marks = re.findall("[.,]", match["digits"]) if match else []
        if match and not marks:
            whole = True
        elif match and _EITHER_WAY.fullmatch(match["digits"]) and not match["power"]:
            unsure.add(marks[0])
        elif marks:
            return marks[-1] if marks.count(marks[-1]) == 1 else ".,"[marks[-1] == "."]
    if separator != ";":
        return "" if "," in unsure else "."
    # Beside 980, the cell 1.020 may well be a thousand and twenty.
    return "" if unsure and (whole or len(unsure) > 1) else next(iter(unsure), ".")


def parse_number(cell: Any, mark: str) -> tuple[float, str]:
    """The value, NaN if it is missing, and the unit written after it. Raises ValueError with the cause."""
    if isinstance(cell, str) and mark == "." and cell.isascii():
        try:
            return float(cell), ""
        except ValueError:
            pass
    if is_missing(cell):
        return math.nan, ""
    if is_number(cell) and not isinstance(cell, str):
        return float(cell), ""
    match = _CELL.fullmatch(_tidy(cell)) if isinstance(cell, str) else None
    if not match:
        raise ValueError(f"{str(cell)[:40]!r} is not a number")
    if not mark and re.search("[.,]", match["digits"]):
        raise ValueError(f"{cell!r} could have a decimal or a thousands mark; set read.decimal")
    whole, _, fraction = match["digits"].partition(mark or ".")
    if not re.fullmatch(r"\d*", fraction) or not (
        re.fullmatch(r"\d*", whole) or _GROUPED[mark or "."].fullmatch(whole)
    ):
        raise ValueError(
            f"{cell[:40]!r} does not fit the decimal mark {mark!r} of this table; set read.decimal"
        )
    digits = re.sub(r"\D", "", whole)
    return float(f"{match['sign']}{digits}.{fraction}{match['power'] or ''}"), (match["unit"] or "").strip()
