"""Runs a benchmark once under its source's profiler."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from benchlake.errors import UsageError
from benchlake.investigate.lab.paths import is_native
from benchlake.investigate.lab.python import find_program
from benchlake.investigate.profiles.stacks import Profile, of_perf_script, of_speedscope, read_profile
from benchlake.measure import process
from benchlake.measure.executions import OUTPUT, SourceCommand, filter_arguments
from benchlake.measure.interpreter import python_of

_INSTALL = {
    "py-spy": "pip install py-spy",
    "perf": "apt install linux-perf (on Ubuntu: apt install linux-tools-generic)",
}
_PY_SPY = "record --format speedscope --rate 500 --subprocesses --idle --function --full-filenames --output"
_PERF = "record --quiet --no-buildid --no-buildid-cache --no-bpf-event --freq 1999 -g --output"
_WAITING = ("/threading.py", "/selectors.py", "/concurrent/futures/thread.py", "/subprocess.py")
"""A thread that is here waits for another, whose own stack says what takes the time."""


class NoProfiler(UsageError):
    """None is configured, and the command is of no kind that has a usual one."""


def take_profile(benchmark: SourceCommand, name: str, with_imports: bool = False) -> Profile:
    """`name` is the benchmark that matters, for the {regex} or {benchmark} of a profiler's command.

    Imports are start-up, which a benchmark that times itself leaves out.
    """
    profiler = benchmark.source.profiler or _usual_profiler(benchmark)
    with tempfile.TemporaryDirectory(prefix="benchlake-profile-") as scratch:
        file, output = Path(scratch, "profile"), Path(scratch, "result")
        if any(f"{OUTPUT}/" in word for word in (*benchmark.arguments, *benchmark.source.env.values())):
            output.mkdir()

        def command(arguments: list[str]) -> process.Command:
            return benchmark.command(arguments, benchmark.source.timeout, str(output))

        if isinstance(profiler, list):
            words = [word.replace("{profile}", str(file)) for word in filter_arguments(profiler, [name])]
            _check(process.run(command(words)), file)
            profile = read_profile(file, benchmark.checkout.resolve())
        else:
            record = _perf if profiler == "perf" else _py_spy
            profile = record(command(benchmark.arguments), file, benchmark.checkout.resolve())
    own = {
        stack: time
        for stack, time in profile.own.items()
        if not stack[-1].file.endswith(_WAITING)
        and (with_imports or not any(frame.file.startswith("<frozen importlib") for frame in stack))
    }
    if not own:
        raise UsageError("the profile is empty")
    return replace(profile, own=own)


def _usual_profiler(benchmark: SourceCommand) -> str:
    command = benchmark.command(benchmark.arguments, benchmark.source.timeout)
    paths = (
        command.folder / word for argument in command.arguments for word in (argument, *argument.split())
    )
    if python_of(command):
        return "py-spy"
    if any(path.is_relative_to(benchmark.checkout) and is_native(path) for path in paths):
        return "perf"
    raise NoProfiler


def _py_spy(benchmark: process.Command, file: Path, checkout: Path) -> Profile:
    ending = process.run(_under("py-spy", _PY_SPY, benchmark, file))
    if not file.exists() or not file.stat().st_size:  # it often reports an error as the benchmark exits
        _check(ending, file)
    return of_speedscope(file.read_text(errors="replace"), checkout)


def _perf(benchmark: process.Command, file: Path, checkout: Path) -> Profile:
    recording = _under("perf", _PERF, benchmark, file)
    ending = process.run(recording)
    if "perf_event_paranoid" in ending.stderr and ending.kind != "ok":
        raise UsageError("perf may not sample here; run: sysctl kernel.perf_event_paranoid=2")
    _check(ending, file)
    script = [recording.arguments[0], "script", "--no-inline", "-F", "ip,sym,dso", "--input", str(file)]
    listing = file.with_suffix(".txt")
    with listing.open("wb") as out:
        ending = process.run(replace(benchmark, arguments=script), stdout=out)
    _check(ending, listing)
    return of_perf_script(listing.read_text(errors="replace"))


def _under(profiler: str, options: str, benchmark: process.Command, file: Path) -> process.Command:
    program = find_program(profiler, benchmark.variables.get("PATH", os.environ.get("PATH", os.defpath)))
    if not program:
        raise UsageError(f"{profiler} is not installed; run: {_INSTALL[profiler]}")
    return replace(benchmark, arguments=[program, *options.split(), str(file), "--", *benchmark.arguments])


def _check(ending: process.Ending, file: Path) -> None:
    if ending.kind != "ok":
        raise UsageError(f"the profiler {ending.explanation}")
    if not file.is_file():
        raise UsageError("the profiler wrote no file at {profile}")
