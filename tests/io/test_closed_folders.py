"""A file in a folder that the user may not enter is not called missing."""

import contextlib
import os

import pytest

import emorec
from emorec.errors import EmorecError
from emorec.io.archives import read_ark, read_scp
from emorec.io.audio import Source, read_audio
from emorec.io.corpus import read_corpus

NOBODY = 65534
READERS = {
    "clips.csv": read_corpus,
    "model.h5": emorec.load,
    "clip.wav": lambda path: read_audio(Source(str(path))),
    "feats.scp": read_scp,
    "feats.ark": lambda path: list(read_ark(path)),
}


@contextlib.contextmanager
def closed(folder):
    user = os.geteuid()
    folder.chmod(0)
    os.seteuid(user or NOBODY)  # Permissions do not stop root.
    try:
        yield
    finally:
        os.seteuid(user)
        folder.chmod(0o700)


@pytest.mark.parametrize("name", READERS)
def test_the_cause_is_named(name, tmp_path):
    path = tmp_path / name
    with pytest.raises(EmorecError, match=r"(?i)no such"):
        READERS[name](path)
    path.touch()
    with closed(tmp_path), pytest.raises(EmorecError, match=rf"(?i){name}.*permission denied"):
        READERS[name](path)
