"""The small records that pass between the stages of a collection: one pass of a flow over its sources."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

CollectionKind = Literal["run", "backfill", "fingerprint"]
FailureKind = Literal["unreadable", "missing", "failed", "timeout", "silent"]


@dataclass(frozen=True)
class Failure:
    """A source that gave no usable result."""

    source: str
    kind: FailureKind
    reason: str
    log: str = ""
    """Path of the kept log or input, within the lake."""
    machine: str = ""
    """Filled in when its collection is closed."""

    def __str__(self) -> str:
        return f"{self.source}: {self.reason}"

    @property
    def place(self) -> str:
        """`kernels on node-1`."""
        return f"{self.source} on {self.machine}" if self.machine else self.source


@dataclass(frozen=True)
class Skipped:
    """An input that was passed over without being a failure."""

    source: str
    kind: Literal["duplicate", "withdrawn", "pruned", "waiting", "unrecognised"]
    reason: str
    run_id: str = ""


@dataclass(frozen=True)
class Output:
    """A file or folder that one execution of a command (or of the built-in suite) wrote."""

    path: str
    source: str
    """The name of the configured source."""
    execution: str
    """Unique to the execution, so that equal numbers measured twice are two runs."""
    started_at: datetime
    labels: dict[str, str] = field(default_factory=dict)
    """What the measurement itself decides: `variant` and `versus` of a base and candidate pair."""
    environment: dict[str, str] = field(default_factory=dict)
    info: dict[str, str] = field(default_factory=dict)
    log: str = ""
    """Path of the execution's log on this machine, with secrets already removed."""


@dataclass
class Collection:
    """What one collection did. The lake keeps it, so that its summary can be drawn again."""

    night_id: str
    started_at: datetime
    kind: CollectionKind = "run"
    run_ids: list[str] = field(default_factory=list)
    """The runs that it added or replaced, or took over from a collection that broke off."""
    side_ids: list[str] = field(default_factory=list)
    """The sides that its summary is about: the newest of each track that it brought or, when it
    brought nothing new, that it met again. Also the sides that it took over by measuring them again."""
    failures: list[Failure] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    shard: int = 0
    shards: int = 1
    missing_shards: list[int] = field(default_factory=list)
    stored_at: datetime | None = None
    """When its last run was complete."""
    finished: bool = True
    """False until its runs were judged and published."""
    machine: str = ""
    """The one that collected, by its label."""
    at: datetime | None = None
    """The time that was given for its runs."""

    @property
    def nothing_worked(self) -> bool:
        """Sources failed, and no other gave a result, whether new or known."""
        return bool(self.failures) and not (self.run_ids or self.side_ids)
