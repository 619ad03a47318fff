"""`benchlake scan` and `compare REF -- COMMAND`, with real git, real Pythons and no config."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchlake import Lake
from tests.investigate.python_project import PythonProject, code, wheel
from tests.support.commands import wait_for
from tests.support.servers import artifacts


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Its benchmark does no work, so there is nothing to profile."""
    made = PythonProject(tmp_path)
    monkeypatch.chdir(made.folder)
    monkeypatch.setattr("benchlake.investigate.causes.changed_functions", lambda *_: ([], []))
    return made


def culprits(found):
    return [(one["commit"], one["benchmark"], one["kind"]) for one in found["culprits"]]


def test_an_uncommitted_edit_fails_the_gate_though_the_install_is_editable(project, cli):
    Path("src/app/__init__.py").write_text("from app.new import *")
    Path("src/app/new.py").write_text(code(work=500))
    before = project.contents()
    outcome = cli("compare", "main", "--fail-on-regression", "--json", "--", *project.command)
    assert outcome.status == 1
    assert [(row["base_mean"], row["candidate_mean"]) for row in outcome.json["rows"]] == [
        pytest.approx((0.1, 0.5))
    ]
    assert project.contents() == before


def test_the_benchmark_keeps_its_threads(project, cli, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    check = "import os; assert 'OPENBLAS_NUM_THREADS' not in os.environ\n"
    Path("src/app/__init__.py").write_text(check + code(work=500))
    assert cli("compare", "main", "--fail-on-regression", "--", *project.command).status == 1


@pytest.mark.slow
def test_what_main_gained_since_the_fork_is_not_held_against_a_branch(project, cli):
    project.change(code(work=50))
    project.git("switch", "-qc", "topic", "HEAD^")
    project.change()
    assert cli("compare", "main", "--fail-on-regression", "--", *project.command).status == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "status", "said"),
    [
        ("1 / 0", 3, "ZeroDivisionError"),
        (code(output="77aa01bc9e02", work=50), 2, "output changed"),
        (code(other=100), 2, "lacks work"),
    ],
    ids=["crash", "output", "missing"],
)
def test_a_working_tree_that_is_broken_never_passes(project, cli, edit, status, said):
    Path("src/app/__init__.py").write_text(edit)
    outcome = cli("compare", "main", "--fail-on-regression", "--", *project.command)
    assert outcome.status == status and said in outcome.out + outcome.err


def test_a_python_that_imports_the_users_checkout_cannot_tell(project, cli):
    (project.packages / "app-1.dist-info").mkdir()
    (project.packages / "app-1.dist-info/METADATA").write_text("Name: app\nVersion: 1\n")
    (project.packages / "app-1.dist-info/direct_url.json").write_text("{}")
    Path("src/app/__init__.py").write_text(code(work=500))
    outcome = cli("compare", "main", "--fail-on-regression", "--", project.command[0], "-I", "bench.py")
    assert outcome.status == 2 and "may all have run the same code" in outcome.out + outcome.err


@pytest.mark.slow
def test_a_command_without_results_is_timed_as_a_whole(project, cli):
    project.change(**{"job.sh": "sleep 0.02"})
    Path("job.sh").write_text("sleep 0.2")
    rows = {row["metric"]: row for row in cli("compare", "main", "--json", "--", "sh", "job.sh").json["rows"]}
    assert rows["wall_time"]["verdict"] == "regression" and rows["peak_memory"]["candidate_mean"] > 0


@pytest.mark.slow
def test_every_culprit_is_found_and_the_first_night_has_a_baseline(project, cli, page, tmp_path):
    steps = [
        code(work=150, load=10),
        code(work=150, load=12),
        code(work=150, load=12) + "1 / 0",
        code(work=100, load=12),
        code(output="77aa01bc9e02", work=100, load=12),
    ]
    first = project.change(code(work=100, load=10))
    slow, small, crash, fast, other = (project.change(one) for one in steps if project.change())
    before, places = project.contents(), ["--lake", str(tmp_path / "lake"), "--site", str(tmp_path / "site")]
    found = cli("scan", f"{first}..main", "--json", *places, "--", *project.command).json
    assert culprits(found) == [
        (slow, "work", "regression"),
        (small, "load", "regression"),
        (crash, "", "failure"),
        (fast, "work", "improvement"),
        (other, "load", "output"),
        (other, "work", "output"),
    ]
    assert [one["size"] for one in found["culprits"][:2]] == pytest.approx([0.5, 0.2])
    assert (found["status"], found["unexamined"]) == ("complete", [])
    assert project.contents() == before
    assert set(Lake(tmp_path / "lake").table("runs")["commit"]) == set(project.commits[1:]) - {
        commit["commit"] for commit in found["skipped"]
    }
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(Path(found["page"]).as_uri())
        assert page.locator("figure").count() == 2 and slow[:10] in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.slow
def test_a_revert_proves_the_cure_and_a_checkout_gets_no_lake(project, cli):
    project.change(), project.change(code(work=150)), project.change()
    before = project.contents()
    outcome = cli("scan", "HEAD~3", "--", *project.command)
    assert "Change 2" in outcome.out and "Reverting it gives back 50 of the 50%" in outcome.out
    assert project.contents() == before


@pytest.mark.slow
def test_a_killed_scan_changes_nothing_and_resumes(project, cli, tmp_path):
    hang = f"import os, time\nif not os.path.exists('{tmp_path}/hung'):\n"
    hang += f"    open('{tmp_path}/hung', 'w')\n    time.sleep(300)\n"
    project.change(code() + hang), project.change(code())
    before, words = project.contents(), ["scan", "HEAD~2", "--json", "--", *project.command]
    with subprocess.Popen([sys.executable, "-m", "benchlake", *words]) as first:
        wait_for((tmp_path / "hung").exists, 120)
        first.kill()
    assert project.contents() == before
    outcome = cli(*words)
    assert "resuming" in outcome.err and (outcome.json["status"], culprits(outcome.json)) == ("complete", [])


def test_a_budget_says_what_it_left_unexamined(project, cli):
    project.change(), project.change()
    found = cli("scan", "HEAD~2", "--budget", "0.001", "--json", "--", *project.command).json
    assert (found["status"], found["unexamined"]) == ("paused", project.commits)


@pytest.fixture
def upgrade(project, tmp_path, monkeypatch):
    """Four packages go from version 1 to 2, and only `schema` gets slower. Gives what installs a version."""
    for variable in ("UV_FIND_LINKS", "PIP_FIND_LINKS"):
        monkeypatch.setenv(variable, str(tmp_path / "wheels"))
    monkeypatch.setenv("UV_OFFLINE", "1"), monkeypatch.setenv("PIP_NO_INDEX", "1")
    names = [f"made_{name}" for name in ("attrs", "base", "schema", "zone")]

    def install(version):
        for old in project.packages.glob("made_*.dist-info"):
            shutil.rmtree(old)
        for name in names:
            project.install(
                wheel(
                    tmp_path / "wheels", name, version, 25 + 100 * ((name, version) == ("made_schema", "2"))
                )
            )
        return "".join(f"{name}=={version}\n" for name in names)

    costs = " + ".join(f"{name}.COST" for name in names)
    text = f"import {', '.join(names)}\nOUTPUT = 'ab12cd34ef'\ndef costs():\n    return {{'work': {costs}}}\n"
    project.change(text, **{"requirements.txt": install("1")})
    return install


PACKAGE = {"name": "made-schema", "before": "1", "after": "2"}


@pytest.mark.slow
def test_the_package_of_an_upgrade_is_named(project, upgrade, cli):
    Path("requirements.txt").write_text(upgrade("2"))
    before = project.contents()
    outcome = cli("compare", "main", "--fail-on-regression", "--", *project.command)
    assert outcome.status == 1 and "Package: made-schema 1 → 2" in outcome.out + outcome.err
    assert project.contents() == before
    commit = project.change()
    (culprit,) = cli("scan", "HEAD^", "--json", "--", *project.command).json["culprits"]
    assert (culprit["commit"], culprit["packages"]) == (commit, [PACKAGE])


def configure(project, more=""):
    source = f"[[sources]]\ncommand = {json.dumps(project.command)}\nrepetitions = 1\n"
    Path("benchlake.toml").write_text(f'lake = "../lake"\nsite = "../site"\n{source}{more}')
    Path(".gitignore").write_text("__pycache__")
    project.change()


@pytest.mark.slow
def test_a_night_after_a_scan_names_a_package_that_no_file_pins(project, upgrade, cli, prefect_server):
    from benchlake.flows.scan import scan

    configure(project)
    for _ in range(3):
        project.change()
    assert scan("HEAD~4").culprits == [] and "No change was found" in artifacts("scan")[0]
    upgrade("2")
    (found,) = cli("run", "--json").json["investigations"]
    assert (found["status"], found["commit"], found["packages"]) == ("environment", None, [PACKAGE])


@pytest.mark.slow
def test_a_night_finds_the_commit_though_the_install_is_editable(project, cli, prefect_server):
    configure(project)
    project.change(), project.change(), project.change()
    assert cli("scan", "HEAD~3").status == 0
    slow, _ = project.change(code(work=500)), project.change()
    assert [one["commit"] for one in cli("run", "--json").json["investigations"]] == [slow]


@pytest.mark.slow
def test_a_capacity_is_bisected(project, cli):
    sweep = 'import app\nprint("benchmark,concurrency,latency (ms),throughput (1/s)")\n'
    sweep += "for n in (1, 2, 4, 8, 16):\n    print(f\"serve,{n},{n * app.costs()['work']},{n * 10}\")\n"
    project.change(**{"bench.py": sweep})
    capacity = 'name = "served"\nbest = "throughput"\nover = "concurrency"\nwithin = {latency = "900 ms"}'
    configure(project, f"[[capacities]]\n{capacity}")
    slow, _ = project.change(code(work=200)), project.change()
    found = cli("bisect", "HEAD~3", "HEAD", "--metric", "served", "--json").json
    assert (found["commit"], found["metric"]) == (slow, "served")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["scan", "main..main", "--", "true"], "holds no commit"),
        (["scan", "v9..main", "--", "true"], 'no commit "v9"'),
        (["scan", "HEAD^"], "no command to measure"),
        (["scan", "HEAD^", "--", "false"], "no commit can be measured"),
        (["compare", "main", "python", "bench.py"], "put it last, after --"),
        (["compare", "main", "--", "no-such-program"], "cannot measure the base"),
    ],
)
def test_mistakes_are_explained(project, cli, words, message):
    project.change()
    outcome = cli(*words)
    assert outcome.status == 2 and message in outcome.err
