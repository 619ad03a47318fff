import math

import pytest

from benchlake import BenchlakeError, BenchmarkComparison, BenchmarkReport

COUNTERS = ["PerfCounter_0", "PerfCounter_1"]


def report(*rows):
    data = {"benchmarks": [dict(zip(("name", "iterations", *COUNTERS), row, strict=True)) for row in rows]}
    return BenchmarkReport("suite", data, COUNTERS)


@pytest.fixture
def base():
    return report(("BM_A", 10, 10, 20), ("BM_A", 11, 11, 19), ("BM_B", 15, 60, 50))


def test_report(base):
    assert base.values() == {
        "BM_A": {"PerfCounter_0": [10, 11], "PerfCounter_1": [20, 19]},
        "BM_B": {"PerfCounter_0": [60], "PerfCounter_1": [50]},
    }
    assert (base.names(), base.counters()) == ({"BM_A", "BM_B"}, set(COUNTERS))
    assert base.counter_means("BM_A", "PerfCounter_0") == (10.488088481701517, 0.7071067811865476)
    assert base.counter_means("BM_B", "PerfCounter_0")[1] == 0.0


def test_comparison(base):
    comparison = BenchmarkComparison(
        base, report(("BM_A", 11, 9, 11), ("BM_A", 8, 8, 10), ("BM_B", 14, 62, 54))
    )
    assert comparison.summarize() == {
        "BM_A": {
            "PerfCounter_0": (0.19096016504410973, 0.0674199862463242, 0.08333333333333334),
            "PerfCounter_1": (0.4619724131510293, 0.0362738125055006, 0.0674199862463242),
        },
        "BM_B": {
            "PerfCounter_0": (-0.03333333333333366, 0.0, 0.0),
            "PerfCounter_1": (-0.0800000000000003, 0.0, 0.0),
        },
    }
    assert comparison.total_improvement("PerfCounter_0") == 0.08566536243319522


def test_zeros_and_benchmarks_on_one_side(base):
    comparison = BenchmarkComparison(report(("BM_A", 1, 0, 1), ("BM_C", 1, 1, 1)), base)
    assert (comparison.added(), comparison.removed()) == ({"BM_B"}, {"BM_C"})
    assert math.isnan(comparison.summarize()["BM_A"]["PerfCounter_0"][0])
    assert math.isnan(comparison.total_improvement("PerfCounter_0"))
    assert BenchmarkComparison(report(), base).summarize() == {}


def test_unknown_names_are_explained(base):
    with pytest.raises(BenchlakeError, match="BM_Z"):
        base.counter_means("BM_Z", "PerfCounter_0")
    with pytest.raises(BenchlakeError, match="cycles"):
        BenchmarkComparison(base, base).total_improvement("cycles")
