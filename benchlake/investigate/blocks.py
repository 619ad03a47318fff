"""The answers of a scan and of a bisect."""

from collections.abc import Sequence
from itertools import groupby

from benchlake.investigate.bisect import BisectResult, JudgedCommit
from benchlake.investigate.causes import Cause, cause_lines
from benchlake.investigate.scan import Culprit, ScanResult
from benchlake.plumbing.units import plural
from benchlake.render.blocks import Block, Bullets, Cell, Grid, Heading, Paragraph, Text, Tone
from benchlake.render.changes import format_share
from benchlake.render.names import few, few_lines

_TONES: dict[str, Tone] = {"good": "good", "improvement": "good", "skipped": "dim", "changed": "warn"}
_MOST_LINES = 5


def scan_headline(result: ScanResult) -> Text:
    count, among = len({one.commit for one in result.culprits}), plural(result.commits, "commit")
    so_far = " so far" * (result.status == "paused")
    if result.status == "cannot_tell":
        return Text(f"Cannot tell whether any of {among} changed the benchmark.", "warn")
    if not count:
        return Text(
            f"No change was found{so_far} in {among}.", "warn" if so_far or result.skipped else "good"
        )
    is_good = all(one.kind == "improvement" for one in result.culprits)
    return Text(f"{count} of {among} changed the benchmark{so_far}.", "good" if is_good else "bad")


def scan_blocks(result: ScanResult) -> list[Block]:
    blocks: list[Block] = [
        Heading(f"Scan of {result.start[:10]}..{result.end[:10]}", level=1),
        Paragraph(scan_headline(result)),
    ]
    for _, culprits in groupby(result.culprits, key=lambda one: one.commit):
        blocks += _commit_blocks(list(culprits))
    notes = [f"Skipped {one['commit'][:10]}: {one['reason']} (log: {one['log']})" for one in result.skipped]
    notes = few_lines(notes, _MOST_LINES) + result.notes
    if result.unexamined:
        names = few([commit[:10] for commit in result.unexamined], _MOST_LINES)
        notes.append(f"Not measured, so a change that is soon undone could hide in: {names}.")
    if result.status == "paused":
        notes.append("The budget is spent. The same command goes on from here.")
    missed = (
        f"; a change of under {format_share(result.resolution)} may be missed" if result.resolution else ""
    )
    return [
        *blocks,
        Heading("Notes", 3),
        Bullets([*notes, f"{plural(result.executions, 'execution')}{missed}."]),
    ]


def _commit_blocks(culprits: Sequence[Culprit]) -> list[Block]:
    first = culprits[0]
    lines: list[Cell] = [Text(one.message, _TONES.get(one.kind, "bad")) for one in culprits[:_MOST_LINES]]
    lines += [f"and {len(culprits) - _MOST_LINES:,} more"] * (len(culprits) > _MOST_LINES)
    if others := first.candidates[1:]:
        lines.append(
            f"Or it was {few([commit[:10] for commit in others], _MOST_LINES)}, which could not be measured"
        )
    lines += cause_lines(Cause(first.packages, first.functions, revert=first.revert))
    return [Heading(f"{first.commit[:10]} {first.subject} ({first.author})", 3), Bullets(lines)]


def bisect_blocks(result: BisectResult) -> list[Block]:
    blocks: list[Block] = [
        Heading(f"Bisect from {result.good[:10]} to {result.bad[:10]}", level=1),
        Paragraph(Text(result.message, "bad" if result.status == "found" else "warn")),
    ]
    if facts := [*cause_lines(result.cause), *result.notes]:
        blocks.append(Bullets(facts))
    if result.status != "not_reproduced":
        blocks.append(Paragraph(f"From the good to the bad commit: {result.change.text(result.series)}."))
    if result.status == "range":
        blocks += [Heading("Candidates"), Bullets(result.candidates)]
    if result.steps:
        header = ["commit", "verdict", "against the good commit", "rounds", "subject"]
        blocks += [
            Heading("Commits tried"),
            Grid(header, [_row(step, result) for step in result.steps], numeric=[3]),
        ]
    if skipped := [step for step in result.steps if step.verdict == "skipped"]:
        blocks += [Heading("Skipped"), Bullets([_why(step) for step in skipped])]
    return blocks


def _row(step: JudgedCommit, result: BisectResult) -> list[Cell]:
    verdict = Text(step.verdict + ("" if step.clear else " (unclear)"), _TONES.get(step.verdict, "bad"))
    measured = (step.change.text(result.series), str(step.change.rounds)) if step.change else ("", "")
    return [step.commit[:10], verdict, *measured, step.subject]


def _why(step: JudgedCommit) -> str:
    return f"{step.commit[:10]}: {step.reason}" + (f" (log: {step.log})" if step.log else "")
