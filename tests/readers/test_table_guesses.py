"""What a plain table's column names are taken to mean."""

import pytest
from pytest import approx

from tests.readers.reading import meanings, results_in, values


def table(text):
    (result,) = results_in(text, "table.csv")
    return result


@pytest.mark.parametrize(
    ("column", "value", "unit", "better"),
    [
        ("read_mb_s", 2e6, "bytes/s", "higher"),
        ("MBps", 2e6, "bytes/s", "higher"),
        ("ops_sec", 2, "1/s", "higher"),
        ("throughput_rows_s", 2, "1/s", "higher"),
        ("load_images_s", 2, None, None),
        ("query_s", 2, "s", "lower"),
        ("ns_op", 2e-9, "s", "lower"),
        ("time_per_op_ns", 2e-9, "s", "lower"),
        ("latencyMs", 2e-3, "s", "lower"),
        ("time_ms_p99", 2e-3, "s", "lower"),
        ("errors_per_second", 2, None, None),
    ],
)
def test_the_unit_in_a_name(column, value, unit, better):
    result = table(f"benchmark,{column}\na,2\n")
    assert values(result) == {("a", column): approx([value])}
    assert meanings(result) == {column: (unit, better)}


@pytest.mark.parametrize("name", ["query", "algorithm", "model"])
def test_other_words_for_the_benchmark(name):
    assert values(table(f"{name},run,elapsed_s\na,1,3\na,2,4\n")) == {("a", "elapsed_s"): [3, 4]}


def test_a_numeric_setting_keeps_rows_apart_only_where_it_differs():
    assert values(table("benchmark,rows,seconds\na,10,1\na,1000,90\n")) == {
        ("a", "seconds", "10"): [1],
        ("a", "seconds", "1000"): [90],
    }
    assert values(table("benchmark,version,seconds\na,1.2,1\n")) == {("a", "seconds"): [1]}


@pytest.mark.parametrize("column", ["status", "result"])
def test_a_failed_row_gives_no_sample(column):
    result = table(f"test,{column},seconds\na,ok,3\nb,FAILED,0\nc,skipped,0\n")
    assert values(result) == {("a", "seconds"): [3]}
    assert [problem[:2] for problem in result.problems] == [("failed", "b"), ("skipped", "c")]


@pytest.mark.parametrize(("column", "first"), [("higher_is_better", "higher"), ("lower_is_better", "lower")])
def test_a_direction_as_yes_or_no(column, first):
    yes, no = table(f"benchmark,value,{column}\na,1,TRUE\nb,1,0\n").samples.measures
    assert (yes.better, {yes.better, no.better}) == (first, {"higher", "lower"})


def test_a_time_beside_a_score_is_kept():
    assert values(table("benchmark,score,time_s\na,88,2\n")) == {("a", "score"): [88], ("a", "time_s"): [2]}


def test_numbered_columns_are_repetitions():
    assert values(table("benchmark,run 1 (s),run 2 (s)\na,3,4\n")) == {("a", "value"): [3, 4]}


def test_a_row_of_cells_with_units_is_no_header():
    assert values(table("Method,Mean,StdDev\nSha,12 ms,1 ms\n")) == {("Sha", "Mean"): approx([0.012])}


@pytest.mark.parametrize("log", ["Done in 3 s, exit 0", '{"level":"info","name":"x","msg":"end"}'])
def test_a_log_line_with_commas_is_no_row(log):
    assert values(table(f"benchmark,seconds,status\na,3,ok\n{log}\n")) == {("a", "seconds"): [3]}
