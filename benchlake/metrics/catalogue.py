"""Every metric, by TensorFlow's name for it without the leading `/tensorflow/core/`."""

import os
import threading
from typing import Any

from benchlake.metrics.cells import Counter, Gauge, Histogram, Metric, Transfer

_API, _VERSION, _US = ("api_label",), ("write_version",), "microseconds"

saved_model_writes = Counter("saved_model/write/count", "SavedModels written.", _VERSION)
saved_model_reads = Counter("saved_model/read/count", "SavedModels read.", _VERSION)
write_api_calls = Counter("saved_model/write/api", "Calls that write a SavedModel.", _API)
read_api_calls = Counter("saved_model/read/api", "Calls that read a SavedModel.", _API)
training_time_saved = Counter(
    "checkpoint/write/training_time_saved", "Training time that checkpoints secured.", _API, _US
)
checkpoint_size = Counter("checkpoint/write/checkpoint_size", "Checkpoints by size.", (*_API, "filesize"))
sharding_callback_duration = Counter(
    "checkpoint/sharding/callback_duration", "Time in the sharding callback.", unit=_US
)
checkpoint_shards_written = Counter("checkpoint/sharding/num_checkpoint_shards_written", "Shards written.")

checkpoint_read_duration = Histogram("checkpoint/read/read_durations", "Checkpoint reads.", _API, _US)
checkpoint_write_duration = Histogram("checkpoint/write/write_durations", "Checkpoint writes.", _API, _US)
async_checkpoint_write_duration = Histogram(
    "checkpoint/write/async_write_durations", "Checkpoint writes in the background.", _API, _US
)
checkpoint_bytes = Histogram("checkpoint/write/size", "Exact sizes of written checkpoints.", _API, "bytes")
"""Not one of TensorFlow's: its rounded size is a label, which cannot be compared as a series."""

write_fingerprint = Gauge("saved_model/write/fingerprint", "The fingerprint last written.")
read_fingerprint = Gauge("saved_model/read/fingerprint", "The fingerprint last read.")
write_path = Gauge("saved_model/write/path", "The path last written.")
read_path = Gauge("saved_model/read/path", "The path last read.")
write_path_and_singleprint = Gauge("saved_model/write/path_and_singleprint", "The model last written.")
read_path_and_singleprint = Gauge("saved_model/read/path_and_singleprint", "The model last read.")
found_fingerprint_on_load = Gauge("saved_model/found_fingerprint_on_load", "FOUND, NOT_FOUND or ERROR.")
sharding_callback_description = Gauge("checkpoint/sharding/callback_description", "The sharding callback.")

METRICS: dict[str, Metric[Any]] = {
    metric.name: metric for metric in list(globals().values()) if isinstance(metric, Metric)
}
unsaved_transfers: list[Transfer] = []
"""Since the last snapshot. They give bytes a second, and show which files the ranks of a job share."""


def reset() -> None:
    """Start every cell again from zero."""
    with Metric.lock:
        unsaved_transfers.clear()
        for metric in METRICS.values():
            metric._total.clear()
            metric._unsaved.clear()


def _start_child() -> None:
    Metric.lock = threading.RLock()  # a thread that held it at the fork does not exist in the child
    reset()  # or parent and child would both report what came before


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_child)
