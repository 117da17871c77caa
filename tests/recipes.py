"""Small corpora and experiments for the tests that run the recipe."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile

from emorec.config.experiment import read_experiment
from emorec.config.files import Layout
from emorec.io.audio.demo import synthesise_clip
from emorec.recipe.stages import read_plan
from emorec.systems.catalogue import models

ROOT = Path(__file__).parents[1]
SMALL_GMMS = str(ROOT / "tests" / "conf" / "small_gmms.toml")
ENVIRONMENT = os.environ | {
    "EMOREC_INSTALLED": "true",
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}


def make_rows(folder, speakers=4, takes=3, styles=("angry", "neutral", "sad"), rate=16000, first_voice=0):
    """Writes synthetic clips, and gives a row of a corpus table for each."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for voice in range(first_voice, first_voice + speakers):
        for style in styles:
            for take in range(takes):
                path = folder / f"v{voice}_{style}_{take}.wav"
                soundfile.write(path, synthesise_clip(voice, style, take, seconds=1.2, rate=rate), rate)
                rows.append({"file": str(path), "speaker": f"v{voice}", "emotion": style})
    return rows


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def plan_of(work, experiment="default"):
    """That of a run that is done."""
    conf, _, feats, exp = Layout.of(work.resolve(), experiment, [], None)
    return read_plan(read_experiment(str(conf)), feats, exp)


def command_of(log):
    return log.read_text().partition("\n")[0].removeprefix("# ")


def results_of(folder):
    return {row["system"]: row for row in read_rows(folder / "results.csv")}


def probabilities(rows):
    return np.array([[float(v or "nan") for k, v in row.items() if k.startswith("p_")] for row in rows])


def numbers(rows):
    return np.array([list(row.probabilities.values()) for row in rows])


def run(*command, check=True, env=ENVIRONMENT, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=env, **options)
    assert not check or done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done


def write_every_system(path, without=()):
    """An experiment with each model that the library has, and each way to wrap or join them."""
    catalogue = models()
    features = {"frames": "mfcc", "vector": "turn_level"}
    lines = [
        f'{name} = {{ features = "{features[model.takes]}", model = "{name}"'
        + ', knows = "angry,sad"' * hasattr(model, "knows")
        + (", components = 4, passes = 2 }" if hasattr(model, "passes") else " }")
        for name, model in catalogue.items()
        if model.takes in features and name not in without
    ]
    lines += [
        'warped = { features = "rasta", model = "ml", components = 2, passes = 2, vtln = [0.96, 1.04] }',
        'syllables = { features = "dpe", model = "isv", components = 2, passes = 2, rank = 1 }',
        'augmented = { features = "mfcc", model = "ml", components = 1, augment = "noise" }',
        'tuned = { features = "turn_level", model = "svm", cost = [0.1, 4], select = "cfs" }',
        'stacked = { features = "turn_level", scores = "ml", model = "svm" }',
    ]
    names = [line.split()[0] for line in lines]
    lines += [
        f'{name} = {{ model = "{name}", scores = {names} }}'
        for name, model in catalogue.items()
        if model.takes == "scores"
    ]
    lines += [
        'normalised = { features = "turn_level", scores = "ml", model = "svm", speaker_norm = true }',
        'peeking = { features = "turn_level", model = "svm", select = "cfs_whole_corpus" }',
    ]
    path.write_text('final = "fusion"\n[systems]\n' + "\n".join(lines))
    return str(path)
