import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

import emorec
from emorec.models.gmm import log_likelihoods
from emorec.models.hmm import Hmm, accumulate_hmm, align, estimate_hmm
from emorec.systems.base import Batch
from emorec.systems.class_gmms import MmiPass
from mixtures import random_gmm, sample


@pytest.mark.parametrize("states", [1, 2, 5])
def test_hmm_likelihoods_and_occupancies_match_hmmlearn(states):
    rng = np.random.default_rng(states)
    hmm = Hmm(
        tuple(random_gmm(rng, 3, 4) for _ in range(states)), np.append(rng.uniform(0.5, 0.95, states - 1), 1)
    )
    theirs = GMMHMM(states, n_mix=3, covariance_type="diag")
    theirs.startprob_, theirs.transmat_ = np.eye(states)[0], np.diag(hmm.stay) + np.diag(1 - hmm.stay[:-1], 1)
    theirs.weights_, theirs.means_, theirs.covars_ = (
        np.array([getattr(gmm, name) for gmm in hmm.states]) for name in ("weights", "means", "variances")
    )
    clips = [np.vstack([sample(gmm, 30, rng) for gmm in hmm.states]), sample(hmm.states[-1], 2, rng)]
    lengths = np.array([len(clip) for clip in clips])
    occupancy, transitions, totals = align(hmm, np.vstack(clips), lengths)
    np.testing.assert_allclose(totals, [theirs.score(clip.astype(float)) for clip in clips], rtol=1e-5)
    np.testing.assert_allclose(
        occupancy, theirs.predict_proba(np.vstack(clips).astype(float), lengths), atol=1e-4
    )
    assert transitions.sum() == pytest.approx((lengths - 1).sum())


@given(st.integers(0, 999))
def test_baum_welch_never_lowers_the_likelihood(seed):
    rng = np.random.default_rng(seed)
    truth, lengths = [random_gmm(rng, 2, 3) for _ in range(3)], np.array([60, 60, 0, 60])
    frames = np.vstack([sample(gmm, 20, rng) for _ in range(3) for gmm in truth])
    hmm, history = Hmm(tuple(random_gmm(rng, 2, 3) for _ in range(3)), np.array([0.9, 0.9, 1])), []
    for _ in range(6):
        stats = accumulate_hmm(hmm, frames, align(hmm, frames, lengths))
        history.append(stats.log_likelihood)
        hmm = estimate_hmm(hmm, stats)
    assert np.diff(history).min() > -0.01


def accuracy(model, options, make_clip):
    rng, labels = np.random.default_rng(0), np.arange(600) % 2
    clips = [make_clip(label, rng) for label in labels]
    classifier = emorec.EmotionClassifier(model, options, calibrate=False).fit(clips[:300], labels[:300])
    return classifier.score(clips[300:], labels[300:])


def test_an_hmm_hears_order_that_a_gmm_cannot():
    def rising_or_falling(label, rng):
        return rng.normal(np.linspace(-1, 1, 30)[:: 1 - 2 * label, None])

    assert accuracy("hmm", {"states": 3, "components": 1}, rising_or_falling) > 0.95
    assert accuracy("ml", {"components": 2}, rising_or_falling) < 0.65


def test_mmi_beats_ml_where_the_model_is_wrong():
    """The classes differ across a strong correlation, which a diagonal Gaussian cannot express."""

    def correlated(label, rng):
        return rng.normal(0, 2) + rng.normal([1.5 * label, 0], 0.5, (10, 2))

    generative = accuracy("ml", {"components": 1}, correlated)
    assert accuracy("mmi", {"components": 1, "iterations": 40}, correlated) > generative + 0.15


@given(st.integers(0, 999))
def test_mmi_raises_its_objective_and_keeps_variances_positive(seed):
    rng = np.random.default_rng(seed)
    gmms, labels = [random_gmm(rng, 3, 2) for _ in range(3)], np.arange(18) % 3
    clips = [sample(gmms[label], rng.integers(1, 20), rng) for label in labels]
    batch = Batch(np.vstack(clips), np.array(list(map(len, clips))), labels, labels, np.arange(18))
    state, objectives = MmiPass(tuple(gmms), np.ones(3), 1, 5), []
    while isinstance(state, MmiPass):
        stats = state.accumulate(batch)
        objectives.append(max([stats.objective, *objectives]))
        state = state.estimate(stats)
    trained = state.gmms
    assert min(gmm.variances.min() for gmm in trained) > 0
    means = np.array([[log_likelihoods(gmm, clip).mean() for gmm in trained] for clip in clips])
    assert log_softmax(means, axis=1)[np.arange(18), labels].sum() == pytest.approx(objectives[-1], abs=1e-4)
    assert objectives[-1] > objectives[0]
