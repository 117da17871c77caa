"""Fixtures for the tests of long recordings, of their pages and of the service."""

import contextlib
import select
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import emorec
from emorec.io.audio.demo import STYLES, synthesise_clip
from recipes import ENVIRONMENT, write_table


@pytest.fixture(scope="session")
def call_file(tmp_path_factory):
    """12 s in stereo: a turn of 1.4 s starts every 2 s, on the left and on the right by turns."""
    samples = np.random.default_rng(0).normal(0, 1e-4, (6, 32000, 2))
    for turn in range(6):
        samples[turn, :22400, turn % 2] += synthesise_clip(
            turn % 2, ("angry", "sad", "neutral")[turn % 3], 7, 1.4
        )
    soundfile.write(path := tmp_path_factory.mktemp("call") / "call.wav", samples.reshape(-1, 2), 16000)
    return path


@pytest.fixture(scope="session")
def numbers_file(rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("numbers")
    rated = [
        row | {"arousal": STYLES[row["emotion"]].effort, "valence": STYLES[row["emotion"]].smile}
        for row in rows
    ]
    table = write_table(folder / "rated.csv", rated)
    emorec.train(table, target="arousal,valence", experiment="svm", nj=1).save(folder / "model.h5")
    return folder / "model.h5"


@contextlib.contextmanager
def serving(model, *options):
    """Gives the process of `emorec serve`, and its address on loopback."""
    arguments = [sys.executable, "-m", "emorec", "serve", model, "--port", "0", *options]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT) as process:
        try:
            assert select.select([process.stderr], [], [], 120)[0]
            line = process.stderr.readline()
            assert line.startswith("listening on http://127.0.0.1:"), line
            yield process, line.split()[-1]
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()


@contextlib.contextmanager
def browser_page(*flags):
    """A page of Chromium, in which no script may fail."""
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=path, args=flags).new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors
