import pandas as pd
import pytest

from benchlake.collect import rows
from benchlake.collect.identity import content_id, series_ids
from benchlake.collect.ingest import collect_paths
from benchlake.config import load_config
from benchlake.results import Result, SampleBuilder


def result_of(*series):
    builder = SampleBuilder()
    for name, values in series:
        builder.add(name, "time", values)
    return Result("test", builder.build())


def test_a_run_id_ignores_the_order_of_series_but_not_whose_values_they_are():
    first = content_id(result_of(("a", [1, 2]), ("b", [3])))
    assert first == content_id(result_of(("b", [3]), ("a", [1, 2])))
    assert first != content_id(result_of(("b", [1, 2]), ("a", [3])))
    assert first != content_id(result_of(("a", [1]), ("b", [2, 3])))


def test_series_ids_never_change():
    assert series_ids(["s", "v", "m", "main"], [("é", (("n", "1"),), "time", "s")]) == ["80f96c9fac296f5f"]


@pytest.mark.parametrize("counts", [(1, 1, 1, 1, 1), (1, 5, 2, 1, 3)])
def test_a_result_is_written_in_parts(monkeypatch, counts):
    monkeypatch.setattr(rows, "_ROW_GROUP", 2)
    expected = [[f"b{at}", turn, 10 * at + turn] for at, count in enumerate(counts) for turn in range(count)]
    pd.DataFrame(expected, columns=["benchmark", "repetition", "value"]).to_csv("results.csv", index=False)
    collect_paths(load_config(), ["results.csv"])
    samples, summaries = pd.read_parquet("lake/samples"), pd.read_parquet("lake/summaries")
    assert samples[["benchmark", "repetition", "value"]].to_numpy().tolist() == expected
    assert summaries["max"].tolist() == [10 * at + count - 1 for at, count in enumerate(counts)]
    assert summaries["series_id"].tolist() == samples["series_id"].unique().tolist()
