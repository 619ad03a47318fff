"""The table of pipeline latencies."""

from benchlake.tables.spec import RUN_ID, TEXT, Column, Table

LATENCIES = Table(
    "latencies",
    "measured",
    "an edge of a pipeline in a run",
    ("run_id", "pipeline", "stage"),
    (
        RUN_ID,
        Column("pipeline", TEXT, "The pipeline."),
        Column("stage", TEXT, "The stage that the edge leaves."),
    ),
)

TABLES = (LATENCIES,)
