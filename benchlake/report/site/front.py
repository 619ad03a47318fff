"""The front page: the present state of every track, in the page's own markup."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote

from benchlake.incidents.blocks import investigation_facts
from benchlake.judge.findings import Findings
from benchlake.judge.view import LakeView
from benchlake.lake.parquet import among
from benchlake.lake.series import of_track
from benchlake.plumbing.units import SCALES
from benchlake.report import sections
from benchlake.report.headline import headline
from benchlake.report.judged import accepted_blocks, succession_blocks
from benchlake.report.site import cards
from benchlake.report.site.assets import app_script, chart_library, milliseconds, render
from benchlake.report.site.catalogue import write_catalogue, write_incidents
from benchlake.report.site.comparisons import Outlined, outline_latest, page_id
from benchlake.report.site.files import Site
from benchlake.report.site.scorecard import write_scorecard
from benchlake.report.site.tabs import pipeline_html, write_tabs
from benchlake.report.workloads import io_section, model_section, pipelines_of

_MOST_IMPROVEMENTS = 2
_MOST_TRACKS = 100
_NEXT_STEPS = """\
benchlake investigate {id}          # measure again; find the commit and the function
benchlake triage {id} acknowledge   # or: expected, mute"""


def front_page(site: Site, found: Findings) -> str:
    """Writes the data files that the page refers to."""
    view, settings = found.view, found.view.config.pages
    measured_at = max((view.measured_at[side.track] for side in found.sides), default=None)
    outlined = outline_latest(site, found)
    pages = write_tabs(site, found, outlined)
    scores = write_scorecard(site, view)
    catalogue, has_curves = write_catalogue(site, view)
    data = {
        "catalogue": catalogue,
        "incidents": write_incidents(site, view),
        "charts": chart_library(site),
        "pages": pages,
        "scores": [{"track": one.track, "name": one.name, "chunks": one.chunks} for one in scores],
        "measured_at": measured_at and milliseconds(measured_at),
        "stale_hours": settings.stale_after_hours,
        "commit_url": settings.commit_url,
        "scales": SCALES,
        "verdicts": sections.VERDICT_MARKS,
        "next_steps": _NEXT_STEPS,
    }
    verdict, besides = headline(found)
    leads = cards.leading_changes(view, among(view.incidents, "status", ["open", "suspected"]))
    pipelines, more_pipelines = pipelines_of(found)
    improved = sorted(found.improved, key=lambda row: row["started_at"], reverse=True)
    return render(
        "front.html",
        title=settings.title,
        data=data,
        app=app_script(site),
        found=found,
        archived=found.collection.night_id in site.nights,
        verdict=verdict,
        besides=besides,
        measured_at=measured_at,
        lists=found.lists,
        tiles=_tiles(found),
        scores=scores,
        leads=leads,
        also_moved=partial(cards.also_moved, view),
        improved=improved[:_MOST_IMPROVEMENTS],
        investigation_facts=investigation_facts,
        plot_of=partial(cards.incident_plot, view),
        frame=(cards.LEFT, cards.RIGHT, cards.TOP, cards.BOTTOM),
        commit_url=lambda commit: settings.commit_url.replace("{commit}", quote(commit, safe="")),
        sections=sections,
        successors=succession_blocks(found.judgement),
        accepted=accepted_blocks(found.judgement),
        models=model_section(found),
        pipelines=[pipeline_html(edges, details=False, level=3, label=place) for place, edges in pipelines],
        more_pipelines=more_pipelines,
        io=io_section(found).blocks,
        tracks=list(_tracks(view, outlined))[:_MOST_TRACKS],
        pages=pages,
        has_curves=has_curves,
    )


def _tracks(view: LakeView, outlined: Outlined) -> Iterator[dict[str, Any]]:
    for side, outlines in outlined:
        if not outlines:
            yield {"name": view.title(side, None), "page": "", "side": side, "result": None}
        for one in outlines:
            place = {"name": view.title(side, one.against), "page": page_id(view, side, one.against)}
            yield {**place, "side": side, "result": one.result, "baseline": one.baseline}


class _Tile(NamedTuple):
    """A count at the top of the page. It leads to a list of just what it counts."""

    number: int
    noun: str
    tone: str
    link: str
    many: str = ""

    @property
    def label(self) -> str:
        return self.noun if self.number == 1 else self.many or f"{self.noun}s"


def _tiles(found: Findings) -> list[_Tile]:
    """The regressions and the series always have one; the rest only if there are any."""
    view, collection, lists = found.view, found.collection, found.lists
    failed = len(collection.failures) + len(found.broken)
    removed, better = len(found.with_verdict("removed", "baseline")), len(found.with_verdict("improvement"))
    occasional = [
        _Tile(len(found.judgement.breaches), "breached budget", "bad", "#budgets"),
        _Tile(failed, "failure", "bad", "#failures"),
        _Tile(len(found.judgement.other_outputs), "changed output", "warn", "#outputs"),
        _Tile(len(lists.provisional), "provisional regression", "warn", "#provisional"),
        _Tile(len(lists.suspected), "suspected step", "warn", "#suspected"),
        _Tile(len(lists.known), "other open incident", "warn", "#known"),
        _Tile(len(collection.missing_shards), "missing shard", "warn", "#failures"),
        _Tile(len(found.overdue), "silent track", "warn", "#failures"),
        _Tile(removed, "missing series", "warn", "#failures", "missing series"),
        _Tile(better, "improved series", "good", "#better", "improved series"),
    ]
    series = sum(len(of_track(view.series, track)) for track in view.shown)
    return [
        _Tile(found.judgement.regressions, "regression", "bad", "#open"),
        *(tile for tile in occasional if tile.number),
        _Tile(series, "series", "", "#search", "series"),
    ]
