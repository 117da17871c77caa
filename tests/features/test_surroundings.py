import numpy as np
import pytest

from emorec.features import surroundings
from emorec.features.base import Speech
from emorec.features.front_end import prepare
from emorec.io.audio.demo import synthesise_clip

SEEDS = range(6)


def altered(step, samples, seed, rate=16000):
    return step(Speech(samples.astype(np.float32), rate), np.random.default_rng(seed))


def decibels(x):
    return 10 * np.log10(np.mean(np.square(x)))


@pytest.fixture(scope="module")
def voice():
    return prepare(synthesise_clip(0, "angry"), 16000).samples


@pytest.mark.parametrize("seed", SEEDS)
def test_a_room_decays_at_the_rate_that_was_drawn(seed):
    response = altered(surroundings.room, np.ones(1), seed)
    remaining = 10 * np.log10(np.cumsum(response[:0:-1].astype(float) ** 2)[::-1] + 1e-30)
    rt60 = 3 * (np.argmax(remaining < remaining[0] - 25) - np.argmax(remaining < remaining[0] - 5)) / 16000
    assert 0.5 < rt60 / (len(response) / 16000) < 1.1


@pytest.mark.parametrize("seed", SEEDS)
def test_a_din_has_a_level_in_range_and_a_codec_keeps_the_waveform(voice, seed):
    low, high = surroundings.SNR_DB
    assert low - 1 < decibels(voice) - decibels(altered(surroundings.din, voice, seed) - voice) < high + 1
    coded = altered(surroundings.codec, voice, seed, 8000)
    assert 0.8 < np.corrcoef(coded, voice)[0, 1] < 0.99999


@pytest.mark.parametrize("seed", SEEDS)
def test_a_studio_lowers_the_background_more_than_the_voice(voice, seed):
    noisy = np.pad(voice, (8000, 0)) + np.random.default_rng(0).normal(0, 0.003, len(voice) + 8000)
    clean = altered(surroundings.studio, noisy, seed)
    pause, speech = (decibels(noisy[part]) - decibels(clean[part]) for part in np.s_[:7000, 8000:])
    assert pause > speech + 2


@pytest.mark.parametrize("step", ["room", "codec", "din", "studio", "microphone"])
@pytest.mark.parametrize("rate", [8000, 16000])
def test_the_shortest_speech_stays_finite(voice, step, rate):
    samples = altered(getattr(surroundings, step), voice[4000:][: rate * 7 // 100], 0, rate)
    assert samples.dtype == np.float32
    assert np.isfinite(samples).all()
