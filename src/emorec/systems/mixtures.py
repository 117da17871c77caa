"""Growing GMMs by splitting, with EM at each size: the UBM, and a model per class."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emorec.errors import EmorecError
from emorec.io.kaldi_gmm import read_diag_gmm
from emorec.models.gmm import Gmm, accumulate, estimate, split
from emorec.stored import stored
from emorec.systems.base import Batch, Pass, Trainer, TrainingClips
from emorec.work_log import log

EM_PASSES = 5  # After each split.


@stored
class PerModel:
    """Statistics for each model, which add model by model."""

    items: tuple[Any, ...]

    def __add__(self, other: PerModel) -> PerModel:
        return PerModel(tuple(a + b for a, b in zip(self.items, other.items)))


@stored
class Mixtures:
    models: tuple[Any, ...]
    size: int  # The components asked for. A model with few frames has fewer.
    frame_counts: np.ndarray  # (classes,)


@dataclasses.dataclass(frozen=True)
class Splitting(Trainer):
    """Trains a GMM for each class. Subclasses change what is trained, and keep the schedule."""

    components: int
    passes: int = EM_PASSES

    def continues(self, other: Trainer) -> bool:
        return (
            isinstance(other, Splitting)
            and other.components.bit_count() == 1
            and other.components < self.components
            and dataclasses.replace(other, components=self.components) == self
        )

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> Any:
        rows = self.rows(clips)
        return self.grown(needed[0], rows) if needed else Moments(self, clips.classes, rows)

    def grown(self, mixtures: Mixtures, rows: np.ndarray | None) -> Any:
        """The first pass at the next size, or `mixtures` if they are large enough."""
        if mixtures.size >= self.components:
            return mixtures
        size = min(2 * mixtures.size, self.components)
        return EmPass(self, Mixtures(self.split(mixtures, size), size, mixtures.frame_counts), 0, rows)

    def rows(self, clips: TrainingClips) -> np.ndarray | None:
        return None

    def start(self, gaussians: Mixtures, rows: np.ndarray | None) -> Any:
        """What follows a single Gaussian for each class."""
        return self.grown(gaussians, rows)

    def split(self, mixtures: Mixtures, size: int) -> tuple[Any, ...]:
        return tuple(split(gmm, size, count) for gmm, count in zip(mixtures.models, mixtures.frame_counts))

    def accumulate(self, state: EmPass, batch: Batch) -> list[Any]:
        return [accumulate(gmm, batch.frames_of(c)) for c, gmm in enumerate(state.mixtures.models)]

    def estimate(self, model: Any, stats: Any) -> Any:
        return estimate(model, stats)


@stored
class Moments(Pass):
    """Each class's frame count, mean and variance, before there is any model."""

    trainer: Splitting
    classes: int
    rows: np.ndarray | None = None

    def accumulate(self, batch: Batch) -> PerModel:
        standard = Gmm.standard(batch.frames.shape[1])
        return PerModel(tuple(accumulate(standard, batch.frames_of(c)) for c in range(self.classes)))

    def estimate(self, stats: PerModel) -> Any:
        dimension, counts = stats.items[0].first.shape[1], np.array([s.counts.sum() for s in stats.items])
        log.info("%.0f frames of %d dimensions, in %d classes", counts.sum(), dimension, self.classes)
        gaussians = tuple(estimate(Gmm.standard(dimension), moments) for moments in stats.items)
        return self.trainer.start(Mixtures(gaussians, 1, counts), self.rows)


@stored
class EmPass(Pass):
    trainer: Splitting
    mixtures: Mixtures
    done: int  # Passes at this size.
    rows: np.ndarray | None = None

    def accumulate(self, batch: Batch) -> PerModel:
        return PerModel(tuple(self.trainer.accumulate(self, batch)))

    def estimate(self, stats: PerModel) -> Any:
        old = self.mixtures
        likelihood = sum(s.log_likelihood for s in stats.items) / old.frame_counts.sum()
        log.info("%d components, pass %d: log-likelihood per frame %.5f", old.size, self.done + 1, likelihood)
        new = dataclasses.replace(old, models=tuple(map(self.trainer.estimate, old.models, stats.items)))
        if self.done + 1 < self.trainer.passes:
            return EmPass(self.trainer, new, self.done + 1, self.rows)
        return self.trainer.grown(new, self.rows)


@stored
class ClassGmms(Splitting):
    name = "class_gmms"
    stage = 5


@stored
class Ubm(Splitting):
    """The class-balanced universal background model."""

    name = "ubm"
    clips_per_class: int = 500  # As in Kockmann et al., section 5.3.

    def rows(self, clips: TrainingClips) -> np.ndarray:
        members = [np.flatnonzero(clips.labels == c) for c in range(clips.classes)]
        spread = [
            m[np.linspace(0, len(m) - 1, min(len(m), self.clips_per_class), dtype=int)] for m in members
        ]
        return np.sort(np.concatenate(spread))

    def start(self, gaussians: Mixtures, rows: np.ndarray | None) -> Any:
        """The classes' Gaussians pooled into one, with equal weights."""
        heard = [gmm for gmm, count in zip(gaussians.models, gaussians.frame_counts) if count]
        means = np.mean([gmm.means for gmm in heard], axis=0)
        variances = np.mean([gmm.variances + (gmm.means - means) ** 2 for gmm in heard], axis=0)
        return self.grown(Mixtures((Gmm(np.ones(1), means, variances),), 1, gaussians.frame_counts), rows)

    def split(self, mixtures: Mixtures, size: int) -> tuple[Gmm]:
        return (split(mixtures.models[0], size, mixtures.frame_counts.sum()),)

    def accumulate(self, state: EmPass, batch: Batch) -> list[Any]:
        counts = state.mixtures.frame_counts
        weights = counts.mean() / np.maximum(counts, 1)
        return [accumulate(state.mixtures.models[0], batch.frames, weights[batch.frame_labels])]


@stored
class ImportedUbm(Trainer):
    """A UBM from a file in Kaldi's DiagGMM format."""

    name = "imported_ubm"
    ubm_file: str

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> Mixtures:
        gmm = Gmm(*read_diag_gmm(Path(self.ubm_file)))
        theirs, ours = gmm.means.shape[1], next(clips.batches(None)).frames.shape[1]
        if theirs != ours:
            raise EmorecError(
                f"{self.ubm_file}: the UBM has {theirs} dimensions, but the features have {ours}"
            )
        return Mixtures((gmm,), len(gmm.weights), np.zeros(clips.classes))
