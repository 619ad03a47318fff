"""A source that failed is a failed task, under its own name and with its reason. The flow goes on."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from prefect.client.schemas.objects import State
from prefect.states import Failed

from benchlake.errors import BenchlakeError
from benchlake.nights.collection import Failure
from benchlake.plumbing.units import plural
from benchlake.render.names import last_words
from benchlake.render.terminal import visible
from benchlake.secrets import redact
from benchlake.tasks.common import single_try_task
from benchlake.tasks.internals import result_of

_MOST_TASKS = 20
"""A backfill may meet thousands of bad files. The table `failures` has them all."""


class FailedWith(BenchlakeError):
    """A run failed, and yet has a `result` with which its caller can go on."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


def failed(message: str, result: object = None) -> State[FailedWith]:
    """For a task or flow to return. Prefect logs the message; raising would bury it in a traceback."""
    message = visible(redact(message))
    return Failed(message=message, data=FailedWith(message, result))


def despite_failure(run: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """The result of a task or flow, also if it ended as `failed`. Any other error is raised."""
    try:
        return result_of(run(*arguments, **options, return_state=True))
    except FailedWith as error:
        return error.result


@partial(single_try_task, task_run_name="{name}")
def failed_source(name: str, message: str) -> State[FailedWith]:
    return failed(message)


def show_failures(failures: Sequence[Failure]) -> None:
    """For sources that have no task of their own, such as the files of a batch."""
    for one in failures[:_MOST_TASKS]:
        failed_source(f"read {visible(last_words(redact(one.source)))}", str(one), return_state=True)
    if others := failures[_MOST_TASKS:]:
        count = plural(len(others), "more source")
        failed_source(f"read {count}", f"{count} failed, the first being {others[0]}", return_state=True)
