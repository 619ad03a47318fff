"""Every listed answer of the reference inputs."""

import json
from functools import cache

import pytest

from benchlake.readers import read_path


def _check(entry, results):
    assert {result.format for result in results} == {entry["format"]}
    found = [
        (measure, result.samples.of(index).tolist())
        for result in results
        for index, measure in enumerate(result.samples.measures)
        if (measure.benchmark, measure.metric) == (entry["benchmark"], entry["metric"])
        and entry.get("params", {}).items() <= dict(measure.params).items()
    ]
    values = [value for _, some in found for value in some]
    wanted, count = entry["values"], entry["count"]
    if entry.get("first_is_since_boot") and len(values) == count - 1:
        wanted, count = wanted[1:], count - 1
    assert len(values) == count
    options = [wanted, entry.get("also_right", wanted)]
    assert any(values[: len(option)] == pytest.approx(option, rel=1e-9) for option in options), values[:5]
    assert {(measure.unit, measure.better) for measure, _ in found} <= {(entry["unit"], entry["better"])}


def test_every_listed_answer(shared):
    entries = json.loads((shared / "expected.json").read_text())
    read = cache(lambda name: read_path(str(shared / name)))
    wrong = []
    for entry in entries:
        try:
            _check(entry, read(entry["file"]))
        except AssertionError as error:
            wrong.append((entry["file"], entry["benchmark"], entry["metric"], str(error)[:200]))
    assert len(entries) > 100
    assert not wrong, "\n".join(map(str, wrong))
