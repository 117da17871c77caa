"""`corpus_ridge`: a linear classifier that is trained on several corpora, for use on others."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emorec.models.logistic import balancing_weights
from emorec.models.ridge import train_ridge
from emorec.stored import stored
from emorec.systems.base import Model, TrainingClips
from emorec.systems.ridge import FittedRidge


@stored
class CorpusRidge(Model):
    """Every corpus counts alike, however small, and within it every class."""

    name = "corpus_ridge"
    takes = "vector"
    regresses = True

    # Against the mean cost of a clip, not the sum: more clips of these corpora say no more about another.
    penalty: float = 0.0015

    def __post_init__(self) -> None:
        self.require_positive("penalty")

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> FittedRidge:
        costs = balancing_weights(clips.corpora * clips.classes + clips.labels)
        costs /= np.bincount(clips.labels, costs)[clips.labels] * clips.classes  # A corpus may lack a class.
        return FittedRidge(train_ridge(clips.inputs(), clips.values, costs, self.penalty))
