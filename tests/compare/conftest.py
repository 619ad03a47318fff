import json
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def write_report():
    """Writes Google Benchmark JSON. `times` maps names to nanoseconds, or to None for a crash."""
    rng = np.random.default_rng(0)

    def write(path, times, repetitions=10, day=1, host="bench", **counters):
        rows = []
        for name, time in times.items():
            row = {"name": name, "run_type": "iteration", "iterations": 100, "time_unit": "ns"}
            if time is None:
                rows.append({**row, "error_occurred": True, "error_message": "no such device"})
            else:
                rows += [
                    {**row, "real_time": x, **counters} for x in time * rng.normal(1, 0.005, repetitions)
                ]
        context = {"date": f"2024-01-{day:02d}T02:00:00+00:00", "host_name": host, "num_cpus": 2}
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(json.dumps({"context": context, "benchmarks": rows}))
        return str(path)

    return write
