"""A factor model of a suite: on each night, a few numbers say how fast the machine was at what.

Rows are series and columns are nights, and values are logarithms. A series' deviation from its level is taken
to be its loadings times the night's scores, plus noise of its own. This assumes that the machine affects
many series at once, in patterns that come and go. A change of the code affects few series, or stays.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchlake.stats.linear import scipy_linalg
from benchlake.stats.robust import biweight, median, quantile, sigma
from benchlake.stats.summary import Floats

_MOST_FACTORS = 4
_LEAST_BREADTH = 0.2
"""A pattern must span this share of the series. A narrower one is a family of related benchmarks."""
_FEWEST_NIGHTS = 1.5
"""And it must be spread over more than one night, since a single one may have been a broken commit."""
_WILD = 1.0
"""A night on which a tenth of the series are further off than this, a factor of e, teaches nothing."""
_RIDGE = 0.3


class Factors(NamedTuple):
    loadings: Floats
    """A column for each factor, whose scores have a variance of 1."""
    noise: Floats
    """Each series' own standard deviation."""
    reach: Floats
    """For each factor, how far apart its scores have been."""


def learn(deviations: Floats, traces: int = 1) -> Factors:
    """Principal components, with each series in units of its own noise and its outliers clipped.

    `traces` is the number of columns in which one odd night shows.
    """
    data = np.nan_to_num(deviations[:, (np.abs(deviations) > _WILD).mean(axis=0) < 0.1])
    series, nights = data.shape
    if nights < 2:
        return Factors(np.empty((series, 0)), np.ones(series), np.empty(0))
    fitted, noise = np.zeros_like(data), _noise(data)
    for first_pass in (True, False, False):
        residuals = data - fitted
        limit = 3 * np.maximum(noise[:, None], quantile(np.abs(residuals.T), 0.75))
        clipped = fitted + np.clip(residuals, -limit, limit)
        scaled = clipped / noise[:, None]
        # At first the noise still includes the factors, so none could stand out from it.
        chosen = _largest_two(scaled) if first_pass else _outstanding(scaled, traces)
        loadings = clipped @ chosen.T / np.sqrt(nights)
        fitted = loadings @ chosen * np.sqrt(nights)
        noise = _noise(data - fitted) * np.sqrt(nights / max(nights - len(chosen), 1))
    return Factors(loadings, noise, np.ptp(chosen, axis=1) * np.sqrt(nights))


def _largest_two(scaled: Floats) -> Floats:
    """The scores of the first two components, each as a row of length 1."""
    nights = scaled.shape[1]
    _, vectors = scipy_linalg().eigh(scaled.T @ scaled, subset_by_index=(nights - 2, nights - 1))
    return np.asarray(vectors.T[::-1])


def _outstanding(scaled: Floats, traces: int) -> Floats:
    """The scores of the components that are larger than the largest that independent noise gives
    (Marchenko and Pastur), and that span enough series and nights."""
    series, nights = scaled.shape
    by_chance = (1.15 * (np.sqrt(series) + np.sqrt(nights))) ** 2
    squares, vectors = scipy_linalg().eigh(scaled.T @ scaled, subset_by_value=(by_chance, np.inf))
    squares, scores = squares[::-1], vectors.T[::-1]
    broad = _breadth(scores @ scaled.T / np.sqrt(squares[:, None])) > _LEAST_BREADTH * series
    recurring = _breadth(scores) > traces * _FEWEST_NIGHTS
    return np.asarray(scores[broad & recurring][:_MOST_FACTORS])


def _noise(residuals: Floats) -> Floats:
    """With a floor, so that a few quiet series cannot decide alone what the machine did."""
    own = sigma(residuals)
    return np.maximum(own, 0.7 * median(own))


def _breadth(unit_rows: Floats) -> Floats:
    """Over how many entries each row is spread: its participation ratio."""
    return np.asarray(1 / np.square(np.square(unit_rows)).sum(axis=1))


def score(factors: Factors, deviations: Floats) -> tuple[Floats, Floats]:
    """Each night's scores, and apart from them the amount by which all series moved alike.

    The regression across series is robust, so that those which really changed are left out: it starts with
    least absolute deviations, and ends with Tukey's biweight.
    """
    design = np.column_stack([factors.loadings, np.ones(len(deviations))]) / factors.noise[:, None]
    target = deviations.T / factors.noise
    ridge = np.diag([*[_RIDGE] * factors.loadings.shape[1], 1e-6])
    weights, solve = np.isfinite(target).astype(np.float64), _least_squares(design, target, ridge)
    for iteration in range(12):
        solution = solve(weights)
        residuals = np.abs(target - solution @ design.T)
        if iteration < 8:
            weights = _absolute_weights(residuals)
        else:
            weights = biweight(residuals, np.fmax(1, median(residuals) / 0.6745)[:, None])
    return solution[:, :-1].T, solution[:, -1]


def scores_of_even_move(factors: Factors) -> Floats:
    """The scores that come closest to moving every series by 1."""
    design = factors.loadings / factors.noise[:, None]
    target = 1 / factors.noise[None]
    solve = _least_squares(design, target, _RIDGE * np.eye(design.shape[1]))
    return np.asarray(solve(np.ones_like(target))[0])


def loadings_of(rows: Floats, scores: Floats) -> Floats:
    """How each row follows the scores. It is fitted to the moves between a row's successive values, in
    which a step of the row's own is a single outlier."""
    nights = np.arange(rows.shape[1])
    latest = np.maximum.accumulate(np.where(np.isfinite(rows), nights, 0), axis=1)[:, :-1]
    moves = rows[:, 1:] - np.take_along_axis(rows, latest, axis=1)
    design = scores.T[1:] - scores.T[latest]
    weights = np.isfinite(moves).astype(np.float64)
    ridge, targets = _RIDGE * np.eye(len(scores)), np.nan_to_num(moves)[..., None]
    for iteration in range(5):
        weighted = (design * weights[..., None]).transpose(0, 2, 1)
        loadings = np.linalg.solve(weighted @ design + ridge, weighted @ targets)
        residuals = np.abs(moves - (design @ loadings)[..., 0])
        scale = sigma(residuals)[:, None]
        weights = _absolute_weights(residuals / scale) if iteration < 2 else biweight(residuals, scale)
    return np.asarray(loadings[..., 0])


def _absolute_weights(residuals: Floats) -> Floats:
    """With these, repeated least squares approaches least absolute deviations. Residuals are in sigmas,
    and a gap gets no weight."""
    return np.fmax(0, 1 / np.maximum(residuals, 0.5))


def _least_squares(design: Floats, targets: Floats, ridge: Floats) -> Callable[[Floats], Floats]:
    """The function that fits the one design to each row of `targets`, given a weight for each entry."""
    size, filled = design.shape[1], np.nan_to_num(targets)
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)

    def solve(weights: Floats) -> Floats:
        normal = (weights @ products).reshape(-1, size, size) + ridge
        moments = (weights * filled) @ design
        return np.asarray(np.linalg.solve(normal, moments[..., None])[..., 0])

    return solve
