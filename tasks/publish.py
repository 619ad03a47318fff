"""Publish: the site, the artifacts, the CI step summary, and the state in which a night ends."""

from dataclasses import dataclass
from typing import Any, cast

from prefect.states import Completed
from prefect.utilities.annotations import quote

from benchlake.config import Config
from benchlake.errors import UsageError
from benchlake.lake import open_lake
from benchlake.lake.journal import join_shards, latest_collection
from benchlake.nights.collection import Collection
from benchlake.plumbing.units import plural
from benchlake.render.step_summary import write_step_summary
from benchlake.report.publish import Summary, publish
from benchlake.tasks.common import heavy_task, name_run, progress, retried_task, show_artifact
from benchlake.tasks.failures import failed


@dataclass(frozen=True)
class Published:
    """What a flow that publishes returns."""

    night: Collection
    _summary: quote
    """Quoted, or Prefect would search every comparison row for futures when the flow returns."""
    problems: list[str]
    """Notifications that could not be sent."""

    @property
    def summary(self) -> Summary:
        return cast(Summary, self._summary.unquote())

    @property
    def faults(self) -> str:
        """What kept the night from being whole, or nothing."""
        counts = (
            (len(self.night.failures), "source", "failed"),
            (len(self.night.missing_shards), "shard", "missing"),
            (len(self.problems), "notification", "not sent"),
        )
        return ", ".join(f"{plural(count, noun)} {state}" for count, noun, state in counts if count)


@retried_task
def last_night(config: Config) -> Collection:
    if collection := latest_collection(open_lake(config.lake)):
        return collection
    raise UsageError(f"{config.lake}: nothing has been collected yet")


@heavy_task
def publish_summary(config: Config, collection: Collection, is_final: bool = True) -> Summary:
    """A CI step's summary can only be added to, so it waits for the final one."""
    store = open_lake(config.lake)
    summary = publish(store, config, join_shards(store, collection))
    show_artifact("summary", [*summary.blocks, summary.site], summary.headline)
    if summary.comparisons.rows:
        night = f"{collection.started_at:%Y-%m-%d %H:%M} UTC"
        show_artifact("comparisons", [summary.comparisons], f"The most important comparisons of {night}")
    if is_final:
        write_step_summary([*summary.blocks, summary.site])
    progress(f"Published {config.site}/index.html")
    return summary


def end_night(what: str, collection: Collection, summary: Summary, problems: list[str]) -> Any:
    """Name the run for what it found. It is Partial if something failed, and Failed if all did."""
    outcome = Published(collection, quote(summary), problems)
    for problem in problems:
        progress(problem)
    name_run(f"{what} {collection.started_at:%Y-%m-%d}: {summary.headline}")
    if what != "publish" and collection.nothing_worked:
        return failed(f"Nothing worked: {outcome.faults}", outcome)
    return Completed(name="Partial", message=outcome.faults, data=outcome) if outcome.faults else outcome
