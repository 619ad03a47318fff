from typing import Annotated

import typer

from benchlake.cli.common import Common, print_json, warn
from benchlake.cli.options import OnlyBenchmark, OnlyMachine, Since


def command(
    common: Common,
    open_it: Annotated[bool, typer.Option("--open", help="Open the front page in a browser.")] = False,
    since: Since = "",
    benchmark: OnlyBenchmark = "",
    machine: OnlyMachine = "",
) -> None:
    """Rebuild the site from the lake, and print the latest night's summary.

    With --since, --benchmark or --machine, print the present state of that part. The site stays whole.
    """
    from benchlake.lake import open_lake, open_store
    from benchlake.render.terminal import show
    from benchlake.report.publish import publish, summarise_part

    config = common.load_config()
    store, picks = open_lake(config.lake), (since, benchmark, machine)
    part = summarise_part(store, config, *picks) if any(picks) else None
    whole = publish(store, config, rebuild=not part)
    summary = part or whole
    front_page = open_store(config.site).address("index.html")
    if common.json:
        print_json(summary.to_json())
        warn(f"published {front_page}")
    else:
        show(summary.screen)
    if open_it:
        _open(front_page, config.pages.url)


def _open(front_page: str, url: str) -> None:
    import webbrowser
    from pathlib import Path

    address = url if "://" in front_page else Path(front_page).as_uri()
    if not address:
        warn("a browser cannot open a bucket; set url under [pages] to the address that serves it")
    elif not webbrowser.open(address):
        warn(f"found no browser; open {address}")
