"""`hmm`: a left-to-right HMM for each class (Vlasenko et al., section 2)."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from emorec.models.gmm import split
from emorec.models.hmm import Hmm, accumulate_hmm, align, estimate_hmm, even_alignment
from emorec.stored import stored
from emorec.systems.base import Batch, Classifier, Model, Trainer, TrainingClips
from emorec.systems.mixtures import EM_PASSES, EmPass, Mixtures, Splitting


@stored
class BaumWelch(Splitting):
    name = "class_hmms"
    stage = 5
    states: int = 3

    def start(self, gaussians: Mixtures, rows: np.ndarray | None) -> EmPass:
        hmms = tuple(Hmm((gmm,) * self.states, np.ones(self.states)) for gmm in gaussians.models)
        return EmPass(self, Mixtures(hmms, 1, gaussians.frame_counts), 0)

    def split(self, mixtures: Mixtures, size: int) -> tuple[Hmm, ...]:
        return tuple(
            Hmm(tuple(split(gmm, size, count / self.states) for gmm in hmm.states), hmm.stay)
            for hmm, count in zip(mixtures.models, mixtures.frame_counts)
        )

    def accumulate(self, state: EmPass, batch: Batch) -> list[Any]:
        stats, is_first = [], (state.mixtures.size, state.done) == (1, 0)
        for label, hmm in enumerate(state.mixtures.models):
            frames, lengths = batch.frames_of(label), batch.lengths[batch.labels == label]
            alignment = align(hmm, frames, lengths)
            if is_first:  # The states are all alike, and even shares of each clip set them apart.
                alignment = (*even_alignment(self.states, lengths)[:2], alignment[2])
            stats.append(accumulate_hmm(hmm, frames, alignment))
        return stats

    def estimate(self, model: Any, stats: Any) -> Hmm:
        return estimate_hmm(model, stats)


@stored
class HmmPerClass(Classifier):
    hmms: tuple[Hmm, ...]

    def score(self, inputs: Iterable[np.ndarray]) -> np.ndarray:
        """Log-likelihoods per frame. A clip with no frames gives no evidence."""
        return np.array(
            [[align(hmm, x, np.array([len(x)]))[2][0] / max(len(x), 1) for hmm in self.hmms] for x in inputs]
        )


@stored
class ClassHmms(Model):
    name = "hmm"
    takes = "frames"

    states: int = 3
    components: int = 16  # In each state.
    passes: int = EM_PASSES

    def __post_init__(self) -> None:
        self.require_positive("states", "components", "passes")

    def needs(self) -> tuple[Trainer, ...]:
        return (BaumWelch(self.components, self.passes, self.states),)

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> HmmPerClass:
        return HmmPerClass(needed[0].models)
