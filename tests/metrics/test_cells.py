import math
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchlake import metrics
from benchlake.metrics.cells import Counter, Gauge, Histogram
from benchlake.metrics.forms import HASHES


def public(kind):
    return [metric for name in metrics.__all__ if isinstance(metric := getattr(metrics, name), kind)]


def test_every_reference_metric_exists():
    assert [len(public(kind)) for kind in (Counter, Histogram, Gauge)] == [8, 3, 8]


@pytest.mark.parametrize("counter", public(Counter), ids=lambda metric: metric.name)
def test_counters_start_at_zero_and_keep_labels_apart(counter):
    one, other = (["foo", 10][: len(counter.labels)], ["bar", 10][: len(counter.labels)])
    assert counter.value(*one) == 0
    counter.increment(*one)
    counter.increment(*one, by=100)
    assert (counter.value(*one), counter.value(*other)) == (101, 0 if counter.labels else 101)


@pytest.mark.parametrize("histogram", public(Histogram), ids=lambda metric: metric.name)
def test_histograms_have_tensorflows_buckets(histogram):
    for value in (100, 1000, 1499, 1500, 1e12):
        histogram.add("foo", microseconds=value)
    buckets = histogram.buckets("foo")
    assert (histogram.count("foo"), histogram.count("bar"), histogram.sum("foo")) == (5, 0, 1e12 + 4099)
    assert (buckets[:3], buckets[41:]) == ([(1000, 1), (1500, 2), (2250, 1)], [(math.inf, 1)])


@pytest.mark.parametrize("gauge", public(Gauge), ids=lambda metric: metric.name)
def test_the_last_value_of_a_gauge_wins(gauge):
    assert gauge.value() == ""
    gauge.set("foo"), gauge.set("bar")
    assert gauge.value() == "bar"


def test_misuse_is_refused():
    with pytest.raises(TypeError, match="api_label, filesize"):
        metrics.checkpoint_size.increment("foo")
    for bad in (-1, math.nan, math.inf):
        with pytest.raises(ValueError, match="finite"):
            metrics.checkpoint_read_duration.add("foo", microseconds=bad)


def test_fingerprint_json():
    assert metrics.fingerprint_json(dict(zip(HASHES, range(1, 6), strict=True))) == (
        '{\n\t"checkpoint_hash" : 5,\n\t"graph_def_program_hash" : 2,\n\t"saved_model_checksum" : 1,\n'
        '\t"saved_object_graph_hash" : 4,\n\t"signature_def_hash" : 3\n}'
    )
    assert metrics.fingerprint_json(dict.fromkeys(HASHES, 2**64 - 1)).count("18446744073709551615") == 5
    for bad in (2**64, -1, 1.0):
        with pytest.raises(ValueError, match="unsigned 64-bit"):
            metrics.fingerprint_json(dict.fromkeys(HASHES, bad))


def test_path_and_singleprint():
    assert metrics.join_path_and_singleprint("path", "singleprint") == "path:singleprint"
    assert metrics.split_path_and_singleprint("path/model:name:singleprint") == (
        "path/model:name",
        "singleprint",
    )
    for pair in (("", "singleprint"), ("path", "")):
        with pytest.raises(ValueError, match="empty"):
            metrics.join_path_and_singleprint(*pair)
    with pytest.raises(ValueError, match="path:singleprint"):
        metrics.split_path_and_singleprint("path")


def test_threads_and_snapshots_lose_nothing(tmp_path):
    def record(_):
        for step in range(500):
            metrics.write_api_calls.increment("foo")
            if step % 100 == 99:
                metrics.snapshot(tmp_path)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        list(ThreadPoolExecutor(8).map(record, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert metrics.write_api_calls.value("foo") == 4000
    assert metrics.to_prometheus(tmp_path) == metrics.to_prometheus()


def test_a_timed_write_records_duration_size_and_shards(tmp_path):
    with metrics.time_checkpoint_write("tf", tmp_path / "ckpt"):
        time.sleep(0.01)
        for name, size in (
            ("index", 50_999),
            ("data-00000-of-00002", 2 * 10**6),
            ("data-00001-of-00002", 51_000),
        ):
            (tmp_path / f"ckpt.{name}").write_bytes(bytes(size))
    assert metrics.training_time_saved.value("tf") >= 10_000 <= metrics.checkpoint_write_duration.sum("tf")
    assert (metrics.checkpoint_size.value("tf", 2100), metrics.checkpoint_shards_written.value()) == (1, 2)


def test_timers_decorate_and_skip_failures():
    @metrics.time_checkpoint_write("foo", "never written", asynchronous=True)
    def write():
        return "done"

    assert (write(), write()) == ("done", "done")
    with pytest.raises(OSError), metrics.time_checkpoint_read("foo"):
        raise OSError
    assert metrics.async_checkpoint_write_duration.count("foo") == 2
    assert (
        metrics.checkpoint_write_duration.count("foo") == metrics.checkpoint_read_duration.count("foo") == 0
    )


def test_recording_needs_only_the_standard_library():
    script = """
import sys
before = set(sys.modules)
from benchlake import metrics
with metrics.time_checkpoint_write("foo"):
    pass
metrics.snapshot("snapshots")
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["benchlake"]
