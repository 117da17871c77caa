"""Restoring the speech under a knock, pop or clap."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emorec.features.spectrum import window

# In milliseconds.
FRAME, STEP = 20, 5
SHORTEST_PERIOD, LONGEST_PERIOD, MATCHED = 2, 20, 10
LEEWAY = 2.0  # A ratio of power, since both the transient's and the speech's are rough estimates.


def repaired(before: np.ndarray, damaged: np.ndarray, after: np.ndarray, rate: int) -> np.ndarray:
    """What to put in place of `damaged`, which starts with a transient, given the samples around it.

    A guess is made by repeating the pitch periods on either side. It replaces the recording only at
    those times and frequencies where the transient outweighs the speech.
    """
    ms, count = rate // 1000, len(damaged)
    edge = 2 * FRAME * ms
    before, after = np.append(np.zeros(edge), before[-edge:])[-edge:], np.append(after[:edge], np.zeros(edge))
    fade = np.linspace(0, 1, count)
    guess = (1 - fade) * _continued(before, count, ms) + fade * _continued(after[edge::-1], count, ms)[::-1]
    if count <= FRAME * ms // 2:  # Too short for the frames to resolve.
        return guess
    taper, hop = window("hann", FRAME * ms), STEP * ms
    heard, guessed = (
        np.fft.rfft(sliding_window_view(np.concatenate([before, x, after]), len(taper))[::hop] * taper)
        for x in (damaged, guess)
    )
    power, speech = _smoothed(np.abs(heard) ** 2, 3, axis=1), _smoothed(np.abs(guessed) ** 2, 5, axis=1)
    # A transient only dies away, so at each frequency it is at most the least power since its onset.
    transient, onset = power.copy(), edge // hop - 1
    transient[onset:] = LEEWAY * np.minimum.accumulate(_smoothed(power, 3, axis=0)[onset:])
    transient = np.maximum(transient - LEEWAY * speech, 0)
    trust = np.maximum(1 - transient / power, speech / (speech + transient))
    frames = np.fft.irfft(guessed + trust * (heard - guessed)) * taper
    places = (hop * np.arange(len(frames))[:, None] + np.arange(len(taper))).ravel()
    return np.bincount(places, frames.ravel())[edge : edge + count] * hop / (taper @ taper)


def _continued(samples: np.ndarray, count: int, ms: int) -> np.ndarray:
    """`count` more samples, which repeat the last pitch period."""
    earlier = samples[-(LONGEST_PERIOD + MATCHED) * ms : -SHORTEST_PERIOD * ms]
    energy = np.convolve(earlier**2, np.ones(MATCHED * ms), "valid")
    match = np.correlate(earlier, samples[-MATCHED * ms :]) / np.sqrt(energy + 1e-20)
    return np.resize(samples[match.argmax() - LONGEST_PERIOD * ms :], count)


def _smoothed(power: np.ndarray, width: int, axis: int) -> np.ndarray:
    pads = [(width // 2, width // 2) if each == axis else (0, 0) for each in range(2)]
    return sliding_window_view(np.pad(power, pads, "symmetric"), width, axis).mean(axis=-1) + 1e-30
