"""Diagonal Gaussian mixtures: likelihoods, EM statistics, re-estimation and splitting."""

import functools
from collections.abc import Iterator

import numpy as np

from emorec.errors import EmorecError
from emorec.jit import kernel
from emorec.models.posteriors import add_weighted, sparse_posteriors
from emorec.stored import stored

BLOCK_FRAMES = 512  # A block stays in the L2 cache, and its float32 sums stay precise.
VECTOR_FLOATS = 16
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
    def standard(dimension: int) -> "Gmm":
        return Gmm(np.ones(1), np.zeros((1, dimension)), np.ones((1, dimension)))

    @functools.cached_property
    def centre(self) -> np.ndarray:
        """(D,), subtracted from frames so that float32 squares keep their precision."""
        return (self.weights @ self.means).astype(np.float32)

    @functools.cached_property
    def projection(self) -> np.ndarray:
        """(width, K): a centred [x, x², 1] times this is log w_k N(x | k). Zeros pad it to whole vectors."""
        means = self.means - self.centre
        normaliser = (np.log(2 * np.pi * self.variances) + means**2 / self.variances).sum(axis=1)
        constant = np.log(self.weights) - normaliser / 2
        rows = np.vstack([(means / self.variances).T, -0.5 / self.variances.T, constant])
        projection = np.zeros((len(rows) + -len(rows) % VECTOR_FLOATS, len(constant)), np.float32)
        projection[: len(rows)] = rows
        return projection


@stored
class GmmStats:
    counts: np.ndarray  # (K,) sums of posteriors
    first: np.ndarray  # (K, D) sums of posterior * x
    second: np.ndarray  # (K, D) sums of posterior * x²
    log_likelihood: float

    def __add__(self, other: "GmmStats") -> "GmmStats":
        return GmmStats(
            self.counts + other.counts,
            self.first + other.first,
            self.second + other.second,
            self.log_likelihood + other.log_likelihood,
        )

    def __mul__(self, weight: float) -> "GmmStats":
        return GmmStats(
            self.counts * weight, self.first * weight, self.second * weight, self.log_likelihood * weight
        )


def component_blocks(gmm: Gmm, frames: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """For each block of frames: its place, its (n, width) powers and its (n, K) joint log-likelihoods.

    The arrays are reused for the next block.
    """
    width, components = gmm.projection.shape
    size = min(len(frames), BLOCK_FRAMES)
    powers, joint = np.zeros((size, width), np.float32), np.empty((size, components), np.float32)
    for start in range(0, len(frames), BLOCK_FRAMES):
        block = np.ascontiguousarray(frames[start : start + size], np.float32)
        if block.shape[1] != len(gmm.centre):
            raise EmorecError(
                f"the frames have {block.shape[1]} dimensions, and the GMM has {len(gmm.centre)}"
            )
        n = len(block)
        _fill_powers(block, gmm.centre, powers)
        yield slice(start, start + n), powers[:n], np.matmul(powers[:n], gmm.projection, out=joint[:n])


def log_likelihoods(gmm: Gmm, frames: np.ndarray) -> np.ndarray:
    """(T,) log p(frame)."""
    result = np.empty(len(frames))
    for place, _, joint in component_blocks(gmm, frames):
        result[place] = sparse_posteriors(joint).log_likelihoods
    return result


def accumulate(gmm: Gmm, frames: np.ndarray, weights: np.ndarray | None = None) -> GmmStats:
    """The E step over (T, D) frames, each with an optional weight. Memory does not grow with T."""
    sums, likelihoods = clip_sums(gmm, frames, np.array([len(frames)]), weights)
    return GmmStats(*uncentred(sums[0], gmm.centre), float(likelihoods[0]))


def clip_sums(
    gmm: Gmm, frames: np.ndarray, lengths: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For clips that lie end to end: (clips, K, width) sums of posterior * powers, and log-likelihoods."""
    sums, likelihoods = np.zeros((len(lengths), *gmm.projection.shape[::-1])), np.zeros(len(lengths))
    ends, scratch = np.cumsum(lengths, dtype=np.int64), np.zeros(sums.shape[1:], np.float32)
    for place, powers, joint in component_blocks(gmm, frames):
        weight = np.ones(len(joint)) if weights is None else np.ascontiguousarray(weights[place], np.float64)
        add_weighted(
            *sparse_posteriors(joint), weight, powers, ends - place.start, scratch, sums, likelihoods
        )
    return sums, likelihoods


def uncentred(sums: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The counts, and the first- and second-order sums of the frames as they were given."""
    dimension = len(centre)
    counts, centred = sums[..., 2 * dimension].copy(), sums[..., :dimension]
    first = centred + counts[..., None] * centre
    return counts, first, sums[..., dimension : 2 * dimension] + centre * (centred + first)


@kernel
def _fill_powers(frames: np.ndarray, centre: np.ndarray, powers: np.ndarray) -> None:
    dimension = len(centre)
    for t in range(len(frames)):
        for d in range(dimension):
            centred = frames[t, d] - centre[d]
            powers[t, d], powers[t, np.uint64(dimension + d)] = centred, centred * centred
        powers[t, 2 * dimension] = 1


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
