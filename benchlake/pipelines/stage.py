"""What every stage of a dataset is: a frozen description that opens a cursor on its inputs."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any, ClassVar, NamedTuple

from benchlake.pipelines.edge import Edge

INFINITE = -1
UNKNOWN = -2
"""The cardinalities that are no count, with TensorFlow's values."""


class Spec(NamedTuple):
    """The type and shape of a dataset's elements. None stands for what is not known."""

    dtype: str | None = None
    shape: tuple[int | None, ...] | None = None


@dataclass(frozen=True)
class Context:
    """What a stage learns from those after it."""

    entropy: str
    """Stands in for a missing seed. It is saved with the position, so later epochs resume exactly too."""
    edges: dict[str, Edge]
    epochs: tuple[int, ...] = ()
    edge: Edge | None = None
    """The latency node that follows, if there is one."""
    scope: str = ""
    """What the tags of a dataset inside an interleave start with."""

    def fork(self, branch: object) -> "Context":
        return replace(self, entropy=f"{self.entropy}/{branch}")


@dataclass(frozen=True)
class Cursor:
    """A stage at work. `with cursor as elements` releases its files and threads afterwards."""

    elements: Generator[Any, None, None]
    save: Callable[[], Any]
    """The position, from which `Stage.open` goes on. It shares nothing that changes later."""
    wrapped: "Cursor | None" = None

    def close(self) -> None:
        self.elements.close()
        if self.wrapped:
            self.wrapped.close()

    def __enter__(self) -> Iterator[Any]:
        return self.elements

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(frozen=True)
class Stage:
    op: ClassVar[str]
    name: str = field(default="", kw_only=True)

    def open(self, inputs: "Chain", context: Context, saved: Any) -> Cursor:
        """Start at the position `saved`, or at the beginning if that is None."""
        raise NotImplementedError

    def cardinality(self, incoming: int) -> int:
        return incoming

    def spec(self, incoming: Spec) -> Spec:
        return incoming

    def outline(self) -> str:
        """The kind and numbers of the stage, which a saved position must share."""
        numbers = (f"{name}={value}" for name, value in vars(self).items() if isinstance(value, int | range))
        return f"{self.op}({', '.join(numbers)})"

    @property
    def label(self) -> str:
        function = function_name(getattr(self, "function", None))
        return self.name or (f"{self.op}({function})" if function else self.op)


Chain = tuple[Stage, ...]
"""Stages from the source to the output."""


def open_chain(chain: Chain, context: Context, saved: Any) -> Cursor:
    return chain[-1].open(chain[:-1], context, saved)


def function_name(function: object) -> str:
    """A name that is the same in every process; empty for a lambda."""
    while isinstance(function, partial):
        function = function.func
    name = getattr(function, "__name__", type(function).__name__) if function is not None else ""
    return "" if name.startswith("<") else name


def numbered(name: str, taken: list[str]) -> str:
    """The name, with a number if it is among the `taken`, to which it is added: `map`, `map#2`."""
    candidates = (name if number == 1 else f"{name}#{number}" for number in count(1))
    taken.append(next(candidate for candidate in candidates if candidate not in taken))
    return taken[-1]
