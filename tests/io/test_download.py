"""Every address here is on loopback: a server that the test starts, or a port where nothing listens."""

import hashlib
import http.server
import io
import socket
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

from emorec.errors import EmorecError
from emorec.io.download import fetch_archive

EGS = Path(__file__).parents[2] / "egs"


def zipped(members):
    image = io.BytesIO()
    with zipfile.ZipFile(image, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return image.getvalue()


ZIP = zipped({"corpus/wav/a.wav": b"a" * 600_000, "corpus/notes.txt": b"notes"})
MD5 = hashlib.md5(ZIP).hexdigest()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        if self.path == "/missing":
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(ZIP)))
        self.end_headers()
        self.wfile.write({"/whole": ZIP, "/other": ZIP[::-1]}.get(self.path, ZIP[:300_000]))
        if self.path == "/stalls":
            self.server.stalled.set()
            self.rfile.read()  # Until the client is gone.

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def server():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.stalled = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def offline():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}/corpus.zip"


def visible(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix != ".lock")


def test_a_rerun_downloads_and_unpacks_nothing(server, tmp_path, capsys):
    folder = fetch_archive(f"{server.url}/whole", MD5, tmp_path / "new/c.zip")
    assert (folder / "corpus/wav/a.wav").read_bytes() == b"a" * 600_000
    (folder / "corpus/notes.txt").write_text("mine")
    assert fetch_archive(f"{server.url}/whole", MD5, tmp_path / "new/c.zip") == folder
    assert (folder / "corpus/notes.txt").read_text() == "mine"
    assert server.paths == ["/whole"]
    assert capsys.readouterr().err == ""  # No progress bar, as this is no terminal.


@pytest.mark.parametrize(
    ("path", "cause"),
    [("cut", "IncompleteRead"), ("other", "expected (md5:)?[0-9a-f]{32}"), ("missing", "404")],
)
def test_a_bad_download_leaves_nothing(server, tmp_path, path, cause):
    with pytest.raises(EmorecError, match=cause):
        fetch_archive(f"{server.url}/{path}", MD5, tmp_path / "c.zip")
    assert visible(tmp_path) == []


def test_a_rerun_after_a_kill_finishes_and_clears_up(server, tmp_path):
    fetch = [sys.executable, EGS / "emodb/local/fetch_corpus.py", "--url", f"{server.url}/stalls", tmp_path]
    with subprocess.Popen(fetch) as process:
        assert server.stalled.wait(60)
        process.kill()
    (leftover,) = visible(tmp_path)
    assert leftover.startswith(".")
    fetch_archive(f"{server.url}/whole", MD5, tmp_path / "emodb.zip")
    assert visible(tmp_path) == ["emodb", "emodb.zip"]


def test_half_an_unpacked_archive_is_never_taken_for_the_whole(offline, tmp_path, monkeypatch):
    def interrupted(self, path):
        self.extract("corpus/notes.txt", path)
        raise KeyboardInterrupt

    (tmp_path / "c.zip").write_bytes(ZIP)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(zipfile.ZipFile, "extractall", interrupted)
        fetch_archive(offline, MD5, tmp_path / "c.zip")
    assert (fetch_archive(offline, MD5, tmp_path / "c.zip") / "corpus/wav/a.wav").exists()
    assert visible(tmp_path) == ["c", "c.zip"]


def test_a_wrong_archive_from_the_user_is_refused_and_kept(offline, tmp_path):
    (tmp_path / "c.zip").write_bytes(ZIP[:100])
    with pytest.raises(EmorecError, match=r"c\.zip: damaged"):
        fetch_archive(offline, MD5, tmp_path / "c.zip")
    assert (tmp_path / "c.zip").read_bytes() == ZIP[:100]


def test_members_stay_inside_the_folder(offline, tmp_path):
    content = zipped({"../up.txt": b"", str(tmp_path / "absolute.txt"): b""})
    (tmp_path / "c.zip").write_bytes(content)
    folder = fetch_archive(offline, hashlib.md5(content).hexdigest(), tmp_path / "c.zip")
    assert visible(tmp_path) == ["c", "c.zip"] and len(list(folder.rglob("*.txt"))) == 2


@pytest.mark.parametrize(
    ("recipe", "archive"), [("emodb", "emodb.zip"), ("ravdess", "Audio_Speech_Actors_01-24.zip")]
)
def test_offline_it_says_what_to_fetch_and_where_to_put_it(offline, tmp_path, recipe, archive):
    fetch = [sys.executable, EGS / recipe / "local/fetch_corpus.py", "--url", offline, tmp_path]
    result = subprocess.run(fetch, capture_output=True, text=True)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert offline in result.stderr and str(tmp_path / archive) in result.stderr
