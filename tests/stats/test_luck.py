import numpy as np
import pytest

from benchlake.stats.suite.luck import Suite, luck_of
from tests.support.suites import SERIES, mixed_suite


def net_of(values, higher=False, kinds=None):
    suite = Suite(np.broadcast_to(higher, len(values)), np.arange(len(values)))
    luck = luck_of(values, suite, np.zeros(values.shape[1], int) if kinds is None else kinds)
    return np.log(values) - luck.shift, luck.pace


@pytest.mark.parametrize("seed", range(3))
def test_the_runner_is_taken_out_and_named(seed):
    values, fast = mixed_suite(80, seed)
    net, pace = net_of(values)
    assert np.log(values).std(axis=1).min() > 0.06 and net.std(axis=1).max() < 0.02
    assert (pace < -0.1).tolist() == fast.tolist()


@pytest.mark.parametrize("rows", [[3], range(6), range(SERIES)], ids=["one", "a family", "all"])
def test_a_lasting_slowdown_stays(rows):
    net, _ = net_of(mixed_suite(100, slow=(list(rows), 60, 1.3))[0])
    steps = np.median(net[:, 60:], axis=1) - np.median(net[:, :60], axis=1)
    assert np.exp(steps) == pytest.approx([1.3 if row in rows else 1 for row in range(SERIES)], rel=0.05)


def test_a_rate_falls_where_a_time_rises():
    values, _ = mixed_suite(60)
    higher = np.arange(SERIES) % 2 == 0
    values[higher] = 1 / values[higher]
    assert net_of(values, higher)[0].std(axis=1).max() < 0.02


def test_small_suites_independent_series_and_constants_stay_as_measured():
    values, _ = mixed_suite(60)
    independent = np.random.default_rng(0).lognormal(0, 0.05, values.shape)
    for untouched in (values[:9], values[:, :12], independent):
        assert (net_of(untouched)[0] == np.log(untouched)).all()
    values[0] = 4096
    assert np.ptp(net_of(values)[0][0]) == 0


def test_a_suite_that_is_wild_on_every_night_stays_as_measured():
    values = np.random.default_rng(0).lognormal(0, 3, (SERIES, 40))
    assert (net_of(values)[0] == np.log(values)).all()


def test_a_recorded_cpu_serves_even_one_series():
    values, fast = mixed_suite(40)
    assert net_of(values[:1], kinds=fast.astype(int))[0].std() < 0.015
    replaced = np.arange(40) >= 25
    assert (net_of(values[:1], kinds=replaced.astype(int))[0] == np.log(values[:1])).all()


def test_a_young_series_borrows_the_pattern_of_the_others():
    values, fast = mixed_suite(60)
    values[0, :-10] = np.nan
    assert 0 < fast[-10:].sum() < 10
    assert np.nanstd(net_of(values)[0][0]) < 0.03


def test_jumps_of_its_own_do_not_give_a_series_more_luck_than_the_others_have():
    values, fast = mixed_suite(60)
    values[0, fast] /= 15
    assert np.ptp(net_of(values)[0][0]) > np.log(8)
