"""How far a clip lies from what a model knows, and how much flatter its posteriors should be there.

Two things give new conditions away: features that leave the subspace of the training clips, and another
recording channel. Both are measured against held-out training clips of the same duration, so a new speaker
in the old studio counts as familiar.

`recordings` are (clips, 1 + C): each clip's log duration, then a description of its channel.
"""

import numpy as np

from emorec.models.logistic import centred, log_softmax
from emorec.models.scaling import Scaler, fit_scaler
from emorec.stored import stored

RANK = 16
POWER_ITERATIONS = 4
MIN_SPREAD = 0.1  # Of a log distance. Real corpora give 0.14 and more.
# The constants below were chosen on EmoDB, RAVDESS, CREMA-D and nEMO, alone and in ordered pairs.
# An extreme emotion is far from the mean as well as from the subspace, and is no sign of new conditions.
ENERGY_DISCOUNT = 0.6
MAX_CHANNEL = 2.2  # Deviations. Features that look as usual are to be trusted through any channel.
FAMILIAR, FOREIGN = 1.75, 3.5  # Deviations at which `unfamiliar` leaves 0 and reaches 1.
# Accuracy abroad owes little to accuracy at home. So the spread of a model's log posteriors falls to
# SPREAD_ABROAD * log(classes), divided by (the features' energy / its usual value) ** DECAY.
SPREAD_ABROAD, DECAY = 0.73, 1.3


@stored
class Region:
    """Where a training list lies, among feature vectors and among channels."""

    scaler: Scaler
    axes: np.ndarray  # (D, rank) orthonormal.
    channel: np.ndarray  # (C,) the mean.
    whitening: np.ndarray  # (C, C)

    def distances(self, vectors: np.ndarray, recordings: np.ndarray) -> np.ndarray:
        """(clips, 3) log squared distances: to the subspace, to the mean vector and to the mean channel."""
        standard = self.scaler.apply(vectors).astype(np.float64)
        energy = np.square(standard).sum(axis=1)
        outside = energy - np.square(standard @ self.axes).sum(axis=1)
        channel = np.square((recordings[:, 1:] - self.channel) @ self.whitening).sum(axis=1)
        return np.log(np.maximum(np.column_stack([outside, energy, channel]), 1e-3))


@stored
class Familiarity:
    region: Region
    durations: np.ndarray  # (2,) log, of the shortest and the longest training clip.
    usual: np.ndarray  # (3, 2) distances of held-out clips at those durations. Short clips scatter more.
    spreads: np.ndarray  # (3,) of their distances around that line.
    kept: float  # The inverse temperature of an unfamiliar clip with the usual energy.
    decay: float

    def apply(
        self, log_posteriors: np.ndarray, vectors: np.ndarray, recordings: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(clips, classes) posteriors in their old order, and (clips,) unfamiliarity from 0 to 1."""
        usual = np.column_stack([np.interp(recordings[:, 0], self.durations, ends) for ends in self.usual])
        excess = self.region.distances(vectors, recordings) - usual
        outside, energy, channel = (excess / self.spreads).T
        distance = outside - ENERGY_DISCOUNT * energy + np.minimum(channel, MAX_CHANNEL)
        unfamiliar = np.interp(distance, [FAMILIAR, FOREIGN], [0, 1])
        abroad = np.minimum(self.kept * np.exp(-self.decay * excess[:, 1]), 1)
        kept = 1 - np.minimum(2 * unfamiliar, 1) * (1 - abroad)
        return np.exp(log_softmax(kept[:, None] * log_posteriors)), unfamiliar


def fit_familiarity(
    log_posteriors: np.ndarray,
    vectors: np.ndarray,
    recordings: np.ndarray,
    inner: np.ndarray,
    kept: float | None = None,
) -> Familiarity:
    """From a training list's (copies, clips, D) vectors, the clips themselves first, and the (clips, classes)
    log posteriors that its `inner` folds gave. `kept` fixes the inverse temperature of unfamiliar clips.
    """
    distances = np.empty((len(inner), 3))
    for part in np.unique(inner):
        own = inner == part
        region = _fit_region(vectors[:, ~own], recordings[~own])
        distances[own] = region.distances(vectors[0, own], recordings[own])
    durations = recordings[:, 0].astype(np.float64)
    offsets = durations - durations.mean()
    slopes = offsets @ distances / (offsets @ offsets + 1)  # Flat if the clips are few or of one length.
    line = distances.mean(axis=0) + np.outer(offsets, slopes)
    spreads = np.maximum((distances - line).std(axis=0), MIN_SPREAD)
    ends, decay = [durations.argmin(), durations.argmax()], 0.0
    if kept is None:
        at_home = max(centred(log_posteriors).std(axis=1).mean(), 1e-6)
        kept, decay = float(SPREAD_ABROAD * np.log(log_posteriors.shape[1]) / at_home), DECAY
    return Familiarity(_fit_region(vectors, recordings), durations[ends], line[ends].T, spreads, kept, decay)


def _fit_region(vectors: np.ndarray, recordings: np.ndarray) -> Region:
    vectors = vectors.reshape(-1, vectors.shape[2])
    scaler = fit_scaler(vectors)
    standard = scaler.apply(vectors)
    axes = np.random.default_rng(0).standard_normal(
        (standard.shape[1], min(RANK, min(standard.shape) // 4)), dtype=np.float32
    )
    for _ in range(POWER_ITERATIONS):
        axes = np.linalg.qr(standard.T @ (standard @ axes))[0]

    channels = recordings[:, 1:].astype(np.float64)
    covariance = np.cov(channels.T, bias=True)
    covariance += np.diag(0.01 * np.diag(covariance) + 1e-3)  # There may be fewer clips than columns.
    return Region(scaler, axes, channels.mean(axis=0), np.linalg.inv(np.linalg.cholesky(covariance)).T)
