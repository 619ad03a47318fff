from typing import Annotated

import typer

from benchlake.cli.common import Common
from benchlake.cli.options import OnlyMachine, Since


def command(
    common: Common,
    name: Annotated[
        str,
        typer.Argument(help="An incident's id or its start, or a benchmark.", metavar="INCIDENT|BENCHMARK"),
    ],
    since: Since = "",
    machine: OnlyMachine = "",
) -> None:
    """Tell the whole story of an incident or a benchmark: what moved, since when, why, and what to do."""
    from benchlake.judge.view import LakeView
    from benchlake.lake import open_lake
    from benchlake.report.story import story_of

    config = common.load_config()
    story = story_of(LakeView(open_lake(config.lake), config), name, since, machine)
    common.answer(story.details, story.blocks)
