"""`svm`: standardisation, optional feature selection and a linear SVM (Vlasenko et al., sections 3, 4)."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from emorec.models.cfs import select_features
from emorec.models.logistic import balancing_weights
from emorec.models.scaling import Scaler, fit_scaler
from emorec.models.svm import PairwiseSvm, train_svm
from emorec.stored import stored
from emorec.systems.base import Classifier, Model, Trainer, TrainingClips


@stored
class Selection(Trainer):
    name = "selection"
    stage = 5
    whole_corpus: bool

    def sees_whole_corpus(self) -> bool:
        return self.whole_corpus

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> np.ndarray:
        return select_features(clips.inputs(), clips.labels)


@stored
class ScaledSvm(Classifier):
    columns: np.ndarray | None
    scaler: Scaler
    svm: PairwiseSvm

    def score(self, inputs: np.ndarray) -> np.ndarray:
        return self.svm.score(self.scaler.apply(inputs if self.columns is None else inputs[:, self.columns]))

    def facts(self) -> dict[str, float]:
        return {} if self.columns is None else {"selected features": len(self.columns)}


@stored
class Svm(Model):
    name = "svm"
    takes = "vector"

    cost: float = 1.0  # Divided by the number of columns, so that one range suits every feature set.
    select: Literal["none", "cfs", "cfs_whole_corpus"] = "none"

    def __post_init__(self) -> None:
        self.require_positive("cost")

    def needs(self) -> tuple[Trainer, ...]:
        return () if self.select == "none" else (Selection(self.select == "cfs_whole_corpus"),)

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> ScaledSvm:
        columns = needed[0] if needed else None
        vectors = clips.inputs() if columns is None else clips.inputs()[:, columns]
        scaler = fit_scaler(vectors)
        costs = balancing_weights(clips.labels) * self.cost / vectors.shape[1]
        return ScaledSvm(columns, scaler, train_svm(scaler.apply(vectors), clips.labels, costs))
