"""Telling speech from tones, music and other sounds, in blocks of 10 ms."""

from typing import NamedTuple

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from emorec.features import activity, silero
from emorec.features.activity import BLOCKS_PER_SECOND, ratio, runs, runs_with, sliding_max, widened

# The network hears each stretch at one level, so that a loud sound cannot hide quiet speech.
PEAK_RMS, LEVEL_REACH_BLOCKS, MOST_GAIN_DB = 0.15, 40, 25.0
# A block is audible this far above the noise floor. That threshold is held within a range below the peak.
AUDIBLE_DB, SILENT_DB = 6.0, (-45.0, -25.0)
LEAD_IN_FRAMES, LEAD_OUT_FRAMES = 8, 2  # Of silence: the network needs some before a word, and answers late.
SLOWED = 0.65  # It misses screams, but not once they are played this slowly. Music gains nothing by it.
# Speech is a run of likely blocks, in which the mean probability over SURE_BLOCKS is somewhere sure.
LIKELY, SURE_BLOCKS = 0.5, 19
SURE, SURE_IN_BOTH = 0.975, 0.95
# Less is enough where the harmonics move, as those of a voice do and those of notes do not.
FAIR, FAIR_SLOWED, FAIR_IN_BOTH = 0.8, 0.6, 0.55
GOOD, GOOD_IN_BOTH, GOOD_SLOWED = 0.88, 0.7, 0.95
STEADY, STEADY_IF_GOOD, STEADY_REACH_BLOCKS = 0.55, 0.75, 75
# Beside speech, a sound of this mean probability has the benefit of the doubt: it may be a scream.
DOUBT, DOUBT_IF_STEADY, CRY_BLOCKS = 0.15, 0.6, 150
# No voice holds its level and its frequency as a beep does.
TONE_BLOCKS, TONE_RIPPLE_DB, TONE_EDGE_BLOCKS = 6, 0.2, 3
LATE_BLOCKS = 10  # The probability stays high this long after a word.
REACH_BLOCKS = 15  # Sound that is joined to speech belongs to it for this long.
# Breaths and the noises of the mouth stay with the speech: they are neither this loud nor this long.
LOUD_DB, LONG_BLOCKS = -18.0, 60
LOUD_IF_JOINED_DB, JOINED_BLOCKS = -12.0, 10
ABOVE_NOISE_DB = 12.0


class Sounds(NamedTuple):
    """Two masks over a signal's whole blocks. What is in neither is silence, steady noise or breath."""

    speech: np.ndarray
    other: np.ndarray


def find_sounds(samples: np.ndarray, rate: int) -> Sounds:
    """Where (n,) float32 samples without an offset hold speech, and, if they do, where other sounds."""
    hop = rate // BLOCKS_PER_SECOND
    power = activity.block_power(samples, hop)
    masks = np.zeros((2, len(power)), bool)
    if len(power) >= SURE_BLOCKS // 2 and power.any():
        power = activity.smoothed(power)
        blocks = samples[: len(power) * hop].reshape(-1, hop)
        probes = blocks.T[:: hop // 4].copy()
        recorded = np.ptp(probes, axis=0) > activity.FLAT  # Padding has no noise floor.
        noise = activity.noise_floor(power[recorded]) if recorded.any() else 0
        # The network is slow, so it is spared the silence and the steady noise at the ends.
        quiet = np.clip(noise * ratio(AUDIBLE_DB), *(power.max() * ratio(db) for db in SILENT_DB))
        audible = np.flatnonzero(power > quiet)
        first, last = max(audible[0] - REACH_BLOCKS, 0), min(audible[-1] + REACH_BLOCKS, len(power))
        part = samples[first * hop : last * hop]
        masks[:, first:last] = _heard(part, rate, power[first:last], noise)
    return Sounds(*masks)


def _heard(samples: np.ndarray, rate: int, power: np.ndarray, noise: float) -> Sounds:
    hop = rate // BLOCKS_PER_SECOND
    even = (samples.reshape(-1, hop) * _gains(power)[:, None]).reshape(-1)
    plain, sustained = _probabilities(even, hop, 1)
    tones = _plateaus(power)
    if tones.any():
        tones &= _plateaus(activity.smoothed(activity.block_power(np.diff(samples, prepend=samples[0]), hop)))
    sounds = _sounds(runs_with(plain > LIKELY, sustained > SURE), tones, power, noise)
    if sounds.speech.any() and not sounds.other.any():
        return sounds
    # Nothing is refused without a second hearing.
    slow, slow_sustained = _probabilities(even, hop, SLOWED)
    in_both = (sustained + slow_sustained) / 2
    either = np.maximum(plain, slow)
    likely = either > LIKELY
    heard = runs_with(likely, (sustained > SURE) | (in_both > SURE_IN_BOTH))
    fair = (sustained > FAIR) | (slow_sustained > FAIR_SLOWED) | (in_both > FAIR_IN_BOTH)
    for start, end in runs(runs_with(likely & ~heard, fair)):
        best = start + in_both[start:end].argmax()
        around = even[max(best - STEADY_REACH_BLOCKS, 0) * hop : (best + STEADY_REACH_BLOCKS) * hop]
        is_good = max(sustained[best], slow_sustained[best]) > GOOD and in_both[best] > GOOD_IN_BOTH
        is_good |= slow_sustained[start:end].max() > GOOD_SLOWED
        heard[start:end] = steadiness(around, rate) < (STEADY_IF_GOOD if is_good else STEADY)
    speech, other = _sounds(heard, tones, power, noise)
    for start, end in runs(other & ~widened(tones, TONE_EDGE_BLOCKS, TONE_EDGE_BLOCKS)):
        belief = either[start:end].mean()
        is_amid = end - start < CRY_BLOCKS and speech[:start].any() and speech[end:].any()
        if belief > DOUBT_IF_STEADY or (
            belief > DOUBT and (is_amid or steadiness(even[start * hop : end * hop], rate) < STEADY)
        ):
            speech[start:end], other[start:end] = True, False
    return Sounds(speech, other)


def steadiness(samples: np.ndarray, rate: int) -> float:
    """The correlation of the spectrum's fine structure, from 100 to 3,000 Hz, with itself 60 ms later."""
    length, hop, lag, smoothing = rate * 64 // 1000, rate // 50, 3, 17
    frames = sliding_window_view(np.pad(samples, length // 2 + 1), length)[::hop]
    roots = np.sqrt(np.abs(np.fft.rfft(frames * np.hanning(length))[:, 6:192]))
    mirrored = np.pad(roots, ((0, 0), (smoothing // 2, smoothing // 2)), "symmetric")
    fine = roots - sliding_window_view(mirrored, smoothing, axis=1).mean(axis=2)
    norms = np.linalg.norm(fine, axis=1)
    return float(np.sum(fine[lag:] * fine[:-lag]) / (norms[lag:] @ norms[:-lag] + 1e-20))


def _gains(power: np.ndarray) -> np.ndarray:
    nearby = sliding_max(power, 2 * LEVEL_REACH_BLOCKS + 1, LEVEL_REACH_BLOCKS, LEVEL_REACH_BLOCKS)
    return (PEAK_RMS / np.sqrt(np.maximum(nearby, power.max() * ratio(-MOST_GAIN_DB)))).astype(np.float32)


def _probabilities(samples: np.ndarray, hop: int, speed: float) -> tuple[np.ndarray, np.ndarray]:
    """Each block's probability of speech when played at `speed`, and its mean over SURE_BLOCKS."""
    blocks, rate = len(samples) // hop, hop * BLOCKS_PER_SECOND * speed
    if rate != silero.RATE:
        samples = soxr.resample(samples, rate, silero.RATE)
    lead_in, lead_out = (np.zeros(n * silero.HOP, np.float32) for n in (LEAD_IN_FRAMES, LEAD_OUT_FRAMES))
    frames = silero.speech_probabilities(np.concatenate([lead_in, samples, lead_out]))[LEAD_IN_FRAMES:]
    blocks_per_frame = speed * silero.HOP * BLOCKS_PER_SECOND / silero.RATE
    each = frames[(np.arange(int(len(frames) * blocks_per_frame)) / blocks_per_frame).astype(int)]
    means = np.convolve(each, np.ones(SURE_BLOCKS) / SURE_BLOCKS)[SURE_BLOCKS // 2 :]
    return each[:blocks], means[:blocks]


def _plateaus(power: np.ndarray) -> np.ndarray:
    most, least = (sign * sliding_max(sign * power, TONE_BLOCKS, 0, TONE_BLOCKS - 1) for sign in (1, -1))
    starts = most < least * ratio(TONE_RIPPLE_DB)
    starts[1 - TONE_BLOCKS :] = False
    return widened(starts, 0, TONE_BLOCKS - 1)


def _sounds(heard: np.ndarray, tones: np.ndarray, power: np.ndarray, noise: float) -> Sounds:
    """Fits what the network heard to the rises and falls of the power, and sorts what is left."""
    wide_tones = widened(tones, TONE_EDGE_BLOCKS, TONE_EDGE_BLOCKS)
    core = widened(heard, 0, -LATE_BLOCKS) & ~wide_tones
    if not core.any():
        return Sounds(heard & ~wide_tones, np.zeros_like(heard))
    peak = power[core].max()
    other = runs_with(wide_tones, tones & (power > peak * ratio(LOUD_DB)))  # A hum in the pauses stays.
    active = power > activity.threshold(peak, noise)
    joined = runs_with(active, core)
    speech = core | (joined & widened(heard, REACH_BLOCKS, REACH_BLOCKS - LATE_BLOCKS) & ~other)
    for start, end in runs(active & ~speech & ~other):
        top = power[start:end].max()
        if joined[start]:
            is_loud = top > peak * ratio(LOUD_IF_JOINED_DB) and end - start > JOINED_BLOCKS
        else:
            is_loud = top > peak * ratio(LOUD_DB)
        other[start:end] = top > noise * ratio(ABOVE_NOISE_DB) and (is_loud or end - start > LONG_BLOCKS)
    return Sounds(speech, other)
