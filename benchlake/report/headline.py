"""The most important thing in one short sentence, and the rest in a second.

Neither calls unchanged what was not measured or could not be judged.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal, NamedTuple

from benchlake.compare.blocks import change_of, output_text, sweeps_among
from benchlake.compare.verdicts import is_quiet, ruled_out
from benchlake.judge.exemptions import NOT_REPRODUCED
from benchlake.judge.findings import Findings
from benchlake.judge.judgement import is_judged
from benchlake.plumbing.units import MISSING, plural
from benchlake.render.blocks import Text, Tone
from benchlake.render.changes import change_text, said_of, size_text
from benchlake.render.names import last_words, short_name
from benchlake.tables.changes import IncidentRow
from benchlake.tables.columns import Named
from benchlake.tables.comparisons import ComparisonRow

_VERDICT_WORDS = {
    "improvement": "improved",
    "failed": "failed",
    "changed": "changed",
    "unchanged": "unchanged",
    "regression": "provisionally worse",
    "inconclusive": "with no clear change",
    "unjudged": "inconclusive",
    "removed": "not measured",
    "added": "without a baseline",
}
_COMPARISON: tuple[Literal["side_id", "base_variant", "metric"], ...] = ("side_id", "base_variant", "metric")
_GRAVEST_FIRST: tuple[Tone, ...] = ("bad", "warn", "good", "dim")


class _Clause(NamedTuple):
    text: str
    tone: Tone
    example: str = ""
    """Shown only in the headline."""


def headline(found: Findings) -> tuple[Text, str]:
    """With all that it leaves out, if anything. Its tone is that of the gravest thing, which need not be
    the news that it tells."""
    first, *others = clauses = _clauses(found)
    sentence, also = first.text + first.example, "; ".join(clause.text for clause in others)
    tone = min((clause.tone for clause in clauses), key=_GRAVEST_FIRST.index)
    return Text(f"{sentence[0].upper()}{sentence[1:]}.", tone), also and f"Also: {also}."


def _clauses(found: Findings) -> list[_Clause]:
    """Regressions, else failures, doubts, what is missing, or the all-clear; then what is known already."""
    news, failed, doubts, missing = (list(part(found)) for part in (_news, _failed, _doubts, _missing))
    calm = [] if news else list(_calm(found))
    if found.sides and not found.collection.run_ids:
        first, *others = *news, *doubts, *calm
        earlier = first._replace(text=f"in the last results, {first.text}")
        told = [*failed, *missing, _Clause("nothing new was collected", "warn"), earlier, *others]
    else:
        told = [*news, *failed, *doubts, *missing, *calm]
    return [*told, *_standing(found)]


def _example(row: Named, change: str, count: int, when: str = "") -> str:
    if count == 1:
        return f": {said_of(short_name(row), change)}{when}"
    return f", led by {short_name(row)}" + ("" if change == MISSING else f" ({change}{when})")


def _of_incidents(found: Findings, text: str, tone: Tone, incidents: Sequence[IncidentRow]) -> _Clause:
    first = incidents[0]
    if not (moves := found.view.moves_of(first)):
        return _Clause(text, tone)
    lead, day = moves[0], f"{first['started_at']:%Y-%m-%d}"
    joint = ":" if len(incidents) == 1 else ", led by"
    if first["machine_wide"]:
        return _Clause(text, tone, f"{joint} a machine-wide shift of {len(moves):,} series on {day}")
    if stretch := found.view.stretch_of(moves):
        what = stretch.finding.sentence if len(incidents) == 1 else stretch.finding.title
        return _Clause(text, tone, f"{joint} {what} since {day}")
    figures = lead["unit"], lead["better"]
    if first["size"] is None:
        change = change_text(lead["before"], lead["after"], *figures)
    else:
        change = size_text(first["size"], *figures, lead["before"])
    return _Clause(text, tone, _example(lead, change, len(incidents), f" since {day}"))


def _news(found: Findings) -> Iterator[_Clause]:
    """Its clauses of the tone `bad` add up to the judgement's breaches and regressions."""
    judgement = found.judgement
    if breaches := judgement.breaches:
        example = f"{', led by' if breaches[1:] else ''}: {breaches[0]}"
        yield _Clause(f"{plural(len(breaches), 'budget')} breached", "bad", example)
    states: dict[str, list[IncidentRow]] = {}
    for incident in found.lists.alarms:
        settled = " confirmed" if found.is_new(incident) else " still open"
        state = settled if incident["status"] == "open" else ", not yet confirmed"
        states.setdefault(state, []).append(incident)
    for state, incidents in states.items():
        yield _of_incidents(found, plural(len(incidents), "regression") + state, "bad", incidents)
    for key in product((False, True), ("baseline", "variant")):
        if own := [row for row in judgement.lone if (row["provisional"], row["kind"]) == key]:
            yield _regressed(found, own)
    if others := found.lists.suspected:
        yield _of_incidents(found, plural(len(others), "suspected step"), "warn", others)


def _example_of(found: Findings, rows: Sequence[ComparisonRow]) -> str:
    """The first of the rows, with its neighbours on a curve if they are among them too."""
    lead, chosen = rows[0], set(map(id, rows))
    together = (
        [row for row in found.rows if all(row[key] == lead[key] for key in _COMPARISON)] if rows[1:] else []
    )
    for one in sweeps_among(together, lambda row: id(row) in chosen):
        if any(together[at] is lead for at in one.members):
            return f": {one.sentence}" if len(one.members) == len(rows) else f", led by {one.title}"
    return _example(lead, change_of(lead), len(rows))


def _regressed(found: Findings, rows: Sequence[ComparisonRow]) -> _Clause:
    worst, pairs = rows[0], {(row["variant"], row["base_variant"]) for row in rows}
    count = plural(len(rows), "provisional regression" if worst["provisional"] else "regression")
    if worst["kind"] == "baseline":
        text = count
    elif len(pairs) == 1:
        text = f"{count} of {worst['variant']} against {worst['base_variant']}"
    else:
        text = f"{count} between variants"
    return _Clause(text, "warn" if worst["provisional"] else "bad", _example_of(found, rows))


def _failed(found: Findings) -> Iterator[_Clause]:
    sources = {failure.place for failure in found.collection.failures}
    failed = ((len(sources), "source"), (len(found.broken), "benchmark"))
    if names := [plural(*counted) for counted in failed if counted[0]]:
        is_alone = len(sources) == len(names) == 1
        which = [f": {last_words(place)}" for place in sources] if is_alone else []
        yield _Clause(f"{' and '.join(names)} failed", "bad", "".join(which))


def _missing(found: Findings) -> Iterator[_Clause]:
    missing = (
        (len(found.collection.missing_shards), "shard", "shards"),
        (len(found.overdue), "track", "tracks"),
        (len(found.with_verdict("removed", "baseline")), "series", "series"),
    )
    if names := [plural(*counted) for counted in missing if counted[0]]:
        yield _Clause(f"{' and '.join(names)} missing", "warn")


def _doubts(found: Findings) -> Iterator[_Clause]:
    if errors := found.judgement.errors:
        yield _Clause(
            f"{plural(len(errors), 'budget or capacity', 'budgets or capacities')} matching nothing", "bad"
        )
    if rows := found.judgement.other_outputs:
        yield _Clause(output_text(rows[0]) if len(rows) == 1 else f"{len(rows):,} outputs changed", "warn")
    if rows := found.judgement.uncleared:
        text = f"{plural(len(rows), 'series', 'series')} may be worse"
        yield _Clause(text, "warn", _example_of(found, rows))
    if worse := found.judgement.worse_successions:
        text = f"{plural(len(worse), 'series', 'series')} worse than a likely predecessor"
        yield _Clause(text, "warn", _example(worse[0].row, worse[0].change_text, len(worse)))


def _standing(found: Findings) -> Iterator[_Clause]:
    exemptions = (
        why if why == NOT_REPRODUCED else "accepted as worse" for _, why in found.judgement.accepted
    )
    for why, count in Counter(exemptions).items():
        yield _Clause(f"{count:,} {why}", "dim")
    if others := [row for row in found.active("open", "regression") if row not in found.judgement.alarms]:
        yield _Clause(f"{plural(len(others), 'known regression')} still open", "warn")
    if moved := found.active("open", "changed"):
        yield _Clause(f"{plural(len(moved), 'open change')} with no known better direction", "warn")
    if near := found.approaches:
        yield _Clause(f"{plural(len(near), 'budget')} being approached", "warn")
    if paths := {change.path for change in found.model_changes}:
        yield _Clause(f"{plural(len(paths), 'model')} changed", "warn")


def _calm(found: Findings) -> Iterator[_Clause]:
    if not found.sides:
        yield _Clause("nothing was measured", "warn")
        return
    if not found.rows:
        yield _Clause(f"{plural(len(found.runs), 'run')} stored, with nothing to compare", "dim")
        return
    accepted = {id(row) for row, _ in found.judgement.accepted}
    rows = [row for row in found.rows if id(row) not in accepted]
    history = [row for row in rows if row["kind"] == "baseline"]
    tone: Tone = "good" if found.judged else "dim"
    if history and all(row["verdict"] == "added" for row in history):
        yield _Clause(
            f"first results of {plural(len(history), 'series', 'series')}, with no baseline yet", tone
        )
    else:
        lead = "no new regression found" if found.judged else "nothing could be judged"
        bound = ruled_out(history)
        yield _Clause(lead, tone, f": {bound}" if bound else "")
        if tally := _tally(history):
            yield _Clause(tally, tone)
    if variants := [row for row in rows if row["kind"] == "variant" and row["verdict"] != "added"]:
        pairs = {f"variant {row['variant']} against {row['base_variant']}" for row in variants}
        result = ", ".join(filter(None, (_tally(variants), ruled_out(variants))))
        yield _Clause(f"{pairs.pop() if len(pairs) == 1 else 'between variants'}, {result}", tone)


def _tally(rows: Sequence[ComparisonRow]) -> str:
    """Of those that are not quiet."""
    counts = Counter(
        "unjudged" if row["verdict"] == "inconclusive" and not is_judged(row) else row["verdict"]
        for row in rows
        if not is_quiet(row)
    )
    return ", ".join(
        f"{counts[verdict]:,} {word}" for verdict, word in _VERDICT_WORDS.items() if counts[verdict]
    )
