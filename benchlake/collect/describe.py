"""A result's `runs` row, as far as it is known before git is asked and the sides are made."""

import os
import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from benchlake.collect import identity
from benchlake.collect.labels import NAMES, label
from benchlake.collect.marks import FIRST_PART, PARTS, TAG
from benchlake.collect.plan import Plan
from benchlake.collect.rows import tables_of
from benchlake.lake.raw import RawInput
from benchlake.nights.collection import Output
from benchlake.plumbing.ids import digest
from benchlake.results import UNCOMMITTED, Result
from benchlake.tables.runs import ProblemRow, Run

_SHORT_HASH = 7
_DATE_IN_PATH = re.compile(
    r"(?<![0-9a-f])((?:19|20)\d\d)([-_/]?)(\d\d)\2(\d\d)(?:[T_-](\d\d)[-:]?(\d\d)(?:[-:]?\d\d)?)?(?![0-9a-f])"
)


@dataclass(frozen=True)
class Origin:
    """Where a result came from, and what the user said about it."""

    source: str
    given: dict[str, str]
    input: RawInput | None = None
    output: Output | None = None
    info: dict[str, str] = field(default_factory=dict)
    aside: bool = False
    """Its runs may take the place of stored ones, and so must all come to count in one step."""

    @property
    def raw(self) -> str | None:
        return self.input.path if self.input else None

    @property
    def log(self) -> str:
        return self.output.log if self.output else ""

    def keep_input(self) -> None:
        if self.input:
            self.input.keep()


def describe(
    plan: Plan, run_id: str, result: Result, origin: Origin, earlier: Run | None, notes: list[str]
) -> Run:
    """`earlier` is the run that it replaces. Adds to `notes` what it had to guess."""
    kept = {name: getattr(earlier, name) or "" for name in (*NAMES, "versus")} if earlier else {}
    labels, output = label(result, origin.given, plan.around, kept), origin.output
    own_time = result.started_at and result.started_at.astimezone(UTC)
    started_at = plan.at or own_time or (earlier.started_at if earlier else _time_of(plan, origin, notes))
    own_commit = labels.get("commit") == result.labels.get("commit")
    commit_time = result.commit_time if own_commit else None
    info = {**plan.around.info, **_marks(plan, labels.get("commit", ""), earlier), **origin.info}
    info |= {**(output.info if output else {}), **result.info}
    if result.parts:
        info |= {FIRST_PART: result.parts[0], PARTS: str(len(result.parts))}
    if not info.get(UNCOMMITTED):
        info.pop(UNCOMMITTED, None)  # a base's own checkout is clean
    elif not earlier:
        notes.append(f"Measured with uncommitted edits, so no commit is blamed: {info[UNCOMMITTED]}.")
    run = Run(
        run_id,
        suite=labels["suite"],
        variant=labels["variant"],
        machine=labels["machine"],
        branch=labels["branch"],
        commit=labels.get("commit") or None,
        format=result.format,
        started_at=started_at,
        collected_at=datetime.now(UTC),
        ordered_at=commit_time or started_at,
        commit_time=commit_time,
        versus=labels.get("versus") or None,
        source=origin.source,
        raw=origin.raw,
        log=origin.log or None,
        tables=tables_of(result),
        environment={**(output.environment if output else {}), **result.environment},
        config=result.config,
        info=info,
        problems=[
            ProblemRow(kind=kind, benchmark=name, message=text) for kind, name, text in result.problems
        ],
    )
    return replace(run, revision=revision_of(run, result))


def _marks(plan: Plan, commit: str, earlier: Run | None) -> dict[str, str]:
    """Today's checkout says nothing about a run that is read again. A file may shorten the commit."""
    if earlier and (earlier.commit or "").startswith(commit):
        return {name: earlier.info[name] for name in (UNCOMMITTED, TAG) if name in earlier.info}
    digits = max(len(commit), _SHORT_HASH)
    own = (marks for full, marks in plan.around.marks.items() if full[:digits] == commit)
    return {} if earlier else next(own, {})


def revision_of(run: Run, result: Result) -> str:
    """The run id covers what was read; this adds the labels, and what the reader and config make of it."""
    meaning = [measure[3:] for measure in result.samples.measures]
    figures = identity.figures_id(result)
    labels = (run.track, run.commit, run.versus, run.started_at)
    return digest(labels, figures, meaning, run.environment, run.config, run.problems)


def _time_of(plan: Plan, origin: Origin, notes: list[str]) -> datetime:
    """For an undated result. Old ones would all land on one night if they took the clock's time."""
    if origin.output:
        return origin.output.started_at
    if plan.kind == "backfill":
        if time := _date_in(origin.source):
            notes.append("Undated results took their time from the date in their path.")
            return time
        if os.path.exists(origin.source):
            notes.append("Undated results took the time at which their file was saved.")
            return datetime.fromtimestamp(os.path.getmtime(origin.source), UTC)
    return plan.started_at


def _date_in(path: str) -> datetime | None:
    for match in reversed(list(_DATE_IN_PATH.finditer(Path(path).as_posix()))):
        year, month, day, hour, minute = (int(match[group] or 0) for group in (1, 3, 4, 5, 6))
        try:
            return datetime(year, month, day, hour, minute, tzinfo=UTC)
        except ValueError:
            continue
    return None
