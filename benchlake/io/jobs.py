"""The rows of `io_stats` for tools that run jobs and have no phases: fio and IOR."""

import re
from collections.abc import Iterator

from benchlake.io.figures import Scope, describe, stat_row
from benchlake.results import Result
from benchlake.tables.io import IoStat

OPERATIONS = ("read", "write", "trim", "mixed", "sync", "remove")
"""The `kind` of such a row. Its `phase` is the job, and its `epoch` the repetition."""
_FIO = {
    r"bw(_bytes)?": "bytes_per_second",
    r"iops": "operations_per_second",
    r"clat(_ns)?\.mean": "latency",
    r"clat(_ns)?\.percentile\.99\.0+": "latency_p99",
}
_IOR = {
    r"bw\(MiB/s\)|bwMiB": "bytes_per_second",
    r"IOPS|iops": "operations_per_second",
    r"[Ll]atency(\(s\))?": "latency",
    r"total\(s\)|totalTime": "duration",
}


def job_rows(result: Result) -> Iterator[IoStat]:
    tool = result.format.partition("-")[0]
    if tool not in ("fio", "ior"):
        return
    for index, measure in enumerate(result.samples.measures):
        setup = ", ".join(f"{name}={value}" for name, value in measure.params)
        if tool == "fio":
            operation, _, figure = measure.metric.partition(".")
            job = f"{measure.benchmark} ({setup})" if setup else measure.benchmark
        else:
            operation, figure, job = measure.benchmark, measure.metric, f"IOR ({setup})" if setup else "IOR"
        names = _FIO if tool == "fio" else _IOR
        metric = next((name for pattern, name in names.items() if re.fullmatch(pattern, figure)), None)
        if metric is None or operation not in OPERATIONS:
            continue
        values = result.samples.of(index)
        repetitions = enumerate(values[:, None], 1) if len(values) > 1 else ()
        for number, own in ((None, values), *repetitions):
            if figures := describe(own):
                yield stat_row(Scope(number, operation, job), metric, measure.unit, "repetitions", figures)
