"""A store in an S3 bucket. Credentials and the endpoint come from the usual AWS settings."""

import io
import mimetypes
import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from benchlake.errors import StorageError, UsageError, import_extra
from benchlake.lake.store import Data, Store

LEASE_SECONDS = 30.0
"""A lock whose holder has been silent for this long is taken over."""
_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict", "412", "409")


class S3Store(Store):
    def __init__(self, location: str) -> None:
        super().__init__(location)
        self._bucket, _, prefix = self.location.removeprefix("s3://").partition("/")
        if ":" in self._bucket or "@" in self._bucket:
            raise UsageError("an s3:// address takes no credentials or port; use the AWS_* variables")
        self._prefix = f"{prefix}/" if prefix else ""
        self.filesystem = import_extra("s3fs", "s3", f"{location}").S3FileSystem(
            use_listings_cache=False,
            skip_instance_cache=True,
            config_kwargs={"connect_timeout": 5, "read_timeout": 60, "retries": {"max_attempts": 1}},
        )
        self.filesystem.retries = 3

    def open(self, path: str) -> BinaryIO:
        with self._explained("read", path):
            return io.BytesIO(self.filesystem.cat_file(self.address(path)))

    def write(self, path: str, data: Data, durable: bool = True) -> None:
        with self._explained("write", path):
            self.filesystem.pipe_file(self.address(path), bytes(data), ContentType=_content_type(path))

    def create(self, path: str, data: Data) -> bool:
        return self._put_if(path, bytes(data), IfNoneMatch="*") is not None

    def delete(self, path: str) -> None:
        with self._explained("delete", path):
            self._call("delete_object", Key=self._prefix + path)

    def exists(self, path: str) -> bool:
        return self._version(path) is not None

    def list(self, folder: str, deep: bool = False) -> dict[str, str]:
        prefix = f"{self._prefix}{folder}/" if folder else self._prefix
        request: dict[str, str] = {"Prefix": prefix} if deep else {"Prefix": prefix, "Delimiter": "/"}
        files = {}
        with self._explained("list", folder):
            while True:
                page = self._call("list_objects_v2", **request)
                files.update({item["Key"][len(prefix) :]: item["ETag"] for item in page.get("Contents", ())})
                if not page.get("IsTruncated"):
                    break
                request["ContinuationToken"] = page["NextContinuationToken"]
        return {name: files[name] for name in sorted(files) if name and not name.endswith("/")}

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        path, released = f".locks/{name}", threading.Event()
        version: str | None = self._acquire(path)

        def renew() -> None:
            nonlocal version
            while version and not released.wait(LEASE_SECONDS / 6):
                with suppress(StorageError):
                    version = self._put_if(path, uuid.uuid4().bytes, IfMatch=version)

        heartbeat = threading.Thread(target=renew, daemon=True)
        heartbeat.start()
        try:
            yield
        finally:
            released.set()
            heartbeat.join()
            if version:
                with suppress(StorageError):  # the lease then runs out by itself
                    self.delete(path)
        if not version:
            raise StorageError(f"{self.address(path)}: the lock was lost while in use; run again")

    def _acquire(self, path: str) -> str:
        """Silence is timed by this machine's clock alone, so that clocks need not agree."""
        seen, since = None, time.monotonic()
        while True:
            current = self._version(path)
            if current != seen:
                seen, since = current, time.monotonic()
            if current is None or time.monotonic() - since > LEASE_SECONDS:
                condition = {"IfMatch": current} if current else {"IfNoneMatch": "*"}
                if version := self._put_if(path, uuid.uuid4().bytes, **condition):
                    return version
            time.sleep(random.uniform(0.05, 0.4))

    def _version(self, path: str) -> str | None:
        with suppress(FileNotFoundError), self._explained("read", path):
            return str(self._call("head_object", Key=self._prefix + path)["ETag"])
        return None

    def _put_if(self, path: str, data: bytes, **condition: str) -> str | None:
        """The new version, or None if the condition did not hold."""
        with self._explained("write", path):
            try:
                return str(self._call("put_object", Key=self._prefix + path, Body=data, **condition)["ETag"])
            except OSError as error:
                if _code(error) in _LOST_RACE or _code(error) == "NoSuchKey":
                    return None
                raise

    def _call(self, method: str, **request: Any) -> Any:
        return self.filesystem.call_s3(method, Bucket=self._bucket, **request)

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


def _code(error: BaseException) -> str:
    response = getattr(error.__cause__, "response", None)
    return str(response.get("Error", {}).get("Code", "")) if isinstance(response, dict) else ""
