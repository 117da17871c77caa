import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import emorec
from emorec.errors import AudioError, EmorecError
from emorec.io.audio.demo import synthesise_clip
from emorec.recognizer.segments import pieces
from results.synthetic_sounds import MUSIC, music, pop

FIXTURES = Path(__file__).parents[1] / "fixtures"
CLIP = synthesise_clip(5, "angry", seconds=1.2)


@pytest.fixture(scope="module")
def model(model_file):
    return emorec.load(model_file)


def numbers(rows):
    return np.array([list(row.probabilities.values()) for row in rows])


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
        assert model.predict(np.column_stack([CLIP, other]), 16000, channel=channel) == model.predict(
            side, 16000
        )
    with pytest.raises(AudioError, match="no channel 2"):
        model.predict(CLIP, 16000, channel=2)


def test_priors_apply_bayes_rule(model):
    weighted = numbers(model.predict(CLIP, 16000)) * [1, 8, 0]
    priors = {"Sad ": 0, "angry": 1, "neutral": 8}
    np.testing.assert_allclose(numbers(model.predict(CLIP, 16000, priors=priors)), weighted / weighted.sum())
    assert model.prior_weights("training").tolist() == [1 / 3] * 3
    for faulty in ("flat", {"angry": 1}, priors | {"angry": -1}, dict.fromkeys(priors, 0)):
        with pytest.raises(EmorecError, match="priors must"):
            model.predict(CLIP, 16000, priors=faulty)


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


def talk(first_take):
    return np.concatenate([synthesise_clip(0, "happy", first_take + take, 1.5) for take in range(4)])


@pytest.mark.parametrize("kind", MUSIC)
@pytest.mark.parametrize(("first", "second"), [(6, 6), (0, 6), (6, 0)])
def test_hold_music_gets_a_row_of_its_own(model, kind, first, second):
    tune = music(np.random.default_rng(0), kind, 7)
    recording = np.concatenate([talk(0)[: first * 16000], tune / tune.std() / 10, talk(4)[: second * 16000]])
    (held,) = (row for row in model.predict(recording, 16000) if row.status == "no_speech")
    assert (held.start, held.end) == pytest.approx((first, first + 7), abs=0.75)
    whole, streamed = (pieces(np.array_split(recording[:, None], n), 16000, 1.5, 10) for n in (1, 37))
    assert list(map(len, whole)) == list(map(len, streamed))


def test_pops_do_not_move_the_cuts():
    recording = np.concatenate([np.pad(talk(take)[:24000], 3000) for take in range(8)])[:, None]
    rng, popped = np.random.default_rng(0), recording.copy()
    for start in range(1500, len(popped), 30000):
        sound = pop(rng)
        popped[start : start + len(sound), 0] += 15 * sound / np.abs(sound).max()
    clean, found = (list(map(len, pieces([x], 16000, 1.8, 10))) for x in (recording, popped))
    assert np.cumsum(found) == pytest.approx(np.cumsum(clean), abs=1600)


@given(st.integers(0, 999), st.floats(1, 5), st.floats(0.2, 30))
def test_pieces_tile_any_recording_however_it_arrives(seed, typical, seconds):
    rng, count = np.random.default_rng(seed), round(seconds * 4000)
    levels = np.repeat(rng.choice([0, 0.01, 1], count // 2000 + 1), 2000)[:count]
    samples = (levels * rng.normal(size=count)).astype(np.float32)[:, None]
    cut = list(pieces(np.array_split(samples, 1 + seed % 9), 4000, typical, 10))
    np.testing.assert_array_equal(np.concatenate(cut), samples)
    assert list(map(len, cut)) == list(map(len, pieces([samples], 4000, typical, 10)))
    if seconds > max(10, 4 * typical) + 0.01:
        assert all(0.2 <= len(piece) / 4000 <= 4 * typical for piece in cut)
    elif seconds < 10:
        assert len(cut) == 1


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
