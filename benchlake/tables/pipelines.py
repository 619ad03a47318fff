"""The table of pipeline latencies."""

from benchlake.tables.spec import BOOL, FLOAT, INT, RUN_ID, TEXT, TEXTS, Column, Table

LATENCIES = Table(
    "latencies",
    "measured",
    "an edge of a pipeline in a run",
    ("run_id", "pipeline", "stage"),
    (
        RUN_ID,
        Column("pipeline", TEXT, "The pipeline."),
        Column(
            "stage",
            TEXT,
            "The stage that the edge leaves. Its series in `samples` is the benchmark "
            "`PIPELINE/STAGE` with the metric `own_time`.",
        ),
        Column("position", INT, "From 0, with every stage after its inputs; the last is the output."),
        Column("op", TEXT, "The kind of stage, such as `map` or `prefetch`."),
        Column("inputs", TEXTS, "The stages that feed it; empty for a source."),
        Column("parallel", INT, "How many threads or processes share the stage's work."),
        Column("background", BOOL, "Its inputs run in another thread or process, as behind a prefetch."),
        Column("count", INT, "Elements that crossed the edge."),
        Column("bytes", INT, "Their payload; an object of unknown size counts as 0.", "bytes"),
        Column("mean", FLOAT, "Mean wait for one element, upstream included; null without elements.", "s"),
        Column("p50", FLOAT, "Median wait, to within 1%.", "s"),
        Column("p90", FLOAT, "90th percentile of the wait, to within 1%.", "s"),
        Column("p99", FLOAT, "99th percentile of the wait, to within 1%.", "s"),
        Column("max", FLOAT, "Longest wait.", "s"),
        Column("own_mean", FLOAT, "`own_total` for each element; null without elements.", "s"),
        Column("own_total", FLOAT, "The stage's own time, apart from waiting on its inputs.", "s"),
        Column(
            "share",
            FLOAT,
            "Its part of the pipeline's work, from 0 to 1: `own_total` over `parallel`, "
            "without what was prefetched but never used.",
        ),
        Column("bottleneck", BOOL, "It has the largest `share` of its pipeline: the slow stage."),
    ),
)

TABLES = (LATENCIES,)
