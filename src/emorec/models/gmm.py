"""Diagonal Gaussian mixtures: likelihoods, EM statistics, re-estimation and splitting."""

import functools
from typing import Any

import numpy as np

from emorec.errors import EmorecError
from emorec.models.posteriors import expectation
from emorec.simd import ROWS, rounded_up
from emorec.stored import stored

BLOCK_FRAMES = 8192  # A block's float32 sums stay precise.
VARIANCE_FLOOR = 0.01  # Of the data's own variance.
MIN_COUNT = 1e-3
MIN_FRAMES_PER_COMPONENT = 20
SPLIT_DEVIATIONS = 0.2


@stored
class Gmm:
    weights: np.ndarray  # (K,)
    means: np.ndarray  # (K, D)
    variances: np.ndarray  # (K, D)

    @staticmethod
    def standard(dimension: int) -> Gmm:
        return Gmm(np.ones(1), np.zeros((1, dimension)), np.ones((1, dimension)))

    @functools.cached_property
    def centre(self) -> np.ndarray:
        """(D,), subtracted from frames so that float32 squares keep their precision."""
        return (self.weights @ self.means).astype(np.float32)

    @functools.cached_property
    def projection(self) -> np.ndarray:
        """(K, 2D + 1): this times a centred [1, x, x²] is log w_k N(x | k). Impossible components pad K."""
        (size, dimension), means = self.means.shape, self.means - self.centre
        normaliser = (np.log(2 * np.pi * self.variances) + means**2 / self.variances).sum(axis=1)
        constant = np.log(self.weights) - normaliser / 2
        projection = np.zeros((rounded_up(size, ROWS), 2 * dimension + 1), np.float32)
        projection[:size] = np.hstack([constant[:, None], means / self.variances, -0.5 / self.variances])
        projection[size:, 0] = -np.inf
        return projection

    def checked(self, frames: np.ndarray) -> np.ndarray:
        """As contiguous float32."""
        if len(frames) and frames.shape[1] != len(self.centre):
            raise EmorecError(
                f"the frames have {frames.shape[1]} dimensions, and the GMM has {len(self.centre)}"
            )
        return np.ascontiguousarray(frames, np.float32)


@stored
class GmmStats:
    counts: np.ndarray  # (K,) sums of posteriors
    first: np.ndarray  # (K, D) sums of posterior * x
    second: np.ndarray  # (K, D) sums of posterior * x²
    log_likelihood: float

    def __add__(self, other: GmmStats) -> GmmStats:
        return GmmStats(
            self.counts + other.counts,
            self.first + other.first,
            self.second + other.second,
            self.log_likelihood + other.log_likelihood,
        )

    def __mul__(self, weight: float) -> GmmStats:
        return GmmStats(
            self.counts * weight, self.first * weight, self.second * weight, self.log_likelihood * weight
        )


def log_likelihoods(gmm: Gmm, frames: np.ndarray) -> np.ndarray:
    """(T,) log p(frame)."""
    return _expectation(gmm, frames, [len(frames)], None, 0)[0]


def accumulate(gmm: Gmm, frames: np.ndarray, weights: np.ndarray | None = None) -> GmmStats:
    """The E step over (T, D) frames, each with an optional weight. Memory does not grow with T."""
    total, likelihood = np.zeros((len(gmm.weights), gmm.projection.shape[1])), 0.0
    for start in range(0, len(frames), BLOCK_FRAMES):
        block = frames[start : start + BLOCK_FRAMES]
        own = None if weights is None else weights[start : start + BLOCK_FRAMES]
        likelihoods, sums = _expectation(gmm, block, [len(block)], own, total.shape[1])
        total += sums[0]
        likelihood += likelihoods.sum() if own is None else own @ likelihoods
    return GmmStats(*uncentred(total, gmm.centre), float(likelihood))


def clip_sums(
    gmm: Gmm, frames: np.ndarray, lengths: np.ndarray, order: int = 2
) -> tuple[np.ndarray, np.ndarray]:
    """For clips that lie end to end: float32 sums of posterior * centred powers, and log-likelihoods.

    The sums are (clips, K, 1 + order * D).
    """
    likelihoods, sums = _expectation(gmm, frames, np.cumsum(lengths), None, 1 + order * len(gmm.centre))
    return sums, _by_clip(likelihoods, lengths)


def clip_log_likelihoods(gmm: Gmm, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return _by_clip(log_likelihoods(gmm, frames), lengths)


def _by_clip(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.bincount(np.repeat(np.arange(len(lengths)), lengths), values, len(lengths))


def _expectation(
    gmm: Gmm, frames: np.ndarray, ends: Any, weights: np.ndarray | None, columns: int
) -> tuple[np.ndarray, np.ndarray]:
    likelihoods, sums = expectation(
        gmm.projection, gmm.centre, gmm.checked(frames), np.asarray(ends, np.intp), weights, columns
    )
    return likelihoods.astype(np.float64), sums[:, : len(gmm.weights)]


def uncentred(sums: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The counts, and the first- and second-order sums of the frames as they were given."""
    counts, centred = sums[..., 0].astype(np.float64), sums[..., 1 : 1 + len(centre)]
    first = centred + counts[..., None] * centre
    return counts, first, sums[..., 1 + len(centre) :] + centre * (centred + first)


def variance_floor(stats: GmmStats) -> np.ndarray:
    """(D,): a fraction of the variance of all the frames behind `stats`."""
    total = stats.counts.sum()
    variance = stats.second.sum(axis=0) / total - (stats.first.sum(axis=0) / total) ** 2
    return np.maximum(VARIANCE_FLOOR * variance, 1e-6)


def estimate(gmm: Gmm, stats: GmmStats) -> Gmm:
    """The M step. A component that no frame chose keeps its mean and variance."""
    if stats.counts.sum() < MIN_COUNT:
        return gmm
    counts = np.maximum(stats.counts, MIN_COUNT)[:, None]
    empty = counts <= MIN_COUNT
    means = np.where(empty, gmm.means, stats.first / counts)
    variances = np.where(empty, gmm.variances, stats.second / counts - means**2)
    return Gmm(counts[:, 0] / counts.sum(), means, np.maximum(variances, variance_floor(stats)))


def split(gmm: Gmm, size: int, frame_count: float) -> Gmm:
    """Splits the heaviest components, each at most once, up to `size` or all that the frames can fill.

    Components that hold less than one frame make room for new ones.
    """
    size = min(size, int(frame_count // MIN_FRAMES_PER_COMPONENT))
    alive = gmm.weights >= min(1 / max(frame_count, 1), gmm.weights.max())
    weights, means, variances = gmm.weights[alive], gmm.means[alive], gmm.variances[alive]
    # Sorted again by position, so that rounding in nearly equal weights cannot reorder the result.
    chosen = np.sort(np.argsort(-weights, kind="stable")[: max(size - len(weights), 0)])
    shift = SPLIT_DEVIATIONS * np.sqrt(variances[chosen])
    weights[chosen] /= 2
    means[chosen] -= shift
    weights = np.concatenate([weights, weights[chosen]])
    return Gmm(
        weights / weights.sum(),
        np.vstack([means, means[chosen] + 2 * shift]),
        np.vstack([variances, variances[chosen]]),
    )
