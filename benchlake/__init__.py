"""Nightly benchmark results as Parquet: what got slower, since when, and what else changed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchlake.compare.benchmark_report import BenchmarkComparison, BenchmarkReport
    from benchlake.errors import BenchlakeError
    from benchlake.io.postprocessor import DLIOPostProcessor
    from benchlake.lake.frames import Lake
    from benchlake.metrics.recording import record

__version__ = "0.1.0"
__all__ = ["BenchlakeError", "BenchmarkComparison", "BenchmarkReport", "DLIOPostProcessor", "Lake", "record"]

# Loaded on first use, so that a training script that imports `benchlake.metrics` pays for nothing else.
_HOMES = {
    "BenchlakeError": "benchlake.errors",
    "BenchmarkComparison": "benchlake.compare.benchmark_report",
    "BenchmarkReport": "benchlake.compare.benchmark_report",
    "DLIOPostProcessor": "benchlake.io.postprocessor",
    "Lake": "benchlake.lake.frames",
    "record": "benchlake.metrics.recording",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'benchlake' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
