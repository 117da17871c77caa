"""Kockmann et al.'s syllable contours: duration, pitch and energy (DPE), and with cepstra (DPEC)."""

import numpy as np

from emorec.features import spectrum
from emorec.features.base import FeatureSet, Speech
from emorec.features.contours import log_energy_and_cepstra
from emorec.features.pitch import track_pitch
from emorec.features.syllables import find_syllables
from emorec.stored import stored

COEFFICIENTS = 6
CEPSTRA = 12


@stored
class Prosody(FeatureSet):
    """A row per pseudo-syllable: its length in frames, then six DCT coefficients of each contour."""

    name = "prosody"
    yields = "frames"

    cepstra: bool = False  # MFCC 1 to 12 follow pitch and energy: 85 columns in place of 13.

    def extract(self, speech: Speech) -> np.ndarray:
        syllables = speech.shared(find_syllables)
        spectral = speech.shared(log_energy_and_cepstra)[:, : 1 + CEPSTRA * self.cepstra]
        rows = np.empty((len(syllables), 1 + COEFFICIENTS * (1 + spectral.shape[1])), np.float32)
        if not syllables:
            return rows
        hertz = speech.shared(track_pitch).hertz
        voiced = hertz > 0
        semitones = 12 * np.log2(np.where(voiced, hertz, 1))
        tracks = np.column_stack([semitones, spectral])
        tracks -= tracks[voiced].mean(axis=0)
        for row, (start, _, stop) in zip(rows, syllables):
            row[0] = stop - start
            row[1:] = contour_shapes(tracks[start:stop][voiced[start:stop]]).ravel()
        return rows

    def column_names(self) -> list[str]:
        tracks = ["pitch", "energy", *(f"mfcc{n + 1}" for n in range(CEPSTRA * self.cepstra))]
        return ["duration", *(f"{track}_dct{n}" for track in tracks for n in range(COEFFICIENTS))]


def contour_shapes(tracks: np.ndarray) -> np.ndarray:
    """(contours, 6): the leading DCT-II coefficients of (frames, contours), over the root of `frames`.

    So the first is the mean, and a shape gives the same values however slowly it is spoken.
    """
    count = min(len(tracks), COEFFICIENTS)
    shapes = np.zeros((tracks.shape[1], COEFFICIENTS), np.float32)
    shapes[:, :count] = tracks.T @ spectrum.dct_matrix(len(tracks), count) / len(tracks) ** 0.5
    return shapes
