"""`emorec predict MODEL -`: its memory over hours, and how soon it answers live audio."""

import json
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import corpora
from harness import EMOREC, command, seconds
from results.recordings import RATE, joined, read, room_noise, trimmed

COLUMNS = ["Through a pipe", "Result"]
MINUTES, LIVE_CLIPS = (10, 600), 8


def trained(scratch: Path) -> Path:
    table = corpora.write_table(scratch / "emodb.csv", corpora.emodb()[::2])
    command(EMOREC, "train", table, "--out", scratch / "model.h5")
    return scratch / "model.h5"


def pcm(samples: np.ndarray, rng: np.random.Generator) -> bytes:
    return ((samples + room_noise(len(samples), 30, rng)).clip(-1, 1) * 32767).astype("<i2").tobytes()


def rows(scratch: Path) -> Iterator[list[str]]:
    predict, rng = (
        [EMOREC, "predict", trained(scratch), "-", "--raw-rate", str(RATE)],
        np.random.default_rng(0),
    )
    clips = [trimmed(read(file)) for file, _, _ in corpora.ravdess()[::97][:LIVE_CLIPS]]
    speech = joined(clips[:2], (1, 1), rng)[0]
    (scratch / "minute").write_bytes(pcm(np.pad(speech, (0, 60 * RATE - len(speech))), rng))
    repeated = 'for _ in $(seq "$1"); do cat "$2"; done | "${@:3}"'
    for minutes in (1, *MINUTES):  # The first run compiles the kernels.
        usage = command(
            "bash", "-c", repeated, "-", minutes, scratch / "minute", *predict, "--out", scratch / "csv"
        )
        count = (scratch / "csv").read_text().count(",ok,")
        if minutes in MINUTES:
            result = f"{usage.megabytes:.0f} MB at its peak, {seconds(usage.cpu)} of CPU"
            yield [f"{minutes} minutes, mostly room noise, with {count} turns", result]

    recording, spans = joined(clips, (0.3, 1.5), rng)
    delays = live_delays(
        [*predict, "--format", "jsonl"], pcm(np.pad(recording, (3 * RATE, RATE)), rng), spans
    )
    result = f"median {np.median(delays):.2f} s, at most {max(delays):.2f} s"
    yield [f"From the end of the speech to its row, for {len(delays)} live turns", result]


def live_delays(arguments: list, data: bytes, spans: list[tuple[float, float]]) -> list[float]:
    """Plays `data`, whose `spans` count from 3 s, as fast as it was spoken."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(arguments, **pipes, bufsize=0) as process, ThreadPoolExecutor(1) as pool:
        started, size = time.monotonic(), 2 * RATE // 50
        lines = pool.submit(
            lambda: [(json.loads(line), time.monotonic() - started) for line in process.stdout]
        )
        for start in range(0, len(data), size):
            time.sleep(max(started + (start + size) / (2 * RATE) - time.monotonic(), 0))
            process.stdin.write(data[start : start + size])
        process.stdin.close()
        timed = [(row["start"], when) for row, when in lines.result() if row["status"] == "ok"]
    return [max(when for start, when in timed if start < 3 + end - 0.2) - 3 - end for _, end in spans]
