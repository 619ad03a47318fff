import gzip
import subprocess
import sys
import threading
from itertools import islice

import numpy as np
import pytest

from benchlake import pipelines as p
from benchlake.errors import InputError


def fail_at_three(number):
    if number == 3:
        raise KeyError(number)
    return number


def test_interleave_takes_blocks_in_turn():
    dataset = p.from_range(1, 4).interleave(lambda n: p.from_values([n] * 3), 2, 2)
    assert list(dataset) == [1, 1, 2, 2, 1, 2, 3, 3, 3]


def test_each_epoch_has_its_own_order_and_a_seed_repeats_them():
    dataset = p.from_range(20).shuffle(20, seed=1).repeat(2)
    both = list(dataset)
    assert both == list(dataset)
    assert both[:20] != both[20:]
    assert sorted(both[:20]) == sorted(both[20:]) == list(range(20))


def test_cardinality_and_spec():
    endless = p.from_range(3).repeat()
    assert endless.cardinality() == p.INFINITE
    assert endless.take(7).batch(2).cardinality() == 4
    assert endless.filter(bool).cardinality() == p.UNKNOWN
    assert list(p.from_range(0).repeat()) == []
    assert p.from_values(np.zeros((4, 3), "f4")).batch(2, True).spec == p.Spec("float32", (2, 3))
    assert endless.map(str).spec == p.Spec()


@pytest.mark.parametrize("parallel", [1, 3])
def test_an_error_arrives_in_order_and_is_never_taken_for_the_end(parallel):
    elements = iter(p.from_range(9).map(fail_at_three, parallel).map(abs, 2).prefetch(4))
    assert list(islice(elements, 3)) == [0, 1, 2]
    with pytest.raises(KeyError):
        next(elements)
    with pytest.raises(RuntimeError, match="stopped by KeyError"):
        next(elements)


def test_leaving_a_loop_ends_the_threads():
    before = set(threading.enumerate())
    for _ in p.profile(p.from_range(9).repeat().map(abs, 2).prefetch(2).map(abs).prefetch()):
        assert set(threading.enumerate()) - before
        break
    assert not set(threading.enumerate()) - before


def test_an_open_iterator_does_not_hold_up_the_exit():
    code = "from benchlake.pipelines import *; i = iter(from_range(999).map(abs, 2).prefetch(99)); next(i)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_saved_position_is_safe_from_changes_to_elements():
    def mark(row):
        row.append("seen")
        return row

    elements = iter(p.from_range(6).map(lambda n: [n]).shuffle(3).prefetch(2).map(mark))
    next(elements)
    position = elements.save()
    rest = list(elements)
    for _ in range(2):
        elements.restore(position)
        assert list(elements) == rest


def test_misuse_is_named():
    with pytest.raises(ValueError, match="the position is from the stages"):
        iter(p.from_range(9).batch(2)).restore(iter(p.from_range(9).batch(3)).save())
    with pytest.raises(RuntimeError, match="only once"):
        list(p.from_iterable(iter([1])).repeat(2))
    with pytest.raises(ValueError, match="size must be at least 1, not 0"):
        p.from_range(9).batch(0)
    with pytest.raises(TypeError, match="must return a Dataset, not list"):
        list(p.from_range(2).interleave(lambda n: [n]))
    with pytest.raises(InputError, match="no file matches"):
        p.list_files("*.none")
    with pytest.raises(InputError, match=r"gone\.txt: No such file"):
        list(p.text_lines("gone.txt"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_text_as_people_save_it(tmp_path, encoding, end):
    data = end.join(["name,note", 'é,"a', 'b"', "", "x,y"]).encode(encoding)
    (tmp_path / "a.csv").write_bytes(data)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(data))
    assert list(p.text_lines(tmp_path / "a.csv")) == ["name,note", 'é,"a', 'b"', "", "x,y"]
    assert list(p.csv_rows(["a.csv", "a.csv.gz"], header=True)) == [["é", "a\nb"], ["x", "y"]] * 2


def test_bad_text_names_its_line(tmp_path):
    (tmp_path / "latin.txt").write_bytes(b"a\nb\ncaf\xe9\n")
    (tmp_path / "open.csv").write_text('a,b\n"c"d,e\n')
    with pytest.raises(InputError, match=r"latin\.txt: line 3: not UTF-8"):
        list(p.text_lines("latin.txt"))
    with pytest.raises(InputError, match=r"open\.csv: line 2: not valid CSV"):
        list(p.csv_rows("open.csv"))


def test_every_damage_to_a_tfrecord_is_found(tmp_path):
    path = tmp_path / "a.tfrecord"
    p.write_tfrecords(path, [b"", b"hello"])
    assert list(p.tfrecords(path)) == [b"", b"hello"]
    whole = path.read_bytes()
    for at in range(17, len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(InputError, match=r"a\.tfrecord: record at byte 16: "):
                list(p.tfrecords(path))


def test_tfrecords_are_written_as_tensorflow_writes_them(shared, tmp_path):
    p.write_tfrecords("a", [b"p0", b"p1", b"p2"])
    assert (tmp_path / "a").read_bytes() == (shared / "pipelines/files/part-0.tfrecord").read_bytes()


def test_a_csv_field_may_hold_a_long_document(tmp_path):
    (tmp_path / "long.csv").write_text(f"1,{'x' * 200_000}\n")
    assert list(p.csv_rows("long.csv")) == [["1", "x" * 200_000]]
