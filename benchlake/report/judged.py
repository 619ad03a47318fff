"""The parts of a judgement as blocks, and the page that `benchlake compare` prints."""

from collections.abc import Container, Sequence

from benchlake.compare.blocks import (
    baselines,
    change_of,
    headline,
    means_of,
    series_blocks,
    sweep_blocks,
    totals_grid,
)
from benchlake.compare.request.answer import Answer
from benchlake.compare.verdicts import totals_of
from benchlake.config.joins import Join
from benchlake.config.template import toml_value
from benchlake.judge.judgement import Judgement
from benchlake.plumbing.units import format_value
from benchlake.render.blocks import Block, Bullets, Cell, Grid, Heading, Paragraph, Preformatted, Text
from benchlake.render.names import title_name
from benchlake.tables.comparisons import ComparisonRow

SUCCESSORS = "Likely successors"
_MOST_ROWS = 10


def move_text(row: ComparisonRow) -> str:
    """`sort time 17% slower (2 ms → 2.34 ms)`."""
    return f"{title_name(row)} {change_of(row)} ({' → '.join(means_of(row))})"


def overview(rows: Sequence[ComparisonRow], exempt: Container[tuple[str, str]] = ()) -> list[Block]:
    """What stands above a comparison's table."""
    return [Paragraph(headline(rows, exempt)), *sweep_blocks(rows), baselines(rows)]


def accepted_blocks(judgement: Judgement, most: int | None = _MOST_ROWS) -> list[Block]:
    lines = [f"{move_text(row)}: {why}" for row, why in judgement.accepted[:most]]
    more = len(judgement.accepted) - len(lines)
    return [Bullets(lines + [f"And {more:,} more"] * (more > 0))] if lines else []


def succession_blocks(judgement: Judgement) -> list[Block]:
    """Series beside those that they probably continue, and the config that would join them."""
    shown, worse = judgement.successions[:_MOST_ROWS], {id(one) for one in judgement.worse_successions}
    if not shown:
        return []
    lines: list[list[Cell]] = [
        [
            title_name(one.row),
            Text(one.change_text, "warn" if id(one) in worse else ""),
            format_value(one.before, one.row["unit"], one.row["metric"]),
            means_of(one.row)[1],
            str(one.join),
        ]
        for one in shown
    ]
    more = len(judgement.successions) - len(shown)
    advice = f"{more:,} more are not shown. " * (more > 0) + "To continue their histories, add to the config:"
    joins = dict.fromkeys(_as_toml(one.join) for one in shown)
    grid = Grid(("series", "change", "before", "now", "what differs"), lines, numeric=(2, 3))
    return [grid, Paragraph(advice), Preformatted("\n".join(joins))]


def _as_toml(join: Join) -> str:
    return f"[[joins]]\nold = {toml_value(join.old)}\nnew = {toml_value(join.new)}"


def answer_blocks(answer: Answer, judgement: Judgement, limit: int | None = None) -> list[Block]:
    """What `benchlake compare` found: a section for each suite, variant and machine.
    `limit` caps the rows that each verdict shows."""
    blocks: list[Block] = [Heading(f"{answer.candidate} against {answer.base}")]
    if answer.failures:
        blocks.append(Bullets([Text(failure, "bad") for failure in answer.failures[:limit]]))
    if judgement.spendings:
        lines = [Text(str(one), "bad") for one in judgement.breaches[:limit]]
        blocks.append(Bullets(lines or [f"No budget is breached. The nearest: {judgement.spendings[0]}"]))
    if judgement.unjudged:
        blocks.append(Paragraph(Text(f"Nothing could be judged: {judgement.unjudged}.", "warn")))
    sections: dict[str, list[ComparisonRow]] = {}
    for row in answer.rows:
        sections.setdefault("{suite}/{variant} on {machine}".format_map(row), []).append(row)
    for place, rows in sections.items():
        several = len(sections) > 1
        blocks += [Heading(place, 3)] if several else []
        blocks += overview(rows, judgement.exempt) + series_blocks(rows, limit, sweeps=bool(limit))
        if totals := [total for total in totals_of(rows) if total["benchmarks"]]:
            blocks += [Heading("Totals", 4 if several else 3), totals_grid(totals[:limit], rows)]
    for title, body in (
        ("Accepted", accepted_blocks(judgement, limit)),
        (SUCCESSORS, succession_blocks(judgement)),
    ):
        blocks += [Heading(title, 3), *body] if body else []
    if answer.notes:
        blocks += [Heading("Notes", 3), Bullets(answer.notes[:limit])]
    return blocks
