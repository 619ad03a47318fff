"""Random pipelines: shards are disjoint and whole, resuming is exact, latency nodes change nothing."""

import pickle
import warnings
from collections import Counter
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchlake import pipelines as p

small = st.integers(1, 4)
seeds = st.none() | st.integers(0, 3)


def flat(element):
    return [leaf for item in element for leaf in flat(item)] if isinstance(element, list) else [element]


def wrap(element):
    return [element]


def odd(element):
    return sum(str(flat(element)[0]).encode()) % 2


def twice(element):
    return p.from_values([[element, "a"], [element, "b"]]).shuffle(2).prefetch()


def call(method, *arguments):
    return st.tuples(st.just(method), st.tuples(*arguments))


# These keep every leaf whatever the order, so that shards can be counted against the whole.
keeping = st.one_of(
    call("map", st.just(wrap), small),
    call("shuffle", st.integers(1, 8), seeds),
    call("batch", small),
    call("prefetch", small),
    call("repeat", st.integers(0, 2)),
)
any_step = st.one_of(
    keeping,
    call("filter", st.just(odd)),
    call("batch", small, st.just(True)),
    call("take", st.integers(0, 9)),
    call("shard", st.just(2), st.integers(0, 1)),
    call("interleave", st.just(twice), small, small),
)
sources = st.tuples(st.integers(0, 7), st.integers(0, 5))


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    texts, records = ([str(folder / f"{n}.{suffix}") for n in range(5)] for suffix in ("txt", "tfrecord.gz"))
    for number, length in enumerate((3, 0, 1, 4, 2)):
        lines = [f"{number}-{line}" for line in range(length)]
        (folder / texts[number]).write_text("".join(f"{line}\n" for line in lines))
        p.write_tfrecords(records[number], map(str.encode, lines))

    def build(source, steps):
        kind, size = source
        dataset = [
            p.from_range(size * 2),
            p.from_values("abcde"[:size]),
            p.from_iterable(lambda: (n * n for n in range(size))),
            p.text_lines(texts[:size]),
            p.csv_rows(texts[:size], header=True),
            p.tfrecords(records[:size]),
            p.from_values(records[:size]).shuffle(3).interleave(p.tfrecords, 2, 2),
            p.from_values(texts[:size]).interleave(lambda path: p.text_lines(path).shuffle(3), 3),
        ][kind]
        for method, arguments in steps:
            dataset = getattr(dataset, method)(*arguments)
        return dataset

    return build


@settings(max_examples=250)
@given(sources, st.lists(keeping, max_size=4), small, st.sampled_from(["AUTO", "DATA"]))
def test_shards_are_disjoint_and_whole(build, source, steps, workers, policy):
    with warnings.catch_warnings(action="error"):
        shards = [
            list(p.auto_shard(build(source, steps), workers, index, policy)) for index in range(workers)
        ]
    assert Counter(flat(shards)) == Counter(flat(list(build(source, steps))))


@settings(max_examples=200)
@given(sources, st.lists(any_step, max_size=4), st.booleans())
def test_resume_is_exact_from_every_position(build, source, steps, measured):
    dataset = build(source, steps)
    original = iter(p.add_latency(dataset) if measured else dataset)
    positions, elements = [pickle.dumps(original.save())], []
    for element in islice(original, 25):
        elements.append(element)
        positions.append(pickle.dumps(original.save()))
    elements += original
    for done, position in [*enumerate(positions), (len(elements), pickle.dumps(original.save()))]:
        resumed = iter(build(source, steps))
        resumed.restore(pickle.loads(position))
        assert list(resumed) == elements[done:]
    assert dataset.cardinality() in (len(elements), p.UNKNOWN)


@settings(max_examples=150)
@given(sources, st.lists(any_step, max_size=5))
def test_latency_nodes_change_nothing(build, source, steps):
    dataset = build(source, steps)
    measured = p.add_latency(dataset)
    plain, watched = iter(dataset), iter(measured)
    watched.restore(plain.save())  # so that unseeded shuffles draw alike
    assert list(watched) == list(plain)
    assert (measured.spec, measured.cardinality()) == (dataset.spec, dataset.cardinality())
    assert [stage.op for stage in measured.stages[1::2]] == ["latency"] * len(dataset.stages)
    assert len({stage.name for stage in measured.stages[1::2]}) == len(dataset.stages)
    assert p.add_latency(measured) == measured
