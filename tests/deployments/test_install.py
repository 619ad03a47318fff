import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from benchlake.cli import COMMANDS
from tests.changes.histories import analysed, stepped
from tests.support.installs import ROOT, copy_of_source, install, make_own_modules
from tests.support.lakes import to_notify
from tests.support.repository import commit, git
from tests.support.results import write_result
from tests.support.servers import running, wait_until


@pytest.mark.slow
def test_a_git_install_runs_without_a_server_even_after_a_kill_during_its_first_start(tmp_path, monkeypatch):
    pytest.importorskip("pip", reason="pip is not installed")
    source = copy_of_source(tmp_path / "source")
    monkeypatch.chdir(source)
    git("init", "-b", "main")
    git("add", ".")
    commit("Source")
    monkeypatch.chdir(tmp_path)
    command = [install(f"git+{source.as_uri()}", tmp_path), "run", write_result("a.json", {"BM_A": 1})]
    make_own_modules()
    environment = os.environ | {"PREFECT_HOME": str(tmp_path / "home")}
    with running(command, env=environment):
        wait_until(Path("home/prefect.db-wal").exists, "the first migration")
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(pd.read_parquet("lake/samples")) == 10 and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        [
            "compare",
            ROOT / "examples/google-benchmark/base.json",
            ROOT / "examples/google-benchmark/candidate.json",
        ],
        ["io", ROOT / "examples/dlio"],
        ["inspect", ROOT / "examples/dlio"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_quick_commands_import_neither_prefect_nor_pandas(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "benchlake", *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "typer" in imported and not imported & {"prefect", "pandas"}


def test_commands_that_read_only_the_lake_work_without_loading_pandas(tmp_path):
    lake = analysed(tmp_path, {"sort": stepped(20, {10: 1.3})})
    incident = to_notify(lake.store)[0]["incident_id"]
    for words in (["changes"], ["show", incident], ["triage", incident, "mute"], ["pin", "main"], ["report"]):
        command = [sys.executable, "-X", "importtime", "-m", "benchlake", *words, "--lake", lake.config.lake]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0 and done.stdout and "pandas.core" not in done.stderr, words


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_takes_the_common_flags(cli, command):
    outcome = cli(command, "--help")
    assert outcome.status == 0 and all(flag in outcome.out for flag in ("config", "lake", "site", "json"))


def test_a_missing_extra_prints_its_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    outcome = cli("--lake", "s3://bench/lake", "query", "from runs")
    assert outcome.status == 2 and 'pip install ".[s3]"' in outcome.err
