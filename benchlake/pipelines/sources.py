"""Datasets that start from values."""

import glob
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from benchlake.errors import InputError
from benchlake.pipelines.dataset import Dataset
from benchlake.pipelines.stage import UNKNOWN, Chain, Context, Cursor, Spec, Stage

T = TypeVar("T")
_DTYPES = {int: "int64", float: "float64", bool: "bool", str: "string", bytes: "bytes"}


def _counting(elements_from: Callable[[int], Iterable[Any]], position: int) -> Cursor:
    def run() -> Generator[Any, None, None]:
        nonlocal position
        for element in elements_from(position):
            position += 1
            yield element

    return Cursor(run(), lambda: position)


@dataclass(frozen=True)
class Values(Stage):
    op = "values"
    values: Sequence[Any]

    def open(self, inputs: Chain, context: Context, saved: Any) -> Cursor:
        return _counting(lambda position: self.values[position:], saved or 0)

    def cardinality(self, incoming: int) -> int:
        return len(self.values)

    def spec(self, incoming: Spec) -> Spec:
        specs = set(map(_spec_of, self.values))
        dtypes = {spec.dtype for spec in specs}
        return specs.pop() if len(specs) == 1 else Spec(dtypes.pop() if len(dtypes) == 1 else None)


@dataclass(frozen=True)
class Range(Values):
    op = "range"

    def spec(self, incoming: Spec) -> Spec:
        return Spec("int64", ())


@dataclass(frozen=True)
class ListFiles(Values):
    op = "list_files"


@dataclass(frozen=True)
class FromIterable(Stage):
    op = "iterable"
    make: Callable[[], Iterable[Any]]
    length: int
    result: Spec
    one_pass: bool

    def open(self, inputs: Chain, context: Context, saved: Any) -> Cursor:
        return _counting(lambda position: islice(self.make(), position, None), saved or 0)

    def cardinality(self, incoming: int) -> int:
        return self.length

    def spec(self, incoming: Spec) -> Spec:
        return self.result


@dataclass
class _OnePass:
    iterator: Iterator[Any]
    used: bool = False

    def __call__(self) -> Iterator[Any]:
        if self.used:
            raise RuntimeError(
                "an iterator can be read only once; give from_iterable a function that makes it"
            )
        self.used = True
        return self.iterator


def from_range(start: int, stop: int | None = None, step: int = 1, *, name: str = "") -> Dataset[int]:
    """The integers of Python's `range`."""
    return Dataset((Range(range(0, start, step) if stop is None else range(start, stop, step), name=name),))


def from_values(values: Iterable[T], *, name: str = "") -> Dataset[T]:
    """Values held in memory, such as a list or the rows of an array."""
    return Dataset((Values(tuple(values), name=name),))


def from_iterable(
    source: Iterable[T] | Callable[[], Iterable[T]], *, spec: Spec | None = None, name: str = ""
) -> Dataset[T]:
    """Any iterable, read lazily, or a function that makes one for each pass.

    Restoring a position reads it again up to there, and sharding has every worker read it, so it must
    give the same order each time.
    """
    make: Callable[[], Iterable[T]]
    if isinstance(source, Iterator):
        make = _OnePass(source)
    elif callable(source) and not isinstance(source, Iterable):
        make = source
    else:
        make = lambda: source  # noqa: E731
    stage = FromIterable(make, _length(source), spec or Spec(), isinstance(source, Iterator), name=name)
    return Dataset((stage,))


def list_files(pattern: str | os.PathLike[str], *, name: str = "") -> Dataset[str]:
    """The files that match a glob pattern now, sorted. `**` goes into folders."""
    paths = sorted(filter(os.path.isfile, glob.glob(os.fspath(pattern), recursive=True)))
    if not paths:
        raise InputError(os.fspath(pattern), "no file matches this pattern")
    return Dataset((ListFiles(tuple(paths), name=name),))


def _length(source: object) -> int:
    try:
        return len(source) if isinstance(source, Sized) else UNKNOWN
    except TypeError:  # a loader that has the method, but no length
        return UNKNOWN


def _spec_of(value: object) -> Spec:
    if isinstance(value, np.ndarray | np.generic):
        return Spec(value.dtype.name, value.shape)
    return Spec(_DTYPES[type(value)], ()) if type(value) in _DTYPES else Spec()
