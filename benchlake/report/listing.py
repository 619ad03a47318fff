"""The page that `benchlake changes` prints."""

from collections.abc import Callable, Sequence

from benchlake.changes.blocks import changes_table, noisy_blocks
from benchlake.changes.listing import Listing
from benchlake.incidents.blocks import incident_blocks, incidents_grid
from benchlake.judge.attention import needs_attention
from benchlake.render.blocks import Block, Heading, Paragraph
from benchlake.tables.changes import ChangeRow, IncidentRow
from benchlake.tables.investigations import Investigation


def changes_blocks(
    listing: Listing,
    changes: Sequence[ChangeRow],
    incidents: Sequence[IncidentRow],
    investigation_of: Callable[[IncidentRow], Investigation | None],
) -> list[Block]:
    """All that `benchlake changes` shows. `changes` are the listing's, with or without the withdrawn."""
    counts = (
        f"{sum(row['status'] == status for row in changes):,} {status}"
        for status in ("confirmed", "suspected")
    )
    text = f"Changes in {listing.series:,} series: {', '.join(counts)}."
    withdrawn = len(listing.changes) - len(changes)
    left_out = f" {withdrawn:,} withdrawn (see --withdrawn)." if withdrawn else ""
    blocks: list[Block] = [Paragraph(text + left_out)]
    of_incident: dict[str | None, list[ChangeRow]] = {}
    for row in changes:
        of_incident.setdefault(row["incident_id"], []).append(row)
    if urgent := [row for row in incidents if needs_attention(row)]:
        blocks.append(Heading("Incidents"))
        for incident in urgent:
            own = of_incident.pop(incident["incident_id"], [])
            blocks += incident_blocks(incident, own, investigation_of(incident))
    if others := [row for row in incidents if not needs_attention(row)]:
        blocks += [Heading("Improvements, and incidents that are settled"), incidents_grid(others)]
    if rest := [row for row in changes if row["incident_id"] in of_incident]:
        blocks += [Heading("Other changes" if urgent else "Changes"), *changes_table(rest)]
    return blocks + noisy_blocks(listing.noisy)
