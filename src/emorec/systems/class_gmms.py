"""`ml` and `mmi`: a GMM for each class, trained generatively and then discriminatively."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from emorec.models.gmm import Gmm, clip_log_likelihoods
from emorec.models.mmi import MmiStats, accumulate_mmi, estimate_mmi
from emorec.stored import stored
from emorec.systems.base import Batch, Classifier, Model, Pass, Trainer, TrainingClips, in_batches
from emorec.systems.mixtures import EM_PASSES, ClassGmms
from emorec.work_log import log


@stored
class GmmPerClass(Classifier):
    gmms: tuple[Gmm, ...]

    def score(self, inputs: Iterable[np.ndarray]) -> np.ndarray:
        """Log-likelihoods per frame. A clip with no frames gives no evidence."""
        return np.hstack(
            [
                [clip_log_likelihoods(gmm, frames, lengths) / np.maximum(lengths, 1) for gmm in self.gmms]
                for frames, lengths in in_batches(inputs)
            ]
        ).T

    def facts(self) -> dict[str, float]:
        return {"components": min(len(gmm.weights) for gmm in self.gmms)}


@stored
class Ml(Model):
    name = "ml"
    takes = "frames"

    components: int = 64
    passes: int = EM_PASSES

    def __post_init__(self) -> None:
        self.require_positive("components", "passes")

    def needs(self) -> tuple[Trainer, ...]:
        return (ClassGmms(self.components, self.passes),)

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> Any:
        return GmmPerClass(needed[0].models)


@stored
class MmiPass(Pass):
    """The usual D does not promise a rise. A step that lowers the objective is dropped, and D doubled."""

    trial: tuple[Gmm, ...]
    class_weights: np.ndarray
    scale: float
    iterations: int
    done: int = 0
    caution: float = 1.0
    best: tuple[tuple[Gmm, ...], MmiStats] | None = None

    def accumulate(self, batch: Batch) -> MmiStats:
        weights = self.class_weights[batch.labels]
        return accumulate_mmi(self.trial, batch.frames, batch.lengths, batch.labels, weights, self.scale)

    def estimate(self, stats: MmiStats) -> MmiPass | GmmPerClass:
        gmms, caution = self.trial, self.caution
        if self.best and stats.objective <= self.best[1].objective:
            log.info("a step to %.5f is dropped, and D doubled", stats.objective)
            (gmms, stats), caution = self.best, 2 * caution
        log.info("pass %d: MMI objective %.5f", self.done, stats.objective)
        if self.done == self.iterations:
            return GmmPerClass(gmms)
        trial = tuple(estimate_mmi(*each, caution) for each in zip(gmms, stats.numerator, stats.denominator))
        return dataclasses.replace(self, trial=trial, done=self.done + 1, caution=caution, best=(gmms, stats))


@stored
class Mmi(Ml):
    name = "mmi"

    iterations: int = 10
    scale: float = 1.0  # Of the mean log-likelihood per frame, in the class posteriors.

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("iterations", "scale")

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> MmiPass:
        weights = 1 / (clips.classes * np.bincount(clips.labels))
        return MmiPass(needed[0].models, weights, self.scale, self.iterations)
