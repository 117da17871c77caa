"""`supervector`: a ridge classifier over how far each clip moves the means and weights of a UBM."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from emorec.models.adaptation import supervectors
from emorec.models.gmm import Gmm
from emorec.models.ridge import LinearScorer, train_ridge
from emorec.stored import stored
from emorec.systems.base import Batch, Classifier, Model, Pass, Trainer, TrainingClips, in_batches
from emorec.systems.mixtures import Ubm

# The UBM only divides the space among kinds of sound, and a rough one does that as well.
UBM_PASSES = 2
UBM_CLIPS_PER_CLASS = 40


@stored
class Vectors:
    """A row for each clip. Kept in blocks, so that adding a batch copies nothing."""

    blocks: tuple[np.ndarray, ...]
    rows: tuple[np.ndarray, ...]

    def __add__(self, other: Vectors) -> Vectors:
        return Vectors(self.blocks + other.blocks, self.rows + other.rows)


@stored
class MapAdaptation:
    ubm: Gmm
    relevance_factor: float

    def vectors(self, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return supervectors(self.ubm, frames, lengths, self.relevance_factor)


@stored
class SupervectorRidge(Classifier):
    adaptation: MapAdaptation
    scorer: LinearScorer

    def score(self, inputs: Iterable[np.ndarray]) -> np.ndarray:
        return self.scorer.score(np.vstack([self.adaptation.vectors(*batch) for batch in in_batches(inputs)]))

    def facts(self) -> dict[str, float]:
        return {"components": len(self.adaptation.ubm.weights)}


@stored
class SupervectorPass(Pass):
    adaptation: MapAdaptation
    values: np.ndarray
    costs: np.ndarray
    penalty: float

    def accumulate(self, batch: Batch) -> Vectors:
        return Vectors((self.adaptation.vectors(batch.frames, batch.lengths),), (batch.rows,))

    def estimate(self, stats: Vectors) -> SupervectorRidge:
        vectors, rows = np.concatenate(stats.blocks), np.concatenate(stats.rows)
        return SupervectorRidge(
            self.adaptation, train_ridge(vectors, self.values[rows], self.costs[rows], self.penalty)
        )


@stored
class Supervector(Model):
    name = "supervector"
    takes = "frames"
    regresses = True

    components: int = 32
    passes: int = UBM_PASSES
    relevance_factor: float = 8.0
    penalty: float = 0.5  # As for `ridge`.

    def __post_init__(self) -> None:
        self.require_positive("components", "passes", "relevance_factor", "penalty")

    def needs(self) -> tuple[Trainer, ...]:
        return (Ubm(self.components, self.passes, UBM_CLIPS_PER_CLASS),)

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> SupervectorPass:
        adaptation = MapAdaptation(needed[0].models[0], self.relevance_factor)
        return SupervectorPass(adaptation, clips.values, clips.costs, self.penalty)
