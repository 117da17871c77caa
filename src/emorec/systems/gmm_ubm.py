"""`gmm_ubm` and `isv`: class means adapted from a UBM, without and with eigenchannels."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from emorec.models.adaptation import map_offsets, top_log_likelihoods, whitened
from emorec.models.eigenchannels import (
    accumulate_eigenchannels,
    compensated,
    estimate_eigenchannels,
    initial_eigenchannels,
)
from emorec.models.gmm import Gmm, accumulate
from emorec.stored import stored
from emorec.systems.base import Batch, Classifier, Model, Pass, Trainer, TrainingClips
from emorec.systems.mixtures import EM_PASSES, ImportedUbm, Ubm
from emorec.work_log import log

MAX_SESSIONS = 1024  # Beyond this, speakers share sessions, so that the statistics stay small.
EIGENCHANNEL_PASSES = 10


@stored
class SessionSums:
    """Statistics by session: one speaker's clips of one class. Only the sessions met are listed."""

    sessions: np.ndarray  # (S,) speaker * classes + class
    sums: np.ndarray  # (S, K, 1 + D) counts, then first-order sums.

    def __add__(self, other: SessionSums) -> SessionSums:
        sessions = np.union1d(self.sessions, other.sessions)
        sums = np.zeros((len(sessions), *self.sums.shape[1:]))
        for part in (self, other):
            sums[np.searchsorted(sessions, part.sessions)] += part.sums
        return SessionSums(sessions, sums)


@stored
class SessionPass(Pass):
    ubm: Gmm
    classes: int

    def accumulate(self, batch: Batch) -> SessionSums:
        by_clip = batch.speakers % max(MAX_SESSIONS // self.classes, 1) * self.classes + batch.labels
        sessions, by_frame = np.unique(by_clip), np.repeat(by_clip, batch.lengths)
        stats = (accumulate(self.ubm, batch.frames[by_frame == session]) for session in sessions)
        return SessionSums(sessions, np.array([np.column_stack([s.counts, s.first]) for s in stats]))

    def estimate(self, stats: SessionSums) -> SessionSums:
        log.info("%d sessions, %.0f frames", len(stats.sessions), stats.sums[..., 0].sum())
        return stats


@stored
class SessionStatistics(Trainer):
    """One pass over the training list, which serves MAP and eigenchannels of every rank."""

    name = "session_stats"

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> SessionPass:
        return SessionPass(needed[0].models[0], clips.classes)


@stored
class AdaptedGmms(Classifier):
    ubm: Gmm
    offsets: np.ndarray  # (classes, K, D)
    eigenchannels: np.ndarray | None  # (K, D, rank)
    top: int

    def score(self, inputs: Iterable[np.ndarray]) -> np.ndarray:
        """Log-likelihood ratios per frame against the UBM. A clip with no frames gives no evidence."""
        with_ubm = np.concatenate([self.offsets, np.zeros_like(self.offsets[:1])])
        scores = []
        for frames in inputs:
            if not len(frames):
                scores.append(np.zeros(len(self.offsets)))
                continue
            models = with_ubm
            if self.eigenchannels is not None:
                stats = accumulate(self.ubm, frames)
                first = whitened(self.ubm, stats.counts, stats.first)
                models = compensated(self.eigenchannels, with_ubm, stats.counts, first)
            likelihoods = top_log_likelihoods(self.ubm, models, frames, self.top)
            scores.append(likelihoods[:-1] - likelihoods[-1])
        return np.array(scores)

    def facts(self) -> dict[str, float]:
        return {"components": len(self.ubm.weights)}


@stored
class GmmUbm(Model):
    name = "gmm_ubm"
    takes = "frames"

    components: int = 64
    passes: int = EM_PASSES
    relevance_factor: float = 16.0
    top: int = 5
    ubm_file: str = ""  # A Kaldi DiagGMM to use in place of a UBM trained here.

    def __post_init__(self) -> None:
        self.require_positive("components", "passes", "relevance_factor", "top")

    def needs(self) -> tuple[Trainer, ...]:
        ubm = ImportedUbm(self.ubm_file) if self.ubm_file else Ubm(self.components, self.passes)
        return ubm, SessionStatistics()

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> AdaptedGmms:
        (ubm,), pooled = needed[0].models, needed[1]
        counts, labels = pooled.sums[..., 0], pooled.sessions % clips.classes
        first = whitened(ubm, counts, pooled.sums[..., 1:])
        members = np.eye(clips.classes)[labels].T
        offsets = map_offsets(members @ counts, np.tensordot(members, first, axes=1), self.relevance_factor)
        first -= counts[..., None] * offsets[labels]
        return AdaptedGmms(ubm, offsets, self.eigenchannels(counts, first), self.top)

    def eigenchannels(self, counts: np.ndarray, residuals: np.ndarray) -> np.ndarray | None:
        return None


@stored
class Isv(GmmUbm):
    name = "isv"

    rank: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("rank")

    def eigenchannels(self, counts: np.ndarray, residuals: np.ndarray) -> np.ndarray | None:
        channels = initial_eigenchannels(map_offsets(counts, residuals, self.relevance_factor), self.rank)
        for number in range(1, EIGENCHANNEL_PASSES + 1):
            moments, correlations, gain = accumulate_eigenchannels(channels, counts, residuals)
            log.info(
                "rank %d, pass %d: log-likelihood gain per frame %.5f", self.rank, number, gain / counts.sum()
            )
            channels = estimate_eigenchannels(moments, correlations)
        return channels
