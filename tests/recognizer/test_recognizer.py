import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile

from emorec.errors import AudioError, EmorecError
from emorec.io.audio.demo import synthesise_clip
from recipes import numbers

FIXTURES = Path(__file__).parents[1] / "fixtures"
CLIP = synthesise_clip(5, "angry", seconds=1.2)


def test_a_file_and_its_samples_in_any_type_give_one_answer(model, tmp_path):
    integers = np.round(CLIP * 32768).astype(np.int16)
    soundfile.write(tmp_path / "a.wav", integers, 16000)
    (row,) = model.predict(tmp_path / "a.wav")
    assert (row.status, row.start, row.end) == ("ok", 0, len(CLIP) / 16000)
    assert row.emotion == max(row.probabilities, key=row.probabilities.get)
    for samples in (
        integers,
        integers.astype(np.int32) << 16,
        integers / 32768,
        np.array([integers, -integers]),
    ):
        np.testing.assert_allclose(numbers(model.predict(samples, 16000)), numbers([row]), atol=1e-3)


@pytest.mark.parametrize("seconds", [1, 40])
@pytest.mark.parametrize("sound", [np.zeros, np.ones, np.random.default_rng(0).standard_normal])
def test_no_speech_gets_one_row_and_no_emotion(sound, seconds, model):
    (row,) = model.predict(sound(16000 * seconds), 16000)
    assert (row.status, row.emotion, row.probabilities, row.end) == ("no_speech", None, {}, seconds)


def test_bad_samples_are_errors(model):
    with pytest.raises(AudioError, match="NaN"):
        model.predict(np.append(CLIP, np.nan), 16000)
    with pytest.raises(AudioError, match="too short"):
        model.predict(CLIP[:500], 16000)
    with pytest.raises(EmorecError, match="sample_rate"):
        model.predict(CLIP)


def test_a_channel_is_one_side_of_a_call(model):
    other = synthesise_clip(4, "sad", seconds=1.2)
    for channel, side in enumerate([CLIP, other], 1):
        (row,) = model.predict(np.column_stack([CLIP, other]), 16000, channel=channel)
        assert (row.channel, row.probabilities) == (channel, model.predict(side, 16000)[0].probabilities)
    with pytest.raises(AudioError, match="no channel 2"):
        model.predict(CLIP, 16000, channel=2)


def test_priors_apply_bayes_rule(model):
    weighted = numbers(model.predict(CLIP, 16000)) * [1, 8, 0]
    priors = {"Sad ": 0, "angry": 1, "neutral": 8}
    np.testing.assert_allclose(numbers(model.predict(CLIP, 16000, priors=priors)), weighted / weighted.sum())
    np.testing.assert_allclose(*(numbers(model.predict(CLIP, 16000, priors=p)) for p in ("training", None)))
    for faulty in ("flat", {"angry": 1}, priors | {"angry": -1}, dict.fromkeys(priors, 0)):
        with pytest.raises(EmorecError, match="priors must"):
            model.predict(CLIP, 16000, priors=faulty)


def test_classes_are_chosen_and_renormalised(model):
    chosen = numbers(model.predict(CLIP, 16000))[:, 1:] * [8, 1]
    for priors in ({"neutral": 8, "sad": 1}, {"angry": 5, "neutral": 8, "sad": 1}):
        (row,) = model.predict(CLIP, 16000, classes=["Sad", "neutral"], priors=priors)
        assert list(row.probabilities) == ["neutral", "sad"]
        np.testing.assert_allclose(numbers([row]), chosen / chosen.sum())
    for faulty in ("sad,bored", "", []):
        with pytest.raises(EmorecError, match="it has angry, neutral, sad"):
            model.predict(CLIP, 16000, classes=faulty)


def test_a_long_recording_is_cut_in_its_pauses(model):
    rng = np.random.default_rng(0)
    clips = [synthesise_clip(1, style, take, 1.2) for take in range(5) for style in ("angry", "sad")]
    clips = [clip * 0.1 / clip.std() for clip in clips]
    pauses = [8000] * 4 + [160000] + [8000] * 5
    recording = np.concatenate([np.pad(clip, (0, pause)) for clip, pause in zip(clips, pauses)])
    rows = model.predict(recording + rng.normal(0, 1e-4, len(recording)), 16000)
    assert [row.start for row in rows[1:]] == [row.end for row in rows[:-1]]
    assert rows[-1].end == len(recording) / 16000
    spoken = [row for row in rows if row.status == "ok"]
    assert [row.emotion for row in spoken] == [model.predict(clip, 16000)[0].emotion for clip in clips]
    assert max(row.end - row.start for row in rows if row.status == "no_speech") > 7


def test_memory_does_not_grow_with_a_recordings_length(model, tmp_path):
    peaks = []
    for minutes in (1, 10):
        soundfile.write(tmp_path / "long.wav", np.pad(CLIP, (0, minutes * 960000)), 16000)
        tracemalloc.start()
        model.predict(tmp_path / "long.wav")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_speaker_normalisation_uses_the_other_clips_and_needs_enough(model, rows):
    files = [row["file"] for row in rows[:9]]
    assert not np.allclose(*(numbers(model.predict_speaker(files[:n]))[0] for n in (6, 9)))
    assert model.predict_speaker([*files, "absent.wav"])[-1].status == "error"
    with pytest.raises(EmorecError, match="at least 5 clips"):
        model.predict_speaker(files[:2])
