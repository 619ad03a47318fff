import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from benchlake.cli.common import Common, warn
from benchlake.cli.options import text_option
from benchlake.errors import BenchlakeError, UsageError

Build = Annotated[str, text_option("A shell command that builds a commit. Default: bisect.build.", "COMMAND")]
SourceName = Annotated[str, text_option("The configured command source to measure.", "NAME")]


def command(
    common: Common,
    what: Annotated[
        list[str] | None,
        typer.Argument(help="An incident's id, or a good and a bad commit.", metavar="[INCIDENT | GOOD BAD]"),
    ] = None,
    good: Annotated[str, text_option("A commit from before the change.", "COMMIT")] = "",
    bad: Annotated[str, text_option("A commit that has the change.", "COMMIT")] = "",
    source: SourceName = "",
    build: Build = "",
    benchmark: Annotated[str, text_option("Follow only this benchmark.", "PATTERN")] = "",
    metric: Annotated[str, text_option("Follow only this metric.", "PATTERN")] = "",
) -> None:
    """Find the commit that changed a benchmark. Run it again to resume."""
    from benchlake.investigate.answers import keep_answer
    from benchlake.investigate.bisect import bisect
    from benchlake.investigate.blocks import bisect_blocks
    from benchlake.investigate.command import with_build
    from benchlake.investigate.request import bisect_request

    incident = ""
    match what or []:
        case [incident]:
            pass
        case [first, second] if not good and not bad:
            good, bad = first, second
        case [_, *_]:
            raise UsageError("give an incident, or a good and a bad commit")
    config = with_build(common.load_config(), build)
    request = bisect_request(config, incident, good, bad, source, benchmark, metric)
    with clean_exit_on_sigterm():
        finding = bisect(request, config, warn)
    common.answer(finding.to_json(), bisect_blocks(finding))
    try:
        keep_answer(config, incident, request, finding)
    except BenchlakeError as error:  # such as a lake that this user may only read
        warn(f"the answer is not kept in the lake: {error}")


@contextmanager
def clean_exit_on_sigterm() -> Iterator[None]:
    """By default the signal would end the process before it removes its worktrees and scratch files."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)
