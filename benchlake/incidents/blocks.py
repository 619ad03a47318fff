"""Incidents as blocks."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from benchlake.changes.blocks import changes_table
from benchlake.render.blocks import Block, Bullets, Grid, Heading, Paragraph
from benchlake.render.changes import format_share, size_text
from benchlake.render.names import commit_range, few_lines, place_name
from benchlake.render.tables import trimmed
from benchlake.tables.changes import ChangeRow, ChangeVerdict, IncidentRow
from benchlake.tables.investigations import FunctionRow, Investigation

_MOST_COMMITS, _MOST_CAUSES, _MOST_SERIES = 5, 10, 5
_MOST_FILES, _MOST_FUNCTIONS = 5, 3
_MOVED: dict[ChangeVerdict, str] = {
    "regression": "for the worse",
    "improvement": "for the better",
    "changed": "in no known direction",
}


def investigation_facts(found: Investigation) -> dict[str, list[str]]:
    """The lines of each heading that has any, for the summary, the site and messages alike."""
    facts = {
        "Verdict": [found.verdict + (" The next night goes on." if found.next_step else "")],
        "Commit": [f"{found.commit[:10]} {found.subject} ({found.author})"] if found.commit else [],
        "Changed files": [", ".join(few_lines(found.files, _MOST_FILES))] if found.files else [],
        "Function": [_function(row) for row in found.functions[:_MOST_FUNCTIONS]],
        "Note": found.notes,
    }
    return {heading: lines for heading, lines in facts.items() if lines}


def investigation_lines(found: Investigation) -> list[str]:
    return [f"{heading}: {line}" for heading, lines in investigation_facts(found).items() for line in lines]


def investigation_blocks(incident: IncidentRow, found: Investigation) -> list[Block]:
    facts = [*investigation_lines(found), *cause_lines(incident)]
    return [Heading(f"Incident {incident['incident_id']}: {incident['title']}"), Bullets(facts)]


def cause_lines(incident: IncidentRow, most: int = _MOST_CAUSES) -> list[str]:
    lines = [f"Also changed: {line}" for line in incident["also_changed"]]
    if incident["cause"]:  # the first line then says so
        lines[0] = incident["also_changed"][0][0].upper() + incident["also_changed"][0][1:]
    return few_lines(lines, most)


def _function(row: FunctionRow) -> str:
    place = ", ".join(filter(None, (row["file"], "changed by the commit" * row["in_commit"])))
    name = f"{row['name']} ({place})" if place else row["name"]
    return f"{name} adds {format_share(row['gain'])} to the time"


def incident_blocks(
    incident: IncidentRow, changes: Sequence[ChangeRow] = (), found: Investigation | None = None
) -> list[Block]:
    """One incident in full. `changes` are those with its id."""
    state = ", ".join(filter(None, (f"{incident['status']} {incident['verdict']}", incident["triage"])))
    since, until, commits = span_of(incident)
    facts = [
        f"Incident {incident['incident_id']}: {state} ({place_name(incident)})",
        f"Since {since} ({commits})" if commits else f"Since {since}",
        *(investigation_lines(found) if found else []),
    ]
    if until:
        facts.append(f"Back since {until}")
    if incident["triage_note"]:
        facts.append(f"Note: {incident['triage_note']}")
    moves = net_moves(incident, changes)
    facts += _breadth(incident, moves)
    facts += few_lines([f"Commit {line}" for line in suspected_commits(incident, found)], _MOST_COMMITS)
    facts += cause_lines(incident)
    blocks: list[Block] = [Heading(incident["title"], 3), Bullets(facts)]
    at_once = len({row["first_bad_run_id"] for row in moves}) == 1 or bool(incident["cause"])
    return blocks + changes_table(moves, _MOST_SERIES, dated=not at_once) if moves else blocks


def net_moves(incident: IncidentRow, changes: Sequence[ChangeRow]) -> list[ChangeRow]:
    """One change for each of its series, in order. Several steps are one drift, which has no interval."""
    moves: dict[str, ChangeRow] = {}
    for row in sorted(changes, key=lambda row: (row["status"] == "withdrawn", row["index"])):
        if row["recovery"]:
            continue
        first = moves.setdefault(row["series_id"], row)
        if first is not row and first["status"] == row["status"]:
            size = (row["after"] - first["before"]) / abs(first["before"]) if first["before"] else None
            whole: ChangeRow = {**first, "after": row["after"], "size": size, "gradual": True}
            moves[row["series_id"]] = {**whole, "size_low": None, "size_high": None}
    return [moves[series_id] for series_id in incident["series_ids"] if series_id in moves]


def suspected_commits(incident: IncidentRow, found: Investigation | None) -> list[str]:
    """Those of its range, until one is found."""
    log = [] if found and found.commit else (line.partition(" ") for line in incident["commits"])
    return [f"{commit[:10]} {subject}" for commit, _, subject in log]


def span_of(incident: IncidentRow) -> tuple[str, str, str]:
    """Since when, until when, and the commits that are blamed; empty where there are none."""
    until = f"{incident['recovered_at']:%Y-%m-%d}" if incident["recovered_at"] else ""
    is_blamed = incident["last_good_commit"] and incident["first_bad_commit"] and not incident["cause"]
    return f"{incident['started_at']:%Y-%m-%d}", until, commit_range(incident) if is_blamed else ""


def _breadth(incident: IncidentRow, moves: Sequence[ChangeRow]) -> list[str]:
    """What the table has no room to show."""
    facts = []
    if len(moves) > _MOST_SERIES:
        verdicts, kind = Counter(row["verdict"] for row in moves), (moves[0]["unit"], moves[0]["better"])
        parts = [f"{verdicts[verdict]:,} {word}" for verdict, word in _MOVED.items() if verdicts[verdict]]
        sizes = [row["size"] for row in moves if row["size"] and (row["unit"], row["better"]) == kind]
        typical = f"; the median is {size_text(median(sizes), *kind)}" if len(sizes) == len(moves) else ""
        facts.append(f"Series that moved: {', '.join(parts)}{typical}")
    if incident["machine_wide"]:
        facts.append(
            "Most benchmarks of the machine moved together: suspect the machine or what they all use"
        )
    return facts


def incidents_grid(incidents: Sequence[IncidentRow]) -> Grid:
    lines = []
    for row in incidents:
        verdict = ", ".join(filter(None, (row["verdict"], row["status"], row["triage"])))
        lines.append((row["incident_id"], row["title"], verdict, *span_of(row)))
    return trimmed(Grid(("incident", "what", "verdict", "since", "until", "commits"), lines))


def triage_blocks(incident: IncidentRow) -> list[Block]:
    effects = {
        "acknowledged": "Acknowledged: it sends no message, and stays listed until its series recover.",
        "expected": "Expected: the new level is accepted. It sends no message and needs no attention.",
        "muted": "Muted: neither it nor later changes of its series send a message.",
        None: "Cleared: it is as if nobody had triaged it.",
    }
    return [Paragraph(effects[incident["triage"]]), *incident_blocks(incident)]
