"""`fusion`: calibrated outputs from the scores of other systems."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emorec.errors import EmorecError
from emorec.stored import stored
from emorec.systems.base import Classifier, Model, TrainingClips


@stored
class Fused(Classifier):
    columns: np.ndarray
    fusion: Any

    def score(self, inputs: np.ndarray) -> np.ndarray:
        return self.fusion.score(inputs[..., self.columns])


@stored
class Fusion(Model):
    name = "fusion"
    takes = "scores"
    regresses = calibrates_itself = True

    full_matrix: bool = False  # Kockmann et al.'s equation 25. It needs thousands of clips.
    shrinkage: float = 0.0  # Towards equal weights, for systems of like accuracy. Numbers ignore it.

    def __post_init__(self) -> None:
        if self.shrinkage < 0:
            raise EmorecError(f"shrinkage is {self.shrinkage}, and cannot be negative")

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> Fused:
        scores = clips.inputs()[..., clips.columns]
        labels = clips.target.among(clips.given, clips.columns)
        return Fused(clips.columns, clips.target.fuse(scores, labels, self.full_matrix, self.shrinkage))
