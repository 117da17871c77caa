"""The one front end: channels, rate, offset, sounds that are not speech, silence at the ends, and level."""

import numpy as np
import soxr

from emorec.errors import AudioError, NoSpeechError
from emorec.features.activity import BLOCKS_PER_SECOND, FLAT, active_blocks, block_power, runs, widened
from emorec.features.base import Speech
from emorec.features.fourier import power_spectra
from emorec.features.repair import repaired
from emorec.features.spectrum import window
from emorec.features.speech_detector import find_sounds
from emorec.features.transients import transients

MIN_SECONDS = 0.1
TARGET_RMS = 0.05  # -26 dB below full scale, the usual level of active speech.
MARGIN_BLOCKS = 5
RING_BLOCKS = 5  # The faint end of a sound may outlast its cut by this much.
MIN_SPEECH_SECONDS = 0.08
MIN_FLUCTUATION_DB = 6.0  # Steady noise of any colour gives about 4; speech gives 10 to 40.
POLARITY_BLOCK, POLARITY_SHARE = 256, 0.8


def prepare(samples: np.ndarray, rate: int, target_rate: int = 16000, intact: bool = False) -> Speech:
    """Float samples, (n,) or (n, channels), as the speech that every feature set takes.

    A clip that was `intact` once need not be searched for other sounds again, which is most of the work.
    """
    if len(samples) < MIN_SECONDS * rate:
        raise AudioError(f"too short: {len(samples) / rate:.3f} s, and the minimum is {MIN_SECONDS} s")
    mono = _centred(_without_padding(to_mono(samples)), rate)
    # Speech is found in the clip's own band, so that the verdict is the same for every target rate.
    own_rate = 8000 if rate <= 8000 else 16000
    mono = _resampled(mono, rate, own_rate)
    kept = mono if intact else _only_speech(mono, own_rate)
    speech = trimmed_and_levelled(_resampled(kept, own_rate, target_rate), target_rate)
    return Speech(speech.samples, speech.rate, intact=kept is mono)


def trimmed_and_levelled(mono: np.ndarray, rate: int) -> Speech:
    """The front end's last step, which is all that an augmented copy of prepared speech needs."""
    hop = rate // BLOCKS_PER_SECOND
    power = block_power(mono, hop)
    active = np.flatnonzero(active_blocks(power))
    first, last = (active[0], active[-1] + 1) if len(active) else (0, 0)
    if (last - first) * hop < MIN_SPEECH_SECONDS * rate:
        raise NoSpeechError("no speech: silence")
    if not _fluctuates(mono[first * hop : last * hop], rate):  # Mains hum deceives the detector.
        raise NoSpeechError("no speech: a steady sound")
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


def _resampled(mono: np.ndarray, rate: int, target_rate: int) -> np.ndarray:
    return mono if rate == target_rate else soxr.resample(mono, rate, target_rate)


def _centred(mono: np.ndarray, rate: int) -> np.ndarray:
    if len(mono) < MIN_SPEECH_SECONDS * rate:
        raise NoSpeechError("no speech: silence")
    mono = mono - mono.mean(dtype=np.float32)
    # Float files come at any scale, and squaring the extremes would overflow or vanish.
    mono /= max(mono.max(), -mono.min(), np.finfo(np.float32).tiny)
    return mono


def _only_speech(mono: np.ndarray, rate: int) -> np.ndarray:
    """Repairs the speech under transients, and cuts out other sounds. Muting them would leave a pause."""
    hop, marked = rate // BLOCKS_PER_SECOND, transients(mono, rate)
    spans, unwanted = runs(marked), marked.copy()
    for start, end in spans:  # In whole blocks, so that a cut does not move the frames after it.
        unwanted[end : end + (start - end) % hop] = True
    rest = mono[~unwanted] if len(spans) else mono
    speech, other = find_sounds(_centred(rest, rate) if len(spans) else rest, rate)
    if not speech.any():
        raise NoSpeechError("no speech: only other sounds")
    if not (len(spans) or other.any()):
        return mono
    kept, mended = np.flatnonzero(~unwanted), mono.copy()
    blocks = kept[: len(speech) * hop].reshape(-1, hop)
    first, last = np.flatnonzero(speech)[[0, -1]]
    for start, end in runs(unwanted):
        place = int(np.searchsorted(kept, start))
        block = place // hop
        if first - 1 <= block <= last + 1 and not other[max(block - 1, 0) : block + 2].any():
            unwanted[start:end] = False
            stop = start + np.flatnonzero(marked[start:end])[-1] + 1
            after = np.append(mono[stop:end], rest[place : place + rate])
            mended[start:stop] = repaired(rest[:place], mono[start:stop], after, rate)
    unwanted[blocks[other]] = True
    unwanted[blocks[-1, -1] + 1 :] |= other[-1]
    for part in (slice(blocks[first, 0]), slice(None, blocks[last, 0], -1)):
        unwanted[part][: _outside(mono[part], unwanted[part], hop)] = True
    return _centred(mended[~unwanted], rate)


def _outside(mono: np.ndarray, cut: np.ndarray, hop: int) -> int:
    """How many samples precede the recording: sounds that are cut, and digital silence behind them.

    That silence would pass for the noise floor, and move the frames.
    """
    flat = runs(np.abs(np.diff(mono)) < FLAT)
    padding, covered = flat[flat[:, 1] - flat[:, 0] >= hop // 4], widened(cut, hop, RING_BLOCKS * hop)
    for start, end in padding:
        covered[start : end + 1] = True
    reach = np.append(covered, False).argmin()
    last_cut = np.flatnonzero(cut[:reach]).max(initial=-1)
    ends = [end + 1 for _, end in padding if 0 <= last_cut <= end < reach]
    return ends[0] if ends else 0  # Later zeros are the recording's own.


def _without_padding(samples: np.ndarray) -> np.ndarray:
    """Cuts exact zeros from both ends, so that padding cannot move the offset or the frame grid."""
    if samples[0] and samples[-1]:
        return samples
    sounding = samples != 0
    if not sounding.any():
        return samples[:0]
    return samples[sounding.argmax() : len(samples) - sounding[::-1].argmax()]


def _fluctuates(samples: np.ndarray, rate: int) -> bool:
    """Whether some 500 Hz band below 4 kHz rises and falls more than steady noise does.

    Averaging the logarithms of a band's bins makes noise of every colour fluctuate alike.
    """
    length = rate * 32 // 1000
    if len(samples) < 3 * length:
        return False
    # A clear answer from the first half second saves analysing the rest.
    for part, needed in ((samples[: 16 * length], 2 * MIN_FLUCTUATION_DB), (samples, MIN_FLUCTUATION_DB)):
        power = power_spectra(part, length, window("hann", length))[:, 1:129]
        bands = 10 * np.log10(power + 1e-5 * power.max() + 1e-30).reshape(-1, 8, 16).mean(axis=2)
        smooth = np.sort(bands[:-2] + bands[1:-1] + bands[2:], axis=0) / 3
        outliers = len(smooth) // 20
        if (smooth[-1 - outliers] - smooth[outliers]).max() > needed:
            return True
    return False
