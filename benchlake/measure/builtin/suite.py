"""The suite's own process: away from the flow's threads, and able to clean up if the flow is killed."""

import json
import os
import platform
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path
from threading import Thread, main_thread

import numpy as np

from benchlake.config.builtin import BuiltinSettings
from benchlake.errors import BenchlakeError
from benchlake.measure.builtin.checkpoints import measure_checkpoints
from benchlake.measure.builtin.storage import file_system
from benchlake.measure.builtin.training import measure_training
from benchlake.pipelines.saving import Saved

_SHAPES_TRAINING = ("data_mib", "record_kib", "files", "workers", "batch_size", "compute_time", "drop_cache")
_SHAPES_CHECKPOINTS = ("checkpoint_mib", "drop_cache")


def main(request: str) -> None:
    """Stops when standard input ends, which it does however the parent ends."""
    given = json.loads(request)
    settings, scratch = BuiltinSettings(**given["settings"]), Path(given["scratch"])
    signal.signal(signal.SIGTERM, _stop)
    try:
        Thread(target=_watch_parent, daemon=True).start()
        folder = Path(given["folder"])
        for number, result in enumerate(measure_training(settings, scratch), 1):
            _described(result, settings, _SHAPES_TRAINING, scratch).write(
                folder / f"builtin-train-{number:03}.json"
            )
        result = measure_checkpoints(settings, scratch)
        _described(result, settings, _SHAPES_CHECKPOINTS, scratch).write(folder / "builtin-checkpoint.json")
    except OSError as error:
        sys.exit(f"{scratch.parent}: {error.strerror or error}")
    except (BenchlakeError, MemoryError) as error:
        sys.exit(str(error) or "out of memory")
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        shutil.rmtree(scratch, ignore_errors=True)


def _stop(number: int, _frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)
    sys.exit("it was stopped")


def _watch_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.pthread_kill(main_thread().ident or 0, signal.SIGTERM)


def _described(result: Saved, settings: BuiltinSettings, shaping: tuple[str, ...], scratch: Path) -> Saved:
    values = {name: getattr(settings, name) for name in shaping}
    params = {
        n: str(value) for n, value in values.items() if value != BuiltinSettings.model_fields[n].default
    }
    return replace(
        result,
        series=[replace(series, params=params) for series in result.series],
        labels={"suite": "builtin", **result.labels},
        config={"folder": settings.folder, **{name: str(value) for name, value in values.items()}},
        environment={
            "file_system": file_system(scratch),
            "python": platform.python_version(),
            "numpy": np.__version__,
        },
    )
