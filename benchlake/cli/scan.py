import os
from typing import TYPE_CHECKING, Annotated

import typer

from benchlake.cli.bisect import Build, SourceName, clean_exit_on_sigterm
from benchlake.cli.common import Common, warn

if TYPE_CHECKING:
    from benchlake.config import Config


def command(
    common: Common,
    commits: Annotated[
        str, typer.Argument(help="Such as v1.4..main; v1.4 alone ends at HEAD.", metavar="RANGE")
    ],
    words: Annotated[
        list[str] | None,
        typer.Argument(help="The benchmark. Default: the configured source.", metavar="[-- COMMAND...]"),
    ] = None,
    build: Build = "",
    source: SourceName = "",
    budget: Annotated[
        float, typer.Option(min=0, help="Pause after this long; 0: never.", metavar="SECONDS")
    ] = 3600,
) -> None:
    """Find every commit that changed a benchmark, and in which function. Run it again to resume."""
    from benchlake.investigate.blocks import scan_blocks
    from benchlake.investigate.command import choose_source, with_build
    from benchlake.investigate.scan import scan
    from benchlake.render.blocks import Paragraph
    from benchlake.report.scan_page import publish_scan

    config = with_build(_with_places(common), build)
    with clean_exit_on_sigterm():
        result = scan(commits, choose_source(config, source, words or []), config, budget, warn)
    result.page = publish_scan(result, config)
    places = Paragraph(f"Page: {result.page}"), Paragraph(f"Lake: {result.lake or 'none'}")
    common.answer(result.to_json(), [*scan_blocks(result), *places])


def _with_places(common: Common) -> "Config":
    """A checkout in which nobody has asked for a lake or a site gets none: they go to the user's cache."""
    from benchlake.config.load import DEFAULT_FILE
    from benchlake.investigate.lab.folder import home_of, open_repository
    from benchlake.lake import MARKER, open_store

    config = common.load_config()
    if common.config or os.environ.get("BENCHLAKE_CONFIG") or os.path.exists(DEFAULT_FILE):
        return config
    home, places = home_of(open_repository(config), config), {}
    for name, given, usual in (("lake", common.lake, config.lake), ("site", common.site, config.site)):
        if not (given or os.environ.get(f"BENCHLAKE_{name.upper()}") or open_store(usual).exists(MARKER)):
            places[name] = str(home / name)
    return config.model_copy(update=places)
