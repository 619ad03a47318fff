"""The latency node: what it records about the elements that leave one stage.

A stage's own time is the time spent waiting for its elements, less the time that its inputs were at
work meanwhile. In one thread that is a difference of totals. Across threads the inputs also work while
nobody waits, so there the overlap is measured call by call.
"""

from collections.abc import Callable, Generator, Iterator
from itertools import islice, pairwise
from threading import Lock, get_ident
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

from benchlake.pipelines.histogram import Histogram
from benchlake.pipelines.sizes import SIZERS, WIDTHS, size_of

T = TypeVar("T")
USER_STAGE = "stage"
_END: Any = object()
_BLOCK = 2048
"""The most elements between two rounds of bookkeeping."""
_MARKS = 32


class Mark(NamedTuple):
    elements: int
    waited: float
    own: float


class Edge:
    def __init__(self, stage: str, op: str, parallel: int = 1, background: bool = False) -> None:
        self.stage, self.op, self.parallel, self.background = stage, op, parallel, background
        self.inputs: list[Edge] = []
        self.consumer: Edge | None = None
        self.waits = Histogram()
        self.bytes = 0
        self.feeds_thread = False
        """Another thread asks, in the middle of a call, how long this edge has been busy."""
        self.thread = 0
        """The thread that last asked for an element."""
        self._lock = Lock()
        self._recent: list[float] = []
        self._calls: dict[int, float] = {}
        self._waited = self._ending = self._sizing = self._setup = self._overlap = 0.0
        self._work: float | None = None
        self._marks = [Mark(0, 0.0, 0.0)]
        self._stride = 1

    def add_input(self, edge: "Edge") -> None:
        if edge not in self.inputs:
            self.inputs.append(edge)
            edge.consumer, edge.feeds_thread = self, self.background

    def watch(self, elements: Iterator[T]) -> Generator[T, None, None]:
        """The same elements. Most pass through the inner loop, where every nanosecond shows."""
        clock, recent = perf_counter, self._recent
        kind, width, sizer = None, 0, size_of
        self.note_thread()
        while (element := self._careful_next(elements)) is not _END:
            yield element
            if self.background or self.feeds_thread:
                continue
            start = clock()
            for element in islice(elements, min(self._stride, _BLOCK) - 1):
                recent.append(clock() - start)
                if type(element) is not kind:
                    kind = type(element)
                    width, sizer = WIDTHS.get(kind, 0), SIZERS.get(kind, self._timed_size)
                size = width or (len(element) if kind is str and element.isascii() else sizer(element))
                self.bytes += size
                yield element
                start = clock()
            self._ending += clock() - start

    def note_thread(self) -> None:
        """A user's stage that reads its input from another thread than its own prefetches."""
        if self.consumer and self.consumer.op == USER_STAGE and self.consumer.thread != get_ident():
            self.consumer.background = self.feeds_thread = True

    def set_up(self, build: Callable[[], T]) -> T:
        """Call what builds the stage, which may do its work at once, as `sorted` does."""
        self.thread, start = get_ident(), perf_counter()
        built = build()
        self._setup += perf_counter() - start
        return built

    def record(self, wait: float, size: int, work: float) -> None:
        """Take in an element that was measured elsewhere, such as in another process."""
        self._recent.append(wait)
        self.bytes += size
        self.add_work(work)
        self.settle()

    def add_work(self, seconds: float) -> None:
        """For a stage that measures its own time itself, where its workers run."""
        self._work = (self._work or 0.0) + seconds

    def settle(self) -> None:
        """Move the recent waits into the totals, and now and then mark how far the own time has come."""
        with self._lock:
            recent = self._recent[:]
            del self._recent[: len(recent)]
            self._waited += sum(recent)
            self.waits.add(recent)
        if self.waits.count >= self._marks[-1].elements + self._stride:
            self._marks.append(self._mark())
            if len(self._marks) > _MARKS:
                self._marks = self._marks[::2]
                self._stride *= 2

    def waited(self) -> float:
        """The time spent waiting for all elements so far."""
        return self._waited + sum(self._recent)

    def own(self) -> float:
        if self._work is not None:
            return self._work
        on_inputs = self._overlap if self.background else self._inputs_busy()
        return max(0.0, self.waited() + self._ending + self._setup - on_inputs)

    def copy_waits(self) -> Histogram:
        self.settle()
        copy = Histogram()
        with self._lock:
            copy.merge(self.waits)
        return copy

    def stretches(self, most: int) -> list[Mark]:
        """The run so far in up to `most` successive parts of about equally many elements."""
        self.settle()
        last = self._mark()
        marks = [*(mark for mark in self._marks if mark.elements < last.elements), last]
        count = min(most, len(marks) - 1)
        chosen = [marks[step * (len(marks) - 1) // max(count, 1)] for step in range(count + 1)]
        return [
            Mark(late.elements - early.elements, late.waited - early.waited, max(0.0, late.own - early.own))
            for early, late in pairwise(chosen)
        ]

    def _mark(self) -> Mark:
        return Mark(self.waits.count, self.waited(), self.own())

    def _careful_next(self, elements: Iterator[T]) -> Any:
        self.thread = thread = get_ident()
        inputs_before = self._inputs_busy()
        self._calls[thread] = start = perf_counter()
        try:
            element = next(elements, _END)
        finally:
            with self._lock:
                end = perf_counter()
                del self._calls[thread]
                self._ending += end - start
        self._overlap += min(end - start, max(0.0, self._inputs_busy() - inputs_before))
        if element is _END:
            return element
        size = size_of(element)
        with self._lock:
            self._ending -= end - start
            self._recent.append(end - start)
            self.bytes += size
        self.settle()
        self._sizing += perf_counter() - end
        return element

    def _timed_size(self, element: object) -> int:
        """Walking a large batch takes time that the next stage must not be blamed for."""
        start = perf_counter()
        size = size_of(element)
        self._sizing += perf_counter() - start
        return size

    def _inputs_busy(self) -> float:
        return sum(edge._busy() for edge in tuple(self.inputs))

    def _busy(self) -> float:
        """How long this edge has kept its callers, calls under way included."""
        with self._lock:
            under_way = sum(perf_counter() - start for start in tuple(self._calls.values()))
            return self.waited() + self._ending + self._sizing + under_way
