"""From a path, pattern or address to the inputs that it stands for."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from benchlake.config.reading import ReadSettings
from benchlake.errors import InputError
from benchlake.readers.inputs import archives, jobs, layout, places
from benchlake.readers.parsing.document import Document

# Files that mean nothing without their folder: DLIO's and Criterion's.
_PART_OF_FOLDER = re.compile(
    r"(?:^|/)(?:summary|\d+_output|(?:\d+_)?per_epoch_stats|new/(?:sample|estimates|benchmark))\.json$"
)


@dataclass(frozen=True, order=True)
class Found:
    """A file, or a folder that is one result."""

    location: str
    named: bool
    """The user gave this very path, so not recognising it is a failure."""
    folder: bool
    parts: tuple["Found", ...] = ()
    """Of a job whose hosts or ranks each wrote an input. `location` is then the folder that has them."""


def discover(location: str, settings: ReadSettings, exclude: Sequence[str] = ()) -> list[Found]:
    """The inputs in a file, folder, glob pattern or fsspec address, sorted.

    It reads only the small files that may be parts of one job.
    """
    location = os.path.expanduser(os.fspath(location).removeprefix("file://"))
    with places.reaching(location):
        barred = [places.canonical(place) for place in exclude]
        kind = places.kind(location)
        if kind == "folder":
            return _with_jobs_whole(_search(location, barred, named=True), settings)
        if kind == "file":
            return [_file(location, named=True)]
        if not re.search(r"[*?[]", location):
            raise InputError(location, "no such file or folder")
        return _with_jobs_whole(_expand(location, barred), settings)


def _with_jobs_whole(found: list[Found], settings: ReadSettings) -> list[Found]:
    def open_file(location: str) -> Document:
        with places.reaching(location), places.open_file(location) as file:
            data = file.read(settings.max_file_mb << 20)
        return archives.Budget(location, len(data), settings).open(location, data)

    inputs = {item.location: item for item in found}
    files = {name: jobs.describing_file(places.absolute(name), item.folder) for name, item in inputs.items()}
    whole = []
    for job in jobs.find_jobs(files, open_file):
        is_relative = job.inputs[0] != places.absolute(job.inputs[0])
        location = os.path.relpath(job.folder) if is_relative else job.folder
        whole.append(Found(location, False, True, tuple(map(inputs.pop, job.inputs))))
    return sorted([*inputs.values(), *whole])


def _search(folder: str, barred: Sequence[str], named: bool) -> list[Found]:
    folders, files = layout.arrange(places.walk(folder, barred))
    return [
        *(Found(places.join(folder, name), named and not name, True) for name in folders),
        *(Found(places.join(folder, name), False, False) for name in files),
    ]


def _file(location: str, named: bool) -> Found:
    if _PART_OF_FOLDER.search(layout.plain_name(location)):
        folder = places.parent(location)
        folder = places.parent(folder) if folder.endswith("/new") and not _is_result(folder) else folder
        if _is_result(folder):
            return Found(folder, named, True)
    return Found(location, named, False)


def _is_result(folder: str) -> bool:
    return layout.folder_reader(places.walk(folder)) is not None


def _expand(pattern: str, barred: Sequence[str]) -> list[Found]:
    top = re.split(r"[*?[]", pattern)[0].rpartition("/")[0] or "."
    matches = [match for match in places.matches(pattern) if not places.is_passed_over(match, top, barred)]
    if pattern.endswith("*"):
        matches = [match for match in matches if not layout.is_temporary(match)]
    if not matches:
        raise InputError(pattern, "no file or folder matches")
    found: dict[str, Found] = {}
    for match in matches:
        is_folder = places.kind(match) == "folder"
        for item in _search(match, barred, named=False) if is_folder else [_file(match, named=False)]:
            found.setdefault(places.canonical(item.location), item)
    for folder in [place for place, item in found.items() if item.folder]:
        for name in layout.arrange(places.walk(folder))[0].get("", []):
            found.pop(places.join(folder, name), None)  # its folder brings it already
    return list(found.values())
