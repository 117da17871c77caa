"""The mel spectrogram under the default experiment's features, floored relative to the speech level."""

import numpy as np

from emorec.features import grid, spectrum
from emorec.features.base import Speech
from emorec.features.fourier import band_energies, fft_size

LOW_HERTZ = 50.0
HIGH_SHARE = 0.95  # Of the band. Resamplers differ above this.
PREEMPHASIS = 0.97


def floored_bands(speech: Speech, bands: int, floor_db: float) -> np.ndarray:
    """(frames, bands) power over its mean, plus a floor `floor_db` below that mean.

    What lies under the floor tells of the room and the recorder, not of the voice.
    """
    length, hop = grid.frame_shape(speech.rate)
    high = HIGH_SHARE * speech.rate / 2
    banks = spectrum.mel_banks(speech.rate, fft_size(length), bands, LOW_HERTZ, high)
    power, _ = band_energies(speech.samples, hop, spectrum.window("hann", length), PREEMPHASIS, banks)
    return power / max(float(power.mean()), 1e-20) + 10 ** (-floor_db / 10)
