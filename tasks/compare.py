"""The tasks of a comparison on request."""

from collections import Counter
from collections.abc import Mapping

from benchlake.config import Config
from benchlake.derive.compare_request import compare_request
from benchlake.measure.exclusive import heavy_work
from benchlake.report.comparison import headline, outcome_blocks
from benchlake.tasks.common import progress, show_artifact, stage_task

_ROWS_A_VERDICT = 100


@stage_task
def compare_sides(config: Config, base: str, candidate: str, chosen: Mapping[str, str]) -> dict[str, int]:
    """Show the comparison on the run's page, and count its verdicts."""
    with heavy_work():
        outcome = compare_request(config, base, candidate, chosen)
    summary = str(headline(outcome.rows))
    progress(summary)
    show_artifact("comparison", outcome_blocks(outcome, _ROWS_A_VERDICT), summary)
    return dict(Counter(row["verdict"] for row in outcome.rows))
