import math
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import benchlake
from benchlake.environment.software import entries_of
from benchlake.readers import read_path
from tests.readers.reading import meanings, values
from tests.support.installs import ROOT


@pytest.mark.parametrize(
    ("given", "options", "numbers", "meaning"),
    [
        ([12.5, math.nan, 13], {"unit": "ms"}, [0.0125, 0.013], ("s", "lower")),
        (np.array([1, 2]), {"unit": "tokens/s"}, [1, 2], ("1/s", "higher")),
        (np.float32(71.5), {"unit": "%", "better": "higher"}, [71.5], ("%", "higher")),
        (iter([3]), {"unit": "GiB", "better": "higher"}, [3 * 2**30], ("bytes", "higher")),
        (7, {}, [7], (None, None)),
    ],
)
def test_what_is_saved_is_read(given, options, numbers, meaning):
    benchlake.record("decode", given, params={"batch": 8}, **options)
    (result,) = read_path("results")
    assert values(result) == {("decode", "value", "8"): pytest.approx(numbers)}
    assert meanings(result) == {"value": meaning}


def test_each_call_is_a_run_with_its_labels_and_environment(monkeypatch):
    monkeypatch.setenv("BENCHLAKE_RESULTS", "out/night")
    monkeypatch.setenv("MKL_NUM_THREADS", "3")
    assert len({benchlake.record("a", 1, labels={"suite": "serving"}) for _ in range(2)}) == 2
    first, second = read_path("out/night")
    assert first.started_at != second.started_at and first.labels == {"suite": "serving"}
    assert entries_of(first.environment["packages"])["numpy"] == np.__version__
    assert entries_of(first.environment["variables"])["MKL_NUM_THREADS"] == "3"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"values": "12"}, "values must be a number"),
        ({"values": [[1, 2]]}, "flat list"),
        ({"values": {1: 2}}, "flat list"),
        ({"values": []}, "empty"),
        ({"name": ""}, "name must be"),
        ({"better": "less"}, "better must be"),
        ({"labels": {"gpu": "T4"}}, "'gpu' is no label"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        benchlake.record(**{"name": "a", "values": 1, **mistake})
    assert not Path("results").exists()


@pytest.mark.slow
def test_the_documented_example_with_no_dependency_installed(installed):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/record.md").read_text(), re.DOTALL)
    (packages,) = installed.parent.parent.glob("lib/python*/site-packages")
    metrics = (
        "from benchlake import metrics\nwith metrics.time_checkpoint_write('a'): pass\nmetrics.snapshot('m')"
    )
    program = f"import sys; sys.path.append({str(packages)!r})\n{example}\n{metrics}"
    # -S leaves out the file through which this install borrows its dependencies.
    subprocess.run([installed.with_name("python"), "-I", "-S", "-c", program], check=True)
    assert [result.format for folder in ("results", "m") for result in read_path(folder)] == [
        "benchlake-record",
        "metrics-snapshot",
    ]
