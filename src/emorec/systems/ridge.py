"""`ridge`: a class-balanced linear classifier for long vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emorec.models.logistic import balancing_weights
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

    penalty: float = 0.5  # Multiplied by the number of columns, so that one range suits every feature set.

    def __post_init__(self) -> None:
        self.require_positive("penalty")

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> FittedRidge:
        return FittedRidge(
            balanced_ridge(
                clips.inputs(), clips.labels, clips.classes, int(clips.copies.max()) + 1, self.penalty
            )
        )


def balanced_ridge(
    vectors: np.ndarray, labels: np.ndarray, classes: int, copies: int, penalty: float
) -> LinearScorer:
    # A clip and its copies count as one clip together: copies bring no new evidence.
    costs = balancing_weights(labels) / copies
    return train_ridge(vectors, np.eye(classes)[labels], costs, penalty)
