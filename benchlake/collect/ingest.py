"""Collecting files in one call, without Prefect."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchlake.collect.complete import Collector
from benchlake.collect.plan import find_inputs, plan_collection
from benchlake.collect.stage import Staged, stage_items
from benchlake.config import Config
from benchlake.config.sources import LabelSettings
from benchlake.lake import open_lake
from benchlake.lake.writers import collecting
from benchlake.nights.collection import Collection


def collect_paths(
    config: Config, paths: Sequence[str | Path], labels: dict[str, str] | None = None, **options: Any
) -> Collection:
    """Store what `paths` hold in `config.lake`. `options` are those of `plan_collection`."""
    plan = plan_collection(config, [str(path) for path in paths], LabelSettings(**labels or {}), **options)
    store, inputs = open_lake(config.lake, create=True), find_inputs(plan)
    collector = Collector(store, plan)
    with collecting(store, plan.night_id):
        collector.complete([Staged(inputs.failures), stage_items(store, plan, inputs.items)])
    return collector.close()
