"""A clip's audio print: where its narrow-band spectrogram peaks, after Wang (ISMIR 2003).

The window spans many pitch periods, so the exact place of a peak depends on the jitter of one performance.
A codec keeps it, and a second take does not. Neither levels nor phases are stored.
"""

import numpy as np
import scipy.fft
import soxr

from emorec.jit import kernel

RATE = 4000  # Every codec and telephone line is at its best below 2 kHz.
WINDOW, HOP = 512, 64
LOW, HIGH = 32, 240  # The bins from 250 to 1,875 Hz.
BAND = 26  # The bins that share one estimate of the background.
NEPERS_PER_DB = np.log(10) / 20
ABOVE_BACKGROUND = 15 * NEPERS_PER_DB  # Steady noise seldom peaks as high.
BELOW_LOUDEST = 45 * NEPERS_PER_DB
RISE, RISE_FRAMES = 1 * NEPERS_PER_DB, 4  # A tone or a hum does not rise and fall.
RIVAL_FRAMES, RANKS = 8, 30  # A peak is kept unless RANKS stronger ones lie within RIVAL_FRAMES.

# A landmark is 15 bits of time, which wrap round, 12 of frequency and 5 of rank.
TICKS_PER_SECOND, STEPS_PER_HZ = 250, 2


def audio_print(samples: np.ndarray, rate: int) -> np.ndarray:
    """(n,) uint32 landmarks in order of time, from mono samples. Silence and steady sounds have none."""
    if len(samples) * RATE < (WINDOW + 2 * HOP) * rate or not (scale := np.abs(samples).max()) > 0:
        return np.zeros(0, np.uint32)
    levels = _log_spectrogram(soxr.resample((samples / scale).astype(np.float32), rate, RATE, "MQ"))
    bands = levels[:, LOW:HIGH].reshape(len(levels), -1, BAND).mean(axis=2)
    floors = np.maximum(
        _nearby_minimum(bands) + ABOVE_BACKGROUND, levels.max(axis=1, keepdims=True) - BELOW_LOUDEST
    )
    frames, bins, heights = _peaks(levels, floors).T
    order = np.argsort(frames, kind="stable")
    frames, bins, ranks = frames[order], bins[order], _ranks(frames[order], heights[order])
    ticks = np.rint(frames * (HOP / RATE * TICKS_PER_SECOND)).astype(np.uint32)
    steps = np.rint(bins * (RATE / WINDOW * STEPS_PER_HZ)).astype(np.uint32)
    return (ticks << 17 | steps << 5 | ranks)[ranks < RANKS]


def unpack(landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (n,) times in ticks, frequencies in steps and ranks of one print, or of several joined."""
    gaps = np.diff(landmarks >> 17, prepend=np.uint32(0)) & 0x7FFF
    steps = (landmarks >> 5 & 0xFFF).astype(np.int16)
    return np.cumsum(gaps, dtype=np.int64), steps, (landmarks & 0x1F).astype(np.int8)


def _log_spectrogram(samples: np.ndarray) -> np.ndarray:
    """(frames, bins) log magnitudes, in blocks so that a long recording needs little more than its result."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, WINDOW)[::HOP]
    window = np.hanning(WINDOW).astype(np.float32)
    levels = np.empty((len(frames), WINDOW // 2 + 1), np.float32)
    for start in range(0, len(frames), 512):
        np.abs(scipy.fft.rfft(frames[start : start + 512] * window), out=levels[start : start + 512])
    levels += 1e-5
    return np.log(levels, out=levels)


def _nearby_minimum(bands: np.ndarray) -> np.ndarray:
    """Each band's lowest level within a second of each frame. Every pass doubles the reach."""
    lowest = np.pad(bands, ((64, 63), (0, 0)), constant_values=np.inf)
    for reach in (1, 2, 4, 8, 16, 32, 64):
        lowest = np.minimum(lowest[:-reach], lowest[reach:])
    return lowest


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
