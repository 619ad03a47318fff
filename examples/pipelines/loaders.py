"""Two pipelines over the same made-up rows. From the checkout:

    benchlake profile examples/pipelines/loaders.py:graph
    benchlake profile examples/pipelines/loaders.py:generators

Set PARSE_DELAY to a number of seconds to slow one stage down, and see the profile name it.
"""

import os
import time
import zlib
from itertools import islice

from benchlake.pipelines import from_iterable, profile

PARSE_DELAY = float(os.environ.get("PARSE_DELAY", 0))


def read():
    for number in range(2000):
        yield f"{number},{'sample text ' * 2000}"


def parse(line):
    if PARSE_DELAY:
        time.sleep(PARSE_DELAY)
    label, text = line.split(",")
    return int(label), text


def compress(row):
    label, text = row
    return label, zlib.compress(text.encode())


def graph():
    """As a dataset, which can also be sharded, saved and resumed."""
    return from_iterable(read, name="read").map(parse).shuffle(100).map(compress, 2).batch(20).prefetch(2)


def batch(rows):
    while rows_of_batch := list(islice(rows, 20)):
        yield rows_of_batch


def generators():
    """As the plain generators that a project already has."""
    return profile(
        read(),
        ("parse", lambda lines: map(parse, lines)),
        ("compress", lambda rows: map(compress, rows)),
        batch,
    )
