"""A store in an S3 bucket. Credentials and the endpoint come from the usual AWS settings.

A request that fails may still have been carried out. So a conditional write names its writer in the
object's metadata, and a writer that is refused looks whether it was refused by its own earlier try.
"""

import io
import mimetypes
import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property, partial
from typing import Any, BinaryIO, NamedTuple, TypeVar

from benchlake.errors import StorageError, UsageError, import_extra
from benchlake.lake.store import LOCKS, Data, Store

LEASE_SECONDS = 30.0
"""A lock whose holder has been silent for this long is taken over."""
_PAUSES = (0.1, 0.2, 0.4, 0.8)
"""The seconds between the tries of a request."""
_PASSING_STATUSES = (408, 409, 429)
"""409 says that another write was under way, not that it succeeded."""
_NOT_IMPLEMENTED = 501
_probed: set[str] = set()
"""The locations that honour conditional writes. Each task opens its own store, and one probe is enough."""
Answer = TypeVar("Answer")


class _Head(NamedTuple):
    version: str | None = None
    writer: str | None = None


class S3Store(Store):
    def __init__(self, location: str) -> None:
        super().__init__(location)
        self._bucket, _, prefix = self.location.removeprefix("s3://").partition("/")
        if ":" in self._bucket or "@" in self._bucket:
            raise UsageError("an s3:// address takes no credentials or port; use the AWS_* variables")
        self._prefix = f"{prefix}/" if prefix else ""
        self._client = self._connect(retries=0)  # `_retried` does the retrying

    @cached_property
    def filesystem(self) -> Any:
        """For libraries that read the bucket themselves."""
        return self._connect(retries=len(_PAUSES))

    def _connect(self, retries: int) -> Any:
        filesystem = import_extra("s3fs", "s3", self.location).S3FileSystem(
            use_listings_cache=False,
            skip_instance_cache=True,
            max_concurrency=1,  # else a large file is read in parts, which may be of different versions
            config_kwargs={"connect_timeout": 5, "read_timeout": 60, "retries": {"max_attempts": retries}},
        )
        filesystem.retries = 1  # s3fs would count its own tries on top of botocore's
        return filesystem

    def open(self, path: str) -> BinaryIO:
        with self._explained("read", path):
            return io.BytesIO(_retried(partial(self._client.cat_file, self.address(path))))

    def write(self, path: str, data: Data, durable: bool = True) -> None:
        upload = partial(self._client.pipe_file, ContentType=_content_type(path))
        with self._explained("write", path):
            _retried(partial(upload, self.address(path), bytes(data)))

    def create(self, path: str, data: Data) -> bool:
        self._check_conditions()
        return self._put_if(path, bytes(data), uuid.uuid4().hex, IfNoneMatch="*") is not None

    def delete(self, path: str) -> None:
        with self._explained("delete", path):
            self._call("delete_object", Key=self._prefix + path)

    def exists(self, path: str) -> bool:
        return self._head(path).version is not None

    def list(self, folder: str, deep: bool = False) -> dict[str, str]:
        return self._listed(folder, "ETag", deep)

    def times(self, folder: str) -> dict[str, datetime]:
        return self._listed(folder, "LastModified")

    def _listed(self, folder: str, fact: str, deep: bool = False) -> dict[str, Any]:
        prefix = f"{self._prefix}{folder}/" if folder else self._prefix
        request: dict[str, str] = {"Prefix": prefix} if deep else {"Prefix": prefix, "Delimiter": "/"}
        files = {}
        with self._explained("list", folder):
            while True:
                page = self._call("list_objects_v2", **request)
                files.update({item["Key"][len(prefix) :]: item[fact] for item in page.get("Contents", ())})
                if not page.get("IsTruncated"):
                    break
                request["ContinuationToken"] = page["NextContinuationToken"]
        return {name: files[name] for name in sorted(files) if name and not name.endswith("/")}

    def any_held(self, locks: Sequence[str]) -> bool:
        """Waits for a renewal, or for the leases to run out."""
        seen, since = self.list(LOCKS), time.monotonic()
        while seen.keys() & locks and time.monotonic() - since < LEASE_SECONDS:
            time.sleep(LEASE_SECONDS / 60)
            before, seen = seen, self.list(LOCKS)
            if any(seen[name] != before.get(name) for name in seen.keys() & locks):
                return True
        return False

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        self._check_conditions()
        path, holder, released = f"{LOCKS}/{name}", uuid.uuid4().hex, threading.Event()
        version: str | None = self._acquire(path, holder)

        def renew() -> None:
            nonlocal version
            while version and not released.wait(LEASE_SECONDS / 6):
                with suppress(StorageError):
                    version = self._put_if(path, uuid.uuid4().bytes, holder, IfMatch=version)

        heartbeat = threading.Thread(target=renew, daemon=True)
        heartbeat.start()
        try:
            yield
        finally:
            released.set()
            heartbeat.join()
            with suppress(StorageError):  # the lease then runs out by itself
                head = self._head(path)
                version = head.version if head.writer == holder else None
                if version:
                    self._release(path, version)
        if not version:
            raise StorageError(f"{self.address(path)}: the lock was lost while in use; run again")

    def _acquire(self, path: str, holder: str) -> str:
        """Silence is timed by this machine's clock alone, so that clocks need not agree."""
        seen, since = None, time.monotonic()
        while True:
            current = self._head(path).version
            if current != seen:
                seen, since = current, time.monotonic()
            if current is None or time.monotonic() - since > LEASE_SECONDS:
                condition = {"IfMatch": current} if current else {"IfNoneMatch": "*"}
                if version := self._put_if(path, uuid.uuid4().bytes, holder, **condition):
                    return version
            time.sleep(random.uniform(0.05, 0.4))

    def _release(self, path: str, version: str) -> None:
        """With a condition, since a repeated request may meet the next holder's file."""
        with self._explained("delete", path):
            try:
                self._call("delete_object", Key=self._prefix + path, IfMatch=version)
            except OSError as error:
                if _status(error) != _NOT_IMPLEMENTED:
                    raise
                self.delete(path)

    def _check_conditions(self) -> None:
        """Some servers accept a conditional write and ignore its condition."""
        if self.location in _probed:
            return
        path = f"{LOCKS}/probe-{uuid.uuid4().hex}"
        self.write(path, b"")
        try:
            for name, condition in (("IfNoneMatch", "*"), ("IfMatch", f'"{"0" * 32}"')):
                if self._put_if(path, b"", name, **{name: condition}):
                    raise UsageError(
                        f"{self.location}: the server or botocore ignores conditional writes ({name}), "
                        "so writers would overwrite each other; upgrade them, or use a folder"
                    )
        finally:
            self.delete(path)
        _probed.add(self.location)

    def _head(self, path: str) -> _Head:
        with suppress(FileNotFoundError), self._explained("read", path):
            head = self._call("head_object", Key=self._prefix + path)
            metadata = {name.lower(): value for name, value in head.get("Metadata", {}).items()}
            return _Head(head["ETag"], metadata.get("writer"))
        return _Head()

    def _put_if(self, path: str, data: bytes, writer: str, **condition: str) -> str | None:
        """The version that `writer` wrote, or None if the condition did not hold."""
        request = {"Key": self._prefix + path, "Body": data, "Metadata": {"writer": writer}, **condition}
        with self._explained("write", path):
            try:
                return str(self._call("put_object", **request)["ETag"])
            except OSError as error:
                if _status(error) != 412 and _code(error) != "NoSuchKey":
                    raise
        head = self._head(path)
        return head.version if head.writer == writer else None

    def _call(self, method: str, **request: Any) -> Any:
        return _retried(partial(self._client.call_s3, method, Bucket=self._bucket, **request))

    @contextmanager
    def _explained(self, action: str, path: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # s3fs lets botocore's and aiohttp's own kinds through
            if _code(error) == "NoSuchBucket":
                raise StorageError(f'{self.location}: the bucket "{self._bucket}" does not exist') from error
            if isinstance(error, FileNotFoundError) and action == "read":
                raise
            raise StorageError(
                f"cannot {action} {self.address(path)}: {error or type(error).__name__}; "
                "check that the bucket is reachable, and AWS_ENDPOINT_URL and the credentials"
            ) from error


def _content_type(path: str) -> str:
    """Without it, a browser downloads a site's pages instead of showing them."""
    kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
    return f"{kind}; charset=utf-8" if kind.startswith("text/") else kind


def _retried(request: Callable[[], Answer]) -> Answer:
    for pause in _PAUSES:
        try:
            return request()
        except Exception as error:
            if not _may_pass(error):
                raise
        time.sleep(pause * random.uniform(1, 1.5))
    return request()


def _may_pass(error: Exception) -> bool:
    """Everything may, except the server's answer that the request itself is wrong."""
    status = _status(error)
    if status in _PASSING_STATUSES or _code(error) == "RequestTimeout":
        return True
    is_refused = 300 <= status < 500 or status == _NOT_IMPLEMENTED
    return not is_refused and not isinstance(error, FileNotFoundError)


def _response(error: BaseException) -> dict[str, Any]:
    response = getattr(error.__cause__, "response", None)
    return response if isinstance(response, dict) else {}


def _code(error: BaseException) -> str:
    return str(_response(error).get("Error", {}).get("Code", ""))


def _status(error: BaseException) -> int:
    return int(_response(error).get("ResponseMetadata", {}).get("HTTPStatusCode", 0))
