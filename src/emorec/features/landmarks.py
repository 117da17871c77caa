"""A clip's audio print: where its narrow-band spectrogram peaks, after Wang (ISMIR 2003).

Each peak keeps its phase. A second take may peak in the same places, but only a copy stays in phase.
Levels are not stored, nor is anything between the peaks or above 2 kHz. The peaks still trace the pitch and
the lower formants, so a print is a sketch of the speech and no hash of it.
"""

import functools
from typing import NamedTuple

import numpy as np
import soxr

from emorec.features.activity import sliding_max
from emorec.features.fourier import power_spectra
from emorec.features.spectrum import window
from emorec.jit import kernel

RATE = 4000  # Every codec and telephone line is at its best below 2 kHz.
WINDOW, HOP = 512, 64
LOW, HIGH = 32, 240  # The bins from 250 to 1,875 Hz.
BAND = 26  # The bins that share one estimate of the noise.
NEPERS_PER_DB = np.log(10) / 20
NOISE_FRAMES = 32  # The level that a band keeps up for this long is its noise.
ABOVE_NOISE = 15 * NEPERS_PER_DB  # Noise itself seldom peaks as high.
TONE_RIPPLE = 0.2 * NEPERS_PER_DB  # A frame's strongest bin is a tone if it is this steady over five frames.
TONE_FRAMES, BELOW_TONE = 10, 6 * NEPERS_PER_DB  # What lies this near a tone, and lower, is its splash.
BELOW_LOUDEST = 45 * NEPERS_PER_DB
RISE, RISE_FRAMES = 1 * NEPERS_PER_DB, 4  # A tone or a hum does not rise and fall.
RIVAL_FRAMES, RANKS = 8, 30  # A peak is kept unless RANKS stronger ones lie within RIVAL_FRAMES.

# A landmark is 12 bits of time, which wrap round, 11 of frequency in Hz, 5 of rank and 4 of phase.
TICK = 16  # Samples.
TICK_SECONDS = TICK / RATE


class Landmarks(NamedTuple):
    ticks: np.ndarray
    hertz: np.ndarray
    ranks: np.ndarray  # How many stronger landmarks lie near.
    phases: np.ndarray  # In sixteenths of a turn.


def audio_print(samples: np.ndarray, rate: int) -> np.ndarray:
    """(n,) uint32 landmarks in order of time, from mono samples. Silence and steady sounds have none."""
    if len(samples) * RATE < (WINDOW + 2 * HOP) * rate or not (scale := np.abs(samples).max()) > 0:
        return np.zeros(0, np.uint32)
    samples = soxr.resample(np.divide(samples, scale, dtype=np.float32), rate, RATE, "MQ")
    levels = _log_spectrogram(samples)
    frames, bins, heights = _peaks(levels, _floors(levels[:, LOW:HIGH])).T
    order = np.argsort(frames, kind="stable")
    ranks = _ranks(frames[order], heights[order])
    kept, ranks = order[ranks < RANKS], ranks[ranks < RANKS]
    ticks = np.rint(frames[kept] * (HOP / TICK)).astype(np.uint32)
    hertz = np.rint(bins[kept] * (RATE / WINDOW)).astype(np.uint32)
    real, imaginary = _projections(samples, ticks, np.rint(bins[kept]).astype(np.uint32), _basis())
    phases = np.rint(np.arctan2(imaginary, real) * (8 / np.pi) + 16).astype(np.uint32) & 15
    return ticks << 20 | hertz << 9 | ranks << 4 | phases


def unpack(words: np.ndarray) -> Landmarks:
    """One print, or several joined. A pause of more than 16 s comes out shorter, which does no harm."""
    ticks = (np.diff(words >> 20, prepend=np.uint32(0)) & 0xFFF).astype(np.int64)
    return Landmarks(
        np.cumsum(ticks, out=ticks),
        (words >> 9 & 0x7FF).astype(np.int16),
        (words >> 4 & 0x1F).astype(np.int8),
        (words & 0xF).astype(np.int8),
    )


@functools.cache
def _basis() -> np.ndarray:
    """(bins, 2, WINDOW) real and imaginary parts of the windowed transform, with time 0 at its centre."""
    angles = np.outer(np.arange(HIGH + 1), np.arange(WINDOW) - WINDOW / 2) * (-2 * np.pi / WINDOW)
    return (np.stack([np.cos(angles), np.sin(angles)], axis=1) * np.hanning(WINDOW)).astype(np.float32)


def _log_spectrogram(samples: np.ndarray) -> np.ndarray:
    """(frames, bins) log magnitudes, in place so that a long recording needs little more than its result."""
    levels = power_spectra(samples, HOP, window("hann", WINDOW))
    np.sqrt(levels, out=levels)
    levels += 1e-5
    return np.log(levels, out=levels)


def _floors(levels: np.ndarray) -> np.ndarray:
    """(frames, bands) heights that a landmark must pass, to be no part of a steady noise or a tone."""
    bands = levels.reshape(len(levels), -1, BAND) @ np.full(BAND, 1 / BAND, np.float32)
    width = min(NOISE_FRAMES, len(levels))
    noise = sliding_max(-sliding_max(-bands, width), width, width - 1, width - 1)

    strongest = levels.argmax(axis=1)
    loudest = levels[np.arange(len(levels)), strongest]
    around = np.clip(np.arange(len(levels))[:, None] + np.arange(-2, 3), 0, len(levels) - 1)
    held = np.ptp(levels[around, strongest[:, None]], axis=1) < TONE_RIPPLE
    tones = sliding_max(np.where(held, loudest, -np.inf), 2 * TONE_FRAMES + 1, TONE_FRAMES, TONE_FRAMES)
    return np.maximum(noise + ABOVE_NOISE, np.maximum(loudest - BELOW_LOUDEST, tones - BELOW_TONE)[:, None])


@kernel
def _peaks(levels: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """(n, 3) frame, bin and height of each summit, placed between the grid's points by a quadratic."""
    last = len(levels) - 1
    peaks = np.empty((len(levels) * (HIGH - LOW) // 4, 3))
    count = 0
    for t in range(1, last):
        before, now, after = levels[t - 1], levels[t], levels[t + 1]
        for k in range(LOW, HIGH):
            top = now[k]
            if not (top > before[k]) & (top > after[k]) & (top > now[k - 1]) & (top > now[k + 1]):
                continue
            if top <= max(before[k - 1], before[k + 1], after[k - 1], after[k + 1]):
                continue
            ends = max(levels[max(t - RISE_FRAMES, 0), k], levels[min(t + RISE_FRAMES, last), k])
            if top < floors[t, (k - LOW) // BAND] or top < ends + RISE:
                continue
            slope_t, slope_k = (after[k] - before[k]) / 2, (now[k + 1] - now[k - 1]) / 2
            bend_t, bend_k = 2 * top - after[k] - before[k], 2 * top - now[k + 1] - now[k - 1]
            twist = (after[k + 1] - after[k - 1] - before[k + 1] + before[k - 1]) / 4
            determinant = bend_t * bend_k - twist * twist
            if determinant <= 0:
                continue
            dt = min(max((bend_k * slope_t + twist * slope_k) / determinant, -1.0), 1.0)
            dk = min(max((bend_t * slope_k + twist * slope_t) / determinant, -1.0), 1.0)
            peaks[count, 0] = t + dt
            peaks[count, 1] = k + dk
            peaks[count, 2] = top + (slope_t * dt + slope_k * dk) / 2
            count += 1
    return peaks[:count]


@kernel
def _ranks(frames: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """How many stronger peaks lie near each one in time."""
    ranks = np.empty(len(frames), np.uint32)
    first = 0
    for i in range(len(frames)):
        while frames[first] < frames[i] - RIVAL_FRAMES:
            first += 1
        j, stronger = first, 0
        while j < len(frames) and frames[j] <= frames[i] + RIVAL_FRAMES:
            stronger += heights[j] > heights[i]
            j += 1
        ranks[i] = stronger
    return ranks


@kernel
def _projections(samples: np.ndarray, ticks: np.ndarray, bins: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """(2, n) real and imaginary parts of the transform at each landmark's own tick."""
    parts = np.empty((2, len(ticks)))
    for i in range(len(ticks)):
        frame = samples[ticks[i] * TICK :]
        for part in range(2):
            wave, total = basis[bins[i], part], np.float32(0)
            for n in range(WINDOW):
                total += frame[n] * wave[n]
            parts[part, i] = total
    return parts
