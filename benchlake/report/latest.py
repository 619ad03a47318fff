"""The latest run of each I/O workload and pipeline. A night that measures something else displaces none."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from benchlake.io.repeats import Repeat, distinct_names, workload_name
from benchlake.judge.view import LakeView
from benchlake.lake.parquet import read_rows, read_table, records, rows
from benchlake.lake.runs import Side
from benchlake.lake.series import of_track
from benchlake.render.names import few
from benchlake.tables.core import SUMMARIES
from benchlake.tables.io import IO_STATS, IoStatRow
from benchlake.tables.pipelines import LATENCIES, LatencyRow
from benchlake.tables.runs import Run, Track
from benchlake.tables.spec import AnyTable

_MOST_SIDES = 20
"""Of a track. Benchmarks whose names hold a date would else keep every night."""
Benchmarks = tuple[tuple[str, str], ...]
"""Those of a run, in order: each one's name, and its name with its parameters."""


class Workload(NamedTuple):
    """The I/O runs of one side that measured the same benchmarks."""

    side: Side
    benchmarks: Benchmarks
    runs: list[Run]
    repeats: list[Repeat]

    @property
    def name(self) -> str:
        """Its model or jobs, and its source: `unet3d from dlio/nvme`."""
        names = dict.fromkeys(name for name, _ in self.benchmarks)
        without_stages = [name for name in names if name.partition("/")[0] not in names.keys() - {name}]
        what = few(without_stages, 3) or self.runs[0].format
        levels = zip(*(run.source.split("/") for run in self.runs), strict=False)
        shared = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]
        source = "/".join(filter(None, shared[-2:]))
        return f"{what} from {source}" if source and not what.startswith(source) else what


def runs_with(table: AnyTable, side: Side) -> list[Run]:
    return [run for run in side.runs if table.name in run.tables]


def latest_sides(view: LakeView, tracks: Iterable[Track], table: AnyTable) -> list[Side]:
    """Each track's sides with rows in `table` that are the last of some benchmark, the newest first."""
    found = []
    for track in tracks:
        sides = [side for side in view.tracks[track] if runs_with(table, side)]
        if not sides:
            continue
        places = {run.run_id: at for at, side in enumerate(sides) for run in runs_with(table, side)}
        last: dict[str, int] = {}
        for row in records(of_track(view.series, track).select(["benchmark", "params", "last_run_id"])):
            if (at := places.get(row["last_run_id"])) is not None:
                name = workload_name(row["benchmark"], row["params"])
                last[name] = max(at, last.get(name, 0))
        kept = sorted({*last.values(), len(sides) - 1}, reverse=True)
        found += [sides[at] for at in kept[:_MOST_SIDES]]
    return found


def pipelines_in(view: LakeView, sides: Iterable[Side]) -> Iterator[tuple[Side, list[LatencyRow]]]:
    """The rows of each pipeline, from the first of a track's sides that has it."""
    seen: set[tuple[Track, str]] = set()
    for side in sides:
        edges = read_rows(view.store, LATENCIES, [run.run_id for run in runs_with(LATENCIES, side)])
        for name in sorted({edge["pipeline"] for edge in edges}):
            if (side.track, name) not in seen:
                seen.add((side.track, name))
                yield side, [edge for edge in edges if edge["pipeline"] == name]


def io_workloads(view: LakeView, sides: Iterable[Side]) -> list[Workload]:
    """Those of `sides`, but for any whose benchmarks all stand in the track's sides before it."""
    found: list[Workload] = []
    for side in sides:
        seen = {name for one in found if one.side.track == side.track for name in one.benchmarks}
        for benchmarks, runs in _by_benchmarks(view, runs_with(IO_STATS, side)).items():
            if not benchmarks or not seen.issuperset(benchmarks):
                found.append(Workload(side, benchmarks, runs, _repeats(view, runs, benchmarks)))
    return found


def _by_benchmarks(view: LakeView, runs: Sequence[Run]) -> dict[Benchmarks, list[Run]]:
    measured: dict[str, set[tuple[str, str]]] = {run.run_id: set() for run in runs}
    for row in records(read_table(view.store, SUMMARIES, list(measured), ["run_id", "benchmark", "params"])):
        measured[row["run_id"]].add((row["benchmark"], workload_name(row["benchmark"], row["params"])))
    groups: dict[Benchmarks, list[Run]] = {}
    for run in runs:
        groups.setdefault(tuple(sorted(measured[run.run_id])), []).append(run)
    return groups


def _repeats(view: LakeView, runs: Sequence[Run], benchmarks: Benchmarks) -> list[Repeat]:
    stats: dict[str, list[IoStatRow]] = {run.run_id: [] for run in runs}
    table = read_table(view.store, IO_STATS, list(stats))
    for row in rows(IO_STATS, table.filter(table["epoch"].is_null())):
        stats[row["run_id"]].append(row)
    # The shortest name is the workload's own, where a run has series for its stages too.
    _, workload = min(benchmarks, key=lambda names: len(names[0]), default=("", ""))
    names = distinct_names([run.source for run in runs])
    return [Repeat(name, workload, own) for name, own in zip(names, stats.values(), strict=True)]
