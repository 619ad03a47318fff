import itertools
import shutil
import threading
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest

from benchlake import Lake
from benchlake.collect.complete import Collector
from benchlake.collect.ingest import collect_paths
from benchlake.collect.plan import find_inputs, plan_collection
from benchlake.collect.stage import Stager, stage_items
from benchlake.compare.pins import pin
from benchlake.config import load_config
from benchlake.config.sources import LabelSettings
from benchlake.errors import InputError
from benchlake.incidents.investigations import record_investigation
from benchlake.lake import open_lake
from benchlake.lake.folder import FolderStore
from benchlake.lake.measured import withdraw_runs
from benchlake.lake.raw import keep_log
from benchlake.lake.runs import group_sides, read_runs
from benchlake.nights.collection import Output
from benchlake.tables.catalog import TABLES
from benchlake.tables.investigations import Investigation
from benchlake.upkeep.check import check_lake
from benchlake.upkeep.derived import update_derived
from benchlake.upkeep.prune import drop
from benchlake.upkeep.prune.choose import choose
from tests.conftest import ROOT
from tests.support.lakes import FIRST_NIGHT
from tests.support.results import contents, write_result
from tests.support.servers import artifacts

TODAY = (datetime.now(UTC) - FIRST_NIGHT).days - 1
EVERYTHING = {"branch_days": 30, "raw_days": 30, "log_days": 30, "io_step_days": 30}


def configure(more="", **days):
    keys = "".join(f"{key} = {value}\n" for key, value in days.items())
    Path("benchlake.toml").write_text(f"[prune]\n{keys}{more}")
    return load_config()


def collect(night, branch="main", time=10, **labels):
    path = write_result(f"in/{branch}/{night}.json", {"BM_A": time}, night, hours=len(branch))
    collect_paths(load_config(), [path], {"branch": branch, **labels}, kind="backfill")
    return run_from(path)


def run_from(path):
    return next(run for run in stored() if run.source.endswith(str(path)))


def stored():
    return read_runs(open_lake(load_config().lake))


def files(folder):
    return {f"{folder}/{path.name}" for path in Path("lake", folder).glob("*")}


def snapshot():
    return {path: path.read_bytes() for path in Path("lake").rglob("*") if path.is_file()}


def drop_old(config):
    return drop.drop_old(open_lake(config.lake), config)


def findings():
    return [(fault.path, fault.cause) for fault in check_lake(load_config()).findings]


def test_it_only_shows_unless_asked_and_nothing_is_old_by_default(cli):
    collect(0), collect(1, "pr-1")
    before = snapshot()
    assert "Nothing is old" in cli("prune").out
    configure(**EVERYTHING)
    shown = cli("prune")
    assert "pr-1" in shown.out and "main, for being a default branch" in shown.out and "--drop" in shown.out
    planned = cli("prune", "--json").json
    assert snapshot() == before
    configure()
    assert not cli("prune", "--drop", "--json").json["run_ids"] and len(files("raw")) == 2
    configure(**EVERYTHING)
    assert cli("prune", "--drop", "--json").json == {**planned, "done": True}


@pytest.mark.parametrize("line", ["raw_days = 0", "raw_days = true", 'log_days = "1y"', 'cron = "0 3 * * *"'])
def test_a_doubtful_age_is_refused(line):
    with pytest.raises(InputError, match="prune"):
        configure(line)


def test_only_dead_branches_that_nothing_needs_go():
    collect(0), collect(1, "dead"), collect(2, "dead", machine="other"), collect(3, "release/1")
    collect(4, "alive"), collect(TODAY, "alive"), collect(5, "develop", suite="own"), collect(6, "master")
    collect(7, "renamed", suite="before")
    store = open_lake("lake")
    pin(store, *group_sides([collect(8, "pinned")]))
    joins = '[[joins]]\nold = {suite = "before"}\nnew = {suite = "default"}'
    config = configure(f'keep_branches = ["release/*"]\n{joins}', branch_days=30)
    choice = drop_old(config)
    assert choice.branches.dropped == ["dead", "renamed"] and len(choice.runs) == 3
    assert {branch: why.partition(":")[0] for branch, why in choice.branches.kept.items()} == {
        "main": "being a default branch",
        "master": "being a default branch",
        "release/1": "keep_branches",
        "develop": "being its own baseline",
        "pinned": "a pin",
    }
    assert files("raw") == {run.raw for run in stored()} and len(stored()) == 7


def test_a_pruned_branch_leaves_no_trace_and_stays_out(cli):
    for night in range(3):
        collect(night)
    update_derived(open_lake("lake"), load_config())
    tables = TABLES.keys() - {"events"}
    before, raw = contents("lake", tables), files("raw")
    dead = [collect(night, "dead", time=20) for night in range(3)]
    drop_old(config := configure(branch_days=30))
    assert contents("lake", tables) == before and len(pd.read_parquet("lake/events")) == 1
    assert cli("report").status == 0  # the last night is one of those pruned
    assert not check_lake(config, repair=True).findings
    night = collect_paths(config, ["in"])
    assert [one.kind for one in night.skipped] == ["pruned"] * 3 + ["duplicate"] * 3
    assert contents("lake", tables) == before and files("raw") == raw
    assert "3 pruned runs skipped" in cli("report").out

    collect_paths(config, [dead[0].source], {"branch": "main"}, replace=True)
    assert len(stored()) == 4 and not findings()
    Path(f"lake/runs/{dead[0].run_id}.parquet").unlink()
    assert findings()[0] == (f"runs/{dead[0].run_id}.parquet", "it is missing")


def test_a_repair_completes_a_prune_that_was_cut_short():
    collect(0)
    samples = Path(f"lake/samples/{collect(1, 'dead').run_id}.parquet")
    rows = samples.read_bytes()
    drop_old(config := configure(branch_days=30))
    samples.write_bytes(rows)
    assert not check_lake(config, repair=True).findings and not samples.exists() and len(stored()) == 1


def test_old_inputs_go_unless_a_pin_an_incident_or_another_row_needs_them(cli):
    runs = [collect(night, time=10 + 10 * (night >= 8)) for night in range(14)]
    store = open_lake("lake")
    pin(store, *group_sides(runs[:1]))
    withdraw_runs(store, [runs[1].run_id], "", "")
    record_investigation(
        store, Investigation("i", None, FIRST_NIGHT, next_step="bisect", last_run_id=runs[2].run_id)
    )
    undated = write_result("undated.json", {"BM_B": 1}, night=None)
    for commit, at in (("old", "2024-01-01"), ("new", "")):
        collect_paths(load_config(), [undated], {"commit": commit, "suite": "undated"}, at=at)
    kept = drop_old(config := configure(raw_days=30)).raw.kept
    (incident,) = Lake("lake").table("incidents").to_dict("records")
    (confirming,) = [run for run in runs if run.run_id == incident["status_run_id"]]
    assert files("raw") == kept.keys()
    assert kept == {
        runs[0].raw: "a pin",
        runs[2].raw: "an investigation",
        **{run.raw: "an open incident" for run in (runs[7], runs[8], confirming)},
        run_from(undated).raw: "another run or failure that shares it",
    }
    assert not collect_paths(config, ["in"]).run_ids and files("raw") == kept.keys()

    assert "was pruned" in cli("run", "--replace", f"lake/{runs[3].raw}").err
    assert "was pruned" in collect_paths(config, [f"lake/{runs[3].raw}"], replace=True).failures[0].reason
    Path("lake", runs[0].raw).unlink()
    Path(f"lake/samples/{runs[3].run_id}.parquet").write_bytes(b"torn")
    shutil.rmtree("lake/measurements")
    torn, lost = check_lake(config, repair=True).findings
    assert "its input was pruned" in torn.remedy and lost.path == runs[0].raw


def test_a_pruned_input_is_known_under_another_id(monkeypatch):
    """As after an upgrade whose reader reads it otherwise."""
    run = collect(0)
    drop_old(config := configure(raw_days=30))
    monkeypatch.setattr("benchlake.collect.identity.content_id", lambda result: "read otherwise")
    assert [one.kind for one in collect_paths(config, [run.source]).skipped] == ["pruned"]


def test_logs_and_steps_go_and_the_rest_of_an_io_run_stays(cli):
    store, plan = (
        open_lake("lake", create=True),
        plan_collection(load_config(), [str(ROOT / "examples/dlio")]),
    )
    log, measuring = keep_log(store, b"done", "an old night"), keep_log(store, b"done", "tonight")
    output = Output("", "dlio", "1", FIRST_NIGHT, log=log)
    items = [replace(item, output=output) for item in find_inputs(plan).items]
    collector = Collector(store, plan := replace(plan, at=FIRST_NIGHT))
    collector.complete([stage_items(store, plan, items)])
    collector.close()
    Path("bad.json").write_text('{"benchmarks": [1,]}')
    (failure,) = collect_paths(load_config(), ["bad.json"]).failures
    before = contents("lake", ["io_stats", "io_timeline", "io_steps"])
    drop_old(configure(**EVERYTHING))
    assert files("logs") == {measuring} and files("raw") == {failure.log}
    assert before["io_steps"] and contents("lake", before) == {**before, "io_steps": []}
    assert not findings() and cli("report").status in (0, 3)
    with pytest.warns(UserWarning, match="io_steps of 1 run were pruned"):
        assert Lake("lake").table("io_steps").empty
    answer = cli("query", "select count(*) as n from io_steps", "--json")
    assert answer.json == [{"n": 0}] and "io_steps of 1 run were pruned" in answer.err


def test_the_flow_only_shows_unless_asked(prefect_server):
    from benchlake.flows.prune import prune

    collect(0), collect(1, "dead")
    configure(branch_days=30)
    assert prune()["branches"]["dropped"] == ["dead"] and len(stored()) == 2
    assert "Nothing was changed" in artifacts("prune")[0]
    assert prune(drop=True)["done"] and len(stored()) == 1 and Path("site/index.html").exists()


@pytest.mark.slow
def test_in_a_bucket(bucket, monkeypatch):
    monkeypatch.setenv("BENCHLAKE_LAKE", bucket)
    collect(0), collect(1, "dead")
    drop_old(config := configure(**EVERYTHING))
    new = collect(TODAY)
    assert len(stored()) == 2 and [f"raw/{name}" for name in open_lake(config.lake).list("raw")] == [new.raw]


class TestBesideAWriter:
    """Each writer is about to need an input that only old runs have needed so far."""

    @pytest.fixture(params=["same bytes", "replace from raw", "replace on a dead branch"])
    def plan(self, request, monkeypatch):
        monkeypatch.setattr(drop, "update_derived", lambda *_: None)
        collect(TODAY)
        path = write_result("undated.json", {"BM_B": 1}, night=None)
        branch = "dead" if "dead" in request.param else "main"
        config = configure(**EVERYTHING)
        collect_paths(config, [path], {"commit": "old", "branch": branch}, at="2024-01-01")
        if request.param == "same bytes":
            return plan_collection(config, [str(path)], LabelSettings(commit="new"))
        source = f"lake/{run_from(path).raw}" if "raw" in request.param else str(path)
        now = datetime.now(UTC).isoformat()
        return plan_collection(config, [source], LabelSettings(commit="old"), at=now, replace=True)

    def assert_whole(self, plan, staged):
        """A writer that came too late for a kept input has changed nothing."""
        assert len(staged.runs) == 1 or "kept input" in staged.failures[0].reason
        runs = stored()
        assert {run.run_id for run in staged.runs} <= {run.run_id for run in runs} and len(runs) >= 2
        for run in staged.runs:
            paths = [run.raw, *(f"{table}/{run.run_id}.parquet" for table in run.tables)]
            assert all(Path("lake", path).exists() for path in paths)
        assert not choose(open_lake("lake"), plan.config).raw.dropped

    def test_a_whole_prune_at_each_of_its_steps(self, plan):
        class Interrupted(FolderStore):
            is_alone = False

            @contextmanager
            def lock(self, name):
                with super().lock(name):
                    self.is_alone = name == "prune"  # a prune would wait
                    yield
                    self.is_alone = False

            def address(self, path):
                is_own_step = threading.current_thread() is threading.main_thread() and not self.is_alone
                if is_own_step and path.startswith(("raw/", "runs/", "replacing/", "samples/", "summaries/")):
                    if self.steps_left == 0:
                        drop_old(plan.config)
                    self.steps_left -= 1
                return super().address(path)

        items = find_inputs(plan).items
        shutil.copytree("lake", "start")
        for step in itertools.count():
            store = Interrupted(plan.config.lake)
            store.steps_left = step
            staged = stage_items(store, plan, items)
            collector = Collector(store, plan)
            collector.complete([staged])
            if store.steps_left >= 0:
                break
            self.assert_whole(plan, staged)
            shutil.rmtree("lake")
            shutil.copytree("start", "lake")
        assert step > 8

    def test_it_writes_between_the_choice_and_the_deleting(self, plan, monkeypatch):
        store, record = open_lake("lake"), drop.record_pruning
        stager = Stager(store, plan)
        writer = threading.Thread(target=stager.add_item, args=find_inputs(plan).items)

        def let_it_write(*arguments):
            writer.start()
            writer.join(0.15)
            record(*arguments)

        monkeypatch.setattr(drop, "record_pruning", let_it_write)
        assert drop_old(plan.config).raw.dropped
        writer.join()
        Collector(store, plan).complete([stager.staged])
        self.assert_whole(plan, stager.staged)
