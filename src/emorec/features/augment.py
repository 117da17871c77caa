"""Augmented copies of training clips, so that a model has met noise and narrow channels before use."""

import zlib
from collections.abc import Callable

import numpy as np
import soxr

from emorec.errors import AudioError
from emorec.features import surroundings
from emorec.features.base import Speech
from emorec.features.front_end import TARGET_RMS, trimmed_and_levelled
from emorec.features.surroundings import filtered

SNR_DB = (10.0, 30.0)
NOISE_SLOPE_DB_PER_OCTAVE = (-6.0, 2.0)  # From brown noise, through pink and white, to a hiss.
LOW_EDGE_HZ = (100.0, 450.0)
HIGH_EDGE_HZ = (3000.0, 4200.0)
FILTER_ORDERS = (4, 24)
SPEED_PERCENT = (87, 115)

Augmentation = Callable[[Speech, np.random.Generator], np.ndarray]


def noise(speech: Speech, rng: np.random.Generator) -> np.ndarray:
    """Adds steady noise of a random colour and level."""
    exponent = rng.uniform(*NOISE_SLOPE_DB_PER_OCTAVE) / (20 * np.log10(2))
    white = rng.standard_normal(len(speech.samples), dtype=np.float32)
    coloured = filtered(white, speech.rate, lambda hertz: np.maximum(hertz, 100) ** exponent)
    level = TARGET_RMS * 10 ** (-rng.uniform(*SNR_DB) / 20)
    return speech.samples + coloured * np.float32(level / coloured.std())


def telephone(speech: Speech, rng: np.random.Generator) -> np.ndarray:
    """Passes a band like a telephone's, with random edges of random steepness."""
    low, high = rng.uniform(*LOW_EDGE_HZ), rng.uniform(*HIGH_EDGE_HZ)
    low_order, high_order = rng.uniform(*FILTER_ORDERS, size=2)

    def butterworth(hertz: np.ndarray) -> np.ndarray:
        below, above = (low / np.maximum(hertz, 1)) ** low_order, (hertz / high) ** high_order
        return 1 / np.sqrt((1 + below**2) * (1 + above**2))

    return filtered(speech.samples, speech.rate, butterworth)


def speed(speech: Speech, rng: np.random.Generator) -> np.ndarray:
    """Plays the clip faster or slower, which moves pitch and formants as another speaker would."""
    return soxr.resample(speech.samples, int(rng.integers(*SPEED_PERCENT, endpoint=True)), 100)


def mixed(speech: Speech, rng: np.random.Generator) -> np.ndarray:
    """Another speed, then noise or a telephone band: one copy, for features that are slow to extract."""
    channel = noise if rng.random() < 0.5 else telephone
    return channel(Speech(speed(speech, rng), speech.rate), rng)


def _elsewhere(*steps: Augmentation) -> Augmentation:
    """Another speed and another microphone, and then `steps`, so that one copy teaches several things."""

    def altered(speech: Speech, rng: np.random.Generator) -> np.ndarray:
        for step in (speed, surroundings.microphone, *steps):
            speech = Speech(step(speech, rng), speech.rate)
        return speech.samples

    return altered


AUGMENTATIONS: dict[str, Augmentation] = {
    "noise": noise,
    "telephone": telephone,
    "speed": speed,
    "mixed": mixed,
    "room": _elsewhere(surroundings.room),
    "line": _elsewhere(telephone, surroundings.codec),
    "din": _elsewhere(surroundings.din),
    "studio": _elsewhere(surroundings.studio),
}


def augmented(speech: Speech, name: str) -> Speech:
    """The same copy for the same samples and name; the clip itself if the copy holds no speech."""
    rng = np.random.default_rng([zlib.crc32(speech.samples.tobytes()), zlib.crc32(name.encode())])
    copy = AUGMENTATIONS[name](speech, rng)
    try:
        return trimmed_and_levelled(copy - copy.mean(), speech.rate)
    except AudioError:
        return speech
