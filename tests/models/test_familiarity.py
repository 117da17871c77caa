"""On synthetic vectors of low rank, whose noise grows as clips shorten, and synthetic channels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorec.models.familiarity import fit_familiarity
from emorec.models.logistic import log_softmax
from emorec.models.metrics import calibration_error

CLASSES = 4
MIXING, (SHIFT, NOISE) = np.split(np.random.default_rng(0).normal(size=(8, 100)), [6])


def corpus(seed, count=600, foreign=False):
    """Log posteriors that are true at home, vectors, recordings and labels."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % CLASSES
    recordings = np.c_[rng.uniform(0, 1.5, count), rng.normal(3 * foreign, size=(count, 13))]
    scatter = rng.normal(size=(count, 100)) * np.exp(-recordings[:, :1] / 2)
    vectors = rng.normal(size=(count, 6)) @ MIXING + scatter + 1.2 * foreign * SHIFT
    scores = np.eye(CLASSES)[labels] * (0.7 if foreign else 2) + rng.normal(size=(count, CLASSES))
    return log_softmax(2 * scores), vectors.astype("f4"), recordings, labels


def fitted(count=600, sharpness=1, kept=None):
    logs, vectors, recordings, _ = corpus(0, count)
    copies = np.array([vectors, vectors + 2 * NOISE.astype("f4")])
    return fit_familiarity(log_softmax(sharpness * logs), copies, recordings, np.arange(count) % 3, kept)


def test_posteriors_stay_calibrated_at_home_and_flatten_abroad():
    *home, labels = corpus(1, 4000)
    posteriors, unfamiliar = fitted().apply(*home)
    assert calibration_error(posteriors, labels) < 0.03
    assert np.mean(unfamiliar == 0) > 0.85
    *abroad, labels = corpus(2, 4000, foreign=True)
    posteriors, unfamiliar = fitted().apply(*abroad)
    assert calibration_error(posteriors, labels) < 0.1 < 0.2 < calibration_error(np.exp(abroad[0]), labels)
    assert np.mean(unfamiliar > 0.5) > 0.95


def test_what_the_training_copies_hold_is_familiar_through_any_channel():
    logs, vectors, recordings, _ = corpus(1)
    recordings[:, 1:] += 100
    known, new = (fitted().apply(logs, vectors + 2 * change, recordings)[1] for change in (NOISE, SHIFT))
    assert known.mean() < 0.5 < 0.9 < new.mean()


def test_another_channel_adds_to_the_doubt():
    logs, vectors, recordings, _ = corpus(1)
    channels = recordings, corpus(1, foreign=True)[2]
    same, other = (fitted().apply(logs, vectors + 0.15 * SHIFT, own)[1].mean() for own in channels)
    assert other > same + 0.25


def test_neither_short_nor_very_long_clips_are_unfamiliar():
    logs, vectors, recordings, _ = corpus(1, 4000)
    short, long = recordings[:, 0] < 0.2, recordings[:, 0] > 1.4
    recordings[long, 0] = 5
    unfamiliar = fitted().apply(logs, vectors, recordings)[1]
    assert max(unfamiliar[short].mean(), unfamiliar[long].mean()) < 0.1


def test_confidence_abroad_owes_nothing_to_confidence_at_home():
    logs, *rest, _ = corpus(2, foreign=True)
    (plain, unfamiliar), (sharp, _) = (fitted(sharpness=s).apply(s * logs, *rest) for s in (2, 6))
    np.testing.assert_allclose(plain[unfamiliar > 0.5], sharp[unfamiliar > 0.5])


@pytest.mark.parametrize("kept", [0.6, 0.9])
def test_a_fixed_inverse_temperature_is_used_as_it_is(kept):
    logs, *rest, _ = corpus(2, foreign=True)
    posteriors, unfamiliar = fitted(kept=kept).apply(logs, *rest)
    np.testing.assert_allclose(
        posteriors[unfamiliar > 0.5], np.exp(log_softmax(kept * logs[unfamiliar > 0.5]))
    )


@given(st.integers(3, 40), st.integers(0, 999), st.sampled_from([0, 1, 1e6]))
def test_from_any_few_clips_each_clip_is_judged_alone_keeps_its_ranking_and_is_never_sharpened(
    count, seed, gain
):
    familiarity, (logs, vectors, recordings, _) = fitted(count), corpus(seed, 5, foreign=seed % 2)
    logs[:, 2] = -np.inf
    posteriors, unfamiliar = familiarity.apply(logs, gain * vectors, recordings)
    np.testing.assert_array_equal(posteriors.argsort(axis=1), logs.argsort(axis=1))
    np.testing.assert_allclose(posteriors.sum(axis=1), 1)
    assert not posteriors[:, 2].any()
    assert (posteriors.max(axis=1) <= np.exp(log_softmax(logs)).max(axis=1) + 1e-12).all()
    assert ((unfamiliar >= 0) & (unfamiliar <= 1)).all()
    alone = familiarity.apply(logs[:1], gain * vectors[:1], recordings[:1])
    np.testing.assert_allclose(np.append(*alone), np.append(posteriors[0], unfamiliar[0]), atol=1e-9)
