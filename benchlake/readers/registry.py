"""The formats, in the order in which they are tried. To add one, write its module and list it here.

A reader has `FORMAT`, `recognise(document) -> bool` and `read(document) -> list[Result]`. It is a module, or
an object from `formats/reader` or `parsing/sheets`, which is listed as `module:NAME`.
A reader of folders has `FORMAT`, `recognise_folder(names) -> bool`, `wants(name) -> bool` and
`read_folder(folder) -> list[Result]`; names are relative to the folder, with forward slashes.
A reader of jobs, whose processes each wrote a part, has `PART`, `part_of(document) -> Part | None` and
`read_folder`; see `inputs/jobs`.
"""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any

from benchlake.errors import InputError

ENTRY_POINTS = "benchlake.readers"
_OTHER_PACKAGES = "*"
# JSON comes before text, because a tool may print both for one run. Plain tables come last, so that another
# package can claim its own kind of CSV. A module under `formats` is imported only when its turn comes.
_FILE_FORMATS = (
    "google_benchmark.json",
    "profile",
    "recorded",
    "metrics_snapshot",
    "pytest_benchmark:READER",
    "pyperf:READER",
    "hyperfine:READER",
    "asv:READER",
    "jmh:READER",
    "criterion:MESSAGES",
    "github_action:HISTORY",
    "fio.json:READER",
    "iostat.json",
    "ior:JSON",
    "dlio.folder",
    "mlperf_training",
    "nvbench:READER",
    "serving:VLLM",
    "serving:SGLANG",
    "aiperf:JSON",
    "aiperf:REQUESTS",
    "llama_bench:JSON",
    "optimum:READER",
    "torch_benchmark:JSON",
    "torch_profiler:READER",
    "pytorch_database:READER",
    "nccl:JSON",
    "lnt:REPORT",
    "lnt:LIT",
    "github_action:CUSTOM",
    "bencher",
    "fio.text",
    "ior:TEXT",
    "dlio.digest:READER",
    "ior:CSV",
    "mlperf_loadgen",
    "google_benchmark.text:CSV",
    "google_benchmark.text:CONSOLE",
    "go",
    "criterion:CONSOLE",
    "iostat.text",
    "aiperf:CSV",
    "llama_bench:CSV",
    "llama_bench:MARKDOWN",
    "serving:CONSOLE",
    "trtexec",
    "nccl:TEXT",
    "torch_benchmark:CONSOLE",
    "triton",
    "perf_stat",
    _OTHER_PACKAGES,
    "table.markdown",
    "table.jsonl",
    "table.csv",
    "table.parquet",
)
_FOLDER_FORMATS = ("dlio.folder", "criterion", _OTHER_PACKAGES)
_JOB_FORMATS = ("dlio.hosts", "metrics_snapshot")


def file_readers() -> Iterator[Any]:
    return _readers(_FILE_FORMATS, "read")


def folder_readers() -> Iterator[Any]:
    return _readers(_FOLDER_FORMATS, "read_folder")


def job_readers() -> Iterator[Any]:
    return _readers(_JOB_FORMATS, "part_of")


def _readers(names: tuple[str, ...], function: str) -> Iterator[Any]:
    for name in names:
        if name == _OTHER_PACKAGES:
            yield from (reader for reader in installed_readers()[0] if hasattr(reader, function))
        else:
            path, _, attribute = name.partition(":")
            module = import_module(f"benchlake.readers.formats.{path}")
            yield getattr(module, attribute) if attribute else module


@cache
def installed_readers() -> tuple[list[Any], list[str]]:
    """Readers of other packages, and what kept any from loading."""
    from importlib.metadata import entry_points

    readers, faults = [], []
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            reader = entry.load()
            needs = ("recognise", "read") if hasattr(reader, "read") else ("recognise_folder", "wants")
            for name in ("FORMAT", *needs):
                getattr(reader, name)
            readers.append(reader)
        except Exception as error:  # another package's fault must not stop the other formats
            faults.append(f"the reader {entry.name!r} could not be loaded: {error}")
    return readers, faults


def reader_of(format: str, file: str) -> Any:
    readers = {reader.FORMAT: reader for reader in reversed([*file_readers(), *folder_readers()])}
    if format not in readers:
        raise InputError(file, f"read.format is {format!r}, which is none of: {', '.join(sorted(readers))}")
    return readers[format]
