"""What a night says about I/O runs, input pipelines and models."""

from collections.abc import Iterator

from benchlake.lake.parquet import read_table, rows
from benchlake.lake.runs import Run, Side
from benchlake.report.blocks import Block, Heading, Paragraph, Text
from benchlake.report.findings import Findings
from benchlake.report.io import io_blocks
from benchlake.report.models import changed_models_blocks
from benchlake.report.pipelines import pipeline_blocks
from benchlake.report.sections import MOST_ROWS, rest
from benchlake.tables.io import IO_STATS
from benchlake.tables.pipelines import LATENCIES
from benchlake.tables.spec import Table

_MOST_SIDES = 3


def runs_with(table: Table, side: Side) -> list[Run]:
    return [run for run in side.runs if table.name in run.tables]


def workload_sections(found: Findings) -> Iterator[tuple[str, list[Block]]]:
    yield "Input pipelines", pipeline_section(found)
    yield "I/O", io_section(found)


def model_section(found: Findings) -> list[Block]:
    return changed_models_blocks(found.model_changes, MOST_ROWS)[1:]


def pipeline_section(found: Findings) -> list[Block]:
    view, blocks = found.view, list[Block]()
    sides = [side for side in found.sides if runs_with(LATENCIES, side)]
    for side in sides[:_MOST_SIDES]:
        edges = view.measured(LATENCIES, side)
        names = sorted({edge["pipeline"] for edge in edges})
        shown = [edge for edge in edges if edge["pipeline"] in names[:_MOST_SIDES]]
        blocks += pipeline_blocks(shown, details=False, label=view.name(side.track))
        blocks += rest(names, _MOST_SIDES, view.link("pipelines", ""))
    return blocks + rest(sides, _MOST_SIDES, view.link("pipelines", ""))


def io_section(found: Findings) -> list[Block]:
    view, blocks = found.view, list[Block]()
    sides = [side for side in found.sides if runs_with(IO_STATS, side)]
    for side in sides[:_MOST_SIDES]:
        *others, run = runs_with(IO_STATS, side)
        blocks.append(Heading(view.name(side.track), 3))
        if others:
            blocks.append(Paragraph(Text(f"The last of {len(others) + 1} runs, from {run.source}.", "dim")))
        blocks += io_blocks(rows(read_table(view.store, IO_STATS, [run.run_id])), level=4)
    return blocks + rest(sides, _MOST_SIDES, view.link("io", ""))
