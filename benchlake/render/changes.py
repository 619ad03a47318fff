"""The one way to say a change: `17% slower`, `7.5× slower`, `12% faster`, `30% larger`.

Speed is the longer time over the shorter, or the higher rate over the lower. So a benchmark's time and its
rate read alike, and a slowdown that is undone is as much faster as it was slower. Any other percentage is of
the value before. From a factor of two, the factor is given.
"""

import math

from benchlake.plumbing.units import MISSING

NO_CHANGE = "no change"
_SPEED = ("slower", "faster")


def change_text(before: float | None, after: float | None, unit: str | None, better: str | None) -> str:
    """How `after` differs from `before`. With no `better` direction, a value is only higher or lower."""
    if before is None or after is None or not math.isfinite(after - before):
        return MISSING
    if before == after:
        return NO_CHANGE
    moved = "rose" if after > before else "fell"
    if before == 0:
        return f"{moved} from 0"
    if after == 0:
        return f"{moved} to 0"
    if (before > 0) != (after > 0):
        return "rose above 0" if after > 0 else "fell below 0"
    return " ".join(_amount_and_word(before, after, unit, better))


def size_text(size: float | None, unit: str | None, better: str | None, before: float = 1.0) -> str:
    """The same from `size`, the difference over the size of `before`, of which only the sign matters."""
    return MISSING if size is None else change_text(before, _after(before, size), unit, better)


def interval_text(
    low: float | None, high: float | None, unit: str | None, better: str | None, before: float = 1.0
) -> str:
    """Two sizes, in either order: `12% to 22% slower`, `3% faster to 5% slower`."""
    if low is None or high is None:
        return MISSING
    if before == 0 or not math.isfinite(high - low):
        return MISSING
    near, far = sorted((low, high), key=abs)
    if far == 0:
        return NO_CHANGE
    if near * far < 0:  # from the good end to the bad
        near, far = sorted((low, high), reverse=better == "higher")
    (first, first_word), (last, last_word) = (
        _amount_and_word(before, _after(before, size), unit, better) for size in (near, far)
    )
    if first_word == last_word or near == 0:
        return f"{last} {last_word}" if first == last else f"{first} to {last} {last_word}"
    return f"{first} {first_word} to {last} {last_word}"


def known(text: str) -> str:
    """For a table, which leaves empty what is not known and drops a column with nothing in it."""
    return "" if text == MISSING else text


def size_of(improvement: float | None, better: str | None) -> float | None:
    """An `improvement` or an end of its interval, as `comparisons` has them, as a size."""
    if improvement is None:
        return None
    return improvement if better == "higher" else -improvement


def said_of(name: str, change: str) -> str:
    """`sort is 17% slower`, `errors rose from 0`."""
    if change in (MISSING, NO_CHANGE):
        return name
    return f"{name} {change}" if change.startswith(("rose", "fell")) else f"{name} is {change}"


def is_speed(unit: str | None, better: str | None) -> bool:
    """A time that should be short, or a rate that should be high."""
    return (unit, better) == ("s", "lower") or (better == "higher" and (unit or "").endswith("/s"))


def is_quality(unit: str | None, better: str | None) -> bool:
    """An accuracy, a loss or a score: neither a speed nor a size."""
    return bool(better) and unit in (None, "", "%")


def trade_text(gain: tuple[str, str], loss: tuple[str, str]) -> str:
    """Each is a metric and its change: `time 30% faster, at the cost of accuracy 2% worse`."""
    return f"{' '.join(gain)}, at the cost of {' '.join(loss)}"


def _after(before: float, size: float) -> float:
    return before + size * abs(before)


def _amount_and_word(before: float, after: float, unit: str | None, better: str | None) -> tuple[str, str]:
    rose_word, fell_word = _words(unit, better)
    word = rose_word if after > before else fell_word
    fraction = abs(after - before) / abs(before)
    if before < 0 or after <= 0:  # there is no factor between such values
        return format_share(fraction), word
    factor = max(after / before, before / after)
    if round(factor, 2) >= 2:
        return f"{_figure(factor)}×", word
    return format_share(factor - 1 if word in _SPEED else fraction), word


def _words(unit: str | None, better: str | None) -> tuple[str, str]:
    """For a rise and for a fall."""
    if unit == "bytes":
        return "larger", "smaller"
    if not better:
        return "higher", "lower"
    worse, improved = _SPEED if is_speed(unit, better) else ("worse", "better")
    return (worse, improved) if better == "lower" else (improved, worse)


def format_share(fraction: float | None) -> str:
    """`3.4%`, `17%`."""
    if fraction is None or not math.isfinite(fraction):
        return MISSING
    return "<0.1%" if 0 < fraction < 0.0005 else f"{_figure(100 * fraction)}%"


def _figure(number: float) -> str:
    """`3.4`, `5`, `17`, `1,200`."""
    if number >= 1e6:
        return f"{number:.2g}"
    return f"{number:,.0f}" if number >= 9.95 else f"{number:.1f}".removesuffix(".0")
