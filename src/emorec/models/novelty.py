"""All that a format 1 model knows of its training audio: the mean and covariance of its profiles."""

import numpy as np

from emorec.stored import stored


@stored
class Novelty:
    mean: np.ndarray
    whitening: np.ndarray  # Scaled so that nearly every training clip lies within distance 1.

    def unfamiliar(self, vector: np.ndarray) -> float:
        return float(np.interp(np.linalg.norm(self.whitening @ (vector - self.mean)), [0.5, 1.5], [0, 1]))
