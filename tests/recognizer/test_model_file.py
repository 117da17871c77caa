import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.signal
import soundfile

import emorec
from emorec.errors import EmorecError
from emorec.features.front_end import prepare
from emorec.io.audio.demo import synthesise_clip

FIXTURES = Path(__file__).parents[1] / "fixtures"
CLIP = synthesise_clip(5, "angry", seconds=1.2)


def test_audio_unlike_the_training_audio_is_flagged(model, rows):
    assert not any(model.predict(row["file"])[0].unlike_training for row in rows)
    telephone = scipy.signal.sosfilt(
        scipy.signal.butter(8, [600, 2500], "band", fs=16000, output="sos"), CLIP
    )
    assert model.predict(telephone, 16000)[0].unlike_training


def test_a_version_1_file_still_gives_its_answers():
    """It holds every model and feature set but the encoder, trained on synthetic clips. Never remake it."""
    model = emorec.load(FIXTURES / "model_v1.h5")
    expected = json.loads((FIXTURES / "model_v1.json").read_text())
    speech = prepare(*soundfile.read(FIXTURES / "synthetic_clip.flac"))
    features = [model.model.extract(speech)]
    assert list(expected) == [system.name for system in model.model.systems]
    for name, posteriors in expected.items():
        # On `turn_level`, these hold one processor's rounding. test_format_1.py checks them without it.
        tolerance = 0.02 if name in ("ridge", "svm", "stacked", "fusion") else 5e-3
        found = model.model.posteriors(features, name)[0]
        np.testing.assert_allclose(found, posteriors, atol=tolerance, err_msg=name)


def test_damaged_and_newer_files_get_a_clear_error(tmp_path):
    path, content = tmp_path / "m.h5", (FIXTURES / "model_v1.h5").read_bytes()
    with h5py.File(FIXTURES / "model_v1.h5") as file:
        offset = file["arrays/priors"].id.get_offset()
    for damaged in (
        b"",
        b"text",
        content[: len(content) // 2],
        content[:offset] + b"\1" + content[offset + 1 :],
    ):
        path.write_bytes(damaged)
        with pytest.raises(EmorecError, match=r"m.h5: damaged"):
            emorec.load(path)
    shutil.copy(FIXTURES / "model_v1.h5", path)
    with h5py.File(path, "r+") as file:
        file.attrs["emorec_format"] = 99
    with pytest.raises(EmorecError, match=r"m.h5: written by a newer emorec"):
        emorec.load(path)
