"""Linear algebra on small matrices: SciPy's is loaded only when it is needed, and all runs on one thread.

BLAS would start a thread for each core, and NumPy and SciPy each bring their own. On such sizes they only
wait for each other, busily, and their number may change how a sum is rounded.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
"""The limit is the whole process's, so overlapping blocks would restore each other's."""


@cache
def scipy_linalg() -> Any:
    """Importing it would slow down the commands that only look something up."""
    return import_module("scipy.linalg")


@cache
def _controller() -> Any:
    scipy_linalg()  # a controller knows only the libraries that are loaded
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _lock, _controller().limit(limits=1, user_api="blas"):
        yield
