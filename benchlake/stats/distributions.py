"""The few distributions that the statistical tests need, from `scipy.special`. NaN gives NaN.

`scipy.stats` has them too, but takes several times as long to import.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from benchlake.stats.summary import Floats

_MOST_DF = 1000.0
"""More degrees of freedom, even infinitely many, count as this many."""


def t_tails(t: ArrayLike, df: ArrayLike) -> Floats:
    """The chance that Student's t is further from zero than `t`."""
    return np.asarray(2 * special.stdtr(np.minimum(df, _MOST_DF), -np.abs(t)))


def t_critical(alpha: float, df: ArrayLike) -> Floats:
    """The `t` whose `t_tails` is `alpha`. Less than one degree of freedom counts as one."""
    return np.asarray(-special.stdtrit(np.clip(df, 1, _MOST_DF), alpha / 2))


def f_cdf(f: Floats, df: Floats, other_df: float) -> Floats:
    return np.asarray(special.fdtr(np.minimum(df, _MOST_DF), other_df, f))


def log_variance_moments(df: Floats) -> tuple[Floats, Floats]:
    """The bias and the variance of the logarithm of a sample variance."""
    half = np.minimum(df, _MOST_DF) / 2
    return special.digamma(half) - np.log(half), special.zeta(2, half)  # the trigamma function
