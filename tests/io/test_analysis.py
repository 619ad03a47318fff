from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from benchlake.config import Config
from benchlake.io.enrich import enrich
from benchlake.io.figures import describe
from benchlake.io.hosts import HostTrace, whole_disks
from benchlake.io.timeline import timeline
from benchlake.results import Result, SampleBuilder

MB = 2**20
READ = "disk_read_bytes_per_second"


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=40))
def test_statistics_agree_with_numpy(values):
    figures = describe([*values, np.nan])
    expected = [
        len(values),
        np.mean(values),
        np.std(values, ddof=1),
        *np.percentile(values, [0, 50, 90, 99, 100]),
    ]
    names = ("count", "mean", "std", "min", "median", "p90", "p99", "max")
    assert [figures[name] for name in names] == approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("devices", "whole"),
    [
        ("loop0 sda sda1 sdaa dm-0 md0", "sda sdaa"),
        ("nvme0n1 nvme0n1p1 nvme0n10 vg-root", "nvme0n1 nvme0n10"),
        ("md0", "md0"),
        ("sda1 sda2", "sda1 sda2"),
    ],
)
def test_no_byte_is_totalled_twice(devices, whole):
    assert whole_disks(devices.split()) == whole.split()


def test_hosts_and_devices_stay_apart(dlio, trace, read):
    folder = trace(dlio([[1.0] * 4] * 2, hosts="ab"), {"a": {"sda": 1, "sda1": 1, "sdb": 3}, "b": {"sda": 7}})
    run = read(folder)
    assert [run.stat(READ, host=host)["mean"] / MB for host in "ab"] == [4, 7]
    assert run.stat(READ, host="b", device="sda")["mean"] == 7 * MB
    assert run.stat("disk_read_wait", host="a")["mean"] == approx((1 + 9) / 4 / 1000)
    assert run.stat("cpu_user", host="a")["mean"] == 7
    chosen = read(folder, io={"devices": ["a:sdb"]})
    assert chosen.stat(READ, host="a")["mean"] == 3 * MB
    assert chosen.stat(READ, host="b") is None and "No device of b matches" in chosen.warnings


@pytest.mark.parametrize(("hosts", "warns"), [("aa", True), ("ab", False)])
def test_cache_warning_counts_only_the_traced_hosts_share(dlio, trace, read, hosts, warns):
    run = read(trace(dlio([[1.0] * 4] * 2, hosts=hosts), {"a": {"sda": 1.5}}))
    assert ("page cache" in run.warnings) == warns


@pytest.mark.parametrize(
    ("ends", "mean"),
    [([0.85, 0.9, 0.95, 1.0], 0.85 * 1000 + 0.15 * 4000), ([1, 2, 3, 5], 3250)],
    ids=["sampled", "stamped by iostat"],
)
def test_a_mean_rate_is_the_amount_over_the_time(ends, mean):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    phases = {"epoch": [1], "phase": ["read"], "kind": ["load"], "started_at": [start]}
    phases["ended_at"] = [start + timedelta(seconds=6)]
    devices = {"host": ["a"] * 4, "device": ["sda"] * 4, "report": [0, 1, 2, 3]}
    devices["at"] = [start + timedelta(seconds=end) for end in ends]
    devices |= {"read_bytes_per_second": [1000, 4000, 4000, 4000], "busy": [None, 2, 2, None]}
    result = Result("tool", SampleBuilder().build(), tables={"io_phases": phases, "io_devices": devices})
    overall = {
        row["metric"]: row["mean"] for row in enrich(result, Config()).rows("io_stats") if not row["kind"]
    }
    assert (overall[READ], overall["disk_busy"]) == approx((mean, 2), rel=1e-4)


def test_a_shifted_trace_is_reported_and_can_be_moved(dlio, trace, read):
    folder = trace(dlio([[1.0] * 4]), {"a": {"sda": 2}}, shift=7200)
    run = read(folder)
    assert run.stat(READ) is None
    assert "does not overlap" in run.warnings and "about -7200 seconds" in run.warnings
    assert read(folder, io={"trace_shift": -7200}).stat(READ)["count"] == 4


def test_the_timeline_follows_the_steps_and_holds_every_sample(dlio, trace, read):
    table = read(trace(dlio([[2.0, 1.0, 0.5, 0.5]]), {"a": {"sda": 2}})).result.tables["io_timeline"]
    lines = {}
    for metric, value in zip(table["metric"], table["value"], strict=True):
        lines.setdefault(metric, []).append(value)
    assert lines["samples_per_second"] == approx([1, 1, 2, 4])
    assert lines[READ] == [2 * MB] * 4


def test_any_tool_gets_figures_from_its_steps():
    start = datetime(2026, 1, 1, tzinfo=UTC)
    phases = {"epoch": [1], "phase": ["read"], "kind": ["train"], "started_at": [start]}
    phases["ended_at"] = [start + timedelta(seconds=2)]
    steps = {"rank": [0, 0], "epoch": [1, 1], "phase": ["read"] * 2, "step": [0, 1], "samples": [8, 8]}
    steps |= {"processing": [1.0, 1.0], "compute": [0.5, 0.5]}
    result = enrich(
        Result("tool", SampleBuilder().build(), tables={"io_phases": phases, "io_steps": steps}), Config()
    )
    headlines = {m.metric: result.samples.of(at).tolist() for at, m in enumerate(result.samples.measures)}
    assert headlines == {
        "train_samples_per_second": [8],
        "train_utilisation": [50],
        "train_sample_latency_median": [1],
    }
    assert not any(row["metric"] == "bytes_per_second" for row in result.rows("io_stats"))
    assert enrich(result, Config()) is result


def test_other_results_are_left_alone():
    result = Result("tool", SampleBuilder().build())
    assert enrich(result, Config()) is result


@pytest.mark.parametrize("reports", [7, 5000])
def test_the_timeline_keeps_a_peak_of_one_report(reports):
    for peak in range(6):
        rates = np.ones(reports)
        rates[peak] = 100
        times = np.arange(reports) + np.arange(reports) % 2 / 10
        trace = HostTrace("a", times, [(None, READ, "")], rates[:, None])
        values = timeline([], [trace])["value"]
        assert (min(values), max(values)) == (1, 100) and len(values) <= 600
