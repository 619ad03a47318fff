from typing import Annotated

import typer

from benchlake.cli.common import Common
from benchlake.cli.options import OnlyMachine, OnlySuite, OnlyVariant, text_option
from benchlake.errors import UsageError


def command(
    common: Common,
    what: Annotated[
        str, typer.Argument(help="A run id, a commit, or a branch (its latest results).", show_default=False)
    ] = "",
    remove: Annotated[bool, typer.Option("--remove", help="Unpin WHAT, or everything.")] = False,
    note: Annotated[str, text_option("Why.", "TEXT")] = "",
    suite: OnlySuite = "",
    variant: OnlyVariant = "",
    machine: OnlyMachine = "",
) -> None:
    """Make a result the baseline of all that come after it. Without arguments, list the pins."""
    from benchlake.compare.blocks import pin_blocks
    from benchlake.compare.pins import pin, pin_rows, read_pins, unpin
    from benchlake.compare.request.references import find_runs
    from benchlake.compare.sides import SideReader
    from benchlake.compare.update import update_comparisons
    from benchlake.history.reader import History
    from benchlake.lake import open_lake
    from benchlake.lake.runs import group_sides

    config = common.load_config()
    store = open_lake(config.lake)
    history = History(store, config)
    runs = history.runs
    flags = {"suite": suite, "variant": variant, "machine": machine}
    labels = {name: value for name, value in flags.items() if value}
    every = group_sides(runs)
    kind, named = find_runs(runs, what, config, labels) if what else ("", runs)
    side_ids = {run.side_id for run in named if labels.items() <= run.track._asdict().items()}
    if remove:
        pinned = [side for side, _ in read_pins(store, every) if side.side_id in side_ids]
        if not pinned:
            raise UsageError(f'"{what}" is not pinned' if what else "nothing is pinned")
        for side in pinned:
            unpin(store, side, note)
    elif what:
        sides = [side for side in every if side.side_id in side_ids]
        if not sides:
            raise UsageError(f'"{what}" has other labels: {named[0].track}')
        if kind == "branch":
            lake = SideReader(history)
            sides = [side for track in {side.track for side in sides} for side in lake.current(track)]
        for side in sorted(sides, key=lambda side: side.order):
            pin(store, side, note)
    if remove or what:
        update_comparisons(store, config)
    rows = pin_rows(read_pins(store, every))
    common.answer(rows, pin_blocks(rows))
