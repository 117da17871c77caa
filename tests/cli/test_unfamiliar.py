import csv
import io

import scipy.signal
import soundfile

import emorec
from emorec.io.audio.demo import synthesise_clip
from recipes import probabilities, run


def test_the_last_column_says_how_unfamiliar_and_the_probabilities_follow(model_file, rows, tmp_path):
    clip = synthesise_clip(5, "angry", seconds=1.2)
    narrow = scipy.signal.sosfilt(scipy.signal.butter(8, [600, 2500], "band", fs=16000, output="sos"), clip)
    soundfile.write(tmp_path / "narrow.wav", narrow, 16000)
    soundfile.write(tmp_path / "silent.wav", 0 * clip, 16000)
    done = run("emorec", "predict", model_file, rows[0]["file"], *sorted(tmp_path.glob("*.wav")))
    known, strange, silent = csv.DictReader(io.StringIO(done.stdout))
    assert list(known)[-1] == "unfamiliar"
    assert 0 <= float(known["unfamiliar"]) < 0.5 < float(strange["unfamiliar"]) <= 1
    assert silent["unfamiliar"] == ""
    assert "unlike" not in done.stderr

    model = emorec.load(model_file).model
    features = model.extract(model.band.prepare(*soundfile.read(tmp_path / "narrow.wav")))
    sharp, flat = (
        model.outputs(model.final, [features]),
        probabilities([strange]),
    )
    assert flat.argmax() == sharp.argmax()
    assert flat.max() < sharp.max() - 0.1
