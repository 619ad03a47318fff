"""One reading of the lake's runs, series and figures."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from threading import Lock
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from benchlake.config import Config
from benchlake.config.joins import Join
from benchlake.config.limits import Capacity
from benchlake.history.capacity_table import CapacityTable
from benchlake.history.joins import Seam, joined_key, joined_series, joined_track
from benchlake.history.meanings import with_meanings
from benchlake.lake.history import Points, points_of, read_months
from benchlake.lake.measurements import find_rows
from benchlake.lake.parquet import among, read_table, rows, to_arrow
from benchlake.lake.runs import Side, Snapshot, group_tracks, snapshot_of
from benchlake.lake.series import read_series
from benchlake.lake.store import Store
from benchlake.nights.times import SAME_NIGHT, usual_gap
from benchlake.plumbing.ids import digest
from benchlake.results import Output
from benchlake.tables.core import OUTPUTS, SERIES, SUMMARIES, SeriesRow
from benchlake.tables.runs import Run, Track

FITS = "rollups/fits"
_MOST_PICKED = 1000
"""More series than this are quicker to read whole than to pick out."""


class _Joined(NamedTuple):
    series: pa.Table
    aliases: dict[str, str]
    seams: dict[str, list[Seam]]


class History:
    def __init__(self, store: Store, config: Config) -> None:
        self.store, self.config = store, with_meanings(store, config)
        snapshot = snapshot_of(store)
        with _joining:
            joined = _joined_runs(snapshot, self.config.joins, self.config.capacities)
        self.stored, self.runs, self.tracks = joined
        """`stored` has the runs by id, with the labels that they were measured under."""

    @cached_property
    def series(self) -> pa.Table:
        """Like the table `series`, with one row for each joined history."""
        if not self.config.capacities:
            return self._joined.series
        return pa.concat_tables([self._joined.series, self.capacities.series]).sort_by("series_id")

    def series_rows(self) -> list[SeriesRow]:
        return rows(SERIES, self.series)

    @cached_property
    def capacities(self) -> CapacityTable:
        return CapacityTable(self.store, self.config, self.tracks, self._joined.series, self._months)

    @cached_property
    def kept_fits(self) -> dict[str, set[int]]:
        """By track id, the numbers of sides after which its fit was kept."""
        found = defaultdict(set)
        for name in self.store.list(FITS, deep=True):
            track_id, _, end = name.removesuffix(".parquet").partition("/")
            if end.isdecimal():
                found[track_id].add(int(end))
        return found

    @property
    def seams(self) -> dict[str, list[Seam]]:
        return self._joined.seams

    def alias(self, series_id: str) -> str:
        """The id under which a stored series continues."""
        return self._joined.aliases.get(series_id, series_id)

    def predecessors(self, track: Track) -> list[Track]:
        """The tracks on other machines whose next run was due when this one began, the latest first."""
        began = min(side.started_at for side in self.tracks[track])
        ended = {}
        for other, sides in self.tracks.items():
            if other._replace(machine=track.machine) == track and len(sides) > 1:
                times = [side.started_at for side in sides]
                if began - max(times) > max(SAME_NIGHT, 0.75 * usual_gap(times)):
                    ended[other] = max(times)
        return sorted(ended, key=ended.__getitem__, reverse=True)

    def points(self, sides: Sequence[Side], series_ids: Sequence[str]) -> Points:
        derived = self._derived(run_id for side in sides for run_id in side.run_ids)
        return points_of(chain(self._months(sides, series_ids), derived), sides, series_ids)

    def summaries(self, run_ids: Collection[str], columns: Sequence[str]) -> pa.Table:
        measured = self.aliased(read_table(self.store, SUMMARIES, run_ids, columns))
        return pa.concat_tables([measured, *(part.select(columns) for part in self._derived(run_ids))])

    def _derived(self, run_ids: Iterable[str]) -> list[pa.Table]:
        return [among(self.capacities.data, "run_id", run_ids)] if self.config.capacities else []

    def _months(self, sides: Sequence[Side], series_ids: Sequence[str]) -> Iterator[pa.Table]:
        runs = [self.stored[run_id] for side in sides for run_id in side.run_ids]
        picked = [*series_ids, *self._joined.aliases]
        months = read_months(self.store, runs, series_ids=picked if len(picked) < _MOST_PICKED else None)
        return map(self.aliased, months)

    def invalid_series(self, runs: Iterable[Run]) -> list[str]:
        """Those whose figures the tool disowned in one of the runs."""
        found: list[str] = []
        for run in runs:
            if names := {one["benchmark"] for one in run.problems if one["kind"] == "invalid"}:
                own = self.summaries([run.run_id], ["series_id", "benchmark"])
                found += (own if "" in names else among(own, "benchmark", names))["series_id"].to_pylist()
        return found

    def outputs(self, runs: Sequence[Run]) -> dict[str, list[Output]]:
        """By run id, under today's names."""
        packs, files = find_rows(self.store, OUTPUTS, [self.stored[run.run_id] for run in runs])
        found: dict[str, list[Output]] = {}
        for row in (row for part in (packs.read(files) if files else ()) for row in rows(OUTPUTS, part)):
            key = row["benchmark"], tuple(sorted(row["params"].items())), row["name"]
            output = Output(*joined_key(key, self.config.joins)[0], row["digest"])
            found.setdefault(row["run_id"], []).append(output)
        return found

    def aliased(self, data: pa.Table) -> pa.Table:
        """Stored rows, with the ids under which their series continue."""
        if not (aliases := self._joined.aliases):
            return data
        found = pc.index_in(data["series_id"], pa.array(list(aliases)))
        series_ids = pc.coalesce(pa.array(list(aliases.values())).take(found), data["series_id"])
        return data.set_column(data.schema.get_field_index("series_id"), "series_id", series_ids)

    @cached_property
    def _joined(self) -> _Joined:
        stored = read_series(self.store, list(self.stored.values()))
        if not self.config.joins:
            return _Joined(stored, {}, {})
        place = {run_id: at for at, run_id in enumerate(self.stored)}
        merged: dict[str, SeriesRow] = {}
        aliases, seams = {}, dict[str, list[Seam]]()
        for row in sorted(rows(SERIES, stored), key=lambda row: place[row["last_run_id"]]):
            now, joins = joined_series(row, self.config.joins)
            series_id = now["series_id"]
            if series_id != row["series_id"]:
                aliases[row["series_id"]] = series_id
                seams.setdefault(series_id, []).append(Seam(row["last_run_id"], "; ".join(map(str, joins))))
            if earlier := merged.get(series_id):
                first = min(earlier["first_run_id"], now["first_run_id"], key=place.__getitem__)
                now = {**now, "runs": earlier["runs"] + now["runs"], "first_run_id": first}
            merged[series_id] = now
        return _Joined(to_arrow(SERIES, [merged[series_id] for series_id in sorted(merged)]), aliases, seams)


_Runs = tuple[dict[str, Run], list[Run], dict[Track, list[Side]]]
_latest: list[tuple[Snapshot, object, _Runs]] = []
_joining = Lock()
"""Steps that start side by side wait for one answer."""


def _joined_runs(snapshot: Snapshot, joins: Sequence[Join], capacities: Sequence[Capacity]) -> _Runs:
    """The steps of a night share the answer."""
    version, runs = [one.model_dump() for one in (*joins, *capacities)], snapshot.ordered
    for seen, seen_version, found in _latest:
        if seen is snapshot and seen_version == version:
            return found
    # All that is derived from a run names its revision, and so follows a change of these settings.
    if version:
        labels = {track: joined_track(track, joins)[0].labels() for track in {run.track for run in runs}}
        runs = [replace(run, **labels[run.track], revision=digest(run.revision, version)) for run in runs]
    found = {run.run_id: run for run in snapshot.ordered}, runs, group_tracks(runs)
    _latest[:] = [(snapshot, version, found)]
    return found
