"""What a fit has found, as the columns that people read. NaN stands for null."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchlake.stats.arrays import Floats, Records
from benchlake.stats.decision import Effect, Words, decide
from benchlake.stats.model.detector import smallest_step
from benchlake.stats.model.levels import WINDOW, WITHDRAWN, Levels, unscaled
from benchlake.stats.model.split import FEWEST

_STATUSES = np.array(["suspected", "confirmed", "withdrawn"], dtype=object)
_VERDICTS = {"worse": "regression", "better": "improvement", "moved": "changed"}
_FEWEST_FOR_NOISE = 5
_WEEK = 7


def steps_of(found: Records) -> Records:
    """By series and place. A step that was withdrawn and found again is there once."""
    steps = found[1:][::-1]
    steps = steps[np.lexsort((steps["status"] == WITHDRAWN, steps["first_place"], steps["series"]))]
    is_first = (np.diff(steps["series"], prepend=-1) != 0) | (np.diff(steps["first_place"], prepend=-1) != 0)
    steps = steps[is_first & (steps["before"] != steps["after"])]
    return np.asarray(steps[np.lexsort((steps["index"], steps["series"]))])


@np.errstate(all="ignore")
def change_columns(known: Levels, steps: Records, better: Words) -> dict[str, NDArray[Any]]:
    """`better` has `lower`, `higher` or None for each step."""
    linear = known.series["linear"][steps["series"]]
    margin, rise = 1.96 * steps["error"], steps["after"] - steps["before"]
    before, after, low, high = (
        unscaled(level, linear)
        for level in (steps["before"], steps["after"], steps["after"] - margin, steps["after"] + margin)
    )
    reasons = decide(Effect(rise, rise, rise, np.ones(len(steps), bool)), better, 0)
    return {
        "index": steps["index"],
        "status": _STATUSES[steps["status"]],
        "verdict": np.array([_VERDICTS[reason] for reason in reasons], object),
        "before": before,
        "after": after,
        "size": _share(after - before, before),
        "size_low": _share(low - before, before),
        "size_high": _share(high - before, before),
        "score": np.fmin(np.abs(rise) / steps["error"], 1000),
        "gradual": steps["arrived"] - steps["left"] > 1,
    }


@np.errstate(all="ignore")
def noise_columns(known: Levels, limit: float) -> dict[str, NDArray[Any]]:
    series, points = known.series, known.series["points"]
    level = unscaled(series["level"], series["linear"])
    noise = np.where(series["linear"], _share(series["sigma"], level), series["sigma"]).round(9)
    noise[points < _FEWEST_FOR_NOISE] = np.nan
    smallest = noise * smallest_step(known, _WEEK)
    return {
        "points": np.minimum(points, WINDOW),
        "level": np.where(points >= FEWEST, level, np.nan),
        "noise": noise,
        "smallest_change": smallest,
        "too_noisy": smallest > limit,
    }


def _share(part: Floats, whole: Floats) -> Floats:
    share = part / np.abs(whole)
    return np.where(np.isfinite(share), share, np.nan)
