"""TensorFlow's save and load metrics, for any training script. Imports only the standard library.

`cells` has the three kinds of metric, `catalogue` lists the metrics, and `timers` fills them around a real
checkpoint. `snapshots` and `prometheus` export them, `ranks` and `jobs` join a job's processes, and `forms`
has the text that the gauges hold. `recording` saves any other result of a script.
"""

from benchlake.metrics.catalogue import (
    async_checkpoint_write_duration,
    checkpoint_read_duration,
    checkpoint_shards_written,
    checkpoint_size,
    checkpoint_write_duration,
    found_fingerprint_on_load,
    read_api_calls,
    read_fingerprint,
    read_path,
    read_path_and_singleprint,
    saved_model_reads,
    saved_model_writes,
    sharding_callback_description,
    sharding_callback_duration,
    training_time_saved,
    write_api_calls,
    write_fingerprint,
    write_path,
    write_path_and_singleprint,
)
from benchlake.metrics.forms import fingerprint_json, join_path_and_singleprint, split_path_and_singleprint
from benchlake.metrics.prometheus import to_prometheus
from benchlake.metrics.snapshots import snapshot
from benchlake.metrics.timers import time_checkpoint_read, time_checkpoint_write

__all__ = [
    "async_checkpoint_write_duration",
    "checkpoint_read_duration",
    "checkpoint_shards_written",
    "checkpoint_size",
    "checkpoint_write_duration",
    "fingerprint_json",
    "found_fingerprint_on_load",
    "join_path_and_singleprint",
    "read_api_calls",
    "read_fingerprint",
    "read_path",
    "read_path_and_singleprint",
    "saved_model_reads",
    "saved_model_writes",
    "sharding_callback_description",
    "sharding_callback_duration",
    "snapshot",
    "split_path_and_singleprint",
    "time_checkpoint_read",
    "time_checkpoint_write",
    "to_prometheus",
    "training_time_saved",
    "write_api_calls",
    "write_fingerprint",
    "write_path",
    "write_path_and_singleprint",
]
