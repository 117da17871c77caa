"""Contours of pitch, voice quality, loudness and spectral balance that bear noise and narrow channels."""

from collections.abc import Iterable

import numpy as np

from emorec.errors import EmorecError
from emorec.features.base import FeatureSet, Speech
from emorec.features.log_spectrum import floored_bands
from emorec.features.pitch import track_pitch
from emorec.features.spectrum import dct_matrix
from emorec.features.temporal import delta, with_deltas
from emorec.stored import stored

BANDS = 40
FLOOR_DB = 35.0
CEPSTRA = 14
REGIONS = 10
LOUDNESS_EXPONENT = 0.3
UNVOICED_OCTAVE = 7.0  # The pitch given to a clip with no voiced frame: 128 Hz.
NAMES = (
    "pitch",
    "relative_pitch",
    "periodicity",
    "harmonicity",
    "energy",
    "loudness",
    "flux",
    "relative_flux",
    "centroid",
    "spread",
    "entropy",
    "flatness",
    *(f"c{n}" for n in range(CEPSTRA)),
    *(f"share{n}" for n in range(REGIONS)),
)
AS_FRAMES = ("pitch", "relative_pitch", "periodicity", "energy", "flux", *(f"c{n}" for n in range(1, 9)))


@stored
class Descriptors(FeatureSet):
    """The descriptors of AS_FRAMES, their deltas, and the deltas of those."""

    name = "descriptors"
    yields = "frames"

    subsample: int = 1  # Keeps every nth frame.

    def __post_init__(self) -> None:
        if self.subsample < 1:
            raise EmorecError("subsample must be positive")

    def extract(self, speech: Speech) -> np.ndarray:
        return np.concatenate(named_descriptors(speech, AS_FRAMES)[:, :: self.subsample], axis=1)

    def column_names(self) -> list[str]:
        return with_deltas(AS_FRAMES, 2)


def named_descriptors(speech: Speech, names: Iterable[str]) -> np.ndarray:
    """(3, frames, names)."""
    return speech.shared(descriptors)[:, :, [NAMES.index(name) for name in names]]


def descriptors(speech: Speech) -> np.ndarray:
    """(3, frames, 36) float32: the contours of NAMES, their deltas, and the deltas of those.

    Pitch is in octaves, and runs straight across unvoiced frames. Call it as `speech.shared(descriptors)`.
    """
    pitch = speech.shared(track_pitch)
    voiced = np.flatnonzero(pitch.hertz)
    known = np.log2(pitch.hertz[voiced]) if len(voiced) else np.array([UNVOICED_OCTAVE])
    octaves = np.interp(np.arange(len(pitch.hertz)), voiced if len(voiced) else [0], known)

    power = floored_bands(speech, BANDS, FLOOR_DB)
    log_power, total = np.log(power), power.sum(axis=1)
    energy, shares = np.log(total), power / total[:, None]
    band_loudness = np.exp(LOUDNESS_EXPONENT * log_power)
    loudness, flux = band_loudness.sum(axis=1), np.abs(delta(band_loudness)).sum(axis=1)
    bands = np.arange(BANDS, dtype=np.float32)
    centroid = shares @ bands
    columns = [
        octaves,
        octaves - np.median(known),
        pitch.periodicity,
        -np.log(1.001 - pitch.periodicity),
        energy,
        loudness,
        flux,
        flux / loudness,
        centroid,
        np.sqrt(np.maximum(shares @ bands**2 - centroid**2, 0)),
        energy - (shares * log_power).sum(axis=1),
        log_power.mean(axis=1) - energy,
        log_power @ dct_matrix(BANDS, CEPSTRA),
        np.log(shares.reshape(len(shares), REGIONS, -1).sum(axis=2)),
    ]
    contours = np.column_stack(columns).astype(np.float32)
    slopes = delta(contours)
    return np.stack([contours, slopes, delta(slopes)])
