import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorec.errors import EmorecError
from emorec.io import hdf5
from emorec.io.atomic import atomic_path
from emorec.models.gmm import Gmm
from emorec.stored import fingerprint

LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()


@given(st.recursive(LEAVES, lambda items: st.lists(items).map(tuple)))
def test_values_come_back_from_a_file(tmp_path_factory, value):
    path = tmp_path_factory.mktemp("stored") / "value.h5"
    hdf5.save(path, (value, Gmm.standard(3)))
    loaded, gmm = hdf5.load(path)
    assert loaded == value
    assert fingerprint(gmm) == fingerprint(Gmm.standard(3)) != fingerprint(Gmm.standard(4))


def test_only_registered_classes_can_be_named_by_a_file(tmp_path):
    hdf5.save(tmp_path / "x.h5", Gmm.standard(1))
    with h5py.File(tmp_path / "x.h5", "r+") as file:
        del file["structure"]
        structure = '{"type": "pathlib.Path", "fields": {}}'
        file["structure"] = np.bytes_(structure)
        file.attrs["checksum"] = np.bytes_(fingerprint(structure, []))
    with pytest.raises(EmorecError, match=r"x.h5: pathlib.Path is not part of emorec"):
        hdf5.load(tmp_path / "x.h5")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "x").write_text("old")
    with pytest.raises(OSError, match="x'"), atomic_path(tmp_path / "x") as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
