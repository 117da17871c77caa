import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm
from sklearn.mixture import GaussianMixture

from emorec.models.adaptation import map_offsets, supervectors, top_log_likelihoods, whitened
from emorec.models.eigenchannels import (
    accumulate_eigenchannels,
    compensated,
    estimate_eigenchannels,
    initial_eigenchannels,
)
from emorec.models.gmm import Gmm, accumulate, clip_sums, estimate, log_likelihoods, split, uncentred
from mixtures import random_gmm, sample


def naive_joint(gmm, frames):
    return np.log(gmm.weights) + norm.logpdf(frames[:, None], gmm.means, np.sqrt(gmm.variances)).sum(axis=2)


@given(
    st.integers(0, 999), st.integers(1, 100), st.integers(1, 20), st.integers(1, 1500), st.floats(-300, 300)
)
def test_statistics_match_a_naive_e_step(seed, components, dimension, count, offset):
    rng = np.random.default_rng(seed)
    gmm = random_gmm(rng, components, dimension, offset)
    frames, weights = sample(gmm, count, rng), rng.uniform(0, 2, count)
    joint = naive_joint(gmm, frames)
    likelihoods = logsumexp(joint, axis=1)
    posteriors = np.exp(joint - likelihoods[:, None]) * weights[:, None]
    stats = accumulate(gmm, frames, weights)
    np.testing.assert_allclose(log_likelihoods(gmm, frames), likelihoods, atol=2e-3)
    np.testing.assert_allclose(stats.counts, posteriors.sum(axis=0), rtol=1e-3, atol=1e-3)
    for ours, powers in ((stats.first, frames), (stats.second, frames.astype(float) ** 2)):
        np.testing.assert_allclose(ours, posteriors.T @ powers, rtol=1e-3, atol=1e-3 * np.abs(powers).max())
    assert stats.log_likelihood == pytest.approx(weights @ likelihoods, rel=1e-4, abs=1e-2)


@pytest.mark.filterwarnings("ignore:.*converge")
def test_one_pass_matches_scikit_learn():
    rng = np.random.default_rng(0)
    gmm = random_gmm(rng, 8, 5)
    frames = sample(random_gmm(rng, 8, 5), 5000, rng)
    theirs = GaussianMixture(
        8, covariance_type="diag", max_iter=1, reg_covar=0,
        weights_init=gmm.weights, means_init=gmm.means, precisions_init=1 / gmm.variances,
    ).fit(frames.astype(float))  # fmt: skip
    ours = estimate(gmm, accumulate(gmm, frames))
    np.testing.assert_allclose(ours.weights, theirs.weights_, atol=1e-5)
    np.testing.assert_allclose(ours.means, theirs.means_, atol=1e-3)
    np.testing.assert_allclose(ours.variances, theirs.covariances_, atol=1e-3)


@given(st.integers(0, 999), st.booleans())
def test_em_never_lowers_the_likelihood(seed, degenerate):
    rng = np.random.default_rng(seed)
    frames = sample(random_gmm(rng, 5, 3), 600, rng)
    if degenerate:  # Repeated frames would collapse a component, but for the floor.
        frames[:200] = frames[0]
    gmm = estimate(Gmm.standard(3), accumulate(Gmm.standard(3), frames))
    for size in (2, 4, 7):
        gmm, history = split(gmm, size, len(frames)), []
        for _ in range(6):
            stats = accumulate(gmm, frames)
            history.append(stats.log_likelihood / len(frames))
            gmm = estimate(gmm, stats)
        assert np.diff(history).min() > -1e-4
    assert len(gmm.weights) == 7
    assert (gmm.variances >= 0.0099 * frames.var(axis=0)).all()


def test_an_empty_component_survives_and_is_replaced_at_the_next_split():
    frames = np.random.default_rng(0).normal(size=(500, 2)).astype(np.float32)
    gmm = Gmm(np.array([0.5, 0.5]), np.array([[0.0, 0], [500, 500]]), np.ones((2, 2)))
    gmm = estimate(gmm, accumulate(gmm, frames))
    assert gmm.means[1].tolist() == [500, 500]
    assert gmm.weights[1] > 0
    assert np.abs(split(gmm, 2, 500).means).max() < 1


def test_splitting_stops_where_the_data_cannot_fill_the_model():
    assert len(split(random_gmm(np.random.default_rng(0), 4, 2), 8, 130).weights) == 6


def test_memory_does_not_grow_with_the_frames():
    rng = np.random.default_rng(0)
    gmm, peaks = random_gmm(rng, 64, 39), []
    for count in (10_000, 100_000):
        frames = rng.standard_normal((count, 39), dtype=np.float32)
        tracemalloc.start()
        accumulate(gmm, frames)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_map_is_the_papers_interpolation():
    rng = np.random.default_rng(0)
    ubm = random_gmm(rng, 4, 3)
    stats = accumulate(ubm, sample(ubm, 200, rng) + 0.5)
    alpha = (stats.counts / (stats.counts + 16))[:, None]
    offsets = map_offsets(stats.counts, whitened(ubm, stats.counts, stats.first), 16)
    expected = alpha * stats.first / stats.counts[:, None] + (1 - alpha) * ubm.means
    np.testing.assert_allclose(ubm.means + offsets * np.sqrt(ubm.variances), expected)


@pytest.mark.parametrize("top", [1, 3, 99])
def test_top_scoring_matches_a_naive_version(top):
    rng = np.random.default_rng(top)
    ubm = random_gmm(rng, 12, 4, offset=30)
    frames, offsets = sample(ubm, 1500, rng), rng.normal(0, 0.3, (3, 12, 4))
    best = np.argsort(-naive_joint(ubm, frames), axis=1)[:, :top]
    models = [Gmm(ubm.weights, ubm.means + o * np.sqrt(ubm.variances), ubm.variances) for o in offsets]
    expected = [logsumexp(np.take_along_axis(naive_joint(m, frames), best, 1), axis=1).mean() for m in models]
    np.testing.assert_allclose(top_log_likelihoods(ubm, offsets, frames, top), expected, atol=1e-3)


def test_a_supervector_shows_which_component_a_clip_moves():
    ubm = Gmm(np.array([0.5, 0.5]), np.array([[-20.0], [20.0]]), np.full((2, 1), 4.0))
    frames = np.array([[-20.0]] * 24 + [[23.0]] * 8, np.float32)
    np.testing.assert_allclose(
        supervectors(ubm, frames, np.array([len(frames)]), 8)[0], [0, 0.75, 0.75**0.5, 0.5], atol=1e-5
    )
    np.testing.assert_allclose(
        supervectors(ubm, frames, np.array([0, len(frames)]), 8)[0], [0, 0, 0.5**0.5, 0.5**0.5], atol=1e-6
    )


def test_eigenchannel_training_recovers_a_planted_subspace():
    rng = np.random.default_rng(0)
    planted = rng.normal(0, 0.3, (16, 6, 2))
    counts = rng.uniform(1, 40, (300, 16))
    shifts = np.einsum("kdr,sr->skd", planted, rng.normal(size=(300, 2)))
    residuals = counts[..., None] * shifts + np.sqrt(counts)[..., None] * rng.normal(size=shifts.shape)

    def error(channels):
        ours, truth = (u.reshape(-1, 2) @ u.reshape(-1, 2).T for u in (channels, planted))
        return np.linalg.norm(ours - truth) / np.linalg.norm(truth)

    channels = start = initial_eigenchannels(map_offsets(counts, residuals, 16), 2)
    gains = []
    for _ in range(10):
        *statistics, gain = accumulate_eigenchannels(channels, counts, residuals)
        channels = estimate_eigenchannels(*statistics)
        gains.append(gain)
    assert (np.diff(gains) > 0).all()
    # The gain is the log-likelihood ratio of a session's sums, with and without the subspace.
    weights = np.repeat(counts[0], residuals.shape[2])
    spread = weights[:, None] * channels.reshape(-1, 2)
    with_channels, without = (
        multivariate_normal.logpdf(residuals[0].ravel(), cov=np.diag(weights) + extra)
        for extra in (spread @ spread.T, 0)
    )
    assert accumulate_eigenchannels(channels, counts[:1], residuals[:1])[2] == pytest.approx(
        with_channels - without
    )
    bases = [np.linalg.qr(u.reshape(-1, 2))[0] for u in (channels, planted)]
    assert np.linalg.svd(bases[0].T @ bases[1])[1].min() > 0.995
    assert error(channels) < error(start)


def test_compensation_is_equations_15_and_16():
    rng = np.random.default_rng(0)
    channels, offsets = rng.normal(size=(5, 3, 2)), rng.normal(size=(2, 5, 3))
    counts, first = rng.uniform(1, 9, 5), rng.normal(size=(5, 3))
    a = np.eye(2) + sum(n * u.T @ u for n, u in zip(counts, channels))
    for offset, moved in zip(offsets, compensated(channels, offsets, counts, first)):
        x = np.linalg.solve(a, sum(u.T @ (f - n * m) for u, f, n, m in zip(channels, first, counts, offset)))
        np.testing.assert_allclose(moved, offset + channels @ x)


def test_not_even_the_rounding_of_a_clips_sums_depends_on_its_neighbours():
    rng = np.random.default_rng(0)
    gmm, lengths = random_gmm(rng, 40, 20), np.array([37, 3, 90])
    frames = sample(gmm, lengths.sum(), rng)
    for clip, *together in zip(np.split(frames, np.cumsum(lengths)), *clip_sums(gmm, frames, lengths)):
        for found, alone in zip(together, clip_sums(gmm, clip, np.array([len(clip)]))):
            np.testing.assert_array_equal(found, alone[0])


def test_clips_end_to_end_give_the_sums_of_each_alone():
    rng = np.random.default_rng(0)
    gmm = Gmm(np.full(4, 0.25), rng.normal(size=(4, 3)), np.ones((4, 3)))
    lengths = np.array([0, 5, 507, 0, 1100, 1])  # They start, end and lie within vectors of 16 frames.
    frames = rng.normal(size=(lengths.sum(), 3))
    for clip, sums, likelihood in zip(np.split(frames, np.cumsum(lengths)), *clip_sums(gmm, frames, lengths)):
        alone = accumulate(gmm, clip)
        np.testing.assert_allclose(uncentred(sums, gmm.centre)[2], alone.second, rtol=1e-4)
        assert likelihood == pytest.approx(alone.log_likelihood)
