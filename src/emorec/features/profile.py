"""A rough picture of a recording's channel and noise, to tell when it is unlike the training audio."""

import numpy as np

from emorec.features import spectrum
from emorec.features.base import FeatureSet, Speech
from emorec.features.fourier import band_energies
from emorec.stored import stored

BANDS = 12
FRAME_SECONDS = 0.032


@stored
class Profile(FeatureSet):
    """The level of each mel band in dB: its mean, and in its quietest frames."""

    name = "profile"
    yields = "vector"

    def extract(self, speech: Speech) -> np.ndarray:
        length = round(FRAME_SECONDS * speech.rate)
        banks = spectrum.mel_banks(speech.rate, length, BANDS, 50.0, 0.475 * speech.rate)
        power, _ = band_energies(speech.samples, length, spectrum.window("hann", length), 0.0, banks)
        levels = np.concatenate([power.mean(axis=0), np.sort(power, axis=0)[len(power) // 10]])
        return 10 * np.log10(levels + 1e-6 * levels.max())
