"""The one front end: channels, rate, offset, sounds that are not speech, silence at the ends, and level."""

import numpy as np
import soxr

from emorec.errors import AudioError, NoSpeechError
from emorec.features.activity import BLOCKS_PER_SECOND, active_blocks, block_power
from emorec.features.base import Speech
from emorec.features.speech_detector import find_sounds
from emorec.features.transients import transients

MIN_SECONDS = 0.1
TARGET_RMS = 0.05  # -26 dB below full scale, the usual level of active speech.
MARGIN_BLOCKS = 5
MIN_SPEECH_SECONDS = 0.08
POLARITY_BLOCK, POLARITY_SHARE = 256, 0.8


def prepare(samples: np.ndarray, rate: int, target_rate: int = 16000) -> Speech:
    """Float samples, (n,) or (n, channels), as the speech that every feature set takes."""
    if len(samples) < MIN_SECONDS * rate:
        raise AudioError(f"too short: {len(samples) / rate:.3f} s, and the minimum is {MIN_SECONDS} s")
    mono = _centred(_without_padding(to_mono(samples)), rate)
    if rate != target_rate:
        mono = soxr.resample(mono, rate, target_rate)
    mono = _without(mono, transients(mono, target_rate), target_rate)
    sounds = find_sounds(mono, target_rate)
    if not sounds.speech.any():
        raise NoSpeechError("no speech: only other sounds")
    other = np.repeat(sounds.other, target_rate // BLOCKS_PER_SECOND)
    return trimmed_and_levelled(_without(mono, other, target_rate), target_rate)


def trimmed_and_levelled(mono: np.ndarray, rate: int) -> Speech:
    """The front end's last step, which is all that an altered copy of prepared speech needs."""
    hop = rate // BLOCKS_PER_SECOND
    power = block_power(mono, hop)
    active = np.flatnonzero(active_blocks(power))
    first, last = (active[0], active[-1] + 1) if len(active) else (0, 0)
    if (last - first) * hop < MIN_SPEECH_SECONDS * rate:
        raise NoSpeechError("no speech: silence")
    kept = mono[max(first - MARGIN_BLOCKS, 0) * hop : (last + MARGIN_BLOCKS) * hop]
    return Speech(kept * np.float32(TARGET_RMS / np.sqrt(power[active].mean())), rate)


def to_mono(samples: np.ndarray) -> np.ndarray:
    """The mean of the channels, each turned to the loudest one's polarity so that none cancels."""
    samples = np.asarray(samples, dtype=np.float32)
    if samples.ndim == 1 or samples.shape[1] == 1:
        return samples.reshape(-1)
    size = min(POLARITY_BLOCK, len(samples))
    blocks = samples[: len(samples) // size * size].reshape(-1, size, samples.shape[1]).astype(float)
    blocks -= blocks.mean(axis=1, keepdims=True)
    each = blocks.transpose(0, 2, 1) @ blocks
    power = np.trace(each, axis1=1, axis2=2)
    if not power.any():
        return samples.mean(axis=1)
    # The loudest blocks get equal votes, so that a knock cannot outvote the speech.
    products = np.tensordot(1 / np.maximum(power, np.quantile(power[power > 0], POLARITY_SHARE)), each, 1)
    polarity = np.where(products[np.argmax(np.diag(products))] < 0, -1, 1)
    return samples @ (polarity / len(polarity)).astype(np.float32)


def _centred(mono: np.ndarray, rate: int) -> np.ndarray:
    if len(mono) < MIN_SPEECH_SECONDS * rate:
        raise NoSpeechError("no speech: silence")
    mono = mono - mono.mean(dtype=np.float32)
    # Float files come at any scale, and squaring the extremes would overflow or vanish.
    mono /= max(mono.max(), -mono.min(), np.finfo(np.float32).tiny)
    return mono


def _without(mono: np.ndarray, unwanted: np.ndarray, rate: int) -> np.ndarray:
    """Cuts samples out. That moves fewer labels than muting them, which would leave a pause."""
    if not unwanted.any():
        return mono
    kept = mono[: len(unwanted)][~unwanted]
    return _centred(_without_padding(kept), rate)


def _without_padding(samples: np.ndarray) -> np.ndarray:
    """Cuts exact zeros from both ends, so that padding cannot move the offset or the frame grid."""
    if len(samples) and samples[0] and samples[-1]:
        return samples
    sounding = samples != 0
    if not sounding.any():
        return samples[:0]
    return samples[sounding.argmax() : len(samples) - sounding[::-1].argmax()]
