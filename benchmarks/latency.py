"""What latency nodes cost: one against a bare generator stage that reads the clock twice, and all of
them on the built-in suite's training read. It needs no peer.

    python benchmarks/latency.py [--quick] [--folder STORAGE]
"""

import argparse
import os
import statistics
import sys
from collections import deque
from pathlib import Path
from time import perf_counter, process_time, thread_time

import numpy as np
from harness import report

from benchlake.config.builtin import BuiltinSettings
from benchlake.measure.builtin.launch import STEADY_ALLOCATOR
from benchlake.measure.builtin.storage import drop_from_cache, scratch_in
from benchlake.measure.builtin.workload import PREFETCH, train, training_pipeline, write_data
from benchlake.pipelines import auto_shard, profile
from benchlake.pipelines.edge import Edge

ELEMENTS = {"int": 12345, "bytes": b"x" * 100, "str": "x" * 100, "array": np.zeros(100)}
CONTAINERS = {"pair of array and label": (np.zeros(100), 7)}


def bare_stage(elements):
    total = 0.0
    while True:
        start = perf_counter()
        try:
            element = next(elements)
        except StopIteration:
            return total
        total += perf_counter() - start
        yield element


def node_stage(elements):
    return Edge("stage", "source").watch(elements)


def stage_costs(element, count, rounds):
    """Seconds of CPU that each stage adds to an element: the best of interleaved rounds."""
    best = dict.fromkeys((iter, bare_stage, node_stage), float("inf"))
    items = [element] * count
    for _ in range(rounds):
        for stage in best:
            start = thread_time()
            deque(stage(iter(items)), maxlen=0)
            best[stage] = min(best[stage], (thread_time() - start) / count)
    return best[bare_stage] - best[iter], best[node_stage] - best[iter]


def suite_overheads(folder, prefetch, pairs):
    """What latency nodes add to a worker's run, in % of its duration, for pairs in alternating order.

    The wall time decides. The CPU time is the steadier figure on a busy machine.
    """
    settings, walls, cpus = BuiltinSettings(), [], []
    with scratch_in(folder, settings.data_mib * 2**20) as scratch:
        paths = write_data(scratch, settings)
        dataset = auto_shard(training_pipeline(paths, settings.batch_size, prefetch), settings.workers, 0)
        for pair in range(pairs + 1):
            times, cpu = {}, {}
            for measured in (pair % 2, 1 - pair % 2):
                drop_from_cache(paths)
                loader, start = profile(dataset) if measured else dataset, perf_counter()
                cpu_start = process_time()
                train(loader, settings.compute_time)
                times[measured], cpu[measured] = perf_counter() - start, process_time() - cpu_start
            walls.append(100 * (times[1] - times[0]) / times[0])
            cpus.append(100 * (cpu[1] - cpu[0]) / times[0])
    return walls[1:], cpus[1:]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--folder", type=Path, default=Path.cwd(), help="where the suite's data goes")
    options = parser.parse_args()
    if not STEADY_ALLOCATOR.keys() <= os.environ.keys():  # as in the suite's own processes
        os.execve(sys.executable, sys.orig_argv, {**STEADY_ALLOCATOR, **os.environ})
    count, rounds, pairs = (200_000, 7, 8) if options.quick else (1_000_000, 15, 80)
    for name, element in (ELEMENTS | CONTAINERS).items():
        bare, node = stage_costs(element, count // (4 if name in CONTAINERS else 1), rounds)
        what = f"latency node ({node * 1e9:.0f} ns) / bare stage ({bare * 1e9:.0f} ns), {name}"
        report(what, node / bare, at_most=2)
    for variant, prefetch in (("no-prefetch", 0), ("prefetch", PREFETCH)):
        overheads, cpu = suite_overheads(str(options.folder), prefetch, pairs)
        report(f"% added to the built-in suite, {variant}, as CPU time", statistics.median(cpu), at_most=2)
        low, middle, high = statistics.quantiles(overheads)
        report(
            f"% added to the built-in suite, {variant} (quartiles {low:.1f} to {high:.1f})", middle, at_most=2
        )


if __name__ == "__main__":
    main()
