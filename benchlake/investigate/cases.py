"""Which incidents are investigated, and what must be known to measure one again."""

import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from benchlake.config import Config
from benchlake.config.compare import CompareSettings
from benchlake.config.sources import Source
from benchlake.environment.software import PACKAGES, entries_of
from benchlake.errors import UsageError
from benchlake.incidents.investigations import record_investigation
from benchlake.incidents.table import find_incident
from benchlake.investigate.request import Request
from benchlake.investigate.search.evidence import difference
from benchlake.investigate.search.trials import Aim
from benchlake.judge.attention import is_active, is_minor
from benchlake.judge.findings import Findings
from benchlake.judge.scope import of_collection
from benchlake.judge.view import LakeView
from benchlake.lake import Store
from benchlake.lake.parquet import among, rows
from benchlake.measure.interleave import SeriesKey
from benchlake.nights.collection import Collection
from benchlake.tables.changes import ChangeRow, IncidentRow
from benchlake.tables.core import SERIES
from benchlake.tables.investigations import Investigation
from benchlake.tables.runs import Run, Track

_MOST_SERIES = 5
_MARGIN = 3
"""How many points at the old level lie in the wider range."""
_SLIGHT = 8
"""In standard errors."""


@dataclass(frozen=True)
class Move:
    """A series' two levels, as its history shows them."""

    series_id: str
    series: SeriesKey
    before: float
    after: float
    is_slight: bool
    """It is only suspected, and may be the noise between nights, which repeats would share."""

    @property
    def difference(self) -> float:
        return difference(self.before, self.after)

    def share(self, value: float) -> float:
        """0 at the old level, and 1 at the new."""
        return (value - self.before) / (self.after - self.before)


@dataclass(frozen=True)
class Case:
    incident: IncidentRow
    source: Source
    moves: list[Move]
    """Those that the source measures, the most important first."""
    last_run: Run
    is_tonight: bool
    """Whether `last_run` was measured just now, so that the machine and the checkout are the same."""
    request: Request
    """The incident's two commits."""
    wide_request: Request
    """From well before the step to the commit that was measured last."""
    old_packages: dict[str, str]
    thresholds: CompareSettings
    """The lake's."""
    investigation: Investigation

    @property
    def aims(self) -> dict[SeriesKey, Aim]:
        return {move.series: Aim.part_of(move.difference) for move in self.moves}


def cases_of_night(store: Store, config: Config, collection: Collection) -> list[Case]:
    """The most important suspects among what the night measured itself. Each is recorded, so that the next
    night knows of it however this one ends."""
    found, tonight = of_collection(LakeView(store, config), collection), set(collection.run_ids)
    view = found.view
    due = (one for one in found.incidents if _is_suspect(one, found) and _is_due(one, found))
    cases = list(filter(None, (case_of(view, incident, tonight) for incident in due)))
    return [_recorded(view, case) for case in cases[: view.config.investigate.incidents]]


def case_of_incident(view: LakeView, prefix: str) -> Case:
    incident = find_incident(view.store, prefix)
    if incident["verdict"] != "regression":
        raise UsageError(
            f"incident {prefix} is no regression; find its commit with: benchlake bisect {prefix}"
        )
    if not view.moves_of(incident):
        raise UsageError(f"incident {prefix} is withdrawn: the history shows no step to investigate")
    if case := case_of(view, incident, None):
        return _recorded(view, case)
    raise UsageError(
        f"incident {prefix} cannot be measured again: none of its series comes from a [[sources]] table with "
        f"`command`. If one runs the same benchmark, try: benchlake bisect {prefix} --source NAME"
    )


def _is_suspect(incident: IncidentRow, found: Findings) -> bool:
    if not is_active(incident) or incident["verdict"] != "regression":
        return False
    is_exempt = incident["triage"] or found.judgement.accepts(incident)
    return not (is_exempt or is_minor(incident))


def _is_due(incident: IncidentRow, found: Findings) -> bool:
    earlier = found.view.investigations.all_of(incident)
    if not earlier:
        return incident["status"] == "suspected" or found.is_new(incident)
    if earlier[-1].next_step or earlier[-1].status == "not_reproduced":
        return True
    return earlier[-1].status == "unclear" and found.is_new(incident)


def case_of(view: LakeView, incident: IncidentRow, tonight: set[str] | None) -> Case | None:
    """None if no command can measure it again. With `tonight`, only the series of those runs count."""
    series = rows(SERIES, among(view.series, "series_id", incident["series_ids"]))
    last_runs = {row["series_id"]: view.history.stored[row["last_run_id"]] for row in series}
    usable = {
        series_id: (run, source)
        for series_id, run in last_runs.items()
        if (source := view.command_of(run)) and (tonight is None or run.run_id in tonight)
    }
    worse = (row for row in view.moves_of(incident) if row["verdict"] == "regression")
    changes = [row for row in worse if row["series_id"] in usable]
    if not changes:
        return None
    run, source = usable[changes[0]["series_id"]]
    changes = [row for row in changes if last_runs[row["series_id"]].run_id == run.run_id]
    moves = list(map(_move, changes[:_MOST_SERIES]))
    unfinished = [one for one in view.investigations.all_of(incident)[-1:] if one.next_step]
    fresh = Investigation(
        uuid.uuid4().hex[:16],
        incident["incident_id"],
        datetime.now(UTC),
        next_step="confirm",
        first_bad_run_id=incident["first_bad_run_id"],
    )
    investigation = next(iter(unfinished), fresh)
    if investigation.next_step == "confirm":
        repeats = investigation.repeats if investigation.series_id == moves[0].series_id else []
        investigation = replace(
            investigation, series_id=moves[0].series_id, last_run_id=run.run_id, repeats=repeats
        )
    request = Request(incident["last_good_commit"] or "", incident["first_bad_commit"] or "")
    earlier = _well_before(view, changes[0], moves[0])
    wide = Request(earlier.commit or request.good, run.commit or request.bad)
    packages = entries_of(earlier.environment.get(PACKAGES, ""))
    is_tonight = tonight is not None
    return Case(
        incident, source, moves, run, is_tonight, request, wide, packages, view.config.compare, investigation
    )


def _move(row: ChangeRow) -> Move:
    is_slight = row["status"] == "suspected" and row["score"] < _SLIGHT
    return Move(row["series_id"], SeriesKey.of(row), row["before"], row["after"], is_slight)


def _well_before(view: LakeView, change: ChangeRow, move: Move) -> Run:
    """A run that surely was at the old level, even if the step is placed a few points too late."""
    sides = view.tracks[Track.of(change)]
    end = next(
        (at for at, side in enumerate(sides) if change["first_bad_run_id"] in side.run_ids), len(sides)
    )
    sides = sides[max(0, end - _MARGIN**2) : max(1, end)]
    values = view.history.points(sides, [move.series_id]).values[0].tolist()
    old = [side for side, value in zip(sides, values, strict=True) if move.share(value) < 0.5] or sides
    runs = old[-_MARGIN:][0].runs
    source = view.history.stored[change["first_bad_run_id"]].source
    return next((run for run in runs if run.source == source), runs[0])


def _recorded(view: LakeView, case: Case) -> Case:
    return replace(case, investigation=record_investigation(view.store, case.investigation))
