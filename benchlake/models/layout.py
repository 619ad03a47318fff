"""A tensor's values in row-major order, from strided views and slices, a bounded block at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import product
from typing import IO, Any, NamedTuple

BLOCK_BYTES = 8 * 2**20
_READ_THROUGH = 32 * 1024
"""Reading a gap of this size costs less than skipping it."""


class Piece(NamedTuple):
    """A box of a tensor's elements, and where they are stored."""

    open: Callable[[], AbstractContextManager[IO[bytes]]]
    offset: int
    starts: Sequence[int]
    sizes: Sequence[int]
    strides: Sequence[int]
    """In bytes."""


def dense_strides(shape: Sequence[int], width: int) -> list[int]:
    return [width * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def span(sizes: Sequence[int], strides: Sequence[int], width: int) -> int:
    """Bytes from a view's first element to the end of its last."""
    return width + sum((n - 1) * step for n, step in zip(sizes, strides, strict=True)) if all(sizes) else 0


def row_major(shape: Sequence[int], width: int, pieces: Sequence[Piece]) -> Iterator[memoryview]:
    import numpy as np

    for starts, sizes in _blocks(shape, width):
        block: Any = np.zeros(sizes, f"V{width}")
        for piece in pieces:
            low = np.maximum(starts, piece.starts).tolist()
            high = np.minimum(np.add(starts, sizes), np.add(piece.starts, piece.sizes)).tolist()
            if all(a < b for a, b in zip(low, high, strict=True)):
                box = tuple(slice(a - at, b - at) for a, b, at in zip(low, high, starts, strict=True))
                skipped = sum((a - at) * n for a, at, n in zip(low, piece.starts, piece.strides, strict=True))
                with piece.open() as stream:
                    _gather(block[(*box, ...)], stream, piece.offset + skipped, piece.strides)
        yield block.reshape(-1).view(np.uint8).data


def _blocks(shape: Sequence[int], width: int) -> Iterator[tuple[list[int], list[int]]]:
    if not shape:
        yield [], []
    elif all(shape):
        strides = dense_strides(shape, width)
        axis = next(axis for axis, stride in enumerate(strides) if stride <= BLOCK_BYTES)
        step, rest = BLOCK_BYTES // strides[axis], shape[axis + 1 :]
        for outer in product(*map(range, shape[:axis])):
            for at in range(0, shape[axis], step):
                yield [*outer, at] + [0] * len(rest), [1] * axis + [min(step, shape[axis] - at), *rest]


def _gather(target: Any, stream: IO[bytes], offset: int, strides: Sequence[int]) -> None:
    """Fill `target`, halving its widest axis until what lies between its elements is worth reading."""
    import numpy as np

    size = span(target.shape, strides, target.itemsize)
    if size <= max(_READ_THROUGH, 2 * target.nbytes):
        stream.seek(offset)
        target[...] = np.ndarray(target.shape, target.dtype, stream.read(size), strides=tuple(strides))
        return
    axis = max(range(target.ndim), key=lambda axis: strides[axis] * (target.shape[axis] > 1))
    half, before = target.shape[axis] // 2, (slice(None),) * axis
    _gather(target[(*before, slice(half))], stream, offset, strides)
    _gather(target[(*before, slice(half, None))], stream, offset + half * strides[axis], strides)
