"""How much a series scatters from run to run, and what its neighbours add to a short record."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from benchlake.compare.figures import ENOUGH_RUNS, Flags, Floats, Ints
from benchlake.stats.distributions import f_cdf, log_variance_moments, t_critical
from benchlake.stats.robust import median, running_median

LOOKBACK = 64
"""The earlier sides of a series that its spikes and its luck are learnt from."""
WINDOW = 30
"""The latest of them give its standard deviation."""
LEVEL_SIDES = 7
"""The median of so many is the present level. It follows a step on the night after its confirmation."""
_OWN_MARGIN, _SHARED_MARGIN = 1.5, 2.0
"""The next spike may be so much higher than those of the series itself, and those of its neighbours."""
_SPIKE_SIGMAS = 5
"""Gaussian noise stays below this, so a suite without spikes gets no allowance for them."""
_HIGHEST_SPIKE = 0.195
"""The neighbours' spikes never excuse more than this logarithm, so that a slowdown of 25% always shows."""
_MOST_SIGMAS = 25
"""Nor more than so many of the series' own standard deviations."""
_MOST_JUMPS = 4
"""Two spikes or four steps in a window are events; more are the way the series behaves."""
_JUMP_CHANCE = 0.002
_CROWD = 4
"""Series of one metric that it takes to learn anything from them."""
_BORROWED_DFS = np.geomspace(0.05, 8.0, 64)
"""From the fewest to the most degrees of freedom that they can add."""
_THEIR_VARIANCES = log_variance_moments(_BORROWED_DFS)[1]
_UNLIKE_THE_CROWD = 1e-4


class Noise(NamedTuple):
    """What each series' earlier sides show. NaN where they are too few."""

    sides: Ints
    deviation: Floats
    """The standard deviation of one side's figure."""
    relative: Flags
    """Whether `deviation` is a fraction; it is in the series' unit if a value was not positive."""
    df: Floats
    spike: Floats
    """How far a single side may stray without meaning anything, as a logarithm."""
    usual: Floats
    """The median of the last few sides."""
    latest: Floats

    def take(self, positions: Ints) -> "Noise":
        """The entries at `positions`, where -1 stands for a series with no history."""
        return Noise(*(np.append(ours, none)[positions] for ours, none in zip(self, unknown(1), strict=True)))

    def or_noisier(self, other: "Noise") -> "Noise":
        """For two series with a history each: the larger noise, and the shorter record."""
        theirs = (other.deviation > self.deviation) | np.isnan(self.deviation)
        chosen = Noise(*(np.where(theirs, b, a) for a, b in zip(self, other, strict=True)))
        return chosen._replace(sides=np.minimum(self.sides, other.sides))

    def without(self, *fields: str) -> "Noise":
        return self._replace(**dict.fromkeys(fields, np.full(len(self.sides), np.nan)))


@lru_cache(4)
def unknown(size: int) -> Noise:
    return between_runs(np.empty((size, 0)))


def between_runs(history: Floats) -> Noise:
    """The noise of each row of `history`: a series' earlier figures, oldest first, NaN where absent.

    It comes from successive differences (von Neumann, 1941), in which an old step is one outlier.
    """
    past = _latest(history)
    window = past[:, -WINDOW:]
    sides = np.isfinite(window).sum(axis=1)
    relative = np.asarray(~(window <= 0).any(axis=1))
    with np.errstate(all="ignore"):
        scale = np.where(relative, 1.0, np.fmax.reduce(np.abs(window), axis=1, initial=1e-300))
        levels = np.where(relative[:, None], np.log(window), window / scale[:, None])
        variance, steps = _without_jumps(np.sort(np.diff(levels, axis=1) ** 2, axis=1), sides - 1)
        deviation = np.sqrt(variance / 2) * scale
        spike = _spikes(np.log(np.where(relative[:, None] & (past > 0), past, np.nan)), deviation)
    usual = np.where(sides >= ENOUGH_RUNS, median(window[:, -ENOUGH_RUNS:]), np.nan)
    return Noise(sides, deviation, relative, _df(steps), spike, usual, window[:, -1])


def _latest(history: Floats) -> Floats:
    """The last LOOKBACK values of each row, with the gaps closed."""
    padded = np.hstack([np.full((len(history), max(0, LOOKBACK - history.shape[1])), np.nan), history])
    window = padded[:, -LOOKBACK:].copy()
    if (gappy := np.isnan(window).any(axis=1)).any():
        order = np.argsort(~np.isnan(padded[gappy]), axis=1, kind="stable")[:, -LOOKBACK:]
        window[gappy] = np.take_along_axis(padded[gappy], order, axis=1)
    return window


def _spikes(logs: Floats, deviation: Floats) -> Floats:
    """Real timings have far heavier tails than a t-test allows for, so the record itself sets a limit.

    A spike is a distance from the running median, which no lasting step has. Only what has recurred counts,
    so that one bad night blinds nobody. Spikes are rare in one series, so its neighbours' count too.
    """
    reach = LEVEL_SIDES // 2
    distances = np.nan_to_num(np.abs(logs - running_median(logs, LEVEL_SIDES))[:, :-reach])
    own = np.partition(distances, -2, axis=1)[:, -2]
    by_night = np.where(distances > _SPIKE_SIGMAS * deviation[:, None], distances, 0).max(axis=0, initial=0)
    shared = min(_SHARED_MARGIN * np.sort(by_night)[-2], _HIGHEST_SPIKE)
    return np.asarray(np.maximum(_OWN_MARGIN * own, np.fmin(shared, _MOST_SIGMAS * deviation)))


def _df(steps: Ints) -> Floats:
    """Neighbouring differences share a value, so each is worth about two thirds of a sample."""
    return np.where(steps > 0, 2.0 * steps**2 / (3 * steps - 1), np.nan)


@cache
def _jump_limits() -> Floats:
    """For each number of other steps, by what factor a square must exceed their mean to be a jump."""
    return t_critical(_JUMP_CHANCE, _df(np.arange(WINDOW))) ** 2


def _without_jumps(squares: Floats, steps: Ints) -> tuple[Floats, Ints]:
    """The mean of each sorted row and its length, less the few largest that the rest cannot explain."""
    rows = np.arange(len(squares))
    means = np.cumsum(squares, axis=1) / np.arange(1, WINDOW)
    kept, limits = steps, _jump_limits()
    for jumps in range(1, _MOST_JUMPS + 1):
        rest = np.maximum(steps - jumps, 1)
        apart = squares[rows, rest] > limits[rest] * means[rows, rest - 1]
        kept = np.where(apart & (steps >= 3 * jumps), rest, kept)
    return np.where(kept > 0, means[rows, np.maximum(kept, 1) - 1], np.nan), kept


def moderate(variance: Floats, df: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """Variances and degrees of freedom after learning from the other series of each group (-1: none).

    Among many short records some look quiet by luck, and a t-test has to distrust them all.
    This is Smyth's moderated variance (2004), made one-sided: a variance is only ever raised, and a
    series that is plainly noisier or quieter than its group gains next to nothing.
    """
    variance, df = variance.copy(), df.copy()
    usable = (groups >= 0) & (variance > 0) & np.isfinite(variance) & (df > 0)
    for group in np.flatnonzero(np.bincount(groups[usable]) >= _CROWD):
        members = usable & (groups == group)
        own, own_df = variance[members], df[members]
        prior, prior_df = _prior(own, own_df)
        weight = np.where(f_cdf(own / prior, own_df, prior_df) < _UNLIKE_THE_CROWD, 0, prior_df)
        variance[members] = np.maximum(own, (weight * prior + own_df * own) / (weight + own_df))
        df[members] = own_df + weight * np.minimum(1, prior / own)
    return variance, df


def _prior(variance: Floats, df: Floats) -> tuple[float, float]:
    """The group's typical variance, and the degrees of freedom that its members' likeness is worth."""
    distinct, which = np.unique(df, return_inverse=True)
    bias, sampling = log_variance_moments(distinct)
    logs = np.log(variance) - bias[which]
    # What sampling alone does not explain, taken at the high end of its own uncertainty.
    excess = logs.var(ddof=1) * (1 + 2 / np.sqrt(len(logs))) - sampling[which].mean()
    prior_df = float(np.interp(-excess, -_THEIR_VARIANCES, _BORROWED_DFS))
    return float(np.exp(logs.mean())), prior_df
