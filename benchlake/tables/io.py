"""The tables of I/O runs: five as the tool measured them, and two worked out from those at collection."""

from benchlake.tables.spec import FLOAT, INT, RUN_ID, TEXT, TIME, Column, Table

_EPOCH = Column("epoch", INT, "The epoch, from 1.")
_PHASE = Column("phase", TEXT, "The phase within the epoch, as the tool names it: `block1`, `eval`.")
_RANK = Column("rank", INT, "The process, from 0.")
_HOST = Column("host", TEXT, "The host.")
_WINDOW = (
    Column("started_at", TIME, "When it began; null if the tool's times are missing."),
    Column("ended_at", TIME, "When it ended."),
)
_RATES = (
    Column("samples_per_second", FLOAT, "Samples over time.", "1/s"),
    Column("bytes_per_second", FLOAT, "Bytes over time.", "bytes/s"),
    Column("utilisation", FLOAT, "Accelerator utilisation: the share of time spent computing.", "%"),
)
_REPORT = (
    Column("report", INT, "The position of the report in the host's trace, from 0."),
    Column("at", TIME, "The end of the interval that it covers; null if the trace has no times."),
)

IO_PHASES = Table(
    "io_phases",
    "measured",
    "a phase of an epoch, over all ranks",
    ("run_id", "epoch", "phase"),
    (
        RUN_ID,
        _EPOCH,
        _PHASE,
        Column("kind", TEXT, "`train`, `eval`, `save` or `load` (the last two are checkpoints)."),
        *_WINDOW,
        Column("ranks", INT, "How many processes took part."),
        Column("hosts", INT, "On how many hosts."),
        *_RATES,
        Column("threshold", FLOAT, "The utilisation that passes.", "%"),
        Column("reported_samples_per_second", FLOAT, "The tool's own rate, where it was corrected.", "1/s"),
    ),
)
IO_RANKS = Table(
    "io_ranks",
    "measured",
    "a rank's part in a phase",
    ("run_id", "rank", "epoch", "phase"),
    (RUN_ID, _RANK, _HOST, _EPOCH, _PHASE, *_WINDOW, *_RATES),
)
IO_STEPS = Table(
    "io_steps",
    "measured",
    "a step of a rank",
    ("run_id", "rank", "epoch", "phase", "step"),
    (
        RUN_ID,
        _RANK,
        _EPOCH,
        _PHASE,
        Column("step", INT, "The step within the phase, from 0."),
        Column("samples", FLOAT, "Samples in the step: the batch size."),
        Column("bytes", FLOAT, "Their size.", "bytes"),
        Column("loading", FLOAT, "Time spent waiting for the batch.", "s"),
        Column("compute", FLOAT, "Time spent computing on it.", "s"),
        Column("processing", FLOAT, "The whole step, loading included.", "s"),
    ),
)
IO_DEVICES = Table(
    "io_devices",
    "measured",
    "an iostat sample of a device",
    ("run_id", "host", "device", "report"),
    (
        RUN_ID,
        _HOST,
        Column("device", TEXT, "The device."),
        *_REPORT,
        Column("read_bytes_per_second", FLOAT, "Read.", "bytes/s"),
        Column("write_bytes_per_second", FLOAT, "Written.", "bytes/s"),
        Column("reads_per_second", FLOAT, "Read requests.", "1/s"),
        Column("writes_per_second", FLOAT, "Write requests.", "1/s"),
        Column("read_wait", FLOAT, "Mean time of a read request, queueing included.", "s"),
        Column("write_wait", FLOAT, "Mean time of a write request, queueing included.", "s"),
        Column("queue_length", FLOAT, "Mean number of requests in flight."),
        Column("busy", FLOAT, "Share of the time with a request in flight.", "%"),
    ),
)
IO_CPU = Table(
    "io_cpu",
    "measured",
    "an iostat sample of a host's processors",
    ("run_id", "host", "report"),
    (
        RUN_ID,
        _HOST,
        *_REPORT,
        Column("user", FLOAT, "In programs, nice ones included.", "%"),
        Column("system", FLOAT, "In the kernel.", "%"),
        Column("iowait", FLOAT, "Idle while waiting for a disk.", "%"),
        Column("steal", FLOAT, "Taken by the hypervisor.", "%"),
        Column("idle", FLOAT, "Otherwise idle.", "%"),
    ),
)
IO_STATS = Table(
    "io_stats",
    "measured",
    "a statistic of a phase, of an epoch or of the whole run",
    ("run_id", "epoch", "kind", "phase", "rank", "host", "device", "metric"),
    (
        RUN_ID,
        Column("epoch", INT, "The epoch; null for all."),
        Column("kind", TEXT, "The kind of phase; null for all."),
        Column("phase", TEXT, "The phase; null for all."),
        Column("rank", INT, "The process; null for all. Ranks have rows for each kind, over all epochs."),
        Column("host", TEXT, "The host of a rank, disk or CPU figure."),
        Column(
            "device", TEXT, "The device of a disk figure; null for the total of the host's chosen devices."
        ),
        Column(
            "metric",
            TEXT,
            "`duration`, `samples_per_second`, `reported_samples_per_second`, `bytes_per_second`, "
            "`utilisation`, `sample_latency`, `step_loading_time`, `loading_time`, `processing_time`, "
            "or `disk_` or `cpu_` and a column of `io_devices` or `io_cpu`.",
        ),
        Column("unit", TEXT, "`s`, `bytes/s`, `1/s`, `%` or null."),
        Column("over", TEXT, "What the values are: `epochs`, `phases`, `ranks`, `steps` or `reports`."),
        Column("count", INT, "How many values."),
        Column("mean", FLOAT, "The mean; for a rate over steps, the amount divided by the time.", "`unit`"),
        Column("std", FLOAT, "Sample standard deviation; null for one value.", "`unit`"),
        Column("min", FLOAT, "Smallest value.", "`unit`"),
        Column("median", FLOAT, "Median.", "`unit`"),
        Column("p90", FLOAT, "90th percentile, interpolated.", "`unit`"),
        Column("p99", FLOAT, "99th percentile, interpolated.", "`unit`"),
        Column("max", FLOAT, "Largest value.", "`unit`"),
        Column("threshold", FLOAT, "For `utilisation`, the mean that passes.", "%"),
        Column(
            "mark",
            TEXT,
            "`pass` or `fail` on `utilisation`, `slowest` on that rank's rows, `totalled` on the rows of "
            "a device in its host's total, else null.",
        ),
    ),
)
IO_TIMELINE = Table(
    "io_timeline",
    "measured",
    "a figure in one of at most 600 equal slices of the run",
    ("run_id", "metric", "host", "at"),
    (
        RUN_ID,
        Column(
            "metric",
            TEXT,
            "The workload's `samples_per_second` and `bytes_per_second`, `disk_read_bytes_per_second` and "
            "`disk_write_bytes_per_second` of the totalled devices, `cpu_user`, `cpu_system`, `cpu_iowait`.",
        ),
        Column("host", TEXT, "The host of a disk or CPU figure; null for the workload."),
        Column("at", TIME, "The middle of the slice."),
        Column("value", FLOAT, "The mean over the slice.", "`unit`"),
        Column("unit", TEXT, "`1/s`, `bytes/s` or `%`."),
    ),
)

TABLES = (IO_PHASES, IO_RANKS, IO_STEPS, IO_DEVICES, IO_CPU, IO_STATS, IO_TIMELINE)
