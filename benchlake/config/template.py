"""The commented config that `benchlake init` writes, made from the sections' own descriptions."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from benchlake.config.load import DEFAULT_FILE, section_at
from benchlake.config.model import Config
from benchlake.errors import UsageError

REPEATED = ("sources", "joins", "budgets", "capacities", "notify.routes")
"""The sections that a config may have several of."""
_SOURCES = """\
# Where results come from. With no source, `benchlake run` measures this machine with the built-in suite.
#
# [[sources]]
# path = "results/"
#
# [[sources]]
# name = "kernels"
# command = ["./build/bench", "--benchmark_format=json"]
#
# [[sources]]
# models = ["models/*"]
#
# Every key of a source:"""


class Key(NamedTuple):
    name: str
    default: Any
    example: Any
    description: str


def sections(location: tuple[str, ...] = ()) -> Iterator[tuple[str, type[BaseModel], list[Key]]]:
    """Each section's name, model and keys, the top level first. A model that recurs is given once."""
    model = section_at(location)
    inner = [name for name in model.model_fields if section_at((*location, name)) is not model]
    keys = []
    for name, field in model.model_fields.items():
        if name not in inner:
            default = None if field.is_required() else field.get_default(call_default_factory=True)
            keys.append(Key(name, default, (field.examples or [default])[0], field.description or ""))
    yield ".".join(location), model, keys
    for name in inner:
        if not location or name not in Config.model_fields:
            yield from sections((*location, name))


def toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml_value(key)} = {toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 108, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)


def template(**settings: str) -> str:
    lines = ["# benchlake's config. A commented key shows its default, or an example where that is empty."]
    for name, model, keys in sections():
        if name == "sources":
            lines += ["", _SOURCES]
        else:
            header = f"# [[{name}]]" if name in REPEATED else f"# [{name}]" if "." in name else f"[{name}]"
            lines += ["", *_comment(" ".join((model.__doc__ or "").split())), *[header] * bool(name)]
        for key in keys:
            shown = key.example if key.default in (None, "", [], {}) else key.default
            given = "" if name else settings.get(key.name)
            setting = f"{key.name} = {toml_value(given)}" if given else f"# {key.name} = {toml_value(shown)}"
            lines += ["", *_comment(key.description), setting]
    return "\n".join(lines) + "\n"


def write_template(file: str, **settings: str) -> Path:
    path = Path(file or DEFAULT_FILE)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as out:
            out.write(template(**settings))
    except FileExistsError:
        raise UsageError(f"{path} exists already and is left as it is; name another with --config") from None
    return path
