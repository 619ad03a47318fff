"""One execution of a source's command: where its result lands, and whether it gave one."""

import csv
import os
import re
import shutil
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from benchlake.config import Config
from benchlake.config.reading import ReadSettings
from benchlake.config.sources import Source
from benchlake.environment.host import passing_facts
from benchlake.errors import InputError, UnknownFormat
from benchlake.measure import process
from benchlake.metrics.recording import FOLDER_VARIABLE
from benchlake.nights.collection import Output
from benchlake.readers import Bundle, read_path, without_secrets
from benchlake.results import Result
from benchlake.secrets import expand, redact, remember, remember_options

OUTPUT, CHECKOUT = "{output}", "{checkout}"
WALL_TIME = "wall_time"
"""The metric of a command that is timed as a whole."""


class NoResult(Exception):
    """An execution gave nothing that can be collected."""

    def __init__(
        self, kind: Literal["unreadable", "failed", "timeout", "silent"], reason: str, log: Path
    ) -> None:
        super().__init__(kind, reason, log)
        self.kind, self.reason, self.log = kind, redact(reason), log


@dataclass(frozen=True)
class Execution:
    output: Output
    results: list[Result] = field(repr=False)

    def discard(self) -> None:
        shutil.rmtree(Path(self.output.log).parent, ignore_errors=True)


@dataclass(frozen=True)
class SourceCommand:
    """A source's command, as it is run in one place."""

    source: Source
    config: Config
    arguments: list[str]
    cwd: Path
    checkout: Path

    @classmethod
    def in_place(cls, source: Source, config: Config) -> "SourceCommand":
        """In the user's own checkout."""
        cwd, checkout = (Path(config.resolve(path)) for path in (expand(source.cwd), config.repository))
        return cls(source, config, source.command, cwd, checkout)

    def command(self, arguments: list[str], timeout: float, output: str = OUTPUT) -> process.Command:
        """`arguments` with variables and placeholders filled in, in this folder and environment."""

        def place(text: str) -> str:
            return text.replace(OUTPUT, output).replace(CHECKOUT, str(self.checkout))

        variables = {name: expand(place(value)) for name, value in self.source.env.items()}
        remember(variables)
        self.config.remember_secrets()
        known = {**os.environ, **variables}
        words = [expand(place(word), known) for word in arguments]
        remember_options(words)
        return process.Command(words, self.cwd, variables, timeout)

    def execute(self, scratch: Path) -> Execution:
        """Run once, in a new folder under `scratch`. Raises `NoResult`."""
        name, started_at, info = uuid.uuid4().hex, datetime.now(UTC), passing_facts()
        kept, log = scratch.absolute() / name / "out", scratch.absolute() / name / "log.txt"
        kept.mkdir(parents=True)
        ending, place = self._run(kept, log)
        if ending.kind != "ok":
            shutil.rmtree(kept, ignore_errors=True)
            raise NoResult(ending.kind, ending.explanation, log)
        try:
            path, results = self._read(kept, place, log)
        except NoResult as error:
            if error.kind != "silent" or not self.source.timed:
                raise
            _write_cost(kept, self.source.title, ending)
            path, results = self._read(kept, place, log)
        return Execution(
            Output(str(path), self.source.title, name, started_at, info=info, log=str(log)), results
        )

    def _run(self, kept: Path, log: Path) -> tuple[process.Ending, str]:
        """Leaves the result in `kept`, and names the place where it was expected."""
        source, words = self.source, [*self.arguments, *self.source.env.values()]
        named = expand(source.output).replace(CHECKOUT, str(self.checkout))
        # Some results are named after their file, so the file is named after the source.
        own_file = re.sub(r"[^\w-]+", "-", source.title)[-60:]
        target = self.cwd / os.path.expanduser(named) if named else kept / own_file
        if any(f"{OUTPUT}/" in word for word in words):
            target.mkdir(parents=True, exist_ok=True)
        before = _stamps(target)

        def written() -> dict[Path, int]:
            now = _stamps(target if named else kept)
            return {path: stamp[0] for path, stamp in now.items() if stamp != before.get(path)}

        def too_large() -> str:
            over = sum(written().values()) > source.max_output_mb * 2**20
            return f"wrote more than max_output_mb ({source.max_output_mb:g} MiB)" if over else ""

        command = self.command(self.arguments, source.timeout, str(target))
        if not named and not any(OUTPUT in word for word in words):
            if source.timed:  # `benchlake.record` then saves there too
                command = replace(command, variables={**command.variables, FOLDER_VARIABLE: str(kept)})
            with target.open("wb") as stdout:
                return process.run(command, log, stdout, too_large), "standard output"
        ending = process.run(command, log, None, too_large)
        if named and ending.kind == "ok":
            # Only what this execution wrote: a file from an earlier night is no result.
            for path in written():
                copy = kept / (Path(os.path.abspath(target)).name or "result") / path.relative_to(target)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
        return ending, source.output or OUTPUT

    def _read(self, kept: Path, place: str, log: Path) -> tuple[Path, list[Result]]:
        if not any(size for size, *_ in _stamps(kept).values()):
            raise NoResult("silent", f"{place} got nothing from it", log)
        _remove_secrets(kept, self.source.read or self.config.read)
        entries = list(kept.iterdir())
        path = entries[0] if len(entries) == 1 else kept
        try:
            results = read_path(str(path), self.source.read or self.config.read)
        except UnknownFormat as error:
            raise NoResult("silent", f"{place} holds no benchmark result: {error.cause}", log) from error
        except InputError as error:
            file = place + error.file.removeprefix(str(path))
            raise NoResult("unreadable", str(InputError(file, error.cause, error.place)), log) from error
        if not any(result.samples.measures or result.problems or result.tables for result in results):
            raise NoResult("silent", f"{place} holds no measurement", log)
        return path, results


def filter_arguments(template: Sequence[str], benchmarks: Sequence[str]) -> list[str]:
    """What makes a command run only these benchmarks. `template` is the source's `filter`."""
    if not benchmarks:
        return []
    # Not re.escape, since POSIX expressions refuse an escaped "-" or " ".
    literal = (re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", name) for name in benchmarks)
    regex = f"^({'|'.join(literal)})$"
    arguments = []
    for word in template:
        if "{benchmark}" in word:
            arguments += [word.replace("{benchmark}", name.replace("${", "$${")) for name in benchmarks]
        else:
            arguments.append(word.replace("{regex}", regex))
    return arguments


def _write_cost(kept: Path, name: str, ending: process.Ending) -> None:
    """A plain table takes the place of whatever the command printed."""
    shutil.rmtree(kept)
    kept.mkdir()
    with (kept / "whole.csv").open("w", newline="", encoding="utf-8") as file:
        header = ["benchmark", f"{WALL_TIME} (s)", "peak_memory (bytes)"]
        csv.writer(file).writerows([header, [name, ending.seconds, round(ending.peak_bytes)]])


def _stamps(place: Path) -> dict[Path, tuple[int, int, int, int]]:
    """The size of each file at or under `place`, and what else changes when it is written."""
    stamps = {}
    for path in [place, *(Path(root, name) for root, _, names in os.walk(place) for name in names)]:
        with suppress(OSError):
            if path.is_file():
                status = path.stat()
                stamps[path] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return stamps


def _remove_secrets(kept: Path, settings: ReadSettings) -> None:
    """Reading masks them too, but perhaps in a worker that lacks this machine's variables."""
    files = {str(path.relative_to(kept)): path.read_bytes() for path in _stamps(kept)}
    with suppress(InputError):  # it is then unreadable too, and never kept
        for name, clean in without_secrets(Bundle(str(kept), files, True), settings).files.items():
            if clean != files[name]:
                (kept / name).unlink()  # it may be a link to a file of the user's
                (kept / name).write_bytes(clean)
