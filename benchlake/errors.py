"""Errors that a user can act on. The type says whether trying again can help."""

from importlib import import_module
from types import ModuleType


class BenchlakeError(Exception):
    """Shown as one message with no traceback; the command exits with status 2."""


class UsageError(BenchlakeError):
    """The request itself is wrong: a flag, a parameter or a name that does not exist."""


class InputError(BenchlakeError):
    """A file cannot be used. Names the file, the place in it (where there is one) and the cause."""

    def __init__(self, file: str, cause: str, place: str = "") -> None:
        super().__init__(file, cause, place)
        self.file, self.cause, self.place = file, cause, place

    def __str__(self) -> str:
        return ": ".join(part for part in (self.file, self.place, self.cause) if part)


class UnknownFormat(InputError):
    """No reader recognises the file. In a searched folder it is passed over, not failed."""


class StillWriting(InputError):
    """The file is not finished; the next run will take it."""


class StorageError(BenchlakeError):
    """The lake or the site cannot be read or written now (full disk, bucket away). Worth a retry."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UsageError(
            f'{purpose} needs the "{extra}" extra. In the benchlake checkout, run: pip install ".[{extra}]"'
        ) from error
