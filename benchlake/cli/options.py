"""Options that several commands have in common."""

from enum import StrEnum
from typing import Annotated, Any

import typer


class Format(StrEnum):
    table = "table"
    markdown = "markdown"
    csv = "csv"
    json = "json"


def text_option(description: str, metavar: str = "NAME") -> Any:
    return typer.Option(help=description, metavar=metavar, show_default=False)


OnlySuite = Annotated[str, text_option("Take only this suite from the lake.")]
OnlyVariant = Annotated[str, text_option("Take only this variant from the lake.")]
OnlyMachine = Annotated[str, text_option("Take only this machine from the lake.")]
OnlyBenchmark = Annotated[str, text_option("Only this benchmark: a name, a pattern or some words.")]
Since = Annotated[str, text_option("Only what began since: 2026-09-01, tuesday or '3 days ago'.", "DATE")]
Accept = Annotated[
    list[str] | None,
    text_option("Let regressions of this benchmark or benchmark:metric pass; repeatable.", "PATTERN"),
]
