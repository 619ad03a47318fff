"""Measures a suspect again: does the step hold, and is it in the code, in a package, or in neither?

Two revisions that run in turns cancel the machine, so a difference between them settles it. Without one, the
night's own command is repeated and held against the two levels of the history. Each verdict needs evidence;
without any, the status is `unclear`, and the following nights decide.
"""

import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchlake.collect.labels import checkout_of
from benchlake.config import Config
from benchlake.environment.host import steady_facts
from benchlake.errors import UsageError
from benchlake.history.capacities import with_capacities
from benchlake.investigate.cases import Case, Move
from benchlake.investigate.causes import package_text
from benchlake.investigate.lab.folder import Session
from benchlake.investigate.packages import find_packages
from benchlake.investigate.request import Request
from benchlake.investigate.search.evidence import difference, estimates
from benchlake.investigate.search.rounds import OutOfTime, Revision, Unusable, check_time
from benchlake.investigate.search.trials import FEWEST_ROUNDS, Contrast
from benchlake.measure.exclusive import measuring
from benchlake.measure.executions import SourceCommand
from benchlake.measure.interleave import Observation, observation_of
from benchlake.plumbing.units import format_value
from benchlake.tables.investigations import Investigation

_RISK = 0.005
"""The chance, at one look, that the repeats are put on the wrong side of the middle of the step."""
_MOST_REPEATS = 30
_CANNOT_TELL = "It cannot be told whether the code or the machine is slow."


def confirm(case: Case, session: Session) -> Investigation:
    """The incident's own commits come first, then the wider range, since a step may be misplaced."""
    with suppress(Unusable, UsageError):
        if found := in_code(case, session, case.request):
            return _bisect_next(case.investigation, found)
    known = _repeat(case, session.lab.config, session.rounds.deadline)
    if known.next_step or known.status == "not_reproduced":
        return known
    try:
        if found := in_code(case, session, case.wide_request):
            return _bisect_next(known, found)
        return _outside_the_code(case, session, known)
    except OutOfTime:
        return replace(case.investigation, repeats=known.repeats)
    except (Unusable, UsageError) as error:
        return replace(known, notes=[f"{_CANNOT_TELL} The commits could not be compared: {error}"])


def confirm_in_place(case: Case, config: Config, deadline: float, why: str) -> Investigation:
    """For a suspect whose commits cannot be checked out."""
    found = _repeat(case, config, deadline)
    return replace(found, notes=[f"{_CANNOT_TELL} {why}"]) if found.status == "confirmed" else found


def in_code(case: Case, session: Session, request: Request) -> Contrast | None:
    """The difference between two commits, if it is one of the incident's."""
    if request.good == request.bad or not session.repository.holds(request.bad, request.good):
        return None
    return next(iter(session.trials.met(Revision(request.good), Revision(request.bad), case.aims)), None)


def _bisect_next(known: Investigation, found: Contrast) -> Investigation:
    verdict = f"Confirmed: the good and the bad commit, run in turns, differ: {found}."
    return replace(known, status="confirmed", next_step="bisect", verdict=verdict, size=found.change.size)


def _outside_the_code(case: Case, session: Session, known: Investigation) -> Investigation:
    request = case.wide_request
    if case.incident["cause"] == "edits":
        return replace(
            known, notes=["The commits do not show it, and it was measured with uncommitted edits."]
        )
    upgrades = find_packages(session, request.bad, case.old_packages, case.aims)
    known = replace(known, notes=upgrades.notes)
    if found := upgrades.contrast:
        named = package_text(upgrades.packages) or "the packages that changed, of which no single one"
        move = next(move for move in case.moves if move.series == found.series)
        return replace(
            known,
            status="environment",
            next_step="profile" if upgrades.packages else None,
            verdict=f"The cause is a package: {named} changes {found.series}: {found}.",
            packages=upgrades.packages,
            size=found.change.size,
            series_id=move.series_id,
        )
    if known.status != "confirmed":
        return known
    if request.good == request.bad:
        verdict = "The cause is outside the code: the commit is the same as before, and is now slow."
        return replace(known, status="environment", verdict=verdict)
    if doubts := session.lab.doubts():
        return replace(known, notes=[f"{_CANNOT_TELL} {' '.join(doubts)}", *known.notes])
    lead, at_good = case.moves[0], [one.values for one in session.rounds.seen.get(Revision(request.good), [])]
    if _is_at_new_level(lead, at_good) and _are_alike(lead, session, request):
        verdict = f"The cause is outside the code: the good commit, {request.good[:10]}, is now slow too."
        return replace(known, status="environment", verdict=verdict)
    return replace(known, notes=["Checked out afresh, the commits do not clearly differ.", *known.notes])


def _are_alike(move: Move, session: Session, request: Request) -> bool:
    found = next(session.trials.looks(Revision(request.good), Revision(request.bad)))[move.series].estimate
    return abs(found.centre) + found.margin(0.025) < abs(move.difference) / 2


def _is_at_new_level(move: Move, observations: Sequence[Observation]) -> bool:
    values = [seen[move.series] for seen in observations if move.series in seen]
    return bool(values) and move.share(statistics.median(values)) > 0.5


def _repeat(case: Case, config: Config, deadline: float) -> Investigation:
    (lead, *others), values, observations = case.moves, list(case.investigation.repeats), []
    _check_conditions(case, config)
    try:
        with measuring(), tempfile.TemporaryDirectory(prefix="benchlake-") as scratch:
            executions = _executions(case, config, Path(scratch), deadline)
            while (holds := _holds(lead, values)) is None and len(values) < _MOST_REPEATS:
                observations.append(next(executions))
                values.append(observations[-1][lead.series])
    except OutOfTime:
        return replace(case.investigation, repeats=values)
    level = statistics.median(values)
    size = (level - lead.before) / abs(lead.before) if lead.before else None
    done = replace(case.investigation, repeats=values, size=size, next_step=None)
    measured = (
        f"{len(values)} more executions give {format_value(level, lead.series.unit, lead.series.metric)}"
    )
    if holds is None:
        return replace(done, status="unclear", verdict=f"Unclear: {measured}, and vary too much to tell.")
    if not holds and any(_is_at_new_level(move, observations) for move in others):
        return replace(done, status="unclear", verdict=f"Unclear: {measured}, but other series stay worse.")
    if not holds:
        return replace(done, status="not_reproduced", verdict=f"Not reproduced: {measured}, the old level.")
    if lead.is_slight:
        verdict = f"Unclear: {measured}, but the commits do not show it; it may be the noise between nights."
        return replace(done, status="unclear", verdict=verdict)
    return replace(done, status="confirmed", verdict=f"Confirmed: {measured}.")


def _holds(move: Move, values: Sequence[float]) -> bool | None:
    """Whether the values clearly lie beyond the middle of the step, or clearly short of it."""
    if len(values) < FEWEST_ROUNDS:
        return None
    middle = (move.before + move.after) / 2
    (found,) = estimates([[difference(middle, value) for value in values]])
    return found.centre * move.difference > 0 if abs(found.centre) > found.margin(_RISK) else None


def _executions(case: Case, config: Config, scratch: Path, deadline: float) -> Iterator[Observation]:
    """The whole command where the night ran it, since a filter could change the level."""
    source, wanted = case.source, case.moves[0].series
    benchmark = SourceCommand.in_place(source, config)
    for count in range(source.warmup + _MOST_REPEATS):
        check_time(deadline)
        done = benchmark.execute(scratch)
        done.discard()
        observation = observation_of(with_capacities(done.results, config), config)
        if wanted not in observation:
            raise UsageError(f"the command no longer gives {wanted}")
        if count >= source.warmup:
            yield observation


def _check_conditions(case: Case, config: Config) -> None:
    """On request, the machine or the checkout may be another, and the history's levels then say nothing."""
    if case.is_tonight:
        return
    run, here = case.last_run, steady_facts()
    if any(run.environment.get(fact) != here.get(fact) for fact in ("cpu", "cores", "memory")):
        raise UsageError(f"this is not the kind of machine that measured it ({run.machine})")
    head = checkout_of(config).resolve("HEAD")
    if head and not head.startswith(run.commit or ""):
        raise UsageError(f"the checkout is not at {(run.commit or '')[:10]}, which was measured last")
