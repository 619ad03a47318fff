from dataclasses import asdict
from typing import Annotated

import typer

from benchlake.cli import engine
from benchlake.cli.common import Common


def command(
    common: Common,
    incident: Annotated[str, typer.Argument(help="The incident's id, or its start; see benchlake changes.")],
    budget: Annotated[
        float, typer.Option(min=0, help="Pause after this long.", metavar="SECONDS", show_default=False)
    ] = 0,
) -> None:
    """Measure an incident again, and find its commit and its function. Run it again to resume."""
    from benchlake.incidents.blocks import investigation_blocks
    from benchlake.incidents.table import find_incident
    from benchlake.lake import open_lake

    find_incident(open_lake(common.load_config().lake), incident)  # before the seconds that Prefect takes
    with engine.engine(common):
        from benchlake.flows.investigate import investigate

        case = investigate(incident, budget)
    common.answer(asdict(case.investigation), investigation_blocks(case.incident, case.investigation))
