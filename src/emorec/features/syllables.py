"""Pseudo-syllables around vowel nuclei, found in the signal where Kockmann et al. use a phone recogniser."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from emorec.features import grid, spectrum
from emorec.features.base import Speech
from emorec.features.fourier import Bank, band_energies, fft_size
from emorec.features.pitch import track_pitch

VOWEL_BAND_HERTZ = (300, 2500)  # The first two formants, without the murmur of nasals and voiced stops.
PERIODICITY_DB = 10.0  # What a fully periodic frame gains over noise of the same energy.
SMOOTHING = np.array([1, 3, 4, 3, 1]) / 12
MIN_DIP_DB = 2.0  # Sonority must fall this far on both sides of a nucleus.
PAUSE_DB = 35.0  # Frames this far below the most sonorous one belong to no syllable.


class Syllable(NamedTuple):
    """Frame numbers on the grid of `features.grid`. The nucleus is always voiced."""

    start: int
    nucleus: int
    stop: int  # One past the last frame.


def find_syllables(speech: Speech) -> list[Syllable]:
    """In order, and not overlapping. Call it as `speech.shared(find_syllables)`."""
    pitch = speech.shared(track_pitch)
    if not pitch.hertz.any():
        return []
    sonority = _vowel_energy(speech) + PERIODICITY_DB * pitch.periodicity
    sonority = np.convolve(np.pad(sonority, len(SMOOTHING) // 2, mode="edge"), SMOOTHING, mode="valid")
    sounding = sonority > sonority.max() - PAUSE_DB
    nuclei = [peak for peak in _peaks(sonority.tolist()) if pitch.hertz[peak] and sounding[peak]]

    dips = [a + 1 + int(sonority[a + 1 : b + 1].argmin()) for a, b in itertools.pairwise(nuclei)]
    pauses = np.concatenate([[-1], np.flatnonzero(~sounding), [len(sounding)]])
    next_pauses = np.searchsorted(pauses, nuclei)
    return [
        Syllable(max(start, int(pauses[pause - 1]) + 1), nucleus, min(stop, int(pauses[pause])))
        for start, nucleus, stop, pause in zip([0, *dips], nuclei, [*dips, len(sounding)], next_pauses)
    ]


def _vowel_energy(speech: Speech) -> np.ndarray:
    length, hop = grid.frame_shape(speech.rate)
    band = _vowel_band(speech.rate, fft_size(length))
    power, _ = band_energies(speech.samples, hop, spectrum.window("hann", length), 0.0, band)
    return 10 * np.log10(power[:, 0] + 1e-9)


@functools.cache
def _vowel_band(rate: int, size: int) -> Bank:
    hertz = np.arange(size // 2)[:, None] * rate / size
    return Bank.of((hertz >= VOWEL_BAND_HERTZ[0]) & (hertz < VOWEL_BAND_HERTZ[1]))


def _peaks(levels: list[float]) -> list[int]:
    """The maxima that a dip of MIN_DIP_DB parts from the next. The clip's ends count as dips."""
    peaks = []
    rising, extreme = True, 0
    for t, level in enumerate(levels):
        beyond = level - levels[extreme] if rising else levels[extreme] - level
        if beyond > 0:
            extreme = t
        elif beyond < -MIN_DIP_DB:
            if rising:
                peaks.append(extreme)
            rising, extreme = not rising, t
    return [*peaks, extreme] if rising else peaks
