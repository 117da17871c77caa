"""The default experiment's feature sets, and the altered copies that it trains on."""

import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from emorec.config.options import read_feature_set
from emorec.features import modulation, summaries
from emorec.features.augment import AUGMENTATIONS, augmented
from emorec.features.base import Speech
from emorec.features.descriptors import NAMES, named_descriptors
from emorec.features.front_end import prepare
from emorec.features.pitch import track_pitch
from emorec.io.audio.demo import synthesise_clip
from vowels import syllables, vowel

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
COLUMNS = {"voicing": 3564, "modulation": 1840, "covariance": 903, "course": 270, "descriptors": 39}
COLUMNS |= {"kernels": 2048, "prosodic_kernels": 1536}
SPEECH = prepare(synthesise_clip(0, "angry", seconds=1.2), 16000)


@pytest.mark.parametrize("name", COLUMNS)
@given(st.sampled_from([8000, 16000]), st.floats(0.08, 1.5), st.booleans())
def test_a_view_is_finite_and_of_its_stated_size(name, rate, seconds, voiced):
    noise = np.random.default_rng(0).normal(0, 0.05, round(seconds * rate)).astype(np.float32)
    features = read_feature_set(name).extract(Speech(vowel(150, seconds, rate) if voiced else noise, rate))
    assert (features.shape[-1], features.dtype) == (COLUMNS[name], np.float32)
    assert np.isfinite(features).all()


def test_descriptors_follow_a_known_glide():
    speech = Speech(vowel((100, 200)), 16000)
    (octaves, relative), (slope, _), _ = named_descriptors(speech, ["pitch", "relative_pitch"]).swapaxes(1, 2)
    hertz = 100 + 100 * (np.arange(len(octaves)) + 1.25) / 100
    np.testing.assert_allclose(2 ** octaves[3:-3], hertz[3:-3], rtol=0.03)
    np.testing.assert_allclose(relative[3:-3], np.log2(hertz / 150)[3:-3], atol=0.05)
    assert slope.sum() == pytest.approx(1, abs=0.1)


def test_voicing_keeps_voiced_and_unvoiced_frames_apart():
    hiss = np.diff(np.random.default_rng(0).normal(0, 0.02, 8001)).astype(np.float32)
    vector = summaries.Voicing().extract(Speech(np.concatenate([vowel(150, 0.5), hiss]), 16000))
    voiced, unvoiced, whole = (dict(zip(NAMES, means)) for means in vector.reshape(3, 11, -1)[:, 0])
    assert voiced["periodicity"] > 0.9 > 0.6 > unvoiced["periodicity"]
    assert voiced["centroid"] < whole["centroid"] < unvoiced["centroid"]


def test_covariance_is_the_matrix_logarithm():
    chosen = named_descriptors(SPEECH, summaries.COVARYING) * list(summaries.COVARYING.values())
    frames = np.hstack([gain * part for gain, part in zip(summaries.DELTA_GAINS, chosen)])
    expected = scipy.linalg.logm(np.cov(frames.T) + summaries.VARIANCE_FLOOR * np.eye(42))
    np.testing.assert_allclose(
        summaries.Covariance().extract(SPEECH), expected[np.triu_indices(42)], atol=1e-4
    )


@pytest.mark.parametrize(("glide", "sign"), [((100, 200), 1), ((200, 100), -1)])
def test_course_tells_a_rise_from_a_fall(glide, sign):
    vector = summaries.Trajectory().extract(Speech(vowel(glide), 16000))
    assert (np.sign(np.diff(vector.reshape(2, summaries.STRETCHES, -1)[0, :, 0])) == sign).all()


@pytest.mark.parametrize("rate", [2.0, 4.5, 10.0])
def test_modulation_peaks_at_the_rate_of_the_syllables(rate):
    vector = modulation.Modulation().extract(syllables(round(3 * rate), length=1 / rate))
    strengths = vector.reshape(2, len(modulation.RATES) + 1, 2, -1)[0, :-1, 0, 0]
    assert modulation.RATES[strengths.argmax()] == rate


@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_a_copy_differs_from_its_clip_and_is_always_the_same(name):
    copy = augmented(SPEECH, name)
    assert not np.array_equal(copy.samples, SPEECH.samples)
    np.testing.assert_array_equal(copy.samples, augmented(Speech(SPEECH.samples.copy(), 16000), name).samples)


@given(st.integers(0, 999))
def test_each_alteration_stays_within_its_stated_range(seed):
    speech, rng = Speech(vowel(150, 0.5), 16000), np.random.default_rng(seed)
    noise = AUGMENTATIONS["noise"](speech, rng) - speech.samples
    assert 9.9 < 20 * np.log10(speech.samples.std() / noise.std()) < 30.1
    played = AUGMENTATIONS["speed"](speech, rng)
    speed = len(speech.samples) / len(played)
    assert 0.86 < speed < 1.16
    assert np.median(track_pitch(Speech(played, 16000)).hertz) == pytest.approx(150 * speed, rel=0.02)
    white = Speech(rng.normal(size=16000).astype(np.float32), 16000)
    gains = np.abs(np.fft.rfft(AUGMENTATIONS["telephone"](white, rng)) / np.fft.rfft(white.samples))
    assert np.median(gains[1000:2000]) > 0.95
    assert max(np.median(gains[:40]), np.median(gains[7500:])) < 0.15
