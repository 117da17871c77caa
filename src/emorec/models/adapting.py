"""Adapting a model to a few labelled clips: keep its answer, and regress what it misses on the features.

Most of what a model misses on a new corpus is an offset per class, which a few clips show. The regression
learns the rest as clips come, and classes that the model lacks.
"""

import numpy as np

from emorec.errors import EmorecError
from emorec.models.logistic import balancing_weights, centred, log_softmax
from emorec.models.ridge import LinearScorer, train_ridge
from emorec.stored import stored

# The constants were chosen by adapting a model of CREMA-D to EmoDB, and the reverse; MAPPING_CLIPS and
# NATS_TO_SWITCH also on RAVDESS and nEMO.
BASE_SPREAD = 0.25  # The deviation given to the base's scores, beside targets of 0 and 1.
# The first of each is kept, unless the held-out clips favour another by more than NATS_TO_SWITCH.
TRUSTS, PENALTIES = (1.0, 0.5, 0.0), (2.0, 0.5, 0.12)
NATS_TO_SWITCH = 5.0
# An offset is half believed when it comes from so many speakers, or from so many clips.
OFFSET_SPEAKERS, OFFSET_CLIPS = 0.7, 4.0
SCALES = np.geomspace(0.25, 40, 60)  # From scores to logits.
USUAL_SCALE, SCALE_DEVIATION = 6.0, 0.3  # A log-normal prior, since few clips cannot calibrate.
FOLDS = 5
MAPPING_CLIPS = 60  # The base's own meaning of each class is worth so many clips.
MOST_NATS = 12.0  # Below the best class.
LEAST_SPREAD = 0.1  # In nats. A base that says nothing is not amplified into noise.


@stored
class Adapter:
    mapping: np.ndarray  # (base classes, classes): from the base's centred scores to logits.
    correction: LinearScorer

    def score(self, base_scores: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """(clips, classes) log posteriors under equal priors, from (clips, base classes) and (clips, D)."""
        return log_softmax(_bounded(base_scores) @ self.mapping + self.correction.score(vectors))


def train_adapter(
    base_scores: np.ndarray,
    vectors: np.ndarray,
    labels: np.ndarray,
    speakers: np.ndarray,
    sources: np.ndarray,
) -> Adapter:
    """`base_scores` are log posteriors. `sources` gives each label's column in them, or -1 if it has none.

    Labels run from 0 to len(sources) - 1. The adapter knows those classes, and no others of the base's.
    """
    counts = np.bincount(labels, minlength=len(sources))
    if len(counts) < 2 or counts.min() < 2:
        raise EmorecError("adapting needs two classes or more, and two clips or more of each")
    base, targets = _bounded(base_scores), np.eye(len(sources))[labels] - 1 / len(sources)

    def regress(rows: np.ndarray, goals: np.ndarray, penalty: float) -> LinearScorer:
        scorer = train_ridge(vectors[rows], goals[rows], balancing_weights(labels[rows]), penalty)
        doubt = OFFSET_SPEAKERS / len(np.unique(speakers[rows])) + OFFSET_CLIPS / rows.sum()
        return LinearScorer(scorer.scaler, scorer.weights, scorer.offsets / (1 + doubt))

    (folds, apart), fits = _folds(labels, speakers), {}
    for penalty in PENALTIES:
        # The regression is linear in its goals, so one fit serves every trust.
        held_out = np.empty((len(labels), 2 * len(sources)))
        for own in (folds == fold for fold in np.unique(folds)):
            prior = base @ _mapping(base[~own], labels[~own], sources)
            held_out[own] = regress(~own, np.hstack([targets, -prior]), penalty).score(vectors[own])
            held_out[own, len(sources) :] += prior[own]
        learnt, left_of_prior = np.hsplit(held_out, 2)
        for trust in TRUSTS:
            fits[trust, penalty] = _calibrated(learnt + trust * left_of_prior, labels)
    usual = (TRUSTS[0], PENALTIES[0])
    # Folds that share a speaker flatter the regression, so they choose nothing.
    choices = list(fits) if apart else [usual]
    trust, penalty = min(choices, key=lambda choice: fits[choice][0] + NATS_TO_SWITCH * (choice != usual))
    scale = fits[trust, penalty][1] if apart else USUAL_SCALE
    mapping, everyone = scale * trust * _mapping(base, labels, sources), np.ones(len(labels), bool)
    return Adapter(mapping, regress(everyone, scale * targets - base @ mapping, penalty))


def _mapping(base: np.ndarray, labels: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """(base classes, classes). A new class starts as a blend of those that the base takes its clips for."""
    mapping = np.eye(base.shape[1])[:, sources]
    for label in np.flatnonzero(sources < 0):
        mapping[:, label] = np.exp(log_softmax(base[labels == label])).mean(axis=0)
    mapping -= mapping.mean(axis=1, keepdims=True)
    mapping *= BASE_SPREAD / max((base @ mapping).std(), LEAST_SPREAD)
    # A small ridge on the scores themselves learns, say, that what the base calls disgust is anger here.
    costs = balancing_weights(labels)
    x, missed = base - costs @ base / len(base), np.eye(len(sources))[labels] - base @ mapping
    products = (x.T * costs) @ x + MAPPING_CLIPS * max(x.var(), LEAST_SPREAD**2) * np.eye(x.shape[1])
    return mapping + np.linalg.solve(products, (x.T * costs) @ missed)


def _bounded(scores: np.ndarray) -> np.ndarray:
    """A model that is sure of itself is not that much surer to be right."""
    scores = centred(scores)
    return centred(np.maximum(scores, scores.max(axis=1, keepdims=True) - MOST_NATS))


def _folds(labels: np.ndarray, speakers: np.ndarray) -> tuple[np.ndarray, bool]:
    """A fold per clip, and whether speakers stay whole. They do, unless a class would lie in one fold."""
    folds = np.unique(speakers, return_inverse=True)[1] % FOLDS
    if all(len(np.unique(folds[labels == label])) > 1 for label in np.unique(labels)):
        return folds, True
    folds[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % FOLDS
    return folds, False


def _calibrated(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The least loss in nats, and the scale that gives it."""
    rows, weights = np.arange(len(labels)), balancing_weights(labels)
    losses = np.array([-weights @ log_softmax(scale * scores)[rows, labels] for scale in SCALES])
    losses += (np.log(SCALES / USUAL_SCALE) / SCALE_DEVIATION) ** 2 / 2
    return losses.min(), SCALES[losses.argmin()]
