"""What all commands share: the common flags, exit statuses and JSON output."""

import inspect
import json
import math
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from benchlake.config import Config
    from benchlake.judge.judgement import Gate
    from benchlake.render.blocks import Block

REGRESSION, BAD_INPUT, PARTIAL = 1, 2, 3


def _shared(flag: str, text: str, **more: Any) -> Any:
    return typer.Option(flag, help=text, rich_help_panel="Common options", show_default=False, **more)


@dataclass(frozen=True)
class Common:
    config: Annotated[
        str, _shared("--config", "The config file (default: benchlake.toml).", metavar="FILE")
    ] = ""
    lake: Annotated[
        str, _shared("--lake", "A folder or s3:// address (default: ./lake).", metavar="PATH")
    ] = ""
    site: Annotated[
        str, _shared("--site", "A folder or s3:// address (default: ./site).", metavar="PATH")
    ] = ""
    json: Annotated[bool, _shared("--json", "Print the result as JSON.")] = False
    verbose: Annotated[bool, _shared("--verbose", "Show Prefect's logs, and tracebacks.")] = False

    def load_config(self) -> "Config":
        from benchlake.config import load_config

        return load_config(self.config, self.lake, self.site)

    def answer(self, value: Any, blocks: "Iterable[Block]") -> None:
        """Print `value` under `--json`, and else the `blocks`."""
        if self.json:
            print_json(value)
        else:
            from benchlake.render.terminal import show

            show(blocks)


def with_common(command: Callable[..., int | None]) -> Callable[..., None]:
    """Turn a command's first parameter into the common flags, and its result into the exit status."""
    own = list(inspect.signature(command).parameters.values())[1:]
    shared = inspect.signature(Common).parameters

    @wraps(command)
    def run(**arguments: Any) -> None:
        common = Common(**{name: arguments.pop(name) for name in shared})
        raise typer.Exit(command(common, **arguments) or 0)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def no_blas_threads() -> None:
    """NumPy and SciPy each start them on import, and they spin on the CPU.

    Never for a command that runs a benchmark, which would inherit the setting.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def to_json(value: Any) -> str:
    """Strict JSON: times in ISO 8601, and null for what is not finite."""
    try:
        return json.dumps(value, allow_nan=False, default=_plain)
    except ValueError:
        return json.dumps(_finite(value), default=lambda item: _finite(_plain(item)))


def print_json(value: Any) -> None:
    print(to_json(value))


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def warn(message: object) -> None:
    from benchlake.render.terminal import visible
    from benchlake.secrets import redact_result

    print("benchlake:", "\n".join(map(visible, redact_result(str(message)).split("\n"))), file=sys.stderr)


def gate_status(gate: "Gate") -> int:
    for reason in gate.reasons:
        warn(reason.replace("\n", " "))
    return gate.status
