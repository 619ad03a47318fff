"""The structure of a pickle, from its opcodes. Nothing is imported, called or constructed."""

import pickletools
from dataclasses import dataclass, field
from typing import Any

from benchlake.errors import InputError

MAX_OPCODES = 3_000_000
"""Room for some 80,000 tensors; it bounds the time and memory that a hostile file can take."""
CONTAINERS = ("tuple", "list", "dict", "set")
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_EMPTY = {"EMPTY_TUPLE": "tuple", "EMPTY_LIST": "list", "EMPTY_DICT": "dict", "EMPTY_SET": "set"}
_FROM_MARK = {"TUPLE": "tuple", "LIST": "list", "FROZENSET": "set"}


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """What the pickle would build: a container, a `global` or `persistent` reference, or the result of
    calling the function or class that `kind` names."""

    kind: str
    args: list[Any] = field(default_factory=list)
    """A container's items, or the arguments of a call."""
    pairs: list[Any] | None = None
    """Keys and values in turn. Never a real dict: hashing a deeply nested key would crash Python."""
    state: Any = None


def outline(data: bytes, file: str, member: str) -> Any:
    """Nodes, with numbers, text, bytes and None as themselves."""
    machine, position = _Machine(), 0
    try:
        for count, (opcode, argument, at) in enumerate(pickletools.genops(data)):
            position = at or 0
            if count > MAX_OPCODES:
                raise InputError(file, f"its pickle has more than {MAX_OPCODES:,} operations", member)
            machine.step(opcode.name, argument)
        return machine.stack.pop()
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise InputError(file, "its pickle is truncated or corrupt", f"{member}, byte {position}") from error


class _Machine:
    def __init__(self) -> None:
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: dict[int, Any] = {}

    def step(self, name: str, argument: Any) -> None:
        stack = self.stack
        match name:
            case "BINPUT" | "LONG_BINPUT" | "PUT":
                self.memo[argument] = stack[-1]
            case "BINGET" | "LONG_BINGET" | "GET":
                stack.append(self.memo[argument])
            case "MEMOIZE":
                self.memo[len(self.memo)] = stack[-1]
            case "MARK":
                self.marks.append(len(stack))
            case "APPEND" | "APPENDS" | "ADDITEMS":
                items = self._take(1) if name == "APPEND" else self._since_mark()
                stack[-1].args += items
            case "SETITEM" | "SETITEMS":
                items = self._take(2) if name == "SETITEM" else self._since_mark()
                stack[-1].pairs = stack[-1].pairs or []
                stack[-1].pairs += items
            case "BUILD":
                state = stack.pop()
                stack[-1].state = state
            case "POP":
                stack.pop()
            case "POP_MARK":
                self._since_mark()
            case "PROTO" | "FRAME" | "STOP" | "READONLY_BUFFER":
                pass
            case _:
                stack.append(self._value(name, argument))

    def _value(self, name: str, argument: Any) -> Any:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name in _EMPTY:
            return Node(_EMPTY[name])
        if name in _FROM_MARK:
            return Node(_FROM_MARK[name], self._since_mark())
        match name:
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                return Node("tuple", self._take(int(name[-1])))
            case "DICT":
                return Node("dict", pairs=self._since_mark())
            case "GLOBAL" | "STACK_GLOBAL":
                return Node("global", [".".join(argument.split(" ") if argument else self._take(2))])
            case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX":
                function, arguments, *_ = self._take(3 if name == "NEWOBJ_EX" else 2)
                return Node(global_name(function) or "call", arguments.args[:1000])
            case "BINPERSID":
                return Node("persistent", self._take(1))
            case "DUP":
                return self.stack[-1]
        if argument is None or name in ("INST", "PERSID", "EXT1", "EXT2", "EXT4"):
            raise ValueError(f"PyTorch does not write {name}")
        return bytes(argument) if isinstance(argument, bytearray) else argument

    def _take(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def _since_mark(self) -> list[Any]:
        return self._take(len(self.stack) - self.marks.pop())


def global_name(value: Any) -> str:
    match value:
        case Node("global", [str(name)]):
            return name
    return ""


def pairs_of(value: Any) -> list[tuple[Any, Any]]:
    """The keys and values of a node; nothing for anything else."""
    pairs = (value.pairs or []) if isinstance(value, Node) else []
    return list(zip(pairs[::2], pairs[1::2], strict=False))
