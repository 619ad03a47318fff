"""Takes an investigation one step further, and records it.

A step that runs out of time stays the next one, and its worktrees and measurements wait for the next night.
A step that fails ends the investigation with a note, and what the earlier ones found stands.
"""

from dataclasses import replace

from benchlake.config import Config
from benchlake.errors import BenchlakeError, UsageError
from benchlake.incidents.investigations import record_investigation
from benchlake.investigate.answers import with_answer, with_cause
from benchlake.investigate.bisect import find_commit
from benchlake.investigate.cases import Case
from benchlake.investigate.causes import explain, try_revert
from benchlake.investigate.confirm import confirm, confirm_in_place, in_code
from benchlake.investigate.lab.folder import Session, finish, open_repository, open_session
from benchlake.investigate.search.rounds import OutOfTime, Revision, Say
from benchlake.lake import open_lake
from benchlake.measure.executions import NoResult
from benchlake.secrets import redact
from benchlake.tables.investigations import Investigation


def take_step(case: Case, config: Config, deadline: float, say: Say) -> Case:
    """`deadline` is a time of `time.monotonic`."""
    config, known = config.model_copy(update={"compare": case.thresholds}), case.investigation
    try:
        found = _step(case, config, deadline, say)
    except OutOfTime:
        found = known
    except NoResult as error:
        found = _failed(known, f"the benchmark {error.reason}")
    except (BenchlakeError, OSError) as error:
        found = _failed(known, redact(str(error)))
    return replace(case, investigation=record_investigation(open_lake(config.lake), found))


def _step(case: Case, config: Config, deadline: float, say: Say) -> Investigation:
    known = case.investigation
    try:
        case = _with_known_commits(case, config)
    except UsageError as error:
        if known.next_step != "confirm":
            raise
        return confirm_in_place(case, config, deadline, f"The commits could not be compared: {error}")
    step = {"confirm": confirm, "bisect": _find_commit}.get(known.next_step or "", _find_function)
    ends = (case.wide_request.good, case.wide_request.bad)
    with open_session(
        config, case.source, ends, known.investigation_id, say, deadline, stays=True
    ) as session:
        session.lab.only = list(dict.fromkeys(move.series.benchmark for move in case.moves))
        try:
            found = step(case, session)
        except (BenchlakeError, NoResult, OSError):
            finish(session)
            raise
        if not found.next_step:
            finish(session)
        return replace(found, notes=list(dict.fromkeys([*found.notes, *session.lab.notes])))


def _with_known_commits(case: Case, config: Config) -> Case:
    """With each commit's full name. Runs may name them in short, or name some that the checkout lacks."""
    if not (case.request.good and case.request.bad):
        raise UsageError("its runs name no commits")
    repository = open_repository(config)
    own, wide = (
        replace(one, good=repository.commit(one.good), bad=repository.commit(one.bad))
        for one in (case.request, case.wide_request)
    )
    return replace(case, request=own, wide_request=wide)


def _find_commit(case: Case, session: Session) -> Investigation:
    request = case.request if in_code(case, session, case.request) else case.wide_request
    result = find_commit(session, request, case.aims)[0]
    found = with_answer(case.investigation, result, session.repository)
    move = next(move for move in case.moves if move.series[:3] == result.series[:3])
    return replace(found, series_id=move.series_id, next_step="profile" if found.commit else None)


def _find_function(case: Case, session: Session) -> Investigation:
    known, tip = case.investigation, case.wide_request.bad
    series = next((move for move in case.moves if move.series_id == known.series_id), case.moves[0]).series
    if known.commit:
        before = session.repository.commit(f"{known.commit}^")
        cause = explain(session, Revision(before), Revision(known.commit), series, known.size)
        cause.revert = try_revert(session, before, known.commit, tip, series, known.size)
    else:
        old = Revision(tip, tuple((one["name"], one["before"]) for one in known.packages))
        cause = replace(explain(session, old, Revision(tip), series, known.size), packages=known.packages)
    return replace(with_cause(known, cause), next_step=None)


def _failed(known: Investigation, cause: str) -> Investigation:
    if known.next_step == "confirm":
        verdict = f"It could not be measured again: {cause}"
        return replace(known, status="unclear", verdict=verdict, next_step=None)
    missing = "commit" if known.next_step == "bisect" else "function"
    return replace(known, notes=[*known.notes, f"No {missing} was found: {cause}"], next_step=None)
