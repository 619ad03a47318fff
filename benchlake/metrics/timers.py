"""Context managers (and decorators) that time a real checkpoint. One that raises records nothing."""

import glob
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar

from benchlake.metrics.catalogue import (
    async_checkpoint_write_duration,
    checkpoint_bytes,
    checkpoint_read_duration,
    checkpoint_shards_written,
    checkpoint_size,
    checkpoint_write_duration,
    training_time_saved,
    unsaved_transfers,
)
from benchlake.metrics.cells import KEPT_VALUES, Histogram, Metric, Transfer
from benchlake.metrics.ranks import this_rank

Location = str | os.PathLike[str]
Pending = TypeVar("Pending")
_NO_SHARDS = (".index", ".json", ".pb", ".metadata")
_LONGEST_RECORDING = 60
_last_write_ended = time.perf_counter_ns()
_watched: dict[threading.Event, Any] = {}
"""The future of each write in the background, until it is recorded."""
_EXECUTORS = "torch.distributed.checkpoint._async_executor"
_open_write: "ContextVar[CheckpointWrite | None]" = ContextVar("open_write", default=None)
"""The timed block that this thread is in. It gets the future of each `dcp.async_save`."""


@contextmanager
def time_checkpoint_read(api_label: str, path: Location | None = None) -> Iterator[None]:
    """`path` is the file, folder or TensorFlow prefix being read; it gives bytes a second."""
    this_rank()
    start = time.perf_counter_ns()
    yield
    microseconds = (time.perf_counter_ns() - start) / 1000
    checkpoint_read_duration.add(api_label, microseconds=microseconds)
    if path is not None:
        _record_transfer(checkpoint_read_duration, api_label, microseconds, path, _sizes(path))


class CheckpointWrite:
    """What `time_checkpoint_write` gives to its block."""

    def __init__(self) -> None:
        self._future: Any = None

    def until(self, pending: Pending) -> Pending:
        """The write goes on until this future is done: what `dcp.async_save` or an executor returned."""
        self._future = getattr(pending, "upload_completion", pending)
        return pending


@contextmanager
def time_checkpoint_write(
    api_label: str, path: Location | None = None, *, asynchronous: bool = False
) -> Iterator[CheckpointWrite]:
    """`path` is the file, folder or TensorFlow prefix being written; its size is recorded too.

    If the block only starts the write, pass its future to `until`. Or pass `asynchronous` in the thread
    that writes while training goes on.
    """
    this_rank()
    write, start = CheckpointWrite(), time.perf_counter_ns()
    _listen_to_executors()
    token = _open_write.set(write)
    try:
        yield write
    finally:
        _open_write.reset(token)
    end = time.perf_counter_ns()
    if write._future is not None:
        checkpoint_write_duration.add(api_label, microseconds=(end - start) / 1000)  # training was held up
        _record_when_done(write._future, api_label, path, start)
    else:
        histogram = async_checkpoint_write_duration if asynchronous else checkpoint_write_duration
        _record_write(histogram, api_label, path, start, end)


def _listen_to_executors() -> None:
    """`async_save` is often imported by name, but it always hands the write to one of these."""
    base = getattr(sys.modules.get(_EXECUTORS), "_AsyncCheckpointExecutor", None)
    for executor in base.__subclasses__() if base else ():
        execute = vars(executor).get("execute_save")
        if execute and not hasattr(execute, "tells_benchlake"):
            executor.execute_save = _telling(execute)


def _telling(execute: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(execute)
    def execute_save(*arguments: Any, **options: Any) -> Any:
        future = execute(*arguments, **options)
        if write := _open_write.get():
            write.until(future)
        return future

    vars(execute_save)["tells_benchlake"] = True
    return execute_save


def _record_when_done(future: Any, api_label: str, path: Location | None, start: int) -> None:
    recorded = threading.Event()
    _watched[recorded] = future

    def record(_: object) -> None:
        end = time.perf_counter_ns()
        try:
            with suppress(BaseException):  # its owner gets the error, which in PyTorch is no Exception
                future.result() if hasattr(future, "result") else future.wait()
                _record_write(async_checkpoint_write_duration, api_label, path, start, end)
        finally:
            del _watched[recorded]
            recorded.set()

    future.add_done_callback(record)


def settle() -> None:
    """A future wakes its waiter before it runs its callbacks, so a finished write may not be recorded yet."""
    for recorded, future in list(_watched.items()):
        if future.done():
            recorded.wait(_LONGEST_RECORDING)


def _record_write(histogram: Histogram, api_label: str, path: Location | None, start: int, end: int) -> None:
    global _last_write_ended
    sizes = {} if path is None else _sizes(path)
    with Metric.lock:
        histogram.add(api_label, microseconds=(end - start) / 1000)
        training_time_saved.increment(api_label, by=max(end - _last_write_ended, 0) // 1000)
        _last_write_ended = max(end, _last_write_ended)
        if path is None or not any(sizes.values()):
            return
        # TensorFlow's label is in kB, each file rounded to the nearest 100, halves down.
        checkpoint_size.increment(api_label, sum((n // 1000 + 49) // 100 * 100 for n in sizes.values()))
        checkpoint_bytes._add((api_label,), sum(sizes.values()))
        checkpoint_shards_written.increment(by=_shards(sizes))
        _record_transfer(histogram, api_label, (end - start) / 1000, path, sizes)


def _record_transfer(
    histogram: Histogram, api_label: str, microseconds: float, path: Location, sizes: dict[str, int]
) -> None:
    place, size = os.path.abspath(path), sum(sizes.values())
    with Metric.lock:
        if size and len(unsaved_transfers) < KEPT_VALUES:
            transfer = Transfer(histogram.name, str(api_label), microseconds, place, size, _shards(sizes))
            unsaved_transfers.append(transfer)


def _shards(sizes: dict[str, int]) -> int:
    return sum(not file.endswith(_NO_SHARDS) for file in sizes)


def _sizes(path: Location) -> dict[str, int]:
    sizes = {}
    for file in _files(os.fspath(path)):
        with suppress(OSError):  # a checkpoint manager may already be deleting it
            sizes[file] = os.path.getsize(file)
    return sizes


def _files(path: str) -> list[str]:
    if os.path.isdir(path):
        return [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names]
    if os.path.exists(path):
        return [path]
    return [f"{path}.index", *glob.glob(f"{glob.escape(path)}.data-*-of-*")]


def _restart_clock() -> None:
    global _last_write_ended
    _last_write_ended = time.perf_counter_ns()
    _watched.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_clock)
