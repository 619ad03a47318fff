"""Analyse: bring the derived tables up to date. Each task reads the lake and writes the lake."""

from typing import Any, cast

from prefect.futures import PrefectFuture

from benchlake.compare.update import update_comparisons
from benchlake.config import Config
from benchlake.incidents.update import update_incidents
from benchlake.lake import open_lake
from benchlake.lake.update import update_history
from benchlake.nights.collection import Collection
from benchlake.tasks.common import heavy_task, progress


@heavy_task
def roll_up_history(config: Config) -> None:
    for error in update_history(open_lake(config.lake)):
        progress(f"Warning: {error}")


@heavy_task
def compare_with_baselines(config: Config) -> None:
    update_comparisons(open_lake(config.lake), config)


@heavy_task
def find_changes(config: Config) -> None:
    update_incidents(open_lake(config.lake), config)


def analyse(config: Config, collection: Collection) -> list[PrefectFuture[None]]:
    """Run the three tasks on the flow's runner. If one fails, its error is raised here."""

    def start(step: Any, after: object) -> PrefectFuture[None]:
        """Prefect's annotations know `wait_for` only beside an argument that is deprecated."""
        return cast(PrefectFuture[None], step.submit(config, wait_for=[after]))

    # One after the other, so that each track is fitted once.
    futures: list[PrefectFuture[None]] = []
    for step in (roll_up_history, compare_with_baselines, find_changes):
        futures.append(start(step, futures[-1] if futures else collection))
        futures[-1].result()
    return futures[1:]
