"""`benchlake io`."""

import sys
from typing import Annotated

import typer

from benchlake.cli.common import PARTIAL, Common, print_json, warn
from benchlake.cli.options import Format


def command(
    common: Common,
    folder: Annotated[
        str,
        typer.Argument(help="Output of DLIO, fio, IOR or iostat, or a folder of it.", metavar="FOLDER"),
    ],
    device: Annotated[
        list[str] | None,
        typer.Option(help="Total these devices; may be repeated.", metavar="PATTERN", show_default=False),
    ] = None,
    brief: Annotated[bool, typer.Option("--brief", help="Leave out the single epochs and phases.")] = False,
    format: Annotated[Format, typer.Option(help="How to print the report.")] = Format.table,
) -> int:
    """Report throughput, accelerator utilisation, disks and CPU for each phase of an I/O run."""
    from benchlake.io.blocks import run_blocks
    from benchlake.io.repeats import folder_blocks
    from benchlake.io.runs import read_io_runs
    from benchlake.render.csv_output import write_csv
    from benchlake.render.markdown import to_markdown
    from benchlake.render.terminal import show, visible

    runs, failures = read_io_runs(folder, common.load_config(), device or ())
    for run in runs if brief else ():
        run["stats"] = [row for row in run["stats"] if row["epoch"] is None]
    if common.json or format == Format.json:
        print_json(runs)
    elif format == Format.csv:
        rows = [{"source": run["source"], **row} for run in runs for row in run["stats"]]
        write_csv(sys.stdout, list(rows[0]), (list(row.values()) for row in rows))
        for problem in (problem for run in runs for problem in run["problems"]):
            warn(visible(problem["message"]))
    else:
        blocks = [*folder_blocks(runs), *(block for run in runs for block in run_blocks(run))]
        if format == Format.markdown:
            print(to_markdown(blocks), end="")
        else:
            show(blocks)
    for failure in failures:
        warn(visible(str(failure)))
    return PARTIAL if failures else 0
