import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchlake.errors import UsageError
from benchlake.measure import exclusive
from benchlake.measure.exclusive import heavy_work, measuring, one_night

HOLD = """
import sys
from benchlake.measure import exclusive
with getattr(exclusive, sys.argv[1])():
    print("in", flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def _own_locks(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHLAKE_LOCK_DIR", str(tmp_path / "locks"))


def holder(kind):
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [sys.executable, "-c", HOLD, kind], stdin=pipe, stdout=pipe, stderr=pipe, text=True
    )


def enters(lock):
    entered = threading.Event()

    def enter():
        with lock():
            entered.set()

    threading.Thread(target=enter, daemon=True).start()
    return entered


@pytest.mark.parametrize(
    ("held", "wanted"),
    [
        ("measuring", measuring),
        ("measuring", heavy_work),
        ("heavy_work", measuring),
        ("one_night", one_night),
    ],
)
def test_waits_for_another_process_until_it_is_killed(held, wanted):
    with holder(held) as other:
        assert other.stdout.readline() == "in\n"
        entered = enters(wanted)
        assert not entered.wait(0.3)
        other.kill()
        assert entered.wait(20)


def test_heavy_work_is_shared():
    with holder("heavy_work") as other:
        other.stdout.readline()
        assert enters(heavy_work).wait(20)


def test_a_waiting_measurement_says_so_and_goes_before_later_heavy_work():
    with holder("heavy_work") as early:
        early.stdout.readline()
        with holder("measuring") as measurement:
            assert "waiting for parsing" in measurement.stderr.readline()
            late = enters(heavy_work)
            assert not late.wait(0.3)
            early.stdin.close()
            assert measurement.stdout.readline() == "in\n"
            assert not late.is_set()
        assert late.wait(20)


def test_threads_never_overlap_a_measurement():
    inside, seen = [], []

    def work(lock):
        with lock():
            inside.append(lock)
            time.sleep(0.005)
            seen.append(list(inside))
            inside.remove(lock)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, [measuring, heavy_work, heavy_work] * 6))
    assert len(seen) == 18
    assert all(company == [measuring] for company in seen if measuring in company)


def test_nesting_in_any_order_keeps_the_locks():
    with heavy_work(), heavy_work():
        with measuring(), measuring(), heavy_work():
            work = enters(heavy_work)
            assert not work.wait(0.2)
        assert work.wait(20)
        measurement = enters(measuring)
        assert not measurement.wait(0.2)
    assert measurement.wait(20)


def test_heavy_work_can_wait_for_its_own_threads_while_a_measurement_waits(monkeypatch):
    monkeypatch.setattr(exclusive, "_PATIENCE_SECONDS", 0.2)
    with heavy_work():
        measurement = enters(measuring)
        assert not measurement.wait(0.2)
        assert enters(heavy_work).wait(20)
    assert measurement.wait(20)


def test_the_locks_are_open_to_other_users(tmp_path):
    with measuring():
        pass
    assert (tmp_path / "locks").stat().st_mode & 0o777 == 0o777
    assert [path.stat().st_mode & 0o444 for path in (tmp_path / "locks").iterdir()] == [0o444] * 2


def test_an_unusable_folder_is_explained(tmp_path):
    (tmp_path / "locks").write_text("a file")
    with pytest.raises(UsageError, match="BENCHLAKE_LOCK_DIR"), measuring():
        pass
