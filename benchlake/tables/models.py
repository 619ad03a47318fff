"""The table of model fingerprints."""

from benchlake.tables.spec import RUN_ID, TEXT, Column, Table

FINGERPRINTS = Table(
    "fingerprints",
    "measured",
    "a model in a run",
    ("run_id", "path"),
    (RUN_ID, Column("path", TEXT, "The model's file or folder.")),
)

TABLES = (FINGERPRINTS,)
