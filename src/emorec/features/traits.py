"""Measures of a recording as it was stored, before the front end."""

import numpy as np

from emorec.features.activity import BLOCKS_PER_SECOND, active_blocks, block_power
from emorec.features.spectrum import fft_size, window

BAND_RANGE_DB = 65.0
MAX_FRAMES = 100


def level(mono: np.ndarray, rate: int) -> float:
    """Of the active blocks, in dB below full scale."""
    power = block_power(mono.astype(np.float64) - mono.mean(), rate // BLOCKS_PER_SECOND)
    return float(10 * np.log10(power[active_blocks(power)].mean()))


def bandwidth(mono: np.ndarray, rate: int) -> float:
    """The highest frequency with any sound to speak of."""
    length = fft_size(rate // 64)
    frames = mono[: len(mono) // length * length].reshape(-1, length) / np.abs(mono).max()
    chosen = frames[:: 1 + len(frames) // MAX_FRAMES]
    power = (np.abs(np.fft.rfft(chosen * window("hann", length), norm="ortho")) ** 2).sum(axis=0)
    return float(np.flatnonzero(power >= power.max() * 10 ** (-BAND_RANGE_DB / 10))[-1] * rate / length)
