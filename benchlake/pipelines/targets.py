"""Finds the pipeline that `module:function` or `file.py:function` names, and runs it."""

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from time import perf_counter
from types import ModuleType
from typing import Any

from benchlake.errors import BenchlakeError, InputError, UsageError
from benchlake.pipelines.profiles import Profile, profile


def profile_target(target: str, folder: Path, name: str, elements: int, seconds: float) -> Profile[Any]:
    """The function takes no arguments, and returns what `profile` takes or gives."""
    place, _, attribute = target.rpartition(":")
    if not place or not attribute:
        raise UsageError(
            f'"{target}" names no pipeline: give module:function, file.py:function or a data file'
        )
    with _users_code(place), redirect_stdout(sys.stderr):
        module = _import(place, folder)
        if not hasattr(module, attribute):
            raise InputError(place, f'it has nothing named "{attribute}"')
        found = getattr(module, attribute)
        made = found() if callable(found) and not isinstance(found, Iterable) else found
        if not isinstance(made, Iterable):
            raise InputError(
                place, f"{attribute} must give a dataset or another iterable, not {type(made).__name__}"
            )
        loader = made if isinstance(made, Profile) else profile(made)
        loader.name = name or (attribute if loader.name == "pipeline" else loader.name)
        return drain(loader, elements, seconds)


def drain(loader: Profile[Any], elements: int, seconds: float) -> Profile[Any]:
    """Read as fast as it goes, until the end or either limit; 0 is no limit."""
    count, deadline = 0, float("inf")
    for count, _ in enumerate(loader, 1):
        # A long start, such as filling a shuffle buffer, is not all there is to see.
        if count == 1 and seconds:
            deadline = perf_counter() + seconds
        if count == elements or perf_counter() > deadline:
            break
    if not count:
        raise UsageError(f"the pipeline {loader.name} gave no elements")
    loader._training.clear()  # nothing was trained
    return loader


def _import(place: str, folder: Path) -> ModuleType:
    if not place.endswith(".py"):
        _search_first(folder)
        return importlib.import_module(place)
    path = folder / place
    if not path.is_file():
        raise InputError(str(path), "no such file")
    _search_first(path.parent)
    # Under its own name, worker processes can import it too; but it must not displace a loaded module.
    loaded = sys.modules.get(path.stem)
    is_free = loaded is None or getattr(loaded, "__file__", None) == str(path)
    spec = importlib.util.spec_from_file_location(path.stem if is_free else f"_profiled_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _search_first(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()


@contextmanager
def _users_code(place: str) -> Iterator[None]:
    """A fault in the pipeline is shown with its line in the user's code; `--verbose` has the traceback."""
    try:
        yield
    except BenchlakeError:
        raise
    except SyntaxError as error:
        raise InputError(error.filename or place, error.msg, f"line {error.lineno}") from error
    except (Exception, SystemExit) as error:
        foreign = (f"{Path(__file__).parents[1]}/", f"{sys.prefix}/lib", f"{sys.base_prefix}/lib", "<")
        frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(foreign)]
        file, line = (frames[-1].filename, f"line {frames[-1].lineno}") if frames else (place, "")
        raise InputError(file, f"{type(error).__name__}: {error}", line) from error
