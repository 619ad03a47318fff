"""`benchlake.record`: a script saves a result, for a night to collect. Needs only the standard library."""

import json
import math
import os
import platform
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, Literal, SupportsFloat

from benchlake.environment.software import python_facts, variable_facts
from benchlake.plumbing.atomic import write_whole

MARK, VERSION = "benchlake_record", 1
LABELS = ("suite", "variant", "commit", "branch", "machine")
FOLDER_VARIABLE = "BENCHLAKE_RESULTS"


def record(
    name: str,
    values: SupportsFloat | Iterable[SupportsFloat],
    unit: str = "",
    better: Literal["lower", "higher"] | None = None,
    params: Mapping[str, object] | None = None,
    *,
    metric: str = "value",
    folder: str | os.PathLike[str] | None = None,
    labels: Mapping[str, str] | None = None,
) -> Path:
    """Save one value, or its repetitions, to a new file in `folder`, and return that file.

    `folder` is by default `$BENCHLAKE_RESULTS`, else `results`. Without `better`, the unit decides.
    """
    if not (name and isinstance(name, str)):
        raise ValueError(f"name must be text that is not empty, not {name!r}")
    if better not in ("lower", "higher", None):
        raise ValueError(f'better must be "lower", "higher" or None, not {better!r}')
    if unknown := sorted(set(labels or ()) - set(LABELS)):
        raise ValueError(f"{unknown[0]!r} is no label; the labels are {', '.join(LABELS)}")
    now = datetime.now(UTC)
    content = {
        MARK: VERSION,
        "name": name,
        "metric": str(metric),
        "values": _numbers(values),
        "unit": str(unit or ""),
        "better": better,
        "params": _texts(params),
        "time": now.isoformat(),
        "host": platform.node(),
        "labels": _texts(labels),
        "environment": _installed() | variable_facts(os.environ, scan=False),  # collecting scans it
    }
    folder = folder or os.environ.get(FOLDER_VARIABLE) or "results"
    path = Path(folder, f"{now:%Y%m%dT%H%M%S}-{os.urandom(6).hex()}.json")
    write_whole(path, json.dumps(content, indent=1).encode())
    return path


def _numbers(values: Any) -> list[float | None]:
    values = values.tolist() if hasattr(values, "tolist") else values  # arrays and tensors
    listed = list(values) if isinstance(values, Iterable) else [values]
    if isinstance(values, Mapping | bytes) or not all(isinstance(one, SupportsFloat) for one in listed):
        raise TypeError(f"values must be a number or a flat list of numbers, not {values!r:.80}")
    if not listed:
        raise ValueError("values is empty")
    return [number if math.isfinite(number) else None for number in map(float, listed)]


def _texts(source: Mapping[str, object] | None) -> dict[str, str]:
    return {str(key): str(value) for key, value in (source or {}).items()}


@cache
def _installed() -> dict[str, str]:
    """Asked once, so that later calls do not disturb the measurements between them."""
    from importlib.metadata import distributions  # here, since the reader imports this module too

    from benchlake.environment.gpus import gpu_facts
    from benchlake.environment.host import steady_facts

    packages = [(one.metadata["Name"], one.version) for one in distributions()]
    return steady_facts() | gpu_facts() | python_facts(platform.python_version(), packages)
