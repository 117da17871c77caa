"""A class that only one inner fold holds: no held-out score says how well a model knows it."""

import numpy as np
import pytest

from emorec.models.logistic import balancing_weights, train_fusion
from emorec.models.ridge import train_ridge
from emorec.systems.system import assemble
from emorec.systems.targets import Classes

RARE = 3
INNER = np.arange(600) % 3
LABELS = np.where(INNER == 0, np.arange(600) // 3 % 4, np.arange(600) // 3 % 3)
TESTED = np.arange(2000) % 4


def scores_of(labels, seed):
    """True log-likelihoods, up to a constant."""
    return 1.5 * (1.5 * np.eye(4)[labels] + np.random.default_rng(seed).normal(size=(len(labels), 4)))


def held_out(seed):
    scores = scores_of(LABELS, seed)
    scores[INNER == 0, RARE] = -np.inf
    return scores


def recall(scores):
    return np.mean(scores[TESTED == RARE].argmax(axis=1) == RARE)


def test_calibration_keeps_its_recall():
    scores = scores_of(TESTED, 1)
    assert recall(
        Classes(()).outputs(scores, Classes(()).choose([held_out(0)], LABELS)[0].calibration)
    ) == pytest.approx(recall(scores), abs=0.04)


@pytest.mark.parametrize("full_matrix", [False, True])
def test_fusion_keeps_its_recall(full_matrix):
    fusion = train_fusion(np.stack([held_out(0), held_out(1)], axis=1), LABELS, full_matrix)
    scores = np.stack([scores_of(TESTED, 2), scores_of(TESTED, 3)], axis=1)
    assert recall(fusion.score(scores)) == pytest.approx(recall(scores.sum(axis=1)), abs=0.04)


def test_a_candidate_gains_nothing_by_never_naming_it():
    deaf = held_out(0) + np.random.default_rng(1).normal(0, 1, (len(LABELS), 4))
    deaf[INNER > 0, RARE] = -20
    eager = held_out(0) + np.random.default_rng(2).normal(0, 9, (len(LABELS), 1)) * np.eye(4)[RARE]
    assert Classes(()).choose([deaf, eager], LABELS)[0].candidate == 1


def test_a_stacked_model_does_not_learn_that_it_scores_lowest():
    def stacked(labels, scores, seed):
        return assemble([scores_of(labels, seed)], [scores], False, None, None, len(labels), Classes(()))

    costs = balancing_weights(LABELS)
    scorer = train_ridge(stacked(LABELS, held_out(0), 1), np.eye(4)[LABELS], costs, 0.5)
    assert recall(scorer.score(stacked(TESTED, scores_of(TESTED, 2), 3))) > recall(scores_of(TESTED, 3))
