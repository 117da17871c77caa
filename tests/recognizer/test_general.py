"""The ready model, which needs its encoder's download."""

import csv
import io
import re
import shutil
import sys

import pytest
import soundfile
import soxr

import emorec
from emorec.recognizer.labeller import chosen_classes
from recipes import ROOT, run, write_table

SIX = ("anger", "disgust", "fear", "happiness", "neutral", "sadness")
SPELLINGS = {"05": "Angry", "01": "neutral", "04": "SAD", "08": "surprised"}


def actors(ravdess, numbers, codes):
    files = [file for n in numbers for file in sorted(ravdess.glob(f"Actor_{n:02}/*-02-01-{n:02}.*"))]
    return [
        {"file": str(file), "speaker": file.parent.name, "emotion": SPELLINGS[file.name[6:8]]}
        for file in files
        if file.name[6:8] in codes
    ]


def test_it_opens_by_name_with_no_download(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert emorec.load("general").classes == SIX


def test_its_encoder_is_the_one_that_its_recipe_pins():
    (encoder,) = (f for f in emorec.load("general").model.feature_sets if f.name == "encoder")
    options = (ROOT / "conf/general.conf").read_text().split()
    assert {f"--revision={encoder.revision}", f"--checksum={encoder.checksum}"} < set(options)


@pytest.mark.full
def test_it_labels_a_corpus_that_it_has_not_heard(ravdess, tmp_path):
    table = write_table(tmp_path / "clips.csv", actors(ravdess, range(1, 13), ("05", "01", "04")))
    results = emorec.evaluate_model(emorec.load("general"), table, classes="angry,neutral,sad")
    assert results.rows["final"]["ua"] > 60  # Chance is 33.


@pytest.mark.full
def test_it_refuses_what_it_has_heard_in_another_coding(emodb, tmp_path):
    rows = []
    for file in sorted(emodb.rglob("03a0?[WT]?.wav")):
        copy = tmp_path / f"{len(rows)}.mp3"
        soundfile.write(copy, soxr.resample(soundfile.read(file)[0] / 2, 16000, 44100), 44100)
        rows.append(
            {"file": copy, "speaker": "someone", "emotion": "anger" if "W" in file.stem else "sadness"}
        )
    with pytest.raises(emorec.EmorecError, match=f"trained on {len(rows)} of these {len(rows)} clips"):
        emorec.evaluate_model(emorec.load("general"), write_table(tmp_path / "clips.csv", rows))


@pytest.mark.full
def test_the_commands_of_its_page_run(ravdess, tmp_path):
    rows = actors(ravdess, range(1, 7), SPELLINGS)
    write_table(tmp_path / "clips.csv", rows)
    (tmp_path / "recordings").mkdir()
    shutil.copy(rows[0]["file"], tmp_path / "recordings")
    soundfile.write(tmp_path / "clip.wav", *soundfile.read(rows[0]["file"]))
    code = re.search(r"```sh\n(.*?)```", (ROOT / "docs/general.md").read_text(), re.DOTALL)[1]
    assert "unadapted" in run("bash", "-e", "-c", code, cwd=tmp_path).stdout

    others = actors(ravdess, range(7, 17), ("08",))
    output = run(
        sys.executable, "-m", "emorec", "predict", tmp_path / "mine.h5", *(r["file"] for r in others)
    )
    labels = [row["emotion"] for row in csv.DictReader(io.StringIO(output.stdout))]
    assert labels.count("surprised") > len(labels) / 2  # A class that `general` lacks.


def test_classes_are_chosen_in_any_usual_spelling():
    assert chosen_classes(SIX, "SAD, angry,Anger") == [0, 5]
    with pytest.raises(emorec.EmorecError, match="no class 'calm'"):
        chosen_classes(SIX, ["sad", "calm"])
