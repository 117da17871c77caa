import os

import numpy as np
import soundfile

from emorec.io.audio.search import find_audio


def test_find_audio_follows_links_but_not_in_circles(tmp_path):
    for name in ("in/b.WAV", "in/a/c.mp3", "in/._b.wav", "in/.git/d.wav", "in/notes.txt", "out/e.flac"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    folder = tmp_path / "in"
    (folder / "linked").symlink_to(tmp_path / "out")
    (folder / "a" / "loop").symlink_to(folder)
    assert find_audio(folder) == [folder / "a/c.mp3", folder / "b.WAV", folder / "linked/e.flac"]


def test_audio_is_found_whatever_its_name_and_the_rest_is_noted(tmp_path, caplog):
    formats = {"a.wav.1": "WAV", "b": "FLAC", "c.dat": "AU", "d.x": "OGG", "e.bin": "MP3", "f.1": "NIST"}
    formats |= {"g": "AIFF", "h": "W64", "i": "RF64", "j": "CAF", "k": "VOC", "l": "IRCAM"}
    for name, audio_format in formats.items():
        soundfile.write(tmp_path / name, np.zeros(8000), 8000, format=audio_format)
    bare = ["m.ulaw", "n.GSM", "o.sln16"]
    for name in bare:
        (tmp_path / name).write_bytes(b"\x7f" * 100)
    (tmp_path / "notes.txt").write_text("The free text", "utf-16")
    (tmp_path / "photo.heic").write_bytes(b"\0\0\0\x18ftypheic")
    os.mkfifo(tmp_path / "pipe")
    assert [path.name for path in find_audio(tmp_path)] == [*formats, *bare]
    assert caplog.messages == [f"note: {tmp_path}: skipped, as not audio: notes.txt, photo.heic, pipe"]
