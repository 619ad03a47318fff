"""The tensors and modules in the outline of a PyTorch pickle, by their dotted names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import xxhash

from benchlake.errors import InputError
from benchlake.models.contents import (
    MAX_DEPTH,
    TOO_DEEP,
    Tensor,
    checked_shape,
    digest,
    is_size,
    tensor_place,
)
from benchlake.models.files import printable
from benchlake.models.pytorch.pickles import CONTAINERS, MAX_OPCODES, Node, global_name, pairs_of

MANGLING = re.compile(r"___torch_mangle_\d+\.?")
"""TorchScript numbers its classes afresh on each trace."""
_STORAGES = {
    "Double": "float64", "Float": "float32", "Half": "float16", "Long": "int64", "Int": "int32",
    "Short": "int16", "Char": "int8", "Byte": "uint8", "Untyped": "uint8",
    "ComplexDouble": "complex128", "ComplexFloat": "complex64",
}  # fmt: skip
_NUMPY_KINDS = {"f": "float", "i": "int", "u": "uint", "c": "complex"}
_MODULE_SLOTS = ("_parameters", "_buffers", "_modules")
_MAX_NAME = 2000
_MAX_TENSORS = 200_000


class TensorView(NamedTuple):
    """Which elements of a storage a tensor is. Offset and strides count elements."""

    storage: str
    dtype: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    meaning: str
    """A hash of what else decides the values (a quantiser's scale, a conjugate bit), or empty."""

    @property
    def width(self) -> int:
        bits = re.search(r"\d+", self.dtype)
        return min(max(int(bits[0][:3]) // 8, 1), 16) if bits else 1


@dataclass
class Objects:
    file: str
    views: list[tuple[str, TensorView]] = field(default_factory=list)
    arrays: list[Tensor] = field(default_factory=list)
    """NumPy arrays, whose values are in the pickle itself."""
    modules: list[str] = field(default_factory=list)
    """Hashes of the classes and settings of pickled modules: their program."""
    values: Any = field(default_factory=xxhash.xxh3_128)
    """A running hash of the other plain values, such as an epoch number."""
    _active: set[int] = field(default_factory=set)
    _work: int = 0

    def visit(self, value: Any, name: str = "", in_module: bool = False) -> None:
        self._spend(1 + len(name) // 100 + (len(value) // 100 if isinstance(value, str | bytes) else 0))
        if not isinstance(value, Node):
            self._note(name, hex(value) if isinstance(value, int) else value, in_module)
        elif id(value) not in self._active:  # an object may refer back to its owner
            if len(self._active) > 2 * MAX_DEPTH or len(name) > _MAX_NAME:
                raise InputError(self.file, TOO_DEEP, name[:60])
            self._active.add(id(value))
            self._visit_node(value, name, in_module)
            self._active.remove(id(value))

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_OPCODES // 3 or len(self.views) > _MAX_TENSORS:
            raise InputError(self.file, "its pickle expands to more objects than any real model has")

    def _note(self, name: str, value: object, in_module: bool) -> None:
        if in_module:
            self.modules.append(digest(name, value))
        else:
            self.values.update(ascii((name, value)).encode())

    def _visit_node(self, node: Node, name: str, in_module: bool) -> None:
        maker = node.kind.removeprefix("torch._utils._rebuild_")
        if maker in ("tensor", "tensor_v2", "tensor_v3", "qtensor"):
            self._tensor(maker, node.args, name)
        elif maker.startswith(("parameter", "device_tensor")) and node.args:
            self.visit(node.args[0], name, in_module)
        elif node.kind.startswith("torch._tensor._rebuild_from_type"):
            match node.args:
                case [function, _, Node("tuple", arguments), *_]:
                    self.visit(Node(global_name(function), arguments), name, in_module)
        elif node.kind == "persistent":
            storage, dtype, count = self._storage(node, name)
            self.views.append((name, TensorView(storage, dtype, 0, (count,), (1,), "")))
        elif not self._array(node, name):
            self._object(node, name, in_module)

    def _object(self, node: Node, name: str, in_module: bool) -> None:
        attributes = list(_pairs(node.state))
        self._spend(len(attributes))
        is_module = node.kind.startswith("__torch__") or any(key == "_modules" for key, _ in attributes)
        in_module = in_module or is_module
        if node.kind not in (*CONTAINERS, "collections.OrderedDict"):
            self.visit(MANGLING.sub("", node.kind), name, in_module)
        for key, item in (*enumerate(node.args), *_pairs(node)):
            self.visit(item, _join(name, key), in_module)
        for key, item in attributes:
            if is_module and key in _MODULE_SLOTS:
                self.visit(item, name, in_module)
            else:  # private attributes differ between PyTorch versions, but may hold tensors
                self.visit(item, _join(name, key), in_module and not str(key).startswith("_"))
        if not attributes and node.state is not None:
            self.visit(node.state, _join(name, "state"), in_module)

    def _tensor(self, maker: str, arguments: list[Any], name: str) -> None:
        place = tensor_place(name)
        match arguments:
            case [Node() as stored, offset, Node("tuple", dims), Node("tuple", steps), *rest]:
                shape, strides = checked_shape(dims, self.file, place), checked_shape(steps, self.file, place)
            case _:
                raise InputError(self.file, "corrupt: it lacks a storage, a shape or strides", place)
        if not is_size(offset) or len(shape) != len(strides):
            raise InputError(self.file, "corrupt: its offset or strides do not fit its shape", place)
        storage, dtype, _ = self._storage(stored, name)
        if maker == "tensor_v3" and len(rest) > 2:
            dtype = printable(global_name(rest.pop(2)).removeprefix("torch."))[:60]
        meaning = ""
        if extras := rest[:1] if maker == "qtensor" else rest[2:3]:
            start = len(self.modules)
            self.visit(extras[0], _join(name, "quantizer"), in_module=True)
            meaning = digest(self.modules[start:]) if self.modules[start:] else ""
            del self.modules[start:]
        self.views.append((name, TensorView(storage, dtype, offset, tuple(shape), tuple(strides), meaning)))

    def _storage(self, node: Node, name: str) -> tuple[str, str, int]:
        match node:
            case Node("persistent", [Node("tuple", ["storage", kind, str(key), _, count, *_])]) if is_size(
                count
            ):
                short = global_name(kind).rpartition(".")[2].removesuffix("Storage")
                return key, _STORAGES.get(short, printable(short.lower())[:60]), count
        raise InputError(self.file, "corrupt: it refers to no storage", tensor_place(name))

    def _array(self, node: Node, name: str) -> bool:
        match node:
            case Node(
                "numpy._core.multiarray._reconstruct" | "numpy.core.multiarray._reconstruct",
                state=Node("tuple", [_, Node("tuple", dims), Node("numpy.dtype", [str(code), *_]), _, data]),
            ) | Node(
                "numpy._core.numeric._frombuffer" | "numpy.core.numeric._frombuffer",
                [data, Node("numpy.dtype", [str(code), *_]), Node("tuple", dims), *_],
            ):
                pass
            case _:
                return False
        match data:
            case Node("_codecs.encode", [str(text), *_]):  # how protocol 2 spells bytes
                data = text.encode("latin-1", "replace")
        if not isinstance(data, bytes):
            return False
        self._spend(10 + len(data) // 1000)
        sized = re.fullmatch(r"([fiuc])(\d\d?)", code)
        dtype = f"{_NUMPY_KINDS[sized[1]]}{int(sized[2]) * 8}" if sized else printable(code)[:60]
        shape = checked_shape(dims, self.file, tensor_place(name))
        values = xxhash.xxh3_128_hexdigest(data)
        self.arrays.append(Tensor(name, "bool" if code == "b1" else dtype, shape, len(data), values))
        return True


def _pairs(value: Any) -> Iterator[tuple[str, Any]]:
    for index, (key, item) in enumerate(pairs_of(value)):
        is_plain = isinstance(key, str) or is_size(key)
        yield printable(str(key)[: _MAX_NAME + 1]) if is_plain else f"#{index}", item


def _join(name: str, key: object) -> str:
    return f"{name}.{key}" if name else str(key)
