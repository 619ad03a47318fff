"""A night's beginning and end, however it ends.

Each night holds a locked note in Prefect's home, and removes it once it is over and people know how it went.
The kernel unlocks the note of a killed night. Whoever finds it then tells of that night: the runner's hook
for crashes, a restarted `serve`, or the next night.
"""

import fcntl
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from types import FrameType
from typing import Any

from prefect.client.orchestration import get_client
from prefect.runtime import deployment
from prefect.settings import get_current_settings

from benchlake.config import Config, load_config
from benchlake.errors import InputError
from benchlake.lake import open_lake
from benchlake.lake.journal import record_collection
from benchlake.measure.exclusive import one_night
from benchlake.nights.collection import Collection
from benchlake.plumbing.ids import digest
from benchlake.secrets import redact
from benchlake.tasks.common import retried_task
from benchlake.tasks.last_config import keep_addresses, last_good_config
from benchlake.tasks.notify import notify_crash


def config_of_night() -> Config:
    """Nobody watches a deployment's run, so its broken config is told to those whom the last one named."""
    try:
        config = load_config()
    except InputError as error:
        if deployment.id and (earlier := last_good_config()):
            tell(earlier, str(error))
        raise
    if deployment.id:
        keep_addresses(config)
    return config


@contextmanager
def night_in_progress(config: Config) -> Iterator[Path]:
    """Keeps other nights off this machine, and yields a folder for what the benchmarks write.

    If the night breaks off, people are told, and the measurements stay in that folder.
    """
    folder = Path(tempfile.mkdtemp(prefix="benchlake-night-"))
    note = _notes(config) / folder.name
    with note.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print(folder, file=file, flush=True)
        try:
            with _noting_ctrl_c(file.fileno()), one_night():
                tell_of_killed_nights(config)
                yield folder
        except BaseException as error:  # also a signal, or Prefect's cancelling when it loses its lease
            _note_cause(file.fileno(), error)  # in case the telling is cut short
            _tell(config, _cause(error), folder)
            note.unlink()
            raise
        note.unlink()
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _noting_ctrl_c(note: int) -> Iterator[None]:
    """The note says so at once, as the night may be interrupted again or killed while it winds down."""
    earlier = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(earlier):
        yield
        return

    def handle(number: int, frame: FrameType | None) -> None:
        _note_cause(note, KeyboardInterrupt())
        earlier(number, frame)

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)


def _note_cause(note: int, error: BaseException) -> None:
    with suppress(OSError):  # a full disk must be told too
        os.write(note, f"{_cause(error)}\n".encode(errors="replace"))


@retried_task
def finish_night(config: Config, collection: Collection) -> None:
    """Until now, a rerun would have taken over the night's runs and judged them as its own."""
    record_collection(open_lake(config.lake), replace(collection, finished=True))


def tell_of_killed_nights(config: Config) -> None:
    for note in _notes(config).iterdir():
        with suppress(BlockingIOError, FileNotFoundError), note.open("r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            began = datetime.fromtimestamp(note.stat().st_mtime, UTC)
            folder, cause, *_ = [*file.read().splitlines(), "", ""]
            if folder:  # else its night is just about to lock it
                cause = cause or "it was killed, ran out of memory, or its machine went down"
                _tell(config, f"{cause} (it began at {began:%Y-%m-%d %H:%M} UTC)", Path(folder))
                note.unlink()


def tell_of_crash(flow: Any, flow_run: Any, state: Any) -> None:
    """Prefect's hook for a crashed night. One that died before it started has left no note."""
    try:
        config = load_config()
    except InputError:
        config = last_good_config() or Config()
    tell_of_killed_nights(config)
    with get_client(sync_client=True) as client:
        has_started = client.read_flow_run(flow_run.id).start_time
    if not has_started:
        tell(config, f"it did not start: {state.message}")


def _notes(config: Config) -> Path:
    folder = get_current_settings().home / "benchlake-nights" / digest(config.lake)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _cause(error: BaseException) -> str:
    if isinstance(error, Exception):
        return redact(str(error)) or type(error).__name__
    return f"it was interrupted or cancelled ({type(error).__name__})"


def _tell(config: Config, cause: str, folder: Path) -> None:
    if _holds_anything(folder):
        kept = f"What was measured is kept in {folder}"
        print(kept, file=sys.stderr)
        cause = f"{cause.rstrip('.')}. {kept}"
    else:
        shutil.rmtree(folder, ignore_errors=True)
    tell(config, cause)


def _holds_anything(folder: Path) -> bool:
    return any(path.is_file() and path.stat().st_size for path in folder.rglob("*"))


def tell(config: Config, cause: str) -> None:
    for problem in notify_crash(config, redact(cause)):
        print(problem, file=sys.stderr)
