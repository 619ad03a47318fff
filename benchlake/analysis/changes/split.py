"""Where a stretch of points would best be split in two, and the evidence that it should be."""

import math
from typing import NamedTuple

import numpy as np

from benchlake.analysis.changes import tuning
from benchlake.analysis.changes.kernels import Floats, kernel
from benchlake.analysis.changes.noise import (
    BINS_PER_SIGMA,
    bin_of,
    centre,
    clip,
    correlation,
    deviation,
    innovation,
    log_density,
)


class Split(NamedTuple):
    at: int
    evidence: float
    settled: float
    """The probability that the place is right to within a few points."""
    before: float
    after: float
    error: float
    """The standard error of `after - before`."""
    gradual: bool
    lasted: int
    slack: int


@kernel
def propose(residuals: Floats, start: int, end: int, sigma: float) -> tuple[int, float]:
    """The split with the largest t statistic on clipped residuals: a cheap first look."""
    total = 0.0
    for at in range(start, end):
        total += clip(residuals[at], tuning.CLIP * sigma)
    mean, left, best, strongest = total / (end - start), 0.0, start, 0.0
    for at in range(start + 1, end - 1):
        left += clip(residuals[at - 1], tuning.CLIP * sigma) - mean
        strength = left * left * (end - start) / ((at - start) * (end - at))
        if at - start >= tuning.FEWEST and strength > strongest:
            best, strongest = at, strength
    return best, math.sqrt(strongest) / sigma


@kernel
def _fit(
    values: Floats, start: int, end: int, level: float, width: float, density: Floats
) -> tuple[float, float]:
    """The likeliest level near `level`, and its log likelihood."""
    best, highest = level, -math.inf
    for shift in range(-4, 5):
        trial, total = level + shift * width, 0.0
        scale = 1 / width
        for at in range(start, end):
            total += density[bin_of((values[at] - trial) * scale)]
        if total > highest:
            best, highest = trial, total
    return best, highest


@kernel
def _locate(
    values: Floats, start: int, end: int, before: float, after: float, width: float, density: Floats
) -> Floats:
    """For each place, the log likelihood of a step from `before` to `after` there, less a constant."""
    support, total = np.empty(end), 0.0
    for at in range(start, end):
        support[at] = total if start + tuning.FEWEST <= at < end - 1 else -math.inf
        total += (
            density[bin_of((values[at] - before) / width)] - density[bin_of((values[at] - after) / width)]
        )
    return support


@kernel
def _precision(
    residuals: Floats, start: int, at: int, end: int, step: float, sigma: float, link: float
) -> tuple[float, float]:
    """Generalised least squares for a step in AR(1) noise: its size, and information at unit variance."""
    share = (end - at) / (end - start)
    product, square, last_shape, last_noise = 0.0, 0.0, 0.0, 0.0
    for index in range(start, end):
        shape = 1 - share if index >= at else -share
        noise = clip(residuals[index], tuning.CLIP * sigma)
        weight = 1 - link * link if index == start else 1.0
        product += weight * (shape - link * last_shape) * (noise - link * last_noise)
        square += weight * (shape - link * last_shape) * (shape - link * last_shape)
        last_shape, last_noise = shape, noise
    return step + product / square, square


@kernel
def _slope_gain(residuals: Floats, start: int, at: int, end: int, step: float, sigma: float) -> float:
    """How much more of the squares a straight line explains than the step does."""
    middle, product, square = (start + end - 1) / 2, 0.0, 0.0
    for index in range(start, end):
        value = clip(residuals[index], tuning.CLIP * sigma) + (step if index >= at else 0.0)
        product += value * (index - middle)
        square += (index - middle) * (index - middle)
    return product * product / square - step * step * (at - start) * (end - at) / (end - start)


@kernel
def weigh(
    values: Floats, known: Floats, start: int, end: int, at: int, rough: float, held: int, fixed: bool
) -> Split:
    """Judge a split of `values[start:end]` near `at`. `known` holds the window's residuals without it.

    A place that was reported already (`held`) is kept unless another is clearly likelier.
    """
    size = len(known)
    residuals = np.empty(size)
    for index in range(size):
        residuals[index] = known[index]
    for attempt in range(3):
        before, after = centre(values, start, at, rough), centre(values, at, end, rough)
        for index in range(start, end):
            residuals[index] = values[index] - (before if index < at else after)
        sigma = max(deviation(residuals, 0, size, deviation(residuals, 0, size, rough)), 0.5 * rough)
        width = sigma / BINS_PER_SIGMA
        density = log_density(residuals, width)
        low, left = _fit(values, start, at, before, width, density)
        high, right = _fit(values, at, end, after, width, density)
        support = _locate(values, start, end, low, high, width, density)
        best = at
        for index in range(start, end):
            if support[index] > support[best]:
                best = index
        peak = support[best]
        if start < held < end and support[held] > peak - tuning.MOVE:
            best = held
        if best == at or attempt == 2 or fixed:
            break
        at = best

    whole = _fit(values, start, end, low if at - start > end - at else high, width, density)[1]
    shaped = max(left + right - whole, 1e-9)
    step, link = after - before, correlation(residuals, sigma)
    linked_step, information = _precision(residuals, start, at, end, step, sigma, link)
    fresh = innovation(residuals, sigma, link)
    near, far = max(0, at - int(tuning.NEARBY)), min(end, at + 2 * int(tuning.NEARBY))
    local = deviation(residuals, near, far, 1.5 * sigma) / sigma
    unrest = max(1.0, (local * local * (far - near) + tuning.LOCAL) / (far - near + tuning.LOCAL))
    unrest = math.exp(tuning.LOCAL_POWER * math.log(unrest))
    plain = max(step * step * (at - start) * (end - at) / (end - start) / (2 * sigma * sigma), 1e-9)
    linked = linked_step * linked_step * information / (2 * fresh * fresh) / unrest
    temper = min(1.0, linked / plain)
    evidence = linked * math.exp(tuning.SHAPE_WEIGHT * math.log(min(shaped / plain, tuning.SHAPE_LIMIT)))

    total, close, slack = 0.0, 0.0, 0
    for index in range(start, end):
        gap = (support[index] - peak) * max(temper, 0.1)
        if gap > -8:
            total += math.exp(gap)
            close += math.exp(gap) if abs(index - at) <= 3 else 0.0
        if gap > -4:
            slack = max(slack, abs(index - at))
    evidence += (
        tuning.SPREAD * math.log(total)
        - tuning.YOUTH / size
        - tuning.LONG * math.log(min(at - start, end - at) / 4)
        - tuning.LINKED * link
    )
    lasted = 0
    for index in range(at, end):
        lasted += (values[index] - before) * step > 0.4 * step * step
    gradual = _slope_gain(residuals, start, at, end, step, sigma) > 4 * sigma * sigma
    return Split(
        at,
        evidence,
        close / total,
        before,
        after,
        fresh * math.sqrt(unrest / information),
        gradual,
        lasted,
        slack,
    )
