"""Counters, histograms and gauges: one cell for each combination of label values."""

import collections
import math
import random
import threading
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from typing import ClassVar, Generic, NamedTuple, TypeVar

LIMITS = tuple(1000 * 1.5**power for power in range(41))
"""TensorFlow's bucket limits, in microseconds."""
KEPT_VALUES = 10_000
"""Exact values kept for each cell between two snapshots; beyond that, a uniform sample of them."""

Labels = tuple[str, ...]
Cell = TypeVar("Cell")
_chance = random.Random()  # our own, so that recording never disturbs a seeded training run


class Transfer(NamedTuple):
    """A timed checkpoint whose files were found."""

    histogram: str
    api_label: str
    microseconds: float
    path: str
    bytes: int
    shards: int


@dataclass
class Distribution:
    """What a histogram's cell has seen."""

    count: int = 0
    sum: float = 0.0
    slots: collections.Counter[int] = field(default_factory=collections.Counter)
    """Slot 2i lies just below limit i, and slot 2i + 1 is the limit itself: TensorFlow counts such a value
    in the bucket above and Prometheus in the one below."""
    values: list[float] = field(default_factory=list)

    def add(self, value: float, keep: bool) -> None:
        self.count += 1
        self.sum += value
        self.slots[bisect_left(LIMITS, value) + bisect_right(LIMITS, value)] += 1
        if keep and len(self.values) < KEPT_VALUES:
            self.values.append(value)
        elif keep and (index := _chance.randrange(self.count)) < KEPT_VALUES:
            self.values[index] = value

    def merge(self, other: "Distribution") -> None:
        self.count += other.count
        self.sum += other.sum
        self.slots.update(other.slots)
        self.values += other.values


class Metric(Generic[Cell]):
    # Re-entrant, because a signal handler may write a checkpoint while its own thread holds the lock.
    lock: ClassVar[threading.RLock] = threading.RLock()

    def __init__(self, name: str, description: str, labels: Labels = (), unit: str = "") -> None:
        self.name, self.description, self.labels, self.unit = name, description, labels, unit
        self._total: dict[Labels, Cell] = {}
        self._unsaved: dict[Labels, Cell] = {}

    def _key(self, labels: tuple[object, ...]) -> Labels:
        if len(labels) != len(self.labels):
            raise TypeError(f"{self.name} takes the labels ({', '.join(self.labels)}), not {labels!r}")
        return tuple(map(str, labels))

    def _checked(self, value: float) -> float:
        if not 0 <= value < math.inf:
            raise ValueError(f"{self.name} takes a finite number that is not negative, not {value!r}")
        return value if type(value) is int else float(value)  # NumPy's numbers are not JSON


class Counter(Metric[float]):
    def increment(self, *labels: object, by: float = 1) -> None:
        key, step = self._key(labels), self._checked(by)
        with Metric.lock:
            for cells in (self._total, self._unsaved):
                cells[key] = cells.get(key, 0) + step

    def value(self, *labels: object) -> float:
        return self._total.get(self._key(labels), 0)


class Histogram(Metric[Distribution]):
    def add(self, *labels: object, microseconds: float) -> None:
        self._add(labels, microseconds)

    def _add(self, labels: tuple[object, ...], amount: float) -> None:
        key, value = self._key(labels), self._checked(amount)
        with Metric.lock:
            self._total.setdefault(key, Distribution()).add(value, keep=False)
            self._unsaved.setdefault(key, Distribution()).add(value, keep=True)

    def count(self, *labels: object) -> int:
        return self._total.get(self._key(labels), Distribution()).count

    def sum(self, *labels: object) -> float:
        return self._total.get(self._key(labels), Distribution()).sum

    def buckets(self, *labels: object) -> list[tuple[float, int]]:
        """Each upper limit with the count below it and at or above the one before, as in TensorFlow."""
        with Metric.lock:
            slots = self._total.get(self._key(labels), Distribution()).slots
            return [(limit, slots[2 * i - 1] + slots[2 * i]) for i, limit in enumerate((*LIMITS, math.inf))]


class Gauge(Metric[str]):
    def set(self, text: str) -> None:
        with Metric.lock:
            self._total[()] = self._unsaved[()] = str(text)

    def value(self) -> str:
        return self._total.get((), "")
