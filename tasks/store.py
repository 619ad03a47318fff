"""Store: parse inputs in batches, write their rows, and complete their runs."""

import math
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager

from prefect.futures import PrefectFuture
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from benchlake.collect.complete import Collector
from benchlake.collect.models import stage_models
from benchlake.collect.plan import Inputs, Plan
from benchlake.collect.shipping import clear_shipped, ship
from benchlake.collect.stage import Staged, stage_items
from benchlake.config.sources import Source
from benchlake.lake import open_lake
from benchlake.lake.writers import collecting
from benchlake.measure.exclusive import heavy_work
from benchlake.nights.collection import Collection
from benchlake.plumbing.units import plural
from benchlake.tasks.common import as_is, heavy_task, progress, retried_task
from benchlake.tasks.failures import show_failures

_LARGEST_BATCH = 50
_BATCHES_FOR_A_CLUSTER = 8
_Reading = list[tuple[int, PrefectFuture[Staged]]]
"""Each batch's size, and what will become of it."""


def store_night(plan: Plan, inputs: Inputs, measured: Sequence[Inputs] = ()) -> Collection:
    """Read every input and model, and then complete all the runs together."""
    unmeasured = Staged([failure for part in measured for failure in part.failures])
    with _collecting(plan):
        batches, failed = make_batches(plan, as_is(inputs))
        models = [fingerprint_models(plan, source) for source in plan.sources if source.models]
        staged = [failed, *models, *(future.result() for _, future in _start_reading(plan, batches))]
        collection = store_runs(plan, [as_is(one) for one in (unmeasured, *staged)])
    show_failures(collection.failures[len(unmeasured.failures) :])  # those have failed as `measure`
    return collection


def store_backfill(plan: Plan, inputs: Inputs) -> Collection:
    with _collecting(plan):
        batches, failed = make_batches(plan, as_is(inputs))
        collection = store_as_read(plan, as_is(failed), as_is(_start_reading(plan, batches)))
    show_failures(collection.failures)
    return collection


def store_models(plan: Plan) -> tuple[Collection, list[Staged]]:
    with _collecting(plan):
        staged = [fingerprint_models(plan, source) for source in plan.sources]
        collection = store_runs(plan, staged)
    show_failures(collection.failures)
    return collection, staged


def _collecting(plan: Plan) -> AbstractContextManager[None]:
    return collecting(open_lake(plan.config.lake), plan.night_id)


def _start_reading(plan: Plan, batches: Sequence[Inputs]) -> _Reading:
    return [(len(batch.items), read_batch.submit(plan, as_is(batch))) for batch in batches]


@retried_task
def make_batches(plan: Plan, inputs: Inputs) -> tuple[list[Inputs], Staged]:
    """The batches for `read_batch`, and what has failed already."""
    items, size, staged = inputs.items, _LARGEST_BATCH, Staged()
    if plan.config.dask_scheduler:
        store = open_lake(plan.config.lake)
        with heavy_work():
            items, stuck = ship(store, plan, items)
            staged = stage_items(store, plan, stuck)
        size = min(size, math.ceil(len(items) / _BATCHES_FOR_A_CLUSTER) or 1)
    staged.failures += inputs.failures
    return [Inputs(items[start : start + size]) for start in range(0, len(items), size)], staged


@heavy_task
def read_batch(plan: Plan, batch: Inputs) -> Staged:
    return stage_items(open_lake(plan.config.lake), plan, batch.items)


@heavy_task
def fingerprint_models(plan: Plan, source: Source) -> Staged:
    progress(f"Fingerprinting {source.title}")
    return stage_models(open_lake(plan.config.lake), plan, source)


@retried_task
def store_runs(plan: Plan, batches: Sequence[Staged]) -> Collection:
    collector = Collector(open_lake(plan.config.lake), plan)
    collector.complete(batches)
    return _close(plan, collector)


@retried_task
def store_as_read(plan: Plan, failed: Staged, reading: _Reading) -> Collection:
    """Complete each batch as soon as it is read, so that a stopped backfill keeps what it had."""
    collector = Collector(open_lake(plan.config.lake), plan)
    collector.complete([failed])
    total, done = sum(size for size, _ in reading), 0
    console = Console(file=sys.stderr)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:
        loading = bar.add_task("Loading", total=total)
        for size, future in reading:
            collector.complete([future.result()])
            done += size
            bar.update(loading, completed=done)
            if not console.is_terminal:
                progress(f"Loaded {done:,} of {plural(total, 'input')}")
    return _close(plan, collector)


def _close(plan: Plan, collector: Collector) -> Collection:
    collection = collector.close(finished=plan.kind != "run")
    if plan.config.dask_scheduler:
        clear_shipped(open_lake(plan.config.lake), plan)
    duplicates = sum(skipped.kind == "duplicate" for skipped in collection.skipped)
    progress(
        f"Stored {plural(len(collection.run_ids), 'new run')}; skipped {plural(duplicates, 'duplicate')}; "
        f"{plural(len(collection.failures), 'source')} failed"
    )
    return collection
