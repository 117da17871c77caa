"""`emorec serve` on loopback against `emorec predict`, by the clock. Each labels one recording at a time."""

import contextlib
import http.client
import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import corpora
from harness import EMOREC, command
from suites.streams import trained

COLUMNS = [
    "Job",
    "Clips a second",
    "Of `predict`, %",
    "Median latency",
    "99th percentile",
    "Errors or other rows",
]
CLIPS, CLIENTS = 960, 16


def rows(scratch: Path) -> Iterator[list[object]]:
    model, out = trained(scratch), scratch / "rows.jsonl"
    files = [file for file, _, _ in corpora.perturbed(corpora.ravdess(), scratch / "wav", CLIPS)]
    start_up = min(command(EMOREC, "predict", model, files[0]).wall for _ in range(3))
    speed = (CLIPS - 1) / (command(EMOREC, "predict", model, *files, "--out", out).wall - start_up)
    expected = [[json.loads(line) | {"file": None}] for line in out.read_text().splitlines()]
    yield [f"`predict`, {CLIPS} clips of RAVDESS, less its start-up", f"{speed:.0f}", 100, "", "", ""]

    bodies = [file.read_bytes() for file in files]
    with subprocess.Popen(
        [EMOREC, "serve", model, "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            port = int(server.stderr.readline().rsplit(":", 1)[1])
            for title, is_rough in ((f"{CLIENTS} clients", False), ("The same, among faulty clients", True)):
                started = time.perf_counter()
                with ThreadPoolExecutor(CLIENTS) as pool:
                    shares = [bodies[n::CLIENTS] for n in range(CLIENTS)]
                    results = list(pool.map(client, [port] * CLIENTS, shares, [is_rough] * CLIENTS))
                own = CLIPS / (time.perf_counter() - started)
                answers, latencies = zip(*(results[n % CLIENTS][n // CLIENTS] for n in range(CLIPS)))
                times = (f"{1000 * latency:.0f} ms" for latency in np.percentile(latencies, [50, 99]))
                wrong = sum(answer != right for answer, right in zip(answers, expected, strict=True))
                yield [title, f"{own:.0f}", f"{100 * own / speed:.0f}", *times, wrong]
        finally:
            server.terminate()


def client(port: int, bodies: Sequence[bytes], is_rough: bool) -> list[tuple[object, float]]:
    """Each body's answer and latency. A rough client also stalls, and now and then fails in two more ways."""
    results = []
    with contextlib.ExitStack() as stack:

        def connected() -> http.client.HTTPConnection:
            return stack.enter_context(contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 60)))

        def begun(body: bytes) -> http.client.HTTPConnection:
            (other := connected()).request("POST", "/predict", body[:999], {"Content-Length": str(len(body))})
            return other

        connection = connected()
        if is_rough:
            begun(bodies[0])
        for number, body in enumerate(bodies):
            if is_rough and number % 10 == 0:
                begun(body).close()
                connection.request("POST", "/predict", body[:999])
                assert b"truncated" in connection.getresponse().read()
            started = time.perf_counter()
            connection.request("POST", "/predict", body)
            results.append((json.load(connection.getresponse()), time.perf_counter() - started))
    return results
