from typing import Annotated

import typer

from benchlake.cli.common import Common, print_json


def command(
    common: Common,
    incident: Annotated[str, typer.Argument(help="The incident's id, or its start; see benchlake changes.")],
    action: Annotated[str, typer.Argument(help="acknowledge, expected, mute or clear.")],
    note: Annotated[str, typer.Option(help="A remark to show with the incident.", show_default=False)] = "",
    days: Annotated[int, typer.Option(help="End a mute after this many days.", show_default=False)] = 0,
) -> None:
    """Acknowledge an incident, mark it as expected, or mute its series.

    acknowledge: somebody is on it. No message; it stays listed until its series recover.

    expected: the new level is accepted. No message, and it needs no more attention.

    mute: the series are not to be trusted. Neither it nor their later changes send a message.

    clear: takes the decision back.
    """
    from benchlake.incidents.blocks import triage_blocks
    from benchlake.incidents.decisions import ACTIONS
    from benchlake.incidents.triage import triage_incident
    from benchlake.judge.view import LakeView
    from benchlake.lake import open_lake
    from benchlake.render.terminal import show

    if incident in ACTIONS:
        incident, action = action, incident
    config = common.load_config()
    row = triage_incident(store := open_lake(config.lake), config, incident, action, note, days)
    if common.json:
        print_json(LakeView(store, config).named(row))
    else:
        show(triage_blocks(row))
