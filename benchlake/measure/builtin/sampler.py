"""Samples disks and processors while a run lasts, as `iostat -x` would."""

import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from threading import Event, Lock, Thread
from typing import Any, NamedTuple

import psutil

_INTERVAL = 0.05
_MOST_READINGS = 2000
_TICK = timedelta(microseconds=1)


class _Counters(NamedTuple):
    at: datetime
    clock: float
    disks: dict[str, Any]
    cpu: dict[str, float]
    is_boundary: bool = False


class Sampler:
    def __init__(self) -> None:
        self._readings: list[_Counters] = []
        self._interval, self._lock = _INTERVAL, Lock()

    @property
    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """`io_devices` and `io_cpu`."""
        readings = self._readings
        used = [name for name, disk in readings[-1].disks.items() if disk != readings[0].disks.get(name)]
        devices, processors = [], []
        for report, (early, late) in enumerate(pairwise(readings)):
            key = {"host": platform.node(), "report": report, "at": late.at}
            for name in used:
                if name in early.disks and name in late.disks:
                    change = _change(early.disks[name]._asdict(), late.disks[name]._asdict())
                    devices.append({**key, "device": name, **_disk(change, late.clock - early.clock)})
            if shares := _cpu(_change(early.cpu, late.cpu)):
                processors.append({**key, **shares})
        return {"io_devices": devices, "io_cpu": processors}

    @contextmanager
    def phase(self) -> Iterator[dict[str, datetime]]:
        """Gives a phase's `started_at` and `ended_at`, and lets no report reach across either."""
        self._cut()
        window = {"started_at": datetime.now(UTC) + _TICK}
        yield window
        window["ended_at"] = datetime.now(UTC)
        self._cut(window["ended_at"] - _TICK)  # a report belongs to the phase in which it ends

    def _cut(self, at: datetime | None = None) -> None:
        with self._lock:
            reading = _read()
            # A sliver of an interval would give wild rates, so it joins the one before.
            if self._is_recent(reading.clock) and not self._readings[-1].is_boundary:
                self._readings.pop()
            self._readings.append(reading._replace(at=at or reading.at, is_boundary=True))

    def _is_recent(self, clock: float) -> bool:
        return bool(self._readings) and clock - self._readings[-1].clock < self._interval / 2

    def _watch(self, done: Event) -> None:
        while not done.wait(self._interval):
            with self._lock:
                if self._readings and not self._is_recent(time.perf_counter()):
                    self._readings.append(_read())
                if sum(not reading.is_boundary for reading in self._readings) > _MOST_READINGS:
                    self._thin_out()

    def _thin_out(self) -> None:
        """The counters are cumulative, so nothing is lost."""
        self._readings = [one for at, one in enumerate(self._readings) if one.is_boundary or at % 2 == 0]
        self._interval *= 2


@contextmanager
def sampling() -> Iterator[Sampler]:
    sampler, done = Sampler(), Event()
    thread = Thread(target=sampler._watch, args=(done,), daemon=True)
    thread.start()
    try:
        yield sampler
    finally:
        done.set()
        thread.join()


def _read() -> _Counters:
    try:
        disks = psutil.disk_io_counters(perdisk=True)
    except (NotImplementedError, OSError, ValueError):  # some sandboxes show no disks
        disks = {}
    return _Counters(datetime.now(UTC), time.perf_counter(), disks, psutil.cpu_times()._asdict())


def _change(early: dict[str, float], late: dict[str, float]) -> dict[str, float]:
    return {name: max(0.0, late[name] - early[name]) for name in late}


def _disk(change: dict[str, float], seconds: float) -> dict[str, Any]:
    """The kernel counts times in milliseconds."""
    row: dict[str, Any] = {"queue_length": (change["read_time"] + change["write_time"]) / 1000 / seconds}
    for way in ("read", "write"):
        requests = change[f"{way}_count"]
        row[f"{way}_bytes_per_second"] = change[f"{way}_bytes"] / seconds
        row[f"{way}s_per_second"] = requests / seconds
        row[f"{way}_wait"] = change[f"{way}_time"] / 1000 / requests if requests else None
    if "busy_time" in change:
        row["busy"] = min(100.0, change["busy_time"] / 10 / seconds)
    return row


def _cpu(change: dict[str, float]) -> dict[str, Any]:
    parts = {
        "user": ("user", "nice"),
        "system": ("system", "irq", "softirq"),
        **{name: (name,) for name in ("iowait", "steal", "idle")},
    }
    times = {name: sum(change.get(field, 0.0) for field in fields) for name, fields in parts.items()}
    total = sum(times.values())
    return {name: 100 * spent / total for name, spent in times.items()} if total else {}
