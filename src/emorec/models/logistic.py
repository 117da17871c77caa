"""Calibration and fusion by class-balanced multiclass logistic regression (Kockmann et al., eq. 24, 25).

Scores are (clips, systems, classes). Minus infinity marks a class that the scoring model never saw.
"""

import numpy as np

from emorec.stored import stored

# Precisions of Gaussian priors, for scores of unit spread and a loss summed over clips. They matter
# only on small corpora, where they stop a few separable clips from buying certainty.
SCALE_PRECISION = 0.1
OFFSET_PRECISION = 4.0
MATRIX_PRECISION = 10.0
MIN_SCALE = 1e-3  # A system that looks useless on the inner folds is muted, never inverted.


def log_softmax(x: np.ndarray) -> np.ndarray:
    shifted = x - x.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def balancing_weights(labels: np.ndarray) -> np.ndarray:
    """A weight per clip, with mean 1, that gives every class present the same total."""
    counts = np.bincount(labels)
    return len(labels) / (np.count_nonzero(counts) * counts[labels])


def centred(scores: np.ndarray) -> np.ndarray:
    """Scores less their mean over the classes. An unseen class ties with the best seen one.

    Its own clips are among those so scored, and a later model must not learn that it scores low on them.
    """
    seen = np.isfinite(scores)
    filled = np.where(seen, scores, scores.max(axis=-1, keepdims=True))
    return filled - filled.mean(axis=-1, keepdims=True)


def evidence(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which held-out clips can judge a model, and the (those clips, classes) that compete for each.

    A clip whose class its model never saw says nothing about that model's scores. A class with only such
    clips would always be the wrong answer, so it is left out rather than suppressed.
    """
    seen = np.isfinite(scores).all(axis=1)
    usable = seen[np.arange(len(labels)), labels]
    return usable, seen[usable] & np.isin(np.arange(seen.shape[1]), labels[usable])


@stored
class LogisticFusion:
    scales: np.ndarray  # (systems,)
    offsets: np.ndarray  # (classes,)
    matrix: np.ndarray | None  # (systems, classes, classes): how each score moves the other classes.

    def score(self, scores: np.ndarray) -> np.ndarray:
        """(clips, classes) log posteriors under equal priors."""
        return self.log_posteriors(centred(scores), np.isfinite(scores).all(axis=1))

    def log_posteriors(self, x: np.ndarray, seen: np.ndarray) -> np.ndarray:
        logits = np.einsum("nsc,s->nc", x, self.scales) + self.offsets
        if self.matrix is not None:
            logits += np.tensordot(x, self.matrix, axes=2)
        return log_softmax(np.where(seen, logits, -np.inf))


def train_fusion(
    scores: np.ndarray, labels: np.ndarray, full_matrix: bool = False, shrinkage: float = 0
) -> LogisticFusion:
    """A scale per system and an offset per class; with `full_matrix`, a weight for every pair of classes.

    `shrinkage` draws the scales together and the offsets to 0. It does not fade with more clips, because
    what misleads these few weights is the speakers, whose clips all err alike.
    """
    from scipy.optimize import minimize

    _, systems, classes = scores.shape
    x, (usable, seen) = centred(scores), evidence(scores, labels)
    spreads = x.std(axis=(0, 2))
    spreads[spreads < 1e-12] = 1
    x, labels = x[usable] / spreads[:, None], labels[usable]
    rows, weights = np.arange(len(labels)), balancing_weights(labels)
    sizes = [systems, classes, systems * classes**2 if full_matrix else 0]
    precisions = np.repeat([SCALE_PRECISION, OFFSET_PRECISION, MATRIX_PRECISION], sizes)

    def unpack(parameters: np.ndarray, spreads: np.ndarray) -> LogisticFusion:
        scales, offsets, flat = np.split(parameters, np.cumsum(sizes[:2]))
        matrix = flat.reshape(systems, classes, classes) / spreads[:, None, None] if full_matrix else None
        return LogisticFusion(scales / spreads, offsets, matrix)

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_posteriors = unpack(parameters, np.ones(systems)).log_posteriors(x, seen)
        errors = np.exp(log_posteriors)
        errors[rows, labels] -= 1
        errors *= weights[:, None]
        gradient = [np.einsum("nsc,nc->s", x, errors), errors.sum(axis=0)]
        if full_matrix:
            gradient.append(np.tensordot(x, errors, axes=(0, 0)).ravel())
        strays = parameters.copy()
        strays[:systems] -= strays[:systems].mean()
        pulls = precisions * parameters + shrinkage * len(labels) * strays
        loss = pulls @ parameters / 2 - weights @ log_posteriors[rows, labels]
        return loss, np.concatenate(gradient) + pulls

    start = np.repeat([1 / systems, 0, 0], sizes)
    bounds = [(MIN_SCALE, None)] * systems + [(None, None)] * (len(start) - systems)
    options = {"ftol": 1e-12, "gtol": 1e-6}
    return unpack(minimize(loss_and_gradient, start, jac=True, bounds=bounds, options=options).x, spreads)
