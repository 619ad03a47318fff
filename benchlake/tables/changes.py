"""The tables of change points and incidents."""

from benchlake.tables.spec import (
    BOOL,
    FLOAT,
    INT,
    MEASURE,
    SERIES_ID,
    TEXT,
    TEXTS,
    TIME,
    TRACK,
    Column,
    Table,
)

CHANGES = Table(
    "changes",
    "derived",
    "a step in a series",
    ("change_id",),
    (
        Column("change_id", TEXT, "Stays the same as nights are added."),
        SERIES_ID,
        *TRACK,
        *MEASURE,
        Column(
            "index", INT, "Position of the first point after the change among the series' points, from 0."
        ),
        Column("status", TEXT, "`suspected`, `confirmed` or `withdrawn`."),
        Column(
            "verdict", TEXT, "`regression`, `improvement`, or `changed` when the better direction is unknown."
        ),
        Column("last_good_run_id", TEXT, "The last run before the change."),
        Column("first_bad_run_id", TEXT, "The first run after it."),
        Column("last_good_commit", TEXT, "The commit of the last run before."),
        Column("first_bad_commit", TEXT, "The commit of the first run after."),
        Column("started_at", TIME, "When the first run after it was measured."),
        Column("before", FLOAT, "The level before.", "`unit`"),
        Column("after", FLOAT, "The level after.", "`unit`"),
        Column("size", FLOAT, "`after - before` over the size of `before`; null if that is 0.", "fraction"),
        Column("size_low", FLOAT, "Lower end of the size's 95% interval.", "fraction"),
        Column("size_high", FLOAT, "Upper end of the size's 95% interval.", "fraction"),
        Column("score", FLOAT, "Strength of the evidence, in standard errors."),
        Column(
            "gradual", BOOL, "A slope fits better than a step: the series drifted, so its place is rough."
        ),
        Column("status_run_id", TEXT, "The run with which it got its status."),
        Column("recovery", BOOL, "It undoes an earlier change, and so opens no incident."),
        Column("incident_id", TEXT, "The incident that it belongs to or ends, or null."),
    ),
)

INCIDENTS = Table(
    "incidents",
    "derived",
    "steps with one cause",
    ("incident_id",),
    (
        Column("incident_id", TEXT, "Never changes once announced."),
        Column("title", TEXT, "What moved and by how much, in a sentence."),
        Column("status", TEXT, "`suspected`, `open`, `recovered` or `withdrawn`."),
        Column("triage", TEXT, "`acknowledged`, `expected`, `muted` or null."),
        Column("triage_note", TEXT, "The remark given with the triage."),
        Column("verdict", TEXT, "`regression`, `improvement` or `changed`."),
        Column("importance", FLOAT, "Ranks incidents by size and confidence; higher comes first."),
        *TRACK,
        Column("series_ids", TEXTS, "The series that moved, most important first."),
        Column("size", FLOAT, "The size of its most important change.", "fraction"),
        Column("last_good_run_id", TEXT, "The last run before."),
        Column("first_bad_run_id", TEXT, "The first run after."),
        Column("last_good_commit", TEXT, "The commit of the last run before."),
        Column("first_bad_commit", TEXT, "The commit of the first run after."),
        Column("started_at", TIME, "When the first run after was measured."),
        Column("recovered_at", TIME, "When its series were back, or null."),
        Column("status_run_id", TEXT, "The run with which it got its status."),
        Column("notable", BOOL, "Large and certain enough for a message, given how many series are watched."),
        Column("machine_wide", BOOL, "Most series of the machine moved together."),
        Column("commits", TEXTS, "The commits in the range, newest first, as `hash subject`."),
        Column("also_changed", TEXTS, "What else differs across it: environment, configuration, models."),
    ),
)

NOISE = Table(
    "noise",
    "derived",
    "a series' present level and its noise between runs",
    ("series_id",),
    (
        SERIES_ID,
        Column("points", INT, "How many sides the estimate rests on."),
        Column("level", FLOAT, "The level since the last change.", "the series' unit"),
        Column(
            "noise", FLOAT, "Standard deviation between runs over the level; null when unknown.", "fraction"
        ),
        Column(
            "smallest_change",
            FLOAT,
            "The smallest step that the series could show within a week.",
            "fraction",
        ),
        Column("too_noisy", BOOL, "That step is larger than the configured limit."),
    ),
)

TABLES = (CHANGES, INCIDENTS, NOISE)
