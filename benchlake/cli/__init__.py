"""The `benchlake` command. Each subcommand is the function `command` in the module of its name."""

import os
import sys
from importlib import import_module
from itertools import pairwise, takewhile
from typing import Any

import typer

from benchlake import __version__
from benchlake.cli.common import BAD_INPUT, no_blas_threads, print_json, warn, with_common
from benchlake.errors import BenchlakeError
from benchlake.plumbing.garbage import collect_seldom

_INTERRUPTED = 130
_MISUSE: Any = typer.BadParameter.__base__
"""Typer has no name for the base of its usage errors."""
COMMANDS = (
    "run", "serve", "init", "backfill", "inspect", "compare", "scan", "io", "changes", "triage",
    "investigate", "bisect", "pin", "fingerprint", "profile", "query", "report", "show", "withdraw", "check",
    "prune",
)  # fmt: skip
_READ_NO_INPUT = ("changes", "triage", "pin", "report", "show")
_MEASURE_NOTHING = (*_READ_NO_INPUT, "inspect", "io", "query", "withdraw", "check", "prune")


def _build(names: list[str]) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

    @app.callback()
    def _root() -> None:
        """Nightly benchmark results as Parquet: what got slower, since when, and what else changed."""

    for name in names:
        app.command(name)(with_common(import_module(f"benchlake.cli.{name}").command))
    return app


def _command_first(arguments: list[str]) -> list[str]:
    """Let the common flags stand before the command too."""
    at = 0
    while at < len(arguments) and arguments[at].startswith("--"):
        at += 2 if arguments[at] in ("--config", "--lake", "--site") else 1
    if at < len(arguments) and arguments[at] in COMMANDS:
        return [arguments[at], *arguments[:at], *arguments[at + 1 :]]
    return arguments


class _NoPandas:
    """Where it finds pandas, Arrow imports it just to know its types. That takes a fifth of a look-up."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def _start_quickly(command: str) -> None:
    """Settings for the whole process."""
    collect_seldom()
    if command in _MEASURE_NOTHING:
        no_blas_threads()
    if command in _READ_NO_INPUT:  # another package's reader may need pandas
        sys.meta_path.insert(0, _NoPandas())


def main(argv: list[str] | None = None) -> None:
    arguments = _command_first(sys.argv[1:] if argv is None else argv)
    if argv is None and arguments:
        _start_quickly(arguments[0])
    if arguments == ["--version"]:
        print(f"benchlake {__version__}")
        return
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # names come in any script, terminals do not
    try:
        names = [name for name in COMMANDS if [name] == arguments[:1]] or list(COMMANDS)
        app, is_plain = _build(names), not _wants_json(arguments)
        sys.exit(app(arguments, prog_name="benchlake", obj=arguments, standalone_mode=is_plain))
    except typer.Abort:
        sys.exit(_INTERRUPTED)
    except _MISUSE as error:
        _fail(error.format_message(), arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (BenchlakeError, OSError) as error:
        if "--verbose" in arguments:
            import traceback

            traceback.print_exc()
        _fail(str(error), arguments)


def _wants_json(arguments: list[str]) -> bool:
    own = list(takewhile("--".__ne__, arguments))  # the rest is the user's command
    return not {"--json", "--format=json"}.isdisjoint(own) or ("--format", "json") in pairwise(own)


def _fail(message: str, arguments: list[str]) -> None:
    from benchlake.secrets import redact_result

    warn(message)
    if _wants_json(arguments):
        print_json({"error": redact_result(message), "status": BAD_INPUT})
    sys.exit(BAD_INPUT)
