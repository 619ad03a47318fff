"""One night after another: what is known after n points follows from what was known after n - 1."""

import math

import numpy as np

from benchlake.analysis.changes import tuning
from benchlake.analysis.changes.kernels import Floats, Records, kernel
from benchlake.analysis.changes.noise import centre, clip, correlation, deviation, jitter, rescale, restore
from benchlake.analysis.changes.split import Split, propose, weigh

SUSPECTED, CONFIRMED, WITHDRAWN = 0, 1, 2
MARK = np.dtype(
    [(name, "<i8") for name in ("index", "status", "decided", "seen", "gradual", "slack")]
    + [(name, "<f8") for name in ("before", "after", "low", "high", "score")]
)
"""A change. `decided` is the point that gave it its status, `seen` the last that spoke for it;
`low` and `high` bound `after`, taking `before` as exact."""
WATCH = np.dtype(
    [(name, "<f8") for name in ("level", "sigma", "ceiling", "floor", "rise", "fall", "due", "link")]
)
"""What lets most nights pass without an examination."""
ROOM = 8
"""More marks than one night can add."""


@kernel
def fold(
    values: Floats, first: int, done: int, watch: Records, marks: Records, count: int
) -> tuple[int, int]:
    """Take in `values[done:]`, where `values[0]` is point `first`. Stops early if `marks` fills up."""
    state = watch[0]
    while done < len(values) and count + ROOM <= len(marks):
        value = values[done]
        done += 1
        if first + done < tuning.FEWEST:
            continue
        distance = clip(value - state["level"], 3 * state["sigma"]) / max(state["sigma"], 1e-300)
        state["rise"] = max(0.0, state["rise"] + distance - tuning.SLACK)
        state["fall"] = max(0.0, state["fall"] - distance - tuning.SLACK)
        restless = state["rise"] > tuning.ALARM or state["fall"] > tuning.ALARM
        if restless or first + done >= state["due"] or not state["floor"] <= value <= state["ceiling"]:
            start = max(0, done - tuning.WINDOW)
            count = _examine(values[start:done], first + start, watch, marks, count)
    return done, count


@kernel
def _residuals(
    values: Floats, first: int, marks: Records, count: int, rough: float
) -> tuple[Floats, int, int, float, float]:
    """Residuals from the confirmed levels; the starts of the last two levels, and those levels."""
    residuals = np.empty(len(values))
    earlier, start, end, previous, level = 0, 0, 0, math.nan, math.nan
    while end < len(values):
        earlier, start, end = start, end, len(values)
        for number in range(count):
            if marks[number]["status"] == CONFIRMED and start < marks[number]["index"] - first < end:
                end = marks[number]["index"] - first
        previous, level = level, centre(values, start, end, rough)
        for at in range(start, end):
            residuals[at] = values[at] - level
    return residuals, earlier, start, previous, level


@kernel
def _limits(residuals: Floats, end: int, sigma: float) -> tuple[float, float]:
    """How far below and above its level a single point must lie to be suspected."""
    lowest, highest = 0.0, 0.0
    for at in range(end):
        lowest, highest = min(lowest, residuals[at]), max(highest, residuals[at])
    least = sigma * (tuning.JUMP + tuning.JUMP_YOUTH / ((end - 1) * math.sqrt(end - 1)) * 2)
    least = max(least, tuning.JUMP_EITHER * max(-lowest, highest))
    return min(-least, tuning.JUMP_RECORD * lowest), max(least, tuning.JUMP_RECORD * highest)


@kernel
def _jump(values: Floats, first: int, marks: Records, count: int, at: int, held: bool) -> Split:
    """The last few points, from `at`, as a step too young to be weighed. Evidence 0 if they are none."""
    rough = jitter(values[:at])
    residuals, _, _, _, level = _residuals(values[:at], first, marks, count, rough)
    sigma = deviation(residuals, 0, at, rough)
    below, above = _limits(residuals, at, sigma)
    distance = values[at] - level
    stands = held or distance < below - 1e-9 or distance > above + 1e-9
    for index in range(at + 1, len(values)):
        share = min(0.5 * abs(distance), 0.6 * (above if distance > 0 else -below))
        stands = stands and (values[index] - level) * math.copysign(1.0, distance) > share
    error = sigma * math.sqrt(1 / (len(values) - at) + 1 / at)
    return Split(
        at, 1.0 if stands else 0.0, 1.0, level, centre(values, at, len(values), math.inf), error, False, 0, 0
    )


@kernel
def _record(marks: Records, count: int, split: Split, status: int, first: int, now: int, unit: float) -> int:
    """Note what was found tonight, on the mark at that place if there is one."""
    number = 0
    while number < count and marks[number]["index"] != first + split.at:
        number += 1
    mark = marks[number]
    if number == count or mark["status"] != status:
        mark["index"], mark["status"], mark["decided"] = first + split.at, status, now
    mark["seen"], mark["gradual"] = now, split.gradual
    mark["slack"] = split.slack
    mark["before"], mark["after"] = restore(split.before, unit), restore(split.after, unit)
    mark["low"] = restore(split.after - 2 * split.error, unit)
    mark["high"] = restore(split.after + 2 * split.error, unit)
    mark["score"] = abs(split.after - split.before) / max(
        split.error, 1e-3 * abs(split.after - split.before), 1e-300
    )
    return max(count, number + 1)


@kernel
def _examine(window: Floats, first: int, watch: Records, marks: Records, count: int) -> int:
    state = watch[0]
    values, unit = rescale(window)
    size, now = len(values), first + len(values) - 1
    held, young = -1, -1
    for number in range(count):
        if marks[number]["status"] == SUSPECTED:
            at = marks[number]["index"] - first
            if at >= size - tuning.SHORTEST:
                young = at
            else:
                held = at

    # A jump
    end, wait = size, int(tuning.ROUTINE)
    outside = not state["floor"] <= window[-1] <= state["ceiling"]
    if young > size - tuning.SHORTEST or (young < 0 and outside and size > tuning.FEWEST):
        jump = _jump(values, first, marks, count, young if young >= 0 else size - 1, young >= 0)
        if jump.evidence:
            count = _record(marks, count, jump, SUSPECTED, first, now, unit)
            end, wait = jump.at, 1
    values = values[:end]
    rough = jitter(values)
    residuals, earlier, start, previous, level = _residuals(values, first, marks, count, rough)
    sigma = deviation(residuals, 0, end, rough)
    at, strength = propose(residuals, start, end, max(sigma, 0.5 * rough))
    if young == size - tuning.SHORTEST and young >= start + tuning.FEWEST:
        at, strength, held = young, math.inf, young
    evidence = 0.0
    if strength > tuning.WORTH:
        split = weigh(values, residuals, start, end, at, rough, held, False)
        evidence = split.evidence
        if start and abs(split.after - previous) < 0.35 * abs(split.before - previous):
            evidence += tuning.RETURN
        sure = evidence > tuning.CONFIRM and (
            split.settled > tuning.SETTLED or evidence > tuning.OVERWHELMING
        )
        if sure and split.lasted >= tuning.SHORTEST:
            count = _record(marks, count, split, CONFIRMED, first, now, unit)
            residuals, earlier, start, previous, level = _residuals(values, first, marks, count, rough)
            sigma = deviation(residuals, 0, end, rough)
            at, strength = propose(residuals, earlier, start, max(sigma, 0.5 * rough))
            if strength > tuning.WORTH:
                split = weigh(values, residuals, earlier, start, at, rough, held, False)
                if split.evidence > tuning.CLOSED and split.lasted >= tuning.SHORTEST:
                    count = _record(marks, count, split, CONFIRMED, first, now, unit)
            wait = min(wait, 4)
        elif evidence > (
            tuning.KEEP
            if split.at == held
            else tuning.SUSPECT + tuning.BRIEF * (end - split.at < tuning.SHORTEST)
        ):
            count = _record(marks, count, split, SUSPECTED, first, now, unit)
            wait = 1 if end - split.at < 8 else min(wait, 2)
        elif evidence > tuning.ALERT:
            wait = 1 if end - split.at < tuning.SHORTEST else min(wait, 4)
    if (
        start
        and evidence < tuning.KEEP
        and end - start < 64
        and end - start > tuning.SHORTEST
        and end == size
    ):
        split = weigh(values, residuals, earlier, end, start, rough, start, True)
        count = _record(
            marks, count, split, CONFIRMED if split.evidence > tuning.RETRACT else WITHDRAWN, first, now, unit
        )
    for number in range(count):
        if marks[number]["status"] == SUSPECTED and marks[number]["seen"] != now:
            marks[number]["status"], marks[number]["decided"] = WITHDRAWN, now

    below, above = _limits(residuals, end, sigma)
    state["level"] = restore(level, unit)
    state["sigma"] = sigma * (unit or state["level"])
    state["floor"], state["ceiling"] = (
        restore(level + below - 1e-9, unit),
        restore(level + above + 1e-9, unit),
    )
    state["rise"], state["fall"] = (
        min(state["rise"], 0.6 * tuning.ALARM),
        min(state["fall"], 0.6 * tuning.ALARM),
    )
    state["link"] = correlation(residuals, max(sigma, 1e-12))
    state["due"] = now + 1 + min(wait, 1 + size // 4)
    return count
