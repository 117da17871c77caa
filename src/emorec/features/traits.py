"""Measures of a recording as it was stored, before the front end."""

import numpy as np

from emorec.features.activity import BLOCKS_PER_SECOND, active_blocks, block_power
from emorec.features.fourier import fft_size, power_spectra
from emorec.features.spectrum import window

BAND_RANGE_DB = 65.0
MAX_FRAMES = 100


def level(mono: np.ndarray, rate: int) -> float:
    """Of the active blocks, in dB below full scale."""
    power = block_power(mono.astype(np.float64) - mono.mean(), rate // BLOCKS_PER_SECOND)
    return float(10 * np.log10(power[active_blocks(power)].mean()))


def bandwidth(mono: np.ndarray, rate: int) -> float:
    """The highest frequency with any sound to speak of."""
    length = fft_size(rate // 64)
    hop = length * (1 + len(mono) // length // MAX_FRAMES)
    power = power_spectra(mono / np.abs(mono).max(), hop, window("hann", length)).sum(axis=0)
    return float(np.flatnonzero(power >= power.max() * 10 ** (-BAND_RANGE_DB / 10))[-1] * rate / length)
