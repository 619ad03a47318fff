"""Worker processes: their answers, their faults, and their end."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from benchlake.errors import BenchlakeError, InputError
from benchlake.plumbing.text import decode
from benchlake.plumbing.workers import Workers, worker_count
from tests.support.commands import is_running, wait_for

pytestmark = pytest.mark.skipif(worker_count() < 2, reason="there is only one core")
OWN_PID = "__import__('os').getpid()"


def test_answers_come_from_processes_that_end_with_the_block():
    with Workers(worthwhile=True) as workers:
        pid = workers.call(eval, OWN_PID)
    assert pid != os.getpid() and not is_running(pid)


def test_little_work_and_one_core_need_no_process(monkeypatch):
    with Workers(worthwhile=False) as workers:
        assert workers.call(eval, OWN_PID) == os.getpid()
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    with Workers(worthwhile=True) as workers:
        assert workers.call(eval, OWN_PID) == os.getpid()


def test_an_error_arrives_as_itself_and_a_death_says_what_to_do():
    with Workers(worthwhile=True) as workers:
        with pytest.raises(InputError, match=r"^cut\.json: "):
            workers.call(partial(decode, file="cut.json", encoding="ascii"), b"\xff")
        with pytest.raises(BenchlakeError, match="LOKY_MAX_CPU_COUNT=1"):
            workers.call(os._exit, 1)


def test_a_script_without_a_main_guard_runs_once_and_takes_its_workers_with_it_when_killed():
    Path("script.py").write_text(
        "import time\n"
        "from benchlake.plumbing.workers import Workers\n"
        "with Workers(worthwhile=True) as workers:\n"
        f"    print(workers.call(eval, {OWN_PID!r}), flush=True)\n"
        "    workers.call(time.sleep, 600)\n"
    )
    with subprocess.Popen([sys.executable, "script.py"], stdout=subprocess.PIPE) as script:
        worker = int(script.stdout.readline())
        script.kill()
        wait_for(lambda: not is_running(worker))
        assert script.stdout.read() == b""
