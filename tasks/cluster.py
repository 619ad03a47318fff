"""Where submitted tasks run: on the configured Dask cluster, else in this process."""

from contextlib import suppress
from typing import Any

from prefect.task_runners import ThreadPoolTaskRunner

from benchlake.config import Config, load_config
from benchlake.errors import BenchlakeError, UsageError, import_extra
from benchlake.tasks.internals import RunnerForEachRun, current_runner


def _dask() -> Any:
    return import_extra("prefect_dask", "dask", "dask_scheduler")


def _choose_runner() -> Any:
    with suppress(BenchlakeError):  # the flow meets the same error, and reports it properly
        if address := load_config().dask_scheduler:
            return _dask().DaskTaskRunner(address=address, client_kwargs={"timeout": 15})
    # Parsing holds the interpreter's lock, so more threads would only need more memory.
    return ThreadPoolTaskRunner(max_workers=1)


CONFIGURED_RUNNER = RunnerForEachRun(_choose_runner)


def connect_cluster(config: Config) -> None:
    """Fail before the night's measurements, not after them."""
    runner = current_runner()
    if config.dask_scheduler and isinstance(runner, _dask().DaskTaskRunner):
        try:
            _ = runner.client
        except (OSError, ValueError) as error:
            raise UsageError(f"dask_scheduler: cannot reach {config.dask_scheduler}: {error}") from error
