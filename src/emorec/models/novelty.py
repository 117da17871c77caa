"""How far a profile lies from a few training clips', for a model that has no gauge."""

import numpy as np

from emorec.stored import stored

EXTRA_VARIANCE = 4.0  # (2 dB)², so that a few clips of one voice do not make every other voice strange.
MARGIN = 1.25  # Over the 99th percentile of the training distances, which new speakers often pass.


@stored
class Novelty:
    mean: np.ndarray
    whitening: np.ndarray  # Scaled so that nearly every training clip lies within distance 1.

    def unfamiliar(self, vector: np.ndarray) -> float:
        return float(np.interp(np.linalg.norm(self.whitening @ (vector - self.mean)), [0.5, 1.5], [0, 1]))


def fit_novelty(vectors: np.ndarray) -> Novelty:
    mean, dimension = vectors.mean(axis=0), vectors.shape[1]
    covariance = np.cov(vectors, rowvar=False) + EXTRA_VARIANCE * np.eye(dimension)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    distances = np.linalg.norm((vectors - mean) @ whitening.T, axis=1)
    return Novelty(mean, whitening / (MARGIN * max(np.percentile(distances, 99), np.sqrt(dimension))))
