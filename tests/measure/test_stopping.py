"""The rule that ends a base and candidate pair, on seeded noise, judged by the nightly's own test."""

import numpy as np

from benchlake.analysis.comparison import compare
from benchlake.analysis.figures import of_runs
from benchlake.config.commands import CommandSettings
from benchlake.measure.interleave import Series, StoppingRule

TIME = Series("work", (), "time", "lower")


def measured(random, noise, slowdown=0.0, clock=lambda: 0.0, **settings):
    rule, base, candidate = StoppingRule(CommandSettings(**settings), 0.05, clock), [], []
    while not rule.satisfied():
        base.append(random.lognormal(0, noise))
        candidate.append(random.lognormal(0, noise) * (1 + slowdown))
        rule.add({TIME: base[-1]}, {TIME: candidate[-1]})
    return base, candidate


def p_value(base, candidate):
    return compare(of_runs([base]), of_runs([candidate]), ["lower"]).p_value[0]


def test_stopping_does_not_inflate_false_alarms():
    # With this noise the rule stops early at all sorts of lengths, which is where a bias would show.
    random = np.random.default_rng(1)
    trials = [measured(random, noise=0.01, max_repetitions=20) for _ in range(300)]
    assert len({len(base) for base, _ in trials}) > 8
    assert np.mean([p_value(*trial) <= 0.05 for trial in trials]) <= 0.075  # 5% and two standard errors


def test_the_size_of_the_change_has_no_say():
    for seed in range(10):
        lengths = {len(measured(np.random.default_rng(seed), 0.008, slow)[0]) for slow in (0, 0.001, 0.005)}
        assert max(lengths) - min(lengths) <= 1


def test_a_slowdown_is_found_and_not_provisional():
    random = np.random.default_rng(2)
    for _ in range(10):
        base, candidate = measured(random, noise=0.015, slowdown=0.05)
        found = compare(of_runs([base]), of_runs([candidate]), ["lower"])
        assert (found.verdict[0], found.provisional[0]) == ("regression", False)


def test_limits():
    random = np.random.default_rng(3)
    assert len(measured(random, noise=0)[0]) == 5
    assert len(measured(random, noise=0, repetitions=8)[0]) == 8
    assert len(measured(random, noise=0.5, max_repetitions=12)[0]) == 12
    seconds = iter(range(0, 1000, 10))
    assert len(measured(random, noise=0.5, clock=lambda: next(seconds), budget=1)[0]) == 5
