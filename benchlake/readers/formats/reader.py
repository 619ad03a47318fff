"""Readers that are no module: for JSON, and for a tool that has several outputs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from benchlake.readers.parsing.document import Document
from benchlake.readers.parsing.shapes import check
from benchlake.results import Result


@dataclass(eq=False)
class Reader:
    FORMAT: str
    recognise: Callable[[Document], bool]
    read: Callable[[Document], list[Result]]


@dataclass(eq=False)
class JsonReader:
    """Gives `results` the documents that are the tool's own by `fits`, each checked to have the `shape`."""

    FORMAT: str
    marks: Sequence[Sequence[str]]
    """A file is parsed only if it mentions all words of one of these. If it is broken, they alone decide."""
    fits: Callable[[Any], bool]
    shape: Any
    results: Callable[[list[Any], Document], list[Result]]

    def recognise(self, document: Document) -> bool:
        return any(document.holds_json(self.fits, *words) for words in self.marks)

    def read(self, document: Document) -> list[Result]:
        return self.results(document.json_of(self.fits, self.shape), document)


class RecordsReader(JsonReader):
    """For flat records: one in a file, one on each line, or a list of them. `shape` is that of the list."""

    def read(self, document: Document) -> list[Result]:
        return self.results(check(list(filter(self.fits, document.json_items)), self.shape), document)


def each(result: Callable[[Any, Document], Result]) -> Callable[[Iterable[Any], Document], list[Result]]:
    """The `results` of a format in which each document, record or table is one."""
    return lambda parts, document: [result(part, document) for part in parts]


def has_keys(*keys: str) -> Callable[[Any], bool]:
    """The `fits` of an object that its keys give away."""
    return lambda value: isinstance(value, dict) and all(key in value for key in keys)
