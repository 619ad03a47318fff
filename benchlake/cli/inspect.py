from itertools import groupby
from typing import Annotated

import typer

from benchlake.cli.common import BAD_INPUT, PARTIAL, Common, print_json, warn


def command(
    common: Common,
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, folders, patterns or s3:// addresses.")
    ],
    everything: Annotated[
        bool, typer.Option("--all", help="List every series, not only the first 200.")
    ] = False,
) -> int:
    """Show what files hold, without storing anything."""
    from benchlake.collect.preview import preview
    from benchlake.errors import UnknownFormat

    previews, errors = preview(paths, common.load_config())
    unknown = [error for error in errors if isinstance(error, UnknownFormat)]
    failures = [error for error in errors if not isinstance(error, UnknownFormat)]
    if previews and common.json:
        print_json([row for item in previews for row in item.sample_rows()])
        for item in previews:
            for problem in item.result.problems:
                warn(": ".join(filter(None, (item.source, *problem))))
    elif previews:
        from benchlake.collect import blocks as inspection
        from benchlake.render import terminal

        blocks = []
        for source, group in groupby(previews, key=lambda item: item.source):
            items = list(group)
            for item in items:
                blocks += inspection.result_blocks(source, item.run_id, item.labels, item.result, everything)
            blocks += inspection.column_blocks([item.result for item in items])
        terminal.show([*blocks, *inspection.passed_over_blocks(unknown, everything)])
    for error in failures if previews or failures else [*unknown[:10], f"no result in {', '.join(paths)}"]:
        warn(error)
    return BAD_INPUT if not previews else PARTIAL if failures else 0
