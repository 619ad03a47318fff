"""The Prefect server for a command: the configured one, else one inside this process.

Prefect's own temporary server is a second process, which imports everything again and outlives a
`kill -9` of its parent. A thread does neither. Both keep their runs in `PREFECT_HOME`.
"""

import gc
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from filelock import FileLock
from prefect.client.orchestration import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from benchlake.errors import UsageError
from benchlake.secrets import redact

LOOPBACK = "127.0.0.1"
_DRAIN_SECONDS = 10


def configured_api() -> str:
    return get_current_settings().api.url or ""


@contextmanager
def prefect_api(host: str = LOOPBACK, port: int = 0, with_ui: bool = False) -> Iterator[str]:
    """Yields the API's address. Only a server `with_ui` also keeps schedules."""
    if url := configured_api():
        with get_client(sync_client=True) as client:
            if error := client.api_healthcheck():
                raise UsageError(
                    redact(f"PREFECT_API_URL is {url}, but no Prefect server answers there: {error}")
                )
        yield url
        return
    with _listening(host, port) as listener:
        reachable = LOOPBACK if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        url = f"http://{reachable}:{listener.getsockname()[1]}/api"
        with _serving(listener, with_ui), temporary_settings({PREFECT_API_URL: url}):
            try:
                yield url
            finally:
                APILogWorker.drain_all(_DRAIN_SECONDS)
                EventsWorker.drain_all(_DRAIN_SECONDS)


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise UsageError(
            f"cannot listen on {host}:{port}: {error.strerror}; choose another --port"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _serving(listener: socket.socket, with_ui: bool) -> Iterator[None]:
    from prefect.server.api.server import create_app

    home = get_current_settings().home
    app = create_app(ephemeral=not with_ui, final=True)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="on", timeout_graceful_shutdown=3))
    thread = threading.Thread(target=server.run, args=([listener],), name="prefect-server", daemon=True)
    with _sole_migration(home):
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


@contextmanager
def _sole_migration(home: Path) -> Iterator[None]:
    """One process at a time sets up the database; one that was killed at it leaves a mark."""
    home.mkdir(parents=True, exist_ok=True)
    unfinished = home / "benchlake-is-creating-the-database"
    with FileLock(home / "benchlake.lock"):
        if unfinished.exists():
            for name in ("prefect.db", "prefect.db-wal", "prefect.db-shm", "memo_store.toml"):
                if (home / name).exists():
                    (home / name).replace(home / f"unfinished-{name}")
        if not (home / "prefect.db").exists():
            unfinished.touch()
        yield
        unfinished.unlink(missing_ok=True)
