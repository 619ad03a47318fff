"""The table of comparisons."""

from benchlake.tables.spec import BOOL, FLOAT, INT, MEASURE, TEXT, TEXTS, TRACK, Column, Table

COMPARISONS = Table(
    "comparisons",
    "derived",
    "a series on two sides",
    ("side_id", "kind", "base_variant", "series_id"),
    (
        Column("side_id", TEXT, "The candidate side; joins `runs`."),
        Column("kind", TEXT, "`baseline` (against history) or `variant` (against another variant)."),
        Column("series_id", TEXT, "The candidate's series; for a `removed` row, the base's. Joins `series`."),
        *TRACK,
        *MEASURE,
        Column("base_variant", TEXT, "The base side's variant."),
        Column("base_side_id", TEXT, "The base side, or null."),
        Column("baseline", TEXT, "In words: which baseline was used, or why there is none."),
        Column("base_run_ids", TEXTS, "The base side's runs."),
        Column("candidate_run_ids", TEXTS, "The candidate side's runs."),
        Column("base_count", INT, "Samples on the base side."),
        Column("candidate_count", INT, "Samples on the candidate side."),
        Column(
            "base_mean",
            FLOAT,
            "Geometric mean of the base side; arithmetic if a sample of either side is not positive.",
            "`unit`",
        ),
        Column("candidate_mean", FLOAT, "The same mean of the candidate side.", "`unit`"),
        Column("base_std", FLOAT, "Standard deviation of the base side.", "`unit`"),
        Column("candidate_std", FLOAT, "Standard deviation of the candidate side.", "`unit`"),
        Column("base_noise", FLOAT, "`base_std` over `base_mean`.", "fraction"),
        Column("candidate_noise", FLOAT, "`candidate_std` over `candidate_mean`.", "fraction"),
        Column("history_count", INT, "Earlier sides that `history_noise` comes from; 30 at most."),
        Column("history_noise", FLOAT, "Standard deviation from side to side, or null.", "fraction"),
        Column(
            "improvement",
            FLOAT,
            "Relative change of the mean, or null; positive is better (lower, when `better` is null).",
            "fraction",
        ),
        Column(
            "trimmed_improvement",
            FLOAT,
            "The same without outliers; the interval and the verdict rest on it.",
            "fraction",
        ),
        Column(
            "interval_low", FLOAT, "Lower end of the improvement's confidence interval, or null.", "fraction"
        ),
        Column("interval_high", FLOAT, "Upper end of that interval, or null.", "fraction"),
        Column("p_value", FLOAT, "Corrected for the number of series tested; null if no test was possible."),
        Column(
            "verdict",
            TEXT,
            "`regression`, `improvement`, `changed`, `unchanged`, `inconclusive`, `added` or `removed`.",
        ),
        Column("provisional", BOOL, "The noise between runs is not known yet."),
        Column("warnings", TEXTS, "Caveats, such as too few samples."),
    ),
)

TABLES = (COMPARISONS,)
