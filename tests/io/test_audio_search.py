from emorec.io.audio_search import find_audio


def test_find_audio_follows_links_but_not_in_circles(tmp_path):
    for name in ("in/b.WAV", "in/a/c.mp3", "in/._b.wav", "in/.git/d.wav", "in/notes.txt", "out/e.flac"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    folder = tmp_path / "in"
    (folder / "linked").symlink_to(tmp_path / "out")
    (folder / "a" / "loop").symlink_to(folder)
    assert find_audio(folder) == [folder / "a/c.mp3", folder / "b.WAV", folder / "linked/e.flac"]
