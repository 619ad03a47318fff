"""The ids of runs and series. Lakes hold them, so the recipes must never change."""

from collections.abc import Iterable, Sequence
from datetime import UTC
from typing import Any

import msgspec
import xxhash

from benchlake.ids import digest
from benchlake.results import Params, Result


def _plain(value: Any) -> Any:
    return value.tolist()  # NumPy arrays and scalars


_encode = msgspec.json.Encoder(enc_hook=_plain, order="deterministic").encode


def figures_id(result: Result) -> str:
    """A hash of the result's numbers and table rows."""
    figures = xxhash.xxh3_128(_encode(result.tables))
    figures.update(result.samples.offsets.astype("<i8").tobytes())
    figures.update(result.samples.values.astype("<f8").tobytes())
    return figures.hexdigest()


def content_id(result: Result) -> str:
    """A hash of what was measured, where and when; not of how the file spelt it, or of our remarks."""
    started = result.started_at and result.started_at.astimezone(UTC)
    names = [measure[:3] for measure in result.samples.measures]
    return xxhash.xxh3_128_hexdigest(
        _encode([result.format, started, result.host, result.labels, names, figures_id(result)])
    )


def run_id(content: str, dated: bool, given_commit: str = "", execution: str = "") -> str:
    """A dated result is one run whatever its labels; an undated one is new with each commit or execution."""
    return digest(content) if dated else digest(content, given_commit, execution)


def series_ids(
    track: Sequence[str], measures: Iterable[tuple[str, Params, str] | Sequence[Any]]
) -> list[str]:
    """`track` is suite, variant, machine and branch; a measure starts with benchmark, params and metric."""
    prefix, encode, hashed = _encode(tuple(track)), msgspec.json.encode, xxhash.xxh3_64_hexdigest
    return [hashed(prefix + encode(measure[:3])) for measure in measures]
