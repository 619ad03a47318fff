"""The pages about each track's latest results: I/O, pipelines and models."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from markupsafe import Markup

from benchlake.errors import InputError
from benchlake.io.blocks import KINDS, io_blocks
from benchlake.io.repeats import failed_blocks, repeat_blocks
from benchlake.judge.findings import Findings
from benchlake.judge.view import LakeView
from benchlake.lake.journal import read_collection
from benchlake.lake.parquet import read_rows, read_table, rows
from benchlake.lake.runs import Side
from benchlake.models.blocks import by_model, differences_grid, fingerprint_blocks, history_blocks
from benchlake.models.history import ModelChange
from benchlake.nights.collection import Failure
from benchlake.pipelines.blocks import pipeline_blocks, typical_edges
from benchlake.plumbing.ids import digest
from benchlake.render.blocks import Block, Bullets, Heading, Paragraph, Preformatted, Text
from benchlake.render.html import to_html
from benchlake.report.latest import Workload, io_workloads, latest_sides, pipelines_in
from benchlake.report.site.assets import render
from benchlake.report.site.catalogue import columns
from benchlake.report.site.comparisons import Outlined, comparison_pages
from benchlake.report.site.files import Site
from benchlake.report.workloads import run_report
from benchlake.tables.io import IO_PHASES, IO_STATS, IO_TIMELINE
from benchlake.tables.models import FINGERPRINTS
from benchlake.tables.pipelines import LATENCIES, LatencyRow
from benchlake.tables.runs import Run
from benchlake.tables.spec import AnyTable

Page = dict[str, str]
_MOST_MODELS = 100
_MOST_PHASES_IN_FULL = 60
_FOLDED = Markup('<details data-file="{}" {}><summary>{}</summary></details>')


def write_tabs(site: Site, found: Findings, outlined: Outlined) -> dict[str, list[Page]]:
    """For each tab its pages: an id for the address, a name, and the file that holds it."""
    view = found.view
    return {
        "compare": list(comparison_pages(site, view, outlined)),
        "io": _by_track(site, view, IO_STATS, _io_pages),
        "pipelines": _by_track(site, view, LATENCIES, _pipeline_pages),
        "models": list(_model_pages(site, view, found.collection.failures)),
    }


def _by_track(
    site: Site, view: LakeView, table: AnyTable, write: Callable[[Site, LakeView, list[Side]], Iterator[Page]]
) -> list[Page]:
    """The pages of each track's latest rows in `table`. A track with nothing new is not read again."""

    def written(sides: list[Side]) -> list[Page]:
        return list(write(site, view, sides))

    pages = []
    for track in view.shown:
        if sides := latest_sides(view, [track], table):
            revisions = [[side.revision for side in own] for own in (sides, view.latest[track])]
            inputs = (table.name, view.name(track), revisions)
            pages += site.remembered(inputs, partial(written, sides), list[Page])
    return pages


def _pipeline_pages(site: Site, view: LakeView, sides: list[Side]) -> Iterator[Page]:
    def page(edges: list[LatencyRow]) -> dict[str, str]:
        return {"html": str(pipeline_html(edges, details=True, level=2))}

    for side, edges in pipelines_in(view, sides):
        name = edges[0]["pipeline"]
        yield {
            "id": digest(side.track, name),
            "name": f"{name} ({view.name(side.track)}, {side.started_at:%Y-%m-%d})",
            "file": site.cached(("pipelines", side.revision, name), partial(page, edges)),
        }


def _model_pages(site: Site, view: LakeView, standing: Sequence[Failure]) -> Iterator[Page]:
    if runs := [run for run in view.runs if FINGERPRINTS.name in run.tables]:
        inputs = ("models", [(run.run_id, run.revision) for run in runs], view.shown, repr(standing))
        yield {
            "id": "all",
            "name": "Each model's changes, newest first, and its latest fingerprint.",
            "file": site.remembered(inputs, lambda: site.data(_models(site, view, runs, standing)), str),
        }


def _models(site: Site, view: LakeView, runs: Sequence[Run], standing: Sequence[Failure]) -> dict[str, str]:
    history = view.models.history()
    latest = {(run.track, run.source): run for run in runs if run.track in view.shown}.values()
    parts = [to_html(_unreadable(view, history, latest, standing))]
    for changes in by_model(history):
        parts.append(to_html(history_blocks(changes[::-1], in_full=0)))
        for number, change in enumerate(change for change in changes if change.differences):
            file = site.data(str(to_html([differences_grid(change.differences)])))
            title = f"Every difference of {change.run.started_at:%Y-%m-%d %H:%M} UTC"
            parts.append(_FOLDED.format(file, "" if number else "open", title))
    for run in latest:
        models = read_rows(view.store, FINGERPRINTS, [run.run_id])
        blocks: list[Block] = [Heading(f"Latest fingerprints: {view.name(run.track)}")]
        blocks += fingerprint_blocks(models[:_MOST_MODELS], level=3)
        if models[_MOST_MODELS:]:
            blocks.append(Paragraph(f"And {len(models) - _MOST_MODELS:,} more, in the table fingerprints."))
        parts.append(to_html(blocks))
    return {"html": "\n".join(parts)}


def _unreadable(
    view: LakeView, history: Sequence[ModelChange], latest: Iterable[Run], standing: Sequence[Failure]
) -> list[Block]:
    """The models that failed last night, or when their source was last read in part."""
    failures = list(standing)
    for run in (run for run in latest if run.info.get("complete") == "no"):
        with suppress(FileNotFoundError, InputError):  # the night may have broken off before its record
            failures += read_collection(view.store, run.info.get("night_id", "unknown")).failures
    paths = {change.path for change in history}
    lines = [f"{one.place} could not be read: {one.reason}" for one in failures if one.source in paths]
    shown = [Text(line, "bad") for line in dict.fromkeys(lines)]
    return [Bullets(shown), Paragraph("What follows is as it was last read.")] if shown else []


def _io_pages(site: Site, view: LakeView, sides: list[Side]) -> Iterator[Page]:
    for one in io_workloads(view, sides):
        track, runs = one.side.track, one.runs
        for number, run in reversed(list(enumerate(runs, 1))):
            yield {
                "id": digest(track, one.benchmarks, len(runs) - number),
                "name": f"{one.name} ({view.name(track)}, {run.started_at:%Y-%m-%d %H:%M} UTC)"
                + (f", run {number} of {len(runs)}" if runs[1:] else ""),
                "file": site.cached(("io", run.run_id, run.revision), partial(_io, view, run)),
            }
        if runs[1:]:
            inputs = ("io repeats", one.side.revision, one.benchmarks)
            yield {
                "id": digest(track, one.benchmarks, "repeats"),
                "name": f"{one.name} ({view.name(track)}): all {len(runs)} runs",
                "file": site.cached(inputs, partial(_io_repeats, one)),
            }


def _io_repeats(workload: Workload) -> dict[str, str]:
    return {"html": str(to_html([*failed_blocks(workload.repeats), *repeat_blocks(workload.repeats)]))}


def _io(view: LakeView, run: Run) -> dict[str, Any]:
    stats, phases, timeline = (
        read_table(view.store, table, [run.run_id] if table.name in run.tables else [])
        for table in (IO_STATS, IO_PHASES, IO_TIMELINE)
    )
    figures = rows(IO_STATS, stats)
    detail = io_blocks(figures, detail="phases" if len(phases) <= _MOST_PHASES_IN_FULL else "overall")
    ranks = stats.filter(stats["rank"].is_valid())
    return {
        "html": str(to_html(run_report(run, figures))),
        "details": str(to_html(detail)),
        "kinds": KINDS,
        "phases": columns(phases, "epoch", "phase", "kind", "started_at", "ended_at"),
        "timeline": columns(timeline, "metric", "host", "at", "value", "unit"),
        "ranks": columns(ranks, "kind", "rank", "host", "metric", "unit", "mean", "mark"),
    }


def pipeline_html(rows: list[LatencyRow], details: bool, level: int, label: str = "") -> Markup:
    edges, slow = typical_edges(rows)
    stages = [{**edge, "slow": edge is slow and edge["share"] > 0} for edge in edges]
    drawing = Markup(render("pipeline.html", stages=stages))
    blocks = pipeline_blocks(rows, details=details, level=level, label=label)
    return Markup("\n").join(drawing if isinstance(one, Preformatted) else to_html([one]) for one in blocks)
