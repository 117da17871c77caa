"""Predicting numbers: calibration and fusion by least squares, and CCC, r and mean absolute error."""

import numpy as np

from emorec.models.metrics import draws_of
from emorec.stored import stored

SHRINKAGE = 2.0  # In clips. It shares the weight among systems that say the same.


@stored
class LinearFusion:
    weights: np.ndarray  # (systems, numbers)
    offsets: np.ndarray  # (numbers,)
    lowest: np.ndarray  # Of the training labels. Outputs stay within their range.
    highest: np.ndarray

    def score(self, scores: np.ndarray) -> np.ndarray:
        return np.clip((scores * self.weights).sum(axis=1) + self.offsets, self.lowest, self.highest)


def train_linear_fusion(scores: np.ndarray, labels: np.ndarray) -> LinearFusion:
    """From (clips, systems, numbers) held-out scores. No weight is negative: a useless system is muted.

    Least squares shrinks its outputs towards the mean. Giving them the labels' own variance maximises CCC.
    """
    from scipy.optimize import nnls

    means, spreads = scores.mean(axis=0), np.maximum(scores.std(axis=0), 1e-12)
    weights, systems = np.zeros(scores.shape[1:]), scores.shape[1]
    for number, values in enumerate(labels.T):
        x = (scores[..., number] - means[:, number]) / spreads[:, number]
        design = np.vstack([x, np.sqrt(SHRINKAGE) * np.eye(systems)])
        found = nnls(design, np.append(values - values.mean(), np.zeros(systems)))[0]
        if (spread := (x @ found).std()) > 1e-6 * values.std():
            weights[:, number] = found * values.std() / spread / spreads[:, number]
    offsets = labels.mean(axis=0) - (means * weights).sum(axis=0)
    return LinearFusion(weights, offsets, labels.min(axis=0), labels.max(axis=0))


def agreement(outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(3, numbers): Lin's CCC, Pearson's r and the mean absolute error."""
    return _from_sums(_terms(outputs, truth).sum(axis=0))


def resampled_agreement(outputs: np.ndarray, truth: np.ndarray, units: np.ndarray) -> np.ndarray:
    """(draws, 3, numbers), with the `units` drawn anew. Every system gets the same draws."""
    units, terms = np.unique(units, return_inverse=True)[1], _terms(outputs, truth)
    sums = np.zeros((units.max() + 1, *terms.shape[1:]))
    np.add.at(sums, units, terms)
    return np.concatenate([_from_sums(np.tensordot(draws, sums, axes=1)) for draws in draws_of(len(sums))])


def _terms(outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(clips, 7, numbers). A clip that could not be scored gets the mean, which tells nothing of it."""
    centre = truth.mean(axis=0)
    x, y = np.nan_to_num(outputs - centre), truth - centre
    return np.stack([np.ones_like(x), x, y, x * x, y * y, x * y, np.abs(x - y)], axis=1)


def _from_sums(sums: np.ndarray) -> np.ndarray:
    _, x, y, xx, yy, xy, error = np.moveaxis(sums / sums[..., :1, :], -2, 0)
    covariance, own, true, tiny = (
        xy - x * y,
        np.maximum(xx - x * x, 0),
        np.maximum(yy - y * y, 0),
        1e-12 * (xx + yy) + 1e-300,
    )
    ccc = 2 * covariance / np.maximum(own + true + (x - y) ** 2, tiny)
    return np.stack([ccc, covariance / np.maximum(np.sqrt(own * true), 1e6 * tiny), error], axis=-2)
