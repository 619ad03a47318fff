"""The Prefect server for a command: the configured one, else one inside this process.

Prefect's own temporary server is a second process, which imports everything again and outlives a
`kill -9` of its parent. A thread does neither. Both keep their runs in `PREFECT_HOME`.
"""

import gc
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from filelock import FileLock
from prefect.client.orchestration import get_client
from prefect.exceptions import PrefectHTTPStatusError
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_URL,
    PREFECT_SERVER_API_AUTH_STRING,
    PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION,
    PREFECT_SERVER_REGISTER_BLOCKS_ON_START,
    get_current_settings,
    temporary_settings,
)

from benchlake.deployments import access
from benchlake.deployments.patience import RetryWhenBusy
from benchlake.errors import UsageError
from benchlake.secrets import redact, remember
from benchlake.tasks import internals

LOOPBACK = "127.0.0.1"
_DRAIN_SECONDS = 10
_NO_BLOCK_TYPES: dict[Any, bool] = {
    PREFECT_SERVER_REGISTER_BLOCKS_ON_START: False,
    PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION: False,
}
"""Only the UI's forms need them. Registering takes a second, and imports every Prefect plug-in."""


def configured_api() -> str:
    return get_current_settings().api.url or ""


@contextmanager
def prefect_api(host: str = LOOPBACK, port: int = 0, with_ui: bool = False) -> Iterator[str]:
    """Yields the API's address. Only a server `with_ui` also keeps schedules."""
    if url := configured_api():
        with _with_password(access.client_password(url), PREFECT_API_AUTH_STRING):
            _check_answers(url)
            yield url
        return
    password = access.server_password()
    with _listening(host, port) as listener:
        bracketed = f"[{host}]" if ":" in host else host
        reachable = LOOPBACK if host in ("0.0.0.0", "::") else bracketed
        url = f"http://{reachable}:{listener.getsockname()[1]}/api"
        with (
            _with_password(password, PREFECT_API_AUTH_STRING, PREFECT_SERVER_API_AUTH_STRING),
            temporary_settings({} if with_ui else _NO_BLOCK_TYPES),
            _serving(listener, host, with_ui),
            temporary_settings({PREFECT_API_URL: url}),
        ):
            try:
                yield url
            finally:
                internals.send_queued_logs_and_events(_DRAIN_SECONDS)


def _with_password(password: str, *settings: Any) -> AbstractContextManager[object]:
    """Prefect hands its settings on to the processes of flow runs, and so to their benchmarks."""
    remember({"PASSWORD": password, "BARE_PASSWORD": password.partition(":")[2]})
    return temporary_settings(dict.fromkeys(settings, password) if password else {})


def _check_answers(url: str) -> None:
    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise UsageError(
                redact(f"PREFECT_API_URL is {url}, but no Prefect server answers there: {error}")
            )
        try:
            client.hello()
        except PrefectHTTPStatusError as error:
            if error.response.status_code == 401:
                advice = "set PREFECT_API_AUTH_STRING to its password"
                raise UsageError(redact(f"the Prefect server at {url} refuses access; {advice}")) from None


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UsageError(
            f"cannot listen on {host}:{port}: {error.strerror}; choose another --port"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _serving(listener: socket.socket, host: str, with_ui: bool) -> Iterator[None]:
    home = get_current_settings().home
    app = access.OwnSiteOnly(RetryWhenBusy(internals.server_app(with_ui)), host)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="on", timeout_graceful_shutdown=3))
    # The server reads its password from the settings of its thread's context.
    run = partial(copy_context().run, server.run, [listener])
    thread = threading.Thread(target=run, name="prefect-server", daemon=True)
    with FileLock(home / "benchlake.lock"):  # a starting server migrates the database, so only one may start
        _create_database(home / "prefect.db")
        thread.start()
        while not server.started:
            if not thread.is_alive():
                raise UsageError(
                    f"the Prefect server did not start on its database in {home}; "
                    "--verbose shows why, and PREFECT_HOME picks another folder"
                )
            time.sleep(0.02)
    gc.freeze()  # else each collection during a night searches the server's many lasting objects
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(_DRAIN_SECONDS)


def _create_database(database: Path) -> None:
    """Prefect cannot start on a half-made database, so a new one appears only once it is whole."""
    url = get_current_settings().server.database.connection_url
    is_used = url is not None and url.get_secret_value().endswith(str(database))
    if database.exists() or not is_used:
        return
    with TemporaryDirectory(prefix="benchlake-", dir=database.parent) as folder:
        draft = Path(folder, database.name)
        internals.create_tables(draft)
        with suppress(FileExistsError):  # another program made one meanwhile
            database.hardlink_to(draft)
