import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

from emorec.errors import AudioError, NoSpeechError
from emorec.features.front_end import prepare
from emorec.io.audio.demo import synthesise_clip

CLIP = synthesise_clip(1, "happy")
PREPARED = prepare(CLIP, 16000).samples


@given(st.floats(-25, 25), st.integers(0, 40000), st.integers(0, 40000), st.floats(-0.1, 0.1))
def test_level_offset_and_padding_change_nothing(exponent, before, after, offset):
    altered = np.pad((CLIP + offset) * 10**exponent, (before, after))
    np.testing.assert_allclose(prepare(altered, 16000).samples, PREPARED, atol=1e-4)


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0, 1), (1, -0.99), (1, -1), (1, -1, 0, 0.5)])
def test_no_channel_cancels_another(gains):
    np.testing.assert_allclose(prepare(np.outer(CLIP, gains), 16000).samples, PREPARED, atol=1e-4)


def test_quiet_noise_at_the_ends_is_trimmed():
    padded = np.pad(CLIP, 32000) + np.random.default_rng(0).normal(0, CLIP.std() / 100, len(CLIP) + 64000)
    assert abs(len(prepare(padded, 16000).samples) - len(PREPARED)) < 1600


STEADY = {
    "zeros": np.zeros_like,
    "constant": lambda white: np.full_like(white, 0.3),
    "white": lambda white: white,
    "brown": np.cumsum,
    "rumble": lambda white: scipy.signal.lfilter(*scipy.signal.butter(4, 0.02), white),
    "hum": lambda white: sum(np.sin(np.arange(len(white)) * np.pi * h / 160) / h for h in (1, 2, 3)),
    "padded noise": lambda white: np.pad(white, 8000),
    "click": lambda white: np.eye(1, len(white), 900)[0] + white / 1e4,
}


@pytest.mark.parametrize("seconds", [0.2, 1, 9])
@pytest.mark.parametrize("kind", STEADY)
def test_steady_sounds_are_not_speech(kind, seconds):
    for seed, rate in enumerate([16000, 8000, 44100]):
        with pytest.raises(NoSpeechError):
            prepare(STEADY[kind](np.random.default_rng(seed).normal(size=round(rate * seconds))), rate)


def test_speech_in_loud_noise_is_speech():
    noisy = CLIP + np.random.default_rng(0).normal(0, CLIP.std(), len(CLIP))
    assert len(prepare(noisy, 16000).samples) > len(PREPARED) / 2


def test_a_clip_under_the_minimum_is_an_error():
    with pytest.raises(AudioError, match=r"too short: 0.050 s.*0.1 s"):
        prepare(CLIP[:800], 16000)
