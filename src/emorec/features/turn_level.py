"""Vlasenko et al.'s 1,406 turn-level features: 19 functionals of 37 contours and their deltas."""

import numpy as np

from emorec.features import contours, functionals, temporal
from emorec.features.base import FeatureSet, Speech
from emorec.stored import stored


@stored
class TurnLevel(FeatureSet):
    """egs/emodb/DEFINITIONS.md defines every column."""

    name = "turn_level"
    yields = "vector"

    def extract(self, speech: Speech) -> np.ndarray:
        statics = speech.shared(contours.contours)
        return functionals.functionals(smoothed(np.hstack([statics, temporal.delta(statics)]))).ravel()

    def column_names(self) -> list[str]:
        tracks = temporal.with_deltas(contours.NAMES, 1)
        return [f"{track}_{functional}" for track in tracks for functional in functionals.NAMES]


def smoothed(tracks: np.ndarray) -> np.ndarray:
    """The moving average of (frames, contours) over three frames, with the end frames repeated."""
    padded = np.concatenate([tracks[:1], tracks, tracks[-1:]])
    return (padded[:-2] + padded[1:-1] + padded[2:]) / 3
