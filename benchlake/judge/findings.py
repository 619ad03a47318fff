"""What there is to say about some sides: those of one night, or the latest of every track."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

from benchlake.changes.listing import NoisySeries, noisy_among
from benchlake.collect.upgrade.continuity import read_otherwise
from benchlake.compare.broken import Broken, broken_benchmarks
from benchlake.compare.budgets import Spending, spendings, unmatched
from benchlake.compare.settings import changed_config, changed_hardware
from benchlake.compare.update import waiting_sides
from benchlake.compare.verdicts import in_order
from benchlake.judge.attention import is_active, is_minor, is_settled
from benchlake.judge.exemptions import Exemptions
from benchlake.judge.failures import lasting_problems
from benchlake.judge.judgement import Judgement, is_judged
from benchlake.judge.outlook import Approach, approaches
from benchlake.judge.selection import Selection
from benchlake.judge.view import LakeView
from benchlake.lake.parquet import among, rows
from benchlake.lake.runs import Side
from benchlake.models.history import ModelChange
from benchlake.nights.collection import Collection
from benchlake.results import Problem
from benchlake.tables.changes import CHANGES, INCIDENTS, ChangeVerdict, IncidentRow, IncidentStatus
from benchlake.tables.columns import OfSeries
from benchlake.tables.comparisons import ComparisonRow, Verdict
from benchlake.tables.runs import Run, Track


@dataclass(frozen=True)
class Comparison:
    """A side against its baseline, or against another variant."""

    side: Side
    against: str | None
    """The base variant; None for the baseline."""
    rows: list[ComparisonRow]


class Lists(NamedTuple):
    """What needs attention, with nothing in two lists."""

    alarms: list[IncidentRow]
    lone: list[ComparisonRow]
    """Regressions that no incident stands for. With `alarms`, they are what the headline counts."""
    provisional: list[ComparisonRow]
    suspected: list[IncidentRow]
    known: list[IncidentRow]
    """Open, but acknowledged, accepted, or with no known better direction."""


@dataclass
class Findings:
    view: LakeView
    collection: Collection
    sides: list[Side]
    overdue: list[Track]
    """Tracks that have stopped giving results."""
    whole_lake: bool = False
    selection: Selection | None = None

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """The sides' own, and those in which they are the base of a variant that was collected earlier."""
        view, side_ids = self.view, {side.side_id for side in self.sides}
        found = [Comparison(side, *pair) for side in self.sides for pair in view.comparisons(side).items()]
        for side in waiting_sides(view.runs, side_ids, view.config):
            for against, own in view.comparisons(side).items():
                if against is not None and any(row["base_side_id"] in side_ids for row in own):
                    found.append(Comparison(side, against, own))
        picked = (replace(one, rows=list(filter(self._is_selected, one.rows))) for one in found)
        return [one for one in picked if one.rows]

    def _is_selected(self, row: OfSeries) -> bool:
        return not self.selection or row["series_id"] in self.selection.series_ids

    @cached_property
    def rows(self) -> list[ComparisonRow]:
        """Regressions first, and the certain ones before the provisional."""
        ordered = in_order(row for comparison in self.comparisons for row in comparison.rows)
        return sorted(ordered, key=lambda row: row["verdict"] != "regression" or row["provisional"])

    def with_verdict(self, verdict: Verdict, kind: str | None = None) -> list[ComparisonRow]:
        return [row for row in self.rows if row["verdict"] == verdict and kind in (None, row["kind"])]

    @cached_property
    def _interleaved(self) -> set[str | None]:
        """The sides of base and candidate commands that were measured in turns."""
        candidates = {run.side_id for run in self.runs if run.versus}
        pairs = (row for row in self.rows if row["kind"] == "variant" and row["side_id"] in candidates)
        return candidates | {row["base_side_id"] for row in pairs}

    @cached_property
    def judgement(self) -> Judgement:
        view, tracks = self.view, {side.track for side in self.sides}
        failures = [f"{failure.source}: {failure.reason}" for failure in self.collection.failures]
        return Judgement(
            view.config.compare,
            rows=[row for row in self.rows if not self._answered_by_its_pair(row)],
            incidents=[one for one in self.incidents if self.whole_lake or tracks & set(view.tracks_of(one))],
            triage=Exemptions(view.history),
            failures=failures + [one.text for _, one in self.broken if one.is_new],
            moves=[move for side in self.sides for move in view.moves(side)],
            misread=partial(read_otherwise, view.store),
            changes=rows(CHANGES, view.changes) if view.config.compare.accept else [],
            is_owed=self._is_owed,
            spendings=self._spendings,
            errors=self._errors,
        )

    @property
    def _spendings(self) -> list[Spending]:
        """A base that was measured in turns with a candidate is not on trial."""
        bases = self._interleaved - {run.side_id for run in self.runs if run.versus}
        return spendings((row for row in self.rows if row["side_id"] not in bases), self.view.config.budgets)

    @property
    def _errors(self) -> list[str]:
        view = self.view
        is_unmatched = self.rows and unmatched(view.given, self.rows)
        return unmatched(view.given, view.history.series_rows()) if is_unmatched else []

    @cached_property
    def approaches(self) -> list[Approach]:
        return approaches(self.view, self.judgement.spendings)

    def _is_owed(self, row: ComparisonRow) -> bool:
        return row["kind"] == "baseline" or row["side_id"] in self._interleaved

    @cached_property
    def broken(self) -> list[tuple[Track, Broken]]:
        """The benchmarks that did not work."""
        found: list[tuple[Track, Broken]] = []
        for side in self.sides:
            own = list(filter(self._is_owed, chain(*self.view.comparisons(side).values())))
            problems = [Problem(**problem) for run in side.runs for problem in run.problems]
            is_troubled = any(problem.kind in ("failed", "invalid") for problem in problems)
            known = lasting_problems(self.view, side, own) if is_troubled else ()
            found += [(side.track, one) for one in broken_benchmarks(problems, known, own)]
        return list(dict.fromkeys(found))

    @cached_property
    def other_settings(self) -> list[str]:
        """How the results were set up otherwise than their bases, or ran on other hardware."""
        found = []
        for one in self.comparisons:
            bases = Counter(row["base_side_id"] for row in one.rows if row["base_side_id"] in self.view.sides)
            for side_id, _ in bases.most_common(1):
                before, where = self.view.sides[str(side_id)].runs, self.view.title(one.side, one.against)
                lines = [*changed_config(before, one.side.runs), *changed_hardware(before, one.side.runs)]
                found += [f"Differs from the base ({where}): {line}" for line in lines]
        return found

    def _answered_by_its_pair(self, row: ComparisonRow) -> bool:
        """For commands that ran in turns, a provisional drop since last night may be the machine's."""
        against_last_night = row["provisional"] and row["kind"] == "baseline"
        is_drop = row["verdict"] in ("regression", "inconclusive")
        return against_last_night and is_drop and row["side_id"] in self._interleaved

    @cached_property
    def judged(self) -> int:
        return sum(map(is_judged, self.rows))

    @cached_property
    def runs(self) -> list[Run]:
        return [run for side in self.sides for run in side.runs]

    @cached_property
    def _run_ids(self) -> set[str]:
        return {*self.collection.run_ids, *(run.run_id for run in self.runs)}

    def is_new(self, incident: IncidentRow) -> bool:
        """Whether one of these runs gave the incident its status."""
        return incident["status_run_id"] in self._run_ids

    @cached_property
    def incidents(self) -> list[IncidentRow]:
        """Those that are open or suspected here, or ended with these runs; the most important first."""
        places = {(side.track.machine, side.track.branch) for side in self.sides}
        active = rows(INCIDENTS, among(self.view.incidents, "status", ["open", "suspected"]))
        ended = among(self.view.incidents, "status", ["recovered", "withdrawn"])
        if self.selection and self.selection.since:
            ended = among(ended, "status", ["recovered"])
        else:
            ended = among(ended, "status_run_id", self._run_ids)
        found = active + rows(INCIDENTS, ended)
        found = list(filter(self.selection.has_incident, found)) if self.selection else found
        if self.whole_lake or not places:
            return found
        return [one for one in found if places & {(t.machine, t.branch) for t in self.view.tracks_of(one)}]

    def active(self, status: IncidentStatus, *verdicts: ChangeVerdict) -> list[IncidentRow]:
        """Incidents that ask for attention: triage has not settled them, and they are not minor."""
        chosen = (one for one in self.incidents if one["status"] == status and one["verdict"] in verdicts)
        return [one for one in chosen if not is_settled(one) and not is_minor(one)]

    @cached_property
    def urgent(self) -> list[IncidentRow]:
        """Regressions and changes that ask for attention. The headline, the summary and the site's cards
        share this order: those that count, then untriaged ones, then new ones, then the most important."""
        alarms = {one["incident_id"] for one in self.judgement.alarms}

        def rank(one: IncidentRow) -> tuple[bool, bool, bool, float]:
            is_alarm = one["incident_id"] in alarms
            return not is_alarm, bool(one["triage"]), not self.is_new(one), -one["importance"]

        verdicts: tuple[ChangeVerdict, ...] = ("regression", "changed")
        return sorted(self.active("open", *verdicts) + self.active("suspected", *verdicts), key=rank)

    @cached_property
    def lists(self) -> Lists:
        alarm_ids = {one["incident_id"] for one in self.judgement.alarms}
        others = [one for one in self.urgent if one["incident_id"] not in alarm_ids]
        return Lists(
            alarms=[one for one in self.urgent if one["incident_id"] in alarm_ids],
            lone=[row for row in self.judgement.lone if not row["provisional"]],
            provisional=[row for row in self.judgement.lone if row["provisional"]],
            suspected=[one for one in others if one["status"] == "suspected"],
            known=[one for one in others if one["status"] == "open"],
        )

    @cached_property
    def improved(self) -> list[IncidentRow]:
        return self.active("open", "improvement") + self.active("suspected", "improvement")

    @cached_property
    def settled(self) -> list[IncidentRow]:
        return [row for row in self.incidents if is_settled(row) and is_active(row)]

    @cached_property
    def too_noisy(self) -> list[NoisySeries]:
        """Series of these runs with their noise, the worst first. One that shows a regression is not."""
        judgement = self.judgement
        named = {row["series_id"] for row in (*judgement.regressed, *judgement.uncleared)}
        named.update(*(one["series_ids"] for one in self.incidents if is_active(one) and not is_minor(one)))
        found = noisy_among(among(self.view.series, "last_run_id", self._run_ids), self.view.noise)
        found = [row for row in found if row["series_id"] not in named and self._is_selected(row)]
        return sorted(found, key=lambda row: -(row["smallest_change"] or float("inf")))

    @cached_property
    def model_changes(self) -> list[ModelChange]:
        return self.view.models.changed_in(self.collection)

    def where(self, row: ComparisonRow) -> str:
        name = self.view.name(Track.of(row))
        return f"{name}, against {row['base_variant']}" if row["kind"] == "variant" else name
