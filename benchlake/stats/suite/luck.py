"""How much of each measured value was the machine's doing."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchlake.stats.linear import one_blas_thread
from benchlake.stats.robust import SMALLEST_SIGMA, median, running_median, sigma
from benchlake.stats.suite.factors import Factors, learn, loadings_of, score, scores_of_even_move
from benchlake.stats.suite.kinds import kind_offsets
from benchlake.stats.suite.pace import SHORTEST, lasting_part
from benchlake.stats.summary import Floats

FEWEST_BENCHMARKS = 10
"""In a smaller suite, a few benchmarks that change together cannot be told from the machine."""
FEWEST_NIGHTS = 16
PANEL = 150
"""The factors are learnt from this many series at most."""
_RECENT = SHORTEST - 1
"""Of so many last nights it is not yet known whether they last."""
_LASTING = 2 * SHORTEST - 1
"""A running median of this width keeps every lasting level."""
_PERSISTENT = 31
_MOST_CORRELATION = 0.3


class Suite(NamedTuple):
    """What is known of each series, apart from its values."""

    higher: NDArray[np.bool_]
    """Whether higher is better. Such a series falls on a slow machine."""
    benchmarks: NDArray[np.int64]
    """A number that the metrics of one benchmark share."""


class Luck(NamedTuple):
    shift: Floats
    """For each row and night, the logarithm of the factor that the machine put on the value."""
    pace: Floats
    """For each night, the logarithm of how much slower than usual the machine was."""


def can_have_luck(suite: Suite, kinds: NDArray[np.int64]) -> bool:
    return len(np.unique(suite.benchmarks)) >= FEWEST_BENCHMARKS or bool(kinds.any())


def luck_of(values: Floats, suite: Suite, kinds: NDArray[np.int64]) -> Luck:
    """`values` has a row for each series and a column for each night, with NaN for a gap.

    `kinds` numbers the kind of machine that each night recorded; all are 0 where nothing is known.
    A series that is not positive has no luck.
    """
    signs = np.where(suite.higher, -1.0, 1.0)[:, None]
    logs = signs * np.log(np.where((values <= 0).any(axis=1, keepdims=True), np.nan, values))
    recorded = kind_offsets(logs, kinds)
    learnt = _learnt(logs - recorded, suite.benchmarks)
    affected = recorded[recorded.any(axis=1)]
    pace = learnt.pace + (median(affected.T) if len(affected) else 0)
    return Luck(signs * (recorded + learnt.shift), pace - np.median(pace))


def _learnt(logs: Floats, benchmarks: NDArray[np.int64]) -> Luck:
    """A series that is constant has none, and nor has a small or young suite."""
    luck, measured = Luck(np.zeros(logs.shape), np.zeros(logs.shape[1])), np.isfinite(logs).sum(axis=1)
    varies = sigma(logs - median(logs)[:, None]) > SMALLEST_SIGMA
    usable = varies & (measured >= FEWEST_NIGHTS)
    if len(np.unique(benchmarks[usable])) < FEWEST_BENCHMARKS:
        return luck
    regular = np.flatnonzero(usable & (measured >= np.median(measured[usable]) / 2))
    with one_blas_thread():
        if not (factors := _shared(logs[regular[:: math.ceil(len(regular) / PANEL)]])):
            return luck
        loadings = _plausible(loadings_of(logs[usable, :-_RECENT], factors.shift[:, :-_RECENT]))
        luck.shift[usable] = loadings @ factors.shift
        young = varies & ~usable
        luck.shift[young] = _like_the_others(logs[young], np.median(luck.shift[usable], axis=0))
    return Luck(luck.shift, factors.pace)


def _plausible(loadings: Floats) -> Floats:
    """A series with jumps of its own may seem to follow the machine far more than any other does."""
    low, high = np.quantile(loadings, [0.1, 0.9], axis=0)
    reach = np.maximum(high - low, np.maximum(-low, high))
    return np.asarray(np.clip(loadings, low - reach, high + reach))


def _like_the_others(logs: Floats, typical: Floats) -> Floats:
    """A few values show no pattern of their own, only how strongly they follow the typical series."""
    size = max(float(typical.std()), SMALLEST_SIGMA)
    strength = loadings_of(logs[:, :-1], typical[None, :-1] / size) / size
    return np.clip(strength, 0, 2) * typical


def _persistent_part(scores: Floats) -> Floats:
    """A step of several series may resemble a lesser factor. Unlike luck, it is still there a week later."""
    if not len(scores) or scores.shape[1] < _PERSISTENT:
        return np.zeros_like(scores)
    ranks = np.argsort(np.argsort(scores, kind="stable")) - (scores.shape[1] - 1) / 2
    correlation = (ranks[:, _LASTING:] * ranks[:, :-_LASTING]).sum(axis=1) / (ranks**2).sum(axis=1)
    return np.where(correlation[:, None] > _MOST_CORRELATION, running_median(scores, _PERSISTENT), 0.0)


def _shared(logs: Floats) -> Luck | None:
    """The luck of each factor, or None if the series share no noise.

    The factors are learnt only from deviations that pass, so that no lasting change can become one.
    At first these are the moves from night to night, in which a step is one outlier. The second round
    knows each series' level, as the first has taken most of the luck out.
    """
    first = _fit(logs - median(logs)[:, None], np.diff(logs, axis=1) / np.sqrt(2), traces=2)
    if not first:
        return None
    net = logs - first.fitted - first.even
    running = running_median(net, _LASTING)
    levels = _clear_moves(running, median(net)[:, None], first.factors.noise[:, None])
    if not (fit := _fit(logs - levels, logs - running - first.lasting, traces=1)):
        return None
    # The last nights may be the start of a change, so they get no more luck than earlier ones had.
    passing = fit.pace - fit.lasting
    lucky = np.clip(passing, passing[:-_RECENT].min(), passing[:-_RECENT].max())
    not_luck = fit.pace - lucky
    return Luck(fit.scores + fit.towards_even[:, None] * (fit.even - not_luck), lucky)


class _Fit(NamedTuple):
    factors: Factors
    scores: Floats
    fitted: Floats
    """What the scores explain of each value."""
    even: Floats
    """By how much all series moved alike, apart from that."""
    towards_even: Floats
    pace: Floats
    lasting: Floats
    """The part of the pace that stayed."""


def _fit(deviations: Floats, passing: Floats, traces: int) -> _Fit | None:
    """One round: learns factors from `passing`, if there are any, and scores `deviations` by them."""
    factors = learn(passing[:, :-_RECENT], traces)
    if not factors.loadings.shape[1]:
        return None
    scores, even = score(factors, deviations)
    scores = np.clip(scores, -factors.reach[:, None], factors.reach[:, None])
    scores[1:] -= _persistent_part(scores[1:])
    fitted, towards_even = factors.loadings @ scores, scores_of_even_move(factors)
    exposure = factors.loadings @ towards_even
    pace = even + exposure @ fitted / max(float(exposure @ exposure), 1e-9)
    return _Fit(factors, scores, fitted, even, towards_even, pace, lasting_part(pace))


def _clear_moves(levels: Floats, usual: Floats, noise: Floats) -> Floats:
    """A series keeps its usual level unless it has clearly left it. A change of many series leaks into the
    scores, and from there a little into all other series; as part of their levels, the leak would stay."""
    return np.where(np.abs(levels - usual) > 3 * noise, levels, usual)
