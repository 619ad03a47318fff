"""What a night makes of its suspects, with real git and real commands."""

import itertools
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchlake import Lake
from benchlake.measure.executions import filter_arguments
from benchlake.render.markdown import to_markdown
from benchlake.upkeep.check import check_lake
from tests.investigate.project import PROFILE, Project
from tests.support.commands import wait_for
from tests.support.servers import wait_until


@pytest.mark.slow
def test_one_night_finds_the_commit_and_the_function_and_tells_once(tmp_path, hook, cli):
    project = Project(tmp_path, hook.url, profiler=["sh", "-c", PROFILE], filter=["--only={regex}"])
    project.commit(130, 130)
    (project.repo.folder / "cost").write_text("unsaved work")
    before, slow = project.checkout_state(), project.commits[1]
    (found,) = project.night(130)
    assert (found.status, found.commit, found.next_step) == ("found", slow, None)
    assert project.checkout_state() == before
    assert set(Path("runs").read_text().splitlines()) == {"--only=^(BM_Work)$"}
    assert len(project.lake.runs()) == project.nights
    assert project.summary.headline.startswith("1 regression confirmed") and project.summary.gate.status == 1
    facts = [
        f"Commit: {slow[:10]} Change 1 (test)",
        "Changed files: cost, cost.py, notes",
        "Function: work (cost.py, changed by the commit) adds 30% to the time",
    ]
    (message,) = hook.messages
    told = [*facts, "100 ns → 130 ns", f"https://example.com/#incident={found.incident_id}", "Next: git show"]
    assert [line for line in told if line not in message["message"]] == []
    assert all(fact in to_markdown(project.summary.blocks) for fact in facts)
    assert project.night(130) == [] and len(hook.messages) == 1
    assert check_lake(project.config).rebuilt and project.incidents()[0]["status"] == "open"
    assert Lake("lake").query('select status, "commit" from investigations').values.tolist() == [
        ["found", slow]
    ]
    assert facts[0] in cli("changes").out


def test_a_disturbed_measurement_is_withdrawn_and_passes_the_gate(tmp_path, hook):
    project = Project(tmp_path, hook.url)
    (found,) = project.night(1300)
    assert (found.status, hook.messages) == ("not_reproduced", [])
    assert [one["status"] for one in project.incidents()] == ["withdrawn"]
    assert (project.summary.regressions, project.summary.gate.status) == (0, 0)
    assert project.summary.headline == "No new regression found."
    assert "Also: 1 not reproduced" in to_markdown(project.summary.blocks)


@pytest.mark.slow
def test_twenty_disturbed_nights_send_nothing_and_a_real_step_is_still_told(tmp_path, hook):
    project = Project(tmp_path, hook.url, build=())
    for night in range(20):
        project.commit(100)
        project.night(250 + night % 3)
    assert hook.messages == []
    project.commit(250)
    (found,) = project.night(250)
    assert found.commit == project.commits[-1] and len(hook.messages) == 1


@pytest.mark.slow
@pytest.mark.parametrize("new_commits", [0, 3])
def test_an_upgraded_package_blames_no_commit(tmp_path, hook, new_commits):
    project = Project(tmp_path, hook.url)
    project.commit(*[100] * new_commits)
    Path("factor").write_text("2")
    (found,) = project.night(200, numpy="2.0")
    assert (found.status, found.commit, project.incidents()[0]["commits"]) == ("environment", None, [])
    (message,) = hook.messages
    assert "outside the code" in message["message"] and "package numpy: 1.0 → 2.0" in message["message"]
    assert not any(commit[:10] in message["message"] for commit in project.commits[1:])


@pytest.mark.slow
def test_a_small_step_is_found_and_ends_with_its_revert(tmp_path, hook):
    project = Project(tmp_path, hook.url, quiet=(100, 101.5, 98.5, 100.5, 99.5, 101, 99, 100))
    project.commit(100, 110)
    (found,) = project.night(110)
    assert found.commit == project.commits[2]
    project.night(110)
    assert [one["status"] for one in project.incidents()] == ["open"] and len(hook.messages) == 1
    project.commit(100)
    for _ in range(2):
        project.night(100)
    assert [message["title"] for message in hook.messages[1:]] == ["benchlake: 1 step gone away"]


@pytest.mark.slow
def test_small_budgets_add_up_and_the_late_commit_is_told_once(tmp_path, hook, monkeypatch):
    project = Project(tmp_path, hook.url, build=["sh", "-c", "git rev-parse HEAD >> $NOTES/builds"])
    project.commit(100, 130)
    # A step first tries out one commit or two, by the order of its first round.
    monkeypatch.setattr(
        "benchlake.investigate.search.rounds.shuffled_round", lambda some, run, _: [*map(run, some)]
    )
    steps = []
    while not steps or steps[-1]:
        clock = SimpleNamespace(monotonic=itertools.count().__next__)  # a tick for each build or execution
        monkeypatch.setattr("benchlake.investigate.search.rounds.time", clock)
        (found,) = project.night(130, deadline=13)
        steps.append(found.next_step)
    assert (steps, found.commit) == (["confirm"] * 2 + ["bisect"] * 3 + [None], project.commits[2])
    assert len(Path("runs").read_text().splitlines()) == 23 + 2 * 7  # as in one go, and each step's try-outs
    assert sorted(Path("builds").read_text().split()) == sorted(project.commits)
    assert [one["title"] for one in hook.messages] == [
        "benchlake: 1 new regression",
        "benchlake: 1 commit found",
    ]


@pytest.mark.slow
def test_a_missing_profiler_or_a_wrong_filter_loses_nothing_else(tmp_path, hook, monkeypatch):
    picky = ["sh", "-c", "[ $# = 0 ] && ./bench", "sh"]
    project = Project(tmp_path, hook.url, profiler="py-spy", command=picky, filter=["{benchmark}"])
    monkeypatch.setattr("benchlake.investigate.profiles.profilers.find_program", lambda *_, **__: None)
    project.commit(130)
    (found,) = project.night(130)
    assert found.commit == project.commits[1]
    assert all(text in hook.messages[0]["message"] for text in ("pip install py-spy", "every benchmark ran"))


def test_uncommitted_edits_blame_neither_a_commit_nor_the_machine(tmp_path, hook):
    project = Project(tmp_path, hook.url)
    project.commit(100)
    (project.repo.folder / "cost").write_text("130")
    (found,) = project.night(130)
    assert (found.status, found.commit) == ("confirmed", None)
    assert "uncommitted edits" in found.notes[0]


@pytest.mark.slow
def test_a_broken_build_falls_back_on_repeating(tmp_path, hook):
    project = Project(tmp_path, hook.url, build=["false"])
    project.commit(130)
    (found,) = project.night(130)
    assert (found.status, found.commit) == ("confirmed", None)
    assert "the build exited with status 1" in hook.messages[0]["message"]


@pytest.mark.slow
def test_a_manual_bisect_is_kept(tmp_path, hook, cli):
    project = Project(tmp_path, hook.url)
    project.commit(130)
    project.measure(130)
    (incident,) = project.incidents()
    assert cli("bisect", incident["incident_id"]).status == cli("bisect", "HEAD^", "HEAD").status == 0
    kept = Lake("lake").query('select incident_id is null, "commit" from investigations order by "at"')
    assert kept.values.tolist() == [[False, project.commits[1]]] * 2
    assert project.incidents()[0]["status"] == "open"


@pytest.mark.slow
def test_a_gate_never_investigates_but_a_request_does(tmp_path, hook, cli, prefect_server, page):
    from prefect.client.orchestration import get_client

    project = Project(tmp_path, hook.url, profiler=["sh", "-c", PROFILE])
    project.commit(130)
    assert cli("run", "--fail-on-regression").status == 1
    assert (len(Lake("lake").table("investigations")), hook.messages) == (0, [])
    name = project.incidents()[0]["incident_id"]
    assert cli("investigate", name, "--json").json["commit"] == project.commits[1]
    assert len(hook.messages) == 1
    page.goto(f"{Path('site/index.html').resolve().as_uri()}#incident={name}")
    page.get_by_role("button", name="work (cost.py)").hover()
    assert "own time +30.0%" in page.locator(".flame + .readout").inner_text()

    def ask(path, **body):
        with get_client(sync_client=True) as client:
            return client.request("POST", path, json=body).json()

    def stages():
        events = ask("/events/filter", filter={"resource": {"id": [f"benchlake.incident.{name}"]}})["events"]
        return sorted(event["event"].removeprefix("benchlake.incident.") for event in events)

    wait_until(lambda: stages() == ["confirmed", "investigated", "suspected"], "the incident's events")
    tasks = ask("/task_runs/filter", task_runs={"name": {"like_": name}})
    assert {task["name"].removesuffix(f" {name}") for task in tasks} == {
        "confirm", "find the commit of", "find the function of"
    }  # fmt: skip


@pytest.mark.slow
def test_a_night_killed_while_investigating_has_published_and_the_next_goes_on(
    tmp_path, hook, cli, prefect_server
):
    hang = (
        "if [ $(cat notes | tr -dc 0-9) = 1 ] && [ ! -e $NOTES/hung ]; then touch $NOTES/hung; sleep 300; fi"
    )
    project = Project(tmp_path, hook.url, build=["sh", "-c", hang])
    project.commit(100, 130)
    before = project.checkout_state()
    with subprocess.Popen([sys.executable, "-m", "benchlake", "run"], env=os.environ) as night:
        wait_for(Path("hung").exists, 180)
        night.kill()
    assert "BM_Work" in Path("site/summary.md").read_text().replace("\\", "")
    assert Lake("lake").table("investigations")["next_step"].tolist() == ["bisect"]
    (found,) = cli("run", "--json").json["investigations"]
    assert found["commit"] == project.commits[2] and project.checkout_state() == before
    assert sum(project.commits[2][:10] in message["message"] for message in hook.messages) == 1


def test_filter_arguments():
    names = ["BM_Sort<int>/8", "test[a-b] c++"]
    assert filter_arguments(["-k", "{regex}"], names) == ["-k", r"^(BM_Sort<int>/8|test\[a-b\] c\+\+)$"]
    assert filter_arguments(["--bench={benchmark}"], names) == [f"--bench={name}" for name in names]


def test_a_lake_from_before_the_table_can_be_asked_for_it(tmp_path, hook):
    Project(tmp_path, hook.url, quiet=[100]).store.delete("investigations/0-schema.parquet")
    assert len(Lake("lake").query("from investigations")) == len(Lake("lake").table("investigations")) == 0
