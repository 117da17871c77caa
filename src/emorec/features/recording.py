"""What a clip says of its recording and its speaker, rather than of its emotion."""

import numpy as np

from emorec.features.base import FeatureSet, Speech
from emorec.features.fourier import power_spectra
from emorec.features.spectrum import dct_matrix, window
from emorec.stored import stored

FRAME_SECONDS = 0.064
LOW_BINS = 5  # Up to 63 Hz.
HIGH_BANDS, BINS_PER_BAND = 8, 4  # The last 500 Hz.
CEPSTRA = 63


@stored
class Recording(FeatureSet):
    """The log duration, then the mean log power at both ends of the spectrum.

    Rumble and filters shape those ends, so they tell studios apart better than the bands of speech do.
    """

    name = "recording"
    yields = "vector"

    def extract(self, speech: Speech) -> np.ndarray:
        levels = _mean_log_spectrum(speech)
        high = levels[-HIGH_BANDS * BINS_PER_BAND :].reshape(HIGH_BANDS, -1).mean(axis=1)
        return np.r_[np.log(len(speech.samples) / speech.rate), levels[:LOW_BINS], high].astype(np.float32)


def voice_print(speech: Speech) -> np.ndarray:
    """The long-term cepstrum without the level: alike for the clips of one person in one place."""
    levels = _mean_log_spectrum(speech)
    return levels @ dct_matrix(len(levels), CEPSTRA + 1)[:, 1:]


def _mean_log_spectrum(speech: Speech) -> np.ndarray:
    length = round(FRAME_SECONDS * speech.rate)
    power = power_spectra(speech.samples, length // 2, window("blackman", length))
    return np.log(power + 1e-9).mean(axis=0)
