"""Output of old versions and rarer modes."""

import json
from datetime import UTC, datetime

from pytest import approx

from tests.readers.reading import fixture, meanings, results_in, values

TIMES = {("BM_a", "real_time"): approx([30e-9]), ("BM_a", "cpu_time"): approx([20e-9])}


def test_google_benchmark_before_time_units():
    row = {"name": "BM_a", "iterations": 9, "real_time": 30, "cpu_time": 20}
    forms = (
        json.dumps({"context": {"date": "2015/03/17-18:40:25"}, "benchmarks": [row]}),
        'name,iterations,real_time,cpu_time,bytes_per_second,items_per_second,label\n"BM_a",9,30,20,,,\n',
        "Benchmark   Time(ns)    CPU(ns) Iterations\n----------\nBM_a   30   20   9\n",
    )
    results = [results_in(form)[0] for form in forms]
    assert list(map(values, results)) == [TIMES] * 3
    assert results[0].started_at == datetime(2015, 3, 17, 18, 40, 25, tzinfo=UTC)


def test_cargo_criterion_messages():
    assert values(fixture("criterion-messages.jsonl")[0]) == {
        ("fib/20", "time"): approx([1e-7, 1.1e-7, 1.2e-7])
    }


def test_loadgen_with_tokens():
    (result,) = results_in(
        "MLPerf Results Summary\n====\nScenario : SingleStream\nCompleted samples per second : 4\n"
        "Tokens per second (inferred): 70\nResult is : VALID\n"
        "TTFT Early Stopping Result:\n * Early stopping 90th percentile estimate: 2000000000\n"
        "TPOT Early Stopping Result:\n * Early stopping 90th percentile estimate: 1000000000\n\n"
        "====\nAdditional Stats\n====\nCompleted samples per second : 4\n"
    )
    estimate = "Early stopping 90th percentile estimate"
    assert {metric: found for (_, metric), found in values(result).items()} == {
        "Completed samples per second": [4],
        "Tokens per second (inferred)": [70],
        estimate: [2],
        f"TPOT Early Stopping Result: {estimate}": [1],
    }
    assert meanings(result)["Tokens per second (inferred)"] == ("1/s", "higher")


def test_mlperf_training_v0_6():
    (result,) = results_in(
        ':::MLL 1560000000.000 submission_benchmark: {"value": "resnet"}\n'
        ':::MLL 1560000001.250 run_start: {"value": null}\n'
        ':::MLL 1560000061.750 run_stop: {"value": null, "metadata": {"status": "success"}}\n'
    )
    assert values(result) == {("resnet", "time_to_train"): [60.5]}


def test_mlperf_training_keeps_an_error_rate_and_survives_an_odd_accuracy():
    events = [
        {"key": "run_start", "time_ms": 1.6e12},
        {"key": "eval_accuracy", "value": "tensor(0.7)"},
        {"key": "eval_error", "value": 0.12},
        {"key": "run_stop", "time_ms": 1.6e12 + 5000, "metadata": {"status": "success"}},
    ]
    (result,) = results_in("".join(f":::MLLOG {json.dumps(event)}\n" for event in events))
    assert values(result) == {("training", "time_to_train"): [5], ("training", "eval_error"): [0.12]}
    assert meanings(result)["eval_error"] == (None, "lower")


def test_go_numbers_that_follow_output_without_a_line_end():
    (result,) = results_in(
        "goos: linux\nBenchmarkA-2   \tworking...     400\t   9.0 ns/op\t  16 B/op\nPASS\n"
    )
    assert values(result) == {("BenchmarkA-2", "ns/op"): approx([9e-9]), ("BenchmarkA-2", "B/op"): [16]}
