"""The pages that compare each track's latest results with their baselines and with other variants."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from benchlake.collect.identity import series_ids
from benchlake.compare import blocks as compared
from benchlake.compare.verdicts import in_order, totals_of
from benchlake.judge.findings import Findings
from benchlake.judge.view import LakeView
from benchlake.lake.history import positions
from benchlake.lake.parquet import read_table
from benchlake.lake.runs import Side
from benchlake.plumbing.ids import digest
from benchlake.plumbing.units import shown_unit
from benchlake.render.blocks import Text
from benchlake.render.changes import known
from benchlake.render.html import to_html
from benchlake.render.names import benchmark_name
from benchlake.report.judged import overview
from benchlake.report.sections import main_baseline, urgency
from benchlake.report.site.files import Site
from benchlake.stats.arrays import Floats
from benchlake.tables.columns import key_of
from benchlake.tables.comparisons import ComparisonRow
from benchlake.tables.core import SAMPLES

_COMPARED = (
    "series_id", "metric", "better", "base_count", "candidate_count", "base_mean", "candidate_mean",
    "base_noise", "candidate_noise", "improvement", "trimmed_improvement", "interval_low", "interval_high",
    "verdict", "provisional", "warnings",
)  # fmt: skip
_DRAWN_SAMPLES = 20
_Runs = Literal["base_run_ids", "candidate_run_ids"]


class Outline(NamedTuple):
    """What lists say of a comparison."""

    against: str | None
    result: Text
    baseline: str
    urgency: tuple[int, ...]


Outlined = list[tuple[Side, list[Outline]]]


def page_id(view: LakeView, side: Side, *more: object) -> str:
    """The same from night to night, so that a shared address keeps showing the latest."""
    return digest(side.track, view.latest[side.track].index(side), more)


def outline_latest(site: Site, found: Findings) -> Outlined:
    view, exempt = found.view, found.judgement.exempt
    exemptions = digest(sorted(exempt, key=str))

    def outlines(side: Side) -> list[Outline]:
        return [
            Outline(against, compared.headline(rows, exempt), main_baseline(rows), urgency(rows))
            for against, rows in view.verdicts(side).items()
        ]

    return [
        (side, site.remembered((_version(view, side), exemptions), partial(outlines, side), list[Outline]))
        for track in view.shown
        for side in view.latest[track]
    ]


def comparison_pages(site: Site, view: LakeView, outlined: Outlined) -> Iterator[dict[str, str]]:
    """The default branch's first, and of those the most urgent."""
    found = [(side, one) for side, outlines in outlined for one in outlines]
    found.sort(key=lambda pair: (not view.config.is_default_branch(pair[0].track.branch), pair[1].urgency))
    for side, against in ((side, one.against) for side, one in found):
        source = f" ({side.runs[0].source})" if view.latest[side.track][1:] else ""
        yield {
            "id": page_id(view, side, against),
            "name": view.title(side, against) + source,
            "file": site.cached((_version(view, side), against), partial(_comparison, view, side, against)),
        }


def _version(view: LakeView, side: Side) -> tuple[str, str | None]:
    return side.revision, view.comparison_versions.get(side.side_id)


def _comparison(view: LakeView, side: Side, against: str | None) -> dict[str, Any]:
    ordered = in_order(view.comparisons(side).get(against, []))
    totals = [total for total in totals_of(ordered) if total["benchmarks"]]
    table = {name: [row.get(name) for row in ordered] for name in _COMPARED}
    table["name"] = [benchmark_name(row) for row in ordered]
    table["unit"] = [shown_unit(row["unit"], row["metric"]) for row in ordered]
    table["change"] = [known(compared.change_of(row)) for row in ordered]
    table["interval"] = [known(compared.interval_of(row)) for row in ordered]
    return {
        "html": str(to_html(overview(ordered))),
        "totals": str(to_html([compared.totals_grid(totals, ordered)] if totals else [])),
        "rows": table | _distributions(view, ordered),
    }


def _distributions(view: LakeView, compared_rows: list[ComparisonRow]) -> dict[str, list[list[int]]]:
    """Both sides' samples, as places from 0 to 100 between the least and the most of the row."""
    base, candidate = (_samples(view, compared_rows, column) for column in get_args(_Runs))
    both = np.concatenate([base, candidate], axis=1)
    low, high = np.fmin.reduce(both, axis=1, keepdims=True), np.fmax.reduce(both, axis=1, keepdims=True)

    def places(values: Floats) -> list[list[int]]:
        with np.errstate(all="ignore"):
            scaled = np.nan_to_num((values - low) / (high - low), nan=0.5).clip(0, 1) * 100
        counts = np.isfinite(values).sum(axis=1).tolist()
        return [row[:count] for row, count in zip(scaled.round().astype(int).tolist(), counts, strict=True)]

    return {"base_samples": places(base), "candidate_samples": places(candidate)}


def _samples(view: LakeView, compared_rows: list[ComparisonRow], column: _Runs) -> Floats:
    """For each row its samples in order or, where they are many, evenly spaced quantiles; then NaN."""
    drawn = np.full((len(compared_rows), _DRAWN_SAMPLES), np.nan)
    groups: dict[tuple[str, ...], list[int]] = {}
    for at, row in enumerate(compared_rows):
        groups.setdefault(tuple(row[column]), []).append(at)
    for run_ids, members in groups.items():
        if not run_ids or run_ids[0] not in view.track_of:
            continue
        data = view.history.aliased(read_table(view.store, SAMPLES, run_ids, ["series_id", "value"]))
        keys = [key_of(compared_rows[at]) for at in members]
        ids = series_ids(view.track_of[run_ids[0]], keys)  # another branch or variant has its own ids
        owner, values = positions(data["series_id"], ids), data["value"].to_numpy()
        order = np.lexsort((values, owner))
        found, start, count = np.unique(owner[order], return_index=True, return_counts=True)
        found, start, count = found[found >= 0], start[found >= 0, None], count[found >= 0, None]
        slot, taken = np.arange(_DRAWN_SAMPLES), np.minimum(count, _DRAWN_SAMPLES)
        picks = np.minimum(slot, taken - 1) * (count - 1) // np.maximum(taken - 1, 1)
        drawn[np.array(members)[found]] = np.where(slot < taken, values[order[start + picks]], np.nan)
    return drawn
