import numpy as np
import pytest

from emorec.features.landmarks import RATE, TICK_SECONDS, WINDOW, audio_print, unpack
from emorec.io.audio.demo import synthesise_clip


@pytest.mark.parametrize("rate", [8000, 44100])
def test_a_landmark_holds_the_time_frequency_and_phase_of_a_burst(rate):
    t = np.arange(rate) / rate - 0.5
    marks = unpack(audio_print(np.exp(-((t / 0.02) ** 2)) * np.cos(2 * np.pi * 803 * t + np.pi / 2), rate))
    assert marks.ticks * TICK_SECONDS + WINDOW / 2 / RATE == pytest.approx([0.5])
    assert (marks.hertz.tolist(), marks.phases.tolist()) == ([803], [4])


def test_a_long_print_is_small_and_keeps_its_times():
    clip = synthesise_clip(0, "happy", seconds=2)
    words = audio_print(np.tile(clip, 20), 16000)
    assert words.dtype == np.uint32 and words.nbytes < 40 * 500
    ticks = unpack(words).ticks
    assert (np.diff(ticks) >= 0).all() and 39.5 < ticks[-1] * TICK_SECONDS < 40


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", [3000, 16000, 44100])
def test_any_length_and_level_has_a_print(rate):
    noise = np.random.default_rng(0).normal(size=rate)
    for length in (0, 1, *np.linspace(0.1 * rate, 0.7 * rate, 31).astype(int)):
        for level in (0, 1e-30, 1e30):
            assert audio_print(level * noise[:length], rate).ndim == 1
        assert not len(audio_print(np.zeros(length), rate))
