"""Where submitted tasks run: on the configured Dask cluster, else in this process."""

from contextlib import suppress
from typing import Any

from prefect.context import FlowRunContext
from prefect.task_runners import ThreadPoolTaskRunner

from benchlake.config import Config
from benchlake.errors import BenchlakeError, UsageError, import_extra
from benchlake.tasks.common import flow_config


def _dask() -> Any:
    return import_extra("prefect_dask", "dask", "dask_scheduler")


class ConfiguredRunner(ThreadPoolTaskRunner[Any]):
    """Prefect duplicates a flow's runner for each run, which is when the config can be read."""

    def duplicate(self) -> Any:
        with suppress(BenchlakeError):  # the flow meets the same error, and reports it properly
            if address := flow_config().dask_scheduler:
                return _dask().DaskTaskRunner(address=address, client_kwargs={"timeout": 15})
        return ThreadPoolTaskRunner(max_workers=1)  # parsing holds the GIL: more threads only add memory


def connect_cluster(config: Config) -> None:
    """Fail before the night's measurements, not after them."""
    context = FlowRunContext.get()
    if config.dask_scheduler and context and isinstance(context.task_runner, _dask().DaskTaskRunner):
        try:
            _ = context.task_runner.client
        except (OSError, ValueError) as error:
            raise UsageError(f"dask_scheduler: cannot reach {config.dask_scheduler}: {error}") from error
