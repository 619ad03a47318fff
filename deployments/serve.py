"""`benchlake serve`: a server if none is configured, the deployments, and a runner for them."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress

from prefect.runner import Runner
from prefect.settings import get_current_settings

from benchlake.config import Config
from benchlake.deployments.catalog import deployments
from benchlake.deployments.server import configured_api, prefect_api

_POLL_SECONDS = 3


def serve(config: Config, host: str, port: int, ready: Callable[[str], None]) -> None:
    """Runs until SIGINT or SIGTERM. `ready` gets the UI's address once the deployments exist."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    configured_ui = configured_api() and get_current_settings().ui_url
    with suppress(KeyboardInterrupt), prefect_api(host, port, with_ui=True) as api:
        # Pausing would delete the coming runs, and leave nothing to catch up after a downtime.
        runner = Runner(name="benchlake", pause_on_shutdown=False, query_seconds=_POLL_SECONDS)
        for deployment in deployments(config):
            runner.add_deployment(deployment)
        ready(configured_ui or api.removesuffix("/api"))
        asyncio.run(runner.start())
