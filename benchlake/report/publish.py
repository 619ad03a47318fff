"""Publishes a night: its summary, the site and the Prometheus file, all drawn from the lake alone."""

from datetime import UTC, datetime

from benchlake.config import Config
from benchlake.judge.scope import of_collection, of_lake, of_selection
from benchlake.judge.selection import Selection
from benchlake.judge.view import LakeView
from benchlake.lake import Store
from benchlake.lake.journal import join_shards, latest_collection, read_collection
from benchlake.nights.collection import Collection
from benchlake.render.markdown import to_markdown
from benchlake.report.prometheus import to_prometheus
from benchlake.report.site import archive
from benchlake.report.site.files import open_site
from benchlake.report.site.front import front_page
from benchlake.report.summary import Summary, summarise

__all__ = ["Summary", "publish"]


def publish(
    store: Store, config: Config, collection: Collection | None = None, rebuild: bool = False
) -> Summary:
    """Publish `night`, or the latest one, to `config.site`.

    Only the files that the site lacks are written, unless `rebuild`. A given night's summary is also kept in
    the lake, from which a new site gets the earlier nights.
    """
    # The lake is read under the site's lock, so that the last of several publishers shows all their runs.
    with open_site(config.resolve(config.site), store, rebuild) as site:
        view = LakeView(store, config)
        shown = collection or latest_collection(store) or _unrecorded(view)
        summary = summarise(of_collection(view, shown))
        if collection:
            archive.keep(store, collection.night_id, summary.blocks)
        present = of_lake(view, shown)
        archive.update(site, view, shown.night_id, summary.blocks, replace=collection is not None)
        page = front_page(site, present)
        site.write("summary.md", to_markdown(summary.blocks).encode())
        site.write("metrics.prom", to_prometheus(present))
        site.finish(page)
    return summary


def summarise_part(store: Store, config: Config, since: str, benchmark: str, machine: str) -> Summary:
    """The present state of what `Selection` picks."""
    view = LakeView(store, config)
    chosen = Selection(view.history, since, benchmark, machine)
    return summarise(of_selection(view, latest_collection(store) or _unrecorded(view), chosen))


def redraw_forgotten(store: Store, config: Config) -> None:
    """Keep new summaries of the nights that showed a withdrawn run, as the lake sees them now."""
    view = LakeView(store, config)
    for night_id in archive.forgotten(store):
        night = join_shards(store, read_collection(store, night_id))
        archive.keep(store, night_id, summarise(of_collection(view, night)).blocks)


def _unrecorded(view: LakeView) -> Collection:
    """For a lake with no journal: it is empty, or its only collection was killed before the end."""
    collected = max((run.collected_at for run in view.runs), default=datetime.now(UTC))
    sides = [view.tracks[track][-1] for track in view.shown]
    run_ids = [run_id for side in sides for run_id in side.run_ids]
    return Collection("", collected, run_ids=run_ids, side_ids=[side.side_id for side in sides])
