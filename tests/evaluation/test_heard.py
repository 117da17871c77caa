import numpy as np
import pytest
import soundfile
import soxr

from emorec.evaluation.audio_hashes import CYCLE, THRESHOLD, evidence_among
from emorec.evaluation.heard import Heard
from emorec.features.landmarks import audio_print
from emorec.io.audio.demo import STYLES, synthesise_clip
from emorec.stored import to_tree

RATE = 16000


def prints_of(clips, rate=RATE):
    return [audio_print(x, rate) for x in clips]


def heard_of(prints):
    return Heard.of(np.array([f"{i:016}" for i in range(len(prints))], "S"), [], prints)


def has(heard, prints):
    return heard.has_audio(["new"] * len(prints), prints)


@pytest.fixture(scope="module")
def clips():
    return [synthesise_clip(voice, style, seconds=3) for voice in range(3) for style in STYLES]


@pytest.fixture(scope="module")
def heard(clips):
    return heard_of(prints_of(clips))


@pytest.mark.parametrize(
    ("name", "rate"), [("a.wav", 8000), ("a.flac", 44100), ("a.mp3", 22050), ("a.ogg", 16000)]
)
def test_a_trimmed_copy_is_known_in_any_coding(clips, heard, name, rate, tmp_path):
    for x in clips:
        soundfile.write(tmp_path / name, soxr.resample(-x[1237:] / 3, RATE, rate), rate)
        assert has(heard, [audio_print(*soundfile.read(tmp_path / name))]).all()


def test_cuts_of_a_long_recording_are_known_and_so_is_a_recording_that_holds_a_clip(clips):
    recording = np.concatenate(clips)
    cuts = prints_of(recording[start : start + 3 * RATE] for start in range(0, len(recording) - RATE, 30011))
    assert has(heard_of(prints_of([recording])), cuts).all()
    assert has(heard_of(prints_of(clips[4:5])), prints_of([recording])).all()


def test_other_takes_and_other_phases_are_new(clips, heard):
    takes = prints_of(synthesise_clip(0, style, take, seconds=3) for style in STYLES for take in range(1, 6))
    assert not has(heard, takes).any()
    rng = np.random.default_rng(0)
    assert has(heard, [p ^ rng.integers(0, 16, len(p), np.uint32) for p in prints_of(clips)]).mean() < 0.2


def test_a_clip_costs_under_250_bytes(clips, heard):
    sizes = []
    to_tree(heard, lambda _, array: sizes.append(array.nbytes))
    assert sum(sizes) < 250 * len(clips)


def test_what_is_kept_does_not_tell_when_a_sound_came(clips):
    one, two = (words[words >> 20 < 256] for words in prints_of(clips[:2]))
    later = np.uint32(6 * CYCLE << 20)
    forth, back = heard_of([np.r_[one, two + later]]), heard_of([np.r_[two, one + later]])
    common = np.intersect1d(forth.hashes, back.hashes)
    assert len(common) >= 10  # The two choose among many equally steady triangles.
    assert np.array_equal(*(kept.hashes[np.isin(kept.hashes, common)] for kept in (forth, back)))


def test_silence_and_models_with_digests_alone(clips, heard):
    silence, speech = prints_of([np.zeros(RATE), clips[0]])
    assert has(heard, [silence, speech]).tolist() == [False, True]
    assert not has(heard_of([silence]), [silence, speech]).any()
    assert not len(has(heard, []))
    assert Heard(np.array([b"old"])).has_audio(["old", "new"], [speech] * 2).tolist() == [True, False]


@pytest.mark.full
def test_real_takes_of_the_same_sentences_stay_far_from_an_alarm(emodb):
    prints = prints_of(soundfile.read(file)[0] for file in sorted(emodb.glob("*/*.wav")))
    heard = heard_of(prints[::2])
    assert has(heard, prints[::2]).all()
    assert evidence_among(prints[1::2], heard.hashes, heard.block_sizes, 1).max() < 0.7 * THRESHOLD
