"""Protobuf's wire format read in place, so that a field of any size can be streamed or skipped."""

from collections.abc import Iterator
from typing import BinaryIO

from benchlake.models.files import File, printable

Span = tuple[int, int]
"""Where a field's value starts and ends in the file."""
Fields = dict[int, list[Span]]
_FIXED_WIDTHS = {1: 8, 5: 4}
_MAX_FIELDS = 3_000_000
_MAX_SMALL = 2**20


def varint(data: bytes, at: int) -> tuple[int, int]:
    """The value, and the position after it. An IndexError if it is cut short or too long."""
    value = 0
    for shift in range(0, 70, 7):
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value & (2**64 - 1), at
    raise IndexError("a varint of more than ten bytes")


class Wire:
    def __init__(self, file: File, stream: BinaryIO) -> None:
        self.file, self._stream, self._count = file, stream, 0

    def scan(self, span: Span) -> Iterator[tuple[int, Span]]:
        at, end = span
        while at < end:
            self._count += 1
            if self._count > _MAX_FIELDS:
                raise self.file.error(f"more than {_MAX_FIELDS:,} fields, which no real model has")
            number, value = self._field(at)
            self.file.require(value[0], value[1] - value[0], f"byte {at}")
            if value[1] > end:
                raise self.file.error("corrupt: a field runs past the end of its message", f"byte {at}")
            yield number, value
            at = value[1]

    def _field(self, at: int) -> tuple[int, Span]:
        self._stream.seek(at)
        head = self._stream.read(20)
        try:
            tag, start = varint(head, 0)
            if tag >= 8 and tag & 7 in (0, 2):
                value, after = varint(head, start)
                return tag >> 3, (at + after, at + after + value) if tag & 7 else (at + start, at + after)
            if tag >= 8 and tag & 7 in _FIXED_WIDTHS:
                return tag >> 3, (at + start, at + start + _FIXED_WIDTHS[tag & 7])
        except IndexError:
            pass
        raise self.file.error("truncated or corrupt: not a protobuf field", f"byte {at}")

    def fields(self, span: Span) -> Fields:
        found: Fields = {}
        for number, value in self.scan(span):
            found.setdefault(number, []).append(value)
        return found

    def child(self, fields: Fields, number: int) -> Fields:
        return self.fields(fields[number][-1]) if number in fields else {}

    def data(self, span: Span) -> bytes:
        """The bytes of a field that is small by its nature, such as a name."""
        if span[1] - span[0] > _MAX_SMALL:
            raise self.file.error("corrupt: a name or a shape of more than a megabyte", f"byte {span[0]}")
        self._stream.seek(span[0])
        return self._stream.read(span[1] - span[0])

    def texts(self, fields: Fields, number: int) -> list[str]:
        return [printable(self.data(span)) for span in fields.get(number, ())]

    def text(self, fields: Fields, number: int) -> str:
        return printable(self.data(fields[number][-1])) if number in fields else ""

    def integers(self, fields: Fields, number: int) -> list[int]:
        """Packed or not."""
        values = []
        for span in fields.get(number, ()):
            data, at = self.data(span), 0
            while at < len(data):
                try:
                    value, at = varint(data, at)
                except IndexError:
                    raise self.file.error("corrupt: not a number", f"byte {span[0] + at}") from None
                values.append(value)
        return values

    def integer(self, fields: Fields, number: int) -> int:
        return (self.integers(fields, number) or [0])[-1]
