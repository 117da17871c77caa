"""Accuracy, calibration and intervals, from (clips, classes) posteriors pooled over the folds.

A row of NaN is a clip that could not be scored. It counts as an error.
"""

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
    count = speakers.max() + 1
    correct, total = np.zeros((2, count, posteriors.shape[1]))
    np.add.at(correct, (speakers, labels), decisions(posteriors) == labels)
    np.add.at(total, (speakers, labels), 1)
    rng, accuracies = np.random.default_rng(0), []
    for _ in range(RESAMPLES // 100):  # In parts, since a corpus may have as many speakers as clips.
        draws = rng.multinomial(count, np.full(count, 1 / count), size=100)
        with np.errstate(invalid="ignore"):
            accuracies.append(100 * np.nanmean(draws @ correct / (draws @ total), axis=1))
    return np.concatenate(accuracies)


def interval(resampled: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(resampled, [2.5, 97.5])
    return float(low), float(high)
