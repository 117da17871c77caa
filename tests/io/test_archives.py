import pickle
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from emorec.data.lists import read_features
from emorec.errors import EmorecError
from emorec.io.archives import Entry, read_ark, read_entries, read_scp, write_archive

ARRAYS = arrays(st.sampled_from([np.float32, np.float64]), array_shapes(max_dims=2, min_side=0))


@given(st.dictionaries(st.text("aé:|[1", min_size=1), ARRAYS, max_size=4))
def test_round_trip(tmp_path_factory, items):
    ark = tmp_path_factory.mktemp("ark") / "a, é:1 [2].ark"
    write_archive(ark, ((key, np.asfortranarray(array)) for key, array in items.items()))
    entries = read_scp(ark.with_suffix(".scp"))
    for found in (dict(read_ark(ark)), dict(zip(entries, read_entries(entries.values())))):
        assert list(found) == list(items)
        for key, array in items.items():
            expected = array if array.size else array.reshape((0,) * array.ndim)
            np.testing.assert_array_equal(found[key], expected, strict=True)
            assert found[key].flags.writeable


def test_entries_may_come_in_any_order_from_several_archives(tmp_path):
    for name, value in (("a", 1), ("b", 3)):
        write_archive(tmp_path / f"{name}.ark", [("x", np.array([value])), ("y", np.array([value + 1]))])
    a, b = read_scp(tmp_path / "a.scp"), read_scp(tmp_path / "b.scp")
    assert [array[0] for array in read_entries([a["y"], a["x"], b["y"], a["y"]])] == [2, 1, 4, 2]


@pytest.mark.parametrize(("key", "shape"), [("a", 1), ("b c", 1), ("", 1), ("b", (1, 1, 1))])
def test_a_failed_write_keeps_the_old_archive(tmp_path, key, shape):
    write_archive(tmp_path / "a.ark", [("old", np.ones(1))])
    with pytest.raises(EmorecError):
        write_archive(tmp_path / "a.ark", [("a", np.ones(1)), (key, np.ones(shape))])
    assert list(read_scp(tmp_path / "a.scp")) == list(dict(read_ark(tmp_path / "a.ark"))) == ["old"]
    assert len(list(tmp_path.iterdir())) == 2


def test_every_truncation_is_an_error(tmp_path):
    write_archive(tmp_path / "a.ark", [("key", np.ones((2, 2), np.float32))])
    content = (tmp_path / "a.ark").read_bytes()
    damaged = [content[:length] for length in range(1, len(content))]
    damaged += [b"key \0BFM " + struct.pack("<bibi", 4, size, 4, size) + bytes(99) for size in (-1, 2**30)]
    for content in damaged:
        (tmp_path / "a.ark").write_bytes(content)
        with pytest.raises(EmorecError, match=r"a\.ark: truncated or damaged"):
            list(read_ark(tmp_path / "a.ark"))


@pytest.mark.parametrize("value", ["touch ran |", "| touch ran", "touch ran |:0"])
def test_an_index_cannot_run_a_command(tmp_path, monkeypatch, value):
    monkeypatch.chdir(tmp_path)
    Path("a.scp").write_text(f"key {value}\n")
    with pytest.raises(EmorecError):
        list(read_entries(read_scp(Path("a.scp")).values()))
    for read in (read_scp, read_ark):
        with pytest.raises(EmorecError, match="no such"):
            list(read(Path(value)))
    assert not Path("ran").exists()


def test_an_archive_cannot_unpickle(tmp_path):
    import kaldiio

    class Witness:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    ark = tmp_path / "a.ark"
    ark.write_bytes(b"key PKL" + pickle.dumps(Witness()))
    for reader in (read_ark(ark), read_entries([Entry(str(ark), 4)])):
        with pytest.raises(EmorecError, match="not one of Kaldi's binary matrices"):
            list(reader)
    assert not (tmp_path / "unpickled").exists()
    list(kaldiio.load_ark(str(ark)))  # The same file does fool kaldiio, so the check above can fail.
    assert (tmp_path / "unpickled").exists()


def test_importing_io_loads_no_slow_library():
    script = "import sys, emorec.io.archives, emorec.io.corpus; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"kaldiio", "openpyxl", "soundfile", "scipy"} & set(modules)


def test_features_that_are_kept_between_folds_follow_their_archive_and_not_their_readers(tmp_path):
    for value in (1, 2):
        write_archive(tmp_path / "feats.ark", [("a", np.full(3, value))])
        next(read_features(tmp_path / "feats.scp", ["a"]))[:] = 0
        assert next(read_features(tmp_path / "feats.scp", ["a"])).tolist() == [value] * 3
