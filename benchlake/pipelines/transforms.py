"""The stages that work on their input's elements in the caller's thread."""

from collections.abc import Callable, Generator
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice
from random import Random
from typing import Any

from benchlake.pipelines.stage import INFINITE, UNKNOWN, Chain, Context, Cursor, Spec, Stage, open_chain

Elements = Generator[Any, None, None]


@dataclass(frozen=True)
class Map(Stage):
    op = "map"
    function: Callable[[Any], Any]
    result: Spec

    def open(self, inputs: Chain, context: Context, saved: Any) -> Cursor:
        source = open_chain(inputs, context, saved)
        function = self.function
        return Cursor((function(element) for element in source.elements), source.save, source)

    def spec(self, incoming: Spec) -> Spec:
        return self.result


@dataclass(frozen=True)
class Filter(Stage):
    op = "filter"
    function: Callable[[Any], object]

    def open(self, inputs: Chain, context: Context, saved: Any) -> Cursor:
        source = open_chain(inputs, context, saved)
        keep = self.function
        return Cursor((element for element in source.elements if keep(element)), source.save, source)

    def cardinality(self, incoming: int) -> int:
        return UNKNOWN if incoming else 0


@dataclass(frozen=True)
class Shuffle(Stage):
    op = "shuffle"
    size: int
    seed: int | None

    def open(self, inputs: Chain, context: Context, saved: Any) -> Cursor:
        random = Random(f"{context.entropy if self.seed is None else self.seed} {context.epochs}")
        position, buffer, generator = saved or (None, [], random.getstate())
        random.setstate(generator)
        source = open_chain(inputs, context.fork(self.op), position)

        def run() -> Elements:
            with source as elements:
                while True:
                    buffer.extend(islice(elements, self.size - len(buffer)))
                    if not buffer:
                        return
                    chosen = random.randrange(len(buffer))
                    buffer[chosen], buffer[-1] = buffer[-1], buffer[chosen]
                    yield buffer.pop()

        return Cursor(run(), lambda: (source.save(), deepcopy(buffer), random.getstate()))


@dataclass(frozen=True)
class Batch(Stage):
    op = "batch"
    size: int
    drop_remainder: bool

    def open(self, inputs: Chain, context: Context, saved: Any) -> Cursor:
        source = open_chain(inputs, context, saved)
        least = self.size if self.drop_remainder else 1

        def run() -> Elements:
            with source as elements:
                while len(batch := list(islice(elements, self.size))) >= least:
                    yield batch

        return Cursor(run(), source.save)

    def cardinality(self, incoming: int) -> int:
        if incoming < 0:
            return incoming
        return incoming // self.size if self.drop_remainder else -(-incoming // self.size)

    def spec(self, incoming: Spec) -> Spec:
        if incoming.shape is None:
            return incoming
        return Spec(incoming.dtype, (self.size if self.drop_remainder else None, *incoming.shape))


@dataclass(frozen=True)
class Repeat(Stage):
    op = "repeat"
    count: int | None

    def open(self, inputs: Chain, context: Context, saved: Any) -> Cursor:
        def open_epoch(epoch: int, position: Any) -> Cursor:
            return open_chain(inputs, replace(context, epochs=(*context.epochs, epoch)), position)

        epoch, empty, position = saved or (0, True, None)
        source = open_epoch(epoch, position)

        def run() -> Elements:
            nonlocal epoch, empty, source
            while self.count != 0:
                with source as elements:
                    for element in elements:
                        empty = False
                        yield element
                if epoch + 1 == self.count or (empty and self.count is None):
                    return
                epoch, empty, source = epoch + 1, True, open_epoch(epoch + 1, None)

        return Cursor(run(), lambda: (epoch, empty, source.save()))

    def cardinality(self, incoming: int) -> int:
        if incoming == 0 or self.count == 0:
            return 0
        if incoming < 0:
            return incoming
        return INFINITE if self.count is None else incoming * self.count


@dataclass(frozen=True)
class Take(Stage):
    op = "take"
    count: int

    def open(self, inputs: Chain, context: Context, saved: Any) -> Cursor:
        taken, position = saved or (0, None)
        source = open_chain(inputs, context, position)

        def run() -> Elements:
            nonlocal taken
            with source as elements:
                for element in islice(elements, self.count - taken):
                    taken += 1
                    yield element

        return Cursor(run(), lambda: (taken, source.save()))

    def cardinality(self, incoming: int) -> int:
        if incoming == INFINITE or self.count == 0:
            return self.count
        return min(incoming, self.count)


@dataclass(frozen=True)
class Shard(Stage):
    op = "shard"
    workers: int
    index: int

    def open(self, inputs: Chain, context: Context, saved: Any) -> Cursor:
        seen, position = saved or (0, None)
        # All workers must deal from one order, so a shuffle before this stage may not draw its own.
        source = open_chain(inputs, replace(context, entropy=self.op), position)

        def run() -> Elements:
            nonlocal seen
            with source as elements:
                for element in elements:
                    seen += 1
                    if (seen - 1) % self.workers == self.index:
                        yield element

        return Cursor(run(), lambda: (seen, source.save()))

    def cardinality(self, incoming: int) -> int:
        return incoming if incoming < 0 else len(range(self.index, incoming, self.workers))
