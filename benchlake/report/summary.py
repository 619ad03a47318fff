"""The summary of a night: incidents, regressions and failures first, and short enough for a terminal."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import msgspec

from benchlake.compare import blocks as compared
from benchlake.config import Config
from benchlake.incidents.blocks import incident_blocks
from benchlake.judge.findings import Findings
from benchlake.judge.judgement import Gate
from benchlake.lake import open_store
from benchlake.plumbing.units import MISSING, plural
from benchlake.render.blocks import Block, Bullets, Grid, Heading, Paragraph, Text
from benchlake.render.names import benchmark_name, distinct_places, named
from benchlake.render.tables import trimmed
from benchlake.report import sections
from benchlake.report.comparisons import comparison_section
from benchlake.report.headline import headline
from benchlake.report.judged import SUCCESSORS, accepted_blocks, succession_blocks
from benchlake.report.screen import Section, in_full, on_one_screen
from benchlake.report.workloads import io_section, model_section, pipeline_section
from benchlake.tables.changes import IncidentRow
from benchlake.tables.comparisons import ComparisonRow
from benchlake.tables.runs import Track

_MOST_INCIDENTS = 3
_ARTIFACT_ROWS = 100


@dataclass(frozen=True)
class Summary:
    headline: str
    blocks: list[Block]
    screen: list[Block]
    """For a terminal: shorter unless something is wrong, and ending with `site`."""
    site: Paragraph
    """Where the site is."""
    regressions: int
    """As `Judgement` counts them."""
    provisional_regressions: int
    judged: int
    """Comparison rows on which a gate could have failed."""
    gate: Gate
    errors: Sequence[str]
    """Those of the config, which only the results could show."""
    comparisons: Grid
    """The most important comparison rows, in words."""
    details: dict[str, Any] = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        """Everything that the summary rests on, with no row left out."""
        counts = ("headline", "regressions", "provisional_regressions", "judged")
        details: dict[str, Any] = json.loads(msgspec.json.encode(self.details))  # times as text, NaN as null
        return {name: getattr(self, name) for name in counts} | details


def summarise(found: Findings) -> Summary:
    collection, config = found.collection, found.view.config
    verdict, also = headline(found)
    details = {
        "night_id": collection.night_id,
        "run_ids": collection.run_ids,
        "comparisons": found.rows,
        "incidents": list(map(found.view.named, found.incidents)),
        "investigations": list(filter(None, map(found.view.investigations.of, found.incidents))),
        "failures": collection.failures,
        "problems": [{"run_id": run.run_id, **problem} for run in found.runs for problem in run.problems],
        "skipped": collection.skipped,
        "missing_shards": collection.missing_shards,
        "notes": collection.notes,
        **found.judgement.to_json(),
        "approaching": [
            {**named(one.spending.row), "reached_at": one.reached_at} for one in found.approaches
        ],
    }
    top: list[Block] = [
        Heading(f"{config.pages.title}: {collection.started_at:%Y-%m-%d %H:%M} UTC", 1),
        Paragraph(verdict),
        *([Paragraph(also)] if also else []),
    ]
    parts, site = [section for section in _sections(found) if section.blocks], _site_line(config)
    blocks = top + in_full(parts)
    return Summary(
        verdict.text,
        blocks,
        [*blocks, site] if verdict.tone == "bad" else on_one_screen(top, parts, site),
        site,
        found.judgement.regressions,
        found.judgement.provisional,
        found.judged,
        found.judgement.gate,
        found.judgement.errors,
        _comparison_table(found.rows[:_ARTIFACT_ROWS]),
        details,
    )


def _comparison_table(shown: list[ComparisonRow]) -> Grid:
    """In few columns, since Prefect's page is narrow."""
    places = distinct_places(map(Track.of, shown))
    lines = []
    for row in shown:
        against = f"against {row['base_variant']}" if row["kind"] == "variant" else ""
        verdict = row["verdict"] + (", provisional" if row["provisional"] else "")
        where = f"{places[Track.of(row)]} {against}".strip()
        lines.append((f"{benchmark_name(row)} {row['metric']}", verdict, _move(row), where))
    return trimmed(Grid(("series", "verdict", "change", "where"), lines))


def _move(row: ComparisonRow) -> str:
    """`17% slower (2 ms → 2.34 ms)`, or the one value that there is."""
    means = [mean for mean in compared.means_of(row) if mean != MISSING]
    return f"{compared.change_of(row)} ({' → '.join(means)})" if means[1:] else "".join(means)


def _sections(found: Findings) -> Iterator[Section]:
    """What needs attention is never shortened."""
    judgement, shown = found.judgement, found.urgent[:_MOST_INCIDENTS]
    told = {series_id for incident in shown for series_id in incident["series_ids"]}
    untold = [row for row in judgement.regressed if row["kind"] == "variant" or row["series_id"] not in told]
    lesser = [
        (f"{one['status'].capitalize()} {one['verdict']}", one) for one in found.urgent[_MOST_INCIDENTS:]
    ]
    yield Section("Budgets", sections.budget_blocks(found))
    yield Section("Incidents", [block for one in shown for block in _incident(found, one)])
    yield Section("More incidents", sections.incident_table(found, lesser))
    yield Section("Regressions", sections.verdict_blocks(found, untold))
    yield Section("Failures and missing results", sections.failure_blocks(found))
    yield Section("Outputs that changed", sections.output_blocks(found))
    yield Section("Possibly worse", sections.verdict_blocks(found, judgement.uncleared, 5))
    yield Section(SUCCESSORS, succession_blocks(judgement))
    yield Section("Accepted", accepted_blocks(judgement))
    yield Section("Models that changed", model_section(found))
    others = [f"{state}: {row['title']}" for state, row in sections.other_incidents(found)]
    yield Section("Other changes", sections.other_incident_blocks(found), others)
    yield comparison_section(found)
    noisy = f"Too noisy to judge: {plural(len(found.too_noisy), 'series', 'series')}"
    yield Section("Too noisy to judge", sections.noise_blocks(found), [noisy])
    yield pipeline_section(found)
    yield io_section(found)
    yield sections.note_section(found)


def _incident(found: Findings, incident: IncidentRow) -> Iterator[Block]:
    view, steps = found.view, found.view.changes_of(incident)
    news = "New: " if found.is_new(incident) and found.collection.kind != "backfill" else ""
    title = ("Suspected: " if incident["status"] == "suspected" else news) + incident["title"]
    investigation, link = view.investigations.of(incident), view.link("incident", incident["incident_id"])
    heading, facts, *table = incident_blocks({**incident, "title": title}, steps, investigation)
    first, *others = cast(Bullets, facts).items  # the first names the incident
    if investigation and investigation.stacks:
        others.append(Text("The incident's page has the differential flame graph", link=link))
    yield from (heading, Bullets([Text(str(first), link=link), *others]), *table)


def _site_line(config: Config) -> Paragraph:
    url = config.pages.url
    return Paragraph(
        Text(f"Site: {url or open_store(config.resolve(config.site)).address('index.html')}", link=url)
    )
