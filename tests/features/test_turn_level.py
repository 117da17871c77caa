import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from emorec.features.base import Speech
from emorec.features.functionals import NAMES, functionals
from emorec.features.prosody import Prosody
from emorec.features.temporal import delta
from emorec.features.turn_level import TurnLevel, smoothed
from vowels import vowel

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SOUNDS = {
    "vowel": lambda n, rate: vowel(140, n / rate, rate),
    "noise": lambda n, rate: np.random.default_rng(n).normal(0, 0.05, n),
    "silence": lambda n, rate: np.zeros(n),
    "offset": lambda n, rate: np.full(n, 0.05),
    "tone": lambda n, rate: 0.07 * np.sin(2 * np.pi * 1000 * np.arange(n) / rate),
    "square": lambda n, rate: 0.05 * np.sign(np.sin(2 * np.pi * 56 * np.arange(n) / rate)),
    "clicks": lambda n, rate: np.arange(n) % 200 == 0,
}


def naive_functionals(x):
    q1, q2, q3 = np.quantile(x, [0.25, 0.5, 0.75])
    times = (np.arange(len(x)) + 0.5) / len(x)
    return {
        "mean": x.mean(),
        "std": x.std(),
        "zcr": np.count_nonzero(np.diff(x > x.mean())) / len(x),
        "q1": q1,
        "q2": q2,
        "q3": q3,
        "q1_min": q1 - x.min(),
        "q2_q1": q2 - q1,
        "q3_q2": q3 - q2,
        "max_q3": x.max() - q3,
        "centroid": np.average(times, weights=np.abs(x)),
        "skewness": scipy.stats.skew(x),
        "kurtosis": scipy.stats.kurtosis(x),
        "max": x.max(),
        "max_position": times[x.argmax()],
        "min": x.min(),
        "min_position": times[x.argmin()],
        "range": np.ptp(x),
        "roll_off": times[np.argmax(np.abs(x).cumsum() >= 0.95 * np.abs(x).sum())],
    }


@given(seed=st.integers(0, 2**32), frames=st.integers(2, 400))
def test_functionals_match_their_definitions(seed, frames):
    tracks = np.random.default_rng(seed).gamma(2, size=(frames, 3)).astype(np.float32) - 1
    for track, summary in zip(tracks.T, functionals(tracks)):
        expected = naive_functionals(track.astype(float))
        assert dict(zip(NAMES, summary)) == pytest.approx(expected, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("value", [0, 0.1, -4500.3])
@pytest.mark.parametrize("frames", [1, 77])
def test_a_flat_contour_has_no_shape(value, frames):
    summary = dict(zip(NAMES, functionals(np.full((frames, 1), value))[0]))
    assert [summary[name] for name in ("zcr", "skewness", "kurtosis", "range")] == [0, 0, 0, 0]
    assert summary["max_position"] == summary["min_position"] == summary["centroid"] == 0.5


@given(seed=st.integers(0, 1000), frames=st.integers(3, 3000), scale=st.sampled_from([0.01, 1, 200]))
def test_the_deltas_of_a_contour_that_ends_where_it_began_have_a_mean_of_exactly_0(seed, frames, scale):
    voiced = scale * np.random.default_rng(seed).normal(1, 0.1, (frames, 1))
    contour = np.pad(voiced, ((5, 5), (0, 0))).astype(np.float32)
    assert functionals(smoothed(delta(contour)))[0, NAMES.index("mean")] == 0


def test_no_frames_give_zeros():
    np.testing.assert_array_equal(functionals(np.zeros((0, 2))), np.zeros((2, 19)))


def test_smoothing_averages_three_frames():
    assert smoothed(np.array([[3.0], [0], [0], [6], [0]])).ravel().tolist() == [2, 1, 2, 2, 2]


def test_columns_hold_what_their_names_say():
    names = TurnLevel().column_names()
    assert len(set(names)) == 1406
    column = dict(zip(names, TurnLevel().extract(Speech(vowel((100, 200)), 16000)), strict=True))
    assert column["pitch_q1"] == pytest.approx(125, abs=2)
    assert column["pitch_max_position"] > 0.95
    assert column["delta_pitch_q2"] == pytest.approx(1, abs=0.05)
    assert column["f2_frequency_mean"] == pytest.approx(1300, rel=0.03)


@pytest.mark.parametrize("rate", [8000, 16000])
@given(parts=st.lists(st.tuples(st.sampled_from(list(SOUNDS)), st.floats(0.08, 0.3)), min_size=1, max_size=3))
def test_any_run_of_sounds_gives_finite_features(rate, parts):
    check_finite(np.concatenate([SOUNDS[name](int(seconds * rate), rate) for name, seconds in parts]), rate)


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("sound", SOUNDS)
def test_the_shortest_clips_give_finite_features(rate, sound):
    check_finite(SOUNDS[sound](int(0.08 * rate), rate), rate)


def check_finite(samples, rate):
    speech = Speech(samples.astype(np.float32), rate)
    vector, rows = TurnLevel().extract(speech), Prosody(cepstra=True).extract(speech)
    assert vector.shape == (1406,) and rows.shape[1] == 85
    assert vector.dtype == rows.dtype == np.float32
    assert np.isfinite(vector).all() and np.isfinite(rows).all()
