"""`ridge`: class-balanced least squares for long vectors, onto classes, votes or numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emorec.models.ridge import LinearScorer, train_ridge
from emorec.stored import stored
from emorec.systems.base import Classifier, Model, TrainingClips


@stored
class FittedRidge(Classifier):
    scorer: LinearScorer

    def score(self, inputs: np.ndarray) -> np.ndarray:
        return self.scorer.score(inputs)


@stored
class Ridge(Model):
    name = "ridge"
    takes = "vector"
    regresses = True

    penalty: float = 0.5  # Multiplied by the number of columns, so that one range suits every feature set.

    def __post_init__(self) -> None:
        self.require_positive("penalty")

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> FittedRidge:
        return FittedRidge(train_ridge(clips.inputs(), clips.values, clips.costs, self.penalty))
