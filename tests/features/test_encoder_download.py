"""Fetching, checking and caching a tiny Whisper with random weights, from a server on loopback."""

import dataclasses
import http.server
import json
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from emorec.errors import EmorecError
from emorec.features import encoder, pretrained
from emorec.features.base import Speech
from emorec.features.encoder import Encoder
from emorec.features.pretrained import CONFIG, SHARDS, WEIGHTS
from emorec.features.whisper import weight_shapes

COMMIT = "c0" * 20
SIZES = {"d_model": 32, "encoder_ffn_dim": 64, "num_mel_bins": 80, "max_source_positions": 1500}
SETTINGS = {"model_type": "whisper", "encoder_layers": 4, "encoder_attention_heads": 2, **SIZES}
RNG = np.random.default_rng(0)
# Whole multiples of 1/512, which every float format holds exactly.
TENSORS = {
    f"model.encoder.{name}": (RNG.integers(-100, 100, shape) / 512).astype(np.float32)
    for name, shape in sorted(weight_shapes(SETTINGS, 4).items())
} | {"model.decoder.embed_tokens.weight": np.zeros((9000, 32), np.float32)}
SPEECH = Speech(RNG.normal(0, 0.1, 8000).astype(np.float32), 16000)
HALF = Encoder("maker/tiny", COMMIT, to_depth=0.5)
NEEDED = sum(4 * np.prod(shape) for shape in weight_shapes(SETTINGS, 2).values())


def safetensors(tensors, dtype="F32"):
    header, body = {"__metadata__": {"format": "pt"}}, b""
    for name, x in tensors.items():
        content = {"F32": x, "F16": x.astype("<f2"), "BF16": x.view("<u2")[..., 1::2]}[dtype].tobytes()
        header[name] = {"dtype": dtype, "shape": x.shape, "data_offsets": [len(body), len(body + content)]}
        body += content
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + body


def checkpoint(dtype="F32", shards=1):
    files = {CONFIG: json.dumps(SETTINGS).encode()}
    if shards == 1:
        return files | {WEIGHTS: safetensors(TENSORS, dtype)}
    places = {name: f"model-{index % shards}.safetensors" for index, name in enumerate(TENSORS)}
    for file in set(places.values()):
        files[file] = safetensors({name: x for name, x in TENSORS.items() if places[name] == file}, dtype)
    return files | {SHARDS: json.dumps({"weight_map": places}).encode()}


def write(files, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def forget():
    """As if in a new process."""
    for function in (pretrained.locate, encoder._network, encoder._layer_numbers):
        function.cache_clear()


class Hub(http.server.BaseHTTPRequestHandler):
    """Sends at most `server.burst` bytes in one answer, and `server.allowance` in all."""

    def do_GET(self):
        server, name = self.server, self.path.removeprefix(f"/maker/tiny/resolve/{COMMIT}/")
        files = server.files | {"/api/models/maker/tiny/revision/main": json.dumps({"sha": COMMIT}).encode()}
        if name not in files or server.sent >= server.allowance:
            return self.send_error(503 if name in files else 404)
        content, asked = files[name], re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        self.send_response(206 if asked and server.ranges else 200)
        if asked and server.ranges:
            self.send_header("Content-Range", f"bytes {asked[1]}-{asked[2]}/{len(content)}")
            content = content[int(asked[1]) : int(asked[2]) + 1]
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        content = content[: min(server.burst, server.allowance - server.sent)]
        server.sent += len(content)
        self.wfile.write(content)

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.ranges = checkpoint(), True
        server.sent, server.burst, server.allowance = 0, 10**9, 10**9
        for name in ("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN", "EMOREC_DEVICE"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        forget()
        yield server
        server.shutdown()
    forget()


@pytest.fixture
def expected(tmp_path):
    return Encoder(str(write(checkpoint(), tmp_path / "whole")), to_depth=0.5).extract(SPEECH)


@pytest.mark.parametrize(("dtype", "shards"), [("F32", 1), ("F16", 1), ("BF16", 1), ("F32", 3)])
def test_every_form_gives_the_same_features_from_a_server_or_a_folder(hub, expected, tmp_path, dtype, shards):
    hub.files = checkpoint(dtype, shards)
    np.testing.assert_array_equal(HALF.extract(SPEECH), expected)
    local = Encoder(str(write(hub.files, tmp_path / "form")), to_depth=0.5)
    np.testing.assert_array_equal(local.extract(SPEECH), expected)


def test_only_the_blocks_in_use_are_fetched_and_only_once(hub, expected, tmp_path):
    pinned = dataclasses.replace(HALF, revision="").pinned()
    assert pinned.revision == COMMIT
    assert NEEDED < hub.sent < NEEDED + 10_000
    assert not list(tmp_path.rglob("download"))
    hub.allowance = 0
    forget()
    np.testing.assert_array_equal(pinned.extract(SPEECH), expected)
    assert dataclasses.replace(HALF, revision="").pinned() == pinned


@pytest.mark.parametrize("shards", [1, 3])
def test_a_whole_checkpoint_is_fetched_as_it_is_after_a_break_and_only_once(hub, shards):
    hub.files, hub.allowance = checkpoint(shards=shards), 500_000
    with pytest.raises(EmorecError, match="Run this again"):
        pretrained.locate("maker/tiny", COMMIT).whole()
    for hub.allowance in (10**9, 0):
        forget()
        folder = pretrained.locate("maker/tiny", COMMIT).whole()
        assert {name: (folder / name).read_bytes() for name in hub.files} == hub.files
    assert hub.sent < sum(map(len, hub.files.values())) + 30_000


def test_a_shard_cannot_lie_outside_the_cache(hub, tmp_path):
    index = json.dumps({"weight_map": {"x": "../x"}}).encode()
    hub.files = {CONFIG: hub.files[CONFIG], SHARDS: index, "../x": hub.files[WEIGHTS]}
    with pytest.raises(EmorecError, match="another folder"):
        pretrained.locate("maker/tiny", COMMIT).whole()
    assert not list(tmp_path.rglob("x*"))


def test_a_connection_that_keeps_breaking_still_finishes(hub, expected):
    hub.burst = 20_001
    np.testing.assert_array_equal(HALF.extract(SPEECH), expected)


@pytest.mark.parametrize("share", [0.1, 0.6, 0.97])
def test_a_second_run_goes_on_from_where_the_first_stopped(hub, expected, share):
    hub.files, hub.allowance = checkpoint(shards=2), round(share * NEEDED)
    with pytest.raises(EmorecError, match=r"cannot download the encoder maker/tiny \(HTTP Error 503"):
        HALF.extract(SPEECH)
    hub.allowance = 10**9
    np.testing.assert_array_equal(HALF.extract(SPEECH), expected)
    assert hub.sent < NEEDED + 25_000  # The headers are read twice.


def test_the_advice_given_offline_works(hub, expected, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(EmorecError) as caught:
        HALF.extract(SPEECH)
    *urls, folder = re.findall(r"^  (.*)", str(caught.value), re.MULTILINE)
    write({name: hub.files[name] for name in (url.rpartition("/")[2] for url in urls)}, Path(folder))
    forget()
    np.testing.assert_array_equal(HALF.extract(SPEECH), expected)
    assert hub.sent == 0


def test_a_copy_that_transformers_fetched_is_used(hub, expected, tmp_path):
    write(hub.files, tmp_path / "cache/huggingface/hub/models--maker--tiny/snapshots" / COMMIT)
    np.testing.assert_array_equal(HALF.extract(SPEECH), expected)
    assert hub.sent == 0


def test_a_damaged_download_is_refused_and_not_kept(hub, expected, tmp_path):
    checksum = Encoder(str(tmp_path / "whole"), to_depth=0.5).pinned().checksum
    checked, whole = dataclasses.replace(HALF, checksum=checksum), hub.files[WEIGHTS]
    hub.files[WEIGHTS] = whole[:50_000] + b"damage" + whole[50_006:]
    with pytest.raises(EmorecError, match=f"weights are sha256:.* and should be {checksum}"):
        checked.extract(SPEECH)
    hub.files[WEIGHTS] = whole
    np.testing.assert_array_equal(checked.extract(SPEECH), expected)
    with pytest.raises(EmorecError, match="and should be sha256:0"):
        dataclasses.replace(HALF, checksum="sha256:0").extract(SPEECH)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"ranges": False}, "does not send parts of files"),
        ({"files": {CONFIG: b"<html>Log in</html>"}}, "config.json is not JSON"),
        ({"files": {CONFIG: checkpoint()[CONFIG]}}, "404"),
        ({"files": checkpoint() | {WEIGHTS: checkpoint()[WEIGHTS][:50_000]}}, "ends too soon"),
        ({"files": checkpoint() | {WEIGHTS: b"version https://git-lfs"}}, "not a safetensors file"),
    ],
)
def test_a_bad_answer_is_explained(hub, change, complaint):
    vars(hub).update(change)
    with pytest.raises(EmorecError, match=complaint):
        HALF.extract(SPEECH)


def test_a_damaged_cache_says_what_to_delete(expected, tmp_path):
    HALF.pinned()
    (weights,) = tmp_path.glob("cache/emorec/encoders/maker--tiny/*/*/graph.weights")
    weights.write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(EmorecError, match=f"{weights.parent}: cannot load the encoder. Delete that folder"):
        HALF.extract(SPEECH)
    shutil.rmtree(weights.parent)
    np.testing.assert_array_equal(HALF.extract(SPEECH), expected)


def test_a_folder_that_has_changed_is_refused(tmp_path):
    pinned = Encoder(str(write(checkpoint(), tmp_path / "first"))).pinned()
    changed = write(checkpoint("F16"), tmp_path / "second")
    with pytest.raises(EmorecError, match=r"second: the encoder is sha256:.* was asked for"):
        dataclasses.replace(pinned, model=str(changed)).extract(SPEECH)
    with pytest.raises(EmorecError, match=r"has no config\.json"):
        Encoder(str(tmp_path)).pinned()


def test_two_jobs_share_one_download_and_import_no_torch(hub):
    program = f"""
import sys, numpy
from emorec.features.base import Speech
from emorec.features.encoder import Encoder
{HALF!r}.extract(Speech(numpy.ones(4000, numpy.float32), 16000))
sys.exit(bool(sys.modules.keys() & {{"torch", "transformers", "huggingface_hub", "safetensors"}}))
"""
    jobs = [subprocess.Popen([sys.executable, "-c", program]) for _ in range(2)]
    assert [job.wait() for job in jobs] == [0, 0]
    assert hub.sent < NEEDED + 10_000


def test_a_long_clip_is_the_mean_of_its_pieces():
    features = dataclasses.replace(HALF, piece_seconds=1, deviations=False, groups=2)
    pieces = [np.random.default_rng(0).normal(0, level, 14000).astype(np.float32) for level in (0.01, 0.1, 1)]
    vector = features.extract(Speech(np.concatenate(pieces), 16000))
    np.testing.assert_allclose(
        vector, np.mean([features.extract(Speech(x, 16000)) for x in pieces], axis=0), atol=1e-6
    )
    assert len(features.column_names()) == len(vector) == 2 * 32
