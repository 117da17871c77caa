"""Against a real `emorec serve` on loopback."""

import contextlib
import io
import json
import signal
import socket
import time

import httpx
import numpy as np
import pytest
import soundfile
from websockets.exceptions import ConnectionClosedError
from websockets.sync.client import connect

from calls import serving
from emorec.cli import main

pytestmark = pytest.mark.full
LIMITS = ("--max-megabytes", "1", "--max-seconds", "20", "--max-queue", "2", "--timeout", "3")


@pytest.fixture(scope="module")
def address(model_file):
    with serving(model_file, *LIMITS) as (_, address):
        yield address


@pytest.fixture
def predicted(capsys):
    def rows(model, file, *options, name=""):
        main(["predict", str(model), str(file), "--format", "jsonl", *options])
        return [json.loads(line) | {"file": name or None} for line in capsys.readouterr().out.splitlines()]

    return rows


def post(address, **request):
    return httpx.post(f"{address}/predict", **request, timeout=60, trust_env=False)


def get(address, path):
    return httpx.get(f"{address}/{path}", timeout=60, trust_env=False).json()


def begun(address, length, sent):
    """A connection that has sent only the start of its upload."""
    client = socket.create_connection(("127.0.0.1", int(address.rsplit(":", 1)[1])), 60)
    client.sendall(
        b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (length, sent)
    )
    return client


def live(address, query=""):
    return connect(f"{address.replace('http', 'ws')}/stream?{query}", proxy=None)


def test_a_body_a_form_and_a_websocket_get_the_rows_of_predict(address, model_file, call_file, predicted):
    rows, content = predicted(model_file, call_file), call_file.read_bytes()
    assert post(address, content=content).json() == rows
    chosen = predicted(model_file, call_file, "--classes", "sad,angry", "--channel", "2", name="é.wav")
    options = {"classes": "sad,angry", "channel": 2}
    assert post(address, files={"file": ("é.wav", content)}, params=options).json() == chosen
    bare = soundfile.read(call_file, dtype="int16")[0].tobytes()
    assert post(address, content=bare, params={"raw_rate": 16000, "raw_channels": 2}).json() == rows
    with live(address, "raw_channels=2") as stream:
        stream.send(bare[:150001])
        first = stream.recv(60)
        stream.send(bare[150001:])
        stream.send("end")
        assert list(map(json.loads, [first, *stream])) == rows
    schema = get(address, "openapi.json")["paths"]["/predict"]["post"]["responses"]["200"]["content"]
    assert list(schema["application/json"]["schema"]["items"]["properties"]) == list(rows[0])


def test_bad_input_is_refused_with_its_cause(address, call_file):
    content = call_file.read_bytes()
    for request, cause in (
        ({"content": b""}, "empty"),
        ({"content": content[:9999]}, "truncated"),
        ({"content": content, "params": {"classes": "bored"}}, "no class 'bored'"),
        ({"content": content, "params": {"channel": 3}}, "no channel 3"),
        ({"params": {"path": str(call_file)}}, "not permitted"),
        ({"content": str(call_file)}, "not audio"),
        ({"files": {"a": b"1", "b": b"2"}}, "one file"),
    ):
        answer = post(address, **request)
        assert (answer.status_code, cause in answer.text) == (422, True)
    with live(address, "classes=bored") as stream, pytest.raises(ConnectionClosedError, match="no class"):
        stream.recv(60)


def test_a_playlist_opens_no_file_and_no_address(address, call_file):
    with socket.create_server(("127.0.0.1", 0)) as trap:
        for place in (call_file, f"http://127.0.0.1:{trap.getsockname()[1]}/a.wav"):
            for name, text in (
                ("a.m3u8", f"#EXTM3U\n#EXT-X-TARGETDURATION:12\n#EXTINF:12,\n{place}\n#EXT-X-ENDLIST\n"),
                ("a.ffconcat", f"ffconcat version 1.0\nfile '{place}'\n"),
            ):
                assert post(address, files={"file": (name, text.encode())}).status_code == 422
        trap.setblocking(False)
        with pytest.raises(BlockingIOError):
            trap.accept()


def test_the_limits(address):
    with begun(address, 2**21, b"") as client:
        assert b" 413 " in client.recv(99)
    assert post(address, content=iter([bytes(2**19)] * 3)).status_code == 413
    soundfile.write(silence := io.BytesIO(), np.zeros(21 * 8000), 8000, format="FLAC")
    unstated = bytearray(silence.getvalue())
    unstated[22:26] = bytes(4)
    for content in (silence.getvalue(), bytes(unstated)):
        assert post(address, content=content).status_code == 413
    with (
        live(address),
        live(address),
        live(address) as third,
        pytest.raises(ConnectionClosedError, match="1013"),
    ):
        third.recv(60)


def test_a_full_queue_refuses_and_recovers(address, call_file):
    content = call_file.read_bytes()
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(begun(address, len(content), content[:-1])) for _ in range(6)]
        for client in clients:
            client.sendall(content[-1:])
        assert {client.recv(99).split()[1] for client in clients} == {b"200", b"503"}
    assert post(address, content=content).status_code == 200


def test_clients_that_stall_or_leave_harm_nobody(address, call_file):
    content = call_file.read_bytes()
    rows = post(address, content=content).json()
    with contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(begun(address, len(content), content[:99])) for _ in range(4)]
        silent = stack.enter_context(live(address))
        begun(address, len(content), content[:99]).close()
        begun(address, len(content), content).close()
        assert post(address, content=content).json() == rows
        assert all(b" 408 " in client.recv(99) for client in stalled)
        with pytest.raises(ConnectionClosedError, match="stalled"):
            silent.recv(60)
    assert get(address, "health")["queue"] == 0


def test_sigterm_lets_a_request_finish(numbers_file, call_file, predicted):
    content = call_file.read_bytes()
    with serving(numbers_file) as (process, address), begun(address, len(content), content[:99]) as client:
        assert get(address, "health")["status"] == "ok"
        process.send_signal(signal.SIGTERM)
        time.sleep(0.5)
        client.sendall(content[99:])
        answer = client.makefile("rb").read()
        assert json.loads(answer.split(b"\r\n\r\n")[1]) == predicted(numbers_file, call_file)
        assert process.wait(60) == 0
