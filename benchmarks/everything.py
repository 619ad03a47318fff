"""Times every command, flow and documented Python call beside a floor, on a small and a large input.

    python benchmarks/everything.py [WORD ...] [--folder DIR] [--repeats N]

Words choose the cases whose names hold one. Each figure is the CPU time of a whole process. A floor is the
least that a Python program must do for the same job, such as parsing its input. With --folder the inputs are
kept and reused. `serve` has no end, and `investigate` is `bisect` with its commits taken from an incident.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
from fingerprint import BARE_LOOP, write_safetensors
from harness import BENCHLAKE, measure
from io_report import write_trace, write_workload
from scan_projects import git

from benchlake import Lake


class Size(NamedTuple):
    benchmarks: int
    nights: int
    ranks: int
    model_bytes: int
    commits: int
    calls: int


SIZES = {"small": Size(10, 20, 2, 2**20, 4, 100), "large": Size(2000, 120, 48, 2**30, 48, 20_000)}
BENCH = "print('name,time (s)'); print('work', open('cost').read(), sep=',')"
PIPELINE = """
from benchlake.pipelines import from_range
def graph():
    return from_range(0, int(open("calls").read())).map(abs).batch(10)
"""
IN_PREFECT = """
from benchlake.cli.common import Common
from benchlake.cli.engine import engine
with engine(Common()):
    {}
"""
EMPTY_FLOW = IN_PREFECT.format("import prefect; prefect.flow(lambda: None)()")
AS_A_COMMAND = "from benchlake.plumbing.garbage import collect_seldom; collect_seldom()"
PARSE = "import glob, json\nfor name in glob.glob({!r}): json.load(open(name))"
READ = "import pyarrow.parquet as pq\nfor name in {!r}.split(): pq.read_table('lake/' + name)"
FLOORS = {
    "start Python": "pass",
    "parse the file": PARSE.format("tonight.json"),
    "parse both files": PARSE.format("[ty]*.json"),
    "parse DLIO's files": PARSE.format("dlio/*.json"),
    "read `runs`": READ.format("runs"),
    "read `comparisons`": READ.format("comparisons"),
    "read `measurements`": READ.format("measurements"),
    "hash the file": BARE_LOOP.replace("sys.argv[1]", "'model.safetensors'"),
    "an empty flow": EMPTY_FLOW,
    "an empty flow, with a command's settings": AS_A_COMMAND + EMPTY_FLOW,
    "run the command five times a commit": "import subprocess as s, sys\n"
    "for _ in 5 * s.check_output(['git', 'rev-list', 'HEAD']).split(): s.run([sys.executable, 'bench.py'])",
    "run the command ten times": "import subprocess as s, sys\n"
    "for _ in range(10): s.run([sys.executable, 'bench.py'])",
}
COMMANDS = {
    "init --config new.toml": "start Python",
    "inspect tonight.json": "parse the file",
    "compare yesterday.json tonight.json": "parse both files",
    "compare main tonight.json": "read `measurements`",
    "io dlio": "parse DLIO's files",
    "fingerprint model.safetensors --no-cache": "hash the file",
    "profile pipeline.py:graph": "start Python",
    "query 'select count(*) from measurements'": "read `measurements`",
    "show {incident}": "read `comparisons`",
    "changes": "read `comparisons`",
    "report": "read `measurements`",
    "triage {incident} acknowledge": "read `comparisons`",
    "pin {run}": "read `measurements`",
    "withdraw {run}": "read `measurements`",
    "prune": "read `runs`",
    "check": "read `measurements`",
    "compare HEAD~{commits} -- {python} bench.py": "run the command ten times",
    "scan HEAD~{commits} -- {python} bench.py": "run the command five times a commit",
    "bisect HEAD~{commits} HEAD": "run the command five times a commit",
    "run tonight.json": "an empty flow, with a command's settings",
    "backfill history --lake other": "an empty flow, with a command's settings",
}
FLOWS = (
    "compare('yesterday.json', 'tonight.json')",
    "io_report('dlio')",
    "fingerprint(['model.safetensors'])",
    "profile('counting')",
    "publish()",
    "triage('{incident}', 'acknowledge')",
    "prune()",
    "scan('HEAD~{commits}')",
    "bisect(good='HEAD~{commits}', bad='HEAD')",
)
CALLS = {
    "Lake().table('measurements')": "read `measurements`",
    "Lake().history('test_speed.py::test_7')": "read `measurements`",
    "Lake().query('select count(*) from measurements')": "read `measurements`",
    "BenchmarkComparison(*[BenchmarkReport('a', json.load(open('google.json')), ['cycles'])] * 2)"
    ".summarize()": "parse the file",
    "DLIOPostProcessor(SimpleNamespace(output_folder='dlio', num_proc={ranks}, epochs=4))"
    ".generate_report()": "parse DLIO's files",
    "record('a', range(1, {calls}), unit='s')": "start Python",
    "models.fingerprint('model.safetensors', cache=False)": "hash the file",
    "metrics.time_checkpoint_read('a', 'cost')": "start Python",
    "pipelines.profile(range({calls}))": "start Python",
}
AROUND = {
    "metrics": "for _ in range({{calls}}):\n  with {}: pass\nmetrics.snapshot('results')",
    "pipelines": "list({})",
}


def write_report(path: Path, size: Size, night: int) -> None:
    """As pytest-benchmark saves it. One benchmark in ten gets 30% slower after two thirds of the nights."""
    random = np.random.default_rng(night)
    rows = []
    for number in range(size.benchmarks):
        level = (1 + number) * (1.3 if number % 10 == 7 and 3 * night > 2 * size.nights else 1)
        times = (1e-4 * level * random.lognormal(0, 0.02) * random.lognormal(0, 0.03, 12)).tolist()
        rows.append({"fullname": f"test_speed.py::test_{number}", "stats": {"data": times}})
    at = datetime(2025, 1, 1, 2, tzinfo=UTC) + timedelta(days=night)
    commit = {"id": random.bytes(20).hex(), "branch": "main"}
    report = {"machine_info": {"node": "bench"}, "commit_info": commit, "datetime": at.isoformat()}
    path.write_text(json.dumps(report | {"benchmarks": rows}, indent=4))


def prepare(size: Size) -> None:
    random = np.random.default_rng(0)
    Path("history").mkdir(), Path("dlio").mkdir()
    for night in range(size.nights):
        write_report(Path(f"history/{night}.json"), size, night)
    write_report(Path("yesterday.json"), size, size.nights)
    write_report(Path("tonight.json"), size, size.nights + 1)
    rows = [{"name": f"BM_{n // 12}", "cycles": random.uniform(9, 11)} for n in range(12 * size.benchmarks)]
    Path("google.json").write_text(json.dumps({"benchmarks": rows}))
    write_workload(Path("dlio"), size.ranks, 10 * size.ranks, 50 * size.ranks, random)
    write_trace(Path("dlio"), 50 * size.ranks, random)
    write_safetensors("model.safetensors", size.model_bytes, 128)
    source = "pipelines.counting = 'pipeline.py:graph'\n"
    source += f"[[sources]]\ncommand = {json.dumps([sys.executable, 'bench.py'])}\n"
    files = {"bench.py": BENCH, "pipeline.py": PIPELINE, "calls": size.calls, "benchlake.toml": source}
    for name, text in (files | {".gitignore": "*"}).items():
        Path(name).write_text(str(text))
    git("init", "-qb", "main")
    for number in range(size.commits + 1):
        Path("cost").write_text("1.3" if 3 * number > 2 * size.commits else "1")
        git("add", "-f", "cost", "bench.py")
        git("commit", "--allow-empty", "-qm", f"Change {number}")
    subprocess.run([*BENCHLAKE, "backfill", "history", "--lake", "start"], check=True, capture_output=True)


def cases(size: Size) -> dict[str, tuple[list[str], str]]:
    """Each one's command and floor."""
    lake = Lake("start")
    known = {"incident": lake.table("incidents")["incident_id"][0], "run": lake.table("runs")["run_id"][0]}
    known |= size._asdict() | {"python": sys.executable}
    found = {line: ([*BENCHLAKE, *shlex.split(line.format(**known))], COMMANDS[line]) for line in COMMANDS}
    for call in FLOWS:
        name = call.partition("(")[0]
        code = IN_PREFECT.format(f"from benchlake.flows.{name} import {name}; {call.format(**known)}")
        found[f"flow {name}"] = [sys.executable, "-c", code], "an empty flow"
    for call, floor in CALLS.items():
        name = call.partition("(")[0].partition(".")[0]
        imports = f"import json\nfrom types import SimpleNamespace\nfrom benchlake import {name}\n"
        imports += "from benchlake import BenchmarkReport\n" * ("BenchmarkReport" in call)
        code = imports + AROUND.get(name, "{}").format(call).format(**known)
        found[call] = [sys.executable, "-c", code], floor
    return found


def seconds(command: list[str], repeats: int) -> float:
    """The least of several, each from the same lake, site and caches."""

    def once() -> float:
        for made in ("lake", "other", "site", "results", "cache/benchlake"):
            shutil.rmtree(made, ignore_errors=True)
        Path("new.toml").unlink(missing_ok=True)
        shutil.copytree("start", "lake", copy_function=shutil.copy2)
        shutil.copytree("start-site", "site")
        return measure(command, env={"XDG_CACHE_HOME": os.path.abspath("cache")}).cpu

    return min(once() for _ in range(repeats))


def main(folder: Path, words: list[str], repeats: int) -> None:
    os.environ["PREFECT_HOME"] = str(folder / "prefect")
    rows: dict[tuple[str, str], list[str]] = {}
    for name, size in SIZES.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        os.chdir(folder / name)
        if not Path("start").exists():
            prepare(size)
            Path("site").rename("start-site")
        floors: dict[str, float] = {}
        for case, (command, floor) in cases(size).items():
            if not words or any(word in case for word in words):
                if floor not in floors:
                    floors[floor] = seconds([sys.executable, "-c", FLOORS[floor]], repeats)
                ours = seconds(command, repeats)
                rows.setdefault((case, floor), []).append(f"{ours:.2f} s, {ours / floors[floor]:.1f}×")
                print(f"{name}: {case}: {rows[case, floor][-1]}", file=sys.stderr, flush=True)
    print("| | floor | small | large |\n|---|---|---|---|")
    for (case, floor), figures in rows.items():
        print(f"| `{case}` | {floor} | {' | '.join(figures)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main((given.folder or Path(scratch)).absolute(), given.words, given.repeats)
