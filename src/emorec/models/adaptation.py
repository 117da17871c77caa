"""Relevance MAP and top-N likelihood ratios (Kockmann et al., section 4.1).

A class model is an `offset`: (K, D) shifts of the UBM's means, in units of its standard deviations.
"""

import numpy as np

from emorec.jit import kernel
from emorec.models.gmm import Gmm, clip_sums

BLOCK_FRAMES = 512  # A block's likelihoods stay in the L2 cache.


def whitened(ubm: Gmm, counts: np.ndarray, first: np.ndarray) -> np.ndarray:
    """(..., K, D) sums of posterior * (x - mean) / deviation, from (..., K) counts and first-order sums."""
    return (first - counts[..., None] * ubm.means) / np.sqrt(ubm.variances)


def map_offsets(counts: np.ndarray, whitened_first: np.ndarray, relevance_factor: float) -> np.ndarray:
    """Equations 11 and 12: the ML shift, shrunk by count / (count + relevance factor)."""
    return whitened_first / (counts[..., None] + relevance_factor)


def supervectors(ubm: Gmm, frames: np.ndarray, lengths: np.ndarray, relevance_factor: float) -> np.ndarray:
    """(clips, K * D + K) float32: each clip's MAP offsets, then the roots of its components' shares."""
    sums = clip_sums(ubm, frames, lengths, order=1)[0]
    counts = sums[..., 0]
    # As `whitened` would give, without leaving the centred frames or single precision.
    first = sums[..., 1:] - counts[..., None] * (ubm.means - ubm.centre).astype(np.float32)
    first *= (ubm.variances**-0.5).astype(np.float32)
    offsets = map_offsets(counts, first, relevance_factor)
    shares = np.where(lengths[:, None], counts / np.maximum(lengths, 1)[:, None], ubm.weights)
    return np.hstack([offsets.reshape(len(lengths), -1), np.sqrt(shares)], dtype=np.float32)


def top_log_likelihoods(ubm: Gmm, offsets: np.ndarray, frames: np.ndarray, top: int) -> np.ndarray:
    """(M,) mean log-likelihoods of (M, K, D) models, over each frame's `top` components of the UBM."""
    deviations = np.sqrt(ubm.variances)
    # Shifting a mean adds a linear function of the frame to that component's log-likelihood.
    slopes = (offsets / deviations).astype(np.float32)
    intercepts = -(offsets * ((ubm.means - ubm.centre) / deviations + offsets / 2)).sum(axis=2)
    totals = np.zeros(len(offsets))
    for start in range(0, len(frames), BLOCK_FRAMES):
        x = ubm.checked(frames[start : start + BLOCK_FRAMES]) - ubm.centre
        joint = np.hstack([np.ones_like(x[:, :1]), x, x * x]) @ ubm.projection[: len(ubm.weights)].T
        _add_top(x, joint, slopes, intercepts, min(top, len(ubm.weights)), totals)
    return totals / len(frames)


@kernel
def _add_top(
    frames: np.ndarray,
    joint: np.ndarray,
    slopes: np.ndarray,
    intercepts: np.ndarray,
    top: int,
    totals: np.ndarray,
) -> None:
    best = np.zeros(top, np.int64)
    values = np.empty(top, np.float32)
    terms = np.empty(top)
    for t in range(len(frames)):
        values[:] = -np.inf
        for k in range(joint.shape[1]):
            if joint[t, k] > values[top - 1]:
                i = top - 1
                while i > 0 and values[i - 1] < joint[t, k]:
                    values[i], best[i] = values[i - 1], best[i - 1]
                    i -= 1
                values[i], best[i] = joint[t, k], k
        for m in range(len(slopes)):
            peak = -np.inf
            for i in range(top):
                product = np.float32(0)
                for d in range(slopes.shape[2]):
                    product += slopes[m, best[i], d] * frames[t, d]
                terms[i] = values[i] + product + intercepts[m, best[i]]
                peak = max(peak, terms[i])
            total = np.float32(0)
            for i in range(top):
                total += np.exp(np.float32(terms[i] - peak))
            totals[m] += peak + np.log(total)
