import asyncio
import json
import os
import sys
from pathlib import Path

import pandas as pd
import pytest

from benchlake.tables.catalog import TABLES
from tests.conftest import ROOT
from tests.support.results import contents, write_result
from tests.support.servers import artifacts, free_ports, wait_until
from tests.support.webhooks import webhook

pytestmark = pytest.mark.usefixtures("prefect_server")


def last_flow_run():
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.sorting import FlowRunSort

    with get_client(sync_client=True) as client:
        return client.read_flow_runs(sort=FlowRunSort.START_TIME_DESC, limit=1)[0]


def failed_tasks(run, count):
    """Each one's message under its name. The server records task runs a moment after they end."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import FlowRunFilter

    def recorded():
        with get_client(sync_client=True) as client:
            tasks = client.read_task_runs(flow_run_filter=FlowRunFilter(id={"any_": [run.id]}))
        found = {task.name: task.state.message for task in tasks if task.state_name == "Failed"}
        return len(found) >= count and found

    return wait_until(recorded, "the failed tasks", 30)


def test_the_examples_give_a_comparison_and_an_io_report(cli):
    outcome = cli("run", "--config", ROOT / "examples" / "benchlake.toml", "--lake", "lake", "--site", "site")
    assert outcome.status == 0, outcome.err
    assert "regression" in set(pd.read_parquet("lake/comparisons")["verdict"])
    assert "regression" in outcome.out and "utilisation passes" in outcome.out
    for text in (
        Path("site/summary.md").read_text(),
        Path("site/index.html").read_text(),
        artifacts("summary")[0],
    ):
        assert "regression" in text and "Accelerator utilisation" in text


def test_a_night_finds_a_regression_and_a_rerun_adds_no_rows(cli, monkeypatch):
    assert (
        cli("run", write_result("in/0.json", {"BM_A<int>": 10, "BM_B": 5}), "--fail-on-regression").status
        == 2
    )
    write_result("in/1.json", {"BM_A<int>": 20, "BM_B": 5}, night=1)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "step.md")
    outcome = cli("run", "in", "--json", "--fail-on-regression")
    verdicts = {row["benchmark"]: (row["verdict"], row["provisional"]) for row in outcome.json["comparisons"]}
    assert outcome.status == 1 and verdicts["BM_A<int>"] == ("regression", True)
    assert "`BM_A<int>`" in artifacts("summary")[0] and "`BM_A<int>`" in Path("step.md").read_text()
    assert "regression" in artifacts("comparisons")[0] and "regression" in last_flow_run().name

    before = contents("lake", TABLES, leave_out=())
    again = cli("run", "in")
    assert again.status == 0 and "duplicate" in again.out
    assert contents("lake", TABLES, leave_out=()) == before


def test_a_benchmark_that_now_fails_stops_the_gate(cli):
    cli("run", write_result("0.json", {"BM_A": 1, "BM_B": 1}))
    document = json.loads(write_result("1.json", {"BM_A": 1}, night=1).read_text())
    document["benchmarks"].append({"name": "BM_B", "error_occurred": True, "error_message": "out of memory"})
    Path("1.json").write_text(json.dumps(document))
    outcome = cli("run", "1.json", "--fail-on-regression")
    assert outcome.status == 3 and "out of memory" in outcome.err


def test_failed_sources_make_the_night_partial(cli):
    Path("cut.json").write_text(write_result("good.json", {"BM_A": 1}).read_text()[:200])
    os.utime("cut.json", (1e9, 1e9))
    hang = json.dumps([sys.executable, "-c", "import time; print('started', flush=True); time.sleep(60)"])
    Path("benchlake.toml").write_text(
        f'[[sources]]\npath = "*.json"\n[[sources]]\nname = "hangs"\ncommand = {hang}\ntimeout = 1\n'
    )
    outcome = cli("run")
    assert outcome.status == 3 and "cut.json" in outcome.out and "hangs" in outcome.out
    assert (last_flow_run().state_name, len(pd.read_parquet("lake/runs"))) == ("Partial", 1)
    failures = pd.read_parquet("lake/failures").set_index("kind")
    (command, timeout), (file, cut) = sorted(failed_tasks(last_flow_run(), 2).items())
    assert command == "measure hangs" and timeout == f"hangs: {failures.at['timeout', 'reason']}"
    assert file.startswith("read ") and file.endswith("cut.json") and "cut short" in cut
    assert (
        sorted(failures.index) == ["timeout", "unreadable"]
        and Path("lake", failures.at["timeout", "log"]).exists()
    )


def test_a_night_in_which_nothing_worked_is_failed_and_still_published(cli, monkeypatch):
    monkeypatch.setattr("benchlake.tasks.failures._MOST_TASKS", 1)
    Path("benchlake.toml").write_text("".join(f'[[sources]]\npath = "{name}"\n' for name in "abc"))
    outcome, run = cli("run", "--json"), last_flow_run()
    assert (outcome.status, len(outcome.json["failures"])) == (3, 3)
    assert (run.state_name, run.state.message) == ("Failed", "Nothing worked: 3 sources failed")
    tasks = failed_tasks(run, 2)
    assert len(tasks) == 2 and "/b: no such file" in tasks["read 2 more sources"]
    assert "3 sources failed" in Path("site/index.html").read_text()


def test_a_night_runs_where_an_event_loop_does(cli):
    async def as_in_a_notebook():
        return cli("run", write_result("a.json", {"BM_A": 1}))

    assert asyncio.run(as_in_a_notebook()).status == 0


def test_a_mistyped_backfill_path_stays_off_the_front_page(cli):
    alone = cli("backfill", "tpyo/*.json")
    assert (alone.status, last_flow_run().state_name) == (2, "Failed") and "tpyo" in alone.err
    assert not Path("site").exists() and pd.read_parquet("lake/failures").empty

    beside = cli("backfill", write_result("old.json", {"BM_A": 1}), "tpyo")
    assert (beside.status, last_flow_run().state_name) == (3, "Partial") and "tpyo" in beside.out
    assert "tpyo" not in Path("site/index.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.json"], "no such file"),
        (["--at", "yesterday"], "give a time such as"),
        (["--shard", "2/2"], "I from 0 to N-1"),
        (["--source", "typo"], 'no source is named "typo"'),
    ],
)
def test_a_slip_is_one_message(cli, arguments, message):
    outcome = cli("run", *arguments)
    assert outcome.status == 2 and message in outcome.err and "Traceback" not in outcome.err


def test_a_dead_prefect_server_is_named():
    import subprocess

    from tests.support.servers import BENCHLAKE

    url = f"http://127.0.0.1:{free_ports(1)[0]}/api"
    done = subprocess.run(
        [*BENCHLAKE, "run", "."], env=os.environ | {"PREFECT_API_URL": url}, capture_output=True, text=True
    )
    assert done.returncode == 2 and f"PREFECT_API_URL is {url}" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run", "backfill"])
def test_several_batches_give_the_lake_of_one(cli, monkeypatch, command):
    for night in range(60):
        write_result(f"in/a/{night}.json", {"BM_A": 10}, night)
        write_result(f"in/b/{night}.json", {"BM_A": 10}, night)  # a copy, mostly in another batch
    Path("in/b/cut.json").write_text(Path("in/a/0.json").read_text()[:200])
    os.utime("in/b/cut.json", (1e9, 1e9))
    Path("benchlake.toml").write_text('[read]\npath_labels = "in/{variant}/*"\n')
    shared = cli(command, "in", "--json")
    monkeypatch.setattr("benchlake.tasks.store._LARGEST_BATCH", 1000)
    alone = cli(command, "in", "--json", "--lake", "alone", "--site", "alone-site")
    for outcome in (shared, alone):
        assert outcome.status == 3 and "cut.json" in outcome.err
        assert [len(outcome.json[key]) for key in ("run_ids", "failures", "skipped")] == [60, 1, 60]
    clock_times = ("collected_at", "at")
    assert contents("lake", TABLES, clock_times) == contents("alone", TABLES, clock_times)


@pytest.mark.slow
def test_a_batch_does_not_give_away_a_variable_of_a_command(cli, monkeypatch):
    monkeypatch.setenv("CUSTOMER", "a-name-to-keep-quiet")
    for night in range(51):
        write_result(f"in/{night}.json", {"BM_A": 10}, night)
    Path("in/denied.json").write_text("a-name-to-keep-quiet may not")
    os.utime("in/denied.json", (1e9, 1e9))
    Path("benchlake.toml").write_text(
        '[[sources]]\ncommand = ["true", "${CUSTOMER}"]\n[[sources]]\npath = "in"\n'
    )
    reasons = [failure["reason"] for failure in cli("run", "--json").json["failures"]]
    assert any("*** may not" in reason for reason in reasons)


@pytest.mark.slow
def test_a_backfill_equals_the_nights_one_by_one_and_then_notifies_once(cli):
    from benchlake.collect.ingest import collect_paths
    from benchlake.config import load_config
    from benchlake.lake import open_lake
    from benchlake.upkeep.derived import update_derived

    paths = [
        write_result(f"old/{night}.json", {"BM_A": 10 if night < 48 else 13, "BM_B": 5}, night)
        for night in range(56)
    ]
    with webhook() as hook:
        Path("benchlake.toml").write_text(f'[notify]\nurls = ["{hook.url}"]\n')
        outcome = cli("backfill", "old")
        assert outcome.status == 0 and "Loaded 50 of 56" in outcome.err and not hook.messages

        nightly = load_config(lake="nightly")
        for batch in (paths[:44], *([path] for path in paths[44:])):
            collect_paths(nightly, batch)
            update_derived(open_lake("nightly"), nightly)
        tables, ids = (
            ["runs", "samples", "series", "comparisons", "changes", "noise"],
            ("collected_at", "incident_id"),
        )
        assert contents("lake", tables, ids) == contents("nightly", tables, ids)

        hook.status = 500
        dead = cli("run", write_result("56.json", {"BM_A": 13, "BM_B": 5}, 56))
        assert dead.status == 3 and "500" in dead.err
        hook.status = 200
        hook.messages.clear()
        for night in (57, 58):
            assert cli("run", write_result(f"{night}.json", {"BM_A": 13, "BM_B": 5}, night)).status == 0
        assert len(hook.messages) == 1 and "BM_A" in str(hook.messages)


def test_the_publish_flow_joins_shards_and_names_the_missing(cli):
    from benchlake.flows.publish import publish

    for number in range(3):
        write_result(f"in/{number}.json", {f"BM_{number}": 1})
    assert [cli("run", "in", "--shard", shard).status for shard in ("0/3", "2/3")] == [0, 0]
    outcome = publish()
    assert len(outcome.night.run_ids) == 2 and outcome.faults == "1 shard missing"
    assert "1/3" in Path("site/summary.md").read_text()
