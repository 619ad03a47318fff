"""A go-between, run as a script, that starts one command and lets none of its processes outlive it.

It reads its request from standard input, and takes the end of that input as the order to stop, so
the command also ends when benchlake is killed outright. On Linux it adopts orphans, which keeps
hold of processes that have left their group, session or parent.
"""

import ctypes
import marshal
import os
import select
import signal
import sys
import time
from contextlib import suppress

GRACE_SECONDS = 2.0
_PR_SET_CHILD_SUBREAPER = 36


def main(report: int) -> None:
    """Writes the command's exit status to the file descriptor `report`, or why it did not start."""
    os.set_inheritable(report, False)
    arguments, folder, variables = marshal.load(sys.stdin.buffer)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals = _signals_as_pipe()
    command = os.fork()
    if command == 0:
        _become(arguments, folder, variables, report)
    try:
        status = _wait(command, signals)
    finally:
        _end_all(command)
    if status is not None:
        with suppress(BrokenPipeError):
            os.write(report, f"{status}\n".encode())


def _signals_as_pipe() -> int:
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    return reading


def _become(arguments: list[str], folder: str, variables: dict[str, str], report: int) -> None:
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them; the command must not
            signal.signal(number, signal.SIG_DFL)
        os.chdir(folder)
        os.execvpe(arguments[0], arguments, variables)
    except (OSError, ValueError) as error:
        os.write(report, f"{getattr(error, 'strerror', None) or error}\n".encode())
    finally:
        os._exit(127)


def _wait(command: int, signals: int) -> int | None:
    """The command's exit status, or None when the order to stop comes first."""
    while 0 not in select.select([0, signals], [], [])[0]:
        if set(os.read(signals, 4096)) != {signal.SIGCHLD}:
            break
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                return os.waitstatus_to_exitcode(ended[1])
    return None


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _end_all(group: int) -> None:
    """Asks first, so that a wrapper such as `docker run` can pass the request on."""
    deadline = time.monotonic() + GRACE_SECONDS
    if _has_children():
        _signal_descendants(signal.SIGTERM)
    while _has_children() and time.monotonic() < deadline + GRACE_SECONDS:
        time.sleep(0.02)
        if time.monotonic() > deadline:
            _signal_descendants(signal.SIGKILL)
    if sys.platform != "linux":
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)  # orphans went to init, but most are still in the group


def _signal_descendants(number: int) -> None:
    import psutil  # only here: most commands leave nothing behind

    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            process.send_signal(number)


if __name__ == "__main__":
    main(int(sys.argv[1]))
