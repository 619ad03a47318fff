"""The table of model fingerprints."""

import pyarrow as pa

from benchlake.tables.spec import BOOL, INT, MAP, RUN_ID, TEXT, TEXTS, Column, Table

FORMAT = "models"
"""The `format` of the runs that hold fingerprints."""
_TENSORS = pa.list_(
    pa.struct([("name", TEXT), ("dtype", TEXT), ("shape", pa.list_(INT)), ("bytes", INT), ("hash", TEXT)])
)

FINGERPRINTS = Table(
    "fingerprints",
    "measured",
    "a model in a run",
    ("run_id", "path"),
    (
        RUN_ID,
        Column("path", TEXT, "The model's file, folder or checkpoint prefix, as it was given."),
        Column("format", TEXT, "`saved_model`, `tf_checkpoint`, `safetensors`, `pytorch` or `onnx`."),
        Column("model_hash", TEXT, "Equal for the same model, however often it was saved."),
        Column("structure_hash", TEXT, "Of the tensors' names, types and shapes, and of the program."),
        Column("weights_hash", TEXT, "Of the tensors' values, whatever their order and sharding."),
        Column("program_hash", TEXT, "Of what it computes, function bodies included; null for bare weights."),
        Column("bytes", INT, "Size of its files.", "bytes"),
        Column("shards", INT, "How many files hold its tensors."),
        Column("tensor_count", INT, "How many tensors."),
        Column("writer", TEXT, "What wrote it, where the file says so."),
        Column("found", TEXT, "A SavedModel's `fingerprint.pb`: `FOUND`, `NOT_FOUND` or `ERROR`; else null."),
        Column("stale", BOOL, "`fingerprint.pb` was written for other files; null unless `FOUND`."),
        Column("stale_hashes", TEXTS, "The hashes in which a stale `fingerprint.pb` differs from the files."),
        Column(
            "missing", TEXTS, "Files that a SavedModel needs but lacks; the nightly refuses such a model."
        ),
        Column("singleprint", TEXT, "TensorFlow's last four hashes, joined by `/`; null for other formats."),
        Column("saved_model_checksum", TEXT, "TensorFlow's hash of the whole SavedModel, in decimal."),
        Column("graph_def_program_hash", TEXT, "TensorFlow's hash of the top-level graph, in decimal."),
        Column("signature_def_hash", TEXT, "TensorFlow's hash of the signatures, in decimal."),
        Column("saved_object_graph_hash", TEXT, "TensorFlow's hash of the object graph, in decimal."),
        Column("checkpoint_hash", TEXT, "TensorFlow's hash of the checkpoint's index, in decimal."),
        Column("stored", MAP, "What `fingerprint.pb` holds: hashes, singleprint, producer, uuid; or null."),
        Column("signatures", MAP, "Each signature's inputs and outputs, by its name."),
        Column("functions", MAP, "A hash of each entry point of the program, by its name."),
        Column("assets", MAP, "The hash of each asset file, by its name."),
        Column("tensors", _TENSORS, "By name: type, shape, bytes, and the hash of the row-major values."),
    ),
)

TABLES = (FINGERPRINTS,)
