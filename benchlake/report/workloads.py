"""What a night says about I/O runs, input pipelines and models."""

from itertools import chain

from benchlake.io.blocks import io_blocks
from benchlake.io.repeats import failed_blocks, repeat_blocks, repeats_line
from benchlake.judge.findings import Findings
from benchlake.judge.view import LakeView
from benchlake.lake.parquet import read_rows
from benchlake.lake.runs import Side
from benchlake.models.blocks import changed_models_blocks
from benchlake.pipelines.blocks import pipeline_blocks, pipeline_line
from benchlake.render.blocks import Block, Heading, Paragraph, Text
from benchlake.render.names import distinct_places
from benchlake.report.latest import io_workloads, latest_sides, pipelines_in
from benchlake.report.screen import Section
from benchlake.report.sections import MOST_ROWS, rest
from benchlake.tables.io import IO_STATS, IoStatRow
from benchlake.tables.pipelines import LATENCIES, LatencyRow
from benchlake.tables.runs import Run
from benchlake.tables.spec import AnyTable

_MOST_SHOWN = 3


def run_report(run: Run, stats: list[IoStatRow]) -> list[Block]:
    """An I/O run in brief, with its caveats."""
    remarks = [problem for problem in run.problems if problem["kind"] in ("warning", "skipped")]
    cache = [Paragraph(f"{note[0].upper()}{note[1:]}.")] if (note := run.info.get("page_cache")) else []
    return [*cache, *io_blocks(stats, remarks[:MOST_ROWS], level=4)]


def model_section(found: Findings) -> list[Block]:
    return changed_models_blocks(found.model_changes, MOST_ROWS)[1:]


def pipelines_of(found: Findings) -> tuple[list[tuple[str, list[LatencyRow]]], list[Block]]:
    """The first few pipelines, each with its place and its rows; and a line for the others."""
    view = found.view
    pipelines = [(_place(view, side), edges) for side, edges in pipelines_in(view, _sides(found, LATENCIES))]
    return pipelines[:_MOST_SHOWN], rest(pipelines, _MOST_SHOWN, view.link("pipelines", ""))


def pipeline_section(found: Findings) -> Section:
    shown, more = pipelines_of(found)
    drawn = (pipeline_blocks(edges, details=False, label=place) for place, edges in shown)
    lines = [(side, pipeline_line(edges)) for side, edges in pipelines_in(found.view, found.sides)]
    return Section("Input pipelines", [*chain(*drawn), *more], _placed(lines))


def _placed(lines: list[tuple[Side, str]]) -> list[str]:
    places = distinct_places(side.track for side, _ in lines)
    return [f"{line} ({places[side.track]})" if places[side.track] else line for side, line in lines]


def io_section(found: Findings) -> Section:
    """Every failed utilisation comes first, whichever workloads and runs there is room for."""
    view, workloads = found.view, io_workloads(found.view, _sides(found, IO_STATS))
    workloads.sort(key=lambda one: not any(repeat.failed for repeat in one.repeats))
    placed = (
        repeat._replace(name=f"{_place(view, one.side)}, {repeat.name}")
        for one in workloads
        for repeat in one.repeats
    )
    blocks = failed_blocks(placed, MOST_ROWS)
    for one in workloads[:_MOST_SHOWN]:
        *others, run = one.runs
        blocks.append(Heading(f"{one.name} ({_place(view, one.side)})", 3))
        if others:
            blocks += repeat_blocks(one.repeats, MOST_ROWS)
            blocks.append(Paragraph(Text(f"The last of {len(one.runs)} runs, from {run.source}.", "dim")))
        blocks += run_report(run, read_rows(view.store, IO_STATS, [run.run_id]))
    lines = [(one.side, f"{one.name}: {repeats_line(one.repeats)}") for one in workloads]
    return Section("I/O", blocks + rest(workloads, _MOST_SHOWN, view.link("io", "")), _placed(lines))


def _sides(found: Findings, table: AnyTable) -> list[Side]:
    """A night tells of its own workloads, and the front page of each one's latest."""
    if not found.whole_lake:
        return found.sides
    return latest_sides(found.view, dict.fromkeys(side.track for side in found.sides), table)


def _place(view: LakeView, side: Side) -> str:
    """With the date, if the track has had other nights since."""
    is_latest = any(side is one for one in view.latest[side.track])
    return view.name(side.track) + ("" if is_latest else f", {side.started_at:%Y-%m-%d}")
