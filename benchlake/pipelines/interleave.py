"""The stage that opens a dataset for each element and reads several of them in turn."""

from collections.abc import Callable, Generator
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from benchlake.pipelines.latency import with_latency
from benchlake.pipelines.stage import UNKNOWN, Chain, Context, Cursor, Spec, Stage, open_chain

_END = object()


@dataclass(frozen=True)
class Interleave(Stage):
    op = "interleave"
    function: Callable[[Any], Any]
    cycle_length: int
    block_length: int
    result: Spec

    def open(self, inputs: Chain, context: Context, saved: Any) -> Cursor:
        cycle = _Cycle(self, inputs, context, saved)
        return Cursor(cycle.run(), cycle.save)

    def inner(self, element: Any) -> Chain:
        dataset = self.function(element)
        if not isinstance(stages := getattr(dataset, "stages", None), tuple):
            raise TypeError(
                f"the function of {self.label} must return a Dataset, not {type(dataset).__name__}"
            )
        return stages

    def cardinality(self, incoming: int) -> int:
        return UNKNOWN if incoming else 0

    def spec(self, incoming: Spec) -> Spec:
        return self.result

    @property
    def label(self) -> str:
        return self.name or self.op  # the stages inside it say what the function does


class _Slot(NamedTuple):
    element: Any
    number: int
    cursor: Cursor


class _Cycle:
    """TensorFlow's order: a dataset that ends gives up its turn, and its slot is filled on the next."""

    _turn: int
    _taken: int
    _opened: int

    def __init__(self, stage: Interleave, inputs: Chain, context: Context, saved: Any) -> None:
        self._stage, self._context = stage, context
        position, slots, self._turn, self._taken, self._opened = saved or (None, {}, 0, 0, 0)
        self._source = open_chain(inputs, context, position)
        self._slots = {turn: self._open(*slot) for turn, slot in slots.items()}

    def save(self) -> Any:
        slots = {turn: (deepcopy(s.element), s.number, s.cursor.save()) for turn, s in self._slots.items()}
        return self._source.save(), slots, self._turn, self._taken, self._opened

    def run(self) -> Generator[Any, None, None]:
        slots = self._slots
        try:
            while True:
                if self._turn not in slots:
                    self._fill()
                if not slots:
                    return
                slot = slots.get(self._turn)
                element = next(slot.cursor.elements, _END) if slot else _END
                if element is _END and slot:
                    slots.pop(self._turn).cursor.close()
                self._taken += 1
                if element is _END or self._taken == self._stage.block_length:
                    self._turn, self._taken = (self._turn + 1) % self._stage.cycle_length, 0
                if element is not _END:
                    yield element
        finally:
            for cursor in (self._source, *(slot.cursor for slot in slots.values())):
                cursor.close()

    def _fill(self) -> None:
        if (element := next(self._source.elements, _END)) is not _END:
            self._slots[self._turn] = self._open(element, self._opened, None)
            self._opened += 1

    def _open(self, element: Any, number: int, position: Any) -> _Slot:
        chain, context = self._stage.inner(element), self._context.fork(number)
        if context.edge:
            chain, context = with_latency(chain), replace(context, scope=f"{context.edge.stage}/")
        return _Slot(element, number, open_chain(chain, context, position))
