"""The summary's section on comparisons. Regressions stand further up already."""

from collections.abc import Sequence

from benchlake.compare import blocks as compared
from benchlake.compare.verdicts import in_order, is_quiet, totals_of
from benchlake.judge.findings import Comparison, Findings
from benchlake.render.blocks import Block, Cell, Grid, Heading
from benchlake.render.changes import said_of
from benchlake.render.names import distinct_places, short_name
from benchlake.render.tables import group_name, series_names, table_blocks
from benchlake.report import sections
from benchlake.report.judged import overview
from benchlake.report.screen import Section
from benchlake.results import FAILED_REQUESTS
from benchlake.tables.comparisons import ComparisonRow

_MOST_IN_FULL = 4
_MOST_IN_BRIEF = 20
_SMALL_COMPARISON = 12


def comparison_section(found: Findings) -> Section:
    view, ranked = found.view, sorted(found.comparisons, key=lambda one: sections.urgency(one.rows))
    # First results have no verdicts; where variants are compared, that table shows their figures already.
    paired = [one for one in ranked if one.against is not None and not _all_added(one.rows)]
    seen = {one.side.side_id for one in paired} | {row["base_side_id"] for one in paired for row in one.rows}
    telling = [one for one in ranked if not (_all_added(one.rows) and one.side.side_id in seen)]
    blocks: list[Block] = []
    for one in telling[:_MOST_IN_FULL]:
        blocks += [Heading(view.title(one.side, one.against), 3), *_comparison(found, one.rows)]
    if others := telling[_MOST_IN_FULL:]:
        lines: list[list[Cell]] = [
            [
                view.title(one.side, one.against),
                compared.headline(one.rows, found.judgement.exempt),
                sections.main_baseline(one.rows),
            ]
            for one in others[:_MOST_IN_BRIEF]
        ]
        grid = Grid(("comparison", "result", "baseline"), lines)
        blocks += [Heading("Other comparisons", 3), *table_blocks(grid, ["baseline"])]
    blocks += sections.rest(others, _MOST_IN_BRIEF, view.link("compare", ""))
    return Section("Comparisons", blocks, _brief(found, telling))


def _brief(found: Findings, comparisons: Sequence[Comparison]) -> list[str]:
    """A line for each series that moved, each comparison that has none, and each first result."""
    places = distinct_places(one.side.track for one in comparisons)
    moved, calm, first = [], [], []
    for one in comparisons:
        against = f" against {one.against}" if one.against else ""
        place = places[one.side.track] + against
        where = f" ({place.strip()})" if place else ""
        telling = (row for row in in_order(one.rows) if not is_quiet(row) and not _none_failed(row))
        groups = compared.fold_rows(telling)[:_MOST_IN_BRIEF]
        if _all_added(one.rows):
            first += [f"{_short_name(group)}: {_values(group)}{where}" for group in groups]
        elif own := [group for group in groups if group[0]["verdict"] in ("improvement", "changed")]:
            moved += [said_of(_short_name(group), compared.change_of(group[0])) + where for group in own]
        else:
            result = compared.headline(one.rows, found.judgement.exempt)
            calm.append(f"{found.view.title(one.side, one.against)}: {result}")
    return moved + calm + first


def _short_name(group: Sequence[ComparisonRow]) -> str:
    return short_name(group_name(group))


def _all_added(table: list[ComparisonRow]) -> bool:
    return all(row["verdict"] == "added" for row in table)


def _none_failed(row: ComparisonRow) -> bool:
    """As a first result that is no news, and a sweep would tell it for each of its points."""
    return (row["verdict"], row["metric"], row["candidate_mean"]) == ("added", FAILED_REQUESTS, 0)


def _first_results(table: list[ComparisonRow]) -> list[Block]:
    groups = compared.fold_rows(row for row in table if not _none_failed(row))[:_SMALL_COMPARISON]
    names, remarks = series_names(groups)
    lines = [
        (name, _values(group), f"{group[0]['candidate_count']:,}")
        for name, group in zip(names, groups, strict=True)
    ]
    grid = Grid(("series", "value", "samples"), lines, numeric=(1, 2))
    return [*table_blocks(grid, ["samples"], remarks), *sections.rest(table, sum(map(len, groups)))]


def _values(group: Sequence[ComparisonRow]) -> str:
    """Of a sweep, the least and the most."""
    ordered = sorted(group, key=lambda row: row["candidate_mean"] or 0)
    return " to ".join(dict.fromkeys(compared.means_of(row)[1] for row in (ordered[0], ordered[-1])))


def _comparison(found: Findings, table: list[ComparisonRow]) -> list[Block]:
    """Its headline says what the quiet rows rule out."""
    if _all_added(table):
        return [compared.baselines(table), *_first_results(table)]
    blocks = overview(table, found.judgement.exempt)
    told = {id(row) for row in found.judgement.regressed}
    if others := [row for row in table if not is_quiet(row) and id(row) not in told]:
        blocks += compared.series_blocks(others, None if len(others) <= _SMALL_COMPARISON else 3)
    totals = [total for total in totals_of(table) if total["benchmarks"] > 1]
    return [*blocks, compared.totals_grid(totals[: sections.MOST_ROWS], table)] if totals else blocks
