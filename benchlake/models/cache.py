"""Readings kept between runs, so that files which have not changed are not hashed again."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from benchlake.errors import StillWriting
from benchlake.models.contents import Contents, Tensor, digest
from benchlake.models.files import FileLog, Stamp, stamp
from benchlake.plumbing.atomic import write_whole

Reader = Callable[[str, FileLog], Contents]
_UNUSED_SECONDS = 90 * 24 * 3600


def _entry(reader: Reader, path: str) -> Path:
    from benchlake.plumbing.ids import code_digest  # here, since a reading without the cache starts sooner

    code = code_digest("models", "plumbing", "secrets")  # the others parse graphs, and mask settings
    key = digest(code, reader.__module__, reader.__name__, os.path.abspath(path))
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(caches, "benchlake/models", f"{key}.json")


class Readings:
    """Runs readers, through the cache if `reuse`. A cache that is damaged or unwritable only costs time."""

    def __init__(self, verify: bool, reuse: bool) -> None:
        self.verify, self.reuse = verify, reuse
        self.read_seconds = 0.0
        """Time spent on readings that the cache did not have."""

    def read(self, reader: Reader, path: str) -> Contents:
        if self.reuse and (known := self._recall(_entry(reader, path))):
            return known
        began, clock = time.time_ns(), time.perf_counter()
        files = FileLog(self.verify)
        contents = reader(path, files)
        contents.bytes = files.total_bytes
        self.read_seconds += time.perf_counter() - clock
        for name, state in files.stamps.items():
            if stamp(name) != state:
                raise StillWriting(name, "it changed while it was being read; try again when it is complete")
        if self.reuse and all(_settled(state, began) for state in files.stamps.values()):
            _keep(_entry(reader, path), files, contents)
        return contents

    def _recall(self, entry: Path) -> Contents | None:
        with suppress(OSError, ValueError), open(entry, encoding="utf-8") as file:
            checksum, text = file.read().split("\n", 1)
            if checksum != digest(text):
                return None
            verified, stamps, fields = json.loads(text)
            if verified >= self.verify and all(stamp(name) == state for name, state in stamps.items()):
                with suppress(OSError):
                    os.utime(entry)
                return Contents(**{**fields, "tensors": [Tensor(*tensor) for tensor in fields["tensors"]]})
        return None


def _settled(state: Stamp, now: int) -> bool:
    """A file changed within one tick of its file system's clock could change again and keep its stamp."""
    if state is None:
        return True
    changed = state[2]
    return now - changed > (2 * 10**9 if changed % 10**9 == 0 else 20 * 10**6)


def _keep(entry: Path, files: FileLog, contents: Contents) -> None:
    text = json.dumps([files.verify, files.stamps, vars(contents)])
    with suppress(OSError):
        os.makedirs(entry.parent, mode=0o700, exist_ok=True)
        write_whole(entry, f"{digest(text)}\n{text}".encode())
        _prune(entry.parent, int(time.time() // 86400))


@cache  # once a day is enough
def _prune(folder: Path, day: int) -> None:
    for old in os.scandir(folder):
        if old.stat().st_mtime < day * 86400 - _UNUSED_SECONDS:
            os.unlink(old.path)
