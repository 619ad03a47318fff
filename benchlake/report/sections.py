"""The sections that the night's summary and the front page share. Each is bounded, and empty if it can be."""

from collections import Counter
from collections.abc import Sequence

from benchlake.compare.blocks import change_of, fold_rows, interval_of, means_of, output_text
from benchlake.incidents.blocks import span_of
from benchlake.judge.attention import is_active, is_minor, is_settled
from benchlake.judge.findings import Findings
from benchlake.plumbing.units import plural
from benchlake.render.blocks import Block, Bullets, Cell, Grid, Paragraph, Text, Tone
from benchlake.render.changes import format_share
from benchlake.render.names import benchmark_name, few
from benchlake.render.tables import series_names, table_blocks
from benchlake.report.screen import Section
from benchlake.results import Problem
from benchlake.tables.changes import IncidentRow
from benchlake.tables.comparisons import ComparisonRow
from benchlake.tables.io import IO_STATS
from benchlake.tables.runs import Track

MOST_ROWS = 10
_MOST_NOISY = 5
_LONGEST_REASON = 400
VERDICT_MARKS: dict[str, tuple[Tone, str]] = {
    "regression": ("bad", "✕"),
    "failed": ("bad", "!"),
    "improvement": ("good", "✓"),
    "changed": ("warn", "◆"),
    "inconclusive": ("", "?"),
    "unchanged": ("", "="),
    "added": ("", "+"),
    "removed": ("warn", "−"),
}
_IMPROVED = {"open": "Improvement", "suspected": "Suspected improvement"}
_FAILED = {
    "unreadable": "could not be read",
    "missing": "gave no results",
    "failed": "failed",
    "timeout": "hung and was stopped",
    "silent": "ran but wrote no result",
}
_SKIPPED = {
    "duplicate": ("duplicate skipped", "duplicates skipped"),
    "withdrawn": ("withdrawn run skipped", "withdrawn runs skipped"),
    "pruned": ("pruned run skipped", "pruned runs skipped"),
    "waiting": ("file still being written", "files still being written"),
    "unrecognised": ("file in no known format", "files in no known format"),
}


def short_commit(commit: str) -> str:
    return commit[:8] if len(commit) > 12 and all(digit in "0123456789abcdef" for digit in commit) else commit


def clipped(text: str) -> str:
    text = " ".join(text.split())
    half = _LONGEST_REASON // 2
    return text if len(text) <= _LONGEST_REASON else f"{text[:half]} … {text[-half:]}"


def rest(items: Sequence[object], shown: int, link: str = "") -> list[Block]:
    more = len(items) - shown
    return [Paragraph(Text(f"And {more:,} more, on the site.", "dim", link))] if more > 0 else []


def incident_tone(incident: IncidentRow) -> Tone:
    return "warn" if incident["status"] == "suspected" else VERDICT_MARKS[incident["verdict"]][0]


def urgency(rows: Sequence[ComparisonRow]) -> tuple[int, ...]:
    """Sorts comparisons: those with regressions first, and those of first results last."""
    counts = Counter(row["verdict"] for row in rows)
    return -counts["regression"], -counts["failed"], -counts["improvement"], int(counts["added"] == len(rows))


def main_baseline(rows: Sequence[ComparisonRow]) -> str:
    (why, _), *others = Counter(row["baseline"] for row in rows).most_common()
    return f"{why}; {plural(len(others), 'other baseline')}" if others else str(why)


def other_incidents(found: Findings, improvements: bool = True) -> list[tuple[str, IncidentRow]]:
    """Those that ask nothing of anyone, with their state: minor, just ended, newly improved, or triaged."""
    minor = [row for row in found.incidents if is_minor(row) and not is_settled(row)]
    ended = [row for row in found.incidents if not is_active(row)]
    labelled = [
        *((f"Minor {row['verdict'].replace('changed', 'change')}", row) for row in minor),
        *((row["status"].capitalize(), row) for row in ended),
        *((_IMPROVED[row["status"]], row) for row in found.improved if improvements and found.is_new(row)),
        *((clipped(found.view.triage_text(row)), row) for row in found.settled if row["triage"] != "muted"),
    ]
    return sorted(labelled, key=lambda pair: -pair[1]["importance"])


def incident_table(found: Findings, labelled: Sequence[tuple[str, IncidentRow]]) -> list[Block]:
    """A line for each incident, with its state."""
    view, link = found.view, found.view.link
    rows: list[list[Cell]] = [
        [Text(row["title"], link=link("incident", row["incident_id"])), state, *span_of(row), view.where(row)]
        for state, row in labelled[:MOST_ROWS]
    ]
    grid = Grid(("incident", "state", "since", "until", "commits", "where"), rows)
    blocks = table_blocks(grid, ["where"]) if rows else []
    return blocks + rest(labelled, MOST_ROWS, link("incidents", ""))


def other_incident_blocks(found: Findings, improvements: bool = True) -> list[Block]:
    blocks, link = incident_table(found, other_incidents(found, improvements)), found.view.link
    if muted := sum(row["triage"] == "muted" for row in found.settled):
        blocks.append(
            Paragraph(Text(f"{plural(muted, 'incident')} muted.", "dim", link("incidents", "&triage=muted")))
        )
    return blocks


def verdict_blocks(found: Findings, rows: Sequence[ComparisonRow], most: int = MOST_ROWS) -> list[Block]:
    """Comparison rows from any tracks."""
    if not rows:
        return []
    groups = fold_rows(rows)[:most]
    names, remarks = series_names(groups)

    def cells(name: str, row: ComparisonRow) -> list[Cell]:
        tone = VERDICT_MARKS[row["verdict"]][0]
        return [
            Text(name, link=found.view.link("series", row["series_id"])),
            Text(row["verdict"] + (", provisional" if row["provisional"] else ""), tone),
            Text(change_of(row), tone),
            interval_of(row),
            *means_of(row),
            found.where(row),
        ]

    header = ("series", "verdict", "change", "interval", "base", "now", "where")
    lines = [cells(name, group[0]) for name, group in zip(names, groups, strict=True)]
    more = rest(rows, sum(map(len, groups)), found.view.link("compare", ""))
    return [*table_blocks(Grid(header, lines, numeric=(4, 5)), ["where"], remarks), *more]


def failure_blocks(found: Findings, most: int = MOST_ROWS) -> list[Block]:
    collection, view = found.collection, found.view
    failures = [
        f"{failure.source} {_FAILED[failure.kind]}"
        + (f" on {failure.machine}" if failure.machine else "")
        + f": {clipped(failure.reason)}"
        + (f" (kept in the lake as {failure.log})" if failure.log else "")
        for failure in collection.failures
    ]
    benchmarks = [f"{clipped(one.text)} ({view.name(track)})" for track, one in found.broken]
    silent = [
        f"{view.name(track)} has given no result since {view.measured_at[track]:%Y-%m-%d %H:%M} UTC"
        for track in found.overdue
    ]
    items: list[Cell] = []
    if collection.missing_shards:
        shards = few([f"{shard}/{collection.shards}" for shard in collection.missing_shards], most)
        items.append(
            f"Missing {'shards' if collection.missing_shards[1:] else 'shard'} {shards}: no results came"
        )
    for lines, noun in ((failures, "failure"), (benchmarks, "failed benchmark"), (silent, "silent track")):
        items += lines[:most]
        items += [f"And {plural(len(lines) - most, f'more {noun}')}"] if lines[most:] else []
    items += _missing_series(found)[:most]
    return [Bullets(items)] if items else []


def budget_blocks(found: Findings) -> list[Block]:

    def line(row: ComparisonRow, text: str, tone: Tone) -> Text:
        place = found.view.name(Track.of(row))
        return Text(f"{text} ({place})", tone, found.view.link("series", row["series_id"]))

    lines = [line(one.row, str(one), "bad") for one in found.judgement.breaches]
    lines += [line(one.spending.row, str(one), "warn") for one in found.approaches]
    errors = [Text(f"In the config, {error}", "bad") for error in found.judgement.errors]
    return [Bullets([*errors, *lines[:MOST_ROWS]]), *rest(lines, MOST_ROWS)] if errors or lines else []


def output_blocks(found: Findings) -> list[Block]:
    changed = found.judgement.other_outputs
    lines = [
        f"{output_text(row).replace('the', 'The', 1)} ({found.where(row)})" for row in changed[:MOST_ROWS]
    ]
    advice = Paragraph("If that is meant, run one night with --accept and the benchmark's name.")
    return (
        [Bullets(lines), *rest(changed, MOST_ROWS, found.view.link("compare", "")), advice] if lines else []
    )


def _missing_series(found: Findings) -> list[str]:
    by_place: dict[str, list[ComparisonRow]] = {}
    for row in found.with_verdict("removed", "baseline"):
        by_place.setdefault(found.where(row), []).append(row)
    return [
        f"{plural(len(rows), 'series', 'series')} went missing ({where}): "
        + few([f"{benchmark_name(row)} {row['metric']}" for row in rows])
        for where, rows in by_place.items()
    ]


def noise_blocks(found: Findings) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            Text(f"{benchmark_name(row)} {row['metric']}", link=found.view.link("series", row["series_id"])),
            format_share(row["noise"]),
            format_share(row["smallest_change"]),
            found.view.name(Track.of(row)),
        ]
        for row in found.too_noisy[:_MOST_NOISY]
    ]
    header = ("series", "noise", "smallest change it could show", "where")
    more = rest(found.too_noisy, _MOST_NOISY, found.view.link("search", "&state=noisy"))
    return [*table_blocks(Grid(header, rows, numeric=(1, 2)), ["where"]), *more] if rows else []


def note_section(found: Findings) -> Section:
    """What is neither a result nor a failure."""
    items = list(map(clipped, found.other_settings[:MOST_ROWS] + found.collection.notes[:MOST_ROWS]))
    if found.view.config.capacities:
        remarks = found.view.history.capacities.remarks(found.sides)
        items += [f"{one.benchmark}: {one.message}" for one in remarks[:MOST_ROWS]]
    for kind, (one, many) in _SKIPPED.items():
        if sources := [skipped.source for skipped in found.collection.skipped if skipped.kind == kind]:
            items.append(f"{plural(len(sources), one, many)}: {few([*dict.fromkeys(sources)], 3)}")
    noted = _noted_by_readers(found)
    items += noted[:MOST_ROWS]
    if noted[MOST_ROWS:]:
        items.append(f"And {plural(len(noted) - MOST_ROWS, 'more remark')}, in the column problems of runs")
    notes = list(dict.fromkeys(items))
    return Section("Notes", [Bullets(notes)] if notes else [], notes)


def _noted_by_readers(found: Findings) -> list[str]:
    """Repeats of a workload note the same thing, which counts once. The I/O report shows its own."""
    runs = {(run.track, Problem(**problem)): run for run in found.runs for problem in run.problems}
    lines = []
    for (track, (kind, benchmark, message)), run in runs.items():
        if kind in ("skipped", "warning") and IO_STATS.name not in run.tables:
            skipped = " was skipped" if kind == "skipped" else ""
            lines.append(f"{benchmark or found.view.name(track)}{skipped}: {clipped(message)}")
    return lines
