"""One reading of the lake, shared by the summary, the site and the Prometheus file."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property, lru_cache, partial

import pyarrow as pa

from benchlake.config import Config
from benchlake.config.joins import Join
from benchlake.config.sources import Source
from benchlake.history.fits import TrackFit
from benchlake.history.reader import History
from benchlake.incidents.blocks import net_moves
from benchlake.incidents.decisions import Decisions, read_decisions
from benchlake.incidents.investigations import Investigations
from benchlake.incidents.sweeps import Stretch, Sweeps
from benchlake.incidents.table import with_series
from benchlake.judge.succession import Succession
from benchlake.lake import Store
from benchlake.lake.parquet import among, names_in, read_table, rows
from benchlake.lake.runs import Side
from benchlake.lake.series import of_track
from benchlake.models.history import Models
from benchlake.nights.times import LAST_NIGHT
from benchlake.render.names import few, place_name
from benchlake.tables.changes import CHANGES, INCIDENTS, NOISE, ChangeRow, IncidentRow
from benchlake.tables.columns import key_of
from benchlake.tables.comparisons import COMPARISONS, ComparisonRow
from benchlake.tables.core import SERIES, SUMMARIES
from benchlake.tables.runs import Run, Track

_FIRST_NIGHTS = 7
_ByBase = dict[str | None, list[ComparisonRow]]
"""A side's comparisons by base variant; None stands for its baseline."""


def _by_base(comparisons: pa.Table) -> _ByBase:
    groups: _ByBase = {}
    for row in rows(COMPARISONS, comparisons):
        groups.setdefault(row["base_variant"] if row["kind"] == "variant" else None, []).append(row)
    return groups


class LakeView:
    """Reads each table when it is first needed, and once."""

    def __init__(self, store: Store, config: Config) -> None:
        self.store, self.history = store, History(store, config)
        self.given, self.config = config, self.history.config
        """`config` has what the lake remembers too."""
        self.runs, self.tracks = self.history.runs, self.history.tracks
        self.sides = {side.side_id: side for sides in self.tracks.values() for side in sides}
        self.investigations = Investigations(self.history)
        self._sweeps = Sweeps(self.history)
        self.fit = lru_cache(2)(partial(TrackFit, self.history))
        self._comparisons: dict[str, _ByBase] = {}

    @property
    def series(self) -> pa.Table:
        return self.history.series

    @cached_property
    def changes(self) -> pa.Table:
        """Each series' in history order, which is that of the commits and not of the dates."""
        return read_table(self.store, CHANGES).sort_by([("index", "ascending"), ("change_id", "ascending")])

    @cached_property
    def noise(self) -> pa.Table:
        return read_table(self.store, NOISE)

    @cached_property
    def incidents(self) -> pa.Table:
        order = [("importance", "descending"), ("incident_id", "ascending")]
        return read_table(self.store, INCIDENTS).sort_by(order)

    @cached_property
    def models(self) -> Models:
        return Models(self.store, self.runs)

    @cached_property
    def track_of(self) -> dict[str, Track]:
        """By run id."""
        return {run.run_id: run.track for run in self.runs}

    @cached_property
    def measured_at(self) -> dict[Track, datetime]:
        """When each track was last measured, which need not be at its last commit."""
        return {track: max(side.started_at for side in sides) for track, sides in self.tracks.items()}

    @cached_property
    def shown(self) -> list[Track]:
        """The default branch's tracks, then those of the other branches that were measured last."""
        newest = sorted(self.tracks, key=self.measured_at.__getitem__, reverse=True)
        main = [track for track in self.tracks if self.config.is_default_branch(track.branch)]
        others = [track for track in newest if not self.config.is_default_branch(track.branch)]
        branches = list(dict.fromkeys(track.branch for track in others))[: self.config.pages.branches]
        return main + [track for track in others if track.branch in branches]

    @cached_property
    def latest(self) -> dict[Track, list[Side]]:
        """Each shown track's last side, then those of the same night that still hold the last value of
        most of their series: where each binary has its own job, a night gives a track several sides."""
        ends = {row["values"]: row["counts"] for row in self.series["last_run_id"].value_counts().to_pylist()}

        def stands(side: Side) -> bool:
            held: int = sum(ends.get(run_id, 0) for run_id in side.run_ids)
            if not held:
                return False
            return 2 * held > len(read_table(self.store, SUMMARIES, side.run_ids, ["series_id"])[0].unique())

        found = {}
        for track in self.shown:
            *earlier, last = self.tracks[track]
            of_the_night = (
                side for side in earlier[::-1] if abs(last.started_at - side.started_at) <= LAST_NIGHT
            )
            found[track] = [last, *filter(stands, of_the_night)]
        return found

    @cached_property
    def comparison_versions(self) -> dict[str, str]:
        return names_in(self.store, COMPARISONS)

    def comparisons(self, side: Side) -> _ByBase:
        if side.side_id not in self._comparisons:
            self._comparisons[side.side_id] = _by_base(read_table(self.store, COMPARISONS, [side.side_id]))
        return self._comparisons[side.side_id]

    def moves(self, side: Side) -> list[Succession]:
        """For a track's first nights: its series beside those of the machine that it probably replaces."""
        is_young = len(self.tracks[side.track]) <= _FIRST_NIGHTS
        if not is_young or not (older := self.history.predecessors(side.track)):
            return []
        join = Join(old={"machine": older[0].machine}, new={"machine": side.track.machine})
        series = rows(SERIES, of_track(self.series, older[0]))
        noise = rows(NOISE, among(self.noise, "series_id", (row["series_id"] for row in series)))
        levels = {row["series_id"]: row["level"] for row in noise}
        before = {key_of(row): levels.get(row["series_id"]) or row["last_value"] for row in series}
        measured = (row for row in self.comparisons(side).get(None, []) if row["verdict"] != "removed")
        return [Succession(row, before[key], join) for row in measured if (key := key_of(row)) in before]

    def verdicts(self, side: Side) -> _ByBase:
        """As `comparisons`, but the rows may hold only what a headline needs."""
        if side.side_id in self._comparisons:
            return self.comparisons(side)
        columns = [
            "series_id",
            "kind",
            "base_variant",
            "verdict",
            "baseline",
            "better",
            "provisional",
            "interval_low",
            "reason",
        ]
        return _by_base(read_table(self.store, COMPARISONS, [side.side_id], columns))

    def name(self, track: Track) -> str:
        """The labels that say something: `storage, nvme on node-1`."""
        branch = "" if self.config.is_default_branch(track.branch) else f", branch {track.branch}"
        return place_name(track.labels()) + branch

    @cached_property
    def _incident_tracks(self) -> dict[str, list[Track]]:
        found: dict[str, list[Track]] = {}
        for row in self.changes.group_by(["incident_id", *Track._fields]).aggregate([]).to_pylist():
            found.setdefault(row["incident_id"], []).append(Track.of(row))
        return found

    def tracks_of(self, incident: IncidentRow) -> list[Track]:
        """The track of its leading series, then the others that it spans."""
        others = sorted(self._incident_tracks.get(incident["incident_id"], ()))
        return list(dict.fromkeys([Track.of(incident), *others]))

    def changes_of(self, incident: IncidentRow) -> list[ChangeRow]:
        return rows(CHANGES, among(self.changes, "incident_id", [incident["incident_id"]]))

    def moves_of(self, incident: IncidentRow) -> list[ChangeRow]:
        """The net move of each of its series, in order. A withdrawn incident has none."""
        return [row for row in net_moves(incident, self.changes_of(incident)) if row["status"] != "withdrawn"]

    def stretch_of(self, moves: Sequence[ChangeRow]) -> Stretch | None:
        """Where on its curve the first of an incident's `moves_of` lies, with those that went with it."""
        if not moves:
            return None
        alike = {row["series_id"]: row for row in moves if row["verdict"] == moves[0]["verdict"]}
        sizes = {series_id: row["size"] for series_id, row in alike.items()}
        return self._sweeps.around(Track.of(moves[0]), moves[0]["first_bad_run_id"], alike, sizes)

    def named(self, incident: IncidentRow) -> dict[str, object]:
        changes = rows(CHANGES, among(self.changes, "series_id", incident["series_ids"]))
        return with_series([incident], changes)[0]

    def next_command(self, incident: IncidentRow) -> str:
        name, found = incident["incident_id"], self.investigations.of(incident)
        triage = f"benchlake triage {name} acknowledge"
        if found and found.commit:
            return f"git show {found.commit[:10]}; {triage}"
        run = self.history.stored.get(incident["first_bad_run_id"])
        is_finished = found and found.status != "unclear" and not found.next_step
        can_measure = run and self.command_of(run)
        return f"benchlake investigate {name}" if can_measure and not is_finished else triage

    @cached_property
    def _decisions(self) -> Decisions:
        return read_decisions(self.history)

    def triage_text(self, incident: IncidentRow) -> str:
        """`Muted by ada on 2026-03-01, until 2026-03-15: a fan failed`. A mute may be another incident's."""
        text = (incident["triage"] or "not triaged").capitalize()
        mutes = (self._decisions.muting(name, incident["started_at"]) for name in incident["series_ids"])
        event = self._decisions.on(incident["incident_id"]) or next(filter(None, mutes), None)
        if event and incident["triage"]:
            text += f" by {event.actor or 'somebody'} on {event.at:%Y-%m-%d}"
        if event and incident["triage"] == "muted":
            text += f", until {event.data.get('until', 'cleared')[:10]}"
        return f"{text}: {incident['triage_note']}" if incident["triage_note"] else text

    def command_of(self, run: Run) -> Source | None:
        """The configured source whose `command` would measure the run again."""
        for source in self.config.sources:
            is_base = source.base_command and not run.versus
            if source.command and source.title == run.source:
                return None if is_base else source
        return None

    def where(self, incident: IncidentRow) -> str:
        return few([self.name(track) for track in self.tracks_of(incident)], 3, "; ")

    def title(self, side: Side, against: str | None) -> str:
        name = self.name(side.track)
        return name if against is None else f"{name}, against variant {against}"

    def link(self, view: str, subject: str) -> str:
        """An address on the site; only a fragment unless the config says where the site is."""
        return f"{self.config.pages.url}#{view}={subject}"
