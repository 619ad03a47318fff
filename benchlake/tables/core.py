"""The tables that every lake fills, whatever its tools."""

import pyarrow as pa

from benchlake.tables.spec import (
    BOOL,
    FLOAT,
    INT,
    MAP,
    MEASURE,
    RUN_ID,
    SERIES_ID,
    TEXT,
    TEXTS,
    TIME,
    TRACK,
    Column,
    Table,
)

_PROBLEMS = pa.list_(pa.struct([("kind", TEXT), ("benchmark", TEXT), ("message", TEXT)]))
_AGGREGATED = Column("aggregated", BOOL, "The value is the tool's own summary: the file held no repetitions.")

RUNS = Table(
    "runs",
    "measured",
    "one collected result",
    ("run_id",),
    (
        Column("run_id", TEXT, "A hash of the parsed content."),
        *TRACK,
        Column("commit", TEXT, "The measured commit, or null."),
        Column("format", TEXT, "The format of the input."),
        Column("started_at", TIME, "When it was measured: `--at`, else the result's time, else collection."),
        Column("collected_at", TIME, "When it was stored."),
        Column(
            "ordered_at",
            TIME,
            "Its place in history: the newest commit time among the commit and its "
            "ancestors, else `started_at`.",
        ),
        Column("commit_time", TIME, "The committer's time, or null."),
        Column(
            "commit_depth", INT, "Commits up to this one, which orders equal times; null in a shallow clone."
        ),
        Column("parents", TEXTS, "The commit's parents."),
        Column("merge_base", TEXT, "On another branch, the merge base with the default branch, where known."),
        Column("merge_base_time", TIME, "The merge base's place in history."),
        Column("merge_base_depth", INT, "The merge base's `commit_depth`."),
        Column(
            "side_id",
            TEXT,
            "Shared by runs with the same labels, measured in one night and collected together.",
        ),
        Column("side_runs", TEXTS, "The runs that were collected into the side with it."),
        Column("versus", TEXT, "The variant that it was measured against, or null."),
        Column("source", TEXT, "The input's path, or the configured source's name."),
        Column("raw", TEXT, "The kept input, as a path within the lake."),
        Column("log", TEXT, "The command's log, as a path within the lake, or null."),
        Column("revision", TEXT, "Changes when `--replace` changes the run's rows."),
        Column("tables", TEXTS, "The measured tables that hold a file of this run."),
        Column("environment", MAP, "What it ran on: CPU, kernel, tool versions."),
        Column("config", MAP, "How the benchmark was set up."),
        Column("info", MAP, "Facts that differ from run to run, such as the load."),
        Column(
            "problems",
            _PROBLEMS,
            "Benchmarks that `failed`, were `skipped` or are `invalid`, and each `warning`.",
        ),
    ),
)

SAMPLES = Table(
    "samples",
    "measured",
    "one measured value",
    ("run_id", "series_id", "repetition"),
    (
        RUN_ID,
        SERIES_ID,
        *MEASURE,
        Column("repetition", INT, "Position among the series' values in the run, from 0."),
        Column("value", FLOAT, "The value; always finite.", "`unit`"),
        _AGGREGATED,
    ),
)

SUMMARIES = Table(
    "summaries",
    "measured",
    "a series in a run",
    ("run_id", "series_id"),
    (
        RUN_ID,
        SERIES_ID,
        *MEASURE,
        _AGGREGATED,
        Column("count", INT, "How many samples."),
        Column(
            "value",
            FLOAT,
            "The run's figure, which history and tests use: a trimmed geometric mean, "
            "or a trimmed mean if a sample is not positive.",
            "`unit`",
        ),
        Column("error", FLOAT, "Standard error of `value` within the run; null for one sample.", "`unit`"),
        Column("df", FLOAT, "Degrees of freedom of `error`."),
        Column("mean", FLOAT, "Arithmetic mean.", "`unit`"),
        Column("geomean", FLOAT, "Geometric mean; null if a sample is not positive.", "`unit`"),
        Column("std", FLOAT, "Sample standard deviation; 0 for one sample.", "`unit`"),
        Column("min", FLOAT, "Smallest sample.", "`unit`"),
        Column("median", FLOAT, "Median.", "`unit`"),
        Column("max", FLOAT, "Largest sample.", "`unit`"),
    ),
)

COMMITS = Table(
    "commits",
    "measured",
    "one of the latest 100 commits that lead to a run's commit",
    ("run_id", "commit"),
    (
        RUN_ID,
        Column("commit", TEXT, "The full hash."),
        Column("position", INT, "0 for the run's own commit, rising into the past."),
        Column("parents", TEXTS, "Its parents."),
        Column("commit_time", TIME, "The committer's time."),
        Column("subject", TEXT, "The first line of its message."),
    ),
)

FAILURES = Table(
    "failures",
    "events",
    "a source that gave no usable result",
    ("failure_id",),
    (
        Column("failure_id", TEXT, "A hash of the other columns but `at`: the same bad file is one row."),
        Column("at", TIME, "When it was first met."),
        Column("source", TEXT, "The file, folder or configured source."),
        Column("kind", TEXT, "`unreadable`, `missing`, `failed`, `timeout` or `silent`."),
        Column("reason", TEXT, "The place and the cause."),
        Column("log", TEXT, "The kept log or input, as a path within the lake, or null."),
    ),
)

EVENTS = Table(
    "events",
    "events",
    "a decision or announcement",
    ("event_id",),
    (
        Column("event_id", TEXT, "Unique."),
        Column("at", TIME, "When it was recorded."),
        Column("kind", TEXT, "`triage`, `pin`, `withdrawal`, `announcement` or `notification`."),
        Column("subject", TEXT, "What it is about: an incident, a run or a message."),
        Column("actor", TEXT, "Who decided, or null."),
        Column("note", TEXT, "Their remark, or null."),
        Column("data", MAP, "Details that depend on `kind`."),
    ),
)

SERIES = Table(
    "series",
    "derived",
    "a series, as its latest run describes it",
    ("series_id",),
    (
        Column("series_id", TEXT, "A hash of suite, variant, benchmark, params, metric, machine and branch."),
        *TRACK,
        *MEASURE,
        Column("runs", INT, "How many runs measured it."),
        Column("first_run_id", TEXT, "Its first run, in history order."),
        Column("last_run_id", TEXT, "Its last run, in history order."),
        Column("last_value", FLOAT, "The last run's figure.", "`unit`"),
    ),
)

TABLES = (RUNS, SAMPLES, SUMMARIES, COMMITS, SERIES, FAILURES, EVENTS)
