"""Starts the suite's process, and sees that neither it nor its files stay behind."""

import json
import os
import sys
import uuid
from datetime import datetime
from pathlib import Path

from benchlake.config import Config
from benchlake.environment.host import passing_facts, steady_facts
from benchlake.errors import InputError
from benchlake.measure import process
from benchlake.measure.builtin.storage import scratch_in
from benchlake.nights.collection import Failure, Output

STEADY_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**30)}
"""Else glibc gives each batch's memory back and faults it in again, at a cost that depends on the thread."""
_SOURCE = "builtin"
_GRACE_SECONDS = 10  # to remove its data, which may be large
# The path is for a checkout that is run without being installed.
_START = f"import sys; sys.path.append(sys.argv[1]); from {__package__}.suite import main; main(sys.argv[2])"


def run_builtin(config: Config, folder: Path) -> tuple[list[Output], list[Failure]]:
    """Measure this machine, and write one result file for each run into `folder`, which is empty."""
    settings, info = config.builtin, passing_facts()
    size = max(settings.data_mib * 1.02, settings.checkpoint_mib) * 2**20
    log = folder / "builtin.log"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with scratch_in(config.resolve(settings.folder), int(size)) as scratch:
            request = {"settings": settings.model_dump(), "scratch": str(scratch), "folder": str(folder)}
            ending = process.run(_command(json.dumps(request), settings.timeout), log)
    except InputError as error:
        return [], [Failure(_SOURCE, "failed", str(error))]
    outputs = [_output(path, info) for path in sorted(folder.glob("builtin-*.json"))]
    if ending.kind == "ok":
        return outputs, []
    last_line = ending.stderr.strip().rpartition("\n")[2]  # where the suite says what went wrong
    reason = last_line if last_line and ending.kind == "failed" else ending.reason
    return outputs, [Failure(_SOURCE, ending.kind, reason, str(log))]


def _command(request: str, timeout: float) -> process.Command:
    arguments = [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[3]), request]
    variables = {name: os.environ.get(name, value) for name, value in STEADY_ALLOCATOR.items()}
    return process.Command(arguments, Path.cwd(), variables, timeout, _GRACE_SECONDS)


def _output(path: Path, info: dict[str, str]) -> Output:
    result = json.loads(path.read_bytes())
    labels = {name: value for name, value in result["labels"].items() if name != "suite"}
    started_at = datetime.fromisoformat(result["started_at"])
    return Output(str(path), _SOURCE, uuid.uuid4().hex, started_at, labels, steady_facts(), info)
