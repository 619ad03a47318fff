"""SavedModel folders: the graph, the variables, the assets and `fingerprint.pb`."""

import glob
import os
from dataclasses import replace
from typing import Any

from benchlake.errors import InputError
from benchlake.metrics.forms import HASHES
from benchlake.models.cache import Readings
from benchlake.models.contents import Contents, raise_all
from benchlake.models.files import FileLog, printable
from benchlake.models.hashing import hash_chunks
from benchlake.models.tensorflow import checkpoint
from benchlake.models.tensorflow.hashes import graph_hashes, singleprint
from benchlake.models.tensorflow.program import Program
from benchlake.plumbing import tfproto

_MAX_PROTOBUF = 2**31 - 1
_MAX_GRAPHS = 100
_UNSUPPORTED = {
    "saved_model.pbtxt": "a text SavedModel, for which TensorFlow computes no hashes; save it as binary",
    "saved_model.cpb": "a chunked SavedModel, which benchlake cannot read",
}


def read(folder: str, readings: Readings) -> Contents:
    """`more` holds the columns that only a SavedModel has, and its `write_version`."""
    graph_file = os.path.join(folder, "saved_model.pb")
    for name, cause in _UNSUPPORTED.items():
        if os.path.exists(path := os.path.join(folder, name)) and not os.path.exists(graph_file):
            raise InputError(path, cause)
    graph = readings.read(_read_graph, graph_file)
    prefix = os.path.join(folder, "variables", "variables")
    has_index = os.path.lexists(f"{prefix}.index")
    variables = readings.read(checkpoint.read, prefix) if has_index else Contents()
    assets = {name: readings.read(_read_asset, path) for name, path in _asset_files(folder).items()}
    missing = _missing(folder, graph, prefix)
    if readings.verify:
        paths = (os.path.join(folder, name) for name in missing)
        raise_all([InputError(path, "missing, but the graph needs it") for path in paths])
    computed = {**graph.more["hashes"], "checkpoint_hash": variables.more.get("index_hash", 0)}
    stored_file = os.path.join(folder, "fingerprint.pb")
    stored_bytes = os.path.getsize(stored_file) if os.path.isfile(stored_file) else 0
    return replace(
        graph,
        tensors=variables.tensors,
        shards=variables.shards,
        bytes=graph.bytes + variables.bytes + stored_bytes + sum(asset.bytes for asset in assets.values()),
        assets={name: asset.more["hash"] for name, asset in assets.items()},
        more={
            **{name: str(computed[name]) for name in HASHES},
            "singleprint": singleprint(computed),
            **_against_stored(stored_file, computed),
            "missing": missing,
            "write_version": graph.more["write_version"],
        },
    )


def _read_graph(path: str, files: FileLog) -> Contents:
    file = files.get(path)
    model = tfproto.parse("SavedModel", file.whole(_MAX_PROTOBUF), path)
    if not model.meta_graphs:
        raise file.error("empty or truncated: it holds no graph")
    if len(model.meta_graphs) > _MAX_GRAPHS:
        raise file.error(f"corrupt: it holds {len(model.meta_graphs):,} graphs, which no real model does")
    tfproto.sort_maps(model)
    first, contents = model.meta_graphs[0], Contents(more={"assets": []})
    for meta_graph in model.meta_graphs:
        tags = printable(b",".join(sorted(meta_graph.info.tags)))
        prefix = f"[{tags}] " if len(model.meta_graphs) > 1 else ""
        program = Program(meta_graph, path)
        contents.functions |= {prefix + name: value for name, value in program.functions().items()}
        contents.signatures |= {prefix + name: text for name, text in program.signatures().items()}
        contents.more["assets"] += program.asset_names()
    contents.writer = f"TensorFlow {printable(first.info.tensorflow_version)}".strip()
    contents.more["write_version"] = "2" if first.HasField("object_graph") else "1"
    contents.more["needs_variables"] = any(saved.HasField("variable") for saved in first.object_graph.nodes)
    contents.more["hashes"] = graph_hashes(model, path)  # last, since it edits the model
    return contents


def _missing(folder: str, graph: Contents, prefix: str) -> list[str]:
    """TensorFlow fingerprints a model without these files, but could not load it."""
    needed = {f"assets/{name}" for name in graph.more["assets"]}
    if graph.more["needs_variables"] or glob.glob(f"{glob.escape(prefix)}.data-*"):
        needed.add("variables/variables.index")
    return sorted(name for name in needed if not os.path.exists(os.path.join(folder, name)))


def _asset_files(folder: str) -> dict[str, str]:
    paths = [
        os.path.join(parent, name)
        for kind in ("assets", "assets.extra")
        for parent, _, names in os.walk(os.path.join(folder, kind))
        for name in names
        if name not in (".DS_Store", "Thumbs.db") and not name.startswith("._")  # a file browser's droppings
    ]
    return {printable(os.path.relpath(path, folder).replace(os.sep, "/")): path for path in sorted(paths)}


def _read_asset(path: str, files: FileLog) -> Contents:
    file = files.get(path)
    return Contents(more={"hash": hash_chunks(file.chunks(0, file.size))})


def _against_stored(path: str, computed: dict[str, int]) -> dict[str, Any]:
    try:
        if (file := FileLog().find(path)) is None:
            return {"found": "NOT_FOUND"}
        message = tfproto.parse("Fingerprint", file.whole(2**20))
    except (InputError, OSError):
        return {"found": "ERROR"}
    stored: dict[str, int] = {name: getattr(message, name) for name in HASHES}
    by_older_rule = computed["older_signature_def_hash"]
    if message.version.producer <= 1 and stored["signature_def_hash"] == by_older_rule:
        computed = computed | {"signature_def_hash": by_older_rule}
    differing = [name for name in HASHES if stored[name] != computed[name]]
    facts = {"singleprint": singleprint(stored), "producer": message.version.producer}
    texts = {name: str(value) for name, value in (stored | facts).items()}
    if message.uuid:
        texts["uuid"] = printable(message.uuid)
    return {"found": "FOUND", "stale": bool(differing), "stale_hashes": differing, "stored": texts}
