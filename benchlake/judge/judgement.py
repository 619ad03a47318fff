"""What the stored decisions add up to. Pages, JSON, Prometheus, gates and messages all show this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from benchlake.compare.blocks import output_text
from benchlake.compare.budgets import Spending
from benchlake.compare.request.answer import Answer
from benchlake.compare.verdicts import in_order
from benchlake.config.compare import CompareSettings
from benchlake.judge.succession import Succession, successions
from benchlake.render.changes import said_of
from benchlake.render.names import benchmark_name, few, full_name, named
from benchlake.tables.changes import ChangeRow, IncidentRow
from benchlake.tables.columns import Named
from benchlake.tables.comparisons import DOUBTS, OTHER_OUTPUT, ComparisonRow
from benchlake.tables.runs import Track

PASSED, REGRESSED, CANNOT_TELL, BENCHMARK_FAILED = range(4)
"""The exit statuses of a gate."""
_MOST_REASONS = 10


class Gate(NamedTuple):
    status: int
    reasons: Sequence[str] = ()


@dataclass(frozen=True)
class Judgement:
    settings: CompareSettings
    rows: Sequence[ComparisonRow]
    incidents: Sequence[IncidentRow] = ()
    """Those of the tracks that are judged."""
    triage: Callable[[ComparisonRow], str] = lambda _: ""
    """Why a row is exempt, if it is."""
    failures: Sequence[str] = ()
    """The sources that failed, and the benchmarks that failed where the base's did not."""
    moves: Sequence[Succession] = ()
    """Series whose history probably lies on another machine."""
    misread: Callable[[], set[str]] = set
    """Runs that an earlier release read otherwise. A series that ends with them was only corrected."""
    unfit: str = ""
    """Why these rows should not be judged at all, if so."""
    changes: Sequence[ChangeRow] = ()
    """Those of the incidents, which name their series."""
    is_owed: Callable[[ComparisonRow], bool] = lambda _: True
    """Whether the candidate has to measure the row's series. Variants need not have the same benchmarks."""
    spendings: Sequence[Spending] = ()
    errors: Sequence[str] = ()
    """What is wrong with the config, as the results show."""

    @cached_property
    def breaches(self) -> list[Spending]:
        return [one for one in self.spendings if one.is_breach]

    @cached_property
    def _flagged(self) -> list[tuple[ComparisonRow, str]]:
        reasons = {"worse", *DOUBTS, *OTHER_OUTPUT}
        return [(row, self._exemption(row)) for row in self.rows if row["reason"] in reasons]

    def _exemption(self, row: ComparisonRow) -> str:
        if pattern := self._accepting(row):
            return f"accepted by the pattern {pattern}"
        return "" if row["reason"] in OTHER_OUTPUT else self.triage(row)

    def _accepting(self, row: Named) -> str:
        return self.settings.accepting(row["benchmark"], row["metric"])

    @cached_property
    def accepted(self) -> list[tuple[ComparisonRow, str]]:
        return [(row, why) for row, why in self._flagged if why]

    @cached_property
    def exempt(self) -> set[tuple[str, str]]:
        """The series id and base variant of each accepted row."""
        return {(row["series_id"], row["base_variant"]) for row, _ in self.accepted}

    @cached_property
    def regressed(self) -> list[ComparisonRow]:
        return [row for row, why in self._flagged if not why and row["verdict"] == "regression"]

    @cached_property
    def uncleared(self) -> list[ComparisonRow]:
        """Neither shown to be regressions, nor shown not to be."""
        return [row for row, why in self._flagged if not why and row["reason"] in DOUBTS]

    @cached_property
    def other_outputs(self) -> list[ComparisonRow]:
        """A row of each benchmark that computed something else, a speed-up if it has one."""
        changed = [row for row, why in self._flagged if not why and row["reason"] in OTHER_OUTPUT]
        first: dict[object, ComparisonRow] = {}
        for row in in_order(changed):
            first.setdefault((Track.of(row), benchmark_name(row)), row)
        return list(first.values())

    @cached_property
    def _continued(self) -> list[ComparisonRow]:
        """Without those that ended only because this release reads their files otherwise."""
        misread = self.misread() if any(row["verdict"] == "removed" for row in self.rows) else set()
        return [row for row in self.rows if misread.isdisjoint(row["base_run_ids"])]

    @cached_property
    def missing(self) -> list[ComparisonRow]:
        """What the base measured and the candidate should have."""
        removed = () if self.settings.allow_missing else self._continued
        return [row for row in removed if row["verdict"] == "removed" and self.is_owed(row)]

    @cached_property
    def _accepted_series(self) -> set[str]:
        return {row["series_id"] for row in self.changes if self._accepting(row)}

    def accepts(self, incident: IncidentRow) -> bool:
        """Whether the patterns of `accept` cover all its series."""
        return self._accepted_series.issuperset(incident["series_ids"])

    @cached_property
    def alarms(self) -> list[IncidentRow]:
        """The incidents that count as regressions: open ones, and suspected ones that the rows bear out."""
        against_history = (row for row in self.regressed if row["kind"] == "baseline")
        firm = {row["series_id"] for row in against_history if not row["provisional"]}

        def counts(incident: IncidentRow) -> bool:
            is_borne_out = incident["reason"] == "unconfirmed" and not firm.isdisjoint(incident["series_ids"])
            return is_borne_out or incident["decision"] == "regression"

        return [one for one in self.incidents if counts(one) and not self.accepts(one)]

    @cached_property
    def lone(self) -> list[ComparisonRow]:
        """The regressed rows that no alarm stands for."""
        told = {series_id for incident in self.alarms for series_id in incident["series_ids"]}
        return [row for row in self.regressed if row["kind"] == "variant" or row["series_id"] not in told]

    @property
    def regressions(self) -> int:
        """A step counts once, on every night from its first until it is triaged or undone."""
        return len(self.alarms) + sum(not row["provisional"] for row in self.lone)

    @property
    def provisional(self) -> int:
        return sum(row["provisional"] for row in self.regressed)

    @cached_property
    def successions(self) -> list[Succession]:
        """The worst first."""
        return sorted([*successions(self._continued), *self.moves], key=lambda one: -one.worse_by)

    @cached_property
    def worse_successions(self) -> list[Succession]:
        def counts(one: Succession) -> bool:
            least = self.settings.min_change_of(one.row["benchmark"], one.row["metric"])
            return one.worse_by > least and not self._exemption(one.row)

        return list(filter(counts, self.successions))

    @cached_property
    def unjudged(self) -> str:
        """Why a gate could not have failed on these rows; empty if it could."""
        has_budget_only = self.spendings and all(row["verdict"] == "added" for row in self.rows)
        return self.unfit or ("" if self._flagged or has_budget_only else _why_nothing_judged(self.rows))

    def to_json(self) -> dict[str, object]:
        return {
            "regressions": self.regressions,
            "provisional_regressions": self.provisional,
            "gate": self.gate.status,
            "gate_reasons": self.gate.reasons,
            "accepted": [{**named(row), "why": why} for row, why in self.accepted],
            "budgets": [
                {
                    **named(one.row),
                    "value": one.value,
                    one.limit.kind: one.limit.value,
                    "breached": one.is_breach,
                }
                for one in self.spendings
            ],
            "successors": [
                {**named(one.row), "before": one.before, "change": one.change, **dict(one.join)}
                for one in self.successions
            ],
        }

    @cached_property
    def gate(self) -> Gate:
        """It passes only what it has cleared."""
        if self.breaches or ((self.regressions or self.provisional) and not self.unfit):
            return Gate(REGRESSED, list(map(str, self.breaches[:_MOST_REASONS])))
        if self.failures:
            return Gate(BENCHMARK_FAILED, self.failures)
        doubts = [f"{output_text(row)}; give --accept if it should have" for row in self.other_outputs]
        doubts += [f"{full_name(row)} may have regressed ({row['warnings'][0]})" for row in self.uncleared]
        doubts += [
            f"{said_of(full_name(one.row), one.change_text)} than its likely predecessor ({one.join})"
            for one in self.worse_successions
            if one.row["verdict"] == "added"
        ]
        if self.missing:
            names = few(list(dict.fromkeys(map(full_name, self.missing))), _MOST_REASONS)
            doubts.insert(0, f"the candidate lacks {names}; give --allow-missing if that is meant")
        doubts[:0] = self.errors
        reasons = [f"the gate cannot pass: {doubt}" for doubt in doubts[:_MOST_REASONS]]
        if self.unjudged:
            reasons.append(f"the gate could judge nothing: {self.unjudged}")
        return Gate(CANNOT_TELL, reasons) if reasons else Gate(PASSED)


def judge_answer(answer: Answer, settings: CompareSettings) -> Judgement:
    """For `benchlake compare`, which opens the lake only if a name needs it."""
    settings = answer.history.config.compare if answer.history else settings
    judgement = Judgement(
        settings, answer.rows, failures=answer.failures, unfit=answer.unfit, spendings=answer.spendings
    )
    if answer.history is None:
        return judgement
    from benchlake.collect.upgrade.continuity import read_otherwise
    from benchlake.judge.exemptions import Exemptions

    return replace(
        judgement, triage=Exemptions(answer.history), misread=partial(read_otherwise, answer.history.store)
    )


def _why_nothing_judged(rows: Sequence[ComparisonRow]) -> str:
    """Why a gate on these rows could not have failed; empty if it could."""
    if any(map(is_judged, rows)):
        return ""
    paired = [row for row in rows if row["verdict"] not in ("added", "removed")]
    if not paired:
        reasons = {row["baseline"] for row in rows if row["verdict"] == "added"}
        return "; ".join(["no series was measured on both sides", *sorted(reasons)[:3]])
    if not (directed := [row for row in paired if row["better"]]):
        return "no metric has a known better direction; set one under [better] in the config"
    return str(next((row["warnings"][0] for row in directed if row["warnings"]), "too much noise"))


def is_judged(row: ComparisonRow) -> bool:
    return row["decision"] != "unknown"
