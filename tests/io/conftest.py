import json
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest
import yaml

from benchlake.config import Config
from benchlake.io.enrich import enrich
from benchlake.readers import read_path

EXAMPLE = Path(__file__).parents[2] / "examples" / "dlio"
START = datetime(2026, 4, 3, 10)
MB = 2**20


class Read:
    """One result, enriched, with short ways to look into it."""

    def __init__(self, path, **config):
        config = Config(**config)
        (raw,) = read_path(str(path), config.read)
        self.result = enrich(raw, config)
        self.stats = self.result.rows("io_stats")
        self.warnings = " ".join(problem.message for problem in self.result.problems)

    def values(self, metric, benchmark=None, **params):
        samples = self.result.samples
        return [
            value
            for index, measure in enumerate(samples.measures)
            if measure.metric == metric
            and benchmark in (None, measure.benchmark)
            and params.items() <= dict(measure.params).items()
            for value in samples.of(index)
        ]

    def stat(self, metric, **where):
        where = {"metric": metric, **dict.fromkeys(("epoch", "kind", "phase", "rank", "device")), **where}
        rows = [row for row in self.stats if where.items() <= row.items()]
        assert len(rows) <= 1
        return rows[0] if rows else None


@pytest.fixture
def read():
    return Read


@pytest.fixture
def example(tmp_path):
    """A copy of the recorded DLIO run."""
    return Path(shutil.copytree(EXAMPLE, tmp_path / "example"))


@pytest.fixture
def data():
    return Path(__file__).parents[1] / "readers" / "fixtures" / "io"


@pytest.fixture
def dlio(tmp_path):
    """Writes a run of one epoch, given each rank's step times. Batches are 2 records of 1 MB."""

    def write(ranks, hosts=None, current=False, **workload):
        folder = tmp_path / "run"
        (folder / ".hydra").mkdir(parents=True)
        wall = max(map(sum, ranks))
        window = {"start": START.isoformat(), "end": (START + timedelta(seconds=wall)).isoformat()}
        rates, shares = [], []
        for rank, steps in enumerate(ranks):
            compute = [0.1] * len(steps)
            rates.append((len(steps) - 2) * 2 / (wall - steps[0]) if current else len(steps) * 2 / wall)
            shares.append(100 * sum(compute[1:]) / (wall - steps[0]))
            epoch = {"proc": steps, "load": [step - 0.1 for step in steps], "compute": compute}
            epoch |= {"throughput": rates[-1], "au": shares[-1]}
            output = {"1": {name: {"block1": value} for name, value in epoch.items()}}
            output["hostname"] = hosts[rank] if hosts else "a"
            (folder / f"{rank}_output.json").write_text(json.dumps(output))
            name = f"{rank}_per_epoch_stats.json" if current else "per_epoch_stats.json"
            (folder / name).write_text(json.dumps({"1": {**window, "block1": window}}))
        metric = {
            "train_throughput_samples_per_second": [sum(rates)],
            "train_au_percentage": [sum(shares) / len(shares)],
        }
        (folder / "summary.json").write_text(json.dumps({"num_accelerators": len(ranks), "metric": metric}))
        config = {"model": "m", "dataset": {"record_length": MB}, "reader": {"batch_size": 2}, **workload}
        (folder / ".hydra/config.yaml").write_text(yaml.safe_dump({"workload": config}))
        return folder

    return write


@pytest.fixture
def trace():
    """Writes an iostat.json of ten seconds, given the MB/s that each host's devices read."""

    def write(folder, hosts, spelling="%m/%d/%y %H:%M:%S", shift=0):
        def reports(devices):
            disks = [
                {"disk_device": name, "rMB/s": rate, "r/s": rate, "r_await": rate}
                for name, rate in devices.items()
            ]
            times = (START + timedelta(seconds=shift + second) for second in range(10))
            return [
                {"timestamp": f"{time:{spelling}}", "avg-cpu": {"user": 5, "nice": 2}, "disk": disks}
                for time in times
            ]

        listed = [{"nodename": host, "statistics": reports(devices)} for host, devices in hosts.items()]
        (folder / "iostat.json").write_text(json.dumps({"sysstat": {"hosts": listed}}))
        return folder

    return write
