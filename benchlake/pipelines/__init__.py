"""Input pipelines as graphs: build them, profile them edge by edge, and shard them.

data = list_files("train/*.tfrecord").interleave(tfrecords, 4).map(decode).batch(32).prefetch(2)
loader = profile(auto_shard(data, workers, rank), name="train")
for batch in loader:
    ...
loader.save("results")
"""

from benchlake.pipelines.autoshard import ShardWarning, auto_shard
from benchlake.pipelines.dataset import Dataset, DatasetIterator, add_latency
from benchlake.pipelines.files import csv_rows, text_lines, tfrecords, write_tfrecords
from benchlake.pipelines.graphdef import add_latency_to_graphdef
from benchlake.pipelines.profiles import Profile, profile
from benchlake.pipelines.sources import from_iterable, from_range, from_values, list_files
from benchlake.pipelines.stage import INFINITE, UNKNOWN, Spec

__all__ = [
    "INFINITE",
    "UNKNOWN",
    "Dataset",
    "DatasetIterator",
    "Profile",
    "ShardWarning",
    "Spec",
    "add_latency",
    "add_latency_to_graphdef",
    "auto_shard",
    "csv_rows",
    "from_iterable",
    "from_range",
    "from_values",
    "list_files",
    "profile",
    "text_lines",
    "tfrecords",
    "write_tfrecords",
]
