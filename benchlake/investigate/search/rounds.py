"""All that a search has measured. Each round is saved at once, and a search holds no other state, so one that
was killed or ran out of time goes on where it was."""

import math
import random
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import msgspec

from benchlake import results
from benchlake.errors import BenchlakeError
from benchlake.measure.exclusive import measuring
from benchlake.measure.interleave import Observation, shuffled_round
from benchlake.nights import collection
from benchlake.plumbing.atomic import write_whole
from benchlake.plumbing.units import plural

Say = Callable[[str], object]
_QUIET_SECONDS = 5


class Revision(NamedTuple):
    """A commit, and the Python packages that take the place of those that it would run with."""

    commit: str
    packages: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Observed:
    """What one execution gave."""

    values: Observation
    outputs: list[results.Output] = field(default_factory=list)
    problems: list[results.Problem] = field(default_factory=list)
    file: collection.Output | None = None


@dataclass(frozen=True)
class Fault:
    """Why a revision cannot be measured."""

    revision: Revision
    stage: Literal["build", "benchmark"]
    reason: str
    log: str = ""

    def __str__(self) -> str:
        return f"{self.revision.commit[:10]}: {self.reason}" + (f" (log: {self.log})" if self.log else "")


class Unusable(BenchlakeError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault


class OutOfTime(Exception):
    """The budget is spent."""


def check_time(deadline: float) -> None:
    if time.monotonic() >= deadline:
        raise OutOfTime


class Runner(Protocol):
    """All that a search needs of the world. Both methods raise `Unusable`."""

    def prepare(self, revision: Revision) -> None: ...
    def observe(self, revision: Revision) -> Observed: ...


@dataclass(frozen=True)
class Round:
    """Some revisions, each run once, in random order, so that a drift of the machine affects them alike."""

    seen: dict[Revision, Observed]
    is_trial: bool = False
    """It tests a difference that other rounds suggested."""
    seconds: float = 0.0
    fault: Fault | None = None


class Rounds:
    def __init__(
        self,
        runner: Runner,
        folder: Path | None = None,
        deadline: float = math.inf,
        say: Say = str,
        seed: int | None = None,
    ) -> None:
        """No build and no round starts after `deadline`, a time of `time.monotonic`."""
        self._runner, self._folder, self._order = runner, folder, random.Random(seed)
        self.deadline, self.say, self._last_said = deadline, say, time.monotonic()
        self.status = ""
        """What progress lines add."""
        self.all: list[Round] = []
        self.seen: dict[Revision, list[Observed]] = {}
        self.faults: dict[Revision, Fault] = {}
        for file in sorted(folder.glob("*.round")) if folder else ():
            try:
                self._add(msgspec.msgpack.decode(file.read_bytes(), type=Round))
            except msgspec.DecodeError:  # cut short by a loss of power; it is measured again
                break

    @property
    def executions(self) -> int:
        return sum(map(len, self.seen.values()))

    def measure(self, revisions: Iterable[Revision], is_trial: bool = False) -> None:
        """Add a round. Those that turn out to be unusable are left out of it, and noted in `faults`."""
        ready = [one for one in dict.fromkeys(revisions) if self._prepare(one)]
        check_time(self.deadline)
        if is_trial and len(ready) < 2:
            return
        with measuring():
            start = time.monotonic()
            outcomes = shuffled_round(ready, self._observe, self._order)
        seen = {one: observed for one, observed in zip(ready, outcomes, strict=True) if observed}
        self._keep(Round(seen, is_trial, time.monotonic() - start))
        if time.monotonic() - self._last_said > _QUIET_SECONDS:
            self._last_said = time.monotonic()
            self.say(f"{plural(self.executions, 'execution')} so far{self.status and f'; {self.status}'}")

    def between(self, pair: Sequence[Revision], is_trial: bool) -> list[Round]:
        return [one for one in self.all if one.is_trial == is_trial and one.seen.keys() == set(pair)]

    def _prepare(self, revision: Revision) -> bool:
        if revision not in self.faults:
            check_time(self.deadline)
            try:
                self._runner.prepare(revision)
            except Unusable as error:
                self._note(error.fault)
        return revision not in self.faults

    def _observe(self, revision: Revision) -> Observed | None:
        try:
            return self._runner.observe(revision)
        except Unusable as error:
            self._note(error.fault)
            return None

    def _note(self, fault: Fault) -> None:
        self.say(f"cannot measure {fault}")
        self._keep(Round({}, fault=fault))

    def _keep(self, one: Round) -> None:
        if self._folder:
            write_whole(self._folder / f"{len(self.all):06}.round", msgspec.msgpack.encode(one))
        self._add(one)

    def _add(self, one: Round) -> None:
        self.all.append(one)
        if one.fault:
            self.faults[one.fault.revision] = one.fault
        for revision, observed in one.seen.items():
            self.seen.setdefault(revision, []).append(observed)
