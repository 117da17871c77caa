"""A distribution of raters' votes for each clip. It is learnt as it is, and measured by its majority."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from emorec.io.corpus import Utterance
from emorec.models.logistic import LogisticFusion
from emorec.stored import stored
from emorec.systems.targets.classes import Classes


@stored
class Votes(Classes):
    kind = "votes"

    def encode(self, clip: Utterance) -> str:
        votes = dict(clip.votes) or {clip.emotion: 1}
        return ",".join(f"{votes.get(name, 0):g}" for name in self.names)

    def decode(self, labels: Iterable[str]) -> np.ndarray:
        counts = np.array([label.split(",") for label in labels], float)
        return counts / counts.sum(axis=1, keepdims=True)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """A tie goes to the class that has fewer votes in all, and so needs the clip more."""
        return (labels - 1e-9 * labels.mean(axis=0)).argmax(axis=1)

    def regressands(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        seen, _, costs = super().regressands(self.strata(labels))
        return seen, labels[:, seen], costs

    def fuse(
        self, scores: np.ndarray, labels: np.ndarray, full_matrix: bool = False, shrinkage: float = 0
    ) -> LogisticFusion:
        """The posteriors are those of the majority's class, which is what they are measured against."""
        return super().fuse(scores, self.strata(labels), full_matrix, shrinkage)

    def loss(self, scores: np.ndarray, calibration: Any, labels: np.ndarray) -> float:
        return super().loss(scores, calibration, self.strata(labels))
