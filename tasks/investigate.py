"""Investigate: confirm each suspect, then find its commit and its function. No step can fail the night."""

import time
from functools import partial

from benchlake.config import Config
from benchlake.incidents.blocks import investigation_blocks
from benchlake.investigate.cases import Case, case_of_incident, cases_of_night
from benchlake.investigate.steps import take_step
from benchlake.judge.view import LakeView
from benchlake.lake import open_lake
from benchlake.nights.collection import Collection
from benchlake.secrets import redact
from benchlake.tasks.common import heavy_task, progress, retried_task, show_artifact, single_try_task

_INCIDENT = "{case.investigation.incident_id}"


@heavy_task
def choose_suspects(config: Config, collection: Collection) -> list[Case]:
    return cases_of_night(open_lake(config.lake), config, collection)


@retried_task
def open_case(config: Config, incident: str) -> Case:
    open_lake(config.lake)  # refuses to make a lake where there is none
    return case_of_incident(LakeView(open_lake(config.lake, create=True), config), incident)


@partial(single_try_task, task_run_name=f"confirm {_INCIDENT}")
def confirm(case: Case, config: Config, deadline: float) -> Case:
    return _step("Measuring again", case, config, deadline)


@partial(single_try_task, task_run_name=f"find the commit of {_INCIDENT}")
def bisect_commits(case: Case, config: Config, deadline: float) -> Case:
    return _step("Finding the commit", case, config, deadline)


@partial(single_try_task, task_run_name=f"find the function of {_INCIDENT}")
def find_function(case: Case, config: Config, deadline: float) -> Case:
    return _step("Finding the function", case, config, deadline)


def investigate_cases(config: Config, cases: list[Case], budget: float) -> list[Case]:
    """Every suspect is confirmed before any is bisected, so that one long search hides no other."""
    deadline = time.monotonic() + budget
    cases = [confirm(one, config, deadline) if _is_at(one, "confirm") else one for one in cases]
    for at, case in enumerate(cases):
        case = bisect_commits(case, config, deadline) if _is_at(case, "bisect") else case
        cases[at] = find_function(case, config, deadline) if _is_at(case, "profile") else case
    blocks = [block for case in cases for block in investigation_blocks(case.incident, case.investigation)]
    show_artifact("investigation", blocks, "What measuring again has shown")
    return cases


def _is_at(case: Case, step: str) -> bool:
    return case.investigation.next_step == step


def _step(what: str, case: Case, config: Config, deadline: float) -> Case:
    progress(f"{what}: {case.incident['title']}")
    try:
        after = take_step(case, config, deadline, progress)
    except Exception as error:  # the results are stored and published, and people must still be told
        progress(f"{what} broke off, and the next night tries again: {redact(repr(error))}")
        return case
    if after.investigation.next_step == case.investigation.next_step:
        progress("The budget is spent, so the next night goes on")
    return after
