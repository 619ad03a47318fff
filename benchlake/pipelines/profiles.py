"""One call that profiles a dataset or a user's own loader while it is used."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from datetime import UTC, datetime
from functools import partial
from inspect import GEN_CLOSED, getgeneratorstate, isroutine
from itertools import chain
from pathlib import Path
from typing import Any, Generic, TypeVar, cast, overload

from benchlake.pipelines.dataset import Dataset, DatasetIterator, add_latency
from benchlake.pipelines.edge import USER_STAGE, Edge
from benchlake.pipelines.saving import RESOLUTION, own_time_series, write_saved
from benchlake.pipelines.stage import function_name, numbered
from benchlake.pipelines.tally import Tally, in_order, tally, to_rows
from benchlake.pipelines.tf_dataset import timed_tf_dataset
from benchlake.pipelines.torch_loader import TimedLoader, is_data_loader
from benchlake.pipelines.training_steps import TrainingSteps
from benchlake.plumbing.units import format_value
from benchlake.results import Saved, SavedSeries
from benchlake.tables.pipelines import EdgeLatency

T = TypeVar("T")
Step = Callable[[Any], Iterable[Any]]


class Profile(Generic[T]):
    """Yields what the loader yields, and records every edge meanwhile. Passes add up."""

    def __init__(self, source: Iterable[Any], steps: Sequence[tuple[str, Step]], name: str) -> None:
        self.name = name
        self._source = source
        self._started_at = datetime.now(UTC)
        self._measured, self._output = _instrument(source)
        self._training = TrainingSteps()
        self._steps: list[tuple[Step, Edge]] = []
        taken = [edge.stage for edge in in_order(self._output)]
        for label, step in steps:
            edge = Edge(numbered(label, taken), USER_STAGE)
            edge.add_input(self._output)
            self._steps.append((step, edge))
            self._output = edge

    def __iter__(self) -> Iterator[T]:
        source = self._measured
        for step, edge in self._steps:
            source = _watched(edge.set_up(partial(step, source)), edge)
        elements = iter(source)
        return self._training.watch(elements) if isinstance(self._measured, TimedLoader) else elements

    def __getattr__(self, name: str) -> Any:
        """The loader's attributes, such as `dataset` and `sampler`. Its methods would go past the timing."""
        if name.startswith("_") or isroutine(found := getattr(self._source, name)):
            raise AttributeError(f"a profile has no attribute {name!r}")
        return found

    def __len__(self) -> int:
        if self._steps or not isinstance(self._source, Sized):
            raise TypeError("this loader has no length")
        return len(self._source)

    def __bool__(self) -> bool:
        return True

    def rows(self) -> list[EdgeLatency]:
        """The edges so far, from source to output, with the columns of the `latencies` table."""
        return to_rows(self.name, self._tallies())

    @property
    def bottleneck(self) -> str | None:
        """The slow stage; None before anything ran."""
        return next((row["stage"] for row in self.rows() if row["bottleneck"]), None)

    @property
    def data_wait(self) -> float | None:
        """Of a DataLoader: the share of the training steps' time that went on waiting for their batches."""
        return self._training.share

    def data_waits(self) -> list[float]:
        """The same for each step."""
        return self._training.shares

    def save(self, path: str | os.PathLike[str], *, resolution: float = RESOLUTION) -> Path:
        """Write a result that `benchlake run` collects: to a `.json` file, else to a new file in that folder.

        In the watched series, an own time below `resolution` seconds for each element counts as that.
        """
        target = Path(path)
        if target.suffix.lower() != ".json":
            stem = re.sub(r"[^\w-]+", "-", self.name)[:80]
            target /= f"profile-{stem}-{datetime.now(UTC):%Y%m%dT%H%M%S}-{os.urandom(4).hex()}.json"
        write_saved(self._saved(resolution), target)
        return target

    def __str__(self) -> str:
        row = next((row for row in self.rows() if row["bottleneck"]), None)
        if row is None:
            return f"{self.name}: nothing was measured yet"
        cost = f"{format_value(row['own_mean'], 's')} an element, {row['share']:.0%} of the work"
        waiting = (
            "" if self.data_wait is None else f"; training waits for data {self.data_wait:.0%} of the time"
        )
        return f"{self.name}: the slow stage is {row['stage']}, {cost}{waiting}"

    def _tallies(self) -> list[Tally]:
        edges = in_order(self._output)
        for edge in edges:
            edge.refresh()
        return [tally(edge) for edge in edges]

    def _saved(self, resolution: float) -> Saved:
        tallies = self._tallies()
        if not tallies[-1].waits.count:
            raise ValueError(f"no element has left the pipeline {self.name}, so there is nothing to save")
        waits = [part.waited / part.elements for part in tallies[-1].stretches]
        series = [
            SavedSeries(self.name, "latency", waits, "s", "lower"),
            *own_time_series(self.name, tallies, resolution),
        ]
        if shares := self._training.percentages():
            series.append(SavedSeries(self.name, "data_wait", shares, "%", "lower"))
        tables = {"latencies": to_rows(self.name, tallies)}
        return Saved(self._started_at, series, tables, config={"own_time_resolution": f"{resolution:g}"})


class _IteratorProfile(Profile[T]):
    """Of an iterator, which `next` works on, and which may start anew when it is iterated again."""

    _pass: Any = None

    def __iter__(self) -> Iterator[T]:
        # Stages may hold elements, so a loop that was left goes on with the same ones.
        has_stages_open = self._steps and self._pass
        if not has_stages_open or getgeneratorstate(self._pass) == GEN_CLOSED:
            self._measured = _watched(self._source, in_order(self._output)[0])
            self._pass = super().__iter__()
        return cast(Iterator[T], self._pass)

    def __next__(self) -> T:
        return next(self._pass or iter(self))


@overload
def profile(source: Iterable[T], /, *, name: str = ...) -> Profile[T]: ...
@overload
def profile(source: Iterable[Any], /, *stages: Step | tuple[str, Step], name: str = ...) -> Profile[Any]: ...
def profile(
    source: Iterable[Any], /, *stages: Step | tuple[str, Step], name: str = "pipeline"
) -> Profile[Any]:
    """Wrap a `Dataset`, a PyTorch DataLoader, a tf.data dataset or any iterable, and the stages after it.

    A stage is a function from an iterable to an iterable, or a pair of a name and such a function:
    `batch(decode(read()))` becomes `profile(read(), decode, batch)`.
    """
    if not isinstance(source, Iterable) and not hasattr(source, "__getitem__"):
        raise TypeError(f"profile needs an iterable, not {type(source).__name__}")
    steps = [
        stage if isinstance(stage, tuple) else (function_name(stage) or "stage", stage) for stage in stages
    ]
    if wrong := [type(step).__name__ for _, step in steps if not callable(step)]:
        raise TypeError(f"a stage must be a function that takes the previous one, not {wrong[0]}")
    return (_IteratorProfile if isinstance(source, Iterator) else Profile)(source, steps, name)


def _instrument(source: Iterable[Any]) -> tuple[Iterable[Any], Edge]:
    """`source` with its latency nodes, and the edge that leaves it."""
    if isinstance(source, Dataset):
        passes = _Passes(add_latency(source))
        return passes, passes.output
    if is_data_loader(source):
        loader = TimedLoader(source)
        return loader, loader.output
    if dataset := timed_tf_dataset(source):
        return dataset, dataset.output
    is_tensorflow = type(source).__module__.startswith("tensorflow")
    name = "tf.data" if is_tensorflow else getattr(source, "__name__", "source")
    edge = Edge("source" if name.startswith("<") else name, "source")
    return _watched(source, edge), edge


class _Passes:
    def __init__(self, dataset: Dataset[Any]) -> None:
        self._dataset = dataset
        self._edges: dict[str, Edge] = {}
        iter(self)  # lays out the edges; nothing is read until an element is asked for
        self.output = self._edges[dataset.stages[-1].name]

    def __iter__(self) -> DatasetIterator[Any]:
        return DatasetIterator(self._dataset, self._edges)


def _watched(source: Iterable[Any], edge: Edge) -> Iterable[Any]:
    """An iterator for an iterator, and what can be read again stays so."""
    if isinstance(source, Iterator):
        return _one_pass(source, edge)
    return (_WatchedCollection if isinstance(source, Sized) else _Watched)(source, edge)


class _Watched:
    def __init__(self, source: Iterable[Any], edge: Edge) -> None:
        self._source, self._edge = source, edge

    def __iter__(self) -> Iterator[Any]:
        return _one_pass(self._source, self._edge)


class _WatchedCollection(_Watched):
    def __len__(self) -> int:
        return len(cast(Sized, self._source))


def _one_pass(source: Iterable[Any], edge: Edge) -> Iterator[Any]:
    # `chain` starts the source within the first timed call, and never asks again after its end, which
    # would restart some loaders.
    return edge.watch(chain.from_iterable([source]))
