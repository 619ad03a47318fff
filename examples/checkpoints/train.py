"""A small training job that saves and loads real safetensors checkpoints, and times both.

Each worker process writes a metrics snapshot to FOLDER/metrics; the first also keeps its last checkpoint
as FOLDER/model.safetensors. With --slow-write, checkpoints go out in 256-byte unbuffered writes.
"""

import argparse
import json
from multiprocessing import Process
from pathlib import Path

import numpy as np

from benchlake import metrics

FEATURES, OUTPUTS, STEPS = 1024, 1024, 12


def save(path, weights, write_size):
    fields = {"dtype": "F32", "shape": weights.shape, "data_offsets": [0, weights.nbytes]}
    header = json.dumps({"weights": fields}).encode()
    data = memoryview(weights).cast("B")
    with open(path, "wb", buffering=0) as file:
        file.write(len(header).to_bytes(8, "little") + header)
        while data:
            data = data[file.write(data[:write_size]) :]


def load(path):
    with open(path, "rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        return np.fromfile(file, np.float32).reshape(header["weights"]["shape"])


def train(rank, options):
    random = np.random.default_rng([options.seed, rank])
    weights = np.zeros((FEATURES, OUTPUTS), np.float32)
    path = options.folder / f"worker-{rank}.safetensors"
    for _ in range(STEPS):
        # Learns to copy its input, one feature at a time, which gives the same bits on every machine.
        feature = random.integers(FEATURES)
        weights[feature, feature] += (1 - weights[feature, feature]) / 2
        path.unlink(missing_ok=True)
        with metrics.time_checkpoint_write("example", path):
            save(path, weights, 256 if options.slow_write else weights.nbytes)
        with metrics.time_checkpoint_read("example"):
            weights = load(path)
    if rank == 0:
        path.replace(options.folder / "model.safetensors")
    metrics.snapshot(options.folder / "metrics")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0, help="another seed trains another model")
    parser.add_argument("--slow-write", action="store_true")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for rank in range(options.workers):  # in turn, so that the workers do not slow each other
        worker = Process(target=train, args=(rank, options))
        worker.start()
        worker.join()
        if worker.exitcode:
            raise SystemExit(f"worker {rank} failed")
