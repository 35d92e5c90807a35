import errno
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from jaxtutor.data import load as loading
from jaxtutor.data.load import read
from jaxtutor.data.source import Source, cache_dir


@pytest.fixture
def parses(monkeypatch):
    calls, assemble = [], loading.assemble
    monkeypatch.setattr(loading, "assemble", lambda *args: calls.append(1) or assemble(*args))
    return calls


def test_the_second_read_is_the_same_and_parses_nothing(clean_rows, write, parses, assert_same):
    source = Source(hierarchy=str(write("tree.csv", "concept,parent\nBrüche,a\na,b\n")))
    path = write("log.csv", clean_rows)
    first, second = read(path, source), read(path, source)
    assert len(parses) == 1
    assert_same(second, first)
    assert (second.fingerprint, second.notes) == (first.fingerprint, first.notes)


def test_an_edit_is_noticed_even_with_size_and_date_unchanged(write):
    path = write("log.csv", "user,item,correct\ns,a,1\n")
    before = path.stat()
    assert read(path).correct[0]
    path.write_text("user,item,correct\ns,a,0\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not read(path).correct[0]
    assert len(list(cache_dir().rglob("*.npz"))) == 1


def test_settings_and_side_files_are_noticed(write):
    path = write("log.csv", "user,item,correct\ns,a,1\n")
    assert read(path).correct[0] and not read(path, Source(full_credit=2)).correct[0]
    for concept in ("x", "yy"):
        q_matrix = write("q.csv", f"item,skill\na,{concept}\n")
        assert list(read(path, Source(q_matrix=str(q_matrix))).concept_ids) == [concept]


@pytest.mark.parametrize("damage", ["cut", "empty", "flipped", "unknown_compression"])
def test_a_damaged_cache_is_rebuilt(damage, clean_rows, write, parses, assert_same):
    path = write("log.csv", clean_rows)
    expected = read(path)
    (stored,) = cache_dir().rglob("*.npz")
    content = bytearray(stored.read_bytes())
    if damage in ("cut", "empty"):
        del content[500 * (damage == "cut") :]
    elif damage == "flipped":
        content[content.index(expected.exercise.tobytes())] ^= 1
    else:
        content[content.index(b"PK\x01\x02") + 10] = 99
    stored.write_bytes(content)
    assert_same(read(path), expected)
    assert len(parses) == 2


def test_a_full_disk_or_a_kill_leaves_no_answers_behind(clean_rows, write, monkeypatch):
    def full(path, **arrays):
        path.write_bytes(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    (killed := cache_dir() / "parsed" / ".jaxtutor-partial").mkdir(parents=True)
    (killed / "old.npz").write_bytes(b"PK")
    monkeypatch.setattr(np, "savez", full)
    assert read(write("log.csv", clean_rows)).num_students == 6
    assert not list(cache_dir().rglob("*.npz"))


def test_readers_at_once_share_one_entry(clean_rows, write):
    with ThreadPoolExecutor() as pool:
        logs = list(pool.map(read, [write("log.csv", clean_rows)] * 4))
    assert len({log.fingerprint for log in logs}) == len(list(cache_dir().rglob("*.npz"))) == 1


def test_reading_needs_no_cache(clean_rows, write, monkeypatch):
    path = write("log.csv", clean_rows)
    read(path, Source(cache=False))
    assert not list(cache_dir().iterdir())
    monkeypatch.setenv("JAXTUTOR_CACHE", str(path))  # a file, so nothing can be saved below it
    assert read(path).num_students == 6


def test_emptying_the_cache_spares_the_named_data_sets(monkeypatch):
    for name in ("JAXTUTOR_CACHE", "JAXTUTOR_DATA"):
        monkeypatch.delenv(name)
    assert not Source().root.is_relative_to(cache_dir())
