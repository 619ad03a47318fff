"""What is behind a step that the search has placed: its packages, its functions, and what a revert does."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchlake.errors import BenchlakeError
from benchlake.investigate.lab.folder import Session
from benchlake.investigate.packages import find_packages
from benchlake.investigate.profiles.profilers import NoProfiler
from benchlake.investigate.profiles.run import changed_functions
from benchlake.investigate.search.rounds import Revision, Unusable
from benchlake.investigate.search.trials import Aim
from benchlake.measure.interleave import SeriesKey
from benchlake.render.changes import format_share
from benchlake.secrets import redact
from benchlake.tables.investigations import FunctionRow, PackageRow, RevertRow, StackRow

_MOST_FUNCTIONS = 3


@dataclass
class Cause:
    packages: list[PackageRow] = field(default_factory=list)
    functions: list[FunctionRow] = field(default_factory=list)
    stacks: list[StackRow] = field(default_factory=list)
    revert: RevertRow | None = None
    notes: list[str] = field(default_factory=list)


def cost_ratio(series: SeriesKey, size: float | None) -> float:
    """What the same work costs after a change of `size`, over its cost before; 1 if undefined."""
    if size is None or size <= -1:
        return 1.0
    return 1 / (1 + size) if series.better == "higher" else 1 + size


def explain(
    session: Session, before: Revision, after: Revision, series: SeriesKey, size: float | None
) -> Cause:
    """What cannot be found out costs only a note."""
    cause, ratio = Cause(), cost_ratio(series, size)
    if ratio == 1:
        return cause
    try:
        if before.commit != after.commit:
            aims = {series: Aim.part_of(math.log1p(size or 0))}
            upgrades = find_packages(session, after.commit, session.lab.packages(before), aims)
            cause.packages, cause.notes = upgrades.packages, upgrades.notes
        if series.unit != "bytes" and (series.better or series.unit == "s"):
            deadline = session.rounds.deadline
            cause.functions, cause.stacks = changed_functions(
                session.lab, before, after, series, ratio, deadline
            )
            if not cause.functions:
                cause.notes.append("No function changed by more than sampling noise explains.")
    except NoProfiler:
        pass
    except (BenchlakeError, OSError) as error:
        cause.notes.append(f"No function was found: {redact(str(error))}")
    return cause


def try_revert(
    session: Session,
    before: str,
    after: str,
    tip: str,
    series: SeriesKey,
    size: float | None,
    since: float = 1.0,
) -> RevertRow | None:
    """Measures `tip` with and without the commit; None if it does not revert cleanly, or is undone already.

    `since` is the cost ratio of the later changes, so that both figures are shares of the same cost.
    """
    ratio = cost_ratio(series, size)
    if ratio <= 1 or not (
        reverted := before if after == tip else session.repository.revert(after, before, tip)
    ):
        return None
    session.rounds.say(f"reverting {after[:10]} on {tip[:10]}")
    aims = {series: Aim.part_of(math.log1p(size or 0))}
    try:
        found = session.trials.run(Revision(reverted), Revision(tip), aims)
    except Unusable:
        return None
    if series not in found:
        return None
    given_back = ratio * since * (1 - 1 / cost_ratio(series, found[series].change.size))
    return RevertRow(lost=ratio - 1, given_back=given_back if found[series].moved else 0.0)


def cause_lines(found: Cause) -> list[str]:
    lines = [f"Package: {package_text(found.packages)}"] if found.packages else []
    for row in found.functions[:_MOST_FUNCTIONS]:
        name = f"{row['name']} ({row['file']})" if row["file"] else row["name"]
        effect = "adds {} to the time" if row["gain"] > 0 else "saves {} of the time"
        lines.append(f"Function: {name} {effect.format(format_share(abs(row['gain'])))}")
    return lines + ([revert_text(found.revert)] if found.revert else [])


def package_text(packages: Sequence[PackageRow]) -> str:
    return " with ".join(f"{one['name']} {one['before']} → {one['after'] or 'removed'}" for one in packages)


def revert_text(revert: RevertRow) -> str:
    lost, given_back = revert["lost"], revert["given_back"]
    part = format_share(given_back).removesuffix("%") if given_back > 0 else "none"
    part = "all" if given_back > lost and f"{part}%" != format_share(lost) else part
    return f"Reverting it gives back {part} of the {format_share(lost)}"
