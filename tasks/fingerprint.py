"""Fingerprint: hash models into the lake, and show what changed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from prefect.states import Completed

from benchlake.collect.models import sources_for
from benchlake.collect.plan import Plan, plan_collection
from benchlake.collect.stage import Staged
from benchlake.config import Config
from benchlake.config.model import absolute
from benchlake.config.sources import LabelSettings
from benchlake.errors import UsageError
from benchlake.lake import open_lake
from benchlake.lake.parquet import read_rows
from benchlake.models.blocks import changed_models_blocks, fingerprint_blocks, history_blocks
from benchlake.models.history import Models
from benchlake.nights.collection import Collection
from benchlake.plumbing.units import plural
from benchlake.render.blocks import Bullets, Heading
from benchlake.tables.models import FINGERPRINTS
from benchlake.tasks.common import name_run, retried_task, show_artifact
from benchlake.tasks.failures import failed


@retried_task
def plan_models(config: Config, paths: Sequence[str], labels: LabelSettings) -> Plan:
    """The sources for `paths`, else the configured `models` sources."""
    given = [absolute(path, Path.cwd()) for path in paths]
    sources = sources_for(given, config) if given else [one for one in config.sources if one.models]
    if not sources:
        raise UsageError("give the paths of models, or add a source with `models` to the config")
    open_lake(config.lake, create=True)
    return replace(plan_collection(config, flags=labels, kind="fingerprint"), sources=sources)


@retried_task
def show_models(config: Config, collection: Collection, staged: Sequence[Staged]) -> str:
    """Puts the fingerprints on the run's page, and returns a headline."""
    store = open_lake(config.lake)
    found = read_rows(store, FINGERPRINTS, [run.run_id for one in staged for run in one.runs + one.met])
    changes = [
        change for change in Models(store).changed_in(collection) if change.run.run_id in collection.run_ids
    ]
    changes = list({str(change): change for change in changes}.values())  # two sources may hold one model
    blocks = [
        *changed_models_blocks(changes),
        *history_blocks([c for c in changes if c.differences], level=3),
    ]
    problems = (problem for one in staged for run in one.runs + one.met for problem in run.problems)
    if passed_over := [
        f"{one['benchmark']}: {one['message']}" for one in problems if one["kind"] == "skipped"
    ]:
        blocks += [Heading("Passed over"), Bullets(passed_over)]
    if collection.failures:
        blocks += [Heading("Failed"), Bullets(list(map(str, collection.failures)))]
    show_artifact("fingerprints", [*blocks, *fingerprint_blocks(found)], "Each model, and what changed")
    return f"{plural(len(found), 'model')}, {len(changes):,} changed"


def end_models(collection: Collection, headline: str) -> Any:
    """The run is Partial if a model failed, and Failed if all did."""
    name_run(f"fingerprint: {headline}")
    faults = f"{plural(len(collection.failures), 'model')} failed"
    if collection.nothing_worked:
        return failed(f"Nothing worked: {faults}", collection)
    return Completed(name="Partial", message=faults, data=collection) if collection.failures else collection
