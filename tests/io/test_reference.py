"""The answers that are known from other tools."""

import json
from types import SimpleNamespace

import pytest

from benchlake import BenchlakeError, DLIOPostProcessor

KEYS = ["mean", "std", "min", "median", "p90", "p99", "max"]


def test_listed_answers(shared, read):
    checks = json.loads((shared / "expected.json").read_text())
    checks = [check for check in checks if check["format"].startswith(("dlio", "fio", "ior", "iostat"))]
    results = {file: read(shared / file) for file in {check["file"] for check in checks}}
    assert len(checks) > 40
    for check in checks:
        run = results[check["file"]]
        values = run.values(check["metric"], check["benchmark"], **check.get("params", {}))
        skip = 1 if check.get("first_is_since_boot") else 0
        assert (run.result.format, len(values)) == (check["format"], check["count"] - skip), check
        assert values[: 5 - skip] == pytest.approx(check["values"][skip:], rel=1e-9), check
        for measure in run.result.samples.measures:
            if measure.metric == check["metric"]:
                assert (measure.unit, measure.better) == (check["unit"], check["better"]), check


def test_postprocessor_gives_dlios_values(shared):
    args = SimpleNamespace(
        output_folder=shared / "dlio/upstream", name="", num_proc=2, epochs=2, do_eval=False,
        do_checkpoint=False, batch_size=4, batch_size_eval=1, record_size=234560851,
    )  # fmt: skip
    processor = DLIOPostProcessor(args)
    processor.process_loading_and_processing_times()
    overall = processor.overall_stats
    assert overall["samples/s"]["mean"] == "5.10"
    assert overall["MB/s"]["mean"] == "1139.73"
    assert overall["avg_process_loading_time"] == "7.78"
    assert overall["avg_process_processing_time"] == "65.87"
    assert list(overall["samples/s"]) == list(overall["sample_latency"]) == KEYS
    block = processor.per_epoch_stats["1"]["block1"]
    assert list(block["samples/s"].values()) == ["5.11", "0.96", "1.47", "5.85", "5.86", "5.91", "5.93"]
    assert block["disk"]["vda"]["rMB/s"]["p99"] == "1779.70"
    assert block["cpu"]["user"]["mean"] == "20.27"


def test_each_disk_sample_counts_once(shared, read):
    row = read(shared / "dlio/upstream").stat("disk_read_bytes_per_second", device="vda")
    assert row["count"] == 132
    assert [round(row[name] / 2**20, 2) for name in ("mean", "std", "p99")] == [1057.71, 652.83, 1767.10]


def test_postprocessor_takes_epochs_ranks_and_sizes_from_its_arguments(example):
    first = json.loads((example / "0_output.json").read_text())["1"]
    rates = json.loads((example / "summary.json").read_text())["metric"][
        "train_throughput_samples_per_second"
    ]
    args = SimpleNamespace(output_folder=example, name="x", num_proc=1, epochs=1, record_size=2**21)
    processor = DLIOPostProcessor(args)
    path = processor.generate_report()
    overall = processor.overall_stats
    assert overall["avg_process_loading_time"] == f"{sum(map(sum, first['load'].values())):.2f}"
    assert overall["MB/s"]["max"] == f"{2 * max(rates):.2f}"
    assert list(processor.per_epoch_stats) == ["1"]
    assert path == str(example / "DLIO_x_report.txt")
    assert overall["MB/s"]["max"] in (example / "DLIO_x_report.txt").read_text()


def test_postprocessor_names_a_missing_folder():
    with pytest.raises(BenchlakeError, match="nowhere"):
        DLIOPostProcessor(SimpleNamespace(output_folder="nowhere"))
