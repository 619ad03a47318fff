"""Damaged inputs give a result that can be reported, or an InputError."""

import random
import re

import pytest

from benchlake.config import Config
from benchlake.errors import InputError
from benchlake.io.blocks import io_blocks
from benchlake.io.enrich import enrich
from benchlake.readers import Bundle, read
from benchlake.render.terminal import to_text
from tests.readers.reading import no_unplanned_exception

pytestmark = pytest.mark.filterwarnings("error")
ODD = (b"0", b"-1", b"1e308", b"1e-320", b"NaN", b"null", b"[]", b"{}", b'"x"', b"true", b"9" * 30, b"")


def damaged(content, chance):
    tokens = list(re.finditer(rb'\d+(?:\.\d+)?|"[^"\n]*"|\[[^][{}]*\]', content))
    for token in sorted(
        chance.sample(tokens, min(len(tokens), chance.randint(1, 3))), key=lambda t: -t.start()
    ):
        content = content[: token.start()] + chance.choice(ODD) + content[token.end() :]
    return content[: chance.randrange(len(content))] if chance.random() < 0.1 else content


def is_reported(bundle):
    config = Config()
    try:
        with no_unplanned_exception():
            results = read(bundle, config.read)
    except InputError:
        return False
    for result in results:
        to_text(io_blocks(enrich(result, config).rows("io_stats"), detail="phases"))
    return True


def test_damaged_files(data):
    chance = random.Random(1)
    for file in sorted(data.iterdir()):
        bundles = (Bundle("f", {"f": damaged(file.read_bytes(), chance)}, False) for _ in range(60))
        assert set(map(is_reported, bundles)) == {True, False}, file.name


def test_damaged_folders(example):
    chance = random.Random(1)
    files = {
        file.relative_to(example).as_posix(): file.read_bytes() for file in sorted(example.rglob("*.*[nl]"))
    }
    outcomes = set()
    for _ in range(120):
        kept = {name: content for name, content in files.items() if chance.random() < 0.85}
        name = chance.choice(list(kept))
        outcomes.add(is_reported(Bundle("run", {**kept, name: damaged(kept[name], chance)}, True)))
    assert outcomes == {True, False}
