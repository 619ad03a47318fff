"""The tables of I/O runs."""

from benchlake.tables.spec import FLOAT, INT, RUN_ID, TEXT, TIME, Column, Table

_EPOCH = Column("epoch", INT, "The epoch, from 1.")
_PHASE = Column("phase", TEXT, "The phase, as the tool names it.")

IO_STEPS = Table(
    "io_steps",
    "measured",
    "a step of a rank",
    ("run_id", "rank", "epoch", "phase", "step"),
    (RUN_ID, Column("rank", INT, "The process."), _EPOCH, _PHASE, Column("step", INT, "The step, from 0.")),
)
IO_DEVICES = Table(
    "io_devices",
    "measured",
    "an iostat sample",
    ("run_id", "host", "device", "at"),
    (
        RUN_ID,
        Column("host", TEXT, "The host."),
        Column("device", TEXT, "The device."),
        Column("at", TIME, "When."),
    ),
)
IO_STATS = Table(
    "io_stats",
    "measured",
    "a statistic of a phase",
    ("run_id", "epoch", "phase", "metric"),
    (RUN_ID, _EPOCH, _PHASE, Column("metric", TEXT, "What was measured."), Column("mean", FLOAT, "Mean.")),
)

TABLES = (IO_STEPS, IO_DEVICES, IO_STATS)
