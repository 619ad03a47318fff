"""Robust estimates of a window's levels and noise."""

import math

import numpy as np

from benchlake.analysis.changes import tuning
from benchlake.analysis.changes.kernels import Floats, kernel

BINS_PER_SIGMA = 5
REACH = 100
"""The learnt density covers this many bins on either side of the level."""
_RESOLUTION = 1e-12
"""Smaller differences are the rounding of floats."""
_TAILS = np.array([0.05 * (1 + (at / BINS_PER_SIGMA / 2) ** 2) ** -1.5 for at in range(-REACH, REACH + 1)])


@kernel
def clip(value: float, limit: float) -> float:
    return limit if value > limit else -limit if value < -limit else value


@kernel
def rescale(values: Floats) -> tuple[Floats, float]:
    """Logarithms and a unit of 0 or, where a value is not positive, the values in units of the largest."""
    scaled = np.empty(len(values))
    largest, positive = 1e-300, True
    for at in range(len(values)):
        largest = max(largest, abs(values[at]))
        positive = positive and values[at] > 0
    for at in range(len(values)):
        scaled[at] = math.log(values[at]) if positive else values[at] / largest
    return scaled, 0.0 if positive else largest


@kernel
def restore(value: float, unit: float) -> float:
    return value * unit if unit else math.exp(min(value, 700.0))


@kernel
def select(values: Floats, rank: int) -> float:
    """The value of that rank, by Hoare's selection. Reorders `values`."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < rank:
            low = left
        if rank < left:
            high = right
    return float(values[rank])


@kernel
def centre(values: Floats, start: int, end: int, sigma: float) -> float:
    """The level of a stretch: one step of Huber's estimate from the median."""
    copy = np.empty(end - start)
    for at in range(start, end):
        copy[at - start] = values[at]
    median, pull = select(copy, len(copy) // 2), 0.0
    for at in range(start, end):
        pull += clip(values[at] - median, 1.5 * sigma)
    return median + pull / len(copy)


@kernel
def jitter(values: Floats) -> float:
    """Sigma from the differences between neighbours, which steps hardly touch.

    Where most neighbours are equal, it is a fraction of the smallest move: in a series
    without noise every change of value stands out.
    """
    moves, smallest = np.empty(len(values) - 1), math.inf
    for at in range(len(moves)):
        moves[at] = abs(values[at + 1] - values[at])
        if moves[at] > _RESOLUTION:
            smallest = min(smallest, moves[at])
    usual = select(moves, int(0.7 * (len(moves) - 1) + 0.5))
    if usual > _RESOLUTION:
        return usual / 1.466
    return smallest / 16 if smallest < math.inf else _RESOLUTION


@kernel
def deviation(residuals: Floats, start: int, end: int, sigma: float) -> float:
    """The root mean square of residuals, with spikes cut down to size."""
    total = 0.0
    for at in range(start, end):
        cut = clip(residuals[at], tuning.CLIP * sigma)
        total += cut * cut
    return math.sqrt(total / (end - start))


@kernel
def correlation(residuals: Floats, sigma: float) -> float:
    """Between neighbouring residuals; erring high, since fitting levels hides some of it."""
    product, square, last = 0.0, 1e-300, 0.0
    for at in range(len(residuals)):
        cut = clip(residuals[at], tuning.CLIP * sigma)
        product, square, last = product + cut * last, square + cut * cut, cut
    near, far = 1e-300, 0.0
    for at in range(3, len(residuals)):
        near += min(abs(residuals[at] - residuals[at - 1]), 4 * sigma)
        far += min(abs(residuals[at] - residuals[at - 3]), 4 * sigma)
    wander = math.sqrt(max(0.0, (far / near) * (far / near) - 0.75)) - 0.5
    doubt = tuning.CORRELATION_DOUBT / math.sqrt(len(residuals))
    estimate = product / square + tuning.WANDER * max(0.0, wander - product / square)
    return min(tuning.MOST, max(0.0, tuning.CORRELATION_GAIN * (estimate + doubt - tuning.CORRELATION_SLACK)))


@kernel
def innovation(residuals: Floats, sigma: float, link: float) -> float:
    total, last = 0.0, 0.0
    for at in range(len(residuals)):
        cut = clip(residuals[at], tuning.CLIP * sigma)
        total, last = total + (cut - link * last) * (cut - link * last), cut
    return max(math.sqrt(total / len(residuals)), 0.3 * sigma)


@kernel
def bin_of(distance: float) -> int:
    return int(clip(distance, float(REACH)) + REACH + 0.5)


@kernel
def log_density(residuals: Floats, width: float) -> Floats:
    """A smoothed histogram of the residuals, which learns skew, spikes and second modes.

    The kernel widens away from the level, and a heavy-tailed prior covers what was never seen.
    """
    size = 2 * REACH + 1
    mass, carried = np.empty(size), np.empty(size)
    narrowest = tuning.BANDWIDTH * math.exp(-0.2 * math.log(len(residuals) / 100))
    for at in range(size):
        spread = narrowest + tuning.WIDENING * abs(at - REACH)
        mass[at], carried[at] = 0.0, spread / (spread + 1)
    for at in range(len(residuals)):
        mass[bin_of(residuals[at] / width)] += 1
    for sweep in range(2):
        carry = 0.0
        for step in range(size):
            at = size - 1 - step if sweep else step
            total = carry + mass[at]
            carry = total * carried[at]
            mass[at] = total - carry
    for at in range(size):
        mass[at] = math.log(mass[at] + tuning.PRIOR * _TAILS[at])
    return mass
