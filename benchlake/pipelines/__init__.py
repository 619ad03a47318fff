"""Input pipelines as graphs: build them, profile them edge by edge, and shard them.

Building: read `stage`, then `dataset`. The stages are in `sources`, `files`, `transforms`, `interleave`
and `threads`. `autoshard` and `latency` rewrite a dataset, and `graphdef` a serialized tf.data graph.

Profiling: read `profiles`, then `edge`, which records waits (`histogram`) and bytes (`sizes`).
`torch_loader` (with `compose`) and `tf_dataset` put edges into other loaders, `training_steps` times the loop
that reads one, and `targets` finds a loader by its name.
`tally` turns edges into rows, `saving` writes those, and `blocks` draws them.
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
