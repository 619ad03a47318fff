"""Latency nodes between the stages of a user's own loader."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from functools import partial
from itertools import chain
from typing import Any, cast

from benchlake.pipelines.edge import Edge

Step = Callable[[Any], Iterable[Any]]


def run_chain(source: Iterable[Any], steps: Sequence[Step], edges: Sequence[Edge]) -> Iterator[Any]:
    """One pass over `source` and through `steps`; `edges` has one edge for each step."""
    for step, edge in zip(steps, edges, strict=True):
        source = watched(edge.set_up(partial(step, source)), edge)
    return iter(source)


def watched(source: Iterable[Any], edge: Edge) -> Iterable[Any]:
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
