"""Altered copies as if recorded elsewhere: in a room, on a telephone line, or amid a din. All are synthetic.

Each also has another speed and another microphone, since an encoder's features are too slow to extract
for a copy of every kind.
"""

import io

import numpy as np
import soundfile
import soxr

from emorec.features.augment import _filtered, speed, telephone
from emorec.features.base import Speech

RT60_SECONDS = (0.2, 0.9)
DIRECT_TO_REVERBERANT_DB = (-8.0, 8.0)
SNR_DB = (3.0, 20.0)
MICROPHONE_DB = 4.0  # The deviation of the response, octave by octave.
CODECS = ("GSM610", "ULAW", "G721_32")
LINE_RATE = 8000


def room(speech: Speech, rng: np.random.Generator) -> np.ndarray:
    """Convolves with the direct sound and a tail of decaying noise, whose treble dies sooner."""
    from scipy.signal import fftconvolve

    rt60 = rng.uniform(*RT60_SECONDS)
    seconds = np.arange(round(rt60 * speech.rate)) / speech.rate
    white = rng.standard_normal(len(seconds), dtype=np.float32)
    bass = _filtered(white, speech.rate, lambda hertz: 1 / (1 + (hertz / 2000) ** 2))
    decay = 10 ** (-3 * seconds / rt60)
    response = (bass * decay + (white - bass) * decay ** rng.uniform(1, 2)) * (seconds > 0.003)
    response *= 10 ** (-rng.uniform(*DIRECT_TO_REVERBERANT_DB) / 20) / np.linalg.norm(response)
    response[0] = 1
    return fftconvolve(_other_voice(speech, rng), response.astype(np.float32))


def line(speech: Speech, rng: np.random.Generator) -> np.ndarray:
    """Passes a telephone's band and one of its codecs."""
    narrow = telephone(Speech(_other_voice(speech, rng), speech.rate), rng)
    narrow = soxr.resample(narrow, speech.rate, LINE_RATE)
    coded = io.BytesIO()
    level = rng.uniform(0.1, 0.9) / np.abs(narrow).max()
    soundfile.write(coded, narrow * level, LINE_RATE, CODECS[rng.integers(len(CODECS))], format="WAV")
    decoded, _ = soundfile.read(io.BytesIO(coded.getvalue()), len(narrow), dtype="float32")
    return soxr.resample(decoded, LINE_RATE, speech.rate)


def din(speech: Speech, rng: np.random.Generator) -> np.ndarray:
    """Adds a mixture of noises that swell and fade, of notes, and of a murmur."""
    voice = _other_voice(speech, rng)
    sources = [make(speech, len(voice), rng) for make in (_gusts, _gusts, _notes, _murmur)]
    shares = rng.dirichlet(np.full(len(sources), 0.5))
    noise = sum(x * np.sqrt(share) / (x.std() + 1e-12) for x, share in zip(sources, shares))
    return (voice + noise * voice.std() * 10 ** (-rng.uniform(*SNR_DB) / 20)).astype(np.float32)


def _other_voice(speech: Speech, rng: np.random.Generator) -> np.ndarray:
    return _coloured(speed(speech, rng), speech.rate, rng.normal(0, MICROPHONE_DB, 8))


def _coloured(samples: np.ndarray, rate: int, decibels: np.ndarray) -> np.ndarray:
    """`decibels` is the gain at each octave from 62.5 Hz."""
    octaves = 62.5 * 2.0 ** np.arange(len(decibels))
    return _filtered(samples, rate, lambda hertz: 10 ** (np.interp(hertz, octaves, decibels) / 20))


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
