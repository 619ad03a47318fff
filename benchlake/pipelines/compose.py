"""Times each step of the `Compose` objects in a PyTorch dataset, and leaves them as they were."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

from benchlake.pipelines.sizes import size_of
from benchlake.pipelines.stage import function_name, numbered

_MAX_DEPTH = 8
_HOLDERS = {"Dataset", "StandardTransform", "Compose"}
_OWN_STAGES = ["read", "collate", "loader"]


class StandIn:
    """Passes for the object that it wraps, also to `isinstance` and to code that sets its attributes."""

    def __init__(self, wrapped: Any, **own: Any) -> None:
        vars(self).update(_wrapped=wrapped, **own)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._wrapped)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self)["_wrapped"], name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._wrapped, name, value)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        """For workers that are spawned."""
        return _rebuilt, (type(self), vars(self))


def _rebuilt(kind: type[StandIn], attributes: dict[str, Any]) -> StandIn:
    stand_in = object.__new__(kind)
    vars(stand_in).update(attributes)
    return stand_in


class _TimedStep(StandIn):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        start = perf_counter()
        result = self._wrapped(*arguments, **options)
        end = perf_counter()
        self._steps.calls.append((self._name, end - start, size_of(result)))
        self._steps.elapsed += perf_counter() - start
        return result


class ComposeSteps:
    def __init__(self, dataset: Any) -> None:
        self.calls: list[tuple[str, float, int]] = []
        """The step, its seconds and the bytes of its result."""
        self.elapsed = 0.0
        """In the calls, and in noting them."""
        self.names: list[str] = []
        self._timed: list[tuple[Any, Any]] = []
        for composes in _composes_by_dataset(dataset, set()):
            taken = list(_OWN_STAGES)  # anew, so datasets that are joined share the stages of equal names
            for compose in composes:
                self._prepare(compose, taken)

    def _prepare(self, compose: Any, taken: list[str]) -> None:
        steps = []
        for step in compose.transforms:
            if _is_compose(step):
                self._prepare(step, taken)
                steps.append(step)
                continue
            name = numbered(function_name(getattr(step, "lambd", step)) or type(step).__name__, taken)
            if name not in self.names:
                self.names.append(name)
            steps.append(_TimedStep(step, _name=name, _steps=self))
        self._timed.append((compose, type(compose.transforms)(steps)))

    def install(self) -> list[Any]:
        """Puts the stand-ins in place, and returns what they replace."""
        originals = [compose.transforms for compose, _ in self._timed]
        for compose, steps in self._timed:
            vars(compose)["transforms"] = steps
        return originals

    @contextmanager
    def installed(self) -> Iterator[None]:
        originals = self.install()
        try:
            yield
        finally:
            for (compose, _), steps in zip(self._timed, originals, strict=True):
                vars(compose)["transforms"] = steps


def _kinds(value: Any) -> set[str]:
    return {kind.__name__ for kind in type(value).__mro__}


def _is_holder(value: Any) -> bool:
    """A dataset needs no base class, only `__getitem__`."""
    is_dataset = hasattr(type(value), "__getitem__") and hasattr(value, "__dict__")
    return is_dataset or bool(_kinds(value) & _HOLDERS)


def _is_compose(value: Any) -> bool:
    """torchvision's, MONAI's, Albumentations' or the user's own."""
    steps = getattr(value, "__dict__", {}).get("transforms") if "Compose" in _kinds(value) else None
    return type(steps) in (list, tuple)


def _composes_by_dataset(holder: Any, seen: set[int], depth: int = 0) -> Iterator[list[Any]]:
    """Also within a `Subset` or `ConcatDataset`."""
    own: list[Any] = []
    inner: list[Any] = []
    for value in getattr(holder, "__dict__", {}).values():
        first = value[0] if type(value) in (list, tuple) and value else None
        is_list_of_holders = bool(_kinds(first) & _HOLDERS)
        for item in value if is_list_of_holders else [value]:
            if _is_holder(item) and id(item) not in seen:
                seen.add(id(item))
                (own if _is_compose(item) else inner).append(item)
    yield own
    for item in inner if depth < _MAX_DEPTH else ():
        yield from _composes_by_dataset(item, seen, depth + 1)
