"""The interface of DLIO's postprocessor, on benchlake's own reader and statistics."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from benchlake.config import Config
from benchlake.errors import InputError, UsageError
from benchlake.io.enrich import enrich
from benchlake.io.figures import describe
from benchlake.readers import read_path
from benchlake.results import Columns, Result
from benchlake.tables.io import STATISTICS, IoFigures, IoStat

_MB, _MS = 2.0**20, 1e-3
_DEFAULTS: dict[str, Any] = {
    "name": "", "num_proc": 2, "epochs": 2, "do_eval": False, "do_checkpoint": False, "batch_size": 4,
    "batch_size_eval": 1, "record_size": 234560851,
}  # fmt: skip
# DLIO's name for a metric, and the size of its unit.
_WORKLOAD = {
    "samples_per_second": ("samples/s", 1.0),
    "bytes_per_second": ("MB/s", _MB),
    "sample_latency": ("sample_latency", 1.0),
    "utilisation": ("au", 1.0),
}
_DISK = {
    "disk_read_bytes_per_second": ("rMB/s", _MB),
    "disk_write_bytes_per_second": ("wMB/s", _MB),
    "disk_reads_per_second": ("r/s", 1.0),
    "disk_writes_per_second": ("w/s", 1.0),
    "disk_read_wait": ("r_await", _MS),
    "disk_write_wait": ("w_await", _MS),
    "disk_queue_length": ("aqu-sz", 1.0),
}
_MEANS = {
    "loading_time": "avg_process_loading_time",
    "processing_time": "avg_process_processing_time",
    "duration": "duration",
}


class DLIOPostProcessor:
    """Statistics of a DLIO output folder, as text with two decimals.

    `args` has `output_folder`, and may have `name`, `num_proc`, `epochs`, `do_eval`, `do_checkpoint`,
    `batch_size`, `batch_size_eval` and `record_size`. As in DLIO, step times and disks cover the first
    `epochs` epochs and `num_proc` ranks, while the overall samples/s covers every epoch. Eval and checkpoint
    phases are reported wherever they exist, whatever `do_eval` and `do_checkpoint` say.
    """

    def __init__(self, args: Any) -> None:
        given = {name: getattr(args, name, default) for name, default in _DEFAULTS.items()}
        self.outdir, self.name = os.fspath(args.output_folder), str(given["name"])
        self.comm_size, self.epochs = int(given["num_proc"]), int(given["epochs"])
        self.do_eval, self.do_checkpoint = given["do_eval"], given["do_checkpoint"]
        self.batch_size, self.batch_size_eval = float(given["batch_size"]), float(given["batch_size_eval"])
        self.record_size = float(given["record_size"])
        if min(self.comm_size, self.epochs) < 1:
            raise UsageError("num_proc and epochs must be at least 1")
        self.overall_stats: dict[str, Any] = {}
        self.per_epoch_stats: dict[str, dict[str, Any]] = {}
        runs = [result for result in read_path(self.outdir) if "io_phases" in result.tables]
        if len(runs) != 1:
            raise InputError(self.outdir, f"expected the output of one DLIO run, found {len(runs)}")
        self._run = runs[0]

    def process_loading_and_processing_times(self) -> None:
        """Fills `overall_stats` and `per_epoch_stats[epoch][phase]`, with `disk` and `cpu` if iostat ran."""
        self._analysed()

    def generate_report(self) -> str:
        """Writes the report to `DLIO_<name>_report.txt` in the output folder, and returns its path."""
        lines = [problem.message for problem in self._analysed().problems]
        lines += _lines({"Overall": self.overall_stats})
        lines += _lines({f"Epoch {epoch}": phases for epoch, phases in self.per_epoch_stats.items()})
        path = os.path.join(self.outdir, f"DLIO_{self.name}{'_' if self.name else ''}report.txt")
        with open(path, "w", encoding="utf-8") as file:
            file.write("\n".join(lines) + "\n")
        return path

    def _analysed(self) -> Result:
        tables = {name: self._as_asked(table) for name, table in self._run.tables.items()}
        result = enrich(replace(self._run, tables=tables), Config())
        rows = [row for row in result.rows("io_stats") if row["rank"] is None]
        several_hosts = len({row["host"] for row in rows} - {None}) > 1
        self.overall_stats, self.per_epoch_stats = self._throughput(), {}
        for row in rows:
            of_training = row["kind"] == "train" and row["metric"] in ("sample_latency", "utilisation")
            overall = row["kind"] is None or of_training
            if row["phase"]:
                phases = self.per_epoch_stats.setdefault(str(row["epoch"]), {})
                _enter(phases.setdefault(row["phase"], {}), row, several_hosts)
            elif row["epoch"] is None and overall:
                _enter(self.overall_stats, row, several_hosts)
        return result

    def _throughput(self) -> dict[str, Any]:
        samples = self._run.samples
        metrics = [measure.metric for measure in samples.measures]
        name = "train_throughput_samples_per_second"
        figures = describe(samples.of(metrics.index(name))) if name in metrics else None
        return {
            "samples/s": _as_text(figures, 1.0),
            "MB/s": _as_text(figures, _MB / self.record_size if self.record_size else np.inf),
            "sample_latency": _as_text(None, 1.0),
            **dict.fromkeys(_MEANS.values(), "n/a"),
        }

    def _as_asked(self, table: Columns) -> Columns:
        """Only the epochs and ranks of `args`, with its batch and record sizes in place of the config's."""
        if "epoch" not in table:
            return table
        epochs, ranks = np.asarray(table["epoch"]), np.asarray(table.get("rank", 0))
        wanted = (epochs <= self.epochs) & (ranks < self.comm_size)
        columns = {name: np.asarray(column)[wanted] for name, column in table.items()}
        if "samples" in columns:
            columns["samples"] = np.where(columns["phase"] == "eval", self.batch_size_eval, self.batch_size)
            columns["bytes"] = columns["samples"] * self.record_size
        else:
            read = columns["samples_per_second"].astype(np.float64) * self.record_size
            columns["bytes_per_second"] = np.where(np.isnan(read), columns["bytes_per_second"], read)
        return columns


def _enter(stats: dict[str, Any], row: IoStat, several_hosts: bool) -> None:
    metric, prefix = row["metric"], f"{row['host']}:" if several_hosts else ""
    if metric in _MEANS:
        stats[_MEANS[metric]] = f"{row['mean']:.2f}"
    elif metric in _WORKLOAD:
        stats[_WORKLOAD[metric][0]] = _as_text(row, _WORKLOAD[metric][1])
    elif metric in _DISK and row["device"]:
        disk = stats.setdefault("disk", {}).setdefault(prefix + row["device"], {})
        disk[_DISK[metric][0]] = _as_text(row, _DISK[metric][1])
    elif metric.startswith("cpu_"):
        stats.setdefault("cpu", {})[prefix + metric.removeprefix("cpu_")] = _as_text(row, 1.0)


def _as_text(figures: IoFigures | None, unit: float) -> dict[str, str]:
    values = {name: figures[name] if figures else None for name in STATISTICS}
    return {name: "n/a" if value is None else f"{value / unit:.2f}" for name, value in values.items()}


def _lines(stats: dict[str, Any], indent: str = "") -> Iterator[str]:
    for name, value in stats.items():
        label = f"{indent}{name}".ljust(36)
        if isinstance(value, str):
            yield f"{label}{value:>12}"
        elif tuple(value) == STATISTICS:
            yield label + "".join(f"{figure:>12}" for figure in value.values())
        else:
            yield label.rstrip() if indent else "\n" + label + "".join(f"{s:>12}" for s in STATISTICS)
            yield from _lines(value, indent + "  ")
