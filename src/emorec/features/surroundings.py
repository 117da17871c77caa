"""Synthetic surroundings for a clip: a microphone, a room, a codec, a din, or a studio's quiet."""

import io
from collections.abc import Callable

import numpy as np
import soundfile
import soxr

from emorec.features.base import Speech

RT60_SECONDS = (0.2, 0.9)
DIRECT_TO_REVERBERANT_DB = (-8.0, 8.0)
SNR_DB = (3.0, 20.0)
SUPPRESSION_DB = (15.0, 35.0)
MICROPHONE_DB = 4.0  # The deviation of the response, octave by octave.
CODECS = ("GSM610", "ULAW", "G721_32")
LINE_RATE = 8000


def room(speech: Speech, rng: np.random.Generator) -> np.ndarray:
    """Convolves with the direct sound and a tail of decaying noise, whose treble dies sooner."""
    import scipy.fft  # Not scipy.signal, which takes most of a second to import.

    rt60 = rng.uniform(*RT60_SECONDS)
    seconds = np.arange(round(rt60 * speech.rate)) / speech.rate
    white = rng.standard_normal(len(seconds), dtype=np.float32)
    bass = filtered(white, speech.rate, lambda hertz: 1 / (1 + (hertz / 2000) ** 2))
    decay = 10 ** (-3 * seconds / rt60)
    response = (bass * decay + (white - bass) * decay ** rng.uniform(1, 2)) * (seconds > 0.003)
    response *= 10 ** (-rng.uniform(*DIRECT_TO_REVERBERANT_DB) / 20) / np.linalg.norm(response)
    response[0] = 1
    length = len(speech.samples) + len(response) - 1
    size = scipy.fft.next_fast_len(length, real=True)
    spectra = (scipy.fft.rfft(x, size) for x in (speech.samples, response.astype(np.float32)))
    return scipy.fft.irfft(np.multiply(*spectra), size)[:length]


def codec(speech: Speech, rng: np.random.Generator) -> np.ndarray:
    """Passes one of a telephone's codecs."""
    narrow = soxr.resample(speech.samples, speech.rate, LINE_RATE)
    coded = io.BytesIO()
    level = rng.uniform(0.1, 0.9) / np.abs(narrow).max()
    soundfile.write(coded, narrow * level, LINE_RATE, CODECS[rng.integers(len(CODECS))], format="WAV")
    decoded, _ = soundfile.read(io.BytesIO(coded.getvalue()), len(narrow), dtype="float32")
    return soxr.resample(decoded, LINE_RATE, speech.rate)


def din(speech: Speech, rng: np.random.Generator) -> np.ndarray:
    """Adds a mixture of noises that swell and fade, of notes, and of a murmur."""
    voice = speech.samples
    sources = [make(speech, len(voice), rng) for make in (_gusts, _gusts, _notes, _murmur)]
    shares = rng.dirichlet(np.full(len(sources), 0.5))
    noise = sum(x * np.sqrt(share) / (x.std() + 1e-12) for x, share in zip(sources, shares))
    return (voice + noise * voice.std() * 10 ** (-rng.uniform(*SNR_DB) / 20)).astype(np.float32)


def studio(speech: Speech, rng: np.random.Generator) -> np.ndarray:
    """Suppresses noise and echoes. Without such copies, a quiet background passes for a loud voice."""
    from scipy.signal import istft, lfilter, stft

    voice, size = speech.samples, speech.rate * 32 // 1000
    spectra = stft(voice, nperseg=size, noverlap=size * 3 // 4)[2]
    power = lfilter([0.5], [1, -0.5], np.abs(spectra) ** 2) + 1e-20
    noise = np.quantile(power, 0.1, axis=1, keepdims=True) * rng.uniform(2, 6)
    echoes = lfilter([0, 0, 0, 0, 0.15], [1, -0.85], power) * rng.uniform(0.1, 0.5)
    gains = np.maximum(1 - (noise + echoes) / power, 10 ** (-rng.uniform(*SUPPRESSION_DB) / 20))
    return istft(spectra * gains, nperseg=size, noverlap=size * 3 // 4)[1][: len(voice)].astype(np.float32)


def microphone(speech: Speech, rng: np.random.Generator) -> np.ndarray:
    """Raises or lowers each octave."""
    return _coloured(speech.samples, speech.rate, rng.normal(0, MICROPHONE_DB, 8))


def filtered(samples: np.ndarray, rate: int, gain: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Through the zero-phase filter whose amplitude response is `gain(hertz)`."""
    import scipy.fft

    size = scipy.fft.next_fast_len(len(samples) + rate // 20, real=True)  # Room for the ringing.
    response = gain(np.fft.rfftfreq(size, 1 / rate)).astype(np.float32)
    return scipy.fft.irfft(scipy.fft.rfft(samples, size) * response, size)[: len(samples)]


def _coloured(samples: np.ndarray, rate: int, decibels: np.ndarray) -> np.ndarray:
    """`decibels` is the gain at each octave from 62.5 Hz."""
    octaves = 62.5 * 2.0 ** np.arange(len(decibels))
    return filtered(samples, rate, lambda hertz: 10 ** (np.interp(hertz, octaves, decibels) / 20))


def _gusts(speech: Speech, length: int, rng: np.random.Generator) -> np.ndarray:
    white = rng.standard_normal(length, dtype=np.float32)
    knots = rng.normal(0, rng.uniform(0, 8), 2 + round(rng.uniform(0, 12) * length / speech.rate))
    swell = 10 ** (np.interp(np.linspace(0, len(knots) - 1, length), np.arange(len(knots)), knots) / 20)
    return swell * _coloured(white, speech.rate, np.cumsum(rng.normal(-3, 5, 8)))


def _notes(speech: Speech, length: int, rng: np.random.Generator) -> np.ndarray:
    notes = np.zeros(length, np.float32)
    for start in rng.integers(-speech.rate, length, 4 + 4 * length // speech.rate):
        span = notes[max(start, 0) : max(start + speech.rate, 0)]
        seconds = np.arange(len(span), dtype=np.float32) / speech.rate
        phase = 2 * np.pi * 60 * 2 ** rng.uniform(0, 3.3) * seconds
        span += np.exp(-rng.uniform(0, 8) * seconds) * sum(
            rng.random() / n * np.sin(n * phase) for n in range(1, 7)
        )
    return notes


def _murmur(speech: Speech, length: int, rng: np.random.Generator) -> np.ndarray:
    """The clip backwards at many speeds at once, which stands in for a crowd."""
    voices = (soxr.resample(speech.samples[::-1], int(rng.integers(70, 140)), 100, "LQ") for _ in range(6))
    return np.sum([np.resize(np.roll(x, rng.integers(len(x))), length) for x in voices], axis=0)
