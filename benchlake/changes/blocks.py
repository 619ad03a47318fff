"""Changes and noisy series as blocks."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from benchlake.changes.listing import NoisySeries
from benchlake.plumbing.units import format_value, plural
from benchlake.render.blocks import Block, Cell, Grid, Heading, Paragraph, Text, Tone
from benchlake.render.changes import change_text, format_share, interval_text, known
from benchlake.render.names import commit_range, distinct_places, full_name
from benchlake.render.tables import fold, series_names, table_blocks
from benchlake.tables.changes import ChangeRow
from benchlake.tables.runs import Track

_MOST_NOISY = 20
_HEADER = (
    "series",
    "verdict",
    "change",
    "95% interval",
    "before",
    "after",
    "index",
    "since",
    "commits",
    "where",
)
_TONES: dict[str, Tone] = {"regression": "bad", "improvement": "good", "changed": "warn"}


def words_of(change: ChangeRow) -> str:
    """`17% slower`."""
    return change_text(change["before"], change["after"], change["unit"], change["better"])


def interval_of(row: ChangeRow) -> str:
    """`12% to 22% slower`, or nothing."""
    return known(interval_text(row["size_low"], row["size_high"], row["unit"], row["better"], row["before"]))


def levels_of(change: ChangeRow) -> str:
    """`2 ms → 2.34 ms`."""
    levels = (change["before"], change["after"])
    return " → ".join(format_value(level, change["unit"], change["metric"]) for level in levels)


def changes_table(changes: Sequence[ChangeRow], most: int | None = None, dated: bool = True) -> list[Block]:
    """A lake's changes show their date and commits, if `dated`; those of a CSV file their index."""
    groups = fold(changes, itemgetter("size"), lambda row: (Track.of(row), row["index"], _verdict(row)))
    shown, left_out = groups[:most], sum(map(len, groups[len(groups[:most]) :]))
    names, remarks = series_names(shown)
    places = distinct_places(map(Track.of, changes))
    lines = []
    for name, (row, *_) in zip(names, shown, strict=True):
        unit, in_lake = row["unit"], bool(row["first_bad_run_id"])
        cells: list[Cell] = [
            name,
            Text(_verdict(row), _TONES[row["verdict"]] if row["status"] == "confirmed" else "dim"),
            words_of(row),
            interval_of(row),
            format_value(row["before"], unit, row["metric"]),
            format_value(row["after"], unit, row["metric"]),
            "" if in_lake else _indexes(row),
            f"{row['started_at']:%Y-%m-%d}" if in_lake and dated else "",
            commit_range(row) if dated and row["first_bad_commit"] else "",
            places[Track.of(row)],
        ]
        lines.append(cells)
    more = [f"And {plural(left_out, 'more change')}."] if left_out else []
    return table_blocks(Grid(_HEADER, lines, numeric=(4, 5, 6)), ("since", "commits"), more + remarks)


def _verdict(row: ChangeRow) -> str:
    """Most are confirmed, so only another status is named."""
    status = "" if row["status"] == "confirmed" else row["status"]
    notes = [name for name in ("gradual", "recovery") if row.get(name)]
    return ", ".join(filter(None, (row["verdict"], status, *notes)))


def noisy_blocks(noisy: Sequence[NoisySeries]) -> list[Block]:
    if not noisy:
        return []
    worst = sorted(noisy, key=lambda row: -(row["smallest_change"] or 0))[:_MOST_NOISY]
    lines = [
        (full_name(row), format_share(row["noise"]), format_share(row["smallest_change"])) for row in worst
    ]
    blocks: list[Block] = [
        Heading("Too noisy to judge"),
        Grid(("series", "noise between runs", "smallest change it could show"), lines, numeric=(1, 2)),
    ]
    if len(noisy) > len(worst):
        blocks.append(Paragraph(Text(f"And {len(noisy) - len(worst):,} more series.", "dim")))
    return blocks


def _indexes(row: Mapping[str, Any]) -> str:
    return f"{row['last_good_index']}..{row['first_bad_index']}" if row["gradual"] else str(row["index"])
