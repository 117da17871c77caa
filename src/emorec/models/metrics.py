"""Accuracy, calibration and intervals, from (clips, classes) posteriors pooled over the folds.

A row of NaN is a clip that could not be scored. It counts as an error.
"""

from collections.abc import Iterator

import numpy as np

from emorec.models.logistic import balancing_weights

UNSCORED = -1
CALIBRATION_BINS = 10
RESAMPLES = 2000
LEAST_POSTERIOR = 1e-6  # Caps the cost of one clip at 20 bits, for a class that its fold lacked.


def decisions(posteriors: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(posteriors[:, 0]), UNSCORED, posteriors.argmax(axis=1))


def confusions(posteriors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(classes, classes + 1) counts by truth and decision. The last column is for unscored clips."""
    counts = np.zeros((posteriors.shape[1], posteriors.shape[1] + 1), int)
    np.add.at(counts, (labels, decisions(posteriors)), 1)
    return counts


def recalls(posteriors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(classes,) in percent; NaN for a class with no test clip."""
    counts = confusions(posteriors, labels)
    with np.errstate(invalid="ignore"):
        return 100 * np.diag(counts) / counts.sum(axis=1)


def unweighted_accuracy(posteriors: np.ndarray, labels: np.ndarray) -> float:
    return float(np.nanmean(recalls(posteriors, labels)))


def weighted_accuracy(posteriors: np.ndarray, labels: np.ndarray) -> float:
    return float(100 * np.mean(decisions(posteriors) == labels))


def cllr(posteriors: np.ndarray, labels: np.ndarray) -> float:
    """Class-balanced cross-entropy in bits. Knowing nothing costs log2(classes)."""
    of_truth = np.nan_to_num(posteriors[np.arange(len(labels)), labels], nan=1 / posteriors.shape[1])
    return float(-np.mean(balancing_weights(labels) * np.log2(np.maximum(of_truth, LEAST_POSTERIOR))))


def reliability(posteriors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each bin of confidence that holds clips: class-balanced share, mean confidence, accuracy."""
    scored = decisions(posteriors) != UNSCORED
    posteriors, labels = posteriors[scored], labels[scored]
    confidence, weights = posteriors.max(axis=1), balancing_weights(labels)
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    mass, claimed, correct = (
        np.bincount(bins, weights * value) for value in (1, confidence, decisions(posteriors) == labels)
    )
    held = mass > 0
    return np.column_stack([mass[held] / mass.sum(), claimed[held] / mass[held], correct[held] / mass[held]])


def calibration_error(posteriors: np.ndarray, labels: np.ndarray) -> float:
    share, confidence, accuracy = reliability(posteriors, labels).T
    return float(share @ np.abs(confidence - accuracy))


def resampled_accuracies(posteriors: np.ndarray, labels: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """(RESAMPLES,) UA with speakers drawn anew. Every system gets the same draws, so differences pair."""
    speakers = np.unique(speakers, return_inverse=True)[1]
    count = int(speakers.max()) + 1
    correct, total = np.zeros((2, count, posteriors.shape[1]))
    np.add.at(correct, (speakers, labels), decisions(posteriors) == labels)
    np.add.at(total, (speakers, labels), 1)
    accuracies = []
    for draws in draws_of(count):
        with np.errstate(invalid="ignore"):
            accuracies.append(100 * np.nanmean(draws @ correct / (draws @ total), axis=1))
    return np.concatenate(accuracies)


def draws_of(count: int) -> Iterator[np.ndarray]:
    """(100, count) times that each unit is drawn. In parts, since there may be as many units as clips."""
    rng = np.random.default_rng(0)
    return (rng.multinomial(count, np.full(count, 1 / count), size=100) for _ in range(RESAMPLES // 100))


def interval(resampled: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(resampled, [2.5, 97.5])
    return float(low), float(high)


def krippendorff_alpha(votes: np.ndarray) -> float:
    """For nominal classes, from (clips, classes) counts. A clip with one vote has no pair to compare."""
    votes = votes[votes.sum(axis=1) > 1]
    raters, totals = votes.sum(axis=1), votes.sum(axis=0)
    observed = ((raters**2 - (votes**2).sum(axis=1)) / (raters - 1)).sum()
    expected = (totals.sum() ** 2 - totals @ totals) / (totals.sum() - 1)
    return float(1 - observed / expected) if expected else 1.0


def single_rater_accuracy(votes: np.ndarray) -> float:
    """The UA of each vote against the majority of its clip's other votes, where those have one."""
    right, total = np.zeros((2, votes.shape[1]))
    for voted, counts in enumerate(votes.T):
        others = votes - np.eye(votes.shape[1])[voted]
        best = others.max(axis=1, keepdims=True)
        weights = counts * ((others == best).sum(axis=1) == 1) * (best[:, 0] > 0)
        total += (by_truth := np.bincount(others.argmax(axis=1), weights, votes.shape[1]))
        right[voted] = by_truth[voted]
    return float(100 * np.mean(right[total > 0] / total[total > 0])) if total.any() else float("nan")
