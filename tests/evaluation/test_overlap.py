import itertools
import shutil
import subprocess

import numpy as np
import pytest
import soundfile
import soxr

from emorec.evaluation.matching import THRESHOLD
from emorec.evaluation.overlap import scored_pairs, shared_audio
from emorec.features.landmarks import audio_print
from emorec.io.audio.demo import STYLES, synthesise_clip

RATE = 16000


def prints_of(clips, rate=RATE):
    return [audio_print(x, rate) for x in clips]


def diagonal(count):
    return [[i, i] for i in range(count)]


@pytest.fixture(scope="module")
def clips():
    return [synthesise_clip(voice, style, seconds=2.5) for voice in range(2) for style in STYLES]


@pytest.fixture(scope="module")
def prints(clips):
    return prints_of(clips)


@pytest.mark.parametrize(
    "alter",
    [
        lambda x: (-1e-4 * x, RATE),
        lambda x: (np.round(x * 32767).astype(float), RATE),
        lambda x: (np.pad(x, (20 * RATE + 37, 4321)), RATE),
        lambda x: (soxr.resample(x, RATE, 8000)[1237:], 8000),
        lambda x: (soxr.resample(x, RATE, 22050)[1237:], 22050),
        lambda x: (soxr.resample(x, RATE, 44100)[1237:], 44100),
        lambda x: (x + np.random.default_rng(0).normal(0, x.std() / 10, len(x)), RATE),
        lambda x: (x + x.std() * np.sin(2 * np.pi * 50 * np.arange(len(x)) / RATE), RATE),
    ],
    ids=["inverted", "loud", "padded", "8k", "22k", "44k", "noise", "hum"],
)
def test_an_altered_copy_is_found(clips, prints, alter):
    assert shared_audio(prints, [audio_print(*alter(x)) for x in clips]).tolist() == diagonal(len(clips))


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize(
    "coding",
    ["-b:a 16k a.mp3", "-b:a 24k a.m4a", "-b:a 12k a.opus", "-af highpass=300 -ar 8000 -c:a pcm_mulaw a.wav"],
)
def test_clips_are_found_inside_a_coded_recording(clips, prints, coding, tmp_path):
    soundfile.write(tmp_path / "in.wav", np.concatenate(clips[2:]), RATE)
    for arguments in (f"in.wav {coding}", f"{coding.split()[-1]} out.wav"):
        subprocess.run(["ffmpeg", "-v", "error", "-i", *arguments.split()], cwd=tmp_path, check=True)
    recording = audio_print(*soundfile.read(tmp_path / "out.wav"))
    assert shared_audio([recording], prints).tolist() == [[0, i] for i in range(2, len(clips))]


def test_cuts_pair_up_exactly_where_they_overlap(clips):
    recording, rng = np.concatenate(clips), np.random.default_rng(0)
    starts = rng.integers(0, len(recording) - 2 * RATE, 40)
    found = shared_audio(prints_of(recording[start : start + 2 * RATE] for start in starts)).tolist()
    for i, j in itertools.combinations(range(len(starts)), 2):
        seconds = 2 - abs(starts[i] - starts[j]) / RATE
        if not 0 < seconds < 1:
            assert ([i, j] in found) == (seconds >= 1)


def test_every_pair_of_many_copies_is_listed_once(prints):
    expected = [list(pair) for pair in itertools.combinations(range(1, 101), 2)]
    assert shared_audio([prints[1], *[prints[0]] * 100, prints[2]]).tolist() == expected


def test_with_others_only_pairs_across_the_two_lists_count(prints):
    a, b, c = prints[:3]
    empty = audio_print(np.zeros(RATE), RATE)
    assert shared_audio([*[a] * 20, empty, b], [c, c, empty, a]).tolist() == [[i, 3] for i in range(20)]
    for nothing in (
        shared_audio([]),
        shared_audio([empty] * 2),
        shared_audio([a, a], []),
        shared_audio([], [a, a]),
    ):
        assert nothing.shape == (0, 2) and nothing.dtype == np.int64


def test_a_clip_that_repeats_itself_is_no_pair(clips):
    assert not len(shared_audio(prints_of([np.tile(clips[0], 3), clips[1]])))


def test_takes_of_one_voice_stay_far_from_an_alarm():
    takes = [synthesise_clip(0, style, take) for style in ("neutral", "sad") for take in range(30)]
    assert not len(scored_pairs(prints_of(takes), None, 0.7 * THRESHOLD)[0])


def test_the_same_peaks_in_other_phases_are_no_copy(prints):
    rng = np.random.default_rng(0)
    assert not len(shared_audio(prints, [p ^ rng.integers(0, 16, len(p), np.uint32) for p in prints]))


SOUNDS = {
    "silence": lambda t: 0 * t,
    "tone": lambda t: np.sin(2 * np.pi * 1000 * t),
    "dial digit": lambda t: np.sin(2 * np.pi * 697 * t) + np.sin(2 * np.pi * 1209 * t),
    "square wave": lambda t: np.sign(np.sin(2 * np.pi * 440 * t)),
    "buzz": lambda t: t * 120 % 1 - 0.5,
    "hum": lambda t: sum(np.sin(2 * np.pi * 50 * k * t) / k for k in range(1, 40)),
    "hiss": lambda t: np.random.default_rng(0).normal(0, 0.02, len(t)),
}


@pytest.mark.parametrize("name", SOUNDS)
def test_a_steady_sound_in_every_clip_is_no_alarm(clips, name):
    # A burst of noise of about half a second is too short to be a background, and does count as shared.
    for seconds in (0.05, 0.1, 0.15, 1, 2, *(() if name == "hiss" else (0.2, 0.3, 0.5))):
        sound = np.pad(0.3 * SOUNDS[name](np.arange(0, seconds, 1 / RATE)), RATE // 4)
        assert not len(shared_audio(prints_of(np.r_[sound, x] for x in clips[:4]))), seconds
    beneath = 0.05 * SOUNDS[name](np.arange(len(clips[0])) / RATE)
    assert not len(shared_audio(prints_of(x + beneath for x in clips)))


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "copies"),
    [("emodb", []), ("ravdess", [["03-01-03-01-02-01-07", "03-01-03-01-02-02-07"]])],
)
def test_repeated_takes_stay_far_from_an_alarm(name, copies, request):
    files = sorted(f for f in request.getfixturevalue(name).glob("*/*") if f.suffix in (".wav", ".flac"))
    assert len(files) > 500
    prints = prints_of(soundfile.read(file, always_2d=True)[0].mean(axis=1) for file in files)
    for threshold in (THRESHOLD, 0.6 * THRESHOLD):
        assert [[files[i].stem for i in pair] for pair in scored_pairs(prints, None, threshold)[0]] == copies
