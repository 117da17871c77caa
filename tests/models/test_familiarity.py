"""On synthetic vectors of low rank, and scores of three systems."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorec.models.familiarity import fit_familiarity
from emorec.models.logistic import log_softmax
from emorec.models.metrics import calibration_error

CLASSES = 4
MIXING, (SHIFT, NOISE) = np.split(np.random.default_rng(0).normal(size=(8, 100)), [6])
BIASES = np.array([[2, 0, -2, 0], [1, -2, 0, 1], [0, 1, -2, 1]])


def corpus(seed, count=600, foreign=False):
    """True log posteriors at home, vectors, scores and labels."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % CLASSES
    vectors = rng.normal(size=(count, 6)) @ MIXING + rng.normal(size=(count, 100)) + 1.5 * foreign * SHIFT
    scores = np.eye(CLASSES)[labels, None] * (0.4 if foreign else 1) + rng.normal(size=(count, 3, CLASSES))
    scores += foreign * BIASES
    return log_softmax(scores.sum(axis=1)), vectors.astype("f4"), scores, labels


def fitted(count=600, **options):
    logs, vectors, scores, labels = corpus(0, count)
    copies = np.array([vectors, vectors + 2 * NOISE.astype("f4")])
    return fit_familiarity(logs, copies, scores, labels, np.arange(count) % 3, **{"speakers": 10} | options)


def test_posteriors_stay_calibrated_at_home_and_flatten_abroad():
    *home, labels = corpus(1, 4000)
    posteriors, unfamiliar = fitted().apply(*home)
    assert calibration_error(posteriors, labels) < 0.05
    assert np.mean(unfamiliar > 0.5) < 0.07
    *abroad, labels = corpus(2, 4000, foreign=True)
    posteriors, unfamiliar = fitted().apply(*abroad)
    assert calibration_error(posteriors, labels) < calibration_error(np.exp(abroad[0]), labels) / 3
    assert np.mean(unfamiliar > 0.5) > 0.9


def test_what_the_training_copies_hold_is_familiar():
    logs, vectors, scores, _ = corpus(1)
    known, new = (fitted().apply(logs, vectors + 2 * change, scores)[1].mean() for change in (NOISE, SHIFT))
    assert known < 0.3 < 0.7 < new


@pytest.mark.parametrize("sturdier", [{"speakers": 100}, {"fragility": 0.25}])
def test_many_speakers_and_pretraining_flatten_less(sturdier):
    abroad = corpus(2, foreign=True)[:3]
    plain, sturdy = (f.apply(*abroad)[0].max(axis=1).mean() for f in (fitted(), fitted(**sturdier)))
    assert sturdy > plain + 0.05


@given(st.integers(3, 40), st.integers(0, 999), st.sampled_from([0, 1, 1e6]))
def test_from_any_few_clips_each_clip_is_judged_alone_and_keeps_its_ranking(count, seed, gain):
    familiarity, (logs, vectors, scores, _) = fitted(count), corpus(seed, 5, foreign=seed % 2)
    logs[:, 2] = scores[:, :, 2] = -np.inf
    posteriors, unfamiliar = familiarity.apply(logs, gain * vectors, scores)
    np.testing.assert_array_equal(posteriors.argsort(axis=1), logs.argsort(axis=1))
    np.testing.assert_allclose(posteriors.sum(axis=1), 1)
    assert not posteriors[:, 2].any()
    assert ((unfamiliar >= 0) & (unfamiliar <= 1)).all()
    alone = familiarity.apply(logs[:1], gain * vectors[:1], scores[:1])
    np.testing.assert_allclose(np.append(*alone), np.append(posteriors[0], unfamiliar[0]), atol=1e-9)
