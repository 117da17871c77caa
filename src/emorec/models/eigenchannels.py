"""Intersession variability: a session's means are its class's plus U x (Kockmann et al., eq. 13 to 16).

U is (K, D, R), in units of the UBM's standard deviations. Statistics are (S, K) `counts` and (S, K, D)
`residuals`: each session's whitened first-order sums, centred on its class's means.
"""

import numpy as np


def initial_eigenchannels(offsets: np.ndarray, rank: int) -> np.ndarray:
    """The leading principal components of (S, K, D) session offsets, each scaled by its deviation."""
    flat = offsets.reshape(len(offsets), -1)
    _, vectors = np.linalg.eigh(flat @ flat.T)  # Sessions are far fewer than dimensions.
    leading = vectors[:, ::-1][:, :rank]
    return (flat.T @ leading / np.sqrt(len(flat))).reshape(*offsets.shape[1:], -1)


def _posterior(channels: np.ndarray, counts: np.ndarray, residuals: np.ndarray) -> tuple[np.ndarray, ...]:
    """The (S, R) means and the covariances of the factors x. One row of counts may serve all sessions."""
    rank = channels.shape[2]
    covariances = np.linalg.inv(np.eye(rank) + np.tensordot(counts, channels.mT @ channels, axes=1))
    projected = residuals.reshape(len(residuals), -1) @ channels.reshape(-1, rank)
    return (covariances @ projected[..., None])[..., 0], covariances


def accumulate_eigenchannels(
    channels: np.ndarray, counts: np.ndarray, residuals: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The E step: (K, R, R) moments, (K, D, R) correlations, and the log-likelihood that U adds.

    All three are sums over the sessions.
    """
    factors, covariances = _posterior(channels, counts, residuals)
    moments = np.tensordot(counts.T, covariances + factors[:, :, None] * factors[:, None, :], axes=1)
    correlations = np.tensordot(residuals, factors, axes=(0, 0))
    return (
        moments,
        correlations,
        (np.vdot(correlations, channels) + np.linalg.slogdet(covariances)[1].sum()) / 2,
    )


def estimate_eigenchannels(moments: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """The M step. The small ridge leaves zeros for a component that no frame chose."""
    return np.linalg.solve(moments + 1e-8 * np.eye(moments.shape[1]), correlations.mT).mT


def compensated(
    channels: np.ndarray, offsets: np.ndarray, counts: np.ndarray, first: np.ndarray
) -> np.ndarray:
    """(M, K, D) models, each moved along U towards one clip with (K,) counts and whitened (K, D) sums."""
    factors, _ = _posterior(channels, counts[None], first - counts[:, None] * offsets)
    return offsets + np.tensordot(factors, channels, axes=(1, 2))
