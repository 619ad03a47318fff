"""Inputs and logs as they arrived, compressed and named by their content."""

import io
import tarfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

import xxhash
import zstandard

from benchlake.errors import InputError
from benchlake.ids import digest
from benchlake.lake.store import Store

_FOLDER_MARK = {"comment": "folder"}


def raw_path(files: Mapping[str, bytes]) -> str:
    """The main file's own name does not count, so that a renamed copy is kept once."""
    hashes = [xxhash.xxh3_128_hexdigest(data) for data in files.values()]
    return f"raw/{digest(hashes, list(files)[1:])}.tar.zst"


def pack(files: Mapping[str, bytes], folder: bool) -> bytes:
    """An ordinary `.tar.zst`. `folder` says that the files are one result, not a file and its companions."""
    packed = io.BytesIO()
    with (
        zstandard.ZstdCompressor(level=1, write_checksum=True).stream_writer(packed, closefd=False) as stream,
        tarfile.TarFile(
            fileobj=stream, mode="w", pax_headers=_FOLDER_MARK if folder else {}, copybufsize=1 << 24
        ) as archive,
    ):
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def prepare_raw(store: Store, files: Mapping[str, bytes], folder: bool) -> Callable[[], str]:
    """Compress in the background while the caller parses. Calling the result keeps the input, and gives
    its path."""

    def packed() -> tuple[str, bytes | None]:
        path = raw_path(files)
        return path, None if store.exists(path) else pack(files, folder)

    pool = ThreadPoolExecutor(1)
    future = pool.submit(packed)
    pool.shutdown(wait=False)

    def keep() -> str:
        path, data = future.result()
        if data is not None:
            store.write(path, data)
        return path

    return keep


def read_raw(store: Store, path: str) -> tuple[dict[str, bytes], bool]:
    """The files and the `folder` that were packed."""
    try:
        with (
            store.open(path) as source,
            zstandard.ZstdDecompressor().stream_reader(source) as stream,
            tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 20) as archive,
        ):
            files = {member.name: file.read() for member in archive if (file := archive.extractfile(member))}
            return files, archive.pax_headers == _FOLDER_MARK
    except (FileNotFoundError, tarfile.TarError, zstandard.ZstdError) as error:
        raise InputError(store.address(path), f"the kept input is missing or damaged ({error})") from error


def keep_log(store: Store, text: bytes) -> str:
    path = f"logs/{xxhash.xxh3_64_hexdigest(text)}.log"
    if not store.exists(path):
        store.write(path, text)
    return path
