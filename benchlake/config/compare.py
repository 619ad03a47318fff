"""The `[compare]` and `[changes]` sections."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Literal, TypeVar

from pydantic import Field, field_validator

from benchlake.config.section import Section
from benchlake.results import FAILED_REQUESTS

Value = TypeVar("Value")
# Stage times and the built-in suite's disk and CPU figures are tight within a run, but drift between
# runs on a shared machine by more than a short history can show.
_BUILT_IN_MIN_CHANGES = {
    "own_time": 0.1,
    "data_wait": 0.1,
    "builtin-*:own_time": 0.75,
    "builtin-checkpoint:*": 0.75,
    "builtin-*:latency": 0.5,
    "builtin-train:*samples_per_second": 0.15,
    "builtin-train:train_*": 0.15,
}
_MORE_FAILED_REQUESTS = 0.01
"""Unlike other thresholds, this is a share of all requests."""


def fits(pattern: str, benchmark: str, metric: str) -> bool:
    """Whether a pattern of `accept` names the benchmark, or that metric of it."""
    return any(pattern == name or fnmatchcase(name, pattern) for name in (benchmark, f"{benchmark}:{metric}"))


def last_match(patterns: Mapping[str, Value], benchmark: str, metric: str, default: Value) -> Value:
    """The value of the last pattern that fits `metric` or `benchmark:metric`."""
    both = f"{benchmark}:{metric}"
    for pattern, value in reversed(list(patterns.items())):
        if (
            pattern in (metric, both)
            or fnmatchcase(metric, pattern)
            or (":" in pattern and fnmatchcase(both, pattern))
        ):
            return value
    return default


class CompareSettings(Section):
    """How two sides are compared."""

    baseline: Literal["level", "previous"] = Field(
        default="level",
        description="The base of each series: its present `level`, or its `previous` side.",
    )
    accept: list[str] = Field(
        default=[],
        description="Benchmark or benchmark:metric patterns whose regressions and changed outputs fail no "
        "gate.",
        examples=[["BM_Checked*"]],
    )
    allow_missing: bool = Field(
        default=False, description="Let a gate pass though the candidate lacks series that the base has."
    )
    ignore_params: list[str] = Field(
        default=[],
        description="Parameters that may differ in `benchlake compare`, and between variants.",
        examples=[["accelerators", "read_threads"]],
    )
    min_change: float = Field(
        default=0.03, ge=0, lt=1, description="Smaller changes fail no gate and send no message; 0.03 is 3%."
    )
    min_changes: dict[str, Annotated[float, Field(ge=0, lt=1)]] = Field(
        default={},
        description="`min_change` by metric or benchmark:metric pattern; the last match wins.",
        examples=[{"instructions": 0.005, "BM_Network*:*": 0.2}],
    )
    alpha: float = Field(
        default=0.05,
        gt=0,
        le=0.5,
        description="The accepted chance of any false verdict of change in one comparison, however many "
        "series it has. Intervals have the confidence 1 - alpha.",
    )
    variants: list[tuple[str, str]] = Field(
        default=[],
        description="Pairs of base and candidate variants that every night compares.",
        examples=[[["gcc", "clang"]]],
    )

    @field_validator("variants")
    @classmethod
    def _two_names(cls, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        if same := [base for base, candidate in pairs if base == candidate]:
            raise ValueError(f'"{same[0]}" is paired with itself')
        return pairs

    def accepting(self, benchmark: str, metric: str) -> str:
        """The first pattern of `accept` that fits; empty if none does."""
        return next((pattern for pattern in self.accept if fits(pattern, benchmark, metric)), "")

    def allowance_of(self, benchmark: str, metric: str) -> float:
        """The points by which a share of failed requests may rise; NaN for any other metric."""
        return 100 * self.min_change_of(benchmark, metric) if metric == FAILED_REQUESTS else float("nan")

    def min_change_of(self, benchmark: str, metric: str) -> float:
        usual = _MORE_FAILED_REQUESTS if metric == FAILED_REQUESTS else self.min_change
        if metric in ("own_time", "data_wait") or benchmark.startswith("builtin-"):
            usual = max(usual, last_match(_BUILT_IN_MIN_CHANGES, benchmark, metric, usual))
        return last_match(self.min_changes, benchmark, metric, usual)


class ChangeSettings(Section):
    """What is done with the changes in a series' history."""

    min_size: float = Field(
        default=0.03, ge=0, description="Sets `compare.min_change`, unless that is given itself."
    )
    too_noisy: float = Field(
        default=0.2, gt=0, description="A series is too noisy if a week of runs would miss a step this large."
    )
