"""`torch.distributed.checkpoint`: a shard is a row of zip archives, and `.metadata` says what each holds."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

from benchlake.models.contents import Contents, Tensor, checked_shape, digest, is_size, setting, tensor_place
from benchlake.models.files import Buffer, File, FileLog, beside, printable
from benchlake.models.hashing import hash_chunks, on_cores
from benchlake.models.layout import Piece, dense_strides, row_major
from benchlake.models.pytorch.archive import opened
from benchlake.models.pytorch.pickles import Node, outline, pairs_of

METADATA = ".metadata"
_MAX_METADATA = 2**30


class _Item(NamedTuple):
    """An archive in a shard: a chunk of a tensor, or some other value."""

    starts: list[int]
    file: File
    offset: int
    length: int


def read(path: str, files: FileLog) -> Contents:
    if not os.path.isdir(path):
        return _lone_shard(files.get(path), files.verify)
    index = files.get(os.path.join(path, METADATA))
    metadata = _attributes(outline(index.whole(_MAX_METADATA), index.path, "metadata"))
    entries, items = pairs_of(metadata.get("state_dict_metadata")), _items(index, metadata, files)
    if not entries:
        raise index.error("corrupt, or not the metadata of a distributed checkpoint")

    def entry_of(pair: tuple[Any, Any]) -> Contents:
        name = printable(pair[0]) if isinstance(pair[0], str) else ""
        if name not in items:
            raise index.error("corrupt: no shard is said to hold it", tensor_place(name))
        if (size := _attributes(pair[1]).get("size")) is None:
            return _other_value(name, items[name][0], files.verify)
        return Contents([_tensor(index, name, _dims(size, index, name), items[name], files.verify)])

    shards = {item.file for own in items.values() for item in own}
    return _joined(on_cores(entry_of, entries, files.total_bytes), len(shards))


def _lone_shard(file: File, verify: bool) -> Contents:
    """Without the metadata its archives have no names, so they are numbered. Each is found from its end."""
    items: list[_Item] = []
    while not items or items[0].offset:
        end = items[0].offset if items else file.size
        with opened(file, 0, end, f"before byte {end}") as archive:
            if not 0 <= archive.start < end:
                raise file.error("corrupt: an archive starts outside the file", f"before byte {end}")
            items.insert(0, _Item([], file, archive.start, end - archive.start))
    return _joined([_other_value(f"item {number}", item, verify) for number, item in enumerate(items, 1)], 1)


def _joined(parts: list[Contents], shards: int) -> Contents:
    assets = {name: value for part in parts for name, value in part.assets.items()}
    return Contents([tensor for part in parts for tensor in part.tensors], shards=shards, assets=assets)


def _other_value(name: str, item: _Item, verify: bool) -> Contents:
    with opened(item.file, item.offset, item.length, tensor_place(name)) as archive:
        found = archive.contents(verify)
    tensors = [one._replace(name=f"{name}.{one.name}".removesuffix(".tensor")) for one in found.tensors]
    return Contents(
        tensors, assets=dict(setting("state", name, hashed) for hashed in found.functions.values())
    )


def _attributes(value: Any) -> dict[str, Any]:
    pairs = pairs_of(value.state) if isinstance(value, Node) else []
    return {key: item for key, item in pairs if isinstance(key, str)}


def _dims(value: Any, index: File, name: str) -> list[int]:
    match value:
        case Node("torch.Size", [Node(args=dims)]):
            value = dims
    return checked_shape(value, index.path, tensor_place(name))


def _items(index: File, metadata: dict[str, Any], files: FileLog) -> dict[str, list[_Item]]:
    items, shards = defaultdict(list), dict[str, File]()
    for key, value in pairs_of(metadata.get("storage_data")):
        match _attributes(key), _attributes(value):
            case _, {"transform_descriptors": Node(args=[_, *_])}:
                raise index.error("its shards are compressed by an extension, which benchlake does not read")
            case {"fqn": str(name), **rest}, {"relative_path": str(shard), "offset": at, "length": length}:
                place = tensor_place(name := printable(name))
                if not is_size(at) or not is_size(length):
                    raise index.error("corrupt: its offset or length is no size", place)
                if shard not in shards:
                    missing = f"missing shard, which should hold {place}"
                    shards[shard] = files.get(beside(index, shard, place), missing)
                shards[shard].require(at, length, place)
                starts = [] if rest.get("offset") is None else _dims(rest["offset"], index, name)
                items[name].append(_Item(starts, shards[shard], at, length))
            case _:
                raise index.error("corrupt: an entry lacks its name or its place", "storage_data")
    return items


def _tensor(index: File, name: str, shape: list[int], items: list[_Item], verify: bool) -> Tensor:
    """Put together from its chunks, so that its hash does not depend on how many ranks saved it."""
    place, pieces, views = tensor_place(name), [], []
    for item in sorted(items, key=lambda item: item.starts):
        with opened(item.file, item.offset, item.length, place) as archive:
            views.append(archive.only_tensor(name, verify))
            pieces.append((item.file, archive.piece(views[-1], item.starts, place)))
    if len({view.dtype for view in views}) > 1 or not _tiles(shape, [piece for _, piece in pieces]):
        raise index.error("corrupt: its chunks do not make up its type and shape", place)
    width, meanings = views[0].width, [view.meaning for view in views if view.meaning]
    values = hash_chunks(_values(shape, width, [(file, piece) for file, piece in pieces if all(piece.sizes)]))
    hashed = digest(values, *meanings) if meanings else values
    return Tensor(name, views[0].dtype, shape, math.prod(shape) * width, hashed)


def _tiles(shape: list[int], pieces: list[Piece]) -> bool:
    if any(not len(shape) == len(piece.starts) == len(piece.sizes) for piece in pieces):
        return False
    filled = [piece for piece in pieces if all(piece.sizes)]
    edges = (edge for piece in filled for edge in zip(piece.starts, piece.sizes, shape, strict=True))
    inside = all(start + size <= whole for start, size, whole in edges)
    return inside and sum(math.prod(piece.sizes) for piece in filled) == math.prod(shape)


def _values(shape: list[int], width: int, pieces: list[tuple[File, Piece]]) -> Iterable[Buffer]:
    """Chunks of whole rows, as FSDP saves them, are read straight through."""
    rows = shape[1:], dense_strides(shape, width)
    if any((list(piece.sizes[1:]), list(piece.strides)) != rows for _, piece in pieces):
        return row_major(shape, width, [piece for _, piece in pieces])
    ranges = [file.chunks(piece.offset, math.prod(piece.sizes) * width) for file, piece in pieces]
    return ranges[0] if len(ranges) == 1 else chain.from_iterable(ranges)
