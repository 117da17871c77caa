import itertools

import numpy as np
import pytest
import soundfile

import emorec
from emorec.errors import EmorecError
from emorec.evaluation.jingles import MANY, without_jingles
from emorec.evaluation.overlap import shared_audio
from emorec.features.landmarks import audio_print
from emorec.io.audio.demo import synthesise_clip
from recipes import write_table

RATE = 16000


def prints_of(clips):
    return [audio_print(x, RATE) for x in clips]


def all_pairs(clips):
    return [list(pair) for pair in itertools.combinations(clips, 2)]


@pytest.fixture(scope="module")
def greeting():
    return synthesise_clip(9, "happy", seconds=1.2)


@pytest.fixture(scope="module")
def speech():
    return [synthesise_clip(take % 4, "neutral", take, seconds=3) for take in range(24)]


@pytest.mark.parametrize("place", [0, RATE, 3 * RATE], ids=["opening", "within", "closing"])
def test_a_stretch_counts_until_many_clips_hold_it(speech, greeting, place):
    calls = prints_of(np.insert(x, place, greeting)[37 * i :] for i, x in enumerate(speech))
    assert shared_audio(calls[: MANY - 1]).tolist() == all_pairs(range(MANY - 1))
    assert not len(shared_audio(calls[:MANY]))
    assert not len(shared_audio(calls))
    assert not len(shared_audio(calls[:3], calls[3:]))


def test_copies_among_the_calls_are_still_found(speech, greeting):
    calls = [np.r_[greeting, x] for x in speech]
    copies = [calls[0][101 * i :] for i in range(1, 13)]
    found = shared_audio(prints_of([*calls, *copies, speech[5][RATE:]])).tolist()
    assert found == sorted([*all_pairs([0, *range(24, 36)]), [5, 36]])


def test_a_stretch_that_is_most_of_each_clip_is_no_jingle(speech):
    clips = prints_of(np.r_[speech[0], x[:RATE]] for x in speech[1:13])
    assert shared_audio(clips).tolist() == all_pairs(range(12))


def test_sliding_windows_hold_no_jingle(speech):
    recording = np.concatenate(speech[:3])
    windows = prints_of(recording[start : start + 3 * RATE] for start in range(0, 6 * RATE, 801))
    assert list(map(len, without_jingles(windows))) == list(map(len, windows))


def test_calls_with_one_greeting_are_evaluated_and_a_copy_among_them_is_refused(greeting, tmp_path):
    rows = []
    for voice, style, take in itertools.product(range(5), ("angry", "sad"), range(3)):
        path = tmp_path / f"{voice}_{style}_{take}.wav"
        soundfile.write(path, np.r_[greeting, synthesise_clip(voice, style, take, seconds=2.5)], RATE)
        rows.append({"file": path, "speaker": f"v{voice}", "emotion": style})
    results = emorec.evaluate(write_table(tmp_path / "a.csv", rows[:24]), tmp_path, experiment="svm", nj=1)
    assert results.rows["final"]["n"] == 24

    model = emorec.load(tmp_path / "exp/svm/final.h5")
    assert emorec.evaluate_model(model, write_table(tmp_path / "b.csv", rows[24:])).rows["final"]["n"] == 6
    soundfile.write(tmp_path / "copy.mp3", soundfile.read(rows[0]["file"])[0][999:], RATE)
    copy = rows[0] | {"file": tmp_path / "copy.mp3", "speaker": "v4"}
    with pytest.raises(EmorecError, match="trained on 1 of these 7 clips"):
        emorec.evaluate_model(model, write_table(tmp_path / "c.csv", [*rows[24:], copy]))
    split = [row | {"split": "test" if row["speaker"] == "v4" else "train"} for row in [*rows, copy]]
    with pytest.raises(EmorecError, match=r"0_angry_0.wav shares audio with .*copy.mp3"):
        emorec.evaluate(write_table(tmp_path / "d.csv", split), tmp_path / "d", experiment="svm", nj=1)
