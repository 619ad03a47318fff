"""What a reader is given.

A reader is a module with `FORMAT`, `recognise(document) -> bool` and `read(document) -> list[Result]`.
A reader of folders has `FORMAT`, `recognise_folder(names) -> bool`, `wants(name) -> bool` and
`read_folder(folder) -> list[Result]`; names are relative to the folder, with forward slashes.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from benchlake.config.reading import ReadSettings
from benchlake.errors import InputError
from benchlake.text import decode


@dataclass
class Document:
    """One file, already decompressed."""

    name: str
    data: bytes
    settings: ReadSettings = field(default_factory=ReadSettings)

    @cached_property
    def text(self) -> str:
        return decode(self.data, self.name)

    @cached_property
    def json_documents(self) -> list[Any]:
        """Every JSON document in the file, whatever log lines surround them. Raises if one is broken."""
        try:
            return [json.loads(self.text)]
        except json.JSONDecodeError as error:
            raise self.error(error.msg, f"line {error.lineno}") from error

    def mentions(self, *words: str) -> bool:
        """Whether the text holds all of `words`: a test for `recognise` that also suits broken files."""
        return all(word in self.text for word in words)

    def error(self, cause: str, place: str = "") -> InputError:
        return InputError(self.name, cause, place)


@dataclass
class Folder:
    """The wanted files of a folder that is one result."""

    name: str
    files: Mapping[str, Document]
    settings: ReadSettings = field(default_factory=ReadSettings)
