"""The payload of an element, in bytes."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from operator import attrgetter
from typing import Any

import numpy as np

WIDTHS: dict[type, int] = {int: 8, float: 8, complex: 16, bool: 1}
"""Python's numbers count as the tensors that they would become."""
_BASES: tuple[Any, ...] = (str, bytes, int, float)


def text_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


SIZERS: dict[type, Callable[[Any], int]] = {
    bytes: len,
    bytearray: len,
    str: text_size,
    np.ndarray: attrgetter("nbytes"),
}
"""The types whose size costs next to nothing."""


def size_of(element: object) -> int:
    """Containers count as their contents, and what has no known size as 0."""
    try:
        return _total(element) if type(element) is tuple else _size(element)
    except Exception:  # measuring must not break a loader, whatever its elements' properties do
        return 0


def _size(element: Any) -> int:
    kind = type(element)
    if kind in WIDTHS:
        return WIDTHS[kind]
    if kind in SIZERS:
        return SIZERS[kind](element)
    if isinstance(element, (list, tuple, set, frozenset)):
        return _total(element)
    if isinstance(element, (dict, Mapping)):
        return _total(element.values())
    if isinstance(size := getattr(element, "nbytes", None), int):
        return size
    if kind.__module__.startswith("tensorflow"):
        return _tensorflow_size(element)
    if dataclasses.is_dataclass(element):
        return _total([getattr(element, field.name) for field in dataclasses.fields(element)])
    return next((_size(base(element)) for base in _BASES if isinstance(element, base)), 0)


def _total(items: Collection[Any]) -> int:
    if len(items) > 8 and len(kinds := set(map(type, items))) == 1:
        kind = kinds.pop()
        return WIDTHS[kind] * len(items) if kind in WIDTHS else sum(map(SIZERS.get(kind, _size), items))
    size = 0
    for item in items:
        size += WIDTHS.get(type(item)) or SIZERS.get(type(item), _size)(item)
    return size


def _tensorflow_size(tensor: Any) -> int:
    if not hasattr(tensor, "shape"):
        return 0
    if hasattr(tensor, "values"):  # ragged or sparse
        return _size(tensor.values)
    if tensor.dtype.name == "string":
        return _total(np.asarray(tensor.numpy(), object).ravel().tolist())
    return int(tensor.shape.num_elements() * tensor.dtype.size)
