import numpy as np
import pytest
import scipy.signal

from emorec.features.base import Speech
from emorec.features.recording import Recording


@pytest.mark.parametrize("rate", [8000, 16000])
def test_rumble_shows_at_the_low_end_and_a_filter_at_the_high_end(rate):
    noise = np.random.default_rng(0).normal(0, 0.05, 2 * rate)
    rumble = noise + 0.05 * np.sin(2 * np.pi * 31 * np.arange(2 * rate) / rate)
    dull = scipy.signal.sosfilt(scipy.signal.butter(8, 0.7, output="sos"), noise)
    plain, *others = (Recording().extract(Speech(x.astype("f4"), rate)) for x in (noise, rumble, dull))
    assert plain[0] == pytest.approx(np.log(2))
    rumble, dull = others - plain
    assert rumble[3] > 3 > 0.1 > np.abs(rumble[6:]).max()
    assert dull[6:].max() < -10 < -0.1 < dull[:6].min()


def test_the_shortest_speech_has_a_vector():
    assert np.isfinite(Recording().extract(Speech(np.zeros(1280, "f4"), 16000))).all()
