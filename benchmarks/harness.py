"""Times whole processes side by side, and prints ratios against their targets."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

BENCHLAKE = [sys.executable, "-m", "benchlake"]
Command = Sequence[str | Path]

# A child's peak memory starts at its parent's, so a small go-between starts and measures the command.
_GO_BETWEEN = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_bytes: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s wall, {self.cpu:.2f} s CPU, {self.peak_bytes / 2**20:.0f} MiB"


def measure(command: Command, repeats: int = 1, cwd: Path | None = None, env: Mapping[str, str] = {}) -> Cost:
    """The median cost of running `command`, with bytecode cached as it is after an install."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **env}
    costs = []
    with tempfile.NamedTemporaryFile("r") as report:
        for _ in range(repeats):
            done = subprocess.run(
                [sys.executable, "-S", "-c", _GO_BETWEEN, report.name, *map(str, command)],
                cwd=cwd,
                env=environment,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
            if done.returncode:
                sys.exit(f"{command[0]} failed with status {done.returncode}:\n{done.stderr[-2000:]}")
            costs.append([float(figure) for figure in Path(report.name).read_text().split()])
    wall, cpu, peak = map(statistics.median, zip(*costs, strict=True))
    return Cost(wall, cpu, peak * (1 if sys.platform == "darwin" else 1024))


@contextmanager
def memory_of_children() -> Iterator[list[int]]:
    """Notes five times a second what they all hold together. `Cost` knows only the largest process."""
    totals, done = [], threading.Event()

    def watch() -> None:
        while not done.wait(0.2):
            with suppress(psutil.Error):
                totals.append(sum(one.memory_info().rss for one in psutil.Process().children(recursive=True)))

    threading.Thread(target=watch).start()
    try:
        yield totals
    finally:
        done.set()


def report(what: str, figure: float, at_least: float | None = None, at_most: float | None = None) -> None:
    met = (at_least is None or figure >= at_least) and (at_most is None or figure <= at_most)
    target = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:g}"
    print(f"{what}: {figure:.4g} (target: {target}; {'met' if met else 'MISSED'})", flush=True)
