"""Seeded damage to every format: the outcome is a sound result or an error that a reader foresaw."""

import gzip
import json
import os
import random
import re
from contextlib import suppress

import numpy as np
import pytest

from benchlake.collect.identity import content_id
from benchlake.config.reading import ReadSettings
from benchlake.errors import InputError
from benchlake.readers import Bundle, discover, load, read
from benchlake.readers.formats import hyperfine
from tests.readers.reading import FILES, FIXTURES, no_unplanned_exception
from tests.readers.test_saved_forms import tarred, zipped

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "60"))
TOKENS = [
    b"null", b"true", b"[]", b"{}", b'""', b'"x"', b'"\\ud800"', b"-1", b"0", b"1e999", b"NaN", b"9" * 400,
    b"[[1]]", b'{"a": 1}', b"\n", b",", b'"', b"\0", b"\xff", b"1,5", b"",
]  # fmt: skip
_TOKEN = re.compile(rb'"[^"\n]*"|[\w.+-]+|\[[^\[\]]*\]|\{[^{}]*\}')


def reshaped(value, chance):
    """With one part, at any depth, left out or replaced by a value of another kind."""
    if not value or not isinstance(value, dict | list) or chance.random() < 0.15:
        return chance.choice([None, True, 0, -1, 1e300, 10**400, "", "x", [], [[1]], {}, {"a": 1}])
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = reshaped(value[key], chance)
    return value


def damaged(data, chance):
    if chance.random() < 0.5:
        with suppress(ValueError):  # it is not JSON
            return json.dumps(reshaped(json.loads(data), chance)).encode()
    for _ in range(chance.randint(1, 3)):
        at, kind = chance.randrange(len(data) + 1), chance.random()
        token = _TOKEN.search(data, max(data.rfind(b" ", 0, at), 0))
        if kind < 0.7 and token:
            data = data[: token.start()] + chance.choice(TOKENS) + data[token.end() :]
        elif kind < 0.8:
            data = data[:at]
        elif kind < 0.9:
            data = data[:at] + chance.randbytes(1) + data[at + 1 :]
        else:
            lines = data.split(b"\n")
            lines.insert(chance.randrange(len(lines)), lines.pop(chance.randrange(len(lines))))
            data = b"\n".join(lines)
    return data


def check(result):
    samples = result.samples
    assert np.isfinite(samples.values).all() and (np.diff(samples.offsets) > 0).all()
    assert len({measure[:3] for measure in samples.measures}) == len(samples.measures)
    texts = [result.host or "", *(text for problem in result.problems for text in problem)]
    for facts in (result.labels, result.environment, result.config, result.info):
        texts += [*facts, *facts.values()]
    for measure in samples.measures:
        texts += [measure.benchmark, measure.metric, measure.unit or "", *sum(measure.params, ())]
    "".join(texts).encode()  # all are text that Parquet can hold
    assert result.started_at is None or result.started_at.tzinfo
    assert content_id(result)


def fuzz(bundle, rounds):
    for seed in range(rounds):
        chance = random.Random(seed)
        name = chance.choice(list(bundle.files))
        files = {**bundle.files, name: damaged(bundle.files[name], chance)}
        try:
            with no_unplanned_exception():
                results = read(Bundle(bundle.name, files, bundle.folder), ReadSettings())
        except InputError as error:
            assert error.file.startswith(bundle.name) and error.cause, seed
            continue
        for result in results:
            check(result)


def bundle_of(path):
    return load(discover(str(path), ReadSettings())[0], ReadSettings())


@pytest.mark.slow
@pytest.mark.parametrize("path", [*FILES, FIXTURES / "asv/bench-01/result.json"], ids=lambda path: path.name)
def test_each_format(path):
    fuzz(bundle_of(path), ROUNDS)


@pytest.mark.parametrize(
    ("owner", "name", "bug"),
    [
        (hyperfine.READER, "shape", dict),
        (hyperfine, "number", lambda value, what: float(value)),
        (hyperfine.READER, "fits", lambda value: value["results"][0]["times"]),
    ],
    ids=["no check of the shape", "a bare float", "while recognising"],
)
def test_a_bug_in_a_reader_is_found(monkeypatch, owner, name, bug):
    monkeypatch.setattr(owner, name, bug)
    with pytest.raises(AssertionError, match=r"Unplanned exception in .* hyperfine"):
        fuzz(bundle_of(FIXTURES / "hyperfine.json"), 1000)


def test_containers():
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({"benchmark": ["a", "b"], "value": [1.0, 2.0]}), "table.parquet")
    fuzz(bundle_of("table.parquet"), ROUNDS)
    files = {"go.txt": (FIXTURES / "go.txt").read_bytes()}
    for data in (zipped(files), tarred(files), gzip.compress(files["go.txt"], mtime=0)):
        fuzz(Bundle("packed", {"packed": data}, False), ROUNDS)


def test_the_reference_inputs(shared):
    for name in sorted({entry["file"] for entry in json.loads((shared / "expected.json").read_text())}):
        fuzz(bundle_of(shared / name), ROUNDS // 6)
