from typing import Annotated

import typer

from benchlake.cli.common import REGRESSION, Common, print_json
from benchlake.cli.options import OnlyBenchmark, OnlyMachine, Since
from benchlake.errors import UsageError


def command(
    common: Common,
    series: Annotated[
        str | None,
        typer.Option(
            help="Analyse this CSV of series,index,value (and suite), not the lake.", metavar="FILE"
        ),
    ] = None,
    better: Annotated[
        str | None, typer.Option(help="Which way is better in the CSV.", metavar="lower|higher")
    ] = None,
    incidents: Annotated[bool, typer.Option("--incidents", help="List the incidents alone.")] = False,
    withdrawn: Annotated[bool, typer.Option("--withdrawn", help="Also list what was withdrawn.")] = False,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit with 1 if an open regression awaits triage.")
    ] = False,
    since: Since = "",
    benchmark: OnlyBenchmark = "",
    machine: OnlyMachine = "",
) -> int:
    """Show what changed and since when, in the lake or in a CSV file of series."""
    from benchlake.changes.listing import Listing, of_file, of_lake
    from benchlake.history.meanings import with_meanings
    from benchlake.history.reader import History
    from benchlake.incidents.blocks import incidents_grid
    from benchlake.incidents.investigations import Investigations
    from benchlake.incidents.table import read_incidents, with_series
    from benchlake.judge.judgement import Judgement
    from benchlake.judge.selection import Selection
    from benchlake.lake import open_lake
    from benchlake.render.blocks import Paragraph
    from benchlake.render.terminal import show
    from benchlake.report.listing import changes_blocks

    if better not in (None, "lower", "higher"):
        raise UsageError(f'--better takes lower or higher, not "{better}"')
    if series is None and better:
        raise UsageError("--better is for --series; for a lake, set [better] in the config")
    if series is not None and (incidents or fail_on_regression):
        raise UsageError(
            "only a lake has incidents: leave out --series, or --incidents and --fail-on-regression"
        )
    if series is not None and (since or benchmark or machine):
        raise UsageError("--since, --benchmark and --machine are for a lake; leave out --series")
    config = common.load_config()
    if series is None:
        store = open_lake(config.lake)
        config = with_meanings(store, config)
        listing, grouped = of_lake(store), read_incidents(store)
        named = listing.changes
        if since or benchmark or machine:
            chosen = Selection(History(store, config), since, benchmark, machine)
            changes = list(filter(chosen.has_change, listing.changes))
            noisy = [row for row in listing.noisy if row["series_id"] in chosen.series_ids]
            listing = Listing(changes, noisy, len(chosen.series))
            grouped = list(filter(chosen.has_incident, grouped))
    else:
        listing, grouped = of_file(series, config, better), []
        named = []
    changes = [row for row in listing.changes if withdrawn or row["status"] != "withdrawn"]
    grouped = [row for row in grouped if withdrawn or row["status"] != "withdrawn"]
    if common.json:
        print_json(with_series(grouped, named) if incidents else changes)
    elif incidents:
        show([incidents_grid(grouped) if grouped else Paragraph("No incidents.")])
    else:
        found = Investigations(History(store, config)).of if grouped else lambda _: None
        show(changes_blocks(listing, changes, grouped, found))
    alarms = Judgement(config.compare, [], grouped, changes=named).alarms
    return REGRESSION if fail_on_regression and alarms else 0
