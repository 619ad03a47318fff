"""`format-1` is a lake as the first release wrote it. Never regenerate it: every release must open it."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from benchlake import Lake
from benchlake.collect.ingest import collect_paths
from benchlake.config import load_config
from tests.support.results import write_result

FIXTURE = Path(__file__).with_name("format-1")
TABLES = sorted(path.parent.name for path in FIXTURE.glob("*/0-schema.parquet"))


@pytest.fixture(autouse=True)
def _copy():
    shutil.copytree(FIXTURE, "lake")


@pytest.mark.parametrize("table", TABLES)
def test_every_row_and_column_is_there(table):
    written, read = pd.read_parquet(FIXTURE / table), Lake().table(table)
    assert len(read) == len(written) > 0 and set(written.columns) <= set(read.columns)


def test_it_verifies_rebuilds_and_publishes_with_its_decisions(cli):
    before = Lake().table("incidents", ["incident_id", "triage"]).to_dict("records")
    assert cli("check").status == cli("report").status == 0
    assert Lake().table("incidents", ["incident_id", "triage"]).to_dict("records") == before
    assert before[0]["triage"] == "acknowledged"


def test_its_runs_are_known_again_and_its_series_go_on():
    series = set(Lake().table("series")["series_id"])
    kept = Lake().table("runs", format="google-benchmark")["raw"][0]
    withdrawn = Lake().table("events", kind="withdrawal")["data"][0]["raw"]
    inputs = [f"lake/{kept}", f"lake/{withdrawn}", write_result("new.json", {"BM_A": 10, "BM_B": 3}, 40)]
    night = collect_paths(load_config(), inputs, {"branch": "main"})
    assert [skipped.kind for skipped in night.skipped] == ["duplicate", "withdrawn"]
    assert len(night.run_ids) == 1
    assert set(Lake().table("series")["series_id"]) == series
