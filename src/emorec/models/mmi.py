"""Maximum mutual information by extended Baum-Welch (Kockmann et al., eq. 17 to 23)."""

from collections.abc import Sequence

import numpy as np

from emorec.models.gmm import Gmm, GmmStats, clip_sums, uncentred, variance_floor
from emorec.models.logistic import log_softmax
from emorec.stored import stored

SMOOTHING = 2.0  # D is at least this many times a component's denominator count.


@stored
class MmiStats:
    numerator: tuple[GmmStats, ...]  # One for each class.
    denominator: tuple[GmmStats, ...]
    objective: float

    def __add__(self, other: MmiStats) -> MmiStats:
        return MmiStats(
            tuple(a + b for a, b in zip(self.numerator, other.numerator)),
            tuple(a + b for a, b in zip(self.denominator, other.denominator)),
            self.objective + other.objective,
        )


def accumulate_mmi(
    gmms: Sequence[Gmm],
    frames: np.ndarray,
    lengths: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    scale: float,
) -> MmiStats:
    """Statistics for the sum of weight * log P(label | clip), over the clips that lie end to end in `frames`.

    P is the softmax of `scale` times the mean log-likelihood per frame. Whole-clip likelihoods would
    give posteriors of 0 and 1, and nothing to learn from.
    """
    by_class = [clip_sums(gmm, frames, lengths) for gmm in gmms]
    per_frame = (lengths > 0) / np.maximum(lengths, 1)
    log_posteriors = log_softmax(np.array([own for _, own in by_class]).T * scale * per_frame[:, None])
    shares = np.stack([np.eye(len(gmms))[labels], np.exp(log_posteriors)]) * (weights * per_frame)[:, None]
    sides = []
    for own, gmm, (sums, likelihoods) in zip(shares.transpose(2, 0, 1), gmms, by_class):
        totals = (own.astype(np.float32) @ sums.transpose(1, 0, 2)).transpose(1, 0, 2)
        sides.append(map(GmmStats, *uncentred(totals, gmm.centre), own @ likelihoods))
    numerator, denominator = zip(*sides)
    objective = (weights * (lengths > 0)) @ log_posteriors[np.arange(len(labels)), labels]
    return MmiStats(numerator, denominator, float(objective))


def estimate_mmi(gmm: Gmm, numerator: GmmStats, denominator: GmmStats, caution: float) -> Gmm:
    """New means and variances for one class, with D times `caution`. The weights stay."""
    if numerator.counts.sum() == 0:
        return gmm
    counts = (numerator.counts - denominator.counts)[:, None]
    first, second = numerator.first - denominator.first, numerator.second - denominator.second
    # The new variance is positive where a D² + b D + c is. Twice the larger root keeps it well clear.
    a = gmm.variances
    b = second + counts * (gmm.variances + gmm.means**2) - 2 * first * gmm.means
    c = second * counts - first**2
    root = (np.sqrt(np.maximum(b**2 - 4 * a * c, 0)) - b) / (2 * a)
    smoothing = caution * np.maximum(SMOOTHING * denominator.counts, 2 * root.max(axis=1))[:, None] + 1e-10
    means = (first + smoothing * gmm.means) / (counts + smoothing)
    variances = (second + smoothing * (gmm.variances + gmm.means**2)) / (counts + smoothing) - means**2
    return Gmm(gmm.weights, means, np.maximum(variances, variance_floor(numerator)))
