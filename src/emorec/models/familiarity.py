"""How far a clip lies from what a model knows, and how much flatter its posteriors should be there.

Two things give new conditions away: features that leave the subspace of the training clips, and systems
whose scores combine as they never do for any class. Both are measured against held-out training clips of
the same predicted class, so a new speaker in the old conditions counts as familiar.
"""

import numpy as np

from emorec.models.logistic import balancing_weights, centred, log_softmax
from emorec.models.scaling import Scaler, fit_scaler
from emorec.stored import stored

RANK = 16
POWER_ITERATIONS = 4
PRIOR_CLIPS = 5  # Shrinks what a class or a covariance takes from few clips.
MIN_SPREAD = 0.15  # Of a log distance. Real corpora give 0.2 to 0.8.
# The constants below were chosen on ordered pairs of EmoDB, RAVDESS and CREMA-D.
EMPHASIS = np.array([2.0, 1.0, 0.4])  # Of the three distances, in the order of `Region.distances`.
# In deviations of held-out clips: where `unfamiliar` leaves 0, where flattening is whole, and where it is 1.
FAMILIAR, FLATTENED, FOREIGN = 0.75, 1.75, 2.75
# Then the temperature rises by GAIN * (the features' energy / its usual value) ** POWER, and by
# FEW_SPEAKERS_GAIN * (FEW_SPEAKERS / speakers) ** 2: from few voices, a model learns their quirks as well.
GAIN, POWER = 0.4, 3.25
FEW_SPEAKERS, FEW_SPEAKERS_GAIN = 10, 2.8
MAX_EXCESS = 1.0  # Of the log energy. Beyond it, the posteriors are flat already.
MAX_SHARPNESS = 1.5


@stored
class Region:
    """Where a training list lies, among feature vectors and among scores."""

    scaler: Scaler
    axes: np.ndarray  # (D, rank) orthonormal.
    centres: np.ndarray  # (classes present, systems * classes) mean scores.
    whitening: np.ndarray  # Of the scores around their class's centre.

    def distances(self, vectors: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """(clips, 3) log squared distances: to the nearest centre, to the subspace and to the mean vector."""
        standard = self.scaler.apply(vectors).astype(np.float64)
        energy = np.square(standard).sum(axis=1)
        outside = energy - np.square(standard @ self.axes).sum(axis=1)
        white = _flat(scores) @ self.whitening
        nearest = np.min([np.square(white - c).sum(axis=1) for c in self.centres @ self.whitening], axis=0)
        return np.log(np.maximum(np.column_stack([nearest, outside, energy]), 1e-3))


@stored
class Familiarity:
    region: Region
    usual: np.ndarray  # (classes, 3) distances of held-out clips, by predicted class.
    weights: np.ndarray  # (3,) sum the excess distances into deviations of held-out clips.
    speakers: int  # Of the training list.
    fragility: float  # 1 for a model that has heard nothing but its training list.
    sharpness: float  # Gives familiar speech back the confidence that its odd clips lose.

    def apply(
        self, log_posteriors: np.ndarray, vectors: np.ndarray, scores: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """(clips, classes) posteriors in their old order, and (clips,) unfamiliarity from 0 to 1."""
        excess = self.region.distances(vectors, scores) - self.usual[log_posteriors.argmax(axis=1)]
        kept = self.sharpness * _kept(excess, self.weights, self.speakers, self.fragility)
        unfamiliar = np.interp(excess @ self.weights, [FAMILIAR, FOREIGN], [0, 1])
        return np.exp(log_softmax(kept[:, None] * log_posteriors)), unfamiliar


def fit_familiarity(
    log_posteriors: np.ndarray,
    vectors: np.ndarray,
    scores: np.ndarray,
    labels: np.ndarray,
    inner: np.ndarray,
    speakers: int,
    fragility: float = 1.0,
) -> Familiarity:
    """From a training list's (copies, clips, D) vectors, the clips themselves first, and what its `inner`
    folds gave: (clips, systems, classes) scores and (clips, classes) log posteriors.
    """
    from scipy.optimize import minimize_scalar

    distances = np.empty((len(labels), 3))
    for part in np.unique(inner):
        own = inner == part
        region = _fit_region(vectors[:, ~own], scores[~own], labels[~own])
        distances[own] = region.distances(vectors[0, own], scores[own])
    predicted = np.eye(log_posteriors.shape[1])[log_posteriors.argmax(axis=1)]
    middle = np.median(distances, axis=0)
    usual = middle + predicted.T @ (distances - middle) / (predicted.sum(axis=0)[:, None] + PRIOR_CLIPS)
    excess = distances - predicted @ usual
    spreads = np.maximum(excess.std(axis=0), MIN_SPREAD)
    weights = EMPHASIS / spreads**2
    weights /= max((excess @ weights).std(), np.linalg.norm(weights * spreads))

    def confidence(kept: np.ndarray) -> float:
        highest = np.exp(log_softmax(kept[:, None] * log_posteriors).max(axis=1))
        return np.mean(balancing_weights(labels) * highest)

    kept, before = _kept(excess, weights, speakers, fragility), confidence(np.ones(len(labels)))
    sharpness = minimize_scalar(lambda s: (confidence(s * kept) - before) ** 2, bounds=(1, MAX_SHARPNESS)).x
    region = _fit_region(vectors, scores, labels)
    return Familiarity(region, usual, weights, speakers, fragility, float(sharpness))


def _kept(excess: np.ndarray, weights: np.ndarray, speakers: int, fragility: float) -> np.ndarray:
    """(clips,) inverse temperatures."""
    doubt = np.interp(excess @ weights, [FAMILIAR, FLATTENED], [0, 1])
    rise = GAIN * np.exp(POWER * np.minimum(excess[:, 2], MAX_EXCESS))
    rise += FEW_SPEAKERS_GAIN * min(FEW_SPEAKERS / speakers, 1) ** 2
    return 1 / (1 + fragility * doubt * rise)


def _fit_region(vectors: np.ndarray, scores: np.ndarray, labels: np.ndarray) -> Region:
    vectors = vectors.reshape(-1, vectors.shape[2])
    scaler = fit_scaler(vectors)
    standard = scaler.apply(vectors)
    axes = np.random.default_rng(0).standard_normal(
        (standard.shape[1], min(RANK, min(standard.shape) // 4)), dtype=np.float32
    )
    for _ in range(POWER_ITERATIONS):
        axes = np.linalg.qr(standard.T @ (standard @ axes))[0]

    flat, (present, rows) = _flat(scores), np.unique(labels, return_inverse=True)
    centres = np.array([flat[labels == label].mean(axis=0) for label in present])
    errors = flat - centres[rows]
    # A hundredth more, since centring leaves each system a direction with no variance.
    prior = (PRIOR_CLIPS + len(flat) / 100) * np.diag(np.square(errors).mean(axis=0) + 1e-6)
    covariance = (errors.T @ errors + prior) / len(flat)
    return Region(scaler, axes, centres, np.linalg.inv(np.linalg.cholesky(covariance)).T)


def _flat(scores: np.ndarray) -> np.ndarray:
    return centred(scores).reshape(len(scores), -1)
